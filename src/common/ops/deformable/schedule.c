#include "schedule.h"

enum {
    FEWEST_VOXELS_ACROSS = 8,
    STEPS = 60,
    STEPS_AT_FINEST = 30 /* It starts near its optimum, and takes most of the time. */
};

/* Resampling blurs, so an axis whose voxels are this near to the level's keeps them. */
static const double NEARLY = 1.1;

/* The last level's voxels are not blurred, so a wider window evens out their noise. Its field is
 * smoothed afterwards, and so may be freer. */
static const double WINDOW_AT_FINEST = 2.5, VARIATION_AT_FINEST = 0.2;

vxki_recipe vxki_recipe_for(vxk_deformable_preset preset, double smoothness)
{
    if (preset == VXK_PRESET_ULTRASOUND)
        return (vxki_recipe){.linear = VXK_LINEAR_RIGID,
                             .uses_descriptors = true,
                             .zero_is_padding = true,
                             .voxels_across = 24,
                             .least_spacing = 1, /* Finer detail is speckle. */
                             .node_stride = 4,
                             .diffusion = 0.5 * smoothness,
                             .drift = 0.001,
                             .least_agreement = 0.06};
    return (vxki_recipe){.linear = VXK_LINEAR_AFFINE,
                         .uses_descriptors = preset == VXK_PRESET_MULTIMODAL,
                         .searches = true,
                         .voxels_across = 40,
                         .node_stride = 2,
                         .variation = 0.1 * smoothness,
                         .least_agreement = preset == VXK_PRESET_MULTIMODAL ? 0.42 : 0.35};
}

vxki_sampling vxki_sampling_of(const vxk_image *image, double side)
{
    vxki_sampling s = {0};
    for (int a = 0; a < 3; a++) {
        const double voxel = image->geometry.spacing[a], count = (double)vxki_size(image)[a];
        s.size[a] = (int)count;
        s.spacing[a] = voxel;
        if (side <= NEARLY * voxel || count <= 2)
            continue;
        s.spacing[a] = fmin(side, count * voxel / 2); /* A lookup needs two voxels. */
        s.size[a] = (int)fmax(2, round(count * voxel / s.spacing[a]));
        s.first[a] = ((count - 1) * voxel - (s.size[a] - 1) * s.spacing[a]) / 2;
        s.sigma[a] = 0.5 * sqrt(s.spacing[a] * s.spacing[a] - voxel * voxel);
    }
    return s;
}

vxk_transform vxki_sampling_to_world(const vxk_image *image, const vxki_sampling *sampling)
{
    vxk_geometry geometry = image->geometry;
    for (int a = 0; a < 3; a++) {
        geometry.spacing[a] = sampling->spacing[a];
        for (int r = 0; r < 3; r++)
            geometry.origin[r] += geometry.direction[r][a] * sampling->first[a];
    }
    return vxk_geometry_to_transform(&geometry);
}

lattice vxki_lattice_of(const int voxels[3], const int stride[3])
{
    lattice l;
    for (int a = 0; a < 3; a++) {
        l.voxels[a] = voxels[a];
        l.stride[a] = stride[a];
        l.nodes[a] = (int)vxki_ceil_div(voxels[a] - 1, stride[a]) + 1;
    }
    l.pitch = vxki_whole_vectors(l.nodes[0] + WINDOW_RADIUS);
    return l;
}

vxki_level vxki_level_of(const vxk_image *fixed, double side, int node_stride)
{
    vxki_level level = {.side = side,
                        .grid = vxki_sampling_of(fixed, side),
                        .steps = STEPS,
                        .window = 1,
                        .variation = 1};
    int stride[3];
    for (int a = 0; a < 3; a++) {
        /* Along a thick axis, nodes may be up to twice as far apart. */
        stride[a] = level.grid.size[a] > 1 ? node_stride : 1;
        while (stride[a] > 1 && stride[a] * level.grid.spacing[a] > 2 * node_stride * side)
            stride[a] /= 2;
    }
    level.lattice = vxki_lattice_of(level.grid.size, stride);
    return level;
}

double vxki_mean_extent(const vxk_image *image)
{
    double extent = 1;
    for (int a = 0; a < vxki_rank(image); a++)
        extent *=
            pow((double)vxki_size(image)[a] * image->geometry.spacing[a], 1.0 / vxki_rank(image));
    return extent;
}

static double finest_side(const vxk_image *image)
{
    const double *spacing = image->geometry.spacing;
    return fmin(fmin(spacing[0], spacing[1]), vxki_rank(image) == 3 ? spacing[2] : INFINITY);
}

vxki_schedule vxki_schedule_for(const vxk_image *fixed, const vxk_image *moving,
                                const vxki_recipe *recipe, double finest)
{
    vxki_schedule s = {.size = vxki_mean_extent(fixed)};
    /* The search's memory grows with the first level's voxels. Without it, a small moving image
     * can have a first level that suits it. */
    const double size = recipe->searches ? s.size : fmin(s.size, vxki_mean_extent(moving));
    const double natural = size / recipe->voxels_across;
    if (finest == 0)
        finest = fmax(finest_side(moving), fmin(recipe->least_spacing, natural));
    finest = fmax(fmin(finest, s.size / FEWEST_VOXELS_ACROSS), finest_side(fixed));
    const double coarsest = natural > NEARLY * finest ? natural : finest;
    s.count = (int)fmin(1 + ceil(log2(coarsest / finest) - 1e-6), VXKI_MOST_LEVELS);
    for (int i = 0; i < s.count; i++) {
        const double to_go = i == s.count - 1 ? 0 : 1 - (double)i / (s.count - 1);
        s.levels[i] =
            vxki_level_of(fixed, finest * pow(coarsest / finest, to_go), recipe->node_stride);
    }
    vxki_level *last = &s.levels[s.count - 1];
    last->steps = s.count > 1 ? STEPS_AT_FINEST : STEPS;
    last->window = WINDOW_AT_FINEST;
    last->variation = VARIATION_AT_FINEST;
    return s;
}

#include "objective.h"

static const double LEAST_WINDOW_SIGMA = 0.6; /* In voxels, along a thick axis. */

/* Total variation is quadratic below this slope. */
static const double VARIATION_FLOOR = 0.05;

/* Compression past this determinant is penalised, with this weight. */
static const double LEAST_DETERMINANT = 0.3, COMPRESSION = 5;

/* The weight of a node's mean squared difference of descriptors, against its penalties. */
static const double DESCRIPTOR_WEIGHT = 4;

/* How far past the fixed image the moving descriptors reach, in the image's sizes. */
static const double DESCRIBED_MARGIN = 0.1;

penalty_plan vxki_penalty_plan(const vxki_level *level)
{
    penalty_plan plan = {.variation_floor = (float)VARIATION_FLOOR,
                         .least_determinant = (float)LEAST_DETERMINANT};
    for (int a = 0; a < 3; a++)
        plan.per_spacing[a] = (float)(1 / vxki_node_spacing(level, a));
    return plan;
}

static vxk_status open_correlation(vxki_objective *o, const vxki_volume *fixed)
{
    vxk_status st;
    vxk_context *ctx = o->pair->ctx;
    const lattice *l = &o->level->lattice;
    for (int a = 0; a < 3; a++) {
        const double sigma =
            fmax(o->level->window * o->level->side / o->level->grid.spacing[a], LEAST_WINDOW_SIGMA);
        o->taps.near[a] = (float)exp(-1 / (2 * sigma * sigma));
        o->taps.far[a] = (float)exp(-4 / (2 * sigma * sigma));
    }
    o->lookup = vxki_lookup_plan(o->pair, o->level, &o->pair->linear, &o->moving);
    VXKI_TRY(vxki_split_phases(ctx, l, fixed, &o->fixed.pixels));
    VXKI_TRY(vxki_voxel_array(ctx, l, 1, true, &o->factors));
    st = vxki_node_array(ctx, l, 3, &o->terms);
done:
    return st;
}

/* The level's grid, widened as far as the moving image goes, up to DESCRIBED_MARGIN. */
static vxk_status reach_of_moving(const vxki_pair *pair, const vxki_level *level,
                                  vxki_sampling *grid)
{
    vxk_transform to_grid = vxki_sampling_to_world(pair->fixed, &level->grid);
    const vxk_transform to_world = vxk_geometry_to_transform(&pair->moving->geometry);
    to_grid = vxk_transform_compose(&pair->linear, &to_grid);
    const vxk_status st = vxk_transform_invert(&to_grid, &to_grid);
    to_grid = vxk_transform_compose(&to_grid, &to_world);
    *grid = level->grid;
    for (int a = 0; a < vxki_rank(pair->fixed); a++) {
        double low = to_grid.m[a][3], high = low;
        for (int b = 0; b < 3; b++) {
            const double along = to_grid.m[a][b] * (double)(vxki_size(pair->moving)[b] - 1);
            low += fmin(along, 0);
            high += fmax(along, 0);
        }
        const double most = DESCRIBED_MARGIN * vxki_mean_extent(pair->fixed) / grid->spacing[a];
        const int before = (int)round(fmin(fmax(-low, 0), most));
        const int after = (int)round(fmin(fmax(high - (grid->size[a] - 1), 0), most));
        grid->size[a] += before + after;
        grid->first[a] -= before * grid->spacing[a];
    }
    return st;
}

static vxk_status open_descriptors(vxki_objective *o, const vxki_volume *fixed)
{
    vxk_status st;
    const double distance = 2 * o->level->side;
    vxki_volume moving = o->moving;
    vxki_sampling grid;
    o->moving.pixels = NULL;
    VXKI_TRY(reach_of_moving(o->pair, o->level, &grid));
    VXKI_TRY(vxki_describe(o->pair, &moving, &o->pair->linear, &grid, distance, &o->moving));
    VXKI_TRY(vxki_describe(o->pair, fixed, NULL, &o->level->grid, distance, &o->fixed));
    o->lookup = vxki_lookup_plan(o->pair, o->level, NULL, &o->moving);
done:
    vxki_volume_free(&moving);
    return st;
}

/* The most that reach_of_moving() gives, with room for the neighbours. */
static uint64_t described_voxels(const vxk_image *fixed, const vxki_level *level)
{
    const int rim = 6;
    uint64_t count = 1;
    for (int a = 0; a < vxki_rank(fixed); a++) {
        const double margin = DESCRIBED_MARGIN * vxki_mean_extent(fixed) / level->grid.spacing[a];
        count *= (uint64_t)(level->grid.size[a] + 2 * round(margin) + rim +
                            (a == 0 ? DEFORM_VECTOR + WINDOW_RADIUS : 0));
    }
    return count;
}

uint64_t vxki_objective_largest_array(const vxk_image *fixed, bool uses_descriptors,
                                      const vxki_level *level)
{
    const uint64_t forces = vxki_voxel_array_bytes(&level->lattice, 3);
    const uint64_t described = described_voxels(fixed, level) * DESCRIPTOR_WORDS * sizeof(int32_t);
    return uses_descriptors ? VXKI_MAX(forces, described) : forces;
}

/* 0 if the level keeps the image's voxels, and so shares them. */
static uint64_t shrunk_bytes(const vxk_image *image, double side)
{
    const vxki_sampling grid = vxki_sampling_of(image, side);
    const int64_t count = vxki_product(grid.size);
    return count < vxki_voxels(image) ? (uint64_t)count * sizeof(float) : 0;
}

uint64_t vxki_objective_bytes(const vxk_image *fixed, const vxk_image *moving,
                              bool uses_descriptors, const vxki_level *level)
{
    const lattice *l = &level->lattice;
    const uint64_t of_moving = shrunk_bytes(moving, level->side);
    if (!uses_descriptors) /* Forces, factors and the fixed image; and the terms. */
        return vxki_voxel_array_bytes(l, 3 + 1 + 1) + vxki_node_array_bytes(l, 3) + of_moving;
    /* Both sets of descriptors, and then the forces or, before them, what is described. */
    const uint64_t placed = described_voxels(fixed, level) * sizeof(float);
    const uint64_t sources = placed + of_moving + shrunk_bytes(fixed, level->side);
    return DESCRIPTOR_WORDS * placed + vxki_voxel_array_bytes(l, DESCRIPTOR_WORDS) +
           VXKI_MAX(vxki_voxel_array_bytes(l, 3), sources);
}

vxk_status vxki_objective_open(const vxki_pair *pair, const vxki_level *level, vxki_objective *o)
{
    vxk_status st;
    vxki_volume fixed = {0};
    *o = (vxki_objective){.pair = pair, .level = level, .penalties = vxki_penalty_plan(level)};
    o->penalties.variation = (float)(level->variation * pair->recipe.variation);
    o->penalties.diffusion = (float)pair->recipe.diffusion;
    o->penalties.drift = (float)pair->recipe.drift;
    o->penalties.compression = (float)COMPRESSION;
    VXKI_TRY(vxki_shrink_pair(pair, level->side, &fixed, &o->moving));
    VXKI_TRY(pair->recipe.uses_descriptors ? open_descriptors(o, &fixed)
                                           : open_correlation(o, &fixed));
    vxki_volume_free(&fixed);
    st = vxki_voxel_array(pair->ctx, &level->lattice, 3, false, &o->forces);
done:
    vxki_volume_free(&fixed);
    return st;
}

void vxki_objective_close(vxki_objective *o)
{
    vxki_volume_free(&o->fixed);
    vxki_volume_free(&o->moving);
    vxki_replace(&o->forces, NULL);
    vxki_replace(&o->factors, NULL);
    vxki_replace(&o->terms, NULL);
}

static vxk_status correlation_forces(const vxki_objective *o, const vxk_image *u)
{
    static const vxki_kernel warp = VXKI_DEFORMABLE_KERNEL("correlation.cl", "warp_intensities");
    static const vxki_kernel correlate =
        VXKI_DEFORMABLE_KERNEL("correlation.cl", "correlate_at_nodes");
    static const vxki_kernel spread = VXKI_DEFORMABLE_KERNEL("correlation.cl", "spread_to_voxels");
    vxk_status st;
    vxk_context *ctx = o->pair->ctx;
    const lattice *l = &o->level->lattice;
    const vxki_arg fixed = vxki_buffer_in(o->fixed.pixels), taps = vxki_struct(&o->taps);
    const vxki_arg to_warp[] = {vxki_buffer_inout(o->factors),
                                vxki_buffer_inout(o->forces),
                                fixed,
                                vxki_buffer_in(o->moving.pixels),
                                vxki_buffer_in(u),
                                vxki_struct(l),
                                vxki_struct(&o->lookup)};
    VXKI_TRY(vxki_launch_voxels(ctx, &warp, l, to_warp, VXKI_COUNT(to_warp)));
    const vxki_arg to_correlate[] = {vxki_buffer_inout(o->terms), fixed, vxki_buffer_in(o->factors),
                                     vxki_struct(l), taps};
    VXKI_TRY(vxki_launch_nodes(ctx, &correlate, l, to_correlate, VXKI_COUNT(to_correlate)));
    const vxki_arg to_spread[] = {vxki_buffer_inout(o->factors), fixed, vxki_buffer_in(o->terms),
                                  vxki_struct(l), taps};
    st = vxki_launch_voxels(ctx, &spread, l, to_spread, VXKI_COUNT(to_spread));
done:
    return st;
}

vxk_status vxki_compare_descriptors(const vxki_objective *o, const vxk_image *u,
                                    vxk_image *mismatches)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("descriptors.cl", "pull_descriptors");
    const lattice *l = &o->level->lattice;
    const double terms_of_node = 4.0 * DESCRIPTOR_WORDS * (double)vxki_product(l->stride);
    const vxki_arg args[] = {vxki_buffer_inout(o->forces),
                             vxki_buffer_inout(mismatches),
                             vxki_buffer_in(o->fixed.pixels),
                             vxki_struct(&o->fixed.shape),
                             vxki_buffer_in(o->moving.pixels),
                             vxki_buffer_in(u),
                             vxki_struct(l),
                             vxki_struct(&o->lookup),
                             vxki_f32((float)(DESCRIPTOR_WEIGHT / (terms_of_node * 255 * 255)))};
    return vxki_launch_voxels(o->pair->ctx, &kernel, l, args, VXKI_COUNT(args));
}

vxk_status vxki_objective_gradient(const vxki_objective *o, const vxk_image *u, vxk_image *gradient)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("nodes.cl", "gradient_at_nodes");
    const vxk_status st =
        o->factors ? correlation_forces(o, u) : vxki_compare_descriptors(o, u, NULL);
    if (st != VXK_OK)
        return st;
    const vxki_arg args[] = {vxki_buffer_inout(gradient),     vxki_buffer_in(o->forces),
                             vxki_buffer_in(o->factors),      vxki_buffer_in(u),
                             vxki_struct(&o->level->lattice), vxki_struct(&o->lookup),
                             vxki_struct(&o->penalties)};
    return vxki_launch_nodes(o->pair->ctx, &kernel, &o->level->lattice, args, VXKI_COUNT(args));
}

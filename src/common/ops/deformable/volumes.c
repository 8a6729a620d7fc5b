#include "volumes.h"

#include "common/linear.h"

static const double BLUR_REACH = 2.5; /* In sigmas. */

/* The share of a patch that must have data at all six neighbours. So the rim of a sweep, whose
 * edges are false, gets no descriptors. */
static const double LEAST_PATCH_WEIGHT = 0.9;

static double gaussian(double distance, double sigma)
{
    return sigma > 0 ? exp(-distance * distance / (2 * sigma * sigma)) : distance == 0;
}

/* A blur and then a linear interpolation, over the inputs that exist. */
static void fill_row(float *row, int tap_count, vxki_axis_pass pass, int output)
{
    const double place = fmin(fmax(pass.first + pass.step * output, 0), pass.from - 1);
    const double below = floor(place), share = place - below;
    const int32_t first =
        VXKI_MAX(VXKI_MIN((int)below - (tap_count - 1) / 2, pass.from - tap_count), 0);
    memcpy(row, &first, sizeof first);
    float *taps = row + 1;
    double sum = 0;
    for (int t = 0; t < tap_count; t++) {
        const double distance = first + t - below;
        taps[t] = (float)((1 - share) * gaussian(distance, pass.sigma) +
                          share * gaussian(distance - 1, pass.sigma));
        sum += taps[t];
    }
    for (int t = 0; t < tap_count; t++)
        taps[t] = (float)(taps[t] / sum);
}

vxk_status vxki_axis_table_create(vxk_context *ctx, vxki_axis_pass pass, vxki_axis_table *table)
{
    vxk_status st;
    float *rows = NULL;
    const bool interpolates = pass.first != floor(pass.first) || pass.step != floor(pass.step);
    const int tap_count =
        (int)fmin(2 * round(BLUR_REACH * pass.sigma) + 1 + interpolates, pass.from);
    const size_t row_length = (size_t)tap_count + 1;
    *table = (vxki_axis_table){.pass = pass, .tap_count = tap_count};
    VXKI_NEW(rows, row_length * (size_t)pass.to);
    for (int i = 0; i < pass.to; i++)
        fill_row(rows + (size_t)i * row_length, tap_count, pass, i);
    st = vxki_table_create(ctx, rows, row_length * (size_t)pass.to * sizeof *rows, &table->rows);
done:
    free(rows);
    return st;
}

vxk_status vxki_shrink_axis(vxk_context *ctx, vxk_image *dst, int64_t dst_start,
                            const vxk_image *src, const vxki_axis_table *table, int inner,
                            int outer)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("levels.cl", "shrink_axis");
    const int rows = outer * table->pass.to;
    const vxki_arg args[] = {dst_start ? vxki_buffer_inout(dst) : vxki_buffer_out(dst),
                             vxki_i64(dst_start),
                             vxki_buffer_in(src),
                             vxki_buffer_in(table->rows),
                             vxki_i32(table->tap_count),
                             vxki_i32(inner),
                             vxki_i32(table->pass.from),
                             vxki_i32(table->pass.to),
                             vxki_i32(rows)};
    return vxki_launch_lanes(ctx, &kernel, inner, rows, 1, args, VXKI_COUNT(args));
}

static vxk_status shrink_along(vxk_context *ctx, vxki_volume *volume, int axis, vxki_axis_pass pass)
{
    vxk_status st;
    vxk_image *shrunk = NULL;
    vxki_axis_table table = {0};
    int *n = volume->shape.n, inner = 1, outer = 1;
    n[axis] = pass.to;
    for (int a = 0; a < 3; a++) {
        inner *= a < axis ? n[a] : 1;
        outer *= a > axis ? n[a] : 1;
    }
    VXKI_TRY(vxki_axis_table_create(ctx, pass, &table));
    VXKI_TRY(vxki_scratch(VXK_F32, n[0], n[1], n[2], &shrunk));
    st = vxki_shrink_axis(ctx, shrunk, 0, volume->pixels, &table, inner, outer);
done:
    vxki_replace(&volume->pixels, shrunk);
    vxk_image_release(table.rows);
    return st;
}

static vxk_status shrink(vxk_context *ctx, const vxk_image *image, double side, vxki_volume *volume)
{
    vxk_status st;
    const vxki_sampling grid = vxki_sampling_of(image, side);
    const vxk_transform to_world = vxki_sampling_to_world(image, &grid);
    *volume = (vxki_volume){.pixels = vxk_image_retain(image)};
    VXKI_TRY(vxk_transform_invert(&to_world, &volume->from_world));
    for (int a = 0; a < 3; a++)
        volume->shape.n[a] = (int)vxki_size(image)[a];
    /* The pass along x has no vectors, so it comes when the least is left. */
    for (int a = 2; a >= 0; a--) {
        const double voxel = image->geometry.spacing[a];
        const vxki_axis_pass pass = {.from = volume->shape.n[a],
                                     .to = grid.size[a],
                                     .first = grid.first[a] / voxel,
                                     .step = grid.spacing[a] / voxel,
                                     .sigma = grid.sigma[a] / voxel};
        if (grid.sigma[a] > 0)
            VXKI_TRY(shrink_along(ctx, volume, a, pass));
    }
    volume->shape.pitch = volume->shape.n[0];
    /* So that rounding cannot move a lookup off the only slice. */
    if (vxki_rank(image) == 2)
        memset(volume->from_world.m[2], 0, sizeof volume->from_world.m[2]);
done:
    return st;
}

vxk_status vxki_shrink_pair(const vxki_pair *pair, double side, vxki_volume *fixed,
                            vxki_volume *moving)
{
    const double zoom = pow(fabs(vxki_determinant(&pair->linear)), 1.0 / vxki_rank(pair->fixed));
    const vxk_status st = shrink(pair->ctx, pair->fixed, side, fixed);
    return st == VXK_OK ? shrink(pair->ctx, pair->moving, side * zoom, moving) : st;
}

vxk_transform vxki_grid_to_volume(const vxki_pair *pair, const vxki_sampling *grid,
                                  const vxk_transform *linear, const vxki_volume *volume)
{
    vxk_transform to_world = vxki_sampling_to_world(pair->fixed, grid);
    if (linear)
        to_world = vxk_transform_compose(linear, &to_world);
    return vxk_transform_compose(&volume->from_world, &to_world);
}

vxk_status vxki_split_phases(vxk_context *ctx, const lattice *l, const vxki_volume *volume,
                             vxk_image **voxels)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("levels.cl", "split_phases");
    const vxk_status st = vxki_voxel_array(ctx, l, 1, true, voxels);
    if (st != VXK_OK)
        return st;
    const vxki_arg args[] = {vxki_buffer_inout(*voxels), vxki_struct(l),
                             vxki_buffer_in(volume->pixels)};
    return vxki_launch_voxels(ctx, &kernel, l, args, VXKI_COUNT(args));
}

vxk_status vxki_place(vxk_context *ctx, const lattice *l, const vxki_volume *volume,
                      const vxk_transform *to_volume, double overhang, vxk_image **voxels)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("levels.cl", "place_voxels");
    const vxk_status st = vxki_voxel_array(ctx, l, 1, true, voxels);
    if (st != VXK_OK)
        return st;
    const index_map map = vxki_index_map(to_volume);
    const vxki_arg args[] = {
        vxki_buffer_inout(*voxels),  vxki_struct(l),    vxki_buffer_in(volume->pixels),
        vxki_struct(&volume->shape), vxki_struct(&map), vxki_f32((float)overhang)};
    return vxki_launch_voxels(ctx, &kernel, l, args, VXKI_COUNT(args));
}

vxki_sampling vxki_padded(const vxki_sampling *grid, const int margins[3])
{
    vxki_sampling padded = *grid;
    for (int a = 0; a < 3; a++) {
        padded.size[a] += 2 * margins[a];
        padded.first[a] -= margins[a] * grid->spacing[a];
    }
    return padded;
}

vxk_status vxki_describe(const vxki_pair *pair, const vxki_volume *volume,
                         const vxk_transform *linear, const vxki_sampling *grid, double distance,
                         vxki_volume *descriptors)
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("descriptors.cl", "describe_voxels");
    vxk_status st;
    vxk_image *placed = NULL;
    int reach[3] = {0, 0, 0}, margins[3] = {0, 0, 0};
    for (int a = 0; a < vxki_rank(pair->fixed); a++) {
        reach[a] = (int)fmin(fmax(round(distance / grid->spacing[a]), 1), 2);
        margins[a] = reach[a] + 1;
    }
    const vxki_sampling padded = vxki_padded(grid, margins);
    const lattice l = vxki_lattice_of(padded.size, (int[]){1, 1, 1});
    const vxk_transform to_volume = vxki_grid_to_volume(pair, &padded, linear, volume);
    const vxk_transform to_world = vxki_sampling_to_world(pair->fixed, grid);
    const int *n = grid->size;
    *descriptors = (vxki_volume){.shape = {{n[0], n[1], n[2]}, vxki_whole_vectors(n[0])}};
    VXKI_TRY(vxk_transform_invert(&to_world, &descriptors->from_world));
    VXKI_TRY(vxki_place(pair->ctx, &l, volume, &to_volume, reach[0] + 0.5, &placed));
    VXKI_TRY(vxki_scratch(VXK_I32, descriptors->shape.pitch, (int64_t)n[1] * n[2], DESCRIPTOR_WORDS,
                          &descriptors->pixels));
    const vxki_arg args[] = {vxki_buffer_out(descriptors->pixels),
                             vxki_struct(&descriptors->shape),
                             vxki_buffer_in(placed),
                             vxki_struct(&l),
                             vxki_i32(reach[0]),
                             vxki_i32(reach[1]),
                             vxki_i32(reach[2]),
                             vxki_f32((float)LEAST_PATCH_WEIGHT)};
    st = vxki_launch_lanes(pair->ctx, &kernel, descriptors->shape.pitch, n[1], n[2], args,
                           VXKI_COUNT(args));
done:
    vxk_image_release(placed);
    return st;
}

lookup_plan vxki_lookup_plan(const vxki_pair *pair, const vxki_level *level,
                             const vxk_transform *linear, const vxki_volume *volume)
{
    const vxk_transform to_volume = vxki_grid_to_volume(pair, &level->grid, linear, volume);
    lookup_plan plan = {.of_voxel = vxki_index_map(&to_volume), .moving = volume->shape};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < vxki_rank(pair->fixed); c++)
            plan.of_shift[r][c] = (float)(to_volume.m[r][c] / level->grid.spacing[c]);
    return plan;
}

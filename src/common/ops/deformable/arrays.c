#include "arrays.h"

enum {
    SPARE_ROWS = 2
};

vxk_status vxki_launch_lanes(vxk_context *ctx, const vxki_kernel *kernel, int width, int64_t rows,
                             int slices, const vxki_arg *args, size_t count)
{
    const vxki_form gpu = {
        .kernel = *kernel,
        .grid = {.groups = {vxki_ceil_div(width * rows, DEFORM_GROUP), 1, slices},
                 .group_size = {DEFORM_GROUP, 1, 1}}};
    const vxki_form cpu = {.kernel = *kernel,
                           .grid = {.groups = {1, vxki_ceil_div(rows, VXK_CPU_ROWS), slices},
                                    .group_size = {1, 1, 1}}};
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}

static int64_t node_rows(const lattice *l, int components)
{
    return (int64_t)l->nodes[1] * l->nodes[2] * components + SPARE_ROWS;
}

static int64_t voxel_rows(const lattice *l, int components)
{
    return (int64_t)l->voxels[1] * l->voxels[2] * l->stride[0] * components + SPARE_ROWS;
}

static vxk_status filled_rows(vxk_context *ctx, int pitch, int64_t rows, uint8_t byte,
                              vxk_image **array)
{
    const vxk_status st = vxki_scratch(VXK_F32, pitch, rows, 1, array);
    return st == VXK_OK ? vxki_fill_bytes(ctx, *array, byte) : st;
}

vxk_status vxki_node_array(vxk_context *ctx, const lattice *l, int components, vxk_image **array)
{
    return filled_rows(ctx, l->pitch, node_rows(l, components), 0, array);
}

vxk_status vxki_voxel_array(vxk_context *ctx, const lattice *l, int components, bool blank,
                            vxk_image **array)
{
    const uint8_t nan_byte = 0xFF;
    return filled_rows(ctx, l->pitch, voxel_rows(l, components), blank ? nan_byte : 0, array);
}

uint64_t vxki_node_array_bytes(const lattice *l, int components)
{
    return (uint64_t)(l->pitch * node_rows(l, components)) * sizeof(float);
}

uint64_t vxki_voxel_array_bytes(const lattice *l, int components)
{
    return (uint64_t)(l->pitch * voxel_rows(l, components)) * sizeof(float);
}

vxk_status vxki_add_smoothed(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const lattice *l, float keep, const double gains[3])
{
    static const vxki_kernel kernel = VXKI_DEFORMABLE_KERNEL("nodes.cl", "add_smoothed");
    const vxki_arg args[] = {
        vxki_buffer_inout(dst),   vxki_buffer_in(src),       vxki_struct(l),
        vxki_f32(keep),           vxki_f32((float)gains[0]), vxki_f32((float)gains[1]),
        vxki_f32((float)gains[2])};
    return vxki_launch_nodes(ctx, &kernel, l, args, VXKI_COUNT(args));
}

index_map vxki_index_map(const vxk_transform *transform)
{
    index_map map;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            map.m[r][c] = (float)transform->m[r][c];
    return map;
}

/* The device arrays of deformable registration, and the launch that all its kernels share. */
#ifndef VXKI_DEFORMABLE_ARRAYS_H
#define VXKI_DEFORMABLE_ARRAYS_H

#include "schedule.h"

/* lanes.h says why no multiplication and addition may be fused. */
#define VXKI_DEFORMABLE_KERNEL(in_file, called)                                                    \
    {                                                                                              \
        .file = "deformable/" in_file, .name = (called), .defines = "-DVXK_UNFUSED"                \
    }

/* For a kernel that loops with FOR_LANES(x, y, z, width, rows). */
vxk_status vxki_launch_lanes(vxk_context *ctx, const vxki_kernel *kernel, int width, int64_t rows,
                             int slices, const vxki_arg *args, size_t count);

static inline vxk_status vxki_launch_nodes(vxk_context *ctx, const vxki_kernel *kernel,
                                           const lattice *l, const vxki_arg *args, size_t count)
{
    return vxki_launch_lanes(ctx, kernel, l->pitch, l->nodes[1], l->nodes[2], args, count);
}

static inline vxk_status vxki_launch_voxels(vxk_context *ctx, const vxki_kernel *kernel,
                                            const lattice *l, const vxki_arg *args, size_t count)
{
    return vxki_launch_lanes(ctx, kernel, l->pitch, l->voxels[1], l->voxels[2], args, count);
}

/* Arrays as plan.h describes them, filled with zeros or, for `blank`, with NaN. Kernels take them
 * with vxki_buffer_inout(), which keeps the spare rows. Release the result either way. */
vxk_status vxki_node_array(vxk_context *ctx, const lattice *l, int components, vxk_image **array);
vxk_status vxki_voxel_array(vxk_context *ctx, const lattice *l, int components, bool blank,
                            vxk_image **array);

uint64_t vxki_node_array_bytes(const lattice *l, int components);
uint64_t vxki_voxel_array_bytes(const lattice *l, int components);

/* dst = keep * dst + gains * the smoothed src, on two arrays of displacements. */
vxk_status vxki_add_smoothed(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const lattice *l, float keep, const double gains[3]);

index_map vxki_index_map(const vxk_transform *transform);

/* Releases `*place`, and puts `image` there. */
static inline void vxki_replace(vxk_image **place, vxk_image *image)
{
    vxk_image_release(*place);
    *place = image;
}

#endif

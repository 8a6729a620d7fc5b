/* The launches that the projectors, SART and FDK are made of. */
#ifndef VXKI_CONE_PASSES_H
#define VXKI_CONE_PASSES_H

#include "setup.h"

/* Floats of an image, along the kernels' axes. A zeroed one is a null pointer to a kernel. */
typedef struct vxki_boxed {
    vxk_image *image;
    cone_box box;
} vxki_boxed;

/* These two borrow the image. */
vxki_boxed vxki_boxed_volume(const vxki_cone *cone, const vxk_image *volume);
vxki_boxed vxki_boxed_views(const vxki_cone *cone, const vxk_image *stack, int64_t first,
                            int64_t count);

static inline vxki_boxed vxki_first_views(vxki_boxed staged, int64_t count)
{
    staged.box.size[2] = (int)count;
    return staged;
}

static inline vxki_boxed vxki_some_rows(vxki_boxed views, vxki_row_range rows)
{
    views.box.offset += rows.first * views.box.step[0];
    views.box.size[0] = rows.count;
    return views;
}

/* A new volume of zeros, with a fastest and spare voxels, as Joseph's kernels need it. */
vxk_status vxki_columns_create(vxk_context *ctx, const vxki_cone *cone, vxki_boxed *columns);

/* The part of such a volume that is the caller's. */
vxki_boxed vxki_within_margin(const vxki_cone *cone, vxki_boxed columns);

/* Room for `count` staged views, all zero. */
vxk_status vxki_staged_create(vxk_context *ctx, const vxki_cone *cone, int64_t count,
                              vxki_boxed *staged);

uint64_t vxki_staged_view_bytes(const vxki_cone *cone);

/* How many of `count` views to take at once, if each costs `view_bytes` out of `bytes`. */
int64_t vxki_batch_size(const vxk_context *ctx, int64_t count, uint64_t view_bytes, uint64_t bytes);

/* `src` in VXK_F32 and apart from `dst`, which may be NULL: a new reference to it, or a copy. */
vxk_status vxki_floats_apart(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                             vxk_image **floats);

/* Waits, and fails if `image`, which the message calls `role`, holds NaN or infinity. */
vxk_status vxki_require_finite(const char *caller, vxk_context *ctx, const char *role,
                               const vxk_image *image);

/* A kernel that includes bend.h, compiled without the cylinder if the tables have none. */
static inline vxki_kernel vxki_cone_kernel(const char *file, const char *name,
                                           const vxki_view_tables *tables)
{
    return vxki_kernel_with(file, name, "-DFLAT=%d", tables->flat);
}

/* Launches a kernel that visits `box` with FOR_TILE. */
vxk_status vxki_launch_tiles(vxk_context *ctx, const vxki_kernel *kernel, cone_box box,
                             const vxki_arg *args, size_t count);

/* The same for one of stage.cl. */
vxk_status vxki_launch_stage(vxk_context *ctx, const char *name, cone_box box, const vxki_arg *args,
                             size_t count);

/* `access` is VXK_WRITE if the box is the whole of dst's image. */
vxk_status vxki_cone_copy(vxk_context *ctx, vxki_boxed dst, vxk_access access, vxki_boxed src);

/* In the passes below, the stack's views are those of the tables from `first`. */

typedef struct vxki_forward_pass {
    vxki_boxed dst, columns;
    vxk_access access; /* To dst's image. */
    bool accumulate;
    vxki_boxed measured; /* For SART's corrections: the whole stack. */
    vxk_image *squares;  /* Of the differences, laid out like dst; or NULL. */
} vxki_forward_pass;

vxk_status vxki_cone_forward(vxk_context *ctx, const vxki_forward_pass *pass,
                             const vxki_view_tables *tables, int64_t first);

typedef struct vxki_adjoint_pass {
    vxki_boxed sums; /* From vxki_columns_create(), and added to. Its margin becomes undefined. */
    vxk_image *weights; /* The same for views of ones, which is much slower; or NULL. */
    vxki_boxed staged;  /* Its pixels become undefined. */
} vxki_adjoint_pass;

vxk_status vxki_cone_adjoint(vxk_context *ctx, const vxki_cone *cone, const vxki_adjoint_pass *pass,
                             const vxki_view_tables *tables, int64_t first);

/* The most scratch memory that it takes for each view. */
uint64_t vxki_adjoint_view_bytes(const vxk_context *ctx, const vxki_cone *cone,
                                 const vxki_view_tables *tables, bool with_weights);

typedef struct vxki_back_pass {
    vxki_boxed dst, prior, staged; /* As in back.cl. */
    int64_t first_slice;           /* If dst is a slab. */
    bool by_depth;                 /* FDK's weight. */
    bool sart, positive;           /* SART's update, and its clamp at 0. */
} vxki_back_pass;

cone_back_plan vxki_plan_back(const vxki_cone *cone, const vxki_back_pass *pass, bool upright);

vxk_status vxki_cone_back(vxk_context *ctx, const vxki_cone *cone, const vxki_back_pass *pass,
                          const vxki_view_tables *tables, int64_t first);

#endif

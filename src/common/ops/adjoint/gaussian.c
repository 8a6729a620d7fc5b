/* The adjoint of the Gaussian blur. */
#include "common/ops/filter/separable.h"
#include "faces.h"

#include <voxkern/adjoint.h>

static const char CALLER[] = "vxk_gaussian_adjoint";

static vxk_status mirrored_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                   const vxki_separable *filter)
{
    vxk_status st;
    vxk_image *weighed = NULL;
    const int dims = filter->taps[2] ? 3 : 2;
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, &weighed));
    VXKI_TRY(vxk_copy(ctx, weighed, src));
    VXKI_TRY(vxki_double_faces(ctx, weighed, dims));
    VXKI_TRY(vxki_separable_apply(ctx, dst, weighed, filter));
    st = vxki_halve_faces(ctx, dst, dims);
done:
    vxk_image_release(weighed);
    return st;
}

/* Along one axis, between float images that do not overlap: a blur with a border of zeros, after
 * which the two ends take what fell beyond them. */
static vxk_status nearest_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxki_separable *filter, int axis)
{
    static const vxki_kernel kernel = {
        .file = "adjoint/faces.cl", .name = "add_tails", .defines = "-DREAL=vxk_f32"};
    vxk_status st;
    float *tails = NULL;
    vxk_image *table = NULL;
    const int32_t radius = filter->radius[axis];
    vxki_separable zero_padded = {.border = VXK_BORDER_CONSTANT};
    zero_padded.radius[axis] = radius;
    zero_padded.taps[axis] = filter->taps[axis];
    VXKI_TRY(vxki_separable_apply(ctx, dst, src, &zero_padded));

    VXKI_NEW(tails, radius);
    double beyond = 0;
    for (int32_t k = 0; k < radius; k++) {
        beyond += filter->taps[axis][k];
        tails[radius - 1 - k] = (float)beyond;
    }
    int64_t size[3];
    memcpy(size, vxki_size(dst), sizeof size);
    const int32_t count = (int32_t)VXKI_MIN(radius, size[axis]);
    size[axis] = 1;
    const vxk_layout lines = {.nx = (int)size[0], .ny = (int)size[1], .nz = (int)size[2]};
    VXKI_TRY(vxki_table_create(ctx, tails, (size_t)count * sizeof *tails, &table));
    const vxki_arg args[] = {vxki_inout(dst), vxki_in(src),   vxki_buffer_in(table),
                             vxki_i32(count), vxki_i32(axis), vxki_struct(&lines)};
    st = vxki_launch_over_size(ctx, &kernel, size, args, VXKI_COUNT(args));
done:
    vxk_image_release(table);
    free(tails);
    return st;
}

/* Passes alternate between dst and one scratch image, and end in dst. */
static vxk_status nearest_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                  const vxki_separable *filter)
{
    vxk_status st;
    vxk_image *scratch = NULL;
    VXKI_TRY(vxki_scratch_like(dst, VXK_F32, &scratch));
    const int passes = !!filter->taps[0] + !!filter->taps[1] + !!filter->taps[2];
    vxk_image *target = passes % 2 ? dst : scratch, *spare = passes % 2 ? scratch : dst;
    if (!passes || vxki_type(src) != VXK_F32 || vxki_images_overlap(target, src)) {
        VXKI_TRY(vxk_copy(ctx, spare, src));
        src = spare;
    }
    for (int axis = 0; axis < 3; axis++) {
        if (!filter->taps[axis])
            continue;
        VXKI_TRY(nearest_pass(ctx, target, src, filter, axis));
        src = target;
        target = target == dst ? scratch : dst;
    }
done:
    vxk_image_release(scratch);
    return st;
}

vxk_status vxk_gaussian_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxk_gaussian_opts *opts)
{
    vxk_status st;
    vxk_gaussian_opts o;
    vxki_separable filter = {0};
    const vxk_image_desc desc = vxk_image_describe(src);
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_filter_args(CALLER, ctx, dst, src));
    o.border_value = 0;
    VXKI_TRY(vxki_gaussian_filter(CALLER, &desc, &o, &filter));
    if (filter.border == VXK_BORDER_MIRROR)
        st = mirrored_adjoint(ctx, dst, src, &filter);
    else if (filter.border == VXK_BORDER_NEAREST)
        st = nearest_adjoint(ctx, dst, src, &filter);
    else
        st = vxki_separable_run(CALLER, ctx, dst, src, &filter);
done:
    vxki_separable_free(&filter);
    return st;
}

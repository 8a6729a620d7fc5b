/* The adjoint of resampling. */
#include "faces.h"
#include "retrace.h"

#include "kernels_cl/adjoint/plan.h"

#include <voxkern/adjoint.h>

static const char CALLER[] = "vxk_resample_adjoint";

enum {
    /* Of a sum: a long, less its sign, its flag, and a bit for weights that round up. */
    SUM_BITS = 61
};

/* The bits of the largest term. All of `src` may fall on one voxel. */
static int32_t term_bits(const vxk_image *src)
{
    int count_bits;
    (void)frexp((double)vxki_voxels(src), &count_bits);
    return SUM_BITS - count_bits;
}

static vxki_kernel fixed_point_kernel(const char *name, vxk_type real)
{
    return vxki_kernel_with("adjoint/fixed_point.cl", name, "-DREAL=vxk_%s", vxk_type_name(real));
}

/* False if the GPU form for cubic volumes in float does not apply. */
static bool plan_boxes(vxk_context *ctx, const vxk_image *dst, const vxk_image *src,
                       const vxki_retrace *retrace, vxki_form *boxes)
{
    const vxki_sampler *sampler = &retrace->sampler;
    *boxes = (vxki_form){.kernel = vxki_retrace_kernel(retrace, dst, "adjoint/spread_boxes.cl",
                                                       "spread_through_boxes"),
                         .grid.group_size = {SPREAD_ITEMS, 1, 1}};
    for (int a = 0; a < 3; a++)
        boxes->grid.groups[a] = vxki_ceil_div(vxki_size(src)[a], SPREAD_TILE);
    return sampler->order == 3 && sampler->dims == 3 && sampler->real == VXK_F32 &&
           vxki_takes_gpu_form(ctx, boxes);
}

/* Both images have the real type, and may overlap. */
static vxk_status spread(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxki_retrace *retrace)
{
    vxk_status st;
    vxk_image *top_exponent = NULL, *sums = NULL;
    const vxk_type real = retrace->sampler.real;
    vxki_form boxes;
    const bool takes_boxes = plan_boxes(ctx, dst, src, retrace, &boxes);
    const int32_t most_bits = takes_boxes ? 2 * SPREAD_LIMB_BITS : SUM_BITS;
    const vxki_arg bits = vxki_i32(VXKI_MIN(term_bits(src), most_bits));
    VXKI_TRY(vxki_table_create(ctx, NULL, sizeof(int32_t), &top_exponent));
    VXKI_TRY(vxki_scratch_like(dst, VXK_F64, &sums)); /* For its 8 bytes. */
    VXKI_TRY(vxki_fill_bytes(ctx, sums, 0));

    vxki_kernel kernel = fixed_point_kernel("find_top_exponent", real);
    const vxki_arg measuring[] = {vxki_buffer_inout(top_exponent), vxki_in(src)};
    VXKI_TRY(vxki_launch_over(ctx, &kernel, src, measuring, VXKI_COUNT(measuring)));

    kernel = vxki_retrace_kernel(retrace, dst, "adjoint/spread.cl", "spread_to_taps");
    const vxki_arg spreading[] = {vxki_inout(sums),
                                  vxki_in(src),
                                  VXKI_FIELD_IN(&retrace->route.fields[0]),
                                  VXKI_FIELD_IN(&retrace->route.fields[1]),
                                  vxki_struct(&retrace->encoded),
                                  vxki_struct(&retrace->map),
                                  vxki_struct(&retrace->edges),
                                  vxki_buffer_in(top_exponent),
                                  bits};
    VXKI_TRY(takes_boxes
                 ? vxki_launch_gpu(ctx, &boxes, spreading, VXKI_COUNT(spreading))
                 : vxki_launch_over_nodes(ctx, &kernel, src, spreading, VXKI_COUNT(spreading)));

    kernel = fixed_point_kernel("read_sums", real);
    const vxki_arg reading[] = {vxki_out(dst), vxki_in(sums), vxki_buffer_in(top_exponent), bits};
    st = vxki_launch_over(ctx, &kernel, dst, reading, VXKI_COUNT(reading));
done:
    vxk_image_release(sums);
    vxk_image_release(top_exponent);
    return st;
}

/* In place. */
static vxk_status prefilter_adjoint(vxk_context *ctx, vxk_image *image, int dims)
{
    vxk_status st;
    VXKI_TRY(vxki_double_faces(ctx, image, dims));
    VXKI_TRY(vxki_prefilter(ctx, image, image, dims, VXK_BORDER_MIRROR));
    st = vxki_halve_faces(ctx, image, dims);
done:
    return st;
}

vxk_status vxk_resample_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxk_chain *chain, const vxk_resample_opts *opts)
{
    vxk_status st;
    vxki_retrace retrace = {0};
    vxk_image *values = NULL, *result = NULL;
    const vxk_chain empty = {.last = vxk_transform_identity()};
    VXKI_TRY(vxki_check_image(CALLER, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(CALLER, ctx, "src", src));
    VXKI_REQUIRE(vxki_is_real(vxki_type(dst)), VXK_ERR_ARG,
                 "%s: the output is %s, but must be f32 or f64", CALLER,
                 vxk_type_name(vxki_type(dst)));
    VXKI_TRY(vxki_retrace_load(CALLER, ctx, src, dst, chain ? chain : &empty, opts, &retrace));

    const vxki_sampler *sampler = &retrace.sampler;
    VXKI_TRY(vxki_in_type(ctx, src, sampler->real, &values));
    VXKI_TRY(vxki_stand_in(dst, sampler->real, &result));
    VXKI_TRY(spread(ctx, result, values, &retrace));
    if (sampler->order == 3 && !sampler->prefiltered)
        VXKI_TRY(prefilter_adjoint(ctx, result, sampler->dims));
    if (result != dst)
        st = vxk_copy(ctx, dst, result);
done:
    vxk_image_release(result);
    vxk_image_release(values);
    vxki_retrace_release(&retrace);
    return st;
}

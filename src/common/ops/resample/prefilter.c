/* The cubic prefilter. Its impulse response is sqrt(3) (sqrt(3) - 2)^|k|, which fades so fast that
 * a short window of it is exact to rounding. */
#include "prefilter.h"

#include "common/ops/filter/separable.h"

enum {
    FLOAT_RADIUS = 12,     /* The taps beyond add up to 2e-7. */
    RUN = 16,              /* Outputs of one item along an axis, in the recursive kernels. */
    BAND = 224,            /* Columns of one group in the kernel for planes. */
    NARROWEST_PLANE = 128, /* Below this, most of a band would be idle. */
    SHORTEST_PLANE = 32,   /* That kernel folds a row back only once. */
    FEWEST_RUNS = 2,       /* Of one group, which warms up only once for all of them. */
    MOST_RUNS = 8,         /* By then the warm-up is a small share of its rows. */
    GROUPS_PER_UNIT = 8    /* Enough to keep a compute unit busy to the end. */
};

/* Tall groups reread fewer rows, as long as there are enough to fill the device. */
static int64_t rows_per_group(const vxk_context *ctx, const int64_t size[3])
{
    const int64_t groups = (int64_t)vxki_device_of(ctx)->info.compute_units * GROUPS_PER_UNIT;
    const int64_t runs = vxki_ceil_div(size[0], BAND) * size[1] * size[2] / RUN / groups;
    return RUN * VXKI_MIN(VXKI_MAX(runs, FEWEST_RUNS), MOST_RUNS);
}

/* As a plain separable filter, which serves every size and device. */
static vxk_status prefilter_by_taps(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    int dims, vxk_border border)
{
    const double pole = sqrt(3) - 2;
    float taps[2 * FLOAT_RADIUS + 1];
    double tap = sqrt(3);
    for (int k = 0; k <= FLOAT_RADIUS; k++) {
        /* The last tap stands for the whole tail, so that a flat image stays flat. */
        taps[FLOAT_RADIUS - k] = taps[FLOAT_RADIUS + k] =
            (float)(k < FLOAT_RADIUS ? tap : tap / (1 - pole));
        tap *= pole;
    }
    vxki_separable filter = {.border = border};
    for (int a = 0; a < dims; a++) {
        filter.radius[a] = FLOAT_RADIUS;
        filter.taps[a] = taps;
    }
    return vxki_separable_apply(ctx, dst, src, &filter);
}

static vxk_status prefilter_floats(vxk_context *ctx, vxk_image *dst, const vxk_image *src, int dims,
                                   vxk_border border)
{
    const int64_t *size = vxki_size(dst);
    if (size[0] < NARROWEST_PLANE || size[1] < SHORTEST_PLANE)
        return prefilter_by_taps(ctx, dst, src, dims, border);

    const int64_t height = rows_per_group(ctx, size);
    const vxki_form planes = {
        .kernel = vxki_kernel_with("resample/prefilter_planes.cl", "spline_prefilter_planes",
                                   "-DT=vxk_%s -DBAND=%d -DRUN=%d", vxk_type_name(vxki_type(src)),
                                   BAND, RUN),
        .grid = {.groups = {vxki_ceil_div(size[0], BAND), vxki_ceil_div(size[1], height), size[2]},
                 .group_size = {VXKI_GPU_GROUP_ITEMS, 1, 1}}};
    vxki_form columns = {.kernel = planes.kernel,
                         .grid =
                             vxki_grid_1d(vxki_ceil_div(size[0] * size[1], VXKI_GPU_GROUP_ITEMS),
                                          VXKI_GPU_GROUP_ITEMS)};
    columns.kernel.name = "spline_prefilter_columns";
    if (!vxki_takes_gpu_form(ctx, &planes) || (dims == 3 && !vxki_takes_gpu_form(ctx, &columns)))
        return prefilter_by_taps(ctx, dst, src, dims, border);

    vxk_status st;
    vxk_image *apart = NULL;
    VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
    const vxki_arg args[] = {vxki_out(dst), vxki_in(apart), vxki_i32((int32_t)border),
                             vxki_i32((int32_t)height)};
    VXKI_TRY(vxki_launch_gpu(ctx, &planes, args, VXKI_COUNT(args)));
    const vxki_arg in_place[] = {vxki_inout(dst), vxki_i32((int32_t)border)};
    if (dims == 3)
        st = vxki_launch_gpu(ctx, &columns, in_place, VXKI_COUNT(in_place));
done:
    vxk_image_release(apart);
    return st;
}

static vxk_status double_pass(vxk_context *ctx, vxk_image *dst, const vxk_image *src, int axis,
                              vxk_border border)
{
    int64_t runs[3];
    memcpy(runs, vxki_size(dst), sizeof runs);
    runs[axis] = vxki_ceil_div(runs[axis], RUN);
    const vxk_layout layout = {.nx = (int)runs[0], .ny = (int)runs[1], .nz = (int)runs[2]};
    const vxki_kernel kernel =
        vxki_kernel_with("resample/prefilter.cl", "spline_prefilter", "-DRUN=%d", RUN);
    const vxki_arg args[] = {vxki_out(dst), vxki_in(src), vxki_i32(axis), vxki_i32((int32_t)border),
                             vxki_struct(&layout)};
    return vxki_launch_over_size(ctx, &kernel, runs, args, VXKI_COUNT(args));
}

/* Passes alternate between dst and one scratch image, and end in dst. */
static vxk_status prefilter_doubles(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    int dims, vxk_border border)
{
    vxk_status st;
    vxk_image *scratch = NULL;
    VXKI_TRY(vxki_scratch_like(dst, VXK_F64, &scratch));
    const bool odd_passes = dims % 2 == 1;
    vxk_image *target = odd_passes ? dst : scratch, *spare = odd_passes ? scratch : dst;
    if (vxki_type(src) != VXK_F64 || vxki_images_overlap(target, src)) {
        VXKI_TRY(vxk_copy(ctx, spare, src));
        src = spare;
    }
    for (int axis = 0; axis < dims; axis++) {
        VXKI_TRY(double_pass(ctx, target, src, axis, border));
        src = target;
        target = target == dst ? scratch : dst;
    }
done:
    vxk_image_release(scratch);
    return st;
}

/* For an f64 `dst` on a device without doubles. */
static vxk_status prefilter_and_widen(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                      int dims, vxk_border border)
{
    vxk_status st;
    vxk_image *floats = NULL;
    VXKI_TRY(vxki_scratch_like(dst, VXK_F32, &floats));
    VXKI_TRY(prefilter_floats(ctx, floats, src, dims, border));
    st = vxk_copy(ctx, dst, floats);
done:
    vxk_image_release(floats);
    return st;
}

vxk_status vxki_prefilter(vxk_context *ctx, vxk_image *dst, const vxk_image *src, int dims,
                          vxk_border border)
{
    if (vxki_type(dst) == VXK_F32)
        return prefilter_floats(ctx, dst, src, dims, border);
    if (vxki_has_doubles(ctx))
        return prefilter_doubles(ctx, dst, src, dims, border);
    return prefilter_and_widen(ctx, dst, src, dims, border);
}

vxk_status vxk_spline_prefilter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxk_spline_opts *opts)
{
    static const char caller[] = "vxk_spline_prefilter";
    vxk_status st;
    vxk_spline_opts o;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    VXKI_TRY(vxki_check_same_size(caller, "dst", dst, "src", src));
    VXKI_REQUIRE(vxki_is_real(vxki_type(dst)), VXK_ERR_ARG,
                 "%s: the output is %s, but must be f32 or f64", caller,
                 vxk_type_name(vxki_type(dst)));
    VXKI_REQUIRE((unsigned)o.kind <= VXK_SPLINE_MIRROR, VXK_ERR_ARG,
                 "%s: kind is %d, which is not a vxk_spline_kind", caller, o.kind);
    const bool by_slice = o.stack || vxki_size(src)[2] == 1;
    st = vxki_prefilter(ctx, dst, src, by_slice ? 2 : 3, vxki_spline_border(o.kind));
done:
    return st;
}

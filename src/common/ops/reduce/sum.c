/* Sums, dot products and norms. */
#include "reduction.h"

enum {
    WIDE_BYTES = 16 /* Room for either form of primitives/wide.h. */
};

typedef enum sum_kind {
    SUM_OF_PIXELS,
    SUM_OF_PRODUCTS,
    ROOT_OF_SUM_OF_PRODUCTS
} sum_kind;

static vxk_status add_up(vxki_reduce_call call, sum_kind kind, double *value)
{
    static const vxki_kernel total = {.file = "reduce/totals.cl", .name = "total_sum"};
    vxk_status st;
    vxki_reduction r;
    vxk_image *parts = NULL, *result = NULL;
    call.result_count = 1;
    call.waits = value != NULL;
    VXKI_TRY(vxki_reduction_plan(&call, &r));
    const vxki_kernel terms = vxki_reduction_kernel(
        &r, "reduce/sum.cl", "sum_terms", kind == SUM_OF_PIXELS ? "-DPRODUCTS=0" : "-DPRODUCTS=1");
    VXKI_TRY(vxki_make_parts(&r, &terms, NULL, WIDE_BYTES, &parts));

    VXKI_TRY(vxki_result_create(&r, 1, &result));
    const vxki_arg args[] = {vxki_buffer_out(result), vxki_buffer_in(parts), vxki_i32(r.groups),
                             vxki_i32(kind == ROOT_OF_SUM_OF_PRODUCTS)};
    VXKI_TRY(vxki_launch_last_step(&r, &total, args, VXKI_COUNT(args)));
    st = vxki_result_deliver(&r, result, value);
done:
    vxk_image_release(parts);
    vxk_image_release(result);
    return st;
}

vxk_status vxk_sum(vxk_context *ctx, const vxk_image *image, const vxk_reduce_opts *opts,
                   double *sum)
{
    const vxki_reduce_call call = {.caller = __func__, .ctx = ctx, .image = image, .opts = opts};
    return add_up(call, SUM_OF_PIXELS, sum);
}

vxk_status vxk_dot(vxk_context *ctx, const vxk_image *a, const vxk_image *b,
                   const vxk_reduce_opts *opts, double *dot)
{
    const vxki_reduce_call call = {
        .caller = __func__, .ctx = ctx, .image = a, .second = b, .opts = opts};
    const vxk_status st = vxki_check_image(__func__, ctx, "b", b);
    return st == VXK_OK ? add_up(call, SUM_OF_PRODUCTS, dot) : st;
}

vxk_status vxk_norm(vxk_context *ctx, const vxk_image *image, const vxk_reduce_opts *opts,
                    double *norm)
{
    const vxki_reduce_call call = {.caller = __func__, .ctx = ctx, .image = image, .opts = opts};
    return add_up(call, ROOT_OF_SUM_OF_PRODUCTS, norm);
}

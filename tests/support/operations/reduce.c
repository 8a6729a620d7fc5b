/* Expressions and reductions. Each reduction's result reaches `dst` without leaving the device. */
#include "support/operations.h"

static vxk_status evaluate(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_operand operands[] = {{.name = "a", .image = src}, {.name = "k", .number = 2}};
    return vxk_evaluate(ctx, dst, "a * a - k", operands, 2);
}

/* Runs a reduction into an output of `length` voxels, and fills `dst` with the last of them. */
static vxk_status spread(vxk_context *ctx, vxk_image *dst, const vxk_image *src, int64_t length,
                         vxk_status (*reduce)(vxk_context *, const vxk_image *,
                                              const vxk_reduce_opts *))
{
    vxk_status st;
    vxk_image *last = NULL;
    vxk_reduce_opts opts = {.struct_size = sizeof opts};
    const vxk_image_desc desc = {.type = VXK_F64, .size = {length, 1, 1}};
    VXKI_TRY(vxk_image_create(NULL, &desc, &opts.output));
    VXKI_TRY(reduce(ctx, src, &opts));
    VXKI_TRY(
        vxk_image_crop(opts.output, (int64_t[]){length - 1, 0, 0}, (int64_t[]){1, 1, 1}, &last));
    st = vxk_evaluate(ctx, dst, "s", &(vxk_operand){.name = "s", .image = last}, 1);
done:
    vxk_image_release(last);
    vxk_image_release(opts.output);
    return st;
}

enum {
    BINS = 5
};

static vxk_status queue_norm(vxk_context *ctx, const vxk_image *src, const vxk_reduce_opts *opts)
{
    return vxk_norm(ctx, src, opts, NULL);
}

static vxk_status queue_extremes(vxk_context *ctx, const vxk_image *src,
                                 const vxk_reduce_opts *opts)
{
    return vxk_extremes(ctx, src, opts, NULL, NULL);
}

static vxk_status queue_histogram(vxk_context *ctx, const vxk_image *src,
                                  const vxk_reduce_opts *opts)
{
    return vxk_histogram(ctx, src, 0, 1, BINS, opts, NULL);
}

static vxk_status queue_median(vxk_context *ctx, const vxk_image *src, const vxk_reduce_opts *opts)
{
    return vxk_percentile(ctx, src, 50, opts, NULL);
}

static vxk_status norm(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return spread(ctx, dst, src, 1, queue_norm);
}

static vxk_status extremes(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return spread(ctx, dst, src, 2, queue_extremes);
}

static vxk_status histogram(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return spread(ctx, dst, src, BINS, queue_histogram);
}

static vxk_status percentile(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return spread(ctx, dst, src, 1, queue_median);
}

const test_operation test_operations_reduce[] = {
    {.name = "evaluate", .run = evaluate, .is_local = true},
    {.name = "norm", .run = norm},
    {.name = "extremes", .run = extremes},
    {.name = "histogram", .run = histogram},
    {.name = "percentile", .run = percentile},
    {0},
};

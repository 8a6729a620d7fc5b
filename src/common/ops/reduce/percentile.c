/* Percentiles by radix selection. The device chooses each digit, so no pass waits for the host. */
#include "reduction.h"

static const char FILE_NAME[] = "reduce/percentile.cl";

typedef struct selection {
    vxk_image *totals;   /* LOCAL_BINS for each pass. */
    vxk_image *searches; /* A rank_search for each pass. */
    vxk_image *result;
    int64_t share; /* A fraction of SHARE_BITS. */
} selection;

static vxk_status count_digits(const vxki_reduction *r, const selection *s, int32_t pass)
{
    const vxki_arg args[] = {vxki_buffer_inout(s->totals), vxki_buffer_in(s->searches),
                             vxki_i32(pass)};
    if (pass == 0) {
        const vxki_kernel first = vxki_reduction_kernel(r, FILE_NAME, "count_first_digits", "");
        return vxki_reduction_launch(r, &first, r->groups, 1, args, 1);
    }
    const vxki_kernel next = vxki_reduction_kernel(r, FILE_NAME, "count_next_digits", "");
    return vxki_reduction_launch(r, &next, r->groups, 1, args, VXKI_COUNT(args));
}

static vxk_status choose_digits(const vxki_reduction *r, const selection *s, int32_t pass)
{
    const vxki_kernel kernel = vxki_reduction_kernel(r, FILE_NAME, "choose_digits", "");
    const vxki_arg args[] = {vxki_buffer_out(s->result),
                             pass ? vxki_buffer_inout(s->searches) : vxki_buffer_out(s->searches),
                             vxki_buffer_in(s->totals), vxki_i32(pass), vxki_i64(s->share)};
    return vxki_launch_last_step(r, &kernel, args, VXKI_COUNT(args));
}

/* For a NaN result: fails unless a NaN pixel, or two infinities, are the cause. */
static vxk_status check_not_empty(const vxki_reduction *r, const selection *s)
{
    rank_search first;
    const vxk_status st = vxki_table_read(r->ctx, s->searches, &first, sizeof first);
    return st == VXK_OK && first.count + first.nan_count == 0 ? vxki_fail_empty(r) : st;
}

vxk_status vxk_percentile(vxk_context *ctx, const vxk_image *image, double percent,
                          const vxk_reduce_opts *opts, double *percentile)
{
    vxk_status st;
    vxki_reduction r;
    selection s = {0};
    const vxki_reduce_call call = {.caller = __func__,
                                   .ctx = ctx,
                                   .image = image,
                                   .opts = opts,
                                   .result_count = 1,
                                   .waits = percentile != NULL};
    VXKI_REQUIRE(percent >= 0 && percent <= 100, VXK_ERR_ARG,
                 "vxk_percentile: percent is %g; use 0 to 100", percent);
    VXKI_TRY(vxki_reduction_plan(&call, &r));
    s.share = llrint(ldexp(percent / 100, SHARE_BITS));
    const int64_t passes = vxki_ceil_div(8 * (int64_t)vxk_type_size(vxki_type(image)), DIGIT_BITS);
    VXKI_TRY(
        vxki_table_create(ctx, NULL, (size_t)passes * LOCAL_BINS * sizeof(int64_t), &s.totals));
    VXKI_TRY(vxki_scratch(VXK_U8, passes * (int64_t)sizeof(rank_search), 1, 1, &s.searches));
    VXKI_TRY(vxki_result_create(&r, 1, &s.result));

    for (int32_t pass = 0; pass < passes; pass++) {
        VXKI_TRY(count_digits(&r, &s, pass));
        VXKI_TRY(choose_digits(&r, &s, pass));
    }
    VXKI_TRY(vxki_result_deliver(&r, s.result, percentile));
    if (percentile && isnan(*percentile))
        st = check_not_empty(&r, &s);
done:
    vxk_image_release(s.totals);
    vxk_image_release(s.searches);
    vxk_image_release(s.result);
    return st;
}

/* A radix sort from the lowest byte up. */
#include "spans.h"

static const char CALLER[] = "sort";

/* Dense images, of which either may be NULL. */
typedef struct sort_buffers {
    vxk_image *pixels, *indices;
} sort_buffers;

static vxk_status sort_by_byte(vxk_context *ctx, sort_buffers to, sort_buffers from, int byte,
                               bool descending)
{
    vxk_status st;
    vxk_image *counts = NULL;
    const vxk_type type = vxki_type(from.pixels);
    const vxki_spans spans = vxki_spans_of(ctx, from.pixels);
    /* A GPU that sorts pixels alone has registers to spare. */
    const bool moves_indices = to.indices || !vxki_gpu_variant(ctx);
    vxki_kernel kernel =
        vxki_kernel_with("sort/radix.cl", "count_digits", "-DT=vxk_%s -DINDICES=%d",
                         vxk_type_name(type), moves_indices);
    VXKI_TRY(vxki_scratch(VXK_U32, spans.groups + 1, SORT_DIGITS, 1, &counts));
    const vxki_arg counting[] = {vxki_buffer_out(counts), vxki_buffer_in(from.pixels),
                                 vxki_i64(spans.count),   vxki_i64(spans.span),
                                 vxki_i32(8 * byte),      vxki_i32(descending)};
    VXKI_TRY(vxki_launch_spans(ctx, &kernel, spans.groups, counting, VXKI_COUNT(counting)));

    kernel.name = "accumulate_counts";
    const vxki_arg adding[] = {vxki_buffer_inout(counts), vxki_i32((int32_t)spans.groups)};
    VXKI_TRY(vxki_launch_spans(ctx, &kernel, SORT_DIGITS, adding, VXKI_COUNT(adding)));

    kernel.name = "scatter_digits";
    const double last = vxki_is_real(type) ? NAN : copysign(INFINITY, descending ? -1 : 1);
    const vxki_arg moving[] = {vxki_buffer_out(to.pixels),  vxki_buffer_out(to.indices),
                               vxki_buffer_in(from.pixels), vxki_buffer_in(from.indices),
                               vxki_buffer_in(counts),      vxki_i64(spans.count),
                               vxki_i64(spans.span),        vxki_i32(8 * byte),
                               vxki_i32(descending),        vxki_pixel(type, last)};
    st = vxki_launch_spans(ctx, &kernel, spans.groups, moving, VXKI_COUNT(moving));
done:
    vxk_image_release(counts);
    return st;
}

/* The outputs are dense, and apart from `src`. Passes alternate, so as to end in them. */
static vxk_status sort_dense(vxk_context *ctx, sort_buffers out, vxk_image *src, bool descending)
{
    vxk_status st = VXK_OK;
    const vxk_type type = vxki_type(src);
    const int passes = (int)vxk_type_size(type);
    sort_buffers even = {0}, odd = {0}, from = {.pixels = src}; /* By the passes yet to come. */
    even.pixels = vxk_image_retain(out.pixels);
    even.indices = out.indices;
    if (!even.pixels) /* Scratch images take no memory unless a pass uses them. */
        VXKI_TRY(vxki_scratch_like(src, type, &even.pixels));
    VXKI_TRY(vxki_scratch_like(src, type, &odd.pixels));
    if (out.indices)
        VXKI_TRY(vxki_scratch_like(src, VXK_U32, &odd.indices));
    for (int byte = 0; byte < passes; byte++) {
        const int to_come = passes - 1 - byte;
        const sort_buffers between = to_come % 2 ? odd : even, to = to_come ? between : out;
        VXKI_TRY(sort_by_byte(ctx, to, from, byte, descending));
        from = to;
    }
done:
    vxk_image_release(even.pixels);
    vxk_image_release(odd.pixels);
    vxk_image_release(odd.indices);
    return st;
}

/* `output` itself if the passes can write it, and else an image to be copied to it. */
static vxk_status stand_in_for(vxk_image *output, const vxk_image *src, vxk_image **written)
{
    if (output && (!vxki_spans_storage(output) || vxki_images_overlap(output, src)))
        return vxki_scratch_like(output, vxki_type(output), written);
    *written = vxk_image_retain(output);
    return VXK_OK;
}

static vxk_status check_count(const char *role, const vxk_image *output, const vxk_image *src)
{
    if (!output || vxki_voxels(output) == vxki_voxels(src))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "%s: %s has %" PRId64 " pixels, but the input has %" PRId64,
                     CALLER, role, vxki_voxels(output), vxki_voxels(src));
}

static vxk_status check_images(vxk_context *ctx, const vxk_image *sorted, const vxk_image *indices,
                               const vxk_image *src)
{
    vxk_status st;
    VXKI_TRY(vxki_check_image(CALLER, ctx, "src", src));
    VXKI_REQUIRE(sorted || indices, VXK_ERR_ARG, "%s: both outputs are NULL", CALLER);
    VXKI_REQUIRE(vxki_voxels(src) <= VXK_MAX_SORTED, VXK_ERR_ARG,
                 "%s: the input has %" PRId64 " pixels; the limit is %" PRId64, CALLER,
                 vxki_voxels(src), VXK_MAX_SORTED);
    VXKI_TRY(check_count("the output", sorted, src));
    VXKI_TRY(check_count("indices", indices, src));
    if (sorted)
        VXKI_TRY(vxki_check_type(CALLER, "dst", sorted, vxki_type(src)));
    if (indices && vxki_type(indices) != VXK_I32)
        VXKI_TRY(vxki_check_type(CALLER, "indices", indices, VXK_U32));
    VXKI_REQUIRE(!vxk_images_overlap(sorted, indices), VXK_ERR_ARG, "%s: the two outputs overlap",
                 CALLER);
done:
    return st;
}

vxk_status vxk_sort(vxk_context *ctx, vxk_image *sorted, vxk_image *indices, const vxk_image *src,
                    const vxk_sort_opts *opts)
{
    vxk_status st;
    vxk_sort_opts o;
    vxk_image *input = NULL;
    sort_buffers out = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(check_images(ctx, sorted, indices, src));
    VXKI_TRY(vxki_dense(ctx, src, &input));
    VXKI_TRY(stand_in_for(sorted, input, &out.pixels));
    VXKI_TRY(stand_in_for(indices, input, &out.indices));
    VXKI_TRY(sort_dense(ctx, out, input, o.descending));
    if (out.pixels != sorted)
        VXKI_TRY(vxki_copy_on_device(ctx, sorted, out.pixels));
    if (out.indices != indices)
        st = vxki_copy_on_device(ctx, indices, out.indices);
done:
    vxk_image_release(input);
    vxk_image_release(out.pixels);
    vxk_image_release(out.indices);
    return st;
}

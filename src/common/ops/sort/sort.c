/* A radix sort from the lowest byte up. */
#include "spans.h"

static const char CALLER[] = "sort";

/* Dense images, of which either may be NULL. */
typedef struct sort_buffers {
    vxk_image *pixels, *indices;
} sort_buffers;

typedef struct tile_shape {
    int each;     /* Pixels of an item. */
    int resident; /* Groups that should share a compute unit. */
} tile_shape;

/* A long tile writes long stretches, and is bounded by registers and local memory. */
static tile_shape shape_for(const vxk_context *ctx, vxk_type type, bool has_indices)
{
    const vxki_device *device = vxki_device_of(ctx);
    if (device->info.kind == VXK_DEVICE_CPU) /* PoCL is slow to compile each pixel's barriers. */
        return (tile_shape){.each = 2, .resident = 1};
    if (type == VXK_F64)
        return (tile_shape){.each = 12, .resident = 3};
    if (has_indices || !vxki_heeds_occupancy(device))
        return (tile_shape){.each = 15, .resident = 3};
    return (tile_shape){.each = 20, .resident = 3};
}

static radix_pass pass_for(const vxk_context *ctx, const vxk_image *pixels, tile_shape shape)
{
    const int64_t gpu_tile = (int64_t)shape.each * SORT_ITEMS;
    const vxki_spans spans = vxki_spans_of(ctx, pixels, gpu_tile);
    const int64_t tile = vxki_gpu_variant(ctx) ? gpu_tile : spans.span;
    return (radix_pass){.count = spans.count,
                        .tile = (int)tile,
                        .tiles = (int)vxki_ceil_div(spans.count, tile),
                        .tiles_per_span = (int)(spans.span / tile),
                        .spans = (int)spans.groups};
}

static vxk_status launch(vxk_context *ctx, vxki_form gpu, const char *name, int64_t groups,
                         const vxki_arg *args, size_t count)
{
    gpu.kernel.name = name;
    gpu.grid = vxki_grid_1d(groups, SORT_ITEMS);
    const vxki_form cpu = {.kernel = gpu.kernel, .grid = vxki_grid_1d(groups, 1)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}

static vxk_status sort_by_byte(vxk_context *ctx, sort_buffers to, sort_buffers from, int byte,
                               bool descending)
{
    vxk_status st;
    vxk_image *counts = NULL, *in_span = NULL;
    const vxk_type type = vxki_type(from.pixels);
    /* The CPU form has one program, with or without them. */
    const bool has_indices = to.indices || !vxki_gpu_variant(ctx);
    const tile_shape shape = shape_for(ctx, type, has_indices);
    radix_pass pass = pass_for(ctx, from.pixels, shape);
    pass.shift = 8 * byte;
    pass.descending = descending;
    const vxki_form form = {
        .kernel = vxki_kernel_with("sort/radix.cl", NULL, "-DT=vxk_%s -DINDICES=%d -DEACH=%d",
                                   vxk_type_name(type), has_indices, shape.each),
        .occupancy = {.wanted = shape.resident, .enforced = shape.resident}};
    VXKI_TRY(vxki_scratch(VXK_U32, SORT_DIGITS, pass.spans + 1, 1, &counts));
    VXKI_TRY(vxki_scratch(VXK_U32, SORT_DIGITS, pass.tiles, 1, &in_span));
    const vxki_arg counting[] = {vxki_buffer_out(counts), vxki_buffer_out(in_span),
                                 vxki_buffer_in(from.pixels), vxki_struct(&pass)};
    VXKI_TRY(launch(ctx, form, "count_digits", pass.spans, counting, VXKI_COUNT(counting)));

    const vxki_arg adding[] = {vxki_buffer_inout(counts), vxki_i32(pass.spans)};
    VXKI_TRY(launch(ctx, form, "accumulate_counts", SORT_DIGITS, adding, VXKI_COUNT(adding)));

    const double last = vxki_is_real(type) ? NAN : copysign(INFINITY, descending ? -1 : 1);
    const vxki_arg moving[] = {vxki_buffer_out(to.pixels),  vxki_buffer_out(to.indices),
                               vxki_buffer_in(from.pixels), vxki_buffer_in(from.indices),
                               vxki_buffer_in(counts),      vxki_buffer_in(in_span),
                               vxki_struct(&pass),          vxki_pixel(type, last)};
    st = launch(ctx, form, "scatter_digits", pass.tiles, moving, VXKI_COUNT(moving));
done:
    vxk_image_release(counts);
    vxk_image_release(in_span);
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

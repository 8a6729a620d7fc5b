/* The median filter. */
#include "kernels_cl/filter/median.h"
#include "window.h"

static const char CALLER[] = "median filter";

enum {
    MOST_NETWORK_BYTES = 512 /* Of a window's keys. More would not fit a GPU's registers. */
};

typedef struct median {
    vxk_window_opts window;
    vxk_type type;
    char *network; /* The kernel's preamble, or NULL. */
} median;

static vxk_type key_type(const median *m)
{
    return m->type == VXK_F64 ? VXK_F64 : VXK_I32; /* Only the width matters. */
}

/* Batcher's odd-even merge sort of `count` keys: runs of `run` are merged in pairs. */
static void write_network(FILE *out, int count)
{
    for (int run = 1; run < count; run *= 2)
        for (int gap = run; gap > 0; gap /= 2)
            for (int i = 0; i + gap < count; i++) {
                const bool one_merge = i / (2 * run) == (i + gap) / (2 * run);
                const bool starts_pair = i / gap % 2 == (gap < run);
                if (one_merge && starts_pair)
                    fprintf(out, " ORDER(%d,%d)", i, i + gap);
            }
}

/* Free `network` either way. */
static vxk_status make_median(const vxk_window_opts *opts, const vxk_image_desc *desc, median *m)
{
    vxk_status st;
    m->type = (vxk_type)desc->type;
    VXKI_TRY(vxki_window_load(CALLER, opts, desc->size, &m->window));
    const int32_t *size = m->window.size;
    const int64_t count = (int64_t)size[0] * size[1] * size[2];
    VXKI_REQUIRE(count <= VXK_MAX_MEDIAN_WINDOW, VXK_ERR_ARG,
                 "%s: a window of %d x %d x %d has %" PRId64 " voxels; the limit is %d", CALLER,
                 size[0], size[1], size[2], count, VXK_MAX_MEDIAN_WINDOW);
    if ((size_t)count * vxk_type_size(key_type(m)) > MOST_NETWORK_BYTES)
        return VXK_OK;
    size_t length;
    FILE *out = open_memstream(&m->network, &length);
    if (out) {
        fprintf(out, "#define SIZE_X %d\n#define SIZE_Y %d\n#define SIZE_Z %d\n#define NETWORK",
                size[0], size[1], size[2]);
        write_network(out, (int)count);
        fputc('\n', out);
    }
    VXKI_REQUIRE(out && !fclose(out), VXK_ERR_MEMORY, "out of host memory for a kernel's source");
done:
    return st;
}

static void padded_size(const median *m, const int64_t size[3], int64_t padded[3])
{
    for (int axis = 0; axis < 3; axis++)
        padded[axis] = size[axis] + m->window.size[axis] - 1;
    padded[0] += -size[0] & (MEDIAN_CPU_LANES - 1);
}

static uint64_t scratch_bytes(void *filter, const vxk_context *ctx, const int64_t size[3])
{
    (void)ctx;
    int64_t padded[3];
    padded_size(filter, size, padded);
    return vxki_bytes_of(padded, key_type(filter));
}

/* The padded copy also lets `dst` overlap `src`. */
static vxk_status apply_padded(const median *m, vxk_context *ctx, vxk_image *dst,
                               const vxk_image *src)
{
    vxk_status st;
    const int32_t *size = m->window.size;
    vxk_image *keys = NULL;
    int64_t padded[3];
    padded_size(m, vxki_size(src), padded);
    VXKI_TRY(vxki_scratch(key_type(m), padded[0], padded[1], padded[2], &keys));
    const char *type = vxk_type_name(m->type);
    const vxki_kernel pad =
        vxki_kernel_with("filter/median_pad.cl", "pad_keys", "-DT=vxk_%s", type);
    const vxki_arg padding[] = {vxki_out(keys),
                                vxki_in(src),
                                vxki_i32(size[0] / 2),
                                vxki_i32(size[1] / 2),
                                vxki_i32(size[2] / 2),
                                vxki_i32(m->window.border),
                                vxki_pixel(m->type, m->window.border_value)};
    VXKI_TRY(vxki_launch_over(ctx, &pad, keys, padding, VXKI_COUNT(padding)));

    vxki_kernel select = vxki_kernel_with("filter/median.cl", "median", "-DT=vxk_%s", type);
    select.preamble = m->network;
    const vxki_arg args[] = {vxki_out(dst), vxki_in(keys), vxki_i32(size[0]), vxki_i32(size[1]),
                             vxki_i32(size[2])};
    st = vxki_launch_over(ctx, &select, dst, args, VXKI_COUNT(args));
done:
    vxk_image_release(keys);
    return st;
}

static vxk_status apply(void *filter, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        const vxk_block *block)
{
    (void)block;
    const median *m = filter;
    const int32_t *window = m->window.size;
    const int64_t *size = vxki_size(dst);
    const vxki_form direct = {.kernel = vxki_kernel_with("filter/median_3x3.cl", "median_3x3",
                                                         "-DT=vxk_%s", vxk_type_name(m->type)),
                              .grid = {.groups = {vxki_ceil_div(size[0], MEDIAN_3X3_COLUMNS),
                                                  vxki_ceil_div(size[1], MEDIAN_3X3_ROWS), size[2]},
                                       .group_size = {MEDIAN_3X3_COLUMNS, 1, 1}},
                              .occupancy = {.wanted = 8, .enforced = 8}};
    const bool is_3x3 = window[0] == 3 && window[1] == 3 && window[2] == 1;
    if (!is_3x3 || vxki_images_overlap(dst, src) || !vxki_takes_gpu_form(ctx, &direct))
        return apply_padded(m, ctx, dst, src);
    const vxki_arg args[] = {vxki_out(dst), vxki_in(src), vxki_i32(m->window.border),
                             vxki_pixel(m->type, m->window.border_value)};
    return vxki_launch_gpu(ctx, &direct, args, VXKI_COUNT(args));
}

static vxk_status run_in_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *source,
                                median *m, const vxk_block_opts *blocks, vxk_block_plan *plan)
{
    const int32_t *size = m->window.size;
    const vxk_block_op op = {.dst_type = (int32_t)m->type,
                             .halo = {size[0] / 2, size[1] / 2, size[2] / 2},
                             .wrap = m->window.border == VXK_BORDER_WRAP,
                             .run = apply,
                             .scratch_bytes = scratch_bytes,
                             .user = m};
    return vxki_run_blocks(CALLER, ctx, dst, source, &op, blocks, plan);
}

vxk_status vxk_median_filter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                             const vxk_window_opts *opts)
{
    vxk_status st;
    median m = {0};
    VXKI_TRY(vxki_check_image(CALLER, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(CALLER, ctx, "src", src));
    VXKI_TRY(vxki_check_type(CALLER, "dst", dst, vxki_type(src)));
    VXKI_TRY(vxki_check_same_size(CALLER, "dst", dst, "src", src));
    const vxk_source source = vxki_image_source(src);
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    VXKI_TRY(make_median(opts, &source.desc, &m));
    if (vxki_fits_whole(ctx, dst, src, scratch_bytes(&m, ctx, vxki_size(src))))
        st = apply(&m, ctx, dst, src, NULL);
    else
        st = run_in_blocks(ctx, &sink, &source, &m, NULL, NULL);
done:
    free(m.network);
    return st;
}

vxk_status vxk_median_filter_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                                    const vxk_window_opts *opts, const vxk_block_opts *blocks,
                                    vxk_block_plan *plan)
{
    vxk_status st;
    vxk_source source;
    median m = {0};
    VXKI_TRY(vxki_source_load(CALLER, src, &source));
    VXKI_TRY(make_median(opts, &source.desc, &m));
    st = run_in_blocks(ctx, dst, &source, &m, blocks, plan);
done:
    free(m.network);
    return st;
}

/* Moves the channels of a frame between their own images and one in which they are interleaved. */
#include "common/ops/op.h"

#include <voxkern/series.h>

enum {
    GROUP = 4 /* Channels in one launch, which covers vectors and colours. */
};

typedef struct transfer {
    const char *caller;
    const vxk_series *series;
    int64_t frame, channels, width; /* The last is that of one channel. */
    const vxk_image *all;
    bool interleaves; /* Into `all`; else out of it. */
} transfer;

static vxk_status check_transfer(transfer *t)
{
    vxk_status st = VXK_OK;
    vxk_series_desc desc = {.struct_size = sizeof desc};
    VXKI_REQUIRE(t->series && t->all, VXK_ERR_ARG, "%s: the series or the image is NULL",
                 t->caller);
    VXKI_TRY(vxk_series_describe(t->series, &desc));
    VXKI_REQUIRE(t->frame >= 0 && t->frame < desc.frames, VXK_ERR_ARG,
                 "%s: there is no frame %" PRId64 "; the series has frames 0 to %" PRId64,
                 t->caller, t->frame, desc.frames - 1);
    t->channels = desc.channels;
    t->width = desc.image.size[0];
    const int64_t *size = vxki_size(t->all), *own = desc.image.size;
    const bool fits = size[0] == own[0] * desc.channels && size[1] == own[1] && size[2] == own[2];
    VXKI_REQUIRE(
        fits && vxki_type(t->all) == (vxk_type)desc.image.type, VXK_ERR_ARG,
        "%s: the interleaved image is %" PRId64 " x %" PRId64 " x %" PRId64 " of %s, but %" PRId64
        " channels of the series make %" PRId64 " x %" PRId64 " x %" PRId64 " of %s",
        t->caller, size[0], size[1], size[2], vxk_type_name(vxki_type(t->all)), desc.channels,
        own[0] * desc.channels, own[1], own[2], vxk_type_name((vxk_type)desc.image.type));
done:
    return st;
}

/* On the host */

#define COPY_STRIDED(bytes)                                                                        \
    for (size_t i = 0; i < count; i++)                                                             \
    memcpy(to + i * to_step * (bytes), from + i * from_step * (bytes), bytes)

/* The steps count pixels. Constant sizes compile to one move. */
static void copy_strided(char *to, size_t to_step, const char *from, size_t from_step, size_t size,
                         size_t count)
{
    if (size == 1)
        COPY_STRIDED(1);
    else if (size == 2)
        COPY_STRIDED(2);
    else if (size == 4)
        COPY_STRIDED(4);
    else
        COPY_STRIDED(8);
}

static char *mapped_row(const vxk_mapping *map, int64_t y, int64_t z, size_t size)
{
    return (char *)map->pixels + (size_t)(y * map->row_stride + z * map->slice_stride) * size;
}

static void transfer_row(const transfer *t, const vxk_mapping *all, const vxk_mapping *own,
                         int64_t y, int64_t z)
{
    const size_t size = vxk_type_size(vxki_type(t->all)), channels = (size_t)t->channels;
    const size_t width = (size_t)t->width;
    for (size_t c = 0; c < channels; c++) {
        char *mixed = mapped_row(all, y, z, size) + c * size;
        char *plain = mapped_row(&own[c], y, z, size);
        if (t->interleaves)
            copy_strided(mixed, channels, plain, 1, size, width);
        else
            copy_strided(plain, 1, mixed, channels, size, width);
    }
}

static vxk_status transfer_on_host(const transfer *t)
{
    vxk_status st;
    vxk_mapping all = {0}, *own = NULL;

    /* What is read is mapped first, so that a refusal leaves nothing counted as written. */
    VXKI_NEW(own, t->channels);
    if (!t->interleaves)
        VXKI_TRY(vxk_image_map(t->all, VXK_READ, &all));
    for (int64_t c = 0; c < t->channels; c++)
        VXKI_TRY(vxk_image_map(vxk_series_image(t->series, t->frame, c),
                               t->interleaves ? VXK_READ : VXK_WRITE, &own[c]));
    if (t->interleaves)
        VXKI_TRY(vxk_image_map(t->all, VXK_WRITE, &all));
    for (int64_t z = 0; z < vxki_size(t->all)[2]; z++)
        for (int64_t y = 0; y < vxki_size(t->all)[1]; y++)
            transfer_row(t, &all, own, y, z);
done:
    vxk_image_unmap(&all);
    for (int64_t c = 0; own && c < t->channels; c++)
        vxk_image_unmap(&own[c]);
    free(own);
    return st;
}

/* On a device */

static vxk_status launch_group(vxk_context *ctx, const transfer *t, const vxk_image *all,
                               int64_t first)
{
    static const char *const WORDS[] = {[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
    const vxki_kernel kernel =
        vxki_kernel_with("pixels/interleave.cl", t->interleaves ? "interleave" : "deinterleave",
                         "-DT=%s", WORDS[vxk_type_size(vxki_type(all))]);
    /* Each group but the first leaves the other channels of `all` as they are. */
    const vxk_access writing_all = first ? VXK_READ_WRITE : VXK_WRITE;
    vxki_arg args[] = {
        [GROUP] = VXKI_IMAGE_ARG(VXKI_ARG_IMAGE, t->interleaves ? writing_all : VXK_READ, all),
        vxki_i32((int32_t)t->channels),
        vxki_i32((int32_t)first),
        vxki_i32((int32_t)VXKI_MIN(t->channels - first, GROUP))};
    for (int c = 0; c < GROUP; c++)
        args[c] = VXKI_IMAGE_ARG(VXKI_ARG_IMAGE, t->interleaves ? VXK_READ : VXK_WRITE,
                                 vxk_series_image(t->series, t->frame, first + c));
    return vxki_launch_over(ctx, &kernel, args[0].image, args, VXKI_COUNT(args));
}

static bool overlaps_a_channel(const transfer *t)
{
    for (int64_t c = 0; c < t->channels; c++)
        if (vxki_images_overlap(t->all, vxk_series_image(t->series, t->frame, c)))
            return true;
    return false;
}

static vxk_status transfer_on_device(vxk_context *ctx, const transfer *t, vxk_image *dst)
{
    vxk_status st;
    vxk_image *staged = NULL;

    VXKI_TRY(vxki_context_check(t->caller, ctx));
    if (overlaps_a_channel(t))
        VXKI_TRY(vxki_scratch_like(t->all, vxki_type(t->all), &staged));
    if (staged && !t->interleaves)
        VXKI_TRY(vxk_copy(ctx, staged, t->all));
    for (int64_t first = 0; first < t->channels; first += GROUP)
        VXKI_TRY(launch_group(ctx, t, staged ? staged : t->all, first));
    if (staged && t->interleaves)
        VXKI_TRY(vxk_copy(ctx, dst, staged));
done:
    vxk_image_release(staged);
    return st;
}

/* `dst` is `t.all` if that is written. */
static vxk_status run(vxk_context *ctx, transfer t, vxk_image *dst)
{
    const vxk_status st = check_transfer(&t);
    if (st != VXK_OK)
        return st;
    return ctx ? transfer_on_device(ctx, &t, dst) : transfer_on_host(&t);
}

vxk_status vxk_series_deinterleave(vxk_context *ctx, vxk_series *dst, int64_t frame,
                                   const vxk_image *src)
{
    const transfer t = {
        .caller = "vxk_series_deinterleave", .series = dst, .frame = frame, .all = src};
    return run(ctx, t, NULL);
}

vxk_status vxk_series_interleave(vxk_context *ctx, vxk_image *dst, const vxk_series *src,
                                 int64_t frame)
{
    const transfer t = {.caller = "vxk_series_interleave",
                        .series = src,
                        .frame = frame,
                        .all = dst,
                        .interleaves = true};
    return run(ctx, t, dst);
}

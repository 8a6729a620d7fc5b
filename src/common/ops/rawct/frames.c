#include "frames.h"

#include "common/runtime/memory.h"

#include <inttypes.h>

enum {
    BATCH_BYTES = 64 << 20 /* Of whole frames, from which a few rows are picked. */
};

vxk_status vxki_frames_load(const char *role, const vxk_frames *theirs, vxki_frames *frames)
{
    vxk_status st;
    vxk_image *empty = NULL;
    vxk_frames *given = &frames->given;
    VXKI_TRY(vxki_opts_load(given, sizeof *given, theirs));
    if (!theirs)
        goto done;
    VXKI_REQUIRE(!given->image != !given->read, VXK_ERR_ARG,
                 "%s need an image or a read function, and not both", role);
    VXKI_REQUIRE(!given->reserved && given->band_rows >= 0, VXK_ERR_ARG,
                 "%s have a reserved field that is not 0, or a negative band_rows", role);
    if (given->read) /* Making an image checks the description, and takes no memory. */
        VXKI_TRY(vxk_image_create(NULL, &given->desc, &empty));
    given->desc = vxk_image_describe(empty ? empty : given->image);
    given->band_rows = empty ? VXKI_MIN(VXKI_MAX(given->band_rows, 1), given->desc.size[1]) : 1;
done:
    vxk_image_release(empty);
    return st;
}

void vxki_frames_drop_cache(vxki_frames *frames)
{
    free(frames->cache);
    frames->cache = NULL;
    frames->cached = (vxki_extent){0};
}

static size_t row_bytes(const vxki_frames *frames)
{
    return (size_t)frames->given.desc.size[0] * vxk_type_size((vxk_type)frames->given.desc.type);
}

uint64_t vxki_rows_bytes(const vxki_frames *frames, int64_t rows)
{
    return row_bytes(frames) * (uint64_t)(rows * frames->given.desc.size[2]);
}

static vxk_status read_directly(const vxki_frames *frames, vxki_extent rows, vxki_extent views,
                                void *pixels)
{
    const vxk_frames *given = &frames->given;
    const size_t bytes = row_bytes(frames) * (size_t)(rows.count * views.count);
    if (given->read)
        return given->read(given->user, rows.first, rows.count, views.first, views.count, pixels,
                           bytes);
    vxk_image *part = NULL;
    const int64_t start[3] = {0, rows.first, views.first};
    const int64_t size[3] = {given->desc.size[0], rows.count, views.count};
    vxk_status st = vxk_image_crop(given->image, start, size, &part);
    if (st == VXK_OK)
        st = vxk_image_get_pixels(part, pixels, bytes);
    vxk_image_release(part);
    return st;
}

/* The rows that the cache takes at a time: a block, or an even part of one. */
static int64_t cache_rows(const vxki_frames *frames)
{
    const int64_t block = frames->given.band_rows;
    const int64_t fitting = (int64_t)(frames->cache_bytes / vxki_rows_bytes(frames, 1));
    const int64_t parts = fitting ? vxki_ceil_div(block, fitting) : 0;
    return parts ? vxki_ceil_div(block, parts) : 0;
}

static vxk_status cache_row(vxki_frames *frames, int64_t row)
{
    if (row >= frames->cached.first && row < vxki_extent_end(frames->cached))
        return VXK_OK;
    vxk_status st;
    const int64_t *size = frames->given.desc.size, fitting = cache_rows(frames);
    const int64_t most = VXKI_MAX(fitting, 1);
    const int64_t first = row - row % most;
    const vxki_extent rows = {first, VXKI_MIN(most, size[1] - first)};
    frames->cached = (vxki_extent){0};
    if (!frames->cache)
        VXKI_TRY(vxki_host_alloc(vxki_rows_bytes(frames, most), (void **)&frames->cache));
    VXKI_TRY(read_directly(frames, rows, (vxki_extent){0, size[2]}, frames->cache));
    frames->cached = rows;
done:
    return st;
}

/* Some rows of an array that has `height` rows in each view. */
typedef struct rows_at {
    char *pixels;
    int64_t height, row;
} rows_at;

static void copy_rows(const vxki_frames *frames, rows_at to, rows_at from, int64_t rows,
                      int64_t views)
{
    const size_t bytes = row_bytes(frames);
    for (int64_t view = 0; view < views; view++)
        memcpy(to.pixels + (size_t)(view * to.height + to.row) * bytes,
               from.pixels + (size_t)(view * from.height + from.row) * bytes, (size_t)rows * bytes);
}

static vxk_status read_through_cache(vxki_frames *frames, vxki_extent rows, vxki_extent views,
                                     rows_at to)
{
    vxk_status st = VXK_OK;
    for (int64_t row = rows.first, count; row < vxki_extent_end(rows); row += count) {
        VXKI_TRY(cache_row(frames, row));
        const vxki_extent cached = frames->cached;
        char *first_view = frames->cache + (size_t)(views.first * cached.count) * row_bytes(frames);
        count = VXKI_MIN(vxki_extent_end(rows), vxki_extent_end(cached)) - row;
        copy_rows(frames, to, (rows_at){first_view, cached.count, row - cached.first}, count,
                  views.count);
        to.row += count;
    }
done:
    return st;
}

vxk_status vxki_frames_read(vxki_frames *frames, vxki_extent rows, vxki_extent views,
                            vxk_image *dst)
{
    vxk_status st;
    vxk_mapping map = {0};
    const bool holds_all = frames->cached.count == frames->given.desc.size[1];
    const bool saves_reading =
        views.count == frames->given.desc.size[2] && cache_rows(frames) > rows.count;
    VXKI_TRY(vxk_image_map(dst, VXK_WRITE, &map));
    if (holds_all || saves_reading)
        st = read_through_cache(frames, rows, views, (rows_at){map.pixels, rows.count, 0});
    else
        st = read_directly(frames, rows, views, map.pixels);
done:
    vxk_image_unmap(&map);
    return st;
}

/* Reads the rows `read` of every frame, a batch at a time, and keeps `count` listed ones. */
static vxk_status pick_rows(const vxki_frames *frames, vxki_extent read, const int64_t *rows,
                            int64_t count, rows_at to)
{
    vxk_status st = VXK_OK;
    char *pixels = NULL;
    const int64_t views = frames->given.desc.size[2];
    const size_t view_bytes = row_bytes(frames) * (size_t)read.count;
    const uint64_t room = VXKI_MIN(frames->cache_bytes, BATCH_BYTES);
    const int64_t batch = VXKI_MIN(VXKI_MAX((int64_t)(room / view_bytes), 1), views);
    VXKI_NEW(pixels, view_bytes * (size_t)batch);
    for (int64_t first = 0; first < views; first += batch) {
        const vxki_extent some = {first, VXKI_MIN(batch, views - first)};
        char *place = to.pixels + (size_t)(first * to.height) * row_bytes(frames);
        VXKI_TRY(read_directly(frames, read, some, pixels));
        for (int64_t i = 0; i < count; i++)
            copy_rows(frames, (rows_at){place, to.height, to.row + i},
                      (rows_at){pixels, read.count, rows[i] - read.first}, 1, some.count);
    }
done:
    free(pixels);
    return st;
}

vxk_status vxki_frames_gather(vxki_frames *frames, const int64_t *rows, vxk_image *dst)
{
    vxk_status st;
    vxk_mapping map = {0};
    const int64_t *size = frames->given.desc.size, block = frames->given.band_rows;
    const int64_t count = vxki_size(dst)[1];
    const bool caches_all = cache_rows(frames) == size[1]; /* The run will then read nothing. */
    VXKI_TRY(vxk_image_map(dst, VXK_WRITE, &map));
    for (int64_t i = 0, together; i < count; i += together) {
        const rows_at to = {map.pixels, count, i};
        together = 1;
        if (caches_all) {
            VXKI_TRY(read_through_cache(frames, (vxki_extent){rows[i], 1},
                                        (vxki_extent){0, size[2]}, to));
            continue;
        }
        while (i + together < count && rows[i + together] / block == rows[i] / block)
            together++;
        const vxki_extent read = {rows[i], rows[i + together - 1] - rows[i] + 1};
        VXKI_TRY(pick_rows(frames, read, rows + i, together, to));
    }
done:
    vxk_image_unmap(&map);
    return st;
}

/* Splits a request among the chunks that it touches, and puts each one's samples in place. */
#include "chunked.h"

#include <inttypes.h>
#include <stdio.h>
#include <voxkern/image.h>

#include "io/parallel.h"

enum {
    MOST_CHUNK_BYTES = 2000 << 20, /* Blosc and ISA-L count in 32 bits. */
    WORKER_BYTES = 256 << 10,      /* Less work than this does not pay for a thread. */
    RUN_LENGTH = 1024              /* Of samples that are gathered or swapped in the first cache. */
};

int64_t vxki_product(const int64_t *counts, int rank)
{
    int64_t product = 1;
    for (int d = 0; d < rank; d++)
        product *= counts[d];
    return product;
}

void vxki_dense_strides(const int64_t *counts, int rank, int64_t *strides)
{
    for (int d = 0; d < rank; d++)
        strides[d] = vxki_product(counts + d + 1, rank - d - 1);
}

vxki_shape_text vxki_name_shape(const int64_t *counts, int rank)
{
    vxki_shape_text name = {""};
    char *end = name.text;
    for (int d = 0; d < rank; d++)
        end += sprintf(end, "%s%" PRId64, d ? " x " : "", counts[d]);
    return name;
}

static bool fits(const int64_t *counts, int rank, int type, int64_t most_bytes)
{
    int64_t bytes = (int64_t)vxki_sample_size(type);
    for (int d = 0; d < rank; d++)
        if (counts[d] < 1 || counts[d] > VXK_MAX_AXIS ||
            __builtin_mul_overflow(bytes, counts[d], &bytes) || bytes > most_bytes)
            return false;
    return true;
}

vxk_status vxki_chunked_complete(vxki_chunked *array)
{
    if (!fits(array->shape, array->rank, array->type, VXK_MAX_BYTES))
        return vxki_fail(VXK_ERR_FORMAT,
                         "the array claims the shape %s; each length must be 1 to 2^29, and the "
                         "whole at most 2^46 bytes",
                         vxki_name_shape(array->shape, array->rank).text);
    if (!fits(array->chunk, array->rank, array->type, MOST_CHUNK_BYTES))
        return vxki_fail(VXK_ERR_FORMAT,
                         "the array claims chunks of %s; each length must be 1 to 2^29, and a "
                         "chunk at most %d MiB",
                         vxki_name_shape(array->chunk, array->rank).text, MOST_CHUNK_BYTES >> 20);
    vxki_dense_strides(array->chunk, array->rank, array->chunk_stride);
    array->chunk_bytes =
        (size_t)vxki_product(array->chunk, array->rank) * vxki_sample_size(array->type);
    return VXK_OK;
}

int64_t vxki_fewest_chunks(const vxki_chunked *array)
{
    const int64_t harmless_bytes = INT64_C(1) << 30, sparsest = 100000;
    const int64_t bytes =
        vxki_product(array->shape, array->rank) * (int64_t)vxki_sample_size(array->type);
    return vxki_ceil_div(VXKI_MAX(bytes - harmless_bytes, 0),
                         sparsest * (int64_t)array->chunk_bytes);
}

vxk_status vxki_check_stored_chunks(const vxki_chunked *array, int64_t stored)
{
    if (stored >= vxki_fewest_chunks(array))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "the array claims the shape %s, but stores only %" PRId64
                     " chunks of %zu bytes",
                     vxki_name_shape(array->shape, array->rank).text, stored, array->chunk_bytes);
}

/* Whether these strides leave no gap in a selection, and keep it in C order. */
static bool is_dense(const int64_t *counts, int rank, const int64_t *strides)
{
    int64_t dense = 1;
    for (int d = rank - 1; d >= 0; dense *= counts[d--])
        if (counts[d] > 1 && strides[d] != dense)
            return false;
    return true;
}

int64_t vxki_piece_offset(const vxki_chunked *array, const vxki_piece *piece)
{
    int64_t offset = 0;
    for (int d = 0; d < array->rank; d++)
        offset += piece->wanted.start[d] % array->chunk[d] * array->chunk_stride[d];
    return offset;
}

vxk_status vxki_piece_decode(const vxki_chunked *array, vxki_piece *piece,
                             const vxki_codec_list *codecs, size_t bytes)
{
    const int64_t *counts = piece->wanted.count;
    const size_t size = vxki_sample_size(array->type);
    const bool is_whole = (size_t)vxki_product(counts, array->rank) * size == array->chunk_bytes &&
                          is_dense(counts, array->rank, array->chunk_stride);
    const void *chunk = NULL;
    const vxk_status st = vxki_decode_chunk(codecs, piece->buffers, bytes, array->chunk_bytes,
                                            is_whole ? piece->target : NULL, &chunk);
    if (st == VXK_OK)
        piece->samples = (const char *)chunk + (size_t)vxki_piece_offset(array, piece) * size;
    memcpy(piece->stride, array->chunk_stride, sizeof piece->stride);
    return st;
}

vxk_status vxki_piece_read(const vxki_chunked *array, vxki_piece *piece, int fd, int64_t offset,
                           const int64_t *strides)
{
    vxk_status st;
    int64_t span = 1;
    for (int d = 0; d < array->rank; d++)
        span += (piece->wanted.count[d] - 1) * strides[d];
    const size_t bytes = (size_t)span * vxki_sample_size(array->type);
    void *room = is_dense(piece->wanted.count, array->rank, strides) ? piece->target : NULL;
    if (!room)
        VXKI_TRY(vxki_front_buffer(piece->buffers, bytes, &room));
    VXKI_TRY(vxki_read_at(fd, offset, room, bytes));
    piece->samples = room;
    memcpy(piece->stride, strides, sizeof piece->stride);
done:
    return st;
}

vxk_status vxki_piece_room(const vxki_chunked *array, vxki_piece *piece, void **room)
{
    const size_t bytes =
        (size_t)vxki_product(piece->wanted.count, array->rank) * vxki_sample_size(array->type);
    *room = piece->target;
    const vxk_status st = *room ? VXK_OK : vxki_front_buffer(piece->buffers, bytes, room);
    piece->samples = *room;
    vxki_dense_strides(piece->wanted.count, array->rank, piece->stride);
    return st;
}

size_t vxki_fill_pixels(void *pixels, vxk_type type, double value, size_t count)
{
    const size_t size = vxk_type_size(type);
    const size_t changed =
        vxki_convert_samples(pixels, type, &value, &(vxki_encoding){.type = VXK_F64}, 1);
    for (size_t filled = 1; filled < count; filled *= 2)
        memcpy((char *)pixels + filled * size, pixels, VXKI_MIN(filled, count - filled) * size);
    return changed * count;
}

static size_t place_row(const vxki_chunked *array, const char *samples, size_t stride, char *pixels,
                        vxk_type type, size_t count)
{
    const vxki_encoding stored = {.type = array->type};
    if (!samples)
        return vxki_fill_pixels(pixels, type, array->fill, count);
    if (stride == 1 && !array->swapped)
        return vxki_convert_samples(pixels, type, samples, &stored, count);

    const size_t size = vxki_sample_size(array->type);
    size_t changed = 0;
    uint64_t run[RUN_LENGTH];
    for (size_t at = 0; at < count; at += RUN_LENGTH) {
        const size_t n = VXKI_MIN(count - at, RUN_LENGTH);
        vxki_copy_strided(run, 1, samples + at * stride * size, stride, size, n);
        if (array->swapped)
            vxki_swap_bytes(run, size, n);
        changed += vxki_convert_samples(pixels + at * vxk_type_size(type), type, run, &stored, n);
    }
    return changed;
}

/* `pixels` is where the piece's first sample belongs. */
static size_t place_piece(const vxki_chunked *array, const vxki_piece *piece,
                          const vxki_destination *to, char *pixels)
{
    const int64_t *counts = piece->wanted.count;
    const int along = to->row_dimension;
    const size_t size = vxki_sample_size(array->type), pixel_size = vxk_type_size(to->type);
    const bool is_copy = piece->samples && piece->stride[along] == 1 && !array->swapped &&
                         array->type == (int)to->type;
    int64_t index[VXKI_MOST_DIMENSIONS] = {0}, from = 0, at = 0;
    size_t changed = 0;

    for (int64_t rows = vxki_product(counts, array->rank) / counts[along]; rows > 0; rows--) {
        const char *row =
            piece->samples ? (const char *)piece->samples + (size_t)from * size : NULL;
        if (is_copy)
            memcpy(pixels + (size_t)at * size, row, (size_t)counts[along] * size);
        else
            changed += place_row(array, row, (size_t)piece->stride[along],
                                 pixels + (size_t)at * pixel_size, to->type, (size_t)counts[along]);
        for (int d = array->rank - 1; d >= 0; d--) {
            if (d == along)
                continue;
            from += piece->stride[d];
            at += to->stride[d];
            if (++index[d] < counts[d])
                break;
            from -= counts[d] * piece->stride[d];
            at -= counts[d] * to->stride[d];
            index[d] = 0;
        }
    }
    return changed;
}

typedef struct request {
    vxki_chunked *array;
    const vxki_selection *selection;
    const vxki_destination *to;
    int64_t chunks[VXKI_MOST_DIMENSIONS]; /* How many it touches along each dimension. */
    vxki_chunk_buffers buffers[VXKI_MOST_WORKERS];
    size_t changed[VXKI_MOST_WORKERS];
} request;

static vxk_status read_piece(void *user, int64_t index, int worker)
{
    request *r = user;
    vxki_chunked *array = r->array;
    vxki_piece piece = {.buffers = &r->buffers[worker]};
    int64_t offset = 0;

    for (int d = array->rank - 1; d >= 0; index /= r->chunks[d--]) {
        const int64_t first = r->selection->start[d], end = first + r->selection->count[d];
        const int64_t corner = (first / array->chunk[d] + index % r->chunks[d]) * array->chunk[d];
        piece.wanted.start[d] = VXKI_MAX(first, corner);
        piece.wanted.count[d] = VXKI_MIN(end, corner + array->chunk[d]) - piece.wanted.start[d];
        offset += (piece.wanted.start[d] - first) * r->to->stride[d];
    }
    char *pixels = (char *)r->to->pixels + (size_t)offset * vxk_type_size(r->to->type);
    if (array->type == (int)r->to->type && !array->swapped &&
        is_dense(piece.wanted.count, array->rank, r->to->stride))
        piece.target = pixels;

    const vxk_status st = array->fetch(array, &piece);
    if (st == VXK_OK && piece.samples != pixels)
        r->changed[worker] += place_piece(array, &piece, r->to, pixels);
    return st;
}

vxk_status vxki_chunked_read(vxki_chunked *array, const vxki_selection *selection,
                             const vxki_destination *to, size_t *changed)
{
    request r = {.array = array, .selection = selection, .to = to};
    for (int d = 0; d < array->rank; d++) {
        const int64_t first = selection->start[d], last = first + selection->count[d] - 1;
        r.chunks[d] = last / array->chunk[d] - first / array->chunk[d] + 1;
    }
    const int64_t pieces = vxki_product(r.chunks, array->rank);
    const int64_t pieces_for_a_worker = vxki_ceil_div(WORKER_BYTES, (int64_t)array->chunk_bytes);
    const int64_t shares = array->serial ? 1 : pieces / pieces_for_a_worker;
    const int workers = vxki_worker_count(shares, 2 * array->chunk_bytes);
    const vxk_status st = vxki_parallel_for(pieces, workers, read_piece, &r);
    for (int w = 0; w < workers; w++) {
        vxki_free_chunk_buffers(&r.buffers[w]);
        *changed += r.changed[w];
    }
    return st;
}

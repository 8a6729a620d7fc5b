#include "box_reader.h"

#include "io/images/chunks/tomography.h"
#include "io/parallel.h"
#include "io/runs.h"

#include <unistd.h>

enum {
    /* Reading over a gap of this size takes about as long as a call to the system. */
    MOST_GAP_BYTES = 4096,
    SPAN_BYTES = 256 << 10, /* Of rows that are read together, within the cache. */
    THREAD_BYTES = 1 << 20, /* Less is read before a thread has started. */
    COPIED_BYTES = 4 << 20  /* At one time, unless a slice is larger. */
};

/* A box of an array of pixels. */
typedef struct request {
    const int64_t *full, *start, *size;
    size_t pixel;
    char *pixels;
} request;

static size_t row_bytes(const request *r)
{
    return (size_t)r->full[0] * r->pixel;
}

static size_t slice_bytes(const request *r)
{
    return row_bytes(r) * (size_t)r->full[1];
}

static char *place_of_row(const request *r, int64_t y, int64_t z)
{
    return r->pixels + (size_t)((z * r->size[1] + y) * r->size[0]) * r->pixel;
}

/* Takes the box's part of `count` whole rows. */
static void cut_rows(const request *r, char *to, const char *rows, int64_t count)
{
    const size_t wanted = (size_t)r->size[0] * r->pixel;
    for (size_t row = 0; row < (size_t)count; row++)
        memcpy(to + row * wanted, rows + row * row_bytes(r) + (size_t)r->start[0] * r->pixel,
               wanted);
}

/* A span is some of the box's rows in one slice. */
typedef struct spans {
    const request *request;
    int fd;
    bool swapped;
    const int64_t *slice_offsets;
    int64_t rows, per_slice;
    char *buffers; /* SPAN_BYTES for each worker; NULL unless whole rows are read and then cut. */
} spans;

static vxk_status read_span(void *user, int64_t span, int worker)
{
    const spans *s = user;
    const request *r = s->request;
    const int64_t y = span % s->per_slice * s->rows, z = span / s->per_slice;
    const int64_t rows = VXKI_MIN(s->rows, r->size[1] - y);
    const int64_t start[3] = {s->buffers ? 0 : r->start[0], r->start[1] + y, 0};
    const int64_t size[3] = {s->buffers ? r->full[0] : r->size[0], rows, 1};
    const vxki_runs runs =
        vxki_runs_of_box(s->slice_offsets[r->start[2] + z], r->pixel, r->full, start, size);
    char *to = place_of_row(r, y, z);
    char *buffer = s->buffers ? s->buffers + (size_t)worker * SPAN_BYTES : to;
    const vxk_status st = vxki_read_runs(s->fd, &runs, buffer);
    if (st == VXK_OK && s->buffers)
        cut_rows(r, to, buffer, rows);
    if (st == VXK_OK && s->swapped)
        vxki_swap_bytes(to, r->pixel, (size_t)(rows * r->size[0]));
    return st;
}

static vxk_status read_plain_slices(const vxki_box_reader *boxes, const request *r)
{
    vxk_status st;
    const vxki_raw *raw = &boxes->reader->raw;
    const size_t wanted = (size_t)r->size[0] * r->pixel, gap = row_bytes(r) - wanted;
    const bool reads_gaps = gap && gap <= MOST_GAP_BYTES && row_bytes(r) <= SPAN_BYTES;
    const int64_t read_of_row = (int64_t)(reads_gaps ? row_bytes(r) : wanted);
    spans s = {.request = r,
               .fd = boxes->copy ? fileno(boxes->copy) : vxki_file_descriptor(raw->input),
               .swapped = !boxes->copy && raw->swapped,
               .slice_offsets = boxes->slice_offsets,
               .rows = VXKI_MAX(SPAN_BYTES / read_of_row, 1)};
    s.per_slice = vxki_ceil_div(r->size[1], s.rows);
    const int64_t count = s.per_slice * r->size[2], bytes = read_of_row * r->size[1] * r->size[2];
    const int workers =
        vxki_worker_count(VXKI_MIN(count, vxki_ceil_div(bytes, THREAD_BYTES)), SPAN_BYTES);
    s.buffers = reads_gaps ? malloc((size_t)workers * SPAN_BYTES) : NULL;
    VXKI_REQUIRE(s.buffers || !reads_gaps, VXK_ERR_MEMORY, "out of host memory for rows");
    st = vxki_parallel_for(count, workers, read_span, &s);
done:
    free(s.buffers);
    return st;
}

static bool is_plain_array(const vxk_reader *reader)
{
    const vxki_raw *raw = &reader->raw;
    const bool is_one_array = reader->format->read == vxki_raw_read || reader->format == &vxki_nrrd;
    /* NRRD's other encodings are decoded into memory, which has no descriptor. */
    return is_one_array && raw->input && vxki_file_descriptor(raw->input) >= 0 &&
           raw->axes[0] == 0 && raw->axes[1] == 1 && reader->info.channels == 1;
}

/* Finds the slices in the reader's own file, if all lie there as they are delivered. */
static vxk_status explore(vxki_box_reader *boxes, const request *r)
{
    vxk_status st = VXK_OK;
    vxk_reader *reader = boxes->reader;
    int64_t *offsets = NULL;
    const bool is_array = is_plain_array(reader);
    if (!(is_array || reader->format->locate_slice) || reader->info.compressed ||
        reader->encoding.slope != 0 || reader->encoding.type != reader->desc.type)
        goto done;
    VXKI_NEW(offsets, r->full[2]);
    for (int64_t z = 0; z < r->full[2]; z++) {
        const int64_t slice = reader->series.slice + z;
        const int64_t before = reader->opts.frame * reader->desc.size[2] + slice;
        offsets[z] = reader->raw.offset + before * (int64_t)slice_bytes(r);
        if (!is_array)
            VXKI_TRY(reader->format->locate_slice(reader, slice, &offsets[z]));
        if (offsets[z] < 0)
            goto done;
    }
    boxes->slice_offsets = offsets;
    offsets = NULL;
done:
    boxes->is_explored = st == VXK_OK;
    free(offsets);
    return st;
}

static vxk_status read_from_chunks(vxk_reader *reader, const request *r)
{
    const vxki_volume *volume = NULL;
    const vxk_status st =
        reader->format->tomography->exposures(reader, VXK_EXPOSURE_PROJECTION, &volume);
    const int64_t start[3] = {r->start[0], r->start[1], r->start[2] + reader->series.slice};
    return st == VXK_OK ? vxki_volume_read_box(volume, reader, start, r->size,
                                               (vxk_type)reader->desc.type, r->pixels)
                        : st;
}

static vxk_status read_by_slices(vxk_reader *reader, const request *r)
{
    vxk_status st = VXK_OK;
    char *slice = NULL;
    if (r->size[0] == r->full[0] && r->size[1] == r->full[1])
        return vxk_reader_read(reader, r->start[2], r->size[2], r->pixels,
                               slice_bytes(r) * (size_t)r->size[2]);
    VXKI_NEW(slice, slice_bytes(r));
    for (int64_t z = 0; z < r->size[2]; z++) {
        VXKI_TRY(vxk_reader_read(reader, r->start[2] + z, 1, slice, slice_bytes(r)));
        cut_rows(r, place_of_row(r, 0, z), slice + (size_t)r->start[1] * row_bytes(r), r->size[1]);
    }
done:
    free(slice);
    return st;
}

static vxk_status copy_volume(vxki_box_reader *boxes, const request *r)
{
    vxk_status st;
    char *path = NULL, *slab = NULL;
    FILE *copy = NULL;
    const int64_t depth = VXKI_MAX(COPIED_BYTES / (int64_t)slice_bytes(r), 1);
    VXKI_TRY(vxki_create_scratch_file(&path, &copy));
    unlink(path);
    vxk_log(VXK_LOG_INFO, "%s is copied to a scratch file, to be read in boxes",
            boxes->reader->path);
    VXKI_NEW(slab, (size_t)depth * slice_bytes(r));
    for (int64_t z = 0; z < r->full[2]; z += depth) {
        const int64_t count = VXKI_MIN(depth, r->full[2] - z);
        const size_t bytes = (size_t)count * slice_bytes(r);
        VXKI_TRY(vxk_reader_read(boxes->reader, z, count, slab, bytes));
        if (fwrite(slab, 1, bytes, copy) != bytes || fflush(copy))
            VXKI_TRY(vxki_fail_scratch_file());
    }
    VXKI_NEW(boxes->slice_offsets, r->full[2]);
    for (int64_t z = 0; z < r->full[2]; z++)
        boxes->slice_offsets[z] = z * (int64_t)slice_bytes(r);
    boxes->copy = copy;
    copy = NULL;
done:
    if (copy)
        fclose(copy);
    free(slab);
    free(path);
    return st;
}

/* Whether boxes that go on like this read each slice at most about twice. A compressed stream
 * cannot go back at all without starting again. */
static bool moves_on(const vxki_box_reader *boxes, const request *r)
{
    const vxki_file *stream = boxes->reader->raw.input;
    const int64_t repeated = boxes->last_end - r->start[2];
    if (repeated <= 0)
        return true;
    return !(stream && vxki_file_compressed(stream)) && r->start[2] > boxes->last_first &&
           repeated <= (boxes->last_end - boxes->last_first) / 2;
}

static vxk_status check_box(const request *r, size_t bytes)
{
    size_t needed = r->pixel;
    for (int a = 0; a < 3; a++) {
        if (r->start[a] < 0 || r->size[a] < 1 || r->size[a] > r->full[a] - r->start[a])
            return vxki_fail(VXK_ERR_ARG,
                             "a box of %" PRId64 " voxels from %" PRId64
                             " along %c is outside its %" PRId64,
                             r->size[a], r->start[a], 'x' + a, r->full[a]);
        needed *= (size_t)r->size[a];
    }
    if (bytes != needed)
        return vxki_fail(VXK_ERR_ARG, "the array has %zu bytes, but the box has %zu", bytes,
                         needed);
    return VXK_OK;
}

vxk_status vxki_read_box(vxki_box_reader *boxes, const int64_t start[3], const int64_t size[3],
                         void *pixels, size_t bytes)
{
    vxk_status st;
    vxk_reader *reader = boxes->reader;
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const request r = {.full = desc.size,
                       .start = start,
                       .size = size,
                       .pixel = vxk_type_size((vxk_type)desc.type),
                       .pixels = pixels};
    const locale_t theirs = vxki_use_c_locale();
    VXKI_TRY(vxki_name_file(check_box(&r, bytes), "read", reader->path));
    if (!boxes->is_explored)
        VXKI_TRY(vxki_name_file(explore(boxes, &r), "read", reader->path));
    if (!boxes->slice_offsets && !reader->format->tomography) {
        if (moves_on(boxes, &r)) {
            boxes->last_first = start[2];
            boxes->last_end = start[2] + size[2];
            st = read_by_slices(reader, &r);
            goto done;
        }
        VXKI_TRY(copy_volume(boxes, &r));
    }
    st = boxes->slice_offsets ? read_plain_slices(boxes, &r) : read_from_chunks(reader, &r);
    st = vxki_name_file(st, "read", reader->path);
done:
    uselocale(theirs);
    return st;
}

void vxki_box_reader_close(vxki_box_reader *boxes)
{
    if (boxes->copy)
        fclose(boxes->copy);
    free(boxes->slice_offsets);
    vxk_reader_release(boxes->reader);
}

#include "reorder.h"

#include <unistd.h>

enum {
    CHUNK_BYTES = 256 << 10,     /* Stays in the cache between reading and writing. */
    MOST_MEMORY_BYTES = 16 << 20 /* More than this waits in a file. */
};

struct vxki_reorder {
    FILE *waiting;
    int64_t turn_rows; /* That one channel gives before the next begins. */
    int64_t rows_taken;
    int64_t row_bytes, chunk_rows; /* Of one channel. */
    char *chunk, *interleaved;
};

static bool interleaves(const vxk_writer *writer)
{
    return writer->format->series == VXKI_CHANNELS_INTERLEAVED;
}

static vxk_status open_waiting_room(int64_t bytes, FILE **file)
{
    if (bytes <= MOST_MEMORY_BYTES) {
        /* The spare byte takes the null with which a stream in memory ends what was written. */
        *file = fmemopen(NULL, (size_t)bytes + 1, "w+");
        return *file ? VXK_OK : vxki_fail(VXK_ERR_MEMORY, "out of host memory");
    }
    char *path = NULL;
    const vxk_status st = vxki_create_scratch_file(&path, file);
    if (st == VXK_OK)
        unlink(path);
    free(path);
    return st;
}

vxk_status vxki_reorder_create(vxk_writer *writer, bool by_slice)
{
    vxk_status st;
    const int64_t *size = writer->desc.size;
    const bool channels_wait = writer->format->series == VXKI_CHANNELS_LAST && writer->frames > 1;
    if (writer->channels == 1 || !(interleaves(writer) || channels_wait))
        return VXK_OK;

    VXKI_NEW(writer->reorder, 1);
    vxki_reorder *r = writer->reorder;
    r->turn_rows = by_slice ? size[1] : size[1] * size[2];
    r->row_bytes = size[0] * (int64_t)vxk_type_size((vxk_type)writer->desc.type);
    r->chunk_rows = CHUNK_BYTES / (r->row_bytes * writer->channels) + 1;
    VXKI_NEW(r->chunk, r->chunk_rows * r->row_bytes);
    if (interleaves(writer))
        VXKI_NEW(r->interleaved, r->chunk_rows * r->row_bytes * writer->channels);
    const int64_t turns = (writer->channels - 1) * (channels_wait ? writer->frames : 1);
    st = open_waiting_room(turns * r->turn_rows * r->row_bytes, &r->waiting);
done:
    return vxki_name_file(st, "write", writer->path);
}

static vxk_status check_waiting_room(const vxk_writer *writer, bool succeeded)
{
    return succeeded ? VXK_OK : vxki_name_file(vxki_fail_scratch_file(), "write", writer->path);
}

/* `place` counts rows. */
static vxk_status hold(const vxk_writer *writer, int64_t place, const char *rows, int64_t count)
{
    const vxki_reorder *r = writer->reorder;
    const size_t bytes = (size_t)(count * r->row_bytes);
    return check_waiting_room(writer, !fseeko(r->waiting, place * r->row_bytes, SEEK_SET) &&
                                          fwrite(rows, 1, bytes, r->waiting) == bytes);
}

static vxk_status fetch_chunk(const vxk_writer *writer, int64_t place, int64_t count)
{
    const vxki_reorder *r = writer->reorder;
    const size_t bytes = (size_t)(count * r->row_bytes);
    return check_waiting_room(writer, !fseeko(r->waiting, place * r->row_bytes, SEEK_SET) &&
                                          fread(r->chunk, 1, bytes, r->waiting) == bytes);
}

/* Joins rows of the last channel, from row `first` of its turn, with those of the others. */
static vxk_status append_interleaved(vxk_writer *writer, int64_t first, const char *rows,
                                     int64_t count)
{
    vxk_status st = VXK_OK;
    const vxki_reorder *r = writer->reorder;
    const size_t size = vxk_type_size((vxk_type)writer->desc.type);
    for (int64_t y = 0; y < count; y += r->chunk_rows) {
        const int64_t n = VXKI_MIN(r->chunk_rows, count - y);
        for (int64_t c = 0; c < writer->channels; c++) {
            const bool waits = c < writer->channels - 1;
            if (waits)
                VXKI_TRY(fetch_chunk(writer, c * r->turn_rows + first + y, n));
            vxki_copy_strided(r->interleaved + (size_t)c * size, (size_t)writer->channels,
                              waits ? r->chunk : rows + y * r->row_bytes, 1, size,
                              (size_t)(n * writer->desc.size[0]));
        }
        VXKI_TRY(vxki_append_to_format(writer, r->interleaved, n));
    }
done:
    return st;
}

vxk_status vxki_reorder_rows(vxk_writer *writer, const char *rows, int64_t count)
{
    vxki_reorder *r = writer->reorder;
    const int64_t turn = r->rows_taken / r->turn_rows, row = r->rows_taken % r->turn_rows;
    const int64_t channel = turn % writer->channels, frame = turn / writer->channels;
    r->rows_taken += count;
    if (interleaves(writer)) {
        if (channel == writer->channels - 1)
            return append_interleaved(writer, row, rows, count);
        return hold(writer, channel * r->turn_rows + row, rows, count);
    }
    if (channel == 0)
        return vxki_append_to_format(writer, rows, count);
    return hold(writer, (frame * (writer->channels - 1) + channel - 1) * r->turn_rows + row, rows,
                count);
}

static vxk_status append_waiting_volume(vxk_writer *writer, int64_t place)
{
    vxk_status st = VXK_OK;
    const vxki_reorder *r = writer->reorder;
    const int64_t height = writer->desc.size[1];
    for (int64_t row = 0, n; row < r->turn_rows; row += n) {
        n = VXKI_MIN(r->chunk_rows, height - row % height); /* Within one slice. */
        VXKI_TRY(fetch_chunk(writer, place + row, n));
        VXKI_TRY(vxki_append_to_format(writer, r->chunk, n));
    }
done:
    return st;
}

vxk_status vxki_reorder_finish(vxk_writer *writer)
{
    vxk_status st = VXK_OK;
    if (!writer->reorder || interleaves(writer))
        return VXK_OK;
    const int64_t waiting_channels = writer->channels - 1;
    for (int64_t c = 0; c < waiting_channels; c++)
        for (int64_t frame = 0; frame < writer->frames; frame++)
            VXKI_TRY(append_waiting_volume(writer, (frame * waiting_channels + c) *
                                                       writer->reorder->turn_rows));
done:
    return st;
}

void vxki_reorder_release(vxki_reorder *reorder)
{
    if (!reorder)
        return;
    if (reorder->waiting)
        fclose(reorder->waiting);
    free(reorder->chunk);
    free(reorder->interleaved);
    free(reorder);
}

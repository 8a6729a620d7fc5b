/* Temporary copies of an array, for requests that would each take a pass over the original: one in
 * which z is the slowest axis, and one that is not compressed. */
#include "format.h"

#include <unistd.h>

enum {
    CHUNK_BYTES = 8 << 20
};

/* The volume as a matrix to transpose: each line holds one element for every z. */
typedef struct matrix {
    int64_t offset; /* Of the chosen frame, in the original and in the copy. */
    int64_t lines, depth;
    size_t element_bytes; /* A voxel, or a row where z runs across the rows. */
} matrix;

static matrix matrix_of(const vxk_reader *reader)
{
    const int64_t *size = reader->desc.size;
    const int *axes = reader->raw.axes;
    const int64_t voxel_bytes =
        reader->info.channels * (int64_t)vxki_sample_size(reader->encoding.type);
    const int64_t element_voxels = axes[0] == 2 ? 1 : size[axes[0]];
    return (matrix){.offset = reader->raw.offset +
                              reader->opts.frame * size[0] * size[1] * size[2] * voxel_bytes,
                    .lines = size[0] * size[1] / element_voxels,
                    .depth = size[2],
                    .element_bytes = (size_t)(element_voxels * voxel_bytes)};
}

static vxk_status transpose(vxki_file *input, const matrix *m, FILE *copy)
{
    vxk_status st;
    const size_t line_bytes = (size_t)m->depth * m->element_bytes;
    const int64_t chunk_lines = VXKI_MIN((int64_t)(CHUNK_BYTES / line_bytes) + 1, m->lines);
    char *chunk = NULL, *column = NULL;

    VXKI_NEW(chunk, (size_t)chunk_lines * line_bytes);
    VXKI_NEW(column, (size_t)chunk_lines * m->element_bytes);
    VXKI_TRY(vxki_file_seek(input, m->offset));
    for (int64_t line = 0; line < m->lines; line += chunk_lines) {
        const size_t count = (size_t)VXKI_MIN(chunk_lines, m->lines - line);
        VXKI_TRY(vxki_file_read(input, chunk, count * line_bytes));
        for (int64_t z = 0; z < m->depth; z++) {
            vxki_copy_strided(column, 1, chunk + (size_t)z * m->element_bytes, (size_t)m->depth,
                              m->element_bytes, count);
            const int64_t offset = m->offset + (z * m->lines + line) * (int64_t)m->element_bytes;
            if (fseeko(copy, offset, SEEK_SET) ||
                fwrite(column, m->element_bytes, count, copy) != count || fflush(copy))
                VXKI_TRY(vxki_fail_scratch_file());
        }
    }
done:
    free(chunk);
    free(column);
    return st;
}

static vxk_status create_copy(FILE **copy)
{
    char *path = NULL;
    const vxk_status st = vxki_create_scratch_file(&path, copy);
    if (st == VXK_OK)
        unlink(path);
    free(path);
    return st;
}

/* Takes over `copy`, and sets it to NULL. */
static vxk_status open_copy(const vxki_raw *raw, FILE **copy, vxki_file **input)
{
    FILE *file = *copy;
    *copy = NULL;
    if (!fseeko(file, 0, SEEK_SET))
        return vxki_file_adopt(file, raw->end, input);
    const vxk_status st = vxki_fail_scratch_file();
    fclose(file);
    return st;
}

vxk_status vxki_raw_put_z_last(vxk_reader *reader)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    const matrix m = matrix_of(reader);
    FILE *copy = NULL;
    vxki_file *reordered = NULL;

    VXKI_TRY(create_copy(&copy));
    VXKI_TRY(transpose(raw->input, &m, copy));
    if (!reader->series.more_to_come)
        VXKI_TRY(vxki_file_verify(raw->input, raw->end));
    VXKI_TRY(open_copy(raw, &copy, &reordered));
    raw->original = raw->input;
    memcpy(raw->original_axes, raw->axes, sizeof raw->axes);
    raw->copied_frame = reader->opts.frame;
    raw->input = reordered;
    if (raw->axes[0] == 2)
        raw->axes[0] = raw->axes[1];
    raw->axes[1] = raw->axes[2];
    raw->axes[2] = 2;
done:
    if (copy)
        fclose(copy);
    return st;
}

void vxki_raw_drop_copy_of_other_frame(vxk_reader *reader)
{
    vxki_raw *raw = &reader->raw;
    if (!raw->original || raw->copied_frame == reader->opts.frame)
        return;
    vxki_file_close(raw->input);
    raw->input = raw->original;
    raw->original = NULL;
    memcpy(raw->axes, raw->original_axes, sizeof raw->axes);
}

vxk_status vxki_raw_decode_once(vxk_reader *reader)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    char *chunk = NULL;
    FILE *copy = NULL;
    vxki_file *decoded = NULL;

    VXKI_NEW(chunk, CHUNK_BYTES);
    VXKI_TRY(create_copy(&copy));
    VXKI_TRY(vxki_file_seek(raw->input, 0));
    for (int64_t at = 0; at < raw->end; at += CHUNK_BYTES) {
        const size_t bytes = (size_t)VXKI_MIN(raw->end - at, CHUNK_BYTES);
        VXKI_TRY(vxki_file_read(raw->input, chunk, bytes));
        if (fwrite(chunk, 1, bytes, copy) != bytes)
            VXKI_TRY(vxki_fail_scratch_file());
    }
    VXKI_TRY(vxki_file_verify(raw->input, raw->end));
    VXKI_TRY(open_copy(raw, &copy, &decoded));
    vxki_file_close(raw->input);
    raw->input = decoded;
done:
    if (copy)
        fclose(copy);
    free(chunk);
    return st;
}

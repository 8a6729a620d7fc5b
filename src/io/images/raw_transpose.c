/* Reorders an array whose slowest axis is not z into a temporary file where it is. Reading slabs
 * from the original would take a pass over it for each. */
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

vxk_status vxki_raw_put_z_last(vxk_reader *reader)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    const matrix m = matrix_of(reader);
    char *path = NULL;
    FILE *copy = NULL;
    vxki_file *reordered = NULL;

    VXKI_TRY(vxki_create_scratch_file(&path, &copy));
    unlink(path);
    VXKI_TRY(transpose(raw->input, &m, copy));
    VXKI_TRY(vxki_file_verify(raw->input, raw->end));
    rewind(copy);
    st = vxki_file_adopt(copy, raw->end, &reordered);
    copy = NULL;
    VXKI_TRY(st);
    vxki_file_close(raw->input);
    raw->input = reordered;
    if (raw->axes[0] == 2)
        raw->axes[0] = raw->axes[1];
    raw->axes[1] = raw->axes[2];
    raw->axes[2] = 2;
done:
    if (copy)
        fclose(copy);
    free(path);
    return st;
}

/* Pixels that lie in a file as one array. */
#include "format.h"

enum {
    CHUNK_BYTES = 128 << 10 /* Of samples that are converted together, within the cache. */
};

vxk_status vxki_raw_check(vxk_reader *reader)
{
    vxk_status st;
    int64_t bytes;
    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    VXKI_TRY(vxki_file_require(reader->raw.input, reader->raw.offset, bytes));
    reader->raw.end = reader->raw.offset + bytes;
done:
    return st;
}

static int64_t interleaved_channels(const vxk_reader *reader)
{
    return reader->raw.planar ? 1 : reader->info.channels;
}

/* Of a voxel of the chosen frame, counted in the file's order. */
static int64_t voxel_offset(const vxk_reader *reader, int64_t voxel)
{
    const int64_t *size = reader->desc.size;
    const int64_t step =
        interleaved_channels(reader) * (int64_t)vxki_sample_size(reader->encoding.type);
    voxel += reader->opts.frame * size[0] * size[1] * size[2];
    return reader->raw.offset + voxel * step;
}

static vxk_status seek_voxel(vxk_reader *reader, int64_t voxel)
{
    return vxki_file_seek(reader->raw.input, voxel_offset(reader, voxel));
}

static size_t chunk_voxels(const vxk_reader *reader)
{
    return VXKI_MAX(CHUNK_BYTES / sizeof(double) / (size_t)interleaved_channels(reader), 1);
}

/* A chunk of converted voxels, and then a chunk of stored ones. */
static size_t scratch_doubles(const vxk_reader *reader)
{
    return chunk_voxels(reader) * (1 + (size_t)interleaved_channels(reader));
}

/* Reads the next `count` voxels into every `stride`th pixel from `index`. */
static vxk_status read_run(vxk_reader *reader, void *pixels, int64_t index, int64_t stride,
                           int64_t count, double *scratch)
{
    vxk_status st = VXK_OK;
    const size_t size = vxki_sample_size(reader->encoding.type);
    const size_t pixel_size = vxk_type_size((vxk_type)reader->desc.type);
    const size_t channels = (size_t)interleaved_channels(reader), chunk = chunk_voxels(reader);
    const bool in_place = stride == 1 && channels == 1 && reader->encoding.slope == 0 &&
                          reader->encoding.type == reader->desc.type;
    /* Samples that need no work at all are read in one call. */
    const size_t most = in_place && !reader->raw.swapped ? (size_t)count : chunk;

    for (size_t at = 0; at < (size_t)count; at += most) {
        const size_t n = VXKI_MIN((size_t)count - at, most);
        char *dst = (char *)pixels + ((size_t)index + at * (size_t)stride) * pixel_size;
        char *samples = in_place ? dst : (char *)(scratch + chunk);
        VXKI_TRY(vxki_file_read(reader->raw.input, samples, n * channels * size));
        vxki_keep_channel(samples, size, (size_t)reader->opts.channel, channels, n);
        if (reader->raw.swapped)
            vxki_swap_bytes(samples, size, n);
        if (!in_place)
            vxki_deliver(reader, stride == 1 ? dst : (char *)scratch, 0, samples, (int64_t)n);
        if (stride != 1)
            vxki_copy_strided(dst, (size_t)stride, scratch, 1, pixel_size, n);
    }
done:
    return st;
}

/* Visits the slab's part of each row of the file, in the file's order. */
static vxk_status read_permuted(vxk_reader *reader, int64_t first, int64_t count, void *pixels,
                                double *scratch)
{
    vxk_status st = VXK_OK;
    const int64_t *size = reader->desc.size;
    const int64_t image_stride[3] = {1, size[0], size[0] * size[1]};
    int64_t full[3], start[3], length[3], stride[3];
    for (int a = 0; a < 3; a++) {
        const int axis = reader->raw.axes[a];
        full[a] = size[axis];
        start[a] = axis == 2 ? first : 0;
        length[a] = axis == 2 ? count : size[axis];
        stride[a] = image_stride[axis];
    }
    for (int64_t k = 0; k < length[2]; k++)
        for (int64_t j = 0; j < length[1]; j++) {
            const int64_t row = (start[2] + k) * full[1] + start[1] + j;
            VXKI_TRY(seek_voxel(reader, row * full[0] + start[0]));
            if (j == 0 && k == 0)
                vxki_file_mark(reader->raw.input);
            VXKI_TRY(read_run(reader, pixels, k * stride[2] + j * stride[1], stride[0], length[0],
                              scratch));
        }
done:
    return st;
}

/* A checksum comes at the stream's end, which a series reaches by itself. */
static vxk_status verify_at_the_end(vxk_reader *reader)
{
    vxki_raw *raw = &reader->raw;
    if (raw->verified || reader->series.more_to_come)
        return VXK_OK;
    const vxk_status st = vxki_file_verify(raw->input, raw->end);
    raw->verified = st == VXK_OK;
    return st;
}

/* With several channels in each of several frames, going back for one channel is sure to be
 * followed by more of the same, each time decoding the stream from its start. */
static bool would_decode_again_and_again(const vxk_reader *reader)
{
    const vxki_file *input = reader->raw.input;
    return reader->series.frames > 1 && reader->series.channels > 1 &&
           vxki_file_compressed(input) && voxel_offset(reader, 0) < vxki_file_tell(input);
}

vxk_status vxki_raw_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st;
    double *scratch = NULL;
    const int64_t slice = reader->desc.size[0] * reader->desc.size[1];

    VXKI_NEW(scratch, scratch_doubles(reader));
    vxki_raw_drop_copy_of_other_frame(reader);
    if (first == 0 && would_decode_again_and_again(reader))
        VXKI_TRY(vxki_raw_decode_once(reader));
    /* Else each slab would take a pass over the whole file. */
    if (reader->raw.axes[2] != 2 && count < reader->desc.size[2])
        VXKI_TRY(vxki_raw_put_z_last(reader));
    if (reader->raw.axes[0] == 0 && reader->raw.axes[1] == 1) {
        VXKI_TRY(seek_voxel(reader, first * slice));
        vxki_file_mark(reader->raw.input);
        VXKI_TRY(read_run(reader, pixels, 0, 1, count * slice, scratch));
    } else {
        VXKI_TRY(read_permuted(reader, first, count, pixels, scratch));
    }
    if (first + count == reader->desc.size[2])
        VXKI_TRY(verify_at_the_end(reader));
done:
    free(scratch);
    return st;
}

vxk_status vxki_raw_read_channels(vxk_reader *reader, const vxk_mapping *channels)
{
    vxk_status st;
    double *scratch = NULL;
    const size_t size = vxki_sample_size(reader->encoding.type), chunk = chunk_voxels(reader);
    const size_t count = (size_t)reader->info.channels;
    const size_t voxels =
        (size_t)(reader->desc.size[0] * reader->desc.size[1] * reader->desc.size[2]);

    VXKI_NEW(scratch, scratch_doubles(reader));
    char *samples = (char *)(scratch + chunk);
    VXKI_TRY(seek_voxel(reader, 0));
    for (size_t at = 0; at < voxels; at += chunk) {
        const size_t n = VXKI_MIN(voxels - at, chunk);
        VXKI_TRY(vxki_file_read(reader->raw.input, samples, n * count * size));
        if (reader->raw.swapped)
            vxki_swap_bytes(samples, size, n * count);
        for (size_t c = 0; c < count; c++) {
            vxki_copy_strided(scratch, 1, samples + c * size, count, size, n);
            vxki_deliver(reader, channels[c].pixels, (int64_t)at, scratch, (int64_t)n);
        }
    }
    VXKI_TRY(verify_at_the_end(reader));
done:
    free(scratch);
    return st;
}

vxk_status vxki_raw_read_run(vxk_reader *reader, int64_t offset, int64_t count, void *pixels)
{
    vxk_status st;
    double *scratch = NULL;
    VXKI_NEW(scratch, scratch_doubles(reader));
    VXKI_TRY(vxki_file_seek(reader->raw.input, offset));
    VXKI_TRY(read_run(reader, pixels, 0, 1, count, scratch));
done:
    free(scratch);
    return st;
}

vxk_status vxki_raw_append(vxk_writer *writer, const void *rows, int64_t count)
{
    const bool interleaved = writer->format->series == VXKI_CHANNELS_INTERLEAVED;
    const size_t size =
        vxk_type_size((vxk_type)writer->desc.type) * (size_t)(interleaved ? writer->channels : 1);
    return vxk_output_write(writer->data_output ? writer->data_output : writer->output, rows,
                            (size_t)(count * writer->desc.size[0]) * size);
}

/* Writes a series that is whole in memory, in the order of its file. */
#include "io/images/format.h"

static vxk_status write_slice_of(vxk_writer *writer, const vxk_image *image, int64_t z)
{
    vxk_mapping map = {0};
    vxk_status st = vxki_name_file(vxk_image_map(image, VXK_READ, &map), "write", writer->path);
    if (st == VXK_OK)
        st = vxki_write_mapped(writer, &map, z, 1);
    vxk_image_unmap(&map);
    return st;
}

static vxk_status write_interleaved(vxk_writer *writer, const vxk_series *series)
{
    vxk_status st = VXK_OK;
    for (int64_t frame = 0; frame < writer->frames; frame++)
        for (int64_t z = 0; z < writer->desc.size[2]; z++)
            for (int64_t channel = 0; channel < writer->channels; channel++)
                VXKI_TRY(write_slice_of(writer, vxk_series_image(series, frame, channel), z));
done:
    return st;
}

static vxk_status write_volumes(vxk_writer *writer, const vxk_series *series)
{
    vxk_status st = VXK_OK;
    const int64_t frames = writer->frames, channels = writer->channels;
    const bool by_channel = writer->format->series == VXKI_CHANNELS_LAST;
    for (int64_t i = 0; i < frames * channels && st == VXK_OK; i++) {
        const vxk_image *image = by_channel ? vxk_series_image(series, i % frames, i / frames)
                                            : vxk_series_image(series, i / channels, i % channels);
        st = vxk_writer_write_image(writer, image);
    }
    return st;
}

vxk_status vxk_write_series(const char *path, const vxk_series *series, const vxk_write_opts *opts)
{
    vxk_status st;
    vxk_writer *writer = NULL;
    vxk_series_desc desc = {.struct_size = sizeof desc};

    VXKI_TRY(vxki_name_file(vxk_series_describe(series, &desc), "write", path));
    VXKI_TRY(vxki_writer_create(path, &desc, opts, /*in_file_order=*/true, &writer));
    const bool interleaves = writer->format->series == VXKI_CHANNELS_INTERLEAVED;
    VXKI_TRY(interleaves ? write_interleaved(writer, series) : write_volumes(writer, series));
    st = vxk_writer_commit(writer);
done:
    vxk_writer_release(writer);
    return st;
}

#include "series_read.h"

static vxk_status map_to_fill(const vxk_reader *reader, const vxk_image *image, vxk_mapping *map)
{
    return vxki_name_file(vxk_image_map(image, VXK_WRITE, map), "read", reader->path);
}

static vxk_status fill_image(vxk_reader *reader, const vxk_image *image)
{
    vxk_mapping map = {0};
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const int64_t *size = desc.size;
    const size_t bytes = (size_t)(size[0] * size[1] * size[2]) * vxk_type_size((vxk_type)desc.type);
    vxk_status st = map_to_fill(reader, image, &map);
    if (st == VXK_OK)
        st = vxk_reader_read(reader, 0, size[2], map.pixels, bytes);
    vxk_image_unmap(&map);
    return st;
}

vxk_status vxk_reader_read_image(vxk_context *ctx, vxk_reader *reader, vxk_image **image)
{
    vxk_status st;
    vxk_image *made = NULL;

    VXKI_REQUIRE(reader && image, VXK_ERR_ARG,
                 "vxk_reader_read_image: the reader or the place for the image is NULL");
    *image = NULL;
    const vxk_image_desc desc = vxk_reader_describe(reader);
    VXKI_TRY(vxki_name_file(vxk_image_create(ctx, &desc, &made), "read", reader->path));
    VXKI_TRY(fill_image(reader, made));
    *image = vxk_image_retain(made);
done:
    vxk_image_release(made);
    return st;
}

static const vxk_image *image_for(const vxk_reader *reader, const vxk_series *series, int64_t frame,
                                  int64_t channel)
{
    vxk_series_desc desc = {.struct_size = sizeof desc, .channels = 1};
    vxk_series_describe(series, &desc);
    const int64_t index = frame * reader->series.channels + channel;
    return vxk_series_image(series, index / desc.channels, index % desc.channels);
}

/* All channels in one pass over the file. */
static vxk_status fill_frame(vxk_reader *reader, const vxk_series *series, int64_t frame)
{
    vxk_status st;
    vxk_mapping *maps = NULL;
    const int64_t channels = reader->series.channels;

    VXKI_NEW(maps, channels);
    for (int64_t c = 0; c < channels; c++)
        VXKI_TRY(map_to_fill(reader, image_for(reader, series, frame, c), &maps[c]));
    VXKI_TRY(vxk_reader_select(reader, frame, channels - 1));
    reader->changed = 0;
    VXKI_TRY(vxki_name_file(vxki_raw_read_channels(reader, maps), "read", reader->path));
    vxki_warn_of_changed_values(reader);
done:
    for (int64_t c = 0; maps && c < channels; c++)
        vxk_image_unmap(&maps[c]);
    free(maps);
    return st;
}

static bool has_interleaved_array(const vxk_reader *reader)
{
    const bool may_interleave = reader->format->series == VXKI_CHANNELS_INTERLEAVED;
    return may_interleave && reader->raw.input && reader->series.channels > 1 &&
           !reader->series.of_slices;
}

vxk_status vxki_read_volumes(vxk_reader *reader, const vxk_series *series)
{
    vxk_status st = VXK_OK;
    const int64_t frames = reader->series.frames, channels = reader->series.channels;
    if (has_interleaved_array(reader)) {
        for (int64_t frame = 0; frame < frames && st == VXK_OK; frame++)
            st = fill_frame(reader, series, frame);
        return st;
    }
    const bool by_channel = reader->components > 1; /* As the file has them. */
    for (int64_t i = 0; i < frames * channels; i++) {
        const int64_t frame = by_channel ? i % frames : i / channels;
        const int64_t channel = by_channel ? i / frames : i % channels;
        VXKI_TRY(vxk_reader_select(reader, frame, channel));
        VXKI_TRY(fill_image(reader, image_for(reader, series, frame, channel)));
    }
done:
    return st;
}

vxk_status vxk_read_series(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                           vxk_series **series)
{
    vxk_status st;
    vxk_reader *reader = NULL;
    vxk_series *made = NULL;
    vxk_series_desc desc = {.struct_size = sizeof desc};

    VXKI_REQUIRE(series, VXK_ERR_ARG, "vxk_read_series: the place for the series is NULL");
    *series = NULL;
    VXKI_TRY(vxk_reader_open_series(path, opts, &reader));
    VXKI_TRY(vxk_reader_describe_series(reader, &desc));
    VXKI_TRY(vxki_name_file(vxk_series_create(ctx, &desc, &made), "read", path));
    VXKI_TRY(vxki_read_volumes(reader, made));
    *series = vxk_series_retain(made);
done:
    vxk_series_release(made);
    vxk_reader_release(reader);
    return st;
}

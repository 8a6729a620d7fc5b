/* A movie whose frames a file calls times, as ImageJ's and OME's TIFF may. */
#include "io/support.h"

static vxk_status read_times(vxk_context *ctx, vxk_reader *reader, int64_t frames,
                             vxk_image **movie)
{
    vxk_status st;
    vxk_mapping map = {0};
    vxk_image_desc desc = vxk_reader_describe(reader);
    const size_t bytes = (size_t)(desc.size[0] * desc.size[1]) * vxk_type_size((vxk_type)desc.type);
    desc.size[2] = frames;
    VXKI_TRY(vxk_image_create(ctx, &desc, movie));
    VXKI_TRY(vxk_image_map(*movie, VXK_WRITE, &map));
    for (int64_t time = 0; time < frames; time++) {
        VXKI_TRY(vxk_reader_select(reader, time, 0));
        VXKI_TRY(vxk_reader_read(reader, 0, 1, (char *)map.pixels + (size_t)time * bytes, bytes));
    }
done:
    vxk_image_unmap(&map);
    if (st != VXK_OK) {
        vxk_image_release(*movie);
        *movie = NULL;
    }
    return st;
}

vxk_status vxk_read_movie(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                          vxk_image **movie)
{
    vxk_status st;
    vxk_read_opts settled;
    vxk_reader *reader = NULL;
    vxk_series_desc series = {.struct_size = sizeof series};
    VXKI_REQUIRE(movie, VXK_ERR_ARG, "vxk_read_movie: movie is NULL");
    *movie = NULL;
    VXKI_TRY(vxki_opts_load(&settled, sizeof settled, opts));
    settled.struct_size = sizeof settled;
    settled.slices_as_frames = 0;
    VXKI_TRY(vxk_reader_open_series(path, &settled, &reader));
    VXKI_TRY(vxk_reader_describe_series(reader, &series));
    vxk_file_info info = {.struct_size = sizeof info};
    VXKI_TRY(vxk_reader_info(reader, &info));
    const bool has_times = series.image.size[2] == 1 && series.frames > 1 && info.frames > 1;
    if (has_times && series.channels > 1)
        vxk_log(VXK_LOG_WARNINGS, "%s has %d channels, and only the first is read", path,
                (int)series.channels);
    st = has_times ? read_times(ctx, reader, series.frames, movie)
                   : vxk_read_image(ctx, path, &settled, movie);
done:
    vxk_reader_release(reader);
    return st;
}

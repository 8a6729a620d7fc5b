/* Opens a TIFF, and finds the axes that its pages lie along. */
#include "io/guard.h"
#include "io/images/folder/choice.h"
#include "io/parallel.h"
#include "ome.h"

#ifdef VXKI_HAVE_TIFF
#include <errno.h>

void vxki_tiff_close(void *state)
{
    vxki_tiff_state *s = state;
    if (s->file.tiff)
        TIFFClose(s->file.tiff);
    free(s->directories);
    free(s->planes);
    for (int32_t i = 0; i < s->path_count; i++)
        free(s->paths[i]);
    free(s->paths);
    for (int w = 0; s->lanes && w < VXKI_MOST_WORKERS; w++) {
        if (s->lanes[w].state.file.tiff)
            TIFFClose(s->lanes[w].state.file.tiff);
        vxki_file_close(s->lanes[w].reader.raw.input);
    }
    free(s->lanes);
}

static vxk_status require_alike(int64_t alike, int64_t pages)
{
    if (alike >= pages)
        return VXK_OK;
    return vxki_fail(VXK_ERR_UNSUPPORTED,
                     "page %" PRId64 " differs from the first in size, type or orientation, so "
                     "they are no stack; split them with `tiffsplit`",
                     alike + 1);
}

static vxk_status require_planes(const vxki_tiff_state *s, int64_t planes)
{
    if (planes <= s->pages || s->one_directory)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "the file is truncated: it describes %" PRId64 " images, and has %" PRId64,
                     planes, s->pages);
}

static vxk_status read_imagej(vxk_reader *reader, vxki_tiff_state *s, const char *description)
{
    vxk_status st;
    const vxki_resolution resolution = vxki_tiff_resolution(s->file.tiff);
    int64_t planes;
    snprintf(reader->info.format, sizeof reader->info.format, "ImageJ TIFF");
    VXKI_TRY(vxki_parse_imagej(reader->path, description, &resolution, s->pages, &s->stack));
    VXKI_TRY(vxki_stack_planes(&s->stack, &planes));
    s->one_directory = planes > 1 && s->pages == 1 && vxki_tiff_is_bare(s);
    VXKI_TRY(require_planes(s, planes));
    /* ImageJ calibrates only unsigned pixels; that is how it holds signed ones. */
    if (s->shape.format == SAMPLEFORMAT_UINT && !reader->colour) {
        reader->encoding.slope = s->stack.value_slope;
        reader->encoding.intercept = s->stack.value_intercept;
    }
done:
    return st;
}

/* Whether the array says no more than that its pages are slices. */
static bool is_plain_stack(const vxki_array *array)
{
    const vxki_array_axis *samples = &array->samples;
    return array->columns.role == VXKI_ROLE_X && array->rows.role == VXKI_ROLE_Y &&
           (samples->length == 1 || samples->role == VXKI_ROLE_CHANNEL) &&
           array->lengths[VXKI_ROLE_Z] == array->pages;
}

static vxk_status read_tifffile(vxk_reader *reader, vxki_tiff_state *s, const char *description,
                                int64_t alike)
{
    vxk_status st;
    vxki_array *array = &s->array;
    *array = (vxki_array){.columns.length = s->shape.width,
                          .rows.length = s->shape.height,
                          .samples.length = s->palette.channels ? 1 : s->shape.samples,
                          .planar = s->shape.planar == PLANARCONFIG_SEPARATE};
    VXKI_TRY(vxki_parse_tifffile(reader->path, description, array));
    if (!array->pages)
        goto done;
    reader->slices_are_times = array->is_movie;
    s->one_directory = array->truncated && array->pages > 1 && vxki_tiff_is_bare(s);
    VXKI_REQUIRE(!array->truncated || s->one_directory || array->pages <= s->pages,
                 VXK_ERR_UNSUPPORTED,
                 "tifffile saved it with truncate=True, which is read only for greyscale pages; "
                 "save it without");
    VXKI_TRY(require_planes(s, array->pages));
    const int64_t directories = s->one_directory ? 1 : array->pages;
    /* A stack that was saved piece by piece describes only its first piece. */
    if (is_plain_stack(array) && !s->one_directory && alike == s->pages) {
        if (array->pages > 1 && array->pages < s->pages)
            vxk_log(VXK_LOG_WARNINGS, "%s has several series, which are joined along z",
                    reader->path);
        array->pages = 0;
        goto done;
    }
    VXKI_TRY(require_alike(alike, directories));
    if (directories < s->pages) {
        vxk_log(VXK_LOG_WARNINGS, "%s has several series, and only the first is read",
                reader->path);
        vxki_guard_images_left_unread();
    }
    /* tifffile takes any axis of 3 or 4 for colours, whatever its name. */
    if (!s->palette.channels && array->samples.role != VXKI_ROLE_CHANNEL)
        reader->colour = false;
done:
    return st;
}

static vxk_status read_plain(vxk_reader *reader, vxki_tiff_state *s, const char *description,
                             int64_t alike)
{
    vxk_status st;
    const vxki_resolution resolution = vxki_tiff_resolution(s->file.tiff);
    VXKI_TRY(read_tifffile(reader, s, description, alike));
    if (!s->array.pages)
        VXKI_TRY(require_alike(alike, s->pages));
    for (int a = 0; a < 2; a++)
        if (resolution.pixels_per_unit[a] > 0)
            s->stack.spacing[a] = resolution.unit / resolution.pixels_per_unit[a];
    vxki_tiff_warn_of_unused_tags(reader->path, s->file.tiff, description);
done:
    return st;
}

static const char *description_of(const vxki_tiff_state *s)
{
    const char *description = "";
    TIFFGetField(s->file.tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    return description;
}

static vxk_status read_description(vxk_reader *reader, vxki_tiff_state *s)
{
    vxk_status st;
    const bool ome = vxki_is_ome(description_of(s));
    int64_t alike = 0;

    VXKI_TRY(vxki_tiff_list_pages(reader, s, /*all=*/ome, &alike)); /* OME counts them all. */
    s->stack =
        (vxki_stack){.length = {1, s->pages, 1}, .order = {VXKI_CHANNEL, VXKI_SLICE, VXKI_FRAME}};
    if (ome)
        VXKI_TRY(vxki_ome_open(reader, s, description_of(s)));
    VXKI_REQUIRE(s->planes || !reader->opts.series, VXK_ERR_ARG,
                 "the series \"%s\" was asked for, but only OME-TIFF has series to choose from",
                 reader->opts.series);
    const char *description = description_of(s);
    const bool imagej = !strncmp(description, "ImageJ=", 7);
    /* tifffile marks every array of booleans min-is-white. */
    const bool booleans = s->shape.bits == 1 && strstr(description, "\"shape\"");

    VXKI_TRY(vxki_tiff_read_type(reader, s, imagej || ome || booleans));
    if (s->planes) {
        snprintf(reader->info.format, sizeof reader->info.format, "OME-TIFF");
    } else if (imagej) {
        VXKI_TRY(require_alike(alike, s->pages));
        VXKI_TRY(read_imagej(reader, s, description));
    } else {
        VXKI_TRY(read_plain(reader, s, description, alike));
    }
done:
    return st;
}

static void take_sizes_of_stack(vxk_reader *reader, vxki_tiff_state *s)
{
    int64_t *length = s->stack.length;
    reader->time_step = length[VXKI_FRAME] > 1 ? s->stack.time_step : 0;
    /* A series of single planes in time is a movie, and movies lie along z. */
    if (length[VXKI_SLICE] == 1 && length[VXKI_CHANNEL] == 1) {
        reader->slices_are_times = length[VXKI_FRAME] > 1;
        length[VXKI_SLICE] = length[VXKI_FRAME];
        length[VXKI_FRAME] = 1;
    }
    memcpy(reader->desc.size, (int64_t[]){s->shape.width, s->shape.height, length[VXKI_SLICE]},
           sizeof reader->desc.size);
    reader->info.frames = length[VXKI_FRAME];
    reader->info.channels = length[VXKI_CHANNEL] * vxki_tiff_page_channels(s);
}

static void take_sizes_of_array(vxk_reader *reader, const vxki_tiff_state *s)
{
    const vxki_array *array = &s->array;
    memcpy(reader->desc.size, array->lengths, sizeof reader->desc.size);
    reader->info.frames = array->lengths[VXKI_ROLE_FRAME];
    reader->info.channels = array->lengths[VXKI_ROLE_CHANNEL] * VXKI_MAX(s->palette.channels, 1);
}

static vxk_status check_length(const vxk_reader *reader, const vxki_tiff_state *s)
{
    int64_t bytes;
    const vxk_status st = vxki_stored_bytes(reader, &bytes);
    const bool stored_in_full = !reader->info.compressed && !vxki_tiff_is_packed(&s->shape) &&
                                !s->palette.channels && !s->planes;
    if (st != VXK_OK || !stored_in_full)
        return st;
    /* Even pages that have been checked may share their strips. */
    const uint64_t start = s->one_directory ? TIFFGetStrileOffset(s->file.tiff, 0) : 0;
    return vxki_file_require(reader->raw.input, (int64_t)start, bytes);
}

static vxk_status check_volume(const vxk_reader *reader, int64_t frame, int64_t channel)
{
    const vxki_tiff_state *s = reader->state;
    return vxki_ome_check_volume(s, frame, channel / vxki_tiff_page_channels(s));
}

vxk_status vxki_tiff_open(vxk_reader *reader)
{
    vxk_status st;
    vxki_tiff_state *s;

    VXKI_NEW(s, 1);
    reader->state = s;
    VXKI_TRY(vxki_tiff_open_file(reader, s, reader->path));
    VXKI_NEW(s->paths, 1);
    s->paths[s->path_count++] = realpath(reader->path, NULL);
    VXKI_REQUIRE(s->paths[0], VXK_ERR_IO, "%s", strerror(errno));
    VXKI_TRY(read_description(reader, s));
    if (s->array.pages)
        take_sizes_of_array(reader, s);
    else
        take_sizes_of_stack(reader, s);
    VXKI_TRY(check_length(reader, s));
    if (s->planes)
        VXKI_TRY(vxki_check_wanted_volumes(reader, check_volume));
    VXKI_TRY(vxki_tiff_place(reader, s));
done:
    return st;
}
#endif

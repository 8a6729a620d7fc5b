#include "volumes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct tool_series_output {
    struct tool_series_output *next;
    vxk_writer *writer;
    char path[];
} tool_series_output;

static int64_t volume_count(const tool_volumes *volumes)
{
    return volumes->series.frames * volumes->series.channels;
}

vxk_status tool_volumes_open(tool_volumes *volumes, const char *path, const vxk_read_opts *opts)
{
    vxk_status st;
    const vxk_read_opts read = opts ? *opts : tool_read_options(path);
    *volumes = (tool_volumes){.series.struct_size = sizeof volumes->series};
    TRY(tool_all_frames() ? vxk_reader_open_series(path, &read, &volumes->reader)
                          : vxk_reader_open(path, &read, &volumes->reader));
    TRY(vxk_reader_describe_series(volumes->reader, &volumes->series));
    const int64_t slices = volumes->series.image.size[2];
    if (tool_all_frames() && volume_count(volumes) == 1 && slices > 1)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is one volume of %" PRId64
                " slices; if they are the frames of a movie, add --slices-as-frames",
                path, slices);
done:
    return st;
}

bool tool_volumes_next(tool_volumes *volumes)
{
    const int64_t count = volume_count(volumes), index = volumes->begun++;
    tool_progress_part(0, 1);
    if (count > 1)
        tool_progress("frames", (double)index / (double)count);
    if (index >= count)
        return false;
    tool_progress_part(index, count);
    volumes->frame = index / volumes->series.channels;
    volumes->channel = index % volumes->series.channels;
    return vxk_reader_select(volumes->reader, volumes->frame, volumes->channel) == VXK_OK;
}

vxk_status tool_volumes_writer(tool_volumes *volumes, const char *path, const vxk_image_desc *desc,
                               const vxk_write_opts *opts, vxk_writer **writer)
{
    vxk_status st = VXK_OK;
    tool_series_output **place = &volumes->outputs;
    while (*place && strcmp((*place)->path, path) != 0)
        place = &(*place)->next;
    if (!*place) {
        const size_t path_bytes = strlen(path) + 1;
        *place = calloc(1, sizeof **place + path_bytes);
        if (!*place) {
            vxk_set_error("out of host memory");
            return VXK_ERR_MEMORY;
        }
        memcpy((*place)->path, path, path_bytes);
        vxk_series_desc series = volumes->series;
        series.image = *desc;
        st = vxk_writer_create_series(path, &series, opts, &(*place)->writer);
    }
    *writer = (*place)->writer;
    return st;
}

vxk_status tool_volumes_write(tool_volumes *volumes, const char *path, const vxk_image *image,
                              const vxk_write_opts *opts)
{
    vxk_writer *writer = NULL;
    const vxk_image_desc desc = vxk_image_describe(image);
    const vxk_status st = tool_volumes_writer(volumes, path, &desc, opts, &writer);
    return st == VXK_OK ? vxk_writer_write_image(writer, image) : st;
}

static void name_volume_in_error(const tool_volumes *volumes)
{
    /* A failure at the first is seldom that volume's own. */
    if (volumes->begun < 2 || volumes->begun > volume_count(volumes))
        return;
    if (volumes->series.channels > 1)
        vxk_set_error("channel %" PRId64 ": %s", volumes->channel, vxk_last_error());
    if (volumes->series.frames > 1)
        vxk_set_error("frame %" PRId64 ": %s", volumes->frame, vxk_last_error());
}

vxk_status tool_volumes_finish(tool_volumes *volumes, vxk_status st)
{
    if (st != VXK_OK)
        name_volume_in_error(volumes);
    while (volumes->outputs) {
        tool_series_output *output = volumes->outputs;
        if (st == VXK_OK)
            st = vxk_writer_commit(output->writer);
        vxk_writer_release(output->writer);
        volumes->outputs = output->next;
        free(output);
    }
    vxk_reader_release(volumes->reader);
    volumes->reader = NULL;
    return st;
}

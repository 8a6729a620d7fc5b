/* `voxkern median`: a median filter, streamed from file to file in blocks. */
#include "../stream.h"

#include <math.h>

static char *size_flag;

static struct poptOption options[] = {
    {"size", 0, POPT_ARG_STRING, &size_flag, 0, "voxels along x, y, z; 1 skips an axis", "N[,N,N]"},
    /* All but the first, which is the unit of a sigma. */
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_stream_options + 1, 0, NULL, NULL},
    POPT_TABLEEND,
};

static vxk_status filter_volume(tool_stream *stream, const vxk_sink *sink, const void *opts)
{
    return vxk_median_filter_blocks(stream->ctx, sink, &stream->source, opts, &stream->blocks,
                                    &stream->plan);
}

static int run(const char *const *operands)
{
    tool_stream stream;
    vxk_window_opts opts = {.struct_size = sizeof opts};
    double size[3] = {0};
    if (!size_flag)
        return tool_usage_error("give the size of the window, as in --size 3");
    if (!tool_parse_axes("--size", size_flag, size) || !tool_stream_parse(&stream, "median", size))
        return EXIT_USAGE;
    for (int a = 0; a < 3; a++) {
        if (size[a] < (a == 2 ? 0 : 1) || size[a] > VXK_MAX_MEDIAN_WINDOW ||
            size[a] != floor(size[a]))
            return tool_usage_error("--size is '%s'; give whole numbers from 1 to %d", size_flag,
                                    VXK_MAX_MEDIAN_WINDOW);
        opts.size[a] = (int32_t)size[a];
    }
    opts.border = stream.border;
    opts.border_value = stream.fill;

    return tool_stream_filter(&stream, operands, filter_volume, &opts, /*keeps_type=*/true);
}

const command command_median = {
    .summary = "Replace each voxel with the median of its neighbours",
    .operands = "IN OUT --size N[,N,N]",
    .details =
        "Removes hot pixels and speckle, and keeps edges and the pixel type. The files stream\n"
        "through in slabs, so they may be larger than the device's memory, or the host's.\n\n"
        "Example: voxkern median stack.tif clean.tif --size 3,3,1",
    .images = "IN",
    .series = "IN",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

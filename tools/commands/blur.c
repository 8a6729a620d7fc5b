/* `voxkern blur`: a Gaussian, streamed from file to file in blocks. */
#include "../stream.h"

static char *sigma_flag;

static struct poptOption options[] = {
    {"sigma", 0, POPT_ARG_STRING, &sigma_flag, 0, "along x, y, z; 0 skips an axis", "S[,S,S]"},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_stream_options, 0, NULL, NULL},
    POPT_TABLEEND,
};

static vxk_status blur_volume(tool_stream *stream, const vxk_sink *sink, const void *opts)
{
    return vxk_gaussian_blocks(stream->ctx, sink, &stream->source, opts, &stream->blocks,
                               &stream->plan);
}

static int run(const char *const *operands)
{
    tool_stream stream;
    vxk_gaussian_opts opts = {.struct_size = sizeof opts};
    if (!sigma_flag)
        return tool_usage_error("give the width of the blur, as in --sigma 2");
    if (!tool_parse_axes("--sigma", sigma_flag, opts.sigma) ||
        !tool_stream_parse(&stream, "blur", opts.sigma))
        return EXIT_USAGE;
    if (opts.sigma[0] < 0 || opts.sigma[1] < 0 || opts.sigma[2] < 0)
        return tool_usage_error("--sigma is '%s'; give numbers of 0 or more", sigma_flag);
    opts.border = stream.border;
    opts.border_value = stream.fill;
    opts.units = stream.units;

    return tool_stream_filter(&stream, operands, blur_volume, &opts, /*keeps_type=*/false);
}

const command command_blur = {
    .summary = "Blur an image with a Gaussian",
    .operands = "IN OUT --sigma S[,S,S]",
    .details = "Writes floats. The files stream through in slabs, so they may be larger than the\n"
               "device's memory, or the host's.\n\n"
               "Example: voxkern blur stack.tif smooth.tif --sigma 2,2,1 --memory 256M",
    .images = "IN",
    .series = "IN",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* `voxkern blur`: a Gaussian, streamed from file to file in blocks. */
#include "../stream.h"

static char *sigma_flag;

static struct poptOption options[] = {
    {"sigma", 0, POPT_ARG_STRING, &sigma_flag, 0, "along x, y, z; 0 skips an axis", "S[,S,S]"},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_stream_options, 0, NULL, NULL},
    POPT_TABLEEND,
};

static vxk_status blur_volume(tool_stream *stream, const char *path, const vxk_gaussian_opts *opts)
{
    vxk_status st;
    vxk_writer *writer = NULL;
    vxk_image_desc desc = stream->source.desc;
    desc.type = VXK_F32;
    if (!stream->blocks.plan_only)
        TRY(tool_volumes_writer(&stream->in, path, &desc, NULL, &writer));
    const vxk_sink sink = {.struct_size = sizeof sink, .write = tool_write_slab, .user = writer};
    st = vxk_gaussian_blocks(stream->ctx, &sink, &stream->source, opts, &stream->blocks,
                             &stream->plan);
done:
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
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

    TRY(vxk_check_image_output(operands[1]));
    TRY(tool_stream_open(&stream, operands[0]));
    while (tool_volumes_next(&stream.in)) {
        TRY(blur_volume(&stream, operands[1], &opts));
        if (stream.blocks.plan_only) {
            tool_stream_print_plan(&stream);
            break;
        }
    }
done:
    return tool_exit_status(tool_stream_finish(&stream, st));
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

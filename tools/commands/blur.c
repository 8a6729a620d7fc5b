#include "../command.h"

static char *sigma_flag, *border_flag;

static struct poptOption options[] = {
    {"sigma", 0, POPT_ARG_STRING, &sigma_flag, 0, "in voxels; 0 skips an axis", "S[,S,S]"},
    {"border", 0, POPT_ARG_STRING, &border_flag, 0,
     "mirror (default), reflect, nearest, wrap or constant", "NAME"},
    POPT_TABLEEND,
};

static int run(const char *const *operands)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_image *in = NULL, *out = NULL;
    vxk_gaussian_opts opts = {.struct_size = sizeof opts};
    if (!sigma_flag)
        return tool_usage_error("give the width of the blur, as in --sigma 2");
    if (!tool_parse_axes("--sigma", sigma_flag, opts.sigma) ||
        !tool_parse_choice("--border", border_flag, "mirror|reflect|nearest|wrap|constant",
                           &opts.border))
        return EXIT_USAGE;

    TRY(vxk_check_image_output(operands[1]));
    TRY(tool_open(&ctx));
    TRY(vxk_read_image(ctx, operands[0], NULL, &in));
    TRY(vxk_image_create_like(ctx, in, VXK_F32, &out));
    TRY(vxk_gaussian(ctx, out, in, &opts));
    st = vxk_write_image(operands[1], out, NULL);
done:
    vxk_image_release(in);
    vxk_image_release(out);
    vxk_context_release(ctx);
    return tool_exit_status(st);
}

const command command_blur = {
    .summary = "Blur an image with a Gaussian",
    .operands = "IN OUT --sigma S[,S,S]",
    .details = "Example: voxkern blur stack.tif smooth.tif --sigma 2,2,1",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

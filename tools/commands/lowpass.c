/* `voxkern lowpass`: the exact integer filters. */
#include "../resampling.h"

static char *kind_flag, *axes_flag;

static struct poptOption options[] = {
    {"kind", 0, POPT_ARG_STRING, &kind_flag, 0, "5 filters and halves; 9 keeps the size", "5|9"},
    {"axes", 0, POPT_ARG_STRING, &axes_flag, 0, "xy (default), x or y", "AXES"},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_volume_options, 0, NULL, NULL},
    POPT_TABLEEND,
};

static int run(const char *const *operands)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_image *in = NULL, *out = NULL;
    int32_t keeps_size = 0, choice = VXK_LOWPASS_XY;
    vxk_read_opts volume = {0};
    if (!kind_flag)
        return tool_usage_error("choose the filter with --kind 5 or --kind 9");
    if (!tool_parse_choice("--kind", kind_flag, "5|9", &keeps_size) ||
        !tool_parse_choice("--axes", axes_flag, "xy|x|y", &choice) || !tool_parse_volume(&volume))
        return EXIT_USAGE;
    const vxk_lowpass_axes axes = (vxk_lowpass_axes)choice;

    TRY(vxk_check_image_output(operands[1]));
    TRY(tool_open(&ctx));
    TRY(vxk_read_image(ctx, operands[0], &volume, &in));
    vxk_image_desc desc = keeps_size ? vxk_image_describe(in) : vxk_lowpass5_describe(in, axes);
    desc.type = VXK_I32;
    TRY(vxk_image_create(ctx, &desc, &out));
    TRY(keeps_size ? vxk_lowpass9(ctx, out, in, axes) : vxk_lowpass5(ctx, out, in, axes));
    TRY(tool_warn_of_lost_counts(ctx, out, in));
    const vxk_write_opts as_input = {.struct_size = sizeof as_input,
                                     .type = vxk_image_describe(in).type};
    st = vxk_write_image(operands[1], out, &as_input);
done:
    vxk_image_release(in);
    vxk_image_release(out);
    vxk_context_release(ctx);
    return tool_exit_status(st);
}

const command command_lowpass = {
    .summary = "Apply one of Envision's exact integer lowpass filters",
    .operands = "IN OUT --kind 5|9",
    .details = "Takes integer images, and keeps their type. Each slice of a volume is filtered by\n"
               "itself.\n\n"
               "Example: voxkern lowpass frame.png half.png --kind 5",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

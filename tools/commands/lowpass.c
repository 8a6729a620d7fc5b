/* `voxkern lowpass`: the exact integer filters. */
#include "../inputs/volumes.h"
#include "../resampling.h"

static char *kind_flag, *axes_flag;

static struct poptOption options[] = {
    {"kind", 0, POPT_ARG_STRING, &kind_flag, 0, "5 filters and halves; 9 keeps the size", "5|9"},
    {"axes", 0, POPT_ARG_STRING, &axes_flag, 0, "xy (default), x or y", "AXES"},
    POPT_TABLEEND,
};

static vxk_status filter_volume(vxk_context *ctx, tool_volumes *volumes, const char *path,
                                bool keeps_size, vxk_lowpass_axes axes)
{
    vxk_status st;
    vxk_image *in = NULL, *out = NULL;
    TRY(vxk_reader_read_image(ctx, volumes->reader, &in));
    vxk_image_desc desc = keeps_size ? vxk_image_describe(in) : vxk_lowpass5_describe(in, axes);
    desc.type = VXK_I32;
    TRY(vxk_image_create(ctx, &desc, &out));
    TRY(keeps_size ? vxk_lowpass9(ctx, out, in, axes) : vxk_lowpass5(ctx, out, in, axes));
    TRY(tool_warn_of_lost_counts(ctx, out, in));
    const vxk_write_opts as_input = {.struct_size = sizeof as_input,
                                     .type = vxk_image_describe(in).type};
    st = tool_volumes_write(volumes, path, out, &as_input);
done:
    vxk_image_release(in);
    vxk_image_release(out);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    tool_volumes volumes = {0};
    int32_t keeps_size = 0, axes = VXK_LOWPASS_XY;
    if (!kind_flag)
        return tool_usage_error("choose the filter with --kind 5 or --kind 9");
    if (!tool_parse_choice("--kind", kind_flag, "5|9", &keeps_size) ||
        !tool_parse_choice("--axes", axes_flag, "xy|x|y", &axes))
        return EXIT_USAGE;

    TRY(vxk_check_image_output(operands[1]));
    TRY(tool_open(&ctx));
    TRY(tool_volumes_open(&volumes, operands[0], NULL));
    while (tool_volumes_next(&volumes))
        TRY(filter_volume(ctx, &volumes, operands[1], keeps_size, (vxk_lowpass_axes)axes));
done:
    st = tool_volumes_finish(&volumes, st);
    vxk_context_release(ctx);
    return tool_exit_status(st);
}

const command command_lowpass = {
    .summary = "Apply one of Envision's exact integer lowpass filters",
    .operands = "IN OUT --kind 5|9",
    .details = "Takes integer images, and keeps their type. Each slice of a volume is filtered by\n"
               "itself.\n\n"
               "Example: voxkern lowpass frame.png half.png --kind 5",
    .images = "IN",
    .series = "IN",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* The pyramid command, which writes a file for each level. */
#include "../inputs/volumes.h"
#include "../resampling.h"

static int depth, first_level;
static char *kind_flag, *sigma_flag;

static struct poptOption options[] = {
    {"depth", 0, POPT_ARG_INT, &depth, 0, "the number of levels, counting level 0", "N"},
    {"first-level", 0, POPT_ARG_INT, &first_level, 0, "the lowest level to write (default: 0)",
     "L"},
    {"kind", 0, POPT_ARG_STRING, &kind_flag, 0,
     "lowpass5 (the default for integers), gaussian (for floats) or isotropic", "KIND"},
    {"sigma", 0, POPT_ARG_STRING, &sigma_flag, 0,
     "of the Gaussian, in voxels of the finer level (default: 1)", "S"},
    POPT_TABLEEND,
};

static const char *level_path(const char *pattern, int level)
{
    return tool_numbered_path(pattern, level, 1);
}

static bool parse_flags(vxk_pyramid_opts *opts)
{
    if (depth < 1 || depth > VXK_MAX_DEPTH)
        return tool_refuse("give --depth, from 1 to %d", VXK_MAX_DEPTH);
    if (first_level < 0 || first_level >= depth)
        return tool_refuse("--first-level is %d; give 0 to %d", first_level, depth - 1);
    if (!tool_parse_choice("--kind", kind_flag, "lowpass5|gaussian|isotropic", &opts->kind) ||
        !tool_parse_numbers("--sigma", sigma_flag, 1, 1, &opts->sigma, NULL))
        return false;
    if (sigma_flag && opts->sigma <= 0)
        return tool_refuse("--sigma is '%s'; give a number above 0", sigma_flag);
    opts->first_level = first_level;
    return true;
}

static vxk_status write_levels(vxk_context *ctx, tool_volumes *volumes, const char *pattern,
                               const vxk_pyramid_opts *opts)
{
    vxk_status st;
    vxk_image *in = NULL, *levels[VXK_MAX_DEPTH] = {0};
    const bool in_integers = opts->kind == VXK_PYRAMID_LOWPASS5;
    /* The integer levels lie within the range of the input, so its type holds them. */
    const vxk_write_opts as = {.struct_size = sizeof as,
                               .type = in_integers ? volumes->series.image.type : 0};
    TRY(vxk_reader_read_image(ctx, volumes->reader, &in));
    TRY(vxk_pyramid(ctx, in, depth, opts, levels));
    if (in_integers && depth > 1)
        TRY(tool_warn_of_lost_counts(ctx, levels[first_level ? first_level : 1], in));
    for (int level = first_level; level < depth; level++)
        TRY(tool_volumes_write(volumes, level_path(pattern, level), levels[level], &as));
done:
    for (int level = 0; level < depth; level++)
        vxk_image_release(levels[level]);
    vxk_image_release(in);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    tool_volumes volumes = {0};
    vxk_pyramid_opts opts = {.struct_size = sizeof opts};
    if (!parse_flags(&opts))
        return EXIT_USAGE;

    for (int level = first_level; level < depth; level++)
        TRY(vxk_check_image_output(level_path(operands[1], level)));
    TRY(tool_open(&ctx));
    TRY(tool_volumes_open(&volumes, operands[0], NULL));
    if (!kind_flag)
        opts.kind =
            (int32_t)vxk_pyramid_default_kind((vxk_type)volumes.series.image.type, opts.sigma);
    while (tool_volumes_next(&volumes))
        TRY(write_levels(ctx, &volumes, operands[1], &opts));
done:
    st = tool_volumes_finish(&volumes, st);
    vxk_context_release(ctx);
    return tool_exit_status(st);
}

const command command_pyramid = {
    .summary = "Write an image at successively halved sizes",
    .operands = "IN OUT.ext --depth N",
    .details =
        "Writes OUT_0.ext to OUT_<N-1>.ext, each in its place in the world. The lowpass5 kind\n"
        "is Envision's exact integer pyramid, which halves x and y and keeps the pixel type.\n"
        "The gaussian kind halves z too, and writes floats. The isotropic kind is like it,\n"
        "but leaves an axis alone until the others have become about as coarse.\n\n"
        "Example: voxkern pyramid t1.nii.gz level.nii.gz --depth 4 --kind gaussian",
    .images = "IN",
    .series = "IN",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

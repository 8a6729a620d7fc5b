/* voxkern resample: applies a transform or a field in world space, to the voxels or the header. */
#include "../resampling.h"

#include <inttypes.h>

static sampling_flags flags;
static char *transform_path, *like_path, *field_path, *placement_flag;
static int invert, header_only;

static struct poptOption options[] = {
    {"transform", 0, POPT_ARG_STRING, &transform_path, 0,
     "the linear registration of IN (moving) to REF (fixed)", "T"},
    {"invert", 0, POPT_ARG_NONE, &invert, 0, "T registers REF to IN instead", NULL},
    {"field", 0, POPT_ARG_STRING, &field_path, 0, "an ITK displacement field, applied before T",
     "F"},
    {"like", 0, POPT_ARG_STRING, &like_path, 0, "the output's grid (default: F's, or else IN's)",
     "REF"},
    {"order", 0, POPT_ARG_STRING, &flags.order, 0,
     "0 nearest, for labels; 1 linear (default); 3 cubic", "0|1|3"},
    {"fill", 0, POPT_ARG_STRING, &flags.fill, 0, "the value outside IN, or nan (default: 0)", "V"},
    TYPE_OPTION(flags),
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_volume_options, 0, NULL, NULL},
    {"header-only", 0, POPT_ARG_NONE, &header_only, 0,
     "keep the voxels, and change only where they lie", NULL},
    {"placement", 0, POPT_ARG_STRING, &placement_flag, 0,
     "voxkern, or itk to place the images as ITK does where it differs (default: VXK_PLACEMENT)",
     "WHOSE"},
    POPT_TABLEEND,
};

/* The file that gives the output its grid, or NULL if IN does. */
static const char *grid_path(void)
{
    return like_path ? like_path : field_path;
}

/* Whether the mapping was found with the images placed as ITK places them. */
static bool comes_from_itk(void)
{
    vxk_transform_format format;
    if (field_path)
        return true;
    return transform_path && vxk_identify_transform(transform_path, NULL, &format) == VXK_OK &&
           format == VXK_TRANSFORM_ITK;
}

static bool parse_placement(int32_t *placement)
{
    int32_t whose = 0;
    if (!tool_parse_choice("--placement", placement_flag, "voxkern|itk", &whose))
        return false;
    if (placement_flag)
        *placement = VXK_PLACEMENT_VOXKERN + whose;
    else if (comes_from_itk())
        *placement = VXK_PLACEMENT_FOR_TRANSFORM;
    return true;
}

/* Some formats count in the images' own voxels, so the reader is told of both images. */
static vxk_status read_linear(const vxk_image_desc *grid, const char *path,
                              const vxk_image_desc *input, vxk_transform *transform)
{
    *transform = vxk_transform_identity();
    if (!transform_path)
        return VXK_OK;
    const vxk_image_desc *like = grid_path() ? grid : NULL;
    const vxk_transform_file_opts opts = {.struct_size = sizeof opts,
                                          .fixed = invert ? input : like,
                                          .moving = invert ? like : input,
                                          .fixed_path = invert ? path : grid_path(),
                                          .moving_path = invert ? grid_path() : path};
    const vxk_status st = vxk_read_transform(transform_path, &opts, transform);
    return st == VXK_OK && invert ? vxk_transform_invert(transform, transform) : st;
}

static vxk_status resample_by_field(vxk_context *ctx, vxk_image *out, const vxk_image *in,
                                    int32_t placement, const vxk_transform *transform,
                                    const vxk_resample_opts *opts)
{
    vxk_status st;
    vxk_field *field = NULL;
    /* Reading the field in the type of the interpolation saves converting it. */
    const bool in_double =
        vxk_image_describe(in).type == VXK_F64 || vxk_image_describe(out).type == VXK_F64;
    const vxk_read_opts as = {
        .struct_size = sizeof as, .type = in_double ? VXK_F64 : VXK_F32, .placement = placement};
    TRY(vxk_read_field(ctx, field_path, &as, &field));
    const vxk_image *const components[3] = {vxk_field_component(field, 0),
                                            vxk_field_component(field, 1),
                                            vxk_field_component(field, 2)};
    st = vxk_resample_field(ctx, out, in, components, transform, opts);
done:
    vxk_field_release(field);
    return st;
}

static vxk_status resample(const char *path, const sampling_choices *choices, vxk_image_desc grid,
                           const vxk_transform *transform, vxk_image **out)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_image *in = NULL;
    const vxk_resample_opts opts = {.struct_size = sizeof opts,
                                    .interpolation = choices->interpolation,
                                    .fill = choices->fill,
                                    .check_rounding = 1};
    TRY(tool_open(&ctx));
    TRY(vxk_read_image(ctx, path, &choices->read, &in));
    const int32_t type = vxk_image_describe(in).type;
    grid.type = choices->type ? choices->type : type;
    TRY(vxk_image_create(ctx, &grid, out));
    if (field_path)
        st = resample_by_field(ctx, *out, in, choices->read.placement, transform, &opts);
    else
        st = vxk_resample(ctx, *out, in, transform, &opts);
done:
    vxk_image_release(in);
    vxk_context_release(ctx);
    return st;
}

/* Keeping the voxels is the whole point of --header-only, and a file is written with one volume. */
static vxk_status check_keeps_voxels(const char *path, const vxk_file_info *info,
                                     const sampling_choices *choices)
{
    if (info->channels > 1)
        vxk_set_error("%s has %" PRId64 " channels, and --header-only would keep only one; extract "
                      "each with `voxkern convert --channel N` first",
                      path, info->channels);
    else if (info->frames > 1 && !choices->read.frame_chosen)
        vxk_set_error("%s has %" PRId64 " frames, and --header-only would keep only one; choose "
                      "each in turn with --frame",
                      path, info->frames);
    else
        return VXK_OK;
    return VXK_ERR_UNSUPPORTED;
}

static vxk_status move_header(const char *path, const sampling_choices *choices,
                              vxk_geometry geometry, const vxk_transform *transform,
                              vxk_image **out)
{
    vxk_status st;
    vxk_image *in = NULL;
    vxk_read_opts opts = choices->read;
    opts.type = choices->type;
    TRY(vxk_geometry_move(&geometry, transform, &geometry));
    TRY(vxk_read_image(NULL, path, &opts, &in));
    st = vxk_image_view(in, &geometry, out);
done:
    vxk_image_release(in);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    sampling_choices choices;
    vxk_image_desc input, grid;
    vxk_file_info info;
    vxk_transform transform;
    vxk_image *out = NULL;
    if (!sampling_parse(&flags, &choices) || !parse_placement(&choices.read.placement))
        return EXIT_USAGE;
    if (!transform_path && (invert || header_only))
        return tool_usage_error("%s needs --transform", invert ? "--invert" : "--header-only");
    if (!transform_path && !like_path && !field_path)
        return tool_usage_error("give --like, --transform or --field");
    if (header_only && (field_path || flags.order || flags.fill))
        return tool_usage_error("--header-only keeps the voxels, so it takes no --field, --order "
                                "or --fill");

    const int32_t placement = choices.read.placement;
    TRY(vxk_check_image_output(operands[1]));
    TRY(sampling_describe(operands[0], placement, &input, &info));
    if (header_only)
        TRY(check_keeps_voxels(operands[0], &info, &choices));
    grid = input;
    if (grid_path())
        TRY(sampling_describe(grid_path(), placement, &grid, NULL));
    TRY(read_linear(&grid, operands[0], &input, &transform));
    TRY(header_only ? move_header(operands[0], &choices, input.geometry, &transform, &out)
                    : resample(operands[0], &choices, grid, &transform, &out));
    const vxk_write_opts write = {.struct_size = sizeof write, .placement = placement};
    st = vxk_write_image(operands[1], out, &write);
done:
    vxk_image_release(out);
    return tool_exit_status(st);
}

const command command_resample = {
    .summary = "Resample an image onto another grid, through a transform or a field",
    .operands = "IN OUT --transform T --like REF",
    .details = "The output at world point p is IN at T(p + F(p)), as in ITK. Integer output is\n"
               "rounded and saturated. Nothing is smoothed: blur before shrinking.\n\n"
               "Examples: voxkern resample mr.nii out.nii --transform mr_to_us.tfm --like us.nii\n"
               "          voxkern resample labels.nii out.nii --field warp.nii.gz --order 0\n"
               "          voxkern resample mr.nii out.nii --transform mr_to_us.tfm --header-only",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* voxkern resample: applies a transform or a field in world space, to the voxels or the header. */
#include "../inputs/volumes.h"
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

/* What is read once, and serves every volume. */
typedef struct job {
    sampling_choices choices;
    int32_t placement;
    vxk_image_desc grid; /* Of the output. */
    vxk_transform transform;
    vxk_field *field;
    vxk_context *ctx;
} job;

static vxk_status read_field(job *j, int32_t input_type)
{
    /* Reading the field in the type of the interpolation saves converting it. */
    vxk_read_opts as = tool_read_options(field_path);
    as.type = input_type == VXK_F64 || j->grid.type == VXK_F64 ? VXK_F64 : VXK_F32;
    as.placement = j->placement;
    return vxk_read_field(j->ctx, field_path, &as, &j->field);
}

static vxk_status resample(const job *j, vxk_reader *reader, vxk_image **out)
{
    vxk_status st;
    vxk_image *in = NULL;
    const vxk_resample_opts opts = {.struct_size = sizeof opts,
                                    .interpolation = j->choices.interpolation,
                                    .fill = j->choices.fill,
                                    .check_rounding = 1};
    const vxk_image *const components[3] = {vxk_field_component(j->field, 0),
                                            vxk_field_component(j->field, 1),
                                            vxk_field_component(j->field, 2)};
    TRY(vxk_reader_read_image(j->ctx, reader, &in));
    TRY(vxk_image_create(j->ctx, &j->grid, out));
    if (j->field)
        st = vxk_resample_field(j->ctx, *out, in, components, &j->transform, &opts);
    else
        st = vxk_resample(j->ctx, *out, in, &j->transform, &opts);
done:
    vxk_image_release(in);
    return st;
}

/* Keeping the voxels is the whole point of --header-only. */
static vxk_status check_keeps_voxels(const char *path, int32_t placement)
{
    vxk_image_desc desc;
    vxk_file_info info;
    const vxk_read_opts chosen = tool_read_options(path);
    const vxk_status st = tool_describe(path, placement, &desc, &info);
    if (st != VXK_OK || tool_all_frames())
        return st;
    if (info.channels > 1 && !chosen.channel_chosen)
        vxk_set_error("%s has %" PRId64 " channels, and --header-only would keep only one; give "
                      "--all-frames, or choose one with --channel",
                      path, info.channels);
    else if (info.frames > 1 && !chosen.frame_chosen)
        vxk_set_error("%s has %" PRId64 " frames, and --header-only would keep only one; give "
                      "--all-frames, or choose one with --frame",
                      path, info.frames);
    else
        return VXK_OK;
    return VXK_ERR_UNSUPPORTED;
}

static vxk_status move_header(const job *j, vxk_reader *reader, vxk_image **out)
{
    vxk_status st;
    vxk_image *in = NULL;
    vxk_geometry geometry = vxk_reader_describe(reader).geometry;
    TRY(vxk_geometry_move(&geometry, &j->transform, &geometry));
    TRY(vxk_reader_read_image(NULL, reader, &in));
    st = vxk_image_view(in, &geometry, out);
done:
    vxk_image_release(in);
    return st;
}

static vxk_status prepare(job *j, const char *path, tool_volumes *volumes)
{
    vxk_status st;
    vxk_read_opts read = tool_read_options(path);
    read.placement = j->placement;
    if (header_only) {
        TRY(check_keeps_voxels(path, j->placement));
        read.type = j->choices.type;
    }
    TRY(tool_volumes_open(volumes, path, &read));
    const vxk_image_desc *input = &volumes->series.image;
    j->grid = *input;
    if (grid_path())
        TRY(tool_describe(grid_path(), j->placement, &j->grid, NULL));
    TRY(read_linear(&j->grid, path, input, &j->transform));
    j->grid.type = j->choices.type ? j->choices.type : input->type;
    if (!header_only)
        TRY(tool_open(&j->ctx));
    if (field_path)
        TRY(read_field(j, input->type));
done:
    return st;
}

static vxk_status write_volume(const job *j, tool_volumes *volumes, const char *path)
{
    vxk_image *out = NULL;
    const vxk_write_opts write = {.struct_size = sizeof write, .placement = j->placement};
    vxk_status st = (header_only ? move_header : resample)(j, volumes->reader, &out);
    if (st == VXK_OK)
        st = tool_volumes_write(volumes, path, out, &write);
    vxk_image_release(out);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    job j = {0};
    tool_volumes volumes = {0};
    if (!sampling_parse(&flags, &j.choices) || !parse_placement(&j.placement))
        return EXIT_USAGE;
    if (!transform_path && (invert || header_only))
        return tool_usage_error("%s needs --transform", invert ? "--invert" : "--header-only");
    if (!transform_path && !like_path && !field_path)
        return tool_usage_error("give --like, --transform or --field");
    if (header_only && (field_path || flags.order || flags.fill))
        return tool_usage_error("--header-only keeps the voxels, so it takes no --field, --order "
                                "or --fill");

    TRY(vxk_check_image_output(operands[1]));
    TRY(prepare(&j, operands[0], &volumes));
    while (tool_volumes_next(&volumes))
        TRY(write_volume(&j, &volumes, operands[1]));
done:
    st = tool_volumes_finish(&volumes, st);
    vxk_field_release(j.field);
    vxk_context_release(j.ctx);
    return tool_exit_status(st);
}

const command command_resample = {
    .summary = "Resample an image onto another grid, through a transform or a field",
    .operands = "IN OUT --transform T --like REF",
    .details = "The output at world point p is IN at T(p + F(p)), as in ITK. Integer output is\n"
               "rounded and saturated. Nothing is smoothed: blur before shrinking.\n\n"
               "Examples: voxkern resample mr.nii out.nii --transform mr_to_us.tfm --like us.nii\n"
               "          voxkern resample labels.nii out.nii --field warp.nii.gz --order 0\n"
               "          voxkern resample bold.nii out.nii --transform t.tfm --all-frames\n"
               "          voxkern resample mr.nii out.nii --transform mr_to_us.tfm --header-only",
    .images = "IN --like --field",
    .series = "IN",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

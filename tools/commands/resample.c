/* voxkern resample: applies transforms and fields in world space, to the voxels or the header. */
#include "../inputs/steps.h"
#include "../inputs/volumes.h"
#include "../resampling.h"

#include <inttypes.h>

static sampling_flags flags;
static grid_flags regridding;
static char **through; /* Ends with NULL. */
static char *transform_path, *like_path, *field_path, *placement_flag;
static int invert, clamp, header_only;

static struct poptOption options[] = {
    {"transform", 0, POPT_ARG_STRING, &transform_path, 0,
     "the linear registration of IN (moving) to REF (fixed)", "T"},
    {"invert", 0, POPT_ARG_NONE, &invert, 0, "T registers REF to IN instead", NULL},
    {"field", 0, POPT_ARG_STRING, &field_path, 0, "an ITK displacement field, applied before T",
     "F"},
    {"through", 0, POPT_ARG_ARGV, &through, 0,
     "in place of those: a field, a transform or inverse:TRANSFORM; repeat it for a chain", "STEP"},
    {"like", 0, POPT_ARG_STRING, &like_path, 0,
     "the output's grid (default: that of a field that comes first, or else IN's)", "REF"},
    GRID_OPTIONS(regridding),
    {"order", 0, POPT_ARG_STRING, &flags.order, 0,
     "0 nearest; 1 linear (default); 3 cubic; labels, for the one with the most weight",
     "0|1|3|labels"},
    {"fill", 0, POPT_ARG_STRING, &flags.fill, 0, "the value outside IN, or nan (default: 0)", "V"},
    {"clamp-to-edge", 0, POPT_ARG_NONE, &clamp, 0, "continue the edge values outside IN instead",
     NULL},
    TYPE_OPTION(flags),
    {"header-only", 0, POPT_ARG_NONE, &header_only, 0,
     "keep the voxels, and change only where they lie", NULL},
    PLACEMENT_OPTION(placement_flag),
    POPT_TABLEEND,
};

/* What is read once, and serves every volume. */
typedef struct job {
    sampling_choices choices;
    grid_choices regrid;
    tool_steps steps; /* Of --through. */
    int32_t placement;
    vxk_image_desc grid;     /* Of the output. */
    vxk_transform transform; /* Of --transform. */
    vxk_chain *chain;
    vxk_context *ctx;
} job;

/* The file that gives the output its grid, or NULL if IN does. */
static const char *grid_path(const job *j)
{
    if (like_path)
        return like_path;
    return through ? j->steps.first_field : field_path;
}

/* Whether the mapping was found with the images placed as ITK places them. */
static bool comes_from_itk(const job *j)
{
    vxk_transform_format format;
    if (field_path || j->steps.from_itk)
        return true;
    return transform_path && vxk_identify_transform(transform_path, NULL, &format) == VXK_OK &&
           format == VXK_TRANSFORM_ITK;
}

/* Some formats count in the images' own voxels, so the readers are told of both images. */
static vxk_status read_mapping(job *j, const char *path, const vxk_image_desc *input)
{
    vxk_status st;
    const vxk_transform_file_opts ends = {.struct_size = sizeof ends,
                                          .fixed = grid_path(j) ? &j->grid : NULL,
                                          .moving = input,
                                          .fixed_path = grid_path(j),
                                          .moving_path = path};
    /* Reading fields in the type of the interpolation saves converting them. */
    const bool in_double = input->type == VXK_F64 || j->choices.type == VXK_F64;
    const vxk_read_opts as = {.type = in_double ? VXK_F64 : VXK_F32, .placement = j->placement};
    j->transform = vxk_transform_identity();
    if (transform_path)
        TRY(tool_read_step(transform_path, invert, &ends, &j->transform));
    if (header_only)
        return VXK_OK;

    TRY(tool_open(&j->ctx));
    if (through)
        return tool_steps_read(j->ctx, &j->steps, &ends, &as, &j->chain);
    TRY(vxk_chain_create(&j->chain));
    if (field_path)
        TRY(tool_append_field(j->ctx, j->chain, field_path, &as));
    st = vxk_chain_append_transform(j->chain, &j->transform);
done:
    return st;
}

static vxk_status resample(const job *j, vxk_reader *reader, vxk_image **out)
{
    vxk_status st;
    vxk_image *in = NULL;
    const vxk_resample_opts opts = {.struct_size = sizeof opts,
                                    .interpolation = j->choices.interpolation,
                                    .fill = j->choices.fill,
                                    .check_rounding = 1,
                                    .clamp_to_edge = clamp};
    TRY(vxk_reader_read_image(j->ctx, reader, &in));
    TRY(vxk_image_create(j->ctx, &j->grid, out));
    st = vxk_resample_chain(j->ctx, *out, in, j->chain, &opts);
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
    if (grid_path(j))
        TRY(tool_describe(grid_path(j), j->placement, &j->grid, NULL));
    TRY(read_mapping(j, path, input));
    j->grid.type = j->choices.type ? j->choices.type : input->type;
    st = grid_apply(&j->regrid, &j->grid);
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

static bool parse(job *j)
{
    if (!sampling_parse(&flags, &j->choices) || !grid_parse(&regridding, &j->regrid) ||
        !tool_parse_placement(placement_flag, false, &j->placement))
        return false;
    const bool regrids = grid_is_chosen(&regridding);
    if (through && (transform_path || field_path))
        return tool_refuse(
            "--through gives the whole chain, so it takes no --transform or --field");
    if (!transform_path && (invert || header_only))
        return tool_refuse("%s needs --transform", invert ? "--invert" : "--header-only");
    if (!transform_path && !like_path && !field_path && !through && !regrids)
        return tool_refuse(
            "give --like, --transform or --field; or --through, --spacing or --size");
    if (header_only && (field_path || flags.order || flags.fill || clamp || regrids))
        return tool_refuse(
            "--header-only keeps the voxels, so it takes no --field, --order, --fill, "
            "--clamp-to-edge, --spacing or --size");
    if (clamp && flags.fill)
        return tool_refuse("give --fill or --clamp-to-edge, but not both");
    return true;
}

static vxk_status resample_all(job *j, const char *const *operands)
{
    vxk_status st;
    tool_volumes volumes = {0};
    TRY(vxk_check_image_output(operands[1]));
    if (through)
        TRY(tool_steps_identify((const char *const *)through, &j->steps));
    tool_parse_placement(placement_flag, comes_from_itk(j), &j->placement);
    TRY(prepare(j, operands[0], &volumes));
    while (tool_volumes_next(&volumes))
        TRY(write_volume(j, &volumes, operands[1]));
done:
    return tool_volumes_finish(&volumes, st);
}

static int run(const char *const *operands)
{
    job j = {0};
    const int status = parse(&j) ? tool_exit_status(resample_all(&j, operands)) : EXIT_USAGE;
    vxk_chain_release(j.chain);
    vxk_context_release(j.ctx);
    return status;
}

const command command_resample = {
    .summary = "Resample an image onto another grid, through transforms and fields",
    .operands = "IN OUT --transform T --like REF",
    .details =
        "The output at world point p is IN at T(p + F(p)), as in ITK. With --through, p\n"
        "passes the steps in the order given, as with ANTs' -t, and IN is interpolated once.\n"
        "Integer output is rounded and saturated. Nothing is smoothed: blur before shrinking.\n\n"
        "Examples: voxkern resample mr.nii out.nii --transform mr_to_us.tfm --like us.nii\n"
        "          voxkern resample labels.nii out.nii --field warp.nii --order labels\n"
        "          voxkern resample mr.nii out.nii --through warp.nii --through affine.mat\n"
        "          voxkern resample mr.nii out.nii --spacing 1\n"
        "          voxkern resample bold.nii out.nii --transform t.tfm --all-frames\n"
        "          voxkern resample mr.nii out.nii --transform mr_to_us.tfm --header-only",
    .images = "IN --like --field",
    .series = "IN",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* `voxkern transform`: reads a chain of transform files, and writes or applies the result. */
#include "../inputs/choices.h"
#include "../points.h"

#include <math.h>
#include <stdio.h>

/* In the order of --from. */
enum {
    FROM_UNSET = -1,
    FROM_FIXED,
    FROM_MOVING
};

/* In the order of vxk_transform_format. */
#define FORMATS "auto|itk|mni|fsl|matrix|lta|afni|greedy|niftyreg"

static char *output, *points_path, *from_name, *fixed_path, *moving_path;
static char *input_format, *output_format;
static int invert, ras, item, dimensions, as_json;

static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0, "Write the transform, or the mapped points",
     "OUT"},
    {"invert", 0, POPT_ARG_NONE, &invert, 0, "Invert the result", NULL},
    {"points", 0, POPT_ARG_STRING, &points_path, 0, "Map these: .csv, .tag, .mrk.json, .fcsv", "P"},
    {"from", 0, POPT_ARG_STRING, &from_name, 0, "The side where the chain and the points start",
     "fixed|moving"},
    {"fixed", 0, POPT_ARG_STRING, &fixed_path, 0, "The fixed image, which is FLIRT's -ref",
     "IMAGE"},
    {"moving", 0, POPT_ARG_STRING, &moving_path, 0, "The moving image, which is FLIRT's -in",
     "IMAGE"},
    {"ras", 0, POPT_ARG_NONE, &ras, 0, "Plain matrices, tables and what is printed are RAS", NULL},
    {"item", 0, POPT_ARG_INT, &item, 0, "Which of a file's separate transforms, from 1", "N"},
    {"input-format", 0, POPT_ARG_STRING, &input_format, 0,
     "itk, mni, fsl, lta, afni, greedy, niftyreg or matrix", "FORMAT"},
    {"output-format", 0, POPT_ARG_STRING, &output_format, 0, "The same, for OUT", "FORMAT"},
    {"dimensions", 0, POPT_ARG_INT, &dimensions, 0,
     "Of an ITK or greedy OUT (default: as the images, or else the inputs)", "2|3"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "Print JSON", NULL},
    POPT_TABLEEND,
};

static vxk_status describe(const char *path, vxk_image_desc *desc, const vxk_image_desc **given)
{
    if (!path)
        return VXK_OK;
    *given = desc;
    return tool_describe(path, VXK_PLACEMENT_FOR_TRANSFORM, desc, NULL);
}

/* What the files of a chain have in common. */
typedef struct chain_info {
    int32_t native_side; /* Where their own tools start from, or FROM_UNSET if they differ. */
    bool planar;
} chain_info;

static vxk_status describe_chain(const char *const *paths, const vxk_transform_file_opts *opts,
                                 chain_info *chain)
{
    vxk_status st = VXK_OK;
    *chain = (chain_info){.planar = true};
    for (size_t i = 0; paths[i]; i++) {
        vxk_transform_file_info file = {.struct_size = sizeof file};
        TRY(vxk_describe_transform_file(paths[i], opts, &file));
        const int32_t side = file.moving_to_fixed ? FROM_MOVING : FROM_FIXED;
        const bool agrees = i == 0 || side == chain->native_side;
        chain->native_side = agrees ? side : FROM_UNSET;
        chain->planar = chain->planar && file.dimensions == 2;
    }
done:
    return st;
}

/* The fixed-to-moving transform of a chain that is listed from side `from`. */
static vxk_status read_chain(const char *const *paths, const vxk_transform_file_opts *opts,
                             int32_t from, bool planar, vxk_transform *chain)
{
    vxk_status st = VXK_OK;
    *chain = vxk_transform_identity();
    for (size_t i = 0; paths[i]; i++) {
        vxk_transform step;
        TRY(vxk_read_transform(paths[i], opts, &step));
        if (planar && i > 0) /* The first has gone from one image's plane to the other's. */
            step.m[2][3] = 0;
        *chain = from == FROM_FIXED ? vxk_transform_compose(&step, chain)
                                    : vxk_transform_compose(chain, &step);
    }
    if (invert)
        TRY(vxk_transform_invert(chain, chain));
done:
    return st;
}

/* Takes LPS points to the axes that are printed, and back. */
static vxk_transform printed_axes(void)
{
    vxk_transform flip = vxk_transform_identity();
    flip.m[0][0] = flip.m[1][1] = ras ? -1 : 1;
    return flip;
}

static void print_matrix(const vxk_transform *transform)
{
    const vxk_transform flip = printed_axes(), half = vxk_transform_compose(transform, &flip);
    const vxk_transform t = vxk_transform_compose(&flip, &half);
    if (as_json) {
        tool_print_json(json_pack("{s:s, s:o}", "axes", ras ? "RAS" : "LPS", "fixed_to_moving",
                                  tool_json_transform(&t)));
        return;
    }
    printf("# fixed to moving, %s mm\n", ras ? "RAS" : "LPS");
    for (int row = 0; row < 3; row++)
        printf("%.12g %.12g %.12g %.12g\n", t.m[row][0], t.m[row][1], t.m[row][2], t.m[row][3]);
    puts("0 0 0 1");
    fflush(stdout);
    fprintf(stderr, "it moves the origin by %s\n",
            tool_length(hypot(hypot(t.m[0][3], t.m[1][3]), t.m[2][3])).text);
}

static vxk_status move_points(const void *transform, vxk_points *points)
{
    for (size_t i = 0; i < points->count; i++)
        vxk_transform_point(transform, points->positions + 3 * i, points->positions + 3 * i);
    return VXK_OK;
}

static vxk_status map_points(vxk_transform transform, int32_t from,
                             const vxk_transform_file_opts *file)
{
    vxk_status st;
    const tool_points_job job = {.input = points_path,
                                 .output = output,
                                 .ras = ras,
                                 .starts_in_fixed = (from == FROM_FIXED) != invert,
                                 .fixed = file->fixed,
                                 .moving = file->moving,
                                 .move = move_points,
                                 .user = &transform,
                                 .report = as_json ? json_object() : NULL};
    if (from == FROM_MOVING)
        TRY(vxk_transform_invert(&transform, &transform));
    TRY(tool_map_points(&job));
    if (as_json)
        tool_print_json(json_incref(job.report));
done:
    json_decref(job.report);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    vxk_transform_file_opts opts = {.struct_size = sizeof opts,
                                    .axes = ras ? VXK_AXES_RAS : VXK_AXES_LPS,
                                    .item = item,
                                    .fixed_path = fixed_path,
                                    .moving_path = moving_path};
    chain_info chain;
    vxk_image_desc fixed, moving;
    vxk_transform transform;
    int32_t from = FROM_UNSET, format_out = VXK_TRANSFORM_AUTO;

    if (!tool_parse_choice("--from", from_name, "fixed|moving", &from) ||
        !tool_parse_choice("--input-format", input_format, FORMATS, &opts.format) ||
        !tool_parse_choice("--output-format", output_format, FORMATS, &format_out))
        return EXIT_USAGE;
    if (item < 0)
        return tool_usage_error("--item is %d; it counts from 1", item);
    if (dimensions != 0 && dimensions != 2 && dimensions != 3)
        return tool_usage_error("--dimensions is %d; use 2 or 3", dimensions);
    /* Mapped points may replace their file, and a result the first transform, if read whole. */
    if (output && (points_path || !item))
        TRY(vxk_guard_allow_in_place(points_path ? points_path : operands[0], output));
    TRY(describe(fixed_path, &fixed, &opts.fixed));
    TRY(describe(moving_path, &moving, &opts.moving));
    TRY(describe_chain(operands, &opts, &chain));
    if (from == FROM_UNSET)
        from = chain.native_side;
    if (from == FROM_UNSET)
        return tool_usage_error("these formats run in opposite directions; say where the chain "
                                "starts with --from fixed or --from moving");
    TRY(read_chain(operands, &opts, from, chain.planar, &transform));
    opts.format = format_out;
    opts.dimensions = dimensions;
    if (!dimensions && chain.planar && !(opts.fixed && opts.moving))
        opts.dimensions = 2;
    if (points_path)
        return tool_exit_status(map_points(transform, from, &opts));
    if (output)
        TRY(vxk_write_transform(output, &transform, &opts));
    if (!output || as_json)
        print_matrix(&transform);
done:
    return tool_exit_status(st);
}

const command command_transform = {
    .summary = "Convert, invert or compose linear transforms, or apply them to points",
    .operands = "TRANSFORM...",
    .details =
        "Reads and writes ITK (.tfm, .txt, .mat, .h5), MNI (.xfm), FSL (.fsl, text .mat),\n"
        "FreeSurfer (.lta), AFNI (.1D), greedy, NiftyReg and plain matrices (.4x4), and reads\n"
        "elastix's files. A converted file describes the same registration in its own format's\n"
        "direction. FSL matrices, writing .lta and points in voxels need --fixed and --moving.\n"
        "Points go through the transforms in the order given, as the files' own tools take them:\n"
        "from the moving image for MNI, FSL and FreeSurfer, and else from the fixed image.\n"
        "Without -o, the result is printed. For displacement fields, see `voxkern field`.\n\n"
        "Examples: voxkern transform mr_to_us.tfm -o mr_to_us.xfm\n"
        "          voxkern transform a.tfm b.tfm --invert --points in.csv -o out.mrk.json",
    .images = "--fixed --moving",
    .operand_count = 1,
    .more_operands = true,
    .options = options,
    .run = run,
};

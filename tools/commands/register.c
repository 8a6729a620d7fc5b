#include "deformable/deformable.h"
#include "inputs/choices.h"
#include "motion.h"
#include "registration.h"

#include <stdlib.h>
#include <string.h>

static struct {
    char *output, *model, *metric, *fixed_mask, *moving_mask, *padding, *start;
    char *distance, *degrees, *sigma, *landmarks, *moving_landmarks, *resampled, *report;
    char *placement, *fill;
    int fixed_first, as_json;
    long long seed;
} flag;

#define TEXT(name, place, help, value)                                                             \
    {                                                                                              \
        name, 0, POPT_ARG_STRING, &flag.place, 0, help, value                                      \
    }
static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &flag.output, 0,
     "the transform to write: .tfm, .mat, .xfm and so on; for a field, .nii.gz, .nrrd or .mha",
     "OUT.tfm"},
    TEXT("model", model, "rigid (default), similarity, affine or deformable", "NAME"),
    TEXT("metric", metric,
         "orientation (default; any modalities), mi (MR, CT) or ncc (one modality)", "NAME"),
    TEXT(
        "placement", placement,
        "voxkern, or itk to place the images as ITK does where it differs (default: VXK_PLACEMENT)",
        "WHOSE"),
    TEXT("fixed-mask", fixed_mask, "compare only where this is not 0; on any grid", "IMAGE"),
    TEXT("moving-mask", moving_mask, "the same, for MOVING", "IMAGE"),
    TEXT("padding", padding,
         "voxels without data, beside NaN: zero (default; also a scanner's filler), none, or those "
         "below a number",
         "WHICH"),
    TEXT("start", start, "headers (default), centres, landmarks, or a transform file", "WHERE"),
    TEXT("search-distance", distance,
         "how far to search; 0 for not at all (default: half the smaller image's diagonal)", "MM"),
    TEXT("search-degrees", degrees, "how far to turn; 180 for all rotations (default: 35)", "DEG"),
    TEXT("sigma", sigma, "the blur of the finest level (default: a voxel)", "MM"),
    {"seed", 0, POPT_ARG_LONGLONG, &flag.seed, 0, "for the samples and the search", "N"},
    TEXT("landmarks", landmarks,
         "print the error at these pairs of points, each with MOVING's first", "FILE"),
    {"fixed-first", 0, POPT_ARG_NONE, &flag.fixed_first, 0, "each pair has FIXED's point first",
     NULL},
    TEXT("moving-landmarks", moving_landmarks,
         "MOVING's points, if --landmarks holds FIXED's alone", "FILE"),
    TEXT("resampled", resampled, "also write MOVING on the grid of FIXED", "IMAGE"),
    TEXT("fill", fill, "the value in that where MOVING ends (default: MOVING's background)", "V"),
    TEXT("report", report, "also write a picture of before and after", "OUT.png"),
    {"json", 0, POPT_ARG_NONE, &flag.as_json, 0, "print the result as JSON", NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, motion_options, 0, NULL, NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, deformable_options, 0, "With --model deformable:", NULL},
    POPT_TABLEEND};

static bool starts_at(const char *keyword)
{
    return flag.start && !strcmp(flag.start, keyword);
}

static bool is_deformable(void)
{
    return flag.model && !strcmp(flag.model, "deformable");
}

/* The API takes 0 as its default and a negative range as none; here 0 is none. */
static bool parse_range(const char *name, const char *text, double *value)
{
    if (!tool_parse_numbers(name, text, 1, 1, value, NULL))
        return false;
    if (*value < 0)
        return tool_refuse("%s is %g; give 0 or more", name, *value);
    *value = text && *value == 0 ? -1 : *value;
    return true;
}

static bool parse_padding(vxk_register_opts *o)
{
    if (flag.padding && strpbrk(flag.padding, "0123456789")) {
        o->padding = VXK_PADDING_BELOW;
        return tool_parse_numbers("--padding", flag.padding, 1, 1, &o->threshold, NULL);
    }
    return tool_parse_choice("--padding", flag.padding, "zero|none", &o->padding);
}

static struct {
    int32_t placement;
    double fill;
} parsed;

static bool parse_reading(void)
{
    int32_t whose = -1;
    if (!tool_parse_choice("--placement", flag.placement, "voxkern|itk", &whose))
        return false;
    parsed.placement = whose < 0 ? VXK_PLACEMENT_FOR_TRANSFORM : VXK_PLACEMENT_VOXKERN + whose;
    return true;
}

static bool parse_flags(vxk_register_opts *o)
{
    if (flag.fill && !flag.resampled)
        return tool_refuse("--fill goes with --resampled");
    if (!tool_parse_fill(flag.fill, &parsed.fill))
        return false;
    if (tool_all_frames() && (flag.report || flag.landmarks || is_deformable()))
        return tool_refuse("--report, --landmarks and --model deformable are for one pair, so not "
                           "for --all-frames");
    if (!motion_parse(flag.output, flag.resampled))
        return false;
    if (tool_all_frames())
        o->metric = VXK_MOTION_METRIC;
    else if (!flag.output)
        return tool_refuse("name the transform to write, as in -o out.tfm");
    if (!flag.landmarks && (starts_at("landmarks") || flag.moving_landmarks || flag.fixed_first))
        return tool_refuse("give the points with --landmarks");
    if (!tool_parse_numbers("--sigma", flag.sigma, 1, 1, &o->finest_sigma, NULL))
        return false;
    if (flag.sigma && o->finest_sigma <= 0)
        return tool_refuse("--sigma is '%s'; give a number above 0", flag.sigma);
    o->seed = (uint64_t)flag.seed;
    o->align_centres = starts_at("centres") || starts_at("centers");
    return tool_parse_choice("--model", flag.model, "rigid|similarity|affine|deformable",
                             &o->model) &&
           deformable_parse(is_deformable()) &&
           tool_parse_choice("--metric", flag.metric, "orientation|mi|ncc", &o->metric) &&
           parse_padding(o) && parse_reading() &&
           parse_range("--search-distance", flag.distance, &o->search_distance) &&
           parse_range("--search-degrees", flag.degrees, &o->search_degrees);
}

static vxk_status check_outputs(void)
{
    vxk_status st = VXK_OK;
    if (!tool_all_frames())
        TRY(vxk_check_output(flag.output));
    if (flag.resampled)
        TRY(vxk_check_image_output(flag.resampled));
    if (flag.report)
        TRY(vxk_check_output(flag.report));
done:
    return st;
}

/* `path` may be NULL. */
static vxk_status read_input(const char *path, vxk_image **image)
{
    vxk_read_opts o = tool_read_options(path);
    o.placement = parsed.placement;
    return path ? vxk_read_image(NULL, path, &o, image) : VXK_OK;
}

/* With --all-frames MOVING is only described, since it streams through later. */
static vxk_status read_operands(const char *const *paths, registration *r, vxk_image_desc *moving)
{
    vxk_status st;
    if (tool_all_frames())
        return motion_read_operands(paths, parsed.placement, &r->fixed, moving);
    TRY(read_input(paths[0], &r->fixed));
    TRY(read_input(paths[1], &r->moving));
    *moving = vxk_image_describe(r->moving);
done:
    return st;
}

static vxk_status read_landmarks(const vxk_transform_file_opts *images, vxk_points *files[2],
                                 point_pairs *pairs)
{
    vxk_status st;
    const bool fixed_first = flag.fixed_first || flag.moving_landmarks;
    vxk_points_file_opts o = {.struct_size = sizeof o,
                              .image = fixed_first ? images->fixed : images->moving,
                              .partner_image = fixed_first ? images->moving : images->fixed};
    TRY(vxk_read_points(flag.landmarks, &o, &files[0]));
    const vxk_points *first = files[0];
    if (flag.moving_landmarks) {
        o.image = images->moving;
        TRY(vxk_read_points(flag.moving_landmarks, &o, &files[1]));
        *pairs = (point_pairs){first->count, first->positions, files[1]->positions};
        if (files[1]->count == first->count)
            return VXK_OK;
        vxk_set_error("%s has %zu points, but %s has %zu", flag.landmarks, first->count,
                      flag.moving_landmarks, files[1]->count);
    } else {
        *pairs = (point_pairs){first->count, flag.fixed_first ? first->positions : first->partners,
                               flag.fixed_first ? first->partners : first->positions};
        if (first->partners)
            return VXK_OK;
        vxk_set_error("%s holds single points, not pairs; give the others with --moving-landmarks",
                      flag.landmarks);
    }
    st = VXK_ERR_FORMAT;
done:
    return st;
}

static vxk_status read_start(const registration *r, const vxk_transform_file_opts *file,
                             vxk_register_opts *o, vxk_transform *start)
{
    if (!flag.start || o->align_centres || starts_at("headers"))
        return VXK_OK;
    o->start = start;
    if (starts_at("landmarks"))
        return vxk_transform_fit(VXK_MODEL_RIGID, r->landmarks.fixed, r->landmarks.moving,
                                 r->landmarks.count, start);
    return vxk_read_transform(flag.start, file, start);
}

static vxk_status write_resampled(const registration *r)
{
    vxk_status st;
    vxk_image *out = NULL;
    const vxk_resample_opts o = {.struct_size = sizeof o,
                                 .check_rounding = 1,
                                 .fill = flag.fill ? parsed.fill : r->result.background};
    TRY(vxk_image_create_like(NULL, r->fixed, (vxk_type)vxk_image_describe(r->moving).type, &out));
    TRY(vxk_resample(r->ctx, out, r->moving, &r->result.transform, &o));
    const vxk_write_opts as_read = {.struct_size = sizeof as_read, .placement = parsed.placement};
    st = vxk_write_image(flag.resampled, out, &as_read);
done:
    vxk_image_release(out);
    return st;
}

static int run_deformable(const registration *r, const vxk_register_opts *o)
{
    return deformable_run(&(deformable_job){.ctx = r->ctx,
                                            .fixed = r->fixed,
                                            .moving = r->moving,
                                            .landmarks = r->landmarks,
                                            .linear = *o,
                                            .output = flag.output,
                                            .resampled = flag.resampled,
                                            .report = flag.report,
                                            .fill = flag.fill ? &parsed.fill : NULL,
                                            .placement = parsed.placement,
                                            .as_json = flag.as_json});
}

static vxk_status run_linear(registration *r, const vxk_register_opts *o,
                             const vxk_transform_file_opts *file)
{
    vxk_status st;
    TRY(registration_run(r, *o));
    TRY(vxk_write_transform(flag.output, &r->result.transform, file));
    if (flag.resampled)
        TRY(write_resampled(r));
    if (flag.report)
        TRY(registration_write_report(r, flag.report));
done:
    return st;
}

static int run_motion(const registration *r, const vxk_register_opts *o,
                      const vxk_transform_file_opts *file)
{
    return motion_run(&(motion_request){.ctx = r->ctx,
                                        .fixed_path = file->fixed_path,
                                        .moving_path = file->moving_path,
                                        .fixed = r->fixed,
                                        .transforms = flag.output,
                                        .corrected = flag.resampled,
                                        .opts = *o,
                                        .transform_file = file,
                                        .fill = flag.fill ? &parsed.fill : NULL,
                                        .placement = parsed.placement,
                                        .as_json = flag.as_json});
}

static int run(const char *const *paths)
{
    vxk_register_opts o = {0};
    if (!parse_flags(&o))
        return EXIT_USAGE;

    vxk_status st;
    int status = EXIT_FAILURE;
    registration r = {0};
    vxk_image *masks[2] = {NULL, NULL};
    vxk_points *point_files[2] = {NULL, NULL};
    vxk_transform start;
    vxk_image_desc moving;
    TRY(check_outputs());
    TRY(read_operands(paths, &r, &moving));
    TRY(read_input(flag.fixed_mask, &masks[0]));
    TRY(read_input(flag.moving_mask, &masks[1]));
    o.fixed_mask = masks[0];
    o.moving_mask = masks[1];
    const vxk_image_desc fixed = vxk_image_describe(r.fixed);
    const vxk_transform_file_opts file = {.struct_size = sizeof file,
                                          .fixed = &fixed,
                                          .moving = &moving,
                                          .fixed_path = paths[0],
                                          .moving_path = paths[1]};
    if (!is_deformable() && !tool_all_frames())
        TRY(vxk_check_transform_output(flag.output, &file));
    if (flag.landmarks)
        TRY(read_landmarks(&file, point_files, &r.landmarks));
    TRY(read_start(&r, &file, &o, &start));

    TRY(tool_open(&r.ctx));
    if (tool_all_frames()) {
        status = run_motion(&r, &o, &file);
    } else if (is_deformable()) {
        status = run_deformable(&r, &o);
    } else {
        TRY(run_linear(&r, &o, &file));
        status = registration_print(&r, flag.as_json);
    }
done:
    if (st != VXK_OK)
        status = tool_exit_status(st);
    for (int i = 0; i < 2; i++) {
        vxk_image_release(masks[i]);
        vxk_points_release(point_files[i]);
    }
    vxk_image_release(r.fixed);
    vxk_image_release(r.moving);
    vxk_context_release(r.ctx);
    return status;
}

const command command_register = {
    .summary = "Find the transform that aligns MOVING with FIXED",
    .operands = "FIXED MOVING -o OUT.tfm",
    .details =
        "The transform takes points of FIXED to points of MOVING, as in ITK. The exit status\n"
        "is 3 if the result is doubtful; the outputs are written all the same.\n\n"
        "--all-frames corrects motion: it aligns every frame of MOVING, by ncc unless --metric\n"
        "is given, and -o becomes OUT_0000.tfm and so on. With one file, FIXED is its --frame.\n\n"
        "Examples:\n  voxkern register us.nii.gz flair.nii.gz -o out.tfm --report out.png\n"
        "  voxkern register bold.nii --all-frames --resampled still.nii --motion motion.csv\n"
        "  voxkern register exhale.nii.gz inhale.nii.gz --model deformable -o field.nii.gz",
    .images = "FIXED MOVING --fixed-mask --moving-mask --fixed-labels --moving-labels",
    .series = "MOVING",
    .series_alone = true,
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* The flags of a deformable registration, and the files that it reads and writes. */
#include "inputs/choices.h"
#include "outcome.h"

#include <stdlib.h>

static struct {
    char *linear, *preset, *smoothness, *spacing, *inverse, *jacobian;
    char *fixed_labels, *moving_labels, *points, *moved_points;
} flag;

#define TEXT(name, place, help, value)                                                             \
    {                                                                                              \
        name, 0, POPT_ARG_STRING, &flag.place, 0, help, value                                      \
    }
struct poptOption deformable_options[] = {
    TEXT("preset", preset, "default (one modality), multimodal or ultrasound", "NAME"),
    TEXT("linear", linear,
         "the stage that comes first: affine (default), rigid (default for ultrasound), or none, "
         "for a body that lay still",
         "NAME"),
    TEXT("smoothness", smoothness, "above 1 for a stiffer field, below for a freer one", "FACTOR"),
    TEXT("finest-spacing", spacing, "the voxel side of the last level (default: the images')",
         "MM"),
    TEXT("inverse-field", inverse, "also write the inverse, on the grid of MOVING", "FILE"),
    TEXT("jacobian", jacobian, "also write the Jacobian's determinant", "IMAGE"),
    TEXT("fixed-labels", fixed_labels, "print the overlap of these labels with the next", "IMAGE"),
    TEXT("moving-labels", moving_labels, "the labels of MOVING", "IMAGE"),
    TEXT("points", points, "points of FIXED, to take to MOVING", "FILE"),
    TEXT("moved-points", moved_points, "where to write those", "OUT.csv"),
    POPT_TABLEEND};

static vxk_deformable_opts parsed;

static bool parse_positive(const char *name, const char *text, double *value)
{
    if (!tool_parse_numbers(name, text, 1, 1, value, NULL))
        return false;
    return !text || *value > 0 || tool_refuse("%s is '%s'; give a number above 0", name, text);
}

bool deformable_parse(bool is_deformable)
{
    for (const struct poptOption *o = deformable_options; o->longName && !is_deformable; o++)
        if (*(char **)o->arg)
            return tool_refuse("--%s goes with --model deformable", o->longName);
    if (!flag.fixed_labels != !flag.moving_labels)
        return tool_refuse("give both --fixed-labels and --moving-labels");
    if (!flag.points != !flag.moved_points)
        return tool_refuse("give both --points and --moved-points");
    int32_t stage = -1;
    if (!tool_parse_choice("--linear", flag.linear, "none|rigid|affine", &stage))
        return false;
    parsed.linear = VXK_LINEAR_NONE + stage;
    return tool_parse_choice("--preset", flag.preset, "default|multimodal|ultrasound",
                             &parsed.preset) &&
           parse_positive("--smoothness", flag.smoothness, &parsed.smoothness) &&
           parse_positive("--finest-spacing", flag.spacing, &parsed.finest_spacing);
}

static vxk_status check_outputs(const deformable_job *job)
{
    vxk_status st;
    TRY(vxk_check_field_output(job->output));
    if (flag.inverse)
        TRY(vxk_check_field_output(flag.inverse));
    if (flag.jacobian)
        TRY(vxk_check_image_output(flag.jacobian));
    if (flag.moved_points)
        TRY(vxk_check_output(flag.moved_points));
done:
    return st;
}

/* The inputs that only this model has. */
typedef struct extras {
    vxk_image *labels[2];
    vxk_points *points;
} extras;

static vxk_status read_extras(deformable_outcome *outcome, extras *read)
{
    vxk_status st = VXK_OK;
    const deformable_job *job = outcome->job;
    const char *const paths[2] = {flag.fixed_labels, flag.moving_labels};
    for (int i = 0; i < 2 && paths[i]; i++) {
        vxk_read_opts o = tool_read_options(paths[i]);
        o.placement = job->placement;
        TRY(vxk_read_image(NULL, paths[i], &o, &read->labels[i]));
    }
    if (flag.fixed_labels)
        TRY(labels_list(job->ctx, flag.fixed_labels, read->labels[0], &outcome->labels));
    const vxk_image_desc fixed = vxk_image_describe(job->fixed);
    const vxk_points_file_opts o = {.struct_size = sizeof o, .image = &fixed};
    if (flag.points)
        TRY(vxk_read_points(flag.points, &o, &read->points));
done:
    return st;
}

static vxk_status find_field(deformable_outcome *outcome)
{
    const deformable_job *job = outcome->job;
    vxk_register_opts linear = job->linear;
    linear.struct_size = sizeof linear;
    vxk_deformable_opts o = parsed;
    o.struct_size = sizeof o;
    o.fixed_mask = linear.fixed_mask;
    o.moving_mask = linear.moving_mask;
    o.start = linear.start;
    o.linear_opts = &linear;
    o.progress = tool_progress;
    o.progress_user = "registering";
    outcome->result.struct_size = sizeof outcome->result;
    const double start = tool_seconds();
    const vxk_status st = vxk_register_deformable(job->ctx, job->fixed, job->moving, &o,
                                                  &outcome->field, &outcome->result);
    outcome->seconds = tool_seconds() - start;
    return st;
}

static vxk_status write_inverse(deformable_outcome *outcome, const vxk_write_opts *as_read)
{
    vxk_status st;
    vxk_field *inverse = NULL;
    vxk_image_desc desc = vxk_image_describe(outcome->job->moving);
    desc.type = VXK_F32;
    outcome->has_inverse = true;
    outcome->inverse.struct_size = sizeof outcome->inverse;
    TRY(vxk_field_create(NULL, &desc, vxk_field_dimension(outcome->field), &inverse));
    TRY(vxk_field_invert(outcome->job->ctx, inverse, outcome->field, NULL, &outcome->inverse));
    st = vxk_write_field(flag.inverse, inverse, as_read);
done:
    vxk_field_release(inverse);
    return st;
}

static vxk_status write_resampled(const deformable_outcome *outcome, const vxk_write_opts *as_read)
{
    vxk_status st;
    const deformable_job *job = outcome->job;
    vxk_image *out = NULL;
    const vxk_resample_opts o = {.struct_size = sizeof o,
                                 .check_rounding = 1,
                                 .fill = job->fill ? *job->fill : outcome->result.background};
    const vxk_image *parts[3];
    for (int32_t a = 0; a < 3; a++)
        parts[a] = vxk_field_component(outcome->field, a);
    const vxk_type type = (vxk_type)vxk_image_describe(job->moving).type;
    TRY(vxk_image_create_like(NULL, job->fixed, type, &out));
    TRY(vxk_resample_field(job->ctx, out, job->moving, parts, NULL, &o));
    st = vxk_write_image(job->resampled, out, as_read);
done:
    vxk_image_release(out);
    return st;
}

static vxk_status write_points(const vxk_field *field, const vxk_points *points)
{
    const vxk_points moved = {.struct_size = sizeof moved,
                              .count = points->count,
                              .positions = points->positions,
                              .labels = points->labels};
    const vxk_status st =
        vxk_field_map_points(field, moved.positions, (int64_t)moved.count, moved.positions);
    return st == VXK_OK ? vxk_write_points(flag.moved_points, &moved, NULL) : st;
}

static vxk_status measure_landmarks(deformable_outcome *outcome)
{
    const point_pairs *pairs = &outcome->job->landmarks;
    double *mapped = calloc(pairs->count, sizeof(double[3]));
    if (!mapped) {
        vxk_set_error("out of host memory for %zu landmarks", pairs->count);
        return VXK_ERR_MEMORY;
    }
    const vxk_status st =
        vxk_field_map_points(outcome->field, pairs->fixed, (int64_t)pairs->count, mapped);
    const vxk_transform still = vxk_transform_identity();
    outcome->errors[0] = registration_errors(pairs, &still);
    outcome->errors[1] =
        registration_errors(&(point_pairs){pairs->count, mapped, pairs->moving}, &still);
    free(mapped);
    return st;
}

static vxk_status write_outputs(deformable_outcome *outcome, const extras *read)
{
    vxk_status st;
    const deformable_job *job = outcome->job;
    const vxk_write_opts as_read = {.struct_size = sizeof as_read, .placement = job->placement};
    TRY(vxk_write_field(job->output, outcome->field, &as_read));
    if (flag.inverse)
        TRY(write_inverse(outcome, &as_read));
    if (job->resampled)
        TRY(write_resampled(outcome, &as_read));
    if (read->points)
        TRY(write_points(outcome->field, read->points));
    if (flag.jacobian || job->report) {
        TRY(vxk_image_create_like(NULL, job->fixed, VXK_F32, &outcome->jacobian));
        TRY(vxk_field_jacobian(job->ctx, outcome->jacobian, outcome->field));
    }
    if (flag.jacobian)
        TRY(vxk_write_image(flag.jacobian, outcome->jacobian, &as_read));
    if (job->report)
        TRY(deformable_write_picture(outcome, job->report));
done:
    return st;
}

int deformable_run(const deformable_job *job)
{
    vxk_status st;
    deformable_outcome outcome = {.job = job};
    extras read = {0};
    TRY(check_outputs(job));
    TRY(read_extras(&outcome, &read));
    TRY(find_field(&outcome));
    TRY(write_outputs(&outcome, &read));
    if (job->landmarks.count)
        TRY(measure_landmarks(&outcome));
    for (int after = 0; after < 2 && outcome.labels.count; after++)
        TRY(labels_compare(job->ctx, read.labels[0], read.labels[1], after ? outcome.field : NULL,
                           &outcome.labels));
done:;
    const int status = st == VXK_OK ? deformable_print(&outcome) : tool_exit_status(st);
    vxk_field_release(outcome.field);
    vxk_image_release(outcome.jacobian);
    free(outcome.labels.rows);
    vxk_image_release(read.labels[0]);
    vxk_image_release(read.labels[1]);
    vxk_points_release(read.points);
    return status;
}

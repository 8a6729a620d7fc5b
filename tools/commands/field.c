/* voxkern field: makes one field of a chain, inverts it, measures it, or maps points through it. */
#include "../inputs/choices.h"
#include "../inputs/steps.h"
#include "../points.h"
#include "../resampling.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static grid_flags regridding;
static char *output, *jacobian_path, *points_path, *fixed_path, *moving_path;
static char *smooth_flag, *tolerance_flag, *placement_flag;
static int invert, exponentiate, ras, as_json;

static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0, "write the field, or the mapped points", "OUT"},
    {"jacobian", 0, POPT_ARG_STRING, &jacobian_path, 0, "write its Jacobian determinant", "IMAGE"},
    {"points", 0, POPT_ARG_STRING, &points_path, 0, "map these: .csv, .tag, .mrk.json, .fcsv", "P"},
    {"ras", 0, POPT_ARG_NONE, &ras, 0, "tables of points, and those printed, are RAS", NULL},
    {"fixed", 0, POPT_ARG_STRING, &fixed_path, 0,
     "the grid of the field (default: that of the first STEP)", "IMAGE"},
    {"smooth", 0, POPT_ARG_STRING, &smooth_flag, 0, "blur it by this sigma, in millimetres",
     "S[,S,S]"},
    {"exponentiate", 0, POPT_ARG_NONE, &exponentiate, 0, "take it for a velocity, and follow that",
     NULL},
    {"invert", 0, POPT_ARG_NONE, &invert, 0, "invert it", NULL},
    {"moving", 0, POPT_ARG_STRING, &moving_path, 0,
     "the grid of the inverse (default: that of the field)", "IMAGE"},
    {"tolerance", 0, POPT_ARG_STRING, &tolerance_flag, 0,
     "of the inverse, in millimetres (default: 1/1000 of the finest spacing)", "MM"},
    GRID_OPTIONS(regridding),
    PLACEMENT_OPTION(placement_flag),
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    POPT_TABLEEND,
};

typedef struct job {
    grid_choices regrid;
    vxk_gaussian_opts blur;
    vxk_invert_opts inversion;
    int32_t placement;
    tool_steps steps;
    vxk_image_desc fixed, moving;
    vxk_context *ctx;
    vxk_chain *chain;
    vxk_field *field; /* The result so far. */
    json_t *report;
    bool doubtful;
} job;

static const char *grid_path(const job *j)
{
    return fixed_path ? fixed_path : j->steps.first_field;
}

static bool changes_mapping(void)
{
    return smooth_flag || exponentiate || invert;
}

/* Points alone go through the chain itself, on the host. */
static bool needs_field(void)
{
    return !points_path || jacobian_path || changes_mapping();
}

static bool parse(job *j)
{
    j->blur = (vxk_gaussian_opts){.struct_size = sizeof j->blur, .units = VXK_UNITS_WORLD};
    j->inversion.struct_size = sizeof j->inversion;
    if (!grid_parse(&regridding, &j->regrid) ||
        !tool_parse_axes("--smooth", smooth_flag, j->blur.sigma) ||
        !tool_parse_numbers("--tolerance", tolerance_flag, 1, 1, &j->inversion.tolerance, NULL) ||
        !tool_parse_placement(placement_flag, false, &j->placement))
        return false;
    if (tolerance_flag && !invert)
        return tool_refuse("--tolerance needs --invert");
    if (tolerance_flag && j->inversion.tolerance <= 0)
        return tool_refuse("--tolerance is %s; use a length above 0", tolerance_flag);
    if (!needs_field() && grid_is_chosen(&regridding))
        return tool_refuse("points need no grid, so they take no --spacing or --size");
    return true;
}

static vxk_status read_inputs(job *j)
{
    vxk_status st = VXK_OK;
    vxk_transform_file_opts ends = {
        .struct_size = sizeof ends, .fixed_path = grid_path(j), .moving_path = moving_path};
    if (grid_path(j)) {
        TRY(tool_describe(grid_path(j), j->placement, &j->fixed, NULL));
        ends.fixed = &j->fixed;
    }
    j->moving = j->fixed;
    if (moving_path) {
        TRY(tool_describe(moving_path, j->placement, &j->moving, NULL));
        ends.moving = &j->moving;
    }
    if (needs_field())
        TRY(tool_open(&j->ctx));
    const vxk_read_opts as = {.type = needs_field() ? VXK_F32 : 0, .placement = j->placement};
    st = tool_steps_read(j->ctx, &j->steps, &ends, &as, &j->chain);
done:
    return st;
}

/* --spacing and --size are for the grid of the result. */
static vxk_status create_field(const job *j, vxk_image_desc grid, bool is_result, int32_t dimension,
                               vxk_field **field)
{
    grid.type = VXK_F32;
    const vxk_status st = is_result ? grid_apply(&j->regrid, &grid) : VXK_OK;
    return st == VXK_OK ? vxk_field_create(j->ctx, &grid, dimension, field) : st;
}

typedef struct folding {
    double least, greatest;
    int64_t nodes, folded, not_finite;
} folding;

/* And writes it, if that is asked for. */
static vxk_status measure_jacobian(const job *j, folding *found)
{
    vxk_status st;
    vxk_image *jacobian = NULL;
    vxk_mapping map = {0};
    TRY(vxk_image_create_like(j->ctx, vxk_field_component(j->field, 0), VXK_F32, &jacobian));
    TRY(vxk_field_jacobian(j->ctx, jacobian, j->field));
    TRY(vxk_image_map(jacobian, VXK_READ, &map));
    const vxk_image_desc desc = vxk_image_describe(jacobian);
    *found = (folding){
        .least = NAN, .greatest = NAN, .nodes = desc.size[0] * desc.size[1] * desc.size[2]};
    for (int64_t i = 0; i < found->nodes; i++) {
        const double value = ((const float *)map.pixels)[i];
        if (!isfinite(value)) {
            found->not_finite++;
            continue;
        }
        found->least = fmin(found->least, value);
        found->greatest = fmax(found->greatest, value);
        found->folded += value <= 0;
    }
    const vxk_write_opts write = {.struct_size = sizeof write, .placement = j->placement};
    if (jacobian_path)
        st = vxk_write_image(jacobian_path, jacobian, &write);
done:
    vxk_image_unmap(&map);
    vxk_image_release(jacobian);
    return st;
}

/* JSON has no NaN or infinity. */
static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static vxk_status report_jacobian(const job *j)
{
    folding f;
    const vxk_status st = measure_jacobian(j, &f);
    if (st != VXK_OK)
        return st;
    fprintf(stderr,
            "the Jacobian runs from %.4g to %.4g, and is not positive at %" PRId64 " of %" PRId64
            " nodes\n",
            f.least, f.greatest, f.folded, f.nodes);
    if (f.not_finite)
        vxk_log(VXK_LOG_WARNINGS, "the field is not finite at or beside %" PRId64 " nodes",
                f.not_finite);
    json_object_set_new(j->report, "jacobian",
                        json_pack("{s:o, s:o, s:I, s:I, s:I}", "min", number_or_null(f.least),
                                  "max", number_or_null(f.greatest), "nodes", (json_int_t)f.nodes,
                                  "folded", (json_int_t)f.folded, "not_finite",
                                  (json_int_t)f.not_finite));
    return VXK_OK;
}

static void report_inverse(job *j, const vxk_invert_result *r)
{
    j->doubtful = r->folded || r->unsolved || isnan(r->max_residual);
    if (isfinite(r->max_residual))
        fprintf(stderr,
                "the inverse holds to %s, but for %" PRId64 " nodes that lead outside the field\n",
                tool_length(r->max_residual).text, r->outside);
    json_object_set_new(j->report, "inverse",
                        json_pack("{s:o, s:o, s:I, s:I, s:I, s:b}", "max_residual",
                                  number_or_null(r->max_residual), "mean_residual",
                                  number_or_null(r->mean_residual), "unsolved",
                                  (json_int_t)r->unsolved, "outside", (json_int_t)r->outside,
                                  "folded", (json_int_t)r->folded, "doubtful", j->doubtful));
}

static vxk_status replace_by_inverse(job *j)
{
    vxk_status st;
    vxk_field *inverse = NULL;
    vxk_invert_result result = {.struct_size = sizeof result};
    TRY(create_field(j, j->moving, true, vxk_field_dimension(j->field), &inverse));
    TRY(vxk_field_invert(j->ctx, inverse, j->field, &j->inversion, &result));
    report_inverse(j, &result);
    vxk_field_release(j->field);
    j->field = vxk_field_retain(inverse);
done:
    vxk_field_release(inverse);
    return st;
}

static vxk_status make_field(job *j)
{
    vxk_status st;
    const bool planar = j->steps.planar && j->fixed.size[2] == 1;
    TRY(create_field(j, j->fixed, !invert, planar ? 2 : 3, &j->field));
    TRY(vxk_field_from_chain(j->ctx, j->field, j->chain));
    if (smooth_flag)
        TRY(vxk_field_smooth(j->ctx, j->field, j->field, &j->blur));
    if (exponentiate)
        TRY(vxk_field_exponentiate(j->ctx, j->field, j->field, NULL));
    if (invert)
        TRY(replace_by_inverse(j));
    st = report_jacobian(j);
done:
    return st;
}

static vxk_status move_points(const void *user, vxk_points *points)
{
    const job *j = user;
    const int64_t count = (int64_t)points->count;
    if (changes_mapping())
        return vxk_field_map_points(j->field, points->positions, count, points->positions);
    return vxk_chain_map_points(j->chain, points->positions, count, points->positions);
}

static vxk_status write_result(const job *j)
{
    const vxk_write_opts write = {.struct_size = sizeof write, .placement = j->placement};
    if (!points_path)
        return output ? vxk_write_field(output, j->field, &write) : VXK_OK;
    const tool_points_job points = {.input = points_path,
                                    .output = output,
                                    .ras = ras,
                                    .starts_in_fixed = !invert,
                                    .fixed = fixed_path ? &j->fixed : NULL,
                                    .moving = moving_path ? &j->moving : NULL,
                                    .move = move_points,
                                    .user = j,
                                    .report = as_json ? j->report : NULL};
    return tool_map_points(&points);
}

static int run(const char *const *operands)
{
    vxk_status st;
    job j = {0};
    if (!parse(&j))
        return EXIT_USAGE;
    if (output && points_path)
        TRY(vxk_guard_allow_in_place(points_path, output));
    TRY(tool_steps_identify(operands, &j.steps));
    if (needs_field() && !grid_path(&j))
        return tool_usage_error("the first STEP is linear, so give the field a grid with --fixed");
    tool_parse_placement(placement_flag, j.steps.from_itk, &j.placement);
    if (output && !points_path)
        TRY(vxk_check_field_output(output));
    if (jacobian_path)
        TRY(vxk_check_image_output(jacobian_path));

    j.report = json_object();
    TRY(read_inputs(&j));
    if (needs_field())
        TRY(make_field(&j));
    TRY(write_result(&j));
    if (as_json)
        tool_print_json(json_incref(j.report));
done:
    json_decref(j.report);
    vxk_field_release(j.field);
    vxk_chain_release(j.chain);
    vxk_context_release(j.ctx);
    return st == VXK_OK && j.doubtful ? EXIT_DOUBTFUL : tool_exit_status(st);
}

const command command_field = {
    .summary = "Compose, invert or measure displacement fields, or apply them to points",
    .operands = "STEP...",
    .details =
        "Each STEP is a field or a linear transform, or inverse:FILE for the inverse of a linear\n"
        "one. A point of the fixed image passes them in the order given, as with ANTs' -t. They\n"
        "become one field, which is then smoothed, exponentiated and inverted as asked, in that\n"
        "order. The outputs are of the result. The exit status is 3 if an inverse is doubtful.\n\n"
        "Examples: voxkern field warp.nii.gz --jacobian volumes.nii.gz\n"
        "          voxkern field warp.nii.gz affine.mat --invert --moving mr.nii -o back.nii.gz\n"
        "          voxkern field warp.nii.gz affine.mat --points fixed.csv -o moving.csv",
    .images = "--fixed --moving",
    .operand_count = 1,
    .more_operands = true,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* FDK's plan, and its work on one batch of views: weigh, filter, back-project. */
#include "common/runtime/pool.h"
#include "fdk.h"

enum {
    SMALL_RESULT_BYTES = 32 << 10 /* Room for the probe's table, or for a range. */
};

/* A scan that only drifts, so that every view sees the whole volume, is taken for a circle. */
static vxk_status find_helix(vxki_fdk_plan *plan)
{
    const char *obstacle;
    const double rows = vxki_rows_travelled(&plan->measured);
    if (rows == 0)
        return VXK_OK;
    const vxk_status st = vxki_helix_create(&plan->measured, &plan->helix, &obstacle);
    if (st != VXK_OK)
        return st;
    if (obstacle && !plan->has_odd_geometry) {
        vxk_log(VXK_LOG_WARNINGS,
                "the scan moves along the rotation axis by %.0f detector rows, but is not helical, "
                "since %s; FDK takes "
                "it for a circle about y, so voxels that some views miss come out wrong; use SART",
                ceil(rows), obstacle);
        plan->has_odd_geometry = true;
    }
    if (obstacle || vxki_helix_keeps_volume_in_view(&plan->helix, &plan->measured))
        vxki_helix_release(&plan->helix);
    return VXK_OK;
}

vxk_status vxki_fdk_plan_create(const char *caller, const vxk_image_desc *volume,
                                const vxk_image_desc *stack, const vxk_scan *scan,
                                const vxk_fdk_opts *opts, vxki_fdk_plan *plan)
{
    vxk_status st;
    *plan = (vxki_fdk_plan){.caller = caller, .volume = *volume, .stack = *stack};
    vxk_fdk_opts *o = &plan->opts;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(volume->type == VXK_F32, VXK_ERR_ARG, "%s: dst is %s, but must be f32", caller,
                 vxk_type_name((vxk_type)volume->type));
    VXKI_TRY(vxki_check_ramp(caller, o->window, o->row_ends, &o->cutoff));
    VXKI_REQUIRE(!o->reserved2, VXK_ERR_ARG, "%s: the option reserved2 is %d; leave it 0", caller,
                 o->reserved2);
    VXKI_REQUIRE(o->more_count < VXK_MAX_BLOCK_DEVICES && (o->more_contexts || !o->more_count),
                 VXK_ERR_ARG, "%s: more_count is %zu; give up to %d contexts in more_contexts",
                 caller, o->more_count, VXK_MAX_BLOCK_DEVICES - 1);
    VXKI_TRY(vxki_cone_init(caller, &plan->measured, scan, volume, stack, NULL));
    plan->cone = plan->measured;
    if (scan->detector_radius > 0)
        VXKI_TRY(vxki_flat_cone_create(caller, &plan->measured, &plan->cone, &plan->flat_scan));
    plan->lattice = vxki_probe_lattice(stack->size, plan->cone.transposed);
    plan->has_odd_geometry = vxki_warn_of_geometry(&plan->measured, stack, VXKI_USE_FDK);
    VXKI_TRY(find_helix(plan));
    VXKI_TRY(vxki_fdk_weigh_orbit(plan, NULL));
    plan->rows = vxki_rows_in_use(&plan->cone, VXKI_FILTERED_ROW_BLOCK);
    if (plan->helix.views && !plan->has_odd_geometry)
        st = vxki_warn_of_helix_gaps(&plan->helix, &plan->measured);
done:
    return st;
}

void vxki_fdk_plan_release(vxki_fdk_plan *plan)
{
    free(plan->weights);
    plan->weights = NULL;
    vxki_helix_release(&plan->helix);
    vxk_scan_release(plan->flat_scan);
    plan->flat_scan = NULL;
}

vxk_status vxki_fdk_budget(vxk_context *ctx, const vxki_fdk_plan *plan, uint64_t *bytes)
{
    const vxk_status st = vxki_available_bytes(ctx, bytes);
    *bytes = plan->opts.device_bytes ? VXKI_MIN(plan->opts.device_bytes, *bytes) : *bytes / 4 * 3;
    return st;
}

static bool converts_views(const vxki_fdk_plan *plan)
{
    return plan->opts.counts || plan->stack.type != VXK_F32;
}

static uint64_t float_view_bytes(const vxki_fdk_plan *plan)
{
    return (uint64_t)(plan->stack.size[0] * plan->stack.size[1]) * sizeof(float);
}

static vxki_row_filter_spec filter_spec(const vxki_fdk_plan *plan, bool hilbert)
{
    return (vxki_row_filter_spec){.window = (vxk_ramp_window)plan->opts.window,
                                  .cutoff = plan->opts.cutoff,
                                  .gain = 1,
                                  .hilbert = hilbert,
                                  .extends = plan->opts.row_ends == VXK_ROW_ENDS_EXTENDED,
                                  .inputs = plan->cone.pixels[1],
                                  .outputs = plan->filtered.pixels[1],
                                  .lead = plan->lead};
}

static bool needs_hilbert(const vxki_fdk_plan *plan)
{
    return plan->helix.views && plan->helix.path.radius > 0 && plan->helix.path.stride == 1;
}

/* A caller's flat or dark stays on the device, and may be converted there. */
static uint64_t calibration_bytes(const vxk_image *frame)
{
    return frame ? vxki_buffer_bytes_of(frame) + (uint64_t)vxki_voxels(frame) * sizeof(float) : 0;
}

uint64_t vxki_fdk_fixed_bytes(const vxki_fdk_plan *plan)
{
    const size_t tables_per_view = sizeof(cone_fan) + sizeof(cone_matrix) + sizeof(cone_weights) +
                                   (plan->flat_scan ? sizeof(cone_bend) : 0) +
                                   (plan->helix.views ? sizeof(helix_view) + sizeof(float) : 0);
    const vxki_row_filter_spec spec = filter_spec(plan, false);
    uint64_t bytes = SMALL_RESULT_BYTES + (uint64_t)plan->stack.size[2] * tables_per_view +
                     (needs_hilbert(plan) ? 2 : 1) * vxki_row_filter_bytes(&spec);
    vxk_counts_opts counts;
    if (plan->opts.counts && vxki_opts_load(&counts, sizeof counts, plan->opts.counts) == VXK_OK)
        bytes += 2 * float_view_bytes(plan) + calibration_bytes(counts.flat) +
                 calibration_bytes(counts.dark);
    return bytes;
}

uint64_t vxki_fdk_view_bytes(const vxki_fdk_plan *plan)
{
    return (plan->flat_scan ? 2 : 1) * vxki_staged_view_bytes(&plan->cone) +
           (needs_hilbert(plan) ? 2 : 1) * vxki_staged_view_bytes(&plan->filtered) +
           (converts_views(plan) ? float_view_bytes(plan) : 0);
}

static vxk_status prepare_helix(vxki_fdk_worker *w, int64_t batch)
{
    vxk_status st;
    const vxki_helix *helix = &w->plan->helix;
    const size_t views = (size_t)w->plan->stack.size[2];
    const vxki_row_filter_spec spec = filter_spec(w->plan, true);
    VXKI_TRY(
        vxki_table_create(w->ctx, helix->views, views * sizeof *helix->views, &w->helix_views));
    VXKI_TRY(vxki_table_create(w->ctx, helix->heights, (views + 1) * sizeof *helix->heights,
                               &w->helix_heights));
    if (needs_hilbert(w->plan)) {
        VXKI_TRY(vxki_row_filter_create(w->ctx, &spec, &w->hilbert));
        st = vxki_staged_create(w->ctx, &w->plan->filtered, batch, &w->hilbert_filtered);
    }
done:
    return st;
}

vxk_status vxki_fdk_worker_create(vxk_context *ctx, const vxki_fdk_plan *plan, int64_t batch,
                                  vxki_fdk_worker *worker)
{
    vxk_status st;
    const int64_t *n = plan->stack.size;
    *worker = (vxki_fdk_worker){.ctx = ctx, .plan = plan};
    if (plan->opts.counts)
        VXKI_TRY(vxki_calibration_create(plan->caller, ctx, plan->opts.counts, n, &plan->lattice,
                                         &worker->calibration));
    if (converts_views(plan))
        VXKI_TRY(vxki_scratch(VXK_F32, n[0], n[1], batch, &worker->floats));
    VXKI_TRY(vxki_view_tables_create(ctx, &plan->filtered, NULL, n[2], NULL, &worker->tables));
    VXKI_TRY(vxki_table_create(ctx, plan->weights, (size_t)n[2] * sizeof *plan->weights,
                               &worker->weights));
    const vxki_row_filter_spec spec = filter_spec(plan, false);
    VXKI_TRY(vxki_row_filter_create(ctx, &spec, &worker->ramp));
    if (plan->helix.views)
        VXKI_TRY(prepare_helix(worker, batch));
    if (plan->flat_scan) {
        VXKI_TRY(vxki_bends_create(ctx, &plan->measured, &worker->bends));
        VXKI_TRY(vxki_staged_create(ctx, &plan->cone, batch, &worker->flattened));
    }
    VXKI_TRY(vxki_staged_create(ctx, &plan->cone, batch, &worker->weighed));
    st = vxki_staged_create(ctx, &plan->filtered, batch, &worker->filtered);
done:
    return st;
}

void vxki_fdk_worker_release(vxki_fdk_worker *worker)
{
    vxki_view_tables_release(&worker->tables);
    vxki_calibration_release(&worker->calibration);
    vxk_image_release(worker->weights);
    vxki_row_filter_release(&worker->ramp);
    vxki_row_filter_release(&worker->hilbert);
    vxk_image_release(worker->helix_views);
    vxk_image_release(worker->helix_heights);
    vxk_image_release(worker->hilbert_filtered.image);
    vxk_image_release(worker->bends);
    vxk_image_release(worker->flattened.image);
    vxk_image_release(worker->floats);
    vxk_image_release(worker->weighed.image);
    vxk_image_release(worker->filtered.image);
    *worker = (vxki_fdk_worker){0};
}

void vxki_fdk_judge_views(const vxki_fdk_worker *worker, vxki_probe *probe)
{
    const vxki_fdk_plan *plan = worker->plan;
    if (plan->opts.counts && vxki_warn_of_counts(&worker->calibration, probe))
        return;
    const bool displaced = plan->redundancy.overlap != 0, is_short = plan->redundancy.arc != 0;
    if (plan->has_odd_geometry || vxki_warn_of_integrals(&plan->measured, probe, displaced))
        return;
    if (displaced && is_short && vxki_narrow_side_cuts_object(&plan->measured, probe))
        vxk_log(VXK_LOG_WARNINGS,
                "the object passes the narrow side of a displaced detector, %.4g mm from the axis, "
                "so a short scan of %.1f degrees misses some of its rays; densities within that "
                "radius are estimates, and those beyond have artefacts; it needs a whole turn",
                fabs(plan->cone.scan->views->sid * sinf(plan->redundancy.overlap)),
                plan->redundancy.arc * (180 / VXKI_PI));
}

/* Line integrals in floats: a new reference to `views`, or to a part of the worker's batch. */
static vxk_status convert(const vxki_fdk_worker *w, const vxk_image *views, vxk_image **floats)
{
    if (!w->floats) {
        *floats = vxk_image_retain(views);
        return VXK_OK;
    }
    const vxk_status st = vxki_crop_slices(w->floats, 0, vxki_size(views)[2], floats);
    if (st != VXK_OK)
        return st;
    return w->calibration.flat ? vxki_line_integrals(w->ctx, *floats, views, &w->calibration)
                               : vxk_copy(w->ctx, *floats, views);
}

/* Replaces the views of a cylindrical detector by flat ones. */
static vxk_status flatten(const vxki_fdk_worker *w, vxki_boxed *views, int64_t first)
{
    const vxki_flatten_pass pass = {.curved = &w->plan->measured,
                                    .flat = &w->plan->cone,
                                    .dst = vxki_first_views(w->flattened, views->box.size[2]),
                                    .src = *views,
                                    .bends = w->bends};
    *views = pass.dst;
    return vxki_flatten_views(w->ctx, &pass, first);
}

static vxk_status weigh_and_filter(const vxki_fdk_worker *w, vxki_boxed src, int64_t first)
{
    vxk_status st;
    const vxki_row_range rows = w->plan->rows;
    const vxki_boxed to = vxki_some_rows(w->weighed, rows), from = vxki_some_rows(src, rows);
    const double first_v = rows.first - vxki_half_span(src.box.size[0]);
    const vxki_arg args[] = {vxki_buffer_inout(to.image),       vxki_struct(&to.box),
                             vxki_buffer_in(from.image),        vxki_struct(&from.box),
                             vxki_buffer_in(w->weights),        vxki_i32((int32_t)first),
                             vxki_struct(&w->plan->redundancy), vxki_f32((float)first_v)};
    vxki_row_pass pass = {.dst = w->filtered,
                          .src = w->weighed,
                          .unweighed = src,
                          .rows = rows,
                          .weights = w->weights,
                          .first_view = first,
                          .redundancy = w->plan->redundancy};
    VXKI_TRY(vxki_launch_stage(w->ctx, "cone_weigh", from.box, args, VXKI_COUNT(args)));
    VXKI_TRY(vxki_filter_rows(w->ctx, &w->ramp, &pass));
    pass.dst = w->hilbert_filtered;
    if (pass.dst.image)
        st = vxki_filter_rows(w->ctx, &w->hilbert, &pass);
done:
    return st;
}

static vxk_status back_project(const vxki_fdk_worker *w, const vxki_back_pass *pass, int64_t first)
{
    const vxki_fdk_plan *plan = w->plan;
    if (!plan->helix.views)
        return vxki_cone_back(w->ctx, &plan->filtered, pass, &w->tables, first);
    const vxki_helix_pass helical = {.back = *pass,
                                     .hilberts = w->hilbert_filtered.image,
                                     .views = w->helix_views,
                                     .heights = w->helix_heights};
    return vxki_helix_back(w->ctx, &plan->filtered, &plan->helix, &helical, &w->tables, first);
}

vxk_status vxki_fdk_add(const vxki_fdk_worker *worker, vxk_image *slab, int64_t first_slice,
                        const vxk_image *views, int64_t first_view)
{
    vxk_status st;
    const vxki_fdk_plan *plan = worker->plan;
    const int64_t count = vxki_size(views)[2];
    vxk_image *floats = NULL;
    vxki_back_pass pass = {.dst = vxki_boxed_volume(&plan->filtered, slab),
                           .staged = vxki_first_views(worker->filtered, count),
                           .first_slice = first_slice,
                           .by_depth = true};
    if (first_view)
        pass.prior = pass.dst;
    VXKI_TRY(convert(worker, views, &floats));
    vxki_boxed integrals = vxki_boxed_views(&plan->measured, floats, 0, count);
    if (plan->flat_scan)
        VXKI_TRY(flatten(worker, &integrals, first_view));
    VXKI_TRY(weigh_and_filter(worker, integrals, first_view));
    st = back_project(worker, &pass, first_view);
done:
    vxk_image_release(floats);
    return st;
}

/* FDK's plan, and its work on one batch of views: weigh, filter, back-project. */
#include "common/runtime/pool.h"
#include "fdk.h"

enum {
    SMALL_RESULT_BYTES = 32 << 10 /* Room for the probe's table, or for a range. */
};

static const double LEAST_CUTOFF = 1e-6; /* The taps go with its square, and must stay floats. */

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
    VXKI_REQUIRE(o->window >= 0 && o->window <= VXK_WINDOW_HANN, VXK_ERR_ARG,
                 "%s: window is %d, which is not a vxk_ramp_window", caller, o->window);
    VXKI_REQUIRE(o->redundancy >= 0 && o->redundancy <= VXK_REDUNDANCY_DISPLACED, VXK_ERR_ARG,
                 "%s: redundancy is %d, which is not a vxk_redundancy", caller, o->redundancy);
    o->cutoff = o->cutoff == 0 ? 1 : o->cutoff;
    VXKI_REQUIRE(o->cutoff >= LEAST_CUTOFF && o->cutoff <= 1, VXK_ERR_ARG,
                 "%s: the cutoff is %g; use a fraction of the Nyquist frequency, up to 1", caller,
                 o->cutoff);
    VXKI_REQUIRE(o->more_count < VXK_MAX_BLOCK_DEVICES && (o->more_contexts || !o->more_count),
                 VXK_ERR_ARG, "%s: more_count is %zu; give up to %d contexts in more_contexts",
                 caller, o->more_count, VXK_MAX_BLOCK_DEVICES - 1);
    VXKI_TRY(vxki_cone_init(caller, &plan->cone, scan, volume, stack, NULL));
    plan->lattice = vxki_probe_lattice(stack->size, plan->cone.transposed);
    plan->has_odd_geometry = vxki_warn_of_geometry(&plan->cone, stack, VXKI_USE_FDK);
    st = vxki_fdk_weigh_orbit(plan);
done:
    return st;
}

void vxki_fdk_plan_release(vxki_fdk_plan *plan)
{
    free(plan->weights);
    plan->weights = NULL;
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

/* The index of the tap at distance 0. The kernel works in whole runs of inputs and of outputs, so
 * there is a run to spare at each end. */
static int64_t tap_zero(const vxki_fdk_plan *plan)
{
    return plan->cone.pixels[1] + CONE_RAMP_RUN;
}

static int64_t tap_count(const vxki_fdk_plan *plan)
{
    return tap_zero(plan) + plan->filtered.pixels[1] + CONE_RAMP_RUN;
}

/* A caller's flat or dark stays on the device, and may be converted there. */
static uint64_t calibration_bytes(const vxk_image *frame)
{
    return frame ? vxki_buffer_bytes_of(frame) + (uint64_t)vxki_voxels(frame) * sizeof(float) : 0;
}

uint64_t vxki_fdk_fixed_bytes(const vxki_fdk_plan *plan)
{
    const size_t tables_per_view = sizeof(cone_fan) + sizeof(cone_matrix) + sizeof(cone_weights);
    uint64_t bytes = SMALL_RESULT_BYTES + (uint64_t)plan->stack.size[2] * tables_per_view +
                     (uint64_t)tap_count(plan) * sizeof(float);
    vxk_counts_opts counts;
    if (plan->opts.counts && vxki_opts_load(&counts, sizeof counts, plan->opts.counts) == VXK_OK)
        bytes += 2 * float_view_bytes(plan) + calibration_bytes(counts.flat) +
                 calibration_bytes(counts.dark);
    return bytes;
}

uint64_t vxki_fdk_view_bytes(const vxki_fdk_plan *plan)
{
    return vxki_staged_view_bytes(&plan->cone) + vxki_staged_view_bytes(&plan->filtered) +
           (converts_views(plan) ? float_view_bytes(plan) : 0);
}

static vxk_status create_taps(vxki_fdk_worker *w)
{
    vxk_status st;
    const vxki_fdk_plan *plan = w->plan;
    float *taps = NULL;
    VXKI_NEW(taps, tap_count(plan));
    for (int64_t i = 0; i < tap_count(plan); i++)
        taps[i] = (float)vxki_ramp_tap((vxk_ramp_window)plan->opts.window, plan->opts.cutoff,
                                       (double)(i - tap_zero(plan) - plan->lead));
    st = vxki_table_create(w->ctx, taps, (size_t)tap_count(plan) * sizeof *taps, &w->taps);
done:
    free(taps);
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
    VXKI_TRY(create_taps(worker));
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
    vxk_image_release(worker->taps);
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
    if (!plan->has_odd_geometry)
        vxki_warn_of_integrals(&plan->cone, probe, plan->redundancy.overlap != 0);
}

static vxk_status weigh(const vxki_fdk_worker *w, const vxk_image *views, int64_t first)
{
    vxk_status st;
    vxk_image *floats = NULL;
    const int64_t count = vxki_size(views)[2];
    if (w->floats) {
        VXKI_TRY(vxki_crop_slices(w->floats, 0, count, &floats));
        VXKI_TRY(w->calibration.flat ? vxki_line_integrals(w->ctx, floats, views, &w->calibration)
                                     : vxk_copy(w->ctx, floats, views));
    }
    const vxki_boxed src = vxki_boxed_views(&w->plan->cone, floats ? floats : views, 0, count);
    const vxki_arg args[] = {vxki_buffer_inout(w->weighed.image), vxki_struct(&w->weighed.box),
                             vxki_buffer_in(src.image),           vxki_struct(&src.box),
                             vxki_buffer_in(w->weights),          vxki_i32((int32_t)first),
                             vxki_struct(&w->plan->redundancy)};
    st = vxki_launch_stage(w->ctx, "cone_weigh", src.box, args, VXKI_COUNT(args));
done:
    vxk_image_release(floats);
    return st;
}

static vxk_status filter(const vxki_fdk_worker *w, int64_t count)
{
    static const vxki_kernel kernel = {.file = "conebeam/ramp.cl", .name = "cone_ramp"};
    const int *n = w->filtered.box.size;
    const vxki_form gpu = {
        .kernel = kernel,
        .grid = {{vxki_ceil_div(n[0], CONE_RAMP_GPU_LANES),
                  vxki_ceil_div(n[1], CONE_RAMP_GPU_RUNS * CONE_RAMP_RUN), count},
                 {CONE_RAMP_GPU_LANES, CONE_RAMP_GPU_RUNS, 1}}};
    const vxki_form cpu = {.kernel = kernel,
                           .grid = {{vxki_ceil_div(n[1], CONE_RAMP_CPU_RUN),
                                     vxki_ceil_div(n[0], CONE_RAMP_CPU_LANES), count},
                                    {1, 1, 1}}};
    const vxki_arg args[] = {vxki_buffer_inout(w->filtered.image),
                             vxki_struct(&w->filtered.box),
                             vxki_buffer_in(w->weighed.image),
                             vxki_struct(&w->weighed.box),
                             vxki_buffer_in(w->taps),
                             vxki_i32((int32_t)tap_zero(w->plan))};
    return vxki_launch_either(w->ctx, &gpu, &cpu, args, VXKI_COUNT(args));
}

vxk_status vxki_fdk_add(const vxki_fdk_worker *worker, vxk_image *slab, int64_t first_slice,
                        const vxk_image *views, int64_t first_view)
{
    vxk_status st;
    const vxki_cone *cone = &worker->plan->filtered;
    const int64_t count = vxki_size(views)[2];
    vxki_back_pass pass = {.dst = vxki_boxed_volume(cone, slab),
                           .staged = vxki_first_views(worker->filtered, count),
                           .first_slice = first_slice,
                           .by_depth = true};
    if (first_view)
        pass.prior = pass.dst;
    VXKI_TRY(weigh(worker, views, first_view));
    VXKI_TRY(filter(worker, count));
    st = vxki_cone_back(worker->ctx, cone, &pass, &worker->tables, first_view);
done:
    return st;
}

/* What CGLS and total variation do before their first iteration, after each, and at the end. */
#include "problem.h"

#include "common/coherence/residence.h"
#include "input.h"

#include <voxkern/arithmetic.h>
#include <voxkern/expression.h>
#include <voxkern/reduce.h>

enum {
    /* Of a view: while a batch is loaded, its pixels may be doubles; while it is projected, the one
     * before has yet to be evicted. */
    PASSING_STACKS = 2,
    /* One batch is then on its way to a device while that works on another. */
    BATCHES_PER_DEVICE = 2
};

static vxk_status check_amount(const vxki_problem *p, const char *name, double value)
{
    if (value >= 0 && isfinite(value))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "%s: %s is %g; use a finite value above 0", p->method.caller,
                     name, value);
}

static vxk_status settle_opts(vxki_problem *p, const vxk_solver_opts *opts)
{
    vxk_status st;
    const char *caller = p->method.caller;
    vxk_solver_opts *o = &p->opts;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "%s: reserved is %d; leave it 0", caller, o->reserved);
    VXKI_REQUIRE(o->iterations >= 0, VXK_ERR_ARG, "%s: iterations is %d; use 1 or more", caller,
                 o->iterations);
    VXKI_REQUIRE((unsigned)o->positivity <= VXK_POSITIVITY_OFF, VXK_ERR_ARG,
                 "%s: positivity is %d, which is not a vxk_positivity", caller, o->positivity);
    VXKI_TRY(check_amount(p, "the tolerance", o->tolerance));
    VXKI_TRY(check_amount(p, "the target residual", o->target_residual));
    VXKI_TRY(check_amount(p, "the weight of total variation", o->tv_weight));
    VXKI_TRY(check_amount(p, "the strength of total variation", o->tv_strength));
    o->iterations = o->iterations ? o->iterations : p->method.default_iterations;
    p->positive = o->positivity ? o->positivity == VXK_POSITIVITY_ON : p->method.default_positive;
done:
    return st;
}

/* The adjoint's scratch memory depends on which of its kernels the scan allows. */
static vxk_status find_scratch_view_bytes(const vxki_problem *p, uint64_t *bytes)
{
    vxki_view_tables tables;
    vxki_cone padded = p->cone;
    vxki_cone_pad(&padded);
    const vxk_status st = vxki_view_tables_create(p->devices.contexts[0], &padded, NULL,
                                                  padded.scan->count, NULL, &tables);
    *bytes = 0;
    for (int d = 0; d < p->devices.count; d++) {
        const uint64_t own =
            vxki_adjoint_view_bytes(p->devices.contexts[d], &padded, &tables, false);
        *bytes = VXKI_MAX(*bytes, vxki_staged_view_bytes(&padded) + own);
    }
    vxki_view_tables_release(&tables);
    return st;
}

/* What the caller's images take if they go to the device, and the largest of their buffers. The
 * output takes the place of scratch memory, unless it is a crop of something larger. */
static uint64_t callers_bytes(const vxki_problem *p, const vxk_image *src, uint64_t *buffer)
{
    const vxk_image *images[] = {src, p->opts.weights, p->opts.start, p->dst};
    uint64_t bytes = 0;
    *buffer = 0;
    for (size_t i = 0; i < VXKI_COUNT(images); i++) {
        if (!images[i])
            continue;
        *buffer = VXKI_MAX(*buffer, vxki_buffer_bytes_of(images[i]));
        if (i + 1 < VXKI_COUNT(images) || !vxki_spans_storage(p->dst))
            bytes += vxki_bytes_to_place(p->devices.contexts[0], images[i]);
    }
    return bytes;
}

static vxk_status plan(vxki_problem *p, const vxk_image *src)
{
    vxk_status st;
    uint64_t scratch_view, largest;
    VXKI_TRY(find_scratch_view_bytes(p, &scratch_view));
    const vxk_image_desc volume = vxk_image_describe(p->dst);
    const int64_t *n = vxki_size(src), slices = volume.size[2];
    const uint64_t slice = vxki_slab_bytes(&volume, 1), columns = vxki_columns_slice_bytes(&volume);
    const uint64_t view = (uint64_t)(n[0] * n[1]) * sizeof(float), views = (uint64_t)n[2];
    const uint64_t stacks = (uint64_t)p->method.stacks + (p->opts.weights != NULL);
    const int volumes = p->method.volumes + (p->positive ? p->method.positive_volumes : 0);
    const uint64_t kept = stacks * views * view;
    const uint64_t staged = VXKI_MIN(views, CONE_GPU_BATCH) * scratch_view;
    vxki_split_costs costs = {
        .fixed = VXKI_SOLVER_SMALL_BYTES + views * (sizeof(cone_fan) + sizeof(cone_matrix)) +
                 VXKI_COLUMNS_SPARE_SLICES * columns + (uint64_t)p->method.planes * slice,
        .slice = (uint64_t)volumes * slice + columns,
        .view = (stacks + PASSING_STACKS) * view + scratch_view,
        .buffer_slice = columns,
        .buffer_view = view};
    /* Each device keeps its share of the batches, and a copy of all those that it projects. */
    costs.resident_views =
        kept / (uint64_t)p->devices.count + PASSING_STACKS * views * view + staged;

    const uint64_t whole = costs.fixed + (uint64_t)slices * costs.slice + kept + staged +
                           callers_bytes(p, src, &largest);
    largest = VXKI_MAX(VXKI_MAX(largest, views * view),
                       (uint64_t)(slices + VXKI_COLUMNS_SPARE_SLICES) * columns);
    p->is_whole =
        p->devices.count == 1 && whole <= p->devices.bytes && largest <= p->devices.buffer_bytes;
    p->split = (vxki_split){.slabs = 1, .batches = 1};
    if (!p->is_whole)
        st = vxki_split_plan(p->method.caller, &p->devices, &costs, slices, n[2], &p->split);
    if (p->devices.count > 1)
        p->split.batches =
            VXKI_MIN(VXKI_MAX(p->split.batches, BATCHES_PER_DEVICE * p->devices.count), n[2]);
done:
    return st;
}

typedef struct loader {
    vxki_problem *problem;
    const vxk_image *src;
    vxki_probe probe;
} loader;

static vxk_status load(const vxki_problem *p, const vxki_part *part, int place,
                       const vxk_image *image)
{
    return p->is_whole ? vxk_copy(part->ctx, part->images[place], image)
                       : vxki_load_slices(part->ctx, part->images[place], image, NULL, part->first);
}

static vxk_status load_slab(void *problem, vxki_part *slab)
{
    vxk_status st;
    const vxki_problem *p = problem;
    vxk_image *estimate = slab->images[VXKI_ESTIMATE];
    if (!p->opts.start)
        return vxki_fill_bytes(slab->ctx, estimate, 0);
    VXKI_TRY(load(p, slab, VXKI_ESTIMATE, p->opts.start));
    VXKI_TRY(vxki_require_finite(p->method.caller, slab->ctx, "the start volume", estimate));
    if (p->positive)
        st = vxk_evaluate(slab->ctx, estimate, "max(f, 0)",
                          &(vxk_operand){.name = "f", .image = estimate}, 1);
done:
    return st;
}

/* Leaves the root of the weights, and zeros in the projections where that is 0. */
static vxk_status load_weights(vxki_problem *p, const vxki_part *batch)
{
    vxk_status st;
    vxki_range range;
    double sum;
    vxk_context *ctx = batch->ctx;
    vxk_image *weights = batch->images[VXKI_ROOT_WEIGHTS], *views = batch->images[VXKI_MEASURED];
    const vxk_operand operands[] = {{.name = "w", .image = weights}, {.name = "p", .image = views}};
    VXKI_TRY(load(p, batch, VXKI_ROOT_WEIGHTS, p->opts.weights));
    VXKI_TRY(vxki_require_finite(p->method.caller, ctx, "the weights", weights));
    VXKI_TRY(vxki_find_range(ctx, weights, &range));
    VXKI_REQUIRE(range.min >= 0, VXK_ERR_DATA, "%s: a pixel has the weight %g; use 0 or more",
                 p->method.caller, range.min);
    VXKI_TRY(vxk_sum(ctx, weights, NULL, &sum));
    p->weight_sum += sum;
    VXKI_TRY(vxk_evaluate(ctx, views, "where(w > 0, p, 0)", operands, VXKI_COUNT(operands)));
    st = vxk_evaluate(ctx, weights, "sqrt(w)", operands, 1);
done:
    return st;
}

static vxk_status load_batch(void *state, vxki_part *batch)
{
    vxk_status st;
    loader *l = state;
    vxki_problem *p = l->problem;
    vxk_image *views = batch->images[VXKI_MEASURED];
    VXKI_TRY(load(p, batch, VXKI_MEASURED, l->src));
    if (p->opts.weights)
        VXKI_TRY(load_weights(p, batch));
    else
        p->weight_sum += (double)vxki_voxels(views);
    VXKI_TRY(vxki_require_finite(p->method.caller, batch->ctx, "the projections", views));
    VXKI_TRY(vxki_probe_add(batch->ctx, &l->probe, views, batch->first));
    if (p->opts.weights)
        st = vxk_multiply(batch->ctx, views, views, batch->images[VXKI_ROOT_WEIGHTS]);
done:
    return st;
}

static vxk_status load_input(vxki_problem *p, const vxk_image *src)
{
    vxk_status st;
    loader l = {.problem = p,
                .src = src,
                .probe.lattice = vxki_probe_lattice(vxki_size(src), p->cone.transposed)};
    if (p->opts.weights)
        VXKI_TRY(vxki_parts_add(p->batches, VXKI_ROOT_WEIGHTS));
    VXKI_TRY(vxki_parts_visit(p, p->batches, load_batch, &l));
    VXKI_REQUIRE(p->weight_sum > 0, VXK_ERR_DATA, "%s: every pixel has the weight 0",
                 p->method.caller);
    VXKI_TRY(vxki_probe_finish(p->devices.contexts[0], &l.probe));
    vxki_judge_solver_input(&p->cone, p->dst, src, p->opts.start, &l.probe);
    st = vxki_parts_visit(p, p->slabs, load_slab, p);
done:
    vxk_image_release(l.probe.table);
    return st;
}

vxk_status vxki_problem_begin(vxki_problem *p, const vxki_method *method, vxk_context *ctx,
                              vxk_image *dst, const vxk_image *src, const vxk_scan *scan,
                              const vxk_solver_opts *opts, const vxk_solver_state *result)
{
    vxk_status st;
    const char *caller = method->caller;
    const vxk_solver_opts *o = &p->opts;
    *p = (vxki_problem){.method = *method, .dst = dst, .state.struct_size = sizeof p->state};
    VXKI_TRY(settle_opts(p, opts));
    VXKI_REQUIRE(!result || vxki_is_struct_size(result->struct_size), VXK_ERR_ARG,
                 "%s: the result's struct_size is not set", caller);
    VXKI_TRY(vxki_check_solver_images(caller, ctx, dst, src, o->start, scan, &p->cone));
    if (o->weights) {
        VXKI_TRY(vxki_check_image(caller, ctx, "weights", o->weights));
        VXKI_TRY(vxki_check_same_size(caller, "weights", o->weights, "src", src));
    }
    VXKI_TRY(vxki_devices_init(caller, ctx, o->device_bytes, o->more_contexts, o->more_count,
                               &p->devices));
    VXKI_TRY(plan(p, src));
    VXKI_TRY(vxki_parts_create(p, src));
    st = load_input(p, src);
done:
    return st;
}

vxk_status vxki_problem_advance(vxki_problem *p, double residual, double step, double estimate)
{
    vxk_status st = VXK_OK;
    const vxk_solver_opts *o = &p->opts;
    vxk_solver_state *state = &p->state;
    VXKI_REQUIRE(isfinite(residual + step + estimate), VXK_ERR_DATA,
                 "%s: the values left the range of floats; scale the projections, their weights "
                 "or the lengths nearer to 1",
                 p->method.caller);
    state->iterations++;
    state->residual = sqrt(residual / p->weight_sum);
    state->change = step > 0 ? sqrt(step / (estimate > 0 ? estimate : step)) : 0;
    const bool rule_is_met = (o->tolerance > 0 && state->change <= o->tolerance) ||
                             (o->target_residual > 0 && state->residual <= o->target_residual);
    p->has_ended = rule_is_met || state->iterations == o->iterations;
    state->fraction = p->has_ended ? 1 : (double)state->iterations / o->iterations;
    if (p->has_ended && !rule_is_met && (o->tolerance > 0 || o->target_residual > 0))
        vxk_log(VXK_LOG_WARNINGS,
                "%s has not met its stopping rule after %d iterations: the change is %.3g and the "
                "residual %.3g; allow more iterations",
                p->method.caller, state->iterations, state->change, state->residual);
    VXKI_REQUIRE(!o->progress || !o->progress(o->progress_user, state), VXK_ERR_CANCELLED,
                 "cancelled by the progress callback");
done:
    return st;
}

static vxk_status store_slab(void *problem, vxki_part *slab)
{
    const vxki_problem *p = problem;
    for (int i = VXKI_ESTIMATE + 1; i < VXKI_PART_IMAGES; i++) { /* Before dst takes its memory. */
        vxk_image_release(slab->images[i]);
        slab->images[i] = NULL;
    }
    const vxk_image *estimate = slab->images[VXKI_ESTIMATE];
    return p->is_whole
               ? vxk_copy(slab->ctx, p->dst, estimate)
               : vxki_sink_write(slab->ctx, &(vxk_sink){.image = p->dst}, slab->first, estimate);
}

vxk_status vxki_problem_end(vxki_problem *p, vxk_status status, vxk_solver_state *result)
{
    if (status == VXK_OK || status == VXK_ERR_CANCELLED) {
        vxk_status st = vxki_parts_visit(p, p->slabs, store_slab, p);
        if (st == VXK_OK && result)
            st = vxki_result_store(result, &p->state, sizeof p->state);
        status = st == VXK_OK ? status : st;
    }
    vxki_parts_release(p);
    return status;
}

/* SART and ordered subsets. */
#include "sart.h"

#include "kernels_cl/primitives/splitmix.h"

enum {
    DEFAULT_ITERATIONS = 3,
    REPORTS_PER_ITERATION = 8 /* Few, since each waits for the device. */
};

static const char CALLER[] = VXKI_SART_CALLER;
static const double DEFAULT_RELAXATION = 0.3;

static vxk_status settle_opts(vxk_sart_opts *o, int64_t views)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(o->iterations >= 0, VXK_ERR_ARG, "%s: iterations is %d; use 1 or more", CALLER,
                 o->iterations);
    VXKI_REQUIRE(o->relaxation >= 0 && o->relaxation < 2, VXK_ERR_ARG,
                 "%s: the relaxation is %g; use a value above 0 and below 2", CALLER,
                 o->relaxation);
    VXKI_REQUIRE(o->subset_size >= 0, VXK_ERR_ARG,
                 "%s: the subset size is %" PRId64 "; use 1 or more", CALLER, o->subset_size);
    for (int64_t i = 0; o->view_weights && i < views; i++)
        VXKI_REQUIRE(o->view_weights[i] >= 0 && o->view_weights[i] <= 1, VXK_ERR_ARG,
                     "%s: view %" PRId64 " has the weight %g; use 0 to 1", CALLER, i,
                     o->view_weights[i]);
    o->iterations = o->iterations ? o->iterations : DEFAULT_ITERATIONS;
    o->relaxation = o->relaxation > 0 ? o->relaxation : DEFAULT_RELAXATION;
    o->subset_size = VXKI_MIN(VXKI_MAX(o->subset_size, 1), views);
done:
    return st;
}

/* Fisher and Yates's shuffle, inside out, of the views that have a weight. */
static vxk_status shuffle_views(vxki_sart *s)
{
    vxk_status st;
    double *gains = NULL;
    uint64_t state = s->opts.seed;
    const int64_t count = s->cone.scan->count;
    VXKI_NEW(s->order, count);
    VXKI_NEW(gains, count);
    for (int64_t view = 0; view < count; view++) {
        gains[view] = s->opts.relaxation * (s->opts.view_weights ? s->opts.view_weights[view] : 1);
        if (gains[view] > 0) {
            const uint64_t place = splitmix_next(&state) % (uint64_t)(s->views + 1);
            s->order[s->views++] = s->order[place];
            s->order[place] = view;
        }
    }
    VXKI_REQUIRE(s->views, VXK_ERR_ARG, "%s: every view has the weight 0", CALLER);
    st = vxki_view_tables_create(s->ctx, &s->cone, s->order, s->views, gains, &s->tables);
done:
    free(gains);
    return st;
}

static vxk_status report(const vxki_sart *s, int32_t iteration, int64_t views_done)
{
    vxk_status st;
    float *squares = NULL;
    const int64_t count = vxki_voxels(s->squares.image);
    VXKI_NEW(squares, count);
    VXKI_TRY(vxki_table_read(s->ctx, s->squares.image, squares, (size_t)count * sizeof *squares));
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += squares[i];

    const vxk_sart_state state = {
        .fraction = (iteration + (double)views_done / (double)s->views) / s->opts.iterations,
        .residual = sqrt(sum / (double)(views_done * s->cone.pixels[0] * s->cone.pixels[1])),
        .iteration = iteration,
        .iteration_ends = views_done == s->views};
    VXKI_REQUIRE(!s->opts.progress(s->opts.progress_user, &state), VXK_ERR_CANCELLED,
                 "cancelled by the progress callback");
    if (state.iteration_ends)
        st = vxki_fill_bytes(s->ctx, s->squares.image, 0);
done:
    free(squares);
    return st;
}

static vxk_status iterate(const vxki_sart *s, const vxki_sart_engine *engine, void *state)
{
    vxk_status st = VXK_OK;
    for (int32_t iteration = 0; iteration < s->opts.iterations; iteration++)
        for (int64_t first = 0, end; first < s->views; first = end) {
            end = VXKI_MIN(first + s->opts.subset_size, s->views);
            VXKI_TRY(engine->update(state, first, end - first));
            const bool report_is_due =
                end * REPORTS_PER_ITERATION / s->views > first * REPORTS_PER_ITERATION / s->views;
            if (s->opts.progress && report_is_due)
                VXKI_TRY(report(s, iteration, end));
        }
done:
    return st;
}

/* Views that are left out may well be bad, so the lattice moves past them. */
static probe_lattice lattice_of(const vxki_sart *s)
{
    const int64_t *size = vxki_size(s->src);
    probe_lattice lattice = vxki_probe_lattice(size, s->cone.transposed);
    for (int i = 0; s->opts.view_weights && i < PROBE_VIEWS; i++)
        while (s->opts.view_weights[lattice.views[i]] == 0)
            lattice.views[i] = (lattice.views[i] + 1) % (int)size[2];
    return lattice;
}

static vxk_status solve(vxki_sart *s, const vxki_sart_engine *engine)
{
    vxk_status st;
    void *state = NULL;
    vxki_probe probe = {.lattice = lattice_of(s)};
    VXKI_TRY(engine->begin(s, &probe, &state));
    vxki_judge_solver_input(&s->cone, s->dst, s->src, s->opts.start, &probe);
    st = iterate(s, engine, state);
    if (st == VXK_OK || st == VXK_ERR_CANCELLED) {
        const vxk_status stored = engine->store(state);
        st = stored == VXK_OK ? st : stored;
    }
done:
    vxk_image_release(probe.table);
    if (state)
        engine->release(state);
    return st;
}

vxk_status vxk_sart(vxk_context *ctx, vxk_image *dst, const vxk_image *src, const vxk_scan *scan,
                    const vxk_sart_opts *opts)
{
    vxk_status st;
    vxki_sart s = {.ctx = ctx, .dst = dst, .src = src};
    const vxk_sart_opts *o = &s.opts;
    VXKI_TRY(vxki_opts_load(&s.opts, sizeof s.opts, opts));
    VXKI_TRY(vxki_check_solver_images(CALLER, ctx, dst, src, o->start, scan, &s.cone));
    VXKI_TRY(settle_opts(&s.opts, scan->count));
    VXKI_TRY(vxki_devices_init(CALLER, ctx, o->device_bytes, o->more_contexts, o->more_count,
                               &s.devices));
    VXKI_TRY(shuffle_views(&s));
    st = solve(&s, vxki_sart_fits_whole(&s) ? &vxki_sart_whole : &vxki_sart_slabs);
done:
    vxk_image_release(s.squares.image);
    vxki_view_tables_release(&s.tables);
    free(s.order);
    return st;
}

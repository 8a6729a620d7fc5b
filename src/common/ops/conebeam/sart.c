/* SART and ordered subsets. */
#include "checks.h"
#include "passes.h"

#include "kernels_cl/primitives/splitmix.h"

#include <voxkern/reconstruction.h>

enum {
    DEFAULT_ITERATIONS = 3,
    REPORTS_PER_ITERATION = 8, /* Few, since each waits for the device. */
    MOST_BATCH = 32            /* Views in one launch, since display drivers end long ones. */
};

static const char CALLER[] = "SART";
static const double DEFAULT_RELAXATION = 0.3;
/* In voxels: a voxel that the rays cross for less than this gets less than its whole update. */
static const double LEAST_PATH = 1e-3;
/* Of the detector's width: an axis further from its middle was put there on purpose. */
static const double DISPLACED_SHARE = 0.05;

typedef struct solver {
    vxk_context *ctx;
    vxk_sart_opts opts;
    vxki_cone cone;
    vxki_view_tables tables; /* In the shuffled order. */
    int64_t views;           /* Those of a weight above 0. */
    vxki_boxed dst, measured;
    vxki_boxed estimate, corrections;
    vxki_boxed squares;       /* Only for a progress callback. */
    vxki_boxed sums, weights; /* Only for the matched back projector. */
} solver;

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
static vxk_status shuffle_views(solver *s)
{
    vxk_status st;
    int64_t *order = NULL;
    double *gains = NULL;
    uint64_t state = s->opts.seed;
    const int64_t count = s->cone.scan->count;
    VXKI_NEW(order, count);
    VXKI_NEW(gains, count);
    for (int64_t view = 0; view < count; view++) {
        gains[view] = s->opts.relaxation * (s->opts.view_weights ? s->opts.view_weights[view] : 1);
        if (gains[view] > 0) {
            const uint64_t place = splitmix_next(&state) % (uint64_t)(s->views + 1);
            order[s->views++] = order[place];
            order[place] = view;
        }
    }
    VXKI_REQUIRE(s->views, VXK_ERR_ARG, "%s: every view has the weight 0", CALLER);
    st = vxki_view_tables_create(s->ctx, &s->cone, order, s->views, gains, &s->tables);
done:
    free(order);
    free(gains);
    return st;
}

static vxk_status load_start(solver *s)
{
    vxk_status st;
    vxk_image *start = NULL;
    VXKI_TRY(vxki_columns_create(s->ctx, &s->cone, &s->estimate));
    if (s->opts.start) {
        VXKI_TRY(vxki_floats_apart(s->ctx, NULL, s->opts.start, &start));
        VXKI_TRY(vxki_require_finite(CALLER, s->ctx, "the start volume", start));
        st =
            vxki_cone_copy(s->ctx, s->estimate, VXK_READ_WRITE, vxki_boxed_volume(&s->cone, start));
    }
done:
    vxk_image_release(start);
    return st;
}

/* A batch of views takes at most half the memory of the volume, unless it is one view. */
static vxk_status create_scratch(solver *s)
{
    vxk_status st;
    const uint64_t view_bytes =
        2 * vxki_staged_view_bytes(&s->cone) +
        (s->opts.matched ? vxki_adjoint_view_bytes(s->ctx, &s->cone, &s->tables, true) : 0);
    const uint64_t bytes = (uint64_t)vxki_voxels(s->dst.image) * sizeof(float) / 2;
    const int64_t batch = vxki_batch_size(s->ctx, s->opts.subset_size, view_bytes,
                                          VXKI_MIN(bytes, MOST_BATCH * view_bytes));
    VXKI_TRY(vxki_staged_create(s->ctx, &s->cone, batch, &s->corrections));
    if (s->opts.progress)
        VXKI_TRY(vxki_staged_create(s->ctx, &s->cone, batch, &s->squares));
    if (s->opts.matched) {
        VXKI_TRY(vxki_columns_create(s->ctx, &s->cone, &s->sums));
        VXKI_TRY(vxki_columns_create(s->ctx, &s->cone, &s->weights));
    }
done:
    return st;
}

static vxk_status apply_matched_sums(const solver *s)
{
    const double *spacing = s->dst.image->geometry.spacing;
    const double least_weight = LEAST_PATH * fmin(spacing[0], fmin(spacing[1], spacing[2]));
    const vxki_arg args[] = {
        vxki_buffer_inout(s->estimate.image), vxki_struct(&s->estimate.box),
        vxki_buffer_inout(s->sums.image),     vxki_buffer_inout(s->weights.image),
        vxki_f32((float)least_weight),        vxki_f32(s->opts.positive ? 0 : -INFINITY)};
    return vxki_launch_stage(s->ctx, "cone_update", s->estimate.box, args, VXKI_COUNT(args));
}

/* A subset of one batch is back-projected straight into the estimate. A larger one is summed in
 * dst, which is free until the end. */
static vxk_status update(const solver *s, int64_t first, int64_t count)
{
    vxk_status st;
    const int64_t batch = s->corrections.box.size[2];
    vxki_forward_pass forward = {.columns = s->estimate,
                                 .access = VXK_READ_WRITE,
                                 .measured = s->measured,
                                 .squares = s->squares.image};
    vxki_back_pass last = {.dst = s->estimate,
                           .staged = vxki_first_views(s->corrections, count),
                           .sart = true,
                           .positive = s->opts.positive};
    for (int64_t at = first; at < first + count; at += batch) {
        forward.dst = vxki_first_views(s->corrections, VXKI_MIN(batch, first + count - at));
        VXKI_TRY(vxki_cone_forward(s->ctx, &forward, &s->tables, at));
        if (s->opts.matched) {
            const vxki_adjoint_pass part = {
                .sums = s->sums, .weights = s->weights.image, .staged = forward.dst};
            VXKI_TRY(vxki_cone_adjoint(s->ctx, &s->cone, &part, &s->tables, at));
        } else if (count > batch) {
            const vxki_back_pass part = {.dst = s->dst, .prior = last.prior, .staged = forward.dst};
            VXKI_TRY(vxki_cone_back(s->ctx, &s->cone, &part, &s->tables, at));
            last.prior = s->dst;
            last.staged.image = NULL;
        }
    }
    st = s->opts.matched ? apply_matched_sums(s)
                         : vxki_cone_back(s->ctx, &s->cone, &last, &s->tables, first);
done:
    return st;
}

static vxk_status report(const solver *s, int32_t iteration, int64_t views_done)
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

static vxk_status iterate(const solver *s)
{
    vxk_status st = VXK_OK;
    for (int32_t iteration = 0; iteration < s->opts.iterations; iteration++)
        for (int64_t first = 0, end; first < s->views; first = end) {
            end = VXKI_MIN(first + s->opts.subset_size, s->views);
            VXKI_TRY(update(s, first, end - first));
            const bool report_is_due =
                end * REPORTS_PER_ITERATION / s->views > first * REPORTS_PER_ITERATION / s->views;
            if (s->opts.progress && report_is_due)
                VXKI_TRY(report(s, iteration, end));
        }
done:
    return st;
}

static void release_scratch(solver *s)
{
    vxki_boxed *const all[] = {&s->measured, &s->corrections, &s->squares, &s->sums, &s->weights};
    for (size_t i = 0; i < VXKI_COUNT(all); i++) {
        vxk_image_release(all[i]->image);
        all[i]->image = NULL;
    }
    vxki_view_tables_release(&s->tables);
}

static vxk_status check_args(solver *s, const vxk_image *dst, const vxk_image *src,
                             const vxk_scan *scan)
{
    vxk_status st;
    VXKI_TRY(vxki_check_image(CALLER, s->ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(CALLER, s->ctx, "src", src));
    VXKI_TRY(vxki_check_type(CALLER, "dst", dst, VXK_F32));
    if (s->opts.start) {
        VXKI_TRY(vxki_check_image(CALLER, s->ctx, "start", s->opts.start));
        VXKI_TRY(vxki_check_same_size(CALLER, "start", s->opts.start, "dst", dst));
    }
    const vxk_image_desc volume = vxk_image_describe(dst), stack = vxk_image_describe(src);
    VXKI_TRY(vxki_cone_init(CALLER, &s->cone, scan, &volume, &stack, NULL));
    st = settle_opts(&s->opts, scan->count);
done:
    return st;
}

/* A start with no geometry of its own, such as a bare array, is meant for the volume's grid. */
static void warn_of_start(const vxk_image *start, const vxk_image *volume)
{
    const vxk_transform own = vxk_geometry_to_transform(&start->geometry);
    const vxk_transform wanted = vxk_geometry_to_transform(&volume->geometry);
    const vxk_transform none = vxk_transform_identity();
    const double *spacing = volume->geometry.spacing;
    bool is_placed = false, differs = false;
    for (int r = 0; r < 3; r++) {
        double shift = 0; /* At most, of any voxel. */
        for (int c = 0; c < 4; c++) {
            is_placed = is_placed || own.m[r][c] != none.m[r][c];
            const double steps = c < 3 ? (double)(vxki_size(volume)[c] - 1) : 1;
            shift += fabs(own.m[r][c] - wanted.m[r][c]) * steps;
        }
        differs = differs || shift > fmin(spacing[0], fmin(spacing[1], spacing[2])) / 2;
    }
    if (is_placed && differs)
        vxk_log(VXK_LOG_WARNINGS, "the start volume lies on another grid than the output, but is "
                                  "taken voxel by voxel; resample it first");
}

static vxk_status judge_input(const solver *s, const vxk_image *src)
{
    if (s->opts.start)
        warn_of_start(s->opts.start, s->dst.image);
    const vxk_image_desc stack = vxk_image_describe(src);
    if (vxki_warn_of_geometry(&s->cone, &stack, VXKI_USE_SART))
        return VXK_OK;
    vxki_probe probe = {.lattice = vxki_probe_lattice(stack.size, s->cone.transposed)};
    /* Views that are left out may well be bad, so the probe moves past them. */
    for (int i = 0; s->opts.view_weights && i < PROBE_VIEWS; i++)
        while (s->opts.view_weights[probe.lattice.views[i]] == 0)
            probe.lattice.views[i] = (probe.lattice.views[i] + 1) % (int)stack.size[2];
    const vxk_status st = vxki_probe_stack(s->ctx, &probe, s->measured.image);
    const bool displaced = fabs(vxki_axis_place(&s->cone) - 0.5) > DISPLACED_SHARE;
    if (st == VXK_OK && !vxki_warn_of_integrals(&s->cone, &probe, displaced))
        vxki_warn_of_small_volume(&s->cone, &probe);
    return st;
}

vxk_status vxk_sart(vxk_context *ctx, vxk_image *dst, const vxk_image *src, const vxk_scan *scan,
                    const vxk_sart_opts *opts)
{
    vxk_status st;
    solver s = {.ctx = ctx};
    VXKI_TRY(vxki_opts_load(&s.opts, sizeof s.opts, opts));
    VXKI_TRY(check_args(&s, dst, src, scan));
    s.dst = vxki_boxed_volume(&s.cone, dst);
    VXKI_TRY(shuffle_views(&s));
    VXKI_TRY(vxki_floats_apart(ctx, dst, src, &s.measured.image));
    s.measured.box = vxki_stack_box(&s.cone, s.measured.image, 0, scan->count);
    VXKI_TRY(vxki_require_finite(CALLER, ctx, "the projections", s.measured.image));
    VXKI_TRY(judge_input(&s, src));
    VXKI_TRY(load_start(&s));
    VXKI_TRY(create_scratch(&s));

    st = iterate(&s);
    release_scratch(&s); /* Before dst takes its memory. */
    if (st == VXK_OK || st == VXK_ERR_CANCELLED) {
        const vxk_status stored = vxki_cone_copy(ctx, s.dst, VXK_WRITE, s.estimate);
        st = stored == VXK_OK ? st : stored;
    }
done:
    release_scratch(&s);
    vxk_image_release(s.estimate.image);
    return st;
}

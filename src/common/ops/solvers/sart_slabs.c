/* SART in slabs of z slices.
 *
 * SART's rays end at the volume's outermost centres. A slab therefore has a halo of zeros on the
 * sides where it was cut, and on no other; the slabs' projections then add up to the whole's.
 *
 * Each subset needs every slab twice: to project it, and then to update it. So that a slab travels
 * only once, its update waits for the visit that projects the next subset. */
#include "sart.h"

#include <voxkern/arithmetic.h>

enum {
    /* On a device at once, for each view of a batch: two projections, the correction and a copy,
     * the square, and the measured view as floats and as doubles. */
    STAGED_VIEWS = 8,
    /* Out of core, a subset of fewer views takes less time to project than its volume to travel. */
    FEWEST_WORTHWHILE_VIEWS = 8
};

typedef struct sart_slab {
    vxk_context *ctx;
    int64_t first, count; /* Its own slices. */
    int64_t lead;         /* Those of its halo before them. */
    vxki_cone cone;       /* With the halo. */
    vxki_boxed estimate;
    /* During one visit. */
    vxki_view_tables tables;
    vxki_boxed sums, weights;
} sart_slab;

typedef struct subset {
    int64_t first, count;
} subset;

/* For some views of a subset. */
typedef struct batch {
    vxki_boxed projected[VXK_MAX_BLOCK_DEVICES]; /* The sum over each device's slabs. */
    vxki_boxed corrections;
} batch;

typedef struct slabs {
    const vxki_sart *run;
    vxki_split split;
    int devices; /* That have a slab. */
    int64_t batch_views, batch_count;
    sart_slab *slabs;
    batch *batches;
    subset pending; /* Whose corrections have yet to be applied; it may be empty. */
} slabs;

static vxk_status retire(const slabs *s, vxki_boxed boxed)
{
    return s->split.evicts ? vxk_image_evict(boxed.image) : VXK_OK;
}

/* Trades a scratch image of zeros for one whose host memory is pinned, and so travels faster. */
static vxk_status pin_zeros(vxk_context *ctx, vxki_boxed *zeros)
{
    const vxk_image_desc desc = vxk_image_describe(zeros->image);
    vxk_image_release(zeros->image);
    zeros->image = NULL;
    const vxk_status st = vxk_image_create(ctx, &desc, &zeros->image);
    return st == VXK_OK ? vxki_fill_bytes(ctx, zeros->image, 0) : st;
}

/* The part of a slab's columns that is not its halo. */
static vxki_boxed own_part(const sart_slab *slab, vxki_boxed columns)
{
    for (int a = 0; a < 3; a++) {
        if (slab->cone.axis[a] != 2)
            continue;
        const int64_t trail = slab->cone.size[a] - slab->lead - slab->count;
        columns.box.offset += (slab->cone.flipped[a] ? trail : slab->lead) * columns.box.step[a];
        columns.box.size[a] = (int)slab->count;
    }
    return columns;
}

/* Setting up */

static vxk_status plan(slabs *s)
{
    const vxki_sart *run = s->run;
    const vxk_image_desc volume = vxk_image_describe(run->dst);
    const uint64_t columns = vxki_columns_slice_bytes(&volume);
    const uint64_t staged = vxki_staged_view_bytes(&run->cone);
    const int64_t views = run->opts.subset_size, most_batch = VXKI_MIN(views, VXKI_SART_MOST_BATCH);
    uint64_t adjoint = 0;
    for (int d = 0; d < run->devices.count && run->opts.matched; d++) {
        const vxk_context *ctx = run->devices.contexts[d];
        adjoint = VXKI_MAX(adjoint, vxki_adjoint_view_bytes(ctx, &run->cone, &run->tables, true));
    }
    /* Beside the estimate are its sums; or at first the start, as floats and as doubles. */
    const uint64_t sums = (run->opts.matched ? 2 : 1) * columns;
    vxki_split_costs costs = {.slice = (run->opts.matched ? 3 : 2) * columns +
                                       vxki_slab_bytes(&volume, 2),
                              .view = STAGED_VIEWS * staged + adjoint,
                              .buffer_slice = columns,
                              .buffer_view = staged,
                              .spare_slices = 2 * CONE_RIM};
    costs.fixed = VXKI_SOLVER_SMALL_BYTES + VXKI_COLUMNS_SPARE_SLICES * (columns + sums) +
                  (uint64_t)(run->views + views) * (sizeof(cone_fan) + sizeof(cone_matrix));
    costs.resident_views =
        (uint64_t)(views * (run->devices.count + 1)) * staged + (uint64_t)most_batch * costs.view;
    const vxk_status st =
        vxki_split_plan(VXKI_SART_CALLER, &run->devices, &costs, volume.size[2], views, &s->split);
    if (st != VXK_OK)
        return st;
    if (s->split.evicts && views < FEWEST_WORTHWHILE_VIEWS && views < run->views)
        vxk_log(VXK_LOG_WARNINGS,
                "SART does not fit the memory allowed, and moves the whole volume for each of its "
                "%" PRId64 " subsets; larger subsets would be much faster",
                vxki_ceil_div(run->views, views));
    s->devices = (int)VXKI_MIN(run->devices.count, s->split.slabs);
    s->batch_views = VXKI_MIN(vxki_ceil_div(views, s->split.batches), most_batch);
    s->batch_count = vxki_ceil_div(views, s->batch_views);
    return VXK_OK;
}

/* `count` of the caller's views, from `first` in `order` or else in their own. */
static vxk_status load_views(const vxki_sart *run, const int64_t *order, int64_t first,
                             int64_t count, vxk_image **views)
{
    const vxk_image_desc desc = vxki_slab_desc(run->src, 0, count);
    const vxk_status st = vxk_image_create(run->ctx, &desc, views);
    return st == VXK_OK ? vxki_load_slices(run->ctx, *views, run->src, order, first) : st;
}

static vxk_status check_views(const slabs *s, vxki_probe *probe)
{
    vxk_status st;
    const vxki_sart *run = s->run;
    vxk_image *views = NULL;
    const int64_t count = run->cone.scan->count;
    for (int64_t first = 0; first < count; first += s->batch_views) {
        VXKI_TRY(load_views(run, NULL, first, VXKI_MIN(s->batch_views, count - first), &views));
        VXKI_TRY(vxki_require_finite(VXKI_SART_CALLER, run->ctx, "the projections", views));
        VXKI_TRY(vxki_probe_add(run->ctx, probe, views, first));
        vxk_image_release(views);
        views = NULL;
    }
    st = vxki_probe_finish(run->ctx, probe);
done:
    vxk_image_release(views);
    return st;
}

static vxk_status create_slab(const slabs *s, int64_t index)
{
    vxk_status st;
    const vxki_sart *run = s->run;
    vxk_image *start = NULL;
    sart_slab *slab = &s->slabs[index];
    const int64_t slices = vxki_size(run->dst)[2];
    const int64_t end = vxki_part_start(index + 1, s->split.slabs, slices);
    slab->ctx = run->devices.contexts[index % s->devices];
    slab->first = vxki_part_start(index, s->split.slabs, slices);
    slab->count = end - slab->first;
    slab->lead = VXKI_MIN(slab->first, CONE_RIM);
    const int64_t from = slab->first - slab->lead, to = VXKI_MIN(end + CONE_RIM, slices);
    const vxk_image_desc with_halo = vxki_slab_desc(run->dst, from, to - from);
    const vxk_image_desc own = vxki_slab_desc(run->dst, slab->first, slab->count);
    const vxk_image_desc stack = vxk_image_describe(run->src);
    VXKI_TRY(
        vxki_cone_init(VXKI_SART_CALLER, &slab->cone, run->cone.scan, &with_halo, &stack, NULL));
    VXKI_TRY(vxki_columns_create(slab->ctx, &slab->cone, &slab->estimate));
    VXKI_TRY(pin_zeros(slab->ctx, &slab->estimate));
    if (run->opts.start) {
        VXKI_TRY(vxk_image_create(slab->ctx, &own, &start));
        VXKI_TRY(vxki_load_slices(slab->ctx, start, run->opts.start, NULL, slab->first));
        VXKI_TRY(vxki_require_finite(VXKI_SART_CALLER, slab->ctx, "the start volume", start));
        VXKI_TRY(vxki_cone_copy(slab->ctx, own_part(slab, slab->estimate), VXK_READ_WRITE,
                                vxki_boxed_volume(&slab->cone, start)));
    }
    st = retire(s, slab->estimate);
done:
    vxk_image_release(start);
    return st;
}

static vxk_status create_staged(const slabs *s, vxk_context *ctx, vxki_boxed *staged)
{
    vxk_status st;
    VXKI_TRY(vxki_staged_create(ctx, &s->run->cone, s->batch_views, staged));
    VXKI_TRY(pin_zeros(ctx, staged));
    st = retire(s, *staged);
done:
    return st;
}

static vxk_status begin(vxki_sart *run, vxki_probe *probe, void **state)
{
    vxk_status st;
    slabs *s;
    VXKI_NEW(s, 1);
    *state = s;
    s->run = run;
    VXKI_TRY(plan(s));
    VXKI_TRY(check_views(s, probe));
    VXKI_NEW(s->slabs, s->split.slabs);
    VXKI_NEW(s->batches, s->batch_count);
    for (int64_t i = 0; i < s->split.slabs; i++)
        VXKI_TRY(create_slab(s, i));
    for (batch *b = s->batches; b < s->batches + s->batch_count; b++) {
        VXKI_TRY(create_staged(s, run->ctx, &b->corrections));
        for (int d = 0; d < s->devices; d++)
            VXKI_TRY(create_staged(s, run->devices.contexts[d], &b->projected[d]));
    }
    if (run->opts.progress)
        st = vxki_staged_create(run->ctx, &run->cone, s->batch_views, &run->squares);
done:
    return st;
}

/* A round is one slab for each device. Its steps go to all of them before any is waited for. */

typedef struct slab_round {
    sart_slab *slabs;
    int count;
} slab_round;

/* The part of a batch's image that holds the views from `at` of a subset. */
static vxki_boxed views_from(const slabs *s, vxki_boxed staged, subset views, int64_t at)
{
    return vxki_first_views(staged, VXKI_MIN(s->batch_views, views.count - at));
}

static void release_visit(sart_slab *slab)
{
    vxki_view_tables_release(&slab->tables);
    vxk_image_release(slab->sums.image);
    vxk_image_release(slab->weights.image);
    slab->sums = slab->weights = (vxki_boxed){0};
}

static vxk_status make_tables(const slabs *s, slab_round round, subset views)
{
    vxk_status st = VXK_OK;
    for (sart_slab *slab = round.slabs; slab < round.slabs + round.count && st == VXK_OK; slab++) {
        release_visit(slab);
        st = vxki_view_tables_create(slab->ctx, &slab->cone, s->run->order + views.first,
                                     views.count, NULL, &slab->tables);
    }
    return st;
}

static vxk_status add_matched(sart_slab *slab, vxki_boxed corrections, int64_t at)
{
    vxk_status st;
    /* The adjoint spoils its views, which other slabs still need. */
    vxki_adjoint_pass pass = {.staged.box = corrections.box};
    VXKI_TRY(vxki_scratch_like(corrections.image, VXK_F32, &pass.staged.image));
    VXKI_TRY(vxk_copy(slab->ctx, pass.staged.image, corrections.image));
    if (at == 0) {
        VXKI_TRY(vxki_columns_create(slab->ctx, &slab->cone, &slab->sums));
        VXKI_TRY(vxki_columns_create(slab->ctx, &slab->cone, &slab->weights));
    }
    pass.sums = slab->sums;
    pass.weights = slab->weights.image;
    st = vxki_cone_adjoint(slab->ctx, &slab->cone, &pass, &slab->tables, at);
done:
    vxk_image_release(pass.staged.image);
    return st;
}

static vxk_status add_unmatched(sart_slab *slab, vxki_boxed corrections, int64_t at)
{
    const vxk_status st = at ? VXK_OK : vxki_columns_create(slab->ctx, &slab->cone, &slab->sums);
    const vxki_boxed sums = own_part(slab, slab->sums);
    const vxki_back_pass pass = {
        .dst = sums, .prior = sums, .staged = corrections, .first_slice = slab->lead};
    return st == VXK_OK ? vxki_cone_back(slab->ctx, &slab->cone, &pass, &slab->tables, at) : st;
}

/* From the slab's sums; or if it has none, straight from the subset's one batch. */
static vxk_status update_slab(const slabs *s, const sart_slab *slab)
{
    const vxki_boxed estimate = own_part(slab, slab->estimate);
    if (s->run->opts.matched)
        return vxki_sart_apply_matched(s->run, slab->ctx, estimate, slab->sums.image,
                                       slab->weights.image);
    vxki_back_pass pass = {.dst = estimate,
                           .staged = vxki_first_views(s->batches->corrections, s->pending.count),
                           .first_slice = slab->lead,
                           .sart = true,
                           .positive = s->run->opts.positive};
    if (slab->sums.image) {
        pass.prior = own_part(slab, slab->sums);
        pass.staged.image = NULL;
    }
    return vxki_sart_apply(slab->ctx, &slab->cone, &pass, &slab->tables, 0);
}

static vxk_status apply_pending(const slabs *s, slab_round round)
{
    vxk_status st = VXK_OK;
    if (!s->pending.count)
        return st;
    const bool matched = s->run->opts.matched;
    const bool needs_sums = matched || s->pending.count > s->batch_views;
    VXKI_TRY(make_tables(s, round, s->pending));
    for (int64_t at = 0; needs_sums && at < s->pending.count; at += s->batch_views) {
        const vxki_boxed corrections =
            views_from(s, s->batches[at / s->batch_views].corrections, s->pending, at);
        for (int d = 0; d < round.count; d++)
            VXKI_TRY(matched ? add_matched(&round.slabs[d], corrections, at)
                             : add_unmatched(&round.slabs[d], corrections, at));
        VXKI_TRY(retire(s, corrections));
    }
    for (int d = 0; d < round.count; d++) {
        VXKI_TRY(update_slab(s, &round.slabs[d]));
        release_visit(&round.slabs[d]);
    }
done:
    return st;
}

static vxk_status project(const slabs *s, slab_round round, subset views)
{
    vxk_status st;
    VXKI_TRY(make_tables(s, round, views));
    for (int64_t at = 0; at < views.count; at += s->batch_views) {
        const vxki_boxed *projected = s->batches[at / s->batch_views].projected;
        for (int d = 0; d < round.count; d++) {
            const sart_slab *slab = &round.slabs[d];
            const vxki_forward_pass pass = {.dst = views_from(s, projected[d], views, at),
                                            .columns = slab->estimate,
                                            .access = VXK_READ_WRITE,
                                            .accumulate = round.slabs != s->slabs};
            VXKI_TRY(vxki_cone_forward(slab->ctx, &pass, &slab->tables, at));
        }
        for (int d = 0; d < round.count; d++)
            VXKI_TRY(retire(s, projected[d]));
    }
    for (int d = 0; d < round.count; d++) {
        release_visit(&round.slabs[d]);
        VXKI_TRY(retire(s, round.slabs[d].estimate));
    }
done:
    return st;
}

static slab_round round_from(const slabs *s, int64_t first)
{
    return (slab_round){.slabs = s->slabs + first,
                        .count = (int)VXKI_MIN(s->devices, s->split.slabs - first)};
}

/* Adds up the devices' projections of a batch, and compares them with the measured views. */
static vxk_status correct(const slabs *s, subset views, int64_t at)
{
    static const vxki_kernel kernel = {.file = "solvers/sart_correct.cl", .name = "sart_correct"};
    vxk_status st;
    const vxki_sart *run = s->run;
    const batch *b = &s->batches[at / s->batch_views];
    const vxki_boxed total = views_from(s, b->projected[0], views, at);
    vxk_image *measured = NULL;
    for (int d = 1; d < s->devices; d++) {
        VXKI_TRY(vxk_add(run->ctx, total.image, total.image, b->projected[d].image));
        VXKI_TRY(retire(s, b->projected[d]));
    }
    VXKI_TRY(load_views(run, run->order, views.first + at, total.box.size[2], &measured));
    const cone_box measured_box = vxki_stack_box(&run->cone, measured, 0, total.box.size[2]);
    const cone_box volume = vxki_volume_box(&run->cone, run->dst);
    const vxki_arg args[] = {vxki_buffer_inout(b->corrections.image),
                             vxki_buffer_inout(run->squares.image),
                             vxki_buffer_in(total.image),
                             vxki_struct(&total.box),
                             vxki_buffer_in(measured),
                             vxki_struct(&measured_box),
                             vxki_struct(&volume),
                             vxki_buffer_in(run->tables.fans),
                             vxki_i32((int32_t)(views.first + at))};
    VXKI_TRY(vxki_launch_tiles(run->ctx, &kernel, total.box, args, VXKI_COUNT(args)));
    VXKI_TRY(retire(s, total));
    st = retire(s, b->corrections);
done:
    vxk_image_release(measured);
    return st;
}

static vxk_status update(void *state, int64_t first, int64_t count)
{
    vxk_status st = VXK_OK;
    slabs *s = state;
    const subset views = {.first = first, .count = count};
    for (int64_t i = 0; i < s->split.slabs; i += s->devices) {
        VXKI_TRY(apply_pending(s, round_from(s, i)));
        VXKI_TRY(project(s, round_from(s, i), views));
    }
    for (int64_t at = 0; at < count; at += s->batch_views)
        VXKI_TRY(correct(s, views, at));
    s->pending = views;
done:
    return st;
}

static vxk_status store_slab(const vxki_sart *run, sart_slab *slab)
{
    vxk_status st;
    vxk_image *dense = NULL;
    const vxk_image_desc desc = vxki_slab_desc(run->dst, slab->first, slab->count);
    VXKI_TRY(vxk_image_create(NULL, &desc, &dense));
    VXKI_TRY(vxki_cone_copy(slab->ctx, vxki_boxed_volume(&slab->cone, dense), VXK_WRITE,
                            own_part(slab, slab->estimate)));
    st = vxki_sink_write(slab->ctx, &(vxk_sink){.image = run->dst}, slab->first, dense);
done:
    vxk_image_release(dense);
    vxk_image_release(slab->estimate.image);
    slab->estimate.image = NULL;
    return st;
}

static vxk_status store(void *state)
{
    vxk_status st = VXK_OK;
    const slabs *s = state;
    for (int64_t i = 0; i < s->split.slabs; i++) {
        if (i % s->devices == 0)
            VXKI_TRY(apply_pending(s, round_from(s, i)));
        VXKI_TRY(store_slab(s->run, &s->slabs[i]));
    }
done:
    return st;
}

static void release(void *state)
{
    slabs *s = state;
    for (int64_t i = 0; s->slabs && i < s->split.slabs; i++) {
        release_visit(&s->slabs[i]);
        vxk_image_release(s->slabs[i].estimate.image);
    }
    for (int64_t i = 0; s->batches && i < s->batch_count; i++) {
        vxk_image_release(s->batches[i].corrections.image);
        for (int d = 0; d < s->devices; d++)
            vxk_image_release(s->batches[i].projected[d].image);
    }
    free(s->slabs);
    free(s->batches);
    free(s);
}

const vxki_sart_engine vxki_sart_slabs = {
    .begin = begin, .update = update, .store = store, .release = release};

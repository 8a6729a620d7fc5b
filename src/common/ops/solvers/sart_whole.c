/* SART with all its images on one device. */
#include "common/coherence/residence.h"
#include "sart.h"

typedef struct whole {
    const vxki_sart *run;
    vxki_boxed dst, measured;
    vxki_boxed estimate, corrections;
    vxki_boxed sums, weights; /* Only for the matched back projector. */
} whole;

static uint64_t batch_view_bytes(const vxki_sart *run)
{
    const uint64_t adjoint = vxki_adjoint_view_bytes(run->ctx, &run->cone, &run->tables, true);
    return 2 * vxki_staged_view_bytes(&run->cone) + (run->opts.matched ? adjoint : 0);
}

/* A batch of views takes at most half the memory of the volume, unless it is one view. */
static int64_t batch_size(const vxki_sart *run)
{
    const uint64_t view_bytes = batch_view_bytes(run);
    const uint64_t bytes = (uint64_t)vxki_voxels(run->dst) * sizeof(float) / 2;
    return vxki_batch_size(run->ctx, run->opts.subset_size, view_bytes,
                           VXKI_MIN(bytes, VXKI_SART_MOST_BATCH * view_bytes));
}

/* What it takes to have `image` on the device, and a copy in floats if one is needed. */
static uint64_t input_bytes(const vxki_sart *run, const vxk_image *image, bool overlaps)
{
    const bool is_copied = overlaps || vxki_type(image) != VXK_F32;
    return vxki_bytes_to_place(run->ctx, image) +
           (is_copied ? vxki_bytes_of(vxki_size(image), VXK_F32) : 0);
}

/* Slabs cost SART so much time that by default the whole may take all the free memory. */
bool vxki_sart_fits_whole(const vxki_sart *run)
{
    const vxk_image *start = run->opts.start;
    const vxk_image_desc volume = vxk_image_describe(run->dst);
    const uint64_t columns =
        vxki_columns_slice_bytes(&volume) * (uint64_t)(volume.size[2] + VXKI_COLUMNS_SPARE_SLICES);
    const uint64_t output = vxki_bytes_to_place(run->ctx, run->dst);
    const uint64_t needed = VXKI_SOLVER_SMALL_BYTES + columns +
                            (run->opts.matched ? VXKI_MAX(2 * columns, output) : output) +
                            input_bytes(run, run->src, vxki_images_overlap(run->dst, run->src)) +
                            (start ? input_bytes(run, start, false) : 0) +
                            (uint64_t)batch_size(run) * batch_view_bytes(run);
    const uint64_t buffers[] = {
        columns, vxki_buffer_bytes_of(run->dst), vxki_buffer_bytes_of(run->src),
        vxki_bytes_of(vxki_size(run->src), VXK_F32), start ? vxki_buffer_bytes_of(start) : 0};
    bool fits = run->devices.count == 1 && needed <= run->devices.most_bytes;
    for (size_t i = 0; i < VXKI_COUNT(buffers); i++)
        fits = fits && buffers[i] <= run->devices.buffer_bytes;
    return fits;
}

static vxk_status load_start(whole *w)
{
    vxk_status st;
    const vxki_sart *run = w->run;
    vxk_image *start = NULL;
    VXKI_TRY(vxki_columns_create(run->ctx, &run->cone, &w->estimate));
    if (run->opts.start) {
        VXKI_TRY(vxki_floats_apart(run->ctx, NULL, run->opts.start, &start));
        VXKI_TRY(vxki_require_finite(VXKI_SART_CALLER, run->ctx, "the start volume", start));
        st = vxki_cone_copy(run->ctx, w->estimate, VXK_READ_WRITE,
                            vxki_boxed_volume(&run->cone, start));
    }
done:
    vxk_image_release(start);
    return st;
}

static vxk_status begin(vxki_sart *run, vxki_probe *probe, void **state)
{
    vxk_status st;
    whole *w;
    vxk_context *ctx = run->ctx;
    VXKI_NEW(w, 1);
    *state = w;
    w->run = run;
    w->dst = vxki_boxed_volume(&run->cone, run->dst);
    VXKI_TRY(vxki_floats_apart(ctx, run->dst, run->src, &w->measured.image));
    w->measured.box = vxki_stack_box(&run->cone, w->measured.image, 0, run->cone.scan->count);
    VXKI_TRY(vxki_require_finite(VXKI_SART_CALLER, ctx, "the projections", w->measured.image));
    VXKI_TRY(vxki_probe_stack(ctx, probe, w->measured.image));
    VXKI_TRY(load_start(w));

    const int64_t batch = batch_size(run);
    VXKI_TRY(vxki_staged_create(ctx, &run->cone, batch, &w->corrections));
    if (run->opts.progress)
        VXKI_TRY(vxki_staged_create(ctx, &run->cone, batch, &run->squares));
    if (run->opts.matched) {
        VXKI_TRY(vxki_columns_create(ctx, &run->cone, &w->sums));
        VXKI_TRY(vxki_columns_create(ctx, &run->cone, &w->weights));
    }
done:
    return st;
}

/* A subset of one batch is back-projected straight into the estimate. A larger one is summed in
 * dst, which is free until the end. */
static vxk_status update(void *state, int64_t first, int64_t count)
{
    vxk_status st;
    const whole *w = state;
    const vxki_sart *run = w->run;
    const int64_t batch = w->corrections.box.size[2];
    vxki_forward_pass forward = {.columns = w->estimate,
                                 .access = VXK_READ_WRITE,
                                 .measured = w->measured,
                                 .squares = run->squares.image};
    vxki_back_pass last = {.dst = w->estimate,
                           .staged = vxki_first_views(w->corrections, count),
                           .sart = true,
                           .positive = run->opts.positive};
    for (int64_t at = first; at < first + count; at += batch) {
        forward.dst = vxki_first_views(w->corrections, VXKI_MIN(batch, first + count - at));
        VXKI_TRY(vxki_cone_forward(run->ctx, &forward, &run->tables, at));
        if (run->opts.matched) {
            const vxki_adjoint_pass part = {
                .sums = w->sums, .weights = w->weights.image, .staged = forward.dst};
            VXKI_TRY(vxki_cone_adjoint(run->ctx, &run->cone, &part, &run->tables, at));
        } else if (count > batch) {
            const vxki_back_pass part = {.dst = w->dst, .prior = last.prior, .staged = forward.dst};
            VXKI_TRY(vxki_cone_back(run->ctx, &run->cone, &part, &run->tables, at));
            last.prior = w->dst;
            last.staged.image = NULL;
        }
    }
    st = run->opts.matched
             ? vxki_sart_apply_matched(run, run->ctx, w->estimate, w->sums.image, w->weights.image)
             : vxki_sart_apply(run->ctx, &run->cone, &last, &run->tables, first);
done:
    return st;
}

static void release_scratch(whole *w)
{
    vxki_boxed *const all[] = {&w->measured, &w->corrections, &w->sums, &w->weights};
    for (size_t i = 0; i < VXKI_COUNT(all); i++) {
        vxk_image_release(all[i]->image);
        all[i]->image = NULL;
    }
}

static vxk_status store(void *state)
{
    whole *w = state;
    release_scratch(w); /* Before dst takes its memory. */
    return vxki_cone_copy(w->run->ctx, w->dst, VXK_WRITE, w->estimate);
}

static void release(void *state)
{
    whole *w = state;
    release_scratch(w);
    vxk_image_release(w->estimate.image);
    free(w);
}

const vxki_sart_engine vxki_sart_whole = {
    .begin = begin, .update = update, .store = store, .release = release};

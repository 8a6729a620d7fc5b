#include "survey.h"

#include "blocks.h"
#include "common/coherence/residence.h"

enum {
    FINEST_CELL = 4, /* In voxels. Smaller cells would be mostly noise. */
    /* Cells grow until no view has more than the first, and all have no more than the second. */
    MOST_CELLS = 1 << 20,
    MOST_CELLS_IN_ALL = 1 << 24,
    MOST_PIECE_BYTES = 64 << 20
};

static const double DEFAULT_CONTENT_SIGMA = 20;
/* Of the greatest content. Where no view has any, this leaves the seams blended. */
static const float LEAST_CONTENT = 1e-9F;

typedef struct survey {
    vxk_context *ctx;
    vxk_fusion *fusion;
    vxk_block_opts opts;
    uint64_t piece_bytes;
    double finest_step;
    vxki_coarse_view *coarse;
} survey;

static void cut_into_cells(const vxki_fused_view *view, double side, vxki_coarse_view *coarse)
{
    const vxk_image_desc *fine = view->levels;
    coarse->desc = *fine;
    coarse->desc.type = VXK_F32;
    vxk_geometry *g = &coarse->desc.geometry;
    for (int a = 0; a < 3; a++) {
        const double voxels = round(side / vxki_column_length(&view->to_world, a));
        const int64_t bin = coarse->bin[a] = (int64_t)fmin(fmax(voxels, 1), (double)fine->size[a]);
        coarse->desc.size[a] = vxki_ceil_div(fine->size[a], bin);
        for (int r = 0; r < 3; r++)
            g->origin[r] += (double)(bin - 1) / 2 * g->spacing[a] * g->direction[r][a];
        g->spacing[a] *= (double)bin;
    }
}

/* They have one side in all views, so that their means can be compared. */
static void choose_cells(survey *s)
{
    const vxk_fusion *fusion = s->fusion;
    s->finest_step = INFINITY;
    for (size_t v = 0; v < fusion->count; v++)
        s->finest_step = fmin(s->finest_step, vxki_finest_step(&fusion->views[v]));
    const int64_t allowed =
        VXKI_MIN(MOST_CELLS, MOST_CELLS_IN_ALL / (int64_t)VXKI_MAX(fusion->count, 1));
    for (int64_t side = FINEST_CELL, most = INT64_MAX; most > allowed; side += side / 4) {
        most = 0;
        for (size_t v = 0; v < fusion->count; v++) {
            cut_into_cells(&fusion->views[v], (double)side * s->finest_step, &s->coarse[v]);
            most = VXKI_MAX(most, vxki_coarse_cells(&s->coarse[v]));
        }
    }
}

/* Whole slices or else whole rows, so that a piece's cells follow each other in the coarse view. */
static void choose_piece(const survey *s, const vxki_layer *layer, const vxki_coarse_view *coarse,
                         int64_t cells[3])
{
    const uint64_t cell_bytes =
        vxki_bytes_of(layer->bin, (vxk_type)layer->desc.type) + 2 * sizeof(float);
    int64_t room = (int64_t)(s->piece_bytes / cell_bytes);
    for (int a = 0; a < 3; a++) {
        cells[a] = VXKI_MAX(VXKI_MIN(room, coarse->desc.size[a]), 1);
        room /= coarse->desc.size[a];
    }
}

/* What binning one view takes, piece by piece. */
typedef struct binning {
    vxk_mapping map; /* Of the view, if it is an image that the device lacks. */
    bool is_resident;
    void *fetched;
    vxk_image *uploaded, *means, *variances;
} binning;

static vxk_status open_binning(const survey *s, const vxki_layer *layer, const vxki_box *cells,
                               binning *b)
{
    vxk_status st;
    const vxki_box voxels = vxki_voxels_of_cells(layer, cells);
    const vxk_type type = (vxk_type)layer->desc.type;
    VXKI_TRY(vxki_scratch(VXK_F32, vxki_box_voxels(cells), 1, 1, &b->means));
    VXKI_TRY(vxki_scratch_like(b->means, VXK_F32, &b->variances));
    b->is_resident = layer->image && !vxki_bytes_to_place(s->ctx, layer->image);
    if (b->is_resident)
        goto done;
    if (layer->image)
        VXKI_TRY(vxk_image_map(layer->image, VXK_READ, &b->map));
    VXKI_TRY(vxki_host_alloc(vxki_bytes_of(voxels.size, type), &b->fetched));
    st = vxki_scratch(type, voxels.size[0], voxels.size[1], voxels.size[2], &b->uploaded);
done:
    return st;
}

static void close_binning(binning *b)
{
    vxk_image_unmap(&b->map);
    free(b->fetched);
    vxk_image_release(b->uploaded);
    vxk_image_release(b->means);
    vxk_image_release(b->variances);
}

static vxk_status bin_piece(const survey *s, const binning *b, vxki_piece *piece,
                            vxki_coarse_view *coarse)
{
    vxk_status st;
    vxk_image *used = NULL;
    const int64_t origin[3] = {0}, *size = piece->voxels.size;
    if (b->is_resident) {
        piece->held = vxki_held_in(piece->layer->image, piece->voxels.start);
    } else {
        const vxk_mapping from = {
            .pixels = b->fetched, .row_stride = size[0], .slice_stride = size[0] * size[1]};
        VXKI_TRY(vxki_fetch_piece(piece, &b->map, b->fetched));
        VXKI_TRY(vxk_image_crop(b->uploaded, origin, size, &used));
        VXKI_TRY(vxki_upload(s->ctx, used, &from));
        piece->held = vxki_held_in(used, origin);
    }
    VXKI_TRY(vxki_bin_piece(s->ctx, piece, b->means, 0, b->variances));
    const int64_t *at = piece->cells.start, *n = coarse->desc.size;
    const int64_t first = at[0] + n[0] * (at[1] + n[1] * at[2]);
    const size_t bytes = vxki_bytes_of(piece->cells.size, VXK_F32);
    VXKI_TRY(vxki_table_read(s->ctx, b->means, coarse->means + first, bytes));
    if (coarse->variances)
        st = vxki_table_read(s->ctx, b->variances, coarse->variances + first, bytes);
done:
    vxk_image_release(used);
    return st;
}

static vxk_status bin_view(const survey *s, size_t number)
{
    vxk_status st;
    const vxki_fused_view *view = &s->fusion->views[number];
    vxki_coarse_view *coarse = &s->coarse[number];
    vxki_layer layer = {.image = view->pixels.image, .desc = view->levels[0]};
    memcpy(layer.bin, coarse->bin, sizeof layer.bin);
    binning b = {0};
    vxki_box full = {0};
    choose_piece(s, &layer, coarse, full.size);
    VXKI_NEW(coarse->means, vxki_coarse_cells(coarse));
    if (s->fusion->opts.by_content)
        VXKI_NEW(coarse->variances, vxki_coarse_cells(coarse));
    VXKI_TRY(open_binning(s, &layer, &full, &b));

    int64_t counts[3];
    for (int a = 0; a < 3; a++)
        counts[a] = vxki_ceil_div(coarse->desc.size[a], full.size[a]);
    const int64_t total = counts[0] * counts[1] * counts[2];
    for (int64_t i = 0; i < total; i++) {
        const double views_done = (double)number + (double)i / (double)total;
        VXKI_TRY(vxki_progress(s->opts.progress, s->opts.progress_user,
                               views_done / (double)s->fusion->count));
        vxki_piece piece = {.view = view, .layer = &layer};
        for (int64_t a = 0, rest = i; a < 3; rest /= counts[a++]) {
            piece.cells.start[a] = rest % counts[a] * full.size[a];
            piece.cells.size[a] =
                VXKI_MIN(full.size[a], coarse->desc.size[a] - piece.cells.start[a]);
        }
        piece.voxels = vxki_voxels_of_cells(&layer, &piece.cells);
        VXKI_TRY(bin_piece(s, &b, &piece, coarse));
    }
done:
    close_binning(&b);
    return st;
}

static vxk_status measure_content(const survey *s, size_t number)
{
    const double given = s->fusion->opts.content_sigma;
    const double length = (given == 0 ? DEFAULT_CONTENT_SIGMA : given) * s->finest_step;
    vxki_coarse_view *coarse = &s->coarse[number];
    double sigma[3];
    for (int a = 0; a < 3; a++) {
        const double cell =
            vxki_column_length(&s->fusion->views[number].to_world, a) * (double)coarse->bin[a];
        /* One that is wider than the view averages all of it just the same. */
        sigma[a] = coarse->desc.size[a] > 1 ? fmin(length / cell, (double)coarse->desc.size[a]) : 0;
    }
    const vxk_block_opts blocks = {.struct_size = sizeof blocks,
                                   .device_bytes = s->opts.device_bytes,
                                   .memory_share = s->opts.memory_share};
    return vxki_measure_content(s->ctx, coarse, sigma, &blocks);
}

/* Only the ratios of weights matter, so all are scaled to the greatest. */
static vxk_status give_weights(const survey *s, const double *gains)
{
    vxk_status st = VXK_OK;
    vxk_fusion *fusion = s->fusion;
    vxk_image *weights = NULL;
    double greatest = 0;
    for (size_t v = 0; v < fusion->count; v++)
        for (int64_t i = 0; i < vxki_coarse_cells(&s->coarse[v]); i++)
            greatest = fmax(greatest, gains[v] * gains[v] * s->coarse[v].variances[i]);
    for (size_t v = 0; v < fusion->count; v++) {
        vxki_coarse_view *coarse = &s->coarse[v];
        const double scale = greatest > 0 ? gains[v] * gains[v] / greatest : 0;
        for (int64_t i = 0; i < vxki_coarse_cells(coarse); i++)
            coarse->variances[i] = (float)(scale * coarse->variances[i]) + LEAST_CONTENT;
        VXKI_TRY(vxk_image_wrap(&coarse->desc, coarse->variances, VXK_READ, free, coarse->variances,
                                &weights));
        coarse->variances = NULL;
        VXKI_TRY(vxki_place_weights(fusion, &fusion->views[v], weights));
        vxk_image_release(weights);
        weights = NULL;
    }
done:
    vxk_image_release(weights);
    return st;
}

static vxk_status run_survey(survey *s)
{
    vxk_status st = VXK_OK;
    vxk_fusion *fusion = s->fusion;
    double *gains = NULL, *offsets = NULL;
    VXKI_NEW(gains, fusion->count);
    VXKI_NEW(offsets, fusion->count);
    choose_cells(s);
    for (size_t v = 0; v < fusion->count; v++) {
        gains[v] = fusion->views[v].gain;
        offsets[v] = fusion->views[v].offset;
        VXKI_TRY(bin_view(s, v));
        if (fusion->opts.by_content)
            VXKI_TRY(measure_content(s, v));
    }
    if (fusion->opts.equalise)
        VXKI_TRY(vxki_equalise(fusion, s->coarse, gains, offsets));
    if (fusion->opts.by_content)
        VXKI_TRY(give_weights(s, gains));
    for (size_t v = 0; v < fusion->count; v++) {
        fusion->views[v].gain = gains[v];
        fusion->views[v].offset = offsets[v];
    }
    fusion->needs_survey = false;
    st = vxki_progress(s->opts.progress, s->opts.progress_user, 1);
done:
    free(gains);
    free(offsets);
    return st;
}

vxk_status vxk_fusion_survey(vxk_context *ctx, vxk_fusion *fusion, const vxk_block_opts *blocks)
{
    vxk_status st;
    survey s = {.ctx = ctx, .fusion = fusion};
    vxki_budgets budgets;
    VXKI_TRY(vxki_context_check(__func__, ctx));
    VXKI_REQUIRE(fusion, VXK_ERR_ARG, "%s: the fusion is NULL", __func__);
    if (!fusion->needs_survey)
        goto done;
    VXKI_TRY(vxki_opts_load(&s.opts, sizeof s.opts, blocks));
    VXKI_TRY(vxki_budgets_load(__func__, ctx, &s.opts, &budgets));
    s.piece_bytes =
        VXKI_MIN(VXKI_MIN(budgets.device_bytes[0], budgets.host_bytes), MOST_PIECE_BYTES);
    VXKI_NEW(s.coarse, fusion->count);
    st = run_survey(&s);
done:
    for (size_t v = 0; s.coarse && v < fusion->count; v++) {
        free(s.coarse[v].means);
        free(s.coarse[v].variances);
    }
    free(s.coarse);
    return st;
}

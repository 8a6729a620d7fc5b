/* The passes of a detection over a whole image, or over each of its blocks. */
#include "detection.h"

#include <float.h>

static const double EXTREMUM_SHARE = 0.1; /* Of the threshold: a fit can raise a peak's value. */
/* A faint peak is above this many deviations of the background's noise, which the filter lessens
 * and texture at its own scale does not reach; and above the filter's rounding. */
static const double FAINT_NOISES = 2, FAINT_ROUNDING = 1e-5;
/* The share of the range that converting pixels to float may lose. */
static const double MOST_ROUNDING = 1e-4;

typedef struct pass {
    const vxki_detection *d;
    vxki_bead_search *search;
    bool surveys;         /* Measures the range and samples the image first. */
    pthread_mutex_t lock; /* Guards the search's range and background. */
    bool has_background;
    vxki_sample sample;
    vxki_peak_lists lists;
} pass;

/* How far a peak's duplicates can lie from it. */
static int merge_reach(const vxki_detection *d)
{
    return d->opts.skip_fit ? 0 : 1;
}

/* A block keeps the fits that end in its core, and sees all that decides them. */
static int64_t block_halo(const vxki_detection *d, int axis)
{
    const int64_t moves = d->opts.skip_fit ? 0 : PEAK_MOST_MOVES;
    return axis == 2 && d->desc.size[2] == 1 ? 0 : d->dog.wide.radius[axis] + moves + 1;
}

int64_t vxki_chunk_halo(const vxki_detection *d, int axis)
{
    const int64_t halo = block_halo(d, axis) ? block_halo(d, axis) + merge_reach(d) : 0;
    /* A chunk must count as a thin stack only if the volume does. */
    return axis == 2 ? VXKI_MAX(halo, VXKI_MIN(d->thin_slices, d->desc.size[2] - 1)) : halo;
}

double vxki_scale_for(vxk_type type, double size)
{
    const int most = (type == VXK_F64 ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    const int exponent = size > 0 ? ilogb(size) : 0;
    return ldexp(1, -VXKI_MAX(VXKI_MIN(exponent, most), -most));
}

/* Whether the filter, which works in float, would lose the image's contrast or overflow. */
static bool needs_rescaling(vxk_type type, vxki_range range)
{
    const double span = range.max - range.min, largest = fmax(fabs(range.min), fabs(range.max));
    const bool rounds = type == VXK_F64 || (type != VXK_F32 && largest > 2 / FLT_EPSILON);
    return (rounds && largest * FLT_EPSILON / 2 > MOST_ROUNDING * span) || span > 1e30 ||
           span < 1e-30;
}

/* A search's own repair, or else one that only brings the pixels into float's reach, or none. */
static vxki_repair repair_for(const pass *p)
{
    const vxki_range range = p->search->range;
    const vxk_type type = (vxk_type)p->d->desc.type;
    if (p->search->repair.scale != 0 || !needs_rescaling(type, range))
        return p->search->repair;
    double offset = range.min;
    if (type == VXK_F32)
        offset = (float)offset;
    else if (type != VXK_F64)
        offset = floor(fmin(fmax(offset, INT32_MIN), UINT32_MAX));
    return (vxki_repair){.offset = offset, .scale = vxki_scale_for(type, range.max - range.min)};
}

static uint64_t scratch_bytes(void *user, const vxk_context *ctx, const int64_t size[3])
{
    const pass *p = user;
    const int64_t longer[3] = {size[0], size[1], size[2] + 2};
    const uint64_t floats = vxki_bytes_of(size, VXK_F32);
    /* Before the survey it is not known whether wide pixels will need rescaling. */
    const vxk_type type = (vxk_type)p->d->desc.type;
    const bool may_repair =
        p->surveys ? vxk_type_size(type) >= 4 && type != VXK_F32 : repair_for(p).scale != 0;
    const uint64_t filtering =
        vxki_dog_scratch_bytes(ctx, &p->d->dog, size) + (may_repair ? floats : 0);
    const uint64_t searching = p->d->searches_ends
                                   ? vxki_bytes_of(longer, VXK_F32) + vxki_search_bytes(longer)
                                   : vxki_search_bytes(size);
    return VXKI_MAX(floats + VXKI_MAX(filtering, searching),
                    floats + VXKI_RANGE_SCRATCH_BYTES + sizeof(vxki_sample));
}

static sample_layout sample_layout_for(const pass *p, const int64_t size[3], const int64_t start[3])
{
    const int64_t blob_width = (int64_t)ceil(2 * p->d->sigma[0]);
    sample_layout layout = {.lag = (int)VXKI_MIN(blob_width, (size[0] - 1) / 2)};
    for (int a = 0; a < 3; a++) {
        layout.size[a] = (int)size[a];
        layout.start[a] = (int)start[a];
    }
    return layout;
}

static vxk_status widen_range(pass *p, vxk_context *ctx, const vxk_image *src)
{
    vxki_range part, *range = &p->search->range;
    const vxk_status st = vxki_find_range(ctx, src, &part);
    if (st != VXK_OK)
        return st;
    pthread_mutex_lock(&p->lock);
    range->min = fmin(range->min, part.min);
    range->max = fmax(range->max, part.max);
    range->non_finite += part.non_finite;
    pthread_mutex_unlock(&p->lock);
    return VXK_OK;
}

/* The sample is ready once the range is, so the device is waited for once. */
static vxk_status survey_block(void *user, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxk_block *block)
{
    (void)dst;
    vxk_status st;
    pass *p = user;
    vxk_image *table = NULL;
    const sample_layout layout = sample_layout_for(p, p->d->desc.size, block->start);
    VXKI_TRY(vxki_sample_start(ctx, src, &layout, &table));
    VXKI_TRY(widen_range(p, ctx, src));
    st = vxki_sample_finish(ctx, src, &layout, table, &p->sample);
done:
    vxk_image_release(table);
    return st;
}

/* Without a survey, a block's own sample still tells of NaN, and serves a chunk's review. */
static vxk_status sample_block(pass *p, vxk_context *ctx, const vxk_image *src)
{
    vxk_status st;
    vxki_sample sample;
    vxk_image *table = NULL;
    const sample_layout layout = sample_layout_for(p, vxki_size(src), (int64_t[3]){0});
    VXKI_TRY(vxki_sample_start(ctx, src, &layout, &table));
    VXKI_TRY(vxki_sample_finish(ctx, src, &layout, table, &sample));
    const vxki_background own = vxki_describe_background(&sample, p->search->range, vxki_type(src));
    pthread_mutex_lock(&p->lock);
    if (!p->search->background.has_non_finite)
        p->search->background = own;
    pthread_mutex_unlock(&p->lock);
done:
    vxk_image_release(table);
    return st;
}

/* Infinite if faint peaks are of no use. */
static float faint_floor(pass *p)
{
    vxki_bead_search *s = p->search;
    if (!p->d->measures_range && !p->d->is_chunk)
        return INFINITY;
    pthread_mutex_lock(&p->lock);
    if (p->surveys && !p->has_background)
        s->background = vxki_describe_background(&p->sample, s->range, (vxk_type)p->d->desc.type);
    p->has_background = true;
    const vxki_background b = s->background;
    pthread_mutex_unlock(&p->lock);
    const double span = s->range.max - s->range.min;
    const double rounding = FAINT_ROUNDING * (b.is_noise_free ? span : b.level - s->range.min);
    return (float)fmin(fmax(fmax(FAINT_NOISES * b.noise, rounding) / span, FLT_MIN), 1);
}

/* False if the block has nothing to keep. */
static bool describe_search(const vxki_detection *d, const vxk_block *block, float floor,
                            peak_search *s)
{
    const int64_t *n = d->desc.size, *at = block->start;
    const double threshold = d->opts.threshold;
    *s = (peak_search){.first_voxel = at[0] + (at[1] + at[2] * n[1]) * n[0],
                       .row = n[0],
                       .slice = n[0] * n[1],
                       .extremum_threshold =
                           (float)(d->opts.skip_fit ? threshold : EXTREMUM_SHARE * threshold),
                       .threshold = (float)threshold,
                       .faint_floor = floor,
                       .faint_ceiling = (float)fmin(threshold, VXKI_BRIGHT_VALUE),
                       .fits = !d->opts.skip_fit};
    s->scan_threshold = fminf(s->extremum_threshold, floor);
    for (int a = 0; a < 3; a++) {
        const int64_t first = d->core.start[a] - at[a], own = block->core_start[a];
        s->keep_start[a] = (int)VXKI_MAX(first - merge_reach(d), own);
        s->keep_end[a] =
            (int)VXKI_MIN(first + d->core.size[a] + merge_reach(d), own + block->core_size[a]);
        if (s->keep_start[a] >= s->keep_end[a])
            return false;
    }
    return true;
}

/* A halo that wraps around holds no extrema, so the search sees the block without it. */
static vxk_status search_within_volume(pass *p, vxk_context *ctx, const vxk_image *dog,
                                       vxk_block block, float floor)
{
    vxk_status st;
    const vxki_detection *d = p->d;
    vxk_image *inside = NULL, *longer = NULL;
    peak_search search;
    int64_t start[3], size[3];
    for (int a = 0; a < 3; a++) {
        start[a] = VXKI_MAX(-block.start[a], 0);
        size[a] = VXKI_MIN(vxki_size(dog)[a], d->desc.size[a] - block.start[a]) - start[a];
        block.start[a] += start[a];
        block.core_start[a] -= start[a];
    }
    VXKI_TRY(vxk_image_crop(dog, start, size, &inside));
    if (d->searches_ends) {
        VXKI_TRY(vxki_mirror_ends(ctx, inside, &longer));
        block.start[2]--;
        block.core_start[2]++;
    }
    describe_search(d, &block, floor, &search);
    st = vxki_search_peaks(ctx, longer ? longer : inside, search, (vxk_peak_kind)d->opts.find,
                           &p->lists);
done:
    vxk_image_release(longer);
    vxk_image_release(inside);
    return st;
}

/* The difference of Gaussians of the repaired block, with the search's range scaled to 0 and 1. */
static vxk_status filter_block(const pass *p, vxk_context *ctx, vxk_image *dog,
                               const vxk_image *src)
{
    vxk_status st;
    vxk_image *repaired = NULL;
    vxki_dog normalising = p->d->dog;
    vxki_range range = p->search->range;
    const vxki_repair repair = repair_for(p);
    if (repair.scale != 0) {
        VXKI_TRY(vxki_repair_apply(ctx, src, &repair, &repaired));
        range.min = (range.min - repair.offset) * repair.scale;
        range.max = (range.max - repair.offset) * repair.scale;
        normalising.narrow.border_value = normalising.wide.border_value =
            (float)((p->d->opts.border_value - repair.offset) * repair.scale);
    }
    normalising.offset = (float)range.min;
    normalising.gain /= range.max - range.min;
    st = vxki_dog_apply(ctx, dog, repaired ? repaired : src, &normalising);
done:
    vxk_image_release(repaired);
    return st;
}

static vxk_status search_block(void *user, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxk_block *block)
{
    (void)dst;
    vxk_status st;
    pass *p = user;
    const vxki_detection *d = p->d;
    vxk_image *dog = NULL;
    peak_search search;
    if (!(p->search->range.min < p->search->range.max))
        return VXK_OK;
    if (!describe_search(d, block, 0, &search))
        return VXK_OK;
    const bool may_hold_nan = d->desc.type == VXK_F32 || d->desc.type == VXK_F64;
    if (d->is_chunk || (!d->measures_range && may_hold_nan))
        VXKI_TRY(sample_block(p, ctx, src));
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, &dog));
    VXKI_TRY(filter_block(p, ctx, dog, src));
    /* The host describes the background while the device filters. */
    st = search_within_volume(p, ctx, dog, *block, faint_floor(p));
done:
    vxk_image_release(dog);
    return st;
}

static vxk_status measure_repaired_block(void *user, vxk_context *ctx, vxk_image *dst,
                                         const vxk_image *src, const vxk_block *block)
{
    (void)dst;
    vxk_status st;
    pass *p = user;
    vxk_image *repaired = NULL, *core = NULL;
    VXKI_TRY(vxki_repair_apply(ctx, src, &p->search->repair, &repaired));
    VXKI_TRY(vxk_image_crop(repaired, block->core_start, block->core_size, &core));
    st = widen_range(p, ctx, core);
done:
    vxk_image_release(core);
    vxk_image_release(repaired);
    return st;
}

static vxk_status run_pass(pass *p, vxk_block_fn run, vxk_block_plan *plan)
{
    const vxki_detection *d = p->d;
    const vxk_image *image = d->source->image;
    const int64_t *size = d->desc.size;
    if (!d->blocks && vxki_fits_whole(d->ctx, NULL, image, scratch_bytes(p, d->ctx, size))) {
        const vxk_block all = {.core_size = {size[0], size[1], size[2]}};
        const vxk_status st = p->surveys ? survey_block(p, d->ctx, NULL, image, &all) : VXK_OK;
        return st == VXK_OK ? run(p, d->ctx, NULL, image, &all) : st;
    }
    vxk_block_op op = {.wrap = d->opts.border == VXK_BORDER_WRAP,
                       .run = run,
                       .survey = p->surveys ? survey_block : NULL,
                       .scratch_bytes = scratch_bytes,
                       .user = p};
    for (int a = 0; a < 3; a++) {
        const bool repair_reaches = a < 2 && p->search->repair.rules.fills;
        op.halo[a] = (run == search_block ? block_halo(d, a) : 0) + repair_reaches;
    }
    return vxki_run_blocks(d->caller, d->ctx, NULL, d->source, &op, d->blocks, plan);
}

static vxk_status run_search(const vxki_detection *d, vxki_bead_search *search, bool surveys,
                             vxk_block_plan *plan)
{
    vxk_status st;
    pass p = {.d = d,
              .search = search,
              .surveys = surveys,
              .lock = PTHREAD_MUTEX_INITIALIZER,
              .lists = {.kept = {.lock = PTHREAD_MUTEX_INITIALIZER},
                        .faint = {.lock = PTHREAD_MUTEX_INITIALIZER}}};
    vxki_search_release(search);
    VXKI_TRY(run_pass(&p, search_block, plan));
    if (d->blocks && d->blocks->plan_only)
        goto done;
    VXKI_TRY(vxki_peak_list_finish(&p.lists.kept, &d->desc, &d->core, &search->peaks));
    if (p.lists.faint.count)
        VXKI_TRY(vxki_peak_list_finish(&p.lists.faint, &d->desc, &d->core, &search->faint));
    if (search->range.min <= search->range.max) {
        search->peaks->range[0] = search->range.min;
        search->peaks->range[1] = search->range.max;
    }
done:
    vxki_peak_list_free(&p.lists.kept);
    vxki_peak_list_free(&p.lists.faint);
    pthread_mutex_destroy(&p.lock);
    return st;
}

vxk_status vxki_search_plainly(const vxki_detection *d, vxki_bead_search *search)
{
    *search = (vxki_bead_search){.range = {INFINITY, -INFINITY, 0}};
    if (!d->measures_range)
        search->range = (vxki_range){d->opts.range[0], d->opts.range[1], 0};
    return run_search(d, search, d->measures_range, d->plan);
}

vxk_status vxki_search_again(const vxki_detection *d, vxki_bead_search *search)
{
    return run_search(d, search, false, NULL);
}

void vxki_search_release(vxki_bead_search *search)
{
    vxk_peaks_release(search->peaks);
    vxk_peaks_release(search->faint);
    search->peaks = search->faint = NULL;
}

vxk_status vxki_measure_repaired(const vxki_detection *d, const vxki_repair *repair,
                                 vxki_range *range)
{
    vxki_bead_search search = {.repair = *repair, .range = {INFINITY, -INFINITY, 0}};
    pass p = {.d = d, .search = &search, .lock = PTHREAD_MUTEX_INITIALIZER};
    const vxk_status st = run_pass(&p, measure_repaired_block, NULL);
    *range = (vxki_range){.min = repair->offset + search.range.min / repair->scale,
                          .max = repair->offset + search.range.max / repair->scale};
    pthread_mutex_destroy(&p.lock);
    return st;
}

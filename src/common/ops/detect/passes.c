/* The passes of a detection over a whole image, or over each of its blocks. */
#include "detection.h"

#include <float.h>

static const double EXTREMUM_SHARE = 0.1; /* Of the threshold: a fit can raise a peak's value. */
/* A faint peak is above this many deviations of the background's noise, which the filter lessens
 * and texture at its own scale does not reach; and above the filter's rounding. */
static const double FAINT_NOISES = 2, FAINT_ROUNDING = 1e-5;
/* The share of the range that converting pixels to float may lose. */
static const double MOST_ROUNDING = 1e-4;

static const vxki_range EMPTY_RANGE = {.min = INFINITY, .max = -INFINITY};

/* What the blocks of one pass share. */
typedef struct pass_state {
    const vxki_detection *detection;
    vxki_bead_search *search;
    bool surveys;         /* Measures the range and samples the image first. */
    pthread_mutex_t lock; /* Guards the search's range and background. */
    bool has_background;
    vxki_sample sample;
    vxki_peak_list list;
} pass_state;

/* How far a peak's duplicates can lie from it. */
static int merge_reach(const vxki_detection *detection)
{
    return detection->opts.skip_fit ? 0 : 1;
}

/* A block keeps the fits that end in its core, and sees all that decides them. */
static int64_t block_halo(const vxki_detection *detection, int axis)
{
    const int64_t moves = detection->opts.skip_fit ? 0 : PEAK_MOST_MOVES;
    const int64_t neighbours = 1;
    if (axis == 2 && detection->desc.size[2] == 1)
        return 0;
    return detection->dog.wide.radius[axis] + moves + neighbours;
}

int64_t vxki_chunk_halo(const vxki_detection *detection, int axis)
{
    /* Unlike a block, a chunk merges its own duplicates. */
    const int64_t halo =
        block_halo(detection, axis) ? block_halo(detection, axis) + merge_reach(detection) : 0;
    /* A chunk must count as a thin stack only if the volume does. */
    return axis == 2 ? VXKI_MAX(halo, VXKI_MIN(detection->thin_slices, detection->desc.size[2] - 1))
                     : halo;
}

double vxki_scale_for(vxk_type type, double size)
{
    /* Both the scale and its inverse stay normal numbers. */
    const int most = (type == VXK_F64 ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    const int exponent = size > 0 ? ilogb(size) : 0;
    return ldexp(1, -VXKI_MAX(VXKI_MIN(exponent, most), -most));
}

/* Whether the filter, which works in float, would lose the image's contrast or overflow. */
static bool needs_rescaling(vxk_type type, vxki_range range)
{
    const double span = range.max - range.min, largest = fmax(fabs(range.min), fabs(range.max));
    const double largest_exact_integer = 2 / FLT_EPSILON;
    const bool rounds = type == VXK_F64 || (type != VXK_F32 && largest > largest_exact_integer);
    const bool loses_contrast = rounds && largest * FLT_EPSILON / 2 > MOST_ROUNDING * span;
    return loses_contrast || span > VXKI_FLOAT_REACH || span < 1 / VXKI_FLOAT_REACH;
}

/* A search's own repair, or else one that only brings the pixels into float's reach, or none. */
static vxki_repair repair_for(const pass_state *pass)
{
    const vxki_range range = pass->search->range;
    const vxk_type type = (vxk_type)pass->detection->desc.type;
    if (pass->search->repair.scale != 0 || !needs_rescaling(type, range))
        return pass->search->repair;
    double offset = range.min; /* It must be a value that the pixels' type can hold. */
    if (type == VXK_F32)
        offset = (float)offset;
    else if (type != VXK_F64)
        offset = floor(fmin(fmax(offset, INT32_MIN), UINT32_MAX));
    return (vxki_repair){.offset = offset, .scale = vxki_scale_for(type, range.max - range.min)};
}

static uint64_t scratch_bytes(void *user, const vxk_context *ctx, const int64_t size[3])
{
    const pass_state *pass = user;
    const int64_t longer[3] = {size[0], size[1], size[2] + 2};
    const uint64_t floats = vxki_bytes_of(size, VXK_F32);
    /* Before the survey it is not known whether wide pixels will need rescaling. */
    const vxk_type type = (vxk_type)pass->detection->desc.type;
    const bool is_wide = type == VXK_I32 || type == VXK_U32 || type == VXK_F64;
    const bool may_repair = pass->surveys ? is_wide : repair_for(pass).scale != 0;
    const uint64_t filtering =
        vxki_dog_scratch_bytes(ctx, &pass->detection->dog, size) + (may_repair ? floats : 0);
    const uint64_t searching = pass->detection->searches_ends
                                   ? vxki_bytes_of(longer, VXK_F32) + vxki_search_bytes(longer)
                                   : vxki_search_bytes(size);
    const uint64_t surveying = VXKI_RANGE_SCRATCH_BYTES + sizeof(vxki_sample);
    /* The steps take turns, beside one image of floats. */
    return floats + VXKI_MAX(VXKI_MAX(filtering, searching), surveying);
}

static sample_layout sample_layout_for(const pass_state *pass, const int64_t size[3],
                                       const int64_t start[3])
{
    const int64_t blob_width = (int64_t)ceil(2 * pass->detection->sigma[0]);
    sample_layout layout = {.lag = (int)VXKI_MIN(blob_width, (size[0] - 1) / 2)};
    for (int axis = 0; axis < 3; axis++) {
        layout.size[axis] = (int)size[axis];
        layout.start[axis] = (int)start[axis];
    }
    return layout;
}

static vxk_status widen_range(pass_state *pass, vxk_context *ctx, const vxk_image *src)
{
    vxki_range part, *range = &pass->search->range;
    const vxk_status st = vxki_find_range(ctx, src, &part);
    if (st != VXK_OK)
        return st;
    pthread_mutex_lock(&pass->lock);
    range->min = fmin(range->min, part.min);
    range->max = fmax(range->max, part.max);
    range->non_finite += part.non_finite;
    pthread_mutex_unlock(&pass->lock);
    return VXK_OK;
}

/* The sample is ready once the range is, so the device is waited for once. */
static vxk_status survey_block(void *user, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxk_block *block)
{
    (void)dst;
    vxk_status st;
    pass_state *pass = user;
    vxk_image *table = NULL;
    const sample_layout layout = sample_layout_for(pass, pass->detection->desc.size, block->start);
    VXKI_TRY(vxki_sample_start(ctx, src, &layout, &table));
    VXKI_TRY(widen_range(pass, ctx, src));
    st = vxki_sample_finish(ctx, src, &layout, table, &pass->sample);
done:
    vxk_image_release(table);
    return st;
}

/* Without a survey, a block's own sample still tells of NaN, and serves a chunk's review. */
static vxk_status sample_block(pass_state *pass, vxk_context *ctx, const vxk_image *src)
{
    vxk_status st;
    vxki_sample sample;
    vxk_image *table = NULL;
    const sample_layout layout = sample_layout_for(pass, vxki_size(src), (int64_t[3]){0});
    VXKI_TRY(vxki_sample_start(ctx, src, &layout, &table));
    VXKI_TRY(vxki_sample_finish(ctx, src, &layout, table, &sample));
    const vxki_background own =
        vxki_describe_background(&sample, pass->search->range, vxki_type(src));
    pthread_mutex_lock(&pass->lock);
    if (!pass->search->background.has_non_finite)
        pass->search->background = own;
    pthread_mutex_unlock(&pass->lock);
done:
    vxk_image_release(table);
    return st;
}

/* The least value of a faint peak. Infinite if faint peaks are of no use. */
static float faint_floor(pass_state *pass)
{
    vxki_bead_search *search = pass->search;
    if (!pass->detection->measures_range && !pass->detection->is_chunk)
        return INFINITY;
    pthread_mutex_lock(&pass->lock);
    if (pass->surveys && !pass->has_background)
        search->background = vxki_describe_background(&pass->sample, search->range,
                                                      (vxk_type)pass->detection->desc.type);
    pass->has_background = true;
    const vxki_background background = search->background;
    pthread_mutex_unlock(&pass->lock);
    const double span = search->range.max - search->range.min;
    const double rounding =
        FAINT_ROUNDING * (background.is_noise_free ? span : background.level - search->range.min);
    const double share = fmax(FAINT_NOISES * background.noise, rounding) / span;
    return (float)fmin(fmax(share, FLT_MIN), 1);
}

/* False if the block has nothing to keep. */
static bool describe_search(const vxki_detection *detection, const vxk_block *block, float floor,
                            peak_search *search)
{
    const int64_t *size = detection->desc.size, *at = block->start;
    const double threshold = detection->opts.threshold;
    *search = (peak_search){
        .first_voxel = at[0] + (at[1] + at[2] * size[1]) * size[0],
        .row = size[0],
        .slice = size[0] * size[1],
        .extremum_threshold =
            (float)(detection->opts.skip_fit ? threshold : EXTREMUM_SHARE * threshold),
        .threshold = (float)threshold,
        .faint_floor = floor,
        .faint_ceiling = (float)fmin(threshold, VXKI_BRIGHT_VALUE),
        .fits = !detection->opts.skip_fit};
    search->scan_threshold = fminf(search->extremum_threshold, floor);
    for (int axis = 0; axis < 3; axis++) {
        const int64_t first = detection->core.start[axis] - at[axis], own = block->core_start[axis];
        search->keep_start[axis] = (int)VXKI_MAX(first - merge_reach(detection), own);
        search->keep_end[axis] =
            (int)VXKI_MIN(first + detection->core.size[axis] + merge_reach(detection),
                          own + block->core_size[axis]);
        if (search->keep_start[axis] >= search->keep_end[axis])
            return false;
    }
    return true;
}

/* A halo that wraps around holds no extrema, so the search sees the block without it. */
static vxk_status search_within_volume(pass_state *pass, vxk_context *ctx, const vxk_image *dog,
                                       vxk_block block, float floor)
{
    vxk_status st;
    const vxki_detection *detection = pass->detection;
    vxk_image *inside = NULL, *longer = NULL;
    peak_search search;
    int64_t start[3], size[3];
    for (int axis = 0; axis < 3; axis++) {
        start[axis] = VXKI_MAX(-block.start[axis], 0);
        size[axis] =
            VXKI_MIN(vxki_size(dog)[axis], detection->desc.size[axis] - block.start[axis]) -
            start[axis];
        block.start[axis] += start[axis];
        block.core_start[axis] -= start[axis];
    }
    VXKI_TRY(vxk_image_crop(dog, start, size, &inside));
    if (detection->searches_ends) {
        VXKI_TRY(vxki_mirror_ends(ctx, inside, &longer));
        block.start[2]--;
        block.core_start[2]++;
    }
    describe_search(detection, &block, floor, &search);
    st = vxki_search_peaks(ctx, longer ? longer : inside, search,
                           (vxk_peak_kind)detection->opts.find, &pass->list);
done:
    vxk_image_release(longer);
    vxk_image_release(inside);
    return st;
}

/* The difference of Gaussians of the repaired block, with the search's range scaled to 0 and 1. */
static vxk_status filter_block(const pass_state *pass, vxk_context *ctx, vxk_image *dog,
                               const vxk_image *src)
{
    vxk_status st;
    vxk_image *repaired = NULL;
    vxki_dog normalising = pass->detection->dog;
    vxki_range range = pass->search->range;
    const vxki_repair repair = repair_for(pass);
    if (repair.scale != 0) {
        VXKI_TRY(vxki_repair_apply(ctx, src, &repair, &repaired));
        range.min = (range.min - repair.offset) * repair.scale;
        range.max = (range.max - repair.offset) * repair.scale;
        normalising.narrow.border_value = normalising.wide.border_value =
            (float)((pass->detection->opts.border_value - repair.offset) * repair.scale);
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
    pass_state *pass = user;
    const vxki_detection *detection = pass->detection;
    vxk_image *dog = NULL;
    peak_search search;
    if (!(pass->search->range.min < pass->search->range.max))
        return VXK_OK;
    if (!describe_search(detection, block, 0, &search))
        return VXK_OK;
    const bool may_hold_nan = vxki_is_real((vxk_type)detection->desc.type);
    if (detection->is_chunk || (!detection->measures_range && may_hold_nan))
        VXKI_TRY(sample_block(pass, ctx, src));
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, &dog));
    VXKI_TRY(filter_block(pass, ctx, dog, src));
    /* The host describes the background while the device filters. */
    st = search_within_volume(pass, ctx, dog, *block, faint_floor(pass));
done:
    vxk_image_release(dog);
    return st;
}

static vxk_status measure_repaired_block(void *user, vxk_context *ctx, vxk_image *dst,
                                         const vxk_image *src, const vxk_block *block)
{
    (void)dst;
    vxk_status st;
    pass_state *pass = user;
    vxk_image *repaired = NULL, *core = NULL;
    VXKI_TRY(vxki_repair_apply(ctx, src, &pass->search->repair, &repaired));
    VXKI_TRY(vxk_image_crop(repaired, block->core_start, block->core_size, &core));
    st = widen_range(pass, ctx, core);
done:
    vxk_image_release(core);
    vxk_image_release(repaired);
    return st;
}

static vxk_status run_pass(pass_state *pass, vxk_block_fn run, vxk_block_plan *plan)
{
    const vxki_detection *detection = pass->detection;
    const vxk_image *image = detection->source->image;
    const int64_t *size = detection->desc.size;
    /* The merge comes last, and takes no more memory than the search has. */
    pass->list.device_bytes = scratch_bytes(pass, detection->ctx, size);
    if (!detection->blocks &&
        vxki_fits_whole(detection->ctx, NULL, image, pass->list.device_bytes)) {
        pass->list.has_one_search = true;
        const vxk_block all = {.core_size = {size[0], size[1], size[2]}};
        const vxk_status st =
            pass->surveys ? survey_block(pass, detection->ctx, NULL, image, &all) : VXK_OK;
        return st == VXK_OK ? run(pass, detection->ctx, NULL, image, &all) : st;
    }
    vxk_block_op op = {.wrap = detection->opts.border == VXK_BORDER_WRAP,
                       .run = run,
                       .survey = pass->surveys ? survey_block : NULL,
                       .scratch_bytes = scratch_bytes,
                       .user = pass};
    for (int axis = 0; axis < 3; axis++) {
        const bool repair_reaches = axis < 2 && pass->search->repair.rules.fills;
        op.halo[axis] = (run == search_block ? block_halo(detection, axis) : 0) + repair_reaches;
    }
    vxk_block_plan own = {.struct_size = sizeof own};
    const vxk_status st = vxki_run_blocks(detection->caller, detection->ctx, NULL,
                                          detection->source, &op, detection->blocks, &own);
    pass->list.device_bytes = own.device_bytes;
    const bool is_planned = own.workers > 0; /* As even a run that failed may be. */
    const vxk_status stored =
        plan && is_planned ? vxki_result_store(plan, &own, sizeof own) : VXK_OK;
    return st == VXK_OK ? stored : st;
}

static vxk_status run_search(const vxki_detection *detection, vxki_bead_search *search,
                             bool surveys, vxk_block_plan *plan)
{
    vxk_status st;
    pass_state pass = {.detection = detection,
                       .search = search,
                       .surveys = surveys,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .list = {.ctx = detection->ctx, .lock = PTHREAD_MUTEX_INITIALIZER}};
    vxki_search_release(search);
    VXKI_TRY(run_pass(&pass, search_block, plan));
    if (detection->blocks && detection->blocks->plan_only)
        goto done;
    VXKI_TRY(vxki_peak_list_finish(&pass.list, &detection->desc, &detection->core, &search->peaks,
                                   &search->faint));
    if (search->range.min <= search->range.max) {
        search->peaks->range[0] = search->range.min;
        search->peaks->range[1] = search->range.max;
    }
done:
    vxki_peak_list_free(&pass.list);
    pthread_mutex_destroy(&pass.lock);
    return st;
}

vxk_status vxki_search_plainly(const vxki_detection *detection, vxki_bead_search *search)
{
    *search = (vxki_bead_search){.range = EMPTY_RANGE};
    if (!detection->measures_range)
        search->range =
            (vxki_range){.min = detection->opts.range[0], .max = detection->opts.range[1]};
    return run_search(detection, search, detection->measures_range, detection->plan);
}

vxk_status vxki_search_again(const vxki_detection *detection, vxki_bead_search *search)
{
    return run_search(detection, search, false, NULL);
}

void vxki_search_release(vxki_bead_search *search)
{
    vxk_peaks_release(search->peaks);
    vxk_peaks_release(search->faint);
    search->peaks = search->faint = NULL;
}

vxk_status vxki_measure_repaired(const vxki_detection *detection, const vxki_repair *repair,
                                 vxki_range *range)
{
    vxki_bead_search search = {.repair = *repair, .range = EMPTY_RANGE};
    pass_state pass = {
        .detection = detection, .search = &search, .lock = PTHREAD_MUTEX_INITIALIZER};
    const vxk_status st = run_pass(&pass, measure_repaired_block, NULL);
    *range = (vxki_range){.min = repair->offset + search.range.min / repair->scale,
                          .max = repair->offset + search.range.max / repair->scale};
    pthread_mutex_destroy(&pass.lock);
    return st;
}

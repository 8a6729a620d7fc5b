/* Bead detection: its options, and its steps for a whole image or for each block. */
#include "common/blocks/blocks.h"
#include "common/ops/filter/dog.h"
#include "peaks.h"

static const double DEFAULT_SIGMA = 1.8, DEFAULT_IMAGE_SIGMA = 0.5, DEFAULT_THRESHOLD = 0.008;
static const double LEAST_USEFUL_SIGMA = 0.25;
static const double CANDIDATE_SHARE = 0.1; /* Of the threshold: a fit can raise a peak's value. */

typedef struct detection {
    const char *caller;
    vxk_detect_opts opts;
    vxk_image_desc desc;
    vxki_box core;
    vxki_dog dog;
    bool measures_range;
    vxki_range range; /* Guarded by the list's lock while it is measured. */
    vxki_peak_list list;
} detection;

static vxk_status make_dog(detection *d)
{
    vxk_status st;
    const vxk_detect_opts *o = &d->opts;
    const bool given = o->sigma[0] != 0 || o->sigma[1] != 0 || o->sigma[2] != 0;
    vxk_dog_opts dog = {.border = o->border, .border_value = o->border_value, .units = o->units};
    double widest = 0;
    for (int a = 0; a < 3; a++) {
        const char axis = "xyz"[a];
        const double voxel = o->units == VXK_UNITS_WORLD ? d->desc.geometry.spacing[a] : 1;
        dog.sigma[a] = given ? o->sigma[a] : DEFAULT_SIGMA * voxel;
        VXKI_REQUIRE(dog.sigma[a] > 0 || (a == 2 && d->desc.size[2] == 1), VXK_ERR_ARG,
                     "%s: sigma along %c is %g; use a finite value above 0, such as %g", d->caller,
                     axis, dog.sigma[a], DEFAULT_SIGMA * voxel);
        widest = fmax(widest, dog.sigma[a] / voxel);
        const double image_sigma = o->image_sigma[a] == 0 ? DEFAULT_IMAGE_SIGMA : o->image_sigma[a];
        dog.image_sigma[a] = image_sigma < 0 ? 0 : image_sigma;
    }
    VXKI_TRY(vxki_dog_make(d->caller, &d->desc, &dog, &d->dog));
    if (widest < LEAST_USEFUL_SIGMA)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: sigma is at most %g voxels, too small to find anything; check its unit and "
                "the image's spacing",
                d->caller, widest);
done:
    return st;
}

static vxk_status find_core(detection *d)
{
    vxk_status st = VXK_OK;
    for (int a = 0; a < 3; a++) {
        const char axis = "xyz"[a];
        const int64_t n = d->desc.size[a], start = d->opts.core_start[a];
        const int64_t size = d->opts.core_size[a];
        VXKI_REQUIRE(start >= 0 && start < n && size >= 0 && size <= n - start, VXK_ERR_ARG,
                     "%s: the core along %c is %" PRId64 " voxels from %" PRId64
                     "; it must lie within the image's %" PRId64,
                     d->caller, axis, size, start, n);
        d->core.start[a] = start;
        d->core.size[a] = size ? size : n - start;
    }
done:
    return st;
}

/* Close it either way. */
static vxk_status detection_open(detection *d, const vxk_image_desc *desc,
                                 const vxk_detect_opts *opts)
{
    vxk_status st;
    vxk_detect_opts *o = &d->opts;
    d->desc = *desc;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(isfinite(o->threshold) && o->threshold >= 0, VXK_ERR_ARG,
                 "%s: threshold is %g; use a finite value above 0, such as %g", d->caller,
                 o->threshold, DEFAULT_THRESHOLD);
    o->threshold = o->threshold == 0 ? DEFAULT_THRESHOLD : o->threshold;
    VXKI_REQUIRE((unsigned)o->find <= VXK_PEAK_BOTH, VXK_ERR_ARG,
                 "%s: find is %d, which is not a vxk_peak_kind", d->caller, o->find);
    d->measures_range =
        !isfinite(o->range[0]) || !isfinite(o->range[1]) || o->range[0] == o->range[1];
    VXKI_REQUIRE(d->measures_range || o->range[0] < o->range[1], VXK_ERR_ARG,
                 "%s: range is %g to %g; give the lower intensity first", d->caller, o->range[0],
                 o->range[1]);
    d->range = d->measures_range ? (vxki_range){INFINITY, -INFINITY, 0}
                                 : (vxki_range){o->range[0], o->range[1], 0};
    VXKI_TRY(find_core(d));
    st = make_dog(d);
done:
    return st;
}

static detection detection_for(const char *caller)
{
    return (detection){.caller = caller, .list = {.lock = PTHREAD_MUTEX_INITIALIZER}};
}

static void detection_close(detection *d)
{
    vxki_dog_free(&d->dog);
    vxki_peak_list_free(&d->list);
}

/* How far a peak's duplicates can lie from it. */
static int merge_reach(const detection *d)
{
    return d->opts.skip_fit ? 0 : 1;
}

/* A block keeps the fits that end in its core, and sees all that decides them. */
static int64_t block_halo(const detection *d, int axis)
{
    const int64_t moves = d->opts.skip_fit ? 0 : PEAK_MOST_MOVES;
    return axis == 2 && d->desc.size[2] == 1 ? 0 : d->dog.wide.radius[axis] + moves + 1;
}

static uint64_t scratch_bytes(void *user, const vxk_context *ctx, const int64_t size[3])
{
    const detection *d = user;
    const uint64_t steps =
        VXKI_MAX(vxki_dog_scratch_bytes(ctx, &d->dog, size), vxki_search_bytes(size));
    return VXKI_MAX(vxki_bytes_of(size, VXK_F32) + steps, VXKI_RANGE_SCRATCH_BYTES);
}

static vxk_status measure_range(void *user, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxk_block *block)
{
    (void)dst, (void)block;
    detection *d = user;
    vxki_range part;
    const vxk_status st = vxki_find_range(ctx, src, &part);
    if (st != VXK_OK)
        return st;
    pthread_mutex_lock(&d->list.lock);
    d->range.min = fmin(d->range.min, part.min);
    d->range.max = fmax(d->range.max, part.max);
    d->range.non_finite += part.non_finite;
    pthread_mutex_unlock(&d->list.lock);
    return VXK_OK;
}

/* False if the block has nothing to keep. */
static bool describe_search(const detection *d, const vxk_block *block, peak_search *s)
{
    const int64_t *n = d->desc.size, *at = block->start;
    const double threshold = d->opts.threshold;
    *s = (peak_search){.first_voxel = at[0] + (at[1] + at[2] * n[1]) * n[0],
                       .row = n[0],
                       .slice = n[0] * n[1],
                       .candidate_threshold =
                           (float)(d->opts.skip_fit ? threshold : CANDIDATE_SHARE * threshold),
                       .threshold = (float)threshold,
                       .fits = !d->opts.skip_fit};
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

/* A halo that wraps around holds no candidates, so the search sees the block without it. */
static vxk_status search_within_volume(detection *d, vxk_context *ctx, const vxk_image *dog,
                                       vxk_block block)
{
    vxk_image *inside = NULL;
    peak_search search;
    int64_t start[3], size[3];
    for (int a = 0; a < 3; a++) {
        start[a] = VXKI_MAX(-block.start[a], 0);
        size[a] = VXKI_MIN(vxki_size(dog)[a], d->desc.size[a] - block.start[a]) - start[a];
        block.start[a] += start[a];
        block.core_start[a] -= start[a];
    }
    describe_search(d, &block, &search);
    vxk_status st = vxk_image_crop(dog, start, size, &inside);
    if (st == VXK_OK)
        st = vxki_search_peaks(ctx, inside, search, (vxk_peak_kind)d->opts.find, &d->list);
    vxk_image_release(inside);
    return st;
}

static vxk_status search_block(void *user, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxk_block *block)
{
    (void)dst;
    vxk_status st;
    detection *d = user;
    vxk_image *dog = NULL;
    peak_search search;
    if (!(d->range.min < d->range.max) || !describe_search(d, block, &search))
        return VXK_OK;
    vxki_dog normalising = d->dog;
    normalising.offset = (float)d->range.min;
    normalising.gain /= d->range.max - d->range.min;
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, &dog));
    VXKI_TRY(vxki_dog_apply(ctx, dog, src, &normalising));
    st = search_within_volume(d, ctx, dog, *block);
done:
    vxk_image_release(dog);
    return st;
}

static vxk_status search_in_blocks(detection *d, vxk_context *ctx, const vxk_source *source,
                                   const vxk_block_opts *blocks, vxk_block_plan *plan)
{
    const vxk_block_op op = {.halo = {block_halo(d, 0), block_halo(d, 1), block_halo(d, 2)},
                             .wrap = d->opts.border == VXK_BORDER_WRAP,
                             .run = search_block,
                             .survey = d->measures_range ? measure_range : NULL,
                             .scratch_bytes = scratch_bytes,
                             .user = d};
    return vxki_run_blocks(d->caller, ctx, NULL, source, &op, blocks, plan);
}

static vxk_status search_whole(detection *d, vxk_context *ctx, const vxk_image *src)
{
    const int64_t *size = d->desc.size;
    const vxk_block all = {.core_size = {size[0], size[1], size[2]}};
    const vxk_status st = d->measures_range ? measure_range(d, ctx, NULL, src, &all) : VXK_OK;
    return st == VXK_OK ? search_block(d, ctx, NULL, src, &all) : st;
}

static vxk_status finish(detection *d, vxk_peaks **peaks)
{
    if (d->range.non_finite)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: %" PRId64 " voxels are not finite, and hide any peak near them", d->caller,
                d->range.non_finite);
    const vxk_status st = vxki_peak_list_finish(&d->list, &d->desc, &d->core, peaks);
    if (st == VXK_OK && d->range.min <= d->range.max) {
        (*peaks)->range[0] = d->range.min;
        (*peaks)->range[1] = d->range.max;
    }
    return st;
}

vxk_status vxk_detect(vxk_context *ctx, const vxk_image *src, const vxk_detect_opts *opts,
                      vxk_peaks **peaks)
{
    vxk_status st;
    detection d = detection_for(__func__);
    const vxk_source source = vxki_image_source(src);
    VXKI_REQUIRE(peaks, VXK_ERR_ARG, "%s: peaks is NULL", __func__);
    *peaks = NULL;
    VXKI_TRY(vxki_check_image(__func__, ctx, "src", src));
    VXKI_TRY(detection_open(&d, &source.desc, opts));
    VXKI_TRY(vxki_fits_whole(ctx, NULL, src, scratch_bytes(&d, ctx, vxki_size(src)))
                 ? search_whole(&d, ctx, src)
                 : search_in_blocks(&d, ctx, &source, NULL, NULL));
    st = finish(&d, peaks);
done:
    detection_close(&d);
    return st;
}

vxk_status vxk_detect_blocks(vxk_context *ctx, const vxk_source *src, const vxk_detect_opts *opts,
                             const vxk_block_opts *blocks, vxk_peaks **peaks, vxk_block_plan *plan)
{
    vxk_status st;
    detection d = detection_for(__func__);
    vxk_source source;
    vxk_block_opts loaded;
    VXKI_REQUIRE(peaks, VXK_ERR_ARG, "%s: peaks is NULL", __func__);
    *peaks = NULL;
    VXKI_TRY(vxki_source_load(__func__, src, &source));
    VXKI_TRY(vxki_opts_load(&loaded, sizeof loaded, blocks));
    VXKI_TRY(detection_open(&d, &source.desc, opts));
    VXKI_TRY(search_in_blocks(&d, ctx, &source, blocks, plan));
    if (!loaded.plan_only)
        st = finish(&d, peaks);
done:
    detection_close(&d);
    return st;
}

vxk_status vxk_detect_halo(const vxk_image_desc *desc, const vxk_detect_opts *opts, int64_t halo[3])
{
    vxk_status st;
    detection d = detection_for(__func__);
    vxk_image *like = NULL;
    VXKI_REQUIRE(halo, VXK_ERR_ARG, "%s: halo is NULL", __func__);
    VXKI_TRY(vxk_image_create(NULL, desc, &like));
    const vxk_image_desc complete = vxk_image_describe(like);
    VXKI_TRY(detection_open(&d, &complete, opts));
    for (int a = 0; a < 3; a++)
        halo[a] = block_halo(&d, a) ? block_halo(&d, a) + merge_reach(&d) : 0;
done:
    vxk_image_release(like);
    detection_close(&d);
    return st;
}

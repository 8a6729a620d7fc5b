/* A specimen may outshine the beads a hundred times, so the threshold comes from the background's
 * noise and not from the range. That lets the specimen's own peaks through, and hot pixels; a look
 * at the slice around each peak then keeps those that stand alone on a level ground. */
#include "beads.h"
#include "common/ops/quantile.h"
#include "common/stream/ends.h"

#include <limits.h>
#include <voxkern/detect.h>

/* A bead is a spot of the microscope's own blur: in a well sampled image, about this many pixels.
 */
static const double LATERAL_SIGMA = 1.5;
/* That blur is longer along z by about this. Less than a slice would only add noise, and a wide
 * filter joins neighbours. */
static const double ELONGATION = 2.5, LEAST_SIGMA = 1, MOST_AXIAL_SIGMA = 2.5;
static const double DOG_RATIO = 1.189207115002721; /* That of vxk_detect(). */
/* The median of |middle - (left + right) / 2|, for normal noise of deviation 1. */
static const double MEDIAN_BEND = 0.826;
/* An image without noise is taken to have this share of its contrast. */
static const double LEAST_NOISE_SHARE = 1e-3;
/* The intensities that are scaled to 0 and 1 lie this many deviations apart. */
static const double RANGE_NOISES = 100;
/* In sigmas: the ring that shows a peak's ground, and how far a face pulls peaks towards it. */
static const double RING_SIGMAS = 3, FACE_SIGMAS = 2;
/* A thin stack gives up at most this share of its depth at each face. */
static const double MOST_FACE_SHARE = 0.15;
/* A bead rises above its ring by more than this times the ring's own unevenness. */
static const double LEAST_PROMINENCE = 1.5;
/* A hot pixel's neighbours have under this share of its height. */
static const double SPIKE_SHARE = 0.08;
/* A peak is the camera's own if every slice has this share of its height. */
static const double PATTERN_SHARE = 0.4;
static const double GOLDEN_RATIO = 1.618033988749895;

enum {
    SAMPLE_SLICES = 8,
    SAMPLE_SIDE = 48, /* Places along x and y of each. */
    SAMPLE_LAG = 2,   /* Pixels, so that noise which neighbours share still shows. */
    RING_PLACES = 8
};

void vxki_bead_sigma(const double spacing[3], double sigma[3])
{
    const double length = LATERAL_SIGMA * sqrt(spacing[0] * spacing[1]);
    for (int a = 0; a < 2; a++)
        sigma[a] = fmax(length / spacing[a], LEAST_SIGMA);
    sigma[2] = fmin(fmax(ELONGATION * length / spacing[2], LEAST_SIGMA), MOST_AXIAL_SIGMA);
}

/* One slice of a source, on the host. */
typedef struct slice {
    const vxk_source *source;
    vxk_type type;
    void *pixels;
} slice;

/* What a few slices show of the whole. */
typedef struct background {
    double level, noise;
    slice pattern; /* Each pixel's least value, in floats: what the camera adds to every slice. */
} background;

/* The nearest pixel stands for one outside. */
static double pixel_at(const slice *s, int64_t x, int64_t y)
{
    const int64_t *size = s->source->desc.size;
    const int64_t at =
        VXKI_MIN(VXKI_MAX(x, 0), size[0] - 1) + VXKI_MIN(VXKI_MAX(y, 0), size[1] - 1) * size[0];
    switch (s->type) {
    case VXK_U8:
        return ((const uint8_t *)s->pixels)[at];
    case VXK_I8:
        return ((const int8_t *)s->pixels)[at];
    case VXK_U16:
        return ((const uint16_t *)s->pixels)[at];
    case VXK_I16:
        return ((const int16_t *)s->pixels)[at];
    case VXK_U32:
        return ((const uint32_t *)s->pixels)[at];
    case VXK_I32:
        return ((const int32_t *)s->pixels)[at];
    case VXK_F32:
        return ((const float *)s->pixels)[at];
    case VXK_F64:
        return ((const double *)s->pixels)[at];
    }
    return NAN;
}

static void add_to_pattern(const slice *s, bool is_first, float *pattern)
{
    const int64_t *size = s->source->desc.size;
    for (int64_t y = 0; y < size[1]; y++)
        for (int64_t x = 0; x < size[0]; x++, pattern++) {
            const float value = (float)pixel_at(s, x, y);
            *pattern = is_first ? value : VXKI_MIN(*pattern, value);
        }
}

/* Places where nothing varies are a filler, and are left out. If all are, the noise is 0. */
static vxk_status measure_background(slice *s, background *found)
{
    vxk_status st = VXK_OK;
    const int64_t *size = s->source->desc.size;
    const int places = SAMPLE_SIDE * SAMPLE_SIDE;
    double *middles = NULL, *bends = NULL;
    int count = 0;
    VXKI_NEW(middles, SAMPLE_SLICES * places);
    VXKI_NEW(bends, SAMPLE_SLICES * places);
    for (int64_t k = 0; k < SAMPLE_SLICES; k++) {
        /* Uneven steps, which no regular pattern of beads can follow. */
        const double depth = ((double)k + fmod((double)k * GOLDEN_RATIO, 1)) / SAMPLE_SLICES;
        VXKI_TRY(vxki_source_read(s->source, (int64_t)(depth * (double)size[2]), 1, s->pixels));
        add_to_pattern(s, k == 0, found->pattern.pixels);
        for (int64_t place = 0; place < places; place++) {
            const int64_t x = size[0] * (place % SAMPLE_SIDE) / SAMPLE_SIDE;
            const int64_t y = size[1] * (place / SAMPLE_SIDE) / SAMPLE_SIDE;
            const double left = pixel_at(s, x - SAMPLE_LAG, y),
                         right = pixel_at(s, x + SAMPLE_LAG, y);
            middles[count] = pixel_at(s, x, y);
            bends[count] = fabs(middles[count] - (left / 2 + right / 2));
            count += isfinite(bends[count]) && (left != right || bends[count] > 0);
        }
    }
    if (count) {
        found->level = vxki_quantile(middles, count, 0.5);
        const double contrast = vxki_quantile(middles, count, 0.999) - found->level;
        found->noise =
            fmax(vxki_quantile(bends, count, 0.5) / MEDIAN_BEND, LEAST_NOISE_SHARE * contrast);
    }
done:
    free(bends);
    free(middles);
    return st;
}

/* The deviation of the difference of Gaussians, for white noise of deviation 1. */
static double noise_gain(const double sigma[3])
{
    const double k = DOG_RATIO,
                 overlaps = pow(2, -1.5) * (1 + pow(k, -3)) - 2 * pow(1 + k * k, -1.5);
    double volume = 1;
    for (int a = 0; a < 3; a++) /* Under half a voxel, a blur leaves the noise as it is. */
        volume *= sqrt(2 * VXKI_PI) * fmax(sigma[a], 0.5);
    return sqrt(overlaps / volume) / (k - 1);
}

static double mean_around(const slice *s, int64_t x, int64_t y)
{
    double sum = 0;
    for (int i = 0; i < 9; i++)
        sum += pixel_at(s, x + i % 3 - 1, y + i / 3 - 1);
    return sum / 9;
}

/* A peak's slice around it. All are NaN near a pixel that is not finite. */
typedef struct relief {
    double height;         /* Of the 3 x 3 pixels at the peak, over the ring's median. */
    double unevenness;     /* Of the ring. */
    double centre, beside; /* The heights of the peak's pixel, and of its four neighbours. */
} relief;

static relief relief_at(const slice *s, const vxk_peak *peak, const double sigma[3])
{
    const int64_t x = peak->voxel[0], y = peak->voxel[1];
    double ring[RING_PLACES];
    for (int i = 0; i < RING_PLACES; i++) {
        const double angle = 2 * VXKI_PI * i / RING_PLACES;
        ring[i] = mean_around(s, x + lround(RING_SIGMAS * sigma[0] * cos(angle)),
                              y + lround(RING_SIGMAS * sigma[1] * sin(angle)));
        if (!isfinite(ring[i]))
            return (relief){NAN, NAN, NAN, NAN};
    }
    const double ground = vxki_quantile(ring, RING_PLACES, 0.5);
    /* The highest place may be another bead. */
    const double second_highest = vxki_quantile(ring, RING_PLACES, 0.9);
    const double beside = (pixel_at(s, x - 1, y) + pixel_at(s, x + 1, y) + pixel_at(s, x, y - 1) +
                           pixel_at(s, x, y + 1)) /
                          4;
    return (relief){.height = mean_around(s, x, y) - ground,
                    .unevenness = second_highest - vxki_quantile(ring, RING_PLACES, 0.15),
                    .centre = pixel_at(s, x, y) - ground,
                    .beside = beside - ground};
}

static bool looks_like_bead(const slice *s, const slice *pattern, const vxk_peak *peak,
                            const double sigma[3])
{
    const relief own = relief_at(s, peak, sigma);
    if (!(own.height > LEAST_PROMINENCE * own.unevenness && own.beside > SPIKE_SHARE * own.centre))
        return false;
    return !(relief_at(pattern, peak, sigma).height > PATTERN_SHARE * own.height);
}

/* The sigma of a Gaussian that falls as the peak does towards its ring, over the given sigma. */
static double scale_of(const slice *s, const vxk_peak *peak, const double sigma[3])
{
    const double near = relief_at(s, peak, sigma).height;
    const double whole = relief_at(s, peak, (double[]){2 * sigma[0], 2 * sigma[1], 0}).height;
    if (!(near < whole))
        return 0;
    return RING_SIGMAS / sqrt(-2 * log(1 - fmax(near, 0) / whole));
}

static bool is_well_placed(const vxk_peak *peak, const vxki_bead_request *request)
{
    for (int a = 0; a < 3; a++) {
        const double last = (double)request->source->desc.size[a] - 1;
        const double margin = fmin(FACE_SIGMAS * request->sigma[a], MOST_FACE_SHARE * last);
        if (peak->position[a] < margin || peak->position[a] > last - margin)
            return false;
    }
    return peak->fit == VXK_FIT_CONVERGED && peak->value > 0;
}

/* Keeps the beads at the start of the list, which comes sorted by slice. */
static vxk_status screen(slice *s, const slice *pattern, const vxki_bead_request *request,
                         vxk_peaks *peaks, size_t *kept, double *scale)
{
    vxk_status st = VXK_OK;
    int32_t loaded = -1;
    double *scales;
    VXKI_NEW(scales, peaks->count);
    for (size_t i = 0; i < peaks->count; i++) {
        const vxk_peak *peak = &peaks->peaks[i];
        if (!is_well_placed(peak, request))
            continue;
        if (peak->voxel[2] != loaded)
            VXKI_TRY(vxki_source_read(s->source, peak->voxel[2], 1, s->pixels));
        loaded = peak->voxel[2];
        if (looks_like_bead(s, pattern, peak, request->sigma)) {
            scales[*kept] = scale_of(s, peak, request->sigma);
            peaks->peaks[(*kept)++] = *peak;
        }
    }
    *scale = *kept ? vxki_quantile(scales, (int)VXKI_MIN(*kept, INT_MAX), 0.5) : 0;
done:
    free(scales);
    return st;
}

static int by_strength(const void *a, const void *b)
{
    const vxk_peak *first = a, *second = b;
    if (first->value != second->value)
        return first->value > second->value ? -1 : 1;
    return memcmp(first->voxel, second->voxel, sizeof first->voxel);
}

vxk_status vxki_find_beads(vxk_context *ctx, const vxki_bead_request *request,
                           vxki_found_beads *found)
{
    vxk_status st;
    const vxk_image_desc *desc = &request->source->desc;
    const size_t area = (size_t)(desc->size[0] * desc->size[1]);
    slice s = {.source = request->source, .type = (vxk_type)desc->type};
    background ground = {.pattern = {.source = request->source, .type = VXK_F32}};
    char *pixels = NULL;
    float *pattern = NULL;
    vxk_peaks *peaks = NULL;
    vxk_detect_opts opts = {.struct_size = sizeof opts, .image_sigma = {-1, -1, -1}};
    size_t kept = 0;
    memcpy(opts.sigma, request->sigma, sizeof opts.sigma);
    VXKI_NEW(pixels, area * vxk_type_size(s.type));
    VXKI_NEW(pattern, area);
    s.pixels = pixels;
    ground.pattern.pixels = pattern;
    VXKI_TRY(measure_background(&s, &ground));
    if (ground.noise > 0) {
        opts.range[0] = ground.level;
        opts.range[1] = ground.level + RANGE_NOISES * ground.noise;
        opts.threshold = request->threshold * noise_gain(request->sigma) / RANGE_NOISES;
    }
    VXKI_TRY(vxk_detect_blocks(ctx, request->source, &opts, request->blocks, &peaks, NULL));
    VXKI_TRY(screen(&s, &ground.pattern, request, peaks, &kept, &found->scale));
    vxk_log(VXK_LOG_INFO, "%zu of %zu peaks look like beads, over a background of %g with noise %g",
            kept, peaks->count, ground.level, ground.noise);
    if (kept)
        qsort(peaks->peaks, kept, sizeof *peaks->peaks, by_strength);
    found->count = (int)VXKI_MIN(kept, (size_t)request->most);
    VXKI_NEW(found->points, found->count);
    for (int i = 0; i < found->count; i++)
        memcpy(found->points[i].at, peaks->peaks[i].world, sizeof peaks->peaks->world);
done:
    vxk_peaks_release(peaks);
    free(pattern);
    free(pixels);
    return st;
}

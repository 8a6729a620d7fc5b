#include "spectra.h"

#include <float.h>

enum {
    FREQUENCIES_PER_GROUP = 1 << 14 /* Enough to outweigh the sums at a group's end. */
};

static const char KERNELS[] = "movie/spectra.cl";

static const double BAND_EXPONENT = 4; /* The band ends where the weight falls to exp(-4). */
/* Slower waves are the shading of the ice and of the beam, or show a cut's own outline. */
static const double LONGEST_WAVE = 250, FEWEST_CYCLES = 2;

int vxki_fast_length_within(int64_t most)
{
    int64_t length = most - most % 2;
    while (vxk_fft_fast_length(length) != length)
        length -= 2;
    return (int)length;
}

/* The mean of window^power, for 2 or 4, times distance^2 from the middle if `about_middle`. */
static double window_mean(const vxki_cuts *cuts, int axis, int power, bool about_middle)
{
    const int length = cuts->size[axis];
    double sum = 0;
    for (int x = 0; x < length; x++) {
        const double t = fmin((VXKI_MIN(x, length - 1 - x) + 0.5) / (cuts->taper * length), 1);
        const double window = t * t * (3 - 2 * t), distance = x - (length - 1) / 2.;
        sum += window * window * (power == 4 ? window * window : 1) *
               (about_middle ? distance * distance : 1);
    }
    return sum / length;
}

double vxki_cuts_spread(const vxki_cuts *cuts, int axis)
{
    return window_mean(cuts, axis, 2, true) / window_mean(cuts, axis, 2, false);
}

/* The taper makes neighbouring frequencies alike, which multiplies the variance of their sums. */
static double redundancy(const vxki_cuts *cuts)
{
    double factor = 1;
    for (int a = 0; a < 2; a++)
        factor *= window_mean(cuts, a, 4, false) / pow(window_mean(cuts, a, 2, false), 2);
    return factor;
}

static const vxk_fft_opts EACH_SLICE = {.struct_size = sizeof EACH_SLICE,
                                        .axes = VXK_FFT_X | VXK_FFT_Y};

static vxk_status transform_cuts(vxki_spectra *s, const vxk_image *frames, const vxk_image *pattern)
{
    vxk_status st;
    vxk_movie_job *job = s->movie->job;
    const vxki_cuts *cuts = &s->cuts;
    const int count = cuts->patches * s->band.frames;
    const int64_t size[3] = {cuts->size[0], cuts->size[1], s->band.frames};
    vxk_image *origins = NULL, *totals = NULL, *patch = NULL, *spectra = NULL;
    VXKI_TRY(vxki_movie_table(job->ctx, VXK_I32, 2 * count, cuts->origins, &origins));
    VXKI_TRY(vxki_movie_image(count, 1, 1, &totals));
    VXKI_TRY(vxki_movie_image(size[0], size[1], size[2], &patch));
    const vxk_arg sum[] = {vxk_arg_buffer(totals, VXK_WRITE), vxk_arg_image(frames, VXK_READ),
                           vxk_arg_image(pattern, VXK_READ),  vxk_arg_buffer(origins, VXK_READ),
                           vxk_arg_i32(cuts->size[0]),        vxk_arg_i32(cuts->size[1])};
    VXKI_TRY(vxki_fft_launch_over(job->fft, KERNELS, "sum_cuts", (int64_t[]){1, 1, count}, sum,
                                  VXKI_COUNT(sum)));
    for (int p = 0; p < cuts->patches; p++) {
        const vxk_arg cut[] = {vxk_arg_image(patch, VXK_WRITE),  vxk_arg_image(frames, VXK_READ),
                               vxk_arg_image(pattern, VXK_READ), vxk_arg_buffer(origins, VXK_READ),
                               vxk_arg_buffer(totals, VXK_READ), vxk_arg_i32(p),
                               vxk_arg_f32((float)cuts->taper)};
        VXKI_TRY(vxki_fft_launch_over(job->fft, KERNELS, "cut_patch", size, cut, VXKI_COUNT(cut)));
        vxk_image_release(spectra);
        VXKI_TRY(vxki_movie_slices(s->spectra, p * size[2], size[2], &spectra));
        VXKI_TRY(vxk_rfftn(job->fft, spectra, patch, &EACH_SLICE));
    }
done:
    vxk_image_release(spectra);
    vxk_image_release(patch);
    vxk_image_release(totals);
    vxk_image_release(origins);
    return st;
}

vxk_status vxki_spectra_create(vxki_movie *movie, const vxki_binned *binned, const vxki_cuts *cuts,
                               bool without_pattern, vxki_spectra *s)
{
    vxk_status st;
    const int columns = cuts->size[0] / 2 + 1, rows = cuts->size[1];
    const int count = cuts->patches * movie->frames;
    *s = (vxki_spectra){.movie = movie,
                        .cuts = *cuts,
                        .bin = binned->bin,
                        .blur = binned->blur,
                        .band = {.columns = columns,
                                 .rows = rows,
                                 .frames = movie->frames,
                                 .without_pattern = without_pattern}};
    VXKI_TRY(vxki_movie_image(2 * columns, rows, count, &s->spectra));
    VXKI_TRY(vxki_movie_image(columns, rows, 1, &s->weights));
    VXKI_TRY(vxki_movie_image(4 * columns, rows, cuts->patches, &s->sums));
    VXKI_TRY(vxki_movie_table(movie->ctx, VXK_F32, 4 * count, NULL, &s->shifts));
    VXKI_TRY(vxk_fill(movie->ctx, s->sums, 0)); /* The maps read them beyond the band. */
    st = transform_cuts(s, binned->frames, without_pattern ? binned->pattern : NULL);
done:
    return st;
}

void vxki_spectra_clear(vxki_spectra *s)
{
    vxk_image_release(s->spectra);
    vxk_image_release(s->weights);
    vxk_image_release(s->shifts);
    vxk_image_release(s->sums);
    *s = (vxki_spectra){0};
}

static vxk_arg band_of(const vxki_spectra *s)
{
    return vxk_arg_bytes(&s->band, sizeof s->band);
}

vxk_status vxki_spectra_filter(vxki_spectra *s, double b_factor)
{
    const int *size = s->cuts.size;
    const double highest = sqrt(2 * BAND_EXPONENT / b_factor) * s->bin;
    const double lowest =
        fmax(s->bin / (LONGEST_WAVE * s->movie->unit), FEWEST_CYCLES / VXKI_MIN(size[0], size[1]));
    s->band.most_x = (int)fmin(ceil(highest * size[0]), s->band.columns - 2);
    s->band.most_y = (int)fmin(ceil(highest * size[1]), (size[1] - 2) / 2.);
    const vxk_arg args[] = {vxk_arg_image(s->weights, VXK_WRITE), band_of(s), vxk_arg_i32(size[0]),
                            vxk_arg_f32((float)((b_factor - s->blur) / (s->bin * s->bin))),
                            vxk_arg_f32((float)lowest)};
    return vxki_fft_launch_over(s->movie->job->fft, KERNELS, "weigh_band",
                                vxk_image_describe(s->weights).size, args, VXKI_COUNT(args));
}

static vxk_status store_shifts(vxki_spectra *s, const double *shifts)
{
    vxk_mapping map = {0};
    const vxk_status st = vxk_image_map(s->shifts, VXK_WRITE, &map);
    const int frames = s->band.frames;
    for (int cut = 0; st == VXK_OK && cut < s->cuts.patches * frames; cut++)
        for (int a = 0; a < 2; a++) {
            const int32_t *origins = s->cuts.origins + a;
            const double whole = shifts[2 * cut + a] / s->bin;
            const int taken_by_cut = origins[2 * (cut - cut % frames)] - origins[2 * cut];
            float *shift = (float *)map.pixels + 4 * cut + a;
            shift[0] = (float)((whole - taken_by_cut) / s->cuts.size[a]);
            shift[2] = (float)(whole / s->cuts.size[a]);
        }
    vxk_image_unmap(&map);
    return st;
}

static vxk_status sum_spectra(vxki_spectra *s, const double *shifts, vxk_image *powers,
                              evidence_kind kind)
{
    const int64_t size[3] = {s->band.most_x, 2 * s->band.most_y + 1, s->cuts.patches};
    const vxk_arg args[] = {vxk_arg_buffer(s->sums, VXK_READ_WRITE),
                            vxk_arg_image(powers, VXK_WRITE),
                            vxk_arg_buffer(s->spectra, VXK_READ),
                            vxk_arg_buffer(s->weights, VXK_READ),
                            vxk_arg_buffer(s->shifts, VXK_READ),
                            band_of(s),
                            vxk_arg_i32((int32_t)kind)};
    const vxk_status st = store_shifts(s, shifts);
    if (st != VXK_OK)
        return st;
    return vxki_fft_launch_over(s->movie->job->fft, KERNELS, "sum_spectra", size, args,
                                VXKI_COUNT(args));
}

vxk_status vxki_spectra_align(vxki_spectra *s, const double *shifts)
{
    return sum_spectra(s, shifts, NULL, EVIDENCE_OF_ALL);
}

vxk_status vxki_spectra_weigh_evidence(vxki_spectra *s, const double *shifts, evidence_kind kind,
                                       vxki_evidence *evidence)
{
    vxk_status st;
    vxk_image *powers = NULL, *slices = NULL;
    const int patches = s->cuts.patches;
    double totals[POWER_SLICES];
    VXKI_TRY(
        vxki_movie_image(s->band.most_x, 2 * s->band.most_y + 1, POWER_SLICES * patches, &powers));
    VXKI_TRY(sum_spectra(s, shifts, powers, kind));
    for (int i = 0; i < POWER_SLICES; i++) {
        vxk_image_release(slices);
        VXKI_TRY(vxki_movie_slices(powers, i * patches, patches, &slices));
        VXKI_TRY((i == POWER_NOISE ? vxk_norm : vxk_sum)(s->movie->ctx, slices, NULL, &totals[i]));
    }
    const double error = fmax(totals[POWER_NOISE] * sqrt(redundancy(&s->cuts)), FLT_MIN);
    *evidence = (vxki_evidence){.seen = totals[POWER_EXCESS] / error,
                                .whole = totals[POWER_OF_WHOLE] / error};
done:
    vxk_image_release(slices);
    vxk_image_release(powers);
    return st;
}

/* From cycles per patch to radians per pixel. */
static vxki_peak peak_of(const vxki_spectra *s, const double sums[PEAK_SUMS], double redundant)
{
    const double x = 2 * VXKI_PI / (s->cuts.size[0] * s->bin);
    const double y = 2 * VXKI_PI / (s->cuts.size[1] * s->bin);
    return (vxki_peak){.height = sums[PEAK_HEIGHT],
                       .slope = {x * sums[PEAK_SLOPE_X], y * sums[PEAK_SLOPE_Y]},
                       .curve = {x * x * sums[PEAK_CURVE_XX], y * y * sums[PEAK_CURVE_YY],
                                 x * y * sums[PEAK_CURVE_XY]},
                       .height_variance = redundant * sums[PEAK_NOISE],
                       .slope_variance = {redundant * x * x * sums[PEAK_NOISE_X],
                                          redundant * y * y * sums[PEAK_NOISE_Y]}};
}

vxk_status vxki_spectra_peaks(vxki_spectra *s, vxki_peak *peaks)
{
    vxk_status st;
    vxk_image *totals = NULL;
    vxk_mapping map = {0};
    const int64_t frequencies = (int64_t)s->band.most_x * (2 * s->band.most_y + 1);
    const int parts = (int)vxki_ceil_div(frequencies, FREQUENCIES_PER_GROUP);
    const int64_t cuts = s->cuts.patches * s->band.frames;
    VXKI_TRY(vxki_movie_table(s->movie->ctx, VXK_F32, cuts * parts * PEAK_SUMS, NULL, &totals));
    const vxk_arg args[] = {vxk_arg_buffer(totals, VXK_WRITE),
                            vxk_arg_buffer(s->spectra, VXK_READ),
                            vxk_arg_buffer(s->sums, VXK_READ),
                            vxk_arg_buffer(s->weights, VXK_READ),
                            vxk_arg_buffer(s->shifts, VXK_READ),
                            band_of(s),
                            vxk_arg_i32(parts)};
    VXKI_TRY(vxki_fft_launch_over(s->movie->job->fft, KERNELS, "measure_peaks",
                                  (int64_t[]){1, 1, cuts * parts}, args, VXKI_COUNT(args)));
    const double redundant = redundancy(&s->cuts);
    VXKI_TRY(vxk_image_map(totals, VXK_READ, &map));
    const float *next = map.pixels;
    for (int64_t cut = 0; cut < cuts; cut++) {
        double sums[PEAK_SUMS] = {0};
        for (int i = 0; i < parts * PEAK_SUMS; i++)
            sums[i % PEAK_SUMS] += *next++;
        peaks[cut] = peak_of(s, sums, redundant);
    }
done:
    vxk_image_unmap(&map);
    vxk_image_release(totals);
    return st;
}

static vxk_status cross(vxki_spectra *s, vxk_image *dst, int lag, int reach)
{
    const int64_t size[3] = {s->band.columns, s->band.rows, vxk_image_describe(dst).size[2]};
    const vxk_arg shifts = vxk_arg_buffer(s->shifts, VXK_READ);
    const vxk_arg out = vxk_arg_image(dst, VXK_WRITE);
    const vxk_arg spectra = vxk_arg_buffer(s->spectra, VXK_READ);
    const vxk_arg weights = vxk_arg_buffer(s->weights, VXK_READ);
    const vxk_arg x = vxk_arg_f32((float)reach / (float)s->cuts.size[0]);
    const vxk_arg y = vxk_arg_f32((float)reach / (float)s->cuts.size[1]);
    if (lag) {
        const vxk_arg args[] = {out,
                                spectra,
                                weights,
                                shifts,
                                band_of(s),
                                vxk_arg_i32(s->cuts.patches),
                                vxk_arg_i32(lag),
                                x,
                                y};
        return vxki_fft_launch_over(s->movie->job->fft, KERNELS, "cross_by_lag", size, args,
                                    VXKI_COUNT(args));
    }
    const vxk_arg args[] = {
        out, spectra, vxk_arg_buffer(s->sums, VXK_READ), weights, shifts, band_of(s), x, y};
    return vxki_fft_launch_over(s->movie->job->fft, KERNELS, "cross_with_rest", size, args,
                                VXKI_COUNT(args));
}

vxk_status vxki_spectra_maps(vxki_spectra *s, int lag, int reach, float *maps)
{
    vxk_status st;
    vxk_image *crossed = NULL, *whole = NULL, *middle = NULL, *copy = NULL;
    const int64_t size[3] = {2 * reach + 1, 2 * reach + 1,
                             s->cuts.patches > 1 ? s->cuts.patches : s->band.frames};
    VXKI_TRY(vxki_movie_image(2 * s->band.columns, s->band.rows, size[2], &crossed));
    VXKI_TRY(vxki_movie_image(s->cuts.size[0], s->cuts.size[1], size[2], &whole));
    VXKI_TRY(cross(s, crossed, lag, reach));
    VXKI_TRY(vxk_irfftn(s->movie->job->fft, whole, crossed, &EACH_SLICE));
    VXKI_TRY(vxk_image_crop(whole, (int64_t[3]){0}, size, &middle));
    VXKI_TRY(vxk_image_create_like(s->movie->ctx, middle, VXK_F32, &copy));
    VXKI_TRY(vxk_copy(s->movie->ctx, copy, middle));
    st = vxk_image_get_pixels(copy, maps, (size_t)(size[0] * size[1] * size[2]) * sizeof *maps);
done:
    vxk_image_release(copy);
    vxk_image_release(middle);
    vxk_image_release(whole);
    vxk_image_release(crossed);
    return st;
}

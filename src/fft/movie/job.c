/* A movie's way through the steps, and the checks before them. */
#include "job.h"

#include <stdarg.h>

enum {
    LEAST_BINNED_SIDE = 32
};

/* In the movie's units. */
static const double USUAL_B_FACTOR = 150, USUAL_MAX_SHIFT = 100;
/* The weight at the Nyquist frequency of the binned frames is then under 1%. */
static const double B_FACTOR_PER_SQUARE_BIN = 37.4;
static const double LEAST_PIXEL = 0.01, MOST_PIXEL = 100, ANGSTROMS_PER_MILLIMETRE = 1e7;
static const double USUAL_KILOVOLTS = 300;
static const double MOST_OF_DEVICE = 0.4; /* For the raw movie. The steps take about as much. */

void vxki_movie_doubt(vxki_movie *movie, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!*movie->job->doubt)
        vsnprintf(movie->job->doubt, sizeof movie->job->doubt, format, args);
    va_end(args);
}

void vxki_movie_doubt_frames(vxki_movie *movie, int count, int first)
{
    vxki_movie_doubt(movie,
                     "%d of the %d frames have no one clear match with the others; the first of "
                     "them is frame %d, from 0",
                     count, movie->frames, movie->times[first]);
}

static vxk_status check_range(const char *name, double value, double least, double most)
{
    if (value == 0 || (value >= least && value <= most))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG, "vxk_movie_job_create: %s is %g; use %g to %g", name, value,
                     least, most);
}

static vxk_status check_options(const vxk_movie_opts *o)
{
    vxk_status st;
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "vxk_movie_job_create: reserved must be 0");
    VXKI_TRY(check_range("gain_use", o->gain_use, 0, VXK_GAIN_DIVIDES));
    VXKI_TRY(check_range("gain_orientation", o->gain_orientation, 0, TURN_COUNT));
    VXKI_TRY(check_range("dark_orientation", o->dark_orientation, 0, TURN_COUNT));
    VXKI_TRY(check_range("pixel_size", o->pixel_size, LEAST_PIXEL, MOST_PIXEL));
    for (int a = 0; a < 2; a++)
        VXKI_TRY(check_range("patches", o->patches[a], 1, VXK_MAX_MOVIE_PATCHES));
    VXKI_TRY(check_range("b_factor", o->b_factor, 1, 1e6));
    VXKI_TRY(check_range("max_shift", o->max_shift, 0.1, 1e6));
    VXKI_TRY(check_range("dose", o->dose, 1e-6, 100));
    VXKI_TRY(check_range("kilovolts", o->kilovolts, 60, 400));
    st = check_range("binning", o->binning, 1, 64);
done:
    return st;
}

static vxk_status copy_reference(vxk_movie_job *job, const char *role, const vxk_image *given,
                                 vxk_image **copy)
{
    if (!given)
        return VXK_OK;
    const vxk_image_desc desc = vxk_image_describe(given);
    if (desc.size[2] > 1)
        return vxki_fail(VXK_ERR_ARG, "the %s has %" PRId64 " slices; give one image", role,
                         desc.size[2]);
    return vxki_fft_copy(job->fft, given, copy);
}

vxk_status vxk_movie_job_create(vxk_context *ctx, const vxk_movie_opts *opts, vxk_movie_job **job)
{
    vxk_status st;
    vxk_movie_job *made = NULL;
    if (job)
        *job = NULL;
    VXKI_REQUIRE(ctx && job, VXK_ERR_ARG, "vxk_movie_job_create: ctx or job is NULL");
    VXKI_NEW(made, 1);
    VXKI_TRY(vxki_opts_load(&made->opts, sizeof made->opts, opts));
    VXKI_TRY(check_options(&made->opts));
    VXKI_TRY(vxk_fft_create(ctx, &made->fft));
    made->ctx = ctx; /* The transforms hold the reference. */
    VXKI_TRY(copy_reference(made, "gain", made->opts.gain, &made->gain));
    VXKI_TRY(copy_reference(made, "dark", made->opts.dark, &made->dark));
    made->opts.gain = made->opts.dark = NULL;
    *job = made;
    made = NULL;
done:
    vxk_movie_job_release(made);
    return st;
}

static void forget_result(vxk_movie_job *job)
{
    vxk_image_release(job->sum);
    vxk_image_release(job->weighted_sum);
    free(job->shifts);
    free(job->frames_used);
    free(job->hot_pixels);
    job->sum = job->weighted_sum = NULL;
    job->shifts = NULL;
    job->frames_used = NULL;
    job->hot_pixels = NULL;
    *job->doubt = '\0';
}

void vxk_movie_job_release(vxk_movie_job *job)
{
    if (!job)
        return;
    forget_result(job);
    vxk_image_release(job->gain);
    vxk_image_release(job->dark);
    vxk_fft_release(job->fft);
    free(job);
}

static vxk_status check_movie(const vxki_movie *movie)
{
    vxk_status st;
    const vxk_movie_job *job = movie->job;
    const int64_t *size = movie->desc.size;
    VXKI_REQUIRE(
        size[2] > 1, VXK_ERR_ARG,
        "the movie has a single frame, so there is nothing to align; it may be a sum already");
    VXKI_REQUIRE(size[2] <= VXK_MAX_MOVIE_FRAMES, VXK_ERR_ARG,
                 "the movie has %" PRId64 " frames; the limit is %d", size[2],
                 VXK_MAX_MOVIE_FRAMES);
    VXKI_REQUIRE(VXKI_MIN(size[0], size[1]) >= VXK_MIN_MOVIE_SIDE &&
                     VXKI_MAX(size[0], size[1]) <= VXK_MAX_MOVIE_SIDE,
                 VXK_ERR_ARG,
                 "the frames are %" PRId64 " x %" PRId64 "; each side must be from %d to %d",
                 size[0], size[1], VXK_MIN_MOVIE_SIDE, VXK_MAX_MOVIE_SIDE);
    VXKI_TRY(vxki_movie_check_reference(movie, "gain", job->gain, job->opts.gain_orientation));
    st = vxki_movie_check_reference(movie, "dark", job->dark, job->opts.dark_orientation);
done:
    return st;
}

static vxk_status settle_pixel_size(vxki_movie *movie)
{
    const vxk_movie_opts *o = &movie->job->opts;
    const double *spacing = movie->desc.geometry.spacing;
    const double stated = spacing[0] * ANGSTROMS_PER_MILLIMETRE;
    const bool is_stated =
        stated >= LEAST_PIXEL && stated <= MOST_PIXEL && fabs(spacing[1] / spacing[0] - 1) < 0.01;
    movie->result.pixel_size = o->pixel_size > 0 ? o->pixel_size : is_stated ? stated : 0;
    movie->pixel = movie->result.pixel_size > 0 ? movie->result.pixel_size : 1;
    if (movie->result.pixel_size > 0)
        return VXK_OK;
    if (o->dose > 0 || o->b_factor > 0 || o->max_shift > 0)
        return vxki_fail(VXK_ERR_ARG,
                         "the movie does not say how large its square pixels are, which %s needs; "
                         "give pixel_size in angstroms",
                         o->dose > 0 ? "weighting by dose" : "a setting in angstroms");
    vxk_log(VXK_LOG_WARNINGS, "the movie does not say how large its square pixels are, so the sum "
                              "and the motion do not either; give pixel_size in angstroms");
    return VXK_OK;
}

/* From the options' angstroms to pixels. Returns the binning for the measurements. */
static int settle_lengths(vxki_movie *movie)
{
    const vxk_movie_opts *o = &movie->job->opts;
    const double shorter = (double)VXKI_MIN(movie->desc.size[0], movie->desc.size[1]);
    movie->unit = fmax(1, 1 / movie->pixel);
    movie->b_factor =
        o->b_factor > 0 ? o->b_factor / pow(movie->pixel, 2) : USUAL_B_FACTOR * pow(movie->unit, 2);
    movie->max_shift =
        o->max_shift > 0 ? o->max_shift / movie->pixel : USUAL_MAX_SHIFT * movie->unit;
    movie->max_shift = fmin(movie->max_shift, shorter / 4);
    movie->result.binning = o->binning > 0 ? o->binning : 1;
    movie->result.dose = o->dose;
    movie->result.kilovolts = o->kilovolts > 0 ? o->kilovolts : USUAL_KILOVOLTS;
    const double bin = sqrt(movie->b_factor / B_FACTOR_PER_SQUARE_BIN);
    return (int)fmax(1, fmin(bin, shorter / LEAST_BINNED_SIDE));
}

static bool fits_device(const vxki_movie *movie)
{
    const int64_t *size = movie->desc.size;
    const vxk_device_info *device = &movie->job->fft->device;
    const uint64_t bytes =
        (uint64_t)(size[0] * size[1] * size[2]) * vxk_type_size((vxk_type)movie->desc.type);
    return bytes <= device->max_buffer_bytes &&
           (double)bytes <= MOST_OF_DEVICE * (double)device->memory_bytes;
}

/* Settles all that turns a raw frame into a corrected one. */
static vxk_status calibrate(vxki_movie *movie)
{
    vxk_status st;
    vxk_image *sum = NULL;
    vxk_statistics of_sum = {.struct_size = sizeof of_sum};
    VXKI_TRY(vxki_movie_survey(movie, &sum));
    VXKI_TRY(vxki_movie_turn_references(movie, sum));
    VXKI_TRY(vxk_image_statistics(movie->ctx, sum, &of_sum));
    VXKI_REQUIRE(of_sum.count > of_sum.non_finite, VXK_ERR_DATA,
                 "most pixels cannot be corrected: the gain must be above 0, and the dark and the "
                 "sum of the frames finite");
    movie->mean = of_sum.mean / movie->frames;
    if (!movie->job->opts.keep_hot_pixels)
        VXKI_TRY(vxki_movie_find_defects(movie, sum, &of_sum));
    /* After the repairs, since one wild pixel would dwarf the rest. */
    VXKI_TRY(vxki_movie_correct(movie, movie->times[movie->frames / 2], sum));
    VXKI_TRY(vxk_image_statistics(movie->ctx, sum, &of_sum));
    movie->mean = of_sum.mean / movie->exposures[movie->frames / 2];
    movie->deviation = of_sum.variance > 0 ? sqrt(of_sum.variance) : 1;
done:
    vxk_image_release(sum);
    return st;
}

/* A frame that is left out gets the shift between those of its neighbours. */
static void spread_shifts(vxki_movie *movie)
{
    int next = 1;
    for (int time = 0; time < movie->desc.size[2]; time++) {
        next += time > movie->times[next] && next + 1 < movie->frames;
        const int from = movie->times[next - 1], to = movie->times[next];
        const double share = fmax(0, fmin((double)(time - from) / (to - from), 1));
        for (int a = 0; a < 2; a++)
            movie->job->shifts[2 * time + a] = (1 - share) * movie->shifts[2 * (next - 1) + a] +
                                               share * movie->shifts[2 * next + a];
    }
    movie->result.motion.shifts = movie->job->shifts;
    memcpy(movie->result.motion.size, movie->desc.size, sizeof movie->desc.size);
}

static vxk_status measure_motion(vxki_movie *movie, int bin)
{
    vxk_status st;
    const vxk_movie_opts *o = &movie->job->opts;
    vxki_binned binned = {0};
    vxki_found found;
    VXKI_TRY(vxki_movie_bin(movie, NULL, bin, &binned));
    VXKI_TRY(vxki_movie_search(movie, &binned, &found));
    VXKI_TRY(vxki_progress(o->progress, o->progress_user, 0.3));
    movie->result.error = INFINITY;
    if (found.is_specimen)
        VXKI_TRY(vxki_movie_refine(movie, &binned, found.was_parted));
    spread_shifts(movie);
done:
    vxki_binned_clear(&binned);
    return st;
}

static vxk_status align(vxki_movie *movie)
{
    vxk_status st;
    vxk_movie_job *job = movie->job;
    const int64_t frames = movie->desc.size[2];
    VXKI_TRY(check_movie(movie));
    VXKI_TRY(settle_pixel_size(movie));
    const int bin = settle_lengths(movie);
    VXKI_TRY(vxki_movie_count_patches(movie, bin));
    VXKI_TRY(vxki_movie_compile_ahead(movie, bin));
    VXKI_NEW(job->shifts, 2 * frames);
    VXKI_NEW(job->frames_used, frames);
    VXKI_NEW(movie->shifts, 2 * frames);
    VXKI_NEW(movie->times, frames);
    VXKI_NEW(movie->exposures, frames);
    if (!fits_device(movie))
        VXKI_TRY(vxk_image_map(movie->raw, VXK_READ, &movie->on_host));
    VXKI_TRY(calibrate(movie));
    VXKI_TRY(vxki_progress(job->opts.progress, job->opts.progress_user, 0.1));
    VXKI_TRY(measure_motion(movie, bin));
    VXKI_TRY(vxki_movie_sum(movie));
    movie->result.flip_rows = job->opts.flip_rows != 0;
    movie->result.sum = job->sum;
    movie->result.weighted_sum = job->weighted_sum;
    movie->result.frames_used = job->frames_used;
    movie->result.doubt = *job->doubt ? job->doubt : NULL;
done:
    return st;
}

vxk_status vxk_movie_job_run(vxk_movie_job *job, const vxk_image *movie, vxk_movie_result *result)
{
    vxk_status st;
    vxki_movie m = {.job = job, .raw = vxk_image_retain(movie), .desc = vxk_image_describe(movie)};
    VXKI_REQUIRE(job && movie, VXK_ERR_ARG, "vxk_movie_job_run: the job or the movie is NULL");
    m.ctx = job->ctx;
    VXKI_TRY(vxki_result_store(result, &m.result, sizeof m.result));
    forget_result(job);
    VXKI_TRY(align(&m));
    st = vxki_result_store(result, &m.result, sizeof m.result);
done:
    vxk_image_unmap(&m.on_host);
    vxk_image_release(m.raw);
    vxk_image_release(m.dark);
    vxk_image_release(m.gain);
    free(m.times);
    free(m.exposures);
    free(m.shifts);
    return st;
}

/* The one interpolation of each frame, and the plain and the dose-weighted sum of those. */
#include "job.h"

#include <voxkern/warp.h>

enum {
    POINTS = 4 /* Along each axis of a spline that has a single cell. */
};

static const char KERNELS[] = "movie/frames.cl";
static const double MILLIMETRES_PER_ANGSTROM = 1e-7;
/* The critical exposure falls by this from 300 to 200 kV, and again from there to 100. */
static const double EXPOSURE_PER_100_KV = 0.8;

/* A cubic B-spline holds any quadratic exactly: its control points are the quadratic's values, less
 * a third of the factor of each square. */
vxk_status vxki_movie_warp(vxk_context *ctx, const vxk_movie_motion *motion, int time,
                           vxk_image *dst, const vxk_image *src)
{
    double points[2][POINTS * POINTS * POINTS];
    for (int a = 0; a < 2; a++) {
        double of[6];
        vxki_motion_terms(motion, time, a, of);
        for (int i = 0; i < POINTS * POINTS * POINTS; i++) {
            const int column = i % POINTS, row = i / POINTS % POINTS;
            const double x = column - 1.5, y = row - 1.5;
            points[a][i] = of[0] + of[1] * x + of[2] * (x * x - 1. / 3) + of[3] * y +
                           of[4] * (y * y - 1. / 3) + of[5] * x * y;
        }
    }
    const vxk_shift_field field = {.struct_size = sizeof field,
                                   .points = {POINTS, POINTS, POINTS},
                                   .frames = 1,
                                   .x = points[0],
                                   .y = points[1]};
    return vxk_warp(ctx, dst, src, &field, 0, NULL);
}

static vxk_status create_spectrum(const int64_t size[3], vxk_image **spectrum)
{
    return vxki_movie_image(2 * (size[0] / 2 + 1), size[1], 1, spectrum);
}

/* The dose-weighted sum, as it grows. */
typedef struct weighing {
    vxk_image *decay, *total, *spectrum;
} weighing;

static vxk_status start_weighing(vxki_movie *movie, weighing *w)
{
    vxk_status st;
    const int64_t *size = movie->desc.size, half[3] = {size[0] / 2 + 1, size[1], 1};
    const double exposure = pow(EXPOSURE_PER_100_KV, (300 - movie->result.kilovolts) / 100);
    VXKI_TRY(vxki_movie_image(half[0], half[1], 1, &w->decay));
    VXKI_TRY(create_spectrum(size, &w->total));
    VXKI_TRY(create_spectrum(size, &w->spectrum));
    VXKI_TRY(vxk_fill(movie->ctx, w->total, 0));
    const vxk_arg args[] = {vxk_arg_image(w->decay, VXK_WRITE),
                            vxk_arg_f32((float)(1 / (movie->pixel * (double)size[0]))),
                            vxk_arg_f32((float)(1 / (movie->pixel * (double)size[1]))),
                            vxk_arg_f32((float)(movie->result.dose / exposure))};
    st = vxki_fft_launch_over(movie->job->fft, KERNELS, "find_dose_decay", half, args,
                              VXKI_COUNT(args));
done:
    return st;
}

static vxk_status weigh_frame(vxki_movie *movie, weighing *w, const vxk_image *aligned, int gap)
{
    const vxk_status st = vxk_rfftn(movie->job->fft, w->spectrum, aligned, NULL);
    const vxk_arg args[] = {vxk_arg_buffer(w->total, VXK_READ_WRITE),
                            vxk_arg_buffer(w->spectrum, VXK_READ),
                            vxk_arg_image(w->decay, VXK_READ), vxk_arg_i32(gap)};
    return st != VXK_OK
               ? st
               : vxki_fft_launch_over(movie->job->fft, KERNELS, "add_earlier_spectrum",
                                      vxk_image_describe(w->decay).size, args, VXKI_COUNT(args));
}

int64_t vxki_binned_length(int64_t length, double binning)
{
    const double half = (double)length / 2;
    return binning > 1 ? (int64_t)(2 * fmax(1, fmin(round(half / binning), floor(half)))) : length;
}

/* Fourier cropping leaves the first pixel where it is. */
static vxk_status create_sum(const vxki_movie *movie, double binning, vxk_image **sum)
{
    vxk_image_desc desc = movie->desc;
    desc.type = VXK_F32;
    desc.size[2] = 1;
    for (int a = 0; a < 2; a++) {
        const double length = (double)desc.size[a];
        desc.size[a] = vxki_binned_length(desc.size[a], binning);
        if (movie->result.pixel_size > 0)
            desc.geometry.spacing[a] = movie->pixel * MILLIMETRES_PER_ANGSTROM;
        desc.geometry.spacing[a] *= length / (double)desc.size[a];
    }
    desc.geometry.spacing[2] = desc.geometry.spacing[0];
    return vxk_image_create(movie->ctx, &desc, sum);
}

/* With a `decay`, it also divides by the weights. */
static vxk_status crop_and_invert(vxki_movie *movie, const vxk_image *spectrum,
                                  const vxk_image *decay, vxk_image **sum)
{
    vxk_status st;
    vxk_image *cropped = NULL, *used = NULL;
    const int64_t *whole = movie->desc.size;
    const int first = movie->times[0], span = (int)whole[2] - first;
    VXKI_TRY(create_sum(movie, movie->result.binning, sum));
    const vxk_image_desc desc = vxk_image_describe(*sum);
    const int64_t half[3] = {desc.size[0] / 2 + 1, desc.size[1], 1};
    const double share = (double)(desc.size[0] * desc.size[1]) / (double)(whole[0] * whole[1]);
    VXKI_TRY(create_spectrum(desc.size, &cropped));
    VXKI_TRY(vxki_movie_table(movie->ctx, VXK_U8, span, movie->job->frames_used + first, &used));
    const vxk_arg args[] = {vxk_arg_image(cropped, VXK_WRITE),
                            vxk_arg_image(spectrum, VXK_READ),
                            vxk_arg_image(decay, VXK_READ),
                            vxk_arg_buffer(used, VXK_READ),
                            vxk_arg_i32(span),
                            vxk_arg_f32((float)share)};
    VXKI_TRY(vxki_fft_launch_over(movie->job->fft, KERNELS, "crop_spectrum", half, args,
                                  VXKI_COUNT(args)));
    st = vxk_irfftn(movie->job->fft, *sum, cropped, NULL);
done:
    vxk_image_release(cropped);
    vxk_image_release(used);
    return st;
}

static vxk_status bin_sum(vxki_movie *movie, const vxk_image *sum)
{
    vxk_status st;
    vxk_image *spectrum = NULL;
    VXKI_TRY(create_spectrum(movie->desc.size, &spectrum));
    VXKI_TRY(vxk_rfftn(movie->job->fft, spectrum, sum, NULL));
    st = crop_and_invert(movie, spectrum, NULL, &movie->job->sum);
done:
    vxk_image_release(spectrum);
    return st;
}

vxk_status vxki_movie_sum(vxki_movie *movie)
{
    vxk_status st;
    vxk_movie_job *job = movie->job;
    vxk_image *frame = NULL, *aligned = NULL, *sum = NULL;
    weighing w = {0};
    VXKI_TRY(create_sum(movie, 1, &sum));
    VXKI_TRY(vxk_image_create_like(NULL, sum, VXK_F32, &frame));
    VXKI_TRY(vxk_image_create_like(NULL, sum, VXK_F32, &aligned));
    VXKI_TRY(vxk_fill(movie->ctx, sum, 0));
    if (movie->result.dose > 0)
        VXKI_TRY(start_weighing(movie, &w));
    for (int i = movie->frames - 1; i >= 0; i--) {
        const int time = movie->times[i];
        const int gap = i + 1 < movie->frames ? movie->times[i + 1] - time - 1 : 0;
        VXKI_TRY(vxki_movie_correct(movie, time, frame));
        VXKI_TRY(vxki_movie_warp(movie->ctx, &movie->result.motion, time, aligned, frame));
        VXKI_TRY(vxk_add(movie->ctx, sum, sum, aligned));
        if (w.total)
            VXKI_TRY(weigh_frame(movie, &w, aligned, gap));
        VXKI_TRY(vxki_progress(job->opts.progress, job->opts.progress_user,
                               1 - 0.5 * i / movie->frames));
    }
    if (w.total)
        VXKI_TRY(crop_and_invert(movie, w.total, w.decay, &job->weighted_sum));
    if (movie->result.binning > 1)
        st = bin_sum(movie, sum);
    else
        job->sum = vxk_image_retain(sum);
done:
    vxk_image_release(w.decay);
    vxk_image_release(w.total);
    vxk_image_release(w.spectrum);
    vxk_image_release(aligned);
    vxk_image_release(frame);
    vxk_image_release(sum);
    return st;
}

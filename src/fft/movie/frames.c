/* From the camera's frames to corrected and binned ones. */
#include "job.h"

static const char KERNELS[] = "movie/frames.cl";
static const double MOST_NOT_FINITE = 0.1; /* Of a frame's pixels, for it to be used. */
static const double LEAST_VARIANCE = 0.03; /* Of that of most frames, likewise. */
static const double MOST_EXPOSURE = 3;     /* Means that differ by more are not taken for counts. */

static vxk_status copy_from_host(const vxki_movie *movie, int time, vxk_image **frame)
{
    vxk_status st;
    vxk_mapping map = {0};
    const vxk_mapping *all = &movie->on_host;
    vxk_image_desc desc = movie->desc;
    const int64_t bytes = (int64_t)vxk_type_size((vxk_type)desc.type);
    desc.size[2] = 1;
    VXKI_TRY(vxk_image_create(movie->ctx, &desc, frame));
    VXKI_TRY(vxk_image_map(*frame, VXK_WRITE, &map));
    for (int64_t y = 0; y < desc.size[1]; y++)
        memcpy((char *)map.pixels + y * map.row_stride * bytes,
               (char *)all->pixels + (time * all->slice_stride + y * all->row_stride) * bytes,
               (size_t)(desc.size[0] * bytes));
done:
    vxk_image_unmap(&map);
    return st;
}

/* One frame, of a type that the kernels read. */
static vxk_status take_frame(const vxki_movie *movie, int time, vxk_image **frame)
{
    vxk_status st;
    vxk_image *stored = NULL;
    VXKI_TRY(movie->on_host.pixels ? copy_from_host(movie, time, &stored)
                                   : vxki_movie_slices(movie->raw, time, 1, &stored));
    if (vxki_movie_read_type(movie) == (vxk_type)movie->desc.type)
        *frame = vxk_image_retain(stored);
    else
        st = vxki_fft_copy(movie->job->fft, stored, frame);
done:
    vxk_image_release(stored);
    return st;
}

static vxk_status measure_frame(const vxki_movie *movie, int time, vxk_statistics *values)
{
    vxk_image *frame = NULL;
    vxk_status st = take_frame(movie, time, &frame);
    values->struct_size = sizeof *values;
    if (st == VXK_OK)
        st = vxk_image_statistics(movie->ctx, frame, values);
    vxk_image_release(frame);
    return st;
}

/* A frame from before the shutter opened has a few counts, but far fewer than most frames. */
static bool is_usable(const vxk_statistics *all, int count, const vxk_statistics *own)
{
    int far_stronger = 0;
    for (int time = 0; time < count; time++)
        far_stronger += LEAST_VARIANCE * all[time].variance > own->variance;
    return (double)own->non_finite < MOST_NOT_FINITE * (double)(own->count + own->non_finite) &&
           own->min < own->max && 2 * far_stronger <= count;
}

/* A gain's pattern grows with the counts, so only frames of one exposure share it. */
static void compare_exposures(vxki_movie *movie, const vxk_statistics *all)
{
    double mean = 0;
    bool are_counts = true;
    for (int i = 0; i < movie->frames; i++)
        mean += all[movie->times[i]].mean / movie->frames;
    for (int i = 0; i < movie->frames; i++) {
        const vxk_statistics *own = &all[movie->times[i]];
        movie->exposures[i] = own->mean / mean;
        are_counts &= own->min >= 0 && fabs(log(movie->exposures[i])) < log(MOST_EXPOSURE);
    }
    for (int i = 0; i < movie->frames && !are_counts; i++)
        movie->exposures[i] = 1;
}

static vxk_status add_frame(vxki_movie *movie, int time, double mean, vxk_image *sum)
{
    vxk_status st;
    vxk_image *frame = NULL;
    VXKI_TRY(take_frame(movie, time, &frame));
    const vxk_image_desc desc = vxk_image_describe(frame);
    const vxk_arg args[] = {vxk_arg_image(sum, VXK_READ_WRITE), vxk_arg_image(frame, VXK_READ),
                            vxk_arg_i32(desc.type), vxk_arg_f32((float)mean)};
    st = vxki_fft_launch_over(movie->job->fft, KERNELS, "add_raw_frame", desc.size, args,
                              VXKI_COUNT(args));
done:
    vxk_image_release(frame);
    return st;
}

vxk_status vxki_movie_survey(vxki_movie *movie, vxk_image **raw_sum)
{
    vxk_status st;
    const int64_t *size = movie->desc.size;
    vxk_statistics *values = NULL;
    VXKI_NEW(values, size[2]);
    VXKI_TRY(vxki_movie_image(size[0], size[1], 1, raw_sum));
    VXKI_TRY(vxk_fill(movie->ctx, *raw_sum, 0));
    for (int time = 0; time < size[2]; time++)
        VXKI_TRY(measure_frame(movie, time, &values[time]));
    for (int time = 0; time < size[2]; time++)
        if (is_usable(values, (int)size[2], &values[time])) {
            movie->job->frames_used[time] = 1;
            movie->times[movie->frames++] = time;
            VXKI_TRY(add_frame(movie, time, values[time].mean, *raw_sum));
        }
    compare_exposures(movie, values);
    const int left_out = (int)size[2] - movie->frames;
    VXKI_REQUIRE(movie->frames >= 2, VXK_ERR_DATA,
                 "%d of the movie's %d frames are blank or not finite, which leaves none to align",
                 left_out, (int)size[2]);
    if (left_out) {
        const uint8_t *used = movie->job->frames_used;
        vxk_log(VXK_LOG_WARNINGS,
                "%d of the %d frames are blank or not finite, and are left out; the first of them "
                "is frame %d, from 0",
                left_out, (int)size[2],
                (int)((const uint8_t *)memchr(used, 0, (size_t)size[2]) - used));
    }
done:
    free(values);
    return st;
}

vxk_status vxki_movie_correct(vxki_movie *movie, int time, vxk_image *dst)
{
    vxk_status st;
    vxk_image *frame = NULL;
    VXKI_TRY(take_frame(movie, time, &frame));
    const vxk_image_desc desc = vxk_image_describe(frame);
    const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE),
                            vxk_arg_image(frame, VXK_READ),
                            vxk_arg_i32(desc.type),
                            vxk_arg_image(movie->dark, VXK_READ),
                            vxk_arg_buffer(movie->gain, VXK_READ),
                            vxk_arg_f32((float)movie->mean),
                            vxk_arg_i32(time),
                            vxk_arg_i32(movie->job->opts.flip_rows)};
    st = vxki_fft_launch_over(movie->job->fft, KERNELS, "correct_frame", desc.size, args,
                              VXKI_COUNT(args));
done:
    vxk_image_release(frame);
    return st;
}

static vxk_status bin_frames(vxki_movie *movie, vxk_image *dst, const vxk_image *src, int factor,
                             double level, double scale)
{
    const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE), vxk_arg_image(src, VXK_READ),
                            vxk_arg_i32(factor), vxk_arg_f32((float)level),
                            vxk_arg_f32((float)scale)};
    return vxki_fft_launch_over(movie->job->fft, KERNELS, "bin_frames",
                                vxk_image_describe(dst).size, args, VXKI_COUNT(args));
}

/* The frames get a mean near 0 and a deviation near 1, so that no power of them overflows. */
static vxk_status bin_corrected(vxki_movie *movie, vxki_binned *binned)
{
    vxk_status st;
    vxk_image *frame = NULL, *slice = NULL;
    VXKI_TRY(vxk_image_create_like(NULL, movie->gain, VXK_F32, &frame));
    VXKI_TRY(vxk_fill(movie->ctx, binned->pattern, 0));
    for (int i = 0; i < movie->frames; i++) {
        vxk_image_release(slice);
        VXKI_TRY(vxki_movie_slices(binned->frames, i, 1, &slice));
        VXKI_TRY(vxki_movie_correct(movie, movie->times[i], frame));
        VXKI_TRY(bin_frames(movie, slice, frame, binned->bin, movie->mean * movie->exposures[i],
                            1 / (movie->deviation * movie->exposures[i])));
        VXKI_TRY(vxk_add_scaled(movie->ctx, binned->pattern, binned->pattern, slice,
                                1. / movie->frames));
    }
done:
    vxk_image_release(slice);
    vxk_image_release(frame);
    return st;
}

vxk_status vxki_movie_bin(vxki_movie *movie, const vxki_binned *finer, int factor,
                          vxki_binned *binned)
{
    vxk_status st;
    const int from = finer ? finer->bin : 1;
    const double triangle_variance = factor * factor / 6. + (factor % 2 ? -1. / 6 : 1. / 12);
    binned->bin = from * factor;
    binned->blur =
        (finer ? finer->blur : 0) + 8 * VXKI_PI * VXKI_PI * triangle_variance * from * from;
    const int64_t width = movie->desc.size[0] / binned->bin;
    const int64_t height = movie->desc.size[1] / binned->bin;
    VXKI_TRY(vxki_movie_image(width, height, movie->frames, &binned->frames));
    VXKI_TRY(vxki_movie_image(width, height, 1, &binned->pattern));
    if (!finer)
        return bin_corrected(movie, binned);
    VXKI_TRY(bin_frames(movie, binned->frames, finer->frames, factor, 0, 1));
    st = bin_frames(movie, binned->pattern, finer->pattern, factor, 0, 1);
done:
    return st;
}

void vxki_binned_clear(vxki_binned *binned)
{
    vxk_image_release(binned->frames);
    vxk_image_release(binned->pattern);
    *binned = (vxki_binned){0};
}

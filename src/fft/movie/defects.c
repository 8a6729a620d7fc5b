/* Hot and dead pixels: those that stand out from their surroundings in the unaligned sum. */
#include "job.h"

static const char KERNELS[] = "movie/frames.cl";

/* The deviation is read off a percentile, which defects and a sparse movie's many zeros leave
 * alone. So at most 2% of the pixels can stand out. */
static const double PERCENTILE = 98, DEVIATIONS_AT_PERCENTILE = 2.326;
static const double DEFECT_DEVIATIONS = 6;

static int compare_places(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static vxk_status list_defects(vxki_movie *movie, vxk_image *list, int32_t room)
{
    vxk_status st;
    vxk_mapping map = {0};
    const int32_t width = (int32_t)movie->desc.size[0], height = (int32_t)movie->desc.size[1];
    VXKI_TRY(vxk_image_map(list, VXK_READ_WRITE, &map));
    int32_t *places = (int32_t *)map.pixels + 1;
    const int32_t count = VXKI_MIN(places[-1], room);
    for (int32_t i = 0; i < count && movie->job->opts.flip_rows; i++)
        places[i] = (height - 1 - places[i] / width) * width + places[i] % width;
    qsort(places, (size_t)count, sizeof *places, compare_places);
    VXKI_NEW(movie->job->hot_pixels, 2 * count);
    for (int32_t i = 0; i < count; i++) {
        movie->job->hot_pixels[2 * i] = places[i] % width;
        movie->job->hot_pixels[2 * i + 1] = places[i] / width;
    }
    movie->result.hot_pixels = movie->job->hot_pixels;
    movie->result.hot_pixel_count = count;
done:
    vxk_image_unmap(&map);
    return st;
}

vxk_status vxki_movie_find_defects(vxki_movie *movie, const vxk_image *sum,
                                   const vxk_statistics *of_sum)
{
    vxk_status st;
    vxk_image *sizes = NULL, *list = NULL;
    const vxk_image_desc desc = vxk_image_describe(sum);
    const bool are_counts = of_sum->mean > 0 && of_sum->min > -of_sum->mean;
    const vxk_arg mean = vxk_arg_f32(are_counts ? (float)of_sum->mean : INFINITY);
    const vxk_reduce_opts finite = {.struct_size = sizeof finite, .finite_only = 1};
    double usual;
    VXKI_TRY(vxk_image_create_like(NULL, sum, VXK_F32, &sizes));
    const vxk_arg measure[] = {vxk_arg_image(sizes, VXK_WRITE), vxk_arg_buffer(sum, VXK_READ),
                               mean};
    VXKI_TRY(vxki_fft_launch_over(movie->job->fft, KERNELS, "measure_excess", desc.size, measure,
                                  VXKI_COUNT(measure)));
    VXKI_TRY(vxk_percentile(movie->ctx, sizes, PERCENTILE, &finite, &usual));
    if (usual == 0) /* A scene without noise, on a flat ground: all of it would stand out. */
        goto done;

    const int32_t room = (int32_t)((double)of_sum->count * (1 - PERCENTILE / 100)) + 2;
    const double threshold = DEFECT_DEVIATIONS * usual / DEVIATIONS_AT_PERCENTILE;
    VXKI_TRY(vxki_movie_table(movie->ctx, VXK_I32, 1 + room, NULL, &list));
    VXKI_TRY(vxk_fill(movie->ctx, list, 0));
    const vxk_arg mark[] = {vxk_arg_image(movie->gain, VXK_READ_WRITE),
                            vxk_arg_buffer(list, VXK_READ_WRITE),
                            vxk_arg_i32(room),
                            vxk_arg_buffer(sum, VXK_READ),
                            mean,
                            vxk_arg_f32((float)threshold)};
    VXKI_TRY(vxki_fft_launch_over(movie->job->fft, KERNELS, "mark_defects", desc.size, mark,
                                  VXKI_COUNT(mark)));
    st = list_defects(movie, list, room);
done:
    vxk_image_release(list);
    vxk_image_release(sizes);
    return st;
}

/* What `voxkern align-movie` says of each movie. */
#include "movie.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* From the first frame to the one that lies furthest from it, in pixels. */
static double drift_of(const vxk_movie_motion *motion)
{
    double furthest = 0;
    for (int64_t time = 0; time < motion->size[2]; time++)
        furthest = fmax(furthest, hypot(motion->shifts[2 * time], motion->shifts[2 * time + 1]));
    return furthest;
}

static json_t *number_or_null(double value, bool is_known)
{
    return is_known && isfinite(value) ? json_real(value) : json_null();
}

static const char *name_or_null(int32_t orientation)
{
    return orientation ? vxk_orientation_name((vxk_orientation)orientation) : NULL;
}

json_t *movie_as_json(const char *path, const vxk_movie_result *result)
{
    static const char *const uses[] = {NULL, "multiplies", "divides"};
    const vxk_movie_motion *motion = &result->motion;
    json_t *shifts = json_array(), *left_out = json_array(), *local = json_array();
    for (int64_t time = 0; time < motion->size[2]; time++) {
        json_array_append_new(shifts, tool_json_numbers(motion->shifts + 2 * time, 2));
        if (!result->frames_used[time])
            json_array_append_new(left_out, json_integer(time));
    }
    for (int a = 0; a < 2; a++) {
        json_t *terms = json_array();
        for (int i = 0; i < 6; i++)
            json_array_append_new(terms, tool_json_numbers(motion->local[a][i], 3));
        json_array_append_new(local, terms);
    }
    return json_pack("{s:o?, s:b, s:s?, s:o, s:o, s:o, s:b, s:[i,i], s:i, s:I, s:o, s:s?, s:s?, "
                     "s:s?, s:o, s:o}",
                     "movie", json_string(path), "doubtful", result->doubt != NULL, "doubt",
                     result->doubt, "pixel_size",
                     number_or_null(result->pixel_size, result->pixel_size > 0), "drift",
                     number_or_null(drift_of(motion), true), "error",
                     number_or_null(result->error, true), "has_local", result->has_local, "patches",
                     result->patches[0], result->patches[1], "patches_agreeing",
                     result->patches_agreeing, "hot_pixels", (json_int_t)result->hot_pixel_count,
                     "frames_left_out", left_out, "gain_use", uses[result->gain_use],
                     "gain_orientation", name_or_null(result->gain_orientation), "dark_orientation",
                     name_or_null(result->dark_orientation), "shifts", shifts, "local", local);
}

void movie_print_summary(const char *path, const vxk_movie_result *result)
{
    const bool has_size = result->pixel_size > 0;
    const double unit = has_size ? result->pixel_size : 1;
    printf("%s: %s%" PRId64 " frames drift by %.1f +- %.2f %s; ", path,
           result->doubt ? "DOUBTFUL; " : "", result->motion.size[2],
           drift_of(&result->motion) * unit, result->error * unit, has_size ? "A" : "pixels");
    if (result->has_local)
        printf("local motion from %d x %d patches; ", result->patches[0], result->patches[1]);
    else
        printf("global motion only; ");
    printf("%" PRId64 " hot pixels\n", result->hot_pixel_count);
    fflush(stdout);
}

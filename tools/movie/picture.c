/* The picture of a movie's motion: the drift of whole frames, and the local motion over the sum. */
#include "movie.h"
#include "pictures/panels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 2 * SIDE + 3 * GAP,
    HEIGHT = HEADER + CAPTION + SIDE + GAP,
    TOP = HEADER + CAPTION,
    TRACKS = 7, /* Of local motion, along each side. */
    PLOT_GREY = 0x30353A
};

static const double GREY_DEVIATIONS = 3; /* From the mean to black or white. */

/* From green at the first frame to orange at the last. */
static uint32_t colour_at(const vxk_movie_motion *motion, int64_t time)
{
    const double share = (double)time / (double)(motion->size[2] - 1);
    uint32_t colour = 0;
    for (int bit = 0; bit < 24; bit += 8)
        colour |=
            (uint32_t)lround((1 - share) * (GREEN >> bit & 255) + share * (ORANGE >> bit & 255))
            << bit;
    return colour;
}

static void draw_line(canvas *c, const double from[2], const double to[2], uint32_t colour)
{
    const int steps = (int)fmin(ceil(hypot(to[0] - from[0], to[1] - from[1])), 2 * SIDE) + 1;
    for (int i = 0; i <= steps; i++)
        canvas_fill(c, (int)lround(from[0] + (to[0] - from[0]) * i / steps) - 1,
                    (int)lround(from[1] + (to[1] - from[1]) * i / steps) - 1, 2, 2, colour);
}

/* A bar of 1, 2 or 5 times a power of ten, for a plot with `zoom` dots to a pixel of the movie. */
static void draw_scale(canvas *c, int left, double zoom, const vxk_movie_result *result)
{
    const bool has_size = result->pixel_size > 0;
    const double dots = zoom / (has_size ? result->pixel_size : 1), most = SIDE / 4. / dots;
    const double power = pow(10, floor(log10(most)));
    const double length = power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
    char text[32];
    snprintf(text, sizeof text, "%g %s", length, has_size ? "A" : "px");
    canvas_fill(c, left, TOP + SIDE - 36, SIDE / 4 + 2 * GAP, 36, BACKGROUND);
    canvas_text(c, left + GAP, TOP + SIDE - 30, 2, WHITE, text);
    canvas_fill(c, left + GAP, TOP + SIDE - 10, (int)lround(length * dots), 3, WHITE);
}

static void draw_drift(canvas *c, const vxk_movie_result *result)
{
    const vxk_movie_motion *motion = &result->motion;
    double low[2] = {0}, high[2] = {0}, before[2], at[2];
    for (int64_t i = 0; i < 2 * motion->size[2]; i++) {
        low[i % 2] = fmin(low[i % 2], motion->shifts[i]);
        high[i % 2] = fmax(high[i % 2], motion->shifts[i]);
    }
    const double zoom = 0.8 * SIDE / fmax(fmax(high[0] - low[0], high[1] - low[1]), 1);
    canvas_text(c, GAP, HEADER + GAP, 2, WHITE, "Shifts, first frame in green");
    canvas_fill(c, GAP, TOP, SIDE, SIDE, PLOT_GREY);
    for (int64_t time = 0; time < motion->size[2]; time++) {
        for (int a = 0; a < 2; a++) {
            const double own = motion->shifts[2 * time + a] - (low[a] + high[a]) / 2;
            before[a] = time ? at[a] : (a ? TOP : GAP) + SIDE / 2. + zoom * own;
            at[a] = (a ? TOP : GAP) + SIDE / 2. + zoom * own;
        }
        draw_line(c, before, at, colour_at(motion, time));
        canvas_fill(c, (int)lround(at[0]) - 3, (int)lround(at[1]) - 3, 6, 6,
                    result->frames_used[time] ? colour_at(motion, time) : RED);
    }
    draw_scale(c, GAP, zoom, result);
}

/* The mean of the sum's pixels under each dot of a picture of `shown` dots. */
static void shrink(const vxk_mapping *sum, const int64_t size[3], const int shown[2], float *dots)
{
    for (int dot = 0; dot < shown[0] * shown[1]; dot++) {
        const int64_t place[2] = {dot % shown[0], dot / shown[0]};
        int64_t first[2], count[2];
        for (int a = 0; a < 2; a++) {
            first[a] = place[a] * size[a] / shown[a];
            count[a] = (place[a] + 1) * size[a] / shown[a] - first[a];
            count[a] += !count[a];
        }
        double total = 0;
        for (int64_t y = first[1]; y < first[1] + count[1]; y++)
            for (int64_t x = first[0]; x < first[0] + count[0]; x++)
                total += ((const float *)sum->pixels)[y * sum->row_stride + x];
        dots[dot] = (float)(total / (double)(count[0] * count[1]));
    }
}

static void draw_grey(canvas *c, int left, const int shown[2], const float *dots)
{
    const int count = shown[0] * shown[1];
    double mean = 0, variance = 0;
    for (int dot = 0; dot < count; dot++)
        mean += (double)dots[dot] / count;
    for (int dot = 0; dot < count; dot++)
        variance += pow(dots[dot] - mean, 2) / count;
    for (int dot = 0; dot < count; dot++) {
        const double level = (dots[dot] - mean) / (GREY_DEVIATIONS * sqrt(variance));
        const uint32_t grey = (uint32_t)(100 + 100 * fmax(-1, fmin(level, 1)));
        canvas_fill(c, left + dot % shown[0], TOP + dot / shown[0], 1, 1, grey * 0x010101U);
    }
}

/* The place of a track, from -0.5 to 0.5, and what the polynomial adds there. */
static void local_shift(const vxk_movie_motion *motion, int track, int64_t time, double place[2],
                        double shift[2])
{
    const int column = track % TRACKS, row = track / TRACKS;
    place[0] = (column + 1.) / (TRACKS + 1) - 0.5;
    place[1] = (row + 1.) / (TRACKS + 1) - 0.5;
    movie_shift_at(motion, time, place[0], place[1], shift);
    for (int a = 0; a < 2; a++)
        shift[a] -= motion->shifts[2 * time + a];
}

static void draw_tracks(canvas *c, int left, const int shown[2], const vxk_movie_result *result)
{
    const vxk_movie_motion *motion = &result->motion;
    double place[2], shift[2], longest = 0.5, before[2] = {0}, at[2] = {0};
    for (int64_t i = 0; i < TRACKS * TRACKS * motion->size[2]; i++) {
        local_shift(motion, (int)(i / motion->size[2]), i % motion->size[2], place, shift);
        longest = fmax(longest, hypot(shift[0], shift[1]));
    }
    const double zoom = 0.9 * fmin(shown[0], shown[1]) / (TRACKS + 1) / longest;
    for (int64_t i = 0; i < TRACKS * TRACKS * motion->size[2]; i++) {
        const int64_t time = i % motion->size[2];
        local_shift(motion, (int)(i / motion->size[2]), time, place, shift);
        for (int a = 0; a < 2; a++) {
            before[a] = at[a];
            at[a] = (a ? TOP : left) + (place[a] + 0.5) * shown[a] + zoom * shift[a];
        }
        draw_line(c, time ? before : at, at, colour_at(motion, time));
    }
    draw_scale(c, left, zoom, result);
}

vxk_status movie_write_picture(const char *path, const vxk_movie_result *result)
{
    vxk_status st = VXK_ERR_MEMORY;
    vxk_mapping sum = {0};
    const int left = SIDE + 2 * GAP;
    const vxk_image_desc desc = vxk_image_describe(result->sum);
    const double dots_per_pixel = SIDE / fmax((double)desc.size[0], (double)desc.size[1]);
    const int shown[2] = {(int)fmax(1, round((double)desc.size[0] * dots_per_pixel)),
                          (int)fmax(1, round((double)desc.size[1] * dots_per_pixel))};
    canvas c = {.width = WIDTH, .height = HEIGHT, .rgb = malloc((size_t)3 * WIDTH * HEIGHT)};
    float *dots = calloc(PIXELS, sizeof *dots);
    if (!c.rgb || !dots) {
        vxk_set_error("out of host memory for the picture");
        goto done;
    }
    TRY(vxk_image_map(result->sum, VXK_READ, &sum));
    char line[96];
    snprintf(line, sizeof line, "%d frames, expected error %.2f px, %d of %d patches agree",
             (int)result->motion.size[2], result->error, result->patches_agreeing,
             result->patches[0] * result->patches[1]);
    canvas_fill(&c, 0, 0, WIDTH, HEIGHT, BACKGROUND);
    canvas_text(&c, GAP, GAP, 3, result->doubt ? RED : GREEN,
                result->doubt ? "Doubtful" : "Aligned");
    canvas_text(&c, GAP, HEADER - 24, 2, WHITE, line);
    draw_drift(&c, result);
    canvas_text(&c, left, HEADER + GAP, 2, WHITE,
                result->has_local ? "Sum, and magnified local shifts" : "Sum, no local motion");
    shrink(&sum, desc.size, shown, dots);
    draw_grey(&c, left, shown, dots);
    if (result->has_local)
        draw_tracks(&c, left, shown, result);
    st = vxk_write_rgb_png(path, c.rgb, WIDTH, HEIGHT);
done:
    vxk_image_unmap(&sum);
    free(dots);
    free(c.rgb);
    return st;
}

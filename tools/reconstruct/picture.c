#include "picture.h"

#include "pictures/panels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PANELS = 4, /* Two by two. */
    WIDTH = 2 * SIDE + 3 * GAP,
    HEIGHT = HEADER + 2 * (CAPTION + SIDE + GAP),
    MOST_SAMPLES = 4, /* Along each side of a pixel, where a slice is shrunk. */
    GRID_GREY = 0x50565C
};

static const double CLIPPED_SHARE = 0.002; /* Of the pixels, at each end of the grey scale. */
static const double MOST_MISMATCH = 2;     /* That of a profile and its negative. */

/* The volume's axes that run to the right and downwards in the slice across `normal`. */
static int right_of(int normal)
{
    return normal == 0 ? 1 : 0;
}

static int down_of(int normal)
{
    return normal == 2 ? 1 : 2;
}

vxk_status middle_slices_create(const vxk_image_desc *volume, middle_slices *slices)
{
    *slices = (middle_slices){.volume = *volume};
    for (int a = 0; a < 3; a++) {
        const int64_t pixels = volume->size[right_of(a)] * volume->size[down_of(a)];
        slices->across[a] = calloc((size_t)pixels, sizeof(float));
        if (!slices->across[a]) {
            vxk_set_error("out of host memory for the picture");
            return VXK_ERR_MEMORY;
        }
    }
    return VXK_OK;
}

void middle_slices_free(middle_slices *slices)
{
    for (int a = 0; a < 3; a++)
        free(slices->across[a]);
}

void middle_slices_take(middle_slices *slices, const int64_t start[3], const int64_t size[3],
                        const float *box)
{
    const int64_t *n = slices->volume.size, step[3] = {1, size[0], size[0] * size[1]};
    for (int normal = 0; normal < 3; normal++) {
        const int right = right_of(normal), down = down_of(normal);
        const int64_t middle = n[normal] / 2 - start[normal];
        if (middle < 0 || middle >= size[normal])
            continue;
        float *kept = slices->across[normal] + start[down] * n[right] + start[right];
        for (int64_t j = 0; j < size[down]; j++)
            for (int64_t i = 0; i < size[right]; i++)
                kept[j * n[right] + i] =
                    box[middle * step[normal] + j * step[down] + i * step[right]];
    }
}

/* The slice across `normal`, at `pixel` millimetres to a pixel, with NaN outside it. */
static void shrink(const middle_slices *slices, int normal, double pixel, float shown[PIXELS])
{
    const int axes[2] = {right_of(normal), down_of(normal)};
    const int64_t n[2] = {slices->volume.size[axes[0]], slices->volume.size[axes[1]]};
    double step[2]; /* In voxels. A slice that is too thin to see is drawn one pixel thick. */
    for (int i = 0; i < 2; i++)
        step[i] = fmin(pixel / slices->volume.geometry.spacing[axes[i]], (double)n[i]);
    const int samples = (int)fmin(ceil(fmax(step[0], step[1])), MOST_SAMPLES);
    for (int p = 0; p < PIXELS; p++) {
        double sum = 0, inside = 0;
        for (int s = 0; s < samples * samples; s++) {
            const int within[2] = {s % samples, s / samples}, at[2] = {p % SIDE, p / SIDE};
            double voxel[2];
            for (int i = 0; i < 2; i++)
                voxel[i] = floor((at[i] - SIDE / 2.0 + (within[i] + 0.5) / samples) * step[i] +
                                 (double)n[i] / 2);
            if (voxel[0] < 0 || voxel[0] >= (double)n[0] || voxel[1] < 0 ||
                voxel[1] >= (double)n[1])
                continue;
            sum += slices->across[normal][(int64_t)voxel[1] * n[0] + (int64_t)voxel[0]];
            inside++;
        }
        shown[p] = inside > 0 ? (float)(sum / inside) : NAN;
    }
}

static int by_value(const void *a, const void *b)
{
    const float first = *(const float *)a, second = *(const float *)b;
    return (first > second) - (first < second);
}

typedef struct drawing {
    canvas canvas;
    double pixel; /* In millimetres. */
    float low, high;
    float shown[3][PIXELS], sorted[3 * PIXELS];
    uint8_t rgb[3 * WIDTH * HEIGHT];
} drawing;

static void choose_greys(drawing *d)
{
    size_t count = 0;
    for (int i = 0; i < 3 * PIXELS; i++)
        if (isfinite(d->shown[i / PIXELS][i % PIXELS]))
            d->sorted[count++] = d->shown[i / PIXELS][i % PIXELS];
    qsort(d->sorted, count, sizeof *d->sorted, by_value);
    const size_t clipped = (size_t)(CLIPPED_SHARE * (double)count);
    d->low = d->sorted[clipped];
    d->high = d->sorted[count ? count - 1 - clipped : 0];
}

static int panel_x(int number)
{
    return GAP + number % 2 * (SIDE + GAP);
}

static int panel_y(int number)
{
    return HEADER + CAPTION + number / 2 * (CAPTION + SIDE + GAP);
}

static void caption(drawing *d, int number, const char *text)
{
    canvas_fill(&d->canvas, panel_x(number), panel_y(number), SIDE, SIDE, 0);
    canvas_text(&d->canvas, panel_x(number), panel_y(number) - CAPTION + GAP, 2, WHITE, text);
}

static void draw_slice(drawing *d, int number, int normal, const vxk_image_desc *volume)
{
    char text[64];
    const bool crosses_axis = fabs(volume->geometry.direction[1][normal]) > 0.9;
    snprintf(text, sizeof text, "%c %lld, %s the axis", "xyz"[normal],
             (long long)volume -> size[normal] / 2, crosses_axis ? "across" : "along");
    caption(d, number, text);
    for (int p = 0; p < PIXELS; p++) {
        const float share = (d->shown[normal][p] - d->low) / (d->high - d->low);
        const uint32_t grey = (uint32_t)(255 * fminf(fmaxf(share, 0), 1));
        canvas_fill(&d->canvas, panel_x(number) + p % SIDE, panel_y(number) + p / SIDE, 1, 1,
                    grey * 0x010101);
    }
}

/* A root, so that the valley's floor shows. */
static int height_of(double mismatch)
{
    return (int)((SIDE - 1) * (1 - sqrt(fmin(mismatch / MOST_MISMATCH, 1))));
}

static void draw_search(drawing *d, const vxk_ct_info *info, int64_t columns)
{
    const int number = PANELS - 1, left = panel_x(number), top = panel_y(number);
    const int64_t places = 2 * columns - 1;
    char text[32];
    caption(d, number, info->mismatch ? "mismatch by the axis column" : "the axis was given");
    if (!info->mismatch)
        return;
    canvas_fill(&d->canvas, left, top + height_of(1), SIDE, 1, GRID_GREY);
    canvas_text(&d->canvas, left + 4, top + height_of(1) - 10, 1, WHITE, "chance");
    const int found = (int)(2 * info->axis.column * (SIDE - 1) / (double)(places - 1));
    canvas_fill(&d->canvas, left + found, top, 1, SIDE, info->axis.doubtful ? RED : GREEN);
    for (int64_t i = 1; i < places; i++) {
        const int from = (int)((i - 1) * (SIDE - 1) / (places - 1));
        const int to = (int)(i * (SIDE - 1) / (places - 1));
        const int a = height_of(info->mismatch[i - 1]), b = height_of(info->mismatch[i]);
        canvas_fill(&d->canvas, left + from, top + (a < b ? a : b), to - from + 1, abs(a - b) + 1,
                    ORANGE);
    }
    const int length = snprintf(text, sizeof text, "%lld", (long long)columns - 1);
    canvas_text(&d->canvas, left + 4, top + SIDE - 18, 2, WHITE, "0");
    canvas_text(&d->canvas, left + SIDE - 12 * length - 2, top + SIDE - 18, 2, WHITE, text);
}

static void draw_header(drawing *d, const vxk_ct_info *info)
{
    char text[160];
    const vxk_axis *axis = &info->axis;
    const int length = snprintf(text, sizeof text, "%saxis at column %.2f",
                                info->angle_fault ? "doubtful angles; "
                                : axis->doubtful  ? "doubtful: "
                                                  : "",
                                axis->column);
    if (info->mismatch && !info->angle_fault)
        snprintf(text + length, sizeof text - (size_t)length, ", error %.2f, confidence %.2f%s",
                 axis->uncertainty, axis->confidence, axis->tilted ? ", tilted" : "");
    canvas_text(&d->canvas, GAP, 12, 2, info->doubtful ? RED : GREEN, text);
    snprintf(text, sizeof text, "black %.3g, white %.3g, panels %s wide", (double)d->low,
             (double)d->high, tool_length(d->pixel * SIDE).text);
    canvas_text(&d->canvas, GAP, 38, 2, WHITE, text);
}

vxk_status reconstruct_draw(const char *path, const middle_slices *slices, const vxk_ct_info *info,
                            int64_t columns)
{
    const vxk_image_desc *volume = &slices->volume;
    drawing *d = calloc(1, sizeof *d);
    if (!d) {
        vxk_set_error("out of host memory for the picture %s", path);
        return VXK_ERR_MEMORY;
    }
    d->canvas = (canvas){.width = WIDTH, .height = HEIGHT, .rgb = d->rgb};
    int along_axis = 0;
    for (int a = 0; a < 3; a++) {
        const double *heights = volume->geometry.direction[1];
        d->pixel = fmax(d->pixel, (double)volume->size[a] * volume->geometry.spacing[a] / SIDE);
        along_axis = fabs(heights[a]) > fabs(heights[along_axis]) ? a : along_axis;
    }
    for (int a = 0; a < 3; a++)
        shrink(slices, a, d->pixel, d->shown[a]);
    choose_greys(d);

    canvas_fill(&d->canvas, 0, 0, WIDTH, HEIGHT, BACKGROUND);
    draw_header(d, info);
    for (int number = 0; number < 3; number++)
        draw_slice(d, number, (along_axis + number) % 3, volume);
    draw_search(d, info, columns);
    const vxk_status st = vxk_write_rgb_png(path, d->rgb, WIDTH, HEIGHT);
    free(d);
    return st;
}

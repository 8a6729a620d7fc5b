/* A projection of the volume along z, with a ring around each peak. */
#include "overview.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_SIDE = 768 /* A smaller picture is enlarged, so that its rings are round. */
};

typedef struct picture {
    uint8_t *rgb;
    int64_t width, height, zoom;
} picture;

static vxk_status project(vxk_reader *reader, bool minima, float *projection, float *slice)
{
    vxk_status st = VXK_OK;
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const size_t count = (size_t)(desc.size[0] * desc.size[1]);
    const float sign = minima ? -1 : 1;
    for (size_t i = 0; i < count; i++)
        projection[i] = -sign * INFINITY;
    for (int64_t z = 0; z < desc.size[2]; z++) {
        TRY(vxk_reader_read(reader, z, 1, slice, count * sizeof *slice));
        for (size_t i = 0; i < count; i++)
            projection[i] = sign * slice[i] > sign * projection[i] ? slice[i] : projection[i];
        tool_progress("projection", (double)(z + 1) / (double)desc.size[2]);
    }
done:
    return st;
}

/* The square root brings out faint beads beside bright ones. */
static void paint_grey(const picture *p, const float *projection, const double range[2])
{
    const int64_t columns = p->width / p->zoom;
    for (int64_t y = 0; y < p->height; y++)
        for (int64_t x = 0; x < p->width; x++) {
            const double value = projection[y / p->zoom * columns + x / p->zoom];
            const double share = fmin(fmax((value - range[0]) / (range[1] - range[0]), 0), 1);
            memset(p->rgb + 3 * (y * p->width + x), (int)lround(255 * sqrt(share)), 3);
        }
}

static const uint8_t *ring_colour(const vxk_peak *peak)
{
    static const uint8_t green[3] = {0, 230, 118}, blue[3] = {64, 160, 255},
                         orange[3] = {255, 140, 0};
    if (peak->fit == VXK_FIT_FAILED)
        return orange;
    return peak->kind == VXK_PEAK_DARK ? blue : green;
}

static void paint_ring(const picture *p, const vxk_peak *peak, double radius)
{
    const uint8_t *colour = ring_colour(peak);
    const double zoom = (double)p->zoom, pixels = fmin(radius * zoom, SMALLEST_SIDE);
    const int steps = (int)ceil(4 * M_PI * pixels); /* Half a pixel each, to leave no gap. */
    for (int step = 0; step < steps; step++) {
        const double angle = 2 * M_PI * step / steps;
        const int64_t x = (int64_t)floor((peak->position[0] + 0.5) * zoom + pixels * cos(angle));
        const int64_t y = (int64_t)floor((peak->position[1] + 0.5) * zoom + pixels * sin(angle));
        if (x >= 0 && x < p->width && y >= 0 && y < p->height)
            memcpy(p->rgb + 3 * (y * p->width + x), colour, 3);
    }
}

vxk_status tool_write_overview(const char *png_path, const char *image_path, vxk_read_opts read,
                               const vxk_peaks *peaks, bool minima, double radius)
{
    vxk_status st;
    vxk_reader *reader = NULL;
    float *planes = NULL; /* The projection, and then one slice. */
    picture p = {0};
    read.type = VXK_F32;
    read.frame_chosen = read.channel_chosen = 1; /* Detection has warned of others. */
    TRY(vxk_reader_open(image_path, &read, &reader));
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const int64_t nx = desc.size[0], ny = desc.size[1];
    p.zoom = 1 + (SMALLEST_SIDE - 1) / (nx > ny ? nx : ny);
    p.width = nx * p.zoom;
    p.height = ny * p.zoom;
    planes = calloc((size_t)(nx * ny), 2 * sizeof *planes);
    p.rgb = calloc((size_t)(p.width * p.height), 3);
    if (!planes || !p.rgb) {
        vxk_set_error("out of host memory for the picture %s", png_path);
        st = VXK_ERR_MEMORY;
        goto done;
    }
    TRY(project(reader, minima, planes, planes + nx * ny));
    paint_grey(&p, planes, peaks->range);
    for (size_t i = 0; i < peaks->count; i++)
        paint_ring(&p, &peaks->peaks[i], radius);
    st = vxk_write_rgb_png(png_path, p.rgb, p.width, p.height);
done:
    free(planes);
    free(p.rgb);
    vxk_reader_release(reader);
    return st;
}

/* The picture of a registration. The smaller image, usually the ultrasound, stays still in grey,
 * and the other's edges lie over it where the start puts them and where the result does. */
#include "canvas.h"
#include "registration.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 420,
    PIXELS = SIDE * SIDE,
    GAP = 8,
    HEADER = 64,
    CAPTION = 28
};
enum {
    WHITE = 0xF0F0F0,
    ORANGE = 0xFF9A1F,
    GREEN = 0x5FD38D,
    RED = 0xFF5555,
    BACKGROUND = 0x202428
};

/* Directions in LPS, laid out as radiologists read them. */
typedef struct plane {
    const char *name, *left, *top;
    double right[3], down[3];
} plane;

static const plane PLANES[] = {{"axial", "R", "A", {1, 0, 0}, {0, 1, 0}},
                               {"coronal", "R", "S", {1, 0, 0}, {0, 0, -1}},
                               {"sagittal", "A", "S", {0, 1, 0}, {0, 0, -1}}};

typedef struct report {
    vxk_context *ctx;
    const vxk_image *grey, *outlined;
    vxk_transform poses[2]; /* From the grey image's world to the other's: before, after. */
    double centre[3], pixel, edge_sigma;
    bool flat;
    canvas canvas;
    float values[PIXELS], slope[2][PIXELS], strength[PIXELS], sorted[PIXELS];
} report;

static double extent_of(const vxk_image *image, bool longest)
{
    const vxk_image_desc d = vxk_image_describe(image);
    double extent = longest ? 0 : 1;
    for (int a = 0; a < (d.size[2] > 1 ? 3 : 2); a++) {
        const double length = (double)d.size[a] * d.geometry.spacing[a];
        extent = longest ? fmax(extent, length) : extent * length;
    }
    return extent;
}

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Of the values that are neither NaN nor 0, which mark where there is no data. */
static void find_quantiles(report *r, const float *values, double low, double high, float found[2])
{
    size_t count = 0;
    for (int i = 0; i < PIXELS; i++)
        if (values[i] != 0 && !isnan(values[i]))
            r->sorted[count++] = values[i];
    qsort(r->sorted, count, sizeof(float), ascending);
    found[0] = count ? r->sorted[(size_t)(low * (double)count)] : 0;
    found[1] = count ? r->sorted[(size_t)(high * (double)count)] : 0;
}

/* Fills `values`; NaN outside the image. */
static vxk_status cut_plane(report *r, const plane *p, const vxk_image *image,
                            const vxk_transform *pose)
{
    vxk_status st;
    vxk_image *slice = NULL;
    vxk_image_desc desc = {.type = VXK_F32,
                           .size = {SIDE, SIDE, 1},
                           .geometry.spacing = {r->pixel, r->pixel, r->pixel}};
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        desc.geometry.origin[a] =
            r->centre[a] - (p->right[a] + p->down[a]) * r->pixel * (SIDE - 1) / 2;
        desc.geometry.direction[a][0] = p->right[a];
        desc.geometry.direction[a][1] = p->down[a];
        desc.geometry.direction[a][2] = p->right[b] * p->down[c] - p->right[c] * p->down[b];
    }
    const vxk_resample_opts o = {.struct_size = sizeof o, .fill = NAN};
    TRY(vxk_image_create(NULL, &desc, &slice));
    TRY(vxk_resample(r->ctx, slice, image, pose, &o));
    st = vxk_image_get_pixels(slice, r->values, sizeof r->values);
done:
    vxk_image_release(slice);
    return st;
}

static void draw_grey(report *r, int x, int y)
{
    float window[2];
    find_quantiles(r, r->values, 0.01, 0.995, window);
    for (int i = 0; i < PIXELS; i++) {
        const float level = (r->values[i] - window[0]) / (window[1] - window[0]);
        canvas_fill(&r->canvas, x + i % SIDE, y + i / SIDE, 1, 1,
                    0x010101u * (uint32_t)(255 * fminf(fmaxf(level, 0), 1)));
    }
}

/* The gradient of `values`, into `slope` and `strength`. */
static vxk_status differentiate(report *r)
{
    vxk_status st;
    vxk_image *slice = NULL, *parts[3] = {NULL, NULL, NULL};
    const vxk_image_desc desc = {.type = VXK_F32, .size = {SIDE, SIDE, 1}};
    const vxk_gradient_opts o = {.struct_size = sizeof o, .sigma = r->edge_sigma};
    TRY(vxk_image_wrap(&desc, r->values, VXK_READ, NULL, NULL, &slice));
    for (int a = 0; a < 2; a++)
        TRY(vxk_image_create(NULL, &desc, &parts[a]));
    TRY(vxk_gradient(r->ctx, parts, slice, &o));
    for (int a = 0; a < 2; a++)
        TRY(vxk_image_get_pixels(parts[a], r->slope[a], sizeof r->slope[a]));
    for (int i = 0; i < PIXELS; i++)
        r->strength[i] = hypotf(r->slope[0][i], r->slope[1][i]);
done:
    vxk_image_release(slice);
    vxk_image_release(parts[0]);
    vxk_image_release(parts[1]);
    return st;
}

/* Edges are the ridges of the strongest gradients; a band two pixels wide reads well. */
static void draw_edges(report *r, int x, int y)
{
    float bounds[2];
    find_quantiles(r, r->strength, 0.7, 0.7, bounds);
    for (int j = 2; j < SIDE - 2; j++)
        for (int i = 2; i < SIDE - 2; i++) {
            const int at = j * SIDE + i;
            const float strength = r->strength[at];
            if (!(strength > bounds[0]))
                continue;
            const long across = lroundf(2 * r->slope[0][at] / strength) +
                                SIDE * lroundf(2 * r->slope[1][at] / strength);
            if (strength > r->strength[at + across] && strength > r->strength[at - across])
                canvas_fill(&r->canvas, x + i, y + j, 1, 1, ORANGE);
        }
}

static void draw_labels(report *r, const plane *p, const char *when, int x, int y)
{
    char text[64];
    snprintf(text, sizeof text, "%s%s%s", when, r->flat ? "" : ": ", p->name);
    canvas_text(&r->canvas, x, y - CAPTION + 8, 2, WHITE, text);
    canvas_text(&r->canvas, x + 6, y + SIDE / 2 - 7, 2, GREEN, p->left);
    canvas_text(&r->canvas, x + SIDE / 2 - 5, y + 6, 2, GREEN, p->top);

    const double length = pow(10, floor(log10(SIDE * r->pixel / 3)));
    canvas_fill(&r->canvas, x + 8, y + SIDE - 10, (int)lround(length / r->pixel), 3, GREEN);
    canvas_text(&r->canvas, x + 8, y + SIDE - 30, 2, GREEN, tool_length(length).text);
}

static vxk_status draw_panel(report *r, const plane *p, int after, int column, int row)
{
    vxk_status st;
    const int x = GAP + column * (SIDE + GAP), y = HEADER + CAPTION + row * (SIDE + CAPTION + GAP);
    const vxk_transform still = vxk_transform_identity();
    TRY(cut_plane(r, p, r->grey, &still));
    draw_grey(r, x, y);
    TRY(cut_plane(r, p, r->outlined, &r->poses[after]));
    TRY(differentiate(r));
    draw_edges(r, x, y);
    draw_labels(r, p, after ? "after" : "before", x, y);
done:
    return st;
}

static void draw_header(report *r, const vxk_register_result *result, bool fixed_is_grey)
{
    char text[128];
    const bool doubtful = registration_is_doubtful(result);
    snprintf(text, sizeof text, "%s%s: margin %.2f, overlap %.0f%%", doubtful ? "doubtful - " : "",
             registration_verdict_name(result), result->margin, 100 * result->overlap);
    canvas_text(&r->canvas, GAP, 12, 2,
                doubtful                                 ? RED
                : result->verdict == VXK_VERDICT_TRUSTED ? GREEN
                                                         : WHITE,
                text);
    canvas_text(&r->canvas, GAP, 38, 2, WHITE,
                fixed_is_grey ? "grey: fixed image" : "grey: moving image");
    canvas_text(&r->canvas, 250, 38, 2, ORANGE,
                fixed_is_grey ? "lines: edges of the moving image"
                              : "lines: edges of the fixed image");
}

static void frame(report *r)
{
    const vxk_image_desc d = vxk_image_describe(r->grey);
    const vxk_transform to_world = vxk_geometry_to_transform(&d.geometry);
    for (int a = 0; a < 3; a++)
        r->centre[a] = (double)(d.size[a] - 1) / 2;
    vxk_transform_point(&to_world, r->centre, r->centre);
    r->flat = d.size[2] == 1;
    r->pixel = extent_of(r->grey, true) / SIDE;
    const vxk_geometry outlined = vxk_image_describe(r->outlined).geometry;
    r->edge_sigma =
        fmin(fmax(1.5 * fmin(outlined.spacing[0], outlined.spacing[1]) / r->pixel, 4), 12);
    r->canvas.width = GAP + (r->flat ? 2 : 3) * (SIDE + GAP);
    r->canvas.height = HEADER + (r->flat ? 1 : 2) * (SIDE + CAPTION + GAP);
}

static vxk_status draw_panels(report *r)
{
    vxk_status st = VXK_OK;
    const vxk_geometry g = vxk_image_describe(r->grey).geometry;
    const plane own = {"",
                       "",
                       "",
                       {g.direction[0][0], g.direction[1][0], g.direction[2][0]},
                       {g.direction[0][1], g.direction[1][1], g.direction[2][1]}};
    for (int after = 0; after < 2; after++)
        for (int p = 0; p < (r->flat ? 1 : 3); p++)
            TRY(r->flat ? draw_panel(r, &own, after, after, 0)
                        : draw_panel(r, &PLANES[p], after, p, after));
done:
    return st;
}

vxk_status registration_write_report(const registration *outcome, const char *path)
{
    enum {
        MOST_BYTES = 3 * (GAP + 3 * (SIDE + GAP)) * (HEADER + 2 * (SIDE + CAPTION + GAP))
    };
    static report r;
    static uint8_t rgb[MOST_BYTES];
    vxk_status st;
    const bool fixed_is_grey =
        extent_of(outcome->fixed, false) <= 1.5 * extent_of(outcome->moving, false);
    r.ctx = outcome->ctx;
    r.grey = fixed_is_grey ? outcome->fixed : outcome->moving;
    r.outlined = fixed_is_grey ? outcome->moving : outcome->fixed;
    r.poses[0] = outcome->result.start;
    r.poses[1] = outcome->result.transform;
    for (int i = 0; i < 2 && !fixed_is_grey; i++)
        TRY(vxk_transform_invert(&r.poses[i], &r.poses[i]));
    frame(&r);
    r.canvas.rgb = rgb;
    canvas_fill(&r.canvas, 0, 0, r.canvas.width, r.canvas.height, BACKGROUND);
    draw_header(&r, &outcome->result, fixed_is_grey);
    TRY(draw_panels(&r));
    st = vxk_write_rgb_png(path, rgb, r.canvas.width, r.canvas.height);
done:
    return st;
}

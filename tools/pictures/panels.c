#include "panels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const plane PLANES[] = {{"axial", "R", "A", {1, 0, 0}, {0, 1, 0}},
                               {"coronal", "R", "S", {1, 0, 0}, {0, 0, -1}},
                               {"sagittal", "A", "S", {0, 1, 0}, {0, 0, -1}}};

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
static void find_quantiles(sheet *r, const float *values, double low, double high, float found[2])
{
    size_t count = 0;
    for (int i = 0; i < PIXELS; i++)
        if (values[i] != 0 && !isnan(values[i]))
            r->sorted[count++] = values[i];
    qsort(r->sorted, count, sizeof(float), ascending);
    found[0] = count ? r->sorted[(size_t)(low * (double)count)] : 0;
    found[1] = count ? r->sorted[(size_t)(high * (double)count)] : 0;
}

vxk_status panel_cut(panel where, layer shown)
{
    vxk_status st;
    sheet *r = where.sheet;
    const plane *p = where.plane;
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
    const vxk_image *const parts[3] = {vxk_field_component(shown.field, 0),
                                       vxk_field_component(shown.field, 1),
                                       vxk_field_component(shown.field, 2)};
    TRY(shown.field ? vxk_resample_field(r->ctx, slice, shown.image, parts, shown.transform, &o)
                    : vxk_resample(r->ctx, slice, shown.image, shown.transform, &o));
    st = vxk_image_get_pixels(slice, r->values, sizeof r->values);
done:
    vxk_image_release(slice);
    return st;
}

static void draw_grey(sheet *r, int x, int y)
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
static vxk_status differentiate(sheet *r)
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
static void draw_edges(sheet *r, int x, int y)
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

void panel_label(panel where, const char *view)
{
    sheet *r = where.sheet;
    const plane *p = where.plane;
    const int x = where.x, y = where.y;
    char text[64];
    snprintf(text, sizeof text, "%s%s%s", view, r->flat ? "" : ": ", p->name);
    canvas_text(&r->canvas, x, y - CAPTION + 8, 2, WHITE, text);
    canvas_text(&r->canvas, x + 6, y + SIDE / 2 - 7, 2, GREEN, p->left);
    canvas_text(&r->canvas, x + SIDE / 2 - 5, y + 6, 2, GREEN, p->top);

    const double length = pow(10, floor(log10(SIDE * r->pixel / 3)));
    canvas_fill(&r->canvas, x + 8, y + SIDE - 10, (int)lround(length / r->pixel), 3, GREEN);
    canvas_text(&r->canvas, x + 8, y + SIDE - 30, 2, GREEN, tool_length(length).text);
}

vxk_status panel_draw(panel p, layer grey, const layer *outlined)
{
    vxk_status st;
    TRY(panel_cut(p, grey));
    draw_grey(p.sheet, p.x, p.y);
    if (!outlined)
        return VXK_OK;
    TRY(panel_cut(p, *outlined));
    TRY(differentiate(p.sheet));
    draw_edges(p.sheet, p.x, p.y);
done:
    return st;
}

bool sheet_prefers(const vxk_image *image, const vxk_image *other)
{
    return 1.5 * extent_of(image, false) < extent_of(other, false);
}

static void frame(sheet *r, const vxk_image *framed, const vxk_image *outlined)
{
    const vxk_image_desc d = vxk_image_describe(framed);
    const vxk_transform to_world = vxk_geometry_to_transform(&d.geometry);
    plane own = {.name = "", .left = "", .top = ""};
    for (int a = 0; a < 3; a++) {
        r->centre[a] = (double)(d.size[a] - 1) / 2;
        own.right[a] = d.geometry.direction[a][0];
        own.down[a] = d.geometry.direction[a][1];
    }
    vxk_transform_point(&to_world, r->centre, r->centre);
    r->flat = d.size[2] == 1;
    r->plane_count = r->flat ? 1 : 3;
    memcpy(r->planes, r->flat ? &own : PLANES, (size_t)r->plane_count * sizeof own);
    r->pixel = extent_of(framed, true) / SIDE;
    const vxk_geometry g = vxk_image_describe(outlined).geometry;
    r->edge_sigma = fmin(fmax(1.5 * fmin(g.spacing[0], g.spacing[1]) / r->pixel, 4), 12);
}

vxk_status sheet_create(vxk_context *ctx, const vxk_image *framed, const vxk_image *outlined,
                        int views, sheet **made)
{
    sheet *r = *made = calloc(1, sizeof *r);
    if (r) {
        r->ctx = ctx;
        frame(r, framed, outlined);
        r->canvas.width = GAP + (r->flat ? 2 : 3) * (SIDE + GAP);
        r->canvas.height = HEADER + (r->flat ? (views + 1) / 2 : views) * (SIDE + CAPTION + GAP);
        r->canvas.rgb = calloc((size_t)r->canvas.width * (size_t)r->canvas.height, 3);
    }
    if (!r || !r->canvas.rgb) {
        vxk_set_error("out of host memory for the picture");
        return VXK_ERR_MEMORY;
    }
    canvas_fill(&r->canvas, 0, 0, r->canvas.width, r->canvas.height, BACKGROUND);
    return VXK_OK;
}

void sheet_free(sheet *r)
{
    if (r)
        free(r->canvas.rgb);
    free(r);
}

panel sheet_panel(sheet *r, int view, int plane_number)
{
    const int column = r->flat ? view % 2 : plane_number, row = r->flat ? view / 2 : view;
    return (panel){.sheet = r,
                   .plane = &r->planes[plane_number],
                   .x = GAP + column * (SIDE + GAP),
                   .y = HEADER + CAPTION + row * (SIDE + CAPTION + GAP)};
}

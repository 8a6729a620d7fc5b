/* The picture of a deformable registration, in the fixed image's world. The grid and the Jacobian
 * show only what the deformable stage added to the linear one. */
#include "outcome.h"
#include "pictures/panels.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BEFORE,
    AFTER,
    BENT_GRID,
    JACOBIAN,
    VIEWS
};
enum {
    GRID_PIXELS = 14,
    CYAN = 0x40D0FF,
    YELLOW = 0xFFFF00
};

static const char *const CAPTIONS[VIEWS] = {"before", "after", "bent grid", "jacobian"};

static const double FULL_COLOUR = 3; /* The growth or shrinkage that is wholly red or blue. */

/* Sets the sheet's `slope` to where each pixel lands, in pixels along the plane's axes. */
static vxk_status find_landings(panel p, const vxk_field *field, const vxk_transform *undo_linear)
{
    vxk_status st = VXK_OK;
    sheet *r = p.sheet;
    float *const moves[3] = {r->strength, r->sorted, r->values};
    for (int32_t a = 0; a < 3; a++) {
        const layer component = {.image = vxk_field_component(field, a)};
        if (component.image)
            TRY(panel_cut(p, component));
        for (int i = 0; i < PIXELS; i++)
            moves[a][i] = component.image ? r->values[i] : 0;
    }
    for (int i = 0; i < PIXELS; i++) {
        const int column = i % SIDE, row = i / SIDE;
        const double middle = (SIDE - 1) / 2.0;
        double point[3], across = 0, down = 0;
        for (int a = 0; a < 3; a++)
            point[a] = r->centre[a] + moves[a][i] +
                       r->pixel * ((column - middle) * p.plane->right[a] +
                                   (row - middle) * p.plane->down[a]);
        vxk_transform_point(undo_linear, point, point);
        for (int a = 0; a < 3; a++) {
            across += (point[a] - r->centre[a]) * p.plane->right[a] / r->pixel;
            down += (point[a] - r->centre[a]) * p.plane->down[a] / r->pixel;
        }
        r->slope[0][i] = (float)across;
        r->slope[1][i] = (float)down;
    }
done:
    return st;
}

static bool crosses_line(const float *landings, int from, int to)
{
    return fabsf(floorf(landings[from] / GRID_PIXELS) - floorf(landings[to] / GRID_PIXELS)) > 0;
}

static void draw_grid(panel p)
{
    sheet *r = p.sheet;
    for (int y = 0; y < SIDE - 1; y++)
        for (int x = 0; x < SIDE - 1; x++)
            for (int axis = 0, at = y * SIDE + x; axis < 2; axis++)
                if (crosses_line(r->slope[axis], at, at + 1) ||
                    crosses_line(r->slope[axis], at, at + SIDE))
                    canvas_fill(&r->canvas, p.x + x, p.y + y, 1, 1, CYAN);
}

static uint32_t colour_of_growth(double growth)
{
    if (!(growth > 0))
        return isnan(growth) ? 0 : YELLOW;
    const uint32_t pale = (uint32_t)(255 * fmax(1 - fabs(log(growth)) / log(FULL_COLOUR), 0));
    return growth > 1 ? 0xFF0000 + 0x000101 * pale : 0x0000FF + 0x010100 * pale;
}

static double volume_change(const vxk_transform *t)
{
    double sum = 0;
    for (int c = 0; c < 3; c++)
        sum += t->m[0][c] * (t->m[1][(c + 1) % 3] * t->m[2][(c + 2) % 3] -
                             t->m[1][(c + 2) % 3] * t->m[2][(c + 1) % 3]);
    return sum;
}

static vxk_status draw_view(const deformable_outcome *o, int view, panel p,
                            const vxk_transform *undo_linear)
{
    vxk_status st;
    const layer fixed = {.image = o->job->fixed};
    const layer before = {.image = o->job->moving, .transform = o->job->linear.start};
    const layer after = {.image = o->job->moving, .field = o->field};
    if (view == JACOBIAN) {
        const double of_linear = volume_change(&o->result.linear);
        TRY(panel_cut(p, (layer){.image = o->jacobian}));
        for (int i = 0; i < PIXELS; i++)
            canvas_fill(&p.sheet->canvas, p.x + i % SIDE, p.y + i / SIDE, 1, 1,
                        colour_of_growth(p.sheet->values[i] / of_linear));
    } else if (view == BENT_GRID) {
        TRY(panel_draw(p, after, NULL));
        TRY(find_landings(p, o->field, undo_linear));
        draw_grid(p);
    } else {
        TRY(panel_draw(p, fixed, view == AFTER ? &after : &before));
    }
    panel_label(p, CAPTIONS[view]);
done:
    return st;
}

static void draw_header(sheet *r, const vxk_deformable_result *result)
{
    char text[128];
    snprintf(text, sizeof text, "%s%s: agreement %.2f, least jacobian %.2f",
             result->doubts ? "doubtful - " : "", registration_verdict_name(result->verdict),
             result->agreement, result->least_jacobian);
    canvas_text(&r->canvas, GAP, 12, 2, result->doubts ? RED : GREEN, text);
    canvas_text(&r->canvas, GAP, 38, 2, WHITE, "grey: fixed");
    canvas_text(&r->canvas, 160, 38, 2, ORANGE, "lines: moving");
    canvas_text(&r->canvas, 336, 38, 2, RED, "red: moving is larger");
    canvas_text(&r->canvas, 608, 38, 2, CYAN, "blue: smaller");
}

vxk_status deformable_write_picture(const deformable_outcome *o, const char *path)
{
    vxk_status st;
    const deformable_job *job = o->job;
    sheet *r = NULL;
    vxk_image *moved = NULL; /* The moving image's place in the fixed world. */
    vxk_transform undo_linear;
    vxk_geometry place = vxk_image_describe(job->moving).geometry;
    TRY(vxk_transform_invert(&o->result.linear, &undo_linear));
    TRY(vxk_geometry_move(&place, &o->result.linear, &place));
    TRY(vxk_image_view(job->moving, &place, &moved));
    TRY(sheet_create(job->ctx, sheet_prefers(moved, job->fixed) ? moved : job->fixed, job->moving,
                     VIEWS, &r));
    draw_header(r, &o->result);
    for (int view = 0; view < VIEWS; view++)
        for (int i = 0; i < r->plane_count; i++)
            TRY(draw_view(o, view, sheet_panel(r, view, i), &undo_linear));
    st = vxk_write_rgb_png(path, r->canvas.rgb, r->canvas.width, r->canvas.height);
done:
    sheet_free(r);
    vxk_image_release(moved);
    return st;
}

/* A sheet of square panels, each a plane through an image: what the pictures of linear and
 * deformable registration share. */
#ifndef VOXKERN_TOOL_PICTURES_PANELS_H
#define VOXKERN_TOOL_PICTURES_PANELS_H

#include "canvas.h"
#include "command.h"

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

/* An image, and the mapping from the sheet's world to its own: the field, then the transform. */
typedef struct layer {
    const vxk_image *image;
    const vxk_field *field;         /* Or NULL. */
    const vxk_transform *transform; /* Or NULL. */
} layer;

typedef struct sheet {
    vxk_context *ctx;
    double centre[3], pixel, edge_sigma;
    bool flat;
    int plane_count;
    plane planes[3];
    canvas canvas;
    float values[PIXELS], slope[2][PIXELS], strength[PIXELS], sorted[PIXELS];
} sheet;

/* One plane, in one of the sheet's views, such as "before". */
typedef struct panel {
    sheet *sheet;
    const plane *plane;
    int x, y;
} panel;

/* Whether `image` is so much smaller than `other` that the picture should show only its place. */
bool sheet_prefers(const vxk_image *image, const vxk_image *other);

/* Makes a blank sheet around `framed`, with a row for each view; in 2-D two views share a row.
 * Edges are blurred to suit `outlined`. Free it either way. */
vxk_status sheet_create(vxk_context *ctx, const vxk_image *framed, const vxk_image *outlined,
                        int views, sheet **made);
void sheet_free(sheet *r);

panel sheet_panel(sheet *r, int view, int plane_number);

/* Fills the sheet's `values`; NaN outside the image. */
vxk_status panel_cut(panel p, layer shown);

/* Draws one image in grey and, unless it is NULL, the edges of another over it. */
vxk_status panel_draw(panel p, layer grey, const layer *outlined);

/* The caption, the letters of the directions, and a scale bar. */
void panel_label(panel p, const char *view);

#endif

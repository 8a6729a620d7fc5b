/* The picture of a registration. The smaller image, usually the ultrasound, stays still in grey,
 * and the other's edges lie over it where the start puts them and where the result does. */
#include "pictures/panels.h"
#include "registration.h"

#include <stdio.h>

static void draw_header(sheet *r, const vxk_register_result *result, bool fixed_is_grey)
{
    char text[128];
    const bool doubtful = registration_is_doubtful(result);
    snprintf(text, sizeof text, "%s%s: margin %.2f, overlap %.0f%%", doubtful ? "doubtful - " : "",
             registration_verdict_name(result->verdict), result->margin, 100 * result->overlap);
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

vxk_status registration_write_report(const registration *outcome, const char *path)
{
    vxk_status st;
    sheet *r = NULL;
    const bool fixed_is_grey = !sheet_prefers(outcome->moving, outcome->fixed);
    const layer grey = {.image = fixed_is_grey ? outcome->fixed : outcome->moving};
    layer outlined = {.image = fixed_is_grey ? outcome->moving : outcome->fixed};
    vxk_transform poses[2] = {outcome->result.start, outcome->result.transform};
    TRY(sheet_create(outcome->ctx, grey.image, outlined.image, 2, &r));
    draw_header(r, &outcome->result, fixed_is_grey);
    for (int after = 0; after < 2; after++) {
        if (!fixed_is_grey)
            TRY(vxk_transform_invert(&poses[after], &poses[after]));
        outlined.transform = &poses[after];
        for (int i = 0; i < r->plane_count; i++) {
            const panel p = sheet_panel(r, after, i);
            TRY(panel_draw(p, grey, &outlined));
            panel_label(p, after ? "after" : "before");
        }
    }
    st = vxk_write_rgb_png(path, r->canvas.rgb, r->canvas.width, r->canvas.height);
done:
    sheet_free(r);
    return st;
}

#include "flatten.h"

static const double ROUNDING = 1e-6; /* In pixels. */

vxk_status vxki_flat_cone_create(const char *caller, const vxki_cone *curved, vxki_cone *flat,
                                 vxk_scan **flat_scan)
{
    vxk_status st;
    const vxk_scan *scan = curved->scan;
    const double half_rows = vxki_half_span(curved->pixels[0]);
    vxki_pixel_box all = {.rows = {-half_rows, half_rows}, .columns = {-INFINITY, INFINITY}};
    for (int64_t i = 0; i < scan->count; i++) {
        const vxki_pixel_box own = vxki_flat_extent(curved, &scan->views[i]);
        all.rows[0] = fmin(all.rows[0], own.rows[0]);
        all.rows[1] = fmax(all.rows[1], own.rows[1]);
        all.columns[0] = fmax(all.columns[0], own.columns[0]);
        all.columns[1] = fmin(all.columns[1], own.columns[1]);
    }
    /* Whole rows are added, so that the middle of each row is copied and not blurred. */
    const double below = ceil(-half_rows - all.rows[0] - ROUNDING);
    const double above = ceil(all.rows[1] - half_rows - ROUNDING);
    const double rows = (double)curved->pixels[0] + below + above;
    const double columns = floor(all.columns[1] - all.columns[0] + ROUNDING) + 1;
    VXKI_REQUIRE(columns >= 1 && fmax(rows, columns) <= VXK_SCAN_MAX_AXIS, VXK_ERR_ARG,
                 "%s: laid flat, the views of the cylindrical detector share %.0f x %.0f pixels, "
                 "but each side must be from 1 to %d; use SART",
                 caller, columns, rows, VXK_SCAN_MAX_AXIS);
    VXKI_TRY(vxk_scan_create(scan->views, scan->count, NULL, flat_scan));
    *flat = *curved;
    flat->scan = *flat_scan;
    flat->pixels[0] = (int64_t)rows;
    flat->pixels[1] = (int64_t)columns;
    flat->detector.centre[0] +=
        (all.columns[0] + all.columns[1]) / 2 * curved->detector.next_column[0];
    flat->detector.centre[1] += (above - below) / 2 * curved->detector.next_row[1];
done:
    return st;
}

vxk_status vxki_bends_create(vxk_context *ctx, const vxki_cone *curved, vxk_image **bends)
{
    vxk_status st;
    const vxk_scan *scan = curved->scan;
    cone_bend *table = NULL;
    VXKI_NEW(table, scan->count);
    for (int64_t i = 0; i < scan->count; i++)
        table[i] = vxki_bend_of(curved, &scan->views[i]);
    st = vxki_table_create(ctx, table, (size_t)scan->count * sizeof *table, bends);
done:
    free(table);
    return st;
}

vxk_status vxki_flatten_views(vxk_context *ctx, const vxki_flatten_pass *pass, int64_t first)
{
    static const vxki_kernel kernel = {.file = "conebeam/fdk/flatten.cl", .name = "cone_flatten"};
    const vxki_detector *curved = &pass->curved->detector, *flat = &pass->flat->detector;
    const double v_centre = (flat->centre[1] - curved->centre[1]) / curved->next_row[1];
    const double u_centre = (flat->centre[0] - curved->centre[0]) / curved->next_column[0];
    const vxki_arg args[] = {vxki_buffer_inout(pass->dst.image), vxki_struct(&pass->dst.box),
                             vxki_buffer_in(pass->src.image),    vxki_struct(&pass->src.box),
                             vxki_buffer_in(pass->bends),        vxki_i32((int32_t)first),
                             vxki_f32((float)v_centre),          vxki_f32((float)u_centre)};
    return vxki_launch_tiles(ctx, &kernel, pass->dst.box, args, VXKI_COUNT(args));
}

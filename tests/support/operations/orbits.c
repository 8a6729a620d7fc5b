/* What helices, curved detectors and long rows add to cone-beam CT. */
#include "support/operations.h"

static vxk_status centred_view(const vxk_image *image, vxk_image **view)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    const vxk_geometry centred = vxk_geometry_centred(&desc, 3);
    return vxk_image_view(image, &centred, view);
}

/* Part of a turn, in steps that FDK takes for a path. */
static vxk_status create_scan(int64_t count, double rise, double radius, vxk_scan **scan)
{
    vxk_scan_view views[40];
    for (int i = 0; i < count; i++) {
        const double height = rise * (i - (double)count / 2);
        views[i] = (vxk_scan_view){200, 220, 30 * i, 0, 0, {0, height}, {0, height}};
    }
    const vxk_scan_opts o = {.struct_size = sizeof o, .detector_radius = radius};
    return vxk_scan_create(views, count, &o, scan);
}

static vxk_status helical_fdk(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *from = NULL, *to = NULL;
    VXKI_TRY(create_scan(vxki_size(src)[2], 0.7, 220, &scan));
    VXKI_TRY(centred_view(src, &from));
    VXKI_TRY(centred_view(dst, &to));
    st = vxk_fdk(ctx, to, from, scan, NULL);
done:
    vxk_scan_release(scan);
    vxk_image_release(from);
    vxk_image_release(to);
    return st;
}

static vxk_status redundancy_weights(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *to = NULL;
    VXKI_TRY(create_scan(vxki_size(src)[2], 0, 0, &scan));
    VXKI_TRY(centred_view(dst, &to));
    st = vxk_redundancy_weights(ctx, to, scan, NULL);
done:
    vxk_scan_release(scan);
    vxk_image_release(to);
    return st;
}

static vxk_status ramp_filter(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *long_rows = NULL;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {1024, 5, 1}};
    VXKI_TRY(vxk_image_create(ctx, &desc, &long_rows));
    VXKI_TRY(vxk_fill(ctx, long_rows, 0));
    VXKI_TRY(vxk_ramp_filter(ctx, long_rows, long_rows, NULL));
    st = vxk_ramp_filter(ctx, dst, src, NULL);
done:
    vxk_image_release(long_rows);
    return st;
}

const test_operation test_operations_orbits[] = {
    {.name = "helical fdk", .run = helical_fdk},
    {.name = "redundancy weights", .run = redundancy_weights},
    {.name = "ramp filter", .run = ramp_filter},
    {0},
};

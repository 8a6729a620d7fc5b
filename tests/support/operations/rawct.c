/* The steps from raw counts to clean line integrals, and the search for the axis. */
#include "support/operations.h"

enum {
    MOST_VIEWS = 40
};

static vxk_status flat_field(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *flat = NULL;
    const vxk_image_desc frame = {.type = VXK_F32, .size = {vxki_size(src)[0], vxki_size(src)[1]}};
    VXKI_TRY(vxk_image_create(NULL, &frame, &flat));
    VXKI_TRY(vxk_median_frame(ctx, flat, src));
    const vxk_flat_field_opts o = {.struct_size = sizeof o, .flat = flat, .dark_value = -1};
    st = vxk_flat_field(ctx, dst, src, &o);
done:
    vxk_image_release(flat);
    return st;
}

static vxk_status repair(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_repairs repairs;
    return vxk_repair_pixels(ctx, dst, src, NULL, &repairs);
}

static vxk_status drift(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    double levels[MOST_VIEWS];
    const vxk_status st = vxk_measure_drift(ctx, src, levels, NULL);
    return st == VXK_OK ? vxk_remove_drift(ctx, dst, src, levels) : st;
}

static vxk_status rings(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_rings_opts o = {.struct_size = sizeof o, .width = 3};
    return vxk_remove_rings(ctx, dst, src, &o);
}

static vxk_status find_axis(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    double degrees[MOST_VIEWS];
    vxk_axis axis;
    for (int64_t i = 0; i < vxki_size(src)[2]; i++)
        degrees[i] = 360 * (double)i / (double)vxki_size(src)[2];
    const vxk_status st = vxk_find_axis(ctx, src, degrees, NULL, &axis);
    return st == VXK_OK ? vxk_fill(ctx, dst, axis.column) : st;
}

const test_operation test_operations_rawct[] = {
    {.name = "flat field", .run = flat_field}, {.name = "repair pixels", .run = repair},
    {.name = "drift", .run = drift},           {.name = "rings", .run = rings},
    {.name = "find axis", .run = find_axis},   {0},
};

/* Puts a mask of any grid onto its image's. */
#include "mask.h"

#include <voxkern/resample.h>

/* What a picture file or a bare array gets: unit voxels from the origin, along LPS or RAS axes. */
static bool is_unplaced(const vxk_geometry *g)
{
    bool unplaced = g->direction[0][0] == g->direction[1][1] && g->direction[2][2] == 1;
    for (int a = 0; a < 3; a++)
        unplaced &= g->origin[a] == 0 && g->spacing[a] == 1 && fabs(g->direction[a][a]) == 1;
    return unplaced;
}

static bool has_size_of(const vxk_image *mask, const vxk_image *image)
{
    return !memcmp(vxki_size(mask), vxki_size(image), 3 * sizeof(int64_t));
}

/* How far the voxel at `index` of the mask lies from that of the image. */
static double offset_at(const vxk_image *mask, const vxk_image *image, const double index[3])
{
    const vxk_transform of_mask = vxk_geometry_to_transform(&mask->geometry);
    const vxk_transform of_image = vxk_geometry_to_transform(&image->geometry);
    double p[3], q[3];
    vxk_transform_point(&of_mask, index, p);
    vxk_transform_point(&of_image, index, q);
    return hypot(p[0] - q[0], hypot(p[1] - q[1], p[2] - q[2]));
}

/* A mask of the image's size that has no place of its own goes by index. If it shares the image's
 * centre all the same, its geometry is meant: it covers the same box, perhaps flipped. */
static bool goes_by_index(const vxk_image *mask, const vxk_image *image)
{
    const int64_t *n = vxki_size(image);
    if (!is_unplaced(&mask->geometry) || !has_size_of(mask, image))
        return false;
    const double middle[3] = {(double)(n[0] - 1) / 2, (double)(n[1] - 1) / 2,
                              (double)(n[2] - 1) / 2};
    return offset_at(mask, image, middle) > 1e-3;
}

static vxk_status selects_some(vxk_context *ctx, const vxk_image *mask, bool *some)
{
    vxki_range range = {0};
    const vxk_status st = vxki_find_range(ctx, mask, &range);
    *some = range.min < 0 || range.max > 0;
    return st;
}

vxk_status vxki_mask_place(vxk_context *ctx, const char *role, const vxk_image *mask,
                           const vxk_image *image, vxk_image **placed)
{
    vxk_status st;
    bool some;
    VXKI_TRY(vxki_check_image(role, ctx, "its mask", mask));
    VXKI_TRY(vxki_scratch_like(image, VXK_F32, placed));
    if (goes_by_index(mask, image)) {
        vxk_log(VXK_LOG_WARNINGS,
                "the mask of %s has that image's size but no geometry of its own, so it is applied "
                "voxel by voxel",
                role);
        VXKI_TRY(vxk_copy(ctx, *placed, mask));
    } else {
        if (is_unplaced(&mask->geometry) && !has_size_of(mask, image))
            vxk_log(VXK_LOG_WARNINGS,
                    "the mask of %s has neither that image's size nor a geometry of its own; it "
                    "is placed at the origin, with voxels of 1 mm",
                    role);
        const vxk_resample_opts nearest = {.struct_size = sizeof nearest,
                                           .interpolation = VXK_INTERPOLATE_NEAREST};
        VXKI_TRY(vxk_resample(ctx, *placed, mask, NULL, &nearest));
    }
    VXKI_TRY(selects_some(ctx, *placed, &some));
    if (some)
        return VXK_OK;
    VXKI_TRY(selects_some(ctx, mask, &some));
    VXKI_REQUIRE(some, VXK_ERR_DATA, "the mask of %s is empty: every voxel of it is 0 or NaN",
                 role);
    st = vxki_fail(VXK_ERR_DATA,
                   "the mask of %s lies outside that image; masks are placed in the world, so "
                   "check the origin and spacing of both",
                   role);
done:
    return st;
}

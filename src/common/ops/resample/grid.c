/* Output grids that cover what another does, at another spacing. */
#include "common/ops/op.h"

#include <voxkern/resample.h>

static const char AXES[] = "xyz";

/* With its defaults filled in. */
static vxk_status settle(const char *caller, const vxk_image_desc *grid, const void *wanted,
                         const vxk_image_desc *result, vxk_image_desc *settled)
{
    vxk_status st;
    vxk_image *unwritten = NULL;
    VXKI_REQUIRE(grid && wanted && result, VXK_ERR_ARG, "%s: an argument is NULL", caller);
    *settled = *grid;
    settled->type = VXK_U8;
    VXKI_TRY(vxk_image_create(NULL, settled, &unwritten));
    *settled = vxk_image_describe(unwritten);
    settled->type = grid->type;
done:
    vxk_image_release(unwritten);
    return st;
}

/* Keeps the middle of the axis where it is. */
static void change_axis(vxk_image_desc *grid, int axis, int64_t size, double spacing)
{
    vxk_geometry *g = &grid->geometry;
    const double shift =
        ((double)(grid->size[axis] - 1) * g->spacing[axis] - (double)(size - 1) * spacing) / 2;
    for (int r = 0; r < 3; r++)
        g->origin[r] += shift * g->direction[r][axis];
    g->spacing[axis] = spacing;
    grid->size[axis] = size;
}

static double extent(const vxk_image_desc *grid, int axis)
{
    return (double)grid->size[axis] * grid->geometry.spacing[axis];
}

vxk_status vxk_grid_with_spacing(const vxk_image_desc *grid, const double spacing[3],
                                 vxk_image_desc *result)
{
    static const char caller[] = "vxk_grid_with_spacing";
    vxk_status st;
    vxk_image_desc changed;
    VXKI_TRY(settle(caller, grid, spacing, result, &changed));
    for (int a = 0; a < 3; a++) {
        VXKI_REQUIRE(spacing[a] >= 0 && isfinite(spacing[a]), VXK_ERR_ARG,
                     "%s: the spacing along %c is %g; use a finite length above 0", caller, AXES[a],
                     spacing[a]);
        if (spacing[a] == 0 || (a == 2 && changed.size[2] == 1))
            continue;
        const double size = fmax(round(extent(&changed, a) / spacing[a]), 1);
        VXKI_REQUIRE(size <= (double)VXK_MAX_AXIS, VXK_ERR_ARG,
                     "%s: a spacing of %g mm gives %.0f voxels along %c; the limit is %" PRId64,
                     caller, spacing[a], size, AXES[a], VXK_MAX_AXIS);
        change_axis(&changed, a, (int64_t)size, spacing[a]);
    }
    *result = changed;
done:
    return st;
}

vxk_status vxk_grid_with_size(const vxk_image_desc *grid, const int64_t size[3],
                              vxk_image_desc *result)
{
    static const char caller[] = "vxk_grid_with_size";
    vxk_status st;
    vxk_image_desc changed;
    VXKI_TRY(settle(caller, grid, size, result, &changed));
    for (int a = 0; a < 3; a++) {
        VXKI_REQUIRE(size[a] >= 0 && size[a] <= VXK_MAX_AXIS, VXK_ERR_ARG,
                     "%s: the size along %c is %" PRId64 "; use 1 to %" PRId64, caller, AXES[a],
                     size[a], VXK_MAX_AXIS);
        if (size[a] && size[a] != changed.size[a])
            change_axis(&changed, a, size[a], extent(&changed, a) / (double)size[a]);
    }
    *result = changed;
done:
    return st;
}

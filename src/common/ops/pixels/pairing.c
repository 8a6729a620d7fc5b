#include "pairing.h"

#include "common/ops/field/grids.h"

bool vxki_is_placed(const vxk_image *image)
{
    const vxk_geometry *g = &image->geometry;
    bool is_default = true;
    for (int a = 0; a < 3; a++) {
        is_default &= g->origin[a] == 0 && g->spacing[a] == 1;
        for (int b = 0; b < 3; b++)
            is_default &= g->direction[a][b] == (a == b);
    }
    return !is_default;
}

vxk_status vxki_check_pairing(const char *caller, const char *role, const vxk_image *image,
                              const char *other_role, const vxk_image *other)
{
    vxk_status st = vxki_check_same_size(caller, role, image, other_role, other);
    if (st != VXK_OK || !vxki_is_placed(image) || !vxki_is_placed(other))
        return st;
    st = vxki_check_same_grid(caller, role, image, other_role, other);
    if (st != VXK_OK)
        vxk_set_error("%s. Resample one, or to pair them by index, pass a view with the other's "
                      "geometry",
                      vxk_last_error());
    return st;
}

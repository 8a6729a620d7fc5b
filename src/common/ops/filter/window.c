#include "window.h"

vxk_status vxki_window_load(const char *caller, const vxk_window_opts *opts, const int64_t size[3],
                            vxk_window_opts *window)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(window, sizeof *window, opts));
    VXKI_TRY(vxki_check_border(caller, window->border));
    VXKI_REQUIRE(!window->reserved, VXK_ERR_ARG, "%s: reserved is %d; leave it 0", caller,
                 window->reserved);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t length = window->size[axis];
        VXKI_REQUIRE(length >= 0 && length / 2 <= VXK_MAX_RADIUS, VXK_ERR_ARG,
                     "%s: the size along %c is %d; use 1 to %d", caller, "xyz"[axis], length,
                     2 * VXK_MAX_RADIUS + 1);
        const bool is_z_of_2d_image = axis == 2 && size[2] == 1;
        window->size[axis] = is_z_of_2d_image ? 1 : VXKI_MAX(length, 1);
    }
done:
    return st;
}

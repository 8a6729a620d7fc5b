#include "guard.h"

vxk_status vxki_guard_input(const char *path)
{
    (void)path;
    return VXK_OK;
}

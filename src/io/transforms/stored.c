/* What the parsers of chains and lists share. */
#include "formats.h"

vxki_stored_transform vxki_compose_stored(const vxki_stored_transform *outer,
                                          const vxki_stored_transform *inner)
{
    return (vxki_stored_transform){.matrix = vxk_transform_compose(&outer->matrix, &inner->matrix),
                                   .dimensions = VXKI_MAX(outer->dimensions, inner->dimensions),
                                   .lacks_centre = outer->lacks_centre || inner->lacks_centre};
}

vxk_status vxki_check_item(int item, int count)
{
    if (!count)
        return vxki_fail(VXK_ERR_FORMAT, "it holds no transform");
    if (item > count || (!item && count > 1))
        return vxki_fail(VXK_ERR_ARG,
                         "it holds %d separate transform%s; choose one from 1 to %d, as with "
                         "`voxkern transform --item N`, or item=N in Python",
                         count, count > 1 ? "s" : "", count);
    return VXK_OK;
}

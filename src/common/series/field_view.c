/* A displacement field, seen as a series. */
#include "common/base.h"

#include <voxkern/series.h>

vxk_status vxk_series_from_field(const vxk_field *field, vxk_series **series)
{
    if (!field)
        return vxki_fail(VXK_ERR_ARG, "vxk_series_from_field: the field is NULL");
    const vxk_series_desc desc = {.struct_size = sizeof desc,
                                  .channels = vxk_field_dimension(field)};
    vxk_image *const components[] = {vxk_field_component(field, 0), vxk_field_component(field, 1),
                                     vxk_field_component(field, 2)};
    return vxk_series_from_images(&desc, components, series);
}

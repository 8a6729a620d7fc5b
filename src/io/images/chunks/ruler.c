#include "ruler.h"

#include <math.h>

const char *const vxki_voxel_size_names[] = {"voxel_size", "spacing", "resolution", NULL};

static bool is_spatial(const vxki_volume *volume, int dimension)
{
    for (int role = VXKI_ROLE_X; role <= VXKI_ROLE_Z; role++)
        if (volume->dimension[role] == dimension)
            return true;
    return false;
}

void vxki_ruler_from_sizes(const vxki_volume *volume, const char *path, const char *attribute,
                           const double *sizes, int count, const char *unit, vxki_ruler *ruler)
{
    const int rank = volume->array->rank;
    int spatial = 0;
    for (int d = 0; d < rank; d++)
        spatial += is_spatial(volume, d);
    /* Fiji gives a plane a thickness too. */
    if (count == 3 && spatial == 2 && rank != 3)
        sizes++, count--;

    bool usable = count == 1 || count == spatial || count == rank;
    vxki_ruler found = *ruler;
    const double millimetres = vxki_header_unit(path, unit);
    for (int d = 0, next = 0; d < rank && usable; d++) {
        if (!is_spatial(volume, d))
            continue;
        const int index = count == rank ? d : next++ % count;
        found.step[d] = sizes[index] * millimetres;
        usable = isfinite(sizes[index]) && sizes[index] > 0;
    }
    if (!usable) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its %s is not one positive size for each axis, and is ignored", path,
                attribute);
        return;
    }
    *ruler = found;
    if (!unit)
        vxk_log(VXK_LOG_WARNINGS, "%s: its %s has no unit, and is taken for millimetres", path,
                attribute);
}

vxk_status vxki_volume_place(const vxki_volume *volume, const vxki_ruler *ruler, vxk_reader *reader)
{
    vxk_transform map = vxk_transform_identity();
    for (int axis = VXKI_ROLE_X; axis <= VXKI_ROLE_Z; axis++) {
        const int d = volume->dimension[axis];
        if (d < 0)
            continue;
        map.m[axis][axis] = ruler->step[d] == 0 ? 1 : ruler->step[d];
        map.m[axis][3] = ruler->first[d];
    }
    return vxki_reader_place(reader, &map);
}

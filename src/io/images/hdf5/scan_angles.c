/* Reads the angles of a raw scan, in degrees. */
#include "raw_scan.h"

#ifdef VXKI_HAVE_HDF5
#include <math.h>
#include <strings.h>

#include "list.h"

/* 0 for a unit that is not of angles. */
static double degrees_in(const char *unit)
{
    static const struct {
        const char *name;
        double degrees;
    } UNITS[] = {{"deg", 1},
                 {"degs", 1},
                 {"degree", 1},
                 {"degrees", 1},
                 {"°", 1},
                 {"rad", 180 / VXKI_PI},
                 {"rads", 180 / VXKI_PI},
                 {"radian", 180 / VXKI_PI},
                 {"radians", 180 / VXKI_PI},
                 {"mrad", 0.18 / VXKI_PI}};
    for (size_t i = 0; i < VXKI_COUNT(UNITS); i++)
        if (!strcasecmp(unit, UNITS[i].name))
            return UNITS[i].degrees;
    return 0;
}

/* No scan turns by only a few degrees, so such a range tells a missing or a wrong unit. */
static double choose_unit(const char *name, const vxki_raw_scan *scan, const char *unit,
                          double range)
{
    const bool suits_radians = range > 1 && range <= 2.02 * VXKI_PI;
    const double stated = degrees_in(unit);
    if (!*unit && suits_radians)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the angles %s have no unit and span %.3g, so they are taken "
                "for radians",
                name, scan->angles, range);
    if (stated == 1 && suits_radians)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the angles %s span only %.3g degrees, so they may really be "
                "radians",
                name, scan->angles, range);
    if (stated > 1 && range >= 170)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the angles %s span %.3g radians, so they may really be "
                "degrees",
                name, scan->angles, range);
    if (*unit)
        return stated;
    return suits_radians ? degrees_in("rad") : 1;
}

vxk_status vxki_raw_scan_angles(hid_t file, const char *name, const vxki_raw_scan *scan,
                                int64_t views, double *degrees)
{
    vxk_status st;
    vxki_hdf5_list list = {0};
    double least = INFINITY, most = -INFINITY;

    VXKI_TRY(vxki_hdf5_read_list(file, scan->angles, &list));
    const bool covers_all = scan->convention == vxki_nxtomo && list.count == scan->all_frames;
    VXKI_REQUIRE(list.values && (covers_all || list.count == views), VXK_ERR_FORMAT,
                 "%s has %" PRId64 " angles, but there are %" PRId64 " projections", scan->angles,
                 list.count, views);
    for (int64_t view = 0; view < views; view++) {
        degrees[view] =
            list.values[covers_all ? scan->frames[VXK_EXPOSURE_PROJECTION][view] : view];
        VXKI_REQUIRE(isfinite(degrees[view]), VXK_ERR_FORMAT,
                     "%s gives projection %" PRId64 " the angle %g", scan->angles, view,
                     degrees[view]);
        least = fmin(least, degrees[view]);
        most = fmax(most, degrees[view]);
    }
    const double factor = choose_unit(name, scan, list.unit.text, most - least);
    VXKI_REQUIRE(factor > 0, VXK_ERR_FORMAT, "%s has the unit \"%s\", and angles need deg or rad",
                 scan->angles, list.unit.text);
    for (int64_t view = 0; view < views; view++)
        degrees[view] *= factor;
    if (scan->angles_guessed)
        vxk_log(VXK_LOG_WARNINGS, "%s has no rotation_angle, so the angles are taken from %s", name,
                scan->angles);
done:
    free(list.values);
    return st;
}
#endif

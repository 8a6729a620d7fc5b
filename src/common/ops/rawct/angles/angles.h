/* Whether a scan's angles are those of its views. Every test compares the views with each other,
 * so none needs the object to lie within the detector, or its line integrals to be linear. */
#ifndef VXKI_RAWCT_ANGLES_H
#define VXKI_RAWCT_ANGLES_H

#include "profiles.h"

#include <voxkern/raw_ct.h>

typedef struct vxki_angle_finding {
    vxk_angle_fault fault;
    int32_t views[2]; /* Of a jump or a stall: the first two between which there is one, ... */
    int64_t count;    /* and how many there are. */
    double half_turn; /* Of a wrong arc: the given degrees in a true half turn; 0 if unknown. */
} vxki_angle_finding;

/* order.c: views at neighbouring angles should follow each other smoothly. */
vxk_status vxki_check_order(const vxki_profiles *binned, const vxki_orbit *orbit,
                            vxki_angle_finding *finding);

/* arc.c: those half a turn apart, and no others, should mirror each other. `axis` is a column, or
 * NaN if it is not known; `source_distance` is as in vxk_axis_opts. */
vxk_status vxki_check_arc(const vxki_profiles *binned, const vxki_orbit *orbit, double axis,
                          double source_distance, vxki_angle_finding *finding);

#endif

/* The ramp filter in space. */
#ifndef VXKI_CONE_TAPS_H
#define VXKI_CONE_TAPS_H

#include "common/base.h"

#include <voxkern/reconstruction.h>

/* The windowed ramp's tap at `distance` pixels, for a pitch of 1. */
double vxki_ramp_tap(vxk_ramp_window window, double cutoff, double distance);

#endif

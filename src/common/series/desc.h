/* The check of a vxk_series_desc. Header-only, so that the I/O library can share it. */
#ifndef VXKI_SERIES_DESC_H
#define VXKI_SERIES_DESC_H

#include "common/base.h"

#include <inttypes.h>
#include <math.h>
#include <voxkern/series.h>

/* Copies a caller's description, checks all but its `image`, and fills in the counts. */
static inline vxk_status vxki_load_series_desc(vxk_series_desc *ours, const vxk_series_desc *theirs)
{
    vxk_status st;
    VXKI_REQUIRE(theirs, VXK_ERR_ARG, "the description of the series is NULL");
    VXKI_TRY(vxki_opts_load(ours, sizeof *ours, theirs));
    VXKI_REQUIRE(!ours->reserved, VXK_ERR_ARG, "the series's reserved field is %d; set it to 0",
                 ours->reserved);
    VXKI_REQUIRE(ours->frames >= 0 && ours->frames <= VXK_MAX_AXIS && ours->channels >= 0 &&
                     ours->channels <= VXK_MAX_AXIS,
                 VXK_ERR_ARG,
                 "the series has %" PRId64 " frames and %" PRId64
                 " channels; each must be 1 to 2^29",
                 ours->frames, ours->channels);
    VXKI_REQUIRE(isfinite(ours->time_step) && ours->time_step >= 0 && isfinite(ours->time_origin),
                 VXK_ERR_ARG,
                 "the time step is %g and the time origin %g; both must be finite, and the step "
                 "not negative",
                 ours->time_step, ours->time_origin);
    ours->struct_size = sizeof *ours;
    ours->frames = VXKI_MAX(ours->frames, 1);
    ours->channels = VXKI_MAX(ours->channels, 1);
done:
    return st;
}

#endif

/* The course of a registration: search, a race of the best optima through the scales, polish. */
#ifndef VXKI_STAGES_H
#define VXKI_STAGES_H

#include "levels.h"

/* `opts` are checked, and have their defaults but for the search distance and the finest sigma. */
vxk_status vxki_register_levels(vxk_context *ctx, vxki_levels *fixed, vxki_levels *moving,
                                const vxk_register_opts *opts, vxk_register_result *result);

#endif

/* The course of a registration: a global search, rounds in which its best optima go from coarse to
 * fine, and a polish of the winner. */
#ifndef VXKI_MULTISTART_H
#define VXKI_MULTISTART_H

#include "levels.h"

enum {
    VXKI_SEARCH_DEGREES = 35 /* The default. It covers how far a tracked probe or a head is off. */
};

/* `opts` are checked, and have their defaults but for the search distance and the finest sigma. */
vxk_status vxki_register_levels(vxk_context *ctx, vxki_levels *fixed, vxki_levels *moving,
                                const vxk_register_opts *opts, vxk_register_result *result);

#endif

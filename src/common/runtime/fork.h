/* Drivers do not survive a fork, so a child of a process that has used one is kept from them. */
#ifndef VXKI_FORK_H
#define VXKI_FORK_H

#include "common/base.h"

/* Marks this process as the one that owns the drivers, and fails in a child of that process. */
vxk_status vxki_claim_drivers(void);

/* True in a child forked after a driver was used. There, a driver call or a lock may hang. */
bool vxki_forked(void);

vxk_status vxki_check_not_forked(void);

#endif

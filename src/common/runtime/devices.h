/* Finding, ranking and choosing devices. */
#ifndef VXKI_DEVICES_H
#define VXKI_DEVICES_H

#include "backend.h"

/* The backend's vtable, or an error if this build lacks it. */
vxk_status vxki_backend_get(vxk_backend id, const vxki_backend **backend);

/* Sorts one backend's devices best first, keeping the driver's order among equals. */
void vxki_devices_rank(vxki_device *devices, int count);

/* Applies the environment to what the caller left open, and picks the best match. */
vxk_status vxki_device_choose(vxk_backend backend, const char *selector, vxki_device *device);

#endif

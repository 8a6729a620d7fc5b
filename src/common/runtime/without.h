/* VXK_WITHOUT: makes any device pass for a more modest one. */
#ifndef VXKI_WITHOUT_H
#define VXKI_WITHOUT_H

#include "backend.h"

/* Takes from `device` each feature that the variable lists, and fails on an unknown word. */
vxk_status vxki_hide_features(vxki_device *device);

#endif

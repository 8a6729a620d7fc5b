#ifndef VXKI_GRADIENT_H
#define VXKI_GRADIENT_H

#include "kernels_cl/filter/gradient.h"

#include <voxkern/image.h>

/* Takes derivatives along the image's axes, per voxel, to the world gradient. */
gradient_basis vxki_gradient_basis(const vxk_geometry *geometry);

#endif

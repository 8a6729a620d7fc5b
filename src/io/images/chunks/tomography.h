/* What a format provides for the calls of voxkern/io/tomography.h. */
#ifndef VXKI_IO_TOMOGRAPHY_H
#define VXKI_IO_TOMOGRAPHY_H

#include "volume.h"

typedef struct vxki_tomography_hooks {
    /* Gives the frames of one kind, or NULL if there are none. */
    vxk_status (*exposures)(vxk_reader *reader, vxk_exposure kind, const vxki_volume **volume);
    /* Optional. Sets the convention, has_angles and views_before_flat. */
    void (*describe)(vxk_reader *reader, vxk_tomography_info *info);
    /* Needed if `describe` may set has_angles. */
    vxk_status (*read_angles)(vxk_reader *reader, double *degrees);
} vxki_tomography_hooks;

#endif

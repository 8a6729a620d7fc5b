/* Where a NIfTI or Analyze header places its image, for us and for ITK. */
#ifndef VXKI_IO_NIFTI_GEOMETRY_H
#define VXKI_IO_NIFTI_GEOMETRY_H

#include "io/images/format.h"

#ifdef VXKI_HAVE_NIFTI
#include "imports/nifti.h"

typedef struct vxki_nifti_header {
    nifti_2_header fields;
    int version;           /* 0 for Analyze, which alone has the rest. */
    int16_t spm_origin[3]; /* The voxel at the world's origin, from 1. */
    char analyze_unit[5];
    int analyze_orient; /* 0 for transverse slices that are not flipped. */
} vxki_nifti_header;

/* The map from voxel indices to RAS that the quaternion gives. */
vxk_transform vxki_nifti_qform(const nifti_2_header *fields);

/* Sets the reader's geometry, and ITK's view of it. The size must be set. */
vxk_status vxki_nifti_place(vxk_reader *reader, const vxki_nifti_header *header);
#endif

#endif

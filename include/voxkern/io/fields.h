/** @file
 *  Displacement fields in files, as ITK and ANTs write them: NIfTI, NRRD and MetaImage. */
#ifndef VOXKERN_IO_FIELDS_H
#define VOXKERN_IO_FIELDS_H

#include "../field.h"
#include "images.h"

VXK_BEGIN_DECLS

/** Reads a 2-D or 3-D field. As in ITK, the vectors of NIfTI intent 1006 are turned from RAS to
 *  LPS. All others are taken as LPS millimetres, with a warning if the file suggests otherwise.
 *  @param ctx  As for vxk_image_create(); may be NULL.
 *  @param opts Its `type` may be VXK_F32 or VXK_F64; the default is VXK_F64 only if the file needs
 *              it. Its `frame` and `channel` must be 0.
 *  @return VXK_ERR_DATA unless each voxel has 3 values, or 2 in a single slice; VXK_ERR_UNSUPPORTED
 *          for a file marked as FSL's or NiftyReg's, whose numbers mean something else. */
VXK_API vxk_status vxk_read_field(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                                  vxk_field **field);

/** Writes a field as ITK and ANTs read it: a vector image of LPS millimetres, which in NIfTI has
 *  intent 1007. In the others, two components on a slice off the plane z = 0 gain a third, of 0.
 *  @param opts Its `type` may be VXK_F32 or VXK_F64.
 *  @return VXK_ERR_UNSUPPORTED for a format other than these three. */
VXK_API vxk_status vxk_write_field(const char *path, const vxk_field *field,
                                   const vxk_write_opts *opts);

/** vxk_check_image_output() for a field. */
VXK_API vxk_status vxk_check_field_output(const char *path);

VXK_END_DECLS
#endif

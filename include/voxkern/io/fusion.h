/** @file
 *  Files as the views of a fusion; see fusion.h. */
#ifndef VOXKERN_IO_FUSION_H
#define VOXKERN_IO_FUSION_H

#include "../fusion.h"
#include "images.h"

VXK_BEGIN_DECLS

/** Opens a file of any format, and sets the `read`, `user`, `levels`, `level_count` and `name` of
 *  `view`. The levels are that of `opts` and all coarser ones.
 *
 *  Zarr, HDF5, and uncompressed TIFF, NIfTI, NRRD and MetaImage are read box by box. Any other file
 * is read by slices; if a box then needs earlier ones again, the volume is copied once,
 * uncompressed, to a file under TMPDIR.
 *  @param view Set its `struct_size` before the call. Its other fields become 0. */
VXK_API vxk_status vxk_fusion_view_open(const char *path, const vxk_read_opts *opts,
                                        vxk_fusion_view *view);

/** Closes such a view's file, once its fusion is done with, and clears those fields. It ignores
 *  NULL and any other view. */
VXK_API void vxk_fusion_view_close(vxk_fusion_view *view);

VXK_END_DECLS
#endif

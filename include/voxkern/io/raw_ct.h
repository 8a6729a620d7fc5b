/** @file
 *  Files as the input of a CT reconstruction; see raw_ct.h. */
#ifndef VOXKERN_IO_RAW_CT_H
#define VOXKERN_IO_RAW_CT_H

#include "../raw_ct.h"
#include "tomography.h"

VXK_BEGIN_DECLS

/** The frames of one vxk_exposure in a file of any format; its slices count as projections. They
 *  read through `reader`, which must outlast them.
 *  @param frames Set its `struct_size` before the call.
 *  @return VXK_ERR_ARG if the file has no such frames. */
VXK_API vxk_status vxk_reader_frames(vxk_reader *reader, int32_t exposure, vxk_frames *frames);

/** vxk_ct_job_create() for a file, whose own flats, darks and angles serve wherever `opts` give
 *  none. `reader` must outlast the job. */
VXK_API vxk_status vxk_reader_ct_job(vxk_context *ctx, vxk_reader *reader, const vxk_ct_opts *opts,
                                     vxk_ct_job **job);

/** Reads a text file of `count` angles, between lines or spaces. A # starts a comment.
 *  @return VXK_ERR_FORMAT if it has another number of them, or other text. */
VXK_API vxk_status vxk_read_angles(const char *path, double *degrees, size_t count);

VXK_END_DECLS
#endif

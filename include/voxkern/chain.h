/** @file
 *  Chains of linear transforms and displacement fields, applied with one interpolation. */
#ifndef VOXKERN_CHAIN_H
#define VOXKERN_CHAIN_H

#include "field.h"
#include "resample.h"

VXK_BEGIN_DECLS

/** A mapping of fixed (output) points to moving (input) points. A point passes through its links in
 *  the order in which they were appended, which is that of ANTs' `-t` options: a field and then a
 *  transform A take p to A(p + field(p)). Threads may share a chain that none is appending to. */
typedef struct vxk_chain vxk_chain;

/** Makes an empty chain, which moves nothing. It needs no device. */
VXK_API vxk_status vxk_chain_create(vxk_chain **chain);

/** Frees the chain, and drops its references to fields. */
VXK_API void vxk_chain_release(vxk_chain *chain);

/** A singular or non-finite transform is VXK_ERR_ARG. */
VXK_API vxk_status vxk_chain_append_transform(vxk_chain *chain, const vxk_transform *transform);

/** The chain keeps a reference to the field's pixels, and so sees later changes to them. */
VXK_API vxk_status vxk_chain_append_field(vxk_chain *chain, const vxk_field *field,
                                          const vxk_field_opts *opts);

/** vxk_resample() at chain(p). Up to two fields and any number of transforms take one pass. Each
 *  further field takes one more, through a scratch field on the grid of `dst`, at no cost in
 *  accuracy. A displacement that is not finite gives the fill value. Fields are converted on each
 *  call unless they have the interpolation's type. */
VXK_API vxk_status vxk_resample_chain(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                      const vxk_chain *chain, const vxk_resample_opts *opts);

/** dst(p) = chain(p) - p, in as many passes as vxk_resample_chain() takes. A `dst` of 2 components
 *  needs a chain that moves nothing along z. */
VXK_API vxk_status vxk_field_from_chain(vxk_context *ctx, vxk_field *dst, const vxk_chain *chain);

/** vxk_field_map_points() for a chain. */
VXK_API vxk_status vxk_chain_map_points(const vxk_chain *chain, const double *points, int64_t count,
                                        double *mapped);

VXK_END_DECLS
#endif

/** @file
 *  Displacement fields, which move world point p to p + field(p). */
#ifndef VOXKERN_FIELD_H
#define VOXKERN_FIELD_H

#include "image.h"

VXK_BEGIN_DECLS

/** Displacements along the world's x, y and, in 3-D, z, in LPS millimetres whatever the direction
 *  of their grid. Each component is an image with a storage of its own. Threads may share one. */
typedef struct vxk_field vxk_field;

/** Makes a field whose components are not yet written.
 *  @param ctx       As for vxk_image_create(); may be NULL.
 *  @param desc      The grid, and VXK_F32 or VXK_F64.
 *  @param dimension The number of components: 3, or 2 on a grid of one slice. */
VXK_API vxk_status vxk_field_create(vxk_context *ctx, const vxk_image_desc *desc, int32_t dimension,
                                    vxk_field **field);

/** Adds a reference, and returns `field`. */
VXK_API vxk_field *vxk_field_retain(const vxk_field *field);

/** Drops a reference. */
VXK_API void vxk_field_release(vxk_field *field);

/** The number of components, or 0 for NULL. */
VXK_API int32_t vxk_field_dimension(const vxk_field *field);

/** The component along `axis` (0 for x), or NULL if there is none, which vxk_resample_field() takes
 *  for 0. The image stays the field's: retain it to keep it longer, and do not graft it. */
VXK_API vxk_image *vxk_field_component(const vxk_field *field, int32_t axis);

VXK_END_DECLS
#endif

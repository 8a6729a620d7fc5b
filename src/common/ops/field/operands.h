/* Fields, matrices and grids as the field kernels take them. */
#ifndef VXKI_FIELD_OPERANDS_H
#define VXKI_FIELD_OPERANDS_H

#include "common/ops/resample/world.h"

#include <voxkern/field.h>

typedef union field_number {
    float narrow;
    double wide;
} field_number;

#include "kernels_cl/field/plan.h"

/* The images of a field, on one grid. NULL stands for zeros. */
typedef struct vxki_components {
    vxk_image *along[3];
} vxki_components;

/* They stay the field's. */
vxki_components vxki_components_of(const vxk_field *field);

/* The first that is present, or NULL. */
vxk_image *vxki_components_grid(const vxki_components *components);

void vxki_components_release(vxki_components *components);

/* Unwritten ones, on the grid of `like`. Release them even after a failure. */
vxk_status vxki_components_create(const vxk_image *like, vxk_type type, int dimension,
                                  vxki_components *made);

bool vxki_components_overlap(const vxki_components *components, const vxk_image *image);

/* References to `given`, or copies: of type `real`, in one layout, and apart from `outputs`.
 * Release them even after a failure. */
vxk_status vxki_components_load(vxk_context *ctx, const vxki_components *outputs,
                                const vxki_components *given, vxk_type real,
                                vxki_components *loaded);

/* The kernels' COMPONENTS: 2 for x and y on one slice, and else 3. */
int vxki_components_read(const vxki_components *components);

/* Whether offsets into any of them may pass 32 bits. */
bool vxki_components_are_huge(const vxki_components *components);

/* A component that is absent is read from one that is present, and must be given no effect. */
const vxk_image *vxki_component_or_other(const vxki_components *components, int axis);

/* The arguments for FIELD_PARAMETERS, and for OUTPUT_PARAMETERS. */
#define VXKI_FIELD_IN(loaded)                                                                      \
    vxki_in(vxki_component_or_other(loaded, 0)),                                                   \
        vxki_buffer_in(vxki_component_or_other(loaded, 1)),                                        \
        vxki_buffer_in(vxki_component_or_other(loaded, 2))
#define VXKI_FIELD_OUT(dst)                                                                        \
    vxki_out((dst)->along[0]), vxki_out((dst)->along[1]), vxki_out((dst)->along[2])

/* `ctx` is usable, and `field`, which the messages call `role`, is not NULL. */
vxk_status vxki_check_field(const char *caller, const vxk_context *ctx, const char *role,
                            const vxk_field *field);

/* Both of those checks, and that the two have as many components. */
vxk_status vxki_check_fields(const char *caller, const vxk_context *ctx, const vxk_field *dst,
                             const vxk_field *src);

/* What to compute in, for images of these types. */
vxk_type vxki_field_real(const vxk_context *ctx, vxk_type a, vxk_type b);

field_number vxki_field_number(vxk_type real, double value);

/* The linear part of `transform`, times `gain`. */
field_matrix vxki_field_matrix(vxk_type real, const vxk_transform *transform, double gain);

/* A kernel that includes field/vectors.h. */
vxki_kernel vxki_field_kernel(const char *file, const char *name, vxk_type output, vxk_type real,
                              int components, bool huge);

/* For a kernel that visits the nodes of `image` with FOR_NODES. */
vxk_status vxki_launch_over_nodes(vxk_context *ctx, const vxki_kernel *kernel,
                                  const vxk_image *image, const vxki_arg *args, size_t count);

#endif

/* Shared by the kernels and the host. */
#ifndef VXK_ADJOINT_PLAN_H
#define VXK_ADJOINT_PLAN_H

#define TRANSFORM_NUMBERS 12
#define DERIVATIVE_ITEMS (FIELD_GROUP_X * FIELD_GROUP_Y) /* Of a GPU group. */

/* spread_boxes.cl. A group has a cube of outputs, all of whose limbs add up within an int. */
#define SPREAD_TILE 8
#define SPREAD_ITEMS 256
#define SPREAD_LIMB_BITS 21

/* How the output's world points and their displacements follow from its indices. */
typedef struct derivative_frames {
    field_matrix to_world; /* Less `origin`. */
    field_vector origin;
    field_place in_field;
    field_matrix effect; /* From the field's vectors to voxels of the input. */
} derivative_frames;

#endif

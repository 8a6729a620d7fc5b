/* Shared by derivatives.cl and the host. */
#ifndef VXK_ADJOINT_PLAN_H
#define VXK_ADJOINT_PLAN_H

#define TRANSFORM_NUMBERS 12
#define DERIVATIVE_ITEMS (FIELD_GROUP_X * FIELD_GROUP_Y) /* Of a GPU group. */

/* How the output's world points and their displacements follow from its indices. */
typedef struct derivative_frames {
    field_matrix to_world; /* Less `origin`. */
    field_vector origin;
    field_place in_field;
    field_matrix effect; /* From the field's vectors to voxels of the input. */
} derivative_frames;

#endif

/* Shared by derivatives.cl and the host. */
#ifndef VXK_ADJOINT_PLAN_H
#define VXK_ADJOINT_PLAN_H

#define TRANSFORM_NUMBERS 12
#define DERIVATIVE_ITEMS (FIELD_GROUP_X * FIELD_GROUP_Y) /* Of a GPU group. */

/* Linear maps between the spaces that a derivative passes through. */
typedef struct derivative_frames {
    field_matrix to_field; /* A derivative by the input's indices, to one by the displacement. */
    field_matrix to_world; /* The output's indices, to its world points less `origin`. */
    field_vector origin;
    field_matrix to_vector; /* A displacement in the input's voxels, to the field's vector. */
} derivative_frames;

#endif

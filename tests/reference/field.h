/* Fields in double, straight from their definition, and fields to test with. */
#ifndef VOXKERN_REFERENCE_FIELD_H
#define VOXKERN_REFERENCE_FIELD_H

#include "support/harness.h"

/* A copy of a field's pixels. A 2-D one has zeros for z. */
typedef struct ref_field {
    vxk_image_desc grid;
    double *components[3];
} ref_field;

ref_field ref_field_of(const vxk_field *field);
void ref_field_free(ref_field *field);

/* point += field(point), which is 0 outside unless it `clamps`. */
void ref_field_move(const ref_field *field, bool clamps, double point[3]);

size_t ref_node_count(const vxk_image_desc *grid);

/* The world point of node `i`, counted with x fastest. */
void ref_node_point(const vxk_image_desc *grid, size_t i, double point[3]);

/* Moves a world point in place. */
typedef void (*ref_mapping)(const void *user, double point[3]);

/* A ref_mapping for a vxk_transform. */
void ref_by_transform(const void *transform, double point[3]);

/* mapping(p) - p at each node. */
vxk_field *ref_sampled_field(vxk_image_desc grid, int dimension, ref_mapping mapping,
                             const void *user);

/* Seeded waves of about 30 mm, whose slopes are at most `amplitude` / 5. */
vxk_field *ref_wavy_field(vxk_image_desc grid, int dimension, double amplitude, uint64_t seed);

/* Each component is within `tolerance` of mapping(p) - p. */
void ref_assert_field(const vxk_field *field, ref_mapping mapping, const void *user,
                      double tolerance);

/* Anisotropic and centred near the origin; turned about z, and if it is a volume about x and y. */
vxk_image_desc ref_field_grid(vxk_type type, int64_t nx, int64_t ny, int64_t nz, double turn);

#endif

/* Pairs of points, and the transforms that fit them. */
#ifndef VXKI_VIEWS_PAIRS_H
#define VXKI_VIEWS_PAIRS_H

#include "common/base.h"
#include "vector.h"

typedef struct vxki_pair {
    int fixed, moving; /* Indices into the two clouds. */
} vxki_pair;

/* The points are copies, side by side, as vxk_transform_fit() takes them. */
typedef struct vxki_pairs {
    int count;
    vxki_pair *indices;
    vxki_point *fixed, *moving;
} vxki_pairs;

/* None yet, with room for `capacity`. Release them either way. */
vxk_status vxki_pairs_make(int capacity, vxki_pairs *pairs);

/* `to` has the room. */
void vxki_pairs_copy(vxki_pairs *to, const vxki_pairs *from);

void vxki_pairs_release(vxki_pairs *pairs);

static inline double vxki_pair_distance(const vxki_pairs *pairs, int i, const vxk_transform *map)
{
    return vxki_apart(vxki_mapped(map, pairs->fixed[i]), pairs->moving[i]);
}

/* The root mean square of those distances. */
double vxki_pairs_residual(const vxki_pairs *pairs, const vxk_transform *map);

/* Each returns false if the points fix no such transform. The affine one is held towards the rigid
 * one along any direction in which the points spread no more than they scatter. */
bool vxki_fit_rigid(const vxki_pairs *pairs, bool mirrored, vxk_transform *map);
bool vxki_fit_affine(const vxki_pairs *pairs, bool mirrored, vxk_transform *map);

/* Whether the fixed points leave their best plane by little more than `residual`. */
bool vxki_pairs_are_coplanar(const vxki_pairs *pairs, double residual);

#endif

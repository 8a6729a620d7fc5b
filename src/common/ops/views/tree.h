/* A k-d tree, for the nearest neighbours of points and of their descriptors. */
#ifndef VXKI_VIEWS_TREE_H
#define VXKI_VIEWS_TREE_H

#include "common/base.h"

enum {
    VXKI_TREE_MOST_AXES = 6
};

typedef struct vxki_tree_entry {
    double at[VXKI_TREE_MOST_AXES];
    int index; /* The caller's. */
    int axis;  /* Along which it divides its range of entries. */
} vxki_tree_entry;

/* The middle entry of each range divides the rest of it. */
typedef struct vxki_tree {
    vxki_tree_entry *entries;
    int count;
    int axes; /* 3 or 6. */
    /* A search may settle for an entry whose square distance is 1 + slack times the least. */
    double slack;
} vxki_tree;

typedef struct vxki_neighbour {
    int index; /* -1 if there is none. */
    double distance;
} vxki_neighbour;

/* Puts the entries, which the caller has filled in, in the tree's order. */
void vxki_tree_arrange(vxki_tree *tree);

/* The `count` entries nearest to `at`, in order, of those within `reach`. */
void vxki_tree_nearest(const vxki_tree *tree, const double *at, double reach, int count,
                       vxki_neighbour *nearest);

#endif

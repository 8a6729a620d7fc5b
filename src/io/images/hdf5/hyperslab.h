/* A virtual dataset's mapping between two regular selections: the n-th element of one, in C order,
 * is the n-th of the other. */
#ifndef VXKI_IO_HDF5_HYPERSLAB_H
#define VXKI_IO_HDF5_HYPERSLAB_H

#include "io/images/chunks/chunked.h"

/* Along each dimension: `length` indices, in runs of `block` that begin `stride` apart. */
typedef struct vxki_hyperslab {
    int rank;
    int64_t start[VXKI_MOST_DIMENSIONS];
    int64_t stride[VXKI_MOST_DIMENSIONS];
    int64_t block[VXKI_MOST_DIMENSIONS];
    int64_t length[VXKI_MOST_DIMENSIONS];
} vxki_hyperslab;

/* Whether it lies in an array of this rank and shape. */
bool vxki_hyperslab_fits(const vxki_hyperslab *slab, const vxki_chunked *array);

/* What a box of the virtual dataset takes from a source. */
typedef struct vxki_share {
    const vxki_hyperslab *here, *there;
    const vxki_selection *wanted;
    vxki_selection box; /* The least box of the source that holds it. */
    int64_t count;      /* Of elements; if 0, there is no box. */
} vxki_share;

vxki_share vxki_find_share(const vxki_hyperslab *here, const vxki_hyperslab *there,
                           const vxki_selection *wanted);

/* Copies the share from a dense array of its box into one of the wanted box. */
void vxki_spread_share(const vxki_share *share, const void *box, void *wanted, size_t element_size);

#endif

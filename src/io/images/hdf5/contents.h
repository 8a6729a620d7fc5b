/* Lists the arrays of an HDF5 file, through links of every kind. The caller has entered the
 * library.
 */
#ifndef VXKI_IO_HDF5_CONTENTS_H
#define VXKI_IO_HDF5_CONTENTS_H

#include "objects.h"

#ifdef VXKI_HAVE_HDF5
/* What tells an object from all others, by whatever link it is reached. */
typedef struct vxki_hdf5_identity {
    uint64_t device, file, address[2];
} vxki_hdf5_identity;

/* An array of numbers, or a link that leads nowhere. An array may have several entries. */
typedef struct vxki_hdf5_entry {
    char *path;
    char *problem; /* NULL for an array. */
    vxki_hdf5_identity identity;
    int rank;
    int64_t shape[VXKI_MOST_DIMENSIONS];
} vxki_hdf5_entry;

typedef struct vxki_hdf5_contents {
    vxki_hdf5_entry *entries;
    size_t count;
} vxki_hdf5_contents;

/* Lists what lies under the group `root`. Free the contents even if this fails. */
vxk_status vxki_hdf5_list_contents(hid_t file, const char *root, vxki_hdf5_contents *contents);
void vxki_hdf5_free_contents(vxki_hdf5_contents *contents);

bool vxki_hdf5_same_array(const vxki_hdf5_entry *a, const vxki_hdf5_entry *b);

typedef bool (*vxki_hdf5_test)(hid_t file, const vxki_hdf5_entry *entry);

/* Finds the array that passes `test`, or gives NULL. If several do, fails with a list of their
 * paths, each followed by `step`, such as "../". */
vxk_status vxki_hdf5_find_only(hid_t file, const vxki_hdf5_contents *contents, vxki_hdf5_test test,
                               const char *step, const vxki_hdf5_entry **only);
#endif

#endif

/* Files, links and attributes of HDF5. The caller has entered the library. */
#ifndef VXKI_IO_HDF5_OBJECTS_H
#define VXKI_IO_HDF5_OBJECTS_H

#include "io/hdf5_library.h"
#include "io/images/chunks/chunked.h"

#ifdef VXKI_HAVE_HDF5
#include <limits.h>

vxk_status vxki_hdf5_open_file(const char *path, hid_t *file);

/* Opens the object at `path`, or gives a negative id if there is no such link. A link that leads
 * nowhere is a failure that names its target. Makes linked files known to the guard. */
vxk_status vxki_hdf5_find(hid_t place, const char *path, hid_t *object);

/* Whether there is such a link, even one that leads nowhere. */
bool vxki_hdf5_has(hid_t place, const char *path);

/* A path in a file, or that of a file. One that is too long is cut, and is then not found. */
typedef struct vxki_hdf5_path {
    char text[PATH_MAX];
} vxki_hdf5_path;

/* The member `name` of `group`. Each "../" before the name goes up a level. */
vxki_hdf5_path vxki_hdf5_join(const char *group, const char *name);

/* The member `name` of the group that holds `path`. */
vxki_hdf5_path vxki_hdf5_sibling(const char *path, const char *name);

/* Whether there is a link at that path. */
bool vxki_hdf5_has_sibling(hid_t place, const char *path, const char *name);

/* The file that holds an object. */
vxki_hdf5_path vxki_hdf5_file_of(hid_t object);

/* The rank of a dataset of real numbers, and its shape if the rank is within the limit. Negative
 * for any other object. */
int vxki_hdf5_shape(hid_t object, int64_t shape[VXKI_MOST_DIMENSIONS]);

/* The strings of an attribute, with `separator` between them. False, and empty, if it has none. */
bool vxki_hdf5_text(hid_t object, const char *attribute, const char *separator, char *text,
                    size_t capacity);

/* The numbers of an attribute. Returns how many; 0 if there are none, or too many. */
int vxki_hdf5_numbers(hid_t object, const char *attribute, double *values, int capacity);

/* The attribute "units" or "unit"; of a list, the last. Empty if there is none. */
typedef struct vxki_hdf5_unit {
    char text[128];
} vxki_hdf5_unit;
vxki_hdf5_unit vxki_hdf5_unit_of(hid_t object);
#endif

#endif

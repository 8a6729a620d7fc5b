/* libminc, loaded when the first MINC file is met. Its older interface serves both versions. */
#ifndef VXKI_IO_MINC_LIBRARY_H
#define VXKI_IO_MINC_LIBRARY_H

#include "io/images/format.h"

#ifdef VXKI_HAVE_MINC
#define MINC2 1 /* Asks minc.h for the functions that serve both versions. */
#include <minc.h>

/* clang-format off */
#define VXKI_MINC_FUNCTIONS(X)                                                                     \
    X(H5Eget_auto2) X(H5Eset_auto2) X(H5Fopen) X(H5Fclose) X(push_ncopts) X(pop_ncopts)            \
    X(H5Dopen2) X(H5Dclose) X(H5Dget_space) X(H5Sget_simple_extent_dims) X(H5Sclose)               \
    X(H5Dget_type) X(H5Tget_size) X(H5Tclose) X(H5Dget_create_plist) X(H5Dget_access_plist)        \
    X(H5Pget_chunk) X(H5Pset_chunk_cache) X(H5Pclose)                                              \
    X(miopen) X(micreatex) X(miclose) X(MI2varid) X(MI2varinq) X(MI2diminq) X(MI2varget)           \
    X(MI2dimdef) X(MI2attput) X(MI2endef) X(MI2setfill) X(MI2varput) X(mivar_exists) X(miattget)   \
    X(miattgetstr) X(miattputdbl) X(miattputstr) X(mivarget1) X(mivarput1) X(mitranslate_coords)   \
    X(miget_datatype) X(miget_valid_range) X(miset_valid_range) X(micreate_std_variable)
/* clang-format on */

#define VXKI_MINC_POINTER(name) __typeof__(name) *(name);
typedef struct vxki_minc_api {
    VXKI_MINC_FUNCTIONS(VXKI_MINC_POINTER)
} vxki_minc_api;

/* Usable between a successful enter and its leave. */
extern vxki_minc_api vxki_libminc;

/* Loads the library, takes the lock that it needs, and stops it from printing or exiting. */
vxk_status vxki_minc_enter(void);
void vxki_minc_leave(void);

/* Opens an existing MINC 2 file, with a cache of chunks that does not grow with it. Gives libminc's
 * id, or MI_ERROR. Call it between an enter and its leave. */
int vxki_minc2_open(const char *path, bool writable);

/* A stored type's code is its nc_type, negated if it is unsigned. */
extern const vxki_type_code vxki_minc_types[];

/* The names of the dimensions along the world's x, y and z. */
extern const char *const vxki_minc_axes[3];

vxk_status vxki_minc_open(vxk_reader *reader);
vxk_status vxki_minc_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels);
vxk_status vxki_minc_begin(vxk_writer *writer);
vxk_status vxki_minc_append(vxk_writer *writer, const void *rows, int64_t count);
vxk_status vxki_minc_finish(vxk_writer *writer);

/* The state of a reader or a writer starts with this. */
typedef struct vxki_minc_file {
    int id; /* MI_ERROR if it is not open. */
    int image;
} vxki_minc_file;
#endif

#endif

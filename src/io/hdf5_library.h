/* libhdf5, loaded when the first HDF5 file is met. */
#ifndef VXKI_IO_HDF5_LIBRARY_H
#define VXKI_IO_HDF5_LIBRARY_H

#include "support.h"

#ifdef VXKI_HAVE_HDF5
#include <hdf5.h>

/* HDF5's constants would otherwise call into the library, which is not linked. */
#undef H5CHECK
#undef H5OPEN
#define H5CHECK
#define H5OPEN

/* clang-format off */
#define VXKI_HDF5_FUNCTIONS(X)                                                                     \
    X(H5open) X(H5Eget_auto2) X(H5Eset_auto2) X(H5Idec_ref) X(H5free_memory) X(H5Lexists)          \
    X(H5Fopen) X(H5Fcreate) X(H5Fflush) X(H5Fget_file_image) X(H5Gopen2) X(H5Gcreate2)             \
    X(H5Gget_info) X(H5Dopen2) X(H5Dcreate2) X(H5Dread) X(H5Dwrite) X(H5Dget_space)                \
    X(H5Dget_type) X(H5Screate_simple) X(H5Sget_simple_extent_npoints) X(H5Tcopy) X(H5Tset_size)   \
    X(H5Tget_class) X(H5Tis_variable_str) X(H5Tset_strpad) X(H5Pcreate) X(H5Pset_fapl_core)
/* clang-format on */

#define VXKI_HDF5_POINTER(name) __typeof__(name) *(name);
typedef struct vxki_hdf5_api {
    VXKI_HDF5_FUNCTIONS(VXKI_HDF5_POINTER)
    const hid_t *native_double; /* H5T_NATIVE_DOUBLE */
    const hid_t *c_string;      /* H5T_C_S1 */
    const hid_t *file_access;   /* H5P_FILE_ACCESS */
} vxki_hdf5_api;

/* Usable between a successful enter and its leave. */
extern vxki_hdf5_api vxki_libhdf5;

/* Loads the library, takes the lock that it needs, and stops it from printing. */
vxk_status vxki_hdf5_enter(void);
void vxki_hdf5_leave(void);

/* Closes an object of any kind. The negative id of a failed call is harmless. */
void vxki_hdf5_close(hid_t id);
#endif

#endif

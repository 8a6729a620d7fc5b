/* libhdf5, loaded when the first HDF5 file is met. */
#ifndef VXKI_IO_HDF5_LIBRARY_H
#define VXKI_IO_HDF5_LIBRARY_H

#include "support.h"

#ifdef VXKI_HAVE_HDF5
#include "imports/hdf5.h"

/* HDF5's constants would otherwise call into the library each time that they are named. */
#undef H5CHECK
#undef H5OPEN
#define H5CHECK
#define H5OPEN

/* Loads the library, takes the lock that it needs, and stops it from printing. Every call to it
 * lies between a successful enter and its leave. A thread may enter again. */
vxk_status vxki_hdf5_enter(void);
void vxki_hdf5_leave(void);

/* Closes an object of any kind. The negative id of a failed call is harmless, and so is 0. */
void vxki_hdf5_close(hid_t id);

/* Fails with the library's reason for the failure of its latest call. */
vxk_status vxki_hdf5_fail(void);
#endif

#endif

/* Imaris's layout: a dataset for each level, frame and channel. The caller has entered the library.
 */
#ifndef VXKI_IO_HDF5_IMARIS_H
#define VXKI_IO_HDF5_IMARIS_H

#include "image.h"

#ifdef VXKI_HAVE_HDF5
bool vxki_hdf5_is_imaris(hid_t file);

/* Opens the first volume of the reader's level, and describes the file in the reader. */
vxk_status vxki_imaris_open(hid_t file, vxki_hdf5_image *image, vxk_reader *reader);

/* Makes `image` the reader's frame and channel, unless it is. */
vxk_status vxki_imaris_select(hid_t file, vxki_hdf5_image *image, const vxk_reader *reader);
#endif

#endif

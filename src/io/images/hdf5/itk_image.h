/* Images as ITK writes them into HDF5. The caller has entered the library. */
#ifndef VXKI_IO_HDF5_ITK_IMAGE_H
#define VXKI_IO_HDF5_ITK_IMAGE_H

#include "image.h"

#ifdef VXKI_HAVE_HDF5
bool vxki_hdf5_is_itk_image(hid_t file, const char *path);

/* Corrects the image's axes, and sets the reader's geometry and time step. */
vxk_status vxki_hdf5_interpret_itk(hid_t file, vxki_hdf5_image *image, vxk_reader *reader);
#endif

#endif

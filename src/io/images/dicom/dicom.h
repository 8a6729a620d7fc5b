/* DICOM: one file, or the files of a folder. */
#ifndef VXKI_IO_DICOM_H
#define VXKI_IO_DICOM_H

#include "io/images/folder/listing.h"
#include "io/images/format.h"

extern const vxki_format vxki_dicom;

/* By its first bytes or its extension. */
bool vxki_is_dicom(const char *path);

/* The `open` and `list` of these files. The first takes over the listing. */
vxk_status vxki_dicom_open_files(vxk_reader *reader, vxki_listing *listing);
vxk_status vxki_dicom_list_files(vxki_listing *listing, vxk_series_visitor visit, void *user);

#endif

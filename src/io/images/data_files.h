/* Keeps writers off the data files of other headers. These name the output in their errors. */
#ifndef VXKI_IO_DATA_FILES_H
#define VXKI_IO_DATA_FILES_H

#include "io/support.h"

/* Either half names a NIfTI or Analyze pair. */
#define VXKI_PAIR_SUFFIXES ".hdr .img .hdr.gz .img.gz"

/* vxk_check_output() for an image at `path`, or for both halves of a pair. */
vxk_status vxki_claim_image_files(const char *path);

/* Chooses the data file of a text header: its stem and `suffix` or, if that is taken, its whole
 * name and `suffix`. The caller frees `data_path` either way. */
vxk_status vxki_claim_data_file(const char *header, const char *suffix, char **data_path);

#endif

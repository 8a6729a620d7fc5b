/* The library's side of the DICOM module, which is a process of its own. */
#ifndef VXKI_IO_DICOM_MODULE_H
#define VXKI_IO_DICOM_MODULE_H

#include <sys/types.h>

#include "io/support.h"
#include "protocol.h"

/* Zeros are a module that is not running; a request starts it. For one thread at a time. */
typedef struct vxki_dicom_module {
    pid_t process, parent;
    int socket;
} vxki_dicom_module;

/* What is wrong with the file goes into the header's outcome; the status is about the module. The
 * caller frees `planes`. */
vxk_status vxki_dicom_describe(vxki_dicom_module *module, const char *path,
                               vxki_dicom_header *header, vxki_dicom_plane **planes);

/* Decodes one frame into vxki_dicom_frame_bytes() of `samples`. */
vxk_status vxki_dicom_decode(vxki_dicom_module *module, const char *path,
                             const vxki_dicom_pixels *pixels, int32_t frame, void *samples);

void vxki_dicom_stop(vxki_dicom_module *module);

/* The failure that an outcome stands for, or VXK_OK. */
vxk_status vxki_dicom_status(const vxki_dicom_outcome *outcome);

#endif

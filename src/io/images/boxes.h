/* A volume that a writer is given as boxes, in any order. Where the file is one plain array, each
 * goes to its place. Other formats take slices in order, so the boxes wait in a scratch file. */
#ifndef VXKI_IO_BOXES_H
#define VXKI_IO_BOXES_H

#include "format.h"

/* Refuses a box that is not within the volume, is not `bytes` long, or has been written in part. */
vxk_status vxki_check_box(const vxk_writer *writer, const int64_t start[3], const int64_t size[3],
                          size_t bytes);

/* Takes a checked box. The first makes the writer's `boxes`. */
vxk_status vxki_boxes_write(vxk_writer *writer, const int64_t start[3], const int64_t size[3],
                            const void *pixels);

/* Refuses if voxels are missing. Otherwise the writer has then taken all its slices. */
vxk_status vxki_boxes_finish(vxk_writer *writer);

void vxki_boxes_release(vxki_boxes *boxes);

#endif

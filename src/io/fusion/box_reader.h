/* Boxes of a volume in a file of any format, in any order. */
#ifndef VXKI_IO_BOX_READER_H
#define VXKI_IO_BOX_READER_H

#include "io/images/format.h"

typedef struct vxki_box_reader {
    vxk_reader *reader;
    /* Where each slice starts in the copy, or else in the reader's own file. NULL if it has no
     * plain slices, or before the first box. */
    int64_t *slice_offsets;
    bool is_explored;
    int64_t last_first, last_end; /* The slices of the latest box. */
    FILE *copy;                   /* Of the whole volume, as delivered; or NULL. */
} vxki_box_reader;

/* Into a dense array of `bytes` bytes, which must be the box's size. */
vxk_status vxki_read_box(vxki_box_reader *boxes, const int64_t start[3], const int64_t size[3],
                         void *pixels, size_t bytes);

void vxki_box_reader_close(vxki_box_reader *boxes);

#endif

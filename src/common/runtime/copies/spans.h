/* The shapes of copies: the fewer and longer a box's rows are, the faster it moves. */
#ifndef VXKI_SPANS_H
#define VXKI_SPANS_H

#include "common/runtime/backend.h"

/* An extent is bytes, rows, slices. */
static inline size_t vxki_extent_bytes(const size_t extent[3])
{
    return extent[0] * extent[1] * extent[2];
}

/* Describes the same bytes as one row if they are unbroken, or as one row for each slice. */
void vxki_join_rows(vxki_span *span, const size_t extent[3], size_t joined[3]);

/* The backend's copy, with the rows joined as far as both sides allow. */
vxk_status vxki_copy_spans(const vxki_backend *backend, vxki_queue *queue, vxki_span dst,
                           vxki_span src, const size_t extent[3], bool wait, vxki_event **event);

#endif

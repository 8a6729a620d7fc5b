#include "spans.h"

static bool has_whole_rows(vxki_span span, const size_t extent[3])
{
    return extent[1] == 1 || span.row_pitch == extent[0];
}

/* The box is one unbroken stretch of the span. */
static bool is_dense(vxki_span span, const size_t extent[3])
{
    return has_whole_rows(span, extent) &&
           (extent[2] == 1 || span.slice_pitch == extent[0] * extent[1]);
}

/* CUDA limits a row's pitch to 31 bits. */
static bool slices_can_be_rows(vxki_span span, const size_t extent[3])
{
    return span.row_pitch == extent[0] && span.slice_pitch <= INT32_MAX;
}

static vxki_span slices_as_rows(vxki_span span, size_t slices)
{
    span.row_pitch = span.slice_pitch;
    span.slice_pitch *= slices;
    return span;
}

void vxki_join_rows(vxki_span *span, const size_t extent[3], size_t joined[3])
{
    const size_t line[3] = {vxki_extent_bytes(extent), 1, 1};
    const size_t long_rows[3] = {extent[0] * extent[1], extent[2], 1};
    if (is_dense(*span, extent)) {
        extent = line;
    } else if (slices_can_be_rows(*span, extent)) {
        *span = slices_as_rows(*span, extent[2]);
        extent = long_rows;
    }
    memcpy(joined, extent, sizeof line);
}

vxk_status vxki_copy_spans(const vxki_backend *backend, vxki_queue *queue, vxki_span dst,
                           vxki_span src, const size_t extent[3], bool wait, vxki_event **event)
{
    const size_t line[3] = {vxki_extent_bytes(extent), 1, 1};
    const size_t long_rows[3] = {extent[0] * extent[1], extent[2], 1};
    const bool is_transfer = !dst.handle || !src.handle;
    if (is_dense(dst, extent) && is_dense(src, extent))
        return backend->copy(queue, dst, src, line, wait, event);
    if (is_transfer && slices_can_be_rows(dst, extent) && slices_can_be_rows(src, extent))
        return backend->copy(queue, slices_as_rows(dst, extent[2]), slices_as_rows(src, extent[2]),
                             long_rows, wait, event);
    return backend->copy(queue, dst, src, extent, wait, event);
}

#include "box.h"

enum {
    MOST_PIECES = 6
}; /* What is left of a box when another is cut out of its middle. */

bool vxki_boxes_overlap(const vxki_box *a, const vxki_box *b)
{
    for (int axis = 0; axis < 3; axis++)
        if (a->start[axis] >= b->start[axis] + b->size[axis] ||
            b->start[axis] >= a->start[axis] + a->size[axis])
            return false;
    return true;
}

bool vxki_region_overlaps(const vxki_region *region, const vxki_box *box)
{
    for (size_t i = 0; i < region->count; i++)
        if (vxki_boxes_overlap(&region->boxes[i], box))
            return true;
    return false;
}

static vxk_status grow(vxki_region *region, size_t capacity)
{
    if (capacity <= region->capacity)
        return VXK_OK;
    vxki_box *boxes = reallocarray(region->boxes, capacity, sizeof *boxes);
    if (!boxes)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for an image's written regions");
    region->boxes = boxes;
    region->capacity = capacity;
    return VXK_OK;
}

vxk_status vxki_region_set(vxki_region *region, const vxki_box *box)
{
    const vxk_status st = grow(region, MOST_PIECES);
    if (st == VXK_OK) {
        region->boxes[0] = *box;
        region->count = 1;
    }
    return st;
}

vxk_status vxki_region_reserve(vxki_region *region, size_t cuts)
{
    /* k cuts divide each axis of a box into at most 2k + 1 parts. */
    const size_t parts = 2 * cuts + 1;
    return grow(region, region->count * (cuts == 1 ? MOST_PIECES : parts * parts * parts));
}

/* Appends the parts of `rest` that lie outside `hole`; z first, so that slabs stay one box. */
static void append_outside(vxki_region *region, vxki_box rest, const vxki_box *hole)
{
    for (int axis = 2; axis >= 0; axis--) {
        const int64_t end = rest.start[axis] + rest.size[axis];
        const int64_t low = VXKI_MAX(rest.start[axis], hole->start[axis]);
        const int64_t high = VXKI_MIN(end, hole->start[axis] + hole->size[axis]);
        vxki_box before = rest, after = rest;
        before.size[axis] = low - rest.start[axis];
        after.start[axis] = high;
        after.size[axis] = end - high;
        if (before.size[axis] > 0)
            region->boxes[region->count++] = before;
        if (after.size[axis] > 0)
            region->boxes[region->count++] = after;
        rest.start[axis] = low;
        rest.size[axis] = high - low;
    }
}

void vxki_region_remove(vxki_region *region, const vxki_box *box)
{
    for (size_t i = region->count; i-- > 0;) {
        const vxki_box hit = region->boxes[i];
        if (vxki_boxes_overlap(&hit, box)) {
            region->boxes[i] = region->boxes[--region->count];
            append_outside(region, hit, box);
        }
    }
}

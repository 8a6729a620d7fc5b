/* The list of boxes, and when it gives way to a bitmap. region.h says why there are both. */
#include "region.h"

#include "common/runtime/memory.h"

enum {
    MOST_PIECES = 6,  /* What is left of a box when another is cut out of its middle. */
    SHORT_LIST = 16,  /* Searching this many boxes costs next to nothing. */
    SMALL_LIST = 1024 /* Room for this many boxes is not worth saving. */
};

static vxk_status grow(vxki_region *region, size_t capacity)
{
    if (capacity <= region->capacity)
        return VXK_OK;
    vxki_box *boxes = reallocarray(region->boxes, capacity, sizeof *boxes);
    if (!boxes)
        return vxki_fail_host_memory(capacity * sizeof *boxes);
    region->boxes = boxes;
    region->capacity = capacity;
    return VXK_OK;
}

vxk_status vxki_region_create(const int64_t size[3], vxki_region *region)
{
    *region = (vxki_region){.size = {size[0], size[1], size[2]}};
    const vxk_status st = grow(region, MOST_PIECES);
    if (st == VXK_OK)
        vxki_region_fill(region);
    return st;
}

void vxki_region_free(vxki_region *region)
{
    free(region->bitmap.words);
    free(region->boxes);
}

void vxki_region_clear(vxki_region *region)
{
    free(region->bitmap.words);
    region->bitmap.words = NULL;
    region->count = 0;
    region->wasted_steps = 0;
}

void vxki_region_fill(vxki_region *region)
{
    const int64_t *size = region->size;
    vxki_region_clear(region);
    region->boxes[region->count++] = (vxki_box){.size = {size[0], size[1], size[2]}};
}

bool vxki_region_overlaps(const vxki_region *region, const vxki_box *box)
{
    if (region->bitmap.words)
        return vxki_bitmap_any(&region->bitmap, box);
    for (size_t i = 0; i < region->count; i++)
        if (vxki_boxes_overlap(&region->boxes[i], box))
            return true;
    return false;
}

static vxk_status become_bitmap(vxki_region *region)
{
    const vxk_status st = vxki_bitmap_create(region->size, &region->bitmap);
    if (st != VXK_OK)
        return st;
    for (size_t i = 0; i < region->count; i++)
        region->steps += vxki_bitmap_assign(&region->bitmap, &region->boxes[i], true);
    region->count = 0;
    return VXK_OK;
}

/* The most boxes that `cuts` cuts can make of one. */
static size_t most_pieces(size_t cuts)
{
    if (cuts == 1)
        return MOST_PIECES;
    const size_t per_axis = 2 * cuts + 1; /* Each cut has two faces across an axis. */
    return per_axis * per_axis * per_axis;
}

vxk_status vxki_region_reserve(vxki_region *region, size_t cuts)
{
    if (region->count == 0) /* Empty, or a bitmap. */
        return VXK_OK;
    const size_t capacity = region->count * most_pieces(cuts);

    const size_t bitmap_bytes = vxki_bitmap_bytes(region->size);
    const bool too_slow = region->wasted_steps > bitmap_bytes / sizeof(uint64_t);
    const bool too_large = capacity > SMALL_LIST && capacity > bitmap_bytes / sizeof(vxki_box);
    return too_slow || too_large ? become_bitmap(region) : grow(region, capacity);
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

static void remove_from_list(vxki_region *region, const vxki_box *box)
{
    /* A bitmap would take a step for each row of the box, at the least. */
    const size_t fair_steps = SHORT_LIST + (size_t)(box->size[1] * box->size[2]);
    if (region->count > fair_steps)
        region->wasted_steps += region->count - fair_steps;
    region->steps += region->count;

    /* Backwards, so that the pieces appended on the way are not visited. */
    for (size_t i = region->count; i-- > 0;) {
        const vxki_box hit = region->boxes[i];
        if (vxki_boxes_overlap(&hit, box)) {
            region->boxes[i] = region->boxes[--region->count];
            append_outside(region, hit, box);
        }
    }
}

void vxki_region_remove(vxki_region *region, const vxki_box *box)
{
    if (!region->bitmap.words) {
        remove_from_list(region, box);
        return;
    }
    region->steps += vxki_bitmap_assign(&region->bitmap, box, false);
    if (region->bitmap.bits_set == 0)
        vxki_region_clear(region);
}

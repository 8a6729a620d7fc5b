/* The steps of a detection after the difference of Gaussians. */
#ifndef VXKI_PEAKS_H
#define VXKI_PEAKS_H

#include "common/ops/op.h"
#include "kernels_cl/detect/peaks.h"

#include <voxkern/detect.h>

/* What the blocks of one volume have found, in any order. Threads may add to it at once. */
typedef struct vxki_peak_list {
    pthread_mutex_t lock;
    struct vxki_peak_batch *batches;
    size_t count;
} vxki_peak_list;

typedef struct vxki_peak_lists {
    vxki_peak_list kept, faint;
} vxki_peak_lists;

/* search.c */

/* Adds the peaks of `dog` that end in the search's `keep` box. The caller sets all of the search
 * but its `start`, `end` and `capacity`. */
vxk_status vxki_search_peaks(vxk_context *ctx, const vxk_image *dog, peak_search search,
                             vxk_peak_kind find, vxki_peak_lists *lists);

uint64_t vxki_search_bytes(const int64_t size[3]);

/* list.c */

/* Every vxk_peaks is the start of one of these, since the public struct cannot grow. */
typedef struct vxki_peaks {
    vxk_peaks published;
    double range_support;
} vxki_peaks;

/* Waits, and adds the first `count` records of a device's table, of which `faint` are faint. */
vxk_status vxki_peak_lists_read(vxki_peak_lists *lists, vxk_context *ctx, const vxk_image *table,
                                size_t count, size_t faint);

/* Sorts and merges the peaks of the volume `desc`, and gives those in `core`. */
vxk_status vxki_peak_list_finish(vxki_peak_list *list, const vxk_image_desc *desc,
                                 const vxki_box *core, vxk_peaks **peaks);

void vxki_peak_list_free(vxki_peak_list *list);

#endif

/* The steps of a detection after the difference of Gaussians. */
#ifndef VXKI_PEAKS_H
#define VXKI_PEAKS_H

#include "common/ops/op.h"
#include "kernels_cl/detect/peaks.h"

#include <voxkern/detect.h>

/* What the blocks of one volume have found, in any order. Threads may add to it at once. */
typedef struct vxki_peak_list {
    vxk_context *ctx;      /* It sorts and merges a long list. NULL leaves all to the host. */
    uint64_t device_bytes; /* What that may take, if the records are on the host. */
    bool has_one_search;   /* On `ctx`, with the whole volume: its records can stay there. */

    pthread_mutex_t lock;
    struct vxki_peak_batch *batches; /* The records on the host, */
    vxk_image *table;                /* or those on the device. */
    size_t count, faint_count;       /* The first includes the second. */
} vxki_peak_list;

/* search.c */

/* Adds the peaks of `dog` that end in the search's `keep` box. The caller sets all of the search
 * but its `start`, `end` and `capacity`. */
vxk_status vxki_search_peaks(vxk_context *ctx, const vxk_image *dog, peak_search search,
                             vxk_peak_kind find, vxki_peak_list *list);

uint64_t vxki_search_bytes(const int64_t size[3]);

/* list.c */

/* Every vxk_peaks is the start of one of these, since the public struct cannot grow. */
typedef struct vxki_peaks {
    vxk_peaks published;
    double range_support;
    size_t room; /* For peaks. */
} vxki_peaks;

/* Adds the first `count` records of a device's table, of which `faint` are faint. If the table
 * `is_all` that the list will get, it may be kept; otherwise this waits and reads it. */
vxk_status vxki_peak_list_add(vxki_peak_list *list, vxk_context *ctx, const vxk_image *table,
                              size_t count, size_t faint, bool is_all);

/* Sorts and merges the peaks of the volume `desc`, and gives those in `core`. `faint` is left alone
 * if the list has none. Release both even after a failure. */
vxk_status vxki_peak_list_finish(vxki_peak_list *list, const vxk_image_desc *desc,
                                 const vxki_box *core, vxk_peaks **peaks, vxk_peaks **faint);

void vxki_peak_list_free(vxki_peak_list *list);

#endif

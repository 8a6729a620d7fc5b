/* Sorts a list's records, merges their duplicates, and gives the peaks. Host and device agree to
 * the bit. */
#ifndef VXKI_MERGE_H
#define VXKI_MERGE_H

#include "peaks.h"

#define VXK_FN static inline
#include "kernels_cl/detect/peaks_merge.h"

typedef struct vxki_peak_batch {
    struct vxki_peak_batch *next;
    size_t count;
    peak_record records[];
} vxki_peak_batch;

/* result.c. A result with room for `count` peaks, which holds none yet. */
vxk_status vxki_peaks_create(size_t count, vxk_peaks **peaks);

/* These take either the faint records or the others, and give the peaks of the volume `desc` that
 * lie in `core`. */

vxk_status vxki_merge_on_host(const vxki_peak_list *list, bool faint, const vxk_image_desc *desc,
                              const vxki_box *core, vxk_peaks **peaks);

/* For the first `count` records of `table`. The device must have doubles. */
vxk_status vxki_merge_on_device(vxk_context *ctx, const vxk_image *table, size_t count, bool faint,
                                const vxk_image_desc *desc, const vxki_box *core,
                                vxk_peaks **peaks);

/* The device memory that takes, beside the table. */
uint64_t vxki_merge_bytes(size_t count, const int64_t size[3]);

#endif

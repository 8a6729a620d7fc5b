/* The host's side of a job: mapped images, or slabs on their way from and to the callbacks. Slices
 * from a callback are numbered as they are read, and lie in a ring. */
#ifndef VXKI_BLOCKS_SLABS_H
#define VXKI_BLOCKS_SLABS_H

#include "tasks.h"

typedef struct vxki_slabs {
    const vxki_job *job;
    vxk_image *owned_in, *owned_out; /* NULL where the caller's own image is mapped. */
    vxk_mapping in, out;
    void *whole_slice; /* From which a band is cut. */
} vxki_slabs;

/* Close them after a failure too. */
vxk_status vxki_slabs_open(const vxki_job *job, vxki_slabs *slabs);
void vxki_slabs_close(vxki_slabs *slabs);

/* Reads up to `*count` slices from number `first`, and sets it to how many that were. */
vxk_status vxki_slabs_read(const vxki_slabs *slabs, int64_t first, int64_t *count);

/* Hands the sink its slab `index`, counted along z. */
vxk_status vxki_slabs_write(const vxki_slabs *slabs, int64_t index);

/* Fills the block past its kept slices, or only its core for a task that does not run. */
vxk_status vxki_slabs_upload(const vxki_slabs *slabs, vxk_context *queue, vxk_image *input,
                             const vxki_task *task);

/* Takes the core of the block's result. */
vxk_status vxki_slabs_download(const vxki_slabs *slabs, vxk_context *queue, const vxk_image *output,
                               const vxki_task *task);

#endif

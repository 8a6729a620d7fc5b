/* Transfers between a device and ordinary (pageable) memory, at the bus's rate.
 *
 * A driver copies such memory through pinned buffers of its own, on one thread. Here the box is cut
 * into pieces, each of which passes through a pinned stage: the copiers fill or drain some stages
 * while the bus carries others. Only the calling thread meets the driver. */
#ifndef VXKI_STAGES_H
#define VXKI_STAGES_H

#include "common/runtime/context.h"

/* Whether a transfer of `bytes` from or to `host` gains by stages. */
bool vxki_wants_stages(vxk_context *ctx, const void *host, size_t bytes);

/* The backend's copy between the host and a buffer, and a wait for it. If memory cannot be pinned,
 * the driver makes the copy. */
vxk_status vxki_copy_in_stages(vxk_context *ctx, vxki_queue *queue, vxki_span dst, vxki_span src,
                               const size_t extent[3]);

/* Sets up a new runtime's stages, which take nothing until they are used. */
void vxki_stages_init(vxki_stages *stages);

/* Frees the idle stages. */
void vxki_stages_trim(vxk_context *ctx);

/* Also ends the copiers. No transfer may be running. */
void vxki_stages_free(vxk_context *ctx);

#endif

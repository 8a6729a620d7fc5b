/* Opening and closing contexts. This is the top of the runtime: it uses all the other parts. */
#ifndef VXKI_LIFETIME_H
#define VXKI_LIFETIME_H

#include "context.h"

/* A context on the caller's command queue or stream. */
vxk_status vxki_context_adopt(vxk_backend backend, void *native, const vxk_context_opts *opts,
                              vxk_context **ctx);

/* Queue `index` of the context, which lends it; queue 0 is the context itself. */
vxk_status vxki_context_queue(vxk_context *ctx, int index, vxk_context **queue);

#endif

/* The two ends of a stream: slabs from a source and to a sink, be each an image or a callback. */
#ifndef VXKI_STREAM_ENDS_H
#define VXKI_STREAM_ENDS_H

#include "common/coherence/image.h"

#include <voxkern/blocks.h>

static inline uint64_t vxki_bytes_of(const int64_t size[3], vxk_type type)
{
    return (uint64_t)size[0] * (uint64_t)size[1] * (uint64_t)size[2] * vxk_type_size(type);
}

/* Of `count` whole slices of such an image. */
static inline uint64_t vxki_slab_bytes(const vxk_image_desc *desc, int64_t count)
{
    return vxki_bytes_of((int64_t[]){desc->size[0], desc->size[1], count}, (vxk_type)desc->type);
}

/* A view of `count` whole slices. */
vxk_status vxki_crop_slices(const vxk_image *image, int64_t first, int64_t count, vxk_image **slab);

/* Checks a caller's source, and fills in its `desc` whichever kind it is. */
vxk_status vxki_source_load(const char *caller, const vxk_source *theirs, vxk_source *source);

static inline vxk_source vxki_image_source(const vxk_image *image)
{
    return (vxk_source){
        .struct_size = sizeof(vxk_source), .image = image, .desc = vxk_image_describe(image)};
}

/* Reads `count` slices of a loaded source into a dense array. Those of an image go through the host
 * too, so that no device has to hold all of it. */
vxk_status vxki_source_read(const vxk_source *source, int64_t first, int64_t count, void *pixels);

/* Waits for `slab`, which `ctx` made and which is dense, and gives it to the sink as its slices
 * from `first`. */
vxk_status vxki_sink_write(vxk_context *ctx, const vxk_sink *sink, int64_t first,
                           const vxk_image *slab);

#endif

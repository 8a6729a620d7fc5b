/* Parts of a caller's frames, read so that a source with thick blocks is decoded seldom. */
#ifndef VXKI_RAWCT_FRAMES_H
#define VXKI_RAWCT_FRAMES_H

#include "common/stream/ends.h"

#include <voxkern/raw_ct.h>

/* Consecutive rows, views or slices. */
typedef struct vxki_extent {
    int64_t first, count;
} vxki_extent;

static inline int64_t vxki_extent_end(vxki_extent span)
{
    return span.first + span.count;
}

typedef struct vxki_frames {
    vxk_frames given;     /* With its `desc` filled in; all 0 if there are none. */
    uint64_t cache_bytes; /* The most that the cache may take. */
    char *cache;          /* The rows `cached` of all frames. */
    vxki_extent cached;
} vxki_frames;

/* Checks the caller's frames, which the messages call `role`. NULL gives none. */
vxk_status vxki_frames_load(const char *role, const vxk_frames *theirs, vxki_frames *frames);
void vxki_frames_drop_cache(vxki_frames *frames);

/* The bytes of that many rows of every frame. */
uint64_t vxki_rows_bytes(const vxki_frames *frames, int64_t rows);

/* These two fill a dense image of the frames' type. */
vxk_status vxki_frames_read(vxki_frames *frames, vxki_extent rows, vxki_extent views,
                            vxk_image *dst);
/* The listed rows, which rise, of every frame. */
vxk_status vxki_frames_gather(vxki_frames *frames, const int64_t *rows, vxk_image *dst);

#endif

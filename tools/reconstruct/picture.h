/* The picture of a reconstruction: its three middle slices, kept as the slabs pass, and the search
 * for the axis. */
#ifndef VOXKERN_TOOL_RECONSTRUCT_PICTURE_H
#define VOXKERN_TOOL_RECONSTRUCT_PICTURE_H

#include "command.h"

typedef struct middle_slices {
    vxk_image_desc volume;
    float *across[3]; /* The slice across each axis, with the lower of the other two fastest. */
} middle_slices;

/* Free them either way. */
vxk_status middle_slices_create(const vxk_image_desc *volume, middle_slices *slices);
void middle_slices_free(middle_slices *slices);

/* Keeps their part of a dense box. */
void middle_slices_take(middle_slices *slices, const int64_t start[3], const int64_t size[3],
                        const float *box);

/* `columns` is the detector's width. */
vxk_status reconstruct_draw(const char *path, const middle_slices *slices, const vxk_ct_info *info,
                            int64_t columns);

#endif

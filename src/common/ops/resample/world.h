/* What resampling in world space shares with resampling through fields. */
#ifndef VXKI_WORLD_H
#define VXKI_WORLD_H

#include "map.h"

vxki_sampling vxki_world_sampling(const vxk_resample_opts *o);

/* vxki_opts_load(), and the check of the reserved field. */
vxk_status vxki_resample_opts_load(vxk_resample_opts *ours, const vxk_resample_opts *theirs);

/* From world points, through `transform`, which may be NULL, to indices of `src`. */
vxk_status vxki_world_to_index(const vxk_image *src, const vxk_transform *transform,
                               vxk_transform *map);

/* The same, from the indices of `dst`. */
vxk_status vxki_world_map(const vxk_image *dst, const vxk_image *src,
                          const vxk_transform *transform, vxki_index_map *result);

#endif

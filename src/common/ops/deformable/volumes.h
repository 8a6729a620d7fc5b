/* The two images on their way to a level: scaled, shrunk, placed in the frame, and described. */
#ifndef VXKI_DEFORMABLE_VOLUMES_H
#define VXKI_DEFORMABLE_VOLUMES_H

#include "arrays.h"

/* Dense floats, with NaN where there is no data; or the words of descriptors. */
typedef struct vxki_volume {
    vxk_image *pixels;
    volume_shape shape;
    vxk_transform from_world; /* To its indices, from the world of the image that it shows. */
} vxki_volume;

static inline void vxki_volume_free(vxki_volume *volume)
{
    vxki_replace(&volume->pixels, NULL);
}

/* The whole problem. Each image is dense floats of about -0.5 to 0.5, with its own geometry. */
typedef struct vxki_pair {
    vxk_context *ctx;
    vxk_image *fixed, *moving;
    vxk_transform linear;
    vxki_recipe recipe;
} vxki_pair;

/* Blurs and resamples one axis of `src`, seen as [outer][from][inner], into `dst` from element
 * `dst_start` on. Output i lies at input first + step * i, and `sigma` is in inputs. */
typedef struct vxki_axis_pass {
    int from, to;
    double first, step, sigma;
} vxki_axis_pass;

typedef struct vxki_axis_table {
    vxki_axis_pass pass;
    int tap_count;
    vxk_image *rows;
} vxki_axis_table;

/* Release its `rows` either way. */
vxk_status vxki_axis_table_create(vxk_context *ctx, vxki_axis_pass pass, vxki_axis_table *table);

vxk_status vxki_shrink_axis(vxk_context *ctx, vxk_image *dst, int64_t dst_start,
                            const vxk_image *src, const vxki_axis_table *table, int inner,
                            int outer);

/* The two images with voxels of `side`, each on its own axes. Free both either way. */
vxk_status vxki_shrink_pair(const vxki_pair *pair, double side, vxki_volume *fixed,
                            vxki_volume *moving);

/* From the indices of a grid in the frame to those of `volume`, through `linear` if it is given. */
vxk_transform vxki_grid_to_volume(const vxki_pair *pair, const vxki_sampling *grid,
                                  const vxk_transform *linear, const vxki_volume *volume);

/* Copies a volume of the lattice's size into an array of voxels. Release that either way. */
vxk_status vxki_split_phases(vxk_context *ctx, const lattice *l, const vxki_volume *volume,
                             vxk_image **voxels);

/* Resamples into an array of voxels. The edge of `volume` continues for `overhang` voxels. */
vxk_status vxki_place(vxk_context *ctx, const lattice *l, const vxki_volume *volume,
                      const vxk_transform *to_volume, double overhang, vxk_image **voxels);

/* The descriptors of `volume` on a grid in the frame, from neighbours `distance` away. The result
 * counts as showing the fixed image's world. Free it either way. */
vxk_status vxki_describe(const vxki_pair *pair, const vxki_volume *volume,
                         const vxk_transform *linear, const vxki_sampling *grid, double distance,
                         vxki_volume *descriptors);

/* `grid` with `margins` more voxels on each side. */
vxki_sampling vxki_padded(const vxki_sampling *grid, const int margins[3]);

/* Where the voxels of `level`, displaced, lie in `volume`, through `linear` if it is given. */
lookup_plan vxki_lookup_plan(const vxki_pair *pair, const vxki_level *level,
                             const vxk_transform *linear, const vxki_volume *volume);

#endif

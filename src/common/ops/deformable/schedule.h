/* The settings of each preset, and the grids of the levels. None of this needs a device.
 *
 * Displacements are in millimetres along the fixed image's axes. That space, counted from the
 * first voxel, is the "frame". The whole mapping is x -> linear(x + u(x)). */
#ifndef VXKI_DEFORMABLE_SCHEDULE_H
#define VXKI_DEFORMABLE_SCHEDULE_H

#include "common/ops/op.h"
#include "kernels_cl/deformable/plan.h"

#include <voxkern/deformable.h>

enum {
    VXKI_MOST_LEVELS = 24 /* Each halves the spacing, and an axis has under 2^29 voxels. */
};

typedef struct vxki_recipe {
    vxk_linear_stage linear;
    bool uses_descriptors, searches, zero_is_padding;
    double voxels_across; /* The image's size over the first level's spacing. */
    double least_spacing; /* Of the last level, in millimetres. */
    int node_stride;      /* In voxels of a level. */
    double variation;     /* The weight of the total variation, which lets organs slide. */
    double diffusion;     /* That of the squared slopes. */
    double drift;         /* That of the squared displacement, per square millimetre. */
    /* Half-way between the agreement of unrelated images and that of the hardest true pairs. */
    double least_agreement;
} vxki_recipe;

vxki_recipe vxki_recipe_for(vxk_deformable_preset preset, double smoothness);

/* A grid along the axes of an image: its voxel i lies first + spacing * i millimetres from the
 * image's first. */
typedef struct vxki_sampling {
    int size[3];
    double first[3], spacing[3];
    double sigma[3]; /* Of the blur that comes before the sampling, in millimetres. */
} vxki_sampling;

/* Covers the image with voxels of `side`, but no finer than its own. */
vxki_sampling vxki_sampling_of(const vxk_image *image, double side);

/* From the grid's indices to the world. */
vxk_transform vxki_sampling_to_world(const vxk_image *image, const vxki_sampling *sampling);

typedef struct vxki_level {
    double side;
    vxki_sampling grid; /* Of the fixed image. */
    lattice lattice;
    int steps;
    double window;    /* The correlation's sigma, in sides. WINDOW_RADIUS cuts it short. */
    double variation; /* Multiplies that of the recipe. */
} vxki_level;

typedef struct vxki_schedule {
    double size; /* The side of a cube, or a square, as large as the fixed image. */
    int count;
    vxki_level levels[VXKI_MOST_LEVELS];
} vxki_schedule;

vxki_level vxki_level_of(const vxk_image *fixed, double side, int node_stride);

/* `finest` is 0 for the default. */
vxki_schedule vxki_schedule_for(const vxk_image *fixed, const vxk_image *moving,
                                const vxki_recipe *recipe, double finest);

lattice vxki_lattice_of(const int voxels[3], const int stride[3]);

/* The side of a cube, or in 2-D a square, as large as the image. */
double vxki_mean_extent(const vxk_image *image);

static inline int vxki_rank(const vxk_image *image)
{
    return vxki_size(image)[2] > 1 ? 3 : 2;
}

static inline int64_t vxki_product(const int size[3])
{
    return (int64_t)size[0] * size[1] * size[2];
}

static inline int vxki_whole_vectors(int count)
{
    return (int)vxki_ceil_div(count, DEFORM_VECTOR) * DEFORM_VECTOR;
}

static inline double vxki_node_spacing(const vxki_level *level, int axis)
{
    return level->grid.spacing[axis] * level->lattice.stride[axis];
}

#endif

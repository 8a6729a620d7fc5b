/* A volume and a detector in the kernels' axes (see cone.h), and the tables of their views. */
#ifndef VXKI_CONE_SETUP_H
#define VXKI_CONE_SETUP_H

#include "common/ops/op.h"
#include "kernels_cl/conebeam/cone.h"
#include "scan.h"

/* Each is a (u, v) in millimetres. */
typedef struct vxki_detector {
    double centre[2];
    double next_row[2], next_column[2]; /* A step of one pixel along the kernels' v, and u. */
} vxki_detector;

typedef struct vxki_cone {
    const vxk_scan *scan;
    /* The volume's axis, and its sense, for each of a, b and c. They follow the world's, so that
     * the order in which a volume is stored does not change the result. */
    int axis[3];
    bool flipped[3];
    int64_t size[3];        /* With the margin on both sides. */
    int margin;             /* Layers of zeros round the caller's volume: 0, or CONE_RIM. */
    vxk_transform to_world; /* From the place about the volume's centre. */

    bool transposed;   /* The stack's x runs along v. */
    int64_t pixels[2]; /* Along v and u. */
    vxki_detector detector;
} vxki_cone;

/* From the first pixel or voxel of an axis to its middle. */
static inline double vxki_half_span(int64_t count)
{
    return 0.5 * (double)(count - 1);
}

/* Checks that the three fit together; `views` is as for vxki_check_stack(). */
vxk_status vxki_cone_init(const char *caller, vxki_cone *cone, const vxk_scan *scan,
                          const vxk_image_desc *volume, const vxk_image_desc *stack,
                          const int64_t *views);

/* The same without a volume, whose members stay 0. */
vxk_status vxki_detector_init(const char *caller, vxki_cone *cone, const vxk_scan *scan,
                              const vxk_image_desc *stack, const int64_t *views);

/* The first `axes` of `size` are within VXK_SCAN_MAX_AXIS. */
vxk_status vxki_check_lengths(const char *caller, const char *role, const int64_t *size, int axes);

/* Gives the volume a margin, so that rays go on past its outermost centres, as VXK_EDGE_PADDED
 * says. Call it before making tables or columns. */
void vxki_cone_pad(vxki_cone *cone);

/* The volume, or a slab of its z slices. */
cone_box vxki_volume_box(const vxki_cone *cone, const vxk_image *volume);

/* `count` views of a stack, from `first`. */
cone_box vxki_stack_box(const vxki_cone *cone, const vxk_image *stack, int64_t first,
                        int64_t count);

/* The rays at the flat detector's centre, one pixel on along v, and one pixel on along u. */
void vxki_cone_rays(const vxki_cone *cone, const vxk_scan_view *view, vxki_ray rays[3]);

/* The ray of the pixel at `row` and `column` about the detector's centre. */
vxki_ray vxki_pixel_ray(const vxki_cone *cone, const vxk_scan_view *view,
                        const vxk_transform *frame, double row, double column);

/* The least and the greatest row and column, about the detector's centre. */
typedef struct vxki_pixel_box {
    double rows[2], columns[2];
} vxki_pixel_box;

/* Where the rays of the pixels meet the flat detector. */
vxki_pixel_box vxki_flat_extent(const vxki_cone *cone, const vxk_scan_view *view);

/* All 0 for a flat detector. */
cone_bend vxki_bend_of(const vxki_cone *cone, const vxk_scan_view *view);

/* The kernels' terms of an affine function, from its values at those three rays. */
static inline float vxki_affine_term(const double values[3], int term)
{
    return (float)(term ? values[term] - values[0] : values[0]);
}

/* Some rows of a detector. */
typedef struct vxki_row_range {
    int first, count;
} vxki_row_range;

/* At least those that a voxel takes a pixel from in some view, in whole blocks of `block`. */
vxki_row_range vxki_rows_in_use(const vxki_cone *cone, int block);

typedef struct vxki_view_tables {
    vxk_image *fans, *matrices;
    bool flat; /* The detector is no cylinder. */
    bool upright;
    bool level;    /* The rays are parallel and across a, and the voxels suit back_level.cl. */
    bool coplanar; /* The rays of each column lie in a plane along a. */
    bool steep;    /* Some ray may have a for its main axis. */
} vxki_view_tables;

/* Uploads `count` views: `views[i]`, or i if that is NULL. `gains` is by view, and may be NULL. */
vxk_status vxki_view_tables_create(vxk_context *ctx, const vxki_cone *cone, const int64_t *views,
                                   int64_t count, const double *gains, vxki_view_tables *tables);

void vxki_view_tables_release(vxki_view_tables *tables);

#endif

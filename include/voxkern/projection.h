/** @file
 *  Projectors between a volume and a stack of projections, from which solvers are built, and the
 *  conversion of raw counts. scan.h gives the conventions.
 *
 *  - They read any pixel type and write VXK_F32, and `dst` may overlap `src`.
 *  - A volume may have any direction matrix. It must lie wholly in front of every source.
 *  - A ray is the whole line through the source and a pixel's centre, so the detector may be a
 *    virtual one inside the volume.
 *  - They queue their work and do not look for NaN, which spreads to what is computed from it,
 *    unless `check_input` is set. */
#ifndef VOXKERN_PROJECTION_H
#define VOXKERN_PROJECTION_H

#include "image.h"
#include "scan.h"

VXK_BEGIN_DECLS

/** Where a volume ends, for Joseph's projector and its adjoint. */
typedef enum vxk_volume_edge {
    /** At its outermost voxel centres, as in RTK. An axis of one voxel is one voxel thick. */
    VXK_EDGE_CLIPPED = 0,
    /** It fades to zeros that lie all round it, as in ASTRA. Every voxel then counts in full, and
     *  the projections of a volume's slabs add up to those of the whole. */
    VXK_EDGE_PADDED = 1
} vxk_volume_edge;

/** Options of the three projectors. */
typedef struct vxk_project_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_project_opts). */
    int32_t accumulate;   /**< Non-zero adds the result to what `dst` holds. */
    /** For each slice of the stack, the index of its view in the scan. Default: all the views, in
     *  order. This and vxk_image_crop() select a subset. */
    const int64_t *views;
    /** Non-zero warns of input that cannot be right: NaN, Hounsfield units, angles in radians,
     *  mismatched units, a volume that no view sees. That takes a pass over `src` and a wait, so a
     *  solver sets it once, if at all. */
    int32_t check_input;
    int32_t edge; /**< A vxk_volume_edge. Default: clipped. vxk_back_project() needs none. */
} vxk_project_opts;

/** Joseph's forward projection: line integrals, in the volume's units times millimetres. A ray is
 *  sampled bilinearly in each plane of voxels across its main axis. Takes one volume of scratch
 * memory.
 *  @param dst The stack. @param src The volume. */
VXK_API vxk_status vxk_forward_project(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                       const vxk_scan *scan, const vxk_project_opts *opts);

/** The transpose of vxk_forward_project(), for solvers that need a matched pair. Like every
 *  operation, it gives the same bits on every run. Takes one volume of scratch memory. It is about
 * as fast as the forward projection if the detector's columns and an axis of the volume run along
 * the rotation axis, and otherwise ten times slower on a GPU.
 *  @param dst The volume. @param src The stack. */
VXK_API vxk_status vxk_forward_project_adjoint(vxk_context *ctx, vxk_image *dst,
                                               const vxk_image *src, const vxk_scan *scan,
                                               const vxk_project_opts *opts);

/** Voxel-driven back projection, which is fast for every geometry:
 *  each voxel gets the sum over the views of the bilinear sample at its shadow, unweighted. Pixels
 *  beyond the detector's edge are 0.
 *  @param dst The volume. @param src The stack. */
VXK_API vxk_status vxk_back_project(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    const vxk_scan *scan, const vxk_project_opts *opts);

/** What a detector reads with no object, and with no beam. A field may have any pixel type, has
 *  the x and y sizes of the projections, and is averaged if it has several slices. */
typedef struct vxk_counts_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_counts_opts). */
    int32_t reserved;      /**< Leave 0. */
    const vxk_image *flat; /**< The counts with no object, dark counts included. */
    const vxk_image *dark; /**< The counts with no beam. */
    double flat_value;     /**< For every pixel, if `flat` is NULL. One of the two is needed. */
    double dark_value;     /**< For every pixel, if `dark` is NULL. */
    /** The ratio is raised to this, so that zero counts stay finite. Default: 1e-6. */
    double least_transmission;
} vxk_counts_opts;

/** dst = -log((src - dark) / (flat - dark)). A dead pixel, whose flat is not above its dark, gives
 *  0. A field that is not finite is VXK_ERR_DATA, and so is a flat that is nearly all dead. It
 * waits for a sample of the pixels, and warns if they are saturated or cannot be counts of that
 * beam.
 *  @param dst VXK_F32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                      const vxk_counts_opts *opts);

VXK_END_DECLS
#endif

/** @file
 *  The geometry of a cone-beam or parallel scan, in RTK's conventions. No function here needs a
 *  device.
 *
 *  The isocentre is the world's origin, and the gantry turns about y. Each view has the frame
 *
 *      (x', y', z') = Rz(-in_plane_angle) Rx(-out_of_plane_angle) Ry(-gantry_angle) (x, y, z)
 *
 *  in which the source is at (source_offset, sid), and the detector's point (u, v) is at
 *  ((u, v) + detector_offset, sid - sdd). Parallel rays run along -z'. If sid and sdd are both
 *  negative, the detector is seen from its other side; RTK writes that when rows run downwards.
 *
 *  Projections are a stack with one view in each z slice. The x and y of the stack's own geometry
 *  give each pixel its (u, v) in millimetres; its z is ignored. */
#ifndef VOXKERN_SCAN_H
#define VOXKERN_SCAN_H

#include "image.h"

VXK_BEGIN_DECLS

/** A list of views. It never changes, so threads may share it. */
typedef struct vxk_scan vxk_scan;

/** The most views in a scan. */
#define VXK_SCAN_MAX_VIEWS (1 << 20)
/** The longest side of a detector, or of a volume that is projected or reconstructed. */
#define VXK_SCAN_MAX_AXIS 32768

/** Where the source and the detector stand. Lengths are millimetres, and angles degrees. */
typedef struct vxk_scan_view {
    double sid; /**< From the source to the isocentre; in a cone beam, of the sign of `sdd`. */
    double sdd; /**< From the source to the detector; 0 for parallel rays. */
    double gantry_angle;
    double out_of_plane_angle;
    double in_plane_angle;
    double detector_offset[2];
    double source_offset[2];
} vxk_scan_view;

/** Options of vxk_scan_create() and vxk_scan_create_orbit(). */
typedef struct vxk_scan_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_scan_opts). */
    int32_t reserved;     /**< Leave 0. */
    /** Above 0 for a cylindrical detector, whose axis runs along y'. It touches the flat one where
     *  x' is 0, and u + detector_offset[0] is the arc from there, so a radius of `sdd` centres it
     * on the source. It needs a cone beam with distances above 0, at most 60 degrees of fan on each
     *  side, and a stack whose x and y each run along u or v. */
    double detector_radius;
    /** The spacing that a stack must have along its x and y, to be used with the scan; it must not
     *  be turned or flipped either. Default: any stack will do. */
    double pixel_pitch[2];
} vxk_scan_opts;

/** Copies `count` views, which must be all cone-beam or all parallel. */
VXK_API vxk_status vxk_scan_create(const vxk_scan_view *views, int64_t count,
                                   const vxk_scan_opts *opts, vxk_scan **scan);

/** A regular orbit: view i is `first`, with i * arc / count degrees added to its gantry angle. */
VXK_API vxk_status vxk_scan_create_orbit(const vxk_scan_view *first, int64_t count, double arc,
                                         const vxk_scan_opts *opts, vxk_scan **scan);

/** A scan from 3 x 4 matrices, each row by row and of any scale, that take the world point
 *  (x, y, z, 1) to (u w, v w, w). The last row is (0, 0, 0, 1) for parallel rays. Skew, unequal
 *  focal lengths and magnified parallel rays are VXK_ERR_UNSUPPORTED, from 5e-5 on.
 *  @param pixels NULL; or the geometry of a stack, if the matrices give its pixel indices. */
VXK_API vxk_status vxk_scan_from_matrices(const double *matrices, int64_t count,
                                          const vxk_geometry *pixels, vxk_scan **scan);

/** What the first of ASTRA's four vectors is. */
typedef enum vxk_scan_vectors {
    VXK_VECTORS_CONE = 0,    /**< The source, as in `cone_vec`. */
    VXK_VECTORS_PARALLEL = 1 /**< The rays' direction, as in `parallel3d_vec`. */
} vxk_scan_vectors;

/** A scan from ASTRA's 12 numbers for each view: that vector, the detector's centre, and the steps
 *  to the next pixel along the stack's x and along its y. ASTRA's (x, y, z) is (x, -z, y) here,
 *  since its gantry turns about z. The stack must be centred on (u, v) = 0, and the
 *  vectors set the scan's `pixel_pitch`. Skew, a pitch that changes, and parallel rays that
 *  are not square to the detector are VXK_ERR_UNSUPPORTED, from 5e-5 on. */
VXK_API vxk_status vxk_scan_from_vectors(const double *vectors, int64_t count,
                                         vxk_scan_vectors kind, vxk_scan **scan);

/** Frees the scan. Queued work is unharmed. */
VXK_API void vxk_scan_release(vxk_scan *scan);

/** The number of views; 0 for NULL. */
VXK_API int64_t vxk_scan_count(const vxk_scan *scan);

/** The views, which last as long as the scan; NULL for NULL. */
VXK_API const vxk_scan_view *vxk_scan_views(const vxk_scan *scan);

/** The radius of a cylindrical detector; 0 for a flat one, and for NULL. */
VXK_API double vxk_scan_detector_radius(const vxk_scan *scan);

/** That of vxk_scan_opts, along `axis` 0 or 1; 0 if there is none, and for NULL. */
VXK_API double vxk_scan_pixel_pitch(const vxk_scan *scan, int32_t axis);

/** The matrix that takes the world point (x, y, z, 1) to (u w, v w, w), scaled as RTK's is. It is
 *  that of a flat detector. */
VXK_API void vxk_scan_view_matrix(const vxk_scan_view *view, double matrix[3][4]);

VXK_END_DECLS
#endif

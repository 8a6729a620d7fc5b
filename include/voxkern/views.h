/** @file
 *  Aligning the views of a multi-view microscope by the beads around the specimen, and matching
 *  two clouds of points. Nothing is random: the same points give the same result. */
#ifndef VOXKERN_VIEWS_H
#define VOXKERN_VIEWS_H

#include "blocks.h"
#include "transform.h"

VXK_BEGIN_DECLS

/** The most views that one alignment takes. */
#define VXK_MAX_VIEWS 256

/** The motion between two views. */
typedef enum vxk_view_model {
    /** Held towards rigid wherever the beads say little. It may stretch by about a tenth. */
    VXK_VIEW_MODEL_AFFINE = 0,
    VXK_VIEW_MODEL_RIGID = 1
} vxk_view_model;

/** The reasons to doubt a match or a view, as bits. A later release may add more. */
typedef enum vxk_view_doubt {
    VXK_VIEW_DOUBT_FEW_POINTS = 1, /**< There are under 6 points to match. */
    VXK_VIEW_DOUBT_NO_MATCH = 2,   /**< Nothing fits better than unrelated points would. */
    VXK_VIEW_DOUBT_AMBIGUOUS = 4,  /**< Different transforms fit, as on a regular lattice. */
    VXK_VIEW_DOUBT_MIRRORED = 8,   /**< Only the mirror image fits. */
    /** The pairs lie in one plane, so they show neither a stretch across it nor a mirror. */
    VXK_VIEW_DOUBT_COPLANAR = 16,
    VXK_VIEW_DOUBT_CALIBRATION = 32, /**< The view matches only with another step along z. */
    VXK_VIEW_DOUBT_DETACHED = 64,    /**< It has links, but none leads to the first view. */
    VXK_VIEW_DOUBT_CONFLICT = 128,   /**< Links disagree, and no majority shows which is wrong. */
    VXK_VIEW_DOUBT_MISFIT = 256,     /**< The model leaves its beads far apart. */
    VXK_VIEW_DOUBT_IMPRECISE = 512   /**< Its uncertainty is over half a voxel. */
} vxk_view_doubt;

/** Options of vxk_match_points(). */
typedef struct vxk_match_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_match_opts). */
    int32_t model;        /**< A vxk_view_model. Default: affine. */
    int32_t mirrored;     /**< Non-zero if one cloud is the other's mirror image. */
    int32_t reserved;     /**< Leave 0. */
    /** How far the points may move, as a root mean square. Default: any distance, and any turn. */
    double search_distance;
} vxk_match_opts;

/** What a match found. */
typedef struct vxk_match_result {
    uint32_t struct_size; /**< Set to sizeof(vxk_match_result) before the call. */
    /** A bitwise or of vxk_view_doubt. With any but COPLANAR there are no pairs. */
    uint32_t doubts;
    vxk_transform transform; /**< From fixed points to moving points; NaN without pairs. */
    int64_t pairs;           /**< How many points have a partner. */
    double residual;         /**< The root mean square distance that is left within the pairs. */
} vxk_match_result;

/** Finds which points of two clouds are the same, and the transform between them. Where the clouds
 *  overlap, about a third of their points must have a partner. Both have one unit along all axes.
 *  It needs no device. A doubtful result is still VXK_OK, with a warning.
 *  @param fixed_points, moving_points x, y, z of each point; at most 2^20 points each.
 *  @param partners Receives for each fixed point the index of its moving point, or -1. May be NULL.
 */
VXK_API vxk_status vxk_match_points(const double *fixed_points, size_t fixed_count,
                                    const double *moving_points, size_t moving_count,
                                    const vxk_match_opts *opts, int64_t *partners,
                                    vxk_match_result *result);

/** One view to align. */
typedef struct vxk_bead_view {
    uint32_t struct_size; /**< Set to sizeof(vxk_bead_view), in every element of an array. */
    /** Non-zero if it is a mirror image of the views without this, as from an opposed camera. */
    int32_t mirrored;
    const char *name;         /**< For messages. Default: "view" and its index. */
    const vxk_source *source; /**< A stack. It is read three times, and need not fit any memory. */
    /** Beads that are known already, as x, y, z in the view's world, the surest first; or NULL.
     *  With them, the source needs only its `desc`. */
    const double *beads;
    size_t bead_count;
    /** The true voxel size, where the source's is missing or wrong; or all 0. Transforms still go
     *  between the worlds of the sources. Lengths are then in this unit. */
    double spacing[3];
    /** A transform as in the result, of which that is then a correction; or NULL. It may mirror. */
    const vxk_transform *start;
} vxk_bead_view;

/** Options of vxk_align_views(). */
typedef struct vxk_align_views_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_align_views_opts). */
    int32_t model;        /**< A vxk_view_model. Default: affine. */
    /** The scale of the beads along x, y, z, in voxels. Default: suited to the voxels' shape; if
     *  the beads prove wider, or a view is not placed, a larger one is tried too. */
    double sigma[3];
    double threshold; /**< How far a bead stands above the noise, in deviations. Default: 5. */
    /** How far beads may lie from where the starts, or else the geometries, put them, in
     *  millimetres. It settles lattices and coplanar beads, and spares the search between tiles
     *  that lie apart. Default: any distance, and any turn. */
    double search_distance;
    const vxk_block_opts *blocks; /**< Memory and devices for the detection, or NULL. */
    vxk_progress_fn progress;     /**< Or NULL. That of `blocks` is not called. */
    void *progress_user;
} vxk_align_views_opts;

/** Where the views lie, and the evidence for it. */
typedef struct vxk_view_alignment vxk_view_alignment;

/** Detects each view's beads, matches every two views, and solves for all views together. Each
 *  doubt about a view is logged as a warning that names it; the result is still VXK_OK.
 *  @param ctx       May be NULL if every view brings its beads.
 *  @param alignment Receives the result, for vxk_view_alignment_release(); NULL after a failure. */
VXK_API vxk_status vxk_align_views(vxk_context *ctx, const vxk_bead_view *views, size_t count,
                                   const vxk_align_views_opts *opts,
                                   vxk_view_alignment **alignment);

/** What became of one view. */
typedef struct vxk_aligned_view {
    uint32_t struct_size; /**< Set to sizeof(vxk_aligned_view) before the call. */
    uint32_t doubts;      /**< A bitwise or of vxk_view_doubt. Never 0 unless it is placed. */
    int32_t placed;       /**< Non-zero if links join it to the first view. */
    int32_t beads;        /**< How many it has. Of more than 16384, the strongest are kept. */
    /** From the first view's world to this one's, as vxk_resample() wants it; NaN if not placed. */
    vxk_transform transform;
    /** The expected error of the transform over the view, as a root mean square in millimetres; NaN
     *  if not placed. It comes from the scatter of the beads and the disagreement of the links, so
     *  an offset that all beads share does not show. */
    double uncertainty;
} vxk_aligned_view;

/** What became of a link. */
typedef enum vxk_view_link_state {
    VXK_VIEW_LINK_USED = 0,
    VXK_VIEW_LINK_DROPPED = 1, /**< It disagrees with the other links. */
    VXK_VIEW_LINK_DETACHED = 2 /**< Its views are not placed. */
} vxk_view_link_state;

/** Two views whose beads match. */
typedef struct vxk_view_link {
    uint32_t struct_size; /**< Set to sizeof(vxk_view_link) before the call. */
    int32_t state;        /**< A vxk_view_link_state. */
    int32_t views[2];     /**< Their indices, the lower first. */
    int64_t pairs;        /**< How many beads they share. */
    /** The root mean square distance within those pairs, in millimetres, under the transforms of
     *  the result; for a detached link, under its own. */
    double residual;
} vxk_view_link;

/** Describes the view at `index`. */
VXK_API vxk_status vxk_view_alignment_view(const vxk_view_alignment *alignment, size_t index,
                                           vxk_aligned_view *view);

/** How many links there are; 0 for NULL. */
VXK_API size_t vxk_view_alignment_link_count(const vxk_view_alignment *alignment);

/** Describes the link at `index`. They are sorted by their views. */
VXK_API vxk_status vxk_view_alignment_link(const vxk_view_alignment *alignment, size_t index,
                                           vxk_view_link *link);

/** Frees a result. */
VXK_API void vxk_view_alignment_release(vxk_view_alignment *alignment);

VXK_END_DECLS
#endif

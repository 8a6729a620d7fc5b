/** @file
 *  Linear registration: a global search, then refinement from coarse to fine, then a verdict. */
#ifndef VOXKERN_REGISTRATION_H
#define VOXKERN_REGISTRATION_H

#include "metric.h"

VXK_BEGIN_DECLS

/** The motion to find. In 2-D it stays within the plane of the images. */
typedef enum vxk_model {
    VXK_MODEL_RIGID = 0,
    VXK_MODEL_SIMILARITY = 1, /**< Rigid, and one scale. */
    VXK_MODEL_AFFINE = 2
} vxk_model;

/** Options of a registration. The defaults follow from the images, and need no tuning. */
typedef struct vxk_register_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_register_opts). */
    int32_t model;        /**< A vxk_model. Default: rigid. */
    int32_t metric;       /**< A vxk_metric_kind. Default: orientation. */
    int32_t padding;      /**< A vxk_padding. Default: zero. */
    double threshold;     /**< For VXK_PADDING_BELOW. */
    /** Of any type, on any grid. Only places where it is not 0 are compared; see vxk_metric_opts.
     */
    const vxk_image *fixed_mask;
    const vxk_image *moving_mask; /**< The same. */

    /** Where to begin; the result is this and a motion of the model. Default: the identity, which
     *  trusts the headers. */
    const vxk_transform *start;
    /** How far from the start to search, in millimetres; negative for not at all. Default: a little
     * over half the diagonal of the smaller image's data. */
    double search_distance;
    /** How far to turn, in degrees; 180 covers all rotations, and negative none. Default: 35. */
    double search_degrees;
    int32_t align_centres; /**< Non-zero first shifts the start to join the centres of the data. */
    int32_t reserved;      /**< Leave 0. */

    /** Of the last level's blur, in millimetres. Default: the larger of the two voxel sizes, or
     *  1/256 of the smaller image if that is more. */
    double finest_sigma;
    uint64_t seed;            /**< For the samples and the search. */
    vxk_progress_fn progress; /**< Or NULL. */
    void *progress_user;
} vxk_register_opts;

/** Whether the search's own evidence supports its result. */
typedef enum vxk_verdict {
    VXK_VERDICT_TRUSTED = 0,     /**< It stands well above every other optimum that was found. */
    VXK_VERDICT_AMBIGUOUS = 1,   /**< Doubtful, for the reasons in the result's `doubts`. */
    VXK_VERDICT_LOW_OVERLAP = 2, /**< Doubtful: it rests on a small part of the images. */
    VXK_VERDICT_UNCHECKED = 3    /**< The search was off, or too narrow to meet another optimum. */
} vxk_verdict;

/** The reasons to doubt a result, as bits. A later release may add more. */
typedef enum vxk_doubt {
    VXK_DOUBT_RIVAL = 1,            /**< A different alignment scores nearly as well. */
    VXK_DOUBT_LOW_OVERLAP = 2,      /**< Under a quarter of the smaller image overlaps the other. */
    VXK_DOUBT_BEYOND_SEARCH = 4,    /**< The result lies outside the search that was asked for. */
    VXK_DOUBT_BETTER_ELSEWHERE = 8, /**< An alignment outside the search scores better. */
    VXK_DOUBT_MIRRORED = 16,        /**< The images fit better with one of them mirrored. */
    VXK_DOUBT_CHANCE = 32,          /**< The edges agree no better than unrelated images' would. */
    VXK_DOUBT_FOLDED = 64           /**< A deformable registration's field folds somewhere. */
} vxk_doubt;

/** What a registration found. */
typedef struct vxk_register_result {
    uint32_t struct_size;    /**< Set to sizeof(vxk_register_result) before the call. */
    int32_t verdict;         /**< A vxk_verdict. */
    vxk_transform transform; /**< From fixed points to moving points. */
    double score;            /**< The metric over the overlap, at the last level. */
    double overlap; /**< The fraction of the smaller image's samples on the other's data. */
    /** The result's score above chance, over that of the best clearly different optimum: at
     *  most 10, and 0 if unchecked. Under 1.15 is ambiguous, and so is under 1.35 where the other
     * evidence is weak. Under 1, the better optimum lies outside the search. */
    double margin;
    int64_t poses_scored;

    uint64_t doubts; /**< A bitwise or of vxk_doubt; 0 unless the verdict is a doubtful one. */
    /** How far the agreement of the edges stands above that at wrong poses nearby, in standard
     *  deviations of the latter. */
    double significance;
    vxk_transform start; /**< Where the search began, after any joining of the centres. */
    /** What the moving image holds where it shows nothing, such as air in CT: the value with which
     *  to fill a resampling of it. */
    double background;
} vxk_register_result;

/** Finds the transform that aligns `moving` with `fixed`, and waits for it. Both are 2-D or both
 *  3-D, of any pixel type. A doubtful result is still VXK_OK: see its verdict.
 *  @return VXK_ERR_DATA for a flat image, an empty mask, or no overlap within the search. */
VXK_API vxk_status vxk_register(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                                const vxk_register_opts *opts, vxk_register_result *result);

/** A fixed image, kept on a device with its blurred levels, for many registrations. */
typedef struct vxk_prepared vxk_prepared;

/** Copies and prepares `fixed`, with the fixed mask, padding, threshold, metric and finest sigma of
 *  `opts`. A further level that some moving image calls for is made then, and kept. */
VXK_API vxk_status vxk_prepared_create(vxk_context *ctx, const vxk_image *fixed,
                                       const vxk_register_opts *opts, vxk_prepared **prepared);

/** Frees it. */
VXK_API void vxk_prepared_release(vxk_prepared *prepared);

/** vxk_register(), with the same result. `fixed_mask` is ignored, and the padding applies to
 *  `moving` alone. Threads that share `prepared` take turns. */
VXK_API vxk_status vxk_register_prepared(vxk_prepared *prepared, const vxk_image *moving,
                                         const vxk_register_opts *opts,
                                         vxk_register_result *result);

/** The transform of `model` that best takes `count` fixed points to their moving points, by least
 *  squares. Each array holds x, y, z for each point. It needs no device.
 *  @return VXK_ERR_DATA if the points are on one line or, for an affine model, in one plane. */
VXK_API vxk_status vxk_transform_fit(vxk_model model, const double *fixed_points,
                                     const double *moving_points, size_t count,
                                     vxk_transform *transform);

/** Makes two float images of one synthetic organ that are aligned as they stand, for trying out
 *  registration: a noisy sweep like ultrasound, which shows only boundaries and is 0 outside a
 *  cone, and a volume like MR. It needs no device.
 *  @param size The voxels along each axis, from 32 to 512. The organ is 64 mm wide at any size. */
VXK_API vxk_status vxk_registration_phantom(int32_t size, uint64_t seed, vxk_image **ultrasound,
                                            vxk_image **mr);

VXK_END_DECLS
#endif

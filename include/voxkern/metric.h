/** @file
 *  How well two images agree under a transform, for many transforms at once. Higher is better.
 *
 *  A metric keeps what it needs of its images, which may then change or go. Threads may share it.
 */
#ifndef VOXKERN_METRIC_H
#define VOXKERN_METRIC_H

#include "transform.h"

VXK_BEGIN_DECLS

/** Samples of a fixed image, and a moving image ready to be looked up, on one device. */
typedef struct vxk_metric vxk_metric;

/** The most samples that a metric can keep. */
#define VXK_MAX_SAMPLES (1 << 26)

/** What is compared. */
typedef enum vxk_metric_kind {
    /** The mean, over all samples kept, of cos^N of the angle between the two gradients. A perfect
     *  match scores 1, and a sample outside the moving image 0. It suits any two modalities that
     *  show the same edges, ultrasound included. */
    VXK_METRIC_ORIENTATION = 0,
    /** Mutual information of the intensities in the overlap, in nats. For MR and CT. */
    VXK_METRIC_MI = 1,
    /** Normalised correlation of the intensities in the overlap, from -1 to 1. For one modality. */
    VXK_METRIC_NCC = 2
} vxk_metric_kind;

/** Which of the strong enough voxels become samples. */
typedef enum vxk_sampling {
    VXK_SAMPLING_RANDOM = 0, /**< Each with the same chance, drawn from the seed. */
    VXK_SAMPLING_GRID = 1,   /**< Those on a regular lattice. */
    VXK_SAMPLING_FULL = 2    /**< All of them. */
} vxk_sampling;

/** Which voxels hold no data, such as the outside of an ultrasound sweep. They do not enter the
 *  blur, and data within two sigmas of them is left out, so the rim is not an edge. NaN and
 *  infinite voxels never hold data. */
typedef enum vxk_padding {
    /** Those that are exactly 0 or a scanner's filler, unless the others are all equal or sparse.
     */
    VXK_PADDING_ZERO = 0,
    VXK_PADDING_NONE = 1, /**< Every finite voxel is data. */
    VXK_PADDING_BELOW = 2 /**< Those below `threshold`. */
} vxk_padding;

/** Options of vxk_metric_create(). */
typedef struct vxk_metric_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_metric_opts). */
    int32_t kind;         /**< A vxk_metric_kind. Default: orientation. */
    /** Of any type, on any grid: only places in the world where it is neither 0 nor NaN are
     *  compared. One of its image's size with the default geometry is applied by index. */
    const vxk_image *fixed_mask;
    const vxk_image *moving_mask; /**< The same. */
    /** Of the blur before the gradient, in millimetres; negative for none. Default: the larger of
     *  the two voxel sizes. */
    double sigma;
    /** The fraction of fixed voxels, those of weakest gradient, that cannot be samples; below 1,
     *  and negative for none. Default: 0.8 for orientation, otherwise none. */
    double percentile;
    double threshold;     /**< For VXK_PADDING_BELOW, in both images' own units. */
    int64_t sample_count; /**< About how many to keep. Default: 32768. */
    uint64_t seed;        /**< For random sampling. */
    int32_t sampling;     /**< A vxk_sampling. Default: random. */
    int32_t padding;      /**< A vxk_padding. Default: zero. */
    int32_t exponent; /**< N, from 1 to 256. An odd one penalises inverted contrast. Default: 2. */
    int32_t bins;     /**< For mutual information, from 2 to 64. Default: 32. */
} vxk_metric_opts;

/** Blurs and differentiates both images and chooses the samples, on the device. Both are 2-D, or
 *  both 3-D, with fewer than 2^31 voxels. A flat image or an empty mask are VXK_ERR_DATA. */
VXK_API vxk_status vxk_metric_create(vxk_context *ctx, const vxk_image *fixed,
                                     const vxk_image *moving, const vxk_metric_opts *opts,
                                     vxk_metric **metric);

/** Frees the metric. */
VXK_API void vxk_metric_release(vxk_metric *metric);

/** Scores `count` affine transforms from fixed to moving points, and waits for the result. A
 *  batch costs little more than one, and a score does not depend on the rest of its batch.
 *  @param overlaps NULL, or receives the fraction of the samples that land on moving data. */
VXK_API vxk_status vxk_metric_evaluate(const vxk_metric *metric, const vxk_transform *transforms,
                                       size_t count, double *scores, double *overlaps);

/** How many samples were kept. */
VXK_API int64_t vxk_metric_sample_count(const vxk_metric *metric);

/** The world x, y, z of each sample, into room for 3 * vxk_metric_sample_count() numbers. */
VXK_API vxk_status vxk_metric_sample_points(const vxk_metric *metric, double *points);

VXK_END_DECLS
#endif

/** @file
 *  Filters, which read any pixel type. All but the median compute in float, and write VXK_F32. A
 *  NaN spreads to every voxel within the filter's radius of it, and no further.
 *
 *  If its images do not fit the device, a filter that has a `_blocks` form runs in blocks by
 *  itself, and waits. Those forms take the arguments of vxk_run_blocks(). */
#ifndef VOXKERN_FILTER_H
#define VOXKERN_FILTER_H

#include "blocks.h"

VXK_BEGIN_DECLS

/** The largest radius of a filter, in voxels. */
#define VXK_MAX_RADIUS 65536

/** What lies beyond the edge of the line `a b c d`. The names are SciPy's. */
typedef enum vxk_border {
    VXK_BORDER_MIRROR = 0,  /**< d c b | a b c d | c b a */
    VXK_BORDER_REFLECT = 1, /**< c b a | a b c d | d c b */
    VXK_BORDER_NEAREST = 2, /**< a a a | a b c d | d d d */
    VXK_BORDER_WRAP = 3,    /**< b c d | a b c d | a b c */
    VXK_BORDER_CONSTANT = 4 /**< k k k | a b c d | k k k */
} vxk_border;

/** The unit of a length. */
typedef enum vxk_units {
    VXK_UNITS_VOXELS = 0,
    VXK_UNITS_WORLD = 1 /**< That of the image's spacing. */
} vxk_units;

/** Options of vxk_gaussian(). */
typedef struct vxk_gaussian_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_gaussian_opts). */
    int32_t border;       /**< A vxk_border. Default: mirror. */
    double sigma[3];      /**< Along x, y, z; 0 skips that axis. A 2-D image ignores z. */
    double border_value;  /**< For VXK_BORDER_CONSTANT. */
    double truncate;      /**< The radius is max(1, round(truncate * sigma)) voxels. Default: 3. */
    int32_t units;        /**< A vxk_units, for sigma. Default: voxels. */
    int32_t reserved;     /**< Leave 0. */
} vxk_gaussian_opts;

/** Gaussian blur, with sampled taps that sum to 1.
 *  @param dst VXK_F32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_gaussian(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxk_gaussian_opts *opts);

/** vxk_gaussian() in blocks. */
VXK_API vxk_status vxk_gaussian_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                                       const vxk_gaussian_opts *opts, const vxk_block_opts *blocks,
                                       vxk_block_plan *plan);

/** Options of vxk_convolve(). */
typedef struct vxk_convolve_opts {
    uint32_t struct_size;  /**< Set to sizeof(vxk_convolve_opts). */
    int32_t border;        /**< A vxk_border. Default: mirror. */
    const double *taps[3]; /**< Along x, y, z; NULL skips that axis. */
    size_t tap_count[3];   /**< Odd, and at most 2 * VXK_MAX_RADIUS + 1; 0 for NULL taps. */
    double border_value;   /**< For VXK_BORDER_CONSTANT. The image is padded once, on all sides. */
} vxk_convolve_opts;

/** Separable convolution: along each axis, the response to an impulse is the taps in their order,
 *  with the middle one on the impulse. Reverse them to correlate.
 *  @param dst VXK_F32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_convolve(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                const vxk_convolve_opts *opts);

/** vxk_convolve() in blocks. */
VXK_API vxk_status vxk_convolve_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                                       const vxk_convolve_opts *opts, const vxk_block_opts *blocks,
                                       vxk_block_plan *plan);

/** The most voxels in the window of a median. */
#define VXK_MAX_MEDIAN_WINDOW 65536

/** Options of vxk_box_filter() and vxk_median_filter(). */
typedef struct vxk_window_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_window_opts). */
    int32_t border;       /**< A vxk_border. Default: mirror. */
    /** Voxels along x, y, z; 0 means 1. A 2-D image ignores z. As in SciPy, an even window reaches
     *  one voxel further back than ahead. */
    int32_t size[3];
    int32_t reserved;    /**< Leave 0. */
    double border_value; /**< For VXK_BORDER_CONSTANT. */
} vxk_window_opts;

/** The mean of the window about each voxel. A NaN or an infinity spoils size / 2 voxels on
 *  both sides, which for an even size is one more than its windows.
 *  @param dst VXK_F32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_box_filter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                  const vxk_window_opts *opts);

/** vxk_box_filter() in blocks. */
VXK_API vxk_status vxk_box_filter_blocks(vxk_context *ctx, const vxk_sink *dst,
                                         const vxk_source *src, const vxk_window_opts *opts,
                                         const vxk_block_opts *blocks, vxk_block_plan *plan);

/** The median of the window about each voxel, exactly: of an even count, the greater of the middle
 *  two. A window that holds a NaN gives NaN. `border_value` is converted as by vxk_copy().
 *  @param dst Of the type and size of `src`. May be `src` itself. */
VXK_API vxk_status vxk_median_filter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                     const vxk_window_opts *opts);

/** vxk_median_filter() in blocks. */
VXK_API vxk_status vxk_median_filter_blocks(vxk_context *ctx, const vxk_sink *dst,
                                            const vxk_source *src, const vxk_window_opts *opts,
                                            const vxk_block_opts *blocks, vxk_block_plan *plan);

/** Options of vxk_dog(). */
typedef struct vxk_dog_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_dog_opts). */
    int32_t border;       /**< A vxk_border. Default: mirror. */
    double sigma[3];      /**< The narrow blur; 0 skips that axis. A 2-D image ignores z. */
    double ratio;         /**< Wide sigma / narrow sigma, above 1. Default: 2^(1/4). */
    /** The blur that the image has already, in voxels and capped at sigma. A blur of s is then done
     *  with sqrt(s^2 - image_sigma^2). Default: none. */
    double image_sigma[3];
    double border_value; /**< For VXK_BORDER_CONSTANT. */
    int32_t units;       /**< A vxk_units, for `sigma`. Default: voxels. */
    int32_t reserved;    /**< Leave 0. */
} vxk_dog_opts;

/** Difference of Gaussians: (narrow blur - wide blur) / (ratio - 1). A bright blob is positive.
 *  @param dst VXK_F32, sized like `src`. May be `src` itself. */
VXK_API vxk_status vxk_dog(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxk_dog_opts *opts);

/** vxk_dog() in blocks. */
VXK_API vxk_status vxk_dog_blocks(vxk_context *ctx, const vxk_sink *dst, const vxk_source *src,
                                  const vxk_dog_opts *opts, const vxk_block_opts *blocks,
                                  vxk_block_plan *plan);

/** For cutting the volume `desc` into chunks yourself: how many voxels vxk_gaussian() needs on each
 *  side of a core. A halo as long as its axis means that the axis cannot be cut. Needs no device.
 */
VXK_API vxk_status vxk_gaussian_halo(const vxk_image_desc *desc, const vxk_gaussian_opts *opts,
                                     int64_t halo[3]);

/** The same for vxk_dog(). Detection has vxk_detect_halo(). */
VXK_API vxk_status vxk_dog_halo(const vxk_image_desc *desc, const vxk_dog_opts *opts,
                                int64_t halo[3]);

/** Options of vxk_gradient(). */
typedef struct vxk_gradient_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_gradient_opts). */
    int32_t border;       /**< A vxk_border, for the blur. Default: mirror. */
    double sigma;         /**< Of the blur, in millimetres; 0 for none. */
    double border_value;  /**< For VXK_BORDER_CONSTANT. */
} vxk_gradient_opts;

/** The gradient in world space, per millimetre: a Gaussian blur along every axis, then central
 *  differences (one-sided on the faces), mapped through the spacing and direction of `src`.
 *  @param dst The world's x, y and z components: VXK_F32, sized like `src`, and apart from each
 *             other. A NULL one is skipped. */
VXK_API vxk_status vxk_gradient(vxk_context *ctx, vxk_image *const dst[3], const vxk_image *src,
                                const vxk_gradient_opts *opts);

VXK_END_DECLS
#endif

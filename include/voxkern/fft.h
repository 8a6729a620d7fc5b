/** @file
 *  Fourier transforms of any size, products of spectra, and shifts by cross-correlation. These are
 *  in a library of their own: link voxkern_fft. voxkern.h does not include this header.
 *
 *  A complex image is a VXK_F32 image twice as wide, whose rows hold each real part before its
 *  imaginary part. Spectra are laid out and scaled as NumPy's: frequency 0 comes first, and only
 *  the inverse divides by the number of voxels. Inputs may have any pixel type, and are rounded to
 *  float. Any image may be a crop, and outputs may overlap inputs. Geometry is ignored. */
#ifndef VOXKERN_FFT_H
#define VOXKERN_FFT_H

#include "image.h"

VXK_BEGIN_DECLS

/** The transforms of one context. It keeps the plans of the sizes that it met last, so keep it for
 *  as long as there is more to transform. Threads may share it.
 *
 *  The first call at a size compiles kernels or loads them from the disk cache, tries them on a
 *  signal whose spectrum is known, and waits for that. The trial takes as much scratch memory as
 *  the input and the output. Later calls only queue work. */
typedef struct vxk_fft vxk_fft;

/** The longest axis that can be transformed, in voxels. */
#define VXK_FFT_MAX_LENGTH (INT64_C(1) << 26)

/** Makes one that has no plans yet. */
VXK_API vxk_status vxk_fft_create(vxk_context *ctx, vxk_fft **fft);

/** Waits for the context's queued work, and frees the plans. */
VXK_API void vxk_fft_release(vxk_fft *fft);

/** Flags for a set of axes. */
typedef enum vxk_fft_axis {
    VXK_FFT_X = 1,
    VXK_FFT_Y = 2,
    VXK_FFT_Z = 4
} vxk_fft_axis;

/** Options of the four transforms. */
typedef struct vxk_fft_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_fft_opts). */
    /** The axes to transform, as a bitwise or of vxk_fft_axis. The others count a batch:
     *  VXK_FFT_X transforms each row by itself. Default: all. */
    uint32_t axes;
} vxk_fft_opts;

/** The transform of a complex image: dst[k] is the sum of src[j] exp(-2 pi i j k / n).
 *  @param dst Complex, sized like `src`. If it is twice as wide, `src` is taken as real. */
VXK_API vxk_status vxk_fftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src,
                            const vxk_fft_opts *opts);

/** The inverse of vxk_fftn(). */
VXK_API vxk_status vxk_ifftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src,
                             const vxk_fft_opts *opts);

/** The transform of a real image, without the negative frequencies along x. The axes must
 *  include x.
 *  @param dst Complex: 2 * (nx / 2 + 1) floats wide, and as long as `src` along y and z. */
VXK_API vxk_status vxk_rfftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src,
                             const vxk_fft_opts *opts);

/** The inverse of vxk_rfftn(), which leaves `src` as it is. The width of `dst` tells an odd length
 *  from an even one. As in NumPy, what no real image could have given is dropped.
 *  @param dst VXK_F32. */
VXK_API vxk_status vxk_irfftn(vxk_fft *fft, vxk_image *dst, const vxk_image *src,
                              const vxk_fft_opts *opts);

/** The least length from `length` on that has no prime factor above 7. Such lengths transform
 *  fastest, so pad to one where there is a choice. 0 if `length` is not from 1 to
 *  VXK_FFT_MAX_LENGTH. */
VXK_API int64_t vxk_fft_fast_length(int64_t length);

/** Options of vxk_multiply_spectra(). */
typedef struct vxk_multiply_spectra_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_multiply_spectra_opts). */
    int32_t conjugate;    /**< Non-zero takes the conjugate of `b`, which correlates. */
    int32_t b_is_real;    /**< Non-zero if `b` has one float for a number, as weights do. */
} vxk_multiply_spectra_opts;

/** The product of complex images. That of two spectra is the spectrum of the circular convolution.
 *  @param dst Complex, sized like `a`.
 *  @param b   As many numbers as `a` along each axis; or one, which then repeats, so that one
 *             filter serves a whole batch. */
VXK_API vxk_status vxk_multiply_spectra(vxk_fft *fft, vxk_image *dst, const vxk_image *a,
                                        const vxk_image *b, const vxk_multiply_spectra_opts *opts);

/** Options of vxk_cross_correlate(). Lengths are in voxels. */
typedef struct vxk_cross_correlate_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_cross_correlate_opts). */
    /** VXK_FFT_X compares rows, and VXK_FFT_X | VXK_FFT_Y slices. Default: all, for one shift. */
    uint32_t axes;
    double max_shift[3]; /**< How far to search along x, y, z. Default: half the length. */
    double sigma;        /**< Of a blur of both images, against noise. Default: 1; below 0, none. */
    /** Non-zero if what leaves at one face comes back at the other. Otherwise only the overlap of
     *  the two images is compared. */
    int32_t periodic;
    int32_t reserved; /**< Leave 0. */
} vxk_cross_correlate_opts;

/** How far an image has moved. */
typedef struct vxk_shift {
    double shift[3];    /**< Along x, y, z, in voxels: fixed(p) matches moving(p + shift). */
    double correlation; /**< Of the blurred images at that shift: 1 for a perfect match. */
    /** 1 - (the next highest peak of the correlation) / (the highest): 1 if there is no other, and
     *  near 0 if another shift fits as well. */
    double distinctness;
    /** Non-zero if the shift should not be trusted: the peak is not distinct, or no higher than
     *  chance makes, or a ridge, or beyond `max_shift`; or an image is flat. */
    int32_t doubtful;
    int32_t reserved; /**< 0. */
} vxk_shift;

/** Finds the translation between real images, to a fraction of a voxel, and waits for it. Their
 *  brightness and contrast may differ. An axis that is compared must have the length 1, or at
 *  least 4.
 *  @param fixed  Sized like `moving`; or one row or slice, to compare with each of a batch.
 *  @param shifts One for each row or slice of a batch, in their order.
 *  @param count  The number of those.
 *  @return VXK_ERR_DATA if a pixel is not finite. */
VXK_API vxk_status vxk_cross_correlate(vxk_fft *fft, const vxk_image *fixed,
                                       const vxk_image *moving,
                                       const vxk_cross_correlate_opts *opts, vxk_shift *shifts,
                                       size_t count);

VXK_END_DECLS
#endif

/** @file
 *  Aligning the frames of a cryo-EM movie, and adding them up. Link voxkern_fft. voxkern.h does not
 *  include this header, and io/movies.h has the files.
 *
 *  A movie is an image of any type whose slices are the frames. Frame t is aligned as
 *  aligned(x, y) = frame(x - sx, y - sy), in unbinned pixels, and the first frame stays where it
 *  is. The shift (sx, sy) is RELION's model: that of the whole frame, plus a polynomial. */
#ifndef VOXKERN_MOVIE_H
#define VOXKERN_MOVIE_H

#include "image.h"

VXK_BEGIN_DECLS

/** The least width and height of a frame. */
#define VXK_MIN_MOVIE_SIDE 64
/** The greatest. */
#define VXK_MAX_MOVIE_SIDE 32768
/** The most frames. */
#define VXK_MAX_MOVIE_FRAMES 4096
/** The most patches along an axis. */
#define VXK_MAX_MOVIE_PATCHES 32

/** How a specimen moves. */
typedef struct vxk_movie_motion {
    int64_t size[3];      /**< The movie's width, height and frames. */
    const double *shifts; /**< Of each whole frame: x, then y. */
    /** Adds local[a][i][n] * term i * t^(n + 1) to the shift along axis a of frame t, from 0. The
     *  terms are 1, X, X^2, Y, Y^2 and X Y, with X = x / width - 0.5 and Y = y / height - 0.5. */
    double local[2][6][3];
} vxk_movie_motion;

/** What must be done to a gain or dark reference for it to lie like the movie. A flip along x
 *  reverses each row. A quarter turn is NumPy's rot90, which moves the last column to row 0. */
typedef enum vxk_orientation {
    VXK_ORIENTATION_FIND = 0, /**< The one that fits the movie; as stored if none stands out. */
    VXK_ORIENTATION_AS_STORED = 1,
    VXK_ORIENTATION_FLIP_X = 2,
    VXK_ORIENTATION_FLIP_Y = 3,
    VXK_ORIENTATION_TURN_180 = 4,
    VXK_ORIENTATION_TRANSPOSE = 5,
    VXK_ORIENTATION_TURN_90 = 6,
    VXK_ORIENTATION_TURN_270 = 7,
    VXK_ORIENTATION_ANTITRANSPOSE = 8 /**< Transposed, and then turned by 180 degrees. */
} vxk_orientation;

/** "find", "as-stored", "flip-x", "flip-y", "turn-180", "transpose", "turn-90", "turn-270",
 *  "antitranspose", or "unknown". */
VXK_API const char *vxk_orientation_name(vxk_orientation orientation);

/** How a gain reference corrects a frame. */
typedef enum vxk_gain_use {
    VXK_GAIN_FIND = 0, /**< The one that fits the movie; it multiplies if neither stands out. */
    VXK_GAIN_MULTIPLIES = 1,
    VXK_GAIN_DIVIDES = 2
} vxk_gain_use;

/** Options of vxk_movie_job_create(). Lengths are angstroms. A default that is a length counts
 *  pixels instead, where those are larger than an angstrom. */
typedef struct vxk_movie_opts {
    uint32_t struct_size; /**< Set to sizeof(vxk_movie_opts). */
    int32_t gain_use;     /**< A vxk_gain_use. */
    /** A frame is (raw - dark) * gain. Both are 2-D, and are copied. Pixels whose gain is not above
     *  0 are repaired, as are those that are not finite. Default: none. */
    const vxk_image *gain;
    const vxk_image *dark;
    int32_t gain_orientation; /**< A vxk_orientation. */
    int32_t dark_orientation; /**< The same for `dark`. */
    int32_t keep_hot_pixels;  /**< Non-zero leaves hot and dead pixels as they are. */
    /** Non-zero reverses the order of the corrected frames' rows, as RELION does with TIFF movies.
     *  The sums, the motion and the hot pixels are then all reversed. */
    int32_t flip_rows;
    /** Non-zero promises that the corrected frames have no fixed pattern, so that a specimen which
     *  hardly moves is not doubted. */
    int32_t no_fixed_pattern;
    int32_t reserved; /**< Must be 0. */

    /** Default: the movie's spacing, if that is from 0.01 to 100 angstroms. Without either, a pixel
     *  counts as 1, with a warning; `dose`, `b_factor` and `max_shift` are then refused. */
    double pixel_size;
    /** Along x and y. 1 x 1 leaves out local motion. Default: 5 along the shorter side, or fewer if
     *  they would be under 160 angstroms. */
    int32_t patches[2];
    /** Cross-spectra are weighted by exp(-b_factor k^2 / 2), with k in cycles per angstrom.
     *  Default: 150 square angstroms, or more where the specimen has no such detail. */
    double b_factor;
    double max_shift; /**< Of a frame from the mean of all. Default: 100. At most 1/4 of a side. */

    double dose;      /**< Electrons per square angstrom per frame. Default: no weighted sum. */
    double kilovolts; /**< From 60 to 400, for the weighted sum. Default: 300. */
    double binning;   /**< Of the sums, by Fourier cropping to even sizes. Default: 1, none. */

    vxk_progress_fn progress; /**< Of each vxk_movie_job_run(). */
    void *progress_user;
} vxk_movie_opts;

/** What vxk_movie_job_run() gives. The pointers last until the job's next run or its release; to
 *  keep an image, retain it. */
typedef struct vxk_movie_result {
    uint32_t struct_size; /**< Set to sizeof(vxk_movie_result) before the call. */
    int32_t has_local;    /**< 0 if local motion was not asked for, or the patches disagree. */
    /** Why the alignment should not be trusted, or NULL if it should. */
    const char *doubt;
    const vxk_image *sum; /**< Of the aligned frames, as VXK_F32. Binning keeps its mean. */
    /** The sum of q F over the root of the sum of q^2, where F is an aligned frame's spectrum, and
     *  q is Grant and Grigorieff's weight. NULL without a dose. */
    const vxk_image *weighted_sum;
    vxk_movie_motion motion; /**< Exactly what was applied. */
    /** The root mean square error that noise is expected to leave in the motion, in pixels. */
    double error;
    double pixel_size; /**< Of the movie; 0 if it is not known. */
    double binning;    /**< This and the next two are the options, with their defaults. */
    double dose;
    double kilovolts;
    /** For each frame, 0 if it is left out: nearly blank, or with a tenth of its pixels not finite.
     */
    const uint8_t *frames_used;
    const int32_t *hot_pixels; /**< The x and y of each that was found and repaired, by rows. */
    int64_t hot_pixel_count;
    int32_t patches[2];       /**< Those that were measured, along x and y. */
    int32_t patches_agreeing; /**< How many of them follow `motion`. */
    int32_t gain_use;         /**< This and the next two are as applied; 0 with no reference. */
    int32_t gain_orientation;
    int32_t dark_orientation;
    int32_t flip_rows; /**< As in the options. */
    int32_t reserved;  /**< 0. */
} vxk_movie_result;

/** The settings, references and kernels for any number of movies, which may differ in size. One
 *  thread at a time may use it. */
typedef struct vxk_movie_job vxk_movie_job;

/** Checks the options. */
VXK_API vxk_status vxk_movie_job_create(vxk_context *ctx, const vxk_movie_opts *opts,
                                        vxk_movie_job **job);

/** Corrects the frames, measures their motion, interpolates each once, and adds them up. The sums
 *  may still be queued when it returns. A movie that is too large for the device passes through it
 *  frame by frame. Whatever is found, guessed or left out gets a warning in the log. After a
 *  failure, the job can go on to the next movie.
 *  @return VXK_OK even if the result is in doubt; VXK_ERR_ARG if the movie has one frame, or a
 *          reference has another size; VXK_ERR_DATA if fewer than two frames can be used. */
VXK_API vxk_status vxk_movie_job_run(vxk_movie_job *job, const vxk_image *movie,
                                     vxk_movie_result *result);

/** Frees the job. */
VXK_API void vxk_movie_job_release(vxk_movie_job *job);

/** Fills `movie` with counts of ring-shaped particles on a grainy film, which `motion` aligns. The
 *  scene is a formula, so no interpolation is involved. For trials and benchmarks.
 *  @param movie     Of `motion`'s size, and of any type.
 *  @param electrons The mean count of a pixel in a frame; above 0, and at most 32. */
VXK_API vxk_status vxk_simulate_movie(vxk_context *ctx, vxk_image *movie,
                                      const vxk_movie_motion *motion, double electrons,
                                      uint64_t seed);

VXK_END_DECLS
#endif

/* What the steps of a movie's alignment share. From here on, lengths are unbinned pixels. */
#ifndef VXKI_MOVIE_JOB_H
#define VXKI_MOVIE_JOB_H

#include "fft/workspace.h"
#include "kernels_cl/movie/plan.h"

#include <math.h>
#include <voxkern/arithmetic.h>
#include <voxkern/movie.h>
#include <voxkern/reduce.h>

enum {
    VXKI_DOUBT_BYTES = 400
};

struct vxk_movie_job {
    vxk_context *ctx;
    vxk_fft *fft;
    vxk_movie_opts opts;
    vxk_image *gain, *dark; /* As stored, in floats; or NULL. */
    vxk_image_desc compiled_for;

    /* What the latest result points to. */
    vxk_image *sum, *weighted_sum;
    double *shifts;
    uint8_t *frames_used;
    int32_t *hot_pixels;
    char doubt[VXKI_DOUBT_BYTES];
};

/* One movie on its way through a job. */
typedef struct vxki_movie {
    vxk_movie_job *job;
    vxk_context *ctx;
    vxk_movie_result result;

    vxk_image *raw;
    vxk_image_desc desc;
    vxk_mapping on_host; /* Of `raw`, if it is too large for the device. */

    double pixel; /* In angstroms; 1 if it is not known. */
    double unit;  /* What the defaults count: an angstrom, or else one pixel. */
    double b_factor, max_shift;

    int frames;        /* That are used. */
    int *times;        /* Their numbers in the movie. */
    double *shifts;    /* Their x and y. */
    double *exposures; /* Their mean counts over that of all, or 1 if they are no counts. */

    vxk_image *dark; /* Turned like the movie; or NULL. */
    vxk_image *gain; /* The same, and always there. It multiplies, and NaN asks for a repair. */
    double mean, deviation; /* Of a corrected frame. */
} vxki_movie;

/* The frames that are used, corrected and binned. */
typedef struct vxki_binned {
    vxk_image *frames;
    vxk_image *pattern; /* Their mean. */
    int bin;
    double blur; /* The B factor by which binning has damped their cross-spectra. */
} vxki_binned;

static inline bool vxki_movie_minds_pattern(const vxki_movie *movie)
{
    /* Fewer frames cannot tell specimen, pattern and noise apart. */
    return movie->frames >= 4 && !movie->job->opts.no_fixed_pattern;
}

/* job.c */

/* Records why the result is in doubt, unless there is an earlier reason. */
void vxki_movie_doubt(vxki_movie *movie, const char *format, ...) VXK_PRINTF(2, 3);

/* The same for `count` frames that match nothing. `first` counts those that are used. */
void vxki_movie_doubt_frames(vxki_movie *movie, int count, int first);

/* ahead.c */

/* Compiles what the steps are likely to need, unless the job's last movie was like this one. */
vxk_status vxki_movie_compile_ahead(const vxki_movie *movie, int bin);

/* images.c */

/* An unwritten float image. */
vxk_status vxki_movie_image(int64_t width, int64_t height, int64_t slices, vxk_image **image);

/* A row of `count` numbers that passes between host and device. NULL leaves it unwritten. */
vxk_status vxki_movie_table(vxk_context *ctx, vxk_type type, int64_t count, const void *numbers,
                            vxk_image **table);

/* A view of `count` slices. */
vxk_status vxki_movie_slices(const vxk_image *image, int64_t first, int64_t count,
                             vxk_image **slices);

/* frames.c */

/* The type in which the kernels read a movie's frames. */
static inline vxk_type vxki_movie_read_type(const vxki_movie *movie)
{
    return movie->desc.type <= RAW_I16 ? (vxk_type)movie->desc.type : VXK_F32;
}

/* Chooses the frames to use, and adds those up as they are. */
vxk_status vxki_movie_survey(vxki_movie *movie, vxk_image **raw_sum);

/* Corrects and repairs the movie's frame number `time`. */
vxk_status vxki_movie_correct(vxki_movie *movie, int time, vxk_image *dst);

/* Bins the corrected frames by `factor`; or, unless it is NULL, those of `finer`. */
vxk_status vxki_movie_bin(vxki_movie *movie, const vxki_binned *finer, int factor,
                          vxki_binned *binned);
void vxki_binned_clear(vxki_binned *binned);

/* references.c */

/* Fails unless the reference can be turned to the movie's size. */
vxk_status vxki_movie_check_reference(const vxki_movie *movie, const char *role,
                                      const vxk_image *reference, int32_t orientation);

/* Sets the movie's dark and gain, and corrects `sum` with them. */
vxk_status vxki_movie_turn_references(vxki_movie *movie, vxk_image *sum);

/* defects.c */

/* Marks the hot and dead pixels of the corrected sum in the movie's gain, and lists them. */
vxk_status vxki_movie_find_defects(vxki_movie *movie, const vxk_image *sum,
                                   const vxk_statistics *of_sum);

/* search.c */

typedef struct vxki_found {
    bool is_specimen; /* Otherwise the shifts are 0. */
    bool was_parted;  /* From the fixed pattern, which was taken off. */
} vxki_found;

/* The binning at which it looks at frames that were binned by `bin`. */
int vxki_movie_search_bin(const vxki_movie *movie, int bin);

/* Finds the shifts of whole frames, to about a pixel. */
vxk_status vxki_movie_search(vxki_movie *movie, const vxki_binned *binned, vxki_found *found);

/* layout.c */

/* Sets the result's `patches`, or fails if they would be too small. */
vxk_status vxki_movie_count_patches(vxki_movie *movie, int bin);

/* Of their cuts, in binned pixels. */
int vxki_movie_patch_length(const vxki_movie *movie, int bin, int axis);

/* refine.c */

/* Refines the shifts, and finds the local motion.  */
vxk_status vxki_movie_refine(vxki_movie *movie, const vxki_binned *binned, bool was_parted);

/* sums.c */

/* Undoes the motion of frame `time`. */
vxk_status vxki_movie_warp(vxk_context *ctx, const vxk_movie_motion *motion, int time,
                           vxk_image *dst, const vxk_image *src);

/* Of a side of the sums. */
int64_t vxki_binned_length(int64_t length, double binning);

/* Makes the job's sums, by the result's motion. */
vxk_status vxki_movie_sum(vxki_movie *movie);

/* The factors of the six terms in the shift of frame `time` along `axis`. */
static inline void vxki_motion_terms(const vxk_movie_motion *motion, int64_t time, int axis,
                                     double terms[6])
{
    const double t = (double)time;
    for (int i = 0; i < 6; i++) {
        const double *powers = motion->local[axis][i];
        terms[i] = t * (powers[0] + t * (powers[1] + t * powers[2]));
    }
    terms[0] += motion->shifts[2 * time + axis];
}

#endif

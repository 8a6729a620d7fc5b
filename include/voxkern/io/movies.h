/** @file
 *  The files of movie.h: movies, RELION's motion files, and plain tables of shifts. */
#ifndef VOXKERN_IO_MOVIES_H
#define VOXKERN_IO_MOVIES_H

#include "../movie.h"
#include "images.h"

VXK_BEGIN_DECLS

/** vxk_read_image() that gives a movie's frames as slices, whether the file calls them slices or
 *  times. Rows stay in the file's order. */
VXK_API vxk_status vxk_read_movie(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                                  vxk_image **movie);

/** Options of vxk_write_relion_motion(): what RELION needs to go back to the frames. */
typedef struct vxk_relion_motion_opts {
    uint32_t struct_size;   /**< Set to sizeof(vxk_relion_motion_opts). */
    uint32_t reserved;      /**< Must be 0. */
    const char *movie_path; /**< Default: none is written. */
    /** RELION multiplies by a gain as it lies. One that would have to be turned or to divide is
     *  left out, with a warning. */
    const char *gain_path;
    double pre_exposure; /**< Electrons per square angstrom before the first frame. */
} vxk_relion_motion_opts;

/** Writes a micrograph's STAR file, with the shifts, the polynomial and the hot pixels. It warns if
 *  the rows of the result do not run as RELION will read those of `movie_path`. */
VXK_API vxk_status vxk_write_relion_motion(const char *path, const vxk_movie_result *result,
                                           const vxk_relion_motion_opts *opts);

/** Reads a table with a row for each frame: x and y, or the frame's number and then those. It may
 *  have a header, whose names x and y then choose the columns. A row that starts with # is skipped.
 *  @param shifts Gets x and y for each of `frames`.
 *  @return VXK_ERR_FORMAT if it has another number of rows, or other text. */
VXK_API vxk_status vxk_read_shifts(const char *path, double *shifts, size_t frames);

VXK_END_DECLS
#endif

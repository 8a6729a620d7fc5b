/* The parts of `voxkern align-movie`, and the motion that its simulations have. */
#ifndef VOXKERN_TOOL_MOVIE_MOVIE_H
#define VOXKERN_TOOL_MOVIE_MOVIE_H

#include "command.h"

#include <pthread.h>
#include <voxkern/movie.h>

/* flags.c: those that become vxk_movie_opts, and the paths of the references. */
extern struct poptOption movie_options[];
extern char *movie_gain_path, *movie_dark_path;
bool movie_parse_flags(vxk_movie_opts *opts);

/* ahead.c: a movie that is read on a thread of its own. */
typedef struct movie_reading {
    vxk_context *ctx;
    const char *path;
    pthread_t thread;
    bool has_thread;
    vxk_status status;
    char message[1024];
    vxk_image *movie;
} movie_reading;

void movie_start_reading(movie_reading *reading, vxk_context *ctx, const char *path);

/* Waits, and hands the movie over. */
vxk_status movie_finish_reading(movie_reading *reading, vxk_image **movie);

/* picture.c */
vxk_status movie_write_picture(const char *path, const vxk_movie_result *result);

/* print.c */
json_t *movie_as_json(const char *path, const vxk_movie_result *result);
void movie_print_summary(const char *path, const vxk_movie_result *result);

/* motion.c */

/* The whole shift of frame `time` at (x, y), which run from -0.5 to 0.5. */
void movie_shift_at(const vxk_movie_motion *motion, int64_t time, double x, double y,
                    double shift[2]);

/* A drift of about 12 pixels that slows down, with jitter, and a doming of about 1.5 at the edges.
 * `shifts` has room for every frame of `motion`'s size. */
void movie_make_motion(vxk_movie_motion *motion, double *shifts);

/* The root mean square of the difference of two motions, less each point's mean over time. */
double movie_motion_distance(const vxk_movie_motion *a, const vxk_movie_motion *b);

#endif

/* The volumes of a command's input, one at a time: the chosen one, or with --all-frames every one.
 * Each output becomes a series of as many.
 *
 *     tool_volumes in = {0};
 *     TRY(tool_volumes_open(&in, path, NULL));
 *     while (tool_volumes_next(&in))
 *         TRY(process(&in));            // Reads in.reader, and calls tool_volumes_write().
 * done:
 *     st = tool_volumes_finish(&in, st);
 */
#ifndef VOXKERN_TOOL_INPUTS_VOLUMES_H
#define VOXKERN_TOOL_INPUTS_VOLUMES_H

#include "choices.h"

typedef struct tool_volumes {
    vxk_reader *reader; /* On the present volume. */
    vxk_series_desc series;
    int64_t frame, channel; /* Of the present volume, within `series`. */
    int64_t begun;          /* How many volumes have been. */
    struct tool_series_output *outputs;
} tool_volumes;

/* Finish it either way. `opts` start from tool_read_options(path), for which NULL stands. */
vxk_status tool_volumes_open(tool_volumes *volumes, const char *path, const vxk_read_opts *opts);

/* Turns to the next volume, if there is one. A progress bar then spans them all. */
bool tool_volumes_next(tool_volumes *volumes);

/* The writer of `path`, to be given the present volume's result. The first call makes it. */
vxk_status tool_volumes_writer(tool_volumes *volumes, const char *path, const vxk_image_desc *desc,
                               const vxk_write_opts *opts, vxk_writer **writer);

/* Gives that writer a whole image. */
vxk_status tool_volumes_write(tool_volumes *volumes, const char *path, const vxk_image *image,
                              const vxk_write_opts *opts);

/* Puts the outputs in place if `st` is VXK_OK, and else adds the volume to its message. Frees
 * everything, and returns the outcome. */
vxk_status tool_volumes_finish(tool_volumes *volumes, vxk_status st);

#endif

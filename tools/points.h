/* Mapping a file of points, for `transform` and `field`. */
#ifndef VOXKERN_TOOL_POINTS_H
#define VOXKERN_TOOL_POINTS_H

#include "command.h"

typedef struct tool_points_job {
    const char *input;
    const char *output; /* Or NULL, to print a table. */
    bool ras;           /* The axes of tables, and of what is printed. */
    bool starts_in_fixed;
    const vxk_image_desc *fixed, *moving; /* For points in voxels; or NULL. */
    vxk_status (*move)(const void *user, vxk_points *points);
    const void *user;
    json_t *report; /* If not NULL, this gains "axes" and "points", and no table is printed. */
} tool_points_job;

vxk_status tool_map_points(const tool_points_job *job);

#endif

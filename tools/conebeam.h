/* What the cone-beam commands share: the flags of the scan, the output's grid and the input. */
#ifndef VOXKERN_TOOL_CONEBEAM_H
#define VOXKERN_TOOL_CONEBEAM_H

#include "inputs/volumes.h"

typedef struct tool_scan {
    vxk_scan *scan;      /* NULL without --geometry. */
    vxk_image_desc grid; /* Of the output. */
    double pixel[3];
    vxk_image *flat, *dark;
    vxk_counts_opts counts;
    bool has_counts;
} tool_scan;

/* For POPT_ARG_INCLUDE_TABLE: the first for every command, the second if it reads projections. */
extern struct poptOption tool_grid_options[], tool_projection_options[];

/* The value of a POPT_ARG_ARGV flag, or NULL. A second value is a usage error that ends in
 * `advice`. */
bool tool_take_one(const char *flag, char **given, const char *advice, const char **value);

/* Takes in the flags, or prints a usage error. */
bool tool_scan_parse(tool_scan *s, bool needs_geometry);

/* Checks the output's path, and reads the files that the flags name. With `makes_stack`, the grid
 * gets a slice for each view, if there is a scan. Close it either way. */
vxk_status tool_scan_open(tool_scan *s, const char *output, bool makes_stack);

/* Applies --pixel, --centre and the pitch of ASTRA's vectors to the description of the projections.
 */
void tool_scan_place(const tool_scan *s, vxk_image_desc *projections);

void tool_scan_close(tool_scan *s);

#endif

/* `voxkern register --all-frames`: motion correction of a series, one frame at a time. */
#ifndef VOXKERN_TOOL_MOTION_H
#define VOXKERN_TOOL_MOTION_H

#include "command.h"

/* For POPT_ARG_INCLUDE_TABLE. */
extern struct poptOption motion_options[];

typedef struct motion_request {
    vxk_context *ctx;
    const char *fixed_path, *moving_path;
    const vxk_image *fixed;
    const char *transforms, *corrected; /* Outputs; either may be NULL. */
    vxk_register_opts opts;
    const vxk_transform_file_opts *transform_file;
    const double *fill; /* Or NULL. */
    int32_t placement;
    bool as_json;
} motion_request;

/* Takes in the flags, also without --all-frames, or prints a usage error. */
bool motion_parse(const char *transforms, const char *corrected);

/* Reads FIXED, which may be one of the frames of MOVING, and describes one of those. */
vxk_status motion_read_operands(const char *const paths[2], int32_t placement, vxk_image **fixed,
                                vxk_image_desc *moving);

/* Writes the outputs, prints the outcome, and returns the exit status. */
int motion_run(const motion_request *request);

#endif

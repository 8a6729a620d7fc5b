/* `voxkern register --model deformable`. */
#ifndef VOXKERN_TOOL_DEFORMABLE_H
#define VOXKERN_TOOL_DEFORMABLE_H

#include "registration.h"

/* Its own flags, for POPT_ARG_INCLUDE_TABLE. */
extern struct poptOption deformable_options[];

/* Parses them. Unless the model `is_deformable`, any of them is a usage error. */
bool deformable_parse(bool is_deformable);

/* What the command has read, and the outputs that it shares with a linear registration. */
typedef struct deformable_job {
    vxk_context *ctx;
    const vxk_image *fixed, *moving;
    point_pairs landmarks;
    vxk_register_opts linear;
    const char *output, *resampled, *report; /* The last two may be NULL. */
    const double *fill;                      /* NULL for the moving image's background. */
    int32_t placement;
    bool as_json;
} deformable_job;

/* Registers, writes the outputs and prints the outcome. Returns the exit status. */
int deformable_run(const deformable_job *job);

#endif

/* A chain that is given as files: fields and linear transforms, in the order that a point of the
 * fixed image passes them. "inverse:FILE" is the inverse of a linear one. */
#ifndef VOXKERN_TOOL_INPUTS_STEPS_H
#define VOXKERN_TOOL_INPUTS_STEPS_H

#include "command.h"

typedef struct tool_steps {
    const char *const *given; /* Ends with NULL. */
    const char *first_field;  /* The first step, if that is a field; or NULL. */
    bool from_itk;            /* Any was found with the images placed as ITK places them. */
    bool planar;              /* All are 2-D. */
} tool_steps;

/* Reads only headers. */
vxk_status tool_steps_identify(const char *const *given, tool_steps *steps);

/* @param ends Its images, which may be absent, are those at the two ends of the whole chain.
 * @param as   The type and the placement of the fields. */
vxk_status tool_steps_read(vxk_context *ctx, const tool_steps *steps,
                           const vxk_transform_file_opts *ends, const vxk_read_opts *as,
                           vxk_chain **chain);

/* Reads a linear transform file, or its inverse. The images of `ends` are those at the two ends of
 * that step, since some formats count in their voxels. */
vxk_status tool_read_step(const char *path, bool inverse, const vxk_transform_file_opts *ends,
                          vxk_transform *transform);

vxk_status tool_append_field(vxk_context *ctx, vxk_chain *chain, const char *path,
                             const vxk_read_opts *as);

#endif

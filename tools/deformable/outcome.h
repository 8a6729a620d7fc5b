/* What a deformable registration found, and how it is shown. */
#ifndef VOXKERN_TOOL_DEFORMABLE_OUTCOME_H
#define VOXKERN_TOOL_DEFORMABLE_OUTCOME_H

#include "deformable.h"
#include "labels.h"

typedef struct deformable_outcome {
    const deformable_job *job;
    vxk_field *field;
    vxk_image *jacobian; /* Only if a file or the picture needs it. */
    vxk_deformable_result result;
    double seconds;
    bool has_inverse;
    vxk_invert_result inverse;
    point_errors errors[2]; /* Before and after, if the job has landmarks. */
    label_table labels;
} deformable_outcome;

/* Returns the exit status for its verdict. */
int deformable_print(const deformable_outcome *outcome);

/* Three planes: before, after, the bent grid and the Jacobian. */
vxk_status deformable_write_picture(const deformable_outcome *outcome, const char *path);

#endif

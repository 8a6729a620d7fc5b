/* What the register and demo commands share. */
#ifndef VOXKERN_TOOL_REGISTRATION_H
#define VOXKERN_TOOL_REGISTRATION_H

#include "command.h"

/* Matching points, x, y, z each. */
typedef struct point_pairs {
    size_t count;
    const double *fixed, *moving;
} point_pairs;

typedef struct registration {
    vxk_context *ctx;
    vxk_image *fixed, *moving;
    point_pairs landmarks; /* There may be none. */
    vxk_register_result result;
    double seconds;
} registration;

/* Registers, with a progress bar, and times it. */
vxk_status registration_run(registration *r, vxk_register_opts opts);

/* Prints the outcome, and returns the exit status for its verdict. */
int registration_print(const registration *r, bool as_json);

const char *registration_verdict_name(const vxk_register_result *result);
bool registration_is_doubtful(const vxk_register_result *result);

/* Three planes before and after, with the edges of one image over the other. */
vxk_status registration_write_report(const registration *r, const char *path);

#endif

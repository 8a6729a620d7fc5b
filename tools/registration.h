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

/* The distances from the moved fixed points to their partners. */
typedef struct point_errors {
    double mean, worst;
} point_errors;

point_errors registration_errors(const point_pairs *pairs, const vxk_transform *transform);

/* Of `count` landmarks, before and after. With none, these give null and print nothing. */
json_t *registration_errors_as_json(size_t count, const point_errors errors[2]);
void registration_print_errors(size_t count, const point_errors errors[2]);

json_t *registration_doubts_as_json(uint64_t doubts);
void registration_warn_of_doubts(uint64_t doubts);

/* That warning without its heading: a line for each doubt, with advice. */
void registration_explain_doubts(uint64_t doubts);

const char *registration_verdict_name(int32_t verdict);
bool registration_is_doubtful(const vxk_register_result *result);

/* Three planes before and after, with the edges of one image over the other. */
vxk_status registration_write_report(const registration *r, const char *path);

#endif

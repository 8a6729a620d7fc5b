/* What the tool's commands share. Each file NAME.c in commands/ defines `command_NAME`. */
#ifndef VOXKERN_TOOL_COMMAND_H
#define VOXKERN_TOOL_COMMAND_H

#include <jansson.h>
#include <popt.h>
#include <stdbool.h>
#include <voxkern/io.h>
#include <voxkern/voxkern.h>

enum {
    EXIT_USAGE = 2,
    EXIT_DOUBTFUL = 3
};

/* Every command runs as a guarded job (vxk_guard_begin), so no output replaces an input or another
 * output. Where `operands` has the very words IN and OUT, OUT may replace IN. */
typedef struct command {
    const char *summary;  /* One line, for `voxkern --help`. */
    const char *operands; /* As in "FIXED MOVING -o OUT.tfm". */
    const char *details;  /* Printed after the options by --help; ends with an example. */
    /* The operands and flags that name images, as in "IN --like". It adds the flags of
     * inputs/choices.h. Or NULL. */
    const char *images;
    /* The one of them that --all-frames runs through, with inputs/volumes.h. Or NULL. */
    const char *series;
    bool series_alone;          /* With --all-frames, one operand may stand for both of two. */
    int operand_count;          /* How many are needed. */
    bool more_operands;         /* Whether any number may follow. */
    bool uses_device;           /* Adds --backend and --device, for tool_open(). */
    struct poptOption *options; /* Or NULL. */
    /* `operands` ends with NULL. Returns the exit status. */
    int (*run)(const char *const *operands);
} command;

/* Needs `vxk_status st` and a `done:` label. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if ((st = (call)) != VXK_OK)                                                               \
            goto done;                                                                             \
    } while (0)

/* Prints the message and a pointer to --help, and returns EXIT_USAGE. */
int tool_usage_error(const char *format, ...) VXK_PRINTF(1, 2);

/* For functions that return whether the flags are accepted: prints the same, and returns false. */
bool tool_refuse(const char *format, ...) VXK_PRINTF(1, 2);

/* The exit status for `st`. Prints vxk_last_error() unless it is VXK_OK. */
int tool_exit_status(vxk_status st);

/* Opens the device that the flags or the environment choose. */
vxk_status tool_open(vxk_context **ctx);

/* The same, with further options. */
vxk_status tool_open_with(vxk_context_opts opts, vxk_context **ctx);

/* Whether --backend or VXK_BACKEND asks for OpenCL or CUDA in particular. */
bool tool_backend_is_named(void);

/* A vxk_progress_fn whose `user` is a label. Draws a bar if standard error is a terminal. */
int tool_progress(void *label, double fraction);

/* From now on the bar shows each fraction as that of part `index` of `count`. */
void tool_progress_part(int64_t index, int64_t count);

/* Prints `value` on standard output, and drops the reference. */
void tool_print_json(json_t *value);

json_t *tool_json_numbers(const double *values, size_t count);

/* The rows of the 4x4 matrix. */
json_t *tool_json_transform(const vxk_transform *transform);

double tool_seconds(void);

/* OUT_007.ext for OUT.ext, with at least `digits`. It lasts until the next call. */
const char *tool_numbered_path(const char *pattern, int64_t number, int digits);

/* A length to three digits, in the unit that suits it: "12.3 mm", "45.6 um" or "0.106 nm".
 * Use it within one statement, as in printf("%s", tool_length(error).text). */
typedef struct tool_length_text {
    char text[32];
} tool_length_text;
tool_length_text tool_length(double millimetres);

/* The parsers below print a usage error that names `flag` when they return false. A NULL `text`
 * (the flag was not given) leaves the result as it is. */

/* From `least` to `most` finite numbers between commas. `count` may be NULL. */
bool tool_parse_numbers(const char *flag, const char *text, int least, int most, double *values,
                        int *count);

/* One number for all three axes, two for x and y (z is left alone), or three. */
bool tool_parse_axes(const char *flag, const char *text, double values[3]);

/* A size such as 64M or 1.5G, in powers of 1024. */
bool tool_parse_bytes(const char *flag, const char *text, uint64_t *bytes);

/* The position of `text` in `choices`, which is written as "mirror|reflect|nearest". */
bool tool_parse_choice(const char *flag, const char *text, const char *choices, int32_t *index);

/* --type, as a pixel type such as VXK_U8. */
bool tool_parse_type(const char *text, int32_t *type);

/* --fill of a resampled image: a finite number, or nan. */
bool tool_parse_fill(const char *text, double *fill);

#endif

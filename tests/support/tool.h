/* Running the voxkern command, from the programs named test_tool_*.c. */
#ifndef VOXKERN_TEST_TOOL_H
#define VOXKERN_TEST_TOOL_H

#include "harness.h"

typedef struct tool_run {
    int status;
    char out[16384], err[16384];
} tool_run;

/* Runs the command that lies beside this program, with its environment. The arguments end with
 * NULL. The result lasts until the next run. */
const tool_run *test_run_tool(const char *const *args);

/* The command ends with `status`, and `words` are in what it printed: on standard output for
 * status 0, and otherwise on standard error. */
#define assert_tool(status, words, ...)                                                            \
    test_expect_tool(__FILE__, __LINE__, status, words, (const char *const[]){__VA_ARGS__, NULL})

const tool_run *test_expect_tool(const char *file, int line, int status, const char *words,
                                 const char *const *args);

bool test_file_exists(const char *path);

#endif

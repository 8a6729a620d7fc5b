/* voxkern selftest: known answers on one device, and what a bug report needs. */
#include "command.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

static int as_json;

static struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON instead of a table", NULL}, POPT_TABLEEND};

/* All strings, so that the table can print them too. */
static json_t *describe_setting(const vxk_context *ctx)
{
    static const char *const variables[] = {"VXK_VARIANT", "VXK_WITHOUT", "VXK_STRICT"};
    vxk_device_info device = {.struct_size = sizeof device};
    struct utsname system = {0};
    vxk_context_describe(ctx, &device);
    uname(&system);
    json_t *setting =
        json_pack("{ss ss ss ss ss ss++++}", "voxkern", vxk_version(), "device", device.name,
                  "backend", vxk_backend_name((vxk_backend)device.backend), "driver", device.driver,
                  "doubles", device.has_f64 ? "yes" : "no", "system", system.sysname, " ",
                  system.release, " ", system.machine);
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (getenv(variables[i]))
            json_object_set_new(setting, variables[i], json_string(getenv(variables[i])));
    return setting;
}

static void print_setting(json_t *setting)
{
    const char *key;
    json_t *value;
    json_object_foreach (setting, key, value)
        printf("%-12s %s\n", key, json_string_value(value));
    putchar('\n');
}

static void print_check(void *user, const vxk_selftest_check *check)
{
    (void)user;
    printf("%-6s  %-8s  %-19s  ", check->passed ? "ok" : "FAILED", check->family, check->name);
    if (check->failure)
        printf("%s\n", check->failure);
    else
        printf("error %.2g (at most %g)\n", check->error, check->tolerance);
    fflush(stdout); /* In case the driver crashes. */
}

static void append_check(void *checks, const vxk_selftest_check *check)
{
    const bool has_error = !check->failure && isfinite(check->error);
    json_array_append_new(checks, json_pack("{ss ss sb so? sf so?}", "family", check->family,
                                            "name", check->name, "passed", check->passed, "error",
                                            has_error ? json_real(check->error) : NULL, "tolerance",
                                            check->tolerance, "failure",
                                            check->failure ? json_string(check->failure) : NULL));
}

/* A miscompiled kernel may take the process down, if the device is a CPU. */
static void report_crash(int signal_number)
{
    static const char message[] = "voxkern: FAILED: the driver crashed in the check after the last "
                                  "one listed. Please report all of this output.\n";
    (void)signal_number;
    const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(EXIT_FAILURE);
}

static int run(const char *const *operands)
{
    (void)operands;
    vxk_context *ctx = NULL;
    vxk_status st = tool_open(&ctx);
    if (st != VXK_OK)
        return tool_exit_status(st);

    signal(SIGSEGV, report_crash);
    signal(SIGBUS, report_crash);
    json_t *setting = describe_setting(ctx);
    const double start = tool_seconds();
    if (as_json) {
        json_t *checks = json_array();
        st = vxk_selftest(ctx, append_check, checks);
        tool_print_json(
            json_pack("{sb so so}", "passed", st == VXK_OK, "setting", setting, "checks", checks));
    } else {
        print_setting(setting);
        json_decref(setting);
        st = vxk_selftest(ctx, print_check, NULL);
        printf("\n%s, in %.0f s.\n",
               st == VXK_OK ? "All passed" : "Please report all of this output",
               tool_seconds() - start);
        fflush(stdout);
    }
    const int status = tool_exit_status(st);
    vxk_context_release(ctx);
    return status;
}

const command command_selftest = {
    .summary = "Check a device against known answers",
    .details =
        "Runs each family of operations, which finds a driver that miscompiles one. The exit\n"
        "status is 1 if any check fails; the output is then what a bug report needs.\n\n"
        "Example:\n  voxkern selftest --backend opencl --device gpu",
    .uses_device = true,
    .options = options,
    .run = run,
};

#include "bench.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#define X(name) vxk_status bench_##name(bench *b);
#include "benchmarks.inc"
#undef X

static const struct {
    const char *name;
    vxk_status (*run)(bench *b);
} groups[] = {
#define X(name) {#name, bench_##name},
#include "benchmarks.inc"
#undef X
    {NULL, NULL}};

static int as_json, quick, kernels, outputs;
static double scale = 1;
static const char *only;

static struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON instead of a table", NULL},
    {"quick", 0, POPT_ARG_NONE, &quick, 0, "use tiny sizes, to see that every case runs", NULL},
    {"kernels", 0, POPT_ARG_NONE, &kernels, 0, "also list each case's device time by kernel", NULL},
    {"only", 0, POPT_ARG_STRING, &only, 0, "run the cases whose names match, as in '*sigma 2'",
     "PATTERN"},
    {"scale", 0, POPT_ARG_DOUBLE, &scale, 0,
     "use this many times the voxels, with odd sides; 0.02 to 16", "S"},
    {"outputs", 0, POPT_ARG_NONE, &outputs, 0,
     "add probes of each output to the JSON, to compare with a peer's", NULL},
    POPT_TABLEEND};

static int unknown_group(const char *pattern)
{
    char names[512] = "";
    for (int g = 0, used = 0; groups[g].name; g++)
        used += snprintf(names + used, sizeof names - (size_t)used, " %s", groups[g].name);
    return tool_usage_error("there is no group '%s'; choose from%s", pattern, names);
}

static int run(const char *const *patterns)
{
    bool chosen[sizeof groups / sizeof *groups] = {false};
    for (const char *const *pattern = patterns; *pattern; pattern++) {
        bool found = false;
        for (int g = 0; groups[g].name; g++)
            if (!fnmatch(*pattern, groups[g].name, 0))
                found = chosen[g] = true;
        if (!found)
            return unknown_group(*pattern);
    }
    if (!(scale >= 0.02 && scale <= 16))
        return tool_usage_error("--scale is %g; use 0.02 to 16", scale);

    vxk_status st;
    vxk_device_info device = {.struct_size = sizeof device};
    bench b = {.rows = json_array(),
               .scale = scale,
               .only = only,
               .silent = as_json,
               .keeps_outputs = outputs,
               .lists_kernels = kernels};
    TRY(tool_open_with((vxk_context_opts){.time_kernels = kernels}, &b.ctx));
    TRY(vxk_context_describe(b.ctx, &device));
    b.tier = quick ? BENCH_QUICK : device.kind <= VXK_DEVICE_INTEGRATED_GPU ? BENCH_GPU : BENCH_CPU;
    const char *backend = vxk_backend_name((vxk_backend)device.backend);
    TRY(bench_measure_limits(&b));
    if (!as_json)
        printf("%s through %s; medians\nfloors follow from %.4g GB/s and %.5g GFLOP/s\n",
               device.name, backend, b.limits.bytes_per_second / 1e9,
               b.limits.flops_per_second / 1e9);
    for (int g = 0; groups[g].name; g++)
        if (chosen[g] || !*patterns) {
            TRY(groups[g].run(&b));
            vxk_context_trim(b.ctx);
        }
    if (only && !json_array_size(b.rows)) {
        vxk_set_error("no case matches '%s'; a pattern must match a whole name, as in '*linear'",
                      only);
        TRY(VXK_ERR_ARG);
    }
    if (as_json)
        tool_print_json(json_pack("{ss ss ss sf sf sO}", "version", vxk_version(), "device",
                                  device.name, "backend", backend, "bytes_per_second",
                                  b.limits.bytes_per_second, "flops_per_second",
                                  b.limits.flops_per_second, "cases", b.rows));
done:
    json_decref(b.rows);
    vxk_context_release(b.ctx);
    return tool_exit_status(st);
}

const command command_bench = {
    .summary = "Time the operations on the chosen device",
    .operands = "[GROUP...]",
    .details = "Cases run on random data that is already on the device, unless their names say\n"
               "otherwise, and each checks its output. A GPU gets larger sizes than a CPU.\n"
               "A floor is the time to copy a case's data once, or to do its arithmetic at the\n"
               "device's full rate if that takes longer.\n\n"
               "Example:\n  voxkern bench gaussian --json",
    .more_operands = true,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* The command `voxkern bench`: chooses the groups and the device, and runs them. */
#include "bench.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define X(name) vxk_status bench_##name(bench *b);
#include "benchmarks.inc"
#undef X

/* The cases of one file in cases/. */
typedef struct group {
    const char *file_stem;
    vxk_status (*run)(bench *b);
} group;

static const group groups[] = {
#define X(name) {.file_stem = #name, .run = bench_##name},
#include "benchmarks.inc"
#undef X
};

enum {
    GROUP_COUNT = sizeof groups / sizeof *groups
};

/* Beyond these, the smallest images vanish and the largest outgrow a GPU. */
static const double LEAST_SCALE = 0.02, MOST_SCALE = 16;

static int as_json, quick, kernels, outputs;
static double scale = 1;
static char **only, *turns;

static struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON instead of a table", NULL},
    {"quick", 0, POPT_ARG_NONE, &quick, 0, "use tiny sizes, to see that every case runs", NULL},
    {"kernels", 0, POPT_ARG_NONE, &kernels, 0, "also list each case's device time by kernel", NULL},
    {"only", 0, POPT_ARG_ARGV, &only, 0,
     "run the cases whose names match, as in '*sigma 2'; may be repeated", "PATTERN"},
    {"scale", 0, POPT_ARG_DOUBLE, &scale, 0,
     "use this many times the voxels, with odd sides; 0.02 to 16", "S"},
    {"outputs", 0, POPT_ARG_NONE, &outputs, 0,
     "add probes of each output to the JSON, to compare with a peer's", NULL},
    {"turns", 0, POPT_ARG_STRING, &turns, 0,
     "time a case only while other runs that name this folder stand still", "FOLDER"},
    POPT_TABLEEND};

/* A group has its file's name, but for three that scripts know by another. */
static const char *group_name(const group *g)
{
    static const struct {
        const char *file_stem, *name;
    } renamed[] = {{"filter", "gaussian"}, {"register", "registration"}, {"resample", "spline"}};
    for (size_t i = 0; i < sizeof renamed / sizeof *renamed; i++)
        if (!strcmp(g->file_stem, renamed[i].file_stem))
            return renamed[i].name;
    return g->file_stem;
}

static bool refuse_group(const char *pattern)
{
    char names[512] = "";
    for (int g = 0; g < GROUP_COUNT; g++) {
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, " %s", group_name(&groups[g]));
    }
    return tool_refuse("there is no group '%s'; choose from%s", pattern, names);
}

/* No pattern chooses every group. A file's name, given in full, chooses its group too. */
static bool choose_groups(const char *const *patterns, bool chosen[GROUP_COUNT])
{
    for (int g = 0; g < GROUP_COUNT; g++)
        chosen[g] = !patterns[0];
    for (; *patterns; patterns++) {
        bool found = false;
        for (int g = 0; g < GROUP_COUNT; g++)
            if (!fnmatch(*patterns, group_name(&groups[g]), 0) ||
                !strcmp(*patterns, groups[g].file_stem))
                found = chosen[g] = true;
        if (!found)
            return refuse_group(*patterns);
    }
    return true;
}

static bench_tier tier_for(const vxk_device_info *device)
{
    if (quick)
        return BENCH_QUICK;
    const bool is_gpu = device->kind <= VXK_DEVICE_INTEGRATED_GPU;
    return is_gpu ? BENCH_GPU : BENCH_CPU;
}

static int run(const char *const *patterns)
{
    bool chosen[GROUP_COUNT];
    if (!choose_groups(patterns, chosen))
        return EXIT_USAGE;
    if (!(scale >= LEAST_SCALE && scale <= MOST_SCALE))
        return tool_usage_error("--scale is %g; use %g to %g", scale, LEAST_SCALE, MOST_SCALE);

    vxk_status st;
    vxk_device_info device = {.struct_size = sizeof device};
    bench b = {.rows = json_array(),
               .scale = scale,
               .only = only,
               .silent = as_json,
               .keeps_outputs = outputs,
               .lists_kernels = kernels};
    if (turns)
        TRY(bench_join_turns(&b, turns));
    TRY(tool_open_with((vxk_context_opts){.time_kernels = kernels}, &b.ctx));
    TRY(vxk_context_describe(b.ctx, &device));
    b.tier = tier_for(&device);
    const char *backend = vxk_backend_name((vxk_backend)device.backend);
    TRY(bench_measure_limits(&b));
    if (!as_json)
        printf("%s through %s; medians\nfloors follow from %.4g GB/s and %.5g GFLOP/s\n",
               device.name, backend, b.limits.bytes_per_second / 1e9,
               b.limits.flops_per_second / 1e9);
    for (int g = 0; g < GROUP_COUNT; g++)
        if (chosen[g]) {
            TRY(groups[g].run(&b));
            vxk_context_trim(b.ctx);
        }
    if (only && !json_array_size(b.rows)) {
        vxk_set_error("no case matches '%s'; a pattern must match a whole name, as in '*linear'",
                      only[0]);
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

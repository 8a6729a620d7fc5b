/* voxkern warm: fills the kernel cache. */
#include "command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *jobs_flag, *types_flag;
static int lists;

static struct poptOption options[] = {
    {"jobs", 0, POPT_ARG_STRING, &jobs_flag, 0, "only these (default: all)", "JOB,..."},
    {"types", 0, POPT_ARG_STRING, &types_flag, 0,
     "the pixel types of your inputs (default: u8,u16,i16,f32)", "TYPE,..."},
    {"list", 0, POPT_ARG_NONE, &lists, 0, "print the names of the jobs, and do nothing else", NULL},
    POPT_TABLEEND};

static bool parse_types(uint32_t *types)
{
    for (char *rest = types_flag; rest;) {
        const char *name = strsep(&rest, ",");
        int32_t type = 0;
        if (!tool_parse_choice("--types", name, "u8|i8|u16|i16|u32|i32|f32|f64", &type))
            return false;
        *types |= 1u << (VXK_U8 + type);
    }
    return true;
}

static int run(const char *const *operands)
{
    (void)operands;
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_warm_opts opts = {.struct_size = sizeof opts,
                          .jobs = jobs_flag,
                          .progress = tool_progress,
                          .progress_user = "warm"};
    if (lists) {
        for (int32_t index = 0; vxk_warm_job(index); index++)
            puts(vxk_warm_job(index));
        return EXIT_SUCCESS;
    }
    if (!parse_types(&opts.types))
        return EXIT_USAGE;

    const double start = tool_seconds();
    vxk_counters counters = {.struct_size = sizeof counters};
    vxk_device_info device = {.struct_size = sizeof device};
    TRY(tool_open(&ctx));
    TRY(vxk_warm(ctx, &opts));
    TRY(vxk_context_counters(ctx, &counters));
    TRY(vxk_context_describe(ctx, &device));
    printf("%" PRIu64 " programs compiled and %" PRIu64 " already cached, for %s through %s, in "
           "%.1f s\n",
           counters.programs_built, counters.programs_loaded, device.name,
           vxk_backend_name((vxk_backend)device.backend), tool_seconds() - start);
done:;
    const int status = tool_exit_status(st);
    vxk_context_release(ctx);
    return status;
}

const command command_warm = {
    .summary = "Compile the usual kernels now, so that no job waits for them",
    .details =
        "Runs each job on tiny images, which fills the kernel cache (VXK_CACHE_DIR) for one\n"
        "device. Run it again after changing voxkern or the driver.\n\n"
        "Examples:\n  voxkern warm\n  voxkern warm --jobs register,deformable --types i16",
    .uses_device = true,
    .options = options,
    .run = run,
};

/* `voxkern sart`: iterative reconstruction. */
#include "../conebeam.h"
#include "../stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int iterations = 3, positive, matched, residuals;
static long subset = 1, seed;
static double lambda = 0.3;
static char **start_flags, **weights_flags, **more_devices, *memory_flag;
static const char *start_flag, *weights_flag;

static struct poptOption options[] = {
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_grid_options, 0, NULL, NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_projection_options, 0, NULL, NULL},
    {"iterations", 0, POPT_ARG_INT, &iterations, 0, "passes over the views (default: 3)", "N"},
    {"lambda", 0, POPT_ARG_DOUBLE, &lambda, 0, "the relaxation, below 2 (default: 0.3)", "L"},
    {"subset", 0, POPT_ARG_LONG, &subset, 0, "views in each update (default: 1)", "N"},
    {"positive", 0, POPT_ARG_NONE, &positive, 0, "allow no negative density", NULL},
    {"matched", 0, POPT_ARG_NONE, &matched, 0,
     "back-project with the forward projector's adjoint (slower)", NULL},
    {"seed", 0, POPT_ARG_LONG, &seed, 0, "of the order of the views (default: 0)", "N"},
    {"start", 0, POPT_ARG_ARGV, &start_flags, 0, "the first estimate, of the output's size",
     "VOLUME"},
    {"weights", 0, POPT_ARG_ARGV, &weights_flags, 0,
     "a text file with a number from 0 to 1 for each view", "FILE"},
    {"residuals", 0, POPT_ARG_NONE, &residuals, 0,
     "print each iteration's root mean square residual, as CSV", NULL},
    {"memory", 0, POPT_ARG_STRING, &memory_flag, 0,
     "the most to use on each device, as in 256M (default: what is free)", "SIZE"},
    {"also-device", 0, POPT_ARG_ARGV, &more_devices, 0,
     "share the slabs with this device too, of either backend; may be repeated", "WHICH"},
    POPT_TABLEEND,
};

static bool check_flags(uint64_t *device_bytes, size_t *more_count)
{
    if (iterations < 1)
        return tool_refuse("--iterations is %d; give 1 or more", iterations);
    if (!(lambda > 0 && lambda < 2))
        return tool_refuse("--lambda is %g; give a value above 0 and below 2", lambda);
    if (residuals && tool_all_frames())
        return tool_refuse("--residuals are those of one volume; choose it with --frame");
    if (subset < 1)
        return tool_refuse("--subset is %ld; give 1 or more", subset);
    return tool_parse_bytes("--memory", memory_flag, device_bytes) &&
           tool_count_more_devices(more_devices, more_count) &&
           tool_take_one("--start", start_flags, "give one", &start_flag) &&
           tool_take_one("--weights", weights_flags, "give one", &weights_flag);
}

static vxk_status read_weights(int64_t views, double **weights)
{
    *weights = calloc((size_t)views, sizeof **weights);
    FILE *file = *weights ? fopen(weights_flag, "r") : NULL;
    if (!file) {
        vxk_set_error("cannot read %s: %s", weights_flag, strerror(errno));
        return VXK_ERR_IO;
    }
    int64_t count = 0;
    for (double value; fscanf(file, "%lf", &value) == 1; count++)
        if (count < views)
            (*weights)[count] = value;
    const bool whole = feof(file);
    fclose(file);
    if (whole && count == views)
        return VXK_OK;
    vxk_set_error("%s has %" PRId64 " numbers%s, but the geometry has %" PRId64
                  " views; give one for each, between spaces or lines",
                  weights_flag, count, whole ? "" : " before other text", views);
    return VXK_ERR_FORMAT;
}

static int show_progress(void *label, const vxk_sart_state *state)
{
    if (!residuals)
        return tool_progress(label, state->fraction);
    if (state->iteration_ends) {
        printf("%s%d,%.7g\n", state->iteration ? "" : "iteration,residual\n", state->iteration + 1,
               state->residual);
        fflush(stdout);
    }
    return 0;
}

static vxk_status reconstruct(vxk_context *ctx, tool_volumes *stacks, const char *path,
                              const tool_scan *s, const vxk_sart_opts *opts)
{
    vxk_status st;
    vxk_image *stack = NULL, *placed = NULL, *volume = NULL;
    TRY(vxk_reader_read_image(ctx, stacks->reader, &stack));
    if (s->has_counts)
        TRY(vxk_line_integrals(ctx, stack, stack, &s->counts));
    vxk_image_desc desc = vxk_image_describe(stack);
    tool_scan_place(s, &desc);
    TRY(vxk_image_view(stack, &desc.geometry, &placed));
    TRY(vxk_image_create(ctx, &s->grid, &volume));
    TRY(vxk_sart(ctx, volume, placed, s->scan, opts));
    st = tool_volumes_write(stacks, path, volume, NULL);
done:
    vxk_image_release(stack);
    vxk_image_release(placed);
    vxk_image_release(volume);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    tool_scan s;
    vxk_context *ctx = NULL, *more[VXK_MAX_BLOCK_DEVICES - 1] = {NULL};
    uint64_t device_bytes = 0;
    size_t more_count = 0;
    tool_volumes stacks = {0};
    vxk_image *start = NULL;
    double *weights = NULL;
    if (!tool_scan_parse(&s, /*needs_geometry=*/true) || !check_flags(&device_bytes, &more_count))
        return EXIT_USAGE;

    TRY(tool_scan_open(&s, operands[1], /*makes_stack=*/false));
    if (weights_flag)
        TRY(read_weights(vxk_scan_count(s.scan), &weights));
    TRY(tool_open(&ctx));
    TRY(tool_open_more_devices(more_devices, more));
    if (start_flag)
        TRY(tool_read_image(ctx, start_flag, &start));
    vxk_read_opts as_floats = tool_read_options(operands[0]);
    as_floats.type = VXK_F32;
    TRY(tool_volumes_open(&stacks, operands[0], &as_floats));
    const vxk_sart_opts opts = {.struct_size = sizeof opts,
                                .iterations = iterations,
                                .relaxation = lambda,
                                .subset_size = subset,
                                .seed = (uint64_t)seed,
                                .positive = positive,
                                .matched = matched,
                                .view_weights = weights,
                                .start = start,
                                .progress = show_progress,
                                .progress_user = "sart",
                                .device_bytes = device_bytes,
                                .more_contexts = more,
                                .more_count = more_count};
    while (tool_volumes_next(&stacks))
        TRY(reconstruct(ctx, &stacks, operands[1], &s, &opts));
done:
    st = tool_volumes_finish(&stacks, st);
    free(weights);
    vxk_image_release(start);
    for (size_t d = 0; d < more_count; d++)
        vxk_context_release(more[d]);
    vxk_context_release(ctx);
    tool_scan_close(&s);
    return tool_exit_status(st);
}

const command command_sart = {
    .summary = "Reconstruct a CT scan iteratively, by SART or ordered subsets",
    .operands = "PROJECTIONS OUT --geometry G.xml --like VOLUME",
    .details = "The grid should hold the whole object, or what lies outside it piles up at its\n"
               "faces. If the projections and two volumes do not fit the device, the volume\n"
               "passes through it once for each subset, so give a large --subset.\n\n"
               "Example:\n  voxkern sart views.mha head.mha --geometry orbit.xml --size 256 "
               "--positive",
    .images = "PROJECTIONS --like --flat --dark --start",
    .series = "PROJECTIONS",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

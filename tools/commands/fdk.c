/* `voxkern fdk`: filtered back projection, streamed from file to file. */
#include "../conebeam.h"
#include "../stream.h"

static char *window_flag, *redundancy_flag, *row_ends_flag, *memory_flag, **more_devices;
static double cutoff = 1;

static struct poptOption options[] = {
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_grid_options, 0, NULL, NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_projection_options, 0, NULL, NULL},
    {"window", 0, POPT_ARG_STRING, &window_flag, 0,
     "of the ramp: none (default), shepp-logan, cosine, hamming or hann", "NAME"},
    {"cutoff", 0, POPT_ARG_DOUBLE, &cutoff, 0, "a fraction of the Nyquist frequency (default: 1)",
     "F"},
    {"redundancy", 0, POPT_ARG_STRING, &redundancy_flag, 0,
     "the weights: auto (default), full, short-scan or displaced", "NAME"},
    {"row-ends", 0, POPT_ARG_STRING, &row_ends_flag, 0,
     "beyond a row that ends inside the object: extended (default) or zero", "NAME"},
    {"memory", 0, POPT_ARG_STRING, &memory_flag, 0,
     "the most to use on each device, as in 256M (default: 75% of what is free)", "SIZE"},
    {"also-device", 0, POPT_ARG_ARGV, &more_devices, 0,
     "share the slabs with this device too, of either backend; may be repeated", "WHICH"},
    POPT_TABLEEND,
};

static bool parse(vxk_fdk_opts *o)
{
    o->cutoff = cutoff;
    if (!(cutoff > 0 && cutoff <= 1))
        return tool_refuse("--cutoff is %g; give a value above 0, up to 1", cutoff);
    return tool_count_more_devices(more_devices, &o->more_count) &&
           tool_parse_choice("--window", window_flag, "none|shepp-logan|cosine|hamming|hann",
                             &o->window) &&
           tool_parse_choice("--redundancy", redundancy_flag, "auto|full|short-scan|displaced",
                             &o->redundancy) &&
           tool_parse_choice("--row-ends", row_ends_flag, "extended|zero", &o->row_ends) &&
           tool_parse_bytes("--memory", memory_flag, &o->device_bytes);
}

static int run(const char *const *operands)
{
    vxk_status st;
    tool_scan s;
    vxk_context *ctx = NULL, *more[VXK_MAX_BLOCK_DEVICES - 1] = {NULL};
    tool_volumes stacks = {0};
    vxk_writer *writer = NULL;
    vxk_fdk_opts opts = {.struct_size = sizeof opts,
                         .more_contexts = more,
                         .progress = tool_progress,
                         .progress_user = "fdk"};
    if (!tool_scan_parse(&s, /*needs_geometry=*/true) || !parse(&opts))
        return EXIT_USAGE;
    opts.counts = s.has_counts ? &s.counts : NULL;

    TRY(tool_scan_open(&s, operands[1], /*makes_stack=*/false));
    TRY(tool_volumes_open(&stacks, operands[0], NULL));
    TRY(tool_open(&ctx));
    TRY(tool_open_more_devices(more_devices, more));
    TRY(tool_volumes_writer(&stacks, operands[1], &s.grid, NULL, &writer));
    vxk_source source = {.struct_size = sizeof source,
                         .read = tool_read_slab,
                         .user = stacks.reader,
                         .desc = stacks.series.image};
    const vxk_sink sink = {.struct_size = sizeof sink, .write = tool_write_slab, .user = writer};
    tool_scan_place(&s, &source.desc);
    while (tool_volumes_next(&stacks))
        TRY(vxk_fdk_streamed(ctx, &sink, &s.grid, &source, s.scan, &opts));
done:
    st = tool_volumes_finish(&stacks, st);
    for (size_t d = 0; d < opts.more_count; d++)
        vxk_context_release(more[d]);
    vxk_context_release(ctx);
    tool_scan_close(&s);
    return tool_exit_status(st);
}

const command command_fdk = {
    .summary = "Reconstruct a CT scan by filtered back projection (FDK)",
    .operands = "PROJECTIONS OUT --geometry G.xml --like VOLUME",
    .details = "Helices, short scans and displaced detectors are recognised. The views are\n"
               "read in batches and the volume is made in slabs, so neither has to fit in memory.\n"
               "\nExample:\n  voxkern fdk views.mha head.mha --geometry orbit.xml --size 256 "
               "--window hann",
    .images = "PROJECTIONS --like --flat --dark",
    .series = "PROJECTIONS",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

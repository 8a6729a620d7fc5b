/* `voxkern project`: a volume's forward projections. */
#include "../conebeam.h"

static vxk_status project_volume(vxk_context *ctx, tool_volumes *volumes, const char *path,
                                 const tool_scan *s)
{
    vxk_status st;
    vxk_image *volume = NULL, *stack = NULL;
    const vxk_project_opts opts = {.struct_size = sizeof opts, .check_input = 1};
    TRY(vxk_reader_read_image(ctx, volumes->reader, &volume));
    TRY(vxk_image_create(ctx, &s->grid, &stack));
    TRY(vxk_forward_project(ctx, stack, volume, s->scan, &opts));
    st = tool_volumes_write(volumes, path, stack, NULL);
done:
    vxk_image_release(volume);
    vxk_image_release(stack);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    tool_scan s;
    vxk_context *ctx = NULL;
    tool_volumes volumes = {0};
    if (!tool_scan_parse(&s, /*needs_geometry=*/true))
        return EXIT_USAGE;

    TRY(tool_scan_open(&s, operands[1], /*makes_stack=*/true));
    TRY(tool_open(&ctx));
    TRY(tool_volumes_open(&volumes, operands[0], NULL));
    while (tool_volumes_next(&volumes))
        TRY(project_volume(ctx, &volumes, operands[1], &s));
done:
    st = tool_volumes_finish(&volumes, st);
    vxk_context_release(ctx);
    tool_scan_close(&s);
    return tool_exit_status(st);
}

const command command_project = {
    .summary = "Compute a volume's CT projections, by Joseph's method",
    .operands = "VOLUME OUT --geometry G.xml --like PROJECTIONS",
    .details = "The output has a slice of line integrals for each view. Its x and y are the\n"
               "detector's u and v, so --size, --spacing and --origin take one or two values.\n\n"
               "Example: voxkern project head.mha views.mha --geometry orbit.xml --size 384",
    .images = "VOLUME --like",
    .series = "VOLUME",
    .operand_count = 2,
    .uses_device = true,
    .options = tool_grid_options,
    .run = run,
};

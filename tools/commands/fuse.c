/* `voxkern fuse`: views or tiles into one volume, streamed from files to a file in blocks. */
#include "../resampling.h"
#include "../stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static char *transforms_path, *output_path, *like_path, *timepoint_flag, *spacing_flag,
    *voxel_size_flag, *blend_flag, *sigma_flag, *memory_flag, *host_memory_flag, **more_devices;
static sampling_flags sampling;
static int by_content, equalise, compress, plan_only, as_json;

static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0, "the fused volume", "OUT"},
    {"transforms", 0, POPT_ARG_STRING, &transforms_path, 0,
     "a folder with STEM.tfm for each view, or BigStitcher's XML; or `none`, to place the views by "
     "their headers",
     "FOLDER"},
    {"timepoint", 0, POPT_ARG_STRING, &timepoint_flag, 0, "of the XML, if it has several", "ID"},
    {"like", 0, POPT_ARG_STRING, &like_path, 0,
     "take the grid of this image (default: around all views, at their finest spacing)", "REF"},
    {"spacing", 0, POPT_ARG_STRING, &spacing_flag, 0,
     "cover the grid with voxels of this side, in millimetres; 0 keeps an axis", "S[,S,S]"},
    {"voxel-size", 0, POPT_ARG_STRING, &voxel_size_flag, 0,
     "of the first view, in micrometres, if its file lacks it: what align-views got as --spacing",
     "X,Y,Z"},
    {"blend", 0, POPT_ARG_STRING, &blend_flag, 0,
     "the width of a seam, in the finest voxels; 0 gives the plain mean (default: 40)", "N"},
    {"content", 0, POPT_ARG_NONE, &by_content, 0, "favour the views that show more detail", NULL},
    {"content-sigma", 0, POPT_ARG_STRING, &sigma_flag, 0,
     "the scale on which --content judges, in the finest voxels (default: 20)", "N"},
    {"equalise", 0, POPT_ARG_NONE, &equalise, 0,
     "match each view's gain and offset to the first's, by their overlaps", NULL},
    {"fill", 0, POPT_ARG_STRING, &sampling.fill, 0, "where no view has data (default: 0)", "V"},
    {"type", 0, POPT_ARG_STRING, &sampling.type, 0,
     "u8, i8, u16, i16, u32, i32, f32 or f64 (default: the views'; f32 with --equalise)", "TYPE"},
    {"compress", 0, POPT_ARG_NONE, &compress, 0, "compress OUT, or an OME-Zarr more tightly", NULL},
    {"memory", 0, POPT_ARG_STRING, &memory_flag, 0,
     "the most to use on each device, as in 256M (default: 75% of what is free)", "SIZE"},
    {"host-memory", 0, POPT_ARG_STRING, &host_memory_flag, 0,
     "the most to use for blocks of the files (default: 1.5 times --memory, from 64M to 1G)",
     "SIZE"},
    {"also-device", 0, POPT_ARG_ARGV, &more_devices, 0,
     "share the blocks with this device too, of either backend; may be repeated", "WHICH"},
    {"plan", 0, POPT_ARG_NONE, &plan_only, 0,
     "print the grid, the blocks and their memory, and stop", NULL},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print those, and each view's gain and offset", NULL},
    POPT_TABLEEND,
};

typedef struct job {
    const char *const *paths;
    size_t count;
    vxk_fusion_opts opts;
    vxk_view_files_opts project;
    vxk_image_desc like;
    vxk_block_opts blocks;
    vxk_block_plan plan;
    vxk_context *ctx, *more[VXK_MAX_BLOCK_DEVICES - 1];
    tool_volumes volumes; /* Of the first view, which the others follow. */
    vxk_view_file files[VXK_MAX_FUSION_VIEWS];
    vxk_fusion_view views[VXK_MAX_FUSION_VIEWS];
    vxk_transform transforms[VXK_MAX_FUSION_VIEWS];
    double spacings[3 * VXK_MAX_FUSION_VIEWS];
    vxk_fusion *fusion;
} job;

static bool parse_weights(vxk_fusion_opts *opts)
{
    if (!tool_parse_numbers("--blend", blend_flag, 1, 1, &opts->blend_width, NULL) ||
        !tool_parse_numbers("--content-sigma", sigma_flag, 1, 1, &opts->content_sigma, NULL))
        return false;
    if (opts->blend_width < 0)
        return tool_refuse("--blend is '%s'; give a width of 0 or more", blend_flag);
    if (blend_flag && opts->blend_width == 0)
        opts->blend_width = -1;
    if (sigma_flag && (!by_content || opts->content_sigma <= 0))
        return tool_refuse("--content-sigma needs --content, and a number above 0");
    return true;
}

static bool parse(job *j)
{
    sampling_choices choices = {0};
    grid_choices grid = {0};
    double timepoint = 0;
    if (!output_path)
        return tool_refuse("give the fused volume's file, as in -o fused.ome.zarr");
    if (!transforms_path)
        return tool_refuse("give --transforms with the folder that align-views wrote, or with "
                           "BigStitcher's XML; or --transforms none");
    if (!sampling_parse(&sampling, &choices) || !parse_weights(&j->opts) ||
        !grid_parse(&(grid_flags){.spacing = spacing_flag}, &grid) ||
        !tool_parse_axes("--voxel-size", voxel_size_flag, j->opts.voxel_size) ||
        !tool_parse_numbers("--timepoint", timepoint_flag, 1, 1, &timepoint, NULL) ||
        !tool_parse_bytes("--memory", memory_flag, &j->blocks.device_bytes) ||
        !tool_parse_bytes("--host-memory", host_memory_flag, &j->blocks.host_bytes) ||
        !tool_count_more_devices(more_devices, &j->blocks.more_count))
        return false;
    if (timepoint < 0 || timepoint > INT32_MAX || timepoint != (double)(int32_t)timepoint)
        return tool_refuse("--timepoint is '%s'; give a whole number", timepoint_flag);
    j->project.timepoint_chosen = timepoint_flag != NULL;
    j->project.timepoint = (int64_t)timepoint;
    for (int a = 0; a < 3; a++)
        j->opts.voxel_size[a] /= 1000;
    j->opts.type = choices.type;
    j->opts.fill = choices.fill;
    memcpy(j->opts.spacing, grid.spacing, sizeof j->opts.spacing);
    return true;
}

/* A mosaic may have more tiles than a shell's usual limit of open files. */
static void allow_many_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit))
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void close_views(job *j)
{
    vxk_fusion_release(j->fusion);
    j->fusion = NULL;
    for (size_t v = 0; v < j->count; v++)
        vxk_fusion_view_close(&j->views[v]);
}

static vxk_status read_transforms(job *j)
{
    vxk_view_file *files = j->files;
    for (size_t v = 0; v < j->count; v++) {
        const vxk_read_opts read = tool_read_options(j->paths[v]);
        files[v] = (vxk_view_file){.path = j->paths[v],
                                   .frame = read.frame,
                                   .channel = read.channel,
                                   .desc = j->views[v].levels[0]};
        j->views[v].transform = &j->transforms[v];
    }
    vxk_status st = vxk_read_view_transforms(transforms_path, files, j->count, &j->project,
                                             j->transforms, NULL);
    /* A project knows the voxel size of files that lack it. */
    const double *own = files[0].desc.geometry.spacing;
    if (st == VXK_OK && !voxel_size_flag && own[0] == 1 && own[1] == 1 && own[2] == 1) {
        st = vxk_read_view_spacings(transforms_path, files, j->count, &j->project, j->spacings);
        memcpy(j->opts.voxel_size, j->spacings, sizeof j->opts.voxel_size);
    }
    return st;
}

/* Opens the present volume of every view, and places them. */
static vxk_status open_views(job *j)
{
    vxk_status st = VXK_OK;
    for (size_t v = 0; v < j->count; v++) {
        vxk_read_opts read = tool_read_options(j->paths[v]);
        if (tool_all_frames()) {
            read.frame = j->volumes.frame;
            read.channel = read.channel_chosen ? read.channel : j->volumes.channel;
            read.frame_chosen = read.channel_chosen = 1;
        }
        j->views[v].struct_size = sizeof j->views[v];
        TRY(vxk_fusion_view_open(j->paths[v], &read, &j->views[v]));
    }
    if (strcmp(transforms_path, "none") != 0)
        TRY(read_transforms(j));
    st = vxk_fusion_create(j->views, j->count, &j->opts, &j->fusion);
done:
    return st;
}

static json_t *json_axes(const int64_t values[3])
{
    return json_pack("[III]", (json_int_t)values[0], (json_int_t)values[1], (json_int_t)values[2]);
}

static void print_json(const job *j, const vxk_image_desc *grid)
{
    json_t *views = json_array();
    for (size_t v = 0; v < j->count; v++) {
        vxk_fusion_share share = {.struct_size = sizeof share};
        vxk_fusion_get_share(j->fusion, v, NULL, &share);
        json_array_append_new(views, json_pack("{si so sb sf sf}", "level", share.level, "bin",
                                               json_axes(share.bin), "used", share.size[0] > 0,
                                               "gain", share.gain, "offset", share.offset));
    }
    tool_print_json(json_pack("{so so so ss so so sI sI so}", "size", json_axes(grid->size),
                              "spacing", tool_json_numbers(grid->geometry.spacing, 3), "origin",
                              tool_json_numbers(grid->geometry.origin, 3), "type",
                              vxk_type_name((vxk_type)grid->type), "blocks",
                              json_axes(j->plan.count), "block_size", json_axes(j->plan.core_size),
                              "device_bytes", (json_int_t)j->plan.device_bytes, "host_bytes",
                              (json_int_t)j->plan.host_bytes, "views", views));
}

static void print_axes(const char *name, const int64_t values[3])
{
    printf("%-14s %" PRId64 " x %" PRId64 " x %" PRId64 "\n", name, values[0], values[1],
           values[2]);
}

static void print_plan(const job *j, const vxk_image_desc *grid)
{
    const double *spacing = grid->geometry.spacing;
    print_axes("size", grid->size);
    printf("spacing        %s x %s x %s\n", tool_length(spacing[0]).text,
           tool_length(spacing[1]).text, tool_length(spacing[2]).text);
    printf("type           %s\n", vxk_type_name((vxk_type)grid->type));
    print_axes("blocks", j->plan.count);
    print_axes("block size", j->plan.core_size);
    printf("at once        %d\n", j->plan.workers);
    printf("device memory  %.1f MiB\n", (double)j->plan.device_bytes / (1 << 20));
    printf("host memory    %.1f MiB\n", (double)j->plan.host_bytes / (1 << 20));
}

static vxk_status write_box(void *writer, const int64_t start[3], const int64_t size[3],
                            const void *pixels, size_t bytes)
{
    return vxk_writer_write_box(writer, start, size, pixels, bytes);
}

static vxk_status fuse_volume(job *j)
{
    vxk_status st;
    vxk_writer *writer = NULL;
    TRY(open_views(j));
    if (!j->ctx) {
        TRY(tool_open(&j->ctx));
        TRY(tool_open_more_devices(more_devices, j->more));
    }
    const vxk_image_desc grid = vxk_fusion_describe(j->fusion);
    const vxk_write_opts write = {.struct_size = sizeof write, .compress = compress};
    if (!plan_only) {
        TRY(tool_volumes_writer(&j->volumes, output_path, &grid, &write, &writer));
        j->blocks.progress_user = "survey";
        TRY(vxk_fusion_survey(j->ctx, j->fusion, &j->blocks));
    }
    const bool is_series = j->volumes.series.frames * j->volumes.series.channels > 1;
    const vxk_sink sink = {.struct_size = sizeof sink,
                           .write = tool_write_slab,
                           .write_box = is_series ? NULL : write_box,
                           .user = writer};
    j->blocks.progress_user = "fuse";
    TRY(vxk_fuse(j->ctx, &sink, j->fusion, NULL, &j->blocks, &j->plan));
    if (as_json && j->volumes.begun == 1)
        print_json(j, &grid);
    else if (plan_only)
        print_plan(j, &grid);
done:
    close_views(j);
    return st;
}

static vxk_status check_same_volumes(const job *j, const char *path)
{
    tool_volumes other;
    vxk_status st = tool_volumes_open(&other, path, NULL);
    const vxk_series_desc *first = &j->volumes.series, *series = &other.series;
    if (st == VXK_OK && (series->frames != first->frames || series->channels != first->channels)) {
        vxk_set_error(
            "%s has %" PRId64 " frames of %" PRId64 " channels, but %s has %" PRId64 " of %" PRId64,
            path, series->frames, series->channels, j->paths[0], first->frames, first->channels);
        st = VXK_ERR_ARG;
    }
    return tool_volumes_finish(&other, st);
}

static vxk_status fuse_all(job *j)
{
    vxk_status st;
    allow_many_open_files();
    TRY(vxk_check_image_output(output_path));
    if (like_path) {
        TRY(tool_describe(like_path, VXK_PLACEMENT_DEFAULT, &j->like, NULL));
        j->opts.grid = &j->like;
    }
    TRY(tool_volumes_open(&j->volumes, j->paths[0], NULL));
    for (size_t v = 1; v < j->count && tool_all_frames(); v++)
        TRY(check_same_volumes(j, j->paths[v]));
    while (tool_volumes_next(&j->volumes)) {
        TRY(fuse_volume(j));
        if (plan_only)
            break;
    }
done:
    return tool_volumes_finish(&j->volumes, st);
}

static int run(const char *const *operands)
{
    static job j; /* Too large for a stack. */
    j.paths = operands;
    j.opts = (vxk_fusion_opts){
        .struct_size = sizeof j.opts, .by_content = by_content, .equalise = equalise};
    j.project.struct_size = sizeof j.project;
    j.plan.struct_size = sizeof j.plan;
    j.blocks = (vxk_block_opts){.struct_size = sizeof j.blocks,
                                .plan_only = plan_only,
                                .more_contexts = j.more,
                                .progress = tool_progress};
    while (operands[j.count])
        j.count++;
    if (j.count > VXK_MAX_FUSION_VIEWS)
        return tool_usage_error("there are %zu views; give at most %d", j.count,
                                VXK_MAX_FUSION_VIEWS);
    if (!parse(&j))
        return EXIT_USAGE;
    const int status = tool_exit_status(fuse_all(&j));
    vxk_context_release(j.ctx);
    for (size_t d = 0; d < j.blocks.more_count; d++)
        vxk_context_release(j.more[d]);
    return status;
}

const command command_fuse = {
    .summary = "Fuse views or tiles into one volume, with blended seams",
    .operands = "VIEW... --transforms FOLDER -o OUT",
    .details =
        "Each voxel is the weighted mean of the views that reach it, interpolated once. The\n"
        "files are read and written in blocks, so they may be larger than memory. On a coarser\n"
        "grid, views are averaged first, and an OME-Zarr is read at the level that suits.\n\n"
        "Examples: voxkern fuse angle*.tif --transforms aligned -o fused.ome.zarr\n"
        "          voxkern fuse tile*.tif --transforms dataset.xml -o fused.nii --equalise\n"
        "          voxkern fuse angle*.tif --transforms aligned -o preview.nii --spacing 0.002",
    .images = "VIEW... --like",
    .series = "VIEW",
    .operand_count = 1,
    .more_operands = true,
    .uses_device = true,
    .options = options,
    .run = run,
};

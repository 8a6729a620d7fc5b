/* `voxkern align-views`: places the views of a specimen by the beads around it. */
#include "../stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const double MICRON = 1e-3; /* In millimetres. */

static char *output_path, *start_path, *model_flag, *sigma_flag, *threshold_flag, *spacing_flag;
static char *distance_flag, *timepoint_flag, *memory_flag, *host_memory_flag, **mirrored_flags,
    **more_devices;
static int as_json;

static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0,
     "a folder for each view's STEM.tfm, or a project for BigStitcher (.xml)", "FOLDER"},
    {"model", 0, POPT_ARG_STRING, &model_flag, 0, "affine (default) or rigid", "NAME"},
    {"mirrored", 0, POPT_ARG_ARGV, &mirrored_flags, 0,
     "a view from an opposed camera, by its path or its index from 0; may be repeated", "VIEW"},
    {"spacing", 0, POPT_ARG_STRING, &spacing_flag, 0,
     "the voxel size in micrometres, where the files' own is missing or wrong", "X,Y,Z"},
    {"start", 0, POPT_ARG_STRING, &start_path, 0,
     "transforms to correct: a folder, or BigStitcher's .xml, which an .xml output then extends",
     "PATH"},
    {"timepoint", 0, POPT_ARG_STRING, &timepoint_flag, 0, "of an .xml that has several", "ID"},
    {"search-distance", 0, POPT_ARG_STRING, &distance_flag, 0,
     "how far beads lie from where the start or the headers put them, in micrometres (default: "
     "anywhere)",
     "UM"},
    {"sigma", 0, POPT_ARG_STRING, &sigma_flag, 0,
     "the scale of the beads in voxels (default: suited to the voxels' shape)", "S[,S,S]"},
    {"threshold", 0, POPT_ARG_STRING, &threshold_flag, 0,
     "how far a bead stands above the noise, in its deviations (default: 5)", "T"},
    {"memory", 0, POPT_ARG_STRING, &memory_flag, 0,
     "the most to use on each device, as in 256M (default: 75% of what is free)", "SIZE"},
    {"host-memory", 0, POPT_ARG_STRING, &host_memory_flag, 0, "the most to use for slabs of a file",
     "SIZE"},
    {"also-device", 0, POPT_ARG_ARGV, &more_devices, 0,
     "share the detection with this device too; may be repeated", "WHICH"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print the views and their links as JSON", NULL},
    POPT_TABLEEND,
};

typedef struct job {
    size_t count;
    vxk_view_file files[VXK_MAX_VIEWS];
    vxk_source sources[VXK_MAX_VIEWS];
    vxk_bead_view views[VXK_MAX_VIEWS];
    vxk_transform starts[VXK_MAX_VIEWS];
    vxk_aligned_view results[VXK_MAX_VIEWS];
    double spacing[3];
    vxk_view_files_opts file_opts;
    vxk_align_views_opts opts;
    vxk_block_opts blocks;
    vxk_context *ctx, *more[VXK_MAX_BLOCK_DEVICES - 1];
    vxk_view_alignment *alignment;
} job;

/* To the library 0 means the default, so it is refused here. */
static bool parse_positive(const char *flag, const char *text, int count, double unit,
                           double *values)
{
    if (!tool_parse_numbers(flag, text, count, count, values, NULL))
        return false;
    for (int i = 0; text && i < count; i++) {
        if (values[i] <= 0)
            return tool_refuse("%s is '%s'; use only numbers above 0", flag, text);
        values[i] *= unit;
    }
    return true;
}

static bool mark_mirrored(job *j, const char *text)
{
    char *end;
    size_t index = strtoul(text, &end, 10);
    if (!*text || *end)
        index = j->count;
    for (size_t v = 0; v < j->count; v++)
        if (!strcmp(text, j->files[v].path))
            index = v;
    if (index >= j->count)
        return tool_refuse("--mirrored is '%s'; give the path of one of the views, or its index "
                           "from 0 to %zu",
                           text, j->count - 1);
    j->views[index].mirrored = 1;
    return true;
}

static bool parse_flags(job *j)
{
    double timepoint = 0, *sigma = j->opts.sigma;
    sigma[2] = NAN;
    if (!tool_parse_choice("--model", model_flag, "affine|rigid", &j->opts.model) ||
        !tool_parse_axes("--sigma", sigma_flag, sigma) ||
        !parse_positive("--threshold", threshold_flag, 1, 1, &j->opts.threshold) ||
        !parse_positive("--spacing", spacing_flag, 3, MICRON, j->spacing) ||
        !parse_positive("--search-distance", distance_flag, 1, MICRON, &j->opts.search_distance) ||
        !tool_parse_numbers("--timepoint", timepoint_flag, 1, 1, &timepoint, NULL) ||
        !tool_parse_bytes("--memory", memory_flag, &j->blocks.device_bytes) ||
        !tool_parse_bytes("--host-memory", host_memory_flag, &j->blocks.host_bytes) ||
        !tool_count_more_devices(more_devices, &j->blocks.more_count))
        return false;
    if (!output_path)
        return tool_refuse("name the folder to write, as in -o transforms");
    if (sigma_flag && !(sigma[0] > 0 && sigma[1] > 0 && sigma[2] > 0))
        return tool_refuse("--sigma is '%s'; give one number above 0, or three", sigma_flag);
    if (!sigma_flag)
        sigma[2] = 0;
    if (timepoint < 0 || timepoint > INT32_MAX || timepoint != floor(timepoint))
        return tool_refuse("--timepoint is '%s'; give a whole number from 0", timepoint_flag);
    j->file_opts.timepoint = (int64_t)timepoint;
    j->file_opts.timepoint_chosen = timepoint_flag != NULL;
    for (char **text = mirrored_flags; text && *text; text++)
        if (!mark_mirrored(j, *text))
            return false;
    return true;
}

static vxk_status open_view(job *j, size_t v)
{
    vxk_view_file *file = &j->files[v];
    const vxk_read_opts opts = tool_read_options(file->path);
    vxk_reader *reader = NULL;
    const vxk_status st = vxk_reader_open(file->path, &opts, &reader);
    file->frame = opts.frame;
    file->channel = opts.channel;
    file->desc = vxk_reader_describe(reader);
    memcpy(file->spacing, j->spacing, sizeof file->spacing);
    j->sources[v] = (vxk_source){.struct_size = sizeof *j->sources,
                                 .read = tool_read_slab,
                                 .user = reader,
                                 .desc = file->desc};
    j->views[v].struct_size = sizeof *j->views;
    j->views[v].name = file->path;
    j->views[v].source = &j->sources[v];
    memcpy(j->views[v].spacing, j->spacing, sizeof j->spacing);
    return st;
}

static vxk_status read_start(job *j)
{
    vxk_status st;
    int32_t known[VXK_MAX_VIEWS];
    double spacings[3 * VXK_MAX_VIEWS];
    const size_t length = strlen(start_path);
    bool knows_any = false;
    TRY(vxk_read_view_transforms(start_path, j->files, j->count, &j->file_opts, j->starts, known));
    TRY(vxk_read_view_spacings(start_path, j->files, j->count, &j->file_opts, spacings));
    for (size_t v = 0; v < j->count; v++) {
        knows_any = knows_any || known[v];
        j->views[v].start = known[v] ? &j->starts[v] : NULL;
        if (!spacing_flag)
            memcpy(j->views[v].spacing, spacings + 3 * v, sizeof j->spacing);
    }
    if (length > 4 && !strcasecmp(start_path + length - 4, ".xml"))
        j->file_opts.project = start_path;
    if (!knows_any) {
        vxk_set_error("%s has a transform for none of the views", start_path);
        st = VXK_ERR_DATA;
    }
done:
    return st;
}

static vxk_status align(job *j)
{
    vxk_status st;
    vxk_transform transforms[VXK_MAX_VIEWS];
    int32_t placed[VXK_MAX_VIEWS];
    for (size_t v = 0; v < j->count; v++)
        TRY(open_view(j, v));
    if (start_path)
        TRY(read_start(j));
    TRY(vxk_check_view_transforms_output(output_path, j->files, j->count, &j->file_opts));
    TRY(tool_open(&j->ctx));
    TRY(tool_open_more_devices(more_devices, j->more));
    TRY(vxk_align_views(j->ctx, j->views, j->count, &j->opts, &j->alignment));
    for (size_t v = 0; v < j->count; v++) {
        j->results[v].struct_size = sizeof *j->results;
        TRY(vxk_view_alignment_view(j->alignment, v, &j->results[v]));
        transforms[v] = j->results[v].transform;
        placed[v] = j->results[v].placed;
    }
    st = vxk_write_view_transforms(output_path, j->files, j->count, &j->file_opts, transforms,
                                   placed);
done:
    return st;
}

/* In the order of the bits of vxk_view_doubt, and of vxk_view_link_state. */
static const char *const DOUBTS[] = {"few_points", "no_match",    "ambiguous", "mirrored",
                                     "coplanar",   "calibration", "detached",  "conflict",
                                     "misfit",     "imprecise"};
static const char *const STATES[] = {"used", "dropped", "detached"};

static vxk_view_link link_at(const job *j, size_t index)
{
    vxk_view_link link = {.struct_size = sizeof link};
    vxk_view_alignment_link(j->alignment, index, &link);
    return link;
}

static void print_json(const job *j, bool is_doubtful)
{
    json_t *views = json_array(), *links = json_array();
    for (size_t v = 0; v < j->count; v++) {
        const vxk_aligned_view *view = &j->results[v];
        json_t *doubts = json_array();
        for (size_t bit = 0; bit < sizeof DOUBTS / sizeof *DOUBTS; bit++)
            if (view->doubts >> bit & 1)
                json_array_append_new(doubts, json_string(DOUBTS[bit]));
        json_array_append_new(
            views,
            json_pack("{s:o?, s:i, s:b, s:o, s:o?, s:o?}", "path", json_string(j->files[v].path),
                      "beads", view->beads, "placed", view->placed, "doubts", doubts, "uncertainty",
                      json_real(view->uncertainty), "transform",
                      view->placed ? tool_json_transform(&view->transform) : NULL));
    }
    for (size_t l = 0; l < vxk_view_alignment_link_count(j->alignment); l++) {
        const vxk_view_link link = link_at(j, l);
        json_array_append_new(links,
                              json_pack("{s:[i,i], s:I, s:f, s:s}", "views", link.views[0],
                                        link.views[1], "pairs", (json_int_t)link.pairs, "residual",
                                        link.residual, "state", STATES[link.state]));
    }
    tool_print_json(
        json_pack("{s:b, s:o, s:o}", "doubtful", is_doubtful, "views", views, "links", links));
}

static void print_tables(const job *j)
{
    printf("view   beads  uncertainty  state       file\n");
    for (size_t v = 0; v < j->count; v++) {
        const vxk_aligned_view *view = &j->results[v];
        const char *state = view->doubts ? "doubtful" : "placed";
        printf("%4zu  %6d  %11s  %-10s  %s\n", v, view->beads,
               v && view->placed ? tool_length(view->uncertainty).text : "-",
               view->placed ? state : "not placed", j->files[v].path);
    }
    for (size_t l = 0; l < vxk_view_alignment_link_count(j->alignment); l++) {
        const vxk_view_link link = link_at(j, l);
        if (l == 0)
            printf("\n   link   pairs   residual  state\n");
        printf("%3d %3d  %6" PRId64 "  %9s  %s\n", link.views[0], link.views[1], link.pairs,
               tool_length(link.residual).text, STATES[link.state]);
    }
}

static int report(const job *j)
{
    bool is_doubtful = false;
    for (size_t v = 0; v < j->count; v++)
        is_doubtful = is_doubtful || j->results[v].doubts;
    if (as_json)
        print_json(j, is_doubtful);
    else
        print_tables(j);
    return is_doubtful ? EXIT_DOUBTFUL : EXIT_SUCCESS;
}

static int run(const char *const *operands)
{
    static job j;
    j.file_opts.struct_size = sizeof j.file_opts;
    j.blocks = (vxk_block_opts){.struct_size = sizeof j.blocks, .more_contexts = j.more};
    j.opts = (vxk_align_views_opts){.struct_size = sizeof j.opts,
                                    .blocks = &j.blocks,
                                    .progress = tool_progress,
                                    .progress_user = "align-views"};
    for (; operands[j.count]; j.count++) {
        if (j.count == VXK_MAX_VIEWS)
            return tool_usage_error("give at most %d views", VXK_MAX_VIEWS);
        j.files[j.count].path = operands[j.count];
    }
    if (j.count < 2)
        return tool_usage_error("give at least two views");
    if (!parse_flags(&j))
        return EXIT_USAGE;
    const vxk_status st = align(&j);
    const int status = st == VXK_OK ? report(&j) : tool_exit_status(st);
    vxk_view_alignment_release(j.alignment);
    for (size_t v = 0; v < j.count; v++)
        vxk_reader_release(j.sources[v].user);
    vxk_context_release(j.ctx);
    for (size_t d = 0; d < j.blocks.more_count; d++)
        vxk_context_release(j.more[d]);
    return status;
}

const command command_align_views = {
    .summary = "Align light-sheet views or tiles by their beads",
    .operands = "VIEW... -o FOLDER",
    .details =
        "Finds the beads in each stack, matches them at any rotation, and solves all views\n"
        "together. A view's transform takes the first view's world to its own, as `fuse` and\n"
        "`resample` want it. The files stream through, so they may be larger than memory.\n"
        "A view that cannot be placed is named and gets no transform; the exit status is then 3,\n"
        "as it is for a view whose place is doubtful.\n\n"
        "Example: voxkern align-views angle0.tif angle45.tif angle90.tif -o transforms",
    .images = "VIEW...",
    .operand_count = 1,
    .more_operands = true,
    .uses_device = true,
    .options = options,
    .run = run,
};

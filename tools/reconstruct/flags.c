#include "flags.h"

#include "conebeam.h"
#include "stream.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A flag that names a file. Its values are gathered, so that a second cannot replace the first. */
typedef struct file_flag {
    char **given;
    const char *path;
} file_flag;

static file_flag flat, flat_after, dark, angles, geometry, like, start, weights;
static char *tv_weight, *tv_strength, *tolerance, *target_residual, **more_devices;
static int positivity;
static char *flat_value, *dark_value, *arc, *angle_step, *first_angle, *sid, *sdd, *pixel, *axis,
    *axis_offset, *tilt, *size, *spacing, *method, *window, *memory, *host_memory, *report;
static int rings, ring_width, keep_drift, keep_outliers, trust_angles, across, iterations, json;
static double offset_columns;

struct poptOption reconstruct_options[] = {
    {"flat", 0, POPT_ARG_ARGV, &flat.given, 0, "frames with no object (default: the file's own)",
     "FRAMES"},
    {"flat-after", 0, POPT_ARG_ARGV, &flat_after.given, 0, "more of them, taken after the scan",
     "FRAMES"},
    {"flat-value", 0, POPT_ARG_STRING, &flat_value, 0, "the open beam's counts, in every pixel",
     "N"},
    {"dark", 0, POPT_ARG_ARGV, &dark.given, 0, "frames with no beam (default: the file's own)",
     "FRAMES"},
    {"dark-value", 0, POPT_ARG_STRING, &dark_value, 0, "their counts, in every pixel", "N"},
    {"rings", 0, POPT_ARG_NONE, &rings, 0, "remove rings, and any true structure like them", NULL},
    {"ring-width", 0, POPT_ARG_INT, &ring_width, 0,
     "the same, with a median of this many columns (default: 21)", "N"},
    {"keep-drift", 0, POPT_ARG_NONE, &keep_drift, 0, "do not scale each view to its open beam",
     NULL},
    {"keep-outliers", 0, POPT_ARG_NONE, &keep_outliers, 0, "leave zingers and stuck pixels", NULL},
    {"angles", 0, POPT_ARG_ARGV, &angles.given, 0,
     "each view's degrees, one a line (default: the file's own)", "FILE"},
    {"angle-step", 0, POPT_ARG_STRING, &angle_step, 0,
     "or the degrees between views; negative turns the other way", "D"},
    {"arc", 0, POPT_ARG_STRING, &arc, 0, "or that step times the views, such as 180 or 360", "D"},
    {"first-angle", 0, POPT_ARG_STRING, &first_angle, 0, "with those two (default: 0)", "D"},
    {"trust-angles", 0, POPT_ARG_NONE, &trust_angles, 0, "do not check them against the views",
     NULL},
    {"sid", 0, POPT_ARG_STRING, &sid, 0, "from the source to the axis (default: parallel rays)",
     "MM"},
    {"sdd", 0, POPT_ARG_STRING, &sdd, 0, "from the source to the detector", "MM"},
    {"geometry", 0, POPT_ARG_ARGV, &geometry.given, 0,
     "the whole scan, in place of angles and distances", "G.xml"},
    {"pixel", 0, POPT_ARG_STRING, &pixel, 0, "the detector's pitch in mm (default: the file's own)",
     "U[,V]"},
    {"axis", 0, POPT_ARG_STRING, &axis, 0, "the rotation axis's column, from 0 (default: found)",
     "COLUMN"},
    {"axis-offset", 0, POPT_ARG_STRING, &axis_offset, 0, "the same, from the detector's middle",
     "COLUMNS"},
    {"tilt", 0, POPT_ARG_STRING, &tilt, 0, "correct an axis that leans by this many degrees", "D"},
    {"across", 0, POPT_ARG_NONE, &across, 0, "write slices across the axis", NULL},
    {"size", 0, POPT_ARG_STRING, &size, 0, "of the volume (default: what the detector spans)",
     "N[,N,N]"},
    {"spacing", 0, POPT_ARG_STRING, &spacing, 0,
     "of its voxels in mm (default: the pitch at the axis)", "S[,S,S]"},
    {"like", 0, POPT_ARG_ARGV, &like.given, 0, "or give it this image's grid", "VOLUME"},
    {"method", 0, POPT_ARG_STRING, &method, 0, "fdk (default), sart, cgls or tv", "NAME"},
    {"window", 0, POPT_ARG_STRING, &window, 0,
     "of FDK's ramp: none (default), shepp-logan, cosine, hamming or hann", "NAME"},
    {"iterations", 0, POPT_ARG_INT, &iterations, 0, "of the other methods (default: their own)",
     "N"},
    {"tv-strength", 0, POPT_ARG_STRING, &tv_strength, 0,
     "times the default weight of total variation; more is smoother", "F"},
    {"tv-weight", 0, POPT_ARG_STRING, &tv_weight, 0, "or that weight itself", "L"},
    {"positive", 0, POPT_ARG_VAL, &positivity, VXK_POSITIVITY_ON,
     "for cgls: allow no negative density", NULL},
    {"no-positive", 0, POPT_ARG_VAL, &positivity, VXK_POSITIVITY_OFF, "for tv: allow it", NULL},
    {"tolerance", 0, POPT_ARG_STRING, &tolerance, 0,
     "stop those two once a step changes the volume by this share, ...", "F"},
    {"target-residual", 0, POPT_ARG_STRING, &target_residual, 0,
     "or the root mean square residual is this", "R"},
    {"start", 0, POPT_ARG_ARGV, &start.given, 0, "their first estimate", "VOLUME"},
    {"weights", 0, POPT_ARG_ARGV, &weights.given, 0, "their weight for each pixel of the views",
     "STACK"},
    {"also-device", 0, POPT_ARG_ARGV, &more_devices, 0,
     "share the work with this device too; may be repeated", "WHICH"},
    {"memory", 0, POPT_ARG_STRING, &memory, 0,
     "the most to use on the device, as in 2G (default: 75% of what is free)", "SIZE"},
    {"host-memory", 0, POPT_ARG_STRING, &host_memory, 0,
     "the most to use on the host (default: half of it, or of the container's)", "SIZE"},
    {"report", 0, POPT_ARG_STRING, &report, 0, "draw three slices and the search for the axis",
     "OUT.png"},
    {"json", 0, POPT_ARG_NONE, &json, 0, "print the axis, the grid and the repairs as JSON", NULL},
    POPT_TABLEEND,
};

static bool take_file(const char *name, file_flag *flag, const char *advice)
{
    return tool_take_one(name, flag->given, advice, &flag->path);
}

static bool parse_one(const char *flag, const char *text, double *value)
{
    return tool_parse_numbers(flag, text, 1, 1, value, NULL);
}

/* The library takes 0 for a default, which the user who typed it did not mean. */
static bool parse_positive(const char *flag, const char *text, double *value)
{
    if (!parse_one(flag, text, value))
        return false;
    return !text || *value > 0 || tool_refuse("%s is '%s'; give a value above 0", flag, text);
}

static bool parse_step(const char *flag, const char *text, double *value)
{
    if (!parse_one(flag, text, value))
        return false;
    return !text || *value != 0 || tool_refuse("%s is 0, so there is no orbit", flag);
}

static bool parse_lengths(const char *flag, const char *text, int count, double *lengths)
{
    int given = 0;
    if (!tool_parse_numbers(flag, text, 1, count, lengths, &given))
        return false;
    for (int a = 0; text && a < count; a++) {
        lengths[a] = given == 1 ? lengths[0] : lengths[a];
        if (!(lengths[a] > 0))
            return tool_refuse("%s is '%s'; give 1 or %d numbers above 0", flag, text, count);
    }
    return true;
}

static bool parse_counts(vxk_ct_opts *o)
{
    const char *stack_them = "give one file or folder, and later flats with --flat-after";
    o->rings = rings || ring_width;
    o->ring_width = ring_width;
    o->keep_drift = keep_drift;
    o->trust_angles = trust_angles;
    o->keep_outliers = keep_outliers;
    if (flat_after.given && !flat.given)
        return tool_refuse("--flat-after needs --flat, for the flats before the scan");
    return take_file("--flat", &flat, stack_them) &&
           take_file("--flat-after", &flat_after, stack_them) &&
           take_file("--dark", &dark, "give one file or folder") &&
           parse_positive("--flat-value", flat_value, &o->flat_value) &&
           parse_one("--dark-value", dark_value, &o->dark_value);
}

static bool parse_orbit(vxk_ct_opts *o)
{
    o->axis_given = axis || axis_offset;
    if (axis && axis_offset)
        return tool_refuse("give the axis with --axis or with --axis-offset, not both");
    if (!sid != !sdd)
        return tool_refuse("a cone beam needs both --sid and --sdd");
    return take_file("--angles", &angles, "give one") &&
           take_file("--geometry", &geometry, "give one") && parse_step("--arc", arc, &o->arc) &&
           parse_step("--angle-step", angle_step, &o->angle_step) &&
           parse_one("--first-angle", first_angle, &o->first_angle) &&
           parse_positive("--sid", sid, &o->source_to_axis) &&
           parse_positive("--sdd", sdd, &o->source_to_detector) &&
           parse_lengths("--pixel", pixel, 2, o->pitch) && parse_one("--axis", axis, &o->axis) &&
           parse_one("--axis-offset", axis_offset, &offset_columns) &&
           parse_one("--tilt", tilt, &o->tilt);
}

static bool parse_grid(vxk_ct_opts *o)
{
    double voxels[3] = {0};
    o->across = across;
    if (like.given && (size || spacing || across))
        return tool_refuse("--like gives the whole grid, so it takes no --size, --spacing or "
                           "--across");
    if (!take_file("--like", &like, "give one") || !parse_lengths("--size", size, 3, voxels) ||
        !parse_lengths("--spacing", spacing, 3, o->voxel))
        return false;
    for (int a = 0; a < 3; a++) {
        if (voxels[a] > VXK_SCAN_MAX_AXIS || voxels[a] != floor(voxels[a]))
            return tool_refuse("--size is '%s'; give whole numbers from 1 to %d", size,
                               VXK_SCAN_MAX_AXIS);
        o->size[a] = (int64_t)voxels[a];
    }
    return true;
}

static bool parse_solver(reconstruct_request *r)
{
    vxk_solver_opts *o = &r->solver;
    *o = (vxk_solver_opts){.struct_size = sizeof *o, .positivity = positivity};
    if (positivity || tv_weight || tv_strength || tolerance || target_residual || start.given ||
        weights.given)
        r->opts.solver = o;
    return take_file("--start", &start, "give one") &&
           take_file("--weights", &weights, "give one") &&
           parse_positive("--tv-weight", tv_weight, &o->tv_weight) &&
           parse_positive("--tv-strength", tv_strength, &o->tv_strength) &&
           parse_positive("--tolerance", tolerance, &o->tolerance) &&
           parse_positive("--target-residual", target_residual, &o->target_residual);
}

static bool parse_method(vxk_ct_opts *o)
{
    o->iterations = iterations;
    if (iterations < 0)
        return tool_refuse("--iterations is %d; give 1 or more", iterations);
    return tool_count_more_devices(more_devices, &o->more_count) &&
           tool_parse_choice("--method", method, "fdk|sart|cgls|tv", &o->method) &&
           tool_parse_choice("--window", window, "none|shepp-logan|cosine|hamming|hann",
                             &o->window) &&
           tool_parse_bytes("--memory", memory, &o->device_bytes) &&
           tool_parse_bytes("--host-memory", host_memory, &o->host_bytes);
}

bool reconstruct_parse(reconstruct_request *request)
{
    vxk_ct_opts *o = &request->opts;
    *request = (reconstruct_request){.opts = {.struct_size = sizeof *o,
                                              .progress = tool_progress,
                                              .progress_user = "reconstruct"},
                                     .report = report,
                                     .json = json};
    return parse_counts(o) && parse_orbit(o) && parse_grid(o) && parse_method(o) &&
           parse_solver(request);
}

static vxk_status out_of_memory(void)
{
    vxk_set_error("out of host memory");
    return VXK_ERR_MEMORY;
}

static vxk_status open_frames(const char *path, vxk_reader **reader, vxk_frames *frames)
{
    vxk_read_opts as_floats = tool_read_options(path);
    as_floats.type = VXK_F32;
    *frames = (vxk_frames){.struct_size = sizeof *frames};
    const vxk_status st = vxk_reader_open(path, &as_floats, reader);
    return st == VXK_OK ? vxk_reader_frames(*reader, VXK_EXPOSURE_PROJECTION, frames) : st;
}

static vxk_status read_joined(void *user, int64_t first_row, int64_t rows, int64_t first,
                              int64_t count, void *pixels, size_t bytes)
{
    vxk_status st = VXK_OK;
    const vxk_frames *parts = user;
    const size_t frame_bytes = bytes / (size_t)count;
    for (int64_t i = 0; i < count; i++) {
        const bool is_later = first + i >= parts[0].desc.size[2];
        const int64_t frame = first + i - (is_later ? parts[0].desc.size[2] : 0);
        TRY(parts[is_later].read(parts[is_later].user, first_row, rows, frame, 1,
                                 (char *)pixels + (size_t)i * frame_bytes, frame_bytes));
    }
done:
    return st;
}

static vxk_status join_flats(joined_flats *flats, int64_t views)
{
    const int64_t *early = flats->parts[0].desc.size, *later = flats->parts[1].desc.size;
    if (early[0] != later[0] || early[1] != later[1]) {
        vxk_set_error("the frames of --flat are %lld x %lld, but those of --flat-after %lld x %lld",
                      (long long)early[0], (long long)early[1], (long long)later[0],
                      (long long)later[1]);
        return VXK_ERR_ARG;
    }
    flats->whole = flats->parts[0];
    flats->whole.read = read_joined;
    flats->whole.user = flats->parts;
    flats->whole.desc.size[2] += later[2];
    flats->views_before = calloc((size_t)(early[2] + later[2]), sizeof *flats->views_before);
    if (!flats->views_before)
        return out_of_memory();
    for (int64_t i = 0; i < later[2]; i++)
        flats->views_before[early[2] + i] = views;
    return VXK_OK;
}

static vxk_status open_fields(reconstruct_request *r, int64_t views)
{
    vxk_status st = VXK_OK;
    if (flat.path) {
        TRY(open_frames(flat.path, &r->readers[0], &r->flats.parts[0]));
        r->opts.flats = &r->flats.parts[0];
    }
    if (flat_after.path) {
        TRY(open_frames(flat_after.path, &r->readers[1], &r->flats.parts[1]));
        TRY(join_flats(&r->flats, views));
        r->opts.flats = &r->flats.whole;
        r->opts.views_before_flat = r->flats.views_before;
    }
    if (dark.path) {
        TRY(open_frames(dark.path, &r->readers[2], &r->darks));
        r->opts.darks = &r->darks;
    }
done:
    return st;
}

vxk_status reconstruct_open(reconstruct_request *request, const int64_t stack_size[3])
{
    vxk_status st;
    vxk_ct_opts *o = &request->opts;
    TRY(open_fields(request, stack_size[2]));
    if (axis_offset)
        o->axis = (double)(stack_size[0] - 1) / 2 + offset_columns;
    if (geometry.path)
        TRY(vxk_read_scan(geometry.path, &request->scan));
    o->scan = request->scan;
    if (angles.path) {
        o->angle_count = stack_size[2];
        o->angles = request->angles = calloc((size_t)o->angle_count, sizeof *request->angles);
        TRY(o->angles ? vxk_read_angles(angles.path, request->angles, (size_t)o->angle_count)
                      : out_of_memory());
    }
    if (like.path) {
        TRY(tool_describe(like.path, VXK_PLACEMENT_DEFAULT, &request->grid, NULL));
        o->grid = &request->grid;
    }
    if (start.path)
        TRY(tool_read_image(NULL, start.path, &request->start));
    if (weights.path)
        TRY(tool_read_image(NULL, weights.path, &request->weights));
    request->solver.start = request->start;
    request->solver.weights = request->weights;
    o->more_contexts = request->more_contexts;
    st = tool_open_more_devices(more_devices, request->more_contexts);
done:
    return st;
}

void reconstruct_close(reconstruct_request *request)
{
    for (int i = 0; i < FIELD_FILES; i++)
        vxk_reader_release(request->readers[i]);
    for (size_t i = 0; i < request->opts.more_count; i++)
        vxk_context_release(request->more_contexts[i]);
    vxk_image_release(request->start);
    vxk_image_release(request->weights);
    vxk_scan_release(request->scan);
    free(request->flats.views_before);
    free(request->angles);
}

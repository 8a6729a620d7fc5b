#include "motion.h"

#include "inputs/volumes.h"
#include "registration.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static char *table_path, *order_flag;
static int32_t interpolation;

struct poptOption motion_options[] = {
    {"motion", 0, POPT_ARG_STRING, &table_path, 0,
     "with --all-frames: also write each frame's shift and rotation", "OUT.csv"},
    {"order", 0, POPT_ARG_STRING, &order_flag, 0,
     "with --all-frames: of --resampled; 0 nearest, 1 linear (default), 3 cubic", "0|1|3"},
    POPT_TABLEEND};

typedef struct job {
    const motion_request *request;
    tool_volumes in;
    int64_t channel;         /* In which motion is measured, among those of `in`. */
    int64_t reference_frame; /* Or -1, if FIXED is none of the frames. */
    vxk_tracker *tracker;
    vxk_image *measured; /* That channel of the present frame. */
    vxk_frame_motion *motions;
    double seconds;
} job;

static bool has_suffix(const char *path, const char *suffix)
{
    const char *own = strrchr(path, '.');
    return own && !strcasecmp(own, suffix);
}

bool motion_parse(const char *transforms, const char *corrected)
{
    static const int32_t interpolations[] = {VXK_INTERPOLATE_NEAREST, VXK_INTERPOLATE_LINEAR,
                                             VXK_INTERPOLATE_CUBIC};
    int32_t order = 1;
    if (!tool_all_frames() && (table_path || order_flag))
        return tool_refuse("%s goes with --all-frames", table_path ? "--motion" : "--order");
    if (tool_all_frames() && !transforms && !corrected && !table_path)
        return tool_refuse("name something to write, with -o, --resampled or --motion");
    if (table_path && !has_suffix(table_path, ".csv") && !has_suffix(table_path, ".tsv"))
        return tool_refuse("--motion is '%s'; end the table's name in .csv or .tsv", table_path);
    if (order_flag && !corrected)
        return tool_refuse("--order goes with --resampled");
    if (!tool_parse_choice("--order", order_flag, "0|1|3", &order))
        return false;
    interpolation = order_flag ? interpolations[order] : VXK_INTERPOLATE_DEFAULT;
    return true;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && !strcmp(a, b));
}

static bool has_own_reference(const char *fixed_path, const char *moving_path)
{
    const vxk_read_opts fixed = tool_read_options(fixed_path);
    const vxk_read_opts moving = tool_read_options(moving_path);
    return same_text(fixed_path, moving_path) && same_text(fixed.series, moving.series) &&
           same_text(fixed.dataset, moving.dataset) && fixed.level == moving.level &&
           fixed.channel == moving.channel;
}

vxk_status motion_read_operands(const char *const paths[2], int32_t placement, vxk_image **fixed,
                                vxk_image_desc *moving)
{
    vxk_status st;
    vxk_reader *reader = NULL;
    const bool is_own = has_own_reference(paths[0], paths[1]);
    vxk_read_opts of_fixed = tool_read_options(paths[0]), of_moving = tool_read_options(paths[1]);
    of_fixed.placement = of_moving.placement = placement;
    of_moving.frame = is_own ? of_fixed.frame : 0;
    of_moving.frame_chosen = of_moving.channel_chosen = 1;
    TRY(vxk_reader_open_series(paths[1], &of_moving, &reader));
    *moving = vxk_reader_describe(reader);
    st = is_own ? vxk_reader_read_image(NULL, reader, fixed)
                : vxk_read_image(NULL, paths[0], &of_fixed, fixed);
done:
    vxk_reader_release(reader);
    return st;
}

/* The names sort in the order of the frames. */
static const char *transform_path(const job *j, int64_t frame)
{
    const int least_digits = 4, needed = snprintf(NULL, 0, "%" PRId64, j->in.series.frames - 1);
    return tool_numbered_path(j->request->transforms, frame,
                              needed > least_digits ? needed : least_digits);
}

/* All channels are corrected, so --channel only says which is measured. */
static vxk_status open_series(job *j)
{
    vxk_status st;
    const motion_request *r = j->request;
    vxk_read_opts read = tool_read_options(r->moving_path);
    const bool channel_chosen = read.channel_chosen;
    read.placement = r->placement;
    if (r->corrected) {
        j->channel = read.channel;
        read.channel = read.channel_chosen = 0;
    }
    TRY(tool_volumes_open(&j->in, r->moving_path, &read));
    TRY(vxk_reader_select(j->in.reader, 0, j->channel));
    if (j->in.series.channels > 1 && !channel_chosen)
        vxk_log(VXK_LOG_WARNINGS,
                "%s has %" PRId64 " channels, and motion is measured in the first; --channel "
                "chooses another",
                r->moving_path, j->in.series.channels);
    if (j->in.series.channels > 1 && !r->corrected) { /* A checksum waits for the last volume. */
        read.channel_chosen = 1;
        TRY(tool_volumes_finish(&j->in, VXK_OK));
        TRY(tool_volumes_open(&j->in, r->moving_path, &read));
    }
    if (j->in.series.frames == 1 && j->reference_frame >= 0) {
        vxk_set_error("%s has one frame, so it has no motion to correct", r->moving_path);
        st = VXK_ERR_DATA;
    }
done:
    return st;
}

static vxk_status check_outputs(const job *j)
{
    vxk_status st = table_path ? vxk_check_output(table_path) : VXK_OK;
    for (int64_t t = 0; j->request->transforms && t < j->in.series.frames && st == VXK_OK; t++)
        st = vxk_check_transform_output(transform_path(j, t), j->request->transform_file);
    return st;
}

static vxk_status start_tracking(job *j)
{
    vxk_register_opts opts = j->request->opts;
    opts.struct_size = sizeof opts;
    j->motions = calloc((size_t)j->in.series.frames, sizeof *j->motions);
    if (!j->motions) {
        vxk_set_error("out of host memory for %" PRId64 " frames", j->in.series.frames);
        return VXK_ERR_MEMORY;
    }
    return vxk_tracker_create(j->request->ctx, j->request->fixed, &opts, &j->tracker);
}

static vxk_status measure_frame(job *j)
{
    vxk_status st;
    const int64_t frame = j->in.frame;
    vxk_image_release(j->measured);
    j->measured = NULL;
    TRY(vxk_reader_select(j->in.reader, frame, j->channel));
    TRY(vxk_reader_read_image(j->request->ctx, j->in.reader, &j->measured));
    TRY(vxk_reader_select(j->in.reader, frame, j->in.channel));
    j->motions[frame].struct_size = sizeof *j->motions;
    st = vxk_tracker_next(j->tracker, frame == j->reference_frame ? j->request->fixed : j->measured,
                          &j->motions[frame]);
done:
    return st;
}

static vxk_status correct_volume(job *j)
{
    vxk_status st = VXK_OK;
    const motion_request *r = j->request;
    const vxk_frame_motion *motion = &j->motions[j->in.frame];
    vxk_image *other = NULL, *out = NULL;
    const vxk_resample_opts how = {.struct_size = sizeof how,
                                   .interpolation = interpolation,
                                   .fill = r->fill ? *r->fill : motion->background,
                                   .check_rounding = 1};
    const vxk_write_opts as_read = {.struct_size = sizeof as_read, .placement = r->placement};
    if (j->in.channel != j->channel)
        TRY(vxk_reader_read_image(j->request->ctx, j->in.reader, &other));
    TRY(vxk_image_create_like(j->request->ctx, r->fixed, (vxk_type)j->in.series.image.type, &out));
    TRY(vxk_resample(j->request->ctx, out, other ? other : j->measured, &motion->transform, &how));
    st = tool_volumes_write(&j->in, r->corrected, out, &as_read);
done:
    vxk_image_release(other);
    vxk_image_release(out);
    return st;
}

static vxk_status write_table(const job *j)
{
    static const char *const columns[] = {"shift_x",      "shift_y",    "shift_z",
                                          "rotation_x",   "rotation_y", "rotation_z",
                                          "displacement", "step",       "score"};
    vxk_status st;
    vxk_output *out = NULL;
    const char gap = has_suffix(table_path, ".tsv") ? '\t' : ',';
    TRY(vxk_output_create(table_path, &out));
    vxk_output_printf(out, "frame");
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        vxk_output_printf(out, "%c%s", gap, columns[i]);
    vxk_output_printf(out, "%cverdict\n", gap);
    for (int64_t t = 0; t < j->in.series.frames; t++) {
        const vxk_frame_motion *m = &j->motions[t];
        const double values[] = {m->shift[0],     m->shift[1],    m->shift[2],
                                 m->rotation[0],  m->rotation[1], m->rotation[2],
                                 m->displacement, m->step,        m->score};
        vxk_output_printf(out, "%" PRId64, t);
        for (size_t i = 0; i < sizeof values / sizeof *values; i++)
            vxk_output_printf(out, "%c%.7g", gap, values[i]);
        vxk_output_printf(out, "%c%s\n", gap, registration_verdict_name(m->verdict));
    }
    st = vxk_output_commit(out);
done:
    vxk_output_release(out);
    return st;
}

static vxk_status correct_series(job *j)
{
    vxk_status st;
    const motion_request *r = j->request;
    TRY(open_series(j));
    TRY(check_outputs(j));
    TRY(start_tracking(j));
    const double start = tool_seconds();
    while (tool_volumes_next(&j->in)) {
        if (j->in.channel == 0)
            TRY(measure_frame(j));
        if (r->corrected)
            TRY(correct_volume(j));
    }
    j->seconds = tool_seconds() - start;
    for (int64_t t = 0; r->transforms && t < j->in.series.frames; t++)
        TRY(vxk_write_transform(transform_path(j, t), &j->motions[t].transform, r->transform_file));
    if (table_path)
        TRY(write_table(j));
done:
    return tool_volumes_finish(&j->in, st);
}

static json_t *frame_as_json(const vxk_frame_motion *m)
{
    return json_pack("{so so so sf sf so ss sb so}", "matrix", tool_json_transform(&m->transform),
                     "shift", tool_json_numbers(m->shift, 3), "rotation",
                     tool_json_numbers(m->rotation, 3), "displacement", m->displacement, "step",
                     m->step, "score", isfinite(m->score) ? json_real(m->score) : json_null(),
                     "verdict", registration_verdict_name(m->verdict), "doubtful", m->doubts != 0,
                     "doubts", registration_doubts_as_json(m->doubts));
}

static void print_outcome(const job *j, int64_t doubtful)
{
    const int64_t count = j->in.series.frames;
    vxk_device_info device = {.struct_size = sizeof device};
    vxk_context_describe(j->request->ctx, &device);
    const char *backend = vxk_backend_name((vxk_backend)device.backend);
    if (j->request->as_json) {
        json_t *frames = json_array();
        for (int64_t t = 0; t < count; t++)
            json_array_append_new(frames, frame_as_json(&j->motions[t]));
        tool_print_json(json_pack("{so sb sf ss ss}", "frames", frames, "doubtful", doubtful > 0,
                                  "seconds", j->seconds, "device", device.name, "backend",
                                  backend));
        return;
    }
    int64_t farthest = 0, fastest = 0;
    for (int64_t t = 0; t < count; t++) {
        if (j->motions[t].displacement > j->motions[farthest].displacement)
            farthest = t;
        if (j->motions[t].step > j->motions[fastest].step)
            fastest = t;
    }
    printf("frames     %" PRId64 ", of which %" PRId64 " doubtful\n", count, doubtful);
    printf("motion     at most %s (frame %" PRId64 "), and %s in one step (to frame %" PRId64 ")\n",
           tool_length(j->motions[farthest].displacement).text, farthest,
           tool_length(j->motions[fastest].step).text, fastest);
    printf("time       %.3f s on %s, through %s\n", j->seconds, device.name, backend);
}

static int report(const job *j)
{
    int64_t doubtful = 0;
    uint64_t doubts = 0;
    for (int64_t t = 0; t < j->in.series.frames; t++) {
        doubtful += j->motions[t].doubts != 0;
        doubts |= j->motions[t].doubts;
    }
    print_outcome(j, doubtful);
    if (!doubtful)
        return EXIT_SUCCESS;
    fprintf(stderr, "voxkern: the result is doubtful in frame%s", doubtful > 1 ? "s" : "");
    for (int64_t t = 0; t < j->in.series.frames; t++)
        if (j->motions[t].doubts)
            fprintf(stderr, " %" PRId64 "%s", t, --doubtful ? "," : ".\n");
    registration_explain_doubts(doubts);
    return EXIT_DOUBTFUL;
}

int motion_run(const motion_request *request)
{
    job j = {.request = request, .reference_frame = -1};
    if (has_own_reference(request->fixed_path, request->moving_path))
        j.reference_frame = tool_read_options(request->fixed_path).frame;
    const vxk_status st = correct_series(&j);
    const int status = st == VXK_OK ? report(&j) : tool_exit_status(st);
    free(j.motions);
    vxk_image_release(j.measured);
    vxk_tracker_release(j.tracker);
    return status;
}

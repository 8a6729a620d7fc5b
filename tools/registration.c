#include "registration.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

vxk_status registration_run(registration *r, vxk_register_opts opts)
{
    opts.struct_size = sizeof opts;
    opts.progress = tool_progress;
    opts.progress_user = "registering";
    r->result.struct_size = sizeof r->result;
    const double start = tool_seconds();
    const vxk_status st = vxk_register(r->ctx, r->fixed, r->moving, &opts, &r->result);
    r->seconds = tool_seconds() - start;
    return st;
}

const char *registration_verdict_name(const vxk_register_result *result)
{
    static const char *const names[] = {"trusted", "ambiguous", "low_overlap", "unchecked"};
    return names[result->verdict];
}

bool registration_is_doubtful(const vxk_register_result *result)
{
    return result->verdict == VXK_VERDICT_AMBIGUOUS || result->verdict == VXK_VERDICT_LOW_OVERLAP;
}

typedef struct errors {
    double mean, worst;
} errors;

static errors landmark_errors(const point_pairs *pairs, const vxk_transform *transform)
{
    errors e = {0, 0};
    for (size_t i = 0; i < pairs->count; i++) {
        double p[3];
        const double *partner = pairs->moving + 3 * i;
        vxk_transform_point(transform, pairs->fixed + 3 * i, p);
        const double distance =
            hypot(p[0] - partner[0], hypot(p[1] - partner[1], p[2] - partner[2]));
        e.mean += distance / (double)pairs->count;
        e.worst = fmax(e.worst, distance);
    }
    return e;
}

static void warn_if_doubtful(const vxk_register_result *result)
{
    if (result->verdict == VXK_VERDICT_AMBIGUOUS && result->margin < 1)
        fprintf(stderr, "voxkern: the result is doubtful: the images fit better with one turned "
                        "half way round.\nCheck their headers, or use --search-degrees 180.\n");
    else if (result->verdict == VXK_VERDICT_AMBIGUOUS)
        fprintf(stderr,
                "voxkern: the result is doubtful: a different alignment scores nearly as well "
                "(margin %.2f).\nLook at --report. If it is wrong, widen the search or give a "
                "--start.\n",
                result->margin);
    if (result->verdict == VXK_VERDICT_LOW_OVERLAP)
        fprintf(stderr,
                "voxkern: the result is doubtful: only %.0f%% of the smaller image overlaps the "
                "other.\nLook at --report. If it is wrong, try --start centres.\n",
                100 * result->overlap);
}

int registration_print(const registration *r, bool as_json)
{
    const vxk_register_result *result = &r->result;
    const vxk_transform headers = vxk_transform_identity();
    const errors before = landmark_errors(&r->landmarks, &headers);
    const errors after = landmark_errors(&r->landmarks, &result->transform);
    vxk_device_info device = {.struct_size = sizeof device};
    vxk_context_describe(r->ctx, &device);
    const char *backend = vxk_backend_name((vxk_backend)device.backend);

    if (as_json) {
        json_t *landmarks =
            r->landmarks.count
                ? json_pack("{sI sf sf sf sf}", "count", (json_int_t)r->landmarks.count,
                            "mean_before", before.mean, "max_before", before.worst, "mean_after",
                            after.mean, "max_after", after.worst)
                : json_null();
        tool_print_json(json_pack(
            "{so ss sb sf sf sf sI sf ss ss so}", "matrix", tool_json_transform(&result->transform),
            "verdict", registration_verdict_name(result), "doubtful",
            registration_is_doubtful(result), "score", result->score, "overlap", result->overlap,
            "margin", result->margin, "poses_scored", (json_int_t)result->poses_scored, "seconds",
            r->seconds, "device", device.name, "backend", backend, "landmarks", landmarks));
    } else {
        printf("verdict    %s (margin %.2f, overlap %.0f%%, score %.3f)\n",
               registration_verdict_name(result), result->margin, 100 * result->overlap,
               result->score);
        if (r->landmarks.count)
            printf("landmarks  mean error %.2f mm before, %.2f mm after (worst %.2f mm of %zu)\n",
                   before.mean, after.mean, after.worst, r->landmarks.count);
        printf("time       %.3f s on %s, through %s\n", r->seconds, device.name, backend);
    }
    warn_if_doubtful(result);
    return registration_is_doubtful(result) ? EXIT_DOUBTFUL : EXIT_SUCCESS;
}

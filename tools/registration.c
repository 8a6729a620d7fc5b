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

const char *registration_verdict_name(int32_t verdict)
{
    static const char *const names[] = {"trusted", "ambiguous", "low_overlap", "unchecked"};
    return names[verdict];
}

bool registration_is_doubtful(const vxk_register_result *result)
{
    return result->verdict == VXK_VERDICT_AMBIGUOUS || result->verdict == VXK_VERDICT_LOW_OVERLAP;
}

point_errors registration_errors(const point_pairs *pairs, const vxk_transform *transform)
{
    point_errors e = {0, 0};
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

json_t *registration_errors_as_json(size_t count, const point_errors errors[2])
{
    if (!count)
        return json_null();
    return json_pack("{sI sf sf sf sf}", "count", (json_int_t)count, "mean_before", errors[0].mean,
                     "max_before", errors[0].worst, "mean_after", errors[1].mean, "max_after",
                     errors[1].worst);
}

void registration_print_errors(size_t count, const point_errors errors[2])
{
    if (count)
        printf("landmarks  mean error %s before, %s after (worst %s of %zu)\n",
               tool_length(errors[0].mean).text, tool_length(errors[1].mean).text,
               tool_length(errors[1].worst).text, count);
}

static const struct {
    vxk_doubt doubt;
    const char *name, *meaning, *advice;
} DOUBTS[] = {
    {VXK_DOUBT_CHANCE, "chance", "the edges agree no better than those of unrelated images would",
     "check that the images show the same thing, in the same units"},
    {VXK_DOUBT_MIRRORED, "mirrored", "the images fit better with one of them mirrored",
     "check their headers for a flipped axis"},
    {VXK_DOUBT_BETTER_ELSEWHERE, "better_elsewhere", "an alignment outside the search fits better",
     "check the headers, or widen --search-degrees (up to 180) and --search-distance"},
    {VXK_DOUBT_BEYOND_SEARCH, "beyond_search", "it lies outside the search",
     "widen --search-degrees and --search-distance, or give a nearer --start"},
    {VXK_DOUBT_LOW_OVERLAP, "low_overlap",
     "under a quarter of the smaller image overlaps the other", "try --start centres"},
    {VXK_DOUBT_RIVAL, "rival", "a different alignment scores nearly as well",
     "give a --start and a narrower search, or try another --metric"},
    {VXK_DOUBT_FOLDED, "folded", "the field folds, so it has no inverse", "raise --smoothness"},
};
static const size_t DOUBT_COUNT = sizeof DOUBTS / sizeof *DOUBTS;

json_t *registration_doubts_as_json(uint64_t doubts)
{
    json_t *names = json_array();
    for (size_t i = 0; i < DOUBT_COUNT; i++)
        if (doubts & DOUBTS[i].doubt)
            json_array_append_new(names, json_string(DOUBTS[i].name));
    return names;
}

void registration_warn_of_doubts(uint64_t doubts)
{
    if (doubts)
        fputs("voxkern: the result is doubtful; look at --report.\n", stderr);
    registration_explain_doubts(doubts);
}

void registration_explain_doubts(uint64_t doubts)
{
    for (size_t i = 0; i < DOUBT_COUNT; i++)
        if (doubts & DOUBTS[i].doubt)
            fprintf(stderr, "  - %s: %s\n", DOUBTS[i].meaning, DOUBTS[i].advice);
}

int registration_print(const registration *r, bool as_json)
{
    const vxk_register_result *result = &r->result;
    const vxk_transform headers = vxk_transform_identity();
    const point_errors errors[2] = {registration_errors(&r->landmarks, &headers),
                                    registration_errors(&r->landmarks, &result->transform)};
    vxk_device_info device = {.struct_size = sizeof device};
    vxk_context_describe(r->ctx, &device);
    const char *backend = vxk_backend_name((vxk_backend)device.backend);

    if (as_json) {
        json_t *landmarks = registration_errors_as_json(r->landmarks.count, errors);
        tool_print_json(json_pack(
            "{so ss sb sf sf sf sI sf ss ss so so sf}", "matrix",
            tool_json_transform(&result->transform), "verdict",
            registration_verdict_name(result->verdict), "doubtful",
            registration_is_doubtful(result), "score", result->score, "overlap", result->overlap,
            "margin", result->margin, "poses_scored", (json_int_t)result->poses_scored, "seconds",
            r->seconds, "device", device.name, "backend", backend, "landmarks", landmarks, "doubts",
            registration_doubts_as_json(result->doubts), "significance", result->significance));
    } else {
        printf("verdict    %s (margin %.2f, overlap %.0f%%, score %.3f)\n",
               registration_verdict_name(result->verdict), result->margin, 100 * result->overlap,
               result->score);
        registration_print_errors(r->landmarks.count, errors);
        printf("time       %.3f s on %s, through %s\n", r->seconds, device.name, backend);
    }
    registration_warn_of_doubts(result->doubts);
    return registration_is_doubtful(result) ? EXIT_DOUBTFUL : EXIT_SUCCESS;
}

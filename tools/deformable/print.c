/* The outcome of a deformable registration, as text or as JSON. */
#include "outcome.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *labels_as_json(const label_table *table)
{
    if (!table->count)
        return json_null();
    json_t *rows = json_array();
    for (const label_counts *row = table->rows; row < table->rows + table->count; row++)
        json_array_append_new(rows, json_pack("{sI sf sf}", "label", (json_int_t)row->label,
                                              "dice_before", labels_dice(row, false), "dice_after",
                                              labels_dice(row, true)));
    return json_pack("{sf sf so}", "mean_dice_before", labels_mean_dice(table, false),
                     "mean_dice_after", labels_mean_dice(table, true), "each", rows);
}

static json_t *inverse_as_json(const vxk_invert_result *inverse)
{
    return json_pack("{so so sI sI}", "mean_residual", number_or_null(inverse->mean_residual),
                     "max_residual", number_or_null(inverse->max_residual), "unsolved",
                     (json_int_t)inverse->unsolved, "outside", (json_int_t)inverse->outside);
}

static json_t *jacobian_as_json(const vxk_deformable_result *r)
{
    return json_pack("{so so so sI}", "least", number_or_null(r->least_jacobian), "greatest",
                     number_or_null(r->greatest_jacobian), "log_spread",
                     number_or_null(r->log_jacobian_spread), "folded_voxels",
                     (json_int_t)r->folded_voxels);
}

static void print_json(const deformable_outcome *o, const vxk_device_info *device)
{
    const vxk_deformable_result *r = &o->result;
    tool_print_json(json_pack(
        "{ss sb so sf sf so so so so so sf ss ss}", "verdict",
        registration_verdict_name(r->verdict), "doubtful", r->doubts != 0, "doubts",
        registration_doubts_as_json(r->doubts), "agreement", r->agreement, "overlap", r->overlap,
        "linear", tool_json_transform(&r->linear), "jacobian", jacobian_as_json(r), "inverse",
        o->has_inverse ? inverse_as_json(&o->inverse) : json_null(), "landmarks",
        registration_errors_as_json(o->job->landmarks.count, o->errors), "labels",
        labels_as_json(&o->labels), "seconds", o->seconds, "device", device->name, "backend",
        vxk_backend_name((vxk_backend)device->backend)));
}

static void print_text(const deformable_outcome *o, const vxk_device_info *device)
{
    const vxk_deformable_result *r = &o->result;
    printf("verdict    %s (agreement %.2f, overlap %.0f%%)\n",
           registration_verdict_name(r->verdict), r->agreement, 100 * r->overlap);
    printf("jacobian   from %.3g to %.3g; %" PRId64
           " voxels folded; spread of its logarithm %.2f\n",
           r->least_jacobian, r->greatest_jacobian, r->folded_voxels, r->log_jacobian_spread);
    if (o->has_inverse)
        printf("inverse    mean residual %s (worst %s)\n",
               tool_length(o->inverse.mean_residual).text,
               tool_length(o->inverse.max_residual).text);
    registration_print_errors(o->job->landmarks.count, o->errors);
    if (o->labels.count)
        printf("labels     mean Dice %.3f before, %.3f after (%zu labels)\n",
               labels_mean_dice(&o->labels, false), labels_mean_dice(&o->labels, true),
               o->labels.count);
    printf("time       %.3f s on %s, through %s\n", o->seconds, device->name,
           vxk_backend_name((vxk_backend)device->backend));
}

int deformable_print(const deformable_outcome *outcome)
{
    vxk_device_info device = {.struct_size = sizeof device};
    vxk_context_describe(outcome->job->ctx, &device);
    if (outcome->job->as_json)
        print_json(outcome, &device);
    else
        print_text(outcome, &device);
    const uint64_t doubts = outcome->result.doubts;
    registration_warn_of_doubts(doubts);
    if (doubts & VXK_DOUBT_CHANCE)
        fputs("    If they are of two modalities, choose a --preset.\n", stderr);
    return doubts ? EXIT_DOUBTFUL : EXIT_SUCCESS;
}

#include "points.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_points(const tool_points_job *job, const vxk_points *points)
{
    json_t *list = job->report ? json_array() : NULL;
    if (!list)
        puts(job->ras ? "r,a,s" : "x,y,z");
    for (size_t i = 0; i < points->count; i++) {
        const double *lps = points->positions + 3 * i, sign = job->ras ? -1 : 1;
        const double p[3] = {sign * lps[0] + 0, sign * lps[1] + 0, lps[2]}; /* Never -0. */
        if (list)
            json_array_append_new(list, tool_json_numbers(p, 3));
        else
            printf("%.12g,%.12g,%.12g\n", p[0], p[1], p[2]);
    }
    if (list) {
        json_object_set_new(job->report, "axes", json_string(job->ras ? "RAS" : "LPS"));
        json_object_set_new(job->report, "points", list);
    }
}

/* `farthest` receives the longest way that a point went. */
static vxk_status move_points(const tool_points_job *job, vxk_points *points, double *farthest)
{
    vxk_status st;
    double(*before)[3] = calloc(points->count + 1, sizeof *before);
    if (!before) {
        vxk_set_error("out of host memory for %zu points", points->count);
        return VXK_ERR_MEMORY;
    }
    if (points->count)
        memcpy(before, points->positions, points->count * sizeof *before);
    TRY(job->move(job->user, points));
    for (size_t i = 0; i < points->count; i++) {
        const double *p = points->positions + 3 * i, *q = before[i];
        const double way = hypot(hypot(p[0] - q[0], p[1] - q[1]), p[2] - q[2]);
        if (!isfinite(way)) {
            vxk_set_error("point %zu of %s moves to a place that is not finite", i + 1, job->input);
            TRY(VXK_ERR_DATA);
        }
        *farthest = fmax(*farthest, way);
    }
done:
    free(before);
    return st;
}

vxk_status tool_map_points(const tool_points_job *job)
{
    vxk_status st;
    vxk_points *points = NULL;
    double farthest = 0;
    const vxk_points_file_opts opts = {.struct_size = sizeof opts,
                                       .axes = job->ras ? VXK_AXES_RAS : VXK_AXES_LPS,
                                       .image = job->starts_in_fixed ? job->fixed : job->moving,
                                       .partner_image =
                                           job->starts_in_fixed ? job->moving : job->fixed};

    TRY(vxk_read_points(job->input, &opts, &points));
    TRY(move_points(job, points, &farthest));
    if (job->output)
        TRY(vxk_write_points(job->output, points, &opts));
    if (!job->output || job->report)
        print_points(job, points);
    fprintf(stderr, "mapped %zu point%s from %s, by up to %s%s\n", points->count,
            points->count == 1 ? "" : "s",
            job->starts_in_fixed ? "fixed to moving" : "moving to fixed",
            tool_length(farthest).text,
            points->partners ? "; the second volume's stay where they are" : "");
done:
    vxk_points_release(points);
    return st;
}

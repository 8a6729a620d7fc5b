/* A job from raw counts to a volume. job.c makes it, with the help of the files named below. */
#ifndef VXKI_RAWCT_JOB_H
#define VXKI_RAWCT_JOB_H

#include "frames.h"
#include "steps.h"

typedef enum vxki_ct_way {
    VXKI_BY_BANDS, /* Of rows, each of which gives some slices. */
    VXKI_BY_VIEWS,
    VXKI_ALL_AT_ONCE /* From line integrals that are held in memory. */
} vxki_ct_way;

enum {
    VXKI_EARLY_FLAT,
    VXKI_LATER_FLAT,
    VXKI_DARK,
    VXKI_CT_FIELDS
};

/* The medians of some rows. Each is NULL if the scan has no such frames. */
typedef struct vxki_ct_fields {
    vxk_image *of[VXKI_CT_FIELDS];
} vxki_ct_fields;

struct vxk_ct_job {
    vxk_context *ctx;
    vxk_ct_opts opts;       /* With the budgets filled in. Its arrays and frames are not kept. */
    vxk_solver_opts solver; /* Its images are retained. */
    vxk_context *more_contexts[VXK_MAX_BLOCK_DEVICES - 1];
    vxki_frames projections;
    bool from_counts;

    vxk_scan *scan;
    vxk_image_desc stack; /* The projections in their place. Until the survey, it may lack x. */
    vxk_image_desc volume;
    bool finds_axis;
    vxk_axis axis;
    vxk_angle_fault angle_fault;
    double *mismatch, *drift; /* Or NULL. */

    vxki_extent rows;      /* Those that are ever read. */
    vxki_ct_fields fields; /* Of `rows`. */
    double flat_times[2];

    vxki_ct_way way;
    int band_axis;           /* By bands: that of the volume which runs along the rotation axis. */
    int64_t band_slices;     /* By bands: the most slices of one. */
    int64_t gathered_slices; /* By bands: the most z slices that wait for a sink of slabs. */
    int64_t band_rows;       /* The most rows that are cleaned at once, with all their views. */
    int64_t batch_views;     /* The most views that are cleaned at once, with all their rows. */
    uint64_t solver_bytes;   /* The device memory that cleaning leaves. */
    vxk_repairs repairs;
};

/* geometry.c */

/* Makes the scan, places the detector and chooses the volume, as far as the options say. */
vxk_status vxki_ct_settle_geometry(vxk_ct_job *job);

/* Moves the detector so that the axis falls on that column. */
vxk_status vxki_ct_place_axis(vxk_ct_job *job, double column);

/* The volume's axis across which each slice lies at one height, which only its own rows see; or -1
 * if there is none. */
int vxki_ct_axis_along_rows(const vxk_ct_job *job);

/* The rows that some slices across `band_axis` need. */
vxki_extent vxki_ct_rows_of(const vxk_ct_job *job, vxki_extent slices);

static inline vxki_extent vxki_ct_rows_of_all(const vxk_ct_job *job)
{
    return vxki_ct_rows_of(job, (vxki_extent){0, job->volume.size[job->band_axis]});
}

/* budget.c */

/* Chooses the way, the rows that it reads, and how much it takes at a time. */
vxk_status vxki_ct_divide_memory(vxk_ct_job *job);

/* The device memory that cleaning takes for one row of one view. */
uint64_t vxki_ct_line_bytes(const vxk_ct_job *job);

/* clean.c */

/* Takes the medians of the flats and the darks. */
vxk_status vxki_ct_calibrate(vxk_ct_job *job);

/* Some rows of the job's fields. Release them either way. */
vxk_status vxki_ct_crop_fields(const vxk_ct_job *job, vxki_extent rows, vxki_ct_fields *fields);
void vxki_ct_release_fields(vxki_ct_fields *fields);

/* Some rows of some views, as they were read. */
typedef struct vxki_raw_part {
    const vxk_image *pixels;
    const vxki_ct_fields *fields; /* Of the same rows. */
    int64_t first_view;
    vxki_extent wanted; /* Among the scan's views; the others are only their neighbours. */
} vxki_raw_part;

/* A new image of the wanted views' line integrals, repaired, and without the job's drift. */
vxk_status vxki_ct_clean(const vxk_ct_job *job, const vxki_raw_part *part, vxk_repairs *repairs,
                         vxk_image **clean);

/* The same for `rows` of all views, without rings if the job says so, and in its place. */
vxk_status vxki_ct_clean_band(vxk_ct_job *job, const vxk_image *raw, vxki_extent rows,
                              vxk_image **clean);

/* survey.c */

/* Judges the counts and the angles, measures the drift and finds the axis, where the options leave
 * them open. */
vxk_status vxki_ct_survey(vxk_ct_job *job);

/* angles/judge.c */

/* Whether the views differ only in their gantry angles, and their rows lie across the axis. */
bool vxki_ct_only_turns(const vxk_ct_job *job);

/* Whether the middle rows of such a scan can be rebinned to parallel projections. */
bool vxki_ct_has_opposite_rays(const vxk_ct_job *job);

/* Sets the job's fault, and warns of it. `rows` are line integrals, and `found` is the search's
 * result, or all 0. */
vxk_status vxki_ct_judge_angles(vxk_ct_job *job, const vxk_image *rows, const vxki_orbit *orbit,
                                const vxk_axis *found);

/* The three ways: bands.c and views.c */

vxk_fdk_opts vxki_ct_fdk_opts(const vxk_ct_job *job);
/* Runs the iterative method, on the whole or on one band. */
vxk_status vxki_ct_solve(vxk_ct_job *job, vxk_image *volume, const vxk_image *stack);
vxk_status vxki_ct_run_by_bands(vxk_ct_job *job, const vxk_sink *sink);
vxk_status vxki_ct_run_by_views(vxk_ct_job *job, const vxk_sink *sink);
vxk_status vxki_ct_run_at_once(vxk_ct_job *job, const vxk_sink *sink);

/* A view of some rows of every slice. */
static inline vxk_status vxki_crop_rows(const vxk_image *image, vxki_extent rows, vxk_image **view)
{
    const int64_t *n = vxki_size(image);
    return vxk_image_crop(image, (int64_t[]){0, rows.first, 0}, (int64_t[]){n[0], rows.count, n[2]},
                          view);
}

/* An image for that much of some frames, in memory from which the context copies fast. */
static inline vxk_status vxki_create_raw(vxk_context *ctx, const vxki_frames *frames, int64_t rows,
                                         int64_t views, vxk_image **raw)
{
    const vxk_image_desc *all = &frames->given.desc;
    const vxk_image_desc desc = {.type = all->type, .size = {all->size[0], rows, views}};
    return vxk_image_create(ctx, &desc, raw);
}

#endif

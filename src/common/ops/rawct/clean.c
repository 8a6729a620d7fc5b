/* A job's flats and darks, and the steps that it runs on each part of the projections. */
#include "job.h"

/* The frames `some`, in bands that fit the budget. */
static vxk_status take_median(vxk_ct_job *job, vxki_frames *frames, vxki_extent some,
                              vxk_image **median)
{
    vxk_status st;
    vxk_image *raw = NULL, *part = NULL;
    const int64_t columns = job->stack.size[0], rows = job->rows.count;
    const uint64_t row_bytes = (uint64_t)(columns * some.count) * (sizeof(double) + sizeof(float));
    const uint64_t room = VXKI_MIN(VXKI_MIN(job->opts.device_bytes, job->opts.host_bytes) / 2,
                                   vxki_device_of(job->ctx)->info.max_buffer_bytes);
    const int64_t band = VXKI_MAX((int64_t)(room / row_bytes), 1);
    VXKI_TRY(vxki_scratch(VXK_F32, columns, rows, 1, median));
    for (int64_t first = 0; first < rows; first += band) {
        const int64_t count = VXKI_MIN(band, rows - first);
        vxk_image_release(raw);
        vxk_image_release(part);
        part = NULL;
        VXKI_TRY(vxki_create_raw(NULL, frames, count, some.count, &raw));
        VXKI_TRY(
            vxki_frames_read(frames, (vxki_extent){job->rows.first + first, count}, some, raw));
        VXKI_TRY(vxki_crop_rows(*median, (vxki_extent){first, count}, &part));
        VXKI_TRY(vxk_median_frame(job->ctx, part, raw));
    }
done:
    vxk_image_release(part);
    vxk_image_release(raw);
    return st;
}

static vxk_status load_field(const vxk_ct_job *job, const char *role, const vxk_frames *theirs,
                             double value, vxki_frames *frames)
{
    vxk_status st;
    VXKI_TRY(vxki_frames_load(role, theirs, frames));
    const int64_t *n = frames->given.desc.size, *views = job->stack.size;
    VXKI_REQUIRE(!theirs || value == 0, VXK_ERR_ARG,
                 "%s are given both as frames and as a value; give one", role);
    VXKI_REQUIRE(!theirs || (n[0] == views[0] && n[1] == views[1]), VXK_ERR_ARG,
                 "%s are %" PRId64 " x %" PRId64 ", but the projections are %" PRId64 " x %" PRId64
                 "; the sizes must match",
                 role, n[0], n[1], views[0], views[1]);
done:
    return st;
}

/* Counts the flats of the scan's first half, and notes when each half's were taken. */
static vxk_status split_flats(vxk_ct_job *job, int64_t flats, int64_t *early)
{
    vxk_status st = VXK_OK;
    const int64_t *before = job->opts.views_before_flat, views = job->stack.size[2];
    double sums[2] = {0, 0};
    *early = before ? 0 : flats;
    for (int64_t i = 0; before && i < flats; i++) {
        VXKI_REQUIRE(before[i] >= (i ? before[i - 1] : 0) && before[i] <= views, VXK_ERR_ARG,
                     "flat %" PRId64 " is said to follow %" PRId64 " of %" PRId64
                     " views; list the flats in the order in which they were taken",
                     i, before[i], views);
        const bool is_later = 2 * before[i] > views;
        *early += !is_later;
        sums[is_later] += (double)before[i] - 0.5;
    }
    if (*early == 0 || *early == flats) {
        *early = flats;
        goto done;
    }
    job->flat_times[0] = sums[0] / (double)*early;
    job->flat_times[1] = sums[1] / (double)(flats - *early);
done:
    return st;
}

vxk_status vxki_ct_calibrate(vxk_ct_job *job)
{
    vxk_status st;
    const vxk_ct_opts *o = &job->opts;
    vxki_frames flats = {0}, darks = {0};
    vxk_image **fields = job->fields.of;
    int64_t early;
    job->flat_times[1] = 1;
    VXKI_TRY(load_field(job, "the flats", o->flats, o->flat_value, &flats));
    VXKI_TRY(load_field(job, "the darks", o->darks, o->dark_value, &darks));
    const int64_t flat_count = flats.given.desc.size[2], dark_count = darks.given.desc.size[2];
    VXKI_TRY(split_flats(job, flat_count, &early));
    if (early)
        VXKI_TRY(take_median(job, &flats, (vxki_extent){0, early}, &fields[VXKI_EARLY_FLAT]));
    if (early < flat_count)
        VXKI_TRY(take_median(job, &flats, (vxki_extent){early, flat_count - early},
                             &fields[VXKI_LATER_FLAT]));
    if (dark_count)
        VXKI_TRY(take_median(job, &darks, (vxki_extent){0, dark_count}, &fields[VXKI_DARK]));
done:
    return st;
}

vxk_status vxki_ct_crop_fields(const vxk_ct_job *job, vxki_extent rows, vxki_ct_fields *fields)
{
    vxk_status st = VXK_OK;
    rows.first -= job->rows.first;
    for (int i = 0; i < VXKI_CT_FIELDS; i++)
        if (job->fields.of[i])
            VXKI_TRY(vxki_crop_rows(job->fields.of[i], rows, &fields->of[i]));
done:
    return st;
}

void vxki_ct_release_fields(vxki_ct_fields *fields)
{
    for (int i = 0; i < VXKI_CT_FIELDS; i++)
        vxk_image_release(fields->of[i]);
    *fields = (vxki_ct_fields){0};
}

/* With NaN at dead pixels. */
static vxk_status to_line_integrals(const vxk_ct_job *job, const vxki_raw_part *part,
                                    vxk_image **integrals)
{
    if (!job->from_counts)
        return vxki_floats_apart(job->ctx, NULL, part->pixels, integrals);
    vxk_status st;
    const double start = (double)part->first_view;
    const vxk_flat_field_opts opts = {
        .struct_size = sizeof opts,
        .flat = part->fields->of[VXKI_EARLY_FLAT],
        .later_flat = part->fields->of[VXKI_LATER_FLAT],
        .dark = part->fields->of[VXKI_DARK],
        .flat_value = job->opts.flat_value,
        .dark_value = job->opts.dark_value,
        .flat_times = {job->flat_times[0] - start, job->flat_times[1] - start}};
    VXKI_TRY(vxki_scratch_like(part->pixels, VXK_F32, integrals));
    st = vxk_flat_field(job->ctx, *integrals, part->pixels, &opts);
done:
    return st;
}

vxk_status vxki_ct_clean(const vxk_ct_job *job, const vxki_raw_part *part, vxk_repairs *repairs,
                         vxk_image **clean)
{
    vxk_status st;
    vxk_image *integrals = NULL;
    const int64_t *n = vxki_size(part->pixels);
    const bool keep_outliers = job->opts.keep_outliers || !job->from_counts;
    VXKI_TRY(to_line_integrals(job, part, &integrals));
    VXKI_TRY(vxki_scratch(VXK_F32, n[0], n[1], part->wanted.count, clean));
    VXKI_TRY(vxki_repair_views(job->ctx, *clean, integrals, part->wanted.first - part->first_view,
                               keep_outliers, repairs));
    if (job->drift)
        st = vxk_remove_drift(job->ctx, *clean, *clean, job->drift + part->wanted.first);
done:
    vxk_image_release(integrals);
    return st;
}

vxk_status vxki_ct_clean_band(vxk_ct_job *job, const vxk_image *raw, vxki_extent rows,
                              vxk_image **clean)
{
    vxk_status st;
    vxki_ct_fields fields = {0};
    vxk_image *band = NULL;
    const vxki_raw_part part = {
        .pixels = raw, .fields = &fields, .wanted = {0, job->stack.size[2]}};
    const vxk_rings_opts rings = {.struct_size = sizeof rings, .width = job->opts.ring_width};
    vxk_geometry place = job->stack.geometry;
    for (int a = 0; a < 2; a++)
        place.origin[a] += (double)rows.first * place.spacing[1] * place.direction[a][1];
    VXKI_TRY(vxki_ct_crop_fields(job, rows, &fields));
    VXKI_TRY(vxki_ct_clean(job, &part, &job->repairs, &band));
    if (job->opts.rings)
        VXKI_TRY(vxk_remove_rings(job->ctx, band, band, &rings));
    st = vxk_image_view(band, &place, clean);
done:
    vxk_image_release(band);
    vxki_ct_release_fields(&fields);
    return st;
}

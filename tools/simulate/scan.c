/* Raw counts of a Shepp-Logan head in parallel rays, with the faults of a real detector: an
 * uneven gain, a dark current, photon noise, zingers, and an axis off the middle. */
#include "simulate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CALIBRATION_FRAMES = 9
};
static const double BEAM = 20000, DARK = 100, READ_NOISE = 2; /* In counts. */
static const double GAIN_SPREAD = 0.05, ZINGER_SHARE = 1e-5;
static const double AXIS_OFFSET = 3.25; /* Columns from the middle. */
/* The head's scale as a share of the width, and the line integral of that width of skull. */
static const double HEAD_SHARE = 0.42, ABSORPTION = 5;

static vxk_status create_centred(int64_t side, int64_t slices, vxk_image **image)
{
    vxk_image_desc desc = {
        .type = VXK_F32, .size = {side, side, slices}, .geometry.spacing = {1, 1, 1}};
    desc.geometry = vxk_geometry_centred(&desc, 3);
    return vxk_image_create(NULL, &desc, image);
}

/* `integrals` is NULL for the open beam. */
static vxk_status write_counts(simulation_job *job, const char *name, int64_t frames, double beam,
                               const double *gains, const float *integrals)
{
    vxk_status st;
    vxk_image *counts = NULL;
    vxk_mapping map = {0};
    const int64_t pixels = (int64_t)job->size * job->size;
    const vxk_image_desc desc = {.type = VXK_U16, .size = {job->size, job->size, frames}};
    TRY(vxk_image_create(NULL, &desc, &counts));
    TRY(vxk_image_map(counts, VXK_WRITE, &map));
    for (int64_t i = 0; i < frames * pixels; i++) {
        const double photons =
            beam * gains[i % pixels] * (integrals ? exp(-(double)integrals[i]) : 1);
        const double noise = sqrt(photons + READ_NOISE * READ_NOISE) * simulate_normal(job);
        const bool is_zinger = simulate_uniform(job) < ZINGER_SHARE;
        ((uint16_t *)map.pixels)[i] =
            is_zinger ? UINT16_MAX : (uint16_t)lround(fmax(0, DARK + photons + noise));
    }
    vxk_image_unmap(&map);
    st = vxk_write_image(simulate_output(job, name), counts, NULL);
done:
    vxk_image_release(counts);
    return st;
}

static vxk_status write_frames(simulation_job *job, const vxk_image *integrals)
{
    vxk_status st;
    vxk_mapping map = {0};
    const size_t pixels = (size_t)job->size * (size_t)job->size;
    double *gains = calloc(pixels, sizeof *gains);
    if (!gains) {
        vxk_set_error("out of host memory");
        return VXK_ERR_MEMORY;
    }
    for (size_t i = 0; i < pixels; i++)
        gains[i] = 1 + GAIN_SPREAD * simulate_normal(job);
    TRY(vxk_image_map(integrals, VXK_READ, &map));
    const int64_t views = vxk_image_describe(integrals).size[2];
    TRY(write_counts(job, "views.tif", views, BEAM, gains, map.pixels));
    TRY(write_counts(job, "flats.tif", CALIBRATION_FRAMES, BEAM, gains, NULL));
    st = write_counts(job, "darks.tif", CALIBRATION_FRAMES, 0, gains, NULL);
done:
    vxk_image_unmap(&map);
    free(gains);
    return st;
}

static vxk_status write_scan(simulation_job *job)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *integrals = NULL, *truth = NULL;
    vxk_ellipsoid head[VXK_SHEPP_LOGAN_COUNT];
    const int64_t views = 3 * job->size / 2;
    const vxk_scan_view first = {.sid = job->size, .detector_offset = {-AXIS_OFFSET}};
    TRY(vxk_shepp_logan(VXK_SHEPP_LOGAN_MODIFIED, HEAD_SHARE * job->size, head));
    for (int e = 0; e < VXK_SHEPP_LOGAN_COUNT; e++)
        head[e].density *= ABSORPTION / job->size;
    TRY(vxk_scan_create_orbit(&first, views, /*arc=*/180, NULL, &scan));
    TRY(create_centred(job->size, views, &integrals));
    TRY(vxk_phantom_project(integrals, head, VXK_SHEPP_LOGAN_COUNT, scan));
    TRY(write_frames(job, integrals));
    TRY(create_centred(job->size, job->size, &truth));
    TRY(vxk_phantom_draw(truth, head, VXK_SHEPP_LOGAN_COUNT));
    st = vxk_write_image(simulate_output(job, "truth.nii.gz"), truth, NULL);
done:
    vxk_image_release(integrals);
    vxk_image_release(truth);
    vxk_scan_release(scan);
    return st;
}

const simulation simulation_scan = {
    .summary = "raw CT counts over half a turn, flats, darks, and the true volume",
    .size = 128,
    .least_size = 32,
    .most_size = 1024,
    .write = write_scan,
};

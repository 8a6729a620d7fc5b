/* Light-sheet views of a hollow ball of nuclei among beads. Each view is turned about y, and a
 * little stretched and shifted. It blurs along its own z, keeps every third plane, misses some of
 * the beads, and grows dim with depth in the specimen. */
#include "simulate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    VIEWS = 4,
    PLANE_STEP = 3,
    VOXELS_PER_BEAD = 8000,
    NUCLEI = 150
};
static const double PIXEL = 0.0005; /* In millimetres. Other lengths are in pixels. */
static const double BLUR[3] = {1.3, 1.3, 4};
static const double MOST_STRETCH = 0.01, MOST_TILT = 0.02, MOST_SHIFT = 4, SEEN_SHARE = 0.85;
/* As shares of the size: the ball's radius, a nucleus' sigma, and the depth that dims light by e.
 */
static const double BALL = 0.22, NUCLEUS = 0.02, PENETRATION = 0.3;
static const double BACKGROUND = 100, BEAD_COUNTS = 600, NUCLEUS_COUNTS = 1500;

typedef struct spot {
    double at[3]; /* In the first view's world. */
    double counts;
} spot;

static double between(simulation_job *job, double most)
{
    return most * (2 * simulate_uniform(job) - 1);
}

/* The nuclei come first, on the ball. The beads are outside it. */
static void scatter(simulation_job *job, spot *spots, size_t count)
{
    const double half = job->size / 2.0, radius = BALL * job->size;
    for (size_t i = 0; i < count; i++) {
        const bool is_nucleus = i < NUCLEI;
        double offset[3], distance;
        do {
            for (int a = 0; a < 3; a++)
                offset[a] = is_nucleus ? simulate_normal(job) : between(job, half);
            distance = hypot(offset[0], hypot(offset[1], offset[2]));
        } while (!is_nucleus && distance < radius);
        for (int a = 0; a < 3; a++)
            spots[i].at[a] = PIXEL * (half + offset[a] * (is_nucleus ? radius / distance : 1));
        spots[i].counts = (is_nucleus ? NUCLEUS_COUNTS : BEAD_COUNTS) * (1 + between(job, 0.4));
    }
}

static vxk_transform place_view(simulation_job *job, int view)
{
    const double middle = PIXEL * job->size / 2, centre[3] = {middle, middle, middle};
    double turn[3], shift[3];
    vxk_transform stretch = vxk_transform_identity();
    if (view == 0)
        return stretch;
    for (int a = 0; a < 3; a++) {
        turn[a] = a == 1 ? 2 * M_PI * view / VIEWS : between(job, MOST_TILT);
        shift[a] = PIXEL * between(job, MOST_SHIFT);
        stretch.m[a][a] += between(job, MOST_STRETCH);
    }
    const vxk_transform rigid = vxk_transform_rigid(turn, centre, shift);
    return vxk_transform_compose(&rigid, &stretch);
}

/* Adds a Gaussian, about `at` in pixels, whose sigma is `width` before the blur. */
static void draw(float *light, const int64_t size[3], const double at[3], double width,
                 double counts)
{
    double centre[3], sigma[3];
    int64_t first[3], last[3];
    for (int a = 0; a < 3; a++) {
        const double step = a == 2 ? PLANE_STEP : 1;
        centre[a] = at[a] / step;
        sigma[a] = hypot(width, BLUR[a]) / step;
        first[a] = lround(fmax(centre[a] - 4 * sigma[a], 0));
        last[a] = lround(fmin(centre[a] + 4 * sigma[a], (double)size[a] - 1));
    }
    for (int64_t z = first[2]; z <= last[2]; z++)
        for (int64_t y = first[1]; y <= last[1]; y++)
            for (int64_t x = first[0]; x <= last[0]; x++) {
                const double dx = ((double)x - centre[0]) / sigma[0],
                             dy = ((double)y - centre[1]) / sigma[1];
                const double dz = ((double)z - centre[2]) / sigma[2];
                light[(z * size[1] + y) * size[0] + x] +=
                    (float)(counts * exp(-(dx * dx + dy * dy + dz * dz) / 2));
            }
}

static void expose(simulation_job *job, const spot *spots, size_t count, const vxk_transform *truth,
                   const int64_t size[3], float *light)
{
    const double front = (0.5 - BALL) * job->size;
    for (size_t i = 0; i < count; i++) {
        double at[3];
        vxk_transform_point(truth, spots[i].at, at);
        for (int a = 0; a < 3; a++)
            at[a] /= PIXEL;
        if (i < NUCLEI)
            draw(light, size, at, NUCLEUS * job->size,
                 spots[i].counts * exp((front - at[2]) / (PENETRATION * job->size)));
        else if (simulate_uniform(job) < SEEN_SHARE)
            draw(light, size, at, 0, spots[i].counts);
    }
    for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++) {
        const double photons = BACKGROUND + light[i];
        light[i] = (float)round(photons + sqrt(photons) * simulate_normal(job));
    }
}

static vxk_status write_view(simulation_job *job, const spot *spots, size_t count, int view)
{
    vxk_status st;
    vxk_image *image = NULL;
    vxk_mapping map = {0};
    char name[32];
    const vxk_transform truth = place_view(job, view);
    const vxk_write_opts as_counts = {.struct_size = sizeof as_counts, .type = VXK_U16};
    const vxk_image_desc desc = {.type = VXK_F32,
                                 .size = {job->size, job->size, job->size / PLANE_STEP},
                                 .geometry.spacing = {PIXEL, PIXEL, PLANE_STEP * PIXEL}};
    TRY(vxk_image_create(NULL, &desc, &image));
    TRY(vxk_image_map(image, VXK_WRITE, &map));
    for (int64_t i = 0; i < desc.size[0] * desc.size[1] * desc.size[2]; i++)
        ((float *)map.pixels)[i] = 0;
    expose(job, spots, count, &truth, desc.size, map.pixels);
    vxk_image_unmap(&map);
    snprintf(name, sizeof name, "view%d.tif", view);
    TRY(vxk_write_image(simulate_output(job, name), image, &as_counts));
    snprintf(name, sizeof name, "view%d.tfm", view);
    st = vxk_write_transform(simulate_output(job, name), &truth, NULL);
done:
    vxk_image_release(image);
    return st;
}

static vxk_status write_views(simulation_job *job)
{
    vxk_status st = VXK_OK;
    const size_t count = NUCLEI + (size_t)(pow(job->size, 3) / VOXELS_PER_BEAD);
    spot *spots = calloc(count, sizeof *spots);
    if (!spots) {
        vxk_set_error("out of host memory");
        return VXK_ERR_MEMORY;
    }
    scatter(job, spots, count);
    for (int view = 0; view < VIEWS; view++)
        TRY(write_view(job, spots, count, view));
done:
    free(spots);
    return st;
}

const simulation simulation_views = {
    .summary = "four light-sheet views of a specimen among beads, and each one's true transform",
    .size = 128,
    .least_size = 96,
    .most_size = 1024,
    .write = write_views};

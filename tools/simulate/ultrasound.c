/* An ultrasound sweep, and an MR volume of the same organ whose header is off. */
#include "simulate.h"

enum {
    LANDMARKS = 27 /* A lattice of 3 x 3 x 3. */
};
static const double LANDMARK_PITCH_MM = 12;

vxk_status simulate_write_landmarks(const simulation_job *job,
                                    void (*move)(const double fixed[3], double moving[3]))
{
    double fixed[LANDMARKS][3], moving[LANDMARKS][3];
    for (int i = 0; i < LANDMARKS; i++) {
        const int steps[3] = {i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1};
        for (int a = 0; a < 3; a++)
            fixed[i][a] = LANDMARK_PITCH_MM * steps[a];
        move(fixed[i], moving[i]);
    }
    const vxk_points pairs = {.struct_size = sizeof pairs,
                              .count = LANDMARKS,
                              .positions = moving[0],
                              .partners = fixed[0]};
    return vxk_write_points(simulate_output(job, "landmarks.tag"), &pairs, NULL);
}

static vxk_transform misplacement(void)
{
    return vxk_transform_rigid((double[]){0.2, -0.25, 0.15}, (double[]){0, 0, 0},
                               (double[]){9, -12, 7});
}

void simulate_misplace(const double fixed[3], double moving[3])
{
    const vxk_transform truth = misplacement();
    vxk_transform_point(&truth, fixed, moving);
}

vxk_status simulate_misplaced_pair(int size, uint64_t seed, vxk_image **ultrasound, vxk_image **mr)
{
    vxk_status st;
    vxk_image *aligned = NULL;
    TRY(vxk_registration_phantom(size, seed, ultrasound, &aligned));
    vxk_geometry geometry = vxk_image_describe(aligned).geometry;
    const vxk_transform truth = misplacement(), to_world = vxk_geometry_to_transform(&geometry);
    const vxk_transform misplaced = vxk_transform_compose(&truth, &to_world);
    TRY(vxk_geometry_from_transform(&misplaced, &geometry));
    st = vxk_image_view(aligned, &geometry, mr);
done:
    vxk_image_release(aligned);
    return st;
}

static vxk_status write_pair(simulation_job *job)
{
    vxk_status st;
    vxk_image *ultrasound = NULL, *mr = NULL;
    TRY(simulate_misplaced_pair(job->size, job->random, &ultrasound, &mr));
    TRY(vxk_write_image(simulate_output(job, "us.nii.gz"), ultrasound, NULL));
    TRY(vxk_write_image(simulate_output(job, "mr.nii.gz"), mr, NULL));
    st = simulate_write_landmarks(job, simulate_misplace);
done:
    vxk_image_release(ultrasound);
    vxk_image_release(mr);
    return st;
}

const simulation simulation_ultrasound = {
    .summary = "an ultrasound sweep, a misplaced MR volume, and landmarks",
    .size = 96,
    .least_size = 32,
    .most_size = 512,
    .write = write_pair,
};

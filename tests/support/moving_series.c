#include "moving_series.h"

enum {
    BLOBS = 14
};

/* At a point that is given in voxels from the middle. */
static double blobs(const double p[3])
{
    uint64_t seed = 7;
    double sum = 1;
    for (int b = 0; b < BLOBS; b++) {
        const double sigma = 2 + test_uniform(&seed);
        double square = 0;
        for (int a = 0; a < 3; a++) {
            const double offset = p[a] - 18 * (test_uniform(&seed) - 0.5);
            square += offset * offset;
        }
        sum += (20 + 40 * test_uniform(&seed)) * exp(-square / (2 * sigma * sigma));
    }
    return sum;
}

/* From a frame's voxel indices to those of the still object. */
static vxk_transform back_to_object(const vxk_image_desc *grid, const test_pose *pose,
                                    const double middle[3])
{
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    double centre[3], radians[3];
    vxk_transform_point(&to_world, middle, centre);
    for (int a = 0; a < 3; a++)
        radians[a] = pose->degrees[a] * M_PI / 180;
    const vxk_transform motion = vxk_transform_rigid(radians, centre, pose->shift);
    vxk_transform back = vxk_transform_compose(&motion, &to_world);
    assert_ok(vxk_transform_invert(&back, &back));
    return vxk_transform_compose(&back, &to_world);
}

vxk_series *test_moving_series(const test_pose *poses, int64_t frames)
{
    enum {
        NX = 40,
        NY = 36,
        NZ = 32,
        COUNT = NX * NY * NZ
    };
    const double middle[3] = {(NX - 1) / 2.0, (NY - 1) / 2.0, (NZ - 1) / 2.0};
    vxk_series *series;
    vxk_series_desc desc = {
        .struct_size = sizeof desc,
        .image = {.type = VXK_F32, .size = {NX, NY, NZ}, .geometry = test_oblique_geometry()},
        .frames = frames,
        .channels = 2,
        .time_step = 2};
    for (int a = 0; a < 3; a++)
        desc.image.geometry.spacing[a] = 1 + 0.1 * a;
    assert_ok(vxk_series_create(NULL, &desc, &series));
    float *pixels = test_alloc(COUNT, sizeof *pixels);
    for (int64_t t = 0; t < frames; t++) {
        const vxk_transform back = back_to_object(&desc.image, &poses[t], middle);
        for (int i = 0; i < COUNT; i++) {
            const int x = i % NX, y = i / NX % NY, z = i / (NX * NY);
            double p[3] = {x, y, z};
            vxk_transform_point(&back, p, p);
            pixels[i] =
                (float)blobs((double[]){p[0] - middle[0], p[1] - middle[1], p[2] - middle[2]});
        }
        for (int c = 0; c < 2; c++) {
            assert_ok(vxk_image_set_pixels(vxk_series_image(series, t, c), pixels,
                                           COUNT * sizeof *pixels));
            for (int i = 0; i < COUNT; i++)
                pixels[i] *= 3;
        }
    }
    free(pixels);
    return series;
}

/* An MR volume, and a copy of it that is bent by known waves. */
#include "simulate.h"

#include <math.h>

static const double HEIGHT_MM = 2.5, WAVELENGTH_MM = 64;

/* Each coordinate waves along the next axis. */
static void bend(const double fixed[3], double moving[3])
{
    for (int a = 0; a < 3; a++)
        moving[a] = fixed[a] + HEIGHT_MM * sin(2 * M_PI * fixed[(a + 1) % 3] / WAVELENGTH_MM);
}

static vxk_status fill_displacements(vxk_image *component, int axis)
{
    vxk_mapping map;
    const vxk_status st = vxk_image_map(component, VXK_WRITE, &map);
    if (st != VXK_OK)
        return st;
    const vxk_image_desc grid = vxk_image_describe(component);
    const vxk_transform to_world = vxk_geometry_to_transform(&grid.geometry);
    float *pixel = map.pixels;
    for (int64_t z = 0; z < grid.size[2]; z++)
        for (int64_t y = 0; y < grid.size[1]; y++)
            for (int64_t x = 0; x < grid.size[0]; x++) {
                double point[3] = {(double)x, (double)y, (double)z}, moved[3];
                vxk_transform_point(&to_world, point, point);
                bend(point, moved);
                *pixel++ = (float)(moved[axis] - point[axis]);
            }
    vxk_image_unmap(&map);
    return VXK_OK;
}

static vxk_status write_pair(simulation_job *job)
{
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_image *ultrasound = NULL, *moving = NULL, *fixed = NULL, *field[3] = {NULL, NULL, NULL};
    const vxk_resample_opts opts = {.struct_size = sizeof opts, .clamp_to_edge = 1};
    TRY(tool_open(&ctx));
    TRY(vxk_registration_phantom(job->size, job->random, &ultrasound, &moving));
    for (int a = 0; a < 3; a++) {
        TRY(vxk_image_create_like(NULL, moving, VXK_F32, &field[a]));
        TRY(fill_displacements(field[a], a));
    }
    TRY(vxk_image_create_like(ctx, moving, VXK_F32, &fixed));
    TRY(vxk_resample_field(ctx, fixed, moving, (const vxk_image *const *)field, NULL, &opts));
    TRY(vxk_write_image(simulate_output(job, "fixed.nii.gz"), fixed, NULL));
    TRY(vxk_write_image(simulate_output(job, "moving.nii.gz"), moving, NULL));
    st = simulate_write_landmarks(job, bend);
done:
    for (int a = 0; a < 3; a++)
        vxk_image_release(field[a]);
    vxk_image_release(ultrasound);
    vxk_image_release(moving);
    vxk_image_release(fixed);
    vxk_context_release(ctx);
    return st;
}

const simulation simulation_deformed = {
    .summary = "an MR volume, a bent copy of it, and landmarks",
    .size = 64,
    .least_size = 32,
    .most_size = 512,
    .write = write_pair,
};

/* To ITK and greedy a 2-D image has no z, and takes only a 2-D transform. To us it is a slice. */
#include "conventions.h"

#include <math.h>

/* In voxels, or as a slope. It allows for headers that hold floats. */
static const double TOLERANCE = 1e-5;

/* Whether the image is one slice, parallel to the plane z = 0. */
static bool is_level_slice(const vxk_image_desc *image)
{
    if (!image || image->size[2] > 1)
        return false;
    const vxk_transform grid = vxk_geometry_to_transform(&image->geometry);
    return fabs(grid.m[2][0]) <= TOLERANCE * vxki_column_length(&grid, 0) &&
           fabs(grid.m[2][1]) <= TOLERANCE * vxki_column_length(&grid, 1);
}

/* The z of a level slice, or else 0. */
static double height(const vxk_image_desc *image)
{
    return is_level_slice(image) ? image->geometry.origin[2] : 0;
}

void vxki_join_planes(const vxk_transform_file_opts *o, vxk_transform *transform)
{
    if (is_level_slice(o->fixed) && is_level_slice(o->moving))
        transform->m[2][3] = height(o->moving) - height(o->fixed);
}

static vxk_status is_2d(const vxk_image_desc *image, const char *path, bool *result)
{
    *result = false;
    if (!image || image->size[2] > 1)
        return VXK_OK;
    vxki_image_header header;
    const vxk_status st = vxki_read_image_header(path, image, &header);
    /* Few files of two axes can hold any other plane. */
    const bool at_zero = is_level_slice(image) && height(image) == 0;
    *result = header.dimensions ? header.dimensions == 2 : at_zero;
    return st;
}

static bool keeps_planes_level(const vxk_transform *t)
{
    return fabs(t->m[2][0]) <= TOLERANCE && fabs(t->m[2][1]) <= TOLERANCE;
}

static bool joins_planes(const vxk_transform_file_opts *o, const vxk_transform *t)
{
    double slice_thickness = 1;
    if (o->moving) {
        const vxk_transform grid = vxk_geometry_to_transform(&o->moving->geometry);
        slice_thickness = vxki_column_length(&grid, 2);
    }
    const double landing = t->m[2][2] * height(o->fixed) + t->m[2][3];
    return fabs(landing - height(o->moving)) <= TOLERANCE * slice_thickness;
}

/* Keeps what the transform does to x and y in the fixed image's plane. */
static void flatten(const vxk_transform_file_opts *o, vxki_stored_transform *stored)
{
    vxk_transform flat = vxk_transform_identity();
    for (int row = 0; row < 2; row++) {
        const double *from = stored->matrix.m[row];
        flat.m[row][0] = from[0];
        flat.m[row][1] = from[1];
        flat.m[row][3] = from[3] + from[2] * height(o->fixed);
    }
    *stored = (vxki_stored_transform){.matrix = flat, .dimensions = 2};
}

static vxk_status flatten_on_request(const char *path, const vxk_transform_file_opts *o,
                                     vxki_stored_transform *stored)
{
    if (!keeps_planes_level(&stored->matrix))
        return vxki_fail(VXK_ERR_ARG, "the transform tilts the xy plane, so it has no 2-D form");
    if (!joins_planes(o, &stored->matrix))
        vxk_log(VXK_LOG_WARNINGS, "%s is 2-D, so the transform's shift along z is left out", path);
    flatten(o, stored);
    return VXK_OK;
}

vxk_status vxki_choose_dimensions(const char *path, const vxk_transform_file_opts *o,
                                  vxki_stored_transform *stored)
{
    vxk_status st;
    bool fixed_2d, moving_2d;
    if (o->dimensions)
        return o->dimensions == 2 ? flatten_on_request(path, o, stored) : VXK_OK;
    VXKI_TRY(is_2d(o->fixed, o->fixed_path, &fixed_2d));
    VXKI_TRY(is_2d(o->moving, o->moving_path, &moving_2d));
    if (!o->fixed || !o->moving || (!fixed_2d && !moving_2d))
        goto done;

    const char *obstacle = NULL;
    if (fixed_2d != moving_2d)
        obstacle = "one of the images is 3-D to it";
    else if (!is_level_slice(o->fixed) || !is_level_slice(o->moving))
        obstacle = "an image is tilted out of the xy plane";
    else if (!keeps_planes_level(&stored->matrix) || !joins_planes(o, &stored->matrix))
        obstacle = "the transform leaves the plane";
    if (obstacle)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: ITK takes only a 2-D transform for a 2-D image, but %s, so this one is 3-D",
                path, obstacle);
    else
        flatten(o, stored);
done:
    return st;
}

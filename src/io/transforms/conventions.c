#include "conventions.h"

#include <math.h>

vxk_status vxki_load_transform_opts(const char *path, const vxk_transform_file_opts *opts,
                                    vxk_transform_file_opts *o)
{
    vxk_status st;
    VXKI_REQUIRE(path, VXK_ERR_ARG, "the path is NULL");
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(o->format >= 0 && o->format <= VXK_TRANSFORM_NIFTYREG, VXK_ERR_ARG,
                 "the format option is %d; use a vxk_transform_format", o->format);
    VXKI_REQUIRE(o->axes == VXK_AXES_LPS || o->axes == VXK_AXES_RAS, VXK_ERR_ARG,
                 "the axes option is %d; use a vxk_axes", o->axes);
    VXKI_REQUIRE(o->item >= 0, VXK_ERR_ARG, "item is %d; they count from 1", o->item);
    VXKI_REQUIRE(o->dimensions == 0 || o->dimensions == 2 || o->dimensions == 3, VXK_ERR_ARG,
                 "dimensions is %d; use 2 or 3", o->dimensions);
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "the reserved option is %d; leave it 0", o->reserved);
done:
    return st;
}

bool vxki_runs_moving_to_fixed(int32_t format)
{
    return format == VXK_TRANSFORM_MNI || format == VXK_TRANSFORM_FSL ||
           format == VXK_TRANSFORM_LTA;
}

static bool is_ras(const vxk_transform_file_opts *o)
{
    if (o->format == VXK_TRANSFORM_MATRIX)
        return o->axes == VXK_AXES_RAS;
    return o->format == VXK_TRANSFORM_MNI || o->format == VXK_TRANSFORM_LTA ||
           o->format == VXK_TRANSFORM_GREEDY || o->format == VXK_TRANSFORM_NIFTYREG;
}

static vxk_status invert_stored(vxk_transform *t)
{
    if (vxk_transform_invert(t, t) == VXK_OK)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "the matrix is singular, and this format stores the opposite direction");
}

/* With F and M from the fixed and moving worlds to FSL's coordinates, our T and FSL's S satisfy
 * T = inverse(S M) F, and S = F inverse(M T). */
vxk_status vxki_convert_fsl(const vxk_transform_file_opts *o, bool reading,
                            const vxk_transform *given, vxk_transform *t)
{
    vxk_status st;
    vxk_transform fixed, moving;
    VXKI_TRY(vxki_world_to_fsl(o->fixed, o->fixed_path, &fixed));
    VXKI_TRY(vxki_world_to_fsl(o->moving, o->moving_path, &moving));
    *t = reading ? vxk_transform_compose(given, &moving) : vxk_transform_compose(&moving, given);
    VXKI_TRY(invert_stored(t));
    *t = reading ? vxk_transform_compose(t, &fixed) : vxk_transform_compose(&fixed, t);
done:
    return st;
}

static bool is_oblique(const vxk_image_desc *image)
{
    const double least_cosine = cos(0.01 * VXKI_PI / 180); /* AFNI's own limit is 0.01 degrees. */
    if (!image)
        return false;
    const vxk_transform grid = vxk_geometry_to_transform(&image->geometry);
    for (int a = 0; a < 3; a++) {
        const double longest =
            fmax(fmax(fabs(grid.m[0][a]), fabs(grid.m[1][a])), fabs(grid.m[2][a]));
        if (longest < least_cosine * vxki_column_length(&grid, a))
            return true;
    }
    return false;
}

/* Only FSL's conversion differs between the two ways. */
static vxk_status convert(const char *path, const vxk_transform_file_opts *o, bool reading,
                          vxk_transform *t)
{
    if (o->format == VXK_TRANSFORM_FSL) {
        const vxk_status st = vxki_convert_fsl(o, reading, t, t);
        if (st == VXK_OK)
            vxki_doubt_fsl_spacing(path, o);
        return st;
    }
    if (o->format == VXK_TRANSFORM_AFNI && (is_oblique(o->fixed) || is_oblique(o->moving)))
        vxk_log(
            VXK_LOG_WARNINGS,
            "%s: AFNI ignores the tilt of an oblique image, so this matrix means something else "
            "there; use images that went through `3dWarp -deoblique`",
            path);
    if (is_ras(o))
        *t = vxki_flip_both(t);
    return vxki_runs_moving_to_fixed(o->format) ? invert_stored(t) : VXK_OK;
}

static vxk_status check_finite(const vxk_transform *t, vxk_status failure)
{
    for (int i = 0; i < 12; i++)
        if (!isfinite(t->m[i / 4][i % 4]))
            return vxki_fail(failure, "the matrix holds NaN or infinity");
    return VXK_OK;
}

vxk_status vxki_transform_from_file(const char *path, const vxk_transform_file_opts *o,
                                    const vxki_stored_transform *stored, vxk_transform *transform)
{
    vxk_status st;
    vxk_transform t = stored->matrix;
    VXKI_TRY(convert(path, o, /*reading=*/true, &t));
    if (stored->dimensions == 2)
        vxki_join_planes(o, &t);
    VXKI_TRY(check_finite(&t, VXK_ERR_FORMAT));
    *transform = t;
done:
    return st;
}

vxk_status vxki_transform_to_file(const char *path, const vxk_transform_file_opts *o,
                                  const vxk_transform *transform, vxki_stored_transform *stored)
{
    vxk_status st;
    VXKI_REQUIRE(transform, VXK_ERR_ARG, "the transform is NULL");
    VXKI_TRY(check_finite(transform, VXK_ERR_ARG));
    *stored = (vxki_stored_transform){.matrix = *transform, .dimensions = 3};
    if (o->format == VXK_TRANSFORM_ITK || o->format == VXK_TRANSFORM_GREEDY)
        VXKI_TRY(vxki_choose_dimensions(path, o, stored));
    VXKI_TRY(convert(path, o, /*reading=*/false, &stored->matrix));
    VXKI_TRY(check_finite(&stored->matrix, VXK_ERR_ARG));
done:
    return st;
}

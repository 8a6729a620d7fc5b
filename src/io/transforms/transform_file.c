/* Chooses a transform file's format, and converts its direction and axes to ours. */
#include "formats.h"

#include <math.h>

typedef struct contents {
    vxk_transform_format format;
    char *bytes;
    size_t count;
    bool binary;
} contents;

static vxk_status load_opts(const char *path, const vxk_transform_file_opts *opts,
                            vxk_transform_file_opts *o)
{
    vxk_status st;
    VXKI_REQUIRE(path, VXK_ERR_ARG, "the path is NULL");
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(o->format >= 0 && o->format <= VXK_TRANSFORM_MATRIX, VXK_ERR_ARG,
                 "the format option is %d; use a vxk_transform_format", o->format);
    VXKI_REQUIRE(o->axes == VXK_AXES_LPS || o->axes == VXK_AXES_RAS, VXK_ERR_ARG,
                 "the axes option is %d; use a vxk_axes", o->axes);
    VXKI_REQUIRE(o->item >= 0, VXK_ERR_ARG, "item is %d; they count from 1", o->item);
done:
    return st;
}

static vxk_status load_contents(const char *path, const vxk_transform_file_opts *o, contents *c)
{
    vxk_status st;
    VXKI_TRY(vxki_read_bytes(path, &c->bytes, &c->count));
    VXKI_REQUIRE(!vxki_match_suffix(path, ".nii .nii.gz .nrrd .mha .mhd .mnc"), VXK_ERR_UNSUPPORTED,
                 "it is an image or a displacement field; voxkern reads only linear transforms");
    VXKI_REQUIRE(strncmp(c->bytes, "\x89HDF", 4) != 0 && strncmp(c->bytes, "MATLAB", 6) != 0,
                 VXK_ERR_UNSUPPORTED,
                 "voxkern reads neither HDF5 transforms nor MATLAB files above level 4; save it as "
                 "an ITK .tfm");
    c->format = VXK_TRANSFORM_ITK;
    c->binary = vxki_is_matlab(c->bytes, c->count);
    if (c->binary)
        goto done;
    free(c->bytes);
    c->bytes = NULL;
    VXKI_TRY(vxki_read_text(path, &c->bytes));
    VXKI_REQUIRE(!strstr(c->bytes, "(TransformParameters"), VXK_ERR_UNSUPPORTED,
                 "it is an elastix parameter file; have elastix write an ITK transform with "
                 "(ITKTransformOutputFileNameExtension \"tfm\")");
    if (o->format)
        c->format = (vxk_transform_format)o->format;
    else if (strcasestr(c->bytes, "MNI Transform File"))
        c->format = VXK_TRANSFORM_MNI;
    else if (strcasestr(c->bytes, "#Insight Transform") || strstr(c->bytes, "Parameters:"))
        c->format = VXK_TRANSFORM_ITK;
    else
        c->format = vxki_match_suffix(path, ".mat .fsl") ? VXK_TRANSFORM_FSL : VXK_TRANSFORM_MATRIX;
done:
    return st;
}

static double determinant(const vxk_transform *t)
{
    double sum = 0;
    for (int c = 0; c < 3; c++)
        sum += t->m[0][c] * (t->m[1][(c + 1) % 3] * t->m[2][(c + 2) % 3] -
                             t->m[1][(c + 2) % 3] * t->m[2][(c + 1) % 3]);
    return sum;
}

/* FSL's coordinates are voxel indices times the spacing, with x reversed if the axes are
 * right-handed. */
static vxk_status world_to_fsl(const vxk_image_desc *image, vxk_transform *result)
{
    if (!image)
        return vxki_fail(VXK_ERR_ARG,
                         "an FSL matrix means nothing without its two images; convert with "
                         "`voxkern transform --fixed REF --moving IN`");
    vxk_transform grid = vxk_geometry_to_transform(&image->geometry), scaled = {0};
    for (int a = 0; a < 3; a++)
        scaled.m[a][a] = vxki_column_length(&grid, a);
    if (determinant(&grid) > 0) {
        scaled.m[0][3] = scaled.m[0][0] * (double)(image->size[0] - 1);
        scaled.m[0][0] *= -1;
    }
    const vxk_status st = vxk_transform_invert(&grid, &grid);
    *result = vxk_transform_compose(&scaled, &grid);
    return st;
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
static vxk_status convert_fsl(const vxk_transform_file_opts *o, bool reading, vxk_transform *t)
{
    vxk_status st;
    vxk_transform fixed, moving;
    VXKI_TRY(world_to_fsl(o->fixed, &fixed));
    VXKI_TRY(world_to_fsl(o->moving, &moving));
    *t = reading ? vxk_transform_compose(t, &moving) : vxk_transform_compose(&moving, t);
    VXKI_TRY(invert_stored(t));
    *t = reading ? vxk_transform_compose(t, &fixed) : vxk_transform_compose(&fixed, t);
done:
    return st;
}

static vxk_status check_finite(const vxk_transform *t, vxk_status failure)
{
    for (int i = 0; i < 12; i++)
        if (!isfinite(t->m[i / 4][i % 4]))
            return vxki_fail(failure, "the matrix holds NaN or infinity");
    return VXK_OK;
}

/* Between a format's direction and axes and ours. Only FSL's differs between the two ways. */
static vxk_status convert(vxk_transform_format format, const vxk_transform_file_opts *o,
                          bool reading, vxk_transform *t)
{
    if (format == VXK_TRANSFORM_MNI || (format == VXK_TRANSFORM_MATRIX && o->axes == VXK_AXES_RAS))
        *t = vxki_flip_both(t);
    if (format == VXK_TRANSFORM_FSL)
        return convert_fsl(o, reading, t);
    return format == VXK_TRANSFORM_MNI ? invert_stored(t) : VXK_OK;
}

static vxk_status parse(const contents *c, int item, vxk_transform *t)
{
    if (c->binary)
        return vxki_parse_itk_matlab(c->bytes, c->count, item, t);
    if (c->format == VXK_TRANSFORM_ITK)
        return vxki_parse_itk_text(c->bytes, item, t);
    return c->format == VXK_TRANSFORM_MNI ? vxki_parse_xfm(c->bytes, t)
                                          : vxki_parse_matrix(c->bytes, t);
}

vxk_status vxk_read_transform(const char *path, const vxk_transform_file_opts *opts,
                              vxk_transform *transform)
{
    vxk_status st;
    vxk_transform_file_opts o;
    contents c = {0};
    vxk_transform t;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(transform, VXK_ERR_ARG, "the place for the transform is NULL");
    VXKI_TRY(load_opts(path, opts, &o));
    VXKI_TRY(load_contents(path, &o, &c));
    VXKI_TRY(parse(&c, o.item, &t));
    VXKI_TRY(convert(c.format, &o, true, &t));
    VXKI_TRY(check_finite(&t, VXK_ERR_FORMAT));
    *transform = t;
done:
    free(c.bytes);
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

vxk_status vxk_identify_transform(const char *path, const vxk_transform_file_opts *opts,
                                  vxk_transform_format *format)
{
    vxk_status st;
    vxk_transform_file_opts o;
    contents c = {0};

    VXKI_REQUIRE(format, VXK_ERR_ARG, "the place for the format is NULL");
    VXKI_TRY(load_opts(path, opts, &o));
    VXKI_TRY(load_contents(path, &o, &c));
    *format = c.format;
done:
    free(c.bytes);
    return vxki_name_file(st, "read", path);
}

/* Loads the options, with the format that writing `path` would use. */
static vxk_status plan_output(const char *path, const vxk_transform_file_opts *opts,
                              vxk_transform_file_opts *o)
{
    static const char *const SUFFIXES[] = {[VXK_TRANSFORM_ITK] = ".tfm .txt .mat",
                                           [VXK_TRANSFORM_MNI] = ".xfm",
                                           [VXK_TRANSFORM_FSL] = ".fsl",
                                           [VXK_TRANSFORM_MATRIX] = ".4x4"};
    vxk_status st;
    VXKI_TRY(load_opts(path, opts, o));
    for (int32_t format = 1; format <= VXK_TRANSFORM_MATRIX && !o->format; format++)
        if (vxki_match_suffix(path, SUFFIXES[format]))
            o->format = format;
    VXKI_REQUIRE(o->format, VXK_ERR_UNSUPPORTED,
                 "its extension names no transform format; use .tfm, .txt or .mat (ITK), .xfm "
                 "(MNI), .fsl (FSL) or .4x4 (a plain matrix)");
done:
    return st == VXK_OK ? vxk_check_output(path) : vxki_name_file(st, "write", path);
}

vxk_status vxk_check_transform_output(const char *path, const vxk_transform_file_opts *opts)
{
    vxk_transform_file_opts o;
    vxk_transform trial = vxk_transform_identity();
    const vxk_status st = plan_output(path, opts, &o);
    return st != VXK_OK ? st
                        : vxki_name_file(convert((vxk_transform_format)o.format, &o, false, &trial),
                                         "write", path);
}

static vxk_status prepare(const vxk_transform *transform, const vxk_transform_file_opts *o,
                          vxk_transform *stored)
{
    vxk_status st;
    VXKI_REQUIRE(transform, VXK_ERR_ARG, "the transform is NULL");
    VXKI_TRY(check_finite(transform, VXK_ERR_ARG));
    *stored = *transform;
    VXKI_TRY(convert((vxk_transform_format)o->format, o, false, stored));
    VXKI_TRY(check_finite(stored, VXK_ERR_ARG));
done:
    return st;
}

vxk_status vxk_write_transform(const char *path, const vxk_transform *transform,
                               const vxk_transform_file_opts *opts)
{
    vxk_status st;
    vxk_transform_file_opts o;
    vxk_transform stored;
    vxk_output *output = NULL;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_TRY(plan_output(path, opts, &o));
    VXKI_TRY(vxki_name_file(prepare(transform, &o, &stored), "write", path));
    VXKI_TRY(vxk_output_create(path, &output));
    if (o.format == VXK_TRANSFORM_ITK && vxki_ends_with(path, ".mat"))
        vxki_write_itk_matlab(output, &stored);
    else if (o.format == VXK_TRANSFORM_ITK)
        vxki_write_itk_text(output, &stored);
    else if (o.format == VXK_TRANSFORM_MNI)
        vxki_write_xfm(output, &stored);
    else
        vxki_write_matrix(output, &stored);
    VXKI_TRY(vxk_output_commit(output));
done:
    vxk_output_release(output);
    uselocale(theirs);
    return st;
}

#include "nifti_geometry.h"
#include "io/images/placement.h"

#ifdef VXKI_HAVE_NIFTI
#include <math.h>

static double voxel_size(const nifti_2_header *f, int axis)
{
    const double size = fabs(f->pixdim[axis + 1]);
    return isfinite(size) && size > 0 ? size : 1;
}

vxk_transform vxki_nifti_qform(const nifti_2_header *f)
{
    const nifti_dmat44 matrix = nifti_quatern_to_dmat44(
        f->quatern_b, f->quatern_c, f->quatern_d, f->qoffset_x, f->qoffset_y, f->qoffset_z,
        voxel_size(f, 0), voxel_size(f, 1), voxel_size(f, 2), f->pixdim[0]);
    vxk_transform form;
    memcpy(form.m, matrix.m, sizeof form.m);
    return form;
}

static vxk_transform sform(const nifti_2_header *f)
{
    vxk_transform form;
    for (int c = 0; c < 4; c++) {
        form.m[0][c] = f->srow_x[c];
        form.m[1][c] = f->srow_y[c];
        form.m[2][c] = f->srow_z[c];
    }
    return form;
}

/* What SPM and nibabel assume: radiological order, about SPM's origin or else the centre. */
static vxk_transform assumed_form(const vxki_nifti_header *h, const int64_t size[3])
{
    bool has_origin = h->spm_origin[0] || h->spm_origin[1] || h->spm_origin[2];
    for (int a = 0; a < 3; a++)
        has_origin = has_origin && h->spm_origin[a] > -size[a] && h->spm_origin[a] < 2 * size[a];
    vxk_transform form = {0};
    for (int a = 0; a < 3; a++) {
        /* SPM counts voxels from 1. */
        const double origin_index = has_origin ? h->spm_origin[a] - 1 : (double)(size[a] - 1) / 2;
        form.m[a][a] = (a == 0 ? -1 : 1) * voxel_size(&h->fields, a);
        form.m[a][3] = -form.m[a][a] * origin_index;
    }
    return form;
}

static bool is_singular(const vxk_transform *form)
{
    vxk_geometry geometry;
    return vxk_geometry_from_transform(form, &geometry) != VXK_OK;
}

static bool has_no_form(const nifti_2_header *f)
{
    return f->sform_code <= 0 && f->qform_code <= 0;
}

static bool uses_sform(const nifti_2_header *f)
{
    const vxk_transform form = sform(f);
    return f->sform_code > 0 && (f->qform_code <= 0 || !is_singular(&form));
}

static vxk_transform choose_form(const vxki_nifti_header *h, const int64_t size[3])
{
    if (has_no_form(&h->fields))
        return assumed_form(h, size);
    return uses_sform(&h->fields) ? sform(&h->fields) : vxki_nifti_qform(&h->fields);
}

static void warn_of_forms(const vxk_reader *reader, const vxki_nifti_header *h)
{
    const nifti_2_header *f = &h->fields;
    if (has_no_form(f))
        vxk_log(VXK_LOG_WARNINGS,
                "%s has no qform or sform; its axes are taken to run left, forwards and up%s",
                reader->path, h->analyze_orient ? ", although its orientation code differs" : "");
    if (f->sform_code <= 0 || f->qform_code <= 0)
        return;
    if (!uses_sform(f)) {
        vxk_log(VXK_LOG_WARNINGS, "%s: its sform is singular, so its qform is used", reader->path);
        return;
    }
    const vxk_transform s = sform(f), q = vxki_nifti_qform(f);
    const double apart = vxki_voxels_apart(&q, &s, reader->desc.size);
    /* Near a half turn, a quaternion of floats is itself good to only 1e-3 radians. */
    if (apart > 0.5)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its qform and sform disagree by up to %.3g voxels; the sform is used",
                reader->path, apart);
}

static void warn_of_missing_spacing(const vxk_reader *reader, const nifti_2_header *f)
{
    for (int a = 0; a < 3 && !uses_sform(f); a++)
        if (reader->desc.size[a] > 1 && voxel_size(f, a) != fabs(f->pixdim[a + 1])) {
            vxk_log(VXK_LOG_WARNINGS, "%s: its voxel size (pixdim) along %c is %g, and taken for 1",
                    reader->path, "xyz"[a], f -> pixdim[a + 1]);
            return;
        }
}

static double nifti_unit(const nifti_2_header *f)
{
    switch (XYZT_TO_SPACE(f->xyzt_units)) {
    case NIFTI_UNITS_METER:
        return 1e3;
    case NIFTI_UNITS_MICRON:
        return 1e-3;
    default:
        return 1;
    }
}

/* Analyze's writers end the unit with a full stop, or leave anything in its bytes. */
static double analyze_unit(const vxki_nifti_header *h)
{
    char name[sizeof h->analyze_unit] = "";
    memcpy(name, h->analyze_unit, strcspn(h->analyze_unit, ". "));
    return strlen(name) > 1 ? vxki_millimetres_or_one(name) : 1;
}

static vxk_transform in_lps_millimetres(vxk_transform ras, double unit)
{
    vxk_transform lps = vxki_flip_output(&ras);
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            lps.m[row][column] *= unit;
    return lps;
}

/* Whether the directions are at right angles, by ITK's measure and tolerance. */
static bool is_orthogonal(const vxk_transform *form)
{
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            double product = 0;
            for (int a = 0; a < 3; a++)
                product += form->m[i][a] * form->m[j][a] / pow(vxki_column_length(form, a), 2);
            if (!(fabs(product - (i == j)) <= 1e-4))
                return false;
        }
    return true;
}

/* ITK takes only the directions and the origin from a form. The spacing is pixdim, with its sign.
 */
static void apply_itk_spacing(vxk_transform *map, const nifti_2_header *f, int axes)
{
    for (int a = 0; a < axes; a++) {
        const double sign = f->pixdim[a + 1] < 0 ? -1 : 1;
        const double scale = sign * voxel_size(f, a) * nifti_unit(f) / vxki_column_length(map, a);
        for (int row = 0; row < 3; row++)
            map->m[row][a] *= scale;
    }
}

static void drop_third_axis(vxk_transform *map)
{
    for (int column = 0; column < 4; column++)
        map->m[2][column] = column == 2;
    map->m[0][2] = map->m[1][2] = 0;
}

static vxki_itk_view itk_view(const nifti_2_header *f)
{
    const vxk_transform s = sform(f);
    const bool sform_is_rigid = f->sform_code > 0 && is_orthogonal(&s);
    vxki_itk_view itk = {.cause = "takes the spacing from pixdim, signs included",
                         .planar = f->dim[0] < 3};
    if (has_no_form(f)) {
        itk.cause = "runs its axes left, backwards and up from the origin";
        itk.map = vxk_transform_identity();
    } else if (sform_is_rigid &&
               (f->qform_code <= 0 || f->sform_code == NIFTI_XFORM_SCANNER_ANAT)) {
        itk.map = in_lps_millimetres(s, nifti_unit(f));
    } else if (f->qform_code > 0) {
        itk.map = in_lps_millimetres(vxki_nifti_qform(f), nifti_unit(f));
        if (uses_sform(f))
            itk.cause = sform_is_rigid ? "prefers the qform unless sform_code is 1"
                                       : "prefers the qform to an sform with shear";
    } else {
        return (vxki_itk_view){.cause = "refuses an sform with shear", .refused = true};
    }
    if (itk.planar) {
        if (itk.map.m[2][0] != 0 || itk.map.m[2][1] != 0)
            itk.cause = "drops the tilt of a 2-D image";
        drop_third_axis(&itk.map);
    }
    apply_itk_spacing(&itk.map, f, itk.planar ? 2 : 3);
    return itk;
}

vxk_status vxki_nifti_place(vxk_reader *reader, const vxki_nifti_header *h)
{
    const double unit = h->version ? nifti_unit(&h->fields) : analyze_unit(h);
    const vxk_transform lps = in_lps_millimetres(choose_form(h, reader->desc.size), unit);
    reader->itk = itk_view(&h->fields);
    if (reader->opts.placement != VXK_PLACEMENT_ITK)
        warn_of_forms(reader, h);
    warn_of_missing_spacing(reader, &h->fields);
    return vxki_reader_place(reader, &lps);
}
#endif

/* Finds out which format a transform file has, and reads it. */
#include "conventions.h"

#include "io/file.h"

#include <math.h>

/* How the file is written down. ITK's transforms come in all four ways. */
typedef enum encoding {
    TEXT,
    MATLAB,
    HDF5,
    ELASTIX
} encoding;

typedef struct contents {
    encoding encoding;
    char *bytes; /* NULL for HDF5, whose library reads the file. */
    size_t count;
    bool guessed;         /* It is bare rows of numbers, which other programs mean differently. */
    bool in_first_layout; /* Its rows are laid out as voxkern 0.1.0 wrote them. */
} contents;

#define GREEDY_ADVICE                                                                              \
    "convert it with `voxkern transform IN --input-format greedy -o OUT.tfm`, or pass "            \
    "format=\"greedy\" in Python"

static vxk_status load_contents(const char *path, contents *c)
{
    vxk_status st;
    int64_t length;
    VXKI_TRY(vxki_check_readable(path, &length));
    VXKI_REQUIRE(!vxki_match_suffix(path, ".nii .nii.gz .nrrd .mha .mhd .mnc .mgz .m3z"),
                 VXK_ERR_UNSUPPORTED,
                 "it is an image or a displacement field, not a linear transform; `voxkern "
                 "field` takes fields, and so does `voxkern resample` as --field");
    /* By name first: one that holds a field can be too large to load. */
    c->encoding = HDF5;
    if (vxki_match_suffix(path, VXKI_HDF5_SUFFIXES))
        goto done;
    VXKI_TRY(vxki_read_bytes(path, &c->bytes, &c->count));
    if (!strncmp(c->bytes, "\x89HDF", 4))
        goto done;
    VXKI_REQUIRE(strncmp(c->bytes, "MATLAB", 6) != 0, VXK_ERR_UNSUPPORTED,
                 "it is a MATLAB file above level 4, as SPM and SciPy write and ITK does not; save "
                 "it as an ITK .tfm");
    c->encoding = MATLAB;
    if (vxki_is_matlab(c->bytes, c->count))
        goto done;
    free(c->bytes);
    c->bytes = NULL;
    VXKI_TRY(vxki_read_text(path, &c->bytes));
    c->encoding = strstr(c->bytes, "(Transform ") ? ELASTIX : TEXT;
done:
    return st;
}

static bool has_flirt_layout(const char *text)
{
    const size_t length = strcspn(text, "\n");
    return length > 2 && !strncmp(text + length - 2, "  ", 2);
}

static bool has_first_layout(const char *text)
{
    static const char ending[] = "\n0 0 0 1\n";
    const char *last_row = strstr(text, ending);
    return last_row && !last_row[sizeof ending - 1] && !strstr(text, "  ") &&
           !text[strspn(text, "0123456789+-.e \n")];
}

static int32_t identify_rows(const char *path, const vxk_transform_file_opts *o, contents *c)
{
    if (vxki_ends_with(path, ".1D") || strstr(c->bytes, "DICOM-to-DICOM"))
        return VXK_TRANSFORM_AFNI;
    if (vxki_ends_with(path, ".fsl"))
        return VXK_TRANSFORM_FSL;
    if (!vxki_ends_with(path, ".mat")) {
        c->guessed = !vxki_ends_with(path, ".4x4") && o->axes != VXK_AXES_RAS;
        return VXK_TRANSFORM_MATRIX;
    }
    if (vxki_matrix_width(c->bytes) == 3) /* FLIRT's are 4 x 4 even in 2-D. */
        return VXK_TRANSFORM_GREEDY;
    c->guessed = !has_flirt_layout(c->bytes);
    return VXK_TRANSFORM_FSL;
}

/* Settles the format and the axes in `o`. */
static void identify(const char *path, vxk_transform_file_opts *o, contents *c)
{
    if (c->encoding != TEXT) {
        o->format = VXK_TRANSFORM_ITK;
        return;
    }
    c->in_first_layout = has_first_layout(c->bytes);
    /* The heading under which `voxkern transform` prints a matrix. */
    const bool says_ras = strstr(c->bytes, "# fixed to moving, RAS mm");
    const bool says_lps = strstr(c->bytes, "# fixed to moving, LPS mm");
    if (says_ras || says_lps)
        o->axes = says_ras ? VXK_AXES_RAS : VXK_AXES_LPS;
    if (o->format)
        return;
    if (says_ras || says_lps)
        o->format = VXK_TRANSFORM_MATRIX;
    else if (strcasestr(c->bytes, "MNI Transform File"))
        o->format = VXK_TRANSFORM_MNI;
    else if (strcasestr(c->bytes, "#Insight Transform") || strstr(c->bytes, "Parameters:"))
        o->format = VXK_TRANSFORM_ITK;
    else if (strstr(c->bytes, "nxforms") || vxki_ends_with(path, ".lta"))
        o->format = VXK_TRANSFORM_LTA;
    else
        o->format = identify_rows(path, o, c);
}

/* `c` starts as zero. Free its bytes, even after a failure. */
static vxk_status open_file(const char *path, const vxk_transform_file_opts *opts,
                            vxk_transform_file_opts *o, contents *c)
{
    vxk_status st;
    VXKI_TRY(vxki_load_transform_opts(path, opts, o));
    VXKI_TRY(load_contents(path, c));
    identify(path, o, c);
done:
    return st;
}

static vxk_status parse(const char *path, const vxk_transform_file_opts *o, const contents *c,
                        vxki_stored_transform *stored)
{
    *stored = (vxki_stored_transform){.dimensions = 3};
    if (c->encoding == HDF5)
        return vxki_read_itk_hdf5(path, o->item, stored);
    if (c->encoding == MATLAB)
        return vxki_parse_itk_matlab(c->bytes, c->count, o->item, stored);
    if (c->encoding == ELASTIX)
        return vxki_parse_elastix(path, c->bytes, stored);
    if (o->format == VXK_TRANSFORM_ITK)
        return vxki_parse_itk_text(c->bytes, o->item, stored);
    if (o->format == VXK_TRANSFORM_MNI)
        return vxki_parse_xfm(c->bytes, &stored->matrix);
    if (o->format == VXK_TRANSFORM_LTA)
        return vxki_parse_lta(c->bytes, &stored->matrix);
    if (o->format == VXK_TRANSFORM_AFNI)
        return vxki_parse_afni(c->bytes, o->item, stored);
    /* It starts with a subject's name or a voxel size, on a line of its own. */
    if (vxki_ends_with(path, ".dat") && vxki_matrix_width(c->bytes) <= 1)
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "it looks like FreeSurfer's register.dat; convert it with `lta_convert "
                         "--inreg IN --src MOVING --trg FIXED --outlta OUT.lta`");
    return vxki_parse_matrix(c->bytes, stored);
}

static void warn_of_assumptions(const char *path, const vxk_transform_file_opts *o,
                                const contents *c, const vxki_stored_transform *stored)
{
    if (stored->lacks_centre)
        vxk_log(VXK_LOG_WARNINGS,
                "%s has no FixedParameters, so its centre is taken to be 0, which is wrong if the "
                "file was cut short; ITK itself needs them",
                path);
    if (c->guessed && o->format == VXK_TRANSFORM_FSL)
        vxk_log(
            VXK_LOG_WARNINGS,
            "%s is taken for an FSL matrix, though it is not laid out as FLIRT writes. If it is "
            "FSL's, end its name in .fsl. If it is in RAS, as from greedy or c3d, " GREEDY_ADVICE,
            path);
    else if (c->guessed)
        vxk_log(VXK_LOG_WARNINGS,
                "%s does not name its axes, and is taken to map fixed to moving points in LPS mm. "
                "If so, end its name in .4x4. If it is in RAS, as from NiftyReg, greedy or "
                "MRtrix, " GREEDY_ADVICE,
                path);
}

/* Shifts count in millimetres, or in the moving image's voxels where those are smaller. */
static bool differ_visibly(const vxk_transform *a, const vxk_transform *b,
                           const vxk_image_desc *moving)
{
    const double least_visible = 1e-3; /* Far above the rounding of a pixdim. */
    const vxk_transform grid = vxk_geometry_to_transform(&moving->geometry);
    double shift_unit = 1, difference = 0;
    for (int axis = 0; axis < 3; axis++)
        shift_unit = fmin(shift_unit, vxki_column_length(&grid, axis));
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            difference += fabs(a->m[row][column] - b->m[row][column]);
        difference += fabs(a->m[row][3] - b->m[row][3]) / shift_unit;
    }
    return difference > least_visible;
}

/* voxkern 0.1.0 scaled FSL's voxels by the spacing in millimetres, and its files must keep their
 * meaning. Replaces `transform`, which was read by FSL's own rule, if the two differ. */
static vxk_status read_by_spacing(const char *path, vxk_transform_file_opts o,
                                  const vxki_stored_transform *stored, vxk_transform *transform)
{
    vxk_transform by_spacing;
    o.fixed_path = o.moving_path = NULL;
    const vxk_status st = vxki_convert_fsl(&o, /*reading=*/true, &stored->matrix, &by_spacing);
    if (st == VXK_OK && differ_visibly(&by_spacing, transform, o.moving)) {
        *transform = by_spacing;
        vxk_log(VXK_LOG_WARNINGS,
                "%s is laid out as voxkern 0.1.0 wrote it, so it is scaled by the images' spacing "
                "in mm, though FSL would go by their pixdim. If it is FSL's own, put two spaces "
                "between its numbers, as FLIRT does",
                path);
    }
    return st;
}

vxk_status vxk_read_transform(const char *path, const vxk_transform_file_opts *opts,
                              vxk_transform *transform)
{
    vxk_status st;
    vxk_transform_file_opts o;
    contents c = {0};
    vxki_stored_transform stored;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(transform, VXK_ERR_ARG, "the place for the transform is NULL");
    VXKI_TRY(open_file(path, opts, &o, &c));
    VXKI_TRY(parse(path, &o, &c, &stored));
    VXKI_REQUIRE(!c.guessed || o.format != VXK_TRANSFORM_FSL || (o.fixed && o.moving), VXK_ERR_ARG,
                 "greedy and FSL both write such a .mat, and mean different things. If it is in "
                 "RAS, as from greedy or c3d, " GREEDY_ADVICE
                 ". Only if it is FSL's, give its two images, with `--input-format fsl --fixed REF "
                 "--moving IN`");
    VXKI_TRY(vxki_transform_from_file(path, &o, &stored, transform));
    if (o.format == VXK_TRANSFORM_FSL && c.in_first_layout)
        VXKI_TRY(read_by_spacing(path, o, &stored, transform));
    warn_of_assumptions(path, &o, &c, &stored);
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
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(format, VXK_ERR_ARG, "the place for the format is NULL");
    VXKI_TRY(open_file(path, opts, &o, &c));
    *format = (vxk_transform_format)o.format;
done:
    free(c.bytes);
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

vxk_status vxk_describe_transform_file(const char *path, const vxk_transform_file_opts *opts,
                                       vxk_transform_file_info *info)
{
    vxk_status st;
    vxk_transform_file_opts o;
    contents c = {0};
    vxki_stored_transform stored;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_TRY(open_file(path, opts, &o, &c));
    VXKI_TRY(parse(path, &o, &c, &stored));
    const vxk_transform_file_info ours = {.format = o.format,
                                          .dimensions = stored.dimensions,
                                          .moving_to_fixed = vxki_runs_moving_to_fixed(o.format)};
    st = vxki_result_store(info, &ours, sizeof ours);
done:
    free(c.bytes);
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

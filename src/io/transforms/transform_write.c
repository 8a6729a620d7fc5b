/* Chooses the format of a transform file from its name, and writes it. */
#include "conventions.h"

static int32_t format_of_name(const char *path)
{
    static const struct {
        const char *suffixes;
        vxk_transform_format format;
    } NAMES[] = {
        {".tfm .txt .mat " VXKI_HDF5_SUFFIXES, VXK_TRANSFORM_ITK},
        {".xfm", VXK_TRANSFORM_MNI},
        {".fsl", VXK_TRANSFORM_FSL},
        {".4x4", VXK_TRANSFORM_MATRIX},
        {".lta", VXK_TRANSFORM_LTA},
        {".1D", VXK_TRANSFORM_AFNI},
    };
    for (size_t i = 0; i < VXKI_COUNT(NAMES); i++)
        if (vxki_match_suffix(path, NAMES[i].suffixes))
            return (int32_t)NAMES[i].format;
    return VXK_TRANSFORM_AUTO;
}

/* Loads the options, with the format that writing `path` would use. */
static vxk_status plan_output(const char *path, const vxk_transform_file_opts *opts,
                              vxk_transform_file_opts *o)
{
    vxk_status st;
    VXKI_TRY(vxki_load_transform_opts(path, opts, o));
    if (!o->format)
        o->format = format_of_name(path);
    VXKI_REQUIRE(o->format, VXK_ERR_UNSUPPORTED,
                 "its extension names no transform format; use .tfm, .txt, .mat or .h5 (ITK), .xfm "
                 "(MNI), .fsl (FSL), .lta (FreeSurfer), .1D (AFNI) or .4x4 (a plain matrix)");
    const bool needs_images = o->format == VXK_TRANSFORM_FSL || o->format == VXK_TRANSFORM_LTA;
    VXKI_REQUIRE(
        !needs_images || (o->fixed && o->moving), VXK_ERR_ARG,
        "%s needs its two images; convert with `voxkern transform --fixed REF --moving IN`",
        o->format == VXK_TRANSFORM_FSL ? "an FSL matrix" : "a FreeSurfer LTA");
    if (vxki_match_suffix(path, VXKI_HDF5_SUFFIXES)) {
        VXKI_REQUIRE(o->format == VXK_TRANSFORM_ITK, VXK_ERR_ARG,
                     "only ITK's transforms go into HDF5 files; choose another extension");
        VXKI_TRY(vxki_check_hdf5());
    }
done:
    return st == VXK_OK ? vxk_check_output(path) : vxki_name_file(st, "write", path);
}

vxk_status vxk_check_transform_output(const char *path, const vxk_transform_file_opts *opts)
{
    vxk_transform_file_opts o;
    return plan_output(path, opts, &o);
}

static vxk_status write_stored(const char *path, const vxk_transform_file_opts *o,
                               const vxki_stored_transform *stored, vxk_output *output)
{
    if (vxki_match_suffix(path, VXKI_HDF5_SUFFIXES))
        return vxki_write_itk_hdf5(output, stored);
    if (o->format == VXK_TRANSFORM_ITK && vxki_ends_with(path, ".mat"))
        vxki_write_itk_matlab(output, stored);
    else if (o->format == VXK_TRANSFORM_ITK)
        vxki_write_itk_text(output, stored);
    else if (o->format == VXK_TRANSFORM_MNI)
        vxki_write_xfm(output, &stored->matrix);
    else if (o->format == VXK_TRANSFORM_LTA)
        vxki_write_lta(output, &stored->matrix, o);
    else if (o->format == VXK_TRANSFORM_AFNI)
        vxki_write_afni(output, &stored->matrix);
    else
        vxki_write_matrix(output, stored, o->format == VXK_TRANSFORM_FSL);
    return VXK_OK;
}

vxk_status vxk_write_transform(const char *path, const vxk_transform *transform,
                               const vxk_transform_file_opts *opts)
{
    vxk_status st;
    vxk_transform_file_opts o;
    vxki_stored_transform stored;
    vxk_output *output = NULL;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_TRY(plan_output(path, opts, &o));
    VXKI_TRY(vxki_name_file(vxki_transform_to_file(path, &o, transform, &stored), "write", path));
    VXKI_TRY(vxk_output_create(path, &output));
    VXKI_TRY(vxki_name_file(write_stored(path, &o, &stored, output), "write", path));
    VXKI_TRY(vxk_output_commit(output));
done:
    vxk_output_release(output);
    uselocale(theirs);
    return st;
}

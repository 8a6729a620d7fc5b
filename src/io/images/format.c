/* The list of image formats, and the checks that their readers and writers share. */
#include "format.h"

#include <strings.h>

static const vxki_format *const FORMATS[] = {&vxki_nifti, &vxki_nrrd, &vxki_metaimage, &vxki_minc,
                                             &vxki_tiff,  &vxki_mrc,  &vxki_png,       &vxki_pgm,
                                             &vxki_hdf5,  &vxki_zarr};

vxk_status vxki_find_format(const char *path, const vxki_format **format)
{
    for (size_t i = 0; i < VXKI_COUNT(FORMATS); i++) {
        *format = FORMATS[i];
        if (vxki_match_suffix(path, FORMATS[i]->suffixes))
            return FORMATS[i]->missing ? vxki_fail_without(FORMATS[i]->missing, FORMATS[i]->name)
                                       : VXK_OK;
    }
    return vxki_fail(
        VXK_ERR_UNSUPPORTED,
        "its extension names no image format; use .nii, .nii.gz, .hdr, .nrrd, .nhdr, "
        ".mha, .mhd, .mnc, .tif, .mrc, .mrcs, .map, .png, .pgm or .ome.zarr, or .h5 to read");
}

double vxki_header_unit(const char *path, const char *unit)
{
    static const char *const NOT_LENGTHS[] = {"", "?", "pixel", "pixels", "px", "voxel", "voxels"};
    for (size_t i = 0; i < VXKI_COUNT(NOT_LENGTHS); i++)
        if (!unit || !strcasecmp(unit, NOT_LENGTHS[i]))
            return 1;
    if (vxki_unit_millimetres(unit) == 0)
        vxk_log(VXK_LOG_WARNINGS, "%s: the unit \"%.40s\" is unknown, and taken for millimetres",
                path, unit);
    return vxki_millimetres_or_one(unit);
}

void vxki_header_units(const char *path, const char *const units[3], double millimetres[3])
{
    for (int a = 0; a < 3; a++) {
        const bool repeated = a > 0 && units[a] && units[a - 1] && !strcmp(units[a], units[a - 1]);
        millimetres[a] = repeated ? millimetres[a - 1] : vxki_header_unit(path, units[a]);
    }
}

double vxki_header_seconds(const char *unit)
{
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"", 1},        {"s", 1},       {"sec", 1},     {"second", 1},
                 {"seconds", 1}, {"ms", 1e-3},   {"msec", 1e-3}, {"millisecond", 1e-3},
                 {"us", 1e-6},   {"µs", 1e-6},   {"usec", 1e-6}, {"microsecond", 1e-6},
                 {"min", 60},    {"minute", 60}, {"h", 3600},    {"hour", 3600}};
    for (size_t i = 0; i < VXKI_COUNT(UNITS); i++)
        if (!strcasecmp(unit ? unit : "", UNITS[i].name))
            return UNITS[i].seconds;
    return 0;
}

vxk_status vxki_complete_desc(vxk_image_desc *desc)
{
    vxk_image *empty = NULL; /* Takes no memory for pixels. */
    const vxk_status st = vxk_image_create(NULL, desc, &empty);
    if (st == VXK_OK)
        *desc = vxk_image_describe(empty);
    vxk_image_release(empty);
    return st;
}

vxk_status vxki_check_slab(const vxk_image_desc *desc, vxk_type type, int64_t first, int64_t count,
                           size_t bytes)
{
    if (first < 0 || count < 1 || count > desc->size[2] - first)
        return vxki_fail(VXK_ERR_ARG,
                         "a slab of %" PRId64 " slices from z = %" PRId64
                         " is empty or outside the image's %" PRId64,
                         count, first, desc->size[2]);
    const size_t needed = (size_t)(desc->size[0] * desc->size[1] * count) * vxk_type_size(type);
    if (bytes != needed)
        return vxki_fail(VXK_ERR_ARG, "the array has %zu bytes, but the slab has %zu", bytes,
                         needed);
    return VXK_OK;
}

#include "format.h"

#include <stdio.h>
#include <sys/stat.h>

static const vxki_format *const FORMATS[] = {&vxki_nifti, &vxki_nrrd, &vxki_metaimage, &vxki_minc,
                                             &vxki_tiff,  &vxki_mrc,  &vxki_png,       &vxki_pgm};

vxk_status vxki_find_format(const char *path, const vxki_format **format)
{
    for (size_t i = 0; i < VXKI_COUNT(FORMATS); i++) {
        *format = FORMATS[i];
        if (vxki_match_suffix(path, FORMATS[i]->suffixes))
            return FORMATS[i]->missing ? vxki_fail_without(FORMATS[i]->missing, FORMATS[i]->name)
                                       : VXK_OK;
    }
    return vxki_fail(VXK_ERR_UNSUPPORTED,
                     "its extension names no image format; use .nii, .nii.gz, .hdr, .nrrd, .nhdr, "
                     ".mha, .mhd, .mnc, .tif, .mrc, .mrcs, .map, .png or .pgm");
}

static bool is_dicom(const char *path)
{
    vxki_input *input = NULL;
    char head[132];
    const bool marked = vxki_input_open(path, &input) == VXK_OK &&
                        vxki_input_read(input, head, sizeof head) == VXK_OK &&
                        !memcmp(head + 128, "DICM", 4);
    vxki_input_close(input);
    return marked || vxki_match_suffix(path, ".dcm .dicom .ima");
}

vxk_status vxki_find_format_to_read(const char *path, const vxki_format **format)
{
    static const char DICOM_ADVICE[] =
        "convert the series to NIfTI first, as with `dcm2niix -z y FOLDER`";
    struct stat status;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "it is a folder; name an image file, or if it holds DICOM, %s",
                         DICOM_ADVICE);
    if (vxki_find_format(path, format) == VXK_OK)
        return VXK_OK;
    if (is_dicom(path))
        return vxki_fail(VXK_ERR_UNSUPPORTED, "voxkern does not read DICOM; %s", DICOM_ADVICE);
    if (vxki_match_suffix(path, ".jpg .jpeg .bmp .gif .webp"))
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "voxkern does not read this kind of picture; save it as a greyscale PNG");
    if (vxki_match_suffix(path, ".raw .zraw"))
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "raw data has no size or type; name its .mhd or .nhdr header instead");
    return vxki_find_format(path, format);
}

vxk_status vxki_check_colour(const vxk_reader *reader)
{
    if (reader->opts.channel || reader->opts.channel_chosen)
        return VXK_OK;
    return vxki_fail(VXK_ERR_UNSUPPORTED,
                     "it is a colour image, and voxkern works on one value per pixel; save it as "
                     "greyscale, or extract a channel with `voxkern convert IN OUT --channel N`");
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

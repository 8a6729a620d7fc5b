/* Advice for what people often bring and we do not read. */
#include "format.h"

#include <dirent.h>
#include <sys/stat.h>

static const char DICOM_ADVICE[] =
    "convert the series to NIfTI first, as with `dcm2niix -z y FOLDER`";

static bool is_dicom(const char *path)
{
    vxki_file *input = NULL;
    char head[132];
    const bool marked = vxki_file_open(path, &input) == VXK_OK &&
                        vxki_file_read(input, head, sizeof head) == VXK_OK &&
                        !memcmp(head + 128, "DICM", 4);
    vxki_file_close(input);
    return marked || vxki_match_suffix(path, ".dcm .dicom .ima");
}

/* Whether a folder holds DICOM, and the format of another image in it, from its first files. */
static bool survey_folder(const char *path, const vxki_format **image_format)
{
    enum {
        MOST_FILES = 100
    };
    DIR *folder = opendir(path);
    bool dicom = false;
    const struct dirent *entry;
    for (int seen = 0; folder && !dicom && seen < MOST_FILES && (entry = readdir(folder)); seen++) {
        const vxki_format *format;
        char *file = NULL;
        if (vxki_find_format(entry->d_name, &format) == VXK_OK)
            *image_format = format;
        else if (vxki_format_text(&file, "%s/%s", path, entry->d_name) == VXK_OK)
            dicom = is_dicom(file);
        free(file);
    }
    if (folder)
        closedir(folder);
    return dicom;
}

static vxk_status refuse_folder(const char *path)
{
    const vxki_format *format = NULL;
    if (survey_folder(path, &format))
        return vxki_fail(VXK_ERR_UNSUPPORTED, "it is a folder of DICOM files; %s", DICOM_ADVICE);
    if (format == &vxki_tiff)
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "it is a folder of TIFF files; name one of them, or join the slices into "
                         "a stack first, as with `tiffcp FOLDER/*.tif stack.tif`");
    if (format)
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "it is a folder of %s files; name one of them, or join the slices into "
                         "one file first",
                         format->name);
    return vxki_fail(VXK_ERR_UNSUPPORTED, "it is a folder; name an image file");
}

vxk_status vxki_find_format_to_read(const char *path, const vxki_format **format)
{
    struct stat status;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return refuse_folder(path);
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

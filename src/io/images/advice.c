/* Finds the reader of an input, with advice for what people often bring and we do not read. */
#include "dicom/dicom.h"
#include "folder/listing.h"
#include "format.h"

#include <errno.h>
#include <unistd.h>

static vxk_status advise(const char *path, const vxki_format **format)
{
    if (vxki_match_suffix(path, ".jpg .jpeg .bmp .gif .webp"))
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "voxkern does not read this kind of picture; save it as a greyscale PNG");
    if (vxki_match_suffix(path, ".raw .zraw"))
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "raw data has no size or type; name its .mhd or .nhdr header instead");
    /* Folders and DICOM files need no extension, so its lack is not the fault. */
    if (!strchr(vxki_base_name(path), '.') && access(path, R_OK) != 0)
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    return vxki_find_format(path, format);
}

vxk_status vxki_find_format_to_read(const char *path, const vxki_format **format)
{
    if (vxki_is_zarr(path))
        return vxki_find_format(".zarr", format);
    if (vxki_names_many_files(path)) {
        *format = &vxki_folder;
        return VXK_OK;
    }
    const bool has_known_extension = vxki_find_format(path, format) == VXK_OK;
    if ((!has_known_extension || vxki_ends_with(path, ".img")) && vxki_is_dicom(path)) {
        *format = &vxki_dicom;
        return VXK_OK;
    }
    return has_known_extension ? VXK_OK : advise(path, format);
}

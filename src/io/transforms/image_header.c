/* A second look at the start of an image file, which a reader has accepted already. */
#include "conventions.h"

#include "io/file.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

enum {
    START_BYTES = 4096
};

/* Fills `start`, which is zero and has room for a NUL, as far as the file goes. */
static vxk_status read_start(const char *path, char *start)
{
    vxki_file *input = NULL;
    size_t got;
    vxk_status st = vxki_file_open_gzip(path, &input);
    if (st == VXK_OK)
        st = vxki_file_read_some(input, start, START_BYTES, &got);
    vxki_file_close(input);
    return st;
}

#ifdef VXKI_HAVE_NIFTI
#include "imports/nifti.h"

/* The header is the file itself, or else its .hdr, which may be compressed. */
static vxk_status read_nifti_start(const char *path, char *start)
{
    const size_t drop = vxki_match_suffix(path, ".img .img.gz");
    if (!drop)
        return read_start(path, start);
    vxk_status st;
    char *plain = NULL, *packed = NULL;
    VXKI_TRY(vxki_swap_suffix(path, drop, ".hdr", &plain));
    VXKI_TRY(vxki_swap_suffix(path, drop, ".hdr.gz", &packed));
    st = read_start(access(plain, F_OK) == 0 ? plain : packed, start);
done:
    free(plain);
    free(packed);
    return st;
}

static vxk_status read_nifti(const char *path, const vxk_image_desc *image,
                             vxki_image_header *header)
{
    vxk_status st;
    char start[START_BYTES + 1] = {0};
    nifti_1_header narrow;
    nifti_2_header wide;

    VXKI_TRY(vxki_import(&vxki_nifti_library));
    VXKI_TRY(read_nifti_start(path, start));
    memcpy(&narrow, start, sizeof narrow);
    memcpy(&wide, start, sizeof wide);
    if (narrow.sizeof_hdr != sizeof narrow && wide.sizeof_hdr != sizeof wide) {
        nifti_swap_as_nifti1(&narrow);
        nifti_swap_as_nifti2(&wide);
    }
    for (int a = 0; a <= 3 && narrow.sizeof_hdr == sizeof narrow; a++) {
        wide.dim[a] = narrow.dim[a];
        wide.pixdim[a] = narrow.pixdim[a];
    }
    VXKI_REQUIRE(wide.dim[1] == image->size[0], VXK_ERR_ARG,
                 "it is not the file of the image that was given, which is %" PRId64 " voxels wide",
                 image->size[0]);
    header->dimensions = wide.dim[0] <= 2 ? 2 : 3;
    for (int a = 0; a < 3; a++)
        header->pixdim[a] = isnormal(wide.pixdim[a + 1]) ? fabs(wide.pixdim[a + 1]) : 1;
done:
    return st;
}
#else
static vxk_status read_nifti(const char *path, const vxk_image_desc *image,
                             vxki_image_header *header)
{
    (void)path, (void)image, (void)header;
    return vxki_fail_without("nifti_clib (libnifti2)", "NIfTI");
}
#endif

/* MetaImage and NRRD list the length of each axis after `key`. A single slice is 3-D if the third
 * is 1. Where it is anything else, one of the axes holds colours or frames. */
static vxk_status count_listed_axes(const char *path, const char *key, int *dimensions)
{
    char start[START_BYTES + 1] = {0};
    const vxk_status st = read_start(path, start);
    char *list = strstr(start, key);
    if (st != VXK_OK || !list)
        return st;
    list += strlen(key);
    list += strspn(list, " \t=:");
    list[strcspn(list, "\n")] = 0;
    double lengths[16];
    size_t count;
    if (vxki_parse_numbers(key, list, VXKI_COUNT(lengths), lengths, &count) == VXK_OK)
        *dimensions = count >= 3 && lengths[2] == 1 ? 3 : 2;
    return VXK_OK;
}

vxk_status vxki_read_image_header(const char *path, const vxk_image_desc *image,
                                  vxki_image_header *header)
{
    vxk_status st = VXK_OK;
    *header = (vxki_image_header){0};
    if (!path)
        return VXK_OK;
    if (vxki_match_suffix(path, ".nii .nii.gz .hdr .img .hdr.gz .img.gz"))
        st = read_nifti(path, image, header);
    else if (vxki_match_suffix(path, ".mha .mhd"))
        st = count_listed_axes(path, "DimSize", &header->dimensions);
    else if (vxki_match_suffix(path, ".nrrd .nhdr"))
        st = count_listed_axes(path, "\nsizes", &header->dimensions);
    else if (vxki_match_suffix(path, ".png .pgm .tif .tiff"))
        header->dimensions = 2;
    else if (vxki_match_suffix(path, ".mrc .rec"))
        header->dimensions = 3;
    if (st != VXK_OK)
        vxk_set_error("%s: %s", path, vxk_last_error());
    return st;
}

/* libminc has HDF5 evict only chunks that were used in full. Those at an image's edge never are, so
 * its cache grows with the file. Everyone who opens a dataset shares the cache of the first, so we
 * open the image first, with a better one. */
#include "minc_library.h"

#ifdef VXKI_HAVE_MINC
static const vxki_minc_api *const mi = &vxki_libminc;
static const char IMAGE[] = "/minc-2.0/image/0/image";

enum {
    MOST_VECTOR_LENGTH = 4,
    CACHE_SLOTS = 20011, /* A prime, above the chunks that any slice crosses. */
    LEAST_CACHE_BYTES = 8 << 20
};

/* The bytes of all the chunks that one slice crosses; with less, each would be inflated again for
 * every slice in it. 0 if the image is not stored in chunks. */
static double layer_bytes(hid_t image)
{
    hsize_t lengths[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    const hid_t space = mi->H5Dget_space(image), type = mi->H5Dget_type(image);
    const hid_t layout = mi->H5Dget_create_plist(image);
    const int rank = mi->H5Sget_simple_extent_dims(space, lengths, NULL);
    double bytes = 0;
    if (rank > 0 && mi->H5Pget_chunk(layout, rank, chunk) == rank) {
        const int slice_rank = lengths[rank - 1] <= MOST_VECTOR_LENGTH ? 3 : 2;
        bytes = (double)mi->H5Tget_size(type);
        for (int d = 0; d < rank; d++) {
            const hsize_t crossed = d < rank - slice_rank ? 1 : (lengths[d] - 1) / chunk[d] + 1;
            bytes *= (double)crossed * (double)chunk[d];
        }
    }
    mi->H5Pclose(layout);
    mi->H5Tclose(type);
    mi->H5Sclose(space);
    return bytes;
}

static hid_t open_image(hid_t file)
{
    const hid_t probe = mi->H5Dopen2(file, IMAGE, H5P_DEFAULT);
    if (probe < 0)
        return probe;
    const double bytes = VXKI_MAX(layer_bytes(probe), LEAST_CACHE_BYTES);
    const hid_t access = mi->H5Dget_access_plist(probe);
    mi->H5Dclose(probe);
    const double evict_least_recent = 0;
    mi->H5Pset_chunk_cache(access, CACHE_SLOTS, (size_t)VXKI_MIN(bytes, (double)VXK_MAX_BYTES),
                           evict_least_recent);
    const hid_t image = mi->H5Dopen2(file, IMAGE, access);
    mi->H5Pclose(access);
    return image;
}

int vxki_minc2_open(const char *path, bool writable)
{
    const unsigned read_only = 0, read_write = 1; /* Their macros would call HDF5 directly. */
    /* libminc would print a line about a file that does not open, and has no switch for that. */
    const hid_t file = mi->H5Fopen(path, writable ? read_write : read_only, H5P_DEFAULT);
    if (file < 0)
        return MI_ERROR;
    const hid_t image = open_image(file);
    const int id = mi->miopen(path, writable ? NC_WRITE : NC_NOWRITE);
    if (image >= 0)
        mi->H5Dclose(image);
    mi->H5Fclose(file);
    return id;
}
#endif

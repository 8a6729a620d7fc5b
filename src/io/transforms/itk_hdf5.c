/* ITK's HDF5 format. The groups /TransformGroup/0, 1 ... each hold a class name and two vectors. */
#include "formats.h"

#include "io/guard.h"
#include "io/hdf5_library.h"

#ifdef VXKI_HAVE_HDF5
static hssize_t element_count(hid_t dataset)
{
    const hid_t space = H5Dget_space(dataset);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    vxki_hdf5_close(space);
    return count;
}

static vxk_status begin_entry(hid_t group, vxki_itk_entry *entry)
{
    vxk_status st;
    char *allocated = NULL, name[sizeof entry->name] = "";
    const hid_t dataset = H5Dopen2(group, "TransformType", H5P_DEFAULT);
    const hid_t type = H5Dget_type(dataset);

    VXKI_REQUIRE(H5Tget_class(type) == H5T_STRING && element_count(dataset) == 1, VXK_ERR_FORMAT,
                 "a transform has no TransformType");
    void *destination = &allocated;
    if (H5Tis_variable_str(type) <= 0) {
        VXKI_REQUIRE(H5Tset_size(type, sizeof name) >= 0 &&
                         H5Tset_strpad(type, H5T_STR_NULLTERM) >= 0,
                     VXK_ERR_FORMAT, "a TransformType is of an unknown kind of text");
        destination = name;
    }
    VXKI_REQUIRE(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, destination) >= 0,
                 VXK_ERR_FORMAT, "a TransformType is damaged");
    st = vxki_itk_begin(entry, allocated ? allocated : name);
done:
    H5free_memory(allocated);
    vxki_hdf5_close(type);
    vxki_hdf5_close(dataset);
    return st;
}

/* A vector that is absent has no numbers. */
static vxk_status read_vector(hid_t group, const char *name, size_t capacity, double *values,
                              size_t *count)
{
    if (H5Lexists(group, name, H5P_DEFAULT) <= 0)
        return VXK_OK;
    vxk_status st = VXK_OK;
    const hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    const hssize_t length = element_count(dataset);
    VXKI_REQUIRE(length <= (hssize_t)capacity, VXK_ERR_FORMAT, "%s has more than %zu numbers", name,
                 capacity);
    VXKI_REQUIRE(length >= 0 && H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                        values) >= 0,
                 VXK_ERR_FORMAT, "%s is damaged", name);
    *count = (size_t)length;
done:
    vxki_hdf5_close(dataset);
    return st;
}

static vxk_status read_entry(hid_t transforms, hsize_t index, vxki_itk_list *list)
{
    /* Older releases of ITK misspell both. */
    static const char *const PARAMETERS[] = {"TranformParameters", "TransformParameters"};
    static const char *const FIXED[] = {"TranformFixedParameters", "TransformFixedParameters"};
    vxk_status st;
    vxki_itk_entry entry;
    char name[24];
    snprintf(name, sizeof name, "%llu", (unsigned long long)index);
    const hid_t group = H5Gopen2(transforms, name, H5P_DEFAULT);

    VXKI_REQUIRE(group >= 0, VXK_ERR_FORMAT, "its TransformGroup lacks transform %s", name);
    VXKI_TRY(begin_entry(group, &entry));
    for (size_t i = 0; i < VXKI_COUNT(PARAMETERS) && !vxki_itk_is_composite(&entry); i++) {
        VXKI_TRY(read_vector(group, PARAMETERS[i], VXKI_ITK_MOST_PARAMETERS, entry.parameters,
                             &entry.parameter_count));
        VXKI_TRY(
            read_vector(group, FIXED[i], VXKI_ITK_MOST_FIXED, entry.fixed, &entry.fixed_count));
    }
    VXKI_TRY(vxki_itk_add(list, &entry));
done:
    vxki_hdf5_close(group);
    return st;
}

static vxk_status read_entries(const char *path, vxki_itk_list *list)
{
    vxk_status st = VXK_OK;
    H5G_info_t info;
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t transforms = H5Gopen2(file, "TransformGroup", H5P_DEFAULT);

    VXKI_REQUIRE(file >= 0, VXK_ERR_FORMAT,
                 "it does not open as HDF5: it is damaged, or another program is writing it");
    VXKI_REQUIRE(H5Gget_info(transforms, &info) >= 0, VXK_ERR_FORMAT,
                 "it is an HDF5 file, but has no TransformGroup, as ITK's transforms do");
    for (hsize_t i = 0; i < info.nlinks; i++)
        VXKI_TRY(read_entry(transforms, i, list));
done:
    vxki_hdf5_close(transforms);
    vxki_hdf5_close(file);
    return st;
}

vxk_status vxki_read_itk_hdf5(const char *path, int item, vxki_stored_transform *stored)
{
    vxk_status st;
    vxki_itk_list list = {.item = item};
    VXKI_TRY(vxki_guard_input(path));
    VXKI_TRY(vxki_hdf5_enter());
    st = read_entries(path, &list);
    vxki_hdf5_leave();
    if (st == VXK_OK)
        st = vxki_itk_result(&list, stored);
done:
    return st;
}

static bool write_dataset(hid_t group, const char *name, hid_t type, const void *values,
                          hsize_t count)
{
    const hid_t space = H5Screate_simple(1, &count, NULL);
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    /* The values then lie in the dataset's header, under its checksum. */
    const hid_t dataset =
        H5Pset_layout(creation, H5D_COMPACT) >= 0
            ? H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT)
            : -1;
    const bool written = H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    vxki_hdf5_close(creation);
    vxki_hdf5_close(dataset);
    vxki_hdf5_close(space);
    return written;
}

static bool write_entry(hid_t file, const vxki_itk_entry *entry)
{
    const char *name = entry->name;
    const hid_t real = H5T_NATIVE_DOUBLE, text = H5Tcopy(H5T_C_S1);
    const hid_t transforms =
        H5Gcreate2(file, "TransformGroup", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t group = H5Gcreate2(transforms, "0", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const bool written =
        H5Tset_size(text, H5T_VARIABLE) >= 0 &&
        write_dataset(group, "TransformType", text, (const void *)&name, 1) &&
        write_dataset(group, "TransformFixedParameters", real, entry->fixed, entry->fixed_count) &&
        write_dataset(group, "TransformParameters", real, entry->parameters,
                      entry->parameter_count);
    vxki_hdf5_close(group);
    vxki_hdf5_close(transforms);
    vxki_hdf5_close(text);
    return written;
}

/* The file is built in memory, so that it appears whole or not at all, as every output does. */
static vxk_status write_through_memory(vxk_output *output, const vxki_itk_entry *entry)
{
    enum {
        GROWTH_BYTES = 16384
    };
    vxk_status st = VXK_OK;
    char *bytes = NULL;
    hid_t file = -1;
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);

    /* HDF5 would load a file that has the name, and none can have this one. */
    if (H5Pset_fapl_core(access, GROWTH_BYTES, /*backing_store=*/false) >= 0)
        file = H5Fcreate("/dev/null/transform.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    /* The format of HDF5 1.8 is the first whose headers have checksums. It is chosen only now,
     * since H5Fget_file_image() before 1.14 spoils the checksum of that format's superblock. */
    const bool built = H5Fset_libver_bounds(file, H5F_LIBVER_V18, H5F_LIBVER_V18) >= 0 &&
                       write_entry(file, entry) && H5Fflush(file, H5F_SCOPE_LOCAL) >= 0;
    const ssize_t length = built ? H5Fget_file_image(file, NULL, 0) : -1;
    VXKI_REQUIRE(length > 0, VXK_ERR_IO, "libhdf5 failed to build the file");
    VXKI_NEW(bytes, length);
    VXKI_REQUIRE(H5Fget_file_image(file, bytes, (size_t)length) == length, VXK_ERR_IO,
                 "libhdf5 failed to hand over the file");
    vxk_output_write(output, bytes, (size_t)length);
done:
    free(bytes);
    vxki_hdf5_close(file);
    vxki_hdf5_close(access);
    return st;
}

vxk_status vxki_write_itk_hdf5(vxk_output *output, const vxki_stored_transform *stored)
{
    const vxki_itk_entry entry = vxki_itk_affine(stored);
    vxk_status st = vxki_hdf5_enter();
    if (st == VXK_OK) {
        st = write_through_memory(output, &entry);
        vxki_hdf5_leave();
    }
    return st;
}

vxk_status vxki_check_hdf5(void)
{
    const vxk_status st = vxki_hdf5_enter();
    if (st == VXK_OK)
        vxki_hdf5_leave();
    return st;
}

#else

vxk_status vxki_check_hdf5(void)
{
    return vxki_fail_without("libhdf5", "an HDF5 transform");
}

vxk_status vxki_read_itk_hdf5(const char *path, int item, vxki_stored_transform *stored)
{
    (void)path, (void)item, (void)stored;
    return vxki_check_hdf5();
}

vxk_status vxki_write_itk_hdf5(vxk_output *output, const vxki_stored_transform *stored)
{
    (void)output, (void)stored;
    return vxki_check_hdf5();
}

#endif

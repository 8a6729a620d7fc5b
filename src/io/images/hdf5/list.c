#include "list.h"

#ifdef VXKI_HAVE_HDF5
#include "dataset.h"

enum {
    MOST_VALUES = 1 << 24
};

/* Angles and keys too may be virtual or filtered, so they are read as images are. */
static vxk_status read_array(hid_t place, const char *path, vxki_hdf5_list *list)
{
    vxk_status st;
    vxki_hdf5_dataset *dataset = NULL;
    vxki_selection all = {0};
    size_t changed = 0;

    VXKI_TRY(vxki_hdf5_dataset_open(place, path, &dataset));
    VXKI_REQUIRE(dataset, VXK_ERR_FORMAT, "%s has gone", path);
    vxki_chunked *samples = &dataset->stored.samples;
    list->count = vxki_product(samples->shape, samples->rank);
    VXKI_REQUIRE(list->count <= MOST_VALUES, VXK_ERR_FORMAT,
                 "%s claims the shape %s, and the limit for its kind is 2^24 values", path,
                 vxki_name_shape(samples->shape, samples->rank).text);
    VXKI_NEW(list->values, list->count);
    vxki_destination to = {
        .pixels = list->values, .type = VXK_F64, .row_dimension = samples->rank - 1};
    vxki_dense_strides(samples->shape, samples->rank, to.stride);
    memcpy(all.count, samples->shape, sizeof all.count);
    samples->serial = true;
    st = vxki_chunked_read(samples, &all, &to, &changed);
done:
    vxki_hdf5_dataset_release(dataset);
    return st;
}

vxk_status vxki_hdf5_read_list(hid_t place, const char *path, vxki_hdf5_list *list)
{
    vxk_status st;
    hid_t object;
    int64_t shape[VXKI_MOST_DIMENSIONS];

    *list = (vxki_hdf5_list){0};
    VXKI_TRY(vxki_hdf5_find(place, path, &object));
    if (object < 0)
        return VXK_OK;
    list->unit = vxki_hdf5_unit_of(object);
    if (vxki_hdf5_shape(object, shape) != 0) {
        st = read_array(place, path, list);
        goto done;
    }
    list->count = 1;
    VXKI_NEW(list->values, 1);
    VXKI_REQUIRE(H5Dread(object, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, list->values) >=
                     0,
                 VXK_ERR_FORMAT, "%s cannot be read as a number", path);
done:
    vxki_hdf5_close(object);
    if (st != VXK_OK) {
        free(list->values);
        *list = (vxki_hdf5_list){0};
    }
    return st;
}
#endif

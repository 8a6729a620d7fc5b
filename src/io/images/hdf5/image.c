#include "image.h"

#ifdef VXKI_HAVE_HDF5
#include <math.h>

#include "io/text.h"
#include "list.h"

enum {
    TEXT_BYTES = 8192
};

/* Takes "z:y:x", "z,y,x" or "zyx", if that is a label for each dimension. */
static bool split_labels(char *text, vxki_hdf5_image *image)
{
    const size_t rank = (size_t)image->dataset->stored.samples.rank;
    size_t parts = 1;
    for (const char *c = text; *c; c++)
        parts += *c == ':' || *c == ',';
    const bool is_letters = parts == 1 && strspn(text, "xyzctXYZCT") == rank && !text[rank];
    if (parts != rank && !is_letters)
        return false;
    for (size_t d = 0; d < rank; d++) {
        const char *label = is_letters ? text + d : vxki_trim(strsep(&text, ":,"));
        snprintf(image->labels[d], sizeof image->labels[d], "%.*s", is_letters ? 1 : 63, label);
    }
    return true;
}

#ifdef VXKI_HAVE_JANSSON
#include "imports/jansson.h"

/* VIGRA's and ilastik's. */
static vxk_status read_axis_tags(const char *text, vxki_hdf5_image *image)
{
    const vxk_status st = vxki_import(&vxki_jansson_library);
    json_t *tags = st == VXK_OK ? json_loads(text, 0, NULL) : NULL;
    if (!tags)
        return st;
    const json_t *axes = json_object_get(tags, "axes");
    const size_t rank = (size_t)image->dataset->stored.samples.rank;
    for (size_t d = 0; d < rank && json_array_size(axes) == rank; d++) {
        const char *key = json_string_value(json_object_get(json_array_get(axes, d), "key"));
        snprintf(image->labels[d], sizeof image->labels[d], "%s", key ? key : "");
    }
    json_delete(tags);
    return VXK_OK;
}
#else
#define read_axis_tags(text, image) vxki_fail_without("libjansson", "the attribute axistags")
#endif

/* NeXus names the axes of its `signal` on the group. */
static bool read_nexus_axes(hid_t file, const char *path, char *text)
{
    hid_t group = -1;
    const bool found = vxki_hdf5_find(file, vxki_hdf5_sibling(path, "").text, &group) == VXK_OK &&
                       vxki_hdf5_text(group, "signal", "", text, TEXT_BYTES) &&
                       !strcmp(text, vxki_base_name(path)) &&
                       vxki_hdf5_text(group, "axes", ":", text, TEXT_BYTES);
    vxki_hdf5_close(group);
    return found;
}

/* The first dimension scale that is attached to a dimension, or a negative id. */
static hid_t open_scale(const vxki_hdf5_stored *dataset, int dimension)
{
    if (H5Aexists(dataset->id, "DIMENSION_LIST") <= 0)
        return -1;
    const hid_t attribute = H5Aopen(dataset->id, "DIMENSION_LIST", H5P_DEFAULT);
    const hid_t space = H5Aget_space(attribute), type = H5Tvlen_create(H5T_STD_REF_OBJ);
    hvl_t lists[VXKI_MOST_DIMENSIONS] = {{0}};
    hid_t scale = -1;
    if (H5Sget_simple_extent_npoints(space) == dataset->samples.rank &&
        H5Aread(attribute, type, lists) >= 0) {
        if (lists[dimension].len)
            scale = H5Rdereference2(dataset->id, H5P_DEFAULT, H5R_OBJECT, lists[dimension].p);
        H5Dvlen_reclaim(type, space, H5P_DEFAULT, lists);
    }
    vxki_hdf5_close(type);
    vxki_hdf5_close(space);
    vxki_hdf5_close(attribute);
    return scale;
}

/* The scale's path in the dataset's own file, or "". */
static vxki_hdf5_path scale_path(const vxki_hdf5_stored *dataset, int dimension)
{
    vxki_hdf5_path path = {""};
    const hid_t scale = open_scale(dataset, dimension);
    if (scale >= 0)
        H5Iget_name(scale, path.text, sizeof path.text);
    vxki_hdf5_close(scale);
    return path;
}

static vxk_status read_labels(hid_t file, const char *path, vxki_hdf5_image *image)
{
    const vxki_hdf5_stored *dataset = &image->dataset->stored;
    char text[TEXT_BYTES];
    if (vxki_hdf5_text(dataset->id, "axistags", "", text, sizeof text))
        return read_axis_tags(text, image);
    /* HDF5's own convention for pictures. */
    if (vxki_hdf5_text(dataset->id, "INTERLACE_MODE", "", text, sizeof text)) {
        snprintf(text, sizeof text, strcmp(text, "INTERLACE_PLANE") ? "yxc" : "cyx");
        split_labels(text, image);
    } else if (vxki_hdf5_text(dataset->id, "DIMENSION_LABELS", ":", text, sizeof text) ||
               vxki_hdf5_text(dataset->id, "axes", ":", text, sizeof text) ||
               read_nexus_axes(file, path, text)) {
        split_labels(text, image);
    }
    for (int d = 0; d < dataset->samples.rank; d++)
        if (!image->labels[d][0])
            snprintf(image->labels[d], sizeof image->labels[d], "%.63s",
                     vxki_base_name(scale_path(dataset, d).text));
    return VXK_OK;
}

vxk_status vxki_hdf5_image_open(hid_t file, const char *path, vxki_hdf5_image *image)
{
    vxk_status st;
    vxki_role roles[VXKI_MOST_DIMENSIONS];

    *image = (vxki_hdf5_image){0};
    VXKI_TRY(vxki_hdf5_dataset_open(file, path, &image->dataset));
    if (!image->dataset)
        return VXK_OK;
    vxki_chunked *samples = &image->dataset->stored.samples;
    VXKI_REQUIRE(samples->rank > 1, VXK_ERR_UNSUPPORTED, "%s has one dimension, so it is no image",
                 path);
    VXKI_TRY(read_labels(file, path, image));
    for (int d = 0; d < samples->rank; d++)
        roles[d] = vxki_role_of_name(image->labels[d]);
    st = vxki_volume_init(&image->volume, samples, roles);
done:
    return st;
}

void vxki_hdf5_image_close(vxki_hdf5_image *image)
{
    vxki_volume_free(&image->volume);
    vxki_hdf5_dataset_release(image->dataset);
    *image = (vxki_hdf5_image){0};
}

static void measure_by_attribute(const char *name, const vxki_hdf5_image *image, vxki_ruler *ruler)
{
    const hid_t id = image->dataset->stored.id;
    double sizes[VXKI_MOST_DIMENSIONS];
    /* Fiji's, ilastik's and PlantSeg's. */
    int count = vxki_hdf5_numbers(id, "element_size_um", sizes, VXKI_MOST_DIMENSIONS);
    if (count)
        vxki_ruler_from_sizes(&image->volume, name, "element_size_um", sizes, count, "um", ruler);
    const vxki_hdf5_unit unit = vxki_hdf5_unit_of(id); /* It may be that of the values. */
    for (const char *const *key = vxki_voxel_size_names; *key && !count; key++) {
        count = vxki_hdf5_numbers(id, *key, sizes, VXKI_MOST_DIMENSIONS);
        if (count)
            vxki_ruler_from_sizes(&image->volume, name, *key, sizes, count,
                                  vxki_unit_millimetres(unit.text) > 0 ? unit.text : NULL, ruler);
    }
}

static void apply_coordinates(const char *name, const char *label, const vxki_hdf5_list *list,
                              int dimension, vxki_ruler *ruler)
{
    const double *at = list->values, millimetres = vxki_unit_millimetres(list->unit.text);
    const double step = (at[list->count - 1] - at[0]) / (double)(list->count - 1);
    const bool is_no_length = list->unit.text[0] && millimetres == 0;
    const bool is_index = !list->unit.text[0] && step == 1;
    if (is_no_length || is_index || step == 0 || !isfinite(step))
        return;
    const double tolerance = 0.05; /* In steps. */
    bool is_even = true;
    for (int64_t i = 0; i < list->count; i++)
        is_even &= fabs(at[i] - at[0] - (double)i * step) <= tolerance * fabs(step);
    if (!is_even)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the coordinates \"%s\" are uneven, and their mean step is used", name, label);
    if (millimetres == 0)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the coordinates \"%s\" have no unit, and are taken for millimetres", name,
                label);
    ruler->step[dimension] = step * vxki_millimetres_or_one(list->unit.text);
    ruler->first[dimension] = at[0] * vxki_millimetres_or_one(list->unit.text);
}

/* Coordinates are a dimension scale, or the sibling that the dimension's label names. */
static void measure_by_coordinates(hid_t file, const char *name, const vxki_hdf5_image *image,
                                   int dimension, vxki_ruler *ruler)
{
    const vxki_hdf5_stored *dataset = &image->dataset->stored;
    const char *label = image->labels[dimension];
    const vxki_hdf5_path scale = scale_path(dataset, dimension);
    const hid_t place = scale.text[0] ? dataset->id : file;
    const vxki_hdf5_path path = scale.text[0] ? scale : vxki_hdf5_sibling(dataset->name, label);
    int64_t shape[VXKI_MOST_DIMENSIONS];
    vxki_hdf5_list list = {0};
    hid_t object = -1;

    if (!*label || !strcmp(label, "."))
        return;
    vxk_status st = vxki_hdf5_find(place, path.text, &object);
    /* netCDF leaves the scale of a dimension without coordinates unwritten. */
    if (object >= 0 && vxki_hdf5_shape(object, shape) == 1 &&
        shape[0] == dataset->samples.shape[dimension] && H5Dget_storage_size(object))
        st = vxki_hdf5_read_list(place, path.text, &list);
    if (st != VXK_OK)
        vxk_log(VXK_LOG_WARNINGS, "%s is read without the coordinates of an axis: %s", name,
                vxk_last_error());
    if (list.count > 1)
        apply_coordinates(name, label, &list, dimension, ruler);
    free(list.values);
    vxki_hdf5_close(object);
}

void vxki_hdf5_measure(hid_t file, const char *name, const vxki_hdf5_image *image,
                       vxki_ruler *ruler)
{
    static const char *const UNAPPLIED[] = {"scale_factor", "add_offset", "offset"};
    measure_by_attribute(name, image, ruler);
    for (int role = VXKI_ROLE_X; role <= VXKI_ROLE_Z; role++)
        if (image->volume.dimension[role] >= 0)
            measure_by_coordinates(file, name, image, image->volume.dimension[role], ruler);
    for (size_t i = 0; i < VXKI_COUNT(UNAPPLIED); i++)
        if (H5Aexists(image->dataset->stored.id, UNAPPLIED[i]) > 0)
            vxk_log(VXK_LOG_WARNINGS, "%s: the attribute %s is not applied", name, UNAPPLIED[i]);
}
#endif

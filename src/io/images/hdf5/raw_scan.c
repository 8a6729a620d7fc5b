/* Tells the projections, flats and darks of a raw scan apart, and finds its pixel pitch. */
#include "raw_scan.h"

#ifdef VXKI_HAVE_HDF5
#include <math.h>

#include "list.h"

/* Key 3 marks a frame to ignore. The ESRF calls frames for alignment projections, and marks them
 * with -1 in a second list. */
static vxk_status sort_frames(hid_t file, vxki_raw_scan *scan)
{
    vxk_status st;
    vxki_hdf5_list keys = {0};
    const bool has_control = vxki_hdf5_has_sibling(file, scan->data, "image_key_control");
    const vxki_hdf5_path path =
        vxki_hdf5_sibling(scan->data, has_control ? "image_key_control" : "image_key");

    VXKI_TRY(vxki_hdf5_read_list(file, path.text, &keys));
    VXKI_REQUIRE(keys.count == scan->all_frames, VXK_ERR_FORMAT,
                 "%s has %" PRId64 " keys, but there are %" PRId64 " frames", path.text, keys.count,
                 scan->all_frames);
    for (int kind = 0; kind < VXKI_EXPOSURE_KINDS; kind++)
        VXKI_NEW(scan->frames[kind], keys.count);
    VXKI_NEW(scan->views_before_flat, keys.count);
    for (int64_t frame = 0; frame < keys.count; frame++) {
        const double key = keys.values[frame];
        VXKI_REQUIRE(key >= -1 && key <= 3 && key == floor(key), VXK_ERR_FORMAT,
                     "%s gives frame %" PRId64 " the key %g, and keys are 0 to 3", path.text, frame,
                     key);
        const int kind = (int)key;
        if (kind == VXK_EXPOSURE_FLAT)
            scan->views_before_flat[scan->counts[kind]] = scan->counts[VXK_EXPOSURE_PROJECTION];
        if (kind >= 0 && kind < VXKI_EXPOSURE_KINDS)
            scan->frames[kind][scan->counts[kind]++] = frame;
    }
    VXKI_REQUIRE(scan->counts[VXK_EXPOSURE_PROJECTION], VXK_ERR_FORMAT,
                 "%s marks no frame as a projection", path.text);
done:
    free(keys.values);
    return st;
}

static void keep_frames(const vxki_raw_scan *scan, vxk_exposure kind, vxki_volume *volume)
{
    volume->slices = scan->frames[kind];
    volume->size[VXKI_ROLE_Z] = scan->counts[kind];
}

/* The pitch along x or y in millimetres, or 0. Sizes at the sample come before the camera's own. */
static double find_pitch(hid_t file, const char *name, const vxki_raw_scan *scan, char axis)
{
#define INSTRUMENT "../measurement/instrument/"
    static const char *const IN_EXCHANGE[] = {INSTRUMENT "detection_system/objective/resolution",
                                              INSTRUMENT "objective/resolution",
                                              INSTRUMENT "detector/actual_pixel_size_?",
                                              INSTRUMENT "detector/?_actual_pixel_size",
                                              INSTRUMENT "detector/pixel_size_?",
                                              INSTRUMENT "detector/?_pixel_size",
                                              INSTRUMENT "detector/pixel_size",
                                              NULL};
    static const char *const IN_NXTOMO[] = {"../../sample/?_pixel_size", "../sample/?_pixel_size",
                                            "?_pixel_size", "../instrument/detector/?_pixel_size",
                                            NULL};
    for (const char *const *place = scan->convention == vxki_nxtomo ? IN_NXTOMO : IN_EXCHANGE;
         *place; place++) {
        vxki_hdf5_path path = vxki_hdf5_sibling(scan->data, *place);
        char *blank = strchr(vxki_base_name(path.text), '?');
        if (blank)
            *blank = axis;
        vxki_hdf5_list list;
        const vxk_status st = vxki_hdf5_read_list(file, path.text, &list);
        const double size = list.values ? list.values[0] : 0;
        const double millimetres = vxki_unit_millimetres(list.unit.text);
        free(list.values);
        if (isfinite(size) && size > 0 && millimetres > 0)
            return size * millimetres;
        if (axis == 'x' && (st != VXK_OK || size > 0))
            vxk_log(VXK_LOG_WARNINGS, "%s: the pixel size %s is not used: %s", name, path.text,
                    st != VXK_OK ? vxk_last_error() : "it has no known unit");
    }
    return 0;
}

static void warn_of_flip(hid_t file, const char *name, const vxki_raw_scan *scan, const char *flag)
{
    hid_t object = -1;
    int64_t shape[VXKI_MOST_DIMENSIONS];
    double value = 0;
    if (vxki_hdf5_find(file, vxki_hdf5_sibling(scan->data, flag).text, &object) == VXK_OK &&
        object >= 0 && vxki_hdf5_shape(object, shape) == 0 &&
        H5Dread(object, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value) >= 0 &&
        value != 0)
        vxk_log(VXK_LOG_WARNINGS, "%s: its detector is %s, and the frames are read as stored", name,
                flag);
    vxki_hdf5_close(object);
}

vxk_status vxki_raw_scan_prepare(hid_t file, const char *name, vxki_raw_scan *scan,
                                 vxki_hdf5_image *views, vxki_ruler *ruler)
{
    vxki_volume *volume = &views->volume;
    if (scan->convention == vxki_nxtomo) {
        /* The keys run along the first dimension, whatever that is called. */
        static const vxki_role ROLES[] = {VXKI_ROLE_Z, VXKI_ROLE_Y, VXKI_ROLE_X};
        scan->all_frames = volume->array->shape[0];
        vxk_status st = vxki_volume_init(volume, volume->array, ROLES);
        if (st != VXK_OK || (st = sort_frames(file, scan)) != VXK_OK)
            return st;
        keep_frames(scan, VXK_EXPOSURE_PROJECTION, volume);
        warn_of_flip(file, name, scan, "x_flipped");
        warn_of_flip(file, name, scan, "y_flipped");
    }
    const double across = find_pitch(file, name, scan, 'x'), up = find_pitch(file, name, scan, 'y');
    ruler->step[volume->dimension[VXKI_ROLE_X]] = across > 0 ? across : up;
    if (volume->dimension[VXKI_ROLE_Y] >= 0)
        ruler->step[volume->dimension[VXKI_ROLE_Y]] = up > 0 ? up : across;
    return VXK_OK;
}

static vxk_status open_references(hid_t file, const vxki_raw_scan *scan, const vxki_volume *views,
                                  vxk_exposure kind, vxki_hdf5_image *image)
{
    const vxki_hdf5_path path =
        vxki_hdf5_sibling(scan->data, kind == VXK_EXPOSURE_FLAT ? "data_white" : "data_dark");
    int64_t shape[VXKI_MOST_DIMENSIONS];
    hid_t object;
    vxk_status st = vxki_hdf5_find(file, path.text, &object);
    /* Some beamlines make the dataset even when they take no such frames. */
    const bool is_empty = object >= 0 && vxki_hdf5_shape(object, shape) > 0 && !shape[0];
    vxki_hdf5_close(object);
    if (st != VXK_OK || object < 0 || is_empty)
        return st;
    VXKI_TRY(vxki_hdf5_image_open(file, path.text, image));
    const int64_t *size = image->volume.size;
    VXKI_REQUIRE(
        size[VXKI_ROLE_X] == views->size[VXKI_ROLE_X] &&
            size[VXKI_ROLE_Y] == views->size[VXKI_ROLE_Y] &&
            (size[VXKI_ROLE_FRAME] == 1 || size[VXKI_ROLE_FRAME] == views->size[VXKI_ROLE_FRAME]) &&
            size[VXKI_ROLE_CHANNEL] == views->size[VXKI_ROLE_CHANNEL],
        VXK_ERR_FORMAT, "%s is %s, which does not match the projections' %s", path.text,
        vxki_name_shape(image->volume.array->shape, image->volume.array->rank).text,
        vxki_name_shape(views->array->shape, views->array->rank).text);
    if (size[VXKI_ROLE_FRAME] == 1) /* They serve every frame. */
        image->volume.dimension[VXKI_ROLE_FRAME] = -1;
    return VXK_OK;
done:
    vxki_hdf5_image_close(image);
    return st;
}

vxk_status vxki_raw_scan_references(hid_t file, vxki_raw_scan *scan, const vxki_hdf5_image *views,
                                    vxk_exposure kind, const vxki_volume **volume)
{
    vxk_status st = VXK_OK;
    vxki_hdf5_image *image = &scan->references[kind];
    if (scan->convention == vxki_data_exchange && !image->dataset)
        st = open_references(file, scan, &views->volume, kind, image);
    if (scan->counts[kind]) { /* It borrows the projections' dataset. */
        image->volume = views->volume;
        image->volume.window.pixels = NULL;
        keep_frames(scan, kind, &image->volume);
    }
    *volume = image->volume.array ? &image->volume : NULL;
    return st;
}

void vxki_raw_scan_close(vxki_raw_scan *scan)
{
    for (int kind = 0; kind < VXKI_EXPOSURE_KINDS; kind++) {
        vxki_hdf5_image_close(&scan->references[kind]);
        free(scan->frames[kind]);
    }
    free(scan->views_before_flat);
    free(scan->angles);
    free(scan->data);
}
#endif

#include "raw_scan.h"

#ifdef VXKI_HAVE_HDF5
#include <math.h>
#include <strings.h>

#include "list.h"

static const char EXCHANGE[] = "Data Exchange", NXTOMO[] = "NXtomo";

static bool has_sibling(hid_t file, const char *path, const char *name)
{
    return vxki_hdf5_has(file, vxki_hdf5_sibling(path, name).text);
}

vxk_status vxki_find_exchange(hid_t file, const char *path, vxki_raw_scan *scan)
{
    if (strcmp(vxki_base_name(path), "data") != 0 || !vxki_hdf5_has(file, path))
        return VXK_OK;
    const bool has_angles = has_sibling(file, path, "theta");
    if (!has_angles && !has_sibling(file, path, "data_white") && !strstr(path, "/exchange/"))
        return VXK_OK;
    scan->convention = EXCHANGE;
    const vxk_status st = vxki_format_text(&scan->data, "%s", path);
    if (st != VXK_OK || !has_angles)
        return st;
    return vxki_format_text(&scan->angles, "%s", vxki_hdf5_sibling(path, "theta").text);
}

static bool has_keys(hid_t file, const vxki_hdf5_entry *entry)
{
    return !strcmp(vxki_base_name(entry->path), "data") &&
           has_sibling(file, entry->path, "image_key");
}

/* Beamlines give image keys to their counters too. */
static bool is_detector(hid_t file, const vxki_hdf5_entry *entry)
{
    return entry->rank == 3 && entry->shape[2] > 1 && has_keys(file, entry);
}

static bool in_same_entry(const char *a, const char *b)
{
    return !strncmp(a, b, strcspn(a + 1, "/") + 2);
}

static bool are_siblings(const char *a, const char *b)
{
    const size_t length = (size_t)(vxki_base_name(a) - a);
    return length == (size_t)(vxki_base_name(b) - b) && !strncmp(a, b, length);
}

/* Without NXtomo's name, the angles are the only list beside the frames that is called so. One that
 * ends in "_set" has the demands, and not the readings. */
static const char *guess_angles(const vxki_hdf5_contents *contents, const vxki_hdf5_entry *frames)
{
    const vxki_hdf5_entry *found = NULL;
    for (size_t i = 0; i < contents->count; i++) {
        const vxki_hdf5_entry *entry = &contents->entries[i];
        const char *name = vxki_base_name(entry->path);
        const bool suits =
            entry->problem || (entry->rank == 1 && entry->shape[0] == frames->shape[0]);
        if (!suits || !are_siblings(entry->path, frames->path) || vxki_ends_with(name, "_set") ||
            !(strcasestr(name, "theta") || strcasestr(name, "rot") || strcasestr(name, "angle")))
            continue;
        if (found && !vxki_hdf5_same_array(found, entry))
            return NULL;
        found = entry;
    }
    return found ? found->path : NULL;
}

/* The frames may have several paths, each with other neighbours. */
static vxk_status find_angles(hid_t file, const vxki_hdf5_contents *contents,
                              const vxki_hdf5_entry *frames, vxki_raw_scan *scan)
{
    static const char *const PLACES[] = {"rotation_angle", "../sample/rotation_angle",
                                         "../../sample/rotation_angle",
                                         "../../data/rotation_angle"};
    const char *guess = NULL;
    for (size_t i = 0; i < contents->count; i++) {
        const vxki_hdf5_entry *alias = &contents->entries[i];
        if (!vxki_hdf5_same_array(alias, frames))
            continue;
        for (size_t p = 0; p < VXKI_COUNT(PLACES); p++)
            if (has_sibling(file, alias->path, PLACES[p]))
                return vxki_format_text(&scan->angles, "%s",
                                        vxki_hdf5_sibling(alias->path, PLACES[p]).text);
        guess = guess ? guess : guess_angles(contents, alias);
    }
    scan->angles_guessed = guess;
    return guess ? vxki_format_text(&scan->angles, "%s", guess) : VXK_OK;
}

/* Fails if the only frames are out of reach, and warns if another scan's are. */
static vxk_status check_lost_frames(hid_t file, const char *name,
                                    const vxki_hdf5_contents *contents,
                                    const vxki_hdf5_entry *frames)
{
    char problems[2048] = "";
    for (size_t i = 0; i < contents->count; i++) {
        const vxki_hdf5_entry *entry = &contents->entries[i];
        if (!entry->problem || !has_keys(file, entry))
            continue;
        const size_t used = strlen(problems);
        if (!frames || !in_same_entry(entry->path, frames->path))
            snprintf(problems + used, sizeof problems - used, "%s%s", used ? "; " : "",
                     entry->problem);
    }
    if (problems[0] && !frames)
        return vxki_fail(VXK_ERR_IO, "%s", problems);
    if (problems[0])
        vxk_log(VXK_LOG_WARNINGS, "%s: %s is read, and is not its only scan: %s", name,
                frames->path, problems);
    return VXK_OK;
}

static vxk_status take_detector(hid_t file, const vxki_hdf5_contents *contents,
                                const vxki_hdf5_entry *frames, vxki_raw_scan *scan)
{
    scan->convention = NXTOMO;
    const vxk_status st = vxki_format_text(&scan->data, "%s", frames->path);
    return st == VXK_OK ? find_angles(file, contents, frames, scan) : st;
}

vxk_status vxki_find_nxtomo(hid_t file, const char *name, const vxki_hdf5_contents *contents,
                            vxki_raw_scan *scan)
{
    vxk_status st;
    const vxki_hdf5_entry *frames;

    VXKI_TRY(vxki_hdf5_find_only(file, contents, is_detector, "../", &frames));
    VXKI_TRY(check_lost_frames(file, name, contents, frames));
    if (frames)
        st = take_detector(file, contents, frames, scan);
done:
    return st;
}

vxk_status vxki_find_scan_at(hid_t file, const char *path, vxki_raw_scan *scan)
{
    vxk_status st;
    vxki_hdf5_contents contents = {0};
    vxki_hdf5_path top;

    if (!has_sibling(file, path, "image_key"))
        return vxki_find_exchange(file, path, scan);
    /* The angles may lie anywhere in its NXentry. */
    snprintf(top.text, sizeof top.text, "%.*s", (int)strcspn(path + 1, "/") + 1, path);
    VXKI_TRY(vxki_hdf5_list_contents(file, top.text, &contents));
    for (size_t i = 0; i < contents.count && !scan->convention; i++)
        if (!strcmp(contents.entries[i].path, path) && is_detector(file, &contents.entries[i]))
            VXKI_TRY(take_detector(file, &contents, &contents.entries[i], scan));
done:
    vxki_hdf5_free_contents(&contents);
    return st;
}

/* Key 3 marks a frame to ignore. The ESRF calls frames for alignment projections, and marks them
 * with -1 in a second list. */
static vxk_status sort_frames(hid_t file, vxki_raw_scan *scan)
{
    vxk_status st;
    vxki_hdf5_list keys = {0};
    const bool has_control = has_sibling(file, scan->data, "image_key_control");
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
    for (const char *const *place = scan->convention == NXTOMO ? IN_NXTOMO : IN_EXCHANGE; *place;
         place++) {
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
    if (scan->convention == NXTOMO) {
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
    if (scan->convention == EXCHANGE && !image->dataset)
        st = open_references(file, scan, &views->volume, kind, image);
    if (scan->counts[kind]) { /* It borrows the projections' dataset. */
        image->volume = views->volume;
        image->volume.window.pixels = NULL;
        keep_frames(scan, kind, &image->volume);
    }
    *volume = image->volume.array ? &image->volume : NULL;
    return st;
}

/* 0 for a unit that is not of angles. */
static double degrees_in(const char *unit)
{
    static const struct {
        const char *name;
        double degrees;
    } UNITS[] = {{"deg", 1},
                 {"degs", 1},
                 {"degree", 1},
                 {"degrees", 1},
                 {"°", 1},
                 {"rad", 180 / VXKI_PI},
                 {"rads", 180 / VXKI_PI},
                 {"radian", 180 / VXKI_PI},
                 {"radians", 180 / VXKI_PI},
                 {"mrad", 0.18 / VXKI_PI}};
    for (size_t i = 0; i < VXKI_COUNT(UNITS); i++)
        if (!strcasecmp(unit, UNITS[i].name))
            return UNITS[i].degrees;
    return 0;
}

/* No scan turns by only a few degrees, so such a range tells a missing or a wrong unit. */
static double choose_unit(const char *name, const vxki_raw_scan *scan, const char *unit,
                          double range)
{
    const bool suits_radians = range > 1 && range <= 2.02 * VXKI_PI;
    const double stated = degrees_in(unit);
    if (!*unit && suits_radians)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the angles %s have no unit and span %.3g, so they are taken "
                "for radians",
                name, scan->angles, range);
    if (stated == 1 && suits_radians)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the angles %s span only %.3g degrees, so they may really be "
                "radians",
                name, scan->angles, range);
    if (stated > 1 && range >= 170)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the angles %s span %.3g radians, so they may really be "
                "degrees",
                name, scan->angles, range);
    if (*unit)
        return stated;
    return suits_radians ? degrees_in("rad") : 1;
}

vxk_status vxki_raw_scan_angles(hid_t file, const char *name, const vxki_raw_scan *scan,
                                int64_t views, double *degrees)
{
    vxk_status st;
    vxki_hdf5_list list = {0};
    double least = INFINITY, most = -INFINITY;

    VXKI_TRY(vxki_hdf5_read_list(file, scan->angles, &list));
    const bool covers_all = scan->convention == NXTOMO && list.count == scan->all_frames;
    VXKI_REQUIRE(list.values && (covers_all || list.count == views), VXK_ERR_FORMAT,
                 "%s has %" PRId64 " angles, but there are %" PRId64 " projections", scan->angles,
                 list.count, views);
    for (int64_t view = 0; view < views; view++) {
        degrees[view] =
            list.values[covers_all ? scan->frames[VXK_EXPOSURE_PROJECTION][view] : view];
        VXKI_REQUIRE(isfinite(degrees[view]), VXK_ERR_FORMAT,
                     "%s gives projection %" PRId64 " the angle %g", scan->angles, view,
                     degrees[view]);
        least = fmin(least, degrees[view]);
        most = fmax(most, degrees[view]);
    }
    const double factor = choose_unit(name, scan, list.unit.text, most - least);
    VXKI_REQUIRE(factor > 0, VXK_ERR_FORMAT, "%s has the unit \"%s\", and angles need deg or rad",
                 scan->angles, list.unit.text);
    for (int64_t view = 0; view < views; view++)
        degrees[view] *= factor;
    if (scan->angles_guessed)
        vxk_log(VXK_LOG_WARNINGS, "%s has no rotation_angle, so the angles are taken from %s", name,
                scan->angles);
done:
    free(list.values);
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

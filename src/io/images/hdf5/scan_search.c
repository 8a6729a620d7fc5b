/* Finds the projections of a raw scan, and their angles. */
#include "raw_scan.h"

#ifdef VXKI_HAVE_HDF5

const char vxki_data_exchange[] = "Data Exchange", vxki_nxtomo[] = "NXtomo";

vxk_status vxki_find_exchange(hid_t file, const char *path, vxki_raw_scan *scan)
{
    if (strcmp(vxki_base_name(path), "data") != 0 || !vxki_hdf5_has(file, path))
        return VXK_OK;
    const bool has_angles = vxki_hdf5_has_sibling(file, path, "theta");
    if (!has_angles && !vxki_hdf5_has_sibling(file, path, "data_white") &&
        !strstr(path, "/exchange/"))
        return VXK_OK;
    scan->convention = vxki_data_exchange;
    const vxk_status st = vxki_format_text(&scan->data, "%s", path);
    if (st != VXK_OK || !has_angles)
        return st;
    return vxki_format_text(&scan->angles, "%s", vxki_hdf5_sibling(path, "theta").text);
}

static bool has_keys(hid_t file, const vxki_hdf5_entry *entry)
{
    return !strcmp(vxki_base_name(entry->path), "data") &&
           vxki_hdf5_has_sibling(file, entry->path, "image_key");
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
            if (vxki_hdf5_has_sibling(file, alias->path, PLACES[p]))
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
    scan->convention = vxki_nxtomo;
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

    if (!vxki_hdf5_has_sibling(file, path, "image_key"))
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
#endif

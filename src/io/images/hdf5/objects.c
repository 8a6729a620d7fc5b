#include "objects.h"

#ifdef VXKI_HAVE_HDF5
#include <stdio.h>

#include "io/file.h"
#include "io/guard.h"
#include "io/text.h"

enum {
    MOST_STRINGS = 256, /* Imaris stores a text as one for each character. */
    MOST_STRING_BYTES = 1 << 16
};

vxk_status vxki_hdf5_open_file(const char *path, hid_t *file)
{
    int64_t length;
    vxk_status st = vxki_check_readable(path, &length);
    if (st != VXK_OK)
        return st;
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_sec2(access); /* Whose handle is a descriptor. */
    /* Without a cache, the library reads only the wanted part of an uncompressed chunk. */
    H5Pset_cache(access, 0, /*slots=*/0, /*bytes=*/0, 0);
    *file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (*file < 0) {
        st = vxki_hdf5_fail();
        const char *reason = vxk_last_error();
        const bool is_busy = strstr(reason, "lock") || strstr(reason, "open for write");
        vxk_set_error("%s: %s",
                      is_busy && !strstr(reason, "block")
                          ? "another program is writing it, or did not close it"
                          : "it is not HDF5, or is truncated or damaged",
                      reason);
    }
    vxki_hdf5_close(access);
    return st;
}

typedef struct external_target {
    char file[256], object[256];
} external_target;

/* NOLINTBEGIN(readability-non-const-parameter): the library sets the signature. */
static herr_t note_target(const char *parent_file, const char *parent_group, const char *file,
                          const char *object, unsigned *flags, hid_t access, void *user)
{
    (void)parent_file, (void)parent_group, (void)flags, (void)access;
    external_target *target = user;
    snprintf(target->file, sizeof target->file, "%s", file);
    snprintf(target->object, sizeof target->object, "%s", object);
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */

static vxk_status follow(hid_t place, const char *path, hid_t *object)
{
    vxk_status st;
    external_target target = {"", ""};
    const hid_t access = H5Pcreate(H5P_LINK_ACCESS);
    H5Pset_elink_cb(access, note_target, &target);
    *object = H5Oopen(place, path, access);
    if (*object >= 0) {
        st = target.file[0] ? vxki_guard_input(vxki_hdf5_file_of(*object).text) : VXK_OK;
    } else if (target.file[0]) {
        st = vxki_fail(VXK_ERR_IO,
                       "%s is a link to %s in the file %s, which is missing or unreadable", path,
                       target.object, target.file);
    } else {
        st = vxki_hdf5_fail();
        vxk_set_error("%s is damaged, or is a link that leads nowhere: %s", path, vxk_last_error());
    }
    vxki_hdf5_close(access);
    return st;
}

/* The length of the longest start of `path` whose links all exist. */
static size_t linked_length(hid_t place, const char *path)
{
    size_t linked = strspn(path, "/");
    while (path[linked]) {
        vxki_hdf5_path start;
        const size_t end = linked + strcspn(path + linked, "/");
        snprintf(start.text, sizeof start.text, "%.*s", (int)end, path);
        if (H5Lexists(place, start.text, H5P_DEFAULT) <= 0)
            break;
        linked = end + strspn(path + end, "/");
    }
    return linked;
}

vxk_status vxki_hdf5_find(hid_t place, const char *path, hid_t *object)
{
    const size_t linked = linked_length(place, path);
    vxki_hdf5_path start;
    snprintf(start.text, sizeof start.text, "%.*s", (int)linked, path);
    *object = -1;
    const vxk_status st = linked ? follow(place, start.text, object) : VXK_OK;
    if (st != VXK_OK || path[linked]) {
        vxki_hdf5_close(*object);
        *object = -1;
    }
    return st;
}

bool vxki_hdf5_has(hid_t place, const char *path)
{
    return !path[linked_length(place, path)];
}

vxki_hdf5_path vxki_hdf5_join(const char *group, const char *name)
{
    vxki_hdf5_path path;
    size_t kept = strlen(group);
    for (;; name += 3) {
        while (kept && group[kept - 1] == '/')
            kept--;
        if (strncmp(name, "../", 3) != 0)
            break;
        while (kept && group[kept - 1] != '/')
            kept--;
    }
    snprintf(path.text, sizeof path.text, "%.*s/%s", (int)kept, group, name + strspn(name, "/"));
    return path;
}

vxki_hdf5_path vxki_hdf5_sibling(const char *path, const char *name)
{
    return vxki_hdf5_join(vxki_hdf5_join(path, "../").text, name);
}

bool vxki_hdf5_has_sibling(hid_t place, const char *path, const char *name)
{
    return vxki_hdf5_has(place, vxki_hdf5_sibling(path, name).text);
}

vxki_hdf5_path vxki_hdf5_file_of(hid_t object)
{
    vxki_hdf5_path path = {""};
    H5Fget_name(object, path.text, sizeof path.text);
    return path;
}

int vxki_hdf5_shape(hid_t object, int64_t shape[VXKI_MOST_DIMENSIONS])
{
    if (H5Iget_type(object) != H5I_DATASET)
        return -1;
    const hid_t type = H5Dget_type(object), space = H5Dget_space(object);
    const H5T_class_t class = H5Tget_class(type);
    const bool is_numeric = class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM;
    hsize_t lengths[H5S_MAX_RANK];
    const int rank = is_numeric ? H5Sget_simple_extent_dims(space, lengths, NULL) : -1;
    for (int d = 0; d < VXKI_MIN(rank, VXKI_MOST_DIMENSIONS); d++)
        shape[d] = (int64_t)VXKI_MIN(lengths[d], INT64_MAX);
    vxki_hdf5_close(space);
    vxki_hdf5_close(type);
    return rank;
}

/* Gives a negative id, and no elements, if there is no such attribute. */
static hid_t open_attribute(hid_t object, const char *name, hssize_t *elements)
{
    *elements = 0;
    if (object < 0 || H5Aexists(object, name) <= 0)
        return -1;
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    *elements = H5Sget_simple_extent_npoints(space);
    vxki_hdf5_close(space);
    return attribute;
}

static void append(char *text, size_t capacity, const char *separator, const char *part,
                   size_t most)
{
    const size_t used = strlen(text);
    snprintf(text + used, capacity - used, "%s%.*s", separator, (int)most, part ? part : "");
}

bool vxki_hdf5_text(hid_t object, const char *name, const char *separator, char *text,
                    size_t capacity)
{
    hssize_t count;
    const hid_t attribute = open_attribute(object, name, &count);
    const hid_t type = attribute < 0 ? -1 : H5Aget_type(attribute);
    const size_t size = type < 0 ? 0 : H5Tget_size(type);
    const bool usable = count > 0 && count <= MOST_STRINGS && size && size <= MOST_STRING_BYTES &&
                        H5Tget_class(type) == H5T_STRING;
    const bool is_variable = usable && H5Tis_variable_str(type) > 0;
    void *strings = usable ? calloc((size_t)count, VXKI_MAX(size, sizeof(char *))) : NULL;
    const bool found = strings && H5Aread(attribute, type, strings) >= 0;

    text[0] = '\0';
    for (size_t i = 0; found && i < (size_t)count; i++) {
        char *part = is_variable ? ((char **)strings)[i] : (char *)strings + i * size;
        append(text, capacity, i ? separator : "", part, is_variable ? capacity : size);
        if (is_variable)
            H5free_memory(part);
    }
    free(strings);
    vxki_hdf5_close(type);
    vxki_hdf5_close(attribute);
    return found;
}

int vxki_hdf5_numbers(hid_t object, const char *name, double *values, int capacity)
{
    hssize_t count;
    const hid_t attribute = open_attribute(object, name, &count);
    const bool found =
        count > 0 && count <= capacity && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    vxki_hdf5_close(attribute);
    return found ? (int)count : 0;
}

vxki_hdf5_unit vxki_hdf5_unit_of(hid_t object)
{
    vxki_hdf5_unit unit;
    if (!vxki_hdf5_text(object, "units", "\n", unit.text, sizeof unit.text))
        vxki_hdf5_text(object, "unit", "\n", unit.text, sizeof unit.text);
    char *last = strrchr(unit.text, '\n');
    last = vxki_trim(last ? last : unit.text);
    memmove(unit.text, last, strlen(last) + 1);
    return unit;
}
#endif

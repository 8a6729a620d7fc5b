#include "place.h"

#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

static bool stat_folder_of(const char *path, struct stat *status)
{
    char folder[PATH_MAX];
    const int length = (int)(vxki_base_name(path) - path);
    return snprintf(folder, sizeof folder, "%.*s.", length, path) < PATH_MAX &&
           !stat(folder, status);
}

bool vxki_find_place(const char *path, vxki_place *place)
{
    char resolved[PATH_MAX];
    struct stat status;

    *place = (vxki_place){0};
    if (!stat(path, &status)) {
        if (!S_ISREG(status.st_mode) || !realpath(path, resolved))
            return false;
        place->file = status.st_ino;
        path = resolved;
    }
    const char *name = vxki_base_name(path);
    if (strlen(name) > NAME_MAX || !stat_folder_of(path, &status))
        return false;
    place->device = status.st_dev;
    place->folder = status.st_ino;
    memcpy(place->name, name, strlen(name));
    return true;
}

bool vxki_same_place(const vxki_place *a, const vxki_place *b)
{
    if (a->device != b->device || a->folder != b->folder)
        return false;
    /* Some file systems ignore case. */
    if (a->file && a->file == b->file)
        return !strcasecmp(a->name, b->name);
    return !strcmp(a->name, b->name);
}

bool vxki_same_file(const char *a, const char *b)
{
    vxki_place first, second;
    return vxki_find_place(a, &first) && vxki_find_place(b, &second) &&
           vxki_same_place(&first, &second);
}

bool vxki_same_folder(const char *a, const char *b)
{
    struct stat first, second;
    return stat_folder_of(a, &first) && stat_folder_of(b, &second) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Where a file is, however its path is spelled. */
#ifndef VXKI_IO_PLACE_H
#define VXKI_IO_PLACE_H

#include "support.h"

#include <limits.h>
#include <sys/types.h>

/* An entry of a folder, which is what a finished output replaces. So hard links to one file are
 * different places: replacing one leaves the others as they were. */
typedef struct vxki_place {
    dev_t device;
    ino_t folder;
    ino_t file; /* 0 if there is none yet. */
    char name[NAME_MAX + 1];
} vxki_place;

/* The place that `path` leads to through any symbolic links. False if there can be no regular file
 * there: it is a folder, a pipe or a device, or its folder is missing. */
bool vxki_find_place(const char *path, vxki_place *place);

bool vxki_same_place(const vxki_place *a, const vxki_place *b);

/* Whether two paths lead to one place. */
bool vxki_same_file(const char *a, const char *b);

/* Whether the last parts of two paths, which may be links, are entries of one folder. */
bool vxki_same_folder(const char *a, const char *b);

#endif

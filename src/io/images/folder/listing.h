/* The files that a folder holds, or that a pattern matches. */
#ifndef VXKI_IO_FOLDER_LISTING_H
#define VXKI_IO_FOLDER_LISTING_H

#include "io/support.h"

typedef struct vxki_listing {
    char **paths; /* In natural order. Absolute, since a program may change folder as it reads. */
    size_t count;
    size_t shared; /* The length of the folder with which all the paths begin. */
} vxki_listing;

/* Whether `path` is a folder, or is nothing and has wildcards. */
bool vxki_names_many_files(const char *path);

/* Lists a folder, a pattern or a single file, without hidden files. `deep` adds subfolders. */
vxk_status vxki_list_files(const char *path, bool deep, vxki_listing *listing);

/* Keeps the files whose flag is set. */
void vxki_listing_keep(vxki_listing *listing, const bool *wanted);

void vxki_listing_clear(vxki_listing *listing);

/* What messages call a file. */
static inline const char *vxki_listed_name(const vxki_listing *listing, size_t index)
{
    return listing->paths[index] + listing->shared;
}

#endif

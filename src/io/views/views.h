/* The transform files of a set of views: what the folder and BigStitcher's XML share. */
#ifndef VXKI_IO_VIEWS_H
#define VXKI_IO_VIEWS_H

#include "../support.h"

#include <limits.h>

typedef struct vxki_view_name {
    char stem[NAME_MAX + 1];
    char unique[2 * (NAME_MAX + 1)]; /* The stem, and what tells it from other views'. */
} vxki_view_name;

/* The checked arguments of a public function. */
typedef struct vxki_view_set {
    const char *path; /* Of the folder or the XML. */
    const vxk_view_file *views;
    vxki_view_name *names;
    size_t count;
    vxk_view_files_opts opts;
} vxki_view_set;

/* names.c */

/* The name of a file, a folder or a pattern of slices, without its folder and extensions. */
void vxki_view_stem(const char *path, char stem[NAME_MAX + 1]);

/* `path` from the root, without "." and "..". Only its folder need exist. */
vxk_status vxki_full_path(const char *path, char **full);

/* How many folders two paths have in common, counted back from their files. */
int vxki_shared_folders(const char *first, const char *second);

vxk_status vxki_name_views(const vxk_view_file *views, size_t count, vxki_view_name *names);

/* folder.c, project.c and project_write.c. The thread is in the C locale. Writers only check,
 * without `transforms`. */

vxk_status vxki_read_view_folder(const vxki_view_set *set, vxk_transform *transforms,
                                 int32_t *placed);
vxk_status vxki_write_view_folder(const vxki_view_set *set, const vxk_transform *transforms,
                                  const int32_t *placed);

/* Gives either `transforms`, or `spacings`. */
vxk_status vxki_read_bigstitcher(const vxki_view_set *set, vxk_transform *transforms,
                                 int32_t *placed, double *spacings);
vxk_status vxki_write_bigstitcher(const vxki_view_set *set, const vxk_transform *transforms,
                                  const int32_t *placed);

#endif

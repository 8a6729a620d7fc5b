/* OME-TIFF: the XML that describes its images, and the files that hold their planes. */
#ifndef VXKI_IO_OME_H
#define VXKI_IO_OME_H

#include "tiff_parts.h"

/* Consecutive pages of one file that are consecutive planes, as one TiffData element names. */
typedef struct vxki_ome_run {
    const char *file; /* Its name and UUID. Both are NULL for the file that was opened. */
    const char *uuid;
    int64_t first_plane, first_page;
    int64_t count; /* -1 for all the file's pages. */
} vxki_ome_run;

/* Parsed OME-XML, and one image of it. Start from zeros. */
typedef struct vxki_ome {
    void *document;
    char *own_uuid;      /* Of the file that was opened, or NULL. */
    char *metadata_file; /* Where the images are described, if not here. */
    bool has_images;
    int64_t size[2]; /* Of the chosen image; 0 if not given. */
    vxki_ome_run *runs;
    size_t run_count;
} vxki_ome;

bool vxki_is_ome(const char *description);

/* Parses the opened file's XML; or, called again, that of its `metadata_file`. Damage shows only in
 * `has_images`. */
vxk_status vxki_ome_parse(const char *xml, vxki_ome *ome);

/* Reads the image that `series` names; by default the first with planes in the file at `path`.
 * `samples` are those of a page, unless the XML says. */
vxk_status vxki_ome_choose(vxki_ome *ome, const char *path, const char *series, int64_t samples,
                           vxki_stack *stack);

vxk_status vxki_ome_list(const vxki_ome *ome, vxk_series_visitor visit, void *user);

/* How many files all its images name; 0 if they name none. */
vxk_status vxki_ome_count_files(const vxki_ome *ome, size_t *count);

void vxki_ome_clear(vxki_ome *ome);

#ifdef VXKI_HAVE_TIFF
/* If the description leads to an image: sets the stack and its planes, and turns to the first. */
vxk_status vxki_ome_open(vxk_reader *reader, vxki_tiff_state *tiff_state, const char *description);

/* Fails unless every plane of this frame and channel of pages is there. */
vxk_status vxki_ome_check_volume(const vxki_tiff_state *tiff_state, int64_t frame, int64_t channel);

vxk_status vxki_tiff_list(const char *path, vxk_series_visitor visit, void *user);
#endif

/* The number of files in the OME-TIFF set that a file belongs to; less than 2 for any other file.
 */
size_t vxki_ome_set_size(const char *path);

/* The files that one image is written to. */
typedef struct vxki_ome_files {
    char **paths;
    char (*uuids)[48];
    int64_t count;
    int64_t pages; /* In each. */
} vxki_ome_files;

/* One file; or a set, if the writer's path is of OME-TIFF and its name has %t, %c or %z. */
vxk_status vxki_ome_plan_files(const vxk_writer *writer, bool is_ome, vxki_ome_files *files);
void vxki_ome_clear_files(vxki_ome_files *files);

/* The XML of one of those files, for the caller to free. The first describes the whole image. */
vxk_status vxki_describe_ome(const vxk_writer *writer, const vxki_ome_files *files, int64_t file,
                             char **description);

#define VXKI_OME_CREATOR "voxkern"

#endif

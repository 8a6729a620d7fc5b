/* What the parts of the TIFF format share. */
#ifndef VXKI_IO_TIFF_H
#define VXKI_IO_TIFF_H

#include "format.h"

enum {
    VXKI_CHANNEL,
    VXKI_SLICE,
    VXKI_FRAME
};

/* What an ImageJ or OME description says of a file's pages. */
typedef struct vxki_stack {
    int64_t length[3]; /* By the names above. */
    int order[3];      /* The same names, from the one that changes fastest among the pages. */
    double spacing[3]; /* Along x, y, z in millimetres; 0 if not given. */
    double origin[3];
} vxki_stack;

/* The page of one plane, where pages are in the stack's order. */
int64_t vxki_stack_page(const vxki_stack *stack, const int64_t position[3]);

/* Takes the order from letters such as "ZCT", if they are those three. */
bool vxki_stack_set_order(vxki_stack *stack, const char *letters);

/* Checks that the lengths are possible, and gives their product. */
vxk_status vxki_stack_planes(const vxki_stack *stack, int64_t *planes);

/* Reads ImageJ's lines of key=value. `resolution` is in pixels per unit, or 0. */
vxk_status vxki_parse_imagej(const char *path, const char *description, const double resolution[2],
                             int64_t pages, vxki_stack *stack);

/* Reads the first image of OME-XML, whose pages have `samples` channels each. `page_of_plane`
 * receives, for the caller to free, the page of each plane in the stack's order, or -1 for a plane
 * in another file. It stays NULL if the XML describes no pixels. */
vxk_status vxki_parse_ome(const char *path, const char *description, int64_t pages, int64_t samples,
                          vxki_stack *stack, int64_t **page_of_plane);

#ifdef VXKI_HAVE_TIFF
#include <tiffio.h>

/* An open file, and libtiff's first complaint about it since `error` was cleared. */
typedef struct vxki_tiff_file {
    TIFF *tiff;
    bool lost_tag; /* libtiff goes on without a tag whose value is past the end of the file. */
    char error[200];
} vxki_tiff_file;

/* Takes over `fd`. Leaves `tiff` NULL on failure. */
void vxki_tiff_attach(vxki_tiff_file *file, int fd, const char *mode);

/* A stored type's code is this of its SampleFormat and bits. */
#define VXKI_TIFF_CODE(format, bits) ((format) << 16 | (bits))
extern const vxki_type_code vxki_tiff_types[];

vxk_status vxki_tiff_open(vxk_reader *reader);
vxk_status vxki_tiff_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels);
void vxki_tiff_close(void *state);
#endif

#endif

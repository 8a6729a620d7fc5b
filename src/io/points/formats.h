/* The point formats. They run in the C locale. Parsers cut up the text that they are given, and
 * writers leave failures of the output to the commit. */
#ifndef VXKI_IO_POINT_FORMATS_H
#define VXKI_IO_POINT_FORMATS_H

#include "io/output.h"
#include "io/text.h"

/* A list that is being read. */
typedef struct vxki_point_list {
    vxk_points points; /* First, so that releasing these frees the list. */
    size_t capacity;
    const char *path;
    vxk_axes axes;  /* Those of the points to come. Preset to the caller's option. */
    bool paired;    /* Set it before the first point. */
    bool in_voxels; /* Whether the points to come are voxel indices. */
    const vxk_image_desc *images[2]; /* Those of the points and of their partners, or NULL. */
    bool lacked_image;               /* Some indices were taken for millimetres. */
} vxki_point_list;

/* `xyz` holds the point in millimetres or voxels, and then its partner if the list is paired. */
vxk_status vxki_add_point(vxki_point_list *list, const double *xyz, const char *label);

/* Warns that a point is left out. `what` comes before its number, as in "control point". */
void vxki_warn_unplaced(const vxki_point_list *list, const char *what, size_t number);

/* Gives point `i` in these axes, then its partner if it has one. Returns how many numbers. */
size_t vxki_get_point(const vxk_points *points, size_t i, vxk_axes axes, double xyz[6]);

const char *vxki_point_label(const vxk_points *points, size_t i);

vxk_status vxki_parse_tag(char *text, vxki_point_list *list);
vxk_status vxki_parse_table(char *text, vxki_point_list *list);
vxk_status vxki_parse_fcsv(char *text, vxki_point_list *list);
vxk_status vxki_parse_markups(char *text, vxki_point_list *list);

bool vxki_is_elastix_points(const char *text);
vxk_status vxki_parse_elastix_points(char *text, vxki_point_list *list);

vxk_status vxki_write_tag(vxk_output *output, const vxk_points *points);
vxk_status vxki_write_table(vxk_output *output, const vxk_points *points, vxk_axes axes,
                            const char *separator);
vxk_status vxki_write_fcsv(vxk_output *output, const vxk_points *points);
vxk_status vxki_write_markups(vxk_output *output, const vxk_points *points);

#endif

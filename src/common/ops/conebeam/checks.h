/* Warnings of CT input that cannot be what it is taken for. */
#ifndef VXKI_CONE_CHECKS_H
#define VXKI_CONE_CHECKS_H

#include "kernels_cl/conebeam/probe.h"
#include "setup.h"

/* probe.c: a few thousand pixels of a stack, which cost nothing beside a reconstruction. */

typedef struct vxki_probe {
    probe_lattice lattice;
    vxk_image *table; /* On the device, while views are added. */
    float values[PROBE_VIEWS][PROBE_ROWS][PROBE_COLUMNS];
} vxki_probe;

enum {
    VXKI_PROBE_PIXELS = PROBE_ROWS * PROBE_COLUMNS /* Of one view. */
};

/* For a stack of `size`. Places repeat where the stack is smaller than the lattice. */
probe_lattice vxki_probe_lattice(const int64_t size[3], bool transposed);

/* Queues the copying of what the lattice holds of these views. */
vxk_status vxki_probe_add(vxk_context *ctx, vxki_probe *probe, const vxk_image *views,
                          int64_t first_view);

/* Waits, fills in the values, and releases the table. */
vxk_status vxki_probe_finish(vxk_context *ctx, vxki_probe *probe);

/* Both of those, for a whole stack. */
vxk_status vxki_probe_stack(vxk_context *ctx, vxki_probe *probe, const vxk_image *stack);

/* check_geometry.c */

typedef enum vxki_cone_use {
    VXKI_USE_PROJECTOR,
    VXKI_USE_FDK,
    VXKI_USE_SART
} vxki_cone_use;

/* Gives at most one warning, and returns whether it did. */
bool vxki_warn_of_geometry(const vxki_cone *cone, const vxk_image_desc *stack, vxki_cone_use use);

/* How far the scan moves along the rotation axis, in detector rows; 0 for a wobble. */
double vxki_rows_travelled(const vxki_cone *cone);

/* Where the rotation axis falls along a row of the first view: 0 at its first pixel, 1 at its
 * last. */
double vxki_axis_place(const vxki_cone *cone);

/* check_views.c. These give at most one warning each, and return whether they did. */

/* For a probe of line integrals. With `narrow_side_is_cut`, the end of the rows that is nearer to
 * the rotation axis may cut through the object. */
bool vxki_warn_of_integrals(const vxki_cone *cone, const vxki_probe *probe,
                            bool narrow_side_is_cut);

/* Gives no warning. */
bool vxki_narrow_side_cuts_object(const vxki_cone *cone, const vxki_probe *probe);

/* For a solver, which has nowhere to put what lies beside its volume. */
bool vxki_warn_of_small_volume(const vxki_cone *cone, const vxki_probe *probe);

#endif

/* OME-Zarr's description of an image: its axes, and the array and the geometry of each level. */
#ifndef VXKI_IO_ZARR_MULTISCALES_H
#define VXKI_IO_ZARR_MULTISCALES_H

#include "io/images/chunks/ruler.h"
#include "node.h"

#ifdef VXKI_HAVE_JANSSON
/* The group's list of pyramids. NULL if it is no image. */
const json_t *vxki_ome_pyramids(const vxki_zarr_node *group);

/* The version of OME-Zarr, or "". */
const char *vxki_ome_version(const vxki_zarr_node *group, const json_t *pyramid);

size_t vxki_ome_level_count(const json_t *pyramid);

/* Where the level's array is, from the group; "" if that is not given. */
const char *vxki_ome_level_path(const json_t *pyramid, size_t level);

/* Sets up `volume` over the level's array, and the reader's geometry and time step. */
vxk_status vxki_ome_interpret(const json_t *pyramid, size_t level, vxki_chunked *array,
                              vxki_volume *volume, vxk_reader *reader);
#endif

#endif

/* MRC2014, and the CCP4 and older MRC files that share its header. Lengths are in angstroms. */
#ifndef VXKI_IO_MRC_HEADER_H
#define VXKI_IO_MRC_HEADER_H

#include "io/images/format.h"

#define VXKI_MILLIMETRES_PER_ANGSTROM 1e-7

typedef struct vxki_mrc_header {
    int32_t size[3]; /* Columns, rows and sections. */
    int32_t mode;
    int32_t start[3];     /* The first column, row and section, in the cell's grid. */
    int32_t intervals[3]; /* The cell's grid along x, y, z. */
    float cell[3];
    float angles[3];
    int32_t axes[3]; /* 1, 2 or 3: what columns, rows and sections run along. */
    float least, most, mean;
    int32_t space_group;
    int32_t extended_bytes;
    int32_t skew_flag; /* CCP4 only. */
    int32_t unused_1[2];
    int32_t version;
    int32_t unused_2[10];
    int32_t imod_stamp, imod_flags;
    int32_t unused_3[9];
    float origin[3];
    char map[4];
    uint8_t machine[4];
    float deviation;
    int32_t label_count;
    char labels[10][80];
} vxki_mrc_header;
_Static_assert(sizeof(vxki_mrc_header) == 1024, "an MRC header has 1024 bytes");

/* A stored type's code is its mode. */
extern const vxki_type_code vxki_mrc_types[];

/* The directions of a cell's edges, or the identity and false if no cell has such angles. */
bool vxki_mrc_cell_directions(const float angles[3], vxk_transform *directions);

vxk_status vxki_mrc_open(vxk_reader *reader);
vxk_status vxki_mrc_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels);

#endif

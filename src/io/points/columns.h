/* What a table's header says about its columns. */
#ifndef VXKI_IO_POINT_COLUMNS_H
#define VXKI_IO_POINT_COLUMNS_H

#include "rows.h"

enum {
    VXKI_COORDINATES = 6 /* x, y and z of a point, then of its partner. */
};

/* A length, or voxels, or not stated if all is zero. */
typedef struct vxki_unit {
    double millimetres;
    bool voxels;
} vxki_unit;

/* The unit that `text` names, perhaps in brackets. */
vxki_unit vxki_parse_unit(const char *text);

static inline bool vxki_is_stated(vxki_unit unit)
{
    return unit.voxels || unit.millimetres > 0;
}

/* Each column is a number from 0, or VXKI_NO_COLUMN. */
typedef struct vxki_columns {
    size_t width; /* 0 until the columns are known. */
    size_t coordinates[VXKI_COORDINATES];
    vxki_unit units[VXKI_COORDINATES];
    size_t label;
    size_t unit;    /* It names each row's unit, as from Imaris. */
    size_t defined; /* It is 0 for a point that was never placed, as from Slicer. */
    bool names_axes;
    vxk_axes axes;
} vxki_columns;

vxki_columns vxki_no_columns(void);

/* Fills in `columns` if the row is a header, and else leaves them. `path` is for warnings. */
vxk_status vxki_match_header(const vxki_row *row, const char *path, vxki_columns *columns);

#endif

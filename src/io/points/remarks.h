/* What the titles and comments above a table's points say about their unit and axes. */
#ifndef VXKI_IO_POINT_REMARKS_H
#define VXKI_IO_POINT_REMARKS_H

#include "columns.h"

typedef struct vxki_remarks {
    vxki_unit unit;     /* Declared, as in "units: um". */
    bool declares_axes; /* As in "coordinate system: RAS". */
    vxk_axes axes;
    /* Words that only occur, as in "pixel size 0.1 um", and so can but raise a doubt. */
    char mentioned_unit[24];
    bool mentions_lps, mentions_ras;
} vxki_remarks;

void vxki_note_remarks(const vxki_row *row, vxki_remarks *remarks);

#endif

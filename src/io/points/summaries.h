/* Numbers in a table that are no coordinates: rows of totals, and a column that counts the rows. */
#ifndef VXKI_IO_POINT_SUMMARIES_H
#define VXKI_IO_POINT_SUMMARIES_H

#include "columns.h"

/* About the rows that were taken for points so far, in the table's own units. Starts as zero. */
typedef struct vxki_tally {
    size_t count;
    double sum[3], largest[3];
    double last_x;
    bool x_counts_rows; /* It went 0, 1, 2 ... or 1, 2, 3 ... */
    bool after_summary;
    size_t unnamed_total; /* The number of the last row if it looks like a total, or 0. */
} vxki_tally;

/* Whether a word such as "Total" shows that the row sums up those before it. */
bool vxki_is_summary(const vxki_row *row, const vxki_columns *columns, vxki_tally *tally);

void vxki_tally_point(const vxki_row *row, const double xyz[3], vxki_tally *tally);

/* At the end, warns of what was taken for points and may be none. */
void vxki_warn_of_tally(const char *path, const vxki_tally *tally, bool has_header);

#endif

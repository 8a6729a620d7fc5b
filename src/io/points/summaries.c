#include "summaries.h"

#include <math.h>
#include <stdio.h>

/* The first column that holds a summary's word, or VXKI_NO_COLUMN. */
static size_t find_word(const vxki_row *row, bool after_summary)
{
    for (size_t i = 0; i < row->count; i++) {
        char word[16];
        const char *text = vxki_cell(row, i);
        snprintf(word, sizeof word, "%.*s", (int)strcspn(text, ":"), text);
        if (vxki_is_one_of(word, "total|totals|grand total|subtotal|sum|mean|average|avg|median"))
            return i;
        /* On their own, these could well be the names of landmarks. */
        if (after_summary && vxki_is_one_of(word, "sd|std|stdev|min|max|count"))
            return i;
    }
    return VXKI_NO_COLUMN;
}

/* Whether `xyz` is the sum so far, allowing for the digits that a sheet shows. */
static bool matches_sum(const double xyz[3], const vxki_tally *tally)
{
    for (int a = 0; a < 3; a++)
        if (fabs(xyz[a] - tally->sum[a]) > 1e-3 * tally->largest[a])
            return false;
    return true;
}

static bool is_no_point(const vxki_row *row, const vxki_columns *columns, const vxki_tally *tally)
{
    double xyz[3] = {0};
    for (int a = 0; a < 3; a++)
        if (columns->coordinates[a] != VXKI_NO_COLUMN &&
            !vxki_parse_decimal(vxki_cell(row, columns->coordinates[a]), &xyz[a]))
            return true; /* A summary of other columns. */
    return tally->count > 1 && matches_sum(xyz, tally);
}

bool vxki_is_summary(const vxki_row *row, const vxki_columns *columns, vxki_tally *tally)
{
    const size_t word = tally->count ? find_word(row, tally->after_summary) : VXKI_NO_COLUMN;
    /* Spreadsheets put the word first. After the numbers, where we write labels, it needs proof. */
    const bool comes_first = word <= VXKI_MIN(columns->coordinates[0], columns->coordinates[1]);
    tally->after_summary =
        word != VXKI_NO_COLUMN && (comes_first || is_no_point(row, columns, tally));
    return tally->after_summary;
}

void vxki_tally_point(const vxki_row *row, const double xyz[3], vxki_tally *tally)
{
    /* Among a few whole numbers, as at a cube's corners, a sum is no surprise. */
    bool stands_out = false;
    for (int a = 0; a < 3; a++)
        stands_out = stands_out || fabs(xyz[a]) > tally->largest[a];
    const bool total = tally->count >= 3 && stands_out && matches_sum(xyz, tally);
    tally->unnamed_total = total ? row->number : 0;

    if (tally->count)
        tally->x_counts_rows = tally->x_counts_rows && xyz[0] == tally->last_x + 1;
    else
        tally->x_counts_rows = xyz[0] == 0 || xyz[0] == 1;
    tally->last_x = xyz[0];
    for (int a = 0; a < 3; a++) {
        tally->sum[a] += xyz[a];
        tally->largest[a] = fmax(tally->largest[a], fabs(xyz[a]));
    }
    tally->count++;
}

void vxki_warn_of_tally(const char *path, const vxki_tally *tally, bool has_header)
{
    if (tally->unnamed_total)
        vxk_log(
            VXK_LOG_WARNINGS,
            "%s: row %zu is taken for a point, but is the total of the rows above it; remove it "
            "if it is no point",
            path, tally->unnamed_total);
    if (!has_header && tally->x_counts_rows && tally->count >= 3)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its first column is taken for x, but counts the rows; add a header row such "
                "as id,x,y or x,y,z",
                path);
}

/* Rows of cells, as spreadsheets save them. */
#ifndef VXKI_IO_POINT_ROWS_H
#define VXKI_IO_POINT_ROWS_H

#include "formats.h"

enum {
    VXKI_MOST_COLUMNS = 256,
    VXKI_NO_COLUMN = VXKI_MOST_COLUMNS /* Its cell is always empty. */
};

typedef struct vxki_row {
    size_t number; /* From 1, as in a spreadsheet. */
    char delimiter;
    bool open_quote; /* The text ended inside one of its cells. */
    size_t width;    /* With the empty cells at its end. */
    size_t count;    /* Without them. */
    char *cells[VXKI_MOST_COLUMNS];
} vxki_row;

typedef vxk_status (*vxki_row_fn)(const vxki_row *row, void *user);

/* Calls `take` for each row that is not empty, until it fails. `rows_before` precede `text`. */
vxk_status vxki_scan_rows(const char *text, char delimiter, size_t rows_before, vxki_row_fn take,
                          void *user);

/* "" for a cell that is empty or absent. */
const char *vxki_cell(const vxki_row *row, size_t column);

/* Takes either decimal mark, and the minus sign that word processors put in. */
bool vxki_parse_decimal(const char *text, double *value);

/* The decimal marks that a file has used so far. */
typedef struct vxki_marks {
    bool point, comma;
    bool unmarked;       /* Some number has neither. */
    bool surely_decimal; /* Some mark cannot be one that groups thousands. */
} vxki_marks;

/* Fails if the cell is no number, or if it makes the file use both marks. */
vxk_status vxki_read_number(const vxki_row *row, size_t column, vxki_marks *marks, double *value);

/* At the end, warns if every mark that was taken as decimal could group thousands instead. */
void vxki_warn_of_marks(const char *path, const vxki_marks *marks, char delimiter);

vxk_status vxki_check_quotes(const vxki_row *row);

/* Writes `prefix` and `text` as one quoted cell, or nothing if `text` is empty. */
vxk_status vxki_write_cell(vxk_output *output, const char *prefix, const char *text);

/* Whether `word` is one of `words` ("a|b c"), in either case. */
bool vxki_is_one_of(const char *word, const char *words);

#endif

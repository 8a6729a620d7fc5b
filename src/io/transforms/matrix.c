/* Bare rows of numbers: a homogeneous matrix, and AFNI's list of them. */
#include "formats.h"

#include <ctype.h>
#include <math.h>

enum {
    AFNI_ROW_LENGTH = 12
};

/* How far the last row may be from 0 0 0 1, after arithmetic in floats. */
static const double LAST_ROW_TOLERANCE = 1e-5;

/* A comma between digits is a decimal mark if something else parts the numbers. */
static bool has_decimal_comma(const char *line)
{
    bool comma = false, other_separator = false;
    for (const char *c = line; *c; c++) {
        if (!isdigit((unsigned char)*c))
            continue;
        const size_t gap = strspn(c + 1, " \t;");
        const char next = c[1 + gap];
        comma = comma || (c[1] == ',' && isdigit((unsigned char)c[2]));
        other_separator = other_separator || (gap && (next == '-' || isdigit((unsigned char)next)));
    }
    return comma && other_separator;
}

typedef struct row {
    int line; /* From 1. */
    size_t length;
    double numbers[AFNI_ROW_LENGTH];
} row;

/* Moves `r`, which starts as zero, to the next line that has numbers. Its length is 0 at the end.
 */
static vxk_status next_row(char **text, row *r)
{
    vxk_status st = VXK_OK;
    r->length = 0;
    for (char *line; !r->length && (line = vxki_next_line(text));) {
        char where[32];
        snprintf(where, sizeof where, "line %d", ++r->line);
        line[strcspn(line, "#%")] = 0;
        VXKI_REQUIRE(!has_decimal_comma(line), VXK_ERR_FORMAT, "%s has a decimal comma", where);
        for (char *c = line; (c = strpbrk(c, ",;[]\""));)
            *c = ' ';
        VXKI_TRY(vxki_parse_numbers(where, line, AFNI_ROW_LENGTH, r->numbers, &r->length));
    }
done:
    return st;
}

size_t vxki_matrix_width(const char *text)
{
    char *copy = strdup(text), *rest = copy;
    row first = {0};
    const bool valid = next_row(&rest, &first) == VXK_OK;
    free(copy);
    return valid ? first.length : 0;
}

static bool is_last_row(const double *numbers, size_t width)
{
    double error = fabs(numbers[width - 1] - 1);
    for (size_t column = 0; column < width - 1; column++)
        error += fabs(numbers[column]);
    return error < LAST_ROW_TOLERANCE;
}

static vxk_status parse_rows(char *text, vxki_stored_transform *stored)
{
    vxk_status st;
    double m[4][4];
    size_t rows = 0;
    row r = {0};

    VXKI_TRY(next_row(&text, &r));
    const size_t width = r.length;
    VXKI_REQUIRE(width, VXK_ERR_FORMAT, "it has no numbers");
    VXKI_REQUIRE(width != AFNI_ROW_LENGTH, VXK_ERR_FORMAT,
                 "line %d has 12 numbers: if it is AFNI's, end its name in .1D", r.line);
    while (r.length) {
        VXKI_REQUIRE(r.length == width && (width == 3 || width == 4), VXK_ERR_FORMAT,
                     "line %d has %zu numbers", r.line, r.length);
        VXKI_REQUIRE(rows < width, VXK_ERR_FORMAT, "line %d is one row too many", r.line);
        memcpy(m[rows++], r.numbers, width * sizeof(double));
        VXKI_TRY(next_row(&text, &r));
    }
    VXKI_REQUIRE(rows >= 3, VXK_ERR_FORMAT, "it has only %zu of its rows", rows);
    const bool ends_in_last_row = is_last_row(m[rows - 1], width);
    VXKI_REQUIRE(rows < width || ends_in_last_row, VXK_ERR_FORMAT,
                 "its last row is not %s, so it is transposed or not affine",
                 width == 4 ? "0 0 0 1" : "0 0 1");
    VXKI_REQUIRE(rows == width || !ends_in_last_row, VXK_ERR_FORMAT,
                 "its third row is 0 0 0 1, so an earlier one is missing or starts with #");
    if (width == 4) {
        *stored = (vxki_stored_transform){.dimensions = 3};
        memcpy(stored->matrix.m, m, sizeof stored->matrix.m);
    } else {
        *stored = (vxki_stored_transform){.dimensions = 2,
                                          .matrix.m = {{m[0][0], m[0][1], 0, m[0][2]},
                                                       {m[1][0], m[1][1], 0, m[1][2]},
                                                       {0, 0, 1}}};
    }
done:
    return st;
}

vxk_status vxki_parse_matrix(char *text, vxki_stored_transform *stored)
{
    const vxk_status st = parse_rows(text, stored);
    if (st != VXK_OK)
        vxk_set_error("%s; a matrix file has 4 x 4 or 3 x 4 numbers with decimal points, or 3 x 3 "
                      "in 2-D",
                      vxk_last_error());
    return st;
}

vxk_status vxki_parse_afni(char *text, int item, vxki_stored_transform *stored)
{
    vxk_status st;
    int count = 0;
    row r = {0};

    /* These have twelve numbers to a line too. */
    VXKI_REQUIRE(!strstr(text, "3dAllineate parameters"), VXK_ERR_UNSUPPORTED,
                 "it holds AFNI's parameters; use the file that -1Dmatrix_save writes");
    if (vxki_matrix_width(text) == 4) /* As cat_matvec prints. */
        return vxki_parse_matrix(text, stored);
    *stored = (vxki_stored_transform){.dimensions = 3};
    VXKI_TRY(next_row(&text, &r));
    while (r.length) {
        VXKI_REQUIRE(r.length == AFNI_ROW_LENGTH, VXK_ERR_FORMAT,
                     "line %d has %zu numbers, and an AFNI matrix has 12; use the file that "
                     "-1Dmatrix_save writes",
                     r.line, r.length);
        if (++count == VXKI_MAX(item, 1))
            memcpy(stored->matrix.m, r.numbers, sizeof stored->matrix.m);
        VXKI_TRY(next_row(&text, &r));
    }
    st = vxki_check_item(item, count);
done:
    return st;
}

void vxki_write_matrix(vxk_output *output, const vxki_stored_transform *stored, bool as_flirt)
{
    static const double LAST_ROW[4] = {0, 0, 0, 1};
    const char *gap = as_flirt ? "  " : " ";
    for (int r = 0; r < 4; r++) {
        if (r == 2 && stored->dimensions == 2)
            continue;
        const double *numbers = r < 3 ? stored->matrix.m[r] : LAST_ROW;
        vxki_output_numbers(output, "", numbers, 1);
        vxki_output_numbers(output, gap, numbers + 1, (size_t)stored->dimensions - 1);
        vxki_output_numbers(output, gap, numbers + 3, 1);
        vxk_output_printf(output, "%s\n", as_flirt ? gap : "");
    }
}

void vxki_write_afni(vxk_output *output, const vxk_transform *transform)
{
    vxk_output_printf(output, "# voxkern matrices (DICOM-to-DICOM, row-by-row):\n");
    for (int r = 0; r < 3; r++)
        vxki_output_numbers(output, " ", transform->m[r], 4);
    vxk_output_printf(output, "\n");
}

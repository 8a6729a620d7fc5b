/* Points in a table, as spreadsheets and analysis programs save it. */
#include "remarks.h"
#include "summaries.h"

#include <ctype.h>

/* A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first. */
static const char FORMULA_STARTS[] = "=+-@\t\r'";

static const char DELIMITERS[] = ";\t,| ";

typedef struct table {
    vxki_point_list *list;
    char delimiter;
    bool has_header; /* Or is being searched for one. */
    vxki_columns columns;
    vxki_remarks remarks;
    vxki_marks marks;
    vxki_tally tally;
    bool warned_of_unit;
} table;

/* pandas names the columns of an array 0, 1, 2, after an empty cell if it writes its index too. */
static bool match_numbered_header(const vxki_row *row, table *t)
{
    const size_t first = *vxki_cell(row, 0) ? 0 : 1, count = row->count - first;
    if (count != 2 && count != 3)
        return false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(vxki_cell(row, first + i), (char[]){(char)('0' + i), 0}) != 0)
            return false;
    for (size_t i = 0; i < count; i++)
        t->columns.coordinates[i] = first + i;
    t->columns.width = row->count;
    t->has_header = true;
    if (first == 0)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: row %zu is taken for a header that numbers the columns, as pandas writes; if "
                "it is a point, add a header row such as x,y,z",
                t->list->path, row->number);
    return true;
}

/* With no header, a row is two or three numbers, and perhaps a label before or after. */
static vxk_status guess_columns(const vxki_row *row, vxki_columns *columns)
{
    size_t numbers = 0, labels = 0;
    for (size_t column = 0; column < row->count; column++) {
        double value;
        if (vxki_parse_decimal(vxki_cell(row, column), &value)) {
            columns->coordinates[VXKI_MIN(numbers, 2)] = column;
            numbers++;
        } else if (*vxki_cell(row, column)) {
            columns->label = column;
            labels++;
        }
    }
    columns->width = row->count;
    /* Beside two numbers, a word could be a mistyped third. */
    if ((numbers == 3 && labels <= 1) || (numbers == 2 && row->count == 2))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "no row names the columns, and row %zu is not two or three numbers; add a "
                     "header row such as x,y,z,label",
                     row->number);
}

/* Under its header, TrackMate names the columns twice more, and then gives their units. */
static bool match_subheading(const vxki_row *row, vxki_columns *columns)
{
    vxki_columns updated = *columns;
    for (int i = 0; i < VXKI_COORDINATES; i++) {
        if (columns->coordinates[i] == VXKI_NO_COLUMN)
            continue;
        const char *text = vxki_cell(row, columns->coordinates[i]);
        const vxki_unit unit = vxki_parse_unit(text);
        if (vxki_is_stated(unit))
            updated.units[i] = unit;
        else if (!vxki_is_one_of(text, "x|y|z|-"))
            return false;
    }
    *columns = updated;
    return true;
}

/* Before the first point: settles the axes, and warns where they or the unit are in doubt. */
static void begin_points(table *t)
{
    const vxki_columns *c = &t->columns;
    const vxki_remarks *r = &t->remarks;
    vxki_point_list *list = t->list;
    list->paired = c->coordinates[3] != VXKI_NO_COLUMN;

    if (c->names_axes)
        list->axes = c->axes;
    else if (r->declares_axes)
        list->axes = r->axes;
    else if (list->axes == VXK_AXES_RAS ? r->mentions_lps : r->mentions_ras)
        vxk_log(VXK_LOG_WARNINGS,
                "%s speaks of %s, but its points are taken to be %s; name the columns r,a,s or "
                "l,p,s to be sure",
                list->path, list->axes == VXK_AXES_RAS ? "LPS" : "RAS",
                list->axes == VXK_AXES_RAS ? "RAS" : "LPS");

    bool lacks_unit = false, has_other_length = false;
    for (int i = 0; i < VXKI_COORDINATES; i++) {
        const double length = c->units[i].millimetres;
        lacks_unit |= c->coordinates[i] != VXKI_NO_COLUMN && !vxki_is_stated(c->units[i]);
        has_other_length |= length > 0 && length != 1;
    }
    if (!lacks_unit || vxki_is_stated(r->unit) || c->unit != VXKI_NO_COLUMN || c->units[0].voxels)
        return;
    if (has_other_length)
        vxk_log(VXK_LOG_WARNINGS,
                "%s gives a unit for only some coordinates; the others are taken to be in mm",
                list->path);
    else if (*r->mentioned_unit)
        vxk_log(VXK_LOG_WARNINGS,
                "%s speaks of \"%s\", but its points are taken to be in mm; name their unit in the "
                "header, as in x (um) or x (px)",
                list->path, r->mentioned_unit);
}

/* The unit of the row's coordinates whose headings name none. */
static vxki_unit common_unit(const vxki_row *row, table *t)
{
    const char *text = vxki_cell(row, t->columns.unit);
    const vxki_unit unit = vxki_parse_unit(text);
    if (vxki_is_stated(unit))
        return unit;
    if (*text && !t->warned_of_unit) {
        vxk_log(VXK_LOG_WARNINGS, "%s: row %zu has the unknown unit \"%.40s\", which is ignored",
                t->list->path, row->number, text);
        t->warned_of_unit = true;
    }
    return t->remarks.unit;
}

/* Scales lengths to millimetres, or else marks the point as one of voxel indices. */
static vxk_status apply_units(const vxki_row *row, table *t, double xyz[VXKI_COORDINATES])
{
    const vxki_unit common = common_unit(row, t);
    bool has_voxels = false, has_lengths = false;
    for (int i = 0; i < VXKI_COORDINATES; i++) {
        if (t->columns.coordinates[i] == VXKI_NO_COLUMN)
            continue;
        const vxki_unit unit = vxki_is_stated(t->columns.units[i]) ? t->columns.units[i] : common;
        has_voxels |= unit.voxels;
        has_lengths |= unit.millimetres > 0;
        if (unit.millimetres > 0)
            xyz[i] *= unit.millimetres;
    }
    t->list->in_voxels = has_voxels;
    if (has_voxels && has_lengths)
        return vxki_fail(
            VXK_ERR_FORMAT,
            "some coordinates are in voxels and some are lengths; give all in one way");
    return VXK_OK;
}

static vxk_status add_point(const vxki_row *row, table *t)
{
    vxk_status st;
    const vxki_columns *c = &t->columns;
    double xyz[VXKI_COORDINATES] = {0};
    VXKI_REQUIRE(row->count <= c->width, VXK_ERR_FORMAT,
                 "row %zu has %zu cells, for %zu columns; put quotes round cells that hold the "
                 "separator",
                 row->number, row->count, c->width);
    for (int i = 0; i < VXKI_COORDINATES; i++)
        if (c->coordinates[i] != VXKI_NO_COLUMN)
            VXKI_TRY(vxki_read_number(row, c->coordinates[i], &t->marks, &xyz[i]));
    if (!t->tally.count)
        begin_points(t);
    vxki_tally_point(row, xyz, &t->tally);
    VXKI_TRY(apply_units(row, t, xyz));
    const char *label = vxki_cell(row, c->label);
    if (label[0] == '\'' && label[1] && strchr(FORMULA_STARTS, label[1]))
        label++;
    VXKI_TRY(vxki_add_point(t->list, xyz, label));
done:
    return st;
}

/* A label such as #1 is no comment, and nor is a spreadsheet's #DIV/0! beside numbers. */
static bool is_comment(const vxki_row *row, const vxki_columns *columns)
{
    const char *first = vxki_cell(row, 0);
    double value;
    if (!strncmp(first, "sep=", 4)) /* Excel's hint. */
        return row->number == 1;
    if (first[0] != '#')
        return false;
    if (columns->label == 0)
        return !vxki_parse_decimal(vxki_cell(row, columns->coordinates[0]), &value);
    return !isupper((unsigned char)first[1]) || !vxki_parse_decimal(vxki_cell(row, 1), &value);
}

static vxk_status seek_header(const vxki_row *row, table *t)
{
    const vxk_status st = vxki_match_header(row, t->list->path, &t->columns);
    if (!t->columns.width)
        vxki_note_remarks(row, &t->remarks);
    return st;
}

static vxk_status take_row(const vxki_row *row, void *user)
{
    vxk_status st;
    table *t = user;
    if (t->has_header && !t->columns.width)
        return seek_header(row, t);
    VXKI_TRY(vxki_check_quotes(row));
    if (is_comment(row, &t->columns)) {
        if (!t->tally.count)
            vxki_note_remarks(row, &t->remarks);
        return VXK_OK;
    }
    if (!t->columns.width) {
        if (match_numbered_header(row, t))
            return VXK_OK;
        VXKI_TRY(guess_columns(row, &t->columns));
    }
    if (!t->tally.count && match_subheading(row, &t->columns))
        return VXK_OK;
    if (vxki_is_summary(row, &t->columns, &t->tally))
        vxk_log(VXK_LOG_WARNINGS, "%s: row %zu is a total or other summary, and is left out",
                t->list->path, row->number);
    else if (vxki_is_one_of(vxki_cell(row, t->columns.defined), "0|false"))
        vxki_warn_unplaced(t->list, "the point in row", row->number);
    else
        st = add_point(row, t);
done:
    return st;
}

static vxk_status scan(const char *text, char delimiter, table *t)
{
    t->delimiter = delimiter;
    return vxki_scan_rows(text, delimiter, 0, take_row, t);
}

/* The first of the delimiters that the first row of numbers has. */
static char guess_delimiter(const char *text)
{
    const char *line = text + strspn(text, " \t\n");
    while (*line == '#') {
        line += strcspn(line, "\n");
        line += strspn(line, " \t\n");
    }
    const char *delimiter = DELIMITERS;
    while (delimiter[1] && !memchr(line, *delimiter, strcspn(line, "\n")))
        delimiter++;
    return *delimiter;
}

vxk_status vxki_parse_table(char *text, vxki_point_list *list)
{
    vxk_status st = VXK_OK;
    const table blank = {.list = list, .columns = vxki_no_columns()};
    table t = blank;
    /* The delimiter is the one under which a header appears. */
    for (const char *delimiter = DELIMITERS; *delimiter && !t.columns.width; delimiter++) {
        t = blank;
        t.has_header = true;
        if (strchr(text, *delimiter))
            VXKI_TRY(scan(text, *delimiter, &t));
    }
    if (!t.columns.width) {
        t = blank;
        VXKI_TRY(scan(text, guess_delimiter(text), &t));
    }
    VXKI_REQUIRE(t.columns.width, VXK_ERR_FORMAT, "it has no header and no points");
    vxki_warn_of_marks(list->path, &t.marks, t.delimiter);
    vxki_warn_of_tally(list->path, &t.tally, t.has_header);
done:
    return st;
}

vxk_status vxki_write_table(vxk_output *output, const vxk_points *points, vxk_axes axes,
                            const char *separator)
{
    vxk_status st = VXK_OK;
    const char *letters = axes == VXK_AXES_RAS ? "ras" : "xyz";
    for (int i = 0; i < (points->partners ? 6 : 3); i++)
        vxk_output_printf(output, "%c%s%s", letters[i % 3], i < 3 ? "" : "2", separator);
    vxk_output_printf(output, "label\n");
    for (size_t i = 0; i < points->count && st == VXK_OK; i++) {
        double xyz[6];
        const size_t count = vxki_get_point(points, i, axes, xyz);
        const char *label = vxki_point_label(points, i);
        vxki_output_numbers(output, "", xyz, 1);
        vxki_output_numbers(output, separator, xyz + 1, count - 1);
        vxk_output_printf(output, "%s", separator);
        st = vxki_write_cell(output, strchr(FORMULA_STARTS, *label) ? "'" : "", label);
        vxk_output_printf(output, "\n");
    }
    return st;
}

/* Points in a table, as spreadsheets save it, and Slicer's .fcsv, which is one too. */
#include "formats.h"

#ifdef VXKI_HAVE_CSV
#include <csv.h>
#include <ctype.h>
#include <strings.h>

enum {
    MOST_COLUMNS = 256,
    LABEL = 6,
    ROLES,
    ABSENT = MOST_COLUMNS
};

/* A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first. */
static const char FORMULA_STARTS[] = "=+-@\t\r'";

typedef struct table {
    vxki_point_list *list;
    vxk_status status;
    char delimiter;
    bool seeks_header;
    bool guards_formulas;
    size_t row; /* From 1, as in a spreadsheet. */
    char *cells[MOST_COLUMNS];
    size_t cell_count; /* Up to the last that is not empty. */
    size_t next_cell;
    size_t width;              /* Of the header, or of the first row; 0 before either. */
    size_t columns[ROLES];     /* Those of x, y, z, x2, y2, z2 and the label, or ABSENT. */
    double units[LABEL];       /* In millimetres. */
    bool has_point, has_comma; /* The decimal marks seen so far. */
} table;

static char *cell(const table *t, size_t column)
{
    return column < t->cell_count && t->cells[column] ? t->cells[column] : "";
}

/* The coordinate that a heading such as "x", "X (mm)", "pos_x" or "y2" names, or else ROLES. */
static int heading_role(const char *heading, char *letter, double *unit)
{
    static const char *const PREFIXES[] = {"position", "pos", "coord"};
    static const char LETTERS[] = "xyzlpsras";
    heading += strspn(heading, "#% ");
    if (!strcasecmp(heading, "label") || !strcasecmp(heading, "name"))
        return LABEL;
    for (size_t i = 0; i < VXKI_COUNT(PREFIXES); i++)
        if (!strncasecmp(heading, PREFIXES[i], strlen(PREFIXES[i])))
            heading += strlen(PREFIXES[i]) + strspn(heading + strlen(PREFIXES[i]), " _.");
    *letter = (char)tolower((unsigned char)*heading);
    if (!*letter || !strchr(LETTERS, *letter))
        return ROLES;
    const bool second = heading[1] == '2';
    const char *rest = heading + 1 + (second || heading[1] == '1');
    const size_t gap = strspn(rest, " _([/");
    char name[16];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(rest + gap, ")]"), rest + gap);
    *unit = !*rest ? 1 : gap ? vxki_unit_millimetres(name) : 0;
    return *unit > 0 ? (int)(strchr(LETTERS, *letter) - LETTERS) % 3 + 3 * second : ROLES;
}

static void forget_columns(table *t)
{
    for (int role = 0; role < ROLES; role++)
        t->columns[role] = ABSENT;
    for (int role = 0; role < LABEL; role++)
        t->units[role] = 1;
}

/* Takes the columns whose headings use one set of letters, if that set has its first two. */
static bool match_headings(table *t, const char *letters, size_t *repeated)
{
    forget_columns(t);
    *repeated = ABSENT;
    for (size_t column = 0; column < t->cell_count; column++) {
        char letter = 0;
        double unit = 1;
        const int role = heading_role(cell(t, column), &letter, &unit);
        if (role == ROLES || (role != LABEL && letter != letters[role % 3]))
            continue;
        if (t->columns[role] != ABSENT && role != LABEL)
            *repeated = column;
        if (t->columns[role] == ABSENT)
            t->columns[role] = column;
        if (role != LABEL)
            t->units[role] = unit;
    }
    return t->columns[0] != ABSENT && t->columns[1] != ABSENT;
}

static vxk_status try_header(table *t)
{
    size_t repeated;
    if (match_headings(t, "xyz", &repeated)) {
        /* Without this, a misnamed z would make a volume's points flat. */
        if (t->columns[2] == ABSENT && t->cell_count > 2 + (t->columns[LABEL] != ABSENT))
            vxk_log(VXK_LOG_WARNINGS, "%s has no column named z, so z is 0", t->list->path);
    } else if (match_headings(t, "lps", &repeated) && t->columns[2] != ABSENT) {
        t->list->axes = VXK_AXES_LPS;
    } else if (match_headings(t, "ras", &repeated) && t->columns[2] != ABSENT) {
        t->list->axes = VXK_AXES_RAS;
    } else {
        return VXK_OK;
    }
    t->width = t->next_cell;
    t->list->paired = t->columns[3] != ABSENT && t->columns[4] != ABSENT;
    if (repeated != ABSENT)
        return vxki_fail(VXK_ERR_FORMAT, "row %zu has a second column for \"%.40s\"; rename one",
                         t->row, cell(t, repeated));
    return VXK_OK;
}

/* Takes either decimal mark, and the minus sign that word processors put in. */
static bool parse_decimal(const char *text, double *value)
{
    char plain[400];
    const bool minus = !strncmp(text, "\xe2\x88\x92", 3);
    if (snprintf(plain, sizeof plain, "%s%s", minus ? "-" : "", text + 3 * minus) >=
        (int)sizeof plain)
        return false;
    char *comma = strchr(plain, ',');
    if (comma)
        *comma = '.';
    return vxki_parse_number(plain, value);
}

/* With no header, a row is two or three numbers, and perhaps a label before or after. */
static vxk_status guess_columns(table *t)
{
    size_t numbers = 0, labels = 0;
    forget_columns(t);
    for (size_t column = 0; column < t->cell_count; column++) {
        double value;
        if (parse_decimal(cell(t, column), &value)) {
            t->columns[VXKI_MIN(numbers, 2)] = column;
            numbers++;
        } else if (*cell(t, column)) {
            t->columns[LABEL] = column;
            labels++;
        }
    }
    t->width = t->cell_count;
    /* Beside two numbers, a word could be a mistyped third. */
    if ((numbers == 3 && labels <= 1) || (numbers == 2 && t->cell_count == 2))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "no row names the columns, and row %zu is not two or three numbers; add a "
                     "header row such as x,y,z,label",
                     t->row);
}

static vxk_status add_row(table *t)
{
    vxk_status st;
    double xyz[LABEL] = {0};
    VXKI_REQUIRE(t->cell_count <= t->width, VXK_ERR_FORMAT,
                 "row %zu has %zu cells, for %zu columns; put quotes round cells that hold the "
                 "separator",
                 t->row, t->cell_count, t->width);
    for (int role = 0; role < (t->list->paired ? 6 : 3); role++) {
        if (t->columns[role] == ABSENT)
            continue;
        const char *text = cell(t, t->columns[role]);
        VXKI_REQUIRE(parse_decimal(text, &xyz[role]), VXK_ERR_FORMAT,
                     "row %zu, column %zu has \"%.40s\" where a number such as -1.5 belongs",
                     t->row, t->columns[role] + 1, text);
        t->has_point |= strchr(text, '.') != NULL;
        t->has_comma |= strchr(text, ',') != NULL;
        VXKI_REQUIRE(!t->has_point || !t->has_comma, VXK_ERR_FORMAT,
                     "row %zu has \"%.40s\", and earlier numbers use the other decimal mark; save "
                     "it with one mark and no thousands separators",
                     t->row, text);
        xyz[role] *= t->units[role];
    }
    const char *label = cell(t, t->columns[LABEL]);
    if (t->guards_formulas && label[0] == '\'' && label[1] && strchr(FORMULA_STARTS, label[1]))
        label++;
    VXKI_TRY(vxki_add_point(t->list, xyz, label));
done:
    return st;
}

/* A label such as #1 is no comment, and nor is a spreadsheet's #DIV/0! beside numbers. */
static bool is_comment(const table *t)
{
    const char *first = cell(t, 0);
    double value;
    if (!strncmp(first, "sep=", 4)) /* Excel's hint. */
        return t->row == 1;
    if (first[0] != '#')
        return false;
    if (t->width && t->columns[LABEL] == 0)
        return !parse_decimal(cell(t, t->columns[0]), &value);
    return !isupper((unsigned char)first[1]) || !parse_decimal(cell(t, 1), &value);
}

static vxk_status take_row(table *t)
{
    if (t->seeks_header && !t->width)
        return try_header(t);
    if (is_comment(t))
        return VXK_OK;
    const vxk_status st = t->width ? VXK_OK : guess_columns(t);
    return st == VXK_OK ? add_row(t) : st;
}

static void on_cell(void *text, size_t length, void *user)
{
    table *t = user;
    /* NumPy writes its header as "# x y z". */
    const bool mark = t->seeks_header && !t->width && length == 1 && *(char *)text == '#';
    if (t->delimiter == ' ' && (!length || mark))
        return;
    if (length && t->next_cell < MOST_COLUMNS && t->status == VXK_OK) {
        t->status = vxki_format_text(&t->cells[t->next_cell], "%.*s", (int)length, (char *)text);
        t->cell_count = t->next_cell + 1;
    }
    t->next_cell++;
}

static void on_row(int ending, void *user)
{
    table *t = user;
    t->row++;
    if (ending < 0 && t->status == VXK_OK && t->width)
        t->status = vxki_fail(VXK_ERR_FORMAT, "a quote in row %zu is never closed", t->row);
    if (t->cell_count && t->status == VXK_OK)
        t->status = take_row(t);
    for (size_t i = 0; i < t->cell_count; i++) {
        free(t->cells[i]);
        t->cells[i] = NULL;
    }
    t->cell_count = t->next_cell = 0;
}

static vxk_status scan(table *t, const char *text, char delimiter)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    t->delimiter = delimiter;
    const size_t length = strlen(text);
    csv_set_blk_size(&parser, length + 2); /* libcsv grows its buffer by this much at a time. */
    /* After a last line end, only an open quote leaves csv_fini() a row. */
    if (csv_parse(&parser, text, length, on_cell, on_row, t) != length ||
        csv_parse(&parser, "\n", 1, on_cell, on_row, t) != 1)
        t->status = vxki_fail(VXK_ERR_MEMORY, "out of host memory");
    csv_fini(&parser, on_cell, on_row, t);
    csv_free(&parser);
    return t->status;
}

vxk_status vxki_parse_table(char *text, vxki_point_list *list)
{
    static const char DELIMITERS[] = ";\t,| ";
    table t;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        t = (table){.list = list, .seeks_header = true, .guards_formulas = true};
        if (strchr(text, *delimiter) && (scan(&t, text, *delimiter) != VXK_OK || t.width))
            return t.status;
    }
    const char *line = text + strspn(text, " \t\n");
    while (*line == '#') {
        line += strcspn(line, "\n");
        line += strspn(line, " \t\n");
    }
    const char *delimiter = DELIMITERS;
    while (delimiter[1] && !memchr(line, *delimiter, strcspn(line, "\n")))
        delimiter++;
    t = (table){.list = list, .guards_formulas = true};
    if (scan(&t, text, *delimiter) == VXK_OK && !t.width)
        return vxki_fail(VXK_ERR_FORMAT, "it has no header and no points");
    return t.status;
}

/* The comments at the top say which axes it has; files from before Slicer 4.11 are RAS. */
vxk_status vxki_parse_fcsv(char *text, vxki_point_list *list)
{
    vxk_status st = VXK_OK;
    table t = {.list = list, .width = MOST_COLUMNS};
    forget_columns(&t);
    memcpy(t.columns, (size_t[]){1, 2, 3}, 3 * sizeof *t.columns);
    t.columns[LABEL] = 11;
    list->axes = VXK_AXES_RAS;
    for (; text && text[strspn(text, " \t\n")] == '#'; t.row++) {
        char *key;
        const char *value = vxki_split_pair(vxki_next_line(&text), '=', &key);
        if (value && vxki_ends_with(key, "columns") && !strncmp(value, "label,", 6))
            t.columns[LABEL] = 0; /* Slicer 3. */
        if (!value || !vxki_ends_with(key, "CoordinateSystem"))
            continue;
        const bool lps = !strncasecmp(value, "LPS", 3) || *value == '1';
        VXKI_REQUIRE(lps || !strncasecmp(value, "RAS", 3) || *value == '0', VXK_ERR_UNSUPPORTED,
                     "its CoordinateSystem is \"%.40s\"; save it in LPS or RAS", value);
        list->axes = lps ? VXK_AXES_LPS : VXK_AXES_RAS;
    }
    VXKI_REQUIRE(t.row, VXK_ERR_FORMAT,
                 "it does not start with Slicer's comments, which name its axes");
    VXKI_TRY(scan(&t, text ? text : "", ','));
done:
    return st;
}

static vxk_status write_label(vxk_output *output, const char *before, const char *label,
                              bool guard_formula)
{
    vxk_status st;
    char *text = NULL, *quoted = NULL;
    guard_formula = guard_formula && *label && strchr(FORMULA_STARTS, *label);
    VXKI_TRY(vxki_format_text(&text, "%s%s", guard_formula ? "'" : "", label));
    const size_t length = csv_write(NULL, 0, text, strlen(text));
    VXKI_NEW(quoted, length + 1);
    csv_write(quoted, length, text, strlen(text));
    vxk_output_printf(output, "%s%s", before, *label ? quoted : "");
done:
    free(text);
    free(quoted);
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
        vxki_output_numbers(output, "", xyz, 1);
        vxki_output_numbers(output, separator, xyz + 1, count - 1);
        st = write_label(output, separator, vxki_point_label(points, i), true);
        vxk_output_printf(output, "\n");
    }
    return st;
}

vxk_status vxki_write_fcsv(vxk_output *output, const vxk_points *points)
{
    vxk_status st = VXK_OK;
    vxk_output_printf(output, "# Markups fiducial file version = 4.11\n# CoordinateSystem = LPS\n"
                              "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,"
                              "associatedNodeID\n");
    for (size_t i = 0; i < points->count && st == VXK_OK; i++) {
        vxk_output_printf(output, "%zu", i + 1);
        vxki_output_numbers(output, ",", points->positions + 3 * i, 3);
        st = write_label(output, ",0,0,0,1,1,1,0,", vxki_point_label(points, i), false);
        vxk_output_printf(output, ",,\n");
    }
    return st;
}

#else

vxk_status vxki_parse_table(char *text, vxki_point_list *list)
{
    (void)text, (void)list;
    return vxki_fail_without("libcsv", "a table of points");
}

vxk_status vxki_parse_fcsv(char *text, vxki_point_list *list)
{
    return vxki_parse_table(text, list);
}

vxk_status vxki_write_table(vxk_output *output, const vxk_points *points, vxk_axes axes,
                            const char *separator)
{
    (void)output, (void)points, (void)axes, (void)separator;
    return vxki_parse_table(NULL, NULL);
}

vxk_status vxki_write_fcsv(vxk_output *output, const vxk_points *points)
{
    return vxki_write_table(output, points, VXK_AXES_LPS, ",");
}

#endif

/* Plain tables of a movie's shifts. */
#include "io/points/rows.h"
#include "io/text.h"

static const char DELIMITERS[] = ";\t,| ";
static const char *const NAMES[2] = {"x|dx|sx|shift_x|shiftx|x_shift|xshift|shift x|x shift",
                                     "y|dy|sy|shift_y|shifty|y_shift|yshift|shift y|y shift"};

typedef struct shift_table {
    double *shifts;
    size_t room, count;
    size_t width;      /* Of every row; 0 before the first. */
    size_t columns[2]; /* Of x and y. */
    bool is_numbered;  /* The first column counts the frames. */
    double first_number;
    vxki_marks marks;
} shift_table;

static vxk_status take_header(const vxki_row *row, shift_table *t)
{
    for (int a = 0; a < 2; a++) {
        t->columns[a] = 0;
        while (t->columns[a] < row->count &&
               !vxki_is_one_of(vxki_cell(row, t->columns[a]), NAMES[a]))
            t->columns[a]++;
        if (t->columns[a] == row->count)
            return vxki_fail(VXK_ERR_FORMAT,
                             "row %zu starts with \"%.40s\", but is no header with the columns x "
                             "and y; give each frame a row of its shift in pixels",
                             row->number, vxki_cell(row, 0));
    }
    t->is_numbered = vxki_is_one_of(vxki_cell(row, 0), "frame|t");
    return VXK_OK;
}

static vxk_status check_number(const vxki_row *row, shift_table *t)
{
    vxk_status st;
    double number;
    VXKI_TRY(vxki_read_number(row, 0, &t->marks, &number));
    if (!t->count)
        t->first_number = number == 1;
    VXKI_REQUIRE(number == t->first_number + (double)t->count, VXK_ERR_FORMAT,
                 "row %zu starts with %g, but a first column must count the frames from 0 or 1",
                 row->number, number);
done:
    return st;
}

static vxk_status take_row(const vxki_row *row, void *user)
{
    vxk_status st;
    shift_table *t = user;
    double shift[2];
    VXKI_TRY(vxki_check_quotes(row));
    if (!t->width) {
        t->width = row->count;
        if (!vxki_parse_decimal(vxki_cell(row, 0), shift))
            return take_header(row, t);
        VXKI_REQUIRE(t->width == 2 || t->width == 3, VXK_ERR_FORMAT,
                     "row %zu has %zu columns; give x and y, or the frame's number and then those",
                     row->number, t->width);
        t->is_numbered = t->width == 3;
        t->columns[0] = t->width - 2;
        t->columns[1] = t->width - 1;
    }
    VXKI_REQUIRE(row->count <= t->width, VXK_ERR_FORMAT,
                 "row %zu has %zu columns, but the first has %zu", row->number, row->count,
                 t->width);
    if (t->is_numbered)
        VXKI_TRY(check_number(row, t));
    for (int a = 0; a < 2; a++)
        VXKI_TRY(vxki_read_number(row, t->columns[a], &t->marks, &shift[a]));
    if (t->count < t->room)
        memcpy(t->shifts + 2 * t->count, shift, sizeof shift);
    t->count++;
done:
    return st;
}

/* Blanks the comments, and returns the first of the delimiters that the last row has. */
static char prepare(char *text)
{
    const char *last = text;
    for (char *line = text; *(line += strspn(line, " \t\n")); line += strcspn(line, "\n"))
        if (*line == '#')
            memset(line, ' ', strcspn(line, "\n"));
        else
            last = line;
    size_t length = strcspn(last, "\n");
    while (length && strchr(" \t", last[length - 1]))
        length--;
    const char *delimiter = DELIMITERS;
    while (delimiter[1] && !memchr(last, *delimiter, length))
        delimiter++;
    /* In "1,5 2,5" the commas are decimal marks. */
    const char *space = memchr(last, ' ', length);
    if (*delimiter == ',' && space && space[-1] != ',' && space[strspn(space, " ")] != ',')
        return ' ';
    return *delimiter;
}

vxk_status vxk_read_shifts(const char *path, double *shifts, size_t frames)
{
    if (!path || !shifts)
        return vxki_fail(VXK_ERR_ARG, "vxk_read_shifts: the path or the array is NULL");
    vxk_status st;
    char *text = NULL;
    shift_table t = {.shifts = shifts, .room = frames};
    const locale_t theirs = vxki_use_c_locale();
    VXKI_TRY(vxki_read_text(path, &text));
    const char delimiter = prepare(text);
    VXKI_TRY(vxki_scan_rows(text, delimiter, 0, take_row, &t));
    VXKI_REQUIRE(t.count == frames, VXK_ERR_FORMAT,
                 "it has %zu shifts, but the movie has %zu frames; give one for each", t.count,
                 frames);
    vxki_warn_of_marks(path, &t.marks, delimiter);
done:
    free(text);
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

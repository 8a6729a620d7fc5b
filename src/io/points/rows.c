#include "rows.h"

#include <stdio.h>
#include <strings.h>

const char *vxki_cell(const vxki_row *row, size_t column)
{
    return column < row->count && row->cells[column] ? row->cells[column] : "";
}

bool vxki_parse_decimal(const char *text, double *value)
{
    static const char MINUS_SIGN[] = "\xe2\x88\x92";
    char plain[400];
    const bool minus = !strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN));
    if (minus)
        text += strlen(MINUS_SIGN);
    if (snprintf(plain, sizeof plain, "%s%s", minus ? "-" : "", text) >= (int)sizeof plain)
        return false;
    char *comma = strchr(plain, ',');
    if (comma)
        *comma = '.';
    return vxki_parse_number(plain, value);
}

/* As in 1,234 or -12.345. */
static bool may_group_thousands(const char *text)
{
    static const char DIGITS[] = "0123456789";
    text += strcspn(text, DIGITS);
    const size_t before = strspn(text, DIGITS);
    return *text != '0' && before <= 3 && strlen(text) == before + 4 &&
           strspn(text + before + 1, DIGITS) == 3;
}

vxk_status vxki_read_number(const vxki_row *row, size_t column, vxki_marks *marks, double *value)
{
    const char *text = vxki_cell(row, column);
    if (!vxki_parse_decimal(text, value))
        return vxki_fail(VXK_ERR_FORMAT,
                         "row %zu, column %zu has \"%.40s\" where a number such as -1.5 belongs",
                         row->number, column + 1, text);
    marks->point = marks->point || strchr(text, '.');
    marks->comma = marks->comma || strchr(text, ',');
    if (!strpbrk(text, ".,"))
        marks->unmarked = true;
    else if (!may_group_thousands(text))
        marks->surely_decimal = true;
    if (marks->point && marks->comma)
        return vxki_fail(VXK_ERR_FORMAT,
                         "row %zu has \"%.40s\", and earlier numbers use the other decimal mark; "
                         "save it with one mark and no thousands separators",
                         row->number, text);
    return VXK_OK;
}

void vxki_warn_of_marks(const char *path, const vxki_marks *marks, char delimiter)
{
    /* Semicolons part the cells where the comma is the decimal mark, and commas where it is not. */
    const bool unusual_mark = delimiter == ';' ? marks->point : marks->comma;
    const bool among_whole_numbers = marks->unmarked || delimiter == ',';
    if (unusual_mark && among_whole_numbers && !marks->surely_decimal)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: numbers such as 1%c234 are taken to have three decimals; if they are "
                "thousands, save them without separators",
                path, marks->comma ? ',' : '.');
}

vxk_status vxki_check_quotes(const vxki_row *row)
{
    if (row->open_quote)
        return vxki_fail(VXK_ERR_FORMAT, "a quote in row %zu is never closed", row->number);
    return VXK_OK;
}

bool vxki_is_one_of(const char *word, const char *words)
{
    while (*words) {
        const size_t length = strcspn(words, "|");
        if (strlen(word) == length && !strncasecmp(word, words, length))
            return true;
        words += length + (words[length] == '|');
    }
    return false;
}

#ifdef VXKI_HAVE_CSV
#include "imports/csv.h"

typedef struct scanner {
    vxki_row row;
    vxki_row_fn take;
    void *user;
    vxk_status status;
} scanner;

static void on_cell(void *text, size_t length, void *user)
{
    scanner *s = user;
    vxki_row *row = &s->row;
    if (row->delimiter == ' ' && !length) /* A run of spaces is one delimiter. */
        return;
    if (length && row->width < VXKI_MOST_COLUMNS && s->status == VXK_OK) {
        s->status = vxki_format_text(&row->cells[row->width], "%.*s", (int)length, (char *)text);
        row->count = row->width + 1;
    }
    row->width++;
}

static void on_row(int ending, void *user)
{
    scanner *s = user;
    vxki_row *row = &s->row;
    row->number++;
    row->open_quote = ending < 0;
    if (row->count && s->status == VXK_OK)
        s->status = s->take(row, s->user);
    for (size_t i = 0; i < row->count; i++) {
        free(row->cells[i]);
        row->cells[i] = NULL;
    }
    row->count = row->width = 0;
}

vxk_status vxki_scan_rows(const char *text, char delimiter, size_t rows_before, vxki_row_fn take,
                          void *user)
{
    const vxk_status imported = vxki_import(&vxki_csv_library);
    if (imported != VXK_OK)
        return imported;
    scanner s = {
        .row = {.number = rows_before, .delimiter = delimiter}, .take = take, .user = user};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    const size_t length = strlen(text);
    csv_set_blk_size(&parser, length + 2); /* libcsv grows its buffer by this much at a time. */
    /* After a last line end, only an open quote leaves csv_fini() a row. */
    if (csv_parse(&parser, text, length, on_cell, on_row, &s) != length ||
        csv_parse(&parser, "\n", 1, on_cell, on_row, &s) != 1)
        s.status = vxki_fail(VXK_ERR_MEMORY, "out of host memory");
    csv_fini(&parser, on_cell, on_row, &s);
    csv_free(&parser);
    return s.status;
}

vxk_status vxki_write_cell(vxk_output *output, const char *prefix, const char *text)
{
    if (!*text)
        return VXK_OK;
    vxk_status st;
    char *whole = NULL, *quoted = NULL;
    VXKI_TRY(vxki_import(&vxki_csv_library));
    VXKI_TRY(vxki_format_text(&whole, "%s%s", prefix, text));
    const size_t length = csv_write(NULL, 0, whole, strlen(whole));
    VXKI_NEW(quoted, length);
    csv_write(quoted, length, whole, strlen(whole));
    vxk_output_write(output, quoted, length);
done:
    free(whole);
    free(quoted);
    return st;
}

#else

vxk_status vxki_scan_rows(const char *text, char delimiter, size_t rows_before, vxki_row_fn take,
                          void *user)
{
    (void)text, (void)delimiter, (void)rows_before, (void)take, (void)user;
    return vxki_fail_without("libcsv", "a table of points");
}

vxk_status vxki_write_cell(vxk_output *output, const char *prefix, const char *text)
{
    (void)output, (void)prefix, (void)text;
    return vxki_fail_without("libcsv", "a table of points");
}

#endif

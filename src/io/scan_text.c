#include "scan_text.h"

#include "text.h"

#include <stdio.h>
#include <strings.h>

enum {
    VIEW_NUMBERS = 12,
    ROW_NUMBERS = 4 /* Of a matrix. */
};

typedef enum scan_kind {
    UNNAMED,
    MATRICES,
    CONE_VECTORS,
    PARALLEL_VECTORS
} scan_kind;

typedef struct table {
    double *numbers;
    size_t count, line_length;
    scan_kind kind;
} table;

static scan_kind kind_named(char *line)
{
    static const char *const names[] = {[MATRICES] = "matrices",
                                        [CONE_VECTORS] = "cone_vec",
                                        [PARALLEL_VECTORS] = "parallel3d_vec"};
    const char *word = vxki_trim(line + (*line == '#'));
    for (scan_kind kind = MATRICES; kind <= PARALLEL_VECTORS; kind++)
        if (!strcasecmp(word, names[kind]))
            return kind;
    return UNNAMED;
}

static vxk_status read_line(table *t, char *line, size_t number)
{
    vxk_status st = VXK_OK;
    const scan_kind kind = kind_named(line);
    VXKI_REQUIRE(!kind || !t->kind || kind == t->kind, VXK_ERR_FORMAT,
                 "line %zu names a second kind of geometry", number);
    t->kind = kind ? kind : t->kind;
    if (kind || !*line || *line == '#')
        return VXK_OK;
    char where[32];
    size_t found;
    snprintf(where, sizeof where, "line %zu", number);
    for (char *comma = line; (comma = strchr(comma, ',')) != NULL;)
        *comma = ' ';
    VXKI_TRY(vxki_parse_numbers(where, line, VIEW_NUMBERS, t->numbers + t->count, &found));
    VXKI_REQUIRE(found == VIEW_NUMBERS || found == ROW_NUMBERS, VXK_ERR_FORMAT,
                 "line %zu has %zu numbers; give 12 for a view, or 4 for a row of its matrix",
                 number, found);
    VXKI_REQUIRE(!t->count || found == t->line_length, VXK_ERR_FORMAT,
                 "line %zu has %zu numbers, but those before it have %zu", number, found,
                 t->line_length);
    t->line_length = found;
    t->count += found;
done:
    return st;
}

vxk_status vxki_parse_scan_text(char *text, vxk_scan **scan)
{
    vxk_status st;
    table t = {0};
    size_t number = 0;
    VXKI_NEW(t.numbers, strlen(text) / 2 + VIEW_NUMBERS); /* A digit and a space, at the least. */
    for (char *line; (line = vxki_next_line(&text)) != NULL;)
        VXKI_TRY(read_line(&t, line, ++number));
    VXKI_REQUIRE(t.count, VXK_ERR_FORMAT, "it is neither XML nor a table of numbers");
    VXKI_REQUIRE(t.count % VIEW_NUMBERS == 0, VXK_ERR_FORMAT,
                 "it has %zu rows of 4 numbers; each view needs 3", t.count / ROW_NUMBERS);
    VXKI_REQUIRE(t.kind || t.line_length == ROW_NUMBERS, VXK_ERR_FORMAT,
                 "its lines of 12 numbers could be matrices or ASTRA's vectors; start it with the "
                 "line '# matrices', '# cone_vec' or '# parallel3d_vec'");
    const int64_t views = (int64_t)(t.count / VIEW_NUMBERS);
    if (t.kind == UNNAMED || t.kind == MATRICES)
        st = vxk_scan_from_matrices(t.numbers, views, NULL, scan);
    else
        st = vxk_scan_from_vectors(t.numbers, views,
                                   t.kind == CONE_VECTORS ? VXK_VECTORS_CONE : VXK_VECTORS_PARALLEL,
                                   scan);
done:
    free(t.numbers);
    return st == VXK_ERR_ARG ? VXK_ERR_FORMAT : st; /* The file is at fault, and not the caller. */
}

/* MNI tag files. After "Points =" each point has three RAS coordinates for each volume, perhaps a
 * weight and two ids, and perhaps a label. It may go over several lines, but the next starts on a
 * new one. A semicolon ends the list. */
#include "formats.h"

#include <math.h>
#include <strings.h>

static const char TITLE[] = "MNI Tag Point File";

typedef struct cursor {
    char *at;
    size_t line;
} cursor;

/* Skips spaces and comments, and line ends if `across_lines`. */
static void skip_blank(cursor *c, bool across_lines)
{
    for (;;) {
        c->at += strspn(c->at, " \t");
        if (*c->at == '%' || *c->at == '#')
            c->at += strcspn(c->at, "\n");
        if (*c->at != '\n' || !across_lines)
            return;
        c->at++;
        c->line++;
    }
}

static bool take_word(cursor *c, const char *word)
{
    skip_blank(c, true);
    const bool found = !strncasecmp(c->at, word, strlen(word));
    c->at += found ? strlen(word) : 0;
    return found;
}

static bool take_number(cursor *c, bool across_lines, double *value)
{
    skip_blank(c, across_lines);
    const size_t length = strcspn(c->at, " \t\n;\"");
    char *end = c->at;
    if (length)
        *value = strtod(c->at, &end);
    const bool found = length && end == c->at + length;
    c->at += found ? length : 0;
    return found;
}

static vxk_status fail_at(const cursor *c, const char *wanted)
{
    if (!*c->at)
        return vxki_fail(VXK_ERR_FORMAT, "the file is truncated: it ends before %s", wanted);
    return vxki_fail(VXK_ERR_FORMAT, "line %zu has \"%.*s\" where %s belongs", c->line,
                     (int)VXKI_MIN(strcspn(c->at, "\n"), 40), c->at, wanted);
}

/* Skips the weight and the two ids, if they are there. Returns false if the rest of the line looks
 * like coordinates. */
static bool skip_extras(cursor *c)
{
    const cursor start = *c;
    double extras[3];
    int count = 0;
    while (count < 3 && take_number(c, false, &extras[count]))
        count++;
    if (count == 3)
        return extras[1] == floor(extras[1]) && extras[2] == floor(extras[2]);
    *c = start; /* A lone number is a label. */
    return count == 0;
}

static vxk_status parse_point(cursor *c, vxki_point_list *list)
{
    double xyz[6];
    const size_t first_line = c->line;
    for (int i = 0; i < (list->paired ? 6 : 3); i++)
        if (!take_number(c, true, &xyz[i]))
            return fail_at(c, i ? "a coordinate" : "a point or the closing semicolon");
    /* Else a missing number would be filled from the next point. */
    if (!skip_extras(c) && c->line != first_line)
        return vxki_fail(VXK_ERR_FORMAT,
                         "the point on line %zu lacks a coordinate, or line %zu has too many",
                         first_line, c->line);
    cursor next = *c;
    skip_blank(&next, true);
    if (*next.at == '"') /* A label in quotes may have a line of its own. */
        *c = next;
    skip_blank(c, false);
    const bool quoted = *c->at == '"';
    char *label = c->at + quoted, *end = label + strcspn(label, quoted ? "\"\n" : " \t\n;");
    const char ending = *end;
    c->at = end + (quoted && ending == '"');
    if (quoted && ending != '"')
        return fail_at(c, "the label's closing quote");
    *end = 0; /* Only while the label is copied. */
    const vxk_status st = vxki_add_point(list, xyz, label);
    *end = ending;
    skip_blank(c, false);
    if (st == VXK_OK && *c->at != '\n' && *c->at != ';')
        return fail_at(c, "the end of the line");
    return st;
}

vxk_status vxki_parse_tag(char *text, vxki_point_list *list)
{
    vxk_status st = VXK_OK;
    cursor c = {.at = text, .line = 1};
    double volumes;

    if (!take_word(&c, TITLE))
        return fail_at(&c, TITLE);
    if (!take_word(&c, "Volumes") || !take_word(&c, "=") || !take_number(&c, true, &volumes) ||
        (volumes != 1 && volumes != 2) || !take_word(&c, ";"))
        return fail_at(&c, "\"Volumes = 1;\" or \"Volumes = 2;\"");
    if (!take_word(&c, "Points") || !take_word(&c, "="))
        return fail_at(&c, "\"Points =\"");
    list->axes = VXK_AXES_RAS;
    list->paired = volumes == 2;
    while (st == VXK_OK && !take_word(&c, ";"))
        st = parse_point(&c, list);
    skip_blank(&c, true);
    return st == VXK_OK && *c.at ? fail_at(&c, "the end of the file") : st;
}

/* The format has no escapes, so what would end a label early is replaced. */
static void write_label(vxk_output *output, const char *label)
{
    for (; *label; label++) {
        char letter = *label;
        if (letter == '"')
            letter = '\'';
        else if (letter == '\n' || letter == '\r')
            letter = ' ';
        vxk_output_write(output, &letter, 1);
    }
}

vxk_status vxki_write_tag(vxk_output *output, const vxk_points *points)
{
    vxk_output_printf(output, "%s\nVolumes = %d;\n\nPoints =", TITLE, points->partners ? 2 : 1);
    for (size_t i = 0; i < points->count; i++) {
        double xyz[6];
        vxk_output_printf(output, "\n");
        vxki_output_numbers(output, " ", xyz, vxki_get_point(points, i, VXK_AXES_RAS, xyz));
        vxk_output_printf(output, " \"");
        write_label(output, vxki_point_label(points, i));
        vxk_output_printf(output, "\"");
    }
    vxk_output_printf(output, ";\n");
    return VXK_OK;
}

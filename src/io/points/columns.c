#include "columns.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

enum {
    HEADING_BYTES = 48
};

/* Of two columns for one coordinate, the one that says more surely where the point is wins. */
typedef enum certainty {
    IN_VOXELS,
    UNSTATED,
    IN_LENGTHS,
    IN_WORLD
} certainty;

typedef struct heading {
    char text[HEADING_BYTES];
    char letter; /* In lower case, or 0 if it names no coordinate. */
    bool partner;
    vxki_unit unit;
    certainty certainty;
} heading;

typedef struct header {
    size_t count, width;
    heading headings[VXKI_MOST_COLUMNS];
} header;

vxki_unit vxki_parse_unit(const char *text)
{
    char name[HEADING_BYTES];
    text += strspn(text, " _([/");
    if (!strncasecmp(text, "in ", 3))
        text += 3;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, ")]"), text);
    if (vxki_is_one_of(name, "px|pix|pixel|pixels|vox|voxel|voxels|index|idx|slice|slices"))
        return (vxki_unit){.voxels = true};
    return (vxki_unit){.millimetres = vxki_unit_millimetres(name)};
}

vxki_columns vxki_no_columns(void)
{
    vxki_columns columns = {
        .label = VXKI_NO_COLUMN, .unit = VXKI_NO_COLUMN, .defined = VXKI_NO_COLUMN};
    for (int i = 0; i < VXKI_COORDINATES; i++)
        columns.coordinates[i] = VXKI_NO_COLUMN;
    return columns;
}

static bool skip_prefix(const char **text, const char *prefix)
{
    if (strncasecmp(*text, prefix, strlen(prefix)) != 0)
        return false;
    *text += strlen(prefix);
    *text += strspn(*text, " _.");
    return true;
}

/* A heading such as "x", "X (mm)", "pos_x", "world_x", "x_px" or "y2". */
static void parse_heading(heading *h)
{
    static const char *const NEUTRAL_PREFIXES[] = {"position", "pos", "coord", "centroid"};
    const char *text = h->text;
    bool world = skip_prefix(&text, "world");
    const bool voxels =
        skip_prefix(&text, "voxel") || skip_prefix(&text, "pixel") || skip_prefix(&text, "index");
    for (size_t i = 0; i < VXKI_COUNT(NEUTRAL_PREFIXES); i++)
        skip_prefix(&text, NEUTRAL_PREFIXES[i]);
    if (!*text)
        return;
    const char letter = (char)tolower((unsigned char)*text++);
    h->partner = *text == '2';
    if (*text == '1' || *text == '2')
        text++;
    const bool has_suffix = strspn(text, " _([/") > 0;
    if (vxki_is_one_of(text, "_world| world"))
        world = true;
    else if (has_suffix)
        h->unit = vxki_parse_unit(text);
    else
        h->unit.voxels = voxels;
    if (*text && !world && !vxki_is_stated(h->unit))
        return;
    if (*text && !has_suffix)
        return;

    h->letter = letter;
    if (h->unit.voxels)
        h->certainty = IN_VOXELS;
    else if (world)
        h->certainty = IN_WORLD;
    else
        h->certainty = vxki_is_stated(h->unit) ? IN_LENGTHS : UNSTATED;
}

/* Between spaces, NumPy's leading "#" and a unit in brackets are cells, but not columns. */
static void load_header(const vxki_row *row, header *h)
{
    const bool spaced = row->delimiter == ' ';
    h->count = 0;
    for (size_t i = 0; i < row->count; i++) {
        const char *text = vxki_cell(row, i);
        if (spaced && i == 0 && vxki_is_one_of(text, "#|%"))
            continue;
        const bool continues = spaced && h->count && (*text == '(' || *text == '[');
        if (!continues)
            h->headings[h->count++] = (heading){0};
        char *joined = h->headings[h->count - 1].text;
        const size_t used = strlen(joined);
        snprintf(joined + used, HEADING_BYTES - used, "%s", text + strspn(text, "#% "));
    }
    h->width = row->width - (row->count - h->count);
    for (size_t i = 0; i < h->count; i++)
        parse_heading(&h->headings[i]);
}

static size_t find_column(const header *h, const char *names)
{
    for (size_t i = 0; i < h->count; i++)
        if (vxki_is_one_of(h->headings[i].text, names))
            return i;
    return VXKI_NO_COLUMN;
}

/* The best column for one coordinate. Sets `rival` to another that is as good. */
static size_t find_coordinate(const header *h, char letter, bool partner, size_t *rival)
{
    size_t best = VXKI_NO_COLUMN, tied = VXKI_NO_COLUMN;
    for (size_t i = 0; i < h->count; i++) {
        const heading *column = &h->headings[i];
        if (column->letter != letter || column->partner != partner)
            continue;
        if (best == VXKI_NO_COLUMN || column->certainty > h->headings[best].certainty) {
            best = i;
            tied = VXKI_NO_COLUMN;
        } else if (column->certainty == h->headings[best].certainty) {
            tied = i;
        }
    }
    if (tied != VXKI_NO_COLUMN)
        *rival = tied;
    return best;
}

/* Takes the columns that are named by `letters`, and returns whether the first `needed` are there.
 */
static bool match_letters(const header *h, const char *letters, int needed, vxki_columns *c,
                          size_t *rival)
{
    *c = vxki_no_columns();
    *rival = VXKI_NO_COLUMN;
    for (int i = 0; i < VXKI_COORDINATES; i++) {
        c->coordinates[i] = find_coordinate(h, letters[i % 3], i >= 3, rival);
        if (c->coordinates[i] != VXKI_NO_COLUMN)
            c->units[i] = h->headings[c->coordinates[i]].unit;
        else if (i < needed)
            return false;
    }
    return true;
}

/* napari and scikit-image number the axes of an array, so the last is x. Returns how many. */
static int match_array_axes(const header *h, vxki_columns *c)
{
    *c = vxki_no_columns();
    for (int count = 0;; count++) {
        char names[HEADING_BYTES];
        snprintf(names, sizeof names, "axis-%d|centroid-%d", count, count);
        const size_t column = find_column(h, names);
        if (column == VXKI_NO_COLUMN)
            return count;
        memmove(c->coordinates + 1, c->coordinates, 2 * sizeof *c->coordinates);
        c->coordinates[0] = column;
        c->units[0].voxels = true;
    }
}

/* The table that `voxkern detect` writes, whose world is LPS whatever the caller expects. */
static bool lists_peaks(const header *h, const vxki_columns *c)
{
    return find_column(h, "value") == 3 && h->headings[c->coordinates[0]].certainty == IN_WORLD;
}

static bool match_coordinates(const header *h, const char *path, vxki_columns *c, size_t *rival)
{
    if (match_letters(h, "xyz", 2, c, rival)) {
        c->names_axes = lists_peaks(h, c);
        /* Without this, a misnamed z would make a volume's points flat. */
        const size_t known = 2 + (find_column(h, "label|name") != VXKI_NO_COLUMN);
        if (c->coordinates[2] == VXKI_NO_COLUMN && h->count > known)
            vxk_log(VXK_LOG_WARNINGS, "%s has no column named z, so z is 0", path);
        return true;
    }
    if (match_letters(h, "lps", 3, c, rival)) {
        c->names_axes = true;
        return true;
    }
    if (match_letters(h, "ras", 3, c, rival)) {
        c->names_axes = true;
        c->axes = VXK_AXES_RAS;
        return true;
    }
    if (match_letters(h, "ijk", 3, c, rival)) {
        c->units[0].voxels = true;
        return true;
    }
    *rival = VXKI_NO_COLUMN;
    const int axes = match_array_axes(h, c);
    if (axes > 3)
        vxk_log(VXK_LOG_WARNINGS,
                "%s has %d axes; the last three are taken for z, y and x, and the rest are ignored",
                path, axes);
    return axes >= 2;
}

vxk_status vxki_match_header(const vxki_row *row, const char *path, vxki_columns *columns)
{
    header h;
    vxki_columns c;
    size_t rival;
    load_header(row, &h);
    if (!match_coordinates(&h, path, &c, &rival))
        return VXK_OK;
    if (rival != VXKI_NO_COLUMN)
        return vxki_fail(VXK_ERR_FORMAT, "row %zu has a second column for \"%.40s\"; rename one",
                         row->number, h.headings[rival].text);
    const bool paired = c.coordinates[3] != VXKI_NO_COLUMN && c.coordinates[4] != VXKI_NO_COLUMN;
    if (paired && c.coordinates[2] != VXKI_NO_COLUMN && c.coordinates[5] == VXKI_NO_COLUMN)
        vxk_log(VXK_LOG_WARNINGS, "%s has no column named z2, so z2 is 0", path);
    for (int i = 3; i < VXKI_COORDINATES && !paired; i++) {
        c.coordinates[i] = VXKI_NO_COLUMN;
        c.units[i] = (vxki_unit){0};
    }
    c.width = h.width;
    c.label = find_column(&h, "label|name");
    c.unit = find_column(&h, "unit|units");
    c.defined = find_column(&h, "defined");
    *columns = c;
    return VXK_OK;
}

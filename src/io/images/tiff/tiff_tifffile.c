/* tifffile's description: JSON with the shape of the array that was saved, and perhaps a letter for
 * each axis. Its pages are the last axes of the array, whatever their letters. */
#include "tiff_parts.h"

static bool is_tifffiles(const char *description)
{
    return (description[0] == '{' && strstr(description, "\"shape\"")) ||
           !strncmp(description, "shape=(", 7);
}

#ifdef VXKI_HAVE_JANSSON
#include "imports/jansson.h"

/* The axes longer than 1, from the fastest. */
typedef struct shape {
    int rank;
    int64_t lengths[VXKI_MOST_ARRAY_AXES];
    char letters[VXKI_MOST_ARRAY_AXES]; /* 0 if not given. */
    const char *all_letters;
} shape;

static bool read_shape(const json_t *root, shape *s)
{
    const json_t *lengths = json_object_get(root, "shape");
    const char *letters = json_string_value(json_object_get(root, "axes"));
    const size_t rank = json_array_size(lengths);
    if (!rank || rank > VXKI_MOST_ARRAY_AXES || (letters && strlen(letters) != rank))
        return false;
    s->all_letters = letters ? letters : "";
    int64_t product = 1;
    for (size_t a = rank; a-- > 0;) {
        const int64_t length = json_integer_value(json_array_get(lengths, a));
        if (length < 1 || __builtin_mul_overflow(product, length, &product) ||
            product > VXK_MAX_BYTES)
            return false;
        if (length == 1)
            continue;
        s->lengths[s->rank] = length;
        if (letters)
            s->letters[s->rank] = letters[a];
        s->rank++;
    }
    return true;
}

/* An axis whose letter we do not know keeps its usual role, unless a letter claims that. */
static vxki_role role_of(const shape *s, char letter, vxki_role usual)
{
    static const char *const LETTERS[VXKI_ROLES] = {"Xx", "Yy", "Zz", "CcSs", "Tt"};
    for (int role = 0; role < VXKI_ROLES && letter; role++)
        if (strchr(LETTERS[role], letter))
            return (vxki_role)role;
    const bool claimed = usual != VXKI_ROLE_CHANNEL && strpbrk(s->all_letters, LETTERS[usual]);
    return claimed ? VXKI_ROLE_FRAME : usual;
}

/* Gives the page's axes and then the pages the shape's axes, if the lengths fit. */
static bool assign_roles(const shape *s, vxki_array *array)
{
    vxki_array_axis *const interleaved[3] = {&array->samples, &array->columns, &array->rows};
    vxki_array_axis *const planar[3] = {&array->columns, &array->rows, &array->samples};
    array->columns.role = VXKI_ROLE_X;
    array->rows.role = VXKI_ROLE_Y;
    array->samples.role = VXKI_ROLE_CHANNEL;
    int next = 0;
    for (int i = 0; i < 3; i++) {
        vxki_array_axis *axis = array->planar ? planar[i] : interleaved[i];
        if (axis->length == 1)
            continue;
        if (next == s->rank || s->lengths[next] != axis->length)
            return false;
        axis->role = role_of(s, s->letters[next++], axis->role);
    }
    vxki_role usual = VXKI_ROLE_Z;
    for (; next < s->rank; next++) {
        const vxki_role role = role_of(s, s->letters[next], usual);
        array->page_axes[array->page_rank++] = (vxki_array_axis){s->lengths[next], role, 0};
        if (role == VXKI_ROLE_Z)
            usual = VXKI_ROLE_FRAME;
    }
    return true;
}

static void add_axis(vxki_array *array, vxki_array_axis *axis)
{
    axis->step = array->lengths[axis->role];
    array->lengths[axis->role] *= axis->length;
}

/* Where axes share a role, the samples change fastest in it, so that colours are together. */
static void measure(vxki_array *array)
{
    for (int role = 0; role < VXKI_ROLES; role++)
        array->lengths[role] = 1;
    add_axis(array, &array->samples);
    add_axis(array, &array->columns);
    add_axis(array, &array->rows);
    array->pages = 1;
    for (int a = 0; a < array->page_rank; a++) {
        add_axis(array, &array->page_axes[a]);
        array->pages *= array->page_axes[a].length;
    }
}

/* A series of single planes in time is a movie, and movies lie along z. */
static void lay_movie_along_z(vxki_array *array)
{
    vxki_array_axis *time = array->page_rank == 1 ? &array->page_axes[0] : &array->samples;
    if (array->page_rank <= 1 && time->role == VXKI_ROLE_FRAME &&
        array->lengths[VXKI_ROLE_Z] == 1) {
        time->role = VXKI_ROLE_Z;
        array->is_movie = true;
        measure(array);
    }
}

/* People pass these to tifffile as if for ImageJ or OME, but no program reads them from here. */
static void warn_of_spacing(const char *path, const json_t *root)
{
    static const char *const KEYS[] = {"spacing", "unit", "PhysicalSizeX", "PhysicalSizeZ"};
    for (size_t k = 0; k < VXKI_COUNT(KEYS); k++)
        if (json_object_get(root, KEYS[k])) {
            vxk_log(VXK_LOG_WARNINGS,
                    "%s: the \"%s\" in tifffile's description is not used for the spacing; save it "
                    "with imagej=True or ome=True",
                    path, KEYS[k]);
            return;
        }
}

vxk_status vxki_parse_tifffile(const char *path, const char *description, vxki_array *array)
{
    if (!is_tifffiles(description))
        return VXK_OK;
    const vxk_status imported = vxki_import(&vxki_jansson_library);
    if (imported != VXK_OK)
        return imported;
    char *modern = NULL;
    /* Before 2015 the description was "shape=(5,2,10,12)". */
    if (description[0] != '{') {
        const char *lengths = strchr(description, '(') + 1;
        const vxk_status st =
            vxki_format_text(&modern, "{\"shape\": [%.*s]}", (int)strcspn(lengths, ")"), lengths);
        if (st != VXK_OK)
            return st;
    }
    json_t *root = json_loads(modern ? modern : description, 0, NULL);
    shape s = {0};
    if (read_shape(root, &s) && assign_roles(&s, array)) {
        array->truncated = json_is_true(json_object_get(root, "truncated"));
        measure(array);
        lay_movie_along_z(array);
        warn_of_spacing(path, root);
    } else {
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the shape and axes in tifffile's description cannot be read or do not fit "
                "its pages, which are read as one stack",
                path);
    }
    json_delete(root);
    free(modern);
    return VXK_OK;
}

#else

vxk_status vxki_parse_tifffile(const char *path, const char *description, vxki_array *array)
{
    (void)array;
    if (is_tifffiles(description))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: this build has no libjansson to read the shape and axes in tifffile's "
                "description, so its pages are read as one stack",
                path);
    return VXK_OK;
}

#endif

/* Paths, the C locale, axis conventions and units of length. */
#include "support.h"

#include <ctype.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

static locale_t c_locale;
static pthread_once_t c_locale_once = PTHREAD_ONCE_INIT;

static void make_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t vxki_use_c_locale(void)
{
    pthread_once(&c_locale_once, make_c_locale);
    return uselocale(c_locale);
}

bool vxki_ends_with(const char *path, const char *suffix)
{
    return vxki_match_suffix(path, suffix) > 0;
}

size_t vxki_match_suffix(const char *path, const char *suffixes)
{
    const size_t length = strlen(path);
    while (*suffixes) {
        const size_t n = strcspn(suffixes, " ");
        if (n <= length && !strncasecmp(path + length - n, suffixes, n))
            return n;
        suffixes += n + strspn(suffixes + n, " ");
    }
    return 0;
}

const char *vxki_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

vxk_status vxki_format_text(char **result, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vasprintf(result, format, args);
    va_end(args);
    if (length >= 0)
        return VXK_OK;
    *result = NULL;
    return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
}

vxk_status vxki_swap_suffix(const char *path, size_t drop, const char *suffix, char **result)
{
    const size_t kept = strlen(path) - drop;
    const vxk_status st = vxki_format_text(result, "%.*s%s", (int)kept, path, suffix);
    const bool was_upper_case =
        drop > 1 && isupper((unsigned char)path[kept + 1]); /* Past the dot. */
    if (st == VXK_OK && was_upper_case)
        for (char *c = *result + kept; *c; c++)
            *c = (char)toupper((unsigned char)*c);
    return st;
}

vxk_status vxki_sibling_path(const char *path, const char *name, char **result)
{
    const int folder = name[0] == '/' ? 0 : (int)(vxki_base_name(path) - path);
    return vxki_format_text(result, "%.*s%s", folder, path, name);
}

vxk_transform vxki_flip_output(const vxk_transform *transform)
{
    vxk_transform flipped = *transform;
    for (int row = 0; row < 2; row++)
        for (int column = 0; column < 4; column++)
            flipped.m[row][column] = 0 - flipped.m[row][column]; /* Never makes a -0. */
    return flipped;
}

vxk_transform vxki_flip_both(const vxk_transform *transform)
{
    vxk_transform flipped = vxki_flip_output(transform);
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 2; column++)
            flipped.m[row][column] = 0 - flipped.m[row][column];
    return flipped;
}

double vxki_column_length(const vxk_transform *map, int column)
{
    return hypot(hypot(map->m[0][column], map->m[1][column]), map->m[2][column]);
}

double vxki_unit_millimetres(const char *unit)
{
    /* Micrometres come with the micro sign or mu, in UTF-8, Latin-1 or ImageJ's escape. */
    static const struct {
        double millimetres;
        const char *names[12];
    } units[] = {
        {1e3, {"m", "meter", "metre", "meters", "metres"}},
        {25.4, {"in", "inch", "inches"}},
        {10, {"cm", "centimeter", "centimetre", "centimeters", "centimetres"}},
        {1, {"mm", "millimeter", "millimetre", "millimeters", "millimetres"}},
        {1e-3,
         {"um", "micron", "microns", "micrometer", "micrometre", "micrometers", "micrometres",
          "\xc2\xb5m", "\xce\xbcm", "\xb5m", "\\u00B5m", "\\u03BCm"}},
        {1e-6, {"nm", "nanometer", "nanometre", "nanometers", "nanometres"}},
        {1e-7, {"A", "angstrom", "angstroms", "\xc3\x85", "\xe2\x84\xab", "\xc5", "\\u00C5"}},
        {1e-9, {"pm"}},
    };
    for (size_t u = 0; u < VXKI_COUNT(units); u++)
        for (size_t n = 0; n < VXKI_COUNT(units[u].names) && units[u].names[n]; n++)
            if (!strcasecmp(unit, units[u].names[n]))
                return units[u].millimetres;
    return 0;
}

double vxki_millimetres_or_one(const char *unit)
{
    const double length = unit ? vxki_unit_millimetres(unit) : 0;
    return length > 0 ? length : 1;
}

void vxk_name_orientation(const vxk_geometry *geometry, char letters[4])
{
    const vxk_transform map = vxk_geometry_to_transform(geometry);
    static const char TOWARDS_POSITIVE[] = "LPS", TOWARDS_NEGATIVE[] = "RAI";
    bool row_taken[3] = {false};
    memset(letters, 0, 4);
    /* The best-aligned axis chooses first, so that no two share a world axis. */
    for (int round = 0; round < 3; round++) {
        int best_row = 0, best_axis = 0;
        double largest = -1;
        for (int row = 0; row < 3; row++)
            for (int axis = 0; axis < 3; axis++) {
                const double cosine = fabs(map.m[row][axis]) / vxki_column_length(&map, axis);
                const bool is_free = !row_taken[row] && !letters[axis];
                if (is_free && !(cosine <= largest)) { /* Even NaN gets a letter. */
                    largest = cosine;
                    best_row = row;
                    best_axis = axis;
                }
            }
        row_taken[best_row] = true;
        const bool reversed = map.m[best_row][best_axis] < 0;
        letters[best_axis] = (reversed ? TOWARDS_NEGATIVE : TOWARDS_POSITIVE)[best_row];
    }
}

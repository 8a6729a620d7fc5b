/* The points that elastix and transformix take, and those that transformix gives. World points in
 * both are ITK's, so LPS. */
#include "formats.h"

#include <ctype.h>
#include <strings.h>

static const char OUTPUT_POINT[] = "; OutputPoint = [";

/* Whether `text` starts with the word "point" or "index", and then a count on a line of its own. */
static bool is_input(const char *text)
{
    text += strspn(text, " \t\n");
    if (strncasecmp(text, "point", 5) != 0 && strncasecmp(text, "index", 5) != 0)
        return false;
    text += 5;
    text += strspn(text, " \t");
    return *text == '\n' && isdigit((unsigned char)text[strspn(text, " \t\n")]);
}

bool vxki_is_elastix_points(const char *text)
{
    return is_input(text) || (!strncmp(text, "Point", 5) && strstr(text, OUTPUT_POINT));
}

/* `dimensions` is 0 before the first point. */
static vxk_status add_point(const char *numbers, size_t *dimensions, vxki_point_list *list)
{
    vxk_status st;
    double xyz[3] = {0};
    size_t count;
    char where[32];
    snprintf(where, sizeof where, "point %zu", list->points.count + 1);
    VXKI_TRY(vxki_parse_numbers(where, numbers, 3, xyz, &count));
    VXKI_REQUIRE(*dimensions ? count == *dimensions : count >= 2, VXK_ERR_FORMAT,
                 "%s has %zu coordinates; give all points two, or all three", where, count);
    *dimensions = count;
    st = vxki_add_point(list, xyz, "");
done:
    return st;
}

static vxk_status parse_input(char *text, vxki_point_list *list)
{
    vxk_status st = VXK_OK;
    size_t dimensions = 0;
    double promised;

    text = vxki_trim(text);
    list->in_voxels = !strcasecmp(vxki_next_line(&text), "index");
    text = vxki_trim(text);
    const char *count = vxki_next_line(&text);
    VXKI_REQUIRE(vxki_parse_number(count, &promised), VXK_ERR_FORMAT,
                 "it has \"%.40s\" where elastix's count of the points belongs", count);
    for (const char *line; (line = vxki_next_line(&text));)
        if (*line)
            VXKI_TRY(add_point(line, &dimensions, list));
    VXKI_REQUIRE((double)list->points.count == promised, VXK_ERR_FORMAT,
                 "it promises %s points, and holds %zu", count, list->points.count);
done:
    return st;
}

static vxk_status parse_output(char *text, vxki_point_list *list)
{
    vxk_status st = VXK_OK;
    size_t dimensions = 0;
    for (char *line; (line = vxki_next_line(&text));) {
        if (!*line)
            continue;
        char *numbers = strstr(line, OUTPUT_POINT);
        VXKI_REQUIRE(numbers && strchr(numbers, ']'), VXK_ERR_FORMAT,
                     "point %zu has no whole OutputPoint", list->points.count + 1);
        numbers += strlen(OUTPUT_POINT);
        VXKI_TRY(add_point(strsep(&numbers, "]"), &dimensions, list));
    }
done:
    return st;
}

vxk_status vxki_parse_elastix_points(char *text, vxki_point_list *list)
{
    list->axes = VXK_AXES_LPS;
    return is_input(text) ? parse_input(text, list) : parse_output(text, list);
}

/* Slicer's .fcsv: comments that name the axes and the columns, then a row for each point. */
#include "rows.h"

#include <ctype.h>
#include <strings.h>

typedef struct fcsv {
    vxki_point_list *list;
    size_t coordinates[3], label;
    size_t status; /* Slicer 5 puts it after the named columns, and one more cell after it. */
    vxki_marks marks;
} fcsv;

static void parse_columns(char *names, fcsv *f)
{
    size_t column = 0;
    for (char *name; (name = strsep(&names, ",")); column++) {
        name = vxki_trim(name);
        if (vxki_is_one_of(name, "x|y|z"))
            f->coordinates[tolower((unsigned char)*name) - 'x'] = column;
        else if (vxki_is_one_of(name, "label"))
            f->label = column;
    }
    f->status = column;
}

static vxk_status parse_comment(char *line, fcsv *f)
{
    char *key, *value = vxki_split_pair(line, '=', &key);
    if (value && vxki_ends_with(key, "columns"))
        parse_columns(value, f);
    if (!value || !vxki_ends_with(key, "CoordinateSystem"))
        return VXK_OK;
    if (!strncasecmp(value, "LPS", 3) || *value == '1')
        f->list->axes = VXK_AXES_LPS;
    else if (!strncasecmp(value, "RAS", 3) || *value == '0')
        f->list->axes = VXK_AXES_RAS;
    else
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "its CoordinateSystem is \"%.40s\"; save it in LPS or RAS", value);
    return VXK_OK;
}

static vxk_status take_row(const vxki_row *row, void *user)
{
    vxk_status st;
    fcsv *f = user;
    double xyz[3];

    VXKI_TRY(vxki_check_quotes(row));
    if (*vxki_cell(row, 0) == '#' && !vxki_parse_decimal(vxki_cell(row, f->coordinates[0]), xyz))
        goto done;
    /* Undefined, preview and missing; 2 is a point that was placed. */
    if (row->count == f->status + 2 && vxki_is_one_of(vxki_cell(row, f->status), "0|1|3")) {
        vxki_warn_unplaced(f->list, "the point in row", row->number);
        goto done;
    }
    for (int a = 0; a < 3; a++)
        VXKI_TRY(vxki_read_number(row, f->coordinates[a], &f->marks, &xyz[a]));
    VXKI_TRY(vxki_add_point(f->list, xyz, vxki_cell(row, f->label)));
done:
    return st;
}

vxk_status vxki_parse_fcsv(char *text, vxki_point_list *list)
{
    vxk_status st = VXK_OK;
    fcsv f = {.list = list, .coordinates = {1, 2, 3}, .label = 11, .status = 14};
    size_t comments = 0;
    list->axes = VXK_AXES_RAS; /* As before Slicer 4.11. */
    for (; text && text[strspn(text, " \t\n")] == '#'; comments++)
        VXKI_TRY(parse_comment(vxki_next_line(&text), &f));
    VXKI_REQUIRE(comments, VXK_ERR_FORMAT,
                 "it does not start with Slicer's comments, which name its axes");
    VXKI_TRY(vxki_scan_rows(text ? text : "", ',', comments, take_row, &f));
done:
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
        vxk_output_printf(output, ",0,0,0,1,1,1,0,");
        st = vxki_write_cell(output, "", vxki_point_label(points, i));
        vxk_output_printf(output, ",,\n");
    }
    return st;
}

/* 3D Slicer's JSON markups. The control points of all markups in a file make one list. */
#include "formats.h"

#ifdef VXKI_HAVE_JANSSON
#include "imports/jansson.h"

static const char SCHEMA[] = "https://raw.githubusercontent.com/slicer/slicer/master/Modules/"
                             "Loadable/Markups/Resources/Schema/markups-schema-v1.0.0.json#";

static bool means_unplaced(const char *status)
{
    return !strcmp(status, "undefined") || !strcmp(status, "preview") || !strcmp(status, "missing");
}

/* In Jansson's patterns, "s?" is an optional key, and "[FFF!]" exactly three numbers. */
static vxk_status parse_point(json_t *point, size_t index, double unit, vxki_point_list *list)
{
    const char *label = "", *status = "defined";
    double xyz[3];
    json_error_t error;
    if (!json_unpack(point, "{s?s}", "positionStatus", &status) && strcmp(status, "defined") != 0) {
        if (!means_unplaced(status))
            return vxki_fail(VXK_ERR_FORMAT,
                             "control point %zu has the unknown positionStatus \"%.40s\"",
                             index + 1, status);
        vxki_warn_unplaced(list, "control point", index + 1);
        return VXK_OK;
    }
    if (json_unpack_ex(point, &error, 0, "{s?s, s:[FFF!]}", "label", &label, "position", xyz,
                       xyz + 1, xyz + 2))
        return vxki_fail(VXK_ERR_FORMAT, "control point %zu: %s", index + 1, error.text);
    for (int a = 0; a < 3; a++)
        xyz[a] *= unit;
    return vxki_add_point(list, xyz, label);
}

static vxk_status parse_markup(json_t *markup, vxki_point_list *list)
{
    vxk_status st = VXK_OK;
    const char *axes = "LPS";
    json_t *points = NULL, *units = NULL, *point;
    json_error_t error;
    size_t index;

    VXKI_REQUIRE(!json_unpack_ex(markup, &error, 0, "{s?s, s?o, s?o}", "coordinateSystem", &axes,
                                 "coordinateUnits", &units, "controlPoints", &points),
                 VXK_ERR_FORMAT, "a markup: %s", error.text);
    VXKI_REQUIRE(!points || json_is_array(points), VXK_ERR_FORMAT, "controlPoints is not a list");
    VXKI_REQUIRE(!strcmp(axes, "LPS") || !strcmp(axes, "RAS"), VXK_ERR_FORMAT,
                 "coordinateSystem is \"%.40s\"; use LPS or RAS", axes);
    list->axes = axes[0] == 'R' ? VXK_AXES_RAS : VXK_AXES_LPS;
    /* A unit is a name, or a coded term that starts with one. */
    const char *name = json_string_value(json_is_array(units) ? json_array_get(units, 0) : units);
    const double unit = vxki_unit_millimetres(name ? name : "mm");
    VXKI_REQUIRE(unit > 0, VXK_ERR_FORMAT, "coordinateUnits is \"%.40s\"; use mm or um", name);
    json_array_foreach (points, index, point)
        VXKI_TRY(parse_point(point, index, unit, list));
done:
    return st;
}

vxk_status vxki_parse_markups(char *text, vxki_point_list *list)
{
    vxk_status st = vxki_import(&vxki_jansson_library);
    if (st != VXK_OK)
        return st;
    json_error_t error;
    json_t *root = json_loads(text, 0, &error);
    json_t *markups = json_object_get(root, "markups"), *markup;
    size_t index;

    VXKI_REQUIRE(root, VXK_ERR_FORMAT, "line %d: %s", error.line, error.text);
    VXKI_REQUIRE(json_is_array(markups), VXK_ERR_FORMAT,
                 "it has no list of \"markups\", as 3D Slicer saves");
    json_array_foreach (markups, index, markup)
        VXKI_TRY(parse_markup(markup, list));
done:
    json_delete(root);
    return st;
}

vxk_status vxki_write_markups(vxk_output *output, const vxk_points *points)
{
    vxk_status st = vxki_import(&vxki_jansson_library);
    if (st != VXK_OK)
        return st;
    json_t *list = json_array(), *root = NULL;
    char *text = NULL;

    for (size_t i = 0; i < points->count; i++) {
        const double *xyz = points->positions + 3 * i;
        json_t *point = json_pack("{s:s, s:[fff], s:s}", "label", vxki_point_label(points, i),
                                  "position", xyz[0], xyz[1], xyz[2], "positionStatus", "defined");
        VXKI_REQUIRE(!json_array_append_new(list, point), VXK_ERR_ARG,
                     "the label of point %zu is not UTF-8, which JSON needs", i + 1);
    }
    root = json_pack("{s:s, s:[{s:s, s:s, s:O}]}", "@schema", SCHEMA, "markups", "type", "Fiducial",
                     "coordinateSystem", "LPS", "controlPoints", list);
    text = json_dumps(root, JSON_INDENT(2));
    VXKI_REQUIRE(text, VXK_ERR_MEMORY, "out of host memory");
    vxk_output_printf(output, "%s\n", text);
done:
    free(text);
    json_delete(root);
    json_delete(list);
    return st;
}

#else

vxk_status vxki_parse_markups(char *text, vxki_point_list *list)
{
    (void)text, (void)list;
    return vxki_fail_without("libjansson", "Slicer's JSON");
}

vxk_status vxki_write_markups(vxk_output *output, const vxk_points *points)
{
    (void)output, (void)points;
    return vxki_fail_without("libjansson", "Slicer's JSON");
}

#endif

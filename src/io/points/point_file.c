/* Chooses a point file's format, and holds the list. */
#include "formats.h"

#include <math.h>

enum {
    TAG,
    MARKUPS,
    FCSV,
    CSV,
    TSV,
    FORMAT_COUNT
};

static vxk_status parse_text(char *text, vxki_point_list *list)
{
    return vxki_is_elastix_points(text) ? vxki_parse_elastix_points(text, list)
                                        : vxki_parse_table(text, list);
}

static const struct {
    const char *suffixes;
    vxk_status (*parse)(char *text, vxki_point_list *list);
} FORMATS[FORMAT_COUNT] = {[TAG] = {".tag", vxki_parse_tag},
                           [MARKUPS] = {".json", vxki_parse_markups},
                           [FCSV] = {".fcsv", vxki_parse_fcsv},
                           [CSV] = {".csv", vxki_parse_table},
                           [TSV] = {".tsv .txt", parse_text}};

static vxk_status choose_format(const char *path, const vxk_points_file_opts *opts, int *format,
                                vxk_points_file_opts *o)
{
    vxk_status st;
    VXKI_REQUIRE(path, VXK_ERR_ARG, "the path is NULL");
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(o->axes == VXK_AXES_LPS || o->axes == VXK_AXES_RAS, VXK_ERR_ARG,
                 "the axes option is %d; use a vxk_axes", o->axes);
    for (*format = 0; *format < FORMAT_COUNT; ++*format)
        if (vxki_match_suffix(path, FORMATS[*format].suffixes))
            return VXK_OK;
    st = vxki_fail(VXK_ERR_UNSUPPORTED, "its extension names no point format; use .csv, .tsv, "
                                        ".txt, .tag, .mrk.json or .fcsv");
done:
    return st;
}

/* Between LPS and `axes`, either way. */
static void copy_point(double *to, const double *from, vxk_axes axes)
{
    for (int a = 0; a < 3; a++) {
        const bool flips = axes == VXK_AXES_RAS && a < 2;
        to[a] = flips ? 0 - from[a] : from[a]; /* Never makes a -0. */
    }
}

/* Reallocates an array of any type, or returns false and leaves it as it is. */
static bool grow(void *pointer_to_array, size_t count, size_t size)
{
    void *array;
    memcpy(&array, pointer_to_array, sizeof array);
    array = reallocarray(array, count, size);
    if (array)
        memcpy(pointer_to_array, &array, sizeof array);
    return array;
}

/* `side` is 0 for a point, and 1 for its partner. */
static void place_point(vxki_point_list *list, int side, const double *from, double *to)
{
    if (!list->in_voxels) {
        copy_point(to, from, list->axes);
    } else if (list->images[side]) {
        const vxk_transform grid = vxk_geometry_to_transform(&list->images[side]->geometry);
        vxk_transform_point(&grid, from, to);
    } else {
        copy_point(to, from, VXK_AXES_LPS);
        list->lacked_image = true;
    }
}

vxk_status vxki_add_point(vxki_point_list *list, const double *xyz, const char *label)
{
    vxk_status st;
    vxk_points *p = &list->points;
    for (int i = 0; i < (list->paired ? 6 : 3); i++)
        VXKI_REQUIRE(isfinite(xyz[i]), VXK_ERR_FORMAT, "point %zu is not finite", p->count + 1);
    if (p->count == list->capacity) {
        list->capacity = 2 * list->capacity + 16;
        VXKI_REQUIRE(grow(&p->positions, list->capacity, 3 * sizeof(double)) &&
                         grow(&p->labels, list->capacity, sizeof(char *)) &&
                         (!list->paired || grow(&p->partners, list->capacity, 3 * sizeof(double))),
                     VXK_ERR_MEMORY, "out of host memory for %zu points", list->capacity);
    }
    VXKI_TRY(vxki_format_text(&p->labels[p->count], "%s", label));
    place_point(list, 0, xyz, p->positions + 3 * p->count);
    if (list->paired)
        place_point(list, 1, xyz + 3, p->partners + 3 * p->count);
    p->count++;
done:
    return st;
}

void vxki_warn_unplaced(const vxki_point_list *list, const char *what, size_t number)
{
    vxk_log(VXK_LOG_WARNINGS, "%s: %s %zu was never placed, and is left out", list->path, what,
            number);
}

size_t vxki_get_point(const vxk_points *points, size_t i, vxk_axes axes, double xyz[6])
{
    copy_point(xyz, points->positions + 3 * i, axes);
    if (points->partners)
        copy_point(xyz + 3, points->partners + 3 * i, axes);
    return points->partners ? 6 : 3;
}

const char *vxki_point_label(const vxk_points *points, size_t i)
{
    return points->labels && points->labels[i] ? points->labels[i] : "";
}

vxk_status vxk_read_points(const char *path, const vxk_points_file_opts *opts, vxk_points **points)
{
    vxk_status st;
    vxki_point_list *list = NULL;
    char *text = NULL;
    vxk_points_file_opts o;
    int format;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(points, VXK_ERR_ARG, "the place for the points is NULL");
    *points = NULL;
    VXKI_TRY(choose_format(path, opts, &format, &o));
    VXKI_NEW(list, 1);
    *list = (vxki_point_list){.points.struct_size = sizeof list->points,
                              .path = path,
                              .axes = (vxk_axes)o.axes,
                              .images = {o.image, o.partner_image}};
    VXKI_TRY(vxki_read_text(path, &text));
    VXKI_TRY(FORMATS[format].parse(text, list));
    if (list->lacked_image)
        vxk_log(
            VXK_LOG_WARNINGS,
            "%s holds pixel or voxel indices, which are taken for mm; that is right only for an "
            "image with spacing 1 and origin 0. Give their image: --fixed or --moving for "
            "`voxkern transform`, or image= in Python",
            path);
    *points = &list->points; /* The first member, so releasing it frees the list. */
    list = NULL;
done:
    vxk_points_release((vxk_points *)list);
    free(text);
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

void vxk_points_release(vxk_points *points)
{
    if (!points)
        return;
    for (size_t i = 0; i < points->count; i++)
        free(points->labels[i]);
    free(points->labels);
    free(points->positions);
    free(points->partners);
    free(points);
}

static vxk_status load_points(const vxk_points *theirs, vxk_points *p)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(p, sizeof *p, theirs));
    VXKI_REQUIRE(theirs && (p->positions || !p->count), VXK_ERR_ARG, "the points are NULL");
    for (size_t i = 0; i < 3 * p->count; i++)
        VXKI_REQUIRE(isfinite(p->positions[i]) && (!p->partners || isfinite(p->partners[i])),
                     VXK_ERR_ARG, "point %zu is not finite", i / 3 + 1);
done:
    return st;
}

static vxk_status write_as(int format, vxk_output *output, const vxk_points *points, vxk_axes axes)
{
    if (format == TAG)
        return vxki_write_tag(output, points);
    if (format == MARKUPS)
        return vxki_write_markups(output, points);
    if (format == FCSV)
        return vxki_write_fcsv(output, points);
    return vxki_write_table(output, points, axes, format == CSV ? "," : "\t");
}

vxk_status vxk_write_points(const char *path, const vxk_points *points,
                            const vxk_points_file_opts *opts)
{
    vxk_status st;
    vxk_output *output = NULL;
    vxk_points p;
    vxk_points_file_opts o;
    int format;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_TRY(vxki_name_file(choose_format(path, opts, &format, &o), "write", path));
    VXKI_TRY(vxki_name_file(load_points(points, &p), "write", path));
    VXKI_TRY(vxk_output_create(path, &output));
    VXKI_TRY(vxki_name_file(write_as(format, output, &p, (vxk_axes)o.axes), "write", path));
    VXKI_TRY(vxk_output_commit(output));
    if (p.partners && (format == MARKUPS || format == FCSV))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: Slicer markups hold only the first volume's points; .tag and .csv keep pairs",
                path);
done:
    vxk_output_release(output);
    uselocale(theirs);
    return st;
}

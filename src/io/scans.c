/* A scan's files, and among them RTK's XML. */
#include "output.h"
#include "scan_text.h"
#include "text.h"
#include "xml.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#ifdef VXKI_HAVE_XML
static const char ROOT[] = "RTKThreeDCircularGeometry", RADIUS[] = "RadiusCylindricalDetector";

static const struct {
    const char *name;
    size_t offset;
} parameters[] = {
    {"GantryAngle", offsetof(vxk_scan_view, gantry_angle)},
    {"SourceToIsocenterDistance", offsetof(vxk_scan_view, sid)},
    {"SourceToDetectorDistance", offsetof(vxk_scan_view, sdd)},
    {"SourceOffsetX", offsetof(vxk_scan_view, source_offset[0])},
    {"SourceOffsetY", offsetof(vxk_scan_view, source_offset[1])},
    {"ProjectionOffsetX", offsetof(vxk_scan_view, detector_offset[0])},
    {"ProjectionOffsetY", offsetof(vxk_scan_view, detector_offset[1])},
    {"InPlaneAngle", offsetof(vxk_scan_view, in_plane_angle)},
    {"OutOfPlaneAngle", offsetof(vxk_scan_view, out_of_plane_angle)},
};

static double *parameter_in(const vxk_scan_view *view, size_t parameter)
{
    return (double *)((char *)view + parameters[parameter].offset);
}

typedef struct parser {
    const char *path;
    vxk_scan_view current; /* A value holds for later views, until another replaces it. */
    vxk_scan_opts opts;
    bool warned;
} parser;

static vxk_status read_parameter(parser *p, const xmlNode *element)
{
    for (size_t i = 0; i < VXKI_COUNT(parameters); i++)
        if (vxki_xml_is_named(element, parameters[i].name))
            return vxki_xml_numbers(element, 1, parameter_in(&p->current, i));
    if (vxki_xml_is_named(element, "Angle")) /* The older name. */
        return vxki_xml_numbers(element, 1, &p->current.gantry_angle);
    if (vxki_xml_is_named(element, RADIUS))
        return vxki_xml_numbers(element, 1, &p->opts.detector_radius);
    if (!p->warned)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the element %.40s, and any others that voxkern does not "
                "use, are ignored",
                p->path, element->name);
    p->warned = true;
    return VXK_OK;
}

/* RTK's own tolerance, and room for the rounding of large entries. */
static const double MATRIX_TOLERANCE = 1e-3, MATRIX_RELATIVE_TOLERANCE = 1e-9;

/* A Matrix adds nothing to the parameters, but shows whether they mean what we take them for. */
static vxk_status check_matrix(const vxk_scan_view *view, const xmlNode *element)
{
    vxk_status st;
    double given[12] = {0}, implied[3][4];
    VXKI_TRY(vxki_xml_numbers(element, VXKI_COUNT(given), given));
    vxk_scan_view_matrix(view, implied);
    for (int i = 0; i < 12; i++)
        VXKI_REQUIRE(fabs(given[i] - implied[i / 4][i % 4]) <=
                         MATRIX_TOLERANCE + MATRIX_RELATIVE_TOLERANCE * fabs(given[i]),
                     VXK_ERR_FORMAT,
                     "the Matrix on line %ld has %.10g in row %d, column %d, but its view's "
                     "parameters give %.10g; correct them, or remove the Matrix",
                     xmlGetLineNo(element), given[i], i / 4 + 1, i % 4 + 1, implied[i / 4][i % 4]);
done:
    return st;
}

static vxk_status read_projection(parser *p, xmlNode *projection)
{
    vxk_status st = VXK_OK;
    const xmlNode *matrix = NULL;
    for (xmlNode *e = xmlFirstElementChild(projection); e; e = xmlNextElementSibling(e))
        if (vxki_xml_is_named(e, "Matrix"))
            matrix = e;
        else
            VXKI_TRY(read_parameter(p, e));
    if (matrix)
        st = check_matrix(&p->current, matrix);
done:
    return st;
}

static vxk_status read_root(const char *path, xmlNode *root, vxk_scan **scan)
{
    vxk_status st;
    parser p = {.path = path, .opts = {.struct_size = sizeof p.opts}};
    vxk_scan_view *views = NULL;
    int64_t count = 0;
    xmlChar *version = xmlGetProp(root, (const xmlChar *)"version");
    VXKI_REQUIRE(vxki_xml_is_named(root, ROOT), VXK_ERR_FORMAT, "its root element is %.40s, not %s",
                 root->name, ROOT);
    VXKI_REQUIRE(version && (version[0] == '2' || version[0] == '3') && !version[1],
                 VXK_ERR_UNSUPPORTED, "its version is %.20s; voxkern reads versions 2 and 3",
                 version ? (const char *)version : "missing");
    VXKI_NEW(views, xmlChildElementCount(root));
    for (xmlNode *e = xmlFirstElementChild(root); e; e = xmlNextElementSibling(e))
        if (vxki_xml_is_named(e, "Projection")) {
            VXKI_TRY(read_projection(&p, e));
            views[count++] = p.current;
        } else {
            VXKI_TRY(read_parameter(&p, e));
        }
    st = vxk_scan_create(views, count, &p.opts, scan);
    if (st == VXK_ERR_ARG) /* The file is at fault, and not the caller. */
        st = VXK_ERR_FORMAT;
done:
    xmlFree(version);
    free(views);
    return st;
}

static vxk_status read_xml(const char *path, const char *text, vxk_scan **scan)
{
    xmlDoc *document = NULL;
    vxk_status st = vxki_xml_parse(text, 0, &document);
    if (st == VXK_OK)
        st = read_root(path, xmlDocGetRootElement(document), scan);
    if (document)
        xmlFreeDoc(document);
    return st;
}

static bool add_projection(xmlNode *root, const vxk_scan_view *view, const bool *varies)
{
    xmlNode *projection = vxki_xml_add(root, "Projection", NULL);
    bool added = projection != NULL;
    for (size_t i = 0; i < VXKI_COUNT(parameters); i++)
        if (varies[i])
            added = added && vxki_xml_add(projection, parameters[i].name,
                                          vxki_exact(*parameter_in(view, i)).text);
    double matrix[3][4];
    char text[16 * sizeof(vxki_digits)], *end = text;
    vxk_scan_view_matrix(view, matrix);
    for (int row = 0; row < 3; row++) {
        end += sprintf(end, "\n     ");
        for (int column = 0; column < 4; column++) /* Adding 0 turns -0 into 0. */
            end += sprintf(end, " %s", vxki_exact(matrix[row][column] + 0.0).text);
    }
    sprintf(end, "\n    ");
    return added && vxki_xml_add(projection, "Matrix", text);
}

/* What all the views share stands once, before them. */
static bool add_scan(xmlNode *root, const vxk_scan *scan)
{
    const vxk_scan_view *views = vxk_scan_views(scan);
    const int64_t count = vxk_scan_count(scan);
    bool varies[VXKI_COUNT(parameters)] = {true}; /* Every view has its gantry angle. */
    bool added = xmlNewProp(root, (const xmlChar *)"version", (const xmlChar *)"3") != NULL;
    for (size_t i = 0; i < VXKI_COUNT(parameters); i++) {
        const double first = *parameter_in(views, i);
        for (int64_t v = 1; v < count; v++)
            varies[i] = varies[i] || *parameter_in(&views[v], i) != first;
        if (!varies[i] && first != 0)
            added = added && vxki_xml_add(root, parameters[i].name, vxki_exact(first).text);
    }
    if (vxk_scan_detector_radius(scan) > 0)
        added =
            added && vxki_xml_add(root, RADIUS, vxki_exact(vxk_scan_detector_radius(scan)).text);
    for (int64_t v = 0; v < count; v++)
        added = added && add_projection(root, &views[v], varies);
    return added;
}

static vxk_status write_scan(const char *path, const vxk_scan *scan)
{
    const vxk_status imported = vxki_import(&vxki_xml_library);
    if (imported != VXK_OK)
        return vxki_name_file(imported, "write", path);
    xmlDoc *document = xmlNewDoc((const xmlChar *)"1.0");
    xmlNode *root = document ? xmlNewDocNode(document, NULL, (const xmlChar *)ROOT, NULL) : NULL;
    if (root)
        xmlDocSetRootElement(document, root);
    const bool is_whole =
        root && xmlCreateIntSubset(document, (const xmlChar *)"RTKGEOMETRY", NULL, NULL) &&
        add_scan(root, scan);
    const vxk_status st = vxki_xml_write(path, is_whole ? document : NULL);
    xmlFreeDoc(document);
    return st;
}
#else
static vxk_status read_xml(const char *path, const char *text, vxk_scan **scan)
{
    (void)path, (void)text, (void)scan;
    return vxki_fail_without("libxml2", "RTK's geometry");
}

static vxk_status write_scan(const char *path, const vxk_scan *scan)
{
    (void)scan;
    return vxki_name_file(vxki_fail_without("libxml2", "RTK's geometry"), "write", path);
}
#endif

static bool is_xml(const char *path, const char *text)
{
    return text[strspn(text, " \t\n")] == '<' || vxki_ends_with(path, ".xml");
}

vxk_status vxk_read_scan(const char *path, vxk_scan **scan)
{
    if (!path || !scan)
        return vxki_fail(VXK_ERR_ARG, "vxk_read_scan: path or scan is NULL");
    *scan = NULL;
    const locale_t locale = vxki_use_c_locale();
    char *text = NULL;
    vxk_status st = vxki_read_text(path, &text);
    if (st == VXK_OK)
        st = is_xml(path, text) ? read_xml(path, text, scan) : vxki_parse_scan_text(text, scan);
    free(text);
    uselocale(locale);
    return vxki_name_file(st, "read", path);
}

vxk_status vxk_write_scan(const char *path, const vxk_scan *scan)
{
    if (!path || !scan)
        return vxki_fail(VXK_ERR_ARG, "vxk_write_scan: path or scan is NULL");
    const locale_t locale = vxki_use_c_locale();
    const vxk_status st = write_scan(path, scan);
    uselocale(locale);
    return st;
}

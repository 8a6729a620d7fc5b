/* The OME-XML in a TIFF's description. */
#include "tiff_parts.h"

#define CREATOR "voxkern"

static const char *ome_type(int32_t type)
{
    static const char *const NAMES[] = {
        [VXK_U8] = "uint8",   [VXK_I8] = "int8",   [VXK_U16] = "uint16", [VXK_I16] = "int16",
        [VXK_U32] = "uint32", [VXK_I32] = "int32", [VXK_F32] = "float",  [VXK_F64] = "double"};
    return NAMES[type];
}

/* It holds only numbers and fixed words, so nothing in it needs escaping. */
vxk_status vxki_describe_ome(const vxk_image_desc *desc, char **description)
{
    const vxk_geometry *g = &desc->geometry;
    const double micron = vxki_unit_millimetres("micron");
    char sizes[200] = "", plane[300] = "";
    if (!vxki_uncalibrated(g)) {
        snprintf(sizes, sizeof sizes,
                 " PhysicalSizeX=\"%s\" PhysicalSizeY=\"%s\" PhysicalSizeZ=\"%s\"",
                 vxki_exact(g->spacing[0] / micron).text, vxki_exact(g->spacing[1] / micron).text,
                 vxki_exact(g->spacing[2] / micron).text);
        snprintf(plane, sizeof plane,
                 "<Plane TheZ=\"0\" TheT=\"0\" TheC=\"0\" PositionX=\"%s\" PositionXUnit=\"mm\" "
                 "PositionY=\"%s\" PositionYUnit=\"mm\" PositionZ=\"%s\" PositionZUnit=\"mm\"/>",
                 vxki_exact(g->origin[0]).text, vxki_exact(g->origin[1]).text,
                 vxki_exact(g->origin[2]).text);
    }
    return vxki_format_text(
        description,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
        "<OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\" Creator=\"" CREATOR "\">"
        "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" DimensionOrder=\"XYZCT\" Type=\"%s\" "
        "BigEndian=\"%s\" SizeX=\"%" PRId64 "\" SizeY=\"%" PRId64 "\" SizeZ=\"%" PRId64 "\" "
        "SizeC=\"1\" SizeT=\"1\"%s><Channel ID=\"Channel:0:0\" SamplesPerPixel=\"1\"/>"
        "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/>%s</Pixels></Image></OME>",
        ome_type(desc->type), VXKI_BIG_ENDIAN ? "true" : "false", desc->size[0], desc->size[1],
        desc->size[2], sizes, desc->size[2], plane);
}

#ifdef VXKI_HAVE_XML
#include "imports/xml.h"
#include <pthread.h>

#include "io/guard.h"
#include "io/text.h"

/* The map of planes to pages is refused before it can outgrow the file by much. */
enum {
    MOST_PLANES_ELSEWHERE = 1 << 22
};

static const char AXIS_LETTERS[] = {
    [VXKI_CHANNEL] = 'C', [VXKI_SLICE] = 'Z', [VXKI_FRAME] = 'T', 0};

/* The first element of this name, from `node` on among its siblings. */
static xmlNode *find(xmlNode *node, const char *name)
{
    while (node && (node->type != XML_ELEMENT_NODE || strcmp((const char *)node->name, name) != 0))
        node = node->next;
    return node;
}

static const char *text_of(const xmlNode *first_child)
{
    return first_child && first_child->type == XML_TEXT_NODE ? (const char *)first_child->content
                                                             : NULL;
}

/* The attribute whose name is `prefix`, `letter` and `suffix`; or NULL. */
static const char *attribute(const xmlNode *node, const char *prefix, char letter,
                             const char *suffix)
{
    char name[32];
    snprintf(name, sizeof name, "%s%c%s", prefix, letter, suffix);
    const xmlAttr *found = xmlHasProp(node, (const xmlChar *)name);
    return found && found->type == XML_ATTRIBUTE_NODE ? text_of(found->children) : NULL;
}

/* Leaves `count` as it is if the attribute is absent. */
static vxk_status read_count(const xmlNode *node, const char *prefix, char letter, int64_t *count)
{
    const char *text = attribute(node, prefix, letter, "");
    double value;
    if (!text || (vxki_parse_number(text, &value) && vxki_whole_number(value, 0, count)))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT, "its OME-XML has \"%.40s\" for a count in %s", text, prefix);
}

static vxk_status read_axes(const xmlNode *pixels, int64_t samples, vxki_stack *stack)
{
    vxk_status st;
    const char *order = attribute(pixels, "DimensionOrder", 0, "");
    VXKI_REQUIRE(order && !strncmp(order, "XY", 2) && vxki_stack_set_order(stack, order + 2),
                 VXK_ERR_FORMAT, "its OME-XML needs a DimensionOrder such as XYZCT");
    for (int a = 0; a < 3; a++) {
        stack->length[a] = 1;
        VXKI_TRY(read_count(pixels, "Size", AXIS_LETTERS[a], &stack->length[a]));
    }
    stack->length[VXKI_CHANNEL] = VXKI_MAX(stack->length[VXKI_CHANNEL] / samples, 1);
done:
    return st;
}

static vxk_status read_spacing(const char *path, const xmlNode *pixels, double spacing[3])
{
    const char *units[3];
    double millimetres[3];
    bool calibrated = false;
    for (int a = 0; a < 3; a++) {
        const char *size = attribute(pixels, "PhysicalSize", "XYZ"[a], "");
        const char *unit = attribute(pixels, "PhysicalSize", "XYZ"[a], "Unit");
        if (size && (!vxki_parse_number(size, &spacing[a]) || spacing[a] < 0))
            return vxki_fail(VXK_ERR_FORMAT, "its OME-XML has \"%.40s\" for a pixel's size", size);
        units[a] = spacing[a] > 0 && unit ? unit : "micron";
        calibrated = calibrated || spacing[a] > 0;
    }
    vxki_header_units(path, units, millimetres);
    /* As in ImageJ, an axis without a size is one unit long: OME's own is the micrometre. */
    for (int a = 0; a < 3 && calibrated; a++)
        spacing[a] = (spacing[a] > 0 ? spacing[a] : 1) * millimetres[a];
    return VXK_OK;
}

/* A microscope puts its stage there, whose axes and zero are its own. We put the first voxel. */
static void read_origin(const xmlNode *root, const xmlNode *pixels, double origin[3])
{
    const char *creator = attribute(root, "Creator", 0, "");
    const xmlNode *plane = find(pixels->children, "Plane");
    if (!plane || !creator || strcmp(creator, CREATOR) != 0)
        return;
    for (int a = 0; a < 3; a++) {
        const char *position = attribute(plane, "Position", "XYZ"[a], "");
        double value;
        if (position && vxki_parse_number(position, &value))
            origin[a] =
                value * vxki_millimetres_or_one(attribute(plane, "Position", "XYZ"[a], "Unit"));
    }
}

/* Enters the run of pages that one TiffData element names. */
static vxk_status map_run(const xmlNode *run, const vxki_stack *stack, int64_t planes,
                          int64_t pages, int64_t *page_of_plane, int64_t *mapped)
{
    vxk_status st;
    int64_t position[3] = {0}, page = 0;
    int64_t count = attribute(run, "IFD", 0, "") ? 1 : pages;

    VXKI_TRY(read_count(run, "IFD", 0, &page));
    VXKI_TRY(read_count(run, "PlaneCount", 0, &count));
    for (int a = 0; a < 3; a++) {
        VXKI_TRY(read_count(run, "First", AXIS_LETTERS[a], &position[a]));
        VXKI_REQUIRE(position[a] < stack->length[a], VXK_ERR_FORMAT,
                     "its OME-XML places a page outside the image, along %c", AXIS_LETTERS[a]);
    }
    const int64_t first = vxki_stack_page(stack, position);
    count = VXKI_MIN(count, planes - first);
    VXKI_REQUIRE(page + count <= pages, VXK_ERR_FORMAT,
                 "the file is truncated: it describes %" PRId64 " pages, and has %" PRId64,
                 page + count, pages);
    *mapped += count;
    VXKI_REQUIRE(*mapped <= pages, VXK_ERR_FORMAT, "its OME-XML uses a page more than once");
    for (int64_t i = 0; i < count; i++)
        page_of_plane[first + i] = page + i;
done:
    return st;
}

static vxk_status map_planes(const xmlNode *root, const xmlNode *pixels, const vxki_stack *stack,
                             int64_t pages, int64_t **page_of_plane)
{
    vxk_status st;
    int64_t planes, mapped = 0;
    const char *own_id = attribute(root, "UUID", 0, "");
    xmlNode *run = find(pixels->children, "TiffData");
    bool spans_files = false;

    VXKI_TRY(vxki_stack_planes(stack, &planes));
    VXKI_REQUIRE(planes <= pages + MOST_PLANES_ELSEWHERE, VXK_ERR_FORMAT,
                 "its OME-XML describes %" PRId64 " planes, for %" PRId64 " pages", planes, pages);
    VXKI_NEW(*page_of_plane, planes);
    memset(*page_of_plane, 0xff, (size_t)planes * sizeof **page_of_plane);
    for (; !run && mapped < VXKI_MIN(planes, pages); mapped++)
        (*page_of_plane)[mapped] = mapped;
    for (; run; run = find(run->next, "TiffData")) {
        const xmlNode *file = find(run->children, "UUID");
        const char *id = file ? text_of(file->children) : NULL;
        if (own_id && id && strcmp(id, own_id) != 0)
            spans_files = true;
        else
            VXKI_TRY(map_run(run, stack, planes, pages, *page_of_plane, &mapped));
    }
    /* An acquisition that was stopped early still has whole volumes to read. */
    VXKI_REQUIRE(mapped >= stack->length[VXKI_SLICE],
                 spans_files ? VXK_ERR_UNSUPPORTED : VXK_ERR_FORMAT,
                 "it has %" PRId64 " planes of a volume of %" PRId64 "; %s", mapped,
                 stack->length[VXKI_SLICE],
                 spans_files ? "join the files of the set with `bfconvert`" : "it is truncated");
done:
    return st;
}

vxk_status vxki_parse_ome(const char *path, const char *description, int64_t pages, int64_t samples,
                          vxki_stack *stack, int64_t **page_of_plane)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    vxk_status st = vxki_import(&vxki_xml_library);
    if (st != VXK_OK)
        return st;
    pthread_once(&once, xmlInitParser);
    /* OME-TIFF is always UTF-8; naming it keeps libxml2 from printing about other encodings. */
    xmlDoc *document = xmlReadDoc((const xmlChar *)description, NULL, "UTF-8",
                                  XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING |
                                      XML_PARSE_IGNORE_ENC);
    xmlNode *root = document ? find(xmlDocGetRootElement(document), "OME") : NULL;
    xmlNode *image = root ? find(root->children, "Image") : NULL;
    const xmlNode *pixels = image ? find(image->children, "Pixels") : NULL;

    if (!pixels) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its OME-XML is damaged or in a companion file, so its pages are read as one "
                "stack without its axes or spacing",
                path);
        goto done;
    }
    if (find(image->next, "Image")) {
        vxk_log(VXK_LOG_WARNINGS, "%s has several series, and only the first is read", path);
        vxki_guard_images_left_unread();
    }
    if (strstr(description, "ModuloAlong"))
        vxk_log(VXK_LOG_WARNINGS,
                "%s folds further axes into its slices, frames or channels (OME's Modulo), and "
                "they stay folded",
                path);
    read_origin(root, pixels, stack->origin);
    VXKI_TRY(read_axes(pixels, samples, stack));
    VXKI_TRY(read_spacing(path, pixels, stack->spacing));
    VXKI_TRY(map_planes(root, pixels, stack, pages, page_of_plane));
done:
    xmlFreeDoc(document);
    return st;
}

#else

vxk_status vxki_parse_ome(const char *path, const char *description, int64_t pages, int64_t samples,
                          vxki_stack *stack, int64_t **page_of_plane)
{
    (void)path, (void)description, (void)pages, (void)samples, (void)stack, (void)page_of_plane;
    return vxki_fail_without("libxml2", "OME-TIFF");
}

#endif

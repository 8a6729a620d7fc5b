/* The OME-XML in a TIFF's description. */
#include "ome.h"

bool vxki_is_ome(const char *description)
{
    return strncmp(description, "ImageJ=", 7) != 0 && strstr(description, "OME") &&
           (strstr(description, "DimensionOrder") || strstr(description, "BinaryOnly"));
}

#ifdef VXKI_HAVE_XML
#include "imports/xml.h"
#include <pthread.h>
#include <search.h>

#include "io/guard.h"
#include "io/images/folder/choice.h"
#include "io/text.h"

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
    int64_t planes;
    const char *order = attribute(pixels, "DimensionOrder", 0, "");
    VXKI_REQUIRE(order && !strncmp(order, "XY", 2) && vxki_stack_set_order(stack, order + 2),
                 VXK_ERR_FORMAT, "its OME-XML needs a DimensionOrder such as XYZCT");
    for (int a = 0; a < 3; a++) {
        stack->length[a] = 1;
        VXKI_TRY(read_count(pixels, "Size", AXIS_LETTERS[a], &stack->length[a]));
    }
    const xmlNode *channel = find(pixels->children, "Channel");
    if (channel)
        VXKI_TRY(read_count(channel, "SamplesPerPixel", 0, &samples));
    stack->length[VXKI_CHANNEL] = VXKI_MAX(stack->length[VXKI_CHANNEL] / VXKI_MAX(samples, 1), 1);
    VXKI_TRY(vxki_stack_planes(stack, &planes));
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
    if (!plane || !creator || strcmp(creator, VXKI_OME_CREATOR) != 0)
        return;
    for (int a = 0; a < 3; a++) {
        const char *position = attribute(plane, "Position", "XYZ"[a], "");
        double value;
        if (position && vxki_parse_number(position, &value))
            origin[a] =
                value * vxki_millimetres_or_one(attribute(plane, "Position", "XYZ"[a], "Unit"));
    }
}

static void read_time_step(const xmlNode *pixels, vxki_stack *stack)
{
    const char *step = attribute(pixels, "TimeIncrement", 0, "");
    if (step && vxki_parse_number(step, &stack->time_step))
        stack->time_step *= vxki_header_seconds(attribute(pixels, "TimeIncrementUnit", 0, ""));
}

static xmlNode *root_of(const vxki_ome *ome)
{
    return ome->document ? find(xmlDocGetRootElement(ome->document), "OME") : NULL;
}

/* The first image with pixels, from `node` on among its siblings. */
static xmlNode *find_image(xmlNode *node)
{
    while ((node = find(node, "Image")) && !find(node->children, "Pixels"))
        node = node->next;
    return node;
}

static xmlNode *first_run_of(const xmlNode *image)
{
    return find(find(image->children, "Pixels")->children, "TiffData");
}

static vxk_status copy_attribute(const xmlNode *node, const char *name, char **copy)
{
    const char *text = node ? attribute(node, name, 0, "") : NULL;
    return text ? vxki_format_text(copy, "%s", text) : VXK_OK;
}

vxk_status vxki_ome_parse(const char *xml, vxki_ome *ome)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    vxk_status st;
    const bool is_own = !ome->document;

    VXKI_TRY(vxki_import(&vxki_xml_library));
    pthread_once(&once, xmlInitParser);
    xmlFreeDoc(ome->document);
    /* OME-TIFF is always UTF-8; naming it keeps libxml2 from printing about other encodings. */
    ome->document = xmlReadDoc((const xmlChar *)xml, NULL, "UTF-8",
                               XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING |
                                   XML_PARSE_IGNORE_ENC);
    const xmlNode *root = root_of(ome);
    ome->has_images = root && find_image(root->children);
    if (root && is_own) {
        VXKI_TRY(copy_attribute(root, "UUID", &ome->own_uuid));
        VXKI_TRY(copy_attribute(find(root->children, "BinaryOnly"), "MetadataFile",
                                &ome->metadata_file));
    }
done:
    return st;
}

/* Names are trusted only where there are no UUIDs, which survive renaming. */
static void read_file_of_run(const vxki_ome *ome, const char *path, const xmlNode *element,
                             vxki_ome_run *run)
{
    const xmlNode *reference = find(element->children, "UUID");
    const char *uuid = reference ? text_of(reference->children) : NULL;
    const char *file = reference ? attribute(reference, "FileName", 0, "") : NULL;
    const bool is_own = uuid && ome->own_uuid ? !strcmp(uuid, ome->own_uuid)
                                              : !file || !strcmp(file, vxki_base_name(path));
    const char *name = file ? file : uuid; /* A file without a name shows as missing. */
    run->uuid = is_own ? NULL : uuid;
    run->file = is_own ? NULL : name;
}

static vxk_status read_run(const xmlNode *element, const vxki_stack *stack, vxki_ome_run *run)
{
    vxk_status st;
    int64_t position[3] = {0};
    run->count = attribute(element, "IFD", 0, "") ? 1 : -1;
    VXKI_TRY(read_count(element, "IFD", 0, &run->first_page));
    VXKI_TRY(read_count(element, "PlaneCount", 0, &run->count));
    for (int a = 0; a < 3; a++) {
        VXKI_TRY(read_count(element, "First", AXIS_LETTERS[a], &position[a]));
        VXKI_REQUIRE(position[a] < stack->length[a], VXK_ERR_FORMAT,
                     "its OME-XML places a page outside the image, along %c", AXIS_LETTERS[a]);
    }
    run->first_plane = vxki_stack_page(stack, position);
done:
    return st;
}

static vxk_status read_runs(vxki_ome *ome, const char *path, const xmlNode *image,
                            const vxki_stack *stack)
{
    vxk_status st = VXK_OK;
    size_t count = 0;
    for (xmlNode *e = first_run_of(image); e; e = find(e->next, "TiffData"))
        count++;
    VXKI_REQUIRE(count || image == find_image(root_of(ome)->children), VXK_ERR_FORMAT,
                 "its OME-XML does not say which pages this series has");
    ome->run_count = VXKI_MAX(count, 1);
    VXKI_NEW(ome->runs, ome->run_count);
    vxki_ome_run *run = ome->runs;
    run->count = -1; /* Without any element, the pages are the planes. */
    for (xmlNode *e = first_run_of(image); e; e = find(e->next, "TiffData"), run++) {
        read_file_of_run(ome, path, e, run);
        VXKI_TRY(read_run(e, stack, run));
    }
done:
    return st;
}

static bool has_planes_here(const vxki_ome *ome, const char *path, const xmlNode *image)
{
    vxki_ome_run run = {0};
    for (xmlNode *e = first_run_of(image); e; e = find(e->next, "TiffData")) {
        read_file_of_run(ome, path, e, &run);
        if (!run.file)
            break;
    }
    return !run.file;
}

/* The images, which are named by their number from 0. */
typedef struct catalogue {
    const xmlNode **images;
    vxk_series_entry *entries;
    char (*names)[24];
    size_t count;
} catalogue;

static vxk_status list_images(const vxki_ome *ome, catalogue *c)
{
    vxk_status st = VXK_OK;
    xmlNode *first = find_image(root_of(ome)->children);
    size_t count = 0;
    for (xmlNode *image = first; image; image = find_image(image->next))
        count++;
    VXKI_REQUIRE(first, VXK_ERR_FORMAT, "its OME-XML describes no image");
    VXKI_NEW(c->images, count);
    VXKI_NEW(c->entries, count);
    VXKI_NEW(c->names, count);
    for (xmlNode *image = first; image; image = find_image(image->next), c->count++) {
        const xmlNode *pixels = find(image->children, "Pixels");
        const char *title = attribute(image, "Name", 0, "");
        vxk_series_entry *entry = &c->entries[c->count];
        snprintf(c->names[c->count], sizeof *c->names, "%zu", c->count);
        c->images[c->count] = image;
        *entry = (vxk_series_entry){c->names[c->count], title ? title : "", .planes = 1};
        for (int a = 0; a < 2; a++)
            VXKI_TRY(read_count(pixels, "Size", "XY"[a], &entry -> size[a]));
        for (int a = 0; a < 3; a++) {
            int64_t length = 1;
            VXKI_TRY(read_count(pixels, "Size", AXIS_LETTERS[a], &length));
            if (__builtin_mul_overflow(entry->planes, length, &entry->planes))
                entry->planes = INT64_MAX;
        }
    }
done:
    return st;
}

static void clear_catalogue(catalogue *c)
{
    free(c->images);
    free(c->entries);
    free(c->names);
}

vxk_status vxki_ome_list(const vxki_ome *ome, vxk_series_visitor visit, void *user)
{
    catalogue c = {0};
    const vxk_status st = list_images(ome, &c);
    for (size_t i = 0; st == VXK_OK && i < c.count; i++)
        visit(user, &c.entries[i]);
    clear_catalogue(&c);
    return st;
}

static size_t choose_by_default(const vxki_ome *ome, const char *path, const catalogue *c)
{
    size_t chosen = 0;
    while (chosen < c->count && !has_planes_here(ome, path, c->images[chosen]))
        chosen++;
    chosen = chosen < c->count ? chosen : 0;
    if (c->count > 1)
        vxk_log(VXK_LOG_WARNINGS,
                "%s has several series, and only series %zu of %zu is read; `voxkern info` lists "
                "them, and --series NAME chooses",
                path, chosen, c->count);
    return chosen;
}

static bool folds_axes(const xmlNode *node)
{
    for (; node; node = node->next)
        if (node->type == XML_ELEMENT_NODE &&
            (!strncmp((const char *)node->name, "ModuloAlong", 11) || folds_axes(node->children)))
            return true;
    return false;
}

vxk_status vxki_ome_choose(vxki_ome *ome, const char *path, const char *series, int64_t samples,
                           vxki_stack *stack)
{
    vxk_status st;
    catalogue c = {0};
    size_t chosen;

    VXKI_TRY(list_images(ome, &c));
    if (series)
        VXKI_TRY(vxki_choose_series(c.entries, c.count, series, &chosen));
    else
        chosen = choose_by_default(ome, path, &c);
    if (c.count > 1)
        vxki_guard_images_left_unread();
    if (folds_axes(root_of(ome)))
        vxk_log(VXK_LOG_WARNINGS,
                "%s folds further axes into its slices, frames or channels (OME's Modulo), and "
                "they stay folded",
                path);
    const xmlNode *pixels = find(c.images[chosen]->children, "Pixels");
    memcpy(ome->size, c.entries[chosen].size, sizeof ome->size);
    read_origin(root_of(ome), pixels, stack->origin);
    read_time_step(pixels, stack);
    VXKI_TRY(read_axes(pixels, samples, stack));
    VXKI_TRY(read_spacing(path, pixels, stack->spacing));
    VXKI_TRY(read_runs(ome, path, c.images[chosen], stack));
done:
    clear_catalogue(&c);
    return st;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void keep_name(void *name)
{
    (void)name; /* It is the document's. */
}

vxk_status vxki_ome_count_files(const vxki_ome *ome, size_t *count)
{
    vxk_status st = VXK_OK;
    void *names = NULL;
    *count = 0;
    for (xmlNode *image = find_image(root_of(ome)->children); image;
         image = find_image(image->next))
        for (xmlNode *e = first_run_of(image); e; e = find(e->next, "TiffData")) {
            const xmlNode *reference = find(e->children, "UUID");
            const char *name = reference ? attribute(reference, "FileName", 0, "") : NULL;
            if (!name || tfind(name, &names, compare_names))
                continue;
            VXKI_REQUIRE(tsearch(name, &names, compare_names), VXK_ERR_MEMORY,
                         "out of host memory");
            ++*count;
        }
done:
    tdestroy(names, keep_name);
    return st;
}

void vxki_ome_clear(vxki_ome *ome)
{
    if (ome->document)
        xmlFreeDoc(ome->document);
    free(ome->own_uuid);
    free(ome->metadata_file);
    free(ome->runs);
}

#else

vxk_status vxki_ome_parse(const char *xml, vxki_ome *ome)
{
    (void)xml, (void)ome;
    return vxki_fail_without("libxml2", "OME-TIFF");
}

vxk_status vxki_ome_choose(vxki_ome *ome, const char *path, const char *series, int64_t samples,
                           vxki_stack *stack)
{
    (void)series, (void)samples, (void)stack;
    return vxki_ome_parse(path, ome);
}

vxk_status vxki_ome_list(const vxki_ome *ome, vxk_series_visitor visit, void *user)
{
    (void)ome, (void)visit, (void)user;
    return vxki_ome_parse(NULL, NULL);
}

vxk_status vxki_ome_count_files(const vxki_ome *ome, size_t *count)
{
    (void)ome;
    *count = 0;
    return VXK_OK;
}

void vxki_ome_clear(vxki_ome *ome)
{
    (void)ome;
}

#endif

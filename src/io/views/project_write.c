/* Writes transforms into a BigStitcher project: a copy of the caller's, or a new one. */
#include "../output.h"
#include "common/linear.h"
#include "project.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef VXKI_HAVE_XML
/* A view that would move by less than this many of its project's units keeps its chain as it is. */
static const double NO_MOVE = 1e-6;

/* Remembers whether memory ran out, so that a tree can be built without a check at each step. */
typedef struct builder {
    bool failed;
} builder;

static xmlNode *add(builder *b, xmlNode *parent, const char *name, const char *text)
{
    xmlNode *element = vxki_xml_add(parent, name, text);
    b->failed = b->failed || !element;
    return element;
}

static xmlNode *with(builder *b, xmlNode *element, const char *attribute, const char *value)
{
    if (!element || !xmlNewProp(element, (const xmlChar *)attribute, (const xmlChar *)value))
        b->failed = true;
    return element;
}

static void add_numbers(builder *b, xmlNode *parent, const char *name, const double *values,
                        int count)
{
    char text[12 * sizeof(vxki_digits)], *end = text;
    for (int i = 0; i < count; i++) /* Adding 0 turns -0 into 0. */
        end += sprintf(end, "%s%s", i ? " " : "", vxki_exact(values[i] + 0.0).text);
    add(b, parent, name, text);
}

static vxki_digits whole(int64_t number)
{
    vxki_digits digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64, number);
    return digits;
}

/* The head of a chain acts last. */
static void add_to_chain(builder *b, xmlNode *registration, const char *name,
                         const vxk_transform *transform)
{
    xmlNode *head = registration ? xmlFirstElementChild(registration) : NULL;
    xmlNode *link = with(b, add(b, registration, "ViewTransform", NULL), "type", "affine");
    double rows[12];
    memcpy(rows, transform->m, sizeof rows);
    add(b, link, "Name", name);
    add_numbers(b, link, "affine", rows, 12);
    if (head && link)
        xmlAddPrevSibling(head, link);
}

static void drop(xmlNode *element)
{
    xmlUnlinkNode(element);
    xmlFreeNode(element);
}

/* The folder of `path` from the root, with a slash at its end. */
static vxk_status full_folder(const char *path, char **folder)
{
    const vxk_status st = vxki_full_path(path, folder);
    if (st == VXK_OK)
        (*folder)[vxki_base_name(*folder) - *folder] = 0;
    return st;
}

/* A new project */

static vxk_status add_file(builder *b, xmlNode *files, const vxki_view_set *set, size_t v)
{
    vxk_status st;
    const vxk_view_file *view = &set->views[v];
    char *folder = NULL, *file = NULL;
    VXKI_TRY(full_folder(set->path, &folder));
    VXKI_TRY(vxki_full_path(view->path, &file));
    const bool is_inside = !strncmp(file, folder, strlen(folder));
    const char *listed = is_inside ? file + strlen(folder) : file;
    bool has_controls = false;
    for (const char *letter = file; *letter; letter++)
        has_controls = has_controls || (unsigned char)*letter < ' ';
    VXKI_REQUIRE(!has_controls && xmlCheckUTF8((const xmlChar *)file), VXK_ERR_ARG,
                 "XML cannot hold the path %s, which is not plain UTF-8 text", view->path);
    xmlNode *mapping =
        with(b, add(b, files, "FileMapping", NULL), "view_setup", whole((int64_t)v).text);
    with(b, mapping, "timepoint", whole(set->opts.timepoint).text);
    with(b, mapping, "series", "0");
    with(b, mapping, "channel", whole(view->channel).text);
    with(b, add(b, mapping, "file", listed), "type", is_inside ? "relative" : "absolute");
done:
    free(file);
    free(folder);
    return st;
}

static const struct {
    const char *name, *element;
    bool tells_views_apart;
} ATTRIBUTES[] = {{"illumination", "Illumination", false},
                  {"channel", "Channel", false},
                  {"tile", "Tile", false},
                  {"angle", "Angle", true}};

static double voxel_length(const vxk_view_file *view, int axis)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&view->desc.geometry);
    return view->spacing[axis] > 0 ? view->spacing[axis] : vxki_column_length(&to_world, axis);
}

static void add_setup(builder *b, xmlNode *setups, const vxki_view_set *set, size_t v)
{
    const vxk_image_desc *desc = &set->views[v].desc;
    double size[3], microns[3];
    for (int a = 0; a < 3; a++) {
        size[a] = (double)VXKI_MAX(desc->size[a], 1);
        microns[a] = 1000 * voxel_length(&set->views[v], a);
    }
    xmlNode *setup = add(b, setups, "ViewSetup", NULL);
    add(b, setup, "id", whole((int64_t)v).text);
    add(b, setup, "name", set->names[v].unique);
    add_numbers(b, setup, "size", size, 3);
    xmlNode *voxel = add(b, setup, "voxelSize", NULL);
    add(b, voxel, "unit", "\xc2\xb5m");
    add_numbers(b, voxel, "size", microns, 3);
    xmlNode *attributes = add(b, setup, "attributes", NULL);
    for (size_t i = 0; i < VXKI_COUNT(ATTRIBUTES); i++)
        add(b, attributes, ATTRIBUTES[i].name,
            whole(ATTRIBUTES[i].tells_views_apart ? (int64_t)v : 0).text);
}

static void add_attribute_lists(builder *b, xmlNode *setups, size_t views)
{
    for (size_t i = 0; i < VXKI_COUNT(ATTRIBUTES); i++) {
        xmlNode *list = with(b, add(b, setups, "Attributes", NULL), "name", ATTRIBUTES[i].name);
        for (int64_t id = 0; id < (ATTRIBUTES[i].tells_views_apart ? (int64_t)views : 1); id++) {
            xmlNode *entry = add(b, list, ATTRIBUTES[i].element, NULL);
            add(b, entry, "id", whole(id).text);
            add(b, entry, "name", whole(id).text);
        }
    }
}

/* As in Fiji, the world's unit is the finest step of any view. */
static void add_calibrations(builder *b, xmlNode *list, const vxki_view_set *set)
{
    double finest = INFINITY;
    for (size_t i = 0; i < 3 * set->count; i++)
        finest = fmin(finest, voxel_length(&set->views[i / 3], (int)(i % 3)));
    for (size_t v = 0; v < set->count; v++) {
        vxk_transform calibration = {0};
        for (int a = 0; a < 3; a++)
            calibration.m[a][a] = voxel_length(&set->views[v], a) / finest;
        xmlNode *registration = add(b, list, "ViewRegistration", NULL);
        with(b, registration, "timepoint", whole(set->opts.timepoint).text);
        with(b, registration, "setup", whole((int64_t)v).text);
        add_to_chain(b, registration, "calibration", &calibration);
    }
}

static vxk_status start_project(const vxki_view_set *given, vxki_project *project)
{
    static const char *const empty_lists[] = {"ViewInterestPoints", "BoundingBoxes",
                                              "PointSpreadFunctions", "StitchingResults",
                                              "IntensityAdjustments"};
    vxk_status st;
    builder b = {0};
    vxki_view_set set = *given;
    set.opts.timepoint = set.opts.timepoint_chosen ? set.opts.timepoint : 0;
    VXKI_TRY(vxki_xml_parse("<SpimData version='0.2'/>", 0, &project->document));
    xmlNode *root = xmlDocGetRootElement(project->document);
    with(&b, add(&b, root, "BasePath", "."), "type", "relative");
    xmlNode *sequence = add(&b, root, "SequenceDescription", NULL);
    xmlNode *loader = add(&b, sequence, "ImageLoader", NULL);
    with(&b, loader, "format", "spimreconstruction.filemap2");
    add(&b, loader, "ZGrouped", "false");
    xmlNode *files = add(&b, loader, "files", NULL),
            *setups = add(&b, sequence, "ViewSetups", NULL);
    for (size_t v = 0; v < set.count; v++) {
        VXKI_TRY(add_file(&b, files, &set, v));
        add_setup(&b, setups, &set, v);
    }
    add_attribute_lists(&b, setups, set.count);
    xmlNode *timepoints = with(&b, add(&b, sequence, "Timepoints", NULL), "type", "pattern");
    add(&b, timepoints, "integerpattern", whole(set.opts.timepoint).text);
    add(&b, sequence, "MissingViews", NULL);
    add_calibrations(&b, add(&b, root, "ViewRegistrations", NULL), &set);
    for (size_t i = 0; i < VXKI_COUNT(empty_lists); i++)
        add(&b, root, empty_lists[i], NULL);
    VXKI_REQUIRE(!b.failed, VXK_ERR_MEMORY, "out of host memory");
    st = vxki_project_find_views(set.path, &set, project);
done:
    return vxki_name_file(st, "write", set.path);
}

/* Changes to a project */

/* A copy in another folder must still find its images. */
static vxk_status keep_base_path(builder *b, const vxki_view_set *set, xmlNode *root)
{
    vxk_status st;
    char *from = NULL, *to = NULL, *base = NULL;
    xmlNode *old = vxki_project_child(root, "BasePath");
    VXKI_TRY(full_folder(set->opts.project, &from));
    VXKI_TRY(full_folder(set->path, &to));
    if (!strcmp(from, to) || !strcmp(vxki_project_attribute(old, "type"), "absolute"))
        goto done;
    VXKI_TRY(vxki_sibling_path(from, vxki_project_text(old), &base));
    xmlNode *head = xmlFirstElementChild(root);
    xmlNode *element = with(b, add(b, root, "BasePath", base), "type", "absolute");
    if (element)
        xmlAddPrevSibling(head, element);
    if (old)
        drop(old);
done:
    free(base);
    free(to);
    free(from);
    return st;
}

static void list_as_missing(builder *b, const vxki_project *project, const xmlNode *registration)
{
    xmlNode *list = vxki_project_child(project->sequence, "MissingViews");
    if (!list)
        list = add(b, project->sequence, "MissingViews", NULL);
    xmlNode *entry = add(b, list, "MissingView", NULL);
    with(b, entry, "timepoint", vxki_project_attribute(registration, "timepoint"));
    with(b, entry, "setup", vxki_project_attribute(registration, "setup"));
}

static bool moves_view(const vxk_transform *correction, const vxki_project_view *view,
                       const vxk_image_desc *desc)
{
    const vxk_transform to_own = vxk_geometry_to_transform(&desc->geometry);
    const vxk_transform to_project = vxki_compose(&view->to_project, &to_own);
    for (int corner = 0; corner < 8; corner++) {
        double before[3], after[3];
        for (int a = 0; a < 3; a++)
            before[a] = corner >> a & 1 ? (double)VXKI_MAX(desc->size[a], 1) : 0;
        vxki_map_point(&to_project, before, before);
        vxki_map_point(correction, before, after);
        if (hypot(after[0] - before[0], hypot(after[1] - before[1], after[2] - before[2])) >
            NO_MOVE)
            return true;
    }
    return false;
}

/* The first view stays where the project has it, and the others are placed around it. */
static vxk_status move_views(builder *b, const vxki_view_set *set, const vxki_project *project,
                             const vxk_transform *transforms, const int32_t *placed)
{
    vxk_status st = VXK_OK;
    const vxk_transform common_to_project = vxki_compose(&project->views->to_project, transforms);
    for (size_t v = 0; v < set->count; v++) {
        const vxki_project_view *view = &project->views[v];
        if (placed && !placed[v]) {
            if (!view->missing)
                list_as_missing(b, project, view->registration);
            continue;
        }
        if (view->missing)
            drop(view->missing);
        vxk_transform correction = vxki_compose(&view->to_project, &transforms[v]);
        VXKI_TRY(vxk_transform_invert(&correction, &correction));
        correction = vxki_compose(&common_to_project, &correction);
        if (moves_view(&correction, view, &set->views[v].desc))
            add_to_chain(b, view->registration, "voxkern", &correction);
    }
done:
    return st;
}

vxk_status vxki_write_bigstitcher(const vxki_view_set *set, const vxk_transform *transforms,
                                  const int32_t *placed)
{
    vxk_status st;
    vxki_project project = {0};
    builder b = {0};
    const char *original = set->opts.project;
    VXKI_TRY(vxk_check_output(set->path));
    VXKI_TRY(original ? vxki_project_read(original, set, &project) : start_project(set, &project));
    if (!transforms)
        goto done;
    if (original)
        VXKI_TRY(keep_base_path(&b, set, project.root));
    VXKI_TRY(move_views(&b, set, &project, transforms, placed));
    VXKI_TRY(vxki_xml_write(set->path, b.failed ? NULL : project.document));
    if (project.setup_count > set->count)
        vxk_log(VXK_LOG_WARNINGS,
                "%zu of the %zu setups in %s are not among the views, and keep their old places",
                project.setup_count - set->count, project.setup_count, set->path);
done:
    vxki_project_release(&project);
    return st;
}
#else
vxk_status vxki_write_bigstitcher(const vxki_view_set *set, const vxk_transform *transforms,
                                  const int32_t *placed)
{
    (void)transforms, (void)placed;
    return vxki_name_file(vxki_fail_without("libxml2", "BigStitcher's XML"), "write", set->path);
}
#endif

/* Finds views in a BigStitcher project, and composes their chains. */
#include "project.h"
#include "../text.h"
#include "common/linear.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef VXKI_HAVE_XML
static xmlNode *first_named(xmlNode *element, const char *name)
{
    while (element && !vxki_xml_is_named(element, name))
        element = xmlNextElementSibling(element);
    return element;
}

xmlNode *vxki_project_child(xmlNode *parent, const char *name)
{
    return first_named(parent ? xmlFirstElementChild(parent) : NULL, name);
}

xmlNode *vxki_project_next(xmlNode *element)
{
    return first_named(xmlNextElementSibling(element), (const char *)element->name);
}

static const char *first_text(const xmlNode *node)
{
    return node && node->type == XML_TEXT_NODE ? (const char *)node->content : "";
}

const char *vxki_project_text(const xmlNode *element)
{
    return element ? first_text(element->children) : "";
}

const char *vxki_project_attribute(const xmlNode *element, const char *name)
{
    for (const xmlAttr *a = element ? element->properties : NULL; a; a = a->next)
        if (!strcmp((const char *)a->name, name))
            return first_text(a->children);
    return "";
}

/* -1 if it is none. */
static int64_t parse_id(const char *text)
{
    char *end;
    const long long id = strtoll(text, &end, 10);
    return end == text || end[strspn(end, " \t\n")] || id < 0 ? -1 : id;
}

static int64_t id_in(const xmlNode *element, const char *attribute)
{
    return parse_id(vxki_project_attribute(element, attribute));
}

/* Without the white space around it. */
static void copy_text(const xmlNode *element, char *copy, size_t size)
{
    snprintf(copy, size, "%s", vxki_project_text(element));
    const char *trimmed = vxki_trim(copy);
    memmove(copy, trimmed, strlen(trimmed) + 1);
}

typedef struct setup {
    xmlNode *element;
    int64_t id;
    char name[2 * (NAME_MAX + 1)];
    char file[1024]; /* As the image loader has it, or empty. */
    int64_t channel; /* In that file. */
} setup;

typedef struct lookup {
    const char *path;
    const vxki_view_set *set;
    vxki_project *project;
    int64_t timepoint;
    setup *setups;
} lookup;

static vxk_status choose_timepoint(lookup *s)
{
    vxk_status st = VXK_OK;
    const vxk_view_files_opts *opts = &s->set->opts;
    int64_t least = INT64_MAX, most = -1;
    bool has_chosen = false;
    for (xmlNode *r = vxki_project_child(vxki_project_child(s->project->root, "ViewRegistrations"),
                                         "ViewRegistration");
         r; r = vxki_project_next(r)) {
        const int64_t timepoint = id_in(r, "timepoint");
        VXKI_REQUIRE(timepoint >= 0 && id_in(r, "setup") >= 0, VXK_ERR_FORMAT,
                     "the ViewRegistration on line %ld needs a timepoint and a setup, as whole "
                     "numbers",
                     xmlGetLineNo(r));
        least = VXKI_MIN(least, timepoint);
        most = VXKI_MAX(most, timepoint);
        has_chosen = has_chosen || timepoint == opts->timepoint;
    }
    VXKI_REQUIRE(most >= 0, VXK_ERR_FORMAT, "it has no ViewRegistration");
    VXKI_REQUIRE(opts->timepoint_chosen || least == most, VXK_ERR_ARG,
                 "it has timepoints from %" PRId64 " to %" PRId64 "; choose a timepoint", least,
                 most);
    VXKI_REQUIRE(!opts->timepoint_chosen || has_chosen, VXK_ERR_ARG,
                 "it has no timepoint %" PRId64 "; they run from %" PRId64 " to %" PRId64,
                 opts->timepoint, least, most);
    s->timepoint = opts->timepoint_chosen ? opts->timepoint : least;
done:
    return st;
}

/* Loaders of files and of OME-Zarr list a path for each view. Those of HDF5 and N5 do not. */
static void find_file(const lookup *s, setup *entry)
{
    xmlNode *loader = vxki_project_child(s->project->sequence, "ImageLoader");
    for (xmlNode *mapping = vxki_project_child(vxki_project_child(loader, "files"), "FileMapping");
         mapping; mapping = vxki_project_next(mapping))
        if (id_in(mapping, "view_setup") == entry->id &&
            id_in(mapping, "timepoint") == s->timepoint) {
            copy_text(vxki_project_child(mapping, "file"), entry->file, sizeof entry->file);
            entry->channel = id_in(mapping, "channel");
        }
    for (xmlNode *group = vxki_project_child(vxki_project_child(loader, "zgroups"), "zgroup");
         group; group = vxki_project_next(group))
        if (id_in(group, "setup") == entry->id &&
            VXKI_MAX(id_in(group, "timepoint"), id_in(group, "tp")) == s->timepoint) {
            copy_text(vxki_project_child(group, "path"), entry->file, sizeof entry->file);
            if (!*entry->file)
                snprintf(entry->file, sizeof entry->file, "%s",
                         vxki_project_attribute(group, "path"));
        }
    for (char *slash = entry->file; (slash = strchr(slash, '\\'));)
        *slash = '/';
}

static vxk_status list_setups(lookup *s)
{
    vxk_status st = VXK_OK;
    xmlNode *list = vxki_project_child(s->project->sequence, "ViewSetups");
    VXKI_REQUIRE(vxki_project_child(list, "ViewSetup"), VXK_ERR_FORMAT, "it has no ViewSetup");
    VXKI_NEW(s->setups, xmlChildElementCount(list));
    for (xmlNode *element = vxki_project_child(list, "ViewSetup"); element;
         element = vxki_project_next(element)) {
        setup *added = &s->setups[s->project->setup_count++];
        added->element = element;
        added->id = parse_id(vxki_project_text(vxki_project_child(element, "id")));
        VXKI_REQUIRE(added->id >= 0, VXK_ERR_FORMAT,
                     "the ViewSetup on line %ld needs an id, as a whole number",
                     xmlGetLineNo(element));
        for (const setup *other = s->setups; other < added; other++)
            VXKI_REQUIRE(other->id != added->id, VXK_ERR_FORMAT,
                         "the ViewSetup on line %ld repeats the id %" PRId64, xmlGetLineNo(element),
                         added->id);
        copy_text(vxki_project_child(element, "name"), added->name, sizeof added->name);
        find_file(s, added);
    }
done:
    return st;
}

/* 0 if nothing links the two. A file counts for more than a name, and its folders for most. */
static int likeness(const setup *entry, const vxk_view_file *view, const char *full_path,
                    const vxki_view_name *name)
{
    char stem[NAME_MAX + 1];
    vxki_view_stem(entry->file, stem);
    const bool has_name = !strcmp(entry->name, name->unique);
    if (strcmp(stem, name->stem) != 0) {
        vxki_view_stem(entry->name, stem);
        return has_name || !strcmp(stem, name->stem);
    }
    return 2 + has_name + 2 * (entry->channel == view->channel) +
           4 * vxki_shared_folders(entry->file, full_path);
}

/* Leaves `*found` NULL if no setup is like the view. */
static vxk_status find_setup(const lookup *s, size_t v, const setup **found)
{
    vxk_status st;
    const vxk_view_file *view = &s->set->views[v];
    const setup *tied = NULL;
    char *full_path = NULL;
    int best = 0;
    VXKI_TRY(vxki_full_path(view->path, &full_path));
    for (const setup *entry = s->setups; entry < s->setups + s->project->setup_count; entry++) {
        const int score = likeness(entry, view, full_path, &s->set->names[v]);
        if (score > best) {
            best = score;
            *found = entry;
            tied = NULL;
        } else if (score && score == best) {
            tied = entry;
        }
    }
    VXKI_REQUIRE(!tied, VXK_ERR_ARG, "the view %s could be its setup %" PRId64 " or %" PRId64,
                 view->path, (*found)->id, tied->id);
done:
    free(full_path);
    return st;
}

static vxk_status pair_views(const lookup *s, const setup **chosen)
{
    vxk_status st = VXK_OK;
    const size_t count = s->set->count;
    size_t named = 0;
    for (size_t v = 0; v < count; v++) {
        VXKI_TRY(find_setup(s, v, &chosen[v]));
        named += chosen[v] != NULL;
    }
    const bool in_order = !named && count == s->project->setup_count;
    if (in_order)
        vxk_log(VXK_LOG_WARNINGS,
                "%s names none of the views, so they are taken for its %zu setups in order",
                s->path, count);
    for (size_t v = 0; v < count; v++) {
        if (in_order)
            chosen[v] = &s->setups[v];
        VXKI_REQUIRE(chosen[v], VXK_ERR_ARG,
                     "none of its %zu setups has the file or name %s; the first is called '%.80s'",
                     s->project->setup_count, s->set->names[v].stem, s->setups->name);
        for (size_t other = 0; other < v; other++)
            VXKI_REQUIRE(chosen[other] != chosen[v], VXK_ERR_ARG,
                         "the views %s and %s are both its setup %" PRId64,
                         s->set->views[other].path, s->set->views[v].path, chosen[v]->id);
    }
done:
    return st;
}

/* From the voxels of the view to those of its setup, of which it may be a binned copy. */
static vxk_status find_binning(const lookup *s, const setup *entry, const vxk_view_file *view,
                               vxk_transform *binning)
{
    vxk_status st = VXK_OK;
    const xmlNode *element = vxki_project_child(entry->element, "size");
    const int64_t *own = view->desc.size;
    double size[3];
    bool is_binned = false;
    *binning = vxk_transform_identity();
    if (!element)
        return VXK_OK;
    VXKI_TRY(vxki_xml_numbers(element, 3, size));
    for (int a = 0; a < 3; a++) {
        const double length = (double)VXKI_MAX(own[a], 1), factor = round(size[a] / length);
        VXKI_REQUIRE(factor >= 1 && fabs(size[a] / factor - length) < 1, VXK_ERR_ARG,
                     "its setup %" PRId64 " has %g x %g x %g voxels, but %s has %" PRId64
                     " x %" PRId64 " x %" PRId64,
                     entry->id, size[0], size[1], size[2], view->path, own[0], own[1], own[2]);
        binning->m[a][a] = factor;
        binning->m[a][3] = (factor - 1) / 2;
        is_binned = is_binned || factor > 1;
    }
    if (is_binned)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is taken for the setup %" PRId64 " of %s, binned by %g x %g x %g", view->path,
                entry->id, s->path, binning->m[0][0], binning->m[1][1], binning->m[2][2]);
done:
    return st;
}

static vxk_status read_spacing(const lookup *s, const setup *entry, const vxk_transform *binning,
                               double spacing[3])
{
    vxk_status st = VXK_OK;
    xmlNode *voxel = vxki_project_child(entry->element, "voxelSize");
    const xmlNode *size = vxki_project_child(voxel, "size");
    char unit[32];
    if (!size)
        return VXK_OK;
    copy_text(vxki_project_child(voxel, "unit"), unit, sizeof unit);
    VXKI_TRY(vxki_xml_numbers(size, 3, spacing));
    double millimetres = vxki_unit_millimetres(unit);
    if (millimetres == 0) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the unit '%s' is no length, so voxel sizes are taken for micrometres", s->path,
                unit);
        millimetres = vxki_unit_millimetres("um");
    }
    for (int a = 0; a < 3; a++) {
        VXKI_REQUIRE(spacing[a] > 0, VXK_ERR_FORMAT, "the voxel size on line %ld is not positive",
                     xmlGetLineNo(size));
        spacing[a] *= binning->m[a][a] * millimetres;
    }
done:
    return st;
}

/* The last listed acts first. */
static vxk_status read_chain(xmlNode *registration, vxk_transform *chain)
{
    vxk_status st = VXK_OK;
    *chain = vxk_transform_identity();
    for (xmlNode *e = xmlFirstElementChild(registration); e; e = xmlNextElementSibling(e)) {
        const xmlNode *numbers = vxki_project_child(e, "affine");
        double rows[12];
        vxk_transform link;
        VXKI_REQUIRE(vxki_xml_is_named(e, "ViewTransform") && numbers, VXK_ERR_UNSUPPORTED,
                     "the %.40s on line %ld is no affine ViewTransform", e->name, xmlGetLineNo(e));
        VXKI_TRY(vxki_xml_numbers(numbers, VXKI_COUNT(rows), rows));
        memcpy(link.m, rows, sizeof rows);
        *chain = vxki_compose(chain, &link);
    }
    vxk_transform inverse;
    VXKI_REQUIRE(vxk_transform_invert(chain, &inverse) == VXK_OK, VXK_ERR_FORMAT,
                 "the ViewRegistration on line %ld has no inverse: %s", xmlGetLineNo(registration),
                 vxk_last_error());
done:
    return st;
}

/* The one element that is about this setup at the chosen timepoint, or NULL. */
static vxk_status find_entry(const lookup *s, xmlNode *list, const char *name, int64_t id,
                             xmlNode **found)
{
    vxk_status st = VXK_OK;
    for (xmlNode *element = vxki_project_child(list, name); element;
         element = vxki_project_next(element))
        if (id_in(element, "setup") == id && id_in(element, "timepoint") == s->timepoint) {
            VXKI_REQUIRE(!*found, VXK_ERR_FORMAT, "the %s on line %ld repeats that on line %ld",
                         name, xmlGetLineNo(element), xmlGetLineNo(*found));
            *found = element;
        }
done:
    return st;
}

static vxk_status read_view(const lookup *s, const setup *entry, const vxk_view_file *file,
                            vxki_project_view *view)
{
    vxk_status st;
    vxk_transform binning, chain, to_index = vxk_geometry_to_transform(&file->desc.geometry);
    VXKI_TRY(find_entry(s, vxki_project_child(s->project->root, "ViewRegistrations"),
                        "ViewRegistration", entry->id, &view->registration));
    VXKI_TRY(find_entry(s, vxki_project_child(s->project->sequence, "MissingViews"), "MissingView",
                        entry->id, &view->missing));
    VXKI_REQUIRE(view->registration, VXK_ERR_FORMAT,
                 "its setup %" PRId64 " has no ViewRegistration at timepoint %" PRId64, entry->id,
                 s->timepoint);
    VXKI_TRY(find_binning(s, entry, file, &binning));
    VXKI_TRY(read_spacing(s, entry, &binning, view->spacing));
    VXKI_TRY(read_chain(view->registration, &chain));
    VXKI_TRY(vxk_transform_invert(&to_index, &to_index));
    to_index = vxki_compose(&binning, &to_index);
    view->to_project = vxki_compose(&chain, &to_index);
done:
    return st;
}

vxk_status vxki_project_find_views(const char *path, const vxki_view_set *set,
                                   vxki_project *project)
{
    vxk_status st;
    lookup s = {.path = path, .set = set, .project = project};
    const setup **chosen = NULL;
    project->root = xmlDocGetRootElement(project->document);
    VXKI_REQUIRE(vxki_xml_is_named(project->root, "SpimData"), VXK_ERR_FORMAT,
                 "its root element is %.40s, not BigStitcher's SpimData", project->root->name);
    project->sequence = vxki_project_child(project->root, "SequenceDescription");
    VXKI_TRY(choose_timepoint(&s));
    VXKI_TRY(list_setups(&s));
    VXKI_NEW(chosen, set->count);
    VXKI_NEW(project->views, set->count);
    VXKI_TRY(pair_views(&s, chosen));
    for (size_t v = 0; v < set->count; v++)
        VXKI_TRY(read_view(&s, chosen[v], &set->views[v], &project->views[v]));
done:
    free(chosen);
    free(s.setups);
    return st;
}

vxk_status vxki_project_read(const char *path, const vxki_view_set *set, vxki_project *project)
{
    vxk_status st;
    char *text = NULL;
    VXKI_TRY(vxki_read_text(path, &text));
    /* Without the file's own indentation, new elements get theirs too. */
    VXKI_TRY(vxki_xml_parse(text, XML_PARSE_NOBLANKS, &project->document));
    st = vxki_project_find_views(path, set, project);
done:
    free(text);
    return vxki_name_file(st, "read", path);
}

void vxki_project_release(vxki_project *project)
{
    if (project->document)
        xmlFreeDoc(project->document);
    free(project->views);
}

vxk_status vxki_read_bigstitcher(const vxki_view_set *set, vxk_transform *transforms,
                                 int32_t *placed, double *spacings)
{
    vxk_status st;
    vxki_project project = {0};
    VXKI_TRY(vxki_project_read(set->path, set, &project));
    for (size_t v = 0; v < set->count; v++) {
        const vxki_project_view *view = &project.views[v];
        if (spacings) {
            memcpy(spacings + 3 * v, view->spacing, sizeof view->spacing);
            continue;
        }
        VXKI_REQUIRE(placed || !view->missing, VXK_ERR_DATA,
                     "the view %s has no transform, since %s lists it as missing; align it, or "
                     "leave it out",
                     set->views[v].path, set->path);
        if (placed)
            placed[v] = !view->missing;
        vxk_transform to_own;
        VXKI_TRY(
            vxki_name_file(vxk_transform_invert(&view->to_project, &to_own), "read", set->path));
        transforms[v] = v && !view->missing ? vxki_compose(&to_own, &project.views[0].to_project)
                                            : vxk_transform_identity();
    }
done:
    vxki_project_release(&project);
    return st;
}
#else
vxk_status vxki_read_bigstitcher(const vxki_view_set *set, vxk_transform *transforms,
                                 int32_t *placed, double *spacings)
{
    (void)transforms, (void)placed, (void)spacings;
    return vxki_name_file(vxki_fail_without("libxml2", "BigStitcher's XML"), "read", set->path);
}
#endif

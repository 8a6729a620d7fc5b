/* Finds the planes of an OME-TIFF image, in the file that was opened and in the others of its set.
 */
#include "ome.h"

#ifdef VXKI_HAVE_TIFF
#include <unistd.h>

#include "io/guard.h"
#include "io/parallel.h"
#include "io/text.h"

/* The map of planes to pages is refused before it can outgrow the files by much. */
enum {
    MOST_MISSING_PLANES = 1 << 22
};

/* A TIFF that is open only for its first description, or its pages. */
typedef struct visit {
    vxk_reader reader;
    vxki_tiff_state state;
    const char *description;
} visit;

static vxk_status begin_visit(visit *v, const char *path)
{
    *v = (visit){.reader.path = (char *)path, .description = ""};
    const vxk_status st = vxki_tiff_open_file(&v->reader, &v->state, path);
    if (st == VXK_OK)
        TIFFGetField(v->state.file.tiff, TIFFTAG_IMAGEDESCRIPTION, &v->description);
    return st;
}

static void end_visit(visit *v)
{
    vxki_tiff_close(&v->state);
    vxki_file_close(v->reader.raw.input);
}

static vxk_status blame(const char *path, vxk_status st)
{
    if (st != VXK_OK)
        vxk_set_error("%s, of its set: %s", vxki_base_name(path), vxk_last_error());
    return st;
}

/* Parses a description, and the file that it may defer to: a companion, or the set's first TIFF. */
static vxk_status load_metadata(const char *path, const char *description, vxki_ome *ome)
{
    vxk_status st;
    char *other = NULL, *text = NULL;
    visit v = {0};

    VXKI_TRY(vxki_ome_parse(description, ome));
    if (ome->has_images || !ome->metadata_file)
        return VXK_OK;
    VXKI_TRY(vxki_sibling_path(path, ome->metadata_file, &other));
    if (access(other, F_OK) != 0)
        goto done;
    if (vxki_match_suffix(other, vxki_tiff.suffixes))
        VXKI_TRY(blame(other, begin_visit(&v, other)));
    else
        VXKI_TRY(blame(other, vxki_read_text(other, &text)));
    VXKI_TRY(vxki_ome_parse(text ? text : v.description, ome));
done:
    end_visit(&v);
    free(text);
    free(other);
    return st;
}

static vxk_status load_metadata_of(const char *path, vxki_ome *ome)
{
    visit v;
    vxk_status st = begin_visit(&v, path);
    if (st == VXK_OK && vxki_is_ome(v.description))
        st = load_metadata(path, v.description, ome);
    end_visit(&v);
    return st;
}

vxk_status vxki_tiff_list(const char *path, vxk_series_visitor visitor, void *user)
{
    vxki_ome ome = {0};
    vxk_status st = load_metadata_of(path, &ome);
    if (st == VXK_OK && ome.has_images)
        st = vxki_ome_list(&ome, visitor, user);
    vxki_ome_clear(&ome);
    return st;
}

size_t vxki_ome_set_size(const char *path)
{
    vxki_ome ome = {0};
    size_t count = 0;
    /* Whatever fails here fails again, with a message, when the file is read. */
    if (vxki_match_suffix(path, vxki_tiff.suffixes) && vxki_import(&vxki_tiff_library) == VXK_OK &&
        load_metadata_of(path, &ome) == VXK_OK && ome.has_images)
        vxki_ome_count_files(&ome, &count);
    vxki_ome_clear(&ome);
    return count;
}

/* The runs that lie in one file, and what that file turned out to hold. */
typedef struct member {
    const vxki_ome_run *runs;
    size_t run_count;
    const char *path;
    bool is_absent;
    uint64_t *directories;
    int64_t pages;
} member;

/* Whether the XML's root has a UUID, and not this one. */
static bool has_other_uuid(const char *description, const char *uuid)
{
    const char *root = strstr(description, "<OME "), *end = root ? strchr(root, '>') : NULL;
    const char *own = end ? memmem(root, (size_t)(end - root), " UUID=\"", 7) : NULL;
    return own && uuid &&
           (strncmp(own + 7, uuid, strlen(uuid)) != 0 || own[7 + strlen(uuid)] != '"');
}

static vxk_status list_member(void *user, int64_t index, int worker)
{
    (void)worker;
    vxk_status st;
    member *m = (member *)user + index;
    visit v;
    int64_t alike = 0;

    if (m->is_absent || m->directories)
        return VXK_OK;
    VXKI_TRY(begin_visit(&v, m->path));
    VXKI_REQUIRE(!has_other_uuid(v.description, m->runs->uuid), VXK_ERR_FORMAT,
                 "its UUID is not the one that the set expects, so it was renamed or replaced");
    VXKI_TRY(vxki_tiff_list_pages(&v.reader, &v.state, /*all=*/true, &alike));
    m->directories = v.state.directories;
    m->pages = v.state.pages;
    v.state.directories = NULL;
done:
    end_visit(&v);
    return blame(m->path, st);
}

/* The file that was opened comes first. */
static int compare_files(const void *first, const void *second)
{
    const vxki_ome_run *a = first, *b = second;
    return a->file && b->file ? strcmp(a->file, b->file) : (a->file != NULL) - (b->file != NULL);
}

static vxk_status absolute_sibling(const char *path, const char *name, char **sibling)
{
    char *relative = NULL;
    const vxk_status st = vxki_sibling_path(path, name, &relative);
    *sibling = st == VXK_OK ? realpath(relative, NULL) : NULL;
    if (*sibling)
        free(relative);
    else
        *sibling = relative;
    return st;
}

/* Member 0 is the file that was opened, even if the image has no planes there. */
static vxk_status find_members(const vxk_reader *reader, vxki_tiff_state *s, vxki_ome *ome,
                               member *members)
{
    vxk_status st = VXK_OK;
    qsort(ome->runs, ome->run_count, sizeof *ome->runs, compare_files);
    members[0] = (member){
        .runs = ome->runs, .path = s->paths[0], .directories = s->directories, .pages = s->pages};
    s->directories = NULL;
    for (const vxki_ome_run *run = ome->runs; run < ome->runs + ome->run_count; run++) {
        if (run->file && (run == ome->runs || compare_files(run - 1, run))) {
            char **path = &s->paths[s->path_count];
            VXKI_TRY(absolute_sibling(reader->path, run->file, path));
            members[s->path_count++] =
                (member){.runs = run, .path = *path, .is_absent = access(*path, F_OK) != 0};
        }
        members[s->path_count - 1].run_count++;
    }
    /* Without a UUID of its own, a lone file that was renamed seems to refer to another. */
    if (!ome->own_uuid && s->path_count == 2 && members[1].is_absent && !members[0].run_count) {
        members[0].run_count = members[1].run_count;
        members[1].run_count = 0;
    }
done:
    return st;
}

static vxk_status map_member(vxki_tiff_state *s, const member *m, int32_t number, int64_t planes)
{
    int64_t mapped = 0;
    for (const vxki_ome_run *run = m->runs; run < m->runs + m->run_count; run++) {
        const int64_t whole_file = m->is_absent ? 1 : m->pages;
        const int64_t count =
            VXKI_MIN(run->count < 0 ? whole_file : run->count, planes - run->first_plane);
        mapped += count;
        if (!m->is_absent && run->first_page + count > m->pages)
            return vxki_fail(
                VXK_ERR_FORMAT,
                "%s is truncated: its OME-XML describes %" PRId64 " pages, and it has %" PRId64,
                number ? vxki_base_name(m->path) : "the file", run->first_page + count, m->pages);
        if (mapped > (m->is_absent ? planes : m->pages))
            return vxki_fail(VXK_ERR_FORMAT, "its OME-XML uses a page more than once");
        for (int64_t i = 0; i < (m->is_absent ? VXKI_MIN(count, 1) : count); i++)
            s->planes[run->first_plane + i] = (vxki_tiff_plane){
                .file = number,
                .directory = m->is_absent ? 0 : m->directories[run->first_page + i]};
    }
    return VXK_OK;
}

static vxk_status map_planes(vxk_reader *reader, vxki_tiff_state *s, vxki_ome *ome)
{
    vxk_status st;
    member *members = NULL;
    int64_t planes, pages = 0;
    char **paths = reallocarray(s->paths, ome->run_count + 1, sizeof *paths);

    VXKI_REQUIRE(paths, VXK_ERR_MEMORY, "out of host memory");
    s->paths = paths;
    VXKI_NEW(members, ome->run_count + 1);
    VXKI_TRY(find_members(reader, s, ome, members));
    VXKI_TRY(vxki_parallel_for(s->path_count, vxki_worker_count(s->path_count - 1, 0), list_member,
                               members));
    for (int32_t i = 0; i < s->path_count; i++)
        pages += members[i].pages;
    VXKI_TRY(vxki_stack_planes(&s->stack, &planes));
    VXKI_REQUIRE(planes <= pages + MOST_MISSING_PLANES, VXK_ERR_FORMAT,
                 "its OME-XML describes %" PRId64 " planes, for %" PRId64 " pages", planes, pages);
    VXKI_NEW(s->planes, planes);
    for (int32_t i = 0; i < s->path_count; i++)
        VXKI_TRY(map_member(s, &members[i], i, planes));
    if (s->path_count > 1)
        vxki_guard_images_left_unread(); /* One file cannot stand in for the set. */

    const vxki_tiff_plane *first = s->planes;
    while (first < s->planes + planes - 1 && !first->directory)
        first++;
    if (!first->directory)
        VXKI_TRY(vxki_ome_check_volume(s, 0, 0));
    VXKI_TRY(vxki_tiff_turn_to(reader, s, *first));
    s->shape = vxki_tiff_shape(s->file.tiff);
done:
    for (int32_t i = 0; members && i < s->path_count; i++)
        free(members[i].directories);
    free(members);
    return st;
}

vxk_status vxki_ome_open(vxk_reader *reader, vxki_tiff_state *s, const char *description)
{
    vxk_status st;
    vxki_ome ome = {0};

    VXKI_TRY(load_metadata(reader->path, description, &ome));
    if (!ome.has_images) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its OME-XML is damaged, or in a companion file that is missing, so its pages "
                "are read as one stack without its axes or spacing",
                reader->path);
        goto done;
    }
    VXKI_TRY(vxki_ome_choose(&ome, reader->path, reader->opts.series, s->shape.samples, &s->stack));
    VXKI_TRY(map_planes(reader, s, &ome));
    VXKI_REQUIRE((!ome.size[0] || ome.size[0] == s->shape.width) &&
                     (!ome.size[1] || ome.size[1] == s->shape.height),
                 VXK_ERR_FORMAT,
                 "its OME-XML describes planes of %" PRId64 " x %" PRId64
                 ", but its pages are %u x %u",
                 ome.size[0], ome.size[1], s->shape.width, s->shape.height);
done:
    vxki_ome_clear(&ome);
    return st;
}

vxk_status vxki_ome_check_volume(const vxki_tiff_state *s, int64_t frame, int64_t channel)
{
    int64_t position[3] = {[VXKI_CHANNEL] = channel, [VXKI_FRAME] = frame};
    for (; position[VXKI_SLICE] < s->stack.length[VXKI_SLICE]; position[VXKI_SLICE]++) {
        const int64_t plane = vxki_stack_page(&s->stack, position);
        if (s->planes[plane].directory)
            continue;
        int64_t run_start = plane; /* Only there is an absent file noted. */
        while (run_start > 0 && !s->planes[run_start].file && !s->planes[run_start].directory)
            run_start--;
        const vxki_tiff_plane *start = &s->planes[run_start];
        if (start->file && !start->directory)
            return vxki_fail(VXK_ERR_IO,
                             "%s, of its set, is missing, with slice %" PRId64 " of frame %" PRId64,
                             vxki_base_name(s->paths[start->file]), position[VXKI_SLICE], frame);
        return vxki_fail(VXK_ERR_FORMAT,
                         "it is truncated: slice %" PRId64 " of frame %" PRId64 ", channel %" PRId64
                         " is missing",
                         position[VXKI_SLICE], frame, channel);
    }
    return VXK_OK;
}

#else

size_t vxki_ome_set_size(const char *path)
{
    (void)path;
    return 0;
}

#endif

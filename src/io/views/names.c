/* The names by which transform files know their views. */
#include "views.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

/* The start of the last part of path[0..*end), whose end loses any slashes. */
static size_t last_part(const char *path, size_t *end)
{
    while (*end && path[*end - 1] == '/')
        --*end;
    size_t start = *end;
    while (start && path[start - 1] != '/')
        start--;
    return start;
}

/* An extension has a letter first, so that "angle22.5" keeps its decimals. */
static void drop_extensions(char *name)
{
    name[strlen(name) - vxki_match_suffix(name, ".gz .bz2")] = 0;
    char *dot = strrchr(name, '.');
    if (dot && isalpha((unsigned char)dot[1]))
        *dot = 0;
    name[strlen(name) - vxki_match_suffix(name, ".ome")] = 0;
}

void vxki_view_stem(const char *path, char stem[NAME_MAX + 1])
{
    size_t end = strlen(path);
    *stem = 0;
    while (end && !*stem) { /* A bare pattern, such as *.tif, goes by its folder. */
        const size_t start = last_part(path, &end);
        snprintf(stem, NAME_MAX + 1, "%.*s", (int)(end - start), path + start);
        drop_extensions(stem);
        char *kept = stem;
        for (const char *letter = stem; *letter; letter++)
            if (*letter != '*' && *letter != '?')
                *kept++ = *letter;
        *kept = 0;
        end = start;
    }
}

vxk_status vxki_full_path(const char *path, char **full)
{
    vxk_status st;
    char *folder = NULL, *resolved = NULL;
    size_t end = strlen(path);
    size_t start = last_part(path, &end);
    if (strspn(path + start, ".") == end - start && end - start <= 2)
        start = end;
    VXKI_TRY(vxki_format_text(&folder, "%.*s", (int)start, path));
    resolved = realpath(start ? folder : ".", NULL);
    const char *parent = resolved ? resolved : folder;
    const bool needs_slash = start < end && *parent && parent[strlen(parent) - 1] != '/';
    st = vxki_format_text(full, "%s%s%.*s", parent, needs_slash ? "/" : "", (int)(end - start),
                          path + start);
done:
    free(resolved);
    free(folder);
    return st;
}

int vxki_shared_folders(const char *first, const char *second)
{
    size_t ends[2] = {strlen(first), strlen(second)};
    for (int shared = -1;; shared++) {
        const size_t a = last_part(first, &ends[0]), b = last_part(second, &ends[1]);
        const size_t length = ends[0] - a;
        const bool same =
            length && length == ends[1] - b && !strncmp(first + a, second + b, length);
        if (shared >= 0 && !same)
            return shared;
        ends[0] = a;
        ends[1] = b;
    }
}

/* What a view's name must show, beside its stem. */
typedef struct distinction {
    int folders;
    bool extension, volume;
} distinction;

static void tell_apart(const char *full, const char *other, distinction *needs)
{
    const size_t folder = (size_t)(vxki_base_name(full) - full);
    if (!strcmp(full, other))
        needs->volume = true;
    else if (other + folder == vxki_base_name(other) && !strncmp(full, other, folder))
        needs->extension = true;
    else
        needs->folders = VXKI_MAX(needs->folders, vxki_shared_folders(full, other) + 1);
}

static void spell(const vxk_view_file *view, const char *full, distinction needs,
                  vxki_view_name *name)
{
    size_t start = (size_t)(vxki_base_name(full) - full);
    const size_t file = start;
    for (int folder = 0; folder < needs.folders; folder++)
        start = last_part(full, &start);
    char volume[48] = "";
    if (needs.volume)
        snprintf(volume, sizeof volume, "_t%" PRId64 "_c%" PRId64, view->frame, view->channel);
    snprintf(name->unique, sizeof name->unique, "%.*s%s%s", (int)(file - start), full + start,
             needs.extension ? full + file : name->stem, volume);
    for (char *slash = name->unique; (slash = strchr(slash, '/'));)
        *slash = '_';
}

vxk_status vxki_name_views(const vxk_view_file *views, size_t count, vxki_view_name *names)
{
    vxk_status st = VXK_OK;
    char **full;
    VXKI_NEW(full, count);
    for (size_t v = 0; v < count; v++) {
        VXKI_TRY(vxki_full_path(views[v].path, &full[v]));
        vxki_view_stem(full[v], names[v].stem);
    }
    for (size_t v = 0; v < count; v++) {
        distinction needs = {0};
        for (size_t other = 0; other < count; other++)
            if (other != v && !strcmp(names[v].stem, names[other].stem))
                tell_apart(full[v], full[other], &needs);
        spell(&views[v], full[v], needs, &names[v]);
        for (size_t other = 0; other < v; other++)
            VXKI_REQUIRE(strcmp(names[v].unique, names[other].unique), VXK_ERR_ARG,
                         "the views %s and %s would both be called %s; give each view once, or "
                         "rename one",
                         views[other].path, views[v].path, names[v].unique);
    }
done:
    for (size_t v = 0; full && v < count; v++)
        free(full[v]);
    free(full);
    return st;
}

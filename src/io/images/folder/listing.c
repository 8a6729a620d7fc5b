#include "listing.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "names.h"

enum {
    DEEPEST = 8, /* The most levels that DICOM's media may have. */
    MOST_ENTRIES = 1 << 20
};

typedef struct walk {
    vxki_listing *listing;
    size_t entries_seen;
} walk;

static bool is_folder(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool is_pattern(const char *path)
{
    return strpbrk(path, "*?[") && access(path, F_OK) != 0;
}

bool vxki_names_many_files(const char *path)
{
    return is_folder(path) || is_pattern(path);
}

static vxk_status add_file(vxki_listing *listing, const char *path)
{
    if (!(listing->count & (listing->count - 1))) { /* Full at each power of two. */
        char **grown = reallocarray(listing->paths, 2 * listing->count + 1, sizeof *grown);
        if (!grown)
            return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
        listing->paths = grown;
    }
    const vxk_status st = vxki_format_text(&listing->paths[listing->count], "%s", path);
    listing->count += st == VXK_OK;
    return st;
}

/* Adds a file, or what lies up to `levels` below a folder. A broken link counts as a file, so that
 * a slice is not lost in silence. */
static vxk_status add_entry(walk *w, const char *path, int levels)
{
    vxk_status st = VXK_OK;
    struct stat status;
    char *inner = NULL;
    if (++w->entries_seen > MOST_ENTRIES)
        return vxki_fail(VXK_ERR_UNSUPPORTED, "it holds over 2^20 files; name a part of it");
    if (stat(path, &status) || S_ISREG(status.st_mode))
        return add_file(w->listing, path);
    if (!S_ISDIR(status.st_mode) || !levels)
        return VXK_OK;

    DIR *folder = opendir(path);
    if (!folder)
        return vxki_fail(VXK_ERR_IO, "%s: %s", vxki_base_name(path), strerror(errno));
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        VXKI_TRY(vxki_format_text(&inner, "%s/%s", path, entry->d_name));
        VXKI_TRY(add_entry(w, inner, levels - 1));
        free(inner);
        inner = NULL;
    }
done:
    free(inner);
    closedir(folder);
    return st;
}

static vxk_status add_named(walk *w, const char *path, int levels)
{
    if (path[0] == '/')
        return add_entry(w, path, levels);
    vxk_status st;
    char *here = getcwd(NULL, 0), *absolute = NULL;
    VXKI_REQUIRE(here, VXK_ERR_IO, "%s", strerror(errno));
    VXKI_TRY(vxki_format_text(&absolute, "%s/%s", here, path));
    VXKI_TRY(add_entry(w, absolute, levels));
done:
    free(absolute);
    free(here);
    return st;
}

static vxk_status add_matches(walk *w, const char *pattern, bool deep)
{
    vxk_status st = VXK_OK;
    glob_t matches = {0};
    VXKI_REQUIRE(!glob(pattern, GLOB_NOSORT, NULL, &matches), VXK_ERR_IO,
                 "no file has this name, or matches it as a pattern");
    for (size_t i = 0; i < matches.gl_pathc; i++)
        VXKI_TRY(add_named(w, matches.gl_pathv[i], deep ? DEEPEST : 0));
done:
    globfree(&matches);
    return st;
}

static int compare_paths(const void *a, const void *b)
{
    return vxki_compare_naturally(*(char *const *)a, *(char *const *)b);
}

static size_t shared_folder(const vxki_listing *listing)
{
    const char *first = listing->paths[0];
    size_t length = strlen(first);
    for (size_t i = 1; i < listing->count; i++)
        while (strncmp(first, listing->paths[i], length) != 0)
            length--;
    while (first[length - 1] != '/')
        length--;
    return length;
}

vxk_status vxki_list_files(const char *path, bool deep, vxki_listing *listing)
{
    walk w = {.listing = listing};
    *listing = (vxki_listing){0};
    const vxk_status st =
        is_pattern(path) ? add_matches(&w, path, deep) : add_named(&w, path, deep ? DEEPEST : 1);
    if (st == VXK_OK && listing->count) {
        qsort(listing->paths, listing->count, sizeof *listing->paths, compare_paths);
        listing->shared = shared_folder(listing);
    }
    return st;
}

void vxki_listing_keep(vxki_listing *listing, const bool *wanted)
{
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (wanted[i])
            listing->paths[kept++] = listing->paths[i];
        else
            free(listing->paths[i]);
    listing->count = kept;
}

void vxki_listing_clear(vxki_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->paths[i]);
    free(listing->paths);
    *listing = (vxki_listing){0};
}

#include "contents.h"

#ifdef VXKI_HAVE_HDF5
#include <search.h>
#include <sys/stat.h>

#include "io/images/chunks/image_list.h"

enum {
    MOST_LINKS = 100000,
    MOST_DEPTH = 32
};

typedef struct walk {
    hid_t file;
    vxki_hdf5_contents *contents;
    size_t capacity;
    void *groups; /* A tree of the identities of those that were entered. */
    int links, depth;
    const char *path; /* Of the present group. */
    vxk_status status;
} walk;

static vxki_hdf5_identity identify(hid_t object)
{
    H5G_stat_t within = {0};
    struct stat file = {0};
    H5Gget_objinfo(object, ".", true, &within);
    stat(vxki_hdf5_file_of(object).text, &file);
    return (vxki_hdf5_identity){file.st_dev, file.st_ino, {within.objno[0], within.objno[1]}};
}

static int compare_identities(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(vxki_hdf5_identity));
}

/* Adds an identity to a tree, and says whether it is new there. */
static vxk_status remember(void **tree, vxki_hdf5_identity identity, bool *is_new)
{
    vxk_status st = VXK_OK;
    vxki_hdf5_identity *kept = NULL;
    *is_new = !tfind(&identity, tree, compare_identities);
    if (!*is_new)
        return VXK_OK;
    VXKI_NEW(kept, 1);
    *kept = identity;
    VXKI_REQUIRE(tsearch(kept, tree, compare_identities), VXK_ERR_MEMORY, "out of host memory");
    kept = NULL;
done:
    free(kept);
    return st;
}

static vxk_status add_entry(walk *w, const char *path, const char *problem, vxki_hdf5_entry entry)
{
    vxki_hdf5_contents *c = w->contents;
    if (c->count == w->capacity) {
        w->capacity = 2 * w->capacity + 16;
        vxki_hdf5_entry *grown = realloc(c->entries, w->capacity * sizeof *grown);
        if (!grown)
            return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
        c->entries = grown;
    }
    vxk_status st = vxki_format_text(&entry.path, "%s", path);
    if (st == VXK_OK && problem)
        st = vxki_format_text(&entry.problem, "%s", problem);
    c->entries[c->count++] = entry;
    return st;
}

static herr_t visit_link(hid_t group, const char *name, void *user);

static vxk_status enter_group(walk *w, hid_t group, const char *path)
{
    bool is_new;
    const vxk_status st = remember(&w->groups, identify(group), &is_new);
    if (st != VXK_OK || !is_new)
        return st;
    const char *outer = w->path;
    w->path = path;
    w->depth++;
    if (H5Giterate(group, ".", NULL, visit_link, w) < 0 && w->status == VXK_OK) {
        w->status = vxki_hdf5_fail();
        vxk_set_error("the group %s is damaged: %s", path, vxk_last_error());
    }
    w->depth--;
    w->path = outer;
    return w->status;
}

static vxk_status visit(walk *w, const char *path)
{
    hid_t object;
    vxki_hdf5_entry entry = {0};
    if (++w->links > MOST_LINKS || w->depth > MOST_DEPTH)
        return vxki_fail(VXK_ERR_ARG, "it has too much to search; choose an image with --dataset");
    vxk_status st = vxki_hdf5_find(w->file, path, &object);
    if (st == VXK_ERR_IO || st == VXK_ERR_FORMAT)
        return add_entry(w, path, vxk_last_error(), entry);
    if (object < 0)
        return st;
    if (H5Iget_type(object) == H5I_GROUP) {
        st = enter_group(w, object, path);
    } else if ((entry.rank = vxki_hdf5_shape(object, entry.shape)) > 0) {
        entry.rank = VXKI_MIN(entry.rank, VXKI_MOST_DIMENSIONS);
        entry.identity = identify(object);
        st = add_entry(w, path, NULL, entry);
    }
    vxki_hdf5_close(object);
    return st;
}

static herr_t visit_link(hid_t group, const char *name, void *user)
{
    (void)group;
    walk *w = user;
    w->status = visit(w, vxki_hdf5_join(w->path, name).text);
    return w->status != VXK_OK;
}

vxk_status vxki_hdf5_list_contents(hid_t file, const char *root, vxki_hdf5_contents *contents)
{
    *contents = (vxki_hdf5_contents){0};
    walk w = {.file = file, .contents = contents};
    const vxk_status st = visit(&w, root);
    tdestroy(w.groups, free);
    return st;
}

void vxki_hdf5_free_contents(vxki_hdf5_contents *contents)
{
    for (size_t i = 0; i < contents->count; i++) {
        free(contents->entries[i].path);
        free(contents->entries[i].problem);
    }
    free(contents->entries);
}

bool vxki_hdf5_same_array(const vxki_hdf5_entry *a, const vxki_hdf5_entry *b)
{
    return !a->problem && !b->problem && !compare_identities(&a->identity, &b->identity);
}

vxk_status vxki_hdf5_find_only(hid_t file, const vxki_hdf5_contents *contents, vxki_hdf5_test test,
                               const char *step, const vxki_hdf5_entry **only)
{
    vxk_status st = VXK_OK;
    vxki_image_list list = {0};
    void *seen = NULL;
    *only = NULL;
    for (size_t i = 0; i < contents->count; i++) {
        const vxki_hdf5_entry *entry = &contents->entries[i];
        bool is_new = false;
        if (!entry->problem && test(file, entry))
            VXKI_TRY(remember(&seen, entry->identity, &is_new));
        if (is_new) {
            vxki_list_image(&list, *step ? vxki_hdf5_join(entry->path, step).text : entry->path,
                            entry->shape, entry->rank);
            *only = entry;
        }
    }
    if (list.count > 1)
        st = vxki_fail_to_choose(&list);
done:
    tdestroy(seen, free);
    return st;
}
#endif

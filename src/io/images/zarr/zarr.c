/* The Zarr format: finds the image in a tree of groups, and reads it. */
#include <errno.h>
#include <sys/stat.h>

#include "array.h"
#include "destination.h"
#include "io/images/chunks/image_list.h"
#include "io/images/chunks/tomography.h"
#include "multiscales.h"
#include "zarr_write.h"

#define SUFFIXES ".zarr .zarr/"

bool vxki_is_zarr(const char *path)
{
    return vxki_match_suffix(path, SUFFIXES) || (*path && vxki_has_zarr_metadata(path));
}

#ifdef VXKI_HAVE_JANSSON
#include <dirent.h>

enum {
    MOST_GROUPS = 20000, /* To search: a plate of 1536 wells with a dozen fields in each. */
    MOST_DEPTH = 8
};

typedef struct zarr_reader {
    vxki_zarr_array array;
    vxki_volume volume;
} zarr_reader;

typedef struct search {
    size_t root_length;
    int visited;
    vxki_image_list images;
    char *last_found;
} search;

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static vxk_status note_image(search *s, const char *folder, const vxki_zarr_node *node)
{
    const json_t *listed = json_object_get(node->metadata, "shape");
    const size_t rank = json_array_size(listed);
    int64_t shape[VXKI_MOST_DIMENSIONS];
    const bool has_shape = rank <= VXKI_MOST_DIMENSIONS && vxki_json_counts(listed, rank, shape);
    if (node->is_array && rank < 2)
        return VXK_OK;
    vxki_list_image(&s->images, folder + s->root_length + 1, has_shape ? shape : NULL, (int)rank);
    free(s->last_found);
    return vxki_format_text(&s->last_found, "%s", folder);
}

static vxk_status search_group(search *s, const char *folder, int depth);

static vxk_status search_member(search *s, const char *folder, int depth)
{
    vxk_status st;
    vxki_zarr_node node = {0};
    if (!vxki_has_zarr_metadata(folder))
        return VXK_OK;
    VXKI_REQUIRE(++s->visited <= MOST_GROUPS && depth <= MOST_DEPTH, VXK_ERR_ARG,
                 "it has too many groups to search; choose an image with --dataset");
    VXKI_TRY(vxki_zarr_node_open(folder, &node));
    st = node.is_array || vxki_ome_pyramids(&node) ? note_image(s, folder, &node)
                                                   : search_group(s, folder, depth);
done:
    vxki_zarr_node_close(&node);
    return st;
}

static vxk_status search_group(search *s, const char *folder, int depth)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_visible, versionsort);
    vxk_status st = count < 0 ? vxki_fail(VXK_ERR_IO, "%s: %s", folder, strerror(errno)) : VXK_OK;
    for (int i = 0; i < count; i++) {
        char *member = NULL;
        if (st == VXK_OK)
            st = vxki_format_text(&member, "%s/%s", folder, entries[i]->d_name);
        if (st == VXK_OK)
            st = search_member(s, member, depth + 1);
        free(member);
        free(entries[i]);
    }
    free(entries);
    return st;
}

/* Replaces a group that is no image with the only image under it. */
static vxk_status find_only_image(size_t root_length, char **folder, vxki_zarr_node *node)
{
    vxk_status st;
    search s = {.root_length = root_length};
    VXKI_TRY(search_group(&s, *folder, 0));
    VXKI_REQUIRE(s.last_found, VXK_ERR_FORMAT, "it is a Zarr group with no image in it");
    if (s.images.count > 1)
        VXKI_TRY(vxki_fail_to_choose(&s.images));
    free(*folder);
    *folder = s.last_found;
    s.last_found = NULL;
    vxki_zarr_node_close(node);
    st = vxki_zarr_node_open(*folder, node);
done:
    free(s.last_found);
    return st;
}

static vxk_status open_level(vxk_reader *reader, const char *folder, const vxki_zarr_node *group,
                             const json_t *pyramid, size_t level)
{
    vxk_status st;
    zarr_reader *z = reader->state;
    char *path = NULL;
    vxki_zarr_node node = {0};
    const char *name = vxki_ome_level_path(pyramid, level);
    const char *version = vxki_ome_version(group, pyramid);

    VXKI_REQUIRE(*name && !strstr(name, ".."), VXK_ERR_FORMAT,
                 "its multiscales give level %zu no path inside the image", level);
    VXKI_TRY(vxki_format_text(&path, "%s/%s", folder, name));
    VXKI_TRY(vxki_zarr_node_open(path, &node));
    VXKI_REQUIRE(node.is_array, VXK_ERR_FORMAT, "its level %s is not an array", path);
    VXKI_TRY(vxki_zarr_array_open(path, &node, &z->array));
    VXKI_TRY(vxki_ome_interpret(pyramid, level, &z->array.layout.samples, &z->volume, reader));
    snprintf(reader->info.format, sizeof reader->info.format, "OME-Zarr%s%.*s", *version ? " " : "",
             (int)strspn(version, "0123456789."), version);
done:
    vxki_zarr_node_close(&node);
    free(path);
    return st;
}

static vxk_status open_pyramid(vxk_reader *reader, const char *folder, const vxki_zarr_node *group)
{
    const json_t *pyramids = vxki_ome_pyramids(group), *first = json_array_get(pyramids, 0);
    const int64_t level = reader->opts.level;
    reader->info.levels = (int64_t)vxki_ome_level_count(first);
    if (!reader->info.levels)
        return vxki_fail(VXK_ERR_FORMAT, "its multiscales list no datasets");
    if (json_array_size(pyramids) > 1)
        vxk_log(VXK_LOG_WARNINGS,
                "%s has %zu pyramids, and the first is read; --dataset chooses an array of another",
                reader->path, json_array_size(pyramids));
    /* The caller refuses a level that does not exist. */
    const bool exists = level >= 0 && level < reader->info.levels;
    return open_level(reader, folder, group, first, exists ? (size_t)level : 0);
}

/* Opens the array `name` as a level, if the group in `folder` lists it as one. */
static vxk_status try_as_level(vxk_reader *reader, const char *folder, const char *name,
                               bool *is_one)
{
    vxki_zarr_node group = {0};
    vxk_status st = vxki_has_zarr_metadata(folder) ? vxki_zarr_node_open(folder, &group) : VXK_OK;
    const json_t *pyramids = st == VXK_OK ? vxki_ome_pyramids(&group) : NULL;
    for (size_t p = 0; p < json_array_size(pyramids); p++) {
        const json_t *pyramid = json_array_get(pyramids, p);
        for (size_t level = 0; level < vxki_ome_level_count(pyramid) && !*is_one; level++) {
            *is_one = !strcmp(vxki_ome_level_path(pyramid, level), name);
            if (*is_one)
                st = open_level(reader, folder, &group, pyramid, level);
        }
    }
    vxki_zarr_node_close(&group);
    return st;
}

/* A level that is named directly keeps the geometry that a group above it gives. */
static vxk_status look_for_pyramid_above(vxk_reader *reader, const char *folder, bool *found)
{
    enum {
        MOST_STEPS = 2 /* As in "scale0/image". */
    };
    vxk_status st = VXK_OK;
    char *path = realpath(folder, NULL);
    char *slash = path ? strrchr(path, '/') : NULL;
    for (int step = 0; step < MOST_STEPS && slash && slash > path && !*found && !st; step++) {
        char *cut = slash;
        *cut = '\0';
        st = try_as_level(reader, path, cut + 1, found);
        slash = strrchr(path, '/');
        *cut = '/';
    }
    free(path);
    return st;
}

static void find_voxel_size(const vxk_reader *reader, const json_t *attributes, vxki_ruler *ruler)
{
    const zarr_reader *z = reader->state;
    const json_t *units = json_object_get(attributes, "units");
    const json_t *last = json_array_get(units, json_array_size(units) - 1);
    const char *unit = json_string_value(last ? last : units);
    for (const char *const *name = vxki_voxel_size_names; *name; name++) {
        const json_t *listed = json_object_get(attributes, *name);
        const size_t count = json_array_size(listed);
        double sizes[VXKI_MOST_DIMENSIONS];
        if (count <= VXKI_MOST_DIMENSIONS && vxki_json_numbers(listed, count, sizes)) {
            vxki_ruler_from_sizes(&z->volume, reader->path, *name, sizes, (int)count, unit, ruler);
            return;
        }
    }
}

static vxk_status open_array(vxk_reader *reader, const char *folder, const vxki_zarr_node *node)
{
    vxk_status st;
    zarr_reader *z = reader->state;
    vxki_role roles[VXKI_MOST_DIMENSIONS];
    vxki_ruler ruler = {0};
    bool is_level = false;

    VXKI_TRY(look_for_pyramid_above(reader, folder, &is_level));
    if (is_level)
        return VXK_OK;
    VXKI_TRY(vxki_zarr_array_open(folder, node, &z->array));
    const json_t *names = node->version == 3
                              ? json_object_get(node->metadata, "dimension_names")
                              : json_object_get(node->attributes, "_ARRAY_DIMENSIONS");
    for (size_t d = 0; d < VXKI_MOST_DIMENSIONS; d++)
        roles[d] = vxki_role_of_name(json_string_value(json_array_get(names, d)));
    VXKI_TRY(vxki_volume_init(&z->volume, &z->array.layout.samples, roles));
    find_voxel_size(reader, node->attributes, &ruler);
    snprintf(reader->info.format, sizeof reader->info.format, "Zarr %d", node->version);
    st = vxki_volume_place(&z->volume, &ruler, reader);
done:
    return st;
}

static vxk_status zarr_open(vxk_reader *reader)
{
    vxk_status st;
    zarr_reader *z = NULL;
    char *folder = NULL;
    vxki_zarr_node node = {0};
    struct stat status;
    const char *dataset = reader->opts.dataset ? reader->opts.dataset : "";
    const size_t root_length = strlen(reader->path) - vxki_match_suffix(reader->path, "/");

    VXKI_REQUIRE(!stat(reader->path, &status), VXK_ERR_IO, "%s",
                 strstr(reader->path, "://") ? "voxkern reads only local folders; download it first"
                                             : strerror(errno));
    VXKI_REQUIRE(S_ISDIR(status.st_mode), VXK_ERR_FORMAT,
                 "it is a file, and a Zarr is a folder; unpack it if it is an archive");
    VXKI_NEW(z, 1);
    reader->state = z;
    dataset += strspn(dataset, "/");
    VXKI_TRY(vxki_format_text(&folder, "%.*s%s%s", (int)root_length, reader->path,
                              *dataset ? "/" : "", dataset));
    VXKI_REQUIRE(!*dataset || vxki_has_zarr_metadata(folder), VXK_ERR_ARG,
                 "it has no array or group \"%s\"", dataset);
    VXKI_TRY(vxki_zarr_node_open(folder, &node));
    if (!node.is_array && !vxki_ome_pyramids(&node))
        VXKI_TRY(find_only_image(root_length, &folder, &node));
    VXKI_TRY(node.is_array ? open_array(reader, folder, &node)
                           : open_pyramid(reader, folder, &node));
    vxki_volume_describe(&z->volume, reader);
done:
    vxki_zarr_node_close(&node);
    free(folder);
    return st;
}

static vxk_status zarr_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    zarr_reader *z = reader->state;
    return vxki_volume_read(&z->volume, reader, first, count, pixels);
}

static void zarr_close(void *state)
{
    zarr_reader *z = state;
    vxki_volume_free(&z->volume);
    vxki_zarr_array_close(&z->array);
}

static vxk_status zarr_exposures(vxk_reader *reader, vxk_exposure kind, const vxki_volume **volume)
{
    const zarr_reader *z = reader->state;
    *volume = kind == VXK_EXPOSURE_PROJECTION ? &z->volume : NULL;
    return VXK_OK;
}

const vxki_format vxki_zarr = {.name = "OME-Zarr",
                               .suffixes = SUFFIXES,
                               .library = &vxki_jansson_library,
                               .has_datasets = true,
                               .series = VXKI_CHANNELS_IN_FRAMES,
                               .open = zarr_open,
                               .read = zarr_read,
                               .close = zarr_close,
                               .tomography =
                                   &(const vxki_tomography_hooks){.exposures = zarr_exposures},
                               .claim_folder = vxki_claim_zarr,
                               .begin = vxki_zarr_begin,
                               .append = vxki_zarr_append,
                               .finish = vxki_zarr_finish,
                               .discard = vxki_zarr_discard};
#else
const vxki_format vxki_zarr = {.name = "OME-Zarr", .suffixes = SUFFIXES, .missing = "libjansson"};
#endif

/* A folder with one ITK transform file for each view. */
#include "../output.h"
#include "views.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static const char SUFFIX[] = ".tfm";

static vxk_status file_of(const vxki_view_set *set, size_t view, char **path)
{
    free(*path);
    *path = NULL;
    const char *slash = vxki_ends_with(set->path, "/") ? "" : "/";
    return vxki_format_text(path, "%s%s%s%s", set->path, slash, set->names[view].unique, SUFFIX);
}

vxk_status vxki_read_view_folder(const vxki_view_set *set, vxk_transform *transforms,
                                 int32_t *placed)
{
    vxk_status st = VXK_OK;
    char *path = NULL;
    struct stat status;
    VXKI_REQUIRE(!stat(set->path, &status), VXK_ERR_IO, "cannot read %s: %s", set->path,
                 strerror(errno));
    VXKI_REQUIRE(S_ISDIR(status.st_mode), VXK_ERR_IO,
                 "cannot read %s: it is neither a folder of transforms nor BigStitcher's .xml",
                 set->path);
    for (size_t v = 0; v < set->count; v++) {
        VXKI_TRY(file_of(set, v, &path));
        const bool exists = !lstat(path, &status) || errno != ENOENT;
        VXKI_REQUIRE(exists || placed, VXK_ERR_DATA,
                     "the view %s has no transform, since there is no %s; align it, or leave it "
                     "out",
                     set->views[v].path, path);
        if (placed)
            placed[v] = exists;
        transforms[v] = vxk_transform_identity();
        if (exists)
            VXKI_TRY(vxk_read_transform(path, NULL, &transforms[v]));
    }
done:
    free(path);
    return st;
}

static bool belongs_to_set(const vxki_view_set *set, const char *file)
{
    const size_t length = strlen(file) - strlen(SUFFIX);
    for (size_t v = 0; v < set->count; v++)
        if (strlen(set->names[v].unique) == length && !strncmp(file, set->names[v].unique, length))
            return true;
    return false;
}

/* They are not ours to remove, but may start from another world. */
static void warn_of_strangers(const vxki_view_set *set)
{
    DIR *folder = opendir(set->path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (vxki_ends_with(entry->d_name, SUFFIX) && !belongs_to_set(set, entry->d_name)) {
            vxk_log(VXK_LOG_WARNINGS,
                    "%s also holds transforms of other views, such as %s, which need not agree "
                    "with the new ones",
                    set->path, entry->d_name);
            break;
        }
    closedir(folder);
}

static vxk_status check_folder(const vxki_view_set *set)
{
    vxk_status st = VXK_OK;
    char *path = NULL;
    struct stat status;
    if (stat(set->path, &status)) {
        VXKI_TRY(vxki_full_path(set->path, &path));
        st = vxki_check_writable(path);
        goto done;
    }
    VXKI_REQUIRE(S_ISDIR(status.st_mode), VXK_ERR_IO,
                 "cannot write %s: it is a file; name a folder, or BigStitcher's .xml", set->path);
    for (size_t v = 0; v < set->count; v++) {
        VXKI_TRY(file_of(set, v, &path));
        VXKI_TRY(vxk_check_output(path));
    }
done:
    free(path);
    return st;
}

vxk_status vxki_write_view_folder(const vxki_view_set *set, const vxk_transform *transforms,
                                  const int32_t *placed)
{
    vxk_status st;
    char *path = NULL;
    VXKI_TRY(check_folder(set));
    if (!transforms)
        goto done;
    VXKI_REQUIRE(!mkdir(set->path, 0777) || errno == EEXIST, VXK_ERR_IO, "cannot make %s: %s",
                 set->path, strerror(errno));
    /* All the old files go first, so that a failure cannot leave a mixture of two runs. */
    for (size_t v = 0; v < set->count; v++) {
        VXKI_TRY(file_of(set, v, &path));
        VXKI_REQUIRE(!unlink(path) || errno == ENOENT, VXK_ERR_IO, "cannot remove %s: %s", path,
                     strerror(errno));
    }
    for (size_t v = 0; v < set->count; v++) {
        VXKI_TRY(file_of(set, v, &path));
        if (!placed || placed[v])
            VXKI_TRY(vxk_write_transform(path, &transforms[v], NULL));
    }
    warn_of_strangers(set);
done:
    free(path);
    return st;
}

#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/guard.h"
#include "io/output.h"
#include "node.h"

/* Follows no link, and stays on one file system. */
static FTS *start_walk(const char *folder)
{
    char *roots[] = {(char *)folder, NULL};
    return fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

/* A part of a chunk's key: "c", "12", "0.3.1" or "c.0.3.1". */
static bool is_key(const char *name)
{
    name += name[0] == 'c';
    return strspn(name, "0123456789.") == strlen(name);
}

/* What Zarr's writers and file browsers add, and nobody misses. */
static bool is_by_product(const char *name)
{
    return !strcmp(name, ".zmetadata") || !strcmp(name, ".DS_Store") ||
           !strcmp(name, "METADATA.ome.xml");
}

/* Whether an entry under the root belongs to a Zarr. A folder's fts_number says whether it is a
 * group or an array, or lies among an array's chunks. */
static bool belongs(FTSENT *entry)
{
    enum {
        NODE = 1,
        KEYS
    };
    const bool is_folder = entry->fts_info == FTS_D;
    if (is_folder && vxki_has_zarr_metadata(entry->fts_path))
        entry->fts_number = NODE;
    else if (is_folder && entry->fts_level > 0 && entry->fts_parent->fts_number)
        entry->fts_number = is_key(entry->fts_name) ? KEYS : 0;
    if (is_folder)
        return entry->fts_number || entry->fts_level == 0;
    if (entry->fts_info != FTS_F)
        return false;
    return is_by_product(entry->fts_name) ||
           (entry->fts_parent->fts_number &&
            (vxki_is_zarr_metadata(entry->fts_name) || is_key(entry->fts_name)));
}

typedef vxk_status (*guard_call)(const char *file, const char *output);

/* Fails if replacing `target` would lose anything but a Zarr. Every reader of a Zarr makes its
 * metadata known to the guard, so claiming those files finds an input in it, however that was
 * named. `guard` may be NULL. */
static vxk_status check_replaceable(const char *path, const char *target, guard_call guard)
{
    vxk_status st = VXK_OK;
    FTS *walk = start_walk(target);
    VXKI_REQUIRE(walk, VXK_ERR_IO, "cannot write %s: %s", path, strerror(errno));
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP)
            continue;
        VXKI_REQUIRE(!entry->fts_errno, VXK_ERR_IO, "cannot write %s: %s: %s", path,
                     entry->fts_path, strerror(entry->fts_errno));
        VXKI_REQUIRE(belongs(entry), VXK_ERR_ARG,
                     "cannot write %s: that would delete %s, which is no part of a Zarr; move it, "
                     "or choose another name",
                     path, entry->fts_path);
        VXKI_REQUIRE(entry->fts_info != FTS_D || !access(entry->fts_path, W_OK), VXK_ERR_IO,
                     "cannot write %s: folder %s: %s", path, entry->fts_path, strerror(errno));
        if (guard && vxki_is_zarr_metadata(entry->fts_name))
            VXKI_TRY(guard(entry->fts_path, path));
    }
done:
    if (walk)
        fts_close(walk);
    return st;
}

static vxk_status find_target(const char *path, char **target)
{
    *target = realpath(path, NULL);
    const int length = (int)(strlen(path) - vxki_match_suffix(path, "/"));
    return *target ? VXK_OK : vxki_format_text(target, "%.*s", length, path);
}

static vxk_status check_target(const char *path, const char *target, guard_call guard)
{
    vxk_status st;
    char *beside = NULL;
    struct stat status;

    if (lstat(target, &status)) {
        VXKI_TRY(vxki_check_writable(target));
        return guard ? guard(target, path) : VXK_OK;
    }
    VXKI_REQUIRE(S_ISDIR(status.st_mode), VXK_ERR_ARG,
                 "cannot write %s: it exists and is no Zarr; move it, or choose another name",
                 path);
    VXKI_TRY(vxki_sibling_path(target, ".", &beside));
    VXKI_REQUIRE(!access(beside, W_OK | X_OK), VXK_ERR_IO, "cannot write %s: folder %s: %s", path,
                 beside, strerror(errno));
    st = check_replaceable(path, target, guard);
done:
    free(beside);
    return st;
}

vxk_status vxki_claim_zarr(const char *path)
{
    char *target = NULL;
    vxk_status st = find_target(path, &target);
    if (st == VXK_OK)
        st = check_target(path, target, vxki_guard_claim);
    free(target);
    return st;
}

/* Returns whether all went. */
static bool delete_tree(const char *folder, bool keep_root)
{
    FTS *walk = start_walk(folder);
    bool deleted = walk;
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D && !(keep_root && entry->fts_level == 0))
            deleted &= !remove(entry->fts_path);
    if (walk)
        fts_close(walk);
    return deleted;
}

static vxk_status name_at_random(const char *target, char **path)
{
    uint64_t unique;
    char name[32];
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    snprintf(name, sizeof name, ".voxkern-%016" PRIx64, unique);
    return vxki_sibling_path(target, name, path);
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* A killed writer leaves its folder. Each target therefore has a usual one, which its writer locks
 * and the next one empties. Returns -1 if that is in use, or the file system has no locks. */
static int take_usual_folder(const char *path)
{
    struct stat opened, named;
    const bool is_new = !mkdir(path, 0777);
    const int folder = open_folder(path);
    if (folder < 0)
        return -1;
    const bool locked = !flock(folder, LOCK_EX | LOCK_NB);
    if (!locked && is_new && errno != EWOULDBLOCK)
        rmdir(path);
    if (locked && !fstat(folder, &opened) && !lstat(path, &named) &&
        opened.st_ino == named.st_ino && opened.st_uid == geteuid() &&
        delete_tree(path, /*keep_root=*/true))
        return folder;
    close(folder);
    return -1;
}

static vxk_status make_temporary(vxki_zarr_destination *d)
{
    vxk_status st;
    char *path = NULL;
    const char *name = vxki_base_name(d->target);

    VXKI_TRY(vxki_format_text(&path, "%.*s.voxkern-%s-partial", (int)(name - d->target), d->target,
                              name));
    d->folder = take_usual_folder(path);
    if (d->folder < 0) {
        free(path);
        path = NULL;
        VXKI_TRY(name_at_random(d->target, &path));
        VXKI_REQUIRE(!mkdir(path, 0777) && (d->folder = open_folder(path)) >= 0, VXK_ERR_IO, "%s",
                     strerror(errno));
    }
    d->temporary = path;
    path = NULL;
done:
    free(path);
    return st;
}

static vxk_status guard_creation(const char *file, const char *output)
{
    (void)output;
    return vxki_guard_create(file);
}

vxk_status vxki_zarr_destination_create(const char *path, vxki_zarr_destination *destination)
{
    vxk_status st;
    VXKI_TRY(find_target(path, &destination->target));
    VXKI_TRY(check_target(path, destination->target, guard_creation));
    VXKI_TRY(vxki_name_file(make_temporary(destination), "write", path));
done:
    return st;
}

static int create_file(int folder, const char *name)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const int fd = openat(folder, name, flags, 0666);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - name), name);
        if (mkdirat(folder, parent, 0777) && errno != EEXIST)
            return -1;
    }
    return openat(folder, name, flags, 0666);
}

/* The guard knows a file by its folder's inode, which the rename keeps. So it will see that a
 * second output of this name would replace the first. */
static vxk_status announce(const vxki_zarr_destination *destination, const char *name)
{
    char *path = NULL;
    vxk_status st = vxki_format_text(&path, "%s/%s", destination->temporary, name);
    if (st == VXK_OK)
        st = vxki_guard_create(path);
    free(path);
    return st;
}

vxk_status vxki_zarr_destination_put(const vxki_zarr_destination *destination, const char *name,
                                     const void *data, size_t bytes)
{
    const vxk_status st = vxki_is_zarr_metadata(name) ? announce(destination, name) : VXK_OK;
    if (st != VXK_OK)
        return st;
    const int fd = create_file(destination->folder, name);
    int error = fd < 0 ? errno : 0;
    for (size_t put = 0; put < bytes && !error;) {
        const ssize_t step = write(fd, (const char *)data + put, bytes - put);
        if (step < 0 && errno != EINTR)
            error = errno;
        put += (size_t)VXKI_MAX(step, 0);
    }
    if (fd >= 0 && close(fd) && !error)
        error = errno;
    return error ? vxki_fail(VXK_ERR_IO, "%s", strerror(error)) : VXK_OK;
}

/* Puts `fresh` at `target`, and what was there at `fresh`. */
static vxk_status exchange(const char *fresh, const char *target)
{
    vxk_status st;
    char *aside = NULL;
    if (!renameat2(AT_FDCWD, fresh, AT_FDCWD, target, RENAME_EXCHANGE))
        return VXK_OK;
    /* Network file systems cannot do it in one step. */
    VXKI_TRY(name_at_random(target, &aside));
    VXKI_REQUIRE(!rename(target, aside), VXK_ERR_IO, "%s", strerror(errno));
    if (rename(fresh, target)) {
        st = vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
        rename(aside, target);
        goto done;
    }
    rename(aside, fresh);
done:
    free(aside);
    return st;
}

static vxk_status replace(vxki_zarr_destination *d, const struct stat *earlier)
{
    vxk_status st;
    char *spare = NULL;

    fchmod(d->folder, earlier->st_mode & 07777); /* Some file systems have no modes. */
    /* A power cut must not trade the earlier image for empty files. */
    VXKI_REQUIRE(!syncfs(d->folder) || errno == ENOSYS, VXK_ERR_IO, "%s", strerror(errno));
    /* The earlier image must not land in the usual folder, which another writer may take. */
    VXKI_TRY(name_at_random(d->target, &spare));
    VXKI_REQUIRE(!rename(d->temporary, spare), VXK_ERR_IO, "%s", strerror(errno));
    free(d->temporary);
    d->temporary = spare;
    spare = NULL;
    VXKI_TRY(exchange(d->temporary, d->target));
    if (!delete_tree(d->temporary, /*keep_root=*/false))
        vxk_log(VXK_LOG_WARNINGS, "some of the earlier %s could not be deleted, and is in %s",
                d->target, d->temporary);
done:
    free(spare);
    return st;
}

vxk_status vxki_zarr_destination_commit(vxki_zarr_destination *destination)
{
    vxk_status st;
    const char *target = destination->target;
    struct stat earlier;

    VXKI_TRY(check_target(target, target, NULL)); /* It may have changed during the writing. */
    if (!lstat(target, &earlier))
        VXKI_TRY(vxki_name_file(replace(destination, &earlier), "write", target));
    else
        VXKI_REQUIRE(!rename(destination->temporary, target), VXK_ERR_IO, "cannot write %s: %s",
                     target, strerror(errno));
    close(destination->folder);
    free(destination->temporary);
    destination->temporary = NULL;
done:
    return st;
}

void vxki_zarr_destination_release(vxki_zarr_destination *destination)
{
    if (destination->temporary) {
        delete_tree(destination->temporary, /*keep_root=*/false);
        close(destination->folder);
    }
    free(destination->temporary);
    free(destination->target);
}

#include "disk_cache.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL /* So that there is no library to link, and no symbol to export. */
#include <xxhash.h>

/* A file is the digest of its key and binary, then the binary. */

void vxki_digest_add(vxki_digest *digest, const void *data, size_t size)
{
    /* Each part is hashed by itself, so "ab" then "c" differs from "a" then "bc". */
    const XXH128_hash_t part = XXH3_128bits(data, size);
    const uint64_t both[] = {digest->words[0], digest->words[1], part.low64, part.high64};
    const XXH128_hash_t chained = XXH3_128bits(both, sizeof both);
    *digest = (vxki_digest){.words = {chained.low64, chained.high64}};
}

static bool entry_path(char path[PATH_MAX], const char *folder, vxki_digest key, const char *ending)
{
    return folder && snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 "%s", folder,
                              key.words[0], key.words[1], ending) < PATH_MAX;
}

vxki_bytes vxki_cache_load(const char *folder, vxki_digest key)
{
    char path[PATH_MAX];
    FILE *file = entry_path(path, folder, key, VXKI_CACHE_ENTRY_ENDING) ? fopen(path, "rbe") : NULL;
    if (!file)
        return (vxki_bytes){0};

    vxki_bytes binary = {0};
    vxki_digest stored;
    struct stat status;
    bool whole = !fstat(fileno(file), &status) && (size_t)status.st_size > sizeof stored;
    if (whole) {
        binary.size = (size_t)status.st_size - sizeof stored;
        binary.data = malloc(binary.size);
        whole = binary.data && fread(&stored, sizeof stored, 1, file) == 1 &&
                fread(binary.data, binary.size, 1, file) == 1;
    }
    futimens(fileno(file), NULL); /* The time of modification records the last use. */
    fclose(file);
    if (whole) {
        vxki_digest_add(&key, binary.data, binary.size);
        if (!memcmp(&key, &stored, sizeof key))
            return binary;
    }
    free(binary.data);
    return (vxki_bytes){0};
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* Returns the open file, or -1. */
static int create_draft(char draft[PATH_MAX], const char *folder, vxki_digest key)
{
    errno = ENAMETOOLONG;
    if (!entry_path(draft, folder, key, VXKI_CACHE_DRAFT_ENDING "XXXXXX"))
        return -1;
    make_parents(draft);
    return mkstemp(draft);
}

vxk_status vxki_cache_check_writable(const char *folder)
{
    char draft[PATH_MAX];
    const int file = create_draft(draft, folder, (vxki_digest){{0}});
    if (file < 0)
        return vxki_fail(VXK_ERR_IO, "cannot write to the kernel cache in %s: %s", folder,
                         strerror(errno));
    close(file);
    unlink(draft);
    return VXK_OK;
}

void vxki_cache_store(const char *folder, vxki_digest key, vxki_bytes binary)
{
    /* It is written under another name first, so that no process sees half of it. */
    char path[PATH_MAX], draft[PATH_MAX];
    if (!binary.size || !entry_path(path, folder, key, VXKI_CACHE_ENTRY_ENDING))
        return;
    const int file = create_draft(draft, folder, key);
    if (file < 0) {
        vxk_log(VXK_LOG_INFO, "cannot write to the kernel cache in %s", folder);
        return;
    }
    vxki_digest_add(&key, binary.data, binary.size);
    const bool written = write(file, &key, sizeof key) == (ssize_t)sizeof key &&
                         write(file, binary.data, binary.size) == (ssize_t)binary.size;
    if (close(file) || !written || rename(draft, path))
        unlink(draft);
    vxki_cache_trim(folder, VXKI_CACHE_BYTES);
}

/* Keeps the kernel cache within its bound.
 *
 * Processes share the folder without a lock. An entry appears whole, by a rename, and one that is
 * deleted stays readable to whoever has it open. The worst that a race can cost is a compilation.
 */
#include "disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    KEY_DIGITS = 32,
    ENTRY_NAME_BYTES = KEY_DIGITS + sizeof VXKI_CACHE_ENTRY_ENDING,
    DISK_PAGE = 4096,           /* A file takes whole pages, which also bounds their number. */
    ABANDONED_SECONDS = 60 * 60 /* A draft this old was left by a process that was killed. */
};

typedef struct cache_entry {
    char name[ENTRY_NAME_BYTES];
    uint64_t bytes;
    struct timespec last_use;
} cache_entry;

/* The folder may hold the user's files too, which are neither counted nor deleted. */
static int starts_with_key(const struct dirent *file)
{
    return strspn(file->d_name, "0123456789abcdef") == KEY_DIGITS;
}

static int most_recent_first(const void *first, const void *second)
{
    const struct timespec a = ((const cache_entry *)first)->last_use;
    const struct timespec b = ((const cache_entry *)second)->last_use;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec > b.tv_sec ? -1 : 1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

/* Describes the file if it is an entry. Deletes it if it is an abandoned draft. */
static bool examine(int folder, const char *name, cache_entry *entry)
{
    const char *ending = name + KEY_DIGITS;
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
        return false;
    const bool is_draft =
        !strncmp(ending, VXKI_CACHE_DRAFT_ENDING, strlen(VXKI_CACHE_DRAFT_ENDING));
    if (is_draft && time(NULL) - status.st_mtime > ABANDONED_SECONDS)
        unlinkat(folder, name, 0);
    if (strcmp(ending, VXKI_CACHE_ENTRY_ENDING) != 0)
        return false;
    memcpy(entry->name, name, sizeof entry->name);
    entry->bytes = (uint64_t)vxki_ceil_div(VXKI_MAX(status.st_size, 1), DISK_PAGE) * DISK_PAGE;
    entry->last_use = status.st_mtim;
    return true;
}

static void delete_surplus(int folder, cache_entry *entries, size_t count, uint64_t most_bytes)
{
    qsort(entries, count, sizeof *entries, most_recent_first);
    uint64_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        kept += entries[i].bytes;
        if (kept > most_bytes)
            unlinkat(folder, entries[i].name, 0);
    }
}

void vxki_cache_trim(const char *path, uint64_t most_bytes)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent **files = NULL;
    const int file_count = scandir(path, &files, starts_with_key, NULL);
    cache_entry *entries = calloc((size_t)VXKI_MAX(file_count, 1), sizeof *entries);
    size_t count = 0;
    for (int i = 0; i < file_count; i++) {
        if (entries && examine(folder, files[i]->d_name, &entries[count]))
            count++;
        free(files[i]);
    }
    if (entries)
        delete_surplus(folder, entries, count, most_bytes);
    free(entries);
    free(files);
    close(folder);
}

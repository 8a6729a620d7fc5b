#include "host_memory.h"

#include "common/base.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* A missing file has no limit, and neither has one that says "max". */
static uint64_t read_limit(const char *path)
{
    char text[32] = "", *end;
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    const bool was_read = fgets(text, sizeof text, file);
    fclose(file);
    const uint64_t limit = strtoull(text, &end, 10);
    return was_read && end != text ? limit : UINT64_MAX;
}

/* A container may list its group's path on the host, but see that group at the root. */
static uint64_t lowest_limit(const char *root, const char *tree, char *group, const char *name)
{
    uint64_t lowest = UINT64_MAX;
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        char path[PATH_MAX];
        *slash = '\0';
        if (snprintf(path, sizeof path, "%s%s%s/%s", root, tree, group, name) < PATH_MAX) {
            const uint64_t limit = read_limit(path);
            lowest = VXKI_MIN(lowest, limit);
        }
    }
    return lowest;
}

uint64_t vxki_control_group_limit(const char *membership, const char *root)
{
    static const struct {
        const char *mark, *tree, *name;
    } VERSIONS[] = {{"::", "", "memory.max"}, {":memory:", "/memory", "memory.limit_in_bytes"}};
    uint64_t lowest = UINT64_MAX;
    char line[PATH_MAX];
    FILE *file = fopen(membership, "re");
    if (!file)
        return lowest;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *after_number = line + strcspn(line, ":");
        for (size_t i = 0; i < VXKI_COUNT(VERSIONS); i++) {
            const size_t length = strlen(VERSIONS[i].mark);
            if (strncmp(after_number, VERSIONS[i].mark, length) != 0)
                continue;
            const uint64_t limit =
                lowest_limit(root, VERSIONS[i].tree, after_number + length, VERSIONS[i].name);
            lowest = VXKI_MIN(lowest, limit);
        }
    }
    fclose(file);
    return lowest;
}

uint64_t vxki_host_memory_bytes(void)
{
    const uint64_t all = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t limit = vxki_control_group_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    return VXKI_MIN(all, limit);
}

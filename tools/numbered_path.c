/* The names of outputs that come one to a level or to a frame. */
#include "command.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Where the extension begins; .gz counts with the one before it, and .ome with the one after. */
static size_t stem_length(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *stem_end = name + strlen(name);
    bool found = false;
    for (const char *dot = stem_end; dot > name; dot--) {
        if (*dot != '.')
            continue;
        if (!found || !strcasecmp(stem_end, ".gz") || !strncasecmp(dot, ".ome.", 5))
            stem_end = dot;
        found = true;
    }
    return (size_t)(stem_end - path);
}

const char *tool_numbered_path(const char *pattern, int64_t number, int digits)
{
    static char path[PATH_MAX + 32];
    const size_t stem = stem_length(pattern);
    snprintf(path, sizeof path, "%.*s_%0*" PRId64 "%s", (int)stem, pattern, digits, number,
             pattern + stem);
    return path;
}

/* A quick look at the keys of a NRRD or MetaImage header, without opening the image. */
#include "text_header.h"

#include <strings.h>
#include <sys/stat.h>

#include "io/text.h"

enum {
    /* Far past any header, and short of reading all the pixels that may follow one. */
    MOST_BYTES = 1 << 20
};

bool vxki_text_header_open(const char *path, vxki_text_header *header)
{
    struct stat status;
    const bool is_file = !stat(path, &status) && S_ISREG(status.st_mode);
    header->file = is_file ? fopen(path, "rbe") : NULL;
    return header->file;
}

char *vxki_text_header_line(vxki_text_header *header)
{
    if (ftello(header->file) > MOST_BYTES ||
        !fgets(header->line, sizeof header->line, header->file))
        return NULL;
    return vxki_trim(header->line);
}

static bool is_among(const char *key, const char *keys)
{
    while (*keys) {
        const size_t length = strcspn(keys, "|");
        if (length == strlen(key) && !strncasecmp(key, keys, length))
            return true;
        keys += length + (keys[length] == '|');
    }
    return false;
}

const char *vxki_text_header_find(vxki_text_header *header, const char *keys)
{
    rewind(header->file);
    for (char *line; (line = vxki_text_header_line(header));) {
        char *value = line;
        char *key = strsep(&value, "=:");
        if (value && is_among(vxki_trim(key), keys))
            return vxki_trim(value);
    }
    return NULL;
}

void vxki_text_header_close(vxki_text_header *header)
{
    if (header->file)
        fclose(header->file);
}

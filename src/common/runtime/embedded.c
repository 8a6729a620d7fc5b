#include "embedded.h"

#include <stdio.h>

static const vxki_embedded_file *find(const char *name, size_t length)
{
    for (const vxki_embedded_file *file = vxki_embedded_files; file->name; file++)
        if (strlen(file->name) == length && !strncmp(file->name, name, length))
            return file;
    return NULL;
}

/* The embedded file that the line includes, or NULL. */
static const vxki_embedded_file *included_by(const char *line)
{
    static const char directive[] = "#include \"";
    if (strncmp(line, directive, sizeof directive - 1) != 0)
        return NULL;
    const char *name = line + sizeof directive - 1;
    return find(name, strcspn(name, "\""));
}

/* The drivers' compilers see no files, so includes are pasted in; their guards still work. The
 * #line markers keep the places in messages true. */
static void paste(FILE *out, const vxki_embedded_file *file)
{
    fprintf(out, "#line 1 \"%s\"\n", file->name);
    int number = 1;
    for (const char *line = file->text; *line; number++) {
        const size_t length = strcspn(line, "\n");
        const vxki_embedded_file *included = included_by(line);
        if (included) {
            paste(out, included);
            fprintf(out, "#line %d \"%s\"\n", number + 1, file->name);
        } else {
            fprintf(out, "%.*s\n", (int)length, line);
        }
        line += length + (line[length] == '\n');
    }
}

/* The named files one after another, then `tail`. */
static vxk_status join(const char *const *names, size_t count, const char *tail, char **text)
{
    for (size_t i = 0; i < count; i++)
        if (!find(names[i], strlen(names[i])))
            return vxki_fail(VXK_ERR_COMPILE, "no kernel file %s is embedded", names[i]);
    size_t size;
    *text = NULL;
    FILE *out = open_memstream(text, &size);
    if (out) {
        for (size_t i = 0; i < count; i++)
            paste(out, find(names[i], strlen(names[i])));
        fputs(tail, out);
        if (!fclose(out))
            return VXK_OK;
    }
    return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a kernel's source");
}

vxk_status vxki_text_expand(const char *name, char **text)
{
    return join(&name, 1, "", text);
}

vxk_status vxki_text_after(const char *name, const char *text, char **joined)
{
    return join(&name, 1, text, joined);
}

vxk_status vxki_text_with_dialect(const vxki_backend *backend, const char *text, char **joined)
{
    const char *const names[] = {backend->prelude, "dialect/dialect.h"};
    return join(names, VXKI_COUNT(names), text, joined);
}

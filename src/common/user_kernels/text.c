/* The compiler does the including. This only finds every file that it might include, in any branch
 * of an #if, so that the cache key covers them. */
#include "text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct include_scan {
    vxki_user_text *result;
    const char *options;
    char **seen; /* Real paths. */
    size_t seen_count;
} include_scan;

/* An #include line. `name` is empty if a macro gives it. */
typedef struct directive {
    char name[PATH_MAX];
    bool quoted;
    size_t start, end; /* Of the name and its quotes, in the line. */
} directive;

vxk_status vxki_read_kernel_text(const char *path, char **text)
{
    vxk_status st = VXK_OK;
    char *bytes = NULL;
    FILE *file = fopen(path, "rbe");
    VXKI_REQUIRE(file, VXK_ERR_IO, "cannot open %s: %s", path, strerror(errno));
    VXKI_NEW(bytes, VXK_MAX_SOURCE_BYTES + 1);
    const size_t size = fread(bytes, 1, VXK_MAX_SOURCE_BYTES + 1, file);
    VXKI_REQUIRE(!ferror(file), VXK_ERR_IO, "cannot read %s: %s", path, strerror(errno));
    VXKI_REQUIRE(size <= VXK_MAX_SOURCE_BYTES, VXK_ERR_FORMAT,
                 "%s is longer than %d bytes, the limit for a kernel's source", path,
                 VXK_MAX_SOURCE_BYTES);
    VXKI_REQUIRE(strlen(bytes) == size, VXK_ERR_FORMAT,
                 "%s holds zero bytes, so it is binary or UTF-16; save it as UTF-8", path);
    *text = strdup(bytes);
    VXKI_REQUIRE(*text, VXK_ERR_MEMORY, "out of host memory for a kernel's source");
done:
    if (file)
        fclose(file);
    free(bytes);
    return st;
}

vxk_language vxki_language_of(const char *text)
{
    if (strstr(text, "VXK_KERNEL"))
        return VXK_LANGUAGE_PORTABLE;
    const bool cuda = strstr(text, "__global__");
    const bool opencl = strstr(text, "__kernel") || strstr(text, "kernel void");
    if (cuda == opencl)
        return VXK_LANGUAGE_AUTO;
    return cuda ? VXK_LANGUAGE_CUDA : VXK_LANGUAGE_OPENCL;
}

static const char *after_byte_order_mark(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) ? text : text + 3;
}

/* A line ends in LF, CR or both. */
static const char *next_line(const char *line)
{
    line += strcspn(line, "\r\n");
    line += *line == '\r';
    return line + (*line == '\n');
}

static bool parse_include(const char *line, directive *include)
{
    const char *at = line + strspn(line, " \t");
    if (*at != '#')
        return false;
    at += 1 + strspn(at + 1, " \t");
    if (strncmp(at, "include", strlen("include")) != 0)
        return false;
    at += strlen("include");
    at += strspn(at, " \t");
    include->quoted = *at == '"';
    include->name[0] = '\0';
    if (include->quoted || *at == '<') {
        const size_t length = strcspn(at + 1, include->quoted ? "\"\r\n" : ">\r\n");
        const bool closed = at[1 + length] == (include->quoted ? '"' : '>');
        snprintf(include->name, sizeof include->name, "%.*s", closed ? (int)length : 0, at + 1);
        include->start = (size_t)(at - line);
        include->end = include->start + length + 2;
    }
    return true;
}

/* The real path of the regular file `name` in the first `length` bytes of `folder`. */
static bool locate(const char *folder, size_t length, const char *name, char path[PATH_MAX])
{
    char joined[PATH_MAX];
    struct stat status;
    const int used = *name == '/' ? 0 : (int)length;
    return snprintf(joined, sizeof joined, "%.*s%s%s", used, folder, used ? "/" : "", name) <
               PATH_MAX &&
           realpath(joined, path) && !stat(path, &status) && S_ISREG(status.st_mode);
}

static bool locate_beside(const char *file, const char *name, char path[PATH_MAX])
{
    const char *slash = strrchr(file, '/');
    return locate(file, slash ? (size_t)(slash - file) + 1 : 0, name, path);
}

/* True once for each path, which ends circles of includes. */
static bool is_new(include_scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->seen_count; i++)
        if (!strcmp(scan->seen[i], path))
            return false;
    char **grown = reallocarray(scan->seen, scan->seen_count + 1, sizeof *grown);
    if (grown)
        scan->seen = grown;
    char *copy = grown ? strdup(path) : NULL;
    if (copy)
        scan->seen[scan->seen_count++] = copy;
    else
        scan->result->untracked = true;
    return copy;
}

static void track_include(include_scan *scan, const char *includer, const directive *include);

/* Adds the file to the digest, and all that it may include. */
static void track_file(include_scan *scan, const char *path)
{
    char *text = NULL;
    if (!is_new(scan, path))
        return;
    if (vxki_read_kernel_text(path, &text) != VXK_OK) {
        scan->result->untracked = true;
        return;
    }
    vxki_digest_add(&scan->result->includes, path, strlen(path));
    vxki_digest_add(&scan->result->includes, text, strlen(text));
    directive include;
    for (const char *line = after_byte_order_mark(text); *line; line = next_line(line))
        if (parse_include(line, &include))
            track_include(scan, path, &include);
    free(text);
}

/* Compilers differ in where they look first, so every file of that name counts. */
static void track_include(include_scan *scan, const char *includer, const directive *include)
{
    char path[PATH_MAX];
    if (!*include->name) {
        scan->result->untracked = true;
        return;
    }
    if (locate_beside(includer, include->name, path))
        track_file(scan, path);
    if (locate("", 0, include->name, path))
        track_file(scan, path);
    for (const char *at = strstr(scan->options, "-I"); at; at = strstr(at, "-I")) {
        at += 2 + strspn(at + 2, " ");
        if (locate(at, strcspn(at, " "), include->name, path))
            track_file(scan, path);
    }
}

static void put_line_marker(FILE *out, const char *file)
{
    fputs("#line 1 \"", out);
    for (const char *c = file; *c; c++)
        if (*c == '"' || *c == '\\')
            fprintf(out, "\\%c", *c);
        else
            fputc((unsigned char)*c < ' ' ? '?' : *c, out);
    fputs("\"\n", out);
}

/* The compiler is given a string, so includes from beside the file get their full paths. */
static void put_text(include_scan *scan, FILE *out, const char *name, const char *file,
                     const char *text)
{
    put_line_marker(out, name);
    for (const char *line = after_byte_order_mark(text); *line; line = next_line(line)) {
        char path[PATH_MAX];
        directive include;
        const char *rest = line;
        if (parse_include(line, &include)) {
            track_include(scan, file, &include);
            const bool is_beside =
                include.quoted && *include.name && locate_beside(file, include.name, path);
            /* These would end the name, the line, or a comment that the line lies in. */
            if (is_beside && !strpbrk(path, "\"*\r\n")) {
                fprintf(out, "%.*s\"%s\"", (int)include.start, line, path);
                rest += include.end;
            }
        }
        fprintf(out, "%.*s\n", (int)strcspn(rest, "\r\n"), rest);
    }
    fputc('\n', out); /* Ends a last line that is continued. */
}

vxk_status vxki_user_text_create(const char *text, const vxk_kernel_opts *opts,
                                 vxki_user_text *result)
{
    size_t size;
    *result = (vxki_user_text){0};
    FILE *out = open_memstream(&result->text, &size);
    if (out) {
        include_scan scan = {.result = result, .options = opts->build_options};
        put_text(&scan, out, "preamble", opts->file_name, opts->preamble);
        put_text(&scan, out, opts->file_name, opts->file_name, text);
        while (scan.seen_count)
            free(scan.seen[--scan.seen_count]);
        free(scan.seen);
        if (!fclose(out))
            return VXK_OK;
    }
    return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a kernel's source");
}

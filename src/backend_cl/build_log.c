/* NVIDIA's compiler ignores #line, and reports places as <kernel>:N, counting the lines of all that
 * it was given. This turns them back into the files and lines that the #line markers name. */
#include "cl.h"

#include <stdio.h>

static const char UNNAMED[] = "<kernel>:", MARKER[] = "#line ";

static const char *line_after(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* Writes line `counted` of the text as file:line, by the last marker before it. */
static void put_place(FILE *out, const char *text, long counted)
{
    const char *name = "source\""; /* As in a marker, a quote ends it. */
    long number = 1;
    for (const char *line = text; *line && counted > 1; line = line_after(line), counted--) {
        number++;
        if (strncmp(line, MARKER, strlen(MARKER)) != 0)
            continue;
        char *end;
        number = strtol(line + strlen(MARKER), &end, 10);
        if (!strncmp(end, " \"", 2))
            name = end + 2;
    }
    for (; *name && *name != '"' && *name != '\n'; name++) {
        if (name[0] == '\\' && name[1]) /* An escaped quote or backslash. */
            name++;
        fputc(*name, out);
    }
    fprintf(out, ":%ld", number);
}

char *vxki_cl_name_places(const char *log, const char *text)
{
    char *named = NULL;
    size_t size;
    FILE *out = open_memstream(&named, &size);
    if (!out)
        return NULL;
    for (const char *at; (at = strstr(log, UNNAMED)) != NULL;) {
        char *end;
        fwrite(log, 1, (size_t)(at - log), out);
        put_place(out, text, strtol(at + strlen(UNNAMED), &end, 10));
        log = end;
    }
    fputs(log, out);
    fclose(out);
    return named;
}

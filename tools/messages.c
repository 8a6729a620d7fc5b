/* Prints the library's errors and warnings, with flags in place of C's names. */
#include "messages.h"

#include <stdio.h>
#include <string.h>

static const char NAME_LETTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789_";

/* Parameters and fields of the API, and what the user of the command knows them as. */
static const struct {
    const char *in_c, *here;
} WORDS[] = {
    {"src", "the input"},
    {"dst", "the output"},
    {"host_bytes", "--host-memory"},
    {"device_bytes", "--memory"},
    {"group_size", "--group"},
    {"subset_size", "--subset"},
    {"view_weights", "--weights"},
    {"image_sigma", "--image-sigma"},
    {"border_value", "--fill"},
    {"first_level", "--first-level"},
    {"flat_value", "--flat-value"},
    {"dark_value", "--dark-value"},
    {"content_sigma", "--content-sigma"},
    {"finest_sigma", "--sigma"},
    {"finest_spacing", "--finest-spacing"},
    {"search_distance", "--search-distance"},
    {"search_degrees", "--search-degrees"},
    {"pixel_size", "--pixel-size"},
    {"b_factor", "--b-factor"},
    {"max_shift", "--max-shift"},
    {"flip_rows", "--flip-rows"},
    {"no_fixed_pattern", "--no-fixed-pattern"},
};

/* `text` after any "vxk_function: ", of which nested calls may leave several. */
static const char *skip_callers(const char *text)
{
    while (!strncmp(text, "vxk_", 4) && !strncmp(text + strspn(text, NAME_LETTERS), ": ", 2))
        text += strspn(text, NAME_LETTERS) + 2;
    return text;
}

static const char *translate(const char *word, size_t length)
{
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (length == strlen(WORDS[i].in_c) && !strncmp(word, WORDS[i].in_c, length))
            return WORDS[i].here;
    return NULL;
}

/* Only whole words of the first line change, since paths and build logs are the user's own text. */
static void print_line(const char *heading, const char *text)
{
    flockfile(stderr);
    fputs(heading, stderr);
    while (*text && *text != '\n') {
        text = skip_callers(text);
        const size_t word = strcspn(text, " ,;\n"), gap = strspn(text + word, " ,;");
        const char *plain = translate(text, word);
        if (plain)
            fputs(plain, stderr);
        else
            fwrite(text, 1, word, stderr);
        fwrite(text + word, 1, gap, stderr);
        text += word + gap;
    }
    fprintf(stderr, "%s\n", text);
    funlockfile(stderr);
}

void tool_print_error(const char *message)
{
    print_line("voxkern: ", message);
}

/* A file warns each time that it is opened, and a command may open it for its header first. */
void tool_print_warning(void *user, vxk_log_topic topic, const char *line)
{
    static json_t *printed; /* A set of lines, as the keys of an object. */
    (void)user, (void)topic;
    if (!printed)
        printed = json_object();
    if (json_object_get(printed, line))
        return;
    json_object_set_new_nocheck(printed, line, json_true());
    print_line("voxkern: warning: ", line);
}

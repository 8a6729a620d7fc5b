#include "data_files.h"

#include <dirent.h>
#include <unistd.h>

#include "io/guard.h"
#include "io/output.h"
#include "io/place.h"
#include "text_header.h"

enum {
    /* Without a limit, rewriting a folder of pairs would take the square of their number. */
    MOST_HEADERS_SEARCHED = 1000
};

static bool exists(const char *path)
{
    return !access(path, F_OK);
}

/* Whether `path` has the form of a numbered name, such as "slice%03d.raw 1 40 1". */
static bool fits_pattern(const char *pattern, const char *path)
{
    const char *percent = strrchr(pattern, '%'), *name = vxki_base_name(path);
    const char *head = vxki_base_name(pattern), *tail = strchr(percent, 'd');
    if (head > percent || !tail++)
        return false;
    const size_t head_length = (size_t)(percent - head), tail_length = strcspn(tail, " \t");
    if (strncmp(name, head, head_length) != 0)
        return false;
    const size_t digits = strspn(name + head_length, "0123456789");
    const char *rest = name + head_length + digits;
    return digits && strlen(rest) == tail_length && !strncmp(rest, tail, tail_length) &&
           vxki_same_folder(pattern, path);
}

/* Whether `name`, as it stands in `header`, refers to `path`. */
static bool refers_to(const char *header, const char *name, const char *path)
{
    char *named = NULL, *packed = NULL;
    bool found = false;
    if (vxki_sibling_path(header, name, &named) == VXK_OK &&
        vxki_format_text(&packed, "%s.gz", named) == VXK_OK) {
        /* Readers turn to NAME.gz when NAME is missing. */
        found = vxki_same_file(named, path) || (!exists(named) && vxki_same_file(packed, path)) ||
                (strchr(name, '%') && fits_pattern(named, path));
    }
    free(named);
    free(packed);
    return found;
}

static bool header_names(const char *header, const char *path)
{
    vxki_text_header text;
    const char *name = NULL;
    if (vxki_text_header_open(header, &text))
        name = vxki_text_header_find(&text, "ElementDataFile|data file|datafile");
    bool found = name && refers_to(header, name, path);
    if (name && !strncmp(name, "LIST", 4))
        while (!found && (name = vxki_text_header_line(&text)))
            found = refers_to(header, name, path);
    vxki_text_header_close(&text);
    return found;
}

static vxk_status refuse(const char *output, const char *path, const char *header)
{
    return vxki_fail(VXK_ERR_ARG,
                     "cannot write %s: it would replace %s, which is the data file of %s; choose "
                     "another name",
                     output, path, header);
}

static vxk_status check_header(const char *header, const char *path, const char *output)
{
    if (!header_names(header, path) || vxki_same_file(header, output))
        return VXK_OK;
    return refuse(output, path, header);
}

/* The headers whose names differ from that of `path` only in the extension. */
static vxk_status check_namesakes(const char *path, const char *output)
{
    static const char *const SUFFIXES[] = {".mhd", ".nhdr", ".mha", ".nrrd"};
    const char *name = vxki_base_name(path);
    const char *dot = memrchr(name, '.', strlen(name) - vxki_match_suffix(name, ".gz"));
    vxk_status st = VXK_OK;
    for (size_t i = 0; i < VXKI_COUNT(SUFFIXES) && st == VXK_OK; i++) {
        char *header = NULL;
        st = vxki_swap_suffix(path, dot ? strlen(dot) : 0, SUFFIXES[i], &header);
        if (st == VXK_OK)
            st = check_header(header, path, output);
        free(header);
    }
    return st;
}

/* The detached headers in the folder of `neighbour`. */
static vxk_status check_folder(const char *neighbour, const char *path, const char *output)
{
    char *folder = NULL;
    vxk_status st = vxki_sibling_path(neighbour, ".", &folder);
    DIR *entries = st == VXK_OK ? opendir(folder) : NULL;
    int searched = 0;
    while (entries && st == VXK_OK && searched < MOST_HEADERS_SEARCHED) {
        const struct dirent *entry = readdir(entries);
        if (!entry)
            break;
        if (!vxki_match_suffix(entry->d_name, ".mhd .nhdr"))
            continue;
        char *header = NULL;
        st = vxki_sibling_path(neighbour, entry->d_name, &header);
        if (st == VXK_OK)
            st = check_header(header, path, output);
        free(header);
        searched++;
    }
    if (entries)
        closedir(entries);
    free(folder);
    return st;
}

/* Claims a data file for `output`, unless another header names it. */
static vxk_status claim_data(const char *path, const char *output)
{
    vxk_status st;
    char *target = realpath(path, NULL);
    VXKI_TRY(vxki_check_writable(path));
    VXKI_TRY(check_namesakes(path, output));
    if (target)
        VXKI_TRY(check_folder(path, path, output));
    if (target && !vxki_same_folder(path, target))
        VXKI_TRY(check_folder(target, path, output));
    st = vxki_guard_claim(path, output);
done:
    free(target);
    return st;
}

static vxk_status claim_pair(const char *path)
{
    enum {
        HEADER,
        DATA,
        OTHER_HEADER,
        OTHER_DATA,
        FILE_COUNT
    };
    static const char *const PLAIN[] = {".hdr", ".img", ".hdr.gz", ".img.gz"};
    static const char *const PACKED[] = {".hdr.gz", ".img.gz", ".hdr", ".img"};
    const char *const *suffixes = vxki_ends_with(path, ".gz") ? PACKED : PLAIN;
    vxk_status st;
    char *files[FILE_COUNT] = {NULL};

    for (int i = 0; i < FILE_COUNT; i++)
        VXKI_TRY(vxki_swap_suffix(path, vxki_match_suffix(path, VXKI_PAIR_SUFFIXES), suffixes[i],
                                  &files[i]));
    /* In a pair of which one half is compressed, the other header has our data file. */
    if (exists(files[DATA]) && exists(files[OTHER_HEADER]) && !exists(files[OTHER_DATA]))
        VXKI_TRY(refuse(path, files[DATA], files[OTHER_HEADER]));
    VXKI_TRY(vxki_check_writable(files[HEADER]));
    VXKI_TRY(vxki_guard_claim(files[HEADER], path));
    st = claim_data(files[DATA], path);
done:
    for (int i = 0; i < FILE_COUNT; i++)
        free(files[i]);
    return st;
}

vxk_status vxki_claim_image_files(const char *path)
{
    vxk_status st;
    if (vxki_match_suffix(path, VXKI_PAIR_SUFFIXES))
        return claim_pair(path);
    VXKI_TRY(vxk_check_output(path));
    /* A detached header can describe the pixels inside a file of another format. */
    if (exists(path))
        VXKI_TRY(check_namesakes(path, path));
done:
    return st;
}

vxk_status vxki_claim_data_file(const char *header, const char *suffix, char **data_path)
{
    vxk_status st;
    char *usual = NULL;

    VXKI_TRY(vxki_swap_suffix(header, strlen(strrchr(header, '.')), suffix, data_path));
    st = claim_data(*data_path, header);
    if (st != VXK_ERR_ARG)
        return st;
    usual = *data_path;
    VXKI_TRY(vxki_format_text(data_path, "%s%s", header, suffix));
    VXKI_TRY(claim_data(*data_path, header));
    vxk_log(VXK_LOG_WARNINGS, "%s: its pixels go to %s, because %s belongs to another file", header,
            vxki_base_name(*data_path), vxki_base_name(usual));
done:
    free(usual);
    return st;
}

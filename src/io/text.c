/* Small text files read whole, and their lines and numbers. */
#include "text.h"

#include <ctype.h>
#include <iconv.h>
#include <math.h>

#include "file.h"

enum {
    MOST_MEBIBYTES = 256, /* Millions of points; a larger file is an image given by mistake. */
    MOST_QUOTED = 40      /* Characters of a bad number in a message. */
};
static const char SPACE[] = " \t\r\n\v\f";

vxk_status vxki_read_bytes(const char *path, char **bytes, size_t *count)
{
    vxk_status st;
    vxki_file *input = NULL;
    char *all = NULL;

    VXKI_TRY(vxki_file_open(path, &input));
    *count = (size_t)vxki_file_capacity(input);
    VXKI_REQUIRE(*count <= (size_t)MOST_MEBIBYTES << 20, VXK_ERR_FORMAT,
                 "the file has %zu bytes, and the limit for its kind is %d MiB", *count,
                 MOST_MEBIBYTES);
    VXKI_NEW(all, *count + 1);
    VXKI_TRY(vxki_file_read(input, all, *count));
    *bytes = all;
    all = NULL;
done:
    free(all);
    vxki_file_close(input);
    return st;
}

static vxk_status decode_utf16(char **text, size_t *length)
{
    vxk_status st = VXK_OK;
    char *decoded = NULL;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return vxki_fail(VXK_ERR_UNSUPPORTED, "this system cannot decode UTF-16; save it as UTF-8");
    size_t left = *length, room = 2 * *length; /* Two bytes become three at most. */
    VXKI_NEW(decoded, room + 1);
    char *from = *text, *to = decoded;
    VXKI_REQUIRE(iconv(converter, &from, &left, &to, &room) != (size_t)-1, VXK_ERR_FORMAT,
                 "its UTF-16 text is damaged");
    *length = (size_t)(to - decoded);
    free(*text);
    *text = decoded;
    decoded = NULL;
done:
    free(decoded);
    iconv_close(converter);
    return st;
}

char *vxki_skip_bom(char *text)
{
    static const char UTF8_BOM[] = "\xef\xbb\xbf";
    const size_t length = strlen(UTF8_BOM);
    return strncmp(text, UTF8_BOM, length) ? text : text + length;
}

/* Also removes a byte order mark. */
static void unify_line_ends(char *text)
{
    const bool has_line_feeds = strchr(text, '\n');
    char *to = text;
    for (const char *from = vxki_skip_bom(text); *from; from++) {
        /* Slicer keeps the return of a Windows line in its last cell, and adds cells after it. */
        const bool stray = has_line_feeds && from[0] == '\r' && (from[1] == ',' || from[1] == '\r');
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n' && !stray)
            *to++ = '\n';
    }
    *to = 0;
}

vxk_status vxki_read_text(const char *path, char **text)
{
    vxk_status st;
    char *all = NULL;
    size_t length;

    VXKI_TRY(vxki_read_bytes(path, &all, &length));
    const bool has_utf16_bom = !strncmp(all, "\xff\xfe", 2) || !strncmp(all, "\xfe\xff", 2);
    if (has_utf16_bom)
        VXKI_TRY(decode_utf16(&all, &length));
    VXKI_REQUIRE(strlen(all) == length, VXK_ERR_FORMAT, "it is not text in UTF-8 or ASCII");
    unify_line_ends(all);
    *text = all;
    all = NULL;
done:
    free(all);
    return st;
}

char *vxki_trim(char *text)
{
    text += strspn(text, SPACE);
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = 0;
    return text;
}

char *vxki_next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    return line ? vxki_trim(line) : NULL;
}

char *vxki_split_pair(char *line, char separator, char **key)
{
    char *middle = strchr(line, separator);
    if (middle)
        *middle = 0;
    *key = vxki_trim(line);
    return middle ? vxki_trim(middle + 1) : NULL;
}

bool vxki_parse_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && !end[strspn(end, SPACE)] && isfinite(*value);
}

vxk_status vxki_parse_numbers(const char *what, const char *text, size_t capacity, double *values,
                              size_t *count)
{
    for (*count = 0; *(text += strspn(text, SPACE));) {
        const size_t length = strcspn(text, SPACE);
        char *end;
        const double value = strtod(text, &end);
        if (end != text + length || !isfinite(value))
            return vxki_fail(VXK_ERR_FORMAT, "%s has \"%.*s\" where a number such as -1.5 belongs",
                             what, (int)VXKI_MIN(length, MOST_QUOTED), text);
        if (*count == capacity)
            return vxki_fail(VXK_ERR_FORMAT, "%s has more than %zu numbers", what, capacity);
        values[(*count)++] = value;
        text = end;
    }
    return VXK_OK;
}

bool vxki_whole_number(double value, int64_t least, int64_t *whole)
{
    const double largest_exact = 0x1p53; /* Past it, a double skips whole numbers. */
    if (!(value >= (double)least && value <= largest_exact) || value != floor(value))
        return false;
    *whole = (int64_t)value;
    return true;
}

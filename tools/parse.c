/* The values of flags. */
#include "command.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Returns how many finite numbers lie between the commas, or -1 for anything else or too many. */
static int scan_numbers(const char *text, int most, double *values)
{
    for (int found = 0; found < most;) {
        char *end;
        const double value = strtod(text, &end);
        if (end == text || !isfinite(value) || (*end && *end != ','))
            return -1;
        values[found++] = value;
        if (!*end)
            return found;
        text = end + 1;
    }
    return -1;
}

bool tool_parse_numbers(const char *flag, const char *text, int least, int most, double *values,
                        int *count)
{
    if (!text)
        return true;
    const int found = scan_numbers(text, most, values);
    if (found >= least) {
        if (count)
            *count = found;
        return true;
    }
    if (most == 1)
        return tool_refuse("%s is '%s'; give one finite number", flag, text);
    if (least == most)
        return tool_refuse("%s is '%s'; give %d finite numbers between commas", flag, text, most);
    return tool_refuse("%s is '%s'; give %d to %d finite numbers between commas", flag, text, least,
                       most);
}

bool tool_parse_axes(const char *flag, const char *text, double values[3])
{
    int count = 0;
    if (!tool_parse_numbers(flag, text, 1, 3, values, &count))
        return false;
    if (count == 1)
        values[1] = values[2] = values[0];
    return true;
}

bool tool_parse_bytes(const char *flag, const char *text, uint64_t *bytes)
{
    static const char units[] = "KMGT";
    if (!text)
        return true;
    char *end;
    double value = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (int)(unit - units + 1));
        end++;
        if (*end == 'i') /* As in MiB. */
            end++;
    }
    if (*end == 'B')
        end++;
    if (*end || !(value >= 1 && value < 0x1p63))
        return tool_refuse("%s is '%s'; give a size such as 64M or 1.5G", flag, text);
    *bytes = (uint64_t)value;
    return true;
}

bool tool_parse_choice(const char *flag, const char *text, const char *choices, int32_t *index)
{
    if (!text)
        return true;
    int32_t position = 0;
    for (const char *choice = choices; *choice; position++) {
        const size_t length = strcspn(choice, "|");
        if (strlen(text) == length && !strncmp(text, choice, length)) {
            *index = position;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return tool_refuse("%s is '%s'; choose from %s", flag, text, choices);
}

bool tool_parse_type(const char *text, int32_t *type)
{
    if (!text)
        return true;
    int32_t index = 0;
    if (!tool_parse_choice("--type", text, "u8|i8|u16|i16|u32|i32|f32|f64", &index))
        return false;
    *type = VXK_U8 + index;
    return true;
}

bool tool_parse_fill(const char *text, double *fill)
{
    if (text && !strcasecmp(text, "nan")) {
        *fill = NAN;
        return true;
    }
    return tool_parse_numbers("--fill", text, 1, 1, fill, NULL);
}

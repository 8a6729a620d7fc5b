/* ITK's text format: lines of "Transform:", "Parameters:" and "FixedParameters:". */
#include "formats.h"

#include <strings.h>

static vxk_status parse_line(char *line, vxki_itk_list *list, vxki_itk_entry *entry)
{
    char *key;
    const char *value = vxki_split_pair(line, ':', &key);
    if (value && !strcasecmp(key, "Transform")) {
        /* This line ends the entry before it, if there is one. */
        const vxk_status st = entry->name[0] ? vxki_itk_add(list, entry) : VXK_OK;
        return st == VXK_OK ? vxki_itk_begin(entry, value) : st;
    }
    if (value && entry->name[0] && !strcasecmp(key, "Parameters"))
        return vxki_parse_numbers(key, value, VXKI_ITK_MOST_PARAMETERS, entry->parameters,
                                  &entry->parameter_count);
    if (value && entry->name[0] && !strcasecmp(key, "FixedParameters"))
        return vxki_parse_numbers(key, value, VXKI_ITK_MOST_FIXED, entry->fixed,
                                  &entry->fixed_count);
    return vxki_fail(VXK_ERR_FORMAT,
                     "\"%.40s\" stands where Transform:, Parameters: or FixedParameters: belongs",
                     key);
}

vxk_status vxki_parse_itk_text(char *text, int item, vxki_stored_transform *stored)
{
    vxk_status st;
    vxki_itk_list list = {.item = item};
    vxki_itk_entry entry = {0};

    for (char *line; (line = vxki_next_line(&text));)
        if (*line && *line != '#')
            VXKI_TRY(parse_line(line, &list, &entry));
    if (entry.name[0])
        VXKI_TRY(vxki_itk_add(&list, &entry));
    VXKI_TRY(vxki_itk_result(&list, stored));
done:
    return st;
}

void vxki_write_itk_text(vxk_output *output, const vxki_stored_transform *stored)
{
    const vxki_itk_entry entry = vxki_itk_affine(stored);
    vxk_output_printf(output, "#Insight Transform File V1.0\n#Transform 0\nTransform: %s\n",
                      entry.name);
    vxk_output_printf(output, "Parameters:");
    vxki_output_numbers(output, " ", entry.parameters, entry.parameter_count);
    vxk_output_printf(output, "\nFixedParameters:");
    vxki_output_numbers(output, " ", entry.fixed, entry.fixed_count);
    vxk_output_printf(output, "\n");
}

#include "node.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "io/images/chunks/chunked.h"
#include "io/text.h"

static const char *const METADATA[] = {"zarr.json", ".zarray", ".zgroup", ".zattrs"};

static bool holds(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && !access(path, F_OK);
}

bool vxki_is_zarr_metadata(const char *name)
{
    for (size_t i = 0; i < VXKI_COUNT(METADATA); i++)
        if (!strcmp(name, METADATA[i]))
            return true;
    return false;
}

bool vxki_has_zarr_metadata(const char *folder)
{
    for (size_t i = 0; i < VXKI_COUNT(METADATA); i++)
        if (holds(folder, METADATA[i]))
            return true;
    return false;
}

#ifdef VXKI_HAVE_JANSSON

/* Python writes NaN and Infinity into attributes, though JSON has neither. Each becomes an empty
 * list of the same length, so that it is refused only where a number is needed. */
static void blank_non_finite_numbers(char *text)
{
    static const char *const WORDS[] = {"NaN", "Infinity", "-Infinity"};
    bool in_string = false;
    for (char *c = text; *c; c++) {
        if (*c == '"')
            in_string = !in_string;
        if (in_string && *c == '\\' && c[1])
            c++;
        for (size_t i = 0; i < VXKI_COUNT(WORDS) && !in_string; i++)
            if (*c == WORDS[i][0] && !strncmp(c, WORDS[i], strlen(WORDS[i]))) {
                memset(c, ' ', strlen(WORDS[i]));
                c[0] = '[';
                c[1] = ']';
            }
    }
}

/* Leaves `json` NULL if there is no such file. */
static vxk_status load(const char *folder, const char *name, json_t **json)
{
    vxk_status st = VXK_OK;
    char *path = NULL, *text = NULL;
    json_error_t error;

    if (!holds(folder, name))
        return VXK_OK;
    VXKI_TRY(vxki_format_text(&path, "%s/%s", folder, name));
    VXKI_TRY(vxki_read_text(path, &text));
    blank_non_finite_numbers(text);
    /* A fill value may be past Jansson's integers. */
    *json = json_loads(text, JSON_DECODE_INT_AS_REAL, &error);
    VXKI_REQUIRE(*json, VXK_ERR_FORMAT, "it is not valid JSON: %s, in line %d", error.text,
                 error.line);
    VXKI_REQUIRE(json_is_object(*json), VXK_ERR_FORMAT, "it is a list, not a JSON object");
done:
    if (st != VXK_OK)
        vxk_set_error("%s/%s: %s", folder, name, vxk_last_error());
    free(text);
    free(path);
    return st;
}

vxk_status vxki_zarr_node_open(const char *folder, vxki_zarr_node *node)
{
    vxk_status st;
    *node = (vxki_zarr_node){.version = 3};
    VXKI_TRY(load(folder, "zarr.json", &node->metadata));
    if (node->metadata) {
        node->is_array = !strcmp(vxki_json_text(node->metadata, "node_type"), "array");
        node->attributes = json_object_get(node->metadata, "attributes");
    } else {
        node->version = 2;
        node->is_array = holds(folder, ".zarray");
        VXKI_TRY(load(folder, node->is_array ? ".zarray" : ".zgroup", &node->metadata));
        VXKI_TRY(load(folder, ".zattrs", &node->separate));
        node->attributes = node->separate;
    }
    VXKI_REQUIRE(node->metadata || node->separate, VXK_ERR_FORMAT,
                 "%s has no zarr.json, .zgroup or .zarray; it is no Zarr, or a copy that left out "
                 "hidden files",
                 folder);
    const json_t *format = json_object_get(node->metadata, "zarr_format");
    VXKI_REQUIRE(!node->metadata || json_number_value(format) == node->version, VXK_ERR_UNSUPPORTED,
                 "the metadata in %s does not give the zarr_format %d", folder, node->version);
done:
    return st;
}

void vxki_zarr_node_close(vxki_zarr_node *node)
{
    if (node->metadata)
        json_delete(node->metadata);
    if (node->separate)
        json_delete(node->separate);
    *node = (vxki_zarr_node){0};
}

const char *vxki_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool vxki_json_numbers(const json_t *list, size_t count, double *values)
{
    if (!json_is_array(list) || json_array_size(list) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_number(item))
            return false;
        values[i] = json_number_value(item);
    }
    return true;
}

bool vxki_json_counts(const json_t *list, size_t count, int64_t *values)
{
    double numbers[VXKI_MOST_DIMENSIONS];
    bool whole = vxki_json_numbers(list, count, numbers);
    for (size_t i = 0; i < count && whole; i++)
        whole = vxki_whole_number(numbers[i], 0, &values[i]);
    return whole;
}
#endif

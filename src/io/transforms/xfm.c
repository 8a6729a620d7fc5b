/* MNI transform files: a title line, then "Key = value;" statements. A file's transforms apply
 * in the order written. */
#include "formats.h"

#include <strings.h>

static const char TITLE[] = "MNI Transform File";

typedef struct chain {
    vxk_transform whole;
    int count;
    bool awaits_matrix; /* Between a Transform_Type and its Linear_Transform. */
    bool inverted;      /* Of that matrix. */
} chain;

static vxk_status add_matrix(chain *c, const char *value)
{
    vxk_status st;
    vxk_transform step;
    double numbers[12];
    size_t count;

    VXKI_TRY(vxki_parse_numbers("Linear_Transform", value, 12, numbers, &count));
    VXKI_REQUIRE(count == 12, VXK_ERR_FORMAT, "Linear_Transform has %zu numbers, and needs 12",
                 count);
    memcpy(step.m, numbers, sizeof step.m);
    VXKI_REQUIRE(!c->inverted || vxk_transform_invert(&step, &step) == VXK_OK, VXK_ERR_FORMAT,
                 "Invert_Flag is set on a singular matrix");
    *c = (chain){.whole = vxk_transform_compose(&step, &c->whole), .count = c->count + 1};
done:
    return st;
}

static vxk_status parse_statement(char *statement, chain *c)
{
    char *key;
    const char *value = vxki_split_pair(statement, '=', &key);
    if (value && !c->awaits_matrix && !strcasecmp(key, "Transform_Type")) {
        c->awaits_matrix = true;
        if (!strcasecmp(value, "Linear"))
            return VXK_OK;
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "it holds a %.40s, which is not linear; save the linear part on its own",
                         value);
    }
    if (value && c->awaits_matrix && !strcasecmp(key, "Invert_Flag")) {
        c->inverted = !strcasecmp(value, "True");
        if (c->inverted || !strcasecmp(value, "False"))
            return VXK_OK;
        return vxki_fail(VXK_ERR_FORMAT, "Invert_Flag is \"%.40s\"; use True or False", value);
    }
    if (value && c->awaits_matrix && !strcasecmp(key, "Linear_Transform"))
        return add_matrix(c, value);
    key[strcspn(key, "\n")] = 0;
    return vxki_fail(VXK_ERR_FORMAT, "\"%.40s\" stands where %s = belongs", key,
                     c->awaits_matrix ? "Linear_Transform" : "Transform_Type");
}

vxk_status vxki_parse_xfm(char *text, vxk_transform *transform)
{
    vxk_status st = VXK_OK;
    chain c = {.whole = vxk_transform_identity()};

    /* Comments become spaces, since they may hold semicolons. */
    for (char *comment = text; (comment = strpbrk(comment, "%#"));)
        memset(comment, ' ', strcspn(comment, "\n"));
    text = vxki_trim(text);
    VXKI_REQUIRE(!strncasecmp(text, TITLE, strlen(TITLE)), VXK_ERR_FORMAT,
                 "it does not start with \"%s\"", TITLE);
    text += strlen(TITLE);
    while (strchr(text, ';'))
        VXKI_TRY(parse_statement(strsep(&text, ";"), &c));
    VXKI_REQUIRE(c.count && !c.awaits_matrix && !*vxki_trim(text), VXK_ERR_FORMAT,
                 "the file is truncated: it must end with a Linear_Transform and a semicolon");
    *transform = c.whole;
done:
    return st;
}

void vxki_write_xfm(vxk_output *output, const vxk_transform *transform)
{
    vxk_output_printf(output, "%s\n\nTransform_Type = Linear;\nLinear_Transform =\n", TITLE);
    for (int row = 0; row < 3; row++) {
        vxki_output_numbers(output, " ", transform->m[row], 4);
        vxk_output_printf(output, row < 2 ? "\n" : ";\n");
    }
}

#include "formula.h"

#include "common/ops/expression/preamble.h"
#include "io/text.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* Every refusal names a column of the text, or the one after it. */
static void check_refusal(const char *text)
{
    static const char start[] = "vxk_evaluate: column ";
    require(!strncmp(vxk_last_error(), start, strlen(start)));
    const long column = strtol(vxk_last_error() + strlen(start), NULL, 10);
    require(column >= 1 && (size_t)column <= strlen(text) + 1);
}

/* Steps use only earlier ones, and nothing of the user's reaches the kernel: no operand's name, and
 * no character that could end a macro or start a comment. */
static void check_steps(const vxki_parsed_formula *formula, const vxk_image *dst)
{
    require(formula->result >= 0 && formula->result < formula->step_count);
    for (int s = 0; s < formula->step_count; s++)
        for (int i = 0; i < formula->steps[s].input_count; i++)
            require(formula->steps[s].inputs[i] >= 0 && formula->steps[s].inputs[i] < s);
    char *macros;
    require(vxki_formula_preamble(formula, dst, &macros) == VXK_OK);
    require(!macros[strspn(macros, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789(), \n#definpuvxk")]);
    free(macros);
}

void fuzz_formula(const char *path)
{
    static vxki_parsed_formula formula;
    char *text = NULL;
    size_t length;
    vxk_image *row, *voxel;
    if (vxki_read_bytes(path, &text, &length) != VXK_OK)
        return;
    require(vxk_image_create(NULL, &(vxk_image_desc){.type = VXK_U8, .size = {2, 1}}, &row) ==
            VXK_OK);
    require(vxk_image_create(NULL, &(vxk_image_desc){.type = VXK_F64, .size = {1, 1}}, &voxel) ==
            VXK_OK);
    const vxk_operand operands[] = {{.name = "first", .image = row},
                                    {.name = "second", .image = row},
                                    {.name = "a", .image = row},
                                    {.name = "scalar", .image = voxel},
                                    {.name = "gain", .number = 2}};
    if (vxki_formula_parse(text, operands, VXKI_COUNT(operands), &formula) == VXK_OK)
        check_steps(&formula, row);
    else
        check_refusal(text);
    vxk_image_release(row);
    vxk_image_release(voxel);
    free(text);
}

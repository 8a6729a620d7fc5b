#include "preamble.h"

#include "common/coherence/image.h"

#include <stdio.h>

/* A uniform step has one value for all the pixels. */
typedef struct step_roles {
    bool is_uniform[VXK_MAX_FORMULA_LENGTH];
    bool meets_pixels[VXK_MAX_FORMULA_LENGTH]; /* It is the result, or feeds a step that varies. */
} step_roles;

bool vxki_is_scalar(const vxki_step *step, const vxk_image *dst)
{
    return vxki_voxels(step->operand->image) == 1 && vxki_voxels(dst) > 1;
}

static void find_roles(const vxki_parsed_formula *formula, const vxk_image *dst, step_roles *roles)
{
    for (int s = 0; s < formula->step_count; s++) {
        const vxki_step *step = &formula->steps[s];
        bool is_uniform = step->kind != VXKI_STEP_IMAGE || vxki_is_scalar(step, dst);
        for (int i = 0; i < step->input_count; i++)
            is_uniform &= roles->is_uniform[step->inputs[i]];
        for (int i = 0; i < step->input_count; i++)
            roles->meets_pixels[step->inputs[i]] |= !is_uniform;
        roles->is_uniform[s] = is_uniform;
    }
    roles->meets_pixels[formula->result] = true;
}

static void put_images(FILE *out, const vxki_parsed_formula *formula, const step_roles *roles,
                       bool uniform)
{
    fprintf(out, "\n#define %s(X)", uniform ? "SCALARS" : "IMAGES");
    for (int s = 0; s < formula->step_count; s++) {
        const vxki_step *step = &formula->steps[s];
        if (step->kind == VXKI_STEP_IMAGE && roles->is_uniform[s] == uniform)
            fprintf(out, " X(%d, vxk_%s)", s, vxk_type_name(vxki_type(step->operand->image)));
    }
}

static void put_operations(FILE *out, const vxki_parsed_formula *formula, const step_roles *roles,
                           bool uniform)
{
    fprintf(out, "\n#define %s(X)", uniform ? "UNIFORM_STEPS" : "PIXEL_STEPS");
    for (int s = 0; s < formula->step_count; s++) {
        const vxki_step *step = &formula->steps[s];
        if (step->kind != VXKI_STEP_OPERATION || roles->is_uniform[s] != uniform)
            continue;
        fprintf(out, " X(%d, %s", s, step->operation);
        for (int i = 0; i < step->input_count; i++)
            fprintf(out, ", %c%d", uniform ? 'u' : 'p', step->inputs[i]);
        fputc(')', out);
    }
}

static void put_macros(FILE *out, const vxki_parsed_formula *formula, const step_roles *roles)
{
    put_images(out, formula, roles, false);
    put_images(out, formula, roles, true);
    fputs("\n#define NUMBERS(X)", out);
    for (int s = 0; s < formula->step_count; s++)
        if (formula->steps[s].kind == VXKI_STEP_NUMBER)
            fprintf(out, " X(%d)", s);
    put_operations(out, formula, roles, true);
    fputs("\n#define UNIFORMS_IN_PIXEL_STEPS(X)", out);
    for (int s = 0; s < formula->step_count; s++)
        if (roles->is_uniform[s] && roles->meets_pixels[s])
            fprintf(out, " X(%d)", s);
    put_operations(out, formula, roles, false);
    fprintf(out, "\n#define RESULT p%d\n", formula->result);
}

vxk_status vxki_formula_preamble(const vxki_parsed_formula *formula, const vxk_image *dst,
                                 char **text)
{
    size_t size;
    step_roles roles = {0};
    find_roles(formula, dst, &roles);
    *text = NULL;
    FILE *out = open_memstream(text, &size);
    if (out) {
        put_macros(out, formula, &roles);
        if (!fclose(out))
            return VXK_OK;
    }
    return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a kernel's source");
}

/* A parsed formula. Nothing of its text is kept: only operations of our own, and numbers. */
#ifndef VXKI_FORMULA_H
#define VXKI_FORMULA_H

#include "common/base.h"

#include <voxkern/expression.h>

enum {
    VXKI_MOST_STEP_INPUTS = 3
};

typedef enum vxki_step_kind {
    VXKI_STEP_IMAGE,
    VXKI_STEP_NUMBER,
    VXKI_STEP_OPERATION
} vxki_step_kind;

typedef struct vxki_step {
    vxki_step_kind kind;
    const vxk_operand *operand; /* NULL unless it is one. */
    double number;
    const char *operation; /* A macro of expression/operations.h. */
    int input_count;
    int inputs[VXKI_MOST_STEP_INPUTS]; /* Earlier steps. */
} vxki_step;

/* Every step takes at least one character. An operand has one step, however often it is named. */
typedef struct vxki_parsed_formula {
    vxki_step steps[VXK_MAX_FORMULA_LENGTH];
    int step_count;
    int result;
} vxki_parsed_formula;

/* It only asks whether an operand's image is NULL. The formula points into `operands`. */
vxk_status vxki_formula_parse(const char *text, const vxk_operand *operands, size_t count,
                              vxki_parsed_formula *formula);

#endif

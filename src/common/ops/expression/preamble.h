/* Writes a formula's steps as the macros that expression/evaluate.cl expects. */
#ifndef VXKI_PREAMBLE_H
#define VXKI_PREAMBLE_H

#include "formula.h"

/* Whether the operand of this step is an image that is read once, as a number. */
bool vxki_is_scalar(const vxki_step *step, const vxk_image *dst);

/* The text is from malloc. The kernel takes its images, then its scalars, then its numbers, each in
 * the order of their steps. */
vxk_status vxki_formula_preamble(const vxki_parsed_formula *formula, const vxk_image *dst,
                                 char **text);

#endif

/** @file
 *  Formulas over images, worked pixel by pixel in one launch.
 *
 *  A formula is written as in Python. From the loosest binding to the tightest, it has `or`; `and`;
 *  `not`; one of `<` `<=` `>` `>=` `==` `!=`; `+` `-`; `*` `/` `%`; a sign; and `**`. Its terms are
 *  decimal numbers, operands, `pi`, `inf`, `nan`, formulas in parentheses, and these functions:
 *
 *      abs sign floor ceil round sqrt exp log log2 log10 sin cos tan asin acos atan tanh
 *      isnan isfinite min(a,b) max(a,b) atan2(y,x) hypot(a,b) clamp(a,low,high) where(test,a,b)
 *
 *  Each gives what NumPy's does for floats. True is 1 and false is 0; any value but 0 is true. */
#ifndef VOXKERN_EXPRESSION_H
#define VOXKERN_EXPRESSION_H

#include "image.h"

VXK_BEGIN_DECLS

/** The most characters in a formula. */
#define VXK_MAX_FORMULA_LENGTH 1024
/** How deeply its parentheses, calls, signs and powers may nest. */
#define VXK_MAX_FORMULA_DEPTH 32
/** The most images that it may use. */
#define VXK_MAX_FORMULA_IMAGES 12
/** The most numbers: operands that are numbers, and each number in the text. */
#define VXK_MAX_FORMULA_NUMBERS 32

/** What a name in a formula stands for. */
typedef struct vxk_operand {
    /** Letters, digits and underscores, with no digit first. It hides a constant of that name. */
    const char *name;
    /** Of any type. An image of one voxel, such as the output of a reduction, is a number that is
     *  read on the device. NULL makes the operand `number`. */
    const vxk_image *image;
    double number;
} vxk_operand;

/** dst = formula, on the terms of pixels.h. It queues one launch, and compiles once for each
 *  formula and set of pixel types: new numbers, in the operands or the text, need no compiling.
 *
 *  The work is in float if that holds every value of the types of `dst` and the images, and
 *  otherwise in double. Parts that involve only numbers are worked in double. A device without
 *  doubles uses float throughout; with 32-bit integers it then waits, as arithmetic.h says.
 *
 *  An error in the text is VXK_ERR_ARG, and the message gives its column.
 *  @param dst Of any type, converted as by vxk_copy(). It may be an operand.
 *  @param operands Their images have the size of `dst`, or one voxel. They must lie on one grid,
 *                  to a hundredth of a voxel; the default geometry matches any. Operands that the
 *                  formula does not name are ignored. */
VXK_API vxk_status vxk_evaluate(vxk_context *ctx, vxk_image *dst, const char *formula,
                                const vxk_operand *operands, size_t count);

VXK_END_DECLS
#endif

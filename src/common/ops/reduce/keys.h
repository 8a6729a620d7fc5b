/* The keys of kernels_cl/reduce/keys.h: integers that sort as the pixels of a type do. */
#ifndef VXKI_KEYS_H
#define VXKI_KEYS_H

#include "common/ops/op.h"

double vxki_value_of_key(vxk_type type, int64_t key);

/* The least key whose pixel is not below `value`, which for VXK_F32 is rounded to float first. If
 * all the type's pixels are below it, the key after the last. */
int64_t vxki_first_key_from(vxk_type type, double value);

/* The same for the pixels above `value`. */
int64_t vxki_first_key_above(vxk_type type, double value);

#endif

/* A user's arguments, checked against what the kernel declares. */
#ifndef VXKI_USER_ARGUMENTS_H
#define VXKI_USER_ARGUMENTS_H

#include "common/coherence/launch.h"

#include <voxkern/kernel.h>

/* Fills in `count` of `converted`, which has room for VXKI_MAX_PARAMS. */
vxk_status vxki_arguments_convert(const char *kernel, const vxki_signature *signature,
                                  vxk_language language, const vxk_arg *args, size_t count,
                                  vxki_arg *converted);

#endif

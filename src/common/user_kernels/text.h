/* The text of a user's kernel, made ready for a compiler. */
#ifndef VXKI_USER_TEXT_H
#define VXKI_USER_TEXT_H

#include "common/runtime/cache/disk_cache.h"

#include <voxkern/kernel.h>

typedef struct vxki_user_text {
    char *text;           /* From malloc. */
    vxki_digest includes; /* Of every file that the text may include. */
    bool untracked;       /* It includes a file that a macro names. */
} vxki_user_text;

/* The file's text, from malloc. */
vxk_status vxki_read_kernel_text(const char *path, char **text);

vxk_language vxki_language_of(const char *text);

/* The preamble, then the text, each under its own name and line numbers. No string of `opts`
 * is NULL. */
vxk_status vxki_user_text_create(const char *text, const vxk_kernel_opts *opts,
                                 vxki_user_text *result);

#endif

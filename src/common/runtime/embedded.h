/* The kernel files, embedded at build time. */
#ifndef VXKI_EMBEDDED_H
#define VXKI_EMBEDDED_H

#include "backend.h"

typedef struct vxki_embedded_file {
    const char *name;
    const char *text;
} vxki_embedded_file;

/* Ends with a NULL name. */
extern const vxki_embedded_file vxki_embedded_files[];

/* The file's text, from malloc, with each embedded `#include "file"` pasted in. */
vxk_status vxki_text_expand(const char *name, char **text);

/* The embedded file `name`, then `text`; from malloc. */
vxk_status vxki_text_after(const char *name, const char *text, char **joined);

/* The backend's prelude and the dialect, then `text`; from malloc. */
vxk_status vxki_text_with_dialect(const vxki_backend *backend, const char *text, char **joined);

#endif

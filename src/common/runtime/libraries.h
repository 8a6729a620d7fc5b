/* Finding and loading the libraries that may or may not be installed: drivers and NVRTC. */
#ifndef VXKI_LIBRARIES_H
#define VXKI_LIBRARIES_H

#include "common/base.h"

typedef struct vxki_library {
    void *handle;      /* NULL unless it has loaded. It is never closed. */
    char failure[256]; /* The dynamic loader's words, if it is there but does not load. */
} vxki_library;

/* `name` is a path, or a file's name for the dynamic loader to look up. */
vxki_library vxki_library_open(const char *name);

/* Sets the function pointer at `place`; false if the library lacks the symbol. */
bool vxki_bind_symbol(void *handle, const char *symbol, void *place);

/* The folders given to vxk_add_package_folder(), in order; NULL past the last. */
const char *vxki_package_folder(size_t index);

#endif

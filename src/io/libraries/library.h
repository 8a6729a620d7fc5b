/* Outside libraries are never linked, because their names would join the host program's: ITK, for
 * one, has another nifti_image_write() than libnifti2's. Each is loaded out of the host's sight,
 * when a file first needs it.
 *
 * Code includes "imports/NAME.h", which CMake writes, in place of the library's own header. It
 * calls vxki_import() once, and then the library's functions by their usual names. The
 * header's inline functions would still call the library directly, so Jansson's json_decref() gives
 * way to json_delete().
 *
 * A library that needs code of ours beside it, such as one in C++, is reached through a module.
 * Modules lie in voxkern-modules/, beside this library. Libraries.cmake declares both kinds. */
#ifndef VXKI_IO_LIBRARY_H
#define VXKI_IO_LIBRARY_H

#include "common/base.h"

#include <limits.h>

/* A function or variable of the library, and our pointer that receives its address. */
typedef struct vxki_io_symbol {
    const char *name;
    void *pointer;
} vxki_io_symbol;

typedef struct vxki_io_library {
    const char *purpose; /* For the message, if it does not load. */
    const char *soname;
    const char *path; /* Where the build found it, which the dynamic loader may not search. */
    const vxki_io_symbol *symbols;
    size_t symbol_count;
    bool loaded;
} vxki_io_library;

/* Loads the library and sets its pointers, unless that is done. Any thread may call it. */
vxk_status vxki_import(vxki_io_library *library);

/* The path of a file of ours in voxkern-modules/; false if it is not there. */
bool vxki_find_module(const char *module, char path[PATH_MAX]);

/* What to install so that the next build has the library that `description` names. */
const char *vxki_development_package(const char *description);

#endif

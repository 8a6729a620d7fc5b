#include "library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#ifdef RTLD_DEEPBIND
#include <gnu/lib-names.h>

/* RTLD_DEEPBIND keeps the host's names from taking over the calls that a library makes to itself.
 * It would also hide a malloc() that the host has replaced, as sanitizers and jemalloc do, and
 * memory would then be freed by the wrong allocator. */
static int binding_flag(void)
{
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    if (!libc)
        return 0;
    const bool malloc_is_replaced = dlsym(RTLD_DEFAULT, "malloc") != dlsym(libc, "malloc");
    dlclose(libc);
    return malloc_is_replaced ? 0 : RTLD_DEEPBIND;
}
#else
static int binding_flag(void)
{
    return 0;
}
#endif

static vxk_status fail_to_load(const vxki_io_library *library, const char *why)
{
    return vxki_fail(VXK_ERR_UNSUPPORTED, "%s, which is needed for %s, does not load: %s",
                     library->soname, library->purpose, why);
}

/* The handle is never closed. */
static vxk_status load(const vxki_io_library *library)
{
    const int flags = RTLD_LAZY | RTLD_LOCAL | binding_flag();
    void *handle = dlopen(library->soname, flags);
    if (!handle) {
        char why[256];
        snprintf(why, sizeof why, "%s", dlerror());
        handle = dlopen(library->path, flags);
        if (!handle)
            return fail_to_load(library, why);
    }
    for (size_t i = 0; i < library->symbol_count; i++) {
        void *address = dlsym(handle, library->symbols[i].name);
        if (!address)
            return fail_to_load(library, dlerror());
        memcpy(library->symbols[i].pointer, &address, sizeof address);
    }
    return VXK_OK;
}

vxk_status vxki_import(vxki_io_library *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const vxk_status st = library->loaded ? VXK_OK : load(library);
    library->loaded = st == VXK_OK;
    pthread_mutex_unlock(&lock);
    return st;
}

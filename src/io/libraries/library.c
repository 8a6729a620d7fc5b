#include "library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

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

/* What the build knew of a library. */
typedef struct catalogue_entry {
    const char *soname;
    const char *module;   /* The file of ours that is the library, or in a wheel carries it. */
    const char *packages; /* Those of the system that it needs; empty if unknown. */
} catalogue_entry;

static const catalogue_entry CATALOGUE[] = {
#include "imports/catalogue.inc"
    {NULL, "", ""}};

/* From the binary that holds this code: a library, or a program that links it statically. */
static const char *const MODULE_FOLDERS[] = {"voxkern-modules", "../lib/voxkern-modules"};

static const catalogue_entry *entry_of(const vxki_io_library *library)
{
    const catalogue_entry *entry = CATALOGUE;
    while (entry->soname && strcmp(entry->soname, library->soname) != 0)
        entry++;
    return entry;
}

static bool find_own_folder(char folder[PATH_MAX])
{
    Dl_info own, program;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!dladdr(CATALOGUE, &own) || !dladdr((void *)getauxval(AT_PHDR), &program))
        return false;
    /* For a program, dladdr() gives only the name that it was started by. */
    if (!realpath(own.dli_fbase == program.dli_fbase ? "/proc/self/exe" : own.dli_fname, folder))
        return false;
    *strrchr(folder, '/') = 0;
    return true;
}

bool vxki_find_module(const char *module, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    if (!*module || !find_own_folder(folder))
        return false;
    for (size_t i = 0; i < VXKI_COUNT(MODULE_FOLDERS); i++)
        if (snprintf(path, PATH_MAX, "%s/%s/%s", folder, MODULE_FOLDERS[i], module) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
    return false;
}

static vxk_status fail_to_load(const vxki_io_library *library, const char *why)
{
    const char *packages = entry_of(library)->packages;
    return vxki_fail(VXK_ERR_UNSUPPORTED, "%s, which is needed for %s, does not load: %s%s%s",
                     library->soname, library->purpose, why,
                     *packages ? "; to install it: apt install " : "", packages);
}

/* The handle is never closed. */
static vxk_status load(const vxki_io_library *library)
{
    const int flags = RTLD_LAZY | RTLD_LOCAL | binding_flag();
    char module[PATH_MAX];
    const bool is_beside_us = vxki_find_module(entry_of(library)->module, module);
    void *handle = dlopen(is_beside_us ? module : library->soname, flags);
    if (!handle) {
        char why[256];
        snprintf(why, sizeof why, "%s", dlerror());
        handle = is_beside_us ? NULL : dlopen(library->path, flags);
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

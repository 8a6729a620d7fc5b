#include "libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <voxkern/context.h>

static pthread_mutex_t folders_lock = PTHREAD_MUTEX_INITIALIZER;
static char **folders; /* Kept until the process ends. */
static size_t folder_count;

/* A dependency that is missing gives the same error, but under its own name. */
static bool says_absent(const char *message, const char *name)
{
    const size_t length = strlen(name);
    return !strncmp(message, name, length) && message[length] == ':' &&
           strstr(message, strerror(ENOENT));
}

vxki_library vxki_library_open(const char *name)
{
    /* Lazily, as the OpenCL loader binds, so that what loads for it loads here. */
    vxki_library library = {.handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL)};
    const char *message = library.handle ? NULL : dlerror();
    if (message && !says_absent(message, name))
        snprintf(library.failure, sizeof library.failure, "%s", message);
    return library;
}

bool vxki_bind_symbol(void *handle, const char *symbol, void *place)
{
    void *address = dlsym(handle, symbol);
    memcpy(place, &address, sizeof address); /* ISO C has no cast to a function pointer. */
    return address != NULL;
}

vxk_status vxk_add_package_folder(const char *path)
{
    if (!path || !*path)
        return vxki_fail(VXK_ERR_ARG, "vxk_add_package_folder: path is NULL or empty");
    vxk_status st = VXK_OK;
    pthread_mutex_lock(&folders_lock);
    char **grown = reallocarray(folders, folder_count + 1, sizeof *grown);
    VXKI_REQUIRE(grown, VXK_ERR_MEMORY, "out of host memory for a path");
    folders = grown;
    folders[folder_count] = strdup(path);
    VXKI_REQUIRE(folders[folder_count], VXK_ERR_MEMORY, "out of host memory for a path");
    folder_count++;
done:
    pthread_mutex_unlock(&folders_lock);
    return st;
}

const char *vxki_package_folder(size_t index)
{
    pthread_mutex_lock(&folders_lock);
    const char *folder = index < folder_count ? folders[index] : NULL;
    pthread_mutex_unlock(&folders_lock);
    return folder;
}

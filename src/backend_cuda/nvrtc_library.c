#include "nvrtc_library.h"

#include "common/runtime/libraries.h"

#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

enum {
    OLDEST_MAJOR = 12,
    NEWEST_MAJOR = 13,
    OLDEST_ARCHITECTURE = 50, /* Maxwell. NVRTC 12 knows nothing older, and 13 starts at 75. */
    MOST_ARCHITECTURES = 128
};

/* The search for one major version, which is made once, when a card first needs it. */
typedef struct search {
    int major;
    const char *pip_folder; /* Below site-packages. */
    bool made, found;
    vxki_nvrtc nvrtc;
    vxki_library broken; /* The first copy that is there but does not load. */
} search;

static pthread_mutex_t search_lock = PTHREAD_MUTEX_INITIALIZER;
static search searches[] = {{.major = NEWEST_MAJOR, .pip_folder = "nvidia/cu13/lib/"},
                            {.major = OLDEST_MAJOR, .pip_folder = "nvidia/cuda_nvrtc/lib/"}};

static bool bind_functions(void *handle, vxki_nvrtc *nvrtc)
{
    bool complete = true;
#define X(name) complete &= vxki_bind_symbol(handle, "nvrtc" #name, &nvrtc->name);
    VXKI_NVRTC_FUNCTIONS(X)
#undef X
    return complete && nvrtc->Version(&nvrtc->major, &nvrtc->minor) == NVRTC_SUCCESS;
}

/* `folder` ends in a slash, or is empty for the dynamic loader's own path. */
static void try_folder(search *wanted, const char *folder)
{
    char path[PATH_MAX];
    if (wanted->found ||
        snprintf(path, sizeof path, "%slibnvrtc.so.%d", folder, wanted->major) >= PATH_MAX)
        return;
    vxki_library library = vxki_library_open(path);
    wanted->found = library.handle && bind_functions(library.handle, &wanted->nvrtc);
    if (!wanted->found) {
        if (library.handle)
            snprintf(library.failure, sizeof library.failure, "%.200s lacks functions", path);
        if (!*wanted->broken.failure)
            wanted->broken = library;
        return;
    }
    /* NVRTC opens this by its bare name when it compiles, which off the loader's path works only
     * if it is loaded already. */
    if (*folder && snprintf(path, sizeof path, "%slibnvrtc-builtins.so.%d.%d", folder,
                            wanted->nvrtc.major, wanted->nvrtc.minor) < PATH_MAX)
        vxki_library_open(path);
}

static void try_packages(search *wanted, const char *packages)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s/%s", packages, wanted->pip_folder) < PATH_MAX)
        try_folder(wanted, folder);
}

/* The packages of the Python environment that `variable` says is active. */
static void try_environment(search *wanted, const char *variable)
{
    const char *prefix = secure_getenv(variable);
    char pattern[PATH_MAX];
    glob_t matches;
    if (!prefix || !*prefix ||
        snprintf(pattern, sizeof pattern, "%s/lib/python3*/site-packages", prefix) >= PATH_MAX ||
        glob(pattern, 0, NULL, &matches) != 0)
        return;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        try_packages(wanted, matches.gl_pathv[i]);
    globfree(&matches);
}

static const search *searched(search *wanted)
{
    pthread_mutex_lock(&search_lock);
    if (!wanted->made) {
        try_folder(wanted, "");
        try_folder(wanted, "/usr/local/cuda/lib64/");
        for (size_t i = 0; vxki_package_folder(i); i++)
            try_packages(wanted, vxki_package_folder(i));
        try_environment(wanted, "VIRTUAL_ENV");
        try_environment(wanted, "CONDA_PREFIX");
        wanted->made = true;
    }
    pthread_mutex_unlock(&search_lock);
    return wanted;
}

int vxki_nvrtc_target(const vxki_nvrtc *nvrtc, int architecture)
{
    int count = 0, known[MOST_ARCHITECTURES], nearest = 0;
    if (nvrtc->GetNumSupportedArchs(&count) || count > MOST_ARCHITECTURES ||
        nvrtc->GetSupportedArchs(known))
        return architecture; /* It will not say, so let it try. */
    for (int i = 0; i < count; i++)
        if (known[i] <= architecture)
            nearest = VXKI_MAX(nearest, known[i]);
    return nearest;
}

vxki_nvrtc_choice vxki_nvrtc_choose(int architecture, int driver_major)
{
    vxki_nvrtc_choice choice = {0};
    const search *too_new = NULL, *broken = NULL;
    for (size_t i = 0; i < VXKI_COUNT(searches); i++) {
        if (searches[i].major > driver_major)
            continue;
        const search *result = searched(&searches[i]);
        if (result->found && vxki_nvrtc_target(&result->nvrtc, architecture))
            return (vxki_nvrtc_choice){.nvrtc = &result->nvrtc, .any_loaded = true};
        if (result->found)
            too_new = result;
        else if (*result->broken.failure)
            broken = result;
    }
    choice.any_loaded = too_new != NULL;

    /* NVRTC 12 is what to advise: it suits every driver, and the most cards. */
    const char *package = "nvidia-cuda-nvrtc-cu12";
    char *why = choice.problem;
    const size_t size = sizeof choice.problem;
    if (architecture < OLDEST_ARCHITECTURE)
        snprintf(why, size, "neither NVRTC %d nor %d can compile for sm_%d; use OpenCL instead",
                 OLDEST_MAJOR, NEWEST_MAJOR, architecture);
    else if (broken)
        snprintf(why, size, "NVRTC %d is installed but cannot be loaded: %s", broken->major,
                 broken->broken.failure);
    else if (too_new)
        snprintf(why, size,
                 "NVRTC %d.%d cannot compile for sm_%d; install NVRTC %d (pip install %s)",
                 too_new->nvrtc.major, too_new->nvrtc.minor, architecture, OLDEST_MAJOR, package);
    else
        snprintf(why, size,
                 "no NVRTC for a CUDA %d driver is installed; install NVRTC %d (pip install %s)",
                 driver_major, OLDEST_MAJOR, package);
    return choice;
}

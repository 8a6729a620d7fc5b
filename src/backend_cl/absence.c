/* Why OpenCL has no device. The loader is silent about a driver that fails to load, so one that is
 * broken looks like one that is absent until we load it ourselves. */
#include "cl.h"

#include "common/runtime/libraries.h"
#include "common/runtime/memory.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

static void explain_platform(FILE *out, cl_platform_id platform)
{
    char name[256] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    fprintf(out, "the driver '%s' offers no device", name);
    if (strstr(name, "Portable Computing Language"))
        fputs(" (PoCL does this when it cannot write its cache, which POCL_CACHE_DIR moves)", out);
    else if (strstr(name, "rusticl"))
        fputs(" (Mesa shows only those that RUSTICL_ENABLE lists, such as radeonsi or iris)", out);
}

static void start_clause(FILE *out)
{
    if (ftell(out) > 0)
        fputs("; ", out);
}

/* An .icd file holds the name of a driver's library, on one line. */
static void explain_registration(FILE *out, const char *path, bool any_platform)
{
    char name[PATH_MAX] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    const bool has_line = fgets(name, sizeof name, file);
    fclose(file);
    name[strcspn(name, "\r\n")] = '\0';
    if (!has_line || !*name)
        return;

    const vxki_library library = vxki_library_open(name);
    if (library.handle && any_platform) /* It is probably one of them. */
        return;
    start_clause(out);
    if (library.handle)
        fprintf(out, "the driver %s is installed but did not start", name);
    else if (*library.failure)
        fprintf(out, "the driver %s is installed but cannot be loaded: %s", name, library.failure);
    else
        fprintf(out, "%s names the driver %s, which is not installed", path, name);
}

/* The loader reads the folder or the one file that OCL_ICD_VENDORS names, or else the system's. */
static void explain_registrations(FILE *out, bool any_platform)
{
    const char *place = secure_getenv("OCL_ICD_VENDORS");
    if (!place || !*place)
        place = "/etc/OpenCL/vendors";
    if (!fnmatch("*.icd", place, 0)) {
        explain_registration(out, place, any_platform);
        return;
    }
    char pattern[PATH_MAX];
    glob_t files;
    if (snprintf(pattern, sizeof pattern, "%s/*.icd", place) >= PATH_MAX ||
        glob(pattern, 0, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++)
        explain_registration(out, files.gl_pathv[i], any_platform);
    globfree(&files);
}

void vxki_cl_explain_absence(const cl_platform_id *platforms, size_t count, char *why,
                             size_t why_size)
{
    /* Under a limit, whatever else goes wrong is likely to be its symptom. */
    vxki_phrase limit;
    if (vxki_memory_is_limited(&limit)) {
        snprintf(why, why_size,
                 "no OpenCL driver started, probably because %s; raise the limit, or see whether "
                 "`voxkern devices` finds one without it",
                 limit.text);
        return;
    }
    char *causes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&causes, &length);
    if (out) {
        for (size_t i = 0; i < count; i++) {
            start_clause(out);
            explain_platform(out, platforms[i]);
        }
        explain_registrations(out, count > 0);
        fclose(out);
    }
    snprintf(why, why_size, "%s",
             length ? causes
                    : "no OpenCL driver is installed; install your GPU's, or pocl-opencl-icd for "
                      "the CPU");
    free(causes);
}

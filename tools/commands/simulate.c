/* `voxkern simulate`: writes data with a known answer, to try each job on. */
#include "../simulate/simulate.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define X(name) extern const simulation simulation_##name;
#include "simulations.inc"
#undef X

static const struct {
    const char *name;
    const simulation *kind;
} kinds[] = {
#define X(kind_name) {.name = #kind_name, .kind = &simulation_##kind_name},
#include "simulations.inc"
#undef X
};

enum {
    KIND_COUNT = sizeof kinds / sizeof *kinds,
    LONGEST_NAME = 64 /* Of a file in the folder. */
};

static int size;
static long long seed = 1;

static struct poptOption options[] = {{"size", 0, POPT_ARG_INT, &size, 0,
                                       "voxels along an axis (default: small, to run in seconds)",
                                       "N"},
                                      {"seed", 0, POPT_ARG_LONGLONG | POPT_ARGFLAG_SHOW_DEFAULT,
                                       &seed, 0, "for shapes and noise", "N"},
                                      POPT_TABLEEND};

const char *simulate_output(const simulation_job *job, const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", job->folder, name);
    puts(path);
    return path;
}

/* Steele, Lea and Flood's SplitMix64. */
double simulate_uniform(simulation_job *job)
{
    uint64_t bits = job->random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return ((double)((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
}

double simulate_normal(simulation_job *job)
{
    const double radius = sqrt(-2 * log(simulate_uniform(job)));
    return radius * cos(2 * M_PI * simulate_uniform(job));
}

/* A folder with files in it is refused, since real scans have the same names as these. */
static vxk_status make_empty_folder(const char *path)
{
    if (strlen(path) + LONGEST_NAME >= PATH_MAX) {
        vxk_set_error("the folder's path is too long");
        return VXK_ERR_IO;
    }
    DIR *folder = mkdir(path, 0777) == 0 || errno == EEXIST ? opendir(path) : NULL;
    if (!folder) {
        vxk_set_error("cannot make the folder '%s': %s", path, strerror(errno));
        return VXK_ERR_IO;
    }
    bool is_empty = true;
    for (const struct dirent *entry; is_empty && (entry = readdir(folder));)
        is_empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
    closedir(folder);
    if (is_empty)
        return VXK_OK;
    vxk_set_error("'%s' already holds files; name a new or empty folder", path);
    return VXK_ERR_IO;
}

static int refuse_kind(const char *name)
{
    char list[2048] = "";
    for (int k = 0; k < KIND_COUNT; k++) {
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "\n  %-11s %s", kinds[k].name,
                 kinds[k].kind->summary);
    }
    return tool_usage_error("there is no kind '%s'; choose from%s", name, list);
}

static int run(const char *const *operands)
{
    const simulation *kind = NULL;
    for (int k = 0; k < KIND_COUNT; k++)
        if (!strcmp(operands[0], kinds[k].name))
            kind = kinds[k].kind;
    if (!kind)
        return refuse_kind(operands[0]);
    simulation_job job = {
        .folder = operands[1], .size = size ? size : kind->size, .random = (uint64_t)seed};
    if (job.size < kind->least_size || job.size > kind->most_size)
        return tool_usage_error("--size is %d; use %d to %d", size, kind->least_size,
                                kind->most_size);
    vxk_status st = make_empty_folder(job.folder);
    if (st == VXK_OK)
        st = kind->write(&job);
    return tool_exit_status(st);
}

#define X(name) " " #name
const command command_simulate = {
    .summary = "Write data with a known answer, to try a job on",
    .operands = "KIND FOLDER",
    .details = "The kinds are:"
#include "simulations.inc"
               ".\nFOLDER must be new or empty. The files are listed as they are written, and the\n"
               "manual's recipes say what to do with each kind.\n\n"
               "Example:\n  voxkern simulate ultrasound data\n"
               "  voxkern register data/us.nii.gz data/mr.nii.gz -o out.tfm \\\n"
               "      --landmarks data/landmarks.tag",
    .operand_count = 2,
    .uses_device = true,
    .options = options,
    .run = run,
};

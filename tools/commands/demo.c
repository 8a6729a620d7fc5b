#include "registration.h"
#include "simulate/simulate.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    CORNERS = 8
};

static int size = 96, as_json;
static long long seed = 1;
static char *report, *prefix;

static struct poptOption options[] = {
    {"size", 0, POPT_ARG_INT | POPT_ARGFLAG_SHOW_DEFAULT, &size, 0, "voxels along each axis", "N"},
    {"seed", 0, POPT_ARG_LONGLONG | POPT_ARGFLAG_SHOW_DEFAULT, &seed, 0, "for the organ's shape",
     "N"},
    {"save", 0, POPT_ARG_STRING, &prefix, 0, "also write PREFIXus.nii.gz and PREFIXmr.nii.gz",
     "PREFIX"},
    {"report", 0, POPT_ARG_STRING, &report, 0, "also write a picture of before and after",
     "OUT.png"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print the result as JSON", NULL},
    POPT_TABLEEND};

static vxk_status save(const char *name, const vxk_image *image)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s.nii.gz", prefix, name);
    return vxk_write_image(path, image, NULL);
}

static int run(const char *const *operands)
{
    (void)operands;
    vxk_status st;
    double fixed_points[CORNERS][3], moving_points[CORNERS][3];
    registration r = {.landmarks = {CORNERS, fixed_points[0], moving_points[0]}};
    for (int i = 0; i < CORNERS; i++) {
        for (int a = 0; a < 3; a++)
            fixed_points[i][a] = i >> a & 1 ? 15 : -15;
        simulate_misplace(fixed_points[i], moving_points[i]);
    }

    TRY(tool_open(&r.ctx));
    TRY(simulate_misplaced_pair(size, (uint64_t)seed, &r.fixed, &r.moving));
    if (prefix) {
        TRY(save("us", r.fixed));
        TRY(save("mr", r.moving));
    }
    if (!as_json)
        fprintf(stderr,
                "Registering a synthetic ultrasound sweep to its MR, %d^3 voxels each.\n"
                "A first run also compiles the kernels, which is not timed.\n",
                size);
    for (int pass = 0; pass < 2; pass++)
        TRY(registration_run(&r, (vxk_register_opts){0}));
    if (report)
        TRY(registration_write_report(&r, report));
done:;
    const int status = st == VXK_OK ? registration_print(&r, as_json) : tool_exit_status(st);
    vxk_image_release(r.fixed);
    vxk_image_release(r.moving);
    vxk_context_release(r.ctx);
    return status;
}

const command command_demo = {
    .summary = "Register a generated ultrasound and MR pair, and print the error and time",
    .details = "The MR's header is first moved by 17 mm and 20 degrees.\n\n"
               "Example:\n  voxkern demo --report demo.png",
    .uses_device = true,
    .options = options,
    .run = run,
};

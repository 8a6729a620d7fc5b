/* `voxkern geometry`: writes a regular orbit. */
#include "../command.h"

#include <math.h>
#include <stdlib.h>

static long views;
static double arc = 360, feed;
static vxk_scan_opts shape = {.struct_size = sizeof shape};
static int parallel;
static vxk_scan_view first;
static char *detector_offset_flag, *source_offset_flag;

static struct poptOption options[] = {
    {"views", 0, POPT_ARG_LONG, &views, 0, "how many views", "N"},
    {"sid", 0, POPT_ARG_DOUBLE, &first.sid, 0, "from the source to the isocentre", "MM"},
    {"sdd", 0, POPT_ARG_DOUBLE, &first.sdd, 0, "from the source to the detector", "MM"},
    {"parallel", 0, POPT_ARG_NONE, &parallel, 0, "parallel rays, in place of --sdd", NULL},
    {"arc", 0, POPT_ARG_DOUBLE, &arc, 0, "N times the step between views (default: 360)", "DEG"},
    {"first-angle", 0, POPT_ARG_DOUBLE, &first.gantry_angle, 0, "of the gantry (default: 0)",
     "DEG"},
    {"detector-offset", 0, POPT_ARG_STRING, &detector_offset_flag, 0, "in mm", "X[,Y]"},
    {"source-offset", 0, POPT_ARG_STRING, &source_offset_flag, 0, "in mm", "X[,Y]"},
    {"out-of-plane", 0, POPT_ARG_DOUBLE, &first.out_of_plane_angle, 0,
     "the tilt of the source and the detector", "DEG"},
    {"in-plane", 0, POPT_ARG_DOUBLE, &first.in_plane_angle, 0, "their turn about the central ray",
     "DEG"},
    {"feed", 0, POPT_ARG_DOUBLE, &feed, 0,
     "for a helix: how far the source and the detector rise along y in a turn", "MM"},
    {"detector-radius", 0, POPT_ARG_DOUBLE, &shape.detector_radius, 0,
     "of a cylindrical detector; --sdd's value centres it on the source", "MM"},
    POPT_TABLEEND,
};

/* RTK starts parallel rays at this distance, so it must clear the volume. */
static const double PARALLEL_SID = 1000;

/* Replaces the orbit by a helix whose middle is at its height. */
static vxk_status raise_orbit(vxk_scan **scan)
{
    vxk_scan *orbit = *scan;
    vxk_scan_view *raised = calloc((size_t)views, sizeof *raised);
    if (!raised) {
        vxk_set_error("out of memory for %ld views", views);
        return VXK_ERR_MEMORY;
    }
    for (long i = 0; i < views; i++) {
        const double turns =
            ((double)i - (double)(views - 1) / 2) * fabs(arc) / 360 / (double)views;
        raised[i] = vxk_scan_views(orbit)[i];
        raised[i].source_offset[1] += feed * turns;
        raised[i].detector_offset[1] += feed * turns;
    }
    const vxk_status st = vxk_scan_create(raised, views, &shape, scan);
    vxk_scan_release(orbit);
    free(raised);
    return st;
}

static int run(const char *const *operands)
{
    vxk_scan *scan = NULL;
    if (!views)
        return tool_usage_error("give the number of views, as in --views 360");
    const bool is_cone = first.sdd != 0;
    if (parallel == is_cone) /* Both, or neither. */
        return tool_usage_error("give either the distances, as in --sid 1000 --sdd 1500, or "
                                "--parallel");
    if (!tool_parse_numbers("--detector-offset", detector_offset_flag, 1, 2, first.detector_offset,
                            NULL) ||
        !tool_parse_numbers("--source-offset", source_offset_flag, 1, 2, first.source_offset, NULL))
        return EXIT_USAGE;
    if (feed != 0 && (first.in_plane_angle != 0 || first.out_of_plane_angle != 0))
        return tool_usage_error("--feed is for a detector that is not tilted; write a tilted helix "
                                "as matrices or vectors");
    if (parallel && first.sid == 0)
        first.sid = PARALLEL_SID;
    if (vxk_scan_create_orbit(&first, views, arc, &shape, &scan) != VXK_OK)
        return tool_usage_error("%s", vxk_last_error());

    vxk_status st = raise_orbit(&scan);
    if (st == VXK_OK)
        st = vxk_write_scan(operands[0], scan);
    vxk_scan_release(scan);
    return tool_exit_status(st);
}

const command command_geometry = {
    .summary = "Write the geometry of a regular CT orbit or helix, in RTK's XML",
    .operands = "OUT.xml --views N --sid MM --sdd MM",
    .details = "The gantry turns about y. View i is at the first angle plus i * arc / N.\n\n"
               "Example: voxkern geometry orbit.xml --views 360 --sid 1000 --sdd 1500",
    .operand_count = 1,
    .options = options,
    .run = run,
};

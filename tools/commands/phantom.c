/* `voxkern phantom`: ellipsoids as a volume or as exact projections. It needs no device. */
#include "../conebeam.h"

#include <math.h>
#include <stdlib.h>

static char *kind_flag, *scale_flag, **ellipsoid_flags;

static struct poptOption options[] = {
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_grid_options, 0, NULL, NULL},
    {"kind", 0, POPT_ARG_STRING, &kind_flag, 0,
     "the head's densities: original (default), or modified for more contrast", "NAME"},
    {"scale", 0, POPT_ARG_STRING, &scale_flag, 0, "the head fits this radius (default: 100)", "MM"},
    {"ellipsoid", 0, POPT_ARG_ARGV, &ellipsoid_flags, 0,
     "in place of the head: density, centre, radii, and degrees about y; may be repeated",
     "D,X,Y,Z,A,B,C[,T]"},
    POPT_TABLEEND,
};

static bool parse_ellipsoid(const char *text, vxk_ellipsoid *e)
{
    double v[8] = {0};
    const bool valid = tool_parse_numbers("--ellipsoid", text, 7, 8, v, NULL);
    *e = (vxk_ellipsoid){.density = v[0],
                         .centre = {v[1], v[2], v[3]},
                         .radii = {v[4], v[5], v[6]},
                         .rotation = {0, v[7] * M_PI / 180, 0}};
    return valid;
}

static bool parse_phantom(vxk_ellipsoid *ellipsoids, size_t given)
{
    int32_t kind = VXK_SHEPP_LOGAN_ORIGINAL;
    double scale = 100;
    if (given && (kind_flag || scale_flag))
        return tool_refuse("--kind and --scale are the head's, which --ellipsoid replaces");
    for (size_t i = 0; i < given; i++)
        if (!parse_ellipsoid(ellipsoid_flags[i], &ellipsoids[i]))
            return false;
    if (!tool_parse_choice("--kind", kind_flag, "original|modified", &kind) ||
        !tool_parse_numbers("--scale", scale_flag, 1, 1, &scale, NULL))
        return false;
    if (!given && vxk_shepp_logan((vxk_shepp_logan_kind)kind, scale, ellipsoids) != VXK_OK)
        return tool_refuse("--scale is %g; give a length above 0", scale);
    return true;
}

static int write_phantom(tool_scan *s, const char *path, const vxk_ellipsoid *ellipsoids,
                         size_t count)
{
    vxk_status st;
    vxk_image *out = NULL;
    TRY(tool_scan_open(s, path, /*makes_stack=*/true));
    TRY(vxk_image_create(NULL, &s->grid, &out));
    TRY(s->scan ? vxk_phantom_project(out, ellipsoids, count, s->scan)
                : vxk_phantom_draw(out, ellipsoids, count));
    st = vxk_write_image(path, out, NULL);
done:
    vxk_image_release(out);
    tool_scan_close(s);
    return tool_exit_status(st);
}

static int run(const char *const *operands)
{
    tool_scan s;
    size_t given = 0;
    while (ellipsoid_flags && ellipsoid_flags[given])
        given++;
    const size_t count = given ? given : VXK_SHEPP_LOGAN_COUNT;
    vxk_ellipsoid *ellipsoids = calloc(count, sizeof *ellipsoids);
    if (!ellipsoids) {
        vxk_set_error("out of host memory");
        return tool_exit_status(VXK_ERR_MEMORY);
    }
    int status = EXIT_USAGE;
    if (tool_scan_parse(&s, /*needs_geometry=*/false) && parse_phantom(ellipsoids, given))
        status = write_phantom(&s, operands[0], ellipsoids, count);
    free(ellipsoids);
    return status;
}

const command command_phantom = {
    .summary = "Draw a Shepp-Logan head or other ellipsoids, or project them exactly",
    .operands = "OUT --size N [--geometry G.xml]",
    .details = "With --geometry the output is a stack of line integrals, one slice for each view,\n"
               "and the grid's x and y are the detector's. Without it, the output is a volume.\n\n"
               "Examples:\n  voxkern phantom head.mha --size 256\n"
               "  voxkern phantom views.mha --geometry orbit.xml --size 384",
    .operand_count = 1,
    .options = options,
    .run = run,
};

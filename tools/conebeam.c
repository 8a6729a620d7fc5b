/* The flags of the cone-beam commands, and the files that they name. */
#include "conebeam.h"

#include <math.h>
#include <string.h>

static char *size_flag, *spacing_flag, *origin_flag, *pixel_flag;
/* Flags that name an input are gathered, so that a second cannot replace the first unseen. */
static char **geometry_flags, **like_flags, **flat_flags, **dark_flags, **flat_value_flags,
    **dark_value_flags;
static const char *geometry_flag, *like_flag, *flat_flag, *dark_flag, *flat_value_flag,
    *dark_value_flag;
static int centre;

struct poptOption tool_grid_options[] = {
    {"geometry", 0, POPT_ARG_ARGV, &geometry_flags, 0,
     "the scan: RTK's XML, or a table of 3 x 4 matrices or of ASTRA's vectors", "G.xml"},
    {"like", 0, POPT_ARG_ARGV, &like_flags, 0, "give the output this image's grid", "IMAGE"},
    {"size", 0, POPT_ARG_STRING, &size_flag, 0, "or else the output's size, ...", "N[,N,N]"},
    {"spacing", 0, POPT_ARG_STRING, &spacing_flag, 0, "its spacing in mm (default: 1), ...",
     "S[,S,S]"},
    {"origin", 0, POPT_ARG_STRING, &origin_flag, 0,
     "and its first voxel's centre (default: so that the middle is at 0)", "X[,Y,Z]"},
    POPT_TABLEEND,
};

struct poptOption tool_projection_options[] = {
    {"pixel", 0, POPT_ARG_STRING, &pixel_flag, 0,
     "the detector's pitch in mm, in place of the file's; implies --centre", "U[,V]"},
    {"centre", 0, POPT_ARG_NONE, &centre, 0,
     "put u = v = 0 in the middle of the projections, whatever their origin", NULL},
    {"flat", 0, POPT_ARG_ARGV, &flat_flags, 0,
     "the projections are raw counts, and these are the counts with no object", "IMAGE"},
    {"flat-value", 0, POPT_ARG_ARGV, &flat_value_flags, 0, "the same, for every pixel", "N"},
    {"dark", 0, POPT_ARG_ARGV, &dark_flags, 0, "the counts with no beam", "IMAGE"},
    {"dark-value", 0, POPT_ARG_ARGV, &dark_value_flags, 0, "the same, for every pixel", "N"},
    POPT_TABLEEND,
};

static bool parse_lengths(const char *flag, const char *text, double lengths[3])
{
    if (!tool_parse_axes(flag, text, lengths))
        return false;
    if (lengths[0] > 0 && lengths[1] > 0 && lengths[2] > 0)
        return true;
    return tool_refuse("%s is '%s'; give lengths above 0", flag, text);
}

static bool parse_grid(vxk_image_desc *grid)
{
    double size[3] = {1, 1, 1};
    *grid = (vxk_image_desc){
        .geometry = {.spacing = {1, 1, 1}, .direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
    const bool gives_both = like_flag && (size_flag || spacing_flag || origin_flag);
    const bool gives_neither = !like_flag && !size_flag;
    if (gives_both || gives_neither)
        return tool_refuse("give the output's grid, either with --like IMAGE, or as in "
                           "--size 256 --spacing 0.5");
    if (!tool_parse_axes("--size", size_flag, size) ||
        !parse_lengths("--spacing", spacing_flag, grid->geometry.spacing))
        return false;
    for (int a = 0; a < 3; a++) {
        if (size[a] < 1 || size[a] > VXK_SCAN_MAX_AXIS || size[a] != floor(size[a]))
            return tool_refuse("--size is '%s'; give whole numbers from 1 to %d", size_flag,
                               VXK_SCAN_MAX_AXIS);
        grid->size[a] = (int64_t)size[a];
    }
    grid->geometry = vxk_geometry_centred(grid, 3);
    return tool_parse_axes("--origin", origin_flag, grid->geometry.origin);
}

bool tool_take_one(const char *flag, char **given, const char *advice, const char **value)
{
    *value = given ? given[0] : NULL;
    if (!given || !given[1])
        return true;
    const bool only_repeats_it = !given[2] && !strcmp(given[0], given[1]);
    if (only_repeats_it)
        return true;
    return tool_refuse("%s is given more than once, as '%s' and '%s'; %s", flag, given[0], given[1],
                       advice);
}

static bool take_inputs(void)
{
    const char *stack_them = "give one file, whose slices are averaged", *choose = "give one";
    return tool_take_one("--geometry", geometry_flags, choose, &geometry_flag) &&
           tool_take_one("--like", like_flags, choose, &like_flag) &&
           tool_take_one("--flat", flat_flags, stack_them, &flat_flag) &&
           tool_take_one("--dark", dark_flags, stack_them, &dark_flag) &&
           tool_take_one("--flat-value", flat_value_flags, choose, &flat_value_flag) &&
           tool_take_one("--dark-value", dark_value_flags, choose, &dark_value_flag);
}

bool tool_scan_parse(tool_scan *s, bool needs_geometry)
{
    if (!take_inputs())
        return false;
    *s = (tool_scan){.pixel = {1, 1, 1},
                     .counts = {.struct_size = sizeof s->counts},
                     .has_counts = flat_flag || flat_value_flag};
    if (needs_geometry && !geometry_flag)
        return tool_refuse("give the scan with --geometry G.xml; `voxkern geometry` writes "
                           "a regular orbit");
    if ((flat_flag && flat_value_flag) || (dark_flag && dark_value_flag))
        return tool_refuse("give a field either as an image or as a value, not both");
    if ((dark_flag || dark_value_flag) && !s->has_counts)
        return tool_refuse("a dark field needs --flat or --flat-value too");
    return parse_grid(&s->grid) && parse_lengths("--pixel", pixel_flag, s->pixel) &&
           tool_parse_numbers("--flat-value", flat_value_flag, 1, 1, &s->counts.flat_value, NULL) &&
           tool_parse_numbers("--dark-value", dark_value_flag, 1, 1, &s->counts.dark_value, NULL);
}

/* ASTRA's vectors give the pitch, the centre and the directions of the pixels. Projections with
 * another pitch of their own keep it, and the library names the mismatch. */
static void follow_vectors(const vxk_scan *scan, vxk_image_desc *projections)
{
    if (vxk_scan_pixel_pitch(scan, 0) == 0)
        return;
    const double *own = projections->geometry.spacing;
    const bool lacks_pitch = own[0] == 1 && own[1] == 1 && !pixel_flag;
    projections->geometry =
        (vxk_geometry){.spacing = {lacks_pitch ? vxk_scan_pixel_pitch(scan, 0) : own[0],
                                   lacks_pitch ? vxk_scan_pixel_pitch(scan, 1) : own[1], 1},
                       .direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    projections->geometry = vxk_geometry_centred(projections, 2);
}

vxk_status tool_scan_open(tool_scan *s, const char *output, bool makes_stack)
{
    vxk_status st;
    TRY(vxk_check_image_output(output));
    if (geometry_flag)
        TRY(vxk_read_scan(geometry_flag, &s->scan));
    if (like_flag)
        TRY(tool_describe(like_flag, VXK_PLACEMENT_DEFAULT, &s->grid, NULL));
    s->grid.type = VXK_F32;
    /* A stack given with --like must match the scan; a single slice is only the detector. */
    if (makes_stack && s->scan && (!like_flag || s->grid.size[2] == 1)) {
        s->grid.size[2] = vxk_scan_count(s->scan);
        s->grid.geometry.origin[2] = 0;
        s->grid.geometry.spacing[2] = 1;
    }
    if (makes_stack && !origin_flag)
        follow_vectors(s->scan, &s->grid);
    if (flat_flag)
        TRY(tool_read_image(NULL, flat_flag, &s->flat));
    if (dark_flag)
        TRY(tool_read_image(NULL, dark_flag, &s->dark));
    s->counts.flat = s->flat;
    s->counts.dark = s->dark;
done:
    return st;
}

void tool_scan_place(const tool_scan *s, vxk_image_desc *projections)
{
    if (pixel_flag)
        memcpy(projections->geometry.spacing, s->pixel, 2 * sizeof *s->pixel);
    if (pixel_flag || centre)
        projections->geometry = vxk_geometry_centred(projections, 2);
    follow_vectors(s->scan, projections);
}

void tool_scan_close(tool_scan *s)
{
    vxk_scan_release(s->scan);
    vxk_image_release(s->flat);
    vxk_image_release(s->dark);
}

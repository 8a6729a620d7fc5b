#include "movie.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

char *movie_gain_path, *movie_dark_path;

static char *gain_orientation, *dark_orientation, *gain_use, *patches;
static char *pixel_size, *dose, *kilovolts, *binning, *b_factor, *max_shift;
static int keep_hot_pixels, flip_rows, no_fixed_pattern;

struct poptOption movie_options[] = {
    {"gain", 0, POPT_ARG_STRING, &movie_gain_path, 0, "a frame is (raw - dark) * gain", "GAIN"},
    {"dark", 0, POPT_ARG_STRING, &movie_dark_path, 0, "what a frame holds without a beam", "DARK"},
    {"gain-orientation", 0, POPT_ARG_STRING, &gain_orientation, 0,
     "what makes the gain lie like the movie: find (default), as-stored, flip-x, flip-y, turn-90, "
     "turn-180, turn-270, transpose or antitranspose",
     "NAME"},
    {"dark-orientation", 0, POPT_ARG_STRING, &dark_orientation, 0, "the same for the dark", "NAME"},
    {"gain-use", 0, POPT_ARG_STRING, &gain_use, 0, "find (default), multiplies or divides", "NAME"},
    {"keep-hot-pixels", 0, POPT_ARG_NONE, &keep_hot_pixels, 0, "repair no hot or dead pixels",
     NULL},
    {"flip-rows", 0, POPT_ARG_NONE, &flip_rows, 0,
     "reverse the order of the rows, as RELION does with TIFF movies", NULL},
    {"pixel-size", 0, POPT_ARG_STRING, &pixel_size, 0, "in angstroms (default: the file's)", "A"},
    {"patches", 0, POPT_ARG_STRING, &patches, 0,
     "along x and y; 1 leaves out local motion (default: 5 along the shorter side, if they fit)",
     "N[,N]"},
    {"b-factor", 0, POPT_ARG_STRING, &b_factor, 0,
     "weights the correlation, in square angstroms (default: 150, or more for a smooth specimen)",
     "B"},
    {"max-shift", 0, POPT_ARG_STRING, &max_shift, 0,
     "of a frame from the mean of all, in angstroms (default: 100)", "A"},
    {"no-fixed-pattern", 0, POPT_ARG_NONE, &no_fixed_pattern, 0,
     "the corrected frames have none, so do not doubt a specimen that stands still", NULL},
    {"dose", 0, POPT_ARG_STRING, &dose, 0,
     "electrons per square angstrom per frame, for a dose-weighted sum", "E"},
    {"kilovolts", 0, POPT_ARG_STRING, &kilovolts, 0, "of the microscope (default: 300)", "KV"},
    {"binning", 0, POPT_ARG_STRING, &binning, 0, "of the sums, by Fourier cropping", "FACTOR"},
    POPT_TABLEEND};

/* The library takes 0 for a default, which nobody who types it means. */
static bool parse_positive(const char *flag, const char *text, double *value)
{
    if (!tool_parse_numbers(flag, text, 1, 1, value, NULL))
        return false;
    return !text || *value > 0 || tool_refuse("%s is %s; give a number above 0", flag, text);
}

static bool parse_orientation(const char *flag, const char *text, int32_t *orientation)
{
    char names[128] = "";
    for (int i = 0; i <= VXK_ORIENTATION_ANTITRANSPOSE; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? "|" : "",
                 vxk_orientation_name((vxk_orientation)i));
    return tool_parse_choice(flag, text, names, orientation);
}

static bool parse_patches(int32_t counts[2])
{
    double values[2] = {0};
    int given = 0;
    if (!tool_parse_numbers("--patches", patches, 1, 2, values, &given))
        return false;
    for (int a = 0; a < 2 && patches; a++) {
        const double count = values[a < given ? a : 0];
        if (count != floor(count) || count < 1 || count > VXK_MAX_MOVIE_PATCHES)
            return tool_refuse("--patches is %s; give whole numbers from 1 to %d", patches,
                               VXK_MAX_MOVIE_PATCHES);
        counts[a] = (int32_t)count;
    }
    return true;
}

bool movie_parse_flags(vxk_movie_opts *opts)
{
    *opts = (vxk_movie_opts){.struct_size = sizeof *opts,
                             .keep_hot_pixels = keep_hot_pixels,
                             .flip_rows = flip_rows,
                             .no_fixed_pattern = no_fixed_pattern};
    if ((gain_orientation || gain_use) && !movie_gain_path)
        return tool_refuse("--gain-orientation and --gain-use need --gain");
    if (dark_orientation && !movie_dark_path)
        return tool_refuse("--dark-orientation needs --dark");
    return parse_orientation("--gain-orientation", gain_orientation, &opts->gain_orientation) &&
           parse_orientation("--dark-orientation", dark_orientation, &opts->dark_orientation) &&
           tool_parse_choice("--gain-use", gain_use, "find|multiplies|divides", &opts->gain_use) &&
           parse_patches(opts->patches) &&
           parse_positive("--pixel-size", pixel_size, &opts->pixel_size) &&
           parse_positive("--b-factor", b_factor, &opts->b_factor) &&
           parse_positive("--max-shift", max_shift, &opts->max_shift) &&
           parse_positive("--dose", dose, &opts->dose) &&
           parse_positive("--kilovolts", kilovolts, &opts->kilovolts) &&
           parse_positive("--binning", binning, &opts->binning);
}

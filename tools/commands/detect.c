/* `voxkern detect`: finds beads in a streamed file, and writes them as a table or as points. */
#include "../overview.h"
#include "../stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static char *output_path, *png_path, *sigma_flag, *image_sigma_flag, *threshold_flag, *range_flag;
static char *find_flag;
static int skip_fit;

static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0,
     "the table of peaks (.csv or .tsv), or their points (.mrk.json, .fcsv or .tag)", "OUT.csv"},
    {"png", 0, POPT_ARG_STRING, &png_path, 0, "also draw them on a projection along z", "OUT.png"},
    {"sigma", 0, POPT_ARG_STRING, &sigma_flag, 0,
     "the scale of the blobs, which may be 0 along z (default: 1.8 voxels)", "S[,S,S]"},
    {"threshold", 0, POPT_ARG_STRING, &threshold_flag, 0,
     "on the image scaled to 0..1 (default: 0.008; 0.1 keeps only strong peaks)", "T"},
    {"find", 0, POPT_ARG_STRING, &find_flag, 0, "bright (default), dark or both", "KIND"},
    {"range", 0, POPT_ARG_STRING, &range_flag, 0,
     "the intensities to scale to 0 and 1 (default: measured, without outliers that hide the "
     "beads)",
     "MIN,MAX"},
    {"image-sigma", 0, POPT_ARG_STRING, &image_sigma_flag, 0,
     "the blur that the image has already, in voxels (default: 0.5)", "S[,S,S]"},
    {"no-fit", 0, POPT_ARG_NONE, &skip_fit, 0, "leave peaks on their voxels", NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, tool_stream_options, 0, NULL, NULL},
    POPT_TABLEEND,
};

/* To the library 0 means the default, so it is refused or translated here. */
static bool parse_flags(vxk_detect_opts *o)
{
    o->image_sigma[2] = NAN; /* Two numbers leave z alone. */
    if (!tool_parse_axes("--sigma", sigma_flag, o->sigma) ||
        !tool_parse_axes("--image-sigma", image_sigma_flag, o->image_sigma) ||
        !tool_parse_numbers("--threshold", threshold_flag, 1, 1, &o->threshold, NULL) ||
        !tool_parse_numbers("--range", range_flag, 2, 2, o->range, NULL) ||
        !tool_parse_choice("--find", find_flag, "bright|dark|both", &o->find))
        return false;
    if (!output_path)
        return tool_refuse("name the table to write, as in -o beads.csv");
    if (sigma_flag && (o->sigma[0] <= 0 || o->sigma[1] <= 0 || o->sigma[2] < 0))
        return tool_refuse("--sigma is '%s'; give numbers above 0, such as 1.8", sigma_flag);
    if (threshold_flag && o->threshold <= 0)
        return tool_refuse("--threshold is '%s'; give a number above 0, such as 0.008",
                           threshold_flag);
    if (range_flag && o->range[0] >= o->range[1])
        return tool_refuse("--range is '%s'; give a lower intensity, then a higher one",
                           range_flag);
    for (int a = 0; a < 3; a++) {
        if (o->image_sigma[a] < 0)
            return tool_refuse("--image-sigma is '%s'; give numbers of 0 or more",
                               image_sigma_flag);
        if (isnan(o->image_sigma[a]))
            o->image_sigma[a] = 0;
        else if (image_sigma_flag && o->image_sigma[a] == 0)
            o->image_sigma[a] = -1; /* No blur. */
    }
    o->skip_fit = skip_fit;
    return true;
}

/* Whether the path ends in one of `suffixes`, with or without .gz after it. */
static bool has_suffix(const char *path, const char *const *suffixes)
{
    size_t length = strlen(path);
    if (length > 3 && !strcasecmp(path + length - 3, ".gz"))
        length -= 3;
    for (; *suffixes; suffixes++) {
        const size_t own = strlen(*suffixes);
        if (length >= own && !strncasecmp(path + length - own, *suffixes, own))
            return true;
    }
    return false;
}

/* Any name that promises no other format gets a table. */
static bool names_other_format(const char *path)
{
    static const char *const others[] = {
        ".xlsx", ".xls", ".ods", ".parquet", ".npy",  ".npz", ".mat",  ".h5",  ".hdf5",
        ".xml",  ".mps", ".pts", ".vtk",     ".vtp",  ".ply", ".star", ".roi", ".zip",
        ".zarr", ".tfm", ".xfm", ".jpg",     ".jpeg", ".bmp", ".dcm",  ".raw", NULL};
    return has_suffix(path, others) || vxk_check_image_output(path) == VXK_OK;
}

/* `*table` is NULL before the first volume. */
static vxk_status append_to_table(const tool_stream *stream, const char *path,
                                  const vxk_peaks *peaks, vxk_output **table)
{
    static const char *const kinds[] = {"bright", "dark"};
    static const char *const fits[] = {"converged", "failed", "skipped"};
    vxk_status st = VXK_OK;
    const char gap = has_suffix(output_path, (const char *[]){".tsv", NULL}) ? '\t' : ',';
    char more_names[32] = "", volume[48] = "";
    if (tool_all_frames()) {
        snprintf(more_names, sizeof more_names, "%cframe%cchannel", gap, gap);
        snprintf(volume, sizeof volume, "%c%" PRId64 "%c%" PRId64, gap, stream->in.frame, gap,
                 tool_read_options(path).channel + stream->in.channel);
    }
    if (!*table) {
        TRY(vxk_output_create(output_path, table));
        TRY(vxk_output_printf(*table, "x%cy%cz%cvalue%cworld_x%cworld_y%cworld_z%ckind%cfit%s\n",
                              gap, gap, gap, gap, gap, gap, gap, gap, more_names));
    }
    for (const vxk_peak *p = peaks->peaks; p < peaks->peaks + peaks->count; p++)
        TRY(vxk_output_printf(*table, "%.4f%c%.4f%c%.4f%c%.7g%c%.10g%c%.10g%c%.10g%c%s%c%s%s\n",
                              p->position[0], gap, p->position[1], gap, p->position[2], gap,
                              p->value, gap, p->world[0], gap, p->world[1], gap, p->world[2], gap,
                              kinds[p->kind], gap, fits[p->fit], volume));
done:
    return st;
}

static vxk_status write_points(const vxk_peaks *peaks)
{
    vxk_points points = {.struct_size = sizeof points,
                         .count = peaks->count,
                         .positions = calloc(peaks->count + 1, sizeof peaks->peaks->world)};
    if (!points.positions) {
        vxk_set_error("out of host memory for %zu points", peaks->count);
        return VXK_ERR_MEMORY;
    }
    for (size_t i = 0; i < peaks->count; i++)
        memcpy(points.positions + 3 * i, peaks->peaks[i].world, sizeof peaks->peaks->world);
    const vxk_status st = vxk_write_points(output_path, &points, NULL);
    free(points.positions);
    return st;
}

static bool writes_points(void)
{
    static const char *const point_formats[] = {".json", ".fcsv", ".tag", NULL};
    return has_suffix(output_path, point_formats);
}

static double ring_radius(const vxk_detect_opts *o, const vxk_image_desc *desc)
{
    const double voxel = o->units == VXK_UNITS_WORLD ? desc->geometry.spacing[0] : 1;
    /* A ring clears its blob. The least radius is also that for the default sigma. */
    const double sigmas = 2.5, least_voxels = 4.5;
    return fmax(sigmas * o->sigma[0] / voxel, least_voxels);
}

static vxk_status detect_in_volume(tool_stream *stream, const char *path,
                                   const vxk_detect_opts *opts, vxk_output **table)
{
    vxk_status st;
    vxk_peaks *peaks = NULL;
    const tool_volumes *in = &stream->in;
    TRY(vxk_detect_blocks(stream->ctx, &stream->source, opts, &stream->blocks, &peaks,
                          &stream->plan));
    if (stream->blocks.plan_only)
        goto done;
    TRY(writes_points() ? write_points(peaks) : append_to_table(stream, path, peaks, table));
    if (*table && in->begun == in->series.frames * in->series.channels)
        TRY(vxk_output_commit(*table));
    fprintf(stderr, "%zu peak%s, with intensities scaled from %g to %g\n", peaks->count,
            peaks->count == 1 ? "" : "s", peaks->range[0], peaks->range[1]);
    if (png_path) {
        vxk_context_trim(stream->ctx);
        st = tool_write_overview(png_path, path, tool_read_options(path), peaks,
                                 opts->find == VXK_PEAK_DARK,
                                 ring_radius(opts, &stream->source.desc));
    }
done:
    vxk_peaks_release(peaks);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    tool_stream stream;
    vxk_output *table = NULL;
    vxk_detect_opts opts = {.struct_size = sizeof opts};
    if (!parse_flags(&opts) || !tool_stream_parse(&stream, "detect", opts.sigma))
        return EXIT_USAGE;
    if (names_other_format(output_path))
        return tool_usage_error("-o is '%s', but peaks are written as a table (.csv or .tsv) or as "
                                "points (.mrk.json, .fcsv or .tag); --png draws them",
                                output_path);
    if (png_path && !has_suffix(png_path, (const char *[]){".png", NULL}) &&
        names_other_format(png_path))
        return tool_usage_error("--png is '%s', but the picture is a PNG; end its name in .png",
                                png_path);
    if (tool_all_frames() && (png_path || writes_points()))
        return tool_usage_error("--all-frames writes one table, .csv or .tsv; for points or --png, "
                                "choose a volume with --frame");
    opts.border = stream.border;
    opts.border_value = stream.fill;
    opts.units = stream.units;

    TRY(vxk_check_output(output_path));
    if (png_path)
        TRY(vxk_check_output(png_path));
    TRY(tool_stream_open(&stream, operands[0]));
    while (tool_volumes_next(&stream.in)) {
        TRY(detect_in_volume(&stream, operands[0], &opts, &table));
        if (stream.blocks.plan_only) {
            tool_stream_print_plan(&stream);
            break;
        }
    }
done:
    vxk_output_release(table);
    return tool_exit_status(tool_stream_finish(&stream, st));
}

const command command_detect = {
    .summary = "Find beads or spots with a difference of Gaussians",
    .operands = "IN -o OUT.csv",
    .details =
        "The defaults are those of Fiji's SPIM Registration. The columns are x,y,z in voxels\n"
        "from 0, value (positive for a bright blob), world_x,world_y,world_z in LPS mm, kind\n"
        "and fit. The file streams through in slabs, so it may be larger than memory.\n"
        "--all-frames adds the columns frame and channel; --range then scales all alike.\n\n"
        "Example: voxkern detect stack.tif -o beads.csv --threshold 0.03 --png beads.png",
    .images = "IN",
    .series = "IN",
    .operand_count = 1,
    .uses_device = true,
    .options = options,
    .run = run,
};

/* The STAR file in which RELION keeps a micrograph's motion. */
#include "io/support.h"

#include <inttypes.h>
#include <math.h>

static void begin_block(vxk_output *output, const char *name)
{
    vxk_output_printf(output, "\n# version 30001\n\ndata_%s\n\n", name);
}

static void put_number(vxk_output *output, const char *label, double value)
{
    vxk_output_printf(output, "_rln%-28s %.9g\n", label, value);
}

/* STAR has no escapes: a value can only be put between quotes of a kind that it lacks. */
static vxk_status put_path(vxk_output *output, const char *label, const char *path)
{
    const char *quote = strchr(path, '"') ? "'" : "\"";
    const bool is_plain = *path && !strchr("_#$;", *path) && !strpbrk(path, " \t\"'#");
    if (strpbrk(path, "\n\r") || strstr(path, quote))
        return vxki_fail(VXK_ERR_ARG,
                         "a STAR file cannot hold a path with a line end or both kinds of quote");
    quote = is_plain ? "" : quote;
    return vxk_output_printf(output, "_rln%-28s %s%s%s\n", label, quote, path, quote);
}

/* RELION turns a TIFF's rows over as it reads them. */
static bool is_tiff(const char *path)
{
    return vxki_match_suffix(path, ".tif .tiff") > 0;
}

static bool relion_can_use_gain(const vxk_movie_result *result, const char *path)
{
    const bool is_flipped = is_tiff(path) != (result->flip_rows != 0);
    return result->gain_use == VXK_GAIN_MULTIPLIES &&
           result->gain_orientation ==
               (is_flipped ? VXK_ORIENTATION_FLIP_Y : VXK_ORIENTATION_AS_STORED);
}

static vxk_status put_paths(vxk_output *output, const vxk_movie_result *result,
                            const vxk_relion_motion_opts *opts)
{
    vxk_status st = VXK_OK;
    if (opts->movie_path)
        VXKI_TRY(put_path(output, "MicrographMovieName", opts->movie_path));
    if (opts->movie_path && is_tiff(opts->movie_path) != (result->flip_rows != 0))
        vxk_log(VXK_LOG_WARNINGS,
                "RELION reverses the rows of TIFF movies and of no others; for it to use this "
                "motion on the frames, align them %s flip_rows",
                result->flip_rows ? "without" : "with");
    if (opts->gain_path && relion_can_use_gain(result, opts->gain_path))
        st = put_path(output, "MicrographGainName", opts->gain_path);
    else if (opts->gain_path)
        vxk_log(VXK_LOG_WARNINGS,
                "the motion file does not name the gain, which RELION would not use as it was used "
                "here; RELION needs one that multiplies, and lies like the sum");
done:
    return st;
}

static vxk_status put_general(vxk_output *output, const vxk_movie_result *result,
                              const vxk_relion_motion_opts *opts)
{
    begin_block(output, "general");
    put_number(output, "ImageSizeX", (double)result->motion.size[0]);
    put_number(output, "ImageSizeY", (double)result->motion.size[1]);
    put_number(output, "ImageSizeZ", (double)result->motion.size[2]);
    const vxk_status st = put_paths(output, result, opts);
    put_number(output, "MicrographBinning", result->binning > 0 ? result->binning : 1);
    if (result->pixel_size > 0)
        put_number(output, "MicrographOriginalPixelSize", result->pixel_size);
    if (result->dose > 0) {
        put_number(output, "MicrographDoseRate", result->dose);
        put_number(output, "MicrographPreExposure", opts->pre_exposure);
    }
    if (result->kilovolts > 0)
        put_number(output, "Voltage", result->kilovolts);
    put_number(output, "MicrographStartFrame", 1);
    put_number(output, "MotionModelVersion", result->has_local != 0);
    return st;
}

static void put_tables(vxk_output *output, const vxk_movie_result *result)
{
    const vxk_movie_motion *motion = &result->motion;
    begin_block(output, "global_shift");
    vxk_output_printf(output, "loop_\n_rlnMicrographFrameNumber #1\n_rlnMicrographShiftX #2\n"
                              "_rlnMicrographShiftY #3\n");
    for (int64_t time = 0; time < motion->size[2]; time++)
        vxk_output_printf(output, "%12" PRId64 " %12.6f %12.6f\n", time + 1,
                          motion->shifts[2 * time], motion->shifts[2 * time + 1]);
    if (result->has_local) {
        begin_block(output, "local_motion_model");
        vxk_output_printf(output, "loop_\n_rlnMotionModelCoeffsIdx #1\n_rlnMotionModelCoeff #2\n");
        for (int i = 0; i < 36; i++)
            vxk_output_printf(output, "%12d %17.9e\n", i, motion->local[i / 18][i / 3 % 6][i % 3]);
    }
    if (result->hot_pixel_count) {
        begin_block(output, "hot_pixels");
        vxk_output_printf(output, "loop_\n_rlnCoordinateX #1\n_rlnCoordinateY #2\n");
        for (int64_t i = 0; i < result->hot_pixel_count; i++)
            vxk_output_printf(output, "%12d %12d\n", result->hot_pixels[2 * i],
                              result->hot_pixels[2 * i + 1]);
    }
}

vxk_status vxk_write_relion_motion(const char *path, const vxk_movie_result *result,
                                   const vxk_relion_motion_opts *opts)
{
    vxk_status st;
    vxk_output *output = NULL;
    vxk_movie_result ours;
    vxk_relion_motion_opts settled;
    VXKI_TRY(vxki_opts_load(&ours, sizeof ours, result));
    VXKI_TRY(vxki_opts_load(&settled, sizeof settled, opts));
    VXKI_REQUIRE(ours.motion.shifts && (ours.hot_pixels || !ours.hot_pixel_count), VXK_ERR_ARG,
                 "vxk_write_relion_motion: the result, its shifts or its hot pixels are NULL");
    VXKI_REQUIRE(!settled.reserved, VXK_ERR_ARG, "vxk_write_relion_motion: reserved must be 0");
    VXKI_REQUIRE(isfinite(settled.pre_exposure) && settled.pre_exposure >= 0, VXK_ERR_ARG,
                 "vxk_write_relion_motion: pre_exposure is %g; use 0 or more",
                 settled.pre_exposure);
    VXKI_TRY(vxk_output_create(path, &output));
    VXKI_TRY(vxki_name_file(put_general(output, &ours, &settled), "write", path));
    put_tables(output, &ours);
    st = vxk_output_commit(output);
done:
    vxk_output_release(output);
    return st;
}

/* voxkern warm: fills the kernel cache. */
#include "messages.h"
#include "movie/movie.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *jobs_flag, *types_flag, *movie_flag;
static int lists;

static struct poptOption options[] = {
    {"jobs", 0, POPT_ARG_STRING, &jobs_flag, 0, "only these (default: all)", "JOB,..."},
    {"types", 0, POPT_ARG_STRING, &types_flag, 0,
     "the pixel types of your inputs (default: u8,u16,i16,f32; for a movie, u8)", "TYPE,..."},
    {"movie", 0, POPT_ARG_STRING, &movie_flag, 0,
     "warm align-movie for this width, height, frame count and pixel size, and else only --jobs",
     "W,H,N,ANGSTROMS"},
    {"list", 0, POPT_ARG_NONE, &lists, 0, "print the names of the jobs, and do nothing else", NULL},
    POPT_TABLEEND};

static bool parse_types(uint32_t *types)
{
    for (char *rest = types_flag; rest;) {
        const char *name = strsep(&rest, ",");
        int32_t type = 0;
        if (!tool_parse_choice("--types", name, "u8|i8|u16|i16|u32|i32|f32|f64", &type))
            return false;
        *types |= 1u << (VXK_U8 + type);
    }
    return true;
}

static bool parse_movie(vxk_movie_motion *motion, double *pixel_size)
{
    double numbers[4] = {VXK_MIN_MOVIE_SIDE, VXK_MIN_MOVIE_SIDE, 2, 1};
    if (!tool_parse_numbers("--movie", movie_flag, 4, 4, numbers, NULL))
        return false;
    for (int a = 0; a < 3; a++) {
        const int least = a < 2 ? VXK_MIN_MOVIE_SIDE : 2;
        const int most = a < 2 ? VXK_MAX_MOVIE_SIDE : VXK_MAX_MOVIE_FRAMES;
        if (numbers[a] < least || numbers[a] > most || numbers[a] != floor(numbers[a]))
            return tool_refuse("--movie has %g; give a whole number from %d to %d", numbers[a],
                               least, most);
        motion->size[a] = (int64_t)numbers[a];
    }
    *pixel_size = numbers[3];
    return *pixel_size > 0 || tool_refuse("--movie has a pixel of %g angstroms", *pixel_size);
}

/* Fourier transforms are compiled for their sizes, so this takes a whole movie. */
static vxk_status warm_movies(vxk_context *ctx, vxk_movie_motion motion, double pixel_size,
                              uint32_t types)
{
    static const double ELECTRONS = 2;
    static double shifts[2 * VXK_MAX_MOVIE_FRAMES];
    vxk_status st;
    vxk_movie_job *job = NULL;
    vxk_image *movie = NULL;
    const vxk_movie_opts opts = {.struct_size = sizeof opts, .pixel_size = pixel_size, .dose = 1};
    vxk_movie_result result = {.struct_size = sizeof result};
    vxk_image_desc desc = {.size = {motion.size[0], motion.size[1], motion.size[2]}};
    movie_make_motion(&motion, shifts);
    vxk_set_log_handler(0, NULL, NULL); /* Warnings would be about made-up data. */
    TRY(vxk_movie_job_create(ctx, &opts, &job));
    for (desc.type = VXK_U8; desc.type <= VXK_F64; desc.type++) {
        if (!(types >> desc.type & 1))
            continue;
        vxk_image_release(movie);
        movie = NULL;
        TRY(vxk_image_create(NULL, &desc, &movie));
        TRY(vxk_simulate_movie(ctx, movie, &motion, ELECTRONS, 1));
        TRY(vxk_movie_job_run(job, movie, &result));
    }
    st = vxk_context_finish(ctx);
done:
    vxk_set_log_handler(VXK_LOG_WARNINGS, tool_print_warning, NULL);
    vxk_image_release(movie);
    vxk_movie_job_release(job);
    return st;
}

static int run(const char *const *operands)
{
    (void)operands;
    vxk_status st;
    vxk_context *ctx = NULL;
    vxk_warm_opts opts = {.struct_size = sizeof opts,
                          .jobs = jobs_flag,
                          .progress = tool_progress,
                          .progress_user = "warm"};
    if (lists) {
        for (int32_t index = 0; vxk_warm_job(index); index++)
            puts(vxk_warm_job(index));
        return EXIT_SUCCESS;
    }
    vxk_movie_motion motion = {0};
    double pixel_size = 0;
    if (!parse_types(&opts.types) || !parse_movie(&motion, &pixel_size))
        return EXIT_USAGE;

    const double start = tool_seconds();
    vxk_counters counters = {.struct_size = sizeof counters};
    vxk_device_info device = {.struct_size = sizeof device};
    TRY(tool_open(&ctx));
    if (movie_flag && !jobs_flag)
        opts.jobs = ""; /* It still checks the cache's folder. */
    TRY(vxk_warm(ctx, &opts));
    if (movie_flag)
        TRY(warm_movies(ctx, motion, pixel_size, opts.types ? opts.types : 1 << VXK_U8));
    TRY(vxk_context_counters(ctx, &counters));
    TRY(vxk_context_describe(ctx, &device));
    printf("%" PRIu64 " programs compiled and %" PRIu64 " already cached, for %s through %s, in "
           "%.1f s\n",
           counters.programs_built, counters.programs_loaded, device.name,
           vxk_backend_name((vxk_backend)device.backend), tool_seconds() - start);
done:;
    const int status = tool_exit_status(st);
    vxk_context_release(ctx);
    return status;
}

const command command_warm = {
    .summary = "Compile the usual kernels now, so that no job waits for them",
    .details =
        "Runs each job on tiny images, which fills the kernel cache (VXK_CACHE_DIR) for one\n"
        "device. Run it again after changing voxkern or the driver.\n\n"
        "Examples:\n  voxkern warm\n  voxkern warm --jobs register,deformable --types i16\n"
        "  voxkern warm --movie 5760,4092,40,0.83 --types u8",
    .uses_device = true,
    .options = options,
    .run = run,
};

/* `voxkern align-movie`: from a camera's frames to their aligned sum, for one movie or many. */
#include "../guard.h"
#include "../inputs/choices.h"
#include "../messages.h"
#include "../movie/movie.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    SUM,
    WEIGHTED,
    MOTION,
    REPORT,
    OUTPUTS
};

extern const command command_align_movie;

static char *folder, *given[OUTPUTS], *pre_exposure_flag;
static int as_json;

static struct poptOption options[] = {
    {"motion", 0, POPT_ARG_STRING, &given[MOTION], 0, "write RELION's motion file", "OUT.star"},
    {"weighted", 0, POPT_ARG_STRING, &given[WEIGHTED], 0,
     "where the dose-weighted sum goes (default: SUM with _DW)", "OUT"},
    {"report", 0, POPT_ARG_STRING, &given[REPORT], 0, "write a picture of the motion", "OUT.png"},
    {"output", 'o', POPT_ARG_STRING, &folder, 0,
     "take every operand for a movie, and write all its outputs here", "FOLDER"},
    {"pre-exposure", 0, POPT_ARG_STRING, &pre_exposure_flag, 0,
     "electrons per square angstrom before the first frame, for the motion file", "E"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print the results as JSON", NULL},
    {NULL, 0, POPT_ARG_INCLUDE_TABLE, movie_options, 0, NULL, NULL},
    POPT_TABLEEND};

typedef struct batch {
    const char *const *movies;
    int count;
    vxk_movie_opts opts;
    double pre_exposure;
    vxk_context *ctx;
    vxk_movie_job *job;
    char paths[OUTPUTS][PATH_MAX]; /* Of the present movie; empty for none. */
    int failed, doubted;
} batch;

/* The movie that this thread is aligning, if there are several. */
static _Thread_local const char *present;

static void print_warning(void *user, vxk_log_topic topic, const char *line)
{
    char named[PATH_MAX + 1024];
    snprintf(named, sizeof named, "%s%s%s", present ? present : "", present ? ": " : "", line);
    tool_print_warning(user, topic, named);
}

static void print_about(const char *movie, const char *heading, const char *text)
{
    char named[PATH_MAX + 1024];
    snprintf(named, sizeof named, "%s: %s%s", movie, heading, text);
    tool_print_error(named);
}

/* The file's name starts at the result, and is `length` long without its extensions. */
static const char *stem_of(const char *path, int *length)
{
    const char *end = path + strlen(path), *name;
    while (end > path && end[-1] == '/')
        end--;
    for (name = end; name > path && name[-1] != '/';)
        name--;
    if (end - name > 3 && !strncasecmp(end - 3, ".gz", 3))
        end -= 3;
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    *length = (int)((dot && dot > name ? dot : end) - name);
    return name;
}

static vxk_status check_length(int length)
{
    if (length < PATH_MAX)
        return VXK_OK;
    vxk_set_error("the path of an output is too long");
    return VXK_ERR_ARG;
}

static vxk_status name_outputs_in_folder(batch *b, int index)
{
    static const char *const endings[OUTPUTS] = {".mrc", "_DW.mrc", ".star", ".png"};
    vxk_status st = VXK_OK;
    int length, other_length;
    const char *stem = stem_of(b->movies[index], &length);
    for (int earlier = 0; earlier < index; earlier++) {
        const char *other = stem_of(b->movies[earlier], &other_length);
        if (other_length == length && !strncmp(other, stem, (size_t)length)) {
            vxk_set_error("its outputs would replace those of %s; give it another folder",
                          b->movies[earlier]);
            return VXK_ERR_ARG;
        }
    }
    for (int i = 0; i < OUTPUTS; i++)
        if (i != WEIGHTED || b->opts.dose > 0)
            TRY(check_length(
                snprintf(b->paths[i], PATH_MAX, "%s/%.*s%s", folder, length, stem, endings[i])));
done:
    return st;
}

static vxk_status name_given_outputs(batch *b)
{
    vxk_status st = VXK_OK;
    for (int i = 0; i < OUTPUTS; i++)
        TRY(check_length(snprintf(b->paths[i], PATH_MAX, "%s", given[i] ? given[i] : "")));
    if (b->opts.dose > 0 && !given[WEIGHTED]) {
        int length;
        const char *stem = stem_of(given[SUM], &length);
        st = check_length(snprintf(b->paths[WEIGHTED], PATH_MAX, "%.*s_DW%s",
                                   (int)(stem - given[SUM]) + length, given[SUM], stem + length));
    }
done:
    return st;
}

/* `align-movie *.mrc` in a folder of two movies would lose the second. The guard is set aside for
 * this look, which would make SUM an input. */
static vxk_status refuse_to_replace_movie(const char *const *operands)
{
    vxk_image_desc desc;
    vxk_guard_end();
    if (tool_describe(given[SUM], VXK_PLACEMENT_VOXKERN, &desc, NULL) != VXK_OK ||
        desc.size[2] == 1)
        return tool_guard_begin(&command_align_movie, operands);
    vxk_set_error("the sum would replace %s, which is a movie; for several movies, give -o FOLDER",
                  given[SUM]);
    return VXK_ERR_ARG;
}

static vxk_status check_outputs(batch *b, int index)
{
    vxk_status st;
    TRY(folder ? name_outputs_in_folder(b, index) : name_given_outputs(b));
    for (int i = 0; i < OUTPUTS; i++)
        if (*b->paths[i])
            TRY(i <= WEIGHTED ? vxk_check_image_output(b->paths[i])
                              : vxk_check_output(b->paths[i]));
done:
    return st;
}

static vxk_status write_outputs(const batch *b, const char *movie, const vxk_movie_result *result)
{
    vxk_status st;
    const vxk_relion_motion_opts names = {.struct_size = sizeof names,
                                          .movie_path = movie,
                                          .gain_path = movie_gain_path,
                                          .pre_exposure = b->pre_exposure};
    TRY(vxk_write_image(b->paths[SUM], result->sum, NULL));
    if (*b->paths[WEIGHTED])
        TRY(vxk_write_image(b->paths[WEIGHTED], result->weighted_sum, NULL));
    if (*b->paths[MOTION])
        TRY(vxk_write_relion_motion(b->paths[MOTION], result, &names));
    if (*b->paths[REPORT])
        st = movie_write_picture(b->paths[REPORT], result);
done:
    return st;
}

/* The list is printed as it grows, so that none of it stays in memory. */
static void print_json(const batch *b, int index, json_t *entry)
{
    if (folder)
        puts(index ? "," : "[");
    tool_print_json(entry);
    if (folder && index == b->count - 1)
        puts("]");
}

static void report(batch *b, int index, vxk_status st, const vxk_movie_result *result)
{
    const char *path = b->movies[index];
    if (st != VXK_OK) {
        b->failed++;
        print_about(path, "", vxk_last_error());
        if (as_json && folder)
            print_json(b, index,
                       json_pack("{s:o?, s:o?}", "movie", json_string(path), "failure",
                                 json_string(vxk_last_error())));
        return;
    }
    if (as_json)
        print_json(b, index, movie_as_json(path, result));
    else
        movie_print_summary(path, result);
    if (result->doubt)
        print_about(path, "the alignment is doubtful: ", result->doubt);
    b->doubted += result->doubt != NULL;
}

/* At most two movies are in memory: this one, and the next. */
static void align_all(batch *b)
{
    movie_reading reading;
    movie_start_reading(&reading, b->ctx, b->movies[0]);
    for (int i = 0; i < b->count; i++) {
        vxk_image *movie = NULL;
        vxk_movie_result result = {.struct_size = sizeof result};
        vxk_status st = movie_finish_reading(&reading, &movie);
        if (i + 1 < b->count)
            movie_start_reading(&reading, b->ctx, b->movies[i + 1]);
        present = folder ? b->movies[i] : NULL;
        tool_progress_part(i, b->count);
        if (st == VXK_OK && folder)
            st = check_outputs(b, i);
        if (st == VXK_OK)
            st = vxk_movie_job_run(b->job, movie, &result);
        vxk_image_release(movie);
        if (st == VXK_OK)
            st = write_outputs(b, b->movies[i], &result);
        report(b, i, st, &result);
    }
    present = NULL;
    if (b->count > 1 && b->failed + b->doubted)
        fprintf(stderr, "voxkern: of %d movies, %d failed and %d are doubtful\n", b->count,
                b->failed, b->doubted);
}

static vxk_status prepare(batch *b)
{
    vxk_status st;
    vxk_image *gain = NULL, *dark = NULL;
    struct stat sum;
    if (!folder && stat(given[SUM], &sum) == 0 && S_ISREG(sum.st_mode))
        TRY(refuse_to_replace_movie(b->movies));
    if (!folder)
        TRY(check_outputs(b, 0));
    if (movie_gain_path)
        TRY(tool_read_image(NULL, movie_gain_path, &gain));
    if (movie_dark_path)
        TRY(tool_read_image(NULL, movie_dark_path, &dark));
    TRY(tool_open(&b->ctx));
    b->opts.gain = gain;
    b->opts.dark = dark;
    b->opts.progress = tool_progress;
    b->opts.progress_user = "aligning";
    TRY(vxk_movie_job_create(b->ctx, &b->opts, &b->job));
    if (folder && mkdir(folder, 0777) != 0 && errno != EEXIST) {
        vxk_set_error("cannot make the folder %s: %s", folder, strerror(errno));
        st = VXK_ERR_IO;
    }
done:
    vxk_image_release(gain);
    vxk_image_release(dark);
    return st;
}

static bool parse(batch *b, const char *const *operands)
{
    while (operands[b->count])
        b->count++;
    if (!movie_parse_flags(&b->opts) ||
        !tool_parse_numbers("--pre-exposure", pre_exposure_flag, 1, 1, &b->pre_exposure, NULL))
        return false;
    if (b->pre_exposure < 0)
        return tool_refuse("--pre-exposure is %s; give 0 or more", pre_exposure_flag);
    if ((given[WEIGHTED] || pre_exposure_flag) && b->opts.dose == 0)
        return tool_refuse("--weighted and --pre-exposure need --dose");
    if (folder && (given[WEIGHTED] || given[MOTION] || given[REPORT]))
        return tool_refuse(
            "-o names every output itself; leave out --motion, --weighted and --report");
    if (!folder && b->count != 2)
        return tool_refuse("give MOVIE and SUM, or any number of movies and -o FOLDER");
    if (!folder)
        given[SUM] = (char *)operands[--b->count];
    return true;
}

static int run(const char *const *operands)
{
    static batch b;
    b.movies = operands;
    if (!parse(&b, operands))
        return EXIT_USAGE;
    vxk_set_log_handler(VXK_LOG_WARNINGS, print_warning, NULL);
    const vxk_status st = prepare(&b);
    if (st == VXK_OK)
        align_all(&b);
    vxk_movie_job_release(b.job);
    vxk_context_release(b.ctx);
    if (st != VXK_OK)
        return tool_exit_status(st);
    if (b.failed)
        return EXIT_FAILURE;
    return b.doubted ? EXIT_DOUBTFUL : EXIT_SUCCESS;
}

const command command_align_movie = {
    .summary = "Align the frames of cryo-EM movies, and add them up",
    .operands = "MOVIE... (SUM | -o FOLDER)",
    .details =
        "Corrects the frames by the dark and the gain, repairs hot pixels, and finds global and\n"
        "local motion. Frames are aligned to the first, and interpolated once.\n"
        "With -o, a movie NAME gives NAME.mrc, NAME.star, NAME.png and, with --dose, NAME_DW.mrc.\n"
        "One that fails is named, and the rest go on. The exit status is then 1, and otherwise 3\n"
        "if any alignment is doubtful.\n\n"
        "Examples:\n  voxkern align-movie movie.mrcs sum.mrc --motion motion.star --report "
        "drift.png\n"
        "  voxkern align-movie Movies/*.tiff -o Aligned --gain gain.mrc --flip-rows \\\n"
        "      --pixel-size 0.885 --dose 1.28 --kilovolts 200",
    .operand_count = 1,
    .more_operands = true,
    .uses_device = true,
    .options = options,
    .run = run,
};

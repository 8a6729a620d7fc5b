/* Gain and dark references. A camera's pattern shows in the unaligned sum, so that tells which way
 * a reference lies, and whether a gain multiplies or divides. */
#include "job.h"

enum {
    COMPARED_ROWS = 256
};

static const char KERNELS[] = "movie/frames.cl";

/* In standard errors: how far a match must stand out from none, and from another. */
static const double CLEAR_MATCH = 6;
/* Of a gain's pattern. The reference's own noise, and sparse counts, keep the share below 1. */
static const double LEAST_SHARE_SEEN = 0.25;

/* How much of a reference's pattern the sum has, in one orientation: 1 for all, -1 for its inverse.
 */
typedef struct match {
    double share, error;
} match;

/* An orientation, and the sign that `share` should have in it. */
typedef struct placing {
    int turn, sign;
} placing;

const char *vxk_orientation_name(vxk_orientation orientation)
{
    static const char *const names[] = {"find",    "as-stored", "flip-x",
                                        "flip-y",  "turn-180",  "transpose",
                                        "turn-90", "turn-270",  "antitranspose"};
    return (size_t)orientation < VXKI_COUNT(names) ? names[orientation] : "unknown";
}

static const char *name_of_turn(int turn)
{
    return vxk_orientation_name((vxk_orientation)(turn + 1));
}

static bool has_size_for(const vxki_movie *movie, const vxk_image *reference, int turn)
{
    const vxk_image_desc desc = vxk_image_describe(reference);
    const int across = turn & TURN_TRANSPOSES ? 1 : 0;
    return desc.size[across] == movie->desc.size[0] && desc.size[!across] == movie->desc.size[1];
}

vxk_status vxki_movie_check_reference(const vxki_movie *movie, const char *role,
                                      const vxk_image *reference, int32_t orientation)
{
    if (!reference)
        return VXK_OK;
    const bool fits_somehow =
        has_size_for(movie, reference, 0) || has_size_for(movie, reference, TURN_TRANSPOSES);
    if (orientation ? has_size_for(movie, reference, orientation - 1) : fits_somehow)
        return VXK_OK;
    const vxk_image_desc desc = vxk_image_describe(reference);
    return vxki_fail(VXK_ERR_ARG,
                     "the %s is %" PRId64 " x %" PRId64 ", but the frames are %" PRId64
                     " x %" PRId64 "; %s",
                     role, desc.size[0], desc.size[1], movie->desc.size[0], movie->desc.size[1],
                     fits_somehow ? "it fits them only in other orientations than the one given"
                                  : "give the one for this camera, binning and area");
}

/* Orientations that do not have the movie's size keep an error of 0. */
static vxk_status compare(vxki_movie *movie, const vxk_image *sum, const vxk_image *reference,
                          match matches[TURN_COUNT])
{
    vxk_status st;
    vxk_image *totals = NULL;
    vxk_mapping map = {0};
    const int rows = (int)VXKI_MIN(COMPARED_ROWS, movie->desc.size[1] - 1);
    const int first = has_size_for(movie, reference, 0) ? 0 : TURN_TRANSPOSES;
    const int end = has_size_for(movie, reference, TURN_TRANSPOSES) ? TURN_COUNT : TURN_TRANSPOSES;
    const int groups = (end - first) * rows;
    VXKI_TRY(vxki_movie_table(movie->ctx, VXK_F32, groups * STEPS_SUMS, NULL, &totals));
    const vxk_arg args[] = {vxk_arg_buffer(totals, VXK_WRITE), vxk_arg_image(sum, VXK_READ),
                            vxk_arg_image(reference, VXK_READ), vxk_arg_i32(rows),
                            vxk_arg_i32(first)};
    VXKI_TRY(vxki_fft_launch_over(movie->job->fft, KERNELS, "compare_reference",
                                  (int64_t[]){1, 1, groups}, args, VXKI_COUNT(args)));
    VXKI_TRY(vxk_image_map(totals, VXK_READ, &map));
    const float *next = map.pixels;
    for (int turn = first; turn < end; turn++) {
        double sums[STEPS_SUMS] = {0};
        for (int i = 0; i < rows * STEPS_SUMS; i++)
            sums[i % STEPS_SUMS] += *next++;
        if (sums[STEPS_PRODUCT_SQUARED] > 0)
            matches[turn] =
                (match){.share = sums[STEPS_PRODUCT] / sums[STEPS_REFERENCE_SQUARED],
                        .error = sqrt(sums[STEPS_PRODUCT_SQUARED]) / sums[STEPS_REFERENCE_SQUARED]};
    }
done:
    vxk_image_unmap(&map);
    vxk_image_release(totals);
    return st;
}

static double score_of(const match matches[TURN_COUNT], placing p)
{
    return matches[p.turn].error > 0 ? p.sign * matches[p.turn].share / matches[p.turn].error : 0;
}

/* The best placing if it is clearly better than `usual`, and else that. Only what is free varies.
 */
static placing choose(const match matches[TURN_COUNT], placing usual, bool turn_is_free,
                      bool sign_is_free)
{
    placing best = usual;
    for (int i = 0; i < 2 * TURN_COUNT; i++) {
        const placing other = {.turn = turn_is_free ? i / 2 : usual.turn,
                               .sign = sign_is_free && i % 2 ? -usual.sign : usual.sign};
        if (score_of(matches, other) > score_of(matches, best))
            best = other;
    }
    const bool is_clear = score_of(matches, best) > fmax(score_of(matches, usual), 0) + CLEAR_MATCH;
    return is_clear ? best : usual;
}

static int usual_turn(const vxki_movie *movie, const vxk_image *reference, int32_t orientation)
{
    if (orientation)
        return orientation - 1;
    return has_size_for(movie, reference, 0) ? 0 : TURN_TRANSPOSES;
}

static vxk_status turn_reference(vxki_movie *movie, vxk_image *dst, const vxk_image *reference,
                                 int turn, int power)
{
    const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE), vxk_arg_image(reference, VXK_READ),
                            vxk_arg_i32(turn), vxk_arg_i32(power)};
    return vxki_fft_launch_over(movie->job->fft, KERNELS, "turn_reference",
                                vxk_image_describe(dst).size, args, VXKI_COUNT(args));
}

static vxk_status settle_dark(vxki_movie *movie, vxk_image *sum)
{
    vxk_status st;
    const vxk_movie_job *job = movie->job;
    const int32_t given = job->opts.dark_orientation;
    match matches[TURN_COUNT] = {{0}};
    VXKI_TRY(compare(movie, sum, job->dark, matches));
    const placing usual = {.turn = usual_turn(movie, job->dark, given), .sign = 1};
    const int best = choose(matches, usual, true, false).turn, turn = given ? usual.turn : best;
    if (best != turn)
        vxki_movie_doubt(movie, "the dark was used with the orientation %s, but %s fits the movie",
                         name_of_turn(turn), name_of_turn(best));
    else if (!given && turn)
        vxk_log(VXK_LOG_WARNINGS, "the dark does not lie like the movie; its orientation is %s",
                name_of_turn(turn));
    movie->result.dark_orientation = turn + 1;
    VXKI_TRY(vxk_image_create_like(NULL, sum, VXK_F32, &movie->dark));
    VXKI_TRY(turn_reference(movie, movie->dark, job->dark, turn, 0));
    st = vxk_add_scaled(movie->ctx, sum, sum, movie->dark, -movie->frames);
done:
    return st;
}

static const char *name_of_use(placing p)
{
    return p.sign > 0 ? "divides" : "multiplies";
}

static void judge_gain(vxki_movie *movie, const match matches[TURN_COUNT], placing used)
{
    const vxk_movie_opts *opts = &movie->job->opts;
    const placing best = choose(matches, used, true, true);
    const match seen = matches[used.turn];
    const bool was_found =
        (!opts->gain_orientation && used.turn) || (!opts->gain_use && used.sign > 0);
    if (best.turn != used.turn || best.sign != used.sign)
        vxki_movie_doubt(movie,
                         "the gain was used as one that %s, with the orientation %s; but it fits "
                         "the movie as one that %s, with the orientation %s",
                         name_of_use(used), name_of_turn(used.turn), name_of_use(best),
                         name_of_turn(best.turn));
    else if (seen.error > 0 && used.sign * seen.share + CLEAR_MATCH * seen.error < LEAST_SHARE_SEEN)
        vxki_movie_doubt(movie, "the gain fits the movie in no orientation; the frames may be "
                                "corrected already, or come from another camera");
    else if (was_found && score_of(matches, used) > CLEAR_MATCH)
        vxk_log(VXK_LOG_WARNINGS,
                "the gain fits the movie as one that %s, with the orientation %s, and is used so",
                name_of_use(used), name_of_turn(used.turn));
    else if (was_found)
        vxki_movie_doubt(movie, "the gain must be turned to fit the frames, but the movie does not "
                                "show which way; give its orientation");
}

static vxk_status settle_gain(vxki_movie *movie, vxk_image *sum)
{
    vxk_status st;
    const vxk_movie_job *job = movie->job;
    const vxk_movie_opts *opts = &job->opts;
    match matches[TURN_COUNT] = {{0}};
    VXKI_TRY(compare(movie, sum, job->gain, matches));
    const placing usual = {.turn = usual_turn(movie, job->gain, opts->gain_orientation),
                           .sign = opts->gain_use == VXK_GAIN_DIVIDES ? 1 : -1};
    const placing used = choose(matches, usual, !opts->gain_orientation, !opts->gain_use);
    judge_gain(movie, matches, used);
    movie->result.gain_orientation = used.turn + 1;
    movie->result.gain_use = used.sign > 0 ? VXK_GAIN_DIVIDES : VXK_GAIN_MULTIPLIES;
    VXKI_TRY(turn_reference(movie, movie->gain, job->gain, used.turn, -used.sign));
    st = vxk_multiply(movie->ctx, sum, sum, movie->gain);
done:
    return st;
}

vxk_status vxki_movie_turn_references(vxki_movie *movie, vxk_image *sum)
{
    vxk_status st;
    VXKI_TRY(vxk_image_create_like(NULL, sum, VXK_F32, &movie->gain));
    if (movie->job->dark)
        VXKI_TRY(settle_dark(movie, sum));
    st = movie->job->gain ? settle_gain(movie, sum) : vxk_fill(movie->ctx, movie->gain, 1);
done:
    return st;
}

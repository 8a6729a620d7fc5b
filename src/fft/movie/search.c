/* The search for the shifts of whole frames, and most of the verdict.
 *
 * It first looks for something that moves, with any fixed pattern taken off. Where that moves far
 * enough to be told from a pattern, the rest of the work stays that way. Otherwise too little of
 * the specimen would be left, and the frames are aligned as they are. */
#include "spectra.h"

enum {
    MOST_ROUNDS = 8,
    FEWEST_FRAMES_FOR_PATTERN = 4, /* Fewer cannot tell specimen, pattern and noise apart. */
    LEAST_SIDE_TO_HALVE = 128
};

static const double TAPER = 0.06;
static const double SETTLED = 0.1; /* In binned pixels. */
/* Multiples of the B factor. The second is for a specimen without fine detail. */
static const double BLURS[] = {4, 32};
/* Where another peak is this high, as in a lattice, it could as well be the true one. */
static const double RIVAL_SHARE = 0.8;
/* The spread of the shifts, in radians of the specimen's typical wave, that parts it from a
 * pattern. */
static const double PARTING_PHASE = 0.5;

typedef struct search {
    vxki_movie *movie;
    vxki_spectra moving, plain; /* Without the fixed pattern, and with it. */
    int reach;                  /* In binned pixels. */
    double positions;           /* Roughly how many within it differ in their noise. */
    float *maps;
    vxki_peak *peaks;
} search;

/* One attempt at the shifts. */
typedef struct track {
    double *shifts;
    double evidence;
    int lost, first_lost; /* Frames without a clear peak. */
    double wave;          /* The specimen's typical frequency, in radians per pixel. */
} track;

typedef struct summit {
    double offset[2]; /* In binned pixels. */
    bool has_rival;
} summit;

static bool is_local_maximum(const float *at, int side)
{
    for (int i = 0; i < 9; i++)
        if (at[(i / 3 - 1) * side + i % 3 - 1] > *at)
            return false;
    return true;
}

static summit find_summit(const float *map, int reach)
{
    const int side = 2 * reach + 1;
    int best[2] = {reach, reach};
    const float *top = map + reach * side + reach;
    for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++)
            if (map[y * side + x] > *top) {
                top = map + y * side + x;
                best[0] = x;
                best[1] = y;
            }
    summit found = {0};
    for (int a = 0; a < 2; a++) {
        const double before = top[a ? -side : -1], after = top[a ? side : 1];
        const double bend = before - 2. * *top + after;
        const double fraction = bend < 0 ? (before - after) / (2 * bend) : 0;
        found.offset[a] = best[a] - reach + fmax(-1, fmin(fraction, 1));
    }
    const float rivalling = (float)RIVAL_SHARE * *top;
    for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++)
            if (map[y * side + x] > rivalling && (abs(x - best[0]) > 1 || abs(y - best[1]) > 1))
                found.has_rival |= is_local_maximum(map + y * side + x, side);
    return found;
}

/* An even drift, from all the pairs of frames a quarter of the movie apart. It takes far less
 * signal than one frame's shift does, and makes the sum sharp enough to find those. */
static vxk_status start_evenly(search *s, vxki_spectra *spectra, track *t)
{
    const int frames = s->movie->frames, lag = (frames + 3) / 4;
    const vxk_status st = vxki_spectra_maps(spectra, lag, s->reach, s->maps);
    if (st != VXK_OK)
        return st;
    const summit found = find_summit(s->maps, s->reach);
    for (int frame = 0; frame < frames; frame++)
        for (int a = 0; a < 2; a++)
            t->shifts[2 * frame + a] = found.offset[a] * spectra->bin * frame / lag;
    return VXK_OK;
}

static void note_lost(track *t, int frame)
{
    t->first_lost = t->lost++ ? t->first_lost : frame;
}

static summit summit_of(const search *s, int frame)
{
    return find_summit(s->maps + (int64_t)frame * (2 * s->reach + 1) * (2 * s->reach + 1),
                       s->reach);
}

static vxk_status assess(search *s, vxki_spectra *spectra, track *t)
{
    vxk_status st;
    VXKI_TRY(vxki_spectra_align(spectra, t->shifts, &t->evidence));
    VXKI_TRY(vxki_spectra_peaks(spectra, s->peaks));
    const double by_chance = sqrt(2 * log(s->positions)) + 1;
    double height = 0, curve = 0;
    t->lost = 0;
    for (int frame = 0; frame < s->movie->frames; frame++) {
        const vxki_peak *peak = &s->peaks[frame];
        const bool is_high = peak->height > by_chance * sqrt(peak->height_variance);
        if (!is_high || summit_of(s, frame).has_rival)
            note_lost(t, frame);
        height += peak->height;
        curve += (peak->curve[0] + peak->curve[1]) / 2;
    }
    t->wave = sqrt(fmax(curve / height, 0));
done:
    return st;
}

static vxk_status climb(search *s, vxki_spectra *spectra, track *t)
{
    vxk_status st;
    const int frames = s->movie->frames;
    double change = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && change > SETTLED; round++) {
        VXKI_TRY(vxki_spectra_align(spectra, t->shifts, NULL));
        VXKI_TRY(vxki_spectra_maps(spectra, 0, s->reach, s->maps));
        change = 0;
        for (int frame = 0; frame < frames; frame++) {
            const summit found = summit_of(s, frame);
            for (int a = 0; a < 2; a++) /* The others come part of the way. */
                t->shifts[2 * frame + a] += found.offset[a] * spectra->bin * (frames - 1) / frames;
            change = fmax(change, hypot(found.offset[0], found.offset[1]));
        }
    }
    st = assess(s, spectra, t);
done:
    return st;
}

/* The best of all the ways to place the frames of a movie of noise stays below this. */
static bool is_beyond_chance(const search *s, double evidence)
{
    return evidence > sqrt(2 * s->movie->frames * log(s->positions)) + 3;
}

/* Of the shifts from their mean: the root mean square, and the greatest. */
static double spread_of(const double *shifts, int frames, double *greatest)
{
    double mean[2] = {0}, squares = 0;
    for (int i = 0; i < 2 * frames; i++)
        mean[i % 2] += shifts[i] / frames;
    *greatest = 0;
    for (int frame = 0; frame < frames; frame++) {
        const double distance = hypot(shifts[2 * frame] - mean[0], shifts[2 * frame + 1] - mean[1]);
        squares += distance * distance;
        *greatest = fmax(*greatest, distance);
    }
    return sqrt(squares / frames);
}

typedef struct outcome {
    track track;
    bool without_pattern;
    bool moves; /* Or need not. */
} outcome;

static vxk_status attempt(search *s, const vxki_binned *binned, const vxki_cuts *cuts,
                          double b_factor, outcome *o)
{
    vxk_status st;
    vxki_movie *movie = s->movie;
    track *t = &o->track;
    const bool minds_pattern = s->moving.spectra;
    o->moves = !minds_pattern;
    if (minds_pattern) {
        double greatest;
        VXKI_TRY(vxki_spectra_weigh(&s->moving, b_factor));
        VXKI_TRY(start_evenly(s, &s->moving, t));
        VXKI_TRY(climb(s, &s->moving, t));
        o->moves = is_beyond_chance(s, t->evidence);
        const double phase = spread_of(t->shifts, movie->frames, &greatest) * t->wave;
        vxk_log(VXK_LOG_INFO,
                "movie: without the fixed pattern: evidence %.1f, phase %.2f, %d lost", t->evidence,
                phase, t->lost);
        o->without_pattern = o->moves && phase > PARTING_PHASE;
        if (o->without_pattern)
            return VXK_OK;
    }
    if (!s->plain.spectra)
        VXKI_TRY(vxki_spectra_create(movie, binned, cuts, false, &s->plain));
    VXKI_TRY(vxki_spectra_weigh(&s->plain, b_factor));
    VXKI_TRY(start_evenly(s, &s->plain, t));
    VXKI_TRY(climb(s, &s->plain, t));
    vxk_log(VXK_LOG_INFO, "movie: as it is: evidence %.1f, %d lost", t->evidence, t->lost);
    if (!o->moves) {
        double evidence;
        VXKI_TRY(vxki_spectra_align(&s->moving, t->shifts, &evidence));
        o->moves = is_beyond_chance(s, evidence);
    }
done:
    return st;
}

/* Higher is better. */
static int rank_of(const search *s, const outcome *o)
{
    const int grade = is_beyond_chance(s, o->track.evidence) ? 1 + o->moves : 0;
    return grade * (s->movie->frames + 1) - o->track.lost;
}

static void judge(const search *s, const outcome *o)
{
    vxki_movie *movie = s->movie;
    double greatest;
    spread_of(o->track.shifts, movie->frames, &greatest);
    if (!is_beyond_chance(s, o->track.evidence))
        vxki_movie_doubt(movie,
                         "the frames match no better than noise would: there is no specimen, "
                         "or too little dose in a frame");
    else if (!o->moves)
        vxki_movie_doubt(movie, VXKI_STILL_DOUBT);
    else if (greatest > movie->max_shift)
        vxki_movie_doubt(
            movie, "a frame lies %.0f pixels from the mean of all, but max_shift comes to %.0f",
            greatest, movie->max_shift);
    else if (o->track.lost)
        vxki_movie_doubt(movie,
                         "%d of the %d frames have no one clear match with the others; the first "
                         "of them is frame %d, from 0",
                         o->track.lost, movie->frames, movie->times[o->track.first_lost]);
}

static vxk_status search_binned(search *s, const vxki_binned *binned, bool *without_pattern)
{
    vxk_status st = VXK_OK;
    vxki_movie *movie = s->movie;
    const vxk_image_desc desc = vxk_image_describe(binned->frames);
    int32_t *origins = NULL;
    outcome best = {0}, latest = {0};
    vxki_cuts cuts = {.patches = 1, .taper = TAPER};
    VXKI_NEW(latest.track.shifts, 2 * movie->frames);
    VXKI_NEW(origins, 2 * movie->frames);
    cuts.origins = origins;
    for (int a = 0; a < 2; a++) {
        cuts.size[a] = vxki_fast_length_within(desc.size[a]);
        for (int frame = 0; frame < movie->frames; frame++)
            origins[2 * frame + a] = (int32_t)(desc.size[a] - cuts.size[a]) / 2;
    }
    if (movie->frames >= FEWEST_FRAMES_FOR_PATTERN && !movie->job->opts.no_fixed_pattern)
        VXKI_TRY(vxki_spectra_create(movie, binned, &cuts, true, &s->moving));
    for (size_t i = 0; i < VXKI_COUNT(BLURS); i++) {
        VXKI_TRY(attempt(s, binned, &cuts, BLURS[i] * movie->b_factor, &latest));
        if (i == 0 || rank_of(s, &latest) > rank_of(s, &best)) {
            best = latest;
            best.track.shifts = movie->shifts;
            for (int k = 0; k < 2 * movie->frames; k++)
                movie->shifts[k] = latest.track.shifts[k] - latest.track.shifts[k % 2];
        }
        if (is_beyond_chance(s, best.track.evidence) && best.moves && !best.track.lost)
            break;
    }
    judge(s, &best);
    *without_pattern = best.without_pattern;
done:
    vxki_spectra_clear(&s->moving);
    vxki_spectra_clear(&s->plain);
    free(origins);
    free(latest.track.shifts);
    return st;
}

vxk_status vxki_movie_search(vxki_movie *movie, const vxki_binned *binned, bool *without_pattern)
{
    vxk_status st;
    vxki_binned halved = {0};
    search s = {.movie = movie};
    if (VXKI_MIN(movie->desc.size[0], movie->desc.size[1]) / binned->bin >= LEAST_SIDE_TO_HALVE) {
        VXKI_TRY(vxki_movie_bin(movie, binned, 2, &halved));
        binned = &halved;
    }
    s.reach = (int)ceil(movie->max_shift / binned->bin) + 2;
    const int64_t samples = (int64_t)(2 * s.reach + 1) * (2 * s.reach + 1);
    s.positions = (double)samples;
    VXKI_NEW(s.maps, samples * movie->frames);
    VXKI_NEW(s.peaks, movie->frames);
    st = search_binned(&s, binned, without_pattern);
done:
    free(s.maps);
    free(s.peaks);
    vxki_binned_clear(&halved);
    return st;
}

/* The search for the shifts of whole frames, and most of the verdict.
 *
 * It first looks for something that moves, with any fixed pattern taken off. If nothing moves far
 * enough for that, the frames are aligned as they are. */
#include "fit.h"
#include "spectra.h"

enum {
    MOST_ROUNDS = 8,
    LEAST_SIDE_TO_HALVE = 128
};

static const double TAPER = 0.06;
static const double SETTLED = 0.1; /* In binned pixels. */
/* Multiples of the B factor. The second is for a specimen without fine detail. */
static const double BLURS[] = {4, 32};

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
    bool without_pattern;
    int high;             /* Frames with a higher peak than noise gives. */
    int lost, first_lost; /* Frames without a clear peak. */
    double phase;         /* The spread of the shifts, in radians of the typical wave. */
} track;

/* An even drift, from all the pairs of frames a quarter of the movie apart. It takes far less
 * signal than one frame's shift does, and makes the sum sharp enough to find those. */
static vxk_status start_evenly(search *s, vxki_spectra *spectra, track *t)
{
    const int frames = s->movie->frames, lag = vxki_drift_lag(frames);
    vxk_status st;
    memset(t->shifts, 0, 2 * (size_t)frames * sizeof *t->shifts);
    VXKI_TRY(vxki_spectra_align(spectra, t->shifts));
    VXKI_TRY(vxki_spectra_maps(spectra, lag, s->reach, s->maps));
    const vxki_summit found = vxki_find_summit(s->maps, s->reach);
    for (int frame = 0; frame < frames; frame++)
        for (int a = 0; a < 2; a++)
            t->shifts[2 * frame + a] = found.offset[a] * spectra->bin * frame / lag;
done:
    return st;
}

static void note_lost(track *t, int frame)
{
    t->first_lost = t->lost++ ? t->first_lost : frame;
}

static vxki_summit summit_of(const search *s, int frame)
{
    return vxki_find_summit(s->maps + (int64_t)frame * (2 * s->reach + 1) * (2 * s->reach + 1),
                            s->reach);
}

static vxk_status assess(search *s, vxki_spectra *spectra, track *t)
{
    vxk_status st;
    vxki_evidence evidence;
    VXKI_TRY(vxki_spectra_weigh_evidence(
        spectra, t->shifts, t->without_pattern ? EVIDENCE_OF_MOVING : EVIDENCE_OF_ALL, &evidence));
    t->evidence = evidence.seen;
    VXKI_TRY(vxki_spectra_peaks(spectra, s->peaks));
    const double by_chance = sqrt(2 * log(s->positions)) + 1;
    double height = 0, curve = 0;
    const int frames = s->movie->frames;
    for (const vxki_peak *peak = s->peaks; peak < s->peaks + frames; peak++) {
        height += peak->height;
        curve += (peak->curve[0] + peak->curve[1]) / 2;
    }
    t->lost = t->high = 0;
    for (int frame = 0; frame < frames; frame++) {
        const vxki_peak *peak = &s->peaks[frame];

        const bool is_high = peak->height > by_chance * sqrt(peak->height_variance);
        t->high += is_high;
        if (!is_high || summit_of(s, frame).has_rival)
            note_lost(t, frame);
    }
    t->phase =
        vxki_shifts_spread(t->shifts, s->movie->frames, NULL) * sqrt(fmax(curve / height, 0));
done:
    return st;
}

static vxk_status climb(search *s, vxki_spectra *spectra, track *t)
{
    vxk_status st;
    const int frames = s->movie->frames;
    double change = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && change > SETTLED; round++) {
        VXKI_TRY(vxki_spectra_align(spectra, t->shifts));
        VXKI_TRY(vxki_spectra_maps(spectra, 0, s->reach, s->maps));
        change = 0;
        for (int frame = 0; frame < frames; frame++) {
            const vxki_summit found = summit_of(s, frame);
            for (int a = 0; a < 2; a++) /* The others come part of the way. */
                t->shifts[2 * frame + a] += found.offset[a] * spectra->bin * (frames - 1) / frames;
            change = fmax(change, hypot(found.offset[0], found.offset[1]));
        }
    }
    st = assess(s, spectra, t);
done:
    return st;
}

/* The best of all the ways to place the frames of a movie of noise stays below this evidence,
 * unless the band has very few frequencies. So some frames must have peaks of their own too. */
static bool is_beyond_chance(const search *s, const track *t)
{
    const int frames = s->movie->frames;
    return t->evidence > sqrt(2 * frames * log(s->positions)) + 3 && 4 * t->high > frames;
}

static vxk_status follow(search *s, vxki_spectra *spectra, double b_factor, track *t)
{
    vxk_status st;
    t->without_pattern = spectra->band.without_pattern;
    VXKI_TRY(vxki_spectra_filter(spectra, b_factor));
    VXKI_TRY(start_evenly(s, spectra, t));
    VXKI_TRY(climb(s, spectra, t));
    vxk_log(VXK_LOG_INFO, "movie: search %s the fixed pattern: evidence %.1f, %d frames lost",
            t->without_pattern ? "without" : "with", t->evidence, t->lost);
done:
    return st;
}

static vxk_status attempt(search *s, const vxki_binned *binned, const vxki_cuts *cuts,
                          double b_factor, track *t)
{
    vxk_status st;
    if (s->moving.spectra) {
        VXKI_TRY(follow(s, &s->moving, b_factor, t));
        const bool most_are_found = 4 * t->lost < s->movie->frames;
        if (is_beyond_chance(s, t) && most_are_found && t->phase > VXKI_PARTING_PHASE)
            return VXK_OK;
    }
    if (!s->plain.spectra)
        VXKI_TRY(vxki_spectra_create(s->movie, binned, cuts, false, &s->plain));
    st = follow(s, &s->plain, b_factor, t);
done:
    return st;
}

static bool is_better(const search *s, const track *t, const track *other)
{
    if (!is_beyond_chance(s, t) || !is_beyond_chance(s, other))
        return is_beyond_chance(s, t);
    /* Frames that match as they are may do so by their pattern alone. */
    return t->without_pattern == other->without_pattern ? t->lost < other->lost
                                                        : t->without_pattern;
}

static void judge(const search *s, const track *t)
{
    vxki_movie *movie = s->movie;
    double greatest;
    vxki_shifts_spread(t->shifts, movie->frames, &greatest);
    if (!is_beyond_chance(s, t))
        vxki_movie_doubt(movie,
                         "the frames match no better than noise would: there is no specimen, "
                         "or too little dose in a frame");
    else if (t->lost)
        vxki_movie_doubt_frames(movie, t->lost, t->first_lost);
    else if (greatest > movie->max_shift)
        vxki_movie_doubt(
            movie, "a frame lies %.0f pixels from the mean of all, but max_shift comes to %.0f",
            greatest, movie->max_shift);
}

static vxk_status search_binned(search *s, const vxki_binned *binned, vxki_found *found)
{
    vxk_status st = VXK_OK;
    vxki_movie *movie = s->movie;
    const vxk_image_desc desc = vxk_image_describe(binned->frames);
    int32_t *origins = NULL;
    track best = {0}, latest = {0};
    vxki_cuts cuts = {.patches = 1, .taper = TAPER};
    VXKI_NEW(latest.shifts, 2 * movie->frames);
    VXKI_NEW(origins, 2 * movie->frames);
    cuts.origins = origins;
    for (int a = 0; a < 2; a++) {
        cuts.size[a] = vxki_fast_length_within(desc.size[a]);
        for (int frame = 0; frame < movie->frames; frame++)
            origins[2 * frame + a] = (int32_t)(desc.size[a] - cuts.size[a]) / 2;
    }
    if (vxki_movie_minds_pattern(movie))
        VXKI_TRY(vxki_spectra_create(movie, binned, &cuts, true, &s->moving));
    for (size_t i = 0; i < VXKI_COUNT(BLURS); i++) {
        VXKI_TRY(attempt(s, binned, &cuts, BLURS[i] * movie->b_factor, &latest));
        if (i == 0 || is_better(s, &latest, &best)) {
            best = latest;
            best.shifts = movie->shifts;
            for (int k = 0; k < 2 * movie->frames; k++)
                movie->shifts[k] = latest.shifts[k] - latest.shifts[k % 2];
        }
        if (is_beyond_chance(s, &best) && !best.lost)
            break;
    }
    judge(s, &best);
    found->is_specimen = is_beyond_chance(s, &best);
    found->was_parted = best.without_pattern;
    if (!found->is_specimen) /* The plain sum is of more use than one of aligned noise. */
        memset(movie->shifts, 0, 2 * (size_t)movie->frames * sizeof *movie->shifts);
done:
    vxki_spectra_clear(&s->moving);
    vxki_spectra_clear(&s->plain);
    free(origins);
    free(latest.shifts);
    return st;
}

int vxki_movie_search_bin(const vxki_movie *movie, int bin)
{
    const int64_t shorter = VXKI_MIN(movie->desc.size[0], movie->desc.size[1]);
    return shorter / bin >= LEAST_SIDE_TO_HALVE ? 2 * bin : bin;
}

vxk_status vxki_movie_search(vxki_movie *movie, const vxki_binned *binned, vxki_found *found)
{
    vxk_status st;
    vxki_binned halved = {0};
    search s = {.movie = movie};
    if (vxki_movie_search_bin(movie, binned->bin) > binned->bin) {
        VXKI_TRY(vxki_movie_bin(movie, binned, 2, &halved));
        binned = &halved;
    }
    s.reach = (int)ceil(movie->max_shift / binned->bin) + 2;
    const int64_t samples = (int64_t)(2 * s.reach + 1) * (2 * s.reach + 1);
    s.positions = (double)samples;
    VXKI_NEW(s.maps, samples * movie->frames);
    VXKI_NEW(s.peaks, movie->frames);
    st = search_binned(&s, binned, found);
done:
    free(s.maps);
    free(s.peaks);
    vxki_binned_clear(&halved);
    return st;
}

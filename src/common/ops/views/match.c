/* Two constellations that look alike are a guess at the whole transform. The guesses that their
 * further neighbours support best are grown, and the results judged against chance and each other.
 */
#include "match.h"

/* How far two descriptors may differ, as a share of the constellation's size. */
static const double DESCRIPTOR_REACH = 0.25;
/* A neighbour supports a guess if it lands this near a point, as a share of the way to its own
 * nearest. Chance does so for 4%. */
static const double SUPPORT_REACH = 0.35;
/* A match must be this many powers of ten rarer than chance. */
static const double LEAST_SIGNIFICANCE = 5;
/* Another transform is a rival if it has this share of the best one's pairs. */
static const double RIVAL_SHARE = 0.1;
/* Two transforms differ if they part by this share of the way to the nearest other point. */
static const double DIFFERENT_SHARE = 0.5;
/* A match of under this share of the overlap may be only the plane in which a mirror changes
 * nothing. The mirror image wins with this many times its pairs. */
static const double CONVINCING_SHARE = 0.3, MIRROR_ADVANTAGE = 1.5;

enum {
    LEAST_SUPPORT = 2, /* Neighbours with a partner, beside the constellation's own. */
    EARLY_MISSES = 5,  /* With these before any such, a guess is given up. */
    GOOD_SUPPORT = 5,
    ENOUGH_GOOD_GUESSES = 256, /* Then the remaining points need not be tried. */
    /* Points, spread over a larger cloud. An overlap of a fiftieth still holds forty of them. */
    MOST_TRIED = 2048,
    MOST_GROWN = 32,
    MOST_KEPT = 6,
    LATTICE_SHIFTS = 6
};

typedef struct guess {
    vxk_transform transform;
    int fixed, moving, support;
    double mismatch;
} guess;

typedef struct matcher {
    vxki_growth growth;
    double search_distance;
    bool tries_mirror;
    guess *guesses; /* At most one for each fixed point. */
    int guess_count;
    int *explained; /* The partner of each fixed point in some kept hypothesis, or -1. */
    /* Those that beat chance, the one with most pairs first; and one more to work in. */
    vxki_hypothesis kept[MOST_KEPT + 1];
    int kept_count;
} matcher;

static int count_support(const matcher *m, const vxki_constellation *own, const guess *g)
{
    const vxki_cloud *fixed = m->growth.fixed;
    int support = 0, misses = 0;
    for (int rank = 0; rank < VXKI_NEIGHBOURS && (support || misses < EARLY_MISSES); rank++) {
        const int neighbour = fixed->neighbours[own->point][rank].index;
        if (neighbour < 0 || memchr(own->ranks, rank, sizeof own->ranks))
            continue;
        const vxki_point mapped = vxki_mapped(&g->transform, fixed->points[neighbour]);
        const double reach = SUPPORT_REACH * fixed->neighbours[neighbour]->distance;
        vxki_neighbour partner;
        vxki_tree_nearest(&m->growth.moving->tree, mapped.at, reach, 1, &partner);
        if (partner.index >= 0)
            support++;
        else
            misses++;
    }
    return support;
}

/* Lays a fixed constellation on the moving one that looks most like it, if any does. */
static guess make_guess(const matcher *m, const vxki_constellation *own, bool mirrored)
{
    const vxki_cloud *fixed = m->growth.fixed, *moving = m->growth.moving;
    const double handedness[3] = {1, 1, mirrored ? -1 : 1};
    vxki_point from[3], to[3];
    double descriptor[VXKI_DESCRIPTOR];
    vxki_neighbour alike;
    guess g = {.fixed = own->point};
    if (!vxki_describe_constellation(fixed, own, from, descriptor))
        return g;
    descriptor[VXKI_DESCRIPTOR - 1] *= handedness[2];
    vxki_tree_nearest(&moving->descriptors, descriptor, DESCRIPTOR_REACH * descriptor[0], 1,
                      &alike);
    if (alike.index < 0 ||
        !vxki_describe_constellation(moving, &moving->constellations[alike.index], to, descriptor))
        return g;
    g.moving = moving->constellations[alike.index].point;
    g.mismatch = alike.distance / descriptor[0];
    for (int k = 0; k < 9; k++)
        for (int a = 0; a < 3; a++)
            g.transform.m[k / 3][k % 3] += handedness[a] * to[a].at[k / 3] * from[a].at[k % 3];
    vxki_pin(&g.transform, fixed->points[g.fixed], moving->points[g.moving]);
    g.support = count_support(m, own, &g);
    return g;
}

static int by_promise(const void *a, const void *b)
{
    const guess *first = a, *second = b;
    if (first->support != second->support)
        return second->support - first->support;
    if (first->mismatch != second->mismatch)
        return first->mismatch < second->mismatch ? -1 : 1;
    return first->fixed - second->fixed;
}

static void list_guesses(matcher *m, bool mirrored)
{
    const vxki_cloud *fixed = m->growth.fixed;
    const vxki_constellation *next = fixed->constellations, *end = next + fixed->descriptors.count;
    const int stride = (int)vxki_ceil_div(fixed->count, MOST_TRIED);
    m->guess_count = 0;
    for (int good = 0; next < end && good < ENOUGH_GOOD_GUESSES;) {
        guess best = {0};
        for (const int point = next->point; next < end && next->point == point; next++) {
            if (point % stride || best.support >= GOOD_SUPPORT)
                continue;
            const guess g = make_guess(m, next, mirrored);
            if (by_promise(&g, &best) < 0)
                best = g;
        }
        if (best.support >= LEAST_SUPPORT)
            m->guesses[m->guess_count++] = best;
        good += best.support >= GOOD_SUPPORT;
    }
    qsort(m->guesses, (size_t)m->guess_count, sizeof *m->guesses, by_promise);
}

static void try_transform(matcher *m, const vxk_transform *transform, int origin)
{
    const vxk_transform identity = vxk_transform_identity();
    vxki_hypothesis *h = &m->kept[m->kept_count];
    h->transform = *transform;
    if (!vxki_grow(&m->growth, origin, h) || h->significance < LEAST_SIGNIFICANCE)
        return;
    for (int i = 0; i < h->pairs.count; i++)
        m->explained[h->pairs.indices[i].fixed] = h->pairs.indices[i].moving;
    if (vxki_pairs_residual(&h->pairs, &identity) > m->search_distance)
        return;
    for (; h > m->kept && h->pairs.count > h[-1].pairs.count; h--) {
        const vxki_hypothesis lesser = h[-1];
        h[-1] = *h;
        *h = lesser;
    }
    m->kept_count = VXKI_MIN(m->kept_count + 1, MOST_KEPT);
}

static void search(matcher *m, bool mirrored)
{
    list_guesses(m, mirrored);
    int grown = 0;
    for (const guess *g = m->guesses; g < m->guesses + m->guess_count && grown < MOST_GROWN; g++) {
        const double move =
            vxki_apart(m->growth.fixed->points[g->fixed], m->growth.moving->points[g->moving]);
        /* The search's distance is a mean, which single points may pass. */
        if (m->explained[g->fixed] == g->moving || move > 2 * m->search_distance)
            continue;
        try_transform(m, &g->transform, g->fixed);
        grown++;
    }
}

/* A lattice also fits one step further on, which no guess need have met. */
static void try_lattice_shifts(matcher *m)
{
    const vxki_hypothesis best = m->kept[0];
    const vxki_cloud *moving = m->growth.moving;
    const vxki_pair pair = best.pairs.indices[best.pairs.count / 2];
    for (int rank = 0; rank < LATTICE_SHIFTS; rank++) {
        const int neighbour = moving->neighbours[pair.moving][rank].index;
        if (neighbour < 0)
            break;
        vxk_transform shifted = best.transform;
        vxki_pin(&shifted, m->growth.fixed->points[pair.fixed], moving->points[neighbour]);
        try_transform(m, &shifted, pair.fixed);
    }
}

static bool mirrors(const vxki_hypothesis *h)
{
    return vxki_determinant(&h->transform) < 0;
}

/* The hypothesis of this handedness with most pairs, or NULL. */
static const vxki_hypothesis *best_of(const matcher *m, bool mirrored)
{
    for (int k = 0; k < m->kept_count; k++)
        if (mirrors(&m->kept[k]) == mirrored)
            return &m->kept[k];
    return NULL;
}

static bool has_rival(const matcher *m, const vxki_hypothesis *best)
{
    for (const vxki_hypothesis *h = best + 1; h < m->kept + m->kept_count; h++) {
        int different = 0;
        for (int i = 0; i < h->pairs.count; i++) {
            const double to_next =
                m->growth.moving->neighbours[h->pairs.indices[i].moving]->distance;
            different +=
                vxki_pair_distance(&h->pairs, i, &best->transform) > DIFFERENT_SHARE * to_next;
        }
        if (mirrors(h) == mirrors(best) && 2 * different > h->pairs.count &&
            h->pairs.count >= RIVAL_SHARE * best->pairs.count)
            return true;
    }
    return false;
}

static bool is_coplanar(const vxki_hypothesis *h)
{
    return vxki_pairs_are_coplanar(&h->pairs, vxki_pairs_residual(&h->pairs, &h->transform));
}

/* Returns the doubts, and sets `*chosen` if there are pairs to give. */
static uint32_t find_best(matcher *m, bool mirrored, const vxki_hypothesis **chosen)
{
    const vxk_transform identity = vxk_transform_identity();
    if (!mirrored)
        try_transform(m, &identity, -1);
    search(m, mirrored);
    if (m->kept_count)
        try_lattice_shifts(m);
    const vxki_hypothesis *best = best_of(m, mirrored);
    if (best && has_rival(m, best))
        return VXK_VIEW_DOUBT_AMBIGUOUS;
    const bool convinces =
        best && best->pairs.count >= CONVINCING_SHARE * best->overlap && !is_coplanar(best);
    if (!convinces && m->tries_mirror) {
        const int pairs = best ? best->pairs.count : 0;
        for (int f = 0; f < m->growth.fixed->count; f++)
            m->explained[f] = -1;
        search(m, !mirrored);
        const vxki_hypothesis *opposite = best_of(m, !mirrored);
        if (opposite && opposite->pairs.count > MIRROR_ADVANTAGE * pairs && !is_coplanar(opposite))
            return VXK_VIEW_DOUBT_MIRRORED;
        best = best_of(m, mirrored);
    }
    *chosen = best;
    if (!best)
        return VXK_VIEW_DOUBT_NO_MATCH;
    return is_coplanar(best) ? VXK_VIEW_DOUBT_COPLANAR : 0;
}

vxk_status vxki_match_clouds(const vxki_cloud *fixed, const vxki_cloud *moving,
                             const vxk_match_opts *opts, bool tries_mirror, vxki_match *match)
{
    vxk_status st;
    matcher m = {.search_distance = opts->search_distance > 0 ? opts->search_distance : INFINITY,
                 .tries_mirror = tries_mirror};
    const vxki_hypothesis *best = NULL;
    *match = (vxki_match){
        .doubts = VXK_VIEW_DOUBT_FEW_POINTS, .transform = vxki_no_transform(), .residual = NAN};
    if (VXKI_MIN(fixed->count, moving->count) < VXKI_FEWEST_PAIRS)
        return VXK_OK;
    VXKI_TRY(vxki_growth_make(fixed, moving, &m.growth));
    VXKI_NEW(m.guesses, fixed->count);
    VXKI_NEW(m.explained, fixed->count);
    for (int f = 0; f < fixed->count; f++)
        m.explained[f] = -1;
    for (size_t k = 0; k < VXKI_COUNT(m.kept); k++)
        VXKI_TRY(vxki_pairs_make(fixed->count, &m.kept[k].pairs));

    match->doubts = find_best(&m, opts->mirrored, &best);
    if (!best)
        goto done;
    VXKI_TRY(vxki_pairs_make(best->pairs.count, &match->pairs));
    vxki_pairs_copy(&match->pairs, &best->pairs);
    match->transform = best->transform;
    match->affine_residual = vxki_pairs_residual(&match->pairs, &match->transform);
    if (opts->model == VXK_VIEW_MODEL_RIGID) /* It cannot fail, as the affine fit began with it. */
        vxki_fit_rigid(&match->pairs, opts->mirrored, &match->transform);
    match->residual = vxki_pairs_residual(&match->pairs, &match->transform);
done:
    for (size_t k = 0; k < VXKI_COUNT(m.kept); k++)
        vxki_pairs_release(&m.kept[k].pairs);
    free(m.explained);
    free(m.guesses);
    vxki_growth_release(&m.growth);
    return st;
}

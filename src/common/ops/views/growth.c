/* Partners are judged by a ratio: a mapped point's distance to its nearest point, over that to its
 * second nearest. Among unrelated points in D dimensions, that ratio to the power D is uniform from
 * 0 to 1, whatever their density. So no tolerance has to be known, and clusters gain nothing. */
#include "growth.h"
#include "common/ops/quantile.h"

/* A partner is within this ratio, which chance meets 4% of the time. Within the second it needs no
 * other proof while the transform is still growing. */
static const double PARTNER_RATIO = 0.35, SURE_RATIO = 0.08;
/* Chance is reckoned for points on a surface, which meet more often than those in a volume. */
static const double CHANCE_DIMENSIONS = 2;
/* No position is taken for more exact than this ratio, or one lucky pair would prove anything. */
static const double LEAST_RATIO = 1e-3;
/* A pair is dropped beyond this many times the median distance. */
static const double OUTLIER_MEDIANS = 4;
/* The length of the strain, past which a map is no view of the same thing. */
static const double MOST_STRAIN = 0.5;

enum {
    AFFINE_PAIRS = 4,   /* That a fit uses up. */
    FIRST_REGION = 12,  /* Fixed points. It doubles at each step. */
    PROVEN_REGION = 48, /* By this size a true match is better than chance. */
    LAST_ROUNDS = 3,    /* Over all the points. */
    INSIDE_RANK = 2     /* A point lies among a cloud if it is this close a neighbour of one. */
};

vxk_status vxki_growth_make(const vxki_cloud *fixed, const vxki_cloud *moving, vxki_growth *growth)
{
    vxk_status st = VXK_OK;
    *growth = (vxki_growth){.fixed = fixed, .moving = moving};
    VXKI_NEW(growth->order, fixed->count);
    VXKI_NEW(growth->claims, moving->count);
    VXKI_NEW(growth->wishes, fixed->count);
    VXKI_NEW(growth->values, fixed->count);
    for (int m = 0; m < moving->count; m++)
        growth->claims[m].index = -1;
done:
    return st;
}

void vxki_growth_release(vxki_growth *growth)
{
    free(growth->order);
    free(growth->claims);
    free(growth->wishes);
    free(growth->values);
}

/* Pairs the first `region` points of the order. A moving point goes to its nearest claimant. */
static void find_pairs(const vxki_growth *g, int region, double reach, vxki_hypothesis *h)
{
    h->overlap = 0;
    for (int i = 0; i < region; i++) {
        const int f = g->order[i].index;
        const vxki_point mapped = vxki_mapped(&h->transform, g->fixed->points[f]);
        vxki_neighbour nearest[2];
        vxki_tree_nearest(&g->moving->tree, mapped.at, INFINITY, 2, nearest);
        const int m = nearest[0].index;
        const double distance = nearest[0].distance, next = nearest[1].distance;
        const bool is_partner =
            distance < PARTNER_RATIO * next && distance < fmax(reach, SURE_RATIO * next);
        h->overlap +=
            is_partner || (m >= 0 && distance < g->moving->neighbours[m][INSIDE_RANK].distance);
        g->wishes[f] = (vxki_neighbour){is_partner ? m : -1, next};
        if (is_partner && (g->claims[m].index < 0 || distance < g->claims[m].distance))
            g->claims[m] = (vxki_neighbour){f, distance};
    }
    vxki_pairs *pairs = &h->pairs;
    pairs->count = 0;
    for (int i = 0; i < region; i++) {
        const int f = g->order[i].index, m = g->wishes[f].index;
        if (m < 0 || g->claims[m].index != f)
            continue;
        g->claims[m].index = -1;
        pairs->indices[pairs->count] = (vxki_pair){f, m};
        pairs->fixed[pairs->count] = g->fixed->points[f];
        pairs->moving[pairs->count++] = g->moving->points[m];
    }
}

/* Returns the distance beyond which pairs were dropped. */
static double drop_outliers(const vxki_growth *g, vxki_hypothesis *h)
{
    vxki_pairs *pairs = &h->pairs;
    const int count = pairs->count;
    for (int i = 0; i < count; i++)
        g->values[i] = vxki_pair_distance(pairs, i, &h->transform);
    /* A fit lies closer to its own few points than to the truth. */
    const double overfit = sqrt((double)count / VXKI_MAX(count - AFFINE_PAIRS, 1));
    const double limit = OUTLIER_MEDIANS * overfit * vxki_quantile(g->values, count, 0.5);
    pairs->count = 0;
    for (int i = 0; i < count; i++) {
        const double exact = LEAST_RATIO * g->wishes[pairs->indices[i].fixed].distance;
        if (vxki_pair_distance(pairs, i, &h->transform) > fmax(limit, exact))
            continue;
        pairs->indices[pairs->count] = pairs->indices[i];
        pairs->fixed[pairs->count] = pairs->fixed[i];
        pairs->moving[pairs->count++] = pairs->moving[i];
    }
    return limit;
}

static bool refit(vxki_hypothesis *h)
{
    const bool mirrored = vxki_determinant(&h->transform) < 0;
    if (h->pairs.count < AFFINE_PAIRS || !vxki_fit_affine(&h->pairs, mirrored, &h->transform))
        return false;
    double square = 0;
    for (int k = 0; k < 9; k++)
        square += pow(vxki_strain(&h->transform, k / 3, k % 3), 2);
    return square < MOST_STRAIN * MOST_STRAIN;
}

static int by_value(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Minus the decimal logarithm of the chance that so many of the overlap's points come so near, for
 * the number of pairs that makes it least. The pairs that a fit uses up do not count. */
static double rarity(const vxki_growth *g, const vxki_hypothesis *h)
{
    const vxki_pairs *pairs = &h->pairs;
    for (int i = 0; i < pairs->count; i++)
        g->values[i] = vxki_pair_distance(pairs, i, &h->transform) /
                       g->wishes[pairs->indices[i].fixed].distance;
    qsort(g->values, (size_t)pairs->count, sizeof *g->values, by_value);
    double best = -INFINITY, choices = 0;
    for (int spare = 1; spare <= pairs->count - AFFINE_PAIRS; spare++) {
        const double ratio = fmax(g->values[AFFINE_PAIRS + spare - 1], LEAST_RATIO);
        choices += log10((double)(h->overlap - AFFINE_PAIRS - spare + 1) / spare);
        best = fmax(best, -choices - spare * CHANCE_DIMENSIONS * log10(ratio));
    }
    return best;
}

static int by_distance(const void *a, const void *b)
{
    const vxki_neighbour *first = a, *second = b;
    const int order = by_value(&first->distance, &second->distance);
    return order ? order : first->index - second->index;
}

/* Most guesses fail in their first region, for which not all the points need sorting. */
static void order_from(const vxki_growth *g, int origin, int region)
{
    const vxki_cloud *fixed = g->fixed;
    if (origin >= 0 && region <= PROVEN_REGION) {
        vxki_tree_nearest(&fixed->tree, fixed->points[origin].at, INFINITY, region, g->order);
        return;
    }
    for (int f = 0; f < fixed->count; f++)
        g->order[f] = (vxki_neighbour){
            f, origin < 0 ? 0 : vxki_apart(fixed->points[f], fixed->points[origin])};
    if (origin >= 0)
        qsort(g->order, (size_t)fixed->count, sizeof *g->order, by_distance);
}

bool vxki_grow(const vxki_growth *g, int origin, vxki_hypothesis *h)
{
    const int count = g->fixed->count;
    int region = origin < 0 ? count : VXKI_MIN(FIRST_REGION, count);
    double reach = INFINITY;
    bool is_ordered = false;
    for (int rounds = 0; rounds < LAST_ROUNDS; region = VXKI_MIN(2 * region, count)) {
        if (!is_ordered)
            order_from(g, origin, region);
        is_ordered = region > PROVEN_REGION;
        find_pairs(g, region, reach, h);
        if (!refit(h))
            return false;
        /* The next region is wider, and the transform less sure at its rim. */
        reach = 2 * drop_outliers(g, h);
        if (!refit(h) || (region >= PROVEN_REGION && rarity(g, h) < 0))
            return false;
        rounds += region == count;
    }
    /* Each constellation was laid on one of the other cloud: about this many guesses. */
    const double trials = g->fixed->descriptors.count + 1.0;
    h->significance = rarity(g, h) - log10(trials);
    return h->pairs.count >= VXKI_FEWEST_PAIRS;
}

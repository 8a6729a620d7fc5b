/* Gains and offsets that make overlapping views agree. Each overlap gives the ratio of two gains,
 * from the spreads of the coarse views there, and then a difference of offsets, from their means.
 * A regression would instead be pulled towards 0 by noise. All overlaps are solved together. */
#include "survey.h"

#include "common/linear.h"

enum {
    SAMPLES = 4096, /* Of each overlap. */
    FEWEST_SAMPLES = 32
};

/* Below this, an overlap shows noise or nothing that is common, and says nothing of gains. */
static const double LEAST_CORRELATION = 0.7;
/* Of its weight. With this, such an overlap holds the gains equal where no other decides. */
static const double VAGUE_SHARE = 1e-4;

typedef struct overlap {
    size_t views[2];
    double cells; /* Its volume. */
    double means[2], spreads[2], correlation;
    /* For the solver: the wanted value of the second view, less that of the first. */
    double difference, weight;
} overlap;

/* A coarse view in the fused world. */
typedef struct placed {
    const vxki_fused_view *view;
    const vxki_coarse_view *coarse;
    vxk_transform from_world, to_world;
    double first[3], last[3]; /* Where it can be interpolated, among cells that are whole. */
} placed;

static vxk_status place(const vxki_fused_view *view, const vxki_coarse_view *coarse, placed *p)
{
    vxk_transform to_cells = vxk_geometry_to_transform(&coarse->desc.geometry);
    const vxk_status st = vxk_transform_invert(&to_cells, &to_cells);
    *p = (placed){
        .view = view, .coarse = coarse, .from_world = vxki_compose(&to_cells, &view->transform)};
    for (int a = 0; a < 3; a++) {
        const int64_t whole_cells = view->levels[0].size[a] / coarse->bin[a];
        p->first[a] = whole_cells > 1 ? 0 : -0.5;
        p->last[a] = whole_cells > 1 ? (double)(whole_cells - 1) : 0.5;
    }
    return st == VXK_OK ? vxk_transform_invert(&p->from_world, &p->to_world) : st;
}

/* With the view's own gain and offset. NaN where there is no data. */
static double value_at(const placed *p, const double position[3])
{
    const int64_t *size = p->coarse->desc.size;
    int64_t first = 0, steps[3];
    double fractions[3];
    for (int64_t a = 0, stride = 1; a < 3; stride *= size[a++]) {
        if (!(position[a] >= p->first[a] && position[a] <= p->last[a]))
            return NAN;
        const bool is_flat = p->first[a] < 0;
        const double cell = is_flat ? 0 : fmin(floor(position[a]), p->last[a] - 1);
        first += (int64_t)cell * stride;
        steps[a] = is_flat ? 0 : stride;
        fractions[a] = position[a] - cell;
    }
    double corners[8];
    for (int c = 0; c < 8; c++)
        corners[c] =
            p->coarse
                ->means[first + (c & 1) * steps[0] + (c >> 1 & 1) * steps[1] + (c >> 2) * steps[2]];
    for (int a = 2; a >= 0; a--)
        for (int c = 0; c < 1 << a; c++)
            corners[c] += fractions[a] * (corners[c + (1 << a)] - corners[c]);
    return p->view->gain * corners[0] + p->view->offset;
}

/* The box of the first view's cells that may lie in the second. False if it is empty. */
static bool bound_overlap(const placed pair[2], double low[3], double high[3])
{
    const vxk_transform to_first = vxki_compose(&pair[0].from_world, &pair[1].view->to_world);
    vxki_bound_faces(pair[1].view, &to_first, low, high);
    bool overlaps = true;
    for (int a = 0; a < 3; a++) {
        low[a] = fmax(low[a], pair[0].first[a]);
        high[a] = fmin(high[a], pair[0].last[a]);
        overlaps &= low[a] < high[a];
    }
    return overlaps;
}

/* Samples fall between the cells of both views alike, so that neither is smoothed more. */
static bool measure_overlap(const placed pair[2], overlap *o)
{
    /* Powers of the plastic number's 3-D kin, whose multiples fill a cube evenly. */
    static const double STEPS[3] = {0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
    double low[3], high[3];
    if (!bound_overlap(pair, low, high))
        return false;
    const vxk_transform to_second = vxki_compose(&pair[1].from_world, &pair[0].to_world);
    double count = 0, squares[2] = {0}, products = 0;
    o->means[0] = o->means[1] = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double position[3];
        for (int a = 0; a < 3; a++)
            position[a] = low[a] + (high[a] - low[a]) * fmod(0.5 + i * STEPS[a], 1);
        double values[2] = {value_at(&pair[0], position)}, excess[2];
        vxki_map_point(&to_second, position, position);
        values[1] = value_at(&pair[1], position);
        if (!isfinite(values[0] + values[1]))
            continue;
        count++;
        for (int v = 0; v < 2; v++) {
            excess[v] = values[v] - o->means[v];
            o->means[v] += excess[v] / count;
            squares[v] += excess[v] * (values[v] - o->means[v]);
        }
        products += excess[0] * (values[1] - o->means[1]);
    }
    o->cells = count / SAMPLES * (high[0] - low[0]) * (high[1] - low[1]) * (high[2] - low[2]);
    o->spreads[0] = sqrt(squares[0]);
    o->spreads[1] = sqrt(squares[1]);
    o->correlation = products / (o->spreads[0] * o->spreads[1]);
    return count >= FEWEST_SAMPLES;
}

typedef struct network {
    size_t view_count, count, capacity;
    overlap *overlaps;
    size_t *anchors; /* For each view, the first one that it is joined to. That one is held. */
} network;

static vxk_status add_overlap(network *n, const overlap *o)
{
    if (n->count == n->capacity) {
        overlap *grown = realloc(n->overlaps, (2 * n->capacity + 1) * sizeof *grown);
        if (!grown)
            return vxki_fail(VXK_ERR_MEMORY, "out of host memory for the views' overlaps");
        n->overlaps = grown;
        n->capacity = 2 * n->capacity + 1;
    }
    n->overlaps[n->count++] = *o;
    const size_t a = n->anchors[o->views[0]], b = n->anchors[o->views[1]];
    for (size_t v = 0; v < n->view_count && a != b; v++)
        if (n->anchors[v] == VXKI_MAX(a, b))
            n->anchors[v] = VXKI_MIN(a, b);
    return VXK_OK;
}

static vxk_status find_overlaps(const vxk_fusion *fusion, const vxki_coarse_view *coarse,
                                network *n)
{
    vxk_status st = VXK_OK;
    placed *views = NULL;
    VXKI_NEW(views, fusion->count);
    VXKI_NEW(n->anchors, fusion->count);
    for (size_t v = 0; v < fusion->count; v++) {
        n->anchors[v] = v;
        VXKI_TRY(place(&fusion->views[v], &coarse[v], &views[v]));
    }
    for (size_t a = 0; a < fusion->count; a++)
        for (size_t b = a + 1; b < fusion->count; b++) {
            overlap o = {.views = {a, b}};
            if (measure_overlap((placed[]){views[a], views[b]}, &o))
                VXKI_TRY(add_overlap(n, &o));
        }
done:
    free(views);
    return st;
}

/* The weighted sum, for each view that is free, of how far `values` miss its overlaps' differences.
 * With a `share` of 0 for those, this is the product with the normal matrix. */
static void pull(const network *n, const double *values, double share, double *pulls)
{
    memset(pulls, 0, n->view_count * sizeof *pulls);
    for (const overlap *o = n->overlaps; o < n->overlaps + n->count; o++) {
        const double miss = values[o->views[1]] - values[o->views[0]] - share * o->difference;
        pulls[o->views[1]] += o->weight * miss;
        pulls[o->views[0]] -= o->weight * miss;
    }
    for (size_t v = 0; v < n->view_count; v++)
        pulls[v] = n->anchors[v] == v ? 0 : pulls[v];
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Least squares by conjugate gradients, with the anchors at 0. */
static vxk_status solve(const network *n, double *values)
{
    vxk_status st = VXK_OK;
    const size_t count = n->view_count;
    double *memory = NULL;
    VXKI_NEW(memory, 3 * count);
    double *gradient = memory, *direction = memory + count, *product = memory + 2 * count;
    memset(values, 0, count * sizeof *values);
    pull(n, values, 1, gradient);
    memcpy(direction, gradient, count * sizeof *direction);
    double norm = dot(gradient, gradient, count);
    const double enough = 1e-26 * norm;
    for (size_t round = 0; round < 10 * count && norm > enough; round++) {
        pull(n, direction, 0, product);
        const double step = norm / dot(direction, product, count), previous = norm;
        for (size_t v = 0; v < count; v++) {
            values[v] -= step * direction[v];
            gradient[v] -= step * product[v];
        }
        norm = dot(gradient, gradient, count);
        for (size_t v = 0; v < count; v++)
            direction[v] = gradient[v] + norm / previous * direction[v];
    }
done:
    free(memory);
    return st;
}

static void warn_of_doubts(const vxk_fusion *fusion, const network *n)
{
    for (size_t v = 1; v < fusion->count; v++) {
        bool has_gain = false;
        for (size_t i = 0; i < n->count; i++) {
            const overlap *o = &n->overlaps[i];
            has_gain |=
                (o->views[0] == v || o->views[1] == v) && o->correlation >= LEAST_CORRELATION;
        }
        if (n->anchors[v] == v)
            vxk_log(VXK_LOG_WARNINGS,
                    "%s is not equalised with %s: no overlaps that are wide enough join the two",
                    fusion->views[v].name, fusion->views[0].name);
        else if (!has_gain)
            vxk_log(VXK_LOG_WARNINGS,
                    "only the offset of %s is equalised: its overlaps show no common structure "
                    "that would tell its gain",
                    fusion->views[v].name);
    }
}

vxk_status vxki_equalise(const vxk_fusion *fusion, const vxki_coarse_view *coarse, double *gains,
                         double *offsets)
{
    vxk_status st;
    network n = {.view_count = fusion->count};
    VXKI_TRY(find_overlaps(fusion, coarse, &n));
    warn_of_doubts(fusion, &n);
    for (size_t i = 0; i < n.count; i++) {
        overlap *o = &n.overlaps[i];
        const bool tells_gain = o->correlation >= LEAST_CORRELATION;
        o->difference = tells_gain ? log(o->spreads[0] / o->spreads[1]) : 0;
        o->weight = tells_gain ? o->cells : VAGUE_SHARE * o->cells;
    }
    VXKI_TRY(solve(&n, gains));
    for (size_t v = 0; v < fusion->count; v++)
        gains[v] = exp(gains[v]);
    for (size_t i = 0; i < n.count; i++) {
        overlap *o = &n.overlaps[i];
        o->difference = gains[o->views[0]] * o->means[0] - gains[o->views[1]] * o->means[1];
        o->weight = o->cells;
    }
    VXKI_TRY(solve(&n, offsets));
    for (size_t v = 0; v < fusion->count; v++) {
        offsets[v] += gains[v] * fusion->views[v].offset;
        gains[v] *= fusion->views[v].gain;
    }
done:
    free(n.overlaps);
    free(n.anchors);
    return st;
}

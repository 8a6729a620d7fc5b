/* The inverse of a field u: for each node y, the w that makes r = w + u(y + w) zero.
 * NVRTC check: -DOUT=vxk_f32 -DREAL=vxk_f32 -DCOMPONENTS=3 -DOFFSET=int
 * NVRTC check: -DOUT=vxk_f64 -DREAL=vxk_f64 -DCOMPONENTS=2 -DOFFSET=long */
#include "field/lookup.h"

#define TREND_SAMPLES 4 /* Along each side of a face. */
/* A trend that shrinks volumes further than this says nothing of where to look. */
#define LEAST_TREND_DETERMINANT 1e-6f

/* Where Newton's method starts, until it succeeds. From its neighbours, nearly every node is solved
 * in two trials. Damped steps are slow, but find their way through a strong compression. */
enum {
    FROM_GUESS,
    FROM_TREND,
    FROM_DAMPED_STEPS
};
#define QUICK_TRIALS 8
#define DAMPED_STEPS 15
#define THOROUGH_TRIALS 45 /* For 15 steps, each halved twice on average. */

#define ROUNDING (IN_DOUBLE ? 0x1p-49f : 0x1p-20f) /* Of a residual, over the length of w. */
#define EDGE_MARGIN 1e-5f                          /* In voxels: this near a face is on it. */

/* The linear part of a field. */
typedef struct trend {
    matrix slope;   /* The mean change of u from one node to the next. */
    matrix undoing; /* The inverse of the derivative of r that it gives. */
} trend;

VXK_FN vector unit_vector(int axis)
{
    const vector unit = {{(REAL)(axis == 0), (REAL)(axis == 1), (REAL)(axis == 2)}};
    return unit;
}

/* Of r by w, where u changes by `slope` from one node to the next. */
VXK_FN matrix derivative_of(matrix slope, matrix to_voxels)
{
    matrix derivative;
    FOR_AXES (c)
        derivative.columns[c] = plus_product(unit_vector(c), slope, to_voxels.columns[c]);
    return derivative;
}

/* The v with m v = b, by Cramer's rule. */
VXK_FN vector solution(matrix m, vector b)
{
    const REAL scale = 1 / determinant_of(m);
    vector v;
    FOR_AXES (c)
        v.along[c] =
            scale * inner_product(b, cross_product(m.columns[(c + 1) % 3], m.columns[(c + 2) % 3]));
    return v;
}

VXK_FN int sampled_node(int sample, int n)
{
    return (int)((2 * sample + 1) * (long)n / (2 * TREND_SAMPLES));
}

/* The mean slope along a line is the difference of its ends, so the faces are enough. */
VXK_FN vector mean_slope(field f, int axis)
{
    const int last = length_of(f.l, axis) - 1;
    const OFFSET across = last * BY_AXIS(axis, 1, (OFFSET)f.l.row, (OFFSET)f.l.slice);
    vector sum = no_vector();
    int count = 0;
    for (int sample = 0; sample < TREND_SAMPLES * TREND_SAMPLES; sample++) {
        const int i = sample % TREND_SAMPLES, j = sample / TREND_SAMPLES;
        const OFFSET start = node_offset(f.l, axis == 0 ? 0 : sampled_node(i, f.l.nx),
                                         axis == 1 ? 0 : sampled_node(axis == 0 ? i : j, f.l.ny),
                                         axis == 2 ? 0 : sampled_node(j, f.l.nz));
        const vector change = plus(vector_at(f, start + across), -1, vector_at(f, start));
        if (inner_product(change, change) < INFINITY) {
            sum = plus(sum, 1, change);
            count++;
        }
    }
    return plus(no_vector(), count && last ? 1 / ((REAL)count * last) : 0, sum);
}

/* One item. */
VXK_KERNEL void field_trend(VXK_GLOBAL trend *found, FIELD_PARAMETERS(src, VXK_RESTRICT),
                            field_matrix to_voxels)
{
    const field f = FIELD_OF(src);
    trend t;
    FOR_AXES (a)
        t.slope.columns[a] = mean_slope(f, a);
    const matrix derivative = derivative_of(t.slope, matrix_of(to_voxels));
    const bool usable = fabs(determinant_of(derivative)) > LEAST_TREND_DETERMINANT;
    FOR_AXES (a) {
        t.undoing.columns[a] = usable ? solution(derivative, unit_vector(a)) : unit_vector(a);
        t.slope.columns[a] = usable ? t.slope.columns[a] : no_vector();
    }
    *found = t;
}

/* One node's equation. */
typedef struct equation {
    field f;
    position node; /* In the field's voxels. */
    matrix to_voxels;
    VXK_GLOBAL const trend *linear;
    REAL tolerance;
} equation;

/* In voxels beyond the margin, and negative before the first node. */
VXK_FN REAL past_edge(spline_coordinate q, int n)
{
    const int below = cell_of(q);
    if (below >= 0 && below < n - 1)
        return 0;
    const REAL past = (below < 0 ? below : below - (n - 1)) + fraction_of(q);
    return past - clamp(past, (REAL)-EDGE_MARGIN, (REAL)EDGE_MARGIN);
}

/* u within a cell, and its `slope` there. */
VXK_FN vector value_and_slope(field f, field_cell cell, matrix *slope)
{
    const REAL *t = cell.fraction;
    vector u = no_vector();
    FOR_AXES (a)
        slope->columns[a] = no_vector();
    FOR_COMPONENTS (c) {
        REAL value[2], by_x[2], by_y[2]; /* On each of the cell's two slices. */
        VXK_UNROLL
        for (int k = 0; k < 2; k++) {
            const REAL near = LINEAR_ROW(FIELD_TAP, 0, k, t), far = LINEAR_ROW(FIELD_TAP, 1, k, t);
            value[k] = between(near, far, t[1]);
            by_y[k] = far - near;
            by_x[k] = between(FIELD_TAP(1, 0, k) - FIELD_TAP(0, 0, k),
                              FIELD_TAP(1, 1, k) - FIELD_TAP(0, 1, k), t[1]);
        }
        u.along[c] = between(value[0], value[1], t[2]);
        slope->columns[0].along[c] = between(by_x[0], by_x[1], t[2]);
        slope->columns[1].along[c] = between(by_y[0], by_y[1], t[2]);
        slope->columns[2].along[c] = value[1] - value[0];
    }
    return u;
}

/* r, and the `slope` of u there. Past its outermost nodes, u continues with the trend's. */
VXK_FN vector residual_at(equation e, vector w, matrix *slope)
{
    const field f = e.f;
    const position p = displaced(e.node, product(e.to_voxels, w));
    if (is_between_nodes(f.l, p))
        return plus(w, 1, value_and_slope(f, cell_between_nodes(f.l, p), slope));
    const field_cell cell = cell_around(f.l, p);
    vector r = plus(w, 1, value_and_slope(f, cell, slope));
    FOR_COMPONENTS (a) {
        if (cell.taps[a][0] == cell.taps[a][1]) {
            slope->columns[a] = e.linear->slope.columns[a];
            r = plus(r, past_edge(p.along[a], length_of(f.l, a)), slope->columns[a]);
        }
    }
    return r;
}

typedef struct estimate {
    vector w;
    REAL squared_residual;
} estimate;

VXK_FN bool is_solved(equation e, estimate found)
{
    const REAL rounding = ROUNDING * ROUNDING * inner_product(found.w, found.w);
    return (found.squared_residual <= e.tolerance * e.tolerance) |
           (found.squared_residual < rounding);
}

/* Newton's method. A step that does not lower the residual is halved. */
VXK_FN estimate refined(equation e, vector start, int trials)
{
    estimate best = {start, INFINITY};
    vector step = no_vector();
#pragma unroll 1
    for (int trial = 0; trial < trials; trial++) {
        matrix slope;
        const vector w = plus(best.w, -1, step), r = residual_at(e, w, &slope);
        const bool is_better = inner_product(r, r) < best.squared_residual;
        if (is_better) {
            best.w = w;
            best.squared_residual = inner_product(r, r);
        }
        /* Never at the start itself, or the errors of guesses would grow to the tolerance. */
        if (trial && is_solved(e, best))
            break;
        step = is_better ? solution(derivative_of(slope, e.to_voxels), r)
                         : plus(no_vector(), 0.5f, step);
    }
    return best;
}

/* From w = 0. The first step is a whole one, which solves a linear field; the rest are halved. */
VXK_FN vector approached(equation e, int steps)
{
    vector w = no_vector();
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        matrix unused;
        const vector r = residual_at(e, w, &unused);
        /* The way to a good vector may lead past a bad one. */
        if (inner_product(r, r) < INFINITY)
            w = plus(w, step ? -0.5f : -1.0f, product(e.linear->undoing, r));
    }
    return w;
}

/* `guess` may be NaN, for none. */
VXK_FN estimate solved(equation e, vector guess)
{
    estimate best = {{{NAN, NAN, NAN}}, INFINITY};
    const bool has_guess = guess.along[0] == guess.along[0];
#pragma unroll 1
    for (int from = has_guess ? FROM_GUESS : FROM_TREND; from <= FROM_DAMPED_STEPS; from++) {
        const bool thorough = from == FROM_DAMPED_STEPS;
        const vector start =
            from == FROM_GUESS ? guess : approached(e, thorough ? 1 + DAMPED_STEPS : 1);
        const estimate found = refined(e, start, thorough ? THOROUGH_TRIALS : QUICK_TRIALS);
        if (found.squared_residual < best.squared_residual)
            best = found;
        if (is_solved(e, best))
            break;
    }
    return best;
}

VXK_FN bool leads_outside(equation e, vector w)
{
    const position p = displaced(e.node, product(e.to_voxels, w));
    bool outside = false;
    FOR_AXES (a) {
        const int n = length_of(e.f.l, a);
        outside |= fabs(past_edge(p.along[a], n)) > (n > 1 ? 0 : 0.5f - EDGE_MARGIN);
    }
    return outside;
}

/* `residuals` and `counters` are both given, or neither. */
VXK_KERNEL_SIZED(FIELD_ITEMS_X, FIELD_ITEMS_Y, FIELD_RESIDENT)
void field_invert(OUTPUT_PARAMETERS, FIELD_PARAMETERS(src, VXK_RESTRICT),
                  VXK_GLOBAL const trend *VXK_RESTRICT linear, spline_map map,
                  field_matrix to_voxels, field_number tolerance, VXK_GLOBAL float *residuals,
                  vxk_layout residuals_l, VXK_GLOBAL uint *counters)
{
    position line = line_start(map);
    const vector unknown = {{NAN, NAN, NAN}};
    vector last = unknown, guess = unknown;
    FOR_NODES (x, y, z, dst_l) {
        if (STARTS_LINE(x, z))
            last = guess = unknown;
        const equation e = {FIELD_OF(src), next_on_line(&line, map, x, y, z), matrix_of(to_voxels),
                            linear, tolerance.value};
        const estimate found = solved(e, guess);
        /* The next node's vector continues the line through the last two. */
        guess =
            last.along[0] == last.along[0] ? plus(found.w, 1, plus(found.w, -1, last)) : found.w;
        last = found.w;
        STORE_VECTOR(x, y, z, found.w);
        if (!residuals_l.nx)
            continue;
        float residual = (float)sqrt(found.squared_residual);
        if (!is_solved(e, found))
            atomic_inc(counters + INVERT_UNSOLVED);
        else if (leads_outside(e, found.w))
            residual = NAN;
        if (residual == INFINITY)
            atomic_inc(counters + INVERT_NOT_FINITE);
        residuals[node_offset(residuals_l, x, y, z)] = residual;
    }
}

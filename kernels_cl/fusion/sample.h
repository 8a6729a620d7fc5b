/* What one view gives to one fused voxel: a value and a weight. Every path through the kernel does
 * the same arithmetic, with explicit fma(), so that all give the same bits. */
#ifndef VXK_FUSION_SAMPLE_H
#define VXK_FUSION_SAMPLE_H

#include "fusion/plan.h"
#include "primitives/types.h"

/* Larger values count as infinite, since their differences could overflow. */
#define GREATEST_DATA 1e37f

typedef VXK_GLOBAL const fusion_view *view_pointer;
typedef VXK_GLOBAL const fusion_piece *piece_pointer;

VXK_FN long position_of(piece_pointer piece, int axis, int x, int y, int z)
{
    return piece->map[axis][0] * (uint)x + piece->map[axis][1] * (uint)y +
           piece->map[axis][2] * (uint)z + piece->map[axis][3];
}

VXK_FN int cell_of(long position)
{
    return (int)(position >> 32);
}

/* Through the bits of a number from 1 to 2, since conversions are slow on a GPU. */
VXK_FN float fraction_of(long position)
{
    return as_float((uint)position >> 9 | 0x3f800000u) - 1;
}

VXK_FN bool is_data(float value)
{
    return fabs(value) <= GREATEST_DATA;
}

VXK_FN float between(float a, float b, float fraction)
{
    return fma(fraction, b - a, a);
}

/* `TAP(i, j, k)` is the voxel at that corner of the cell. */
#define TRILINEAR(TAP, fx, fy, fz)                                                                 \
    between(between(between(TAP(0, 0, 0), TAP(1, 0, 0), fx),                                       \
                    between(TAP(0, 1, 0), TAP(1, 1, 0), fx), fy),                                  \
            between(between(TAP(0, 0, 1), TAP(1, 0, 1), fx),                                       \
                    between(TAP(0, 1, 1), TAP(1, 1, 1), fx), fy),                                  \
            fz)

/* The faces of one axis, in registers. */
typedef struct faces {
    int low_cell, high_cell;
    float low_fraction, high_fraction, ramp, least_way;
} faces;

/* For positions that count from the piece's cell `first`. */
VXK_FN faces faces_of(view_pointer view, int axis, int first)
{
    VXK_GLOBAL const fusion_axis *a = &view->axes[axis];
    const faces f = {
        a->low_cell - first, a->high_cell - first, a->low_fraction, a->high_fraction, a->ramp,
        a->least_way};
    return f;
}

/* Half a period of a raised cosine from each face: sin^2(pi / 2 * way). It is 0 only outside. */
VXK_FN float blend_weight(faces f, long position)
{
    const int cell = cell_of(position);
    const float fraction = fraction_of(position);
    const float above_low = (float)(cell - f.low_cell) + (fraction - f.low_fraction);
    const float below_high = (float)(f.high_cell - cell) + (f.high_fraction - fraction);
    const float way = fmax(fmin(above_low, below_high) * f.ramp, f.least_way), square = way * way;
    /* A least-squares fit of sin(pi / 2 * way) / way, good to a millionth. */
    const float sine = way * fma(fma(fma(-0.004370762f, square, 0.07950027f), square, -0.6459258f),
                                 square, 1.5707951f);
    const float weight = way < 1 ? sine * sine : 1.0f;
    return (above_low >= 0) & (below_high > 0) ? weight : 0.0f;
}

/* The offsets of a cell's two voxels along each axis. Past its edges a piece repeats them. */
typedef struct taps {
    long x[2], y[2], z[2];
} taps;

VXK_FN taps taps_at(piece_pointer piece, long px, long py, long pz)
{
    taps t;
    VXK_UNROLL
    for (int i = 0; i < 2; i++) {
        t.x[i] = clamp(cell_of(px) + i, 0, piece->size[0] - 1) + piece->offset;
        t.y[i] = clamp(cell_of(py) + i, 0, piece->size[1] - 1) * piece->row;
        t.z[i] = clamp(cell_of(pz) + i, 0, piece->size[2] - 1) * piece->slice;
    }
    return t;
}

VXK_FN float corrected(view_pointer view, IN pixel)
{
    return fma(VXK_TO_FLOAT(IN, pixel), view->gain, view->offset);
}

/* Straight from the piece, for tiles that cannot be staged or have gaps. The taps that hold data
 * stand in for the others, if they have most of the weight. Else the result is NaN. */
VXK_FN float sample_with_gaps(view_pointer view, VXK_GLOBAL const IN *pixels, long px, long py,
                              long pz)
{
    const taps t = taps_at(&view->pixels, px, py, pz);
    const float fx = fraction_of(px), fy = fraction_of(py), fz = fraction_of(pz);
    float values[8], any = 0;
    bool complete = true;
    VXK_UNROLL
    for (int c = 0; c < 8; c++) {
        values[c] = corrected(view, pixels[t.x[c & 1] + t.y[c >> 1 & 1] + t.z[c >> 2]]);
        complete &= is_data(values[c]);
        any = is_data(values[c]) ? values[c] : any;
    }
#define VALUE(i, j, k) values[(i) + 2 * (j) + 4 * (k)]
#define PRESENCE(i, j, k) (is_data(VALUE(i, j, k)) ? 1.0f : 0.0f)
/* From one of the values, so that a constant stays exact. */
#define EXCESS(i, j, k) (is_data(VALUE(i, j, k)) ? VALUE(i, j, k) - any : 0.0f)
    if (complete)
        return TRILINEAR(VALUE, fx, fy, fz);
    const float share = TRILINEAR(PRESENCE, fx, fy, fz);
    return share >= 0.5f ? any + TRILINEAR(EXCESS, fx, fy, fz) / share : NAN;
}

/* The view's own weight for output (x, y, z). NaN and what is negative count as 0. */
VXK_FN float given_weight(view_pointer view, VXK_GLOBAL const float *weights, int x, int y, int z)
{
    piece_pointer piece = &view->weights;
    const long px = position_of(piece, 0, x, y, z), py = position_of(piece, 1, x, y, z),
               pz = position_of(piece, 2, x, y, z);
    const taps t = taps_at(piece, px, py, pz);
#define WEIGHT(i, j, k) weights[t.x[i] + t.y[j] + t.z[k]]
    const float weight = TRILINEAR(WEIGHT, fraction_of(px), fraction_of(py), fraction_of(pz));
    /* The bound keeps its product with the least blending weight within a float's range. */
    return weight > 0 ? fmax(weight, 1e-12f) : 0.0f;
}

VXK_FN float quotient(float a, float b)
{
#if VXK_CUDA || defined(VXK_FETCHES_LINES)
    /* NVIDIA's division would first scale for denormals, which no sum of weights is. */
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
    return a * reciprocal;
#else
    return a / b;
#endif
}

/* A running mean: a voxel that one view reaches, or on which all agree, gets that very value. */
VXK_FN void add_to_mean(float *mean, float *total, float value, float weight)
{
    const float before = *total;
    /* No sum overflows, and no compiler can merge the weight's last product with this sum. */
    weight = fmin(weight, 1e30f);
    *total = before + weight;
    const float moved = fma(value - *mean, quotient(weight, *total), *mean);
    *mean = before > 0 ? moved : value;
}

#endif

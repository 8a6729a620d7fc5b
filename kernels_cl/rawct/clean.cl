/* From counts to clean line integrals. One program, since a scan needs them all.
 * NVRTC check: */
#include "rawct/plan.h"

/* The median */

/* Integers in the order of the finite floats that they stand for. */
VXK_FN uint key_of(float value)
{
    const uint bits = as_uint(value);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

VXK_FN float value_of(uint key)
{
    return as_float(key >> 31 ? key & 0x7FFFFFFFU : ~key);
}

/* The finite value of that rank, found bit by bit, which needs no room to sort in. */
VXK_FN float ranked(VXK_GLOBAL const float *pixel, long step, int count, int rank)
{
    uint key = 0;
    for (uint bit = 0x80000000U; bit; bit >>= 1) {
        int below = 0;
        for (int i = 0; i < count; i++)
            below += isfinite(pixel[i * step]) && key_of(pixel[i * step]) < (key | bit);
        if (below <= rank)
            key |= bit;
    }
    return value_of(key);
}

VXK_KERNEL void median_frame(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                             vxk_layout src_l)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_FOR_X (x, dst_l.nx) {
            VXK_GLOBAL const float *pixel = src + vxk_row(src_l, y, 0) + x;
            int finite = 0;
            for (int i = 0; i < src_l.nz; i++)
                finite += isfinite(pixel[i * src_l.slice]) != 0;
            float median = finite ? ranked(pixel, src_l.slice, src_l.nz, finite / 2) : 0;
            if (finite && finite % 2 == 0)
                median =
                    0.5F * median + 0.5F * ranked(pixel, src_l.slice, src_l.nz, finite / 2 - 1);
            dst[vxk_row(dst_l, y, z) + x] = median;
        }
    }
}

/* The flat field */

#define BEAM_REACH 16       /* Columns; a gap between a detector's modules is narrower. */
#define WEAKEST_BEAM 0.2F   /* Of the neighbours'. */
#define STARVED_REACH 8     /* Columns. */
#define STARVED_COUNTS 10   /* Beside a mean above this, Poisson's law hardly ever gives 0. */
#define STARVED_SHARE 0.02F /* The same for a beam that is normalised, and not counted. */
#define FEWEST_PHOTONS 4    /* A weaker beam is a normalised one. */
#define LEAST_SHARE 1e-6F

/* flat - dark, or NaN at a dead pixel. */
VXK_KERNEL void find_beam(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *flat,
                          vxk_layout flat_l, VXK_GLOBAL const float *dark, vxk_layout dark_l)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL const float *f = flat + vxk_row(flat_l, y, 0), *d = dark + vxk_row(dark_l, y, 0);
        VXK_FOR_X (x, dst_l.nx) {
            float before = 0, after = 0;
            for (int i = 1; i <= BEAM_REACH; i++) {
                /* At the detector's edge, the one side stands for both. */
                const int a = min(max(x - i, i - x), dst_l.nx - 1);
                const int b = x + i < dst_l.nx ? x + i : max(2 * (dst_l.nx - 1) - x - i, 0);
                before = fmax(before, f[a] - d[a]);
                after = fmax(after, f[b] - d[b]);
            }
            const float beam = f[x] - d[x];
            const bool lives = isfinite(beam) && beam > WEAKEST_BEAM * fmin(before, after);
            dst[vxk_row(dst_l, y, z) + x] = lives ? beam : NAN;
        }
    }
}

/* The counts of the nearest pixel on one side that has any; 0 if none has, and infinite if the
 * detector ends at once. */
VXK_FN float counts_beside(VXK_GLOBAL const float *row, VXK_GLOBAL const float *dark, int x,
                           int step, int columns)
{
    if (x + step < 0 || x + step >= columns)
        return INFINITY;
    for (int i = 1, at = x + step; i <= STARVED_REACH && at >= 0 && at < columns; i++, at += step)
        if (row[at] > dark[at])
            return row[at] - dark[at];
    return 0;
}

/* The later beam's share in view z is blend_start + z * blend_step. */
VXK_KERNEL void flat_field(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                           vxk_layout src_l, VXK_GLOBAL const float *early_beam,
                           VXK_GLOBAL const float *later_beam, VXK_GLOBAL const float *dark,
                           vxk_layout dark_l, float blend_start, float blend_step)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL const float *row = src + vxk_row(src_l, y, z), *d = dark + vxk_row(dark_l, y, 0);
        const float blend = fmin(fmax(blend_start + (float)z * blend_step, 0.0F), 1.0F);
        VXK_FOR_X (x, dst_l.nx) {
            const long pixel = (long)y * dst_l.nx + x;
            const float beam = early_beam[pixel] + blend * (later_beam[pixel] - early_beam[pixel]);
            float counts = row[x] - d[x];
            if (counts <= 0) {
                const bool counted = beam > FEWEST_PHOTONS;
                const float beside = fmin(counts_beside(row, d, x, -1, dst_l.nx),
                                          counts_beside(row, d, x, 1, dst_l.nx));
                const float starved = counted ? STARVED_COUNTS : STARVED_SHARE * beam;
                const float least = counted ? 0.5F : LEAST_SHARE * beam;
                counts = beside <= starved ? least : NAN;
            }
            dst[vxk_row(dst_l, y, z) + x] = -log(counts / beam);
        }
    }
}

/* Bad pixels */

#define GAP_REACH 32        /* How far a live neighbour is looked for. */
#define LEAST_OUTLIER 0.05F /* In line integrals: 5% of the counts. */
#define OUTLIER_SPREADS 9   /* Median absolute deviations: six standard ones. */
#define DIM_PIXEL 0.7F      /* Half the counts of both neighbours, which no optics can resolve. */
#define WIDEST_ZINGER 3     /* Columns. */
#define AROUND 14           /* The neighbours in 5 columns of 3 views. */

/* Between the nearest finite values on both sides along one axis; NaN if there are none. */
VXK_FN float bridge(VXK_GLOBAL const float *pixel, long step, int at, int length)
{
    float sum = 0, weight = 0;
    for (int side = -1; side <= 1; side += 2)
        for (int i = 1; i <= GAP_REACH && at + side * i >= 0 && at + side * i < length; i++) {
            const float value = pixel[side * i * step];
            if (isfinite(value)) {
                sum += value / (float)i;
                weight += 1 / (float)i;
                break;
            }
        }
    return weight > 0 ? sum / weight : NAN;
}

/* Infinite values count as the highest. */
VXK_FN float middle_of(const float values[AROUND])
{
    float middle = INFINITY;
    for (int i = 0; i < AROUND; i++) {
        int at_most = 0;
        for (int j = 0; j < AROUND; j++)
            at_most += values[j] <= values[i];
        if (at_most >= AROUND / 2)
            middle = fmin(middle, values[i]);
    }
    return middle;
}

/* An index, mirrored at the ends of an axis that is longer than the overshoot. */
VXK_FN int mirrored(int i, int length)
{
    return i < 0 ? -i : i >= length ? 2 * (length - 1) - i : i;
}

/* The rows at one height in the view before, this one, and the one after. */
typedef struct three_views {
    VXK_GLOBAL const float *before, *now, *after;
    int columns;
} three_views;

/* How far from its neighbours an outlier lies, by how much they vary. */
VXK_FN float outlier_limit(three_views v, int x)
{
    float values[AROUND];
    int count = 0;
    for (int i = -2; i <= 2; i++) {
        const int column = mirrored(x + i, v.columns);
        values[count++] = v.before[column];
        values[count++] = v.after[column];
        if (i)
            values[count++] = v.now[column];
    }
    for (int i = 0; i < AROUND; i++)
        values[i] = isfinite(values[i]) ? values[i] : INFINITY;
    const float median = middle_of(values);
    for (int i = 0; i < AROUND; i++)
        values[i] = fabs(values[i] - median);
    return fmax(LEAST_OUTLIER, OUTLIER_SPREADS * middle_of(values));
}

/* The nearest pixel on one side that lies above `level`, and how far it is; NaN if none does. */
VXK_FN float rim_of_zinger(three_views v, int x, int step, float level, float *distance)
{
    for (int i = 1; i <= WIDEST_ZINGER; i++) {
        const float value = v.now[mirrored(x + i * step, v.columns)];
        *distance = (float)i;
        if (value > level)
            return value;
    }
    return NAN;
}

/* What belongs in the place of a pixel that is brighter than the views beside it by `excess`; NaN
 * if it is no zinger. Its own row decides, since those views may be at any angle. */
VXK_FN float under_zinger(three_views v, int x, float excess)
{
    const float level = v.now[x] + fmax(0.5F * excess, LEAST_OUTLIER);
    float to_left, to_right;
    const float left = rim_of_zinger(v, x, -1, level, &to_left);
    const float right = rim_of_zinger(v, x, 1, level, &to_right);
    const float under = (left * to_right + right * to_left) / (to_left + to_right);
    return isfinite(under) && under - v.now[x] > outlier_limit(v, x) ? under : NAN;
}

VXK_FN bool is_dim(VXK_GLOBAL const float *row, int left, int x, int right)
{
    return !(row[x] - fmax(row[left], row[right]) <= DIM_PIXEL); /* NaN is dim too. */
}

/* REPAIR_DEAD or REPAIR_ZINGERS, and the value to put in its place. A good pixel gives -1, or a
 * value that is not finite. */
VXK_FN int judge(three_views v, int x, float *replacement)
{
    const int left = mirrored(x - 1, v.columns), right = mirrored(x + 1, v.columns);
    const float value = v.now[x], a = v.now[left], b = v.now[right];
    /* The sharp edge of a real feature moves by a column or so from one view to the next. */
    const float earlier = fmin(v.before[x], fmin(v.before[left], v.before[right]));
    const float later = fmin(v.after[x], fmin(v.after[left], v.after[right]));
    if (value < fmin(earlier, later) - LEAST_OUTLIER) {
        *replacement = under_zinger(v, x, fmin(earlier, later) - value);
        return REPAIR_ZINGERS;
    }
    const bool stands_out =
        value < fmin(a, b) - LEAST_OUTLIER || value > fmax(a, b) + LEAST_OUTLIER;
    if (!stands_out || !isfinite(a + b) || left == right)
        return -1;
    const bool is_stuck = value == v.before[x] && value == v.after[x] &&
                          v.before[left] != v.after[left] && v.before[right] != v.after[right];
    const bool stays_dim = is_dim(v.before, left, x, right) && is_dim(v.now, left, x, right) &&
                           is_dim(v.after, left, x, right);
    *replacement = 0.5F * (a + b);
    return is_stuck || stays_dim ? REPAIR_DEAD : -1;
}

/* View z of dst is view z + first_view of src, whose other views serve as neighbours. */
VXK_KERNEL void repair_pixels(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                              vxk_layout src_l, VXK_GLOBAL uint *counters, int first_view,
                              int outliers)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        const int view = z + first_view;
        /* The first view and the last take the two that are nearest. */
        const int before = view > 0 ? view - 1 : 2;
        const int after = view + 1 < src_l.nz ? view + 1 : view - 2;
        VXK_GLOBAL const float *row = src + vxk_row(src_l, y, view);
        VXK_GLOBAL uint *tally = counters + (long)z * REPAIR_COUNTERS;
        VXK_FOR_X (x, dst_l.nx) {
            float value = row[x];
            if (!isfinite(value)) {
                value = bridge(row + x, 1, x, src_l.nx);
                if (isnan(value))
                    value = bridge(row + x, src_l.row, y, src_l.ny);
                if (isnan(value))
                    value = bridge(row + x, src_l.slice, view, src_l.nz);
                atomic_add(tally + REPAIR_DEAD, 1U);
                if (isnan(value)) {
                    atomic_add(tally + REPAIR_LOST, 1U);
                    value = 0;
                }
            } else if (outliers) {
                const three_views v = {src + vxk_row(src_l, y, before), row,
                                       src + vxk_row(src_l, y, after), src_l.nx};
                float replacement;
                const int fault = judge(v, x, &replacement);
                if (fault >= 0 && isfinite(replacement)) {
                    atomic_add(tally + fault, 1U);
                    value = replacement;
                }
            }
            dst[vxk_row(dst_l, y, z) + x] = value;
        }
    }
}

/* Drift */

VXK_FN float mean_of(VXK_GLOBAL const float *values, int count)
{
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum / (float)count;
}

/* Runs over views x rows. A margin is two parts of `part` columns. */
VXK_KERNEL void measure_margins(VXK_GLOBAL row_margins *dst, VXK_GLOBAL const float *src,
                                vxk_layout src_l, int part)
{
    VXK_FOR_ROWS (y, z, src_l) {
        VXK_FOR_X (view, src_l.nz) {
            VXK_GLOBAL const float *row = src + vxk_row(src_l, y, view), *end = row + src_l.nx;
            const row_margins found = {{mean_of(row, part), mean_of(end - part, part)},
                                       {mean_of(row + part, part), mean_of(end - 2 * part, part)},
                                       mean_of(row, src_l.nx)};
            dst[(long)y * src_l.nz + view] = found;
        }
    }
}

VXK_KERNEL void subtract_drift(VXK_GLOBAL float *dst, vxk_layout dst_l, VXK_GLOBAL const float *src,
                               vxk_layout src_l, VXK_GLOBAL const float *drift)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_FOR_X (x, dst_l.nx)
            dst[vxk_row(dst_l, y, z) + x] = src[vxk_row(src_l, y, z) + x] - drift[z];
    }
}

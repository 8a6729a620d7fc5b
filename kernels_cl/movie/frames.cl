/* From a camera's frames to corrected and binned ones. All images but `raw` are packed floats.
 * NVRTC check: */
#ifndef VXK_MOVIE_PLAN_H
#include "movie/plan.h"
#endif

#define REPAIR_TRIES 48 /* Every eight reach twice as far: from 2 pixels to 64. */

/* The type is an argument, so that one program serves every camera. */
VXK_FN float raw_value(VXK_GLOBAL const void *raw, long at, int type)
{
    if (type == RAW_U8)
        return ((VXK_GLOBAL const vxk_u8 *)raw)[at];
    if (type == RAW_I8)
        return ((VXK_GLOBAL const vxk_i8 *)raw)[at];
    if (type == RAW_U16)
        return ((VXK_GLOBAL const vxk_u16 *)raw)[at];
    if (type == RAW_I16)
        return ((VXK_GLOBAL const vxk_i16 *)raw)[at];
    return ((VXK_GLOBAL const float *)raw)[at];
}

VXK_FN bool is_number(float value)
{
    return fabs(value) <= FLT_MAX;
}

VXK_KERNEL void add_raw_frame(VXK_GLOBAL float *VXK_RESTRICT sum, vxk_layout l,
                              VXK_GLOBAL const void *VXK_RESTRICT raw, vxk_layout raw_l, int type,
                              float mean)
{
    VXK_FOR_ROWS (y, z, l) {
        VXK_GLOBAL float *out = sum + vxk_row(l, y, z);
        const long row = vxk_row(raw_l, y, z);
        VXK_FOR_X (x, l.nx) {
            const float value = raw_value(raw, row + x, type);
            out[x] += is_number(value) ? value : mean;
        }
    }
}

/* What lies at the movie's (x, y), once the reference is turned. */
VXK_FN float turned(VXK_GLOBAL const float *reference, vxk_layout l, int x, int y, int turn)
{
    const int column = turn & TURN_TRANSPOSES ? y : x, row = turn & TURN_TRANSPOSES ? x : y;
    return reference[vxk_row(l, turn & TURN_FLIPS_Y ? l.ny - 1 - row : row, 0) +
                     (turn & TURN_FLIPS_X ? l.nx - 1 - column : column)];
}

/* From -1 to 1, so that hot pixels do not outweigh the others.  A reference's zeros are dead. */
VXK_FN float relative_step(float from, float to, bool may_be_zero)
{
    const float step = (to - from) / (fabs(from) + fabs(to));
    return is_number(step) && (may_be_zero || (from != 0 && to != 0)) ? step : 0;
}

/* Each group takes one of `rows` rows in one orientation. Steps between diagonal neighbours see a
 * camera's pixels, rows and columns, and little of the specimen. */
VXK_KERNEL void compare_reference(VXK_GLOBAL float *totals, VXK_GLOBAL const float *sum,
                                  vxk_layout l, VXK_GLOBAL const float *reference,
                                  vxk_layout reference_l, int rows, int first_turn)
{
    VXK_LOCAL float shared[STEPS_SUMS * GROUP_ITEMS];
    const int group = vxk_group_id(2), turn = first_turn + group / rows;
    const int y = (int)((long)(group % rows) * (l.ny - 1) / rows);
    float sums[STEPS_SUMS] = {0};
    for (int x = VXK_GPU ? vxk_local_index() : 0; x < l.nx - 1; x += GROUP_ITEMS) {
        const float seen =
            relative_step(sum[vxk_row(l, y, 0) + x], sum[vxk_row(l, y + 1, 0) + x + 1], true);
        const float known =
            relative_step(turned(reference, reference_l, x, y, turn),
                          turned(reference, reference_l, x + 1, y + 1, turn), false);
        sums[STEPS_PRODUCT] += seen * known;
        sums[STEPS_PRODUCT_SQUARED] += seen * known * seen * known;
        sums[STEPS_REFERENCE_SQUARED] += known * known;
    }
    store_group_sums(totals + group * STEPS_SUMS, sums, STEPS_SUMS, shared);
}

/* `power` is 0 for a dark. A gain is raised to it, 1 or -1, and is NaN where it has no use. */
VXK_KERNEL void turn_reference(VXK_GLOBAL float *dst, vxk_layout l,
                               VXK_GLOBAL const float *reference, vxk_layout reference_l, int turn,
                               int power)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            const float stored = turned(reference, reference_l, x, y, turn);
            const float value = power < 0 ? 1 / stored : stored;
            dst[vxk_row(l, y, z) + x] = is_number(value) && (!power || value > 0) ? value : NAN;
        }
}

/* The median of four diagonal neighbours, which a bad row, column or cluster leaves alone. */
VXK_FN float surroundings(VXK_GLOBAL const float *sum, vxk_layout l, int x, int y)
{
    const int left = x < 2 ? x + 3 : x - 2, right = x + 2 >= l.nx ? x - 3 : x + 2;
    VXK_GLOBAL const float *above = sum + vxk_row(l, y < 2 ? y + 3 : y - 2, 0);
    VXK_GLOBAL const float *below = sum + vxk_row(l, y + 2 >= l.ny ? y - 3 : y + 2, 0);
    const float a = above[left], b = above[right], c = below[left], d = below[right];
    return (fmax(fmin(a, b), fmin(c, d)) + fmin(fmax(a, b), fmax(c, d))) / 2;
}

/* Counts are noisier where there are more of them. `mean` is infinite for other values. */
VXK_FN float excess_over(float value, float around, float mean)
{
    return (value - around) * rsqrt(fmax(around / mean, 1.f));
}

VXK_KERNEL void measure_excess(VXK_GLOBAL float *VXK_RESTRICT sizes, vxk_layout l,
                               VXK_GLOBAL const float *VXK_RESTRICT sum, float mean)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            const long at = vxk_row(l, y, z) + x;
            sizes[at] = fabs(excess_over(sum[at], surroundings(sum, l, x, y), mean));
        }
}

/* Makes the gain of hot and dead pixels NaN. `list` gets their count, and then their places. */
VXK_KERNEL void mark_defects(VXK_GLOBAL float *gain, vxk_layout l, VXK_GLOBAL int *list, int room,
                             VXK_GLOBAL const float *sum, float mean, float threshold)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            const long at = vxk_row(l, y, z) + x;
            const float around = surroundings(sum, l, x, y);
            const float excess = excess_over(sum[at], around, mean);
            const bool is_dead = is_number(mean) && -excess > threshold && sum[at] < around / 20;
            if (excess > threshold || is_dead) {
                gain[at] = NAN;
                const int place = atomic_inc(list);
                if (place < room)
                    list[1 + place] = y * l.nx + x;
            }
        }
}

/* A pixel that is no number takes a neighbour's value: another in each frame, or the repairs would
 * be a fixed pattern of their own. `dark` may be absent. */
VXK_KERNEL void correct_frame(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout l,
                              VXK_GLOBAL const void *VXK_RESTRICT raw, vxk_layout raw_l, int type,
                              VXK_GLOBAL const float *VXK_RESTRICT dark, vxk_layout dark_l,
                              VXK_GLOBAL const float *VXK_RESTRICT gain, float mean, int frame,
                              int flips_rows)
{
#define CORRECTED(x, y)                                                                            \
    ((raw_value(raw, vxk_row(raw_l, y, 0) + (x), type) -                                           \
      (dark_l.nx ? dark[vxk_row(l, y, 0) + (x)] : 0)) *                                            \
     gain[vxk_row(l, y, 0) + (x)])
    VXK_FOR_ROWS (y, z, l) {
        VXK_GLOBAL float *out = dst + vxk_row(l, flips_rows ? l.ny - 1 - y : y, z);
        VXK_FOR_X (x, l.nx) {
            float value = CORRECTED(x, y);
#pragma unroll 1
            for (int i = 0; i < REPAIR_TRIES && !is_number(value); i++) {
                const uint bits = random_at(x, y, (uint)(frame * REPAIR_TRIES + i));
                const int reach = 2 << i / 8, span = 2 * reach + 1;
                const int near_x = clamp(x - reach + (int)(bits & 0xffff) % span, 0, l.nx - 1);
                const int near_y = clamp(y - reach + (int)(bits >> 16) % span, 0, l.ny - 1);
                value = CORRECTED(near_x, near_y);
            }
            out[x] = is_number(value) ? value : mean;
        }
    }
}

/* dst = scale * (binned - level), under a triangle as wide as two bins. A box would alias enough to
 * bias the shifts towards whole bins. */
VXK_KERNEL void bin_frames(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout l,
                           VXK_GLOBAL const float *VXK_RESTRICT src, vxk_layout src_l, int factor,
                           float level, float scale)
{
    const int first = -factor / 2, end = factor - first;
    const float middle = (factor - 1) / 2.f, area = (float)(factor * factor);
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            float sum = 0;
            for (int j = first; j < end; j++) {
                VXK_GLOBAL const float *row =
                    src + vxk_row(src_l, clamp(y * factor + j, 0, src_l.ny - 1), z);
                float of_row = 0;
                for (int i = first; i < end; i++)
                    of_row += (factor - fabs(i - middle)) *
                              (row[clamp(x * factor + i, 0, src_l.nx - 1)] - level);
                sum += (factor - fabs(j - middle)) * of_row;
            }
            dst[vxk_row(l, y, z) + x] = sum * (scale / (area * area));
        }
}

/* What one frame's dose leaves of the signal at each frequency: exp(-dose / (2 Nc)), with Grant and
 * Grigorieff's critical exposure Nc. The steps are in cycles per angstrom. */
VXK_KERNEL void find_dose_decay(VXK_GLOBAL float *decay, vxk_layout l, float step_x, float step_y,
                                float dose)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            const float kx = x * step_x, ky = frequency_of_row(y, l.ny) * step_y;
            const float critical = 0.245f * pow(kx * kx + ky * ky, -1.665f / 2) + 2.81f;
            decay[vxk_row(l, y, z) + x] = x || y ? exp(-dose / (2 * critical)) : 1;
        }
}

/* Horner's rule, from the last frame to the first. `gap` frames lie between this and the next. */
VXK_KERNEL void add_earlier_spectrum(VXK_GLOBAL float2 *VXK_RESTRICT total,
                                     VXK_GLOBAL const float2 *VXK_RESTRICT spectrum,
                                     VXK_GLOBAL const float *VXK_RESTRICT decay, vxk_layout l,
                                     int gap)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            const long at = vxk_row(l, y, z) + x;
            float left = decay[at];
            for (int i = 0; i < gap; i++)
                left *= decay[at];
            const float2 later = total[at], own = spectrum[at];
            total[at] = vxk_float2(own.x + left * later.x, own.y + left * later.y);
        }
}

/* Keeps the low frequencies. With a `decay`, it divides by the root of the sum of the squared
 * weights of the frames that are `used`, from the first such on. Layouts count floats. */
VXK_KERNEL void crop_spectrum(VXK_GLOBAL float *dst, vxk_layout l, VXK_GLOBAL const float *src,
                              vxk_layout src_l, VXK_GLOBAL const float *decay, vxk_layout decay_l,
                              VXK_GLOBAL const vxk_u8 *used, int frames, float scale)
{
    VXK_FOR_ROWS (y, z, l) {
        const int ky = frequency_of_row(y, l.ny), from = ky < 0 ? ky + src_l.ny : ky;
        VXK_FOR_X (x, l.nx / 2) {
            float factor = scale;
            if (decay_l.nx) {
                const float left = decay[vxk_row(decay_l, from, 0) + x];
                float squares = 0;
                for (int t = frames - 1; t >= 0; t--)
                    squares = used[t] + left * left * squares;
                factor /= sqrt(squares);
            }
            for (int part = 0; part < 2; part++)
                dst[vxk_row(l, y, z) + 2 * x + part] =
                    factor * src[vxk_row(src_l, from, 0) + 2 * x + part];
        }
    }
}

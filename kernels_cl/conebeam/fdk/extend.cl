/* Continues the rows that end inside the object, and adds what the filter makes of that to the
 * filtered rows. The square of an ellipse's projection is a parabola, so one is fitted to each
 * half. The continuation is a staircase with ever wider steps, and a step filters to the running
 * sum of the taps. So the filter itself works on no longer rows, and rows that end in air keep
 * their bits.
 * NVRTC check: */
#include "conebeam/fdk/plan.h"
#include "conebeam/fdk/weights.h"

#ifndef WEIGHED
#define WEIGHED 1
#endif

#define END_PIXELS 4   /* Their mean is the row's last value. */
#define NOISE_PIXELS 8 /* Their second differences show its noise. */
#define NOISE_MARGIN 1.5f
/* Of the view's peak: a lower end is air, and from the second on it is continued in full. */
#define AIR_SHARE 0.08f
#define OBJECT_SHARE 0.15f
#define PEAK_ROWS 8
#define PEAK_COLUMNS 16
/* A row that rises towards its end is often near a dense shell, such as a skull, and so near the
 * object's edge. This times the slope shortens it; a compromise between heads, bodies and rocks. */
#define SHELL_FACTOR 0.6f
/* The same for the slope of its last eighth, beyond what structure inside an object gives: the row
 * then ends on the inner wall of a shell. */
#define WALL_FACTOR 4.0f
#define WALL_SLOPE 4.0f

/* The pixels of a row, from one of its ends inwards. */
typedef struct row_end {
    VXK_GLOBAL const float *last;
    long inwards;
} row_end;

VXK_FN float pixel_at(row_end end, int depth)
{
    return end.last[depth * end.inwards];
}

/* The least that the end can be, given its noise. */
VXK_FN float sure_level(row_end end)
{
    float sum = 0, bends = 0;
    for (int i = 0; i < END_PIXELS; i++)
        sum += pixel_at(end, i);
    for (int i = 0; i < NOISE_PIXELS; i++)
        bends += fabs(pixel_at(end, i) - 2 * pixel_at(end, i + 1) + pixel_at(end, i + 2));
    return sum / END_PIXELS - NOISE_MARGIN * bends / NOISE_PIXELS;
}

/* On a lattice. A hot pixel does not count, since its neighbour is lower. */
VXK_FN float view_peak(VXK_GLOBAL const float *views, cone_box box, int view)
{
    float peak = 0;
    for (int j = 0; j < PEAK_COLUMNS; j++)
        for (int i = 0; i < PEAK_ROWS; i++) {
            VXK_GLOBAL const float *pixel =
                views + box_index(box, (2 * i + 1) * box.size[0] / (2 * PEAK_ROWS),
                                  (2 * j + 1) * (box.size[1] - 1) / (2 * PEAK_COLUMNS), view);
            const float lower = pixel[0] < pixel[box.step[1]] ? pixel[0] : pixel[box.step[1]];
            peak = lower > peak ? lower : peak;
        }
    return peak;
}

/* The square is `square` (1 + slope t + bend t^2), at t lengths of the continuation outwards from
 * the middle of the end pixels. */
typedef struct parabola {
    float square, slope, bend;
    float end; /* It is 0 from here on, at the latest. */
} parabola;

/* Sums over pixels, of powers of t and of the square's relative change y. */
typedef struct moments {
    float t2, t3, t4, ty, t2y;
} moments;

VXK_FN moments add_pixels(moments m, row_end end, int from, int to, float square, float length)
{
    for (int i = from; i < to; i++) {
        const float t = (0.5f * (END_PIXELS - 1) - (float)i) / length;
        const float y = pixel_at(end, i) * pixel_at(end, i) / square - 1;
        m.t2 += t * t, m.t3 += t * t * t, m.t4 += t * t * t * t;
        m.ty += t * y, m.t2y += t * t * y;
    }
    return m;
}

VXK_FN float slope_of(moments m)
{
    return (m.ty * m.t4 - m.t2y * m.t3) / (m.t2 * m.t4 - m.t3 * m.t3);
}

VXK_FN parabola fit_end(row_end end, int columns, float length)
{
    parabola p = {0, 0, 0, 0};
    for (int i = 0; i < END_PIXELS; i++)
        p.square += pixel_at(end, i) * pixel_at(end, i) / END_PIXELS;
    const int eighth = max(columns / 8, NOISE_PIXELS), middle = max(columns / 2, NOISE_PIXELS);
    const moments none = {0, 0, 0, 0, 0}, near = add_pixels(none, end, 0, eighth, p.square, length);
    const moments all = add_pixels(near, end, eighth, middle, p.square, length);
    const float slope = slope_of(all);
    const float rise = fmax(SHELL_FACTOR * slope, WALL_FACTOR * (slope_of(near) - WALL_SLOPE));
    p.end = 1 / (1 + fmax(rise, 0.0f));
    p.slope = fmin(slope, 0.0f);
    p.bend = fmin((all.t2y - slope * all.t3) / all.t4, -(1 + p.slope * p.end) / (p.end * p.end));
    return p;
}

/* Pixels from the row's end to the start of a step. */
VXK_FN int step_start(int step, int columns)
{
    return step + step * step * step * (long)columns / (EXTEND_STEPS * EXTEND_STEPS * EXTEND_STEPS);
}

/* Between two distances from the row's last pixel. */
VXK_FN float mean_height(parabola p, float from, float to, float length)
{
    float sum = 0;
    for (int i = 0; i < 2; i++) {
        const float t = (blend(from, to, i ? 0.75f : 0.25f) + 0.5f * (END_PIXELS - 1)) / length;
        sum += t < p.end ? sqrt(p.square * fmax(fma(fma(p.bend, t, p.slope), t, 1.0f), 0.0f)) : 0;
    }
    return sum / 2;
}

/* `src` is not weighed yet; `weights` is null without WEIGHED. `tap_sums[zero + d]` is the sum of
 * the taps up to the distance d, from an input to the output of the same index. */
VXK_KERNEL void cone_extend(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box dst_box,
                            VXK_GLOBAL const float *VXK_RESTRICT src, cone_box src_box,
                            VXK_GLOBAL const float *VXK_RESTRICT tap_sums, int zero,
                            VXK_GLOBAL const cone_weights *VXK_RESTRICT weights, int first,
                            cone_redundancy redundancy, int first_row, int rows)
{
    const int row = first_row + vxk_global_id(0), view = vxk_group_id(1);
    if (row >= first_row + rows)
        return;
    const int columns = src_box.size[1];
    const float length = (float)(columns + EXTEND_STEPS);
    float peak = -1;
    for (int outwards = -1; outwards <= 1; outwards += 2) {
        const int last = outwards < 0 ? 0 : columns - 1;
        const row_end end = {src + box_index(src_box, row, last, view),
                             -outwards * src_box.step[1]};
        const float level = sure_level(end);
        if (!(level > 0))
            continue;
        if (peak < 0)
            peak = view_peak(src, src_box, view);
        const float share = taper(level - AIR_SHARE * peak, (OBJECT_SHARE - AIR_SHARE) * peak);
        if (share == 0)
            continue;

        const parabola p = fit_end(end, columns, length);
        float rises[EXTEND_STEPS + 1], before = 0;
        int steps = 0;
        for (int i = 0; i <= EXTEND_STEPS; i++) {
            const float from = (float)step_start(i, columns) + 0.5f;
            const float to = (float)step_start(i + 1, columns) + 0.5f;
            float height = share * mean_height(p, from, to, length);
            if (WEIGHED && height > 0)
                height = weighed(height, weights + first + view, redundancy,
                                 about_centre(row, src_box.size[0]),
                                 about_centre(last, columns) + (float)outwards * (from + to) / 2);
            rises[i] = (float)outwards * (height - before);
            steps = height != before ? i + 1 : steps;
            before = height;
        }

        for (int u = 0; steps && u < dst_box.size[1]; u += EXTEND_RUN) {
            float sums[EXTEND_RUN] = {0};
            for (int i = 0; i < steps; i++) {
                /* The step lies between this input and the one before it. */
                const int input =
                    outwards < 0 ? -step_start(i, columns) : columns + step_start(i, columns);
                VXK_GLOBAL const float *response = tap_sums + (zero + u - input);
                VXK_UNROLL
                for (int j = 0; j < EXTEND_RUN; j++)
                    sums[j] = fma(rises[i], response[j], sums[j]);
            }
            VXK_UNROLL
            for (int j = 0; j < EXTEND_RUN; j++)
                if (u + j < dst_box.size[1])
                    dst[box_index(dst_box, row, u + j, view)] += sums[j];
        }
    }
}

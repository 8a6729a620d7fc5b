/* What ramp.cl does, by Fourier transforms. The padded row has `parts` times RAMP_FFT_SIZE pixels,
 * and each part takes every parts-th frequency, so a transform always fits the nearest memory.
 * Two rows pass as one complex row, since the taps are real. The forward transform leaves the
 * frequencies in bit-reversed order, and `spectrum` and the inverse take them so.
 * NVRTC check: */
#include "conebeam/common.h"
#include "conebeam/fdk/plan.h"

#define SIZE RAMP_FFT_SIZE

/* A GPU's group shares the work on a few pairs of rows. A CPU's item has them in its vectors. */
#if VXK_GPU
typedef float lanes;
#define PAIRS RAMP_FFT_GPU_PAIRS
#define ITEMS CONE_GROUP_ITEMS
#define SPACE VXK_LOCAL_POINTER
#define PAIR (vxk_local_id(0) % PAIRS)
#define FOR_SHARE(i, count) for (int i = vxk_local_id(0) / PAIRS; i < (count); i += ITEMS / PAIRS)
#define AT(i) ((i)*PAIRS + PAIR)
#define WAIT() VXK_BARRIER()
#else
typedef float lanes __attribute__((ext_vector_type(8), aligned(4)));
#define PAIRS RAMP_FFT_CPU_PAIRS
#define ITEMS 1
#define SPACE
#define PAIR 0
#define FOR_SHARE(i, count) for (int i = 0; i < (count); i++)
#define AT(i) (i)
#define WAIT()
#endif

typedef struct pair {
    lanes re, im;
} pair;

VXK_FN pair sum_of(pair a, pair b)
{
    const pair sum = {a.re + b.re, a.im + b.im};
    return sum;
}

VXK_FN pair difference_of(pair a, pair b)
{
    const pair difference = {a.re - b.re, a.im - b.im};
    return difference;
}

VXK_FN pair times(pair a, float re, float im)
{
    const pair product = {a.re * re - a.im * im, a.re * im + a.im * re};
    return product;
}

/* Two halving stages at once, on blocks of 4 `quarter`. `roots[k step]` is a k-th of their turn. */
VXK_FN void forward_stage(SPACE pair *z, int quarter, VXK_GLOBAL const float2 *roots, int step)
{
    FOR_SHARE(i, SIZE / 4)
    {
        const int k = i & (quarter - 1), at = 4 * (i - k) + k;
        const float2 w1 = roots[k * step], w2 = roots[2 * k * step], w3 = roots[3 * k * step];
        const pair a = z[AT(at)], b = z[AT(at + quarter)];
        const pair c = z[AT(at + 2 * quarter)], d = z[AT(at + 3 * quarter)];
        const pair even = sum_of(a, c), odd = sum_of(b, d), ac = difference_of(a, c);
        const pair turned = {b.im - d.im, d.re - b.re};
        z[AT(at)] = sum_of(even, odd);
        z[AT(at + quarter)] = times(difference_of(even, odd), w2.x, w2.y);
        z[AT(at + 2 * quarter)] = times(sum_of(ac, turned), w1.x, w1.y);
        z[AT(at + 3 * quarter)] = times(difference_of(ac, turned), w3.x, w3.y);
    }
}

VXK_FN void inverse_stage(SPACE pair *z, int quarter, VXK_GLOBAL const float2 *roots, int step)
{
    FOR_SHARE(i, SIZE / 4)
    {
        const int k = i & (quarter - 1), at = 4 * (i - k) + k;
        const float2 w1 = roots[k * step], w2 = roots[2 * k * step], w3 = roots[3 * k * step];
        const pair a = z[AT(at)], b = times(z[AT(at + quarter)], w2.x, -w2.y);
        const pair c = times(z[AT(at + 2 * quarter)], w1.x, -w1.y);
        const pair d = times(z[AT(at + 3 * quarter)], w3.x, -w3.y);
        const pair even = sum_of(a, b), odd = difference_of(a, b), cd = sum_of(c, d);
        const pair turned = {d.im - c.im, c.re - d.re};
        z[AT(at)] = sum_of(even, cd);
        z[AT(at + quarter)] = sum_of(odd, turned);
        z[AT(at + 2 * quarter)] = difference_of(even, cd);
        z[AT(at + 3 * quarter)] = difference_of(odd, turned);
    }
}

/* A CPU's vector may reach into the frame, which must stay 0 and not take its partner's rounding.
 */
VXK_FN void add_part(VXK_GLOBAL float *out, lanes value, int part, int rows_left)
{
    if (rows_left <= 0)
        return;
#if !VXK_GPU
    value = (int8)(0, 1, 2, 3, 4, 5, 6, 7) < rows_left ? value : (lanes)0;
#endif
    *(VXK_GLOBAL lanes *)out = part ? *(VXK_GLOBAL lanes *)out + value : value;
}

/* `tables` has the SIZE roots of unity; then each part's spectrum; and then for each part the
 * factors that shift its frequencies down to multiples of `parts`, one for each pixel. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void cone_ramp_fft(VXK_GLOBAL float *VXK_RESTRICT dst, cone_box dst_box,
                   VXK_GLOBAL const float *VXK_RESTRICT src, cone_box src_box,
                   VXK_GLOBAL const float2 *VXK_RESTRICT tables, int parts)
{
#if VXK_GPU
    VXK_LOCAL pair z[SIZE * PAIRS];
#else
    pair z[SIZE];
#endif
    const int v = vxk_group_id(0) * 2 * PAIRS + PAIR, view = vxk_group_id(1);
    const int second = v + PAIRS < dst_box.size[0] ? PAIRS : 0;
    const int longest = max(src_box.size[1], dst_box.size[1]);
    VXK_GLOBAL const float2 *roots = tables, *spectrum = roots + SIZE;
    VXK_GLOBAL const float2 *shifts = spectrum + parts * SIZE;
    for (int part = 0; part < parts; part++, spectrum += SIZE, shifts += longest) {
        FOR_SHARE(i, SIZE)
        {
            pair folded = {0, 0};
            for (int u = i; u < src_box.size[1]; u += SIZE) {
                VXK_GLOBAL const float *in = src + box_index(src_box, v, u, view);
                const pair pixels = {*(VXK_GLOBAL const lanes *)in,
                                     *(VXK_GLOBAL const lanes *)(in + second)};
                folded = sum_of(folded, times(pixels, shifts[u].x, shifts[u].y));
            }
            z[AT(i)] = folded;
        }
        WAIT();
        VXK_UNROLL
        for (int quarter = SIZE / 4; quarter >= 1; quarter /= 4) {
            forward_stage(z, quarter, roots, SIZE / 4 / quarter);
            WAIT();
        }
        FOR_SHARE(i, SIZE)
        {
            z[AT(i)] = times(z[AT(i)], spectrum[i].x, spectrum[i].y);
        }
        WAIT();
        VXK_UNROLL
        for (int quarter = 1; quarter < SIZE; quarter *= 4) {
            inverse_stage(z, quarter, roots, SIZE / 4 / quarter);
            WAIT();
        }
        FOR_SHARE(u, dst_box.size[1])
        {
            const pair pixels = times(z[AT(u % SIZE)], shifts[u].x, -shifts[u].y);
            VXK_GLOBAL float *out = dst + box_index(dst_box, v, u, view);
            add_part(out, pixels.re, part, dst_box.size[0] - v);
            add_part(out + second, pixels.im, part, dst_box.size[0] - v - PAIRS);
        }
        WAIT();
    }
}

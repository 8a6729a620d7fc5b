/* The cubic prefilter of each slice, in float, with one read and one write. A group walks down a
 * band of columns. It filters a run of rows along y in registers, then along x through local
 * memory. A coefficient is sqrt(3) times the sum of POLE^|k| f[i + k]: a causal and an anticausal
 * recursion, each warmed up afresh for every run, so that a NaN goes no further.
 * NVRTC check: -DT=vxk_f32 -DBAND=224 -DRUN=16 */
#include "primitives/border.h"
#include "primitives/types.h"

#define ITEMS 256         /* One for each column of the band and of its two halos. */
#define RESIDENT_GROUPS 3 /* Few, since each item keeps its runs in registers. */
#define HALO ((ITEMS - BAND) / 2)
#define WARM_UP 12                      /* |POLE|^12 is 1e-7. */
#define POLE (-0.26794919243112270647f) /* sqrt(3) - 2 */
#define ROOT_3 1.7320508075688772935f
/* Odd numbers, so that items in neighbouring rows use different banks. */
#define WIDE_QUADS (ITEMS / 4 + 1)
#define BAND_QUADS (BAND / 4 + 1)

/* The recursion over WARM_UP samples. The first stands for all that lie beyond it. */
VXK_FN float warmed_up(const float *first, int step)
{
    float sum = first[0] * (1 / (1 - POLE));
    VXK_UNROLL
    for (int k = 1; k < WARM_UP; k++)
        sum = fma(POLE, sum, first[k * step]);
    return sum;
}

/* RUN coefficients, short of their factor sqrt(3). `samples` has WARM_UP more. */
VXK_FN void filter_run(float *out, const float *samples, float before)
{
    float after = warmed_up(samples + RUN + WARM_UP - 1, -1);
    VXK_UNROLL
    for (int k = 0; k < RUN; k++)
        out[k] = before = fma(POLE, before, samples[k]);
    VXK_UNROLL
    for (int k = RUN - 1; k >= 0; k--) {
        out[k] = fma(POLE, after, out[k]);
        after = fma(POLE, after, samples[k]);
    }
}

/* Rows fold only once: a plane has more than RUN + WARM_UP of them. */
VXK_FN void fetch_rows(float *samples, int count, VXK_GLOBAL const T *VXK_RESTRICT column,
                       vxk_layout l, int first, int border)
{
    const int repeats = border == BORDER_REFLECT; /* The edge row comes twice. */
    VXK_UNROLL
    for (int k = 0; k < RUN; k++) {
        const int y = max(first + k, -repeats - first - k); /* Folded at the top. */
        const int y_from_bottom = 2 * l.ny - 2 + repeats - y;
        if (k < count)
            samples[k] = VXK_TO_FLOAT(T, column[min(y, y_from_bottom) * l.row]);
    }
}

/* One run of a row. The factor 3 is the sqrt(3) of both axes. */
VXK_FN void filter_along_x(VXK_LOCAL_POINTER float4 *out, VXK_LOCAL_POINTER const float4 *in)
{
    float samples[RUN + 2 * WARM_UP], run[RUN];
    VXK_UNROLL
    for (int k = 0; k < RUN + 2 * WARM_UP; k += 4) {
        const float4 quad = in[k / 4];
        samples[k] = quad.x;
        samples[k + 1] = quad.y;
        samples[k + 2] = quad.z;
        samples[k + 3] = quad.w;
    }
    filter_run(run, samples + WARM_UP, warmed_up(samples, 1));
    VXK_UNROLL
    for (int k = 0; k < RUN; k += 4)
        out[k / 4] = 3.0f * vxk_float4(run[k], run[k + 1], run[k + 2], run[k + 3]);
}

/* A group takes `height` rows, a multiple of RUN. */
VXK_KERNEL_SIZED(ITEMS, 1, RESIDENT_GROUPS)
void spline_prefilter_planes(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                             VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, int border,
                             int height)
{
    VXK_LOCAL float4 along_y[RUN * WIDE_QUADS], along_x[RUN * BAND_QUADS];
    const int item = vxk_local_id(0), x = vxk_group_id(0) * BAND + item, z = vxk_group_id(2);
    const int y0 = vxk_group_id(1) * height, y_end = min(y0 + height, dst_l.ny);
    VXK_GLOBAL const T *column =
        src + vxk_row(src_l, 0, z) + border_index(x - HALO, src_l.nx, border);

    float samples[RUN + WARM_UP], run[RUN];
    fetch_rows(run, WARM_UP, column, src_l, y0 - WARM_UP, border);
    fetch_rows(samples, WARM_UP, column, src_l, y0, border);
    fetch_rows(samples + WARM_UP, RUN, column, src_l, y0 + WARM_UP, border);
    float before = warmed_up(run, 1);

    for (int y = y0; y < y_end; y += RUN) {
        filter_run(run, samples, before);
        VXK_UNROLL
        for (int k = 0; k < RUN; k++)
            ((VXK_LOCAL_POINTER float *)along_y)[k * 4 * WIDE_QUADS + item] = run[k];
        before = warmed_up(samples + RUN - WARM_UP, 1);
        VXK_UNROLL
        for (int k = 0; k < WARM_UP; k++)
            samples[k] = samples[RUN + k];
        /* The next rows arrive while these are filtered along x. */
        if (y + RUN < y_end)
            fetch_rows(samples + WARM_UP, RUN, column, src_l, y + RUN + WARM_UP, border);
        VXK_BARRIER();

        /* The items regroup, from one for each column to one for each run of a row. */
        const int row = item % RUN, quad = item / RUN * (RUN / 4);
        if (item < BAND)
            filter_along_x(along_x + row * BAND_QUADS + quad,
                           along_y + row * WIDE_QUADS + quad + (HALO - WARM_UP) / 4);
        VXK_BARRIER();

        const int rows = item < BAND && x < dst_l.nx ? y_end - y : 0;
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z) + x;
        VXK_UNROLL
        for (int k = 0; k < RUN; k++)
            if (k < rows)
                out[k * dst_l.row] =
                    ((VXK_LOCAL_POINTER float *)along_x)[k * 4 * BAND_QUADS + item];
    }
}

/* Slices from `first` of a column that has `depth`. Those past its end come from `beyond`. */
VXK_FN void fetch_slices(float *samples, int count, VXK_GLOBAL const float *column, long step,
                         int first, int depth, VXK_LOCAL_POINTER const float *beyond)
{
    VXK_GLOBAL const float *from = column + first * step;
    if (first + count <= depth) {
        VXK_UNROLL
        for (int k = 0; k < RUN; k++, from += step)
            if (k < count)
                samples[k] = *from;
        return;
    }
    VXK_UNROLL
    for (int k = 0; k < RUN; k++, from += step)
        if (k < count)
            samples[k] =
                first + k < depth ? *from : beyond[min(first + k - depth, WARM_UP - 1) * ITEMS];
}

/* Completes a volume's prefilter, along z and in place. An item walks a whole column, and reads
 * ahead of what it writes. It sets aside first what lies past the end, which folds back. */
VXK_KERNEL_SIZED(ITEMS, 1, 4)
void spline_prefilter_columns(VXK_GLOBAL float *image, vxk_layout l, int border)
{
    VXK_LOCAL float all_beyond[WARM_UP * ITEMS];
    const long place = (long)vxk_group_id(0) * ITEMS + vxk_local_id(0);
    if (place >= (long)l.nx * l.ny)
        return;
    VXK_GLOBAL float *column = image + vxk_row(l, (int)(place / l.nx), 0) + place % l.nx;
    VXK_LOCAL_POINTER float *beyond = all_beyond + vxk_local_id(0);

    float samples[RUN + WARM_UP], run[RUN];
    VXK_UNROLL
    for (int k = 0; k < WARM_UP; k++) {
        run[k] = column[border_index(k - WARM_UP, l.nz, border) * l.slice];
        beyond[k * ITEMS] = column[border_index(l.nz + k, l.nz, border) * l.slice];
    }
    float before = warmed_up(run, 1);
    fetch_slices(samples, WARM_UP, column, l.slice, 0, l.nz, beyond);
#pragma unroll 1
    for (int z = 0; z < l.nz; z += RUN) {
        fetch_slices(samples + WARM_UP, RUN, column, l.slice, z + WARM_UP, l.nz, beyond);
        filter_run(run, samples, before);
        before = warmed_up(samples + RUN - WARM_UP, 1);
        VXK_GLOBAL float *out = column + z * l.slice;
        VXK_UNROLL
        for (int k = 0; k < RUN; k++, out += l.slice)
            if (z + k < l.nz)
                *out = ROOT_3 * run[k];
        VXK_UNROLL
        for (int k = 0; k < WARM_UP; k++)
            samples[k] = samples[RUN + k];
    }
}

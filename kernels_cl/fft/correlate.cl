/* The steps of a cross-correlation, over a packed batch of arrays of nx x ny x nz numbers. Axis 1
 * of the grid counts the arrays. Rows are cut into runs, which the groups along axis 0 take in
 * turn; each group leaves a few floats in `parts` for the host to combine.
 * NVRTC check: */

/* As in correlate/passes.c. */
#define MOST_LANES 64
#define RUN 1024
#define PART_FLOATS 10
#define WINDOW_FLOATS 12

typedef struct run {
    int first, end, y, z; /* `first` is this item's own. */
    long row;             /* The index of its number 0, within the array. */
} run;

VXK_FN run run_numbered(long number, int nx, int ny)
{
    const int per_row = (nx + RUN - 1) / RUN;
    const long row = number / per_row;
    const int start = (int)(number - row * per_row) * RUN, z = (int)(row / ny);
    const run r = {start + vxk_local_id(0), min(start + RUN, nx), (int)(row - (long)z * ny), z,
                   row * nx};
    return r;
}

VXK_FN long run_count(int nx, int ny, int nz)
{
    return (long)((nx + RUN - 1) / RUN) * ny * nz;
}

VXK_FN long array_start(int nx, int ny, int nz)
{
    return (long)nx * ny * nz * vxk_group_id(1);
}

VXK_FN VXK_GLOBAL float *own_part(VXK_GLOBAL float *parts)
{
    return parts + ((long)vxk_group_id(1) * vxk_group_count(0) + vxk_group_id(0)) * PART_FLOATS;
}

/* `shared` has MOST_LANES * PART_FLOATS floats. Lanes are added in order. */
VXK_FN void store_sums(VXK_GLOBAL float *parts, VXK_LOCAL_POINTER float *shared, const float *sums)
{
    VXK_UNROLL
    for (int s = 0; s < PART_FLOATS; s++)
        shared[s * MOST_LANES + vxk_local_id(0)] = sums[s];
    VXK_BARRIER();
    for (int s = vxk_local_id(0); s < PART_FLOATS; s += vxk_group_size(0)) {
        float total = 0;
        for (int lane = 0; lane < vxk_group_size(0); lane++)
            total += shared[s * MOST_LANES + lane];
        own_part(parts)[s] = total;
    }
}

/* Rises smoothly from 0 at `low` and at `high`. The three floats are those two, and the slope. */
VXK_FN float window_at(VXK_GLOBAL const float *edges, int index)
{
    const float place = (float)index + 0.5F;
    const float u = clamp(fmin(place - edges[0], edges[1] - place) * edges[2], 0.0F, 1.0F);
    return u * u * (3 - 2 * u);
}

/* Under the window, the sums of: 1, and the differences from the first number, and their sizes.
 * With `repeats`, one array stands for all. */
VXK_KERNEL void sum_under_window(VXK_GLOBAL float *parts, int nx, int ny, int nz,
                                 VXK_GLOBAL const float *src, int repeats,
                                 VXK_GLOBAL const float *windows)
{
    VXK_LOCAL float shared[MOST_LANES * PART_FLOATS];
    VXK_GLOBAL const float *in = src + (repeats ? 0 : array_start(nx, ny, nz));
    VXK_GLOBAL const float *window = windows + (long)vxk_group_id(1) * WINDOW_FLOATS;
    float sums[PART_FLOATS] = {0};
    for (long i = vxk_group_id(0); i < run_count(nx, ny, nz); i += vxk_group_count(0)) {
        const run r = run_numbered(i, nx, ny);
        const float across = window_at(window + 3, r.y) * window_at(window + 6, r.z);
        for (int x = r.first; x < r.end; x += vxk_group_size(0)) {
            const float weight = across * window_at(window, x), difference = in[r.row + x] - in[0];
            sums[0] += weight;
            sums[1] += weight * difference;
            sums[2] += weight * fabs(difference);
        }
    }
    store_sums(parts, shared, sums);
}

/* A window's floats 9 and 10 are the mean difference from the first number, and a scale. */
VXK_KERNEL void apply_window(VXK_GLOBAL float *dst, int nx, int ny, int nz,
                             VXK_GLOBAL const float *src, int repeats,
                             VXK_GLOBAL const float *windows)
{
    VXK_GLOBAL float *out = dst + array_start(nx, ny, nz);
    VXK_GLOBAL const float *in = src + (repeats ? 0 : array_start(nx, ny, nz));
    VXK_GLOBAL const float *window = windows + (long)vxk_group_id(1) * WINDOW_FLOATS;
    const float pivot = in[0], mean = window[9], scale = window[10];
    for (long i = vxk_group_id(0); i < run_count(nx, ny, nz); i += vxk_group_count(0)) {
        const run r = run_numbered(i, nx, ny);
        const float across = window_at(window + 3, r.y) * window_at(window + 6, r.z);
        for (int x = r.first; x < r.end; x += vxk_group_size(0))
            out[r.row + x] = (in[r.row + x] - pivot - mean) * scale * across * window_at(window, x);
    }
}

/* An index as a frequency or a shift, from -n / 2 to n / 2. */
VXK_FN int centred(int index, int n)
{
    return 2 * index > n ? index - n : index;
}

/* Of one axis. The highest frequency of an even length cannot tell a fraction of a voxel. */
VXK_FN float blur_gain(int index, int n, float sigma)
{
    const float spread = 2 * M_PI_F * sigma * (float)centred(index, n) / (float)n;
    return 2 * index == n ? 0 : exp(-spread * spread);
}

/* Turns the half spectrum `moving` into that of its correlation with `fixed`, without the mean.
 * The sums are the energies of the two blurred images, and of the correlation. */
VXK_KERNEL void cross_spectrum(VXK_GLOBAL float *parts, int nx, int ny, int nz,
                               VXK_GLOBAL float *moving, VXK_GLOBAL const float *fixed, float sigma)
{
    VXK_LOCAL float shared[MOST_LANES * PART_FLOATS];
    const int width = nx / 2 + 1;
    VXK_GLOBAL float2 *out = (VXK_GLOBAL float2 *)moving + array_start(width, ny, nz);
    VXK_GLOBAL const float2 *in = (VXK_GLOBAL const float2 *)fixed + array_start(width, ny, nz);
    float sums[PART_FLOATS] = {0};
    for (long i = vxk_group_id(0); i < run_count(width, ny, nz); i += vxk_group_count(0)) {
        const run r = run_numbered(i, width, ny);
        const float across = blur_gain(r.y, ny, sigma) * blur_gain(r.z, nz, sigma);
        for (int x = r.first; x < r.end; x += vxk_group_size(0)) {
            const float2 f = in[r.row + x], m = out[r.row + x];
            const float gain = r.row + x == 0 ? 0 : across * blur_gain(x, nx, sigma);
            const float2 product =
                vxk_float2(gain * (f.x * m.x + f.y * m.y), gain * (f.x * m.y - f.y * m.x));
            const float copies = x == 0 ? 1 : 2; /* With its mirror image. */
            out[r.row + x] = product;
            sums[0] += copies * gain * (f.x * f.x + f.y * f.y);
            sums[1] += copies * gain * (m.x * m.x + m.y * m.y);
            sums[2] += copies * (product.x * product.x + product.y * product.y);
        }
    }
    store_sums(parts, shared, sums);
}

/* The correlation's Fourier series at a shift: its value, its gradient, and the lower triangle of
 * minus its Hessian. `turns` has shift / length for each axis, in units of 2^-64 and as two words,
 * so that overflow takes the whole turns off a phase exactly. */
VXK_KERNEL void sum_series(VXK_GLOBAL float *parts, int nx, int ny, int nz,
                           VXK_GLOBAL const float *spectrum, VXK_GLOBAL const uint *turns)
{
    VXK_LOCAL float shared[MOST_LANES * PART_FLOATS];
    const int width = nx / 2 + 1;
    VXK_GLOBAL const float2 *in = (VXK_GLOBAL const float2 *)spectrum + array_start(width, ny, nz);
    VXK_GLOBAL const ulong *turn = (VXK_GLOBAL const ulong *)turns + 3L * vxk_group_id(1);
    float sums[PART_FLOATS] = {0};
    for (long i = vxk_group_id(0); i < run_count(width, ny, nz); i += vxk_group_count(0)) {
        const run r = run_numbered(i, width, ny);
        const int j = centred(r.y, ny), k = centred(r.z, nz);
        const float v = 2 * M_PI_F * (float)j / (float)ny, w = 2 * M_PI_F * (float)k / (float)nz;
        const ulong row_turns = (ulong)(long)j * turn[1] + (ulong)(long)k * turn[2];
        for (int x = r.first; x < r.end; x += vxk_group_size(0)) {
            const float u = 2 * M_PI_F * (float)x / (float)nx, copies = x == 0 ? 1 : 2;
            const int fraction = (int)(uint)((row_turns + (ulong)x * turn[0]) >> 32);
            const float phase = (float)fraction * (0x1p-31F * M_PI_F);
            const float c = copies * cos(phase), s = copies * sin(phase);
            const float2 p = in[r.row + x];
            const float value = p.x * c - p.y * s, slope = -(p.x * s + p.y * c);
            sums[0] += value;
            sums[1] += slope * u;
            sums[2] += slope * v;
            sums[3] += slope * w;
            sums[4] += value * u * u;
            sums[5] += value * v * u;
            sums[6] += value * v * v;
            sums[7] += value * w * u;
            sums[8] += value * w * v;
            sums[9] += value * w * w;
        }
    }
    store_sums(parts, shared, sums);
}

VXK_FN int wrapped(int index, int n)
{
    return index < 0 ? n - 1 : index == n ? 0 : index;
}

VXK_FN bool is_within(int index, int n, int reach)
{
    return min(index, n - index) <= reach;
}

/* Among its neighbours in reach. Of equal ones, the first in memory counts. */
VXK_FN bool is_peak(VXK_GLOBAL const float *map, int x, int y, int z, const int *n,
                    const int *reach)
{
    const long here = ((long)z * n[1] + y) * n[0] + x;
    const float value = map[here];
    for (int dz = -(n[2] > 1); dz <= (n[2] > 1); dz++)
        for (int dy = -(n[1] > 1); dy <= (n[1] > 1); dy++) {
            const int j = wrapped(y + dy, n[1]), k = wrapped(z + dz, n[2]);
            const long row = ((long)k * n[1] + j) * n[0];
            bool outdone = false;
            VXK_UNROLL
            for (int dx = -1; dx <= 1; dx++) {
                const int i = wrapped(x + dx, n[0]);
                const float other = map[row + i];
                const bool higher = other > value || (other == value && row + i < here);
                outdone |= higher && is_within(i, n[0], reach[0]);
            }
            if (outdone && is_within(j, n[1], reach[1]) && is_within(k, n[2], reach[2]))
                return false;
        }
    return true;
}

/* A part holds the two highest peaks above 0, and then the bits of the first one's shift. */
VXK_KERNEL void find_two_peaks(VXK_GLOBAL float *parts, int nx, int ny, int nz,
                               VXK_GLOBAL const float *maps, int reach_x, int reach_y, int reach_z)
{
    VXK_LOCAL float heights[MOST_LANES][2];
    VXK_LOCAL int shifts[MOST_LANES][3];
    VXK_GLOBAL const float *map = maps + array_start(nx, ny, nz);
    const int n[3] = {nx, ny, nz}, reach[3] = {reach_x, reach_y, reach_z}, lane = vxk_local_id(0);
    float first = 0, second = 0;
    shifts[lane][0] = shifts[lane][1] = shifts[lane][2] = 0;
    for (long i = vxk_group_id(0); i < run_count(nx, ny, nz); i += vxk_group_count(0)) {
        const run r = run_numbered(i, nx, ny);
        if (!is_within(r.y, ny, reach_y) || !is_within(r.z, nz, reach_z))
            continue;
        for (int x = r.first; x < r.end; x += vxk_group_size(0)) {
            const float value = map[r.row + x];
            if (value <= second || !is_within(x, nx, reach_x) ||
                !is_peak(map, x, r.y, r.z, n, reach))
                continue;
            if (value > first) {
                shifts[lane][0] = centred(x, nx);
                shifts[lane][1] = centred(r.y, ny);
                shifts[lane][2] = centred(r.z, nz);
            }
            second = fmin(first, value);
            first = fmax(first, value);
        }
    }
    heights[lane][0] = first;
    heights[lane][1] = second;
    VXK_BARRIER();
    if (lane == 0) {
        int best = 0;
        for (int other = 1; other < vxk_group_size(0); other++) {
            second = fmax(fmax(second, heights[other][1]), fmin(first, heights[other][0]));
            best = heights[other][0] > first ? other : best;
            first = heights[best][0];
        }
        VXK_GLOBAL float *part = own_part(parts);
        part[0] = first;
        part[1] = second;
        for (int s = 2; s < PART_FLOATS; s++)
            ((VXK_GLOBAL int *)part)[s] = s < 5 ? shifts[best][s - 2] : 0;
    }
}

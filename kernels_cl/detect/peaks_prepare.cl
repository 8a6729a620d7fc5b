/* The small steps around a search for peaks. Pixels of type T are subtracted in WIDE, which holds
 * their differences, and scaled in REAL.
 * NVRTC check: -DT=vxk_u16 -DWIDE=long -DREAL=float
 * NVRTC check: -DT=vxk_f32 -DWIDE=float -DREAL=float
 * NVRTC check: -DT=vxk_f64 -DWIDE=double -DREAL=double */
#include "detect/peaks_prepare.h"
#include "primitives/types.h"

/* A spike stands this many times further from its neighbours' median than they spread on the other
 * side of it. The top of a Gaussian bead does so only if its sigma is 0.5 voxels or less. */
#define SPIKE_RATIO 6
#define NO_DATA INFINITY
/* A mirrored slice is a little weaker than its original, so that a blob midway between two slices
 * settles there. */
#define MIRRORED_WEIGHT 0.999f

/* Gives 0 for the values that lie outside the block. */
VXK_KERNEL_SIZED(VXK_GPU ? SAMPLE_GROUP : 1, 1, 1)
void take_sample(VXK_GLOBAL WIDE *values, VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l,
                 sample_layout sample)
{
    const int i = vxk_global_id(0), place = i / SAMPLE_VALUES;
    const int x = SAMPLE_X(place, i % SAMPLE_VALUES, sample.lag, sample.size[0]) - sample.start[0];
    const int y = SAMPLE_COORDINATE(place, SAMPLE_STEP_Y, sample.size[1]) - sample.start[1];
    const int z = SAMPLE_COORDINATE(place, SAMPLE_STEP_Z, sample.size[2]) - sample.start[2];
    const bool inside = x >= 0 && x < src_l.nx && y >= 0 && y < src_l.ny && z >= 0 && z < src_l.nz;
    const WIDE zero = {0};
    values[i] = inside ? src[vxk_row(src_l, y, z) + x] : zero;
}

typedef struct intensities {
    WIDE offset, low, high;
    REAL scale;
} intensities;

VXK_FN bool has_data(float value)
{
    return fabs(value) <= FLT_MAX;
}

/* The index that `at` reads, which is at most one step outside a line of `length`. */
VXK_FN int within(int at, int length, int wraps)
{
    if (wraps)
        return (at + length) % length;
    const int mirrored = at < 0 ? 1 : length - 2;
    return at >= 0 && at < length ? at : clamp(mirrored, 0, length - 1);
}

VXK_FN float scaled_pixel(VXK_GLOBAL const T *src, vxk_layout src_l, int x, int y, int z,
                          intensities levels, repair_rules rules)
{
    const WIDE pixel =
        src[vxk_row(src_l, within(y, src_l.ny, rules.wraps), z) + within(x, src_l.nx, rules.wraps)];
#if VXK_HELD_AS_BITS(T)
    if ((rules.drops_low && vxk_f64_equal(pixel, levels.low)) ||
        (rules.drops_high && vxk_f64_equal(pixel, levels.high)))
        return NO_DATA;
    return vxk_f64_rescaled(pixel, levels.offset, levels.scale);
#else
    if ((rules.drops_low && pixel == levels.low) || (rules.drops_high && pixel == levels.high))
        return NO_DATA;
    return (float)((REAL)(pixel - levels.offset) * levels.scale);
#endif
}

/* Neighbours are those in the slice, since a camera's bad pixel is bad in every slice. */
VXK_FN float repaired_pixel(VXK_GLOBAL const T *src, vxk_layout src_l, int x, int y, int z,
                            intensities levels, repair_rules rules)
{
    const float value = scaled_pixel(src, src_l, x, y, z, levels, rules);
    if (!rules.fills)
        return value;
    /* Most pixels are close to three of their neighbours, which no spike of up to 2 x 2 is. */
    const float step_x = fabs(value - scaled_pixel(src, src_l, x - 1, y, z, levels, rules));
    const float step_y = fabs(value - scaled_pixel(src, src_l, x, y - 1, z, levels, rules));
    const float step_back = fabs(value - scaled_pixel(src, src_l, x + 1, y + 1, z, levels, rules));
    const float margin = rules.spike_margin;
    if (has_data(value) && step_x <= margin && step_y <= margin && step_back <= margin)
        return value;

    /* The neighbours that have data, by insertion. */
    float sorted[8];
    int count = 0;
    for (int i = 0; i < 9; i++) {
        const float other =
            scaled_pixel(src, src_l, x + i % 3 - 1, y + i / 3 - 1, z, levels, rules);
        const bool is_centre = i == 4;
        if (is_centre || !has_data(other))
            continue;
        int at = count++;
        for (; at > 0 && sorted[at - 1] > other; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = other;
    }
    if (count == 0)
        return has_data(value) ? value : 0; /* The offset has put the background at 0. */
    const float below = sorted[(count - 1) / 2], above = sorted[count / 2]; /* The medians. */
    const bool hot = value - above > SPIKE_RATIO * (above - sorted[0]) + margin;
    const bool dead = below - value > SPIKE_RATIO * (sorted[count - 1] - below) + margin;
    return !has_data(value) || hot || dead ? 0.5f * below + 0.5f * above : value;
}

/* dst = (src - offset) * scale, with the repairs that the rules ask for. */
VXK_KERNEL void repair(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                       VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, WIDE offset,
                       WIDE low, WIDE high, REAL scale, repair_rules rules)
{
    const intensities levels = {offset, low, high, scale};
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z);
        VXK_FOR_X (x, dst_l.nx)
            out[x] = repaired_pixel(src, src_l, x, y, z, levels, rules);
    }
}

/* Adds a mirrored slice at both ends, so that the first and last can hold peaks. */
VXK_KERNEL void mirror_ends(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                            VXK_GLOBAL const float *VXK_RESTRICT src, vxk_layout src_l)
{
    VXK_FOR_ROWS (y, z, dst_l) {
        const float weight = z == 0 || z == dst_l.nz - 1 ? MIRRORED_WEIGHT : 1;
        VXK_GLOBAL float *out = dst + vxk_row(dst_l, y, z);
        VXK_GLOBAL const float *in = src + vxk_row(src_l, y, within(z - 1, src_l.nz, 0));
        VXK_FOR_X (x, dst_l.nx)
            out[x] = weight * in[x];
    }
}

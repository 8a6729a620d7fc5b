/* The percentile of the gradient's strength, and the choice of samples.
 * NVRTC check: */
#include "metric/lookup.h"
#include "primitives/bits.h"
#include "primitives/splitmix.h"

#define ITEMS (VXK_GPU ? METRIC_GPU_ITEMS : 1)
#define MARKS 32 /* The bits of a uint. */

/* Keeps the strengths of the voxels that `to_index` takes onto usable voxels of another feature
 * map. */
VXK_KERNEL void restrict_strength(VXK_GLOBAL float *VXK_RESTRICT kept, vxk_layout l,
                                  VXK_GLOBAL const float *VXK_RESTRICT strength,
                                  VXK_GLOBAL const float4 *VXK_RESTRICT other, feature_grid grid,
                                  affine_rows to_index)
{
    VXK_FOR_ROWS (y, z, l)
        VXK_FOR_X (x, l.nx) {
            const long at = vxk_row(l, y, z) + x;
            const bool inside =
                strength[at] >= 0 && look_up(other, grid, to_index, x, y, z).w > 0.999f;
            kept[at] = inside ? strength[at] : -1.0f;
        }
}

/* Counts strengths by the STRENGTH_BITS above bit `shift`, among those whose higher bits are
 * `prefix` and that reach `least`. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void count_strengths(VXK_GLOBAL uint *counts, VXK_GLOBAL const float *VXK_RESTRICT strength,
                     long voxels, float least, uint prefix, int shift)
{
    VXK_LOCAL uint bins[STRENGTH_BINS];
    const int item = vxk_local_id(0);
    for (int b = item; b < STRENGTH_BINS; b += ITEMS)
        bins[b] = 0;
    VXK_BARRIER();
    const long share = (voxels + vxk_group_count(0) - 1) / vxk_group_count(0);
    const long end = min(voxels, (vxk_group_id(0) + 1) * share);
    for (long v = vxk_group_id(0) * share + item; v < end; v += ITEMS) {
        const uint key = as_uint(strength[v]) >> shift;
        if (key >> STRENGTH_BITS == prefix && strength[v] >= least) {
#if VXK_GPU
            atomic_inc(&bins[key % STRENGTH_BINS]);
#else
            bins[key % STRENGTH_BINS]++;
#endif
        }
    }
    VXK_BARRIER();
    for (int b = item; b < STRENGTH_BINS; b += ITEMS)
        if (bins[b])
            atomic_add(&counts[b], bins[b]);
}

/* A voxel's draw depends on the seed and its place alone, so devices agree on nearly all. */
VXK_FN uint draw(ulong seed, long voxel)
{
    return (uint)(splitmix_scramble(seed + (ulong)voxel * SPLITMIX_STEP) >> 32);
}

/* Ten bits of a second draw for each axis, spread over the voxel. */
VXK_FN float4 offset_in_voxel(sample_rule rule, long voxel, bool has_depth)
{
    const uint bits = draw(~rule.seed, voxel);
    const float unit = rule.jitter / 1024;
    return vxk_float4(unit * ((bits & 1023) - 511.5f), unit * ((bits >> 10 & 1023) - 511.5f),
                      has_depth ? unit * ((bits >> 20 & 1023) - 511.5f) : 0.0f, 0);
}

/* At an index within half a voxel of a usable one, so the lookup has some weight. */
VXK_FN void write_sample(VXK_GLOBAL float *out, int stride,
                         VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid,
                         affine_rows to_world, float x, float y, float z, int holds_intensity)
{
    const float deep = grid.slice != 0;
    const affine_rows past_margin = {{{1, 0, 0, 1}, {0, 1, 0, 1}, {0, 0, deep, deep}}};
    const float4 entry = look_up(features, grid, past_margin, x, y, z);
    const float squared = entry.x * entry.x + entry.y * entry.y + entry.z * entry.z;
    const float scale =
        quotient(1.0f, holds_intensity ? entry.w : square_root(fmax(squared, 1e-30f)));
    for (int r = 0; r < 3; r++)
        out[r * stride] = APPLY_ROW(to_world, r, x, y, z);
    out[3 * stride] = scale * entry.x;
    out[4 * stride] = scale * entry.y;
    out[5 * stride] = scale * entry.z;
}

/* A bit for each of the next MARKS voxels of a row's lattice, from `x` on, that is a sample. */
VXK_FN uint mark_samples(VXK_GLOBAL const float *VXK_RESTRICT strength, long row, int x, int nx,
                         sample_rule rule)
{
    uint marks = 0;
    const int count = min(MARKS, (nx - x + rule.step - 1) / rule.step);
#if VXK_GPU
    VXK_STREAM
#endif
    for (int i = 0; i < count; i++) {
        const long at = row + x + i * rule.step;
        if (!(strength[at] < rule.least_strength) && draw(rule.seed, at) <= rule.chance)
            marks |= 1u << i;
    }
    return marks;
}

/* One item a row. Without `samples` it counts each row's into `places`; with them, it writes each
 * row's from its place on. Marking first lets a warp's items write their samples in step. */
VXK_KERNEL void choose_samples(VXK_GLOBAL int *places, VXK_GLOBAL float *samples, int stride,
                               VXK_GLOBAL const float *VXK_RESTRICT strength, vxk_layout l,
                               VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid,
                               affine_rows to_world, sample_rule rule, int holds_intensity)
{
    const int row = vxk_global_id(0), y = row % l.ny, z = row / l.ny;
    if (z >= l.nz)
        return;
    int place = samples ? places[row] : 0;
    const bool on_lattice = y % rule.step == rule.start[1] && z % rule.step == rule.start[2];
    const long start = vxk_row(l, y, z);
    for (int first = rule.start[0]; first < l.nx && on_lattice; first += MARKS * rule.step)
        for (uint marks = mark_samples(strength, start, first, l.nx, rule); marks;
             marks &= marks - 1, place++) {
            if (!samples)
                continue;
            const int x = first + lowest_bit(marks) * rule.step;
            const float4 offset = offset_in_voxel(rule, start + x, l.nz > 1);
            write_sample(samples + place, stride, features, grid, to_world, x + offset.x,
                         y + offset.y, z + offset.z, holds_intensity);
        }
    if (!samples)
        places[row] = place;
}

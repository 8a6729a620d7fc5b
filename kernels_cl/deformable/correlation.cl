/* The local correlation at nodes, and its derivative at voxels.
 * NVRTC check: -DVXK_UNFUSED */
#include "deformable/lookup.h"
#include "deformable/measures.h"

/* `warped` is NaN wherever either image has no data, and `slopes` is 0 there. */
VXK_KERNEL void warp_intensities(VXK_GLOBAL float *VXK_RESTRICT warped,
                                 VXK_GLOBAL float *VXK_RESTRICT slopes,
                                 VXK_GLOBAL const float *VXK_RESTRICT fixed,
                                 VXK_GLOBAL const float *VXK_RESTRICT moving,
                                 VXK_GLOBAL const float *VXK_RESTRICT u, lattice l,
                                 lookup_plan plan)
{
    FOR_LANES (x, y, z, l.pitch, l.voxels[1]) {
        triple here, next, slope;
        shifts_in_row(u, l, x, y, z, &here, &next);
        for (int phase = 0; phase < l.stride[0]; phase++) {
            const long at = voxel_row(l, y, z) + phase * l.pitch + x;
            const cell c = displaced_cell(l, plan, x, phase, y, z, here, next);
            const floats value = look_up(moving, c, &slope), partner = load(fixed + at);
            const ints counts = c.is_inside && is_data(value) && is_data(partner);
            store(warped + at, or_nan(counts, value));
            store_slope(slopes + at, l, c, counts, slope);
        }
    }
}

VXK_FN float tap(window_taps taps, int axis, int distance)
{
    return distance == 0 ? 1.0f : distance * distance == 1 ? taps.near[axis] : taps.far[axis];
}

/* Writes a, b and c such that the derivative of a node's correlation by a warped voxel J is the
 * window's weight times a F + b J - c. */
VXK_KERNEL void correlate_at_nodes(VXK_GLOBAL float *VXK_RESTRICT terms,
                                   VXK_GLOBAL const float *VXK_RESTRICT fixed,
                                   VXK_GLOBAL const float *VXK_RESTRICT warped, lattice l,
                                   window_taps taps)
{
    FOR_LANES (x, y, z, l.pitch, l.nodes[1]) {
        floats weight = 0.0f, f = 0.0f, j = 0.0f, ff = 0.0f, jj = 0.0f, fj = 0.0f;
        const int centre_y = y * l.stride[1], centre_z = z * l.stride[2];
        const int last_y = min(centre_y + WINDOW_RADIUS, l.voxels[1] - 1);
        const int last_z = min(centre_z + WINDOW_RADIUS, l.voxels[2] - 1);
        for (int vz = max(centre_z - WINDOW_RADIUS, 0); vz <= last_z; vz++)
            for (int vy = max(centre_y - WINDOW_RADIUS, 0); vy <= last_y; vy++) {
                const float of_row = tap(taps, 1, vy - centre_y) * tap(taps, 2, vz - centre_z);
                const long row = voxel_row(l, vy, vz) + x;
                VXK_UNROLL
                for (int d = -WINDOW_RADIUS; d <= WINDOW_RADIUS; d++) {
                    const int offset = l.stride[0] == 2 ? (d & 1) * l.pitch + (d >> 1) : d;
                    const floats seen = load(warped + row + offset);
                    const floats partner = load(fixed + row + offset);
                    const ints counts = is_data(seen);
                    const floats w = or_zero(counts, all_lanes(of_row * tap(taps, 0, d)));
                    const floats a = or_zero(counts, partner), b = or_zero(counts, seen);
                    const floats wa = w * a, wb = w * b;
                    weight += w;
                    f += wa;
                    j += wb;
                    ff += wa * a;
                    jj += wb * b;
                    fj += wa * b;
                }
            }
        const ints counts = weight > 0.0f && lane_numbers(x) < l.nodes[0];
        const floats share = or_zero(counts, reciprocal(weight));
        const floats mean_f = f * share, mean_j = j * share;
        const floats zero = 0.0f;
        const floats variance_f = greater(ff * share - mean_f * mean_f, zero) + VARIANCE_FLOOR;
        const floats variance_j = greater(jj * share - mean_j * mean_j, zero) + VARIANCE_FLOOR;
        const floats scale = inverse_root(variance_f * variance_j);
        const floats correlation = scale * (fj * share - mean_f * mean_j);
        const floats a = scale * share, b = -correlation * share * reciprocal(variance_j);
        const long at = node_row(l, y, z) + x;
        store(terms + at, a);
        store(terms + node_plane(l) + at, b);
        store(terms + 2 * node_plane(l) + at, a * mean_f + b * mean_j);
    }
}

VXK_FN void spread_row(VXK_GLOBAL float *warped, VXK_GLOBAL const float *fixed,
                       VXK_GLOBAL const float *terms, lattice l, window_taps taps, int x, int y,
                       int z, const int stride_x)
{
    floats sums[2][3] = {{0.0f, 0.0f, 0.0f}, {0.0f, 0.0f, 0.0f}};
    /* Strides are 1 or 2 here. */
    const int halve_y = l.stride[1] - 1, halve_z = l.stride[2] - 1;
    const int last_y = min((y + WINDOW_RADIUS) >> halve_y, l.nodes[1] - 1);
    const int last_z = min((z + WINDOW_RADIUS) >> halve_z, l.nodes[2] - 1);
    for (int nz = max(z - WINDOW_RADIUS + halve_z, 0) >> halve_z; nz <= last_z; nz++)
        for (int ny = max(y - WINDOW_RADIUS + halve_y, 0) >> halve_y; ny <= last_y; ny++) {
            const float w = tap(taps, 1, y - (ny << halve_y)) * tap(taps, 2, z - (nz << halve_z));
            VXK_UNROLL
            for (int k = 0; k < 3; k++) {
                VXK_GLOBAL const float *at = terms + k * node_plane(l) + node_row(l, ny, nz) + x;
                const floats left = load(at - 1), middle = load(at), right = load(at + 1);
                if (stride_x == 2) {
                    sums[0][k] += w * (middle + taps.far[0] * (left + right));
                    sums[1][k] += w * taps.near[0] * (middle + right);
                } else {
                    sums[0][k] += w * (middle + taps.near[0] * (left + right) +
                                       taps.far[0] * (load(at - 2) + load(at + 2)));
                }
            }
        }
    VXK_UNROLL
    for (int phase = 0; phase < stride_x; phase++) {
        const long at = voxel_row(l, y, z) + phase * l.pitch + x;
        store(warped + at, sums[phase][2] - sums[phase][0] * load(fixed + at) -
                               sums[phase][1] * load(warped + at));
    }
}

/* Replaces each warped voxel by the derivative, by it, of minus the sum of the correlations. */
VXK_KERNEL void spread_to_voxels(VXK_GLOBAL float *VXK_RESTRICT warped,
                                 VXK_GLOBAL const float *VXK_RESTRICT fixed,
                                 VXK_GLOBAL const float *VXK_RESTRICT terms, lattice l,
                                 window_taps taps)
{
    FOR_LANES (x, y, z, l.pitch, l.voxels[1]) {
        if (l.stride[0] == 2)
            spread_row(warped, fixed, terms, l, taps, x, y, z, 2);
        else
            spread_row(warped, fixed, terms, l, taps, x, y, z, 1);
    }
}

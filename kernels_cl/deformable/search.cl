/* The discrete search. A node's costs lie together, as rows of DEFORM_VECTOR shifts along x.
 * NVRTC check: -DVXK_UNFUSED */
#include "deformable/lanes.h"

#define SHIFTS (2 * SEARCH_RADIUS + 1)
#define SHIFTS_IN_PLANE (SHIFTS * DEFORM_VECTOR)

/* The mismatch of each voxel at each shift along x and y, and the one shift along z; NaN without
 * data. `moving` has SEARCH_RADIUS more voxels on each side of x and y, and a vector to spare. */
VXK_KERNEL void compare_shifts(VXK_GLOBAL float *VXK_RESTRICT costs,
                               VXK_GLOBAL const int *VXK_RESTRICT fixed, volume_shape shape,
                               VXK_GLOBAL const int *VXK_RESTRICT moving, volume_shape padded,
                               int shift_z)
{
    const long plane = volume_row(shape, 0, shape.n[2]);
    const long padded_plane = volume_row(padded, 0, padded.n[2]);
    FOR_LANES (shift, voxel, z, SHIFTS_IN_PLANE, shape.n[0] * shape.n[1]) {
        const int y = voxel / shape.n[0], x = voxel - y * shape.n[0];
        const long at =
            volume_row(padded, y + shift / DEFORM_VECTOR, z + shift_z) + x + shift % DEFORM_VECTOR;
        int in_fixed = 0;
        ints in_moving = 0;
        floats sum = 0.0f;
        VXK_UNROLL
        for (int word = 0; word < DESCRIPTOR_WORDS; word++) {
            const int own = fixed[word * plane + volume_row(shape, y, z) + x];
            const ints other = load_ints(moving + word * padded_plane + at);
            in_fixed |= own;
            in_moving |= other;
            VXK_UNROLL
            for (int bit = 0; bit < 32; bit += 8) {
                const floats excess = to_floats((other >> bit & 255) - (own >> bit & 255));
                sum += excess * excess;
            }
        }
        store(costs + ((long)z * shape.n[0] * shape.n[1] + voxel) * SHIFTS_IN_PLANE + shift,
              or_nan(in_moving != 0 && (ints)(in_fixed) != 0, sum * (1.0f / (255 * 255))));
    }
}

/* For each node and shift along x, the least of cost + coupling * |shift - guess|^2 over the other
 * two axes, and which row of shifts has it. `costs` is [shift along z][node][shift in plane]. */
VXK_KERNEL void best_in_columns(VXK_GLOBAL float *VXK_RESTRICT bests,
                                VXK_GLOBAL const float *VXK_RESTRICT costs,
                                VXK_GLOBAL const float *VXK_RESTRICT guess, lattice l, int radius_z,
                                float coupling, float cost_without_data)
{
    const int in_slice = l.nodes[0] * l.nodes[1], count = in_slice * l.nodes[2];
    FOR_LANES (column, node_in_slice, z, DEFORM_VECTOR, in_slice) {
        const int y = node_in_slice / l.nodes[0], node = z * in_slice + node_in_slice;
        VXK_GLOBAL const float *wanted = guess + node_row(l, y, z) + node_in_slice - y * l.nodes[0];
        const float wanted_y = wanted[node_plane(l)], wanted_z = wanted[2 * node_plane(l)];
        const floats off_x = to_floats(lane_numbers(column) - SEARCH_RADIUS) - wanted[0];
        floats best = INFINITY, best_row = 0.0f;
        for (int dz = 0; dz <= 2 * radius_z; dz++) {
            VXK_GLOBAL const float *in =
                costs + ((long)dz * count + node) * SHIFTS_IN_PLANE + column;
            const float off_z = (float)(dz - radius_z) - wanted_z;
            VXK_UNROLL
            for (int dy = 0; dy < SHIFTS; dy++) {
                const float off_y = (float)(dy - SEARCH_RADIUS) - wanted_y;
                const floats cost = load(in + dy * DEFORM_VECTOR);
                const floats total = (is_data(cost) ? cost : all_lanes(cost_without_data)) +
                                     coupling * (off_x * off_x + (off_y * off_y + off_z * off_z));
                best_row = total < best ? all_lanes((float)(dz * SHIFTS + dy)) : best_row;
                best = lesser(total, best);
            }
        }
        store(bests + 2L * node * DEFORM_VECTOR + column, best);
        store(bests + (2L * node + 1) * DEFORM_VECTOR + column, best_row);
    }
}

/* Writes each node's best shift, in voxels, into an array of nodes. */
VXK_KERNEL void choose_shifts(VXK_GLOBAL float *VXK_RESTRICT choices,
                              VXK_GLOBAL const float *VXK_RESTRICT bests, lattice l, int radius_z)
{
    FOR_LANES (first, y, z, l.nodes[0], l.nodes[1])
        for (int x = first; x < min(first + LANES, l.nodes[0]); x++) {
            VXK_GLOBAL const float *own =
                bests + 2L * DEFORM_VECTOR * ((z * l.nodes[1] + y) * l.nodes[0] + x);
            int column = 0;
            for (int i = 1; i < SHIFTS; i++)
                column = own[i] < own[column] ? i : column;
            const int row = (int)own[DEFORM_VECTOR + column];
            VXK_GLOBAL float *out = choices + node_row(l, y, z) + x;
            out[0] = (float)(column - SEARCH_RADIUS);
            out[node_plane(l)] = (float)(row % SHIFTS - SEARCH_RADIUS);
            out[2 * node_plane(l)] = (float)(row / SHIFTS - radius_z);
        }
}

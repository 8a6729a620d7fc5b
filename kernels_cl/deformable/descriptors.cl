/* Self-similarity descriptors of a byte a channel, and the force that their mismatch exerts.
 * NVRTC check: -DVXK_UNFUSED */
#include "deformable/lookup.h"
#include "deformable/measures.h"

VXK_FN long descriptor_plane(volume_shape shape)
{
    return volume_row(shape, 0, shape.n[2]);
}

VXK_FN floats channel_of(ints word, int byte)
{
    return to_floats(word >> (8 * byte) & 255);
}

/* Three taps of a Gaussian whose sigma is half a voxel. */
VXK_FN float patch_tap(int distance)
{
    return distance ? 0.1065f : 0.787f;
}

/* `image` is an array of voxels with a stride of 1, and reach[a] + 1 more of them on each side of
 * axis a than `shape` has. In 2-D it has one slice, and the neighbours along z are the voxel. */
VXK_KERNEL void describe_voxels(VXK_GLOBAL int *VXK_RESTRICT descriptors, volume_shape shape,
                                VXK_GLOBAL const float *VXK_RESTRICT image, lattice l, int reach_x,
                                int reach_y, int reach_z, float least_weight)
{
    const int slice = l.pitch * l.voxels[1], patch_z = reach_z ? 1 : 0;
    const int steps[3] = {reach_x, reach_y * l.pitch, reach_z * slice};
    FOR_LANES (x, y, z, shape.pitch, shape.n[1]) {
        VXK_GLOBAL const float *centre =
            image + voxel_row(l, y + reach_y + 1, z + reach_z + patch_z) + x + reach_x + 1;
        floats distances[PAIR_COUNT], weight = 0.0f;
        VXK_UNROLL
        for (int i = 0; i < PAIR_COUNT; i++)
            distances[i] = 0.0f;
        for (int dz = -patch_z; dz <= patch_z; dz++)
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    VXK_GLOBAL const float *at = centre + dx + dy * l.pitch + dz * slice;
                    floats around[6], sum = 0.0f;
                    VXK_UNROLL
                    for (int i = 0; i < 6; i++) {
                        around[i] = load(at + (i & 1 ? steps[i / 2] : -steps[i / 2]));
                        sum += around[i];
                    }
                    const float w = patch_tap(dx) * patch_tap(dy) * (patch_z ? patch_tap(dz) : 1);
                    weight += or_zero(is_data(sum), all_lanes(w));
                    VXK_UNROLL
                    for (int i = 0; i < PAIR_COUNT; i++) {
                        const floats step = around[PAIR_FIRST(i)] - around[PAIR_SECOND(i)];
                        distances[i] += or_zero(is_data(sum), w * step * step);
                    }
                }
        floats least = distances[0], total = 0.0f;
        VXK_UNROLL
        for (int i = 0; i < PAIR_COUNT; i++) {
            least = lesser(least, distances[i]);
            total += distances[i];
        }
        const floats rate = reciprocal(
            greater(total * (1.0f / PAIR_COUNT) - least, all_lanes(0.0f)) + DISTANCE_FLOOR);
        const ints counts = weight >= least_weight && lane_numbers(x) < shape.n[0];
        VXK_UNROLL
        for (int word = 0; word < DESCRIPTOR_WORDS; word++) {
            ints packed = 0;
            VXK_UNROLL
            for (int byte = 0; byte < 4; byte++) {
                const floats similarity = decay((distances[4 * word + byte] - least) * rate);
                packed |= to_ints(or_zero(counts, 255.0f * similarity + 0.5f)) << (8 * byte);
            }
            store_ints(descriptors + word * descriptor_plane(shape) + volume_row(shape, y, z) + x,
                       packed);
        }
    }
}

/* `forces` gets the derivative, along the moving level's axes, of `gain` times the sum of squared
 * differences of the bytes. `mismatches` is null, or gets that sum, or NaN without data. */
VXK_KERNEL void pull_descriptors(VXK_GLOBAL float *VXK_RESTRICT forces,
                                 VXK_GLOBAL float *VXK_RESTRICT mismatches,
                                 VXK_GLOBAL const int *VXK_RESTRICT fixed, volume_shape shape,
                                 VXK_GLOBAL const int *VXK_RESTRICT moving,
                                 VXK_GLOBAL const float *VXK_RESTRICT u, lattice l,
                                 lookup_plan plan, float gain)
{
    FOR_LANES (x, y, z, l.pitch, l.voxels[1]) {
        triple here, next;
        shifts_in_row(u, l, x, y, z, &here, &next);
        for (int phase = 0; phase < l.stride[0]; phase++) {
            const cell c = displaced_cell(l, plan, x, phase, y, z, here, next);
            const ints voxel = lane_numbers(x) * l.stride[0] + phase, is_voxel = voxel < shape.n[0];
            triple force = {{0.0f, 0.0f, 0.0f}};
            floats mismatch = 0.0f;
            ints in_fixed = 0, in_corner[8] = {0, 0, 0, 0, 0, 0, 0, 0};
            for (int word = 0; word < DESCRIPTOR_WORDS; word++) {
                const ints own =
                    gather_ints(fixed + word * descriptor_plane(shape) + volume_row(shape, y, z),
                                is_voxel ? voxel : (ints)(0));
                in_fixed |= own;
                ints corners[8];
                VXK_UNROLL
                for (int i = 0; i < 8; i++) {
                    corners[i] = gather_ints(moving + word * descriptor_plane(plan.moving) +
                                                 edge_offset(c, i / 2) + i % 2,
                                             c.corner);
                    in_corner[i] |= corners[i];
                }
                VXK_UNROLL
                for (int byte = 0; byte < 4; byte++) {
                    floats low[4], high[4];
                    VXK_UNROLL
                    for (int i = 0; i < 4; i++) {
                        low[i] = channel_of(corners[2 * i], byte);
                        high[i] = channel_of(corners[2 * i + 1], byte);
                    }
                    triple slope;
                    const floats excess = interpolate(c, low, high, &slope) - channel_of(own, byte);
                    mismatch += excess * excess;
                    VXK_UNROLL
                    for (int a = 0; a < 3; a++)
                        force.v[a] += 2 * gain * excess * slope.v[a];
                }
            }
            ints counts = c.is_inside && is_voxel && in_fixed != 0;
            VXK_UNROLL
            for (int i = 0; i < 8; i++)
                counts = counts && in_corner[i] != 0;
            const long at = voxel_row(l, y, z) + phase * l.pitch + x;
            store_slope(forces + at, l, c, counts, force);
            if (mismatches)
                store(mismatches + at, or_nan(counts, gain * mismatch));
        }
    }
}

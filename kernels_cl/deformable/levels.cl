/* Makes the images of a level, and carries displacements from one grid to another. NaN marks a
 * voxel without data throughout.
 * NVRTC check: -DVXK_UNFUSED */
#include "deformable/lookup.h"

/* In place, on a dense image. `mask` is dense too, or null. */
VXK_KERNEL void scale_intensities(VXK_GLOBAL float *image, vxk_layout l,
                                  VXK_GLOBAL const float *VXK_RESTRICT mask, intensity_plan p)
{
    VXK_FOR_ROWS (y, z, l) {
        const long row = vxk_row(l, y, z);
        VXK_FOR_X (x, l.nx) {
            const float value = image[row + x];
            const bool holds_data = (value >= p.least) & (value <= p.most) & (value != p.blank[0]) &
                                    (value != p.blank[1]) & (!mask || fabs(mask[row + x]) > 0);
            const float held = value < p.low ? p.low : value > p.high ? p.high : value;
            image[row + x] = holds_data ? (held - p.centre) * p.gain : NAN;
        }
    }
}

/* Loads the first `count` lanes, or all. */
VXK_FN floats load_some(VXK_GLOBAL const float *place, int count)
{
#if !VXK_GPU
    if (count == 1)
        return *place;
    if (count < LANES) {
        float each[LANES] = {0};
        for (int i = 0; i < count; i++)
            each[i] = place[i];
        return vload16(0, each);
    }
#endif
    return load(place);
}

/* Stores the first `count` lanes, or all. */
VXK_FN void store_some(VXK_GLOBAL float *place, floats value, int count)
{
#if !VXK_GPU
    if (count < LANES) {
        float each[LANES];
        vstore16(value, 0, each);
        for (int i = 0; i < count; i++)
            place[i] = each[i];
        return;
    }
#endif
    store(place, value);
}

/* Blurs and resamples the middle axis of src[outer][from][inner] into dst[outer][to][inner]. Each
 * output has a row of the table: its first input, then its taps. `rows` is outer * to. */
VXK_KERNEL void shrink_axis(VXK_GLOBAL float *VXK_RESTRICT dst, long dst_start,
                            VXK_GLOBAL const float *VXK_RESTRICT src,
                            VXK_GLOBAL const float *VXK_RESTRICT table, int tap_count, int inner,
                            int from, int to, int rows)
{
    FOR_LANES (x, row, only_slice, inner, rows) {
        const int outer = row / to;
        VXK_GLOBAL const float *taps = table + (row - outer * to) * (long)(tap_count + 1) + 1;
        VXK_GLOBAL const float *in = src + ((long)outer * from + as_int(taps[-1])) * inner + x;
        floats sum = 0.0f, weight = 0.0f;
        for (int t = 0; t < tap_count; t++) {
            const floats value = load_some(in + (long)t * inner, inner - x);
            sum += or_zero(is_data(value), taps[t] * value);
            weight += or_zero(is_data(value), all_lanes(taps[t]));
        }
        /* The mean of the data, if that has at least half of the weight. */
        store_some(dst + dst_start + (long)row * inner + x,
                   or_nan(weight >= 0.5f, sum * reciprocal(weight)), inner - x);
    }
}

/* Copies a dense volume of the lattice's size into an array of voxels. */
VXK_KERNEL void split_phases(VXK_GLOBAL float *VXK_RESTRICT dst, lattice l,
                             VXK_GLOBAL const int *VXK_RESTRICT src)
{
    FOR_LANES (x, y, z, l.pitch, l.voxels[1])
        for (int phase = 0; phase < l.stride[0]; phase++) {
            const ints voxel = lane_numbers(x) * l.stride[0] + phase, counts = voxel < l.voxels[0];
            const ints bits = gather_ints(src + ((long)z * l.voxels[1] + y) * l.voxels[0],
                                          counts ? voxel : (ints)(0));
            store(dst + voxel_row(l, y, z) + phase * l.pitch + x, or_nan(counts, from_bits(bits)));
        }
}

/* Resamples into an array of voxels. */
VXK_KERNEL void place_voxels(VXK_GLOBAL float *VXK_RESTRICT dst, lattice l,
                             VXK_GLOBAL const float *VXK_RESTRICT src, volume_shape shape,
                             index_map map, float overhang)
{
    FOR_LANES (x, y, z, l.pitch, l.voxels[1])
        for (int phase = 0; phase < l.stride[0]; phase++) {
            const ints voxel = lane_numbers(x) * l.stride[0] + phase;
            const cell c = cell_at(map_index(map, to_floats(voxel), y, z), shape, overhang);
            triple slope;
            const floats value = look_up(src, c, &slope);
            store(dst + voxel_row(l, y, z) + phase * l.pitch + x,
                  or_nan(c.is_inside && voxel < l.voxels[0], value));
        }
}

VXK_FN triple look_up_nodes(VXK_GLOBAL const float *u, lattice l, triple position)
{
    const volume_shape shape = {{l.nodes[0], l.nodes[1], l.nodes[2]}, l.pitch};
    const cell c = cell_at(position, shape, 0.0f);
    triple shift, slope;
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        shift.v[a] = look_up(u + a * node_plane(l) + node_row(l, 0, 0), c, &slope);
    return shift;
}

VXK_KERNEL void regrid_nodes(VXK_GLOBAL float *VXK_RESTRICT dst, lattice to,
                             VXK_GLOBAL const float *VXK_RESTRICT src, lattice from, index_map map)
{
    FOR_LANES (x, y, z, to.pitch, to.nodes[1]) {
        const triple shift =
            look_up_nodes(src, from, map_index(map, to_floats(lane_numbers(x)), y, z));
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            store(dst + a * node_plane(to) + node_row(to, y, z) + x,
                  or_zero(lane_numbers(x) < to.nodes[0], shift.v[a]));
    }
}

/* The whole mapping on the fixed grid, in the world's axes: linear * index + to_world * u. The
 * components are dense, and the last may be null. */
VXK_KERNEL void write_field(VXK_GLOBAL float *VXK_RESTRICT along_x,
                            VXK_GLOBAL float *VXK_RESTRICT along_y,
                            VXK_GLOBAL float *VXK_RESTRICT along_z, volume_shape shape,
                            VXK_GLOBAL const float *VXK_RESTRICT u, lattice l, index_map to_nodes,
                            index_map linear, index_map to_world)
{
    VXK_GLOBAL float *const field[3] = {along_x, along_y, along_z};
    FOR_LANES (x, y, z, shape.n[0], shape.n[1]) {
        const floats voxel = to_floats(lane_numbers(x));
        const triple shift = look_up_nodes(u, l, map_index(to_nodes, voxel, y, z));
        const triple start = map_index(linear, voxel, y, z);
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            if (field[a])
                store_some(field[a] + volume_row(shape, y, z) + x,
                           start.v[a] + to_world.m[a][0] * shift.v[0] +
                               to_world.m[a][1] * shift.v[1] + to_world.m[a][2] * shift.v[2],
                           shape.n[0] - x);
    }
}

/* In place. What is not positive after the `sign` becomes NaN or infinite. */
VXK_KERNEL void take_logarithms(VXK_GLOBAL float *values, int count, float sign)
{
    FOR_LANES (x, row, only_slice, LOGARITHM_ROW, (count - 1) / LOGARITHM_ROW + 1) {
        const int at = row * LOGARITHM_ROW + x;
        if (at < count)
            store_some(values + at, log(sign * load_some(values + at, count - at)), count - at);
    }
}

/* The optimiser's work on nodes: the gradient, Adam's step, and the repair of folds.
 * NVRTC check: -DVXK_UNFUSED */
#include "deformable/lookup.h"

/* Three taps that stand for a Gaussian of 0.7 node spacings. */
#define SMOOTHING_TAP 0.22f

typedef struct matrix {
    floats m[3][3]; /* Component, then axis. */
} matrix;

/* Nodes, and the steps to their neighbours. A step along y or z that would leave the grid is 0, so
 * the difference across a face is 0. Along x the lanes differ, so `has` says which count. */
typedef struct stencil {
    long plane;
    int step[2][3]; /* Backward, then forward. */
    ints has[2], is_node;
} stencil;

VXK_FN stencil stencil_at(lattice l, int x, int y, int z)
{
    const int slice = l.pitch * l.nodes[1];
    stencil s = {node_plane(l),
                 {{-1, y > 0 ? -l.pitch : 0, z > 0 ? -slice : 0},
                  {1, y < l.nodes[1] - 1 ? l.pitch : 0, z < l.nodes[2] - 1 ? slice : 0}}};
    s.has[0] = lane_numbers(x) > 0;
    s.has[1] = lane_numbers(x) < l.nodes[0] - 1;
    s.is_node = lane_numbers(x) < l.nodes[0];
    return s;
}

/* One component, smoothed. The edge continues past each face, which keeps this symmetric. */
VXK_FN floats smoothed(VXK_GLOBAL const float *at, stencil s)
{
    const float taps[3] = {SMOOTHING_TAP, 1 - 2 * SMOOTHING_TAP, SMOOTHING_TAP};
    floats columns[3] = {0.0f, 0.0f, 0.0f};
    VXK_UNROLL
    for (int k = 0; k < 3; k++) {
        VXK_UNROLL
        for (int j = 0; j < 3; j++) {
            const int row = (j == 1 ? 0 : s.step[j / 2][1]) + (k == 1 ? 0 : s.step[k / 2][2]);
            VXK_UNROLL
            for (int i = 0; i < 3; i++)
                columns[i] += taps[j] * taps[k] * load(at + row + i - 1);
        }
    }
    const floats beside =
        (s.has[0] ? columns[0] : columns[1]) + (s.has[1] ? columns[2] : columns[1]);
    return or_zero(s.is_node, taps[1] * columns[1] + taps[0] * beside);
}

/* The slope of one component along `axis`, on one side of the node at `at`. */
VXK_FN floats one_sided(VXK_GLOBAL const float *at, stencil s, penalty_plan p, int side, int axis)
{
    const floats rise = load(at + s.step[side][axis]) - load(at);
    const floats slope = (side ? p.per_spacing[axis] : -p.per_spacing[axis]) * rise;
    return axis == 0 ? or_zero(s.has[side], slope) : slope;
}

VXK_FN floats cofactor(matrix j, int row, int column)
{
    const int r = (row + 1) % 3, s = (row + 2) % 3, c = (column + 1) % 3, d = (column + 2) % 3;
    return j.m[r][c] * j.m[s][d] - j.m[r][d] * j.m[s][c];
}

VXK_FN floats determinant(matrix j)
{
    return j.m[0][0] * cofactor(j, 0, 0) + j.m[1][0] * cofactor(j, 1, 0) +
           j.m[2][0] * cofactor(j, 2, 0);
}

/* The derivative of one node's penalty by each of its slopes on one side. Variation and diffusion
 * are the means over both sides, and compression is the sum. */
VXK_FN matrix stress_at(VXK_GLOBAL const float *at, stencil s, penalty_plan p, int side)
{
    matrix slopes, jacobian, stress;
    floats squares = p.variation_floor * p.variation_floor;
    VXK_UNROLL
    for (int i = 0; i < 9; i++) {
        const int a = i / 3, b = i % 3;
        slopes.m[a][b] = one_sided(at + a * s.plane, s, p, side, b);
        jacobian.m[a][b] = a == b ? slopes.m[a][b] + 1.0f : slopes.m[a][b];
        squares += slopes.m[a][b] * slopes.m[a][b];
    }
    const floats stiffness = 0.5f * p.variation * inverse_root(squares) + p.diffusion;
    const floats pressure =
        2 * p.compression * lesser(determinant(jacobian) - p.least_determinant, all_lanes(0.0f));
    VXK_UNROLL
    for (int i = 0; i < 9; i++)
        stress.m[i / 3][i % 3] =
            stiffness * slopes.m[i / 3][i % 3] + pressure * cofactor(jacobian, i / 3, i % 3);
    return stress;
}

/* Adds the penalties' gradient. A node enters its own slopes on one side, and those of its three
 * neighbours on the other. */
VXK_FN void add_penalties(triple *gradient, VXK_GLOBAL const float *at, stencil s, penalty_plan p)
{
    VXK_UNROLL
    for (int side = 0; side < 2; side++) {
        const matrix own = stress_at(at, s, p, side);
        VXK_UNROLL
        for (int b = 0; b < 3; b++) {
            const int back = s.step[1 - side][b];
            stencil of_neighbour = s;
            of_neighbour.step[side][b] = -back;
            if (b == 0)
                of_neighbour.has[side] = s.has[1 - side];
            const matrix other = stress_at(at + back, of_neighbour, p, side);
            const float scale = side ? p.per_spacing[b] : -p.per_spacing[b];
            const floats from_own = b == 0 ? or_zero(s.has[side], all_lanes(scale))
                                           : all_lanes(s.step[side][b] ? scale : 0.0f);
            const floats from_other = b == 0 ? or_zero(s.has[1 - side], all_lanes(scale))
                                             : all_lanes(back ? scale : 0.0f);
            VXK_UNROLL
            for (int a = 0; a < 3; a++)
                gradient->v[a] += from_other * other.m[a][b] - from_own * own.m[a][b];
        }
    }
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        gradient->v[a] += 2 * p.drift * load(at + a * s.plane);
}

/* The transpose of the interpolation between nodes, of forces * factors. */
VXK_FN triple gathered(VXK_GLOBAL const float *forces, VXK_GLOBAL const float *factors, lattice l,
                       int x, int y, int z, const int stride_x)
{
    triple sum = {{0.0f, 0.0f, 0.0f}};
    const int centre_y = y * l.stride[1], centre_z = z * l.stride[2];
    const int last_y = min(centre_y + l.stride[1], l.voxels[1]) - 1;
    const int last_z = min(centre_z + l.stride[2], l.voxels[2]) - 1;
    const float per_cell = per_stride(stride_x) * per_stride(l.stride[1]) * per_stride(l.stride[2]);
    for (int vz = max(centre_z - l.stride[2] + 1, 0); vz <= last_z; vz++)
        for (int vy = max(centre_y - l.stride[1] + 1, 0); vy <= last_y; vy++) {
            const float of_row = per_cell * (float)((l.stride[1] - (int)abs(vy - centre_y)) *
                                                    (l.stride[2] - (int)abs(vz - centre_z)));
            for (int d = 1 - stride_x; d < stride_x; d++) {
                const long at =
                    voxel_row(l, vy, vz) + x + (d < 0 ? (d + stride_x) * l.pitch - 1 : d * l.pitch);
                floats weight = of_row * (float)(stride_x - (d < 0 ? -d : d));
                if (factors) {
                    const floats factor = load(factors + at);
                    weight = or_zero(is_data(factor), weight * factor);
                }
                VXK_UNROLL
                for (int a = 0; a < 3; a++)
                    sum.v[a] += weight * load(forces + a * voxel_plane(l) + at);
            }
        }
    return sum;
}

/* The objective's gradient by each node's displacement. `factors` may be null. */
VXK_KERNEL void gradient_at_nodes(VXK_GLOBAL float *VXK_RESTRICT gradients,
                                  VXK_GLOBAL const float *VXK_RESTRICT forces,
                                  VXK_GLOBAL const float *VXK_RESTRICT factors,
                                  VXK_GLOBAL const float *VXK_RESTRICT u, lattice l,
                                  lookup_plan plan, penalty_plan penalties)
{
    FOR_LANES (x, y, z, l.pitch, l.nodes[1]) {
        const triple force = l.stride[0] == 2 && factors
                                 ? gathered(forces, factors, l, x, y, z, 2)
                                 : gathered(forces, factors, l, x, y, z, l.stride[0]);
        triple gradient;
        VXK_UNROLL
        for (int b = 0; b < 3; b++)
            gradient.v[b] = plan.of_shift[0][b] * force.v[0] + plan.of_shift[1][b] * force.v[1] +
                            plan.of_shift[2][b] * force.v[2];
        const stencil s = stencil_at(l, x, y, z);
        const long at = node_row(l, y, z) + x;
        add_penalties(&gradient, u + at, s, penalties);
        VXK_UNROLL
        for (int a = 0; a < 3; a++)
            store(gradients + a * s.plane + at, or_zero(s.is_node, gradient.v[a]));
    }
}

/* `moments` holds the gradient's running mean, and then that of its squared length. */
VXK_KERNEL void adam_step(VXK_GLOBAL float *VXK_RESTRICT steps,
                          VXK_GLOBAL float *VXK_RESTRICT moments,
                          VXK_GLOBAL const float *VXK_RESTRICT gradients, lattice l, adam_plan p)
{
    FOR_LANES (x, y, z, l.pitch, l.nodes[1]) {
        const stencil s = stencil_at(l, x, y, z);
        const long at = node_row(l, y, z) + x;
        floats mean[3], square = 0.0f;
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            floats gradient = smoothed(gradients + a * s.plane + at, s);
            /* Else flat regions fill with denormal numbers, which are slow on many CPUs. */
            gradient = or_zero(greater(gradient, -gradient) > 1e-6f * p.epsilon, gradient);
            mean[a] = blend(gradient, load(moments + a * s.plane + at), all_lanes(p.keep_mean));
            square += gradient * gradient;
        }
        square = blend(square, load(moments + 3 * s.plane + at), all_lanes(p.keep_square));
        store(moments + 3 * s.plane + at, square);
        const floats scale =
            -p.step * inverse_root(square * p.unbias_square + p.epsilon * p.epsilon);
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            store(moments + a * s.plane + at, mean[a]);
            store(steps + a * s.plane + at, scale * mean[a]);
        }
    }
}

/* dst = keep * dst + gain * the smoothed src, with a gain for each component. */
VXK_KERNEL void add_smoothed(VXK_GLOBAL float *VXK_RESTRICT dst,
                             VXK_GLOBAL const float *VXK_RESTRICT src, lattice l, float keep,
                             float gain_x, float gain_y, float gain_z)
{
    const float gains[3] = {gain_x, gain_y, gain_z};
    FOR_LANES (x, y, z, l.pitch, l.nodes[1]) {
        const stencil s = stencil_at(l, x, y, z);
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            const long at = a * s.plane + node_row(l, y, z) + x;
            store(dst + at, keep * load(dst + at) + gains[a] * smoothed(src + at, s));
        }
    }
}

/* How far the least of a node's eight one-sided determinants falls short of `least`, or 0. */
VXK_KERNEL void find_folds(VXK_GLOBAL float *VXK_RESTRICT shortfalls,
                           VXK_GLOBAL const float *VXK_RESTRICT u, lattice l, penalty_plan p,
                           float least)
{
    FOR_LANES (x, y, z, l.pitch, l.nodes[1]) {
        const stencil s = stencil_at(l, x, y, z);
        const long at = node_row(l, y, z) + x;
        floats lowest = least;
        VXK_UNROLL
        for (int sides = 0; sides < 8; sides++) {
            matrix jacobian;
            VXK_UNROLL
            for (int i = 0; i < 9; i++) {
                const int a = i / 3, b = i % 3;
                jacobian.m[a][b] = one_sided(u + a * s.plane + at, s, p, sides >> b & 1, b) +
                                   (a == b ? 1.0f : 0.0f);
            }
            lowest = lesser(lowest, determinant(jacobian));
        }
        store(shortfalls + at, or_zero(s.is_node, least - lowest));
    }
}

/* Blends towards the smoothed displacements, in and around the nodes that fall short. */
VXK_KERNEL void relax_folds(VXK_GLOBAL float *VXK_RESTRICT relaxed,
                            VXK_GLOBAL const float *VXK_RESTRICT u,
                            VXK_GLOBAL const float *VXK_RESTRICT shortfalls, lattice l, float gain)
{
    FOR_LANES (x, y, z, l.pitch, l.nodes[1]) {
        const stencil s = stencil_at(l, x, y, z);
        const long at = node_row(l, y, z) + x;
        const floats share = lesser(gain * smoothed(shortfalls + at, s), all_lanes(1.0f));
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            VXK_GLOBAL const float *in = u + a * s.plane + at;
            store(relaxed + a * s.plane + at, blend(load(in), smoothed(in, s), share));
        }
    }
}

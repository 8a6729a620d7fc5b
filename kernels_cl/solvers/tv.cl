/* The steps of total variation on a slab. All its images are dense, and share one layout. The dual
 * of an axis of one voxel is null; any other stays 0 at the volume's last voxel along its axis.
 * NVRTC check: */
#include "solvers/tv.h"

#define DUALS(qualifier)                                                                           \
    VXK_GLOBAL qualifier float *VXK_RESTRICT dual_x,                                               \
        VXK_GLOBAL qualifier float *VXK_RESTRICT dual_y,                                           \
        VXK_GLOBAL qualifier float *VXK_RESTRICT dual_z

VXK_FN float fall(VXK_GLOBAL const float *dual, long i, long step, bool has_previous)
{
    return dual ? (has_previous ? dual[i - step] : 0) - dual[i] : 0;
}

/* Lambda times the transposed gradient, but for what comes from the slab before. */
VXK_FN float tv_force(DUALS(const), vxk_layout l, int x, int y, int z, tv_steps steps)
{
    const long i = vxk_row(l, y, z) + x;
    return steps.force[0] * fall(dual_x, i, 1, x > 0) +
           steps.force[1] * fall(dual_y, i, l.row, y > 0) +
           steps.force[2] * fall(dual_z, i, l.slice, z > 0);
}

/* Takes the old duals' force away, so that they need not be kept beside the new. */
VXK_KERNEL void tv_withdraw(VXK_GLOBAL float *VXK_RESTRICT force, vxk_layout l, DUALS(const),
                            tv_steps steps)
{
    VXK_FOR_ROWS (y, z, l) {
        VXK_FOR_X (x, l.nx) {
            force[vxk_row(l, y, z) + x] -= tv_force(dual_x, dual_y, dual_z, l, x, y, z, steps);
        }
    }
}

/* Updates the duals. `after` and `outflow` are planes, and null for the last slab. */
VXK_KERNEL void tv_ascend(VXK_GLOBAL const float *VXK_RESTRICT estimate, vxk_layout l,
                          VXK_GLOBAL const float *VXK_RESTRICT after, DUALS(),
                          VXK_GLOBAL float *VXK_RESTRICT outflow, tv_steps steps)
{
    VXK_FOR_ROWS (y, z, l) {
        const long row = vxk_row(l, y, z), in_plane = (long)y * l.nx;
        const bool is_last = z + 1 == l.nz;
        VXK_GLOBAL const float *here = estimate + row;
        VXK_GLOBAL const float *next_row = y + 1 < l.ny ? here + l.row : here;
        VXK_GLOBAL const float *beyond = after ? after + in_plane : here;
        VXK_GLOBAL const float *next_slice = is_last ? beyond : here + l.slice;
        VXK_FOR_X (x, l.nx) {
            const long i = row + x;
            const float f = here[x], old_z = dual_z ? dual_z[i] : 0;
            const float next = x + 1 < l.nx ? here[x + 1] : f;
            const float along_x = dual_x ? fma(steps.dual[0], next - f, dual_x[i]) : 0;
            const float along_y = dual_y ? fma(steps.dual[1], next_row[x] - f, dual_y[i]) : 0;
            const float along_z = dual_z ? fma(steps.dual[2], next_slice[x] - f, old_z) : 0;
            const float squared = along_x * along_x + along_y * along_y + along_z * along_z;
            const float shrink = 1 / sqrt(squared > 1 ? squared : 1);
            if (dual_x)
                dual_x[i] = shrink * along_x;
            if (dual_y)
                dual_y[i] = shrink * along_y;
            if (dual_z)
                dual_z[i] = shrink * along_z;
            if (outflow && is_last)
                outflow[in_plane + x] = 2 * shrink * along_z - old_z;
        }
    }
}

/* Moves the estimate, and leaves in `force` how far. `inflow` is the slab before's outflow. */
VXK_KERNEL void tv_descend(VXK_GLOBAL float *VXK_RESTRICT estimate, vxk_layout l,
                           VXK_GLOBAL float *VXK_RESTRICT force,
                           VXK_GLOBAL const float *VXK_RESTRICT curvature, DUALS(const),
                           VXK_GLOBAL const float *VXK_RESTRICT inflow, tv_steps steps)
{
    VXK_FOR_ROWS (y, z, l) {
        VXK_FOR_X (x, l.nx) {
            const long i = vxk_row(l, y, z) + x;
            float total = force[i] + 2 * tv_force(dual_x, dual_y, dual_z, l, x, y, z, steps);
            if (inflow && z == 0)
                total += steps.force[2] * inflow[(long)y * l.nx + x];
            const float old = estimate[i];
            const float moved = old - steps.primal * total / (curvature[i] + steps.damping);
            const float kept = moved < steps.least ? steps.least : moved; /* NaN stays NaN. */
            estimate[i] = kept;
            force[i] = kept - old;
        }
    }
}

/* The size of each second difference along the detector's rows, scaled as by the least of its three
 * root weights, which `views` have in them; and 1 in `counted` where there is one. */
VXK_KERNEL void tv_roughness(VXK_GLOBAL float *VXK_RESTRICT sizes, vxk_layout l,
                             VXK_GLOBAL float *VXK_RESTRICT counted,
                             VXK_GLOBAL const float *VXK_RESTRICT views,
                             VXK_GLOBAL const float *VXK_RESTRICT roots, int along_y)
{
    const long step = along_y ? l.row : 1;
    VXK_FOR_ROWS (y, z, l) {
        VXK_FOR_X (x, l.nx) {
            const long i = vxk_row(l, y, z) + x;
            const bool is_inner = along_y ? y > 0 && y + 1 < l.ny : x > 0 && x + 1 < l.nx;
            float least_root = is_inner ? INFINITY : 0, difference = 0;
            for (int tap = -1; is_inner && tap <= 1; tap++) {
                const float root = roots ? roots[i + tap * step] : 1;
                least_root = fmin(least_root, root);
                difference += root > 0 ? (tap ? 1 : -2) * views[i + tap * step] / root : 0;
            }
            sizes[i] = least_root * fabs(difference);
            counted[i] = least_root > 0;
        }
    }
}

/* Copies the lattice's pixels out of a batch of views of type T. An item takes one column of
 * one view.
 * NVRTC check: -DT=vxk_u16 */
#include "conebeam/probe.h"
#include "primitives/types.h"

VXK_KERNEL void cone_probe(VXK_GLOBAL float *values, VXK_GLOBAL const T *VXK_RESTRICT src,
                           vxk_layout l, probe_lattice lattice, int first_view)
{
    const int column = vxk_global_id(0), view = vxk_group_id(1);
    const int z = lattice.views[view] - first_view, u = lattice.columns[column];
    if (z < 0 || z >= l.nz)
        return;
    for (int row = 0; row < PROBE_ROWS; row++) {
        const int v = lattice.rows[row];
        const long at = lattice.transposed ? vxk_row(l, u, z) + v : vxk_row(l, v, z) + u;
        values[(view * PROBE_ROWS + row) * PROBE_COLUMNS + column] = VXK_TO_FLOAT(T, src[at]);
    }
}

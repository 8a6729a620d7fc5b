/* The world gradient of a smoothed image. A null output is skipped.
 * NVRTC check: */
#include "filter/gradient.h"
#include "primitives/difference.h"
#if !VXK_GPU
#include "primitives/vectors.h"
#endif

VXK_KERNEL void gradient(VXK_GLOBAL float *gx, vxk_layout gx_l, VXK_GLOBAL float *gy,
                         vxk_layout gy_l, VXK_GLOBAL float *gz, vxk_layout gz_l,
                         VXK_GLOBAL const float *VXK_RESTRICT src, vxk_layout l,
                         gradient_basis basis)
{
    VXK_FOR_ROWS (y, z, l) {
        VXK_GLOBAL const float *in = src + vxk_row(l, y, z);
        VXK_GLOBAL float *const out[3] = {gx ? gx + vxk_row(gx_l, y, z) : 0,
                                          gy ? gy + vxk_row(gy_l, y, z) : 0,
                                          gz ? gz + vxk_row(gz_l, y, z) : 0};
        const stencil sy = stencil_at(y, l.ny, l.row), sz = stencil_at(z, l.nz, l.slice);
        VXK_FOR_X (x, l.nx) {
#if !VXK_GPU
            if (x > 0 && x + 16 < l.nx) {
                const float16 dx = 0.5f * (vxk_load16(in + x + 1) - vxk_load16(in + x - 1));
                const float16 dy =
                    sy.weight * (vxk_load16(in + x + sy.after) - vxk_load16(in + x + sy.before));
                const float16 dz =
                    sz.weight * (vxk_load16(in + x + sz.after) - vxk_load16(in + x + sz.before));
                VXK_UNROLL
                for (int c = 0; c < 3; c++)
                    if (out[c])
                        vxk_store16(out[c] + x, IN_WORLD(basis, c, dx, dy, dz));
                x += 15;
                continue;
            }
#endif
            const float dx = difference(in + x, stencil_at(x, l.nx, 1));
            const float dy = difference(in + x, sy), dz = difference(in + x, sz);
            VXK_UNROLL
            for (int c = 0; c < 3; c++)
                if (out[c])
                    out[c][x] = IN_WORLD(basis, c, dx, dy, dz);
        }
    }
}

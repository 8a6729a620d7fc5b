/* The world gradient of a smoothed image. A null output is skipped.
 * NVRTC check: */
#include "filter/gradient.h"
#include "primitives/difference.h"
#if !VXK_GPU
#include "primitives/vectors.h"

#define LANES 16 /* Of a float16. */
#endif

VXK_KERNEL void gradient(VXK_GLOBAL float *gx, vxk_layout gx_l, VXK_GLOBAL float *gy,
                         vxk_layout gy_l, VXK_GLOBAL float *gz, vxk_layout gz_l,
                         VXK_GLOBAL const float *VXK_RESTRICT src, vxk_layout src_l,
                         gradient_basis basis)
{
    VXK_FOR_ROWS (y, z, src_l) {
        VXK_GLOBAL const float *in = src + vxk_row(src_l, y, z);
        VXK_GLOBAL float *const out[3] = {gx ? gx + vxk_row(gx_l, y, z) : 0,
                                          gy ? gy + vxk_row(gy_l, y, z) : 0,
                                          gz ? gz + vxk_row(gz_l, y, z) : 0};
        const stencil along_y = stencil_at(y, src_l.ny, src_l.row),
                      along_z = stencil_at(z, src_l.nz, src_l.slice);
        VXK_FOR_X (x, src_l.nx) {
#if !VXK_GPU
            /* A whole vector at once, if each of its lanes has a neighbour on both sides. */
            if (x > 0 && x + LANES < src_l.nx) {
                const float16 dx = 0.5f * (vxk_load16(in + x + 1) - vxk_load16(in + x - 1));
                const float16 dy = along_y.weight * (vxk_load16(in + x + along_y.after) -
                                                     vxk_load16(in + x + along_y.before));
                const float16 dz = along_z.weight * (vxk_load16(in + x + along_z.after) -
                                                     vxk_load16(in + x + along_z.before));
                VXK_UNROLL
                for (int component = 0; component < 3; component++)
                    if (out[component])
                        vxk_store16(out[component] + x, IN_WORLD(basis, component, dx, dy, dz));
                x += LANES - 1; /* The loop takes the last step. */
                continue;
            }
#endif
            const float dx = difference(in + x, stencil_at(x, src_l.nx, 1));
            const float dy = difference(in + x, along_y), dz = difference(in + x, along_z);
            VXK_UNROLL
            for (int component = 0; component < 3; component++)
                if (out[component])
                    out[component][x] = IN_WORLD(basis, component, dx, dy, dz);
        }
    }
}

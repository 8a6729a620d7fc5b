/* Resampling through a displacement field and then an affine map.
 * NVRTC check: -DOUT=vxk_u8 -DIN=vxk_u8 -DREAL=vxk_f32 -DORDER=0 -DDIMS=3 -DOFFSET=int
 * NVRTC check: -DOUT=vxk_f64 -DIN=vxk_f64 -DREAL=vxk_f64 -DORDER=3 -DDIMS=2 -DOFFSET=int */
#include "resample/interpolate.h"

/* A displacement and a spacing that were floats may miss a tie by this part of their ratio. */
#define DISPLACEMENT_SLACK 0x1p-21f

/* From millimetres of displacement to input voxels. */
typedef struct field_scale {
    REAL m[3][3];
} field_scale;

/* One component at a position inside the field. `aligned` says that the field lies on the output's
 * grid, and so needs no interpolation. Past the outermost centres it keeps their value. */
VXK_FN REAL component_at(VXK_GLOBAL const REAL *VXK_RESTRICT values, vxk_layout l, position p,
                         bool aligned)
{
    if (aligned)
        return values[vxk_row(l, cell_of(p.along[1]), cell_of(p.along[2])) + cell_of(p.along[0])];
    int index[3][2];
    REAL fraction[3];
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        index[a][0] = max(cell_of(p.along[a]), 0);
        index[a][1] = min(cell_of(p.along[a]) + 1, length_of(l, a) - 1);
        fraction[a] = fraction_of(p.along[a]);
    }
#define TAP(i, j, k) values[vxk_row(l, index[1][j], index[2][k]) + index[0][i]]
    return LINEAR_VOLUME(TAP, fraction);
#undef TAP
}

/* A component that is absent has an empty layout. */
VXK_KERNEL void spline_displace(VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l,
                                VXK_GLOBAL const IN *VXK_RESTRICT src, vxk_layout src_l,
                                VXK_GLOBAL const REAL *field_x, vxk_layout x_l,
                                VXK_GLOBAL const REAL *field_y, vxk_layout y_l,
                                VXK_GLOBAL const REAL *field_z, vxk_layout z_l,
                                spline_map field_map, spline_edges field_edges, int aligned,
                                field_scale scale, spline_map map, spline_edges edges, OUT fill)
{
    /* The layout of the first component that is present, since all have one size. */
    const vxk_layout grid = x_l.nx ? x_l : (y_l.nx ? y_l : z_l);
    /* The outputs of VXK_FOR_X, which would unroll this long body. */
    const int span = VXK_GPU ? VXK_GPU_LANES * VXK_GPU_STEPS : dst_l.nx;
    const int start = vxk_group_id(0) * span, first = start + vxk_local_id(0);
    const int end = min(start + span, dst_l.nx);
    VXK_FOR_ROWS (y, z, dst_l) {
        VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y, z);
#pragma unroll 1
        for (int x = first; x < end; x += VXK_GPU ? VXK_GPU_LANES : 1) {
            const position at = MAP_VOXEL(field_map, x, y, z);
            const bool inside = is_inside(at, grid, field_edges);
            const REAL dx = inside && x_l.nx ? component_at(field_x, x_l, at, aligned) : 0;
            const REAL dy = inside && y_l.nx ? component_at(field_y, y_l, at, aligned) : 0;
            const REAL dz = inside && z_l.nx ? component_at(field_z, z_l, at, aligned) : 0;

            position p = MAP_VOXEL(map, x, y, z);
            bool lost = false;
            VXK_UNROLL
            for (int a = 0; a < 3; a++) {
                REAL voxels = scale.m[a][0] * dx + scale.m[a][1] * dy + scale.m[a][2] * dz;
                if (ORDER == 0) /* Up, since a tie goes to the higher index. */
                    voxels += fabs(voxels) * DISPLACEMENT_SLACK;
                lost |= !(fabs(voxels) < SPLINE_FARTHEST); /* True for NaN too. */
                p.along[a] += lost ? 0 : (spline_coordinate)(voxels * ONE_VOXEL);
            }
            out[x] = lost ? fill : resample_at(src, src_l, p, edges, fill);
        }
    }
}

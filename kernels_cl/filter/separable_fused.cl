/* All three axes with one read and one write of the volume. A group owns a tile of x and y, and
 * walks along z. Each slice is filtered along x and y through local memory, then added to the
 * running sums, in registers, of the 2 RZ + 1 output slices that it touches.
 *
 * RX, RY, RZ  the radii
 * TILE_X      the tile's width; each item makes ROWS outputs of one of its columns
 * PADDED      whether the border is a constant
 * OFFSET      an integer type that spans a slice
 * PAIR        a second filter of radii NX, NY, NZ, none larger, adds to the same sums
 *
 * NVRTC check: -DT=vxk_u16 -DRX=6 -DRY=6 -DRZ=6 -DTILE_X=32 -DROWS=4 -DVXK_RESIDENT=2 -DPADDED=0 -DOFFSET=int -DPAIR -DNX=5 -DNY=5 -DNZ=5
 * NVRTC check: -DT=vxk_f32 -DRX=6 -DRY=6 -DRZ=6 -DTILE_X=32 -DROWS=4 -DVXK_RESIDENT=2 -DPADDED=0 -DOFFSET=int
 * NVRTC check: -DT=vxk_u16 -DRX=12 -DRY=0 -DRZ=0 -DTILE_X=32 -DROWS=8 -DVXK_RESIDENT=2 -DPADDED=1 -DOFFSET=long */
#include "filter/separable.h"
#include "primitives/border.h"
#include "primitives/types.h"

#define ITEMS SEPARABLE_ITEMS
#define TILE_Y (ITEMS / TILE_X * ROWS)
/* The tile with its halo. */
#define HEIGHT (TILE_Y + 2 * RY)
#define WIDTH (TILE_X + 2 * RX)

#define RAW_QUADS SEPARABLE_RAW_QUADS(WIDTH)
#define ROW_QUADS SEPARABLE_ROW_QUADS(TILE_X)
#define LOADS SEPARABLE_LOADS(WIDTH, HEIGHT)

/* Where load `i` of this item lies, from the tile's first output. Those that land in the padding
 * repeat the last voxel, which is cheaper than a branch. */
#define LOAD_PLACE(i) ((uint)(item + (i)*ITEMS))
#define LOAD_X(i) (min((int)(LOAD_PLACE(i) % (4 * RAW_QUADS)), WIDTH - 1) - RX)
#define LOAD_Y(i) (min((int)(LOAD_PLACE(i) / (4 * RAW_QUADS)), HEIGHT - 1) - RY)

#define RUN SEPARABLE_FUSED_RUN
#define RUN_QUADS ((RUN + 2 * RX + 3) / 4) /* The inputs of a run. */

VXK_FN void read_run(float *values, VXK_LOCAL_POINTER const float4 *in)
{
    VXK_UNROLL
    for (int index = 0; index < RUN_QUADS; index++) {
        const float4 quad = in[index];
        values[4 * index] = quad.x;
        values[4 * index + 1] = quad.y;
        values[4 * index + 2] = quad.z;
        values[4 * index + 3] = quad.w;
    }
}

/* RUN outputs along x. The loops have the bounds of the wider filter, so that they unroll whole;
 * `radius` is a constant too once this is inlined. */
VXK_FN void filter_run(VXK_LOCAL_POINTER float4 *out, const float *values, const float *taps,
                       int radius)
{
    float sums[RUN];
    VXK_UNROLL
    for (int i = 0; i < RUN; i++) {
        sums[i] = taps[0] * values[i + RX - radius];
        VXK_UNROLL
        for (int k = 1; k <= 2 * RX; k++)
            if (k <= 2 * radius)
                sums[i] = fma(taps[k], values[i + RX - radius + k], sums[i]);
    }
    out[0] = vxk_float4(sums[0], sums[1], sums[2], sums[3]);
    out[1] = vxk_float4(sums[4], sums[5], sums[6], sums[7]);
}

/* An item's ROWS outputs along y, from the column of filtered rows that starts at `in`. */
VXK_FN void filter_column(float *out, VXK_LOCAL_POINTER const float *in, const float *taps,
                          int radius)
{
    float values[ROWS + 2 * RY];
    VXK_UNROLL
    for (int j = 0; j < ROWS + 2 * RY; j++)
        if (j < ROWS + 2 * radius)
            values[j] = in[(j + RY - radius) * 4 * ROW_QUADS];
    VXK_UNROLL
    for (int j = 0; j < ROWS; j++) {
        out[j] = taps[0] * values[j];
        VXK_UNROLL
        for (int k = 1; k <= 2 * RY; k++)
            if (k <= 2 * radius)
                out[j] = fma(taps[k], values[j + k], out[j]);
    }
}

/* This item's share of slice `z`. A negative index stands for the constant border. */
VXK_FN void fetch_slice(float *fetched, VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l,
                        const OFFSET *offsets, int z, int border, float border_value)
{
    const int from = border_index(z, l.nz, border);
    VXK_GLOBAL const T *slice = src + vxk_row(l, 0, from);
    VXK_UNROLL
    for (int i = 0; i < LOADS; i++) {
        const bool in_border = PADDED && (from < 0 || offsets[i] < 0);
        fetched[i] = in_border ? border_value : VXK_TO_FLOAT(T, slice[offsets[i]]);
    }
}

/* A group makes `depth` slices. With PAIR, `offset` is taken from each pixel first. */
VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void separable_fused(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                     VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, separable_taps taps,
                     int border, float border_value, int depth
#ifdef PAIR
                     ,
                     separable_taps second, float offset
#endif
)
{
    VXK_LOCAL float4 raw[LOADS * ITEMS / 4];
    VXK_LOCAL float4 along_x[HEIGHT * ROW_QUADS];
#ifdef PAIR
    VXK_LOCAL float4 second_x[HEIGHT * ROW_QUADS];
#else
    const float offset = 0;
#endif
    const int item = vxk_local_id(0), column = item % TILE_X, row = item / TILE_X * ROWS;
    const int x0 = vxk_group_id(0) * TILE_X, y0 = vxk_group_id(1) * TILE_Y;
    const int z0 = vxk_group_id(2) * depth, z_end = min(z0 + depth, dst_l.nz) + RZ;

    /* Every slice is read at the same offsets. Inner tiles skip the border rule, since a 2-D image
     * has only one slice to spread its cost over. */
    OFFSET offsets[LOADS];
    if (x0 >= RX && y0 >= RY && x0 + TILE_X + RX <= src_l.nx && y0 + TILE_Y + RY <= src_l.ny) {
        VXK_UNROLL
        for (int i = 0; i < LOADS; i++)
            offsets[i] = (y0 + LOAD_Y(i)) * (OFFSET)src_l.row + x0 + LOAD_X(i);
    } else {
        VXK_UNROLL
        for (int i = 0; i < LOADS; i++) {
            const int x = border_index(x0 + LOAD_X(i), src_l.nx, border);
            const int y = border_index(y0 + LOAD_Y(i), src_l.ny, border);
            offsets[i] = x < 0 || y < 0 ? -1 : y * (OFFSET)src_l.row + x;
        }
    }

    float fetched[LOADS];
    float sums[ROWS][2 * RZ + 1] = {{0}}; /* Sum k has had taps 0 to k along z. */
    const int rows_inside = x0 + column < dst_l.nx ? dst_l.ny - y0 - row : 0;
    VXK_GLOBAL float *out = dst + vxk_row(dst_l, y0 + row, z0) + x0 + column;
    fetch_slice(fetched, src, src_l, offsets, z0 - RZ, border, border_value);

    for (int z = z0 - RZ; z < z_end; z++) {
        VXK_UNROLL
        for (int i = 0; i < LOADS; i++)
            ((VXK_LOCAL_POINTER float *)raw)[item + i * ITEMS] = fetched[i] - offset;
        VXK_BARRIER();
        /* The next slice arrives while this one is filtered. */
        if (z + 1 < z_end)
            fetch_slice(fetched, src, src_l, offsets, z + 1, border, border_value);

        /* Along x, the runs of all rows are shared out among the items. */
        for (int task = item; task < HEIGHT * (TILE_X / RUN); task += ITEMS) {
            const int y = task % HEIGHT, quad = task / HEIGHT * (RUN / 4);
            float values[4 * RUN_QUADS];
            read_run(values, raw + y * RAW_QUADS + quad);
            filter_run(along_x + y * ROW_QUADS + quad, values, taps.along[0], RX);
#ifdef PAIR
            filter_run(second_x + y * ROW_QUADS + quad, values, second.along[0], NX);
#endif
        }
        VXK_BARRIER();

        /* Along y and z, each item works on its own outputs. */
        const int top = row * 4 * ROW_QUADS + column;
        float values[ROWS];
        filter_column(values, (VXK_LOCAL_POINTER float *)along_x + top, taps.along[1], RY);
#ifdef PAIR
        float second_values[ROWS];
        filter_column(second_values, (VXK_LOCAL_POINTER float *)second_x + top, second.along[1],
                      NY);
#endif
        const bool complete = z - RZ >= z0; /* The oldest sum has had all its taps. */
        VXK_UNROLL
        for (int j = 0; j < ROWS; j++) {
            VXK_UNROLL
            for (int k = 2 * RZ; k > 0; k--)
                sums[j][k] = fma(taps.along[2][k], values[j], sums[j][k - 1]);
            sums[j][0] = taps.along[2][0] * values[j];
#ifdef PAIR
            VXK_UNROLL
            for (int k = 0; k <= 2 * NZ; k++)
                sums[j][k + RZ - NZ] =
                    fma(second.along[2][k], second_values[j], sums[j][k + RZ - NZ]);
#endif
            if (complete && j < rows_inside)
                out[j * dst_l.row] = sums[j][2 * RZ];
        }
        out += complete ? dst_l.slice : 0;
    }
}

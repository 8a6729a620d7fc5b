/* All three axes with one read and one write of the volume. A group owns a tile of x and y, and
 * walks along z. Each slice is filtered along x and y through local memory, then added to the
 * running sums, in registers, of the output slices that it touches.
 *
 * The radii come at run time. Slots beyond them are skipped, since a tap of 0 would spread a NaN.
 *
 * R               the greatest radius along x and y
 * RZ              the same along z: R, or below 8; 0 for single slices
 * TILE_X          the tile's width; each item makes ROWS outputs of one of its columns
 * PITCH           an integer type that spans the bytes of a row
 * FETCHES_LATE    1 if the widest filters have no registers for the next slice until x is done
 * ISOTROPIC       0, 2 or 4: so many radii down from R have a kernel for when all axes share them
 * ONLY_ISOTROPIC  1 if no others are served
 * PAIR            a second filter, with no radius larger, adds to the same sums
 *
 * NVRTC check: -DT=vxk_u16 -DR=6 -DRZ=6 -DTILE_X=32 -DROWS=4 -DVXK_RESIDENT=2 -DPITCH=uint -DFETCHES_LATE=0 -DISOTROPIC=4 -DONLY_ISOTROPIC=0 -DPAIR
 * NVRTC check: -DT=vxk_f64 -DR=12 -DRZ=0 -DTILE_X=32 -DROWS=6 -DVXK_RESIDENT=2 -DPITCH=ulong -DFETCHES_LATE=1 -DISOTROPIC=0 -DONLY_ISOTROPIC=0 */
#include "filter/by_radius.h"
#include "filter/separable.h"
#include "primitives/border.h"
#include "primitives/types.h"

#define ITEMS SEPARABLE_ITEMS
#define TILE_Y (ITEMS / TILE_X * ROWS)
/* The tile with its halo. */
#define HEIGHT (TILE_Y + 2 * R)
#define WIDTH (TILE_X + 2 * R)

#define RAW_QUADS SEPARABLE_RAW_QUADS(WIDTH)
#define ROW_QUADS SEPARABLE_ROW_QUADS(TILE_X)
#define TEAMS SEPARABLE_TEAMS(WIDTH)
#define LOADS SEPARABLE_LOADS(WIDTH, HEIGHT) /* A team takes every TEAMS-th row. */
#define LISTED_ROWS SEPARABLE_LISTED_ROWS(LOADS)

#define RUN SEPARABLE_FUSED_RUN
#define RUNS (TILE_X / RUN)               /* In a row. */
#define RUN_QUADS ((RUN + 2 * R + 3) / 4) /* The inputs of a run. */

#define USUAL_SHORTFALL ((RZ + 5) / 6) /* Of the second radius along z, at most. */

#define HAS_TAP(slot, radius) ((slot) < R ? R - (slot) <= (radius) : (slot)-R <= (radius))
#define EMPTY_SUM (-0.0f) /* Unlike +0, it leaves any first term as it is. */

/* To convert a pixel is to wait for it, so that is put off, unless it would take two registers. */
#if VXK_TRAIT(T, _BYTES) == 8
typedef float fetched_pixel;
#define AS_FETCHED(pixel) VXK_TO_FLOAT(T, pixel)
#else
typedef T fetched_pixel;
#define AS_FETCHED(pixel) (pixel)
#endif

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

/* RUN outputs along x. */
VXK_FN void filter_run(VXK_LOCAL_POINTER float4 *out, const float *values, const float *taps,
                       int radius)
{
    float sums[RUN];
    VXK_UNROLL
    for (int i = 0; i < RUN; i++)
        sums[i] = EMPTY_SUM;
    VXK_UNROLL
    for (int k = 0; k <= 2 * R; k++)
        if (HAS_TAP(k, radius)) {
            VXK_UNROLL
            for (int i = 0; i < RUN; i++)
                sums[i] = fma(taps[k], values[i + k], sums[i]);
        }
    out[0] = vxk_float4(sums[0], sums[1], sums[2], sums[3]);
    out[1] = vxk_float4(sums[4], sums[5], sums[6], sums[7]);
}

VXK_FN void read_and_filter_run(VXK_LOCAL_POINTER float4 *out, VXK_LOCAL_POINTER const float4 *in,
                                const float *taps, int radius)
{
    float values[4 * RUN_QUADS];
    read_run(values, in);
    filter_run(out, values, taps, radius);
}

/* An item's ROWS outputs along y, from the column of filtered rows that starts at `in`. */
VXK_FN void filter_column(float *out, VXK_LOCAL_POINTER const float *in, const float *taps,
                          int radius)
{
    float values[ROWS + 2 * R];
    VXK_UNROLL
    for (int j = 0; j < ROWS + 2 * R; j++)
        values[j] = in[j * 4 * ROW_QUADS];
    VXK_UNROLL
    for (int j = 0; j < ROWS; j++)
        out[j] = EMPTY_SUM;
    VXK_UNROLL
    for (int k = 0; k <= 2 * R; k++)
        if (HAS_TAP(k, radius)) {
            VXK_UNROLL
            for (int j = 0; j < ROWS; j++)
                out[j] = fma(taps[k], values[j + k], out[j]);
        }
}

/* Each sum takes its next tap along z, and moves up a slot. Those below the first stay empty.
 * With a `break`, NVIDIA's OpenCL would keep the loop and put the sums in memory. */
VXK_FN void advance_sums(float (*sums)[ROWS], const float *values, const float *taps, int radius)
{
    VXK_UNROLL
    for (int k = 2 * RZ; k >= 0; k--)
        if (k >= 2 * (RZ - radius)) {
            VXK_UNROLL
            for (int j = 0; j < ROWS; j++)
                sums[k][j] = fma(taps[k], values[j], k ? sums[k - 1][j] : EMPTY_SUM);
        }
}

/* Adds the second filter's taps, which have the same middle as the first's of `radius`. Its own is
 * `shortfall` less, and that is at most `most`. */
VXK_FN void add_to_sums(float (*sums)[ROWS], const float *values, const float *taps, int radius,
                        int shortfall, int most)
{
    VXK_UNROLL
    for (int k = 0; k <= 2 * RZ; k++) {
        const int from_end = min(2 * RZ - k, k - 2 * (RZ - radius));
        if (from_end >= most || (from_end >= 0 && from_end >= shortfall)) {
            VXK_UNROLL
            for (int j = 0; j < ROWS; j++)
                sums[k][j] = fma(taps[k], values[j], sums[k][j]);
        }
    }
}

VXK_FN void advance_both(float (*sums)[ROWS], const float *values, const float *taps,
                         const float *second_values, const float *second_taps, int shortfall,
                         int radius)
{
    advance_sums(sums, values, taps, radius);
    add_to_sums(sums, second_values, second_taps, radius, shortfall, USUAL_SHORTFALL);
}

/* The voxel that `i` reads. For a constant border any will do, as pad_column() replaces it. */
VXK_FN int index_to_read(int i, int n, int border)
{
    return max(border_index(i, n, border), 0);
}

/* This item's share of slice `z`: column `x` of the listed rows. */
VXK_FN void fetch_column(fetched_pixel *fetched, VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout l,
                         int x, VXK_LOCAL_POINTER const int *rows, int z)
{
    VXK_GLOBAL const char *top = (VXK_GLOBAL const char *)(src + vxk_row(l, 0, z) + x);
    const PITCH pitch = (PITCH)(l.row * sizeof(T));
    VXK_UNROLL
    for (int i = 0; i < LOADS; i++)
        fetched[i] = AS_FETCHED(*(VXK_GLOBAL const T *)(top + (ulong)(uint)rows[i] * pitch));
}

/* Puts `value` wherever this item's share, from voxel (x, y, z) on, lies outside the image. */
VXK_FN void pad_column(VXK_LOCAL_POINTER float *column, vxk_layout l, int x, int y, int z,
                       float value)
{
    const bool is_outside = (uint)x >= (uint)l.nx || (uint)z >= (uint)l.nz;
    if (!is_outside && y >= 0 && y + (LOADS - 1) * TEAMS < l.ny)
        return;
    VXK_UNROLL
    for (int i = 0; i < LOADS; i++)
        if (is_outside || (uint)(y + i * TEAMS) >= (uint)l.ny)
            column[i * TEAMS * 4 * RAW_QUADS] = value;
}

typedef struct tile_memory {
    float4 raw[LOADS * TEAMS * RAW_QUADS];
    float4 along_x[HEIGHT * ROW_QUADS];
#ifdef PAIR
    float4 second_x[HEIGHT * ROW_QUADS];
#endif
    int listed_rows[TEAMS * LISTED_ROWS];
} tile_memory;

VXK_FN int second_radius(const separable_taps *second, int axis, int isotropic)
{
    return isotropic ? SEPARABLE_USUAL_SECOND(isotropic) : second->radius[axis];
}

/* The work of a group. Unless it is 0, the constant `isotropic` is the radius along every axis, and
 * the second filter has the usual one. A slice's steps then overlap, with no branch between them.
 */
VXK_FN void filter_tile(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,
                        VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l,
                        const separable_taps *taps, const separable_taps *second, float offset,
                        int border, float border_value, int depth,
                        VXK_LOCAL_POINTER tile_memory *tile, int isotropic)
{
    const int rx = isotropic ? isotropic : taps->radius[0];
    const int ry = isotropic ? isotropic : taps->radius[1];
    const int rz = isotropic ? isotropic : RZ ? taps->radius[2] : 0;
    const bool fetches_late = FETCHES_LATE && (!isotropic || isotropic == R);
    const uint item = vxk_local_id(0);
    const int x0 = vxk_group_id(0) * TILE_X, y0 = vxk_group_id(1) * TILE_Y;
    const int z0 = vxk_group_id(2) * depth, z_end = min(z0 + depth, dst_l.nz) + rz;

    /* The border rule is worked out once for each row and column. Rows that the radius does not
     * reach repeat one that it does, which is cheaper than a branch. */
    if (item < TEAMS * LISTED_ROWS) {
        const int y = (int)(item % LISTED_ROWS * TEAMS + item / LISTED_ROWS) - R;
        tile->listed_rows[item] =
            index_to_read(y0 + clamp(y, -ry, TILE_Y + ry - 1), src_l.ny, border);
    }
    const int team = item / WIDTH, x = (int)(item % WIDTH) - R;
    const bool fetches = team < TEAMS && x >= -rx && x < TILE_X + rx;
    const int x_read = index_to_read(x0 + x, src_l.nx, border);
    VXK_LOCAL_POINTER const int *rows = tile->listed_rows + team * LISTED_ROWS;
    VXK_LOCAL_POINTER float *raw_column =
        (VXK_LOCAL_POINTER float *)(tile->raw + team * RAW_QUADS) + x + R;
    VXK_BARRIER();

    fetched_pixel fetched[LOADS];
    if (fetches)
        fetch_column(fetched, src, src_l, x_read, rows, index_to_read(z0 - rz, src_l.nz, border));

    float sums[2 * RZ + 1][ROWS];
    VXK_UNROLL
    for (int n = 0; n < (2 * RZ + 1) * ROWS; n++)
        sums[n / ROWS][n % ROWS] = EMPTY_SUM;
    const int column = item % TILE_X, row = item / TILE_X * ROWS;
    const int rows_inside = x0 + column < dst_l.nx ? dst_l.ny - y0 - row : 0;
    const PITCH dst_pitch = (PITCH)(dst_l.row * sizeof(float));
    VXK_GLOBAL float *out = dst + vxk_row(dst_l, y0 + row, z0) + x0 + column;

    for (int z = z0 - rz; z < z_end; z++) {
        if (fetches) {
            VXK_UNROLL
            for (int i = 0; i < LOADS; i++)
                raw_column[i * TEAMS * 4 * RAW_QUADS] = (float)fetched[i] - offset;
            if (border == BORDER_CONSTANT)
                pad_column(raw_column, src_l, x0 + x, y0 + team - R, z, border_value - offset);
        }
        /* The next slice arrives while this one is filtered. */
        if (!fetches_late && fetches && z + 1 < z_end)
            fetch_column(fetched, src, src_l, x_read, rows, index_to_read(z + 1, src_l.nz, border));
        VXK_BARRIER();

        /* Along x, the runs are shared out two rows at a time, which keeps them on separate banks.
         */
        _Pragma("unroll 1") for (uint first = 0; first < HEIGHT * RUNS; first += ITEMS)
        {
            const uint task = first + item;
            if (task >= (uint)(TILE_Y + 2 * ry) * RUNS)
                continue;
            const int y = R - ry + task / (2 * RUNS) * 2 + task % 2;
            const int quad = task / 2 % RUNS * (RUN / 4);
#ifdef PAIR
            float values[4 * RUN_QUADS];
            read_run(values, tile->raw + y * RAW_QUADS + quad);
            BY_FIRST_RADIUS(rx, filter_run, tile->along_x + y * ROW_QUADS + quad, values,
                            taps->along[0]);
            BY_SECOND_RADIUS(second_radius(second, 0, isotropic), filter_run,
                             tile->second_x + y * ROW_QUADS + quad, values, second->along[0]);
#else
            BY_FIRST_RADIUS(rx, read_and_filter_run, tile->along_x + y * ROW_QUADS + quad,
                            tile->raw + y * RAW_QUADS + quad, taps->along[0]);
#endif
        }
        if (fetches_late) {
            /* Or the old pixels would keep their registers, for the items that fetch nothing. */
            VXK_UNROLL
            for (int i = 0; i < LOADS; i++)
                fetched[i] = 0;
            if (fetches && z + 1 < z_end)
                fetch_column(fetched, src, src_l, x_read, rows,
                             index_to_read(z + 1, src_l.nz, border));
        }
        VXK_BARRIER();

        /* Along y and z, each item works on its own outputs. */
        const int top = row * 4 * ROW_QUADS + column;
        float values[ROWS];
        BY_FIRST_RADIUS(ry, filter_column, values, (VXK_LOCAL_POINTER float *)tile->along_x + top,
                        taps->along[1]);
#ifdef PAIR
        float second_values[ROWS];
        BY_SECOND_RADIUS(second_radius(second, 1, isotropic), filter_column, second_values,
                         (VXK_LOCAL_POINTER float *)tile->second_x + top, second->along[1]);
        const int shortfall = RZ ? max(rz - second_radius(second, 2, isotropic), 0) : 0;
        if (shortfall <= USUAL_SHORTFALL) {
            BY_RADIUS_Z(rz, advance_both, sums, values, taps->along[2], second_values,
                        second->along[2], shortfall);
        } else {
            advance_sums(sums, values, taps->along[2], rz);
            add_to_sums(sums, second_values, second->along[2], rz, shortfall, RZ);
        }
#else
        BY_RADIUS_Z(rz, advance_sums, sums, values, taps->along[2]);
#endif
        if (z - rz >= z0) { /* The oldest sums have had all their taps. */
            VXK_UNROLL
            for (int j = 0; j < ROWS; j++)
                if (j < rows_inside)
                    *(VXK_GLOBAL float *)((VXK_GLOBAL char *)out + (ulong)j * dst_pitch) =
                        sums[2 * RZ][j];
            out += dst_l.slice;
        }
    }
}

#ifdef PAIR
#define PAIR_PARAMETERS , separable_taps second, float offset
#define PAIR_ARGUMENTS &second, offset
#else
#define PAIR_PARAMETERS
#define PAIR_ARGUMENTS &taps, 0
#endif

/* A group makes `depth` slices. With PAIR, `offset` is taken from each pixel first. Each walk is a
 * kernel, since PoCL 7.1 crashes on one that chooses between them. */
#define WALK(name, isotropic)                                                                      \
    VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)                                                       \
    void name(VXK_GLOBAL float *VXK_RESTRICT dst, vxk_layout dst_l,                                \
              VXK_GLOBAL const T *VXK_RESTRICT src, vxk_layout src_l, separable_taps taps,         \
              int border, float border_value, int depth PAIR_PARAMETERS)                           \
    {                                                                                              \
        VXK_LOCAL tile_memory tile;                                                                \
        filter_tile(dst, dst_l, src, src_l, &taps, PAIR_ARGUMENTS, border, border_value, depth,    \
                    &tile, isotropic);                                                             \
    }

#if !ONLY_ISOTROPIC
WALK(separable_fused, 0)
#endif
#if ISOTROPIC >= 2
WALK(isotropic_widest, R)
WALK(isotropic_less_1, R - 1)
#endif
#if ISOTROPIC >= 4
WALK(isotropic_less_2, R - 2)
WALK(isotropic_less_3, R - 3)
#endif

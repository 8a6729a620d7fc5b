/* Fuses all views in one pass over the output. A group has a tile of it. For each view in turn it
 * stages the voxels that the tile needs, as floats and with the edges repeated, so that the inner
 * loop has no conversions or borders and a turned view costs no more than a straight one.
 * NVRTC check: -DOUT=vxk_u16 -DIN=vxk_u16 -DDEPTH=16 -DWEIGHTED=0 -DVXK_RESIDENT=3
 * NVRTC check: -DOUT=vxk_f32 -DIN=vxk_f32 -DDEPTH=1 -DWEIGHTED=1 */
#include "fusion/sample.h"
#include "primitives/compilers.h"

#if VXK_GPU
#define STAGE VXK_LOCAL_POINTER
#else
#define STAGE
#endif

/* How a tile meets one axis of a view. */
typedef struct crossing {
    long position; /* Of its first output, from the cell `first`. */
    int first;     /* The lowest cell that it taps. */
    int flags;
} crossing;

#define MISSES 1 /* It lies beyond a face. */
#define BLENDS 2 /* It comes near one. */

VXK_FN crossing cross_axis(view_pointer view, int a, int x, int y, int z)
{
    VXK_GLOBAL const fusion_axis *axis = &view->axes[a];
    const long position = position_of(&view->pixels, a, x, y, z);
    const int first = cell_of(position + axis->tile_low), last = first + axis->tile_cells - 1;
    const bool misses = (last <= axis->low_cell) | (first > axis->high_cell);
    const bool blends =
        (first - axis->ramp_cells <= axis->low_cell) | (last + axis->ramp_cells > axis->high_cell);
    const crossing c = {position - first * 0x100000000L, first, misses * MISSES | blends * BLENDS};
    return c;
}

VXK_FN int flags_of(const crossing m[3])
{
    return m[0].flags | m[1].flags | m[2].flags;
}

/* The staged voxel nearest below a position that counts from the tile's first cell. */
#define STAGED_TAP(i, j, k) stage[corner + (i) + (j)*row + (k)*slice]

VXK_FN float sample_staged(STAGE const float *stage, int row, int slice, long px, long py, long pz)
{
    const int corner = cell_of(px) + cell_of(py) * row + cell_of(pz) * slice;
    return TRILINEAR(STAGED_TAP, fraction_of(px), fraction_of(py), fraction_of(pz));
}

/* Of the output (i, j, k) of the tile. */
VXK_FN long staged_position(view_pointer view, const crossing m[3], int axis, int i, int j, int k)
{
    VXK_GLOBAL const long *row = view->pixels.map[axis];
    return m[axis].position + row[0] * (uint)i + row[1] * (uint)j + row[2] * (uint)k;
}

VXK_FN bool has_weights(view_pointer view)
{
    return WEIGHTED && view->weights.size[0];
}

/* Adds the view to output (x, y, z) without the stage. */
VXK_FN void add_unstaged(float *mean, float *total, view_pointer view, VXK_GLOBAL const IN *pixels,
                         VXK_GLOBAL const float *weights, int x, int y, int z)
{
    long p[3];
    float weight = 1;
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        p[a] = position_of(&view->pixels, a, x, y, z);
        weight *= blend_weight(faces_of(view, a, 0), p[a]);
    }
    if (has_weights(view))
        weight *= given_weight(view, weights, x, y, z);
    if (weight > 0) {
        const float value = sample_with_gaps(view, pixels, p[0], p[1], p[2]);
        if (value == value)
            add_to_mean(mean, total, value, weight);
    }
}

/* A mean is always finite, and is 0 where there is no data. */
VXK_FN OUT fused_pixel(float mean, float total, OUT fill, int *clamps)
{
#if VXK_TRAIT(OUT, _IS_REAL)
    const OUT pixel = VXK_FROM_REAL(OUT, mean);
#else
    const float whole = rint(mean);
    const float held = clamp(whole, (float)VXK_TRAIT(OUT, _LOW), (float)VXK_TRAIT(OUT, _HIGH));
    *clamps |= held != whole;
    /* The greatest integers of 32 bits are no floats. */
    const OUT pixel = sizeof(OUT) < 4 ? (OUT)(int)held : VXK_FROM_REAL(OUT, held);
#endif
    return total > 0 ? pixel : fill;
}

#define PARAMETERS                                                                                 \
    VXK_GLOBAL OUT *VXK_RESTRICT dst, vxk_layout dst_l, VXK_GLOBAL const IN *b0,                   \
        VXK_GLOBAL const IN *b1, VXK_GLOBAL const IN *b2, VXK_GLOBAL const IN *b3,                 \
        VXK_GLOBAL const IN *b4, VXK_GLOBAL const IN *b5, VXK_GLOBAL const IN *b6,                 \
        VXK_GLOBAL const IN *b7, VXK_GLOBAL const float *weights,                                  \
        VXK_GLOBAL const fusion_view *VXK_RESTRICT views, int view_count, OUT fill,                \
        VXK_GLOBAL int *clamped
#define BUFFER(n)                                                                                  \
    ((n) < 4 ? ((n) < 2 ? ((n) < 1 ? b0 : b1) : ((n) < 3 ? b2 : b3))                               \
             : ((n) < 6 ? ((n) < 5 ? b4 : b5) : ((n) < 7 ? b6 : b7)))

#if VXK_GPU
#include "fusion/fuse_gpu.h"
#else
#include "fusion/fuse_cpu.h"
#endif

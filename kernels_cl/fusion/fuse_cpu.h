/* The CPU form of fuse.cl. An item has a whole tile, and each of its rows is a vector. */

#define FUSION_RUN 8 /* Voxels that are staged as one vector. */
#define VECTORISED _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
/* 64-bit positions would otherwise halve the width. */
#define ONE_VECTOR                                                                                 \
    _Pragma("clang loop vectorize(assume_safety) vectorize_width(16) unroll(disable)")

/* With the staging inlined, PoCL 7.1 makes code that crashes on turned views. */
#if IS_POCL
#define STAGING_FN static __attribute__((noinline))
#else
#define STAGING_FN VXK_FN
#endif

/* Returns whether all that it staged is data. */
STAGING_FN bool stage_view(float *stage, view_pointer view, VXK_GLOBAL const IN *pixels,
                           const crossing m[3])
{
    piece_pointer piece = &view->pixels;
    const int width = view->axes[0].tile_cells, first = m[0].first, last = piece->size[0] - 1;
    const float gain = view->gain, offset = view->offset;
    int gaps = 0;
    for (int k = 0; k < view->axes[2].tile_cells; k++)
        for (int j = 0; j < view->axes[1].tile_cells; j++) {
            VXK_GLOBAL const IN *from = pixels + piece->offset +
                                        clamp(m[1].first + j, 0, piece->size[1] - 1) * piece->row +
                                        clamp(m[2].first + k, 0, piece->size[2] - 1) * piece->slice;
            float *to = stage + j * view->axes[1].pitch + k * view->axes[2].pitch;
            if (first >= 0 && first + width - 1 <= last && width >= FUSION_RUN) {
                /* Whole vectors; the last overlaps the one before. */
                for (int i = 0; i < width; i += FUSION_RUN) {
                    const int start = min(i, width - FUSION_RUN);
                    VECTORISED
                    for (int n = 0; n < FUSION_RUN; n++) {
                        const float value =
                            fma(VXK_TO_FLOAT(IN, (from + first + start)[n]), gain, offset);
                        gaps |= VXK_TRAIT(IN, _IS_REAL) && !is_data(value);
                        (to + start)[n] = value;
                    }
                }
                continue;
            }
            for (int i = 0; i < width; i++) {
                to[i] = corrected(view, from[clamp(first + i, 0, last)]);
                gaps |= !is_data(to[i]);
            }
        }
    return !gaps;
}

/* Row (j, k) of the tile at (x, y, z). */
VXK_FN void add_staged_row(float *mean, float *total, const float *stage, view_pointer view,
                           VXK_GLOBAL const float *weights, const crossing m[3], int j, int k,
                           int x, int y, int z)
{
    const int row = view->axes[1].pitch, slice = view->axes[2].pitch;
    long p[3], step[3];
    float weight[FUSION_TILE];
    for (int i = 0; i < FUSION_TILE; i++)
        weight[i] = 1;
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        p[a] = staged_position(view, m, a, 0, j, k);
        step[a] = view->pixels.map[a][0];
        if (m[a].flags & BLENDS) {
            const faces f = faces_of(view, a, m[a].first);
            ONE_VECTOR
            for (int i = 0; i < FUSION_TILE; i++)
                weight[i] *= blend_weight(f, p[a] + i * step[a]);
        }
    }
    if (has_weights(view)) {
        ONE_VECTOR
        for (int i = 0; i < FUSION_TILE; i++)
            weight[i] *= given_weight(view, weights, x + i, y + j, z + k);
    }
    ONE_VECTOR
    for (int i = 0; i < FUSION_TILE; i++) {
        const float value = sample_staged(stage, row, slice, p[0] + i * step[0], p[1] + i * step[1],
                                          p[2] + i * step[2]);
        float new_mean = mean[i], new_total = total[i];
        add_to_mean(&new_mean, &new_total, value, weight[i]);
        mean[i] = weight[i] > 0 ? new_mean : mean[i];
        total[i] = new_total;
    }
}

VXK_KERNEL void fuse(PARAMETERS)
{
    float stage[FUSION_STAGE_FLOATS];
    float mean[DEPTH][FUSION_TILE][FUSION_TILE], total[DEPTH][FUSION_TILE][FUSION_TILE];
    const int x = vxk_group_id(0) * FUSION_TILE, y = vxk_group_id(1) * FUSION_TILE;
    const int z = vxk_group_id(2) * DEPTH;
    const int width = min(dst_l.nx - x, FUSION_TILE), height = min(dst_l.ny - y, FUSION_TILE);
    const int depth = min(dst_l.nz - z, DEPTH);
#define FOR_TILE_ROWS(j, k)                                                                        \
    for (int k = 0; k < depth; k++)                                                                \
        for (int j = 0; j < height; j++)
    FOR_TILE_ROWS(j, k)
    {
        for (int i = 0; i < FUSION_TILE; i++)
            mean[k][j][i] = total[k][j][i] = 0;
    }

    for (int v = 0; v < view_count; v++) {
        view_pointer view = views + v;
        VXK_GLOBAL const IN *pixels = BUFFER(view->pixels.buffer);
        const crossing m[3] = {cross_axis(view, 0, x, y, z), cross_axis(view, 1, x, y, z),
                               cross_axis(view, 2, x, y, z)};
        if (flags_of(m) & MISSES)
            continue;
        const bool staged = view->fits_stage && stage_view(stage, view, pixels, m);
        FOR_TILE_ROWS(j, k)
        {
            if (staged)
                add_staged_row(mean[k][j], total[k][j], stage, view, weights, m, j, k, x, y, z);
            for (int i = 0; !staged && i < width; i++)
                add_unstaged(&mean[k][j][i], &total[k][j][i], view, pixels, weights, x + i, y + j,
                             z + k);
        }
    }

    int clamps = 0;
    FOR_TILE_ROWS(j, k)
    {
        VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y + j, z + k) + x;
        for (int i = 0; i < width; i++)
            out[i] = fused_pixel(mean[k][j][i], total[k][j][i], fill, &clamps);
    }
    if (clamps)
        atomic_or(clamped, 1);
}

/* The GPU form of fuse.cl. An item has a column of the tile along z, in registers. */

/* Unrolling keeps a column in registers. PoCL gains nothing by it, and compiles for seconds. */
#if IS_POCL
#define ALONG_COLUMN _Pragma("unroll 1")
#else
#define ALONG_COLUMN VXK_UNROLL
#endif

#ifndef LOADS_IN_FLIGHT
#define LOADS_IN_FLIGHT 4
#endif

/* A step in bytes makes the address one instruction. */
VXK_FN IN load_voxel(VXK_GLOBAL const char *from, uint step, int z)
{
    return *(VXK_GLOBAL const IN *)(from + (ulong)(uint)z * step);
}

/* Returns whether the pixel is data. */
VXK_FN bool stage_voxel(STAGE float *to, IN pixel, float gain, float offset)
{
    const float value = fma(VXK_TO_FLOAT(IN, pixel), gain, offset);
    *to = value;
    return !VXK_TRAIT(IN, _IS_REAL) || is_data(value);
}

/* An item takes places in the box's plane, and walks along z from each. Returns whether all that it
 * staged is data. */
VXK_FN bool stage_view(STAGE float *stage, view_pointer view, VXK_GLOBAL const IN *pixels,
                       const crossing m[3])
{
    piece_pointer piece = &view->pixels;
    const int width = view->axes[0].tile_cells, places = width * view->axes[1].tile_cells;
    const int depth = view->axes[2].tile_cells, slice = view->axes[2].pitch;
    const int first_z = m[2].first, last_z = piece->size[2] - 1;
    const bool has_whole_runs =
        first_z >= 0 && first_z + depth - 1 <= last_z && depth >= LOADS_IN_FLIGHT;
    const uint slice_bytes = (uint)piece->slice * (uint)sizeof(IN);
    const float gain = view->gain, offset = view->offset;
    bool complete = true;
#pragma unroll 1
    for (int place = vxk_local_id(0); place < places; place += FUSION_ITEMS) {
        const int j = place * view->row_reciprocal >> 20, i = place - j * width;
        const uint x = (uint)clamp(m[0].first + i, 0, piece->size[0] - 1);
        const uint y = (uint)clamp(m[1].first + j, 0, piece->size[1] - 1);
        VXK_GLOBAL const char *column =
            (VXK_GLOBAL const char *)(pixels + piece->offset + (y * (uint)piece->row + x));
        STAGE float *to = stage + i + j * view->axes[1].pitch;
#pragma unroll 1
        for (int k = 0; k < depth && has_whole_runs; k += LOADS_IN_FLIGHT) {
            const int start = min(k, depth - LOADS_IN_FLIGHT); /* The last run overlaps. */
            VXK_GLOBAL const char *from = column + (ulong)(uint)(first_z + start) * slice_bytes;
            IN loaded[LOADS_IN_FLIGHT];
            VXK_UNROLL
            for (int n = 0; n < LOADS_IN_FLIGHT; n++)
                loaded[n] = load_voxel(from, slice_bytes, n);
            VXK_UNROLL
            for (int n = 0; n < LOADS_IN_FLIGHT; n++)
                complete &= stage_voxel(to + (start + n) * slice, loaded[n], gain, offset);
        }
#pragma unroll 1
        for (int k = 0; k < depth && !has_whole_runs; k++) {
            const IN pixel = load_voxel(column, slice_bytes, clamp(first_z + k, 0, last_z));
            complete &= stage_voxel(to + k * slice, pixel, gain, offset);
        }
    }
    return complete;
}

VXK_FN void add_staged(float mean[DEPTH], float total[DEPTH], STAGE const float *stage,
                       view_pointer view, VXK_GLOBAL const float *weights, const crossing m[3],
                       int x, int y, int z)
{
    const int row = view->axes[1].pitch, slice = view->axes[2].pitch;
    long p[3], step[3];
    VXK_UNROLL
    for (int a = 0; a < 3; a++) {
        p[a] = staged_position(view, m, a, (uint)x % FUSION_TILE, (uint)y % FUSION_TILE, 0);
        step[a] = view->pixels.map[a][2];
    }
    if (!(flags_of(m) & BLENDS) && !has_weights(view)) {
        ALONG_COLUMN
        for (int k = 0; k < DEPTH; k++) {
            add_to_mean(&mean[k], &total[k], sample_staged(stage, row, slice, p[0], p[1], p[2]), 1);
            VXK_UNROLL
            for (int a = 0; a < 3; a++)
                p[a] += step[a];
        }
        return;
    }
    faces f[3];
    VXK_UNROLL
    for (int a = 0; a < 3; a++)
        f[a] = faces_of(view, a, m[a].first);
    ALONG_COLUMN
    for (int k = 0; k < DEPTH; k++) {
        const float value = sample_staged(stage, row, slice, p[0], p[1], p[2]);
        float weight = 1;
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            if (m[a].flags & BLENDS)
                weight *= blend_weight(f[a], p[a]);
            p[a] += step[a];
        }
        if (has_weights(view))
            weight *= given_weight(view, weights, x, y, z + k);
        if (weight > 0)
            add_to_mean(&mean[k], &total[k], value, weight);
    }
}

/* Registers have no run-time index. So that this rare path's long code need not be unrolled, the
 * column rotates through its first place. */
VXK_FN void add_column_unstaged(float mean[DEPTH], float total[DEPTH], view_pointer view,
                                VXK_GLOBAL const IN *pixels, VXK_GLOBAL const float *weights, int x,
                                int y, int z)
{
#pragma unroll 1
    for (int k = 0; k < DEPTH; k++) {
        float first_mean = mean[0], first_total = total[0];
        add_unstaged(&first_mean, &first_total, view, pixels, weights, x, y, z + k);
        ALONG_COLUMN
        for (int n = 1; n < DEPTH; n++) {
            mean[n - 1] = mean[n];
            total[n - 1] = total[n];
        }
        mean[DEPTH - 1] = first_mean;
        total[DEPTH - 1] = first_total;
    }
}

VXK_KERNEL_SIZED(FUSION_ITEMS, 1, VXK_RESIDENT) void fuse(PARAMETERS)
{
    VXK_LOCAL float stage[FUSION_STAGE_FLOATS];
    VXK_LOCAL crossing crossings[FUSION_BATCH][3];
    VXK_LOCAL int last_with_gaps; /* The number of a view. */
    const int tile_x = vxk_group_id(0) * FUSION_TILE, tile_y = vxk_group_id(1) * FUSION_TILE;
    const int x = tile_x + vxk_local_id(0) % FUSION_TILE;
    const int y = tile_y + vxk_local_id(0) / FUSION_TILE;
    const int z = vxk_group_id(2) * DEPTH;
    float mean[DEPTH], total[DEPTH];
    ALONG_COLUMN
    for (int k = 0; k < DEPTH; k++)
        mean[k] = total[k] = 0;
    if (vxk_local_id(0) == 0)
        last_with_gaps = -1;

#pragma unroll 1
    for (int v = 0; v < view_count; v++) {
        const int item = vxk_local_id(0), in_batch = v % FUSION_BATCH;
        if (in_batch == 0 && item < 3 * min(view_count - v, FUSION_BATCH))
            crossings[item / 3][item % 3] =
                cross_axis(views + v + item / 3, item % 3, tile_x, tile_y, z);
        VXK_BARRIER();
        crossing m[3];
        VXK_UNROLL
        for (int a = 0; a < 3; a++) {
            VXK_LOCAL_POINTER const READ_ONCE crossing *shared = &crossings[in_batch][a];
            m[a].position = shared->position;
            m[a].first = shared->first;
            m[a].flags = shared->flags;
        }
        view_pointer view = views + v;
        VXK_GLOBAL const IN *pixels = BUFFER(view->pixels.buffer);
        const bool touches = !(flags_of(m) & MISSES), stages = touches && view->fits_stage;
        if (stages && !stage_view(stage, view, pixels, m))
            atomic_max(&last_with_gaps, v);
        VXK_BARRIER();
        if (stages && last_with_gaps != v)
            add_staged(mean, total, stage, view, weights, m, x, y, z);
        else if (touches)
            add_column_unstaged(mean, total, view, pixels, weights, x, y, z);
    }

    if (x < dst_l.nx && y < dst_l.ny) {
        VXK_GLOBAL OUT *out = dst + vxk_row(dst_l, y, z) + x;
        int clamps = 0;
        ALONG_COLUMN
        for (int k = 0; k < DEPTH; k++, out += dst_l.slice) {
            int clamps_this = 0;
            const OUT pixel = fused_pixel(mean[k], total[k], fill, &clamps_this);
            if (k < dst_l.nz - z) {
                *out = pixel;
                clamps |= clamps_this;
            }
        }
        if (clamps)
            atomic_or(clamped, 1);
    }
}

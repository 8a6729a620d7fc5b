/* One pass of a radix sort, which orders the pixels by one byte of their keys and keeps the order
 * of the rest. Groups count the digits of a span of tiles each, and then move one tile each: those
 * that run together thus write side by side, which is far faster than each to places of its own.
 * Both tables have a row of SORT_DIGITS counts: `counts` for each span, and one more for the
 * totals; `in_span` for each tile, of the pixels that come before it in its span. A GPU's tile has
 * EACH pixels for each item.
 * NVRTC check: -DT=vxk_f32 -DINDICES=0 -DEACH=26
 * NVRTC check: -DT=vxk_f64 -DINDICES=1 -DEACH=10
 * NVRTC check: -DT=vxk_i8 -DINDICES=1 -DEACH=15 */
#include "sort/spans.h"

VXK_FN uint digit_of(T pixel, int shift, int descending)
{
    const pixel_key key = is_nan(pixel) ? KEY_MOST : key_of(pixel) ^ -(pixel_key)descending;
    return (uint)((key_distance)(key ^ KEY_LEAST) >> shift) % SORT_DIGITS;
}

VXK_FN int length_of_tile(int tile, radix_pass pass)
{
    return (int)min(pass.count - (long)tile * pass.tile, (long)pass.tile);
}

#define FOR_TILE(k)                                                                                \
    VXK_UNROLL                                                                                     \
    for (int k = 0; k < EACH; k++)

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void count_digits(VXK_GLOBAL uint *counts, VXK_GLOBAL uint *in_span,
                  VXK_GLOBAL const T *VXK_RESTRICT src, radix_pass pass)
{
    VXK_LOCAL uint tally[SORT_DIGITS];
    const int item = vxk_local_id(0), first_tile = vxk_group_id(0) * pass.tiles_per_span;
    for (int digit = item; digit < SORT_DIGITS; digit += ITEMS)
        tally[digit] = 0;
    for (int tile = first_tile; tile < min(first_tile + pass.tiles_per_span, pass.tiles); tile++) {
        VXK_GLOBAL const T *in = src + (long)tile * pass.tile;
        const int length = length_of_tile(tile, pass);
        for (int digit = item; digit < SORT_DIGITS; digit += ITEMS)
            in_span[(long)tile * SORT_DIGITS + digit] = tally[digit];
#if VXK_GPU
        T pixels[EACH]; /* All loads are under way before the first is counted. */
        FOR_TILE (k)
            pixels[k] = in[min(item + k * ITEMS, length - 1)];
        VXK_BARRIER();
        FOR_TILE (k)
            if (k * ITEMS < length - item)
                atomic_inc(&tally[digit_of(pixels[k], pass.shift, pass.descending)]);
        VXK_BARRIER();
#else
        for (int i = 0; i < length; i++)
            tally[digit_of(in[i], pass.shift, pass.descending)]++;
#endif
    }
    for (int digit = item; digit < SORT_DIGITS; digit += ITEMS)
        counts[vxk_group_id(0) * SORT_DIGITS + digit] = tally[digit];
}

/* A group for each column. Counts become the sums of those before, and the last row their total. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void accumulate_counts(VXK_GLOBAL uint *counts, int groups)
{
    VXK_GLOBAL uint *column = counts + vxk_group_id(0);
    const int width = vxk_group_count(0);
    const int share = (groups + ITEMS - 1) / ITEMS, first = vxk_local_id(0) * share;
    const int end = min(first + share, groups);
    uint own = 0, before = 0;
    for (int i = first; i < end; i++)
        own += column[i * width];
    uint total = own;
#if VXK_GPU
    VXK_LOCAL uint shared[SCAN_WORDS];
    before = sum_before(own, shared, &total);
#endif
    for (int i = first; i < end; i++) {
        const uint here = column[i * width];
        column[i * width] = before;
        before += here;
    }
    if (vxk_local_id(0) == 0)
        column[groups * width] = total;
}

/* Either output may be NULL. Without `src_indices`, the pixels are where they started. No pixel
 * sorts after `last`, which fills up a GPU's last tile. */
#define SCATTER_PARAMETERS                                                                         \
    VXK_GLOBAL T *VXK_RESTRICT dst, VXK_GLOBAL uint *VXK_RESTRICT dst_indices,                     \
        VXK_GLOBAL const T *VXK_RESTRICT src, VXK_GLOBAL const uint *VXK_RESTRICT src_indices,     \
        VXK_GLOBAL const uint *VXK_RESTRICT counts, VXK_GLOBAL const uint *VXK_RESTRICT in_span,   \
        radix_pass pass, T last
#define TOTAL_OF(digit) counts[pass.spans * SORT_DIGITS + (digit)]
#define BEFORE_TILE(digit)                                                                         \
    (counts[vxk_group_id(0) / pass.tiles_per_span * SORT_DIGITS + (digit)] +                       \
     in_span[(long)vxk_group_id(0) * SORT_DIGITS + (digit)])

#if VXK_GPU
#define TILE (EACH * ITEMS)

/* Pixels, and then indices, are put in order in local memory, so that neighbouring items both read
 * and write neighbouring addresses. */
typedef struct tile_memory {
    union {
        uint votes[WARPS][SORT_DIGITS];
        T pixels[TILE];
        uint indices[TILE];
    } stage;
    ushort tallies[WARPS][SORT_DIGITS]; /* Then where each warp's pixels of a digit start. */
    uint base[SORT_DIGITS];             /* Where place 0 of the tile would go, for each digit. */
    uint scan[SCAN_WORDS];
} tile_memory;

/* Each item turns the tallies of one digit into starts. The tile's first such pixel goes to `next`.
 */
GROUP_FN void find_starts(VXK_LOCAL_POINTER READ_ONCE tile_memory *tile, uint next)
{
    const int digit = vxk_local_id(0);
    uint sum = 0, all;
    VXK_UNROLL
    for (int warp = 0; warp < WARPS; warp++)
        sum += tile->tallies[warp][digit];
    uint start = sum_before(sum, tile->scan, &all);
    tile->base[digit] = next - start;
    VXK_UNROLL
    for (int warp = 0; warp < WARPS; warp++) {
        const uint tally = tile->tallies[warp][digit];
        tile->tallies[warp][digit] = (ushort)start;
        start += tally;
    }
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void scatter_digits(SCATTER_PARAMETERS)
{
    VXK_LOCAL READ_ONCE tile_memory tile;
    const int item = vxk_local_id(0), warp = item / LANES;
    const int length = length_of_tile(vxk_group_id(0), pass);
    const int own = warp * LANES * EACH + item % LANES; /* A warp reads one stretch of the tile. */
    const uint first = (uint)vxk_group_id(0) * TILE + own;
    T pixels[EACH];
    uint places[EACH], targets[EACH], all;
    FOR_TILE (k)
        pixels[k] = k * LANES < length - own ? (src + first)[k * LANES] : last;
    VXK_UNROLL
    for (int digit = 0; digit < SORT_DIGITS; digit += LANES) {
        tile.tallies[warp][digit + item % LANES] = 0;
        if (!BALLOTS)
            tile.stage.votes[warp][digit + item % LANES] = 0;
    }
    const uint before = BEFORE_TILE(item), lesser = sum_before(TOTAL_OF(item), tile.scan, &all);

    FOR_TILE (k) { /* For now, a place holds the digit, and above it the rank in the warp. */
        const uint digit = digit_of(pixels[k], pass.shift, pass.descending);
        const uint rank = count_in_order(digit, tile.tallies[warp], tile.stage.votes[warp]);
        places[k] = digit | rank << 16;
    }
    VXK_BARRIER();
    find_starts(&tile, lesser + before);
    VXK_BARRIER();
    FOR_TILE (k) {
        places[k] = tile.tallies[warp][places[k] & 0xffff] + (places[k] >> 16);
        tile.stage.pixels[places[k]] = pixels[k];
    }
    VXK_BARRIER();

    FOR_TILE (k) {
        pixels[k] = tile.stage.pixels[item + k * ITEMS];
        targets[k] = tile.base[digit_of(pixels[k], pass.shift, pass.descending)] + item + k * ITEMS;
    }
    if (dst && length == TILE) { /* Without a branch for each, the stores overlap. */
        FOR_TILE (k)
            dst[targets[k]] = pixels[k];
    } else if (dst) {
        FOR_TILE (k)
            if (k * ITEMS < length - item)
                dst[targets[k]] = pixels[k];
    }
#if INDICES
    uint indices[EACH];
    FOR_TILE (k) {
        const bool has_moved = src_indices && k * LANES < length - own;
        indices[k] = has_moved ? (src_indices + first)[k * LANES] : first + k * LANES;
    }
    VXK_BARRIER();
    FOR_TILE (k)
        tile.stage.indices[places[k]] = indices[k];
    VXK_BARRIER();
    FOR_TILE (k)
        if (k * ITEMS < length - item)
            dst_indices[targets[k]] = tile.stage.indices[item + k * ITEMS];
#endif
}
#else
VXK_KERNEL_SIZED(1, 1, 1)
void scatter_digits(SCATTER_PARAMETERS)
{
    uint next[SORT_DIGITS], lesser = 0;
    for (int digit = 0; digit < SORT_DIGITS; digit++) {
        next[digit] = lesser + BEFORE_TILE(digit);
        lesser += TOTAL_OF(digit);
    }
    const long first = (long)vxk_group_id(0) * pass.tile;
    const long end = first + length_of_tile(vxk_group_id(0), pass);
    for (long i = first; i < end; i++) {
        const uint to = next[digit_of(src[i], pass.shift, pass.descending)]++;
        if (dst)
            dst[to] = src[i];
        if (dst_indices)
            dst_indices[to] = src_indices ? src_indices[i] : (uint)i;
    }
}
#endif

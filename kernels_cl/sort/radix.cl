/* One pass of a radix sort, which orders the pixels by one byte of their keys and keeps the order
 * of the rest. `counts` has a row for each digit, with a column for each group and one more.
 * NVRTC check: -DT=vxk_f32 -DINDICES=0
 * NVRTC check: -DT=vxk_f64 -DINDICES=1
 * NVRTC check: -DT=vxk_i8 -DINDICES=1 */
#include "sort/spans.h"

VXK_FN uint digit_of(T pixel, int shift, int descending)
{
    const pixel_key key = is_nan(pixel) ? KEY_MOST : key_of(pixel) ^ -(pixel_key)descending;
    return (uint)((key_distance)(key ^ KEY_LEAST) >> shift) % SORT_DIGITS;
}

VXK_FN long row_of_digit(int digit)
{
    return (long)digit * (vxk_group_count(0) + 1);
}

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void count_digits(VXK_GLOBAL uint *counts, VXK_GLOBAL const T *VXK_RESTRICT src, long count,
                  long span, int shift, int descending)
{
    VXK_LOCAL uint tally[SORT_DIGITS];
    const int item = vxk_local_id(0), length = (int)(span_end(span, count) - span_start(span));
    for (int digit = item; digit < SORT_DIGITS; digit += ITEMS)
        tally[digit] = 0;
    src += span_start(span);
#if VXK_GPU
    VXK_BARRIER();
    for (int first = item; first < length; first += SORT_TILE) {
        T pixels[SORT_EACH]; /* All loads are under way before the first is counted. */
        VXK_UNROLL
        for (int k = 0; k < SORT_EACH; k++)
            pixels[k] = src[min(first + k * ITEMS, length - 1)];
        VXK_UNROLL
        for (int k = 0; k < SORT_EACH; k++)
            if (first + k * ITEMS < length)
                atomic_inc(&tally[digit_of(pixels[k], shift, descending)]);
    }
    VXK_BARRIER();
#else
    for (int i = 0; i < length; i++)
        tally[digit_of(src[i], shift, descending)]++;
#endif
    for (int digit = item; digit < SORT_DIGITS; digit += ITEMS)
        counts[row_of_digit(digit) + vxk_group_id(0)] = tally[digit];
}

/* A group for each row. Counts become the sums of those before, and the last column their total. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void accumulate_counts(VXK_GLOBAL uint *counts, int groups)
{
    VXK_GLOBAL uint *row = counts + (long)vxk_group_id(0) * (groups + 1);
    const int share = (groups + ITEMS - 1) / ITEMS, first = vxk_local_id(0) * share;
    const int end = min(first + share, groups);
    uint own = 0, before = 0;
    for (int i = first; i < end; i++)
        own += row[i];
    uint total = own;
#if VXK_GPU
    VXK_LOCAL uint shared[SCAN_WORDS];
    before = sum_before(own, shared, &total);
#endif
    for (int i = first; i < end; i++) {
        const uint here = row[i];
        row[i] = before;
        before += here;
    }
    if (vxk_local_id(0) == 0)
        row[groups] = total;
}

#if VXK_GPU
#if IS_POCL
#define EACH 2 /* It takes half a second to compile the barriers of each. */
#else
#define EACH (PIXEL_BITS == 64 ? 10 : SORT_EACH)
#endif
#define RESIDENT 3
#define TILE (EACH * ITEMS)
#define FOR_TILE(k)                                                                                \
    VXK_UNROLL                                                                                     \
    for (int k = 0; k < EACH; k++)

/* Pixels, and then indices, are put in order in local memory, so that neighbouring items both read
 * and write neighbouring addresses. */
typedef struct tile_memory {
    union {
        uint votes[WARPS][SORT_DIGITS];
        T pixels[TILE];
        uint indices[TILE];
    } stage;
    uint tallies[WARPS][SORT_DIGITS]; /* Then where each warp's pixels of a digit start. */
    uint base[SORT_DIGITS];           /* Where place 0 of the tile would go, for each digit. */
    uint scan[SCAN_WORDS];
} tile_memory;

/* Each item turns the tallies of one digit into starts. Returns where that digit goes on after
 * this tile, which puts it at `next`. */
GROUP_FN uint find_starts(VXK_LOCAL_POINTER READ_ONCE tile_memory *tile, uint next)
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
        tile->tallies[warp][digit] = start;
        start += tally;
    }
    return next + sum;
}

/* Either output may be NULL. Without `src_indices`, the pixels are where they started.
 * No pixel sorts after `last`, which fills up the last tile. */
VXK_KERNEL_SIZED(ITEMS, 1, RESIDENT)
void scatter_digits(VXK_GLOBAL T *VXK_RESTRICT dst, VXK_GLOBAL uint *VXK_RESTRICT dst_indices,
                    VXK_GLOBAL const T *VXK_RESTRICT src,
                    VXK_GLOBAL const uint *VXK_RESTRICT src_indices,
                    VXK_GLOBAL const uint *VXK_RESTRICT counts, long count, long span, int shift,
                    int descending, T last)
{
    VXK_LOCAL READ_ONCE tile_memory tile;
    const int item = vxk_local_id(0), warp = item / LANES;
    const int own = warp * LANES * EACH + item % LANES; /* A warp reads one stretch of the tile. */
    VXK_GLOBAL const uint *row = counts + row_of_digit(item);
    uint all;
    uint next = sum_before(row[vxk_group_count(0)], tile.scan, &all) + row[vxk_group_id(0)];
    const uint end = (uint)span_end(span, count);
    for (uint first = (uint)span_start(span); first < end; first += TILE) {
        const int length = (int)min(end - first, (uint)TILE);
        T pixels[EACH];
        uint places[EACH], targets[EACH];
        FOR_TILE (k)
            pixels[k] = k * LANES < length - own ? (src + first + own)[k * LANES] : last;
        for (int digit = item % LANES, i = 0; i < SORT_DIGITS / LANES; i++, digit += LANES) {
            tile.tallies[warp][digit] = 0;
            if (!BALLOTS)
                tile.stage.votes[warp][digit] = 0;
        }
        WARP_BARRIER();
        FOR_TILE (k) {
            const uint digit = digit_of(pixels[k], shift, descending);
            places[k] = digit | count_in_order(digit, tile.tallies[warp], tile.stage.votes[warp])
                                    << 16;
        }
        VXK_BARRIER();
        next = find_starts(&tile, next);
        VXK_BARRIER();
        FOR_TILE (k) {
            places[k] = tile.tallies[warp][places[k] & 0xffff] + (places[k] >> 16);
            tile.stage.pixels[places[k]] = pixels[k];
        }
        VXK_BARRIER();
        FOR_TILE (k) {
            pixels[k] = tile.stage.pixels[item + k * ITEMS];
            targets[k] = tile.base[digit_of(pixels[k], shift, descending)] + item + k * ITEMS;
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
        VXK_BARRIER();
        FOR_TILE (k) {
            const uint from = first + own + k * LANES;
            tile.stage.indices[places[k]] =
                src_indices && from < end ? (src_indices + first + own)[k * LANES] : from;
        }
        VXK_BARRIER();
        FOR_TILE (k)
            if (k * ITEMS < length - item)
                dst_indices[targets[k]] = tile.stage.indices[item + k * ITEMS];
#endif
        if (!BALLOTS)
            VXK_BARRIER();
    }
}
#else
VXK_KERNEL_SIZED(1, 1, 1)
void scatter_digits(VXK_GLOBAL T *VXK_RESTRICT dst, VXK_GLOBAL uint *VXK_RESTRICT dst_indices,
                    VXK_GLOBAL const T *VXK_RESTRICT src,
                    VXK_GLOBAL const uint *VXK_RESTRICT src_indices,
                    VXK_GLOBAL const uint *VXK_RESTRICT counts, long count, long span, int shift,
                    int descending, T last)
{
    uint next[SORT_DIGITS], lesser = 0;
    for (int digit = 0; digit < SORT_DIGITS; digit++) {
        next[digit] = lesser + counts[row_of_digit(digit) + vxk_group_id(0)];
        lesser += counts[row_of_digit(digit) + vxk_group_count(0)];
    }
    const long end = span_end(span, count);
    for (long i = span_start(span); i < end; i++) {
        const uint to = next[digit_of(src[i], shift, descending)]++;
        if (dst)
            dst[to] = src[i];
        if (dst_indices)
            dst_indices[to] = src_indices ? src_indices[i] : (uint)i;
    }
}
#endif

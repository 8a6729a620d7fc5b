/* One pass of a radix sort, which orders the pixels by one byte of their keys and keeps the order
 * of the rest. `counts` has a row for each digit, with a column for each group and one more.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_f64
 * NVRTC check: -DT=vxk_i8 */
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
/* A tile is sorted as tags, each a digit above the pixel's place in the tile. */
#define DIGIT_OF_TAG(tag) ((tag) >> 16)
#define PLACE_OF_TAG(tag) ((tag)&0xffff)

/* Word j of an item counts its tags with the nibble j in its low half, and j + 8 in its high half.
 * All items' words j come before all words j + 1. The gaps keep the banks apart. */
#define TALLY_WORDS 8
#define GAPPED(index) ((index) + (index) / 32)

/* A stable counting sort by the 4 bits from `shift` on. Barriers come first and last. */
VXK_FN void sort_by_nibble(VXK_LOCAL_POINTER uint *tags, VXK_LOCAL_POINTER uint *tallies,
                           VXK_LOCAL_POINTER uint *scan, int shift)
{
    const int item = vxk_local_id(0);
    uint own[SORT_EACH], words[TALLY_WORDS], sum = 0, total;
    ulong seen = 0; /* Sixteen counts of 4 bits. */
    VXK_BARRIER();
    VXK_UNROLL
    for (int k = 0; k < SORT_EACH; k++) {
        const uint tag = tags[item * SORT_EACH + k], at = 4 * (tag >> shift & 15);
        own[k] = tag | (uint)(seen >> at) << 28; /* With its rank among this item's. */
        seen += 1UL << at;
    }
    VXK_UNROLL
    for (int j = 0; j < TALLY_WORDS; j++)
        tallies[GAPPED(j * ITEMS + item)] =
            ((uint)seen >> 4 * j & 15) | ((uint)(seen >> 32) >> 4 * j & 15) << 16;
    VXK_BARRIER();
    VXK_UNROLL
    for (int j = 0; j < TALLY_WORDS; j++) {
        words[j] = sum;
        sum += tallies[GAPPED(item * TALLY_WORDS + j)];
    }
    uint before = sum_before(sum, scan, &total);
    before += total << 16; /* The high nibbles follow all the low ones. */
    VXK_UNROLL
    for (int j = 0; j < TALLY_WORDS; j++)
        tallies[GAPPED(item * TALLY_WORDS + j)] = before + words[j];
    VXK_BARRIER();
    VXK_UNROLL
    for (int k = 0; k < SORT_EACH; k++) {
        const uint nibble = own[k] >> shift & 15;
        const uint starts = tallies[GAPPED(nibble % TALLY_WORDS * ITEMS + item)];
        const uint start = nibble < TALLY_WORDS ? starts & 0xffff : starts >> 16;
        tags[start + (own[k] >> 28)] = own[k] & 0x0fffffff;
    }
    VXK_BARRIER();
}

/* Pixels and indices leave through local memory, so that neighbouring items both read and write
 * neighbouring addresses. Only doubles are too wide for that. */
#if PIXEL_BITS <= 32
#define STAGE(i, pixel) (((VXK_LOCAL_POINTER T *)tags)[i] = (pixel))
#define STAGED(i) ((VXK_LOCAL_POINTER T *)tags)[i]
#else
#define STAGE(i, pixel)
#define STAGED(i) in[i]
#endif

#define FOR_TILE(i, k) for (int i = item, k = 0; k < SORT_EACH; k++, i += ITEMS)

/* Either output may be NULL. Without `src_indices`, the pixels are where they started. */
VXK_KERNEL_SIZED(ITEMS, 1, 3)
void scatter_digits(VXK_GLOBAL T *VXK_RESTRICT dst, VXK_GLOBAL uint *VXK_RESTRICT dst_indices,
                    VXK_GLOBAL const T *VXK_RESTRICT src,
                    VXK_GLOBAL const uint *VXK_RESTRICT src_indices,
                    VXK_GLOBAL const uint *VXK_RESTRICT counts, long count, long span, int shift,
                    int descending)
{
    VXK_LOCAL uint tags[SORT_TILE], tallies[GAPPED(TALLY_WORDS * ITEMS)], scan[SCAN_WORDS];
    /* Where each digit starts and ends in the sorted tile, and where its place 0 would go. */
    VXK_LOCAL uint starts[SORT_DIGITS], ends[SORT_DIGITS], base[SORT_DIGITS];
    const int item = vxk_local_id(0);
    VXK_GLOBAL const uint *row = counts + row_of_digit(item);
    uint all;
    /* Each item keeps where the next pixel of one digit goes. */
    uint next = sum_before(row[vxk_group_count(0)], scan, &all) + row[vxk_group_id(0)];
    for (long first = span_start(span); first < span_end(span, count); first += SORT_TILE) {
        const int length = (int)min(count - first, (long)SORT_TILE);
        VXK_GLOBAL const T *in = src + first;
        starts[item] = ends[item] = 0;
        VXK_UNROLL
        FOR_TILE (i, k) {
            const uint digit = digit_of(in[min(i, length - 1)], shift, descending);
            tags[i] = (i < length ? digit : SORT_DIGITS - 1) << 16 | i; /* The excess stays last. */
        }
        for (int low = 16; low < 24; low += 4)
            sort_by_nibble(tags, tallies, scan, low);
        uint own[SORT_EACH];
        VXK_UNROLL
        FOR_TILE (i, k) {
            own[k] = tags[i];
            const uint digit = DIGIT_OF_TAG(own[k]), before = DIGIT_OF_TAG(tags[max(i - 1, 0)]);
            if (digit != before)
                starts[digit] = ends[before] = i;
        }
        if (item == ITEMS - 1)
            ends[DIGIT_OF_TAG(own[SORT_EACH - 1])] = SORT_TILE;
        VXK_BARRIER();
        base[item] = next - starts[item];
        next += ends[item] - starts[item];
        VXK_UNROLL
        FOR_TILE (i, k)
            STAGE(i, in[min(i, length - 1)]);
        VXK_BARRIER();
        VXK_UNROLL
        FOR_TILE (i, k)
            if (dst && i < length)
                dst[base[DIGIT_OF_TAG(own[k])] + i] = STAGED(PLACE_OF_TAG(own[k]));
        VXK_BARRIER();
        if (dst_indices) {
            VXK_UNROLL
            FOR_TILE (i, k)
                tags[i] = src_indices ? (src_indices + first)[min(i, length - 1)] : (uint)first + i;
        }
        VXK_BARRIER();
        if (dst_indices) {
            VXK_UNROLL
            FOR_TILE (i, k)
                if (i < length)
                    dst_indices[base[DIGIT_OF_TAG(own[k])] + i] = tags[PLACE_OF_TAG(own[k])];
        }
        VXK_BARRIER();
    }
}
#else
VXK_KERNEL_SIZED(1, 1, 1)
void scatter_digits(VXK_GLOBAL T *VXK_RESTRICT dst, VXK_GLOBAL uint *VXK_RESTRICT dst_indices,
                    VXK_GLOBAL const T *VXK_RESTRICT src,
                    VXK_GLOBAL const uint *VXK_RESTRICT src_indices,
                    VXK_GLOBAL const uint *VXK_RESTRICT counts, long count, long span, int shift,
                    int descending)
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

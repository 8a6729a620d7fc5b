/* Counts pixels between edges. Float arithmetic finds a pixel's bin; only if that lands too near an
 * edge to be trusted is the edge looked up. Groups along y take LOCAL_BINS bins each.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_u16 -DMASK=vxk_u8
 * NVRTC check: -DT=vxk_f64 */
#include "reduce/bins.h"

struct bin_rule {
    bin_scale scale;
    VXK_GLOBAL const long *edges; /* The least key of each of this group's bins. */
    pixel_key least, greatest;    /* The keys that its bins span. */
    int first_bin, bin_count;
};

/* Below NO_BIN, the result tells the nearest edge. */
VXK_FN int bin_of(const bin_rule *rule, T pixel)
{
    const pixel_key key = key_of(pixel);
    const float exact = (VXK_TO_FLOAT(T, pixel) - rule->scale.low) * rule->scale.bins_per_unit;
    /* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
    const float rounded = exact + 0x1.8p23f, offset = exact - (rounded - 0x1.8p23f);
    const int edge = (as_int(rounded) & (2 * MOST_BINS - 1)) - rule->first_bin;
    const bool is_clear = offset > rule->scale.doubt || offset < -rule->scale.doubt;
    const int clear_bin = VXK_LESSER(edge - (offset < 0), rule->bin_count - 1);
    const int bin = is_clear ? clear_bin : NO_BIN - 1 - VXK_GREATER(edge, 0);
    return key >= rule->least && key <= rule->greatest ? bin : NO_BIN;
}

VXK_FN int settled_bin(const bin_rule *rule, T pixel, int unsettled)
{
    const long key = key_of(pixel);
    const int edge = NO_BIN - 1 - unsettled;
    int first = 0, last = rule->bin_count - 1;
    if (rule->scale.doubt < 0.5f) { /* Else floats cannot even tell the nearest edge. */
        first = max(edge - 1, first);
        last = min(edge, last);
    }
    while (first < last) {
        const int middle = (first + last + 1) / 2;
        if (key < rule->edges[middle])
            last = middle - 1;
        else
            first = middle;
    }
    return first;
}

/* `edges` ends with the key that follows the last bin's. */
VXK_KERNEL_SIZED(ITEMS, 1, 1)
void count_histogram(SOURCE_PARAMETERS, VXK_GLOBAL long *totals,
                     VXK_GLOBAL const long *VXK_RESTRICT edges, int bins, bin_scale scale)
{
    VXK_LOCAL uint counts[LOCAL_BINS];
    const int first = vxk_group_id(1) * LOCAL_BINS, count = min(bins - first, LOCAL_BINS);
    /* Bins that no pixel of the type can fall in have edges beyond the keys. */
    const long least = edges[first], greatest = edges[first + count] - 1;
    const bool reachable = least <= greatest;
    const bin_rule rule = {
        scale, edges + first, reachable ? (pixel_key)least : 1, reachable ? (pixel_key)greatest : 0,
        first, count};
    count_in_bins(SOURCES, &rule, count, counts, totals + first);
}

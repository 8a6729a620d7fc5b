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

/* The likeliest of this group's bins, and how far from its middle the pixel seems to lie. */
VXK_FN int estimated_bin(const bin_rule *rule, T pixel, float *offset)
{
    /* Adding this leaves the nearest integer in the low bits. */
    const float rounder = 0x1.8p23f;
    const float place =
        (VXK_TO_FLOAT(T, pixel) - rule->scale.low) * rule->scale.bins_per_unit - 0.5f;
    const float rounded = place + rounder;
    *offset = place - (rounded - rounder);
    return (int)(as_uint(rounded) - (as_uint(rounder) + rule->first_bin));
}

VXK_FN int bin_of(const bin_rule *rule, T pixel)
{
    float offset;
    const int bin = estimated_bin(rule, pixel, &offset);
    /* The host may have moved the edges of integers, and then the last bin is one value longer. */
    const bool is_last = !VXK_TRAIT(T, _IS_REAL) && key_of(pixel) == rule->greatest;
    if (!(fabs(offset) < 0.5f - rule->scale.doubt) || is_last)
        return UNSETTLED;
    return (uint)bin < (uint)rule->bin_count ? bin : NO_BIN;
}

VXK_FN int settled_bin(const bin_rule *rule, T pixel)
{
    const pixel_key key = key_of(pixel);
    if (key < rule->least || key > rule->greatest)
        return NO_BIN;
    int first = 0, last = rule->bin_count - 1;
    if (rule->scale.doubt < 0.5f) { /* Else floats cannot even tell the bin's neighbours. */
        float offset;
        const int bin = estimated_bin(rule, pixel, &offset);
        first = clamp(bin - 1, 0, last);
        last = clamp(bin + 1, 0, last);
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
VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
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

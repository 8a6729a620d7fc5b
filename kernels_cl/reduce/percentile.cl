/* Radix selection of two neighbouring ranks. Each pass counts the next digit of the keys that still
 * match each rank's, and one group then chooses the digits in which the ranks lie.
 * NVRTC check: -DT=vxk_f32
 * NVRTC check: -DT=vxk_f64 -DMASK=vxk_u8
 * NVRTC check: -DT=vxk_i8 */
#include "reduce/bins.h"

/* The upper rank has bins of its own once its digits part from those of the lower. In the first
 * pass they have not, and NaNs are counted there. */
#define UPPER_BINS DIGIT_VALUES
#define NAN_BIN DIGIT_VALUES
#define DIGITS_PER_ITEM (DIGIT_VALUES / ITEMS)

struct bin_rule {
    bool is_first_pass;
    int shift;
    /* The least key that matches the lower rank's digits. From there, the last that does, and the
     * last that matches the upper rank's. No pixel lies between the two stretches. */
    key_distance start, lower_last, upper_last;
};

VXK_FN key_distance place_of(T pixel)
{
    return (key_distance)key_of(pixel) - (key_distance)KEY_LEAST;
}

VXK_FN int bin_of(const bin_rule *rule, T pixel)
{
    if (rule->is_first_pass)
        return is_nan(pixel) ? NAN_BIN : (int)(place_of(pixel) >> rule->shift);
    const key_distance distance = place_of(pixel) - rule->start;
    const int digit_mask = (int)(rule->lower_last >> rule->shift) & (DIGIT_VALUES - 1);
    const int digit = (int)(distance >> rule->shift) & digit_mask;
    if (distance > rule->upper_last)
        return NO_BIN;
    return distance > rule->lower_last ? UPPER_BINS + digit : digit;
}

VXK_FN int settled_bin(const bin_rule *rule, T pixel)
{
    return NO_BIN;
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void count_first_digits(SOURCE_PARAMETERS, VXK_GLOBAL long *totals)
{
    VXK_LOCAL uint counts[NAN_BIN + 1];
    const bin_rule rule = {true, DIGIT_SHIFT(PIXEL_BITS, 0), 0, 0, 0};
    count_in_bins(SOURCES, &rule, NAN_BIN + 1, counts, totals);
}

VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void count_next_digits(SOURCE_PARAMETERS, VXK_GLOBAL long *totals,
                       VXK_GLOBAL const rank_search *searches, int pass)
{
    VXK_LOCAL uint counts[LOCAL_BINS];
    const key_distance lower = (key_distance)searches[pass - 1].places[0];
    const key_distance gap = (key_distance)searches[pass - 1].places[1] - lower;
    const key_distance last = ((key_distance)1 << DIGIT_SHIFT(PIXEL_BITS, pass - 1)) - 1;
    const bin_rule rule = {false, DIGIT_SHIFT(PIXEL_BITS, pass), lower, last, gap + last};
    count_in_bins(SOURCES, &rule, LOCAL_BINS, counts, totals + pass * LOCAL_BINS);
}

/* Sets the two ranks around place (count - 1) * share, and the weight of the upper. */
VXK_FN void aim(rank_search *search, long share)
{
    const long last = max(search->count - 1, 0L), one = 1L << SHARE_BITS;
    long rank = high_product(last << (64 - SHARE_BITS), share);
    long weight = (long)((ulong)last * (ulong)share) & (one - 1);
    /* A double cannot hold a share such as 0.99. Its rounding must not bring in a neighbour. */
    const long slack = ((rank + 1) << (SHARE_BITS - F64_FRACTION_BITS)) + last;
    if (weight >= one - slack)
        rank++;
    if (weight >= one - slack || weight <= slack)
        weight = 0;
    search->ranks[0] = rank;
    search->ranks[1] = rank + (weight != 0);
    search->upper_weight = weight;
}

VXK_FN wide percentile_of(rank_search search)
{
    if (search.count == 0 || search.nan_count != 0)
        return WIDE_NAN;
    const wide lower = value_of((pixel_key)((key_distance)search.places[0] + KEY_LEAST));
    const wide upper = value_of((pixel_key)((key_distance)search.places[1] + KEY_LEAST));
    if (search.places[0] == search.places[1])
        return lower;
    /* Unlike the form with a difference, this cannot overflow, and is right beside an infinity. */
    const long lower_weight = (1L << SHARE_BITS) - search.upper_weight;
    return wide_add(wide_multiply(lower, wide_scaled(lower_weight, -SHARE_BITS)),
                    wide_multiply(upper, wide_scaled(search.upper_weight, -SHARE_BITS)));
}

/* One group. It writes the search as it stands after `pass`, and the percentile so far. */
VXK_KERNEL_SIZED(ITEMS, 1, VXK_RESIDENT)
void choose_digits(VXK_GLOBAL vxk_f64 *result, VXK_GLOBAL rank_search *searches,
                   VXK_GLOBAL const long *all_totals, int pass, long share)
{
    VXK_LOCAL long running_totals[2][ITEMS], chosen_ranks[2];
    VXK_LOCAL int chosen_digits[2];
    const int item = vxk_local_id(0), first_digit = item * DIGITS_PER_ITEM;
    rank_search search = {{0, 0}, {0, 0}, 0, 0, 0};
    if (pass > 0)
        search = searches[pass - 1];
    VXK_GLOBAL const long *totals[2];
    totals[0] = all_totals + pass * LOCAL_BINS;
    totals[1] = totals[0] + (search.places[0] == search.places[1] ? 0 : UPPER_BINS);

    /* The pixels with this item's digits, and with those or any lower. */
    long own[2] = {0, 0}, through[2];
    VXK_UNROLL /* PoCL 7.1 miscompiles this as a loop. */
    for (int end = 0; end < 2; end++) {
        for (int k = 0; k < DIGITS_PER_ITEM; k++)
            own[end] += totals[end][first_digit + k];
        running_totals[end][item] = through[end] = own[end];
        if (item == 0) { /* These stand if no pixel was selected. */
            chosen_digits[end] = 0;
            chosen_ranks[end] = 0;
        }
    }
    VXK_BARRIER();
    for (int reach = 1; reach < ITEMS; reach *= 2) {
        for (int end = 0; end < 2; end++)
            through[end] += item >= reach ? running_totals[end][item - reach] : 0;
        VXK_BARRIER();
        for (int end = 0; end < 2; end++)
            running_totals[end][item] = through[end];
        VXK_BARRIER();
    }

    if (pass == 0) {
        search.count = running_totals[0][ITEMS - 1];
        search.nan_count = totals[0][NAN_BIN];
        aim(&search, share);
    }
    for (int end = 0; end < 2; end++) {
        long rank = search.ranks[end] - (through[end] - own[end]);
        if (rank < 0 || rank >= own[end])
            continue;
        int digit = first_digit;
        while (rank >= totals[end][digit])
            rank -= totals[end][digit++];
        chosen_digits[end] = digit;
        chosen_ranks[end] = rank;
    }
    VXK_BARRIER();

    if (item == 0) {
        for (int end = 0; end < 2; end++) {
            search.places[end] |=
                (long)((ulong)chosen_digits[end] << DIGIT_SHIFT(PIXEL_BITS, pass));
            search.ranks[end] = chosen_ranks[end];
        }
        searches[pass] = search;
        *result = wide_to_f64(percentile_of(search));
    }
}

/* The template for reductions that count pixels in bins. Each group counts in local memory, and
 * then adds to 64-bit totals. The kernel file defines struct bin_rule, bin_of() and settled_bin().
 */
#ifndef VXK_REDUCE_BINS_H
#define VXK_REDUCE_BINS_H

#include "reduce/keys.h"
#include "reduce/template.h"

#define NO_BIN (-1)
#define UNSETTLED (-2)

typedef struct bin_rule bin_rule;

/* A bin below LOCAL_BINS; or NO_BIN; or UNSETTLED, which settled_bin() then turns into one of
 * those. This one is quick, and on a CPU it has to vectorise. */
VXK_FN int bin_of(const bin_rule *rule, T pixel);
VXK_FN int settled_bin(const bin_rule *rule, T pixel);

struct run_tally {
    const bin_rule *rule;
    VXK_LOCAL_POINTER uint *counts;
    int *bins; /* A CPU finds those of a whole run with vectors, and then counts them. */
};

VXK_FN void take(run_tally *tally, int x, T a, SECOND b, bool selected)
{
    int bin = selected ? bin_of(tally->rule, a) : NO_BIN;
#if VXK_GPU
    if (bin == UNSETTLED)
        bin = settled_bin(tally->rule, a);
    if (bin >= 0)
        atomic_inc(tally->counts + bin);
#else
    tally->bins[x] = bin;
#endif
}

#if !VXK_GPU
/* Counts the bins that take() has noted for a run. */
VXK_FN void count_run(SOURCE_PARAMETERS, pixel_run run, const run_tally *tally)
{
    int *bins = tally->bins, least = 0, count = run.length;
    VXK_STREAM
    for (int x = 0; x < run.length; x++)
        least = VXK_LESSER(least, bins[x]);
    if (least == UNSETTLED)
        for (int x = 0; x < run.length; x++)
            if (bins[x] == UNSETTLED)
                bins[x] = settled_bin(tally->rule, load_voxel(SOURCES, run, x, 0).a);
    if (least < 0) { /* Closing the gaps costs less than a branch that goes either way at random. */
        count = 0;
#pragma unroll 8
        for (int x = 0; x < run.length; x++) {
            const int bin = bins[x];
            bins[count] = bin;
            count += bin >= 0;
        }
    }
#pragma unroll 8
    for (int x = 0; x < count; x++)
        tally->counts[bins[x]]++;
}
#endif

/* Atomics have 32 bits, so the carry is passed on by hand. */
VXK_FN void add_to_total(VXK_GLOBAL uint *halves, uint count)
{
    if (atomic_add(halves, count) + count < count)
        atomic_inc(halves + 1);
}

/* `counts` is the kernel's VXK_LOCAL uint[LOCAL_BINS], of which the rule uses `bin_count`. */
VXK_FN void count_in_bins(SOURCE_PARAMETERS, const bin_rule *rule, int bin_count,
                          VXK_LOCAL_POINTER uint *counts, VXK_GLOBAL long *totals)
{
    for (int bin = vxk_local_id(0); bin < bin_count; bin += ITEMS)
        counts[bin] = 0;
#if VXK_GPU
    run_tally tally = {rule, counts, 0};
    VXK_BARRIER();
    FOR_RUNS (number, plan)
        take_run(SOURCES, run_numbered(plan, number), &tally);
    VXK_BARRIER();
#else
    int bins[RUN_LONGEST];
    run_tally tally = {rule, counts, bins};
    FOR_RUNS (number, plan) {
        const pixel_run run = run_numbered(plan, number);
        take_run(SOURCES, run, &tally);
        count_run(SOURCES, run, &tally);
    }
#endif
    for (int bin = vxk_local_id(0); bin < bin_count; bin += ITEMS)
        if (counts[bin])
            add_to_total((VXK_GLOBAL uint *)(totals + bin), counts[bin]);
}

#endif

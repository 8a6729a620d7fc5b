/* What the 32 items of a warp do together. NVIDIA has instructions for it, which its OpenCL takes
 * too. Elsewhere a warp is any 32 neighbouring items, which meet through local memory and the
 * group's barriers: so all of the group must call these together. */
#ifndef VXK_SORT_WARPS_H
#define VXK_SORT_WARPS_H

#include "primitives/compilers.h"
#include "sort/tiles.h"

#define LANES 32
#define WARPS (SORT_ITEMS / LANES)
#if VXK_CUDA || defined(__NV_CL_C_VERSION)
#define HAS_WARPS 1
#else
#define HAS_WARPS 0
#endif
#define BALLOTS HAS_WARPS

#if VXK_CUDA
#define popcount(bits) __popc(bits)
#endif

VXK_FN uint lanes_below(void)
{
    return (1u << vxk_local_id(0) % LANES) - 1;
}

#if HAS_WARPS
#define WARP_BARRIER() asm volatile("bar.warp.sync -1;" ::: "memory")

#define SCAN_WORDS WARPS

/* The sum of the earlier items' values; `total` gets that of all. A barrier must come between two
 * calls with the same `shared`, which has SCAN_WORDS. */
GROUP_FN uint sum_before(uint value, VXK_LOCAL_POINTER READ_ONCE uint *shared, uint *total)
{
    const int lane = vxk_local_id(0) % LANES, warp = vxk_local_id(0) / LANES;
    uint sum = value;
    VXK_UNROLL
    for (int step = 1; step < LANES; step *= 2) {
        uint below;
        asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(below) : "r"(sum), "r"(step));
        sum += lane >= step ? below : 0;
    }
    if (lane == LANES - 1)
        shared[warp] = sum;
    VXK_BARRIER();
    *total = 0;
    VXK_UNROLL
    for (int i = 0; i < WARPS; i++) {
        sum += i < warp ? shared[i] : 0;
        *total += shared[i];
    }
    return sum - value;
}
#else
#define WARP_BARRIER() VXK_BARRIER()

#define SCAN_ROW 16 /* The square root of SORT_ITEMS. */
#define SCAN_WORDS (SORT_ITEMS + SCAN_ROW)

GROUP_FN uint sum_before(uint value, VXK_LOCAL_POINTER READ_ONCE uint *shared, uint *total)
{
    const int item = vxk_local_id(0), column = item % SCAN_ROW, row = item / SCAN_ROW;
    shared[item] = value;
    VXK_BARRIER();
    uint before = 0;
    VXK_UNROLL
    for (int i = 0; i < SCAN_ROW - 1; i++)
        before += i < column ? shared[row * SCAN_ROW + i] : 0;
    if (column == SCAN_ROW - 1)
        shared[SORT_ITEMS + row] = before + value;
    VXK_BARRIER();
    *total = 0;
    VXK_UNROLL
    for (int i = 0; i < SCAN_ROW; i++) {
        before += i < row ? shared[SORT_ITEMS + i] : 0;
        *total += shared[SORT_ITEMS + i];
    }
    return before;
}
#endif

#if BALLOTS
VXK_FN uint lanes_that_agree(uint digit, uint bit)
{
    uint lanes;
    asm volatile("{ .reg .pred is_set; setp.ne.u32 is_set, %1, 0;"
                 "vote.sync.ballot.b32 %0, is_set, -1; @!is_set not.b32 %0, %0; }"
                 : "=r"(lanes)
                 : "r"(digit & bit));
    return lanes;
}

/* A bit for each lane that has the same digit. */
GROUP_FN uint lanes_with(uint digit, VXK_LOCAL_POINTER READ_ONCE uint *votes)
{
    uint lanes = ~0u;
    VXK_UNROLL
    for (uint bit = 1; bit < SORT_DIGITS; bit *= 4) /* One instruction ANDs three words. */
        asm("lop3.b32 %0, %0, %1, %2, 0x80;"
            : "+r"(lanes)
            : "r"(lanes_that_agree(digit, bit)), "r"(lanes_that_agree(digit, 2 * bit)));
    return lanes;
}
#else
GROUP_FN uint lanes_with(uint digit, VXK_LOCAL_POINTER READ_ONCE uint *votes)
{
    atomic_or(&votes[digit], lanes_below() + 1);
    WARP_BARRIER();
    return votes[digit];
}
#endif

/* Counts each lane's digit in the warp's `tallies`, and returns how many of that digit came before.
 * `votes` has a word for each digit, which is 0 before and after. */
GROUP_FN uint count_in_order(uint digit, VXK_LOCAL_POINTER READ_ONCE ushort *tallies,
                             VXK_LOCAL_POINTER READ_ONCE uint *votes)
{
    const uint lanes = lanes_with(digit, votes);
    const uint rank = tallies[digit] + popcount(lanes & lanes_below());
    WARP_BARRIER();
    if ((lanes & ~lanes_below()) == lanes_below() + 1) { /* The last of them. */
        tallies[digit] = (ushort)(rank + 1);
        if (!BALLOTS)
            votes[digit] = 0;
    }
    WARP_BARRIER();
    return rank;
}

#endif

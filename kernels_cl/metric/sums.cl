/* Orientation or correlation sums for a batch of poses. `table` holds SUMS 64-bit sums for each
 * pose, zeroed by the host, and the poses from byte `poses_at` on. If that is 0, there is only
 * `lone_pose`, and the table needs no upload: each chunk of samples leaves its own sums in it.
 * NVRTC check: -DSUMS=2
 * NVRTC check: -DSUMS=6 */
#include "metric/pairs.h"

VXK_FN void deliver(VXK_GLOBAL uint *table, int poses_at, int pose, int k, long sum)
{
    if (poses_at)
        add_to_sum(table + 2 * (pose * SUMS + k), sum);
    else
        ((VXK_GLOBAL long *)table)[vxk_group_id(1) * SUMS + k] = sum;
}

#if VXK_GPU
/* Neighbouring threads take one sample under neighbouring poses. An optimiser's poses are close,
 * so their lookups share cache lines. */
VXK_KERNEL_SIZED(METRIC_GPU_ITEMS, 1, 3)
void score_sums(VXK_GLOBAL uint *table, int poses_at, VXK_GLOBAL const float *VXK_RESTRICT samples,
                VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid, score_plan plan,
                affine_rows lone_pose)
{
    VXK_LOCAL long shared[SUMS][METRIC_GPU_ITEMS];
    const int item = vxk_local_id(0), width = plan.poses_per_group;
    const int which = vxk_group_id(0) * width + item % width;
    const int end = min((vxk_group_id(1) + 1) * plan.chunk, plan.sample_count);
    int sums[SUMS] = {0};
    if (which < plan.pose_count) {
        const affine_rows pose =
            poses_at ? POSE_IN(table, poses_at, plan.first_pose + which) : lone_pose;
        const affine_rows to_index = compose(grid.to_index, pose);
        const int step = METRIC_GPU_ITEMS / width;
        for (int s = vxk_group_id(1) * plan.chunk + item / width; s < end; s += step) {
            float terms[SUMS];
            weigh_terms(terms, pair_at(samples, s, plan, features, grid, to_index), pose, plan);
            VXK_UNROLL
            for (int k = 0; k < SUMS; k++)
                sums[k] += (int)rint(terms[k] * SCORE_UNIT);
        }
    }

    for (int k = 0; k < SUMS; k++)
        shared[k][item] = sums[k];
    for (int active = METRIC_GPU_ITEMS / 2; active >= width; active /= 2) {
        VXK_BARRIER();
        for (int k = 0; k < SUMS && item < active; k++)
            shared[k][item] += shared[k][item + active];
    }
    for (int k = 0; k < SUMS && item < width && which < plan.pose_count; k++)
        deliver(table, poses_at, plan.first_pose + which, k, shared[k][item]);
}
#else
/* An item scores a chunk of samples under several poses, while its voxels are in the cache. */
VXK_KERNEL_SIZED(1, 1, 1)
void score_sums(VXK_GLOBAL uint *table, int poses_at, VXK_GLOBAL const float *VXK_RESTRICT samples,
                VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid, score_plan plan,
                affine_rows lone_pose)
{
    const int first = vxk_group_id(0) * plan.poses_per_group, start = vxk_group_id(1) * plan.chunk;
    const int end = min(start + plan.chunk, plan.sample_count);
    for (int which = first; which < min(first + plan.poses_per_group, plan.pose_count); which++) {
        const affine_rows pose =
            poses_at ? POSE_IN(table, poses_at, plan.first_pose + which) : lone_pose;
        const affine_rows to_index = compose(grid.to_index, pose);
        int8 sums[SUMS] = {0};
        for (int s = start; s < end; s += SAMPLE_VECTOR) {
            float8 terms[SUMS];
            weigh_terms(terms, pair_at(samples, s, plan, features, grid, to_index), pose, plan);
            VXK_UNROLL
            for (int k = 0; k < SUMS;
                 k++) /* Adding 1.5 * 2^23 leaves the rounded integer in the low bits. */
                sums[k] += as_int8(terms[k] * SCORE_UNIT + 0x1.8p23f) - as_int(0x1.8p23f);
        }
        for (int k = 0; k < SUMS; k++) {
            long total = 0;
            for (int i = 0; i < SAMPLE_VECTOR; i++)
                total += sums[k][i];
            deliver(table, poses_at, plan.first_pose + which, k, total);
        }
    }
}
#endif

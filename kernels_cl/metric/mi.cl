/* Mutual information, one group a pose. The joint histogram counts in integers, so it is the same
 * in any order. `table` receives the information and the total count as two floats a pose, and
 * holds the poses from byte `poses_at` on.
 * NVRTC check: */
#define SUMS 0
#include "metric/pairs.h"

#define ITEMS (VXK_GPU ? METRIC_GPU_ITEMS : 1)

#if VXK_GPU
#define COUNT(place, amount) atomic_add(place, amount)
#define OF_THE_GROUP VXK_LOCAL
#define TO_THE_GROUPS VXK_LOCAL_POINTER
#else /* A group of one item needs no local memory, of which a device may have little. */
#define OF_THE_GROUP
#define TO_THE_GROUPS
#define COUNT(place, amount) (*(place) += (amount))
#endif

/* A fixed intensity falls in its nearest bin. A moving one is shared between two, so that the
 * score changes smoothly with the pose. */
VXK_FN void count_pair(TO_THE_GROUPS uint *joint, float f, float m, float weight, score_plan plan)
{
    const float last = plan.bins - 1, position = clamp(m, 0.0f, 1.0f) * last;
    const int low = min((int)position, plan.bins - 2),
              row = (int)(clamp(f, 0.0f, 1.0f) * last + 0.5f);
    const uint whole = (uint)(weight * plan.quantum + 0.5f);
    const uint upper = min((uint)((position - low) * weight * plan.quantum + 0.5f), whole);
    if (whole) {
        COUNT(&joint[row * plan.bins + low], whole - upper);
        COUNT(&joint[row * plan.bins + low + 1], upper);
    }
}

VXK_KERNEL_SIZED(ITEMS, 1, 1)
void score_information(VXK_GLOBAL float *table, int poses_at,
                       VXK_GLOBAL const float *VXK_RESTRICT samples,
                       VXK_GLOBAL const float4 *VXK_RESTRICT features, feature_grid grid,
                       score_plan plan)
{
    OF_THE_GROUP uint joint[METRIC_MOST_BINS * METRIC_MOST_BINS], rows[METRIC_MOST_BINS],
        columns[METRIC_MOST_BINS];
    OF_THE_GROUP float parts[METRIC_MOST_BINS];
    const int item = vxk_local_id(0), which = plan.first_pose + vxk_group_id(0), bins = plan.bins;
    for (int b = item; b < bins * bins; b += ITEMS)
        joint[b] = 0;
    VXK_BARRIER();

    const affine_rows to_index = compose(grid.to_index, POSE_IN(table, poses_at, which));
    for (int s = item; s < plan.sample_count; s += VXK_GPU ? ITEMS : SAMPLE_VECTOR) {
        const pair p = pair_at(samples, s, plan, features, grid, to_index);
        const per_sample m = moving_intensity(p);
#if VXK_GPU
        count_pair(joint, p.fx, m, p.weight, plan);
#else
        for (int i = 0; i < SAMPLE_VECTOR; i++)
            count_pair(joint, p.fx[i], m[i], p.weight[i], plan);
#endif
    }
    VXK_BARRIER();

    for (int b = item; b < bins; b += ITEMS) {
        uint row = 0, column = 0;
        for (int k = 0; k < bins; k++) {
            row += joint[b * bins + k];
            column += joint[k * bins + b];
        }
        rows[b] = row;
        columns[b] = column;
    }
    VXK_BARRIER();
    uint total = 0;
    for (int b = 0; b < bins; b++)
        total += rows[b];
    for (int b = item; b < bins; b += ITEMS) {
        float sum = 0;
        for (int k = 0; k < bins; k++) {
            const float count = joint[b * bins + k];
            if (count > 0)
                sum += count * log(quotient(count * total, (float)rows[b] * columns[k]));
        }
        parts[b] = sum;
    }
    VXK_BARRIER();
    if (item == 0) {
        float sum = 0;
        for (int b = 0; b < bins; b++)
            sum += parts[b];
        table[2 * which] = total ? quotient(sum, (float)total) : 0.0f;
        table[2 * which + 1] = total;
    }
}

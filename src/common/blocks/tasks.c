#include "tasks.h"

int64_t vxki_block_start(const vxki_job *job, int axis, int64_t index)
{
    const vxki_block_layout *layout = &job->layout;
    const int64_t start = index * layout->core[axis] - job->op.halo[axis];
    if (job->op.wrap && layout->count[axis] > 1)
        return start;
    /* At a face the block moves inward, so that all blocks have one size. */
    return VXKI_MAX(0, VXKI_MIN(start, job->source.desc.size[axis] - layout->padded[axis]));
}

int64_t vxki_sweep_slices(const vxki_job *job)
{
    return vxki_block_start(job, 2, job->layout.count[2] - 1) + job->layout.padded[2] -
           vxki_block_start(job, 2, 0);
}

int64_t vxki_survey_tasks(const vxki_job *job)
{
    const int64_t blocks = vxki_layout_blocks(&job->layout);
    return job->op.survey && blocks > 1 ? blocks : 0;
}

int64_t vxki_reading_sweeps(const vxki_job *job)
{
    if (!job->source.read)
        return 0;
    const int64_t bands = vxki_layout_bands(&job->layout);
    const bool ring_holds_all = bands == 1 && job->layout.ring_slices >= vxki_sweep_slices(job);
    return vxki_survey_tasks(job) && !ring_holds_all ? 2 * bands : bands;
}

int64_t vxki_layer_first_slice(const vxki_job *job, int64_t layer)
{
    const int64_t layers = job->layout.count[2];
    const int64_t sweep = vxki_reading_sweeps(job) > 1 ? layer / layers : 0;
    return sweep * vxki_sweep_slices(job) + vxki_block_start(job, 2, layer % layers) -
           vxki_block_start(job, 2, 0);
}

/* Which block along x, y and z a task has. Walks go through z first, bands through x and then z,
 * and all else in the order of the voxels. */
static void find_block(const vxki_block_layout *layout, int64_t number, int64_t index[3])
{
    static const int walking[3] = {2, 0, 1}, banded[3] = {0, 2, 1}, plain[3] = {0, 1, 2};
    const int *fastest_first = plain;
    if (layout->walks)
        fastest_first = walking;
    else if (layout->banded)
        fastest_first = banded;
    for (int i = 0; i < 3; i++) {
        const int axis = fastest_first[i];
        index[axis] = number % layout->count[axis];
        number /= layout->count[axis];
    }
}

vxki_task vxki_job_task(const vxki_job *job, int64_t number)
{
    const vxki_block_layout *layout = &job->layout;
    const int64_t surveys = vxki_survey_tasks(job);
    const int64_t tasks_per_layer = layout->count[0] * layout->count[1] / vxki_layout_bands(layout);
    vxki_task task = {.layer = number / tasks_per_layer,
                      .surveys = surveys ? number < surveys : job->op.survey != NULL,
                      .runs = number >= surveys};
    int64_t index[3];
    find_block(layout, number, index);
    for (int a = 0; a < 3; a++) {
        const int64_t first = index[a] * layout->core[a];
        task.block.start[a] = vxki_block_start(job, a, index[a]);
        task.block.core_start[a] = first - task.block.start[a];
        task.block.core_size[a] = VXKI_MIN(layout->core[a], job->source.desc.size[a] - first);
    }
    if (layout->walks && task.runs && index[2] > 0) {
        const int64_t previous_end = vxki_block_start(job, 2, index[2] - 1) + layout->padded[2];
        task.kept_slices = previous_end - task.block.start[2];
    }
    return task;
}

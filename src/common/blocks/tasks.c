/* Where each block lies, and the order of the tasks. */
#include "job.h"

int64_t vxki_block_start(const vxki_job *job, int axis, int64_t index)
{
    const vxki_block_layout *layout = &job->layout;
    const int64_t start = index * layout->core[axis] - job->op.halo[axis];
    if (job->op.wrap && layout->count[axis] > 1)
        return start;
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

vxki_task vxki_job_task(const vxki_job *job, int64_t number)
{
    const vxki_block_layout *layout = &job->layout;
    const int64_t *count = layout->count, bands = vxki_layout_bands(layout);
    const int64_t surveys = vxki_survey_tasks(job), rows_per_layer = count[1] / bands;
    vxki_task task = {.layer = number / (count[0] * rows_per_layer),
                      .surveys = surveys ? number < surveys : job->op.survey != NULL,
                      .runs = number >= surveys};
    const int64_t row = bands > 1 ? task.layer / count[2] % bands : number / count[0] % count[1];
    const int64_t column = number / count[2] % (count[0] * count[1]);
    const int64_t index[3] = {(layout->walks ? column : number) % count[0],
                              layout->walks ? column / count[0] : row,
                              (layout->walks ? number : task.layer) % count[2]};
    task.step = layout->walks && task.runs && index[2] > 0
                    ? vxki_block_start(job, 2, index[2]) - vxki_block_start(job, 2, index[2] - 1)
                    : -1;
    for (int a = 0; a < 3; a++) {
        const int64_t first = index[a] * layout->core[a];
        task.block.start[a] = vxki_block_start(job, a, index[a]);
        task.block.core_start[a] = first - task.block.start[a];
        task.block.core_size[a] = VXKI_MIN(layout->core[a], job->source.desc.size[a] - first);
    }
    return task;
}

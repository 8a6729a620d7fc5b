#include "slabs.h"

#include "common/runtime/pool.h"

enum {
    READ_BYTES = 16 << 20 /* At one time, so that blocks start, and cancelling works, promptly. */
};

/* From 0 to n - 1, for a negative i too. */
static int64_t wrapped(int64_t i, int64_t n)
{
    return (i % n + n) % n;
}

/* The same array, seen from its voxel `at`. */
static vxk_mapping moved_to(vxk_mapping map, int32_t type, const int64_t at[3])
{
    const int64_t offset = at[0] + at[1] * map.row_stride + at[2] * map.slice_stride;
    map.pixels = (char *)map.pixels + (size_t)offset * vxk_type_size((vxk_type)type);
    return map;
}

/* Host memory, pinned if the first device gains by that. */
static vxk_status make_slices(const vxki_job *job, int32_t type, int64_t rows, int64_t slices,
                              vxk_image **image, vxk_mapping *map)
{
    const vxk_image_desc desc = {.type = type, .size = {job->source.desc.size[0], rows, slices}};
    const vxk_status st = vxk_image_create(job->budgets.devices[0], &desc, image);
    return st == VXK_OK ? vxk_image_map(*image, VXK_WRITE, map) : st;
}

static vxk_status open_source(const vxki_job *job, vxki_slabs *slabs)
{
    vxk_status st;
    const vxk_image_desc *desc = &job->source.desc;
    const vxki_block_layout *layout = &job->layout;
    const vxk_image *image = job->source.image;
    if (!image) {
        if (layout->banded)
            VXKI_TRY(vxki_host_alloc(vxki_slab_bytes(desc, 1), &slabs->whole_slice));
        return make_slices(job, desc->type, layout->banded ? layout->padded[1] : desc->size[1],
                           layout->ring_slices, &slabs->owned_in, &slabs->in);
    }
    if (!vxki_job_is_in_place(job))
        return vxk_image_map(image, VXK_READ, &slabs->in);
    VXKI_TRY(
        make_slices(job, desc->type, desc->size[1], desc->size[2], &slabs->owned_in, &slabs->in));
    st = vxki_source_read(&job->source, 0, desc->size[2], slabs->in.pixels);
done:
    return st;
}

vxk_status vxki_slabs_open(const vxki_job *job, vxki_slabs *slabs)
{
    *slabs = (vxki_slabs){.job = job};
    const vxk_status st = open_source(job, slabs);
    if (st != VXK_OK || !job->op.dst_type)
        return st;
    if (job->sink.image)
        return vxk_image_map(job->sink.image, VXK_WRITE, &slabs->out);
    return make_slices(job, job->op.dst_type, job->source.desc.size[1],
                       job->layout.sink_slabs * job->layout.core[2], &slabs->owned_out,
                       &slabs->out);
}

void vxki_slabs_close(vxki_slabs *slabs)
{
    vxk_image_unmap(&slabs->in);
    vxk_image_unmap(&slabs->out);
    vxk_image_release(slabs->owned_in);
    vxk_image_release(slabs->owned_out);
    free(slabs->whole_slice);
}

/* Copies the band's rows out of the whole slice that was just read. */
static void cut_band(const vxki_slabs *slabs, int64_t band, char *rows)
{
    const vxki_job *job = slabs->job;
    const vxk_image_desc *desc = &job->source.desc;
    const size_t row = (size_t)desc->size[0] * vxk_type_size((vxk_type)desc->type);
    const int64_t first = vxki_block_start(job, 1, band);
    for (int64_t y = 0; y < job->layout.padded[1]; y++, rows += row)
        memcpy(rows, (char *)slabs->whole_slice + (size_t)wrapped(first + y, desc->size[1]) * row,
               row);
}

vxk_status vxki_slabs_read(const vxki_slabs *slabs, int64_t first, int64_t *count)
{
    const vxki_job *job = slabs->job;
    const vxki_block_layout *layout = &job->layout;
    const vxk_source *source = &job->source;
    const int64_t depth = source->desc.size[2], sweep = vxki_sweep_slices(job);
    const int64_t z = wrapped(vxki_block_start(job, 2, 0) + first % sweep, depth);
    const int64_t slot = first % layout->ring_slices;
    void *place = moved_to(slabs->in, source->desc.type, (int64_t[]){0, 0, slot}).pixels;
    if (layout->banded) {
        *count = 1;
        const vxk_status st = vxki_source_read(source, z, 1, slabs->whole_slice);
        if (st == VXK_OK)
            cut_band(slabs, first / sweep % layout->count[1], place);
        return st;
    }
    const int64_t slice_bytes = (int64_t)vxki_slab_bytes(&source->desc, 1);
    *count = VXKI_MIN(*count, vxki_ceil_div(READ_BYTES, slice_bytes));
    /* One read goes past the end of neither the volume, the sweep nor the ring. */
    *count = VXKI_MIN(*count, depth - z);
    *count = VXKI_MIN(*count, sweep - first % sweep);
    *count = VXKI_MIN(*count, layout->ring_slices - slot);
    return vxki_source_read(source, z, *count, place);
}

vxk_status vxki_slabs_write(const vxki_slabs *slabs, int64_t index)
{
    const vxki_job *job = slabs->job;
    const int64_t *size = job->source.desc.size, depth = job->layout.core[2];
    const int64_t count = VXKI_MIN(depth, size[2] - index * depth);
    const int64_t at[3] = {0, 0, index % job->layout.sink_slabs * depth};
    return job->sink.write(
        job->sink.user, index * depth, count, moved_to(slabs->out, job->op.dst_type, at).pixels,
        vxki_bytes_of((int64_t[]){size[0], size[1], count}, (vxk_type)job->op.dst_type));
}

/* Voxel i of a block lies at (origin + i) mod period on the host. */
typedef struct host_place {
    const vxk_mapping *map;
    int64_t origin[3], period[3];
} host_place;

/* Cuts `box` wherever the host's array wraps, from `axis` on, and uploads the pieces. */
static vxk_status upload_pieces(vxk_context *queue, vxk_image *input, const host_place *host,
                                vxki_box box, int axis)
{
    vxk_status st = VXK_OK;
    if (axis == 3) {
        int64_t at[3];
        for (int a = 0; a < 3; a++)
            at[a] = wrapped(host->origin[a] + box.start[a], host->period[a]);
        const vxk_mapping from = moved_to(*host->map, (int32_t)vxki_type(input), at);
        vxk_image *piece = NULL;
        st = vxk_image_crop(input, box.start, box.size, &piece);
        if (st == VXK_OK)
            st = vxki_upload(queue, piece, &from);
        vxk_image_release(piece);
        return st;
    }
    const int64_t end = box.start[axis] + box.size[axis], period = host->period[axis];
    for (; st == VXK_OK && box.start[axis] < end; box.start[axis] += box.size[axis]) {
        const int64_t before_wrap = period - wrapped(host->origin[axis] + box.start[axis], period);
        box.size[axis] = VXKI_MIN(end - box.start[axis], before_wrap);
        st = upload_pieces(queue, input, host, box, axis + 1);
    }
    return st;
}

vxk_status vxki_slabs_upload(const vxki_slabs *slabs, vxk_context *queue, vxk_image *input,
                             const vxki_task *task)
{
    const vxki_job *job = slabs->job;
    host_place host = {.map = &slabs->in};
    vxki_box box;
    for (int a = 0; a < 3; a++) {
        host.origin[a] = task->block.start[a];
        host.period[a] = job->source.desc.size[a];
        box.start[a] = task->runs ? 0 : task->block.core_start[a];
        box.size[a] = task->runs ? job->layout.padded[a] : task->block.core_size[a];
    }
    box.start[2] += task->kept_slices;
    box.size[2] -= task->kept_slices;
    if (job->source.read) {
        host.origin[2] = vxki_layer_first_slice(job, task->layer);
        host.period[2] = job->layout.ring_slices;
    }
    if (job->layout.banded) {
        host.origin[1] = 0;
        host.period[1] = job->layout.padded[1];
    }
    return upload_pieces(queue, input, &host, box, 0);
}

vxk_status vxki_slabs_download(const vxki_slabs *slabs, vxk_context *queue, const vxk_image *output,
                               const vxki_task *task)
{
    const vxki_job *job = slabs->job;
    const vxk_block *block = &task->block;
    int64_t at[3];
    for (int a = 0; a < 3; a++)
        at[a] = block->start[a] + block->core_start[a];
    if (job->sink.write)
        at[2] %= job->layout.sink_slabs * job->layout.core[2];
    const vxk_mapping to = moved_to(slabs->out, job->op.dst_type, at);
    vxk_image *core = NULL;
    vxk_status st = vxk_image_crop(output, block->core_start, block->core_size, &core);
    if (st == VXK_OK)
        st = vxki_download(queue, &to, core);
    vxk_image_release(core);
    return st;
}

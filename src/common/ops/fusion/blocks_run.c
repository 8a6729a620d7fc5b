/* Runs a planned fusion as a stream. An input is all the pieces of one block, packed in a slot. A
 * worker uploads that, fuses the block and downloads it; overlap comes from there being several. */
#include "blocks.h"

#include "common/runtime/lifetime.h"
#include "common/stream/stream.h"

typedef struct worker {
    vxki_fuser fuser;
    vxk_image *slot, *output;
    vxki_piece *pieces;
} worker;

/* Host memory, pinned if the first device gains by that. */
typedef struct host_array {
    vxk_image *image;
    vxk_mapping map;
} host_array;

typedef struct fusion_run {
    const vxki_fusion_job *job;
    worker *workers;
    int worker_count;
    vxki_piece *pieces_to_read;
    vxk_mapping (*layer_maps)[2]; /* Of each view's pixels and weights, where they are images. */
    host_array slots, outputs;
} fusion_run;

vxk_status vxki_fetch_piece(const vxki_piece *piece, const vxk_mapping *map, void *pixels)
{
    const vxki_layer *layer = piece->layer;
    const int64_t *start = piece->voxels.start, *size = piece->voxels.size;
    const vxk_type type = (vxk_type)layer->desc.type;
    if (!layer->image)
        return piece->view->read(piece->view->user, layer->level, start, size, pixels,
                                 vxki_bytes_of(size, type));
    const size_t pixel = vxk_type_size(type), row = (size_t)size[0] * pixel;
    char *to = pixels;
    for (int64_t z = start[2]; z < start[2] + size[2]; z++)
        for (int64_t y = start[1]; y < start[1] + size[1]; y++, to += row) {
            const int64_t first = start[0] + y * map->row_stride + z * map->slice_stride;
            memcpy(to, (const char *)map->pixels + (size_t)first * pixel, row);
        }
    return VXK_OK;
}

/* Within the job's part. */
static vxki_box block_numbered(const vxki_fusion_job *job, int64_t number)
{
    const vxki_fusion_layout *layout = &job->layout;
    vxki_box block;
    for (int a = 0; a < 3; a++) {
        block.start[a] = number % layout->count[a] * layout->size[a];
        block.size[a] = VXKI_MIN(layout->size[a], job->part.size[a] - block.start[a]);
        number /= layout->count[a];
    }
    return block;
}

static vxki_box in_grid(const vxki_fusion_job *job, vxki_box block)
{
    for (int a = 0; a < 3; a++)
        block.start[a] += job->part.start[a];
    return block;
}

static char *slot_of(const fusion_run *run, int64_t block)
{
    const vxki_fusion_layout *layout = &run->job->layout;
    return (char *)run->slots.map.pixels + (uint64_t)(block % layout->slots) * layout->slot_bytes;
}

/* Callbacks belong on the calling thread. Pieces of images are left to the workers. */
static vxk_status read_block(void *client, int64_t number, int64_t *blocks)
{
    vxk_status st = VXK_OK;
    const fusion_run *run = client;
    const vxki_box part = in_grid(run->job, block_numbered(run->job, number));
    const size_t count = vxki_list_pieces(run->job->fusion, &part, run->pieces_to_read);
    char *place = slot_of(run, number);
    *blocks = 1;
    for (const vxki_piece *piece = run->pieces_to_read; piece < run->pieces_to_read + count;
         piece++) {
        if (!piece->layer->image)
            VXKI_TRY(vxki_fetch_piece(piece, NULL, place));
        place += vxki_packed_bytes(piece->layer, piece->voxels.size);
    }
done:
    return st;
}

/* Completes the slot and uploads it. The pieces are then held in `*uploaded`. */
static vxk_status upload_slot(const fusion_run *run, const worker *w, int64_t number, size_t count,
                              vxk_image **uploaded)
{
    vxk_status st = VXK_OK;
    char *slot = slot_of(run, number);
    uint64_t used = 0;
    for (vxki_piece *piece = w->pieces; piece < w->pieces + count; piece++) {
        const vxk_mapping *maps = run->layer_maps[piece->view - run->job->fusion->views];
        const int64_t *size = piece->voxels.size;
        if (piece->layer->image)
            VXKI_TRY(
                vxki_fetch_piece(piece, &maps[piece->layer == &piece->view->weights], slot + used));
        piece->held = (vxki_held){
            .offset = (int64_t)(used / vxk_type_size((vxk_type)piece->layer->desc.type)),
            .row = size[0],
            .slice = size[0] * size[1]};
        used += vxki_packed_bytes(piece->layer, size);
    }
    const int64_t words = (int64_t)(used / sizeof(uint32_t));
    if (!words)
        goto done;
    VXKI_TRY(vxk_image_crop(w->slot, (int64_t[3]){0}, (int64_t[]){words, 1, 1}, uploaded));
    for (size_t i = 0; i < count; i++)
        w->pieces[i].held.buffer = *uploaded;
    const vxk_mapping from = {.pixels = slot, .row_stride = words, .slice_stride = words};
    st = vxki_upload(w->fuser.ctx, *uploaded, &from);
done:
    return st;
}

static int64_t output_of(const vxki_fusion_layout *layout, int64_t block)
{
    return layout->delivery == VXKI_AS_BOXES ? block
                                             : block / (layout->count[0] * layout->count[1]);
}

/* Where on the host the first voxel of a block goes. */
static vxk_mapping place_of(const fusion_run *run, int64_t number)
{
    const vxki_fusion_layout *layout = &run->job->layout;
    vxki_box block = block_numbered(run->job, number);
    vxk_mapping place = run->outputs.map;
    if (layout->delivery != VXKI_INTO_IMAGE)
        block.start[2] = output_of(layout, number) % layout->outputs * layout->size[2];
    int64_t first = block.start[2] * place.slice_stride;
    if (layout->delivery == VXKI_AS_BOXES) {
        place.row_stride = block.size[0];
        place.slice_stride = block.size[0] * block.size[1];
    } else {
        first += block.start[0] + block.start[1] * place.row_stride;
    }
    const size_t pixel = vxk_type_size((vxk_type)run->job->fusion->grid.type);
    place.pixels = (char *)place.pixels + (size_t)first * pixel;
    return place;
}

static vxk_status work_on_block(void *client, int worker_number, int64_t number)
{
    vxk_status st;
    const fusion_run *run = client;
    worker *w = &run->workers[worker_number];
    vxk_image *uploaded = NULL, *dst = NULL;
    const vxki_box part = in_grid(run->job, block_numbered(run->job, number));
    const size_t count = vxki_list_pieces(run->job->fusion, &part, w->pieces);
    const vxk_mapping place = place_of(run, number);
    VXKI_TRY(upload_slot(run, w, number, count, &uploaded));
    VXKI_TRY(vxk_image_crop(w->output, (int64_t[3]){0}, part.size, &dst));
    VXKI_TRY(vxki_fuse_block(&w->fuser, dst, &part, w->pieces, count));
    st = vxki_download(w->fuser.ctx, &place, dst);
done:
    vxk_image_release(uploaded);
    vxk_image_release(dst);
    return st;
}

static vxki_task_needs block_needs(void *client, int64_t number)
{
    const vxki_fusion_layout *layout = &((const fusion_run *)client)->job->layout;
    return (vxki_task_needs){
        .first_input = number, .end_input = number + 1, .output = output_of(layout, number)};
}

static vxk_status write_output(void *client, int64_t output)
{
    const fusion_run *run = client;
    const vxki_fusion_job *job = run->job;
    const vxk_type type = (vxk_type)job->fusion->grid.type;
    const bool is_box = job->layout.delivery == VXKI_AS_BOXES;
    const int64_t number = is_box ? output : output * job->layout.count[0] * job->layout.count[1];
    const vxki_box block = block_numbered(job, number);
    const void *pixels = place_of(run, number).pixels;
    if (is_box)
        return job->sink.write_box(job->sink.user, block.start, block.size, pixels,
                                   vxki_bytes_of(block.size, type));
    const int64_t slab[3] = {job->part.size[0], job->part.size[1], block.size[2]};
    return job->sink.write(job->sink.user, block.start[2], slab[2], pixels,
                           vxki_bytes_of(slab, type));
}

static vxk_status add_worker(fusion_run *run, vxk_context *ctx, int queue)
{
    vxk_status st;
    const vxk_fusion *fusion = run->job->fusion;
    const vxki_fusion_layout *layout = &run->job->layout;
    worker *w = &run->workers[run->worker_count++];
    w->fuser = (vxki_fuser){.ctx = ctx, .fusion = fusion, .converts = fusion->converts};
    if (queue > 0)
        VXKI_TRY(vxki_context_queue(ctx, queue, &w->fuser.ctx));
    VXKI_NEW(w->pieces, 2 * fusion->count);
    VXKI_TRY(vxki_fuser_open(&w->fuser, layout->copied_cells));
    VXKI_TRY(
        vxki_scratch(VXK_U32, (int64_t)(layout->slot_bytes / sizeof(uint32_t)), 1, 1, &w->slot));
    st = vxki_scratch((vxk_type)fusion->grid.type, layout->size[0], layout->size[1],
                      layout->size[2], &w->output);
done:
    return st;
}

static vxk_status make_host_array(const vxki_fusion_job *job, vxk_image_desc desc,
                                  host_array *array)
{
    const vxk_status st = vxk_image_create(job->budgets.devices[0], &desc, &array->image);
    return st == VXK_OK ? vxk_image_map(array->image, VXK_WRITE, &array->map) : st;
}

static vxk_status open_host_side(fusion_run *run)
{
    vxk_status st;
    const vxki_fusion_job *job = run->job;
    const vxk_fusion *fusion = job->fusion;
    const vxki_fusion_layout *layout = &job->layout;
    VXKI_NEW(run->pieces_to_read, 2 * fusion->count);
    VXKI_NEW(run->layer_maps, fusion->count);
    for (size_t v = 0; v < fusion->count; v++) {
        const vxk_image *images[] = {fusion->views[v].pixels.image, fusion->views[v].weights.image};
        for (size_t l = 0; l < VXKI_COUNT(images); l++)
            if (images[l])
                VXKI_TRY(vxk_image_map(images[l], VXK_READ, &run->layer_maps[v][l]));
    }
    const int64_t words = (int64_t)(layout->slot_bytes / sizeof(uint32_t));
    VXKI_TRY(make_host_array(job, (vxk_image_desc){.type = VXK_U32, .size = {words, layout->slots}},
                             &run->slots));
    if (layout->delivery == VXKI_INTO_IMAGE)
        return vxk_image_map(job->sink.image, VXK_WRITE, &run->outputs.map);
    const int64_t *across = layout->delivery == VXKI_AS_BOXES ? layout->size : job->part.size;
    const vxk_image_desc outputs = {
        .type = fusion->grid.type,
        .size = {across[0], across[1], layout->outputs * layout->size[2]}};
    st = make_host_array(job, outputs, &run->outputs);
done:
    return st;
}

static void close_run(fusion_run *run)
{
    for (worker *w = run->workers; w && w < run->workers + run->worker_count; w++) {
        vxki_fuser_close(&w->fuser);
        vxk_image_release(w->slot);
        vxk_image_release(w->output);
        free(w->pieces);
    }
    for (size_t v = 0; run->layer_maps && v < run->job->fusion->count; v++) {
        vxk_image_unmap(&run->layer_maps[v][0]);
        vxk_image_unmap(&run->layer_maps[v][1]);
    }
    vxk_image_unmap(&run->slots.map);
    vxk_image_unmap(&run->outputs.map);
    vxk_image_release(run->slots.image);
    vxk_image_release(run->outputs.image);
    free(run->workers);
    free(run->pieces_to_read);
    free(run->layer_maps);
}

vxk_status vxki_run_fusion_blocks(const vxki_fusion_job *job, bool *clamped)
{
    vxk_status st;
    const vxki_fusion_layout *layout = &job->layout;
    fusion_run run = {.job = job};
    VXKI_TRY(vxki_progress(job->opts.progress, job->opts.progress_user, 0));
    VXKI_TRY(open_host_side(&run));
    VXKI_NEW(run.workers, layout->workers);
    /* Every device's first queue comes before any second one, and so gets the earlier block. */
    for (int queue = 0; queue < layout->queues; queue++)
        for (int d = 0; d < job->budgets.device_count; d++)
            if (queue < vxki_fusion_queues(job, layout, d))
                VXKI_TRY(add_worker(&run, job->budgets.devices[d], queue));

    const int64_t blocks = vxki_fusion_blocks(layout);
    const vxki_stream stream = {.caller = "vxk_fuse",
                                .client = &run,
                                .task_count = blocks,
                                .needs = block_needs,
                                .work = work_on_block,
                                .threads = run.worker_count,
                                .input_count = blocks,
                                .input_room = layout->slots,
                                .read = read_block,
                                .output_count =
                                    layout->outputs ? output_of(layout, blocks - 1) + 1 : 0,
                                .output_room = layout->outputs,
                                .write = write_output,
                                .progress = job->opts.progress,
                                .progress_user = job->opts.progress_user};
    VXKI_TRY(vxki_stream_run(&stream));
    for (int w = 0; w < run.worker_count; w++)
        VXKI_TRY(vxki_fuser_check_clamping(&run.workers[w].fuser, clamped));
done:
    close_run(&run);
    return st;
}

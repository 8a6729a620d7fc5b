/* Chooses the size of a fusion's blocks. They start as the whole part, and are cut along whichever
 * axis costs least until they fit. */
#include "blocks.h"

#include "common/runtime/memory.h"

enum {
    GPU_QUEUES = 3, /* One uploads, one computes and one downloads. */
    /* Larger blocks overlap no better, and their pinned memory takes long to get. */
    AMPLE_BLOCK_BYTES = 96 << 20,
    /* Below this, overlap is not worth smaller blocks. */
    SMALL_BLOCK_VOXELS = 1 << 20,
    /* The model counts time in bytes read. */
    BLOCK_COST = 1 << 20,
    SEEK_COST = 4096 /* Of skipping to the next row of a file. */
};

/* A buffer is one row of 32-bit pixels. */
static const double MOST_BUFFER_BYTES = 4.0 * VXK_MAX_AXIS;
/* Of the host's budget, for slabs of the result. Deep ones save reading turned views often. */
static const double SLAB_SHARE = 0.7;

/* The most that one view adds to any block, and what all its pieces cost. */
typedef struct demand {
    double bytes, copied_cells, cost;
} demand;

typedef struct planner {
    const vxki_fusion_job *job;
    demand *demands; /* Of each view, for the layout that was measured last. */
    uint64_t host_budget;
} planner;

int vxki_fusion_queues(const vxki_fusion_job *job, const vxki_fusion_layout *layout, int device)
{
    const int useful = vxki_gpu_variant(job->budgets.devices[device]) ? layout->queues : 1;
    /* Blocks are dealt out in turn, and a queue without one is of no use. */
    const int64_t share =
        vxki_ceil_div(vxki_fusion_blocks(layout) - device, job->budgets.device_count);
    return (int)VXKI_MIN(useful, share);
}

static double volume_of(const int64_t size[3])
{
    return (double)size[0] * (double)size[1] * (double)size[2];
}

/* Of moving a box of a dense array whose rows have `full_width`. */
static double cost_of_box(const int64_t size[3], int64_t full_width, int32_t type)
{
    const double pixel = (double)vxk_type_size((vxk_type)type);
    const double skipped = fmin((double)(full_width - size[0]) * pixel, SEEK_COST);
    return volume_of(size) * pixel + (double)size[1] * (double)size[2] * skipped;
}

static demand demand_of(const vxki_fusion_job *job, const vxki_fusion_layout *layout,
                        const vxki_fused_view *view)
{
    demand d = {0};
    if (!view->reach.size[0] || !vxki_boxes_overlap(&view->reach, &job->part))
        return d;
    int64_t size[3];
    double blocks = 1;
    for (int a = 0; a < 3; a++) {
        size[a] = VXKI_MIN(layout->size[a], view->reach.size[a]);
        blocks *= (double)VXKI_MIN(vxki_ceil_div(view->reach.size[a], size[a]), layout->count[a]);
    }
    for (int l = 0; l <= vxki_has_weights(view); l++) {
        const vxki_layer *layer = l ? &view->weights : &view->pixels;
        vxki_box cells = {0};
        vxki_most_cells(layer, size, cells.size);
        const vxki_box voxels = vxki_voxels_of_cells(layer, &cells);
        d.bytes += (double)vxki_packed_bytes(layer, voxels.size);
        d.cost += blocks * cost_of_box(voxels.size, layer->desc.size[0], layer->desc.type);
        if (vxki_is_copied(view, layer, job->fusion->converts))
            d.copied_cells += volume_of(cells.size);
    }
    return d;
}

static void count_blocks(const vxki_fusion_job *job, vxki_fusion_layout *layout)
{
    for (int a = 0; a < 3; a++)
        layout->count[a] = vxki_ceil_div(job->part.size[a], layout->size[a]);
}

static double cost_of(const vxki_fusion_job *job, const vxki_fusion_layout *layout)
{
    const vxk_fusion *fusion = job->fusion;
    double each = BLOCK_COST;
    /* Boxes may have to pass through a scratch file, in and out. */
    if (layout->delivery == VXKI_AS_BOXES)
        each += 2 * cost_of_box(layout->size, job->part.size[0], fusion->grid.type);
    double cost = each * (double)vxki_fusion_blocks(layout);
    for (size_t v = 0; v < fusion->count; v++)
        cost += demand_of(job, layout, &fusion->views[v]).cost;
    return cost;
}

static bool may_share_a_block(const vxki_box *a, const vxki_box *b, const int64_t size[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (a->start[axis] - (b->start[axis] + b->size[axis]) >= size[axis] - 1 ||
            b->start[axis] - (a->start[axis] + a->size[axis]) >= size[axis] - 1)
            return false;
    return true;
}

/* A bound on what one block takes of all views, and on how many it meets. Each block has a first
 * view, and only later ones that lie near that. */
static demand greatest_demand(const planner *p, const vxki_fusion_layout *layout, size_t *views)
{
    const vxk_fusion *fusion = p->job->fusion;
    for (size_t v = 0; v < fusion->count; v++)
        p->demands[v] = demand_of(p->job, layout, &fusion->views[v]);
    demand most = {0};
    *views = 1;
    for (size_t first = 0; first < fusion->count; first++) {
        demand sum = {0};
        size_t met = 0;
        for (size_t v = first; v < fusion->count && p->demands[first].bytes > 0; v++)
            if (may_share_a_block(&fusion->views[first].reach, &fusion->views[v].reach,
                                  layout->size)) {
                sum.bytes += p->demands[v].bytes;
                sum.copied_cells += p->demands[v].copied_cells;
                met++;
            }
        most.bytes = fmax(most.bytes, sum.bytes);
        most.copied_cells = fmax(most.copied_cells, sum.copied_cells);
        *views = VXKI_MAX(*views, met);
    }
    return most;
}

static double output_bytes(const vxki_fusion_job *job, const int64_t size[3])
{
    return volume_of(size) * (double)vxk_type_size((vxk_type)job->fusion->grid.type);
}

static double slab_bytes(const vxki_fusion_job *job, int64_t depth)
{
    return output_bytes(job, (int64_t[]){job->part.size[0], job->part.size[1], depth});
}

typedef enum fit {
    FITS_NO_DEVICE,
    FITS_NO_HOST,
    FITS_BUT_IS_LARGE,
    FITS
} fit;

/* Fills in the rest of a layout that has its delivery, its size and its queues. */
static fit measure(const planner *p, vxki_fusion_layout *layout)
{
    const vxki_fusion_job *job = p->job;
    count_blocks(job, layout);
    size_t views;
    const demand most = greatest_demand(p, layout, &views);
    const double slot = fmax(most.bytes, VXKI_PIECE_ALIGNMENT);
    const double copies = most.copied_cells * sizeof(float);
    const double block = output_bytes(job, layout->size);
    /* Tables come in powers of two. */
    const double table = 2.0 * (double)(views * sizeof(fusion_view)) + VXKI_SMALL_TABLE_BYTES;
    const double largest = fmax(fmax(slot, copies), block);
    if (largest > MOST_BUFFER_BYTES)
        return FITS_NO_DEVICE;

    layout->slot_bytes = (uint64_t)slot;
    layout->copied_cells = (int64_t)most.copied_cells;
    layout->workers = 0;
    layout->device_bytes = 0;
    bool fits_devices = true;
    for (int d = 0; d < job->budgets.device_count; d++) {
        const int queues = vxki_fusion_queues(job, layout, d);
        const uint64_t bytes = (uint64_t)queues * (uint64_t)(slot + copies + block + table);
        layout->workers += queues;
        layout->device_bytes = VXKI_MAX(layout->device_bytes, bytes);
        fits_devices &=
            bytes <= job->budgets.device_bytes[d] &&
            largest <= (double)vxki_device_of(job->budgets.devices[d])->info.max_buffer_bytes;
    }
    /* One more of each than there are workers, for the calling thread to fill or to drain. */
    const int64_t blocks = vxki_fusion_blocks(layout);
    layout->slots = VXKI_MIN(layout->workers + 1, blocks);
    layout->outputs = layout->delivery == VXKI_AS_BOXES ? layout->slots : 0;
    double output = block;
    if (layout->delivery == VXKI_AS_SLABS) {
        const int64_t in_flight =
            vxki_ceil_div(layout->workers, layout->count[0] * layout->count[1]);
        layout->outputs = VXKI_MIN(in_flight + 1, layout->count[2]);
        output = slab_bytes(job, layout->size[2]);
    }
    layout->host_bytes =
        (uint64_t)((double)layout->slots * slot + (double)layout->outputs * output);

    if (!fits_devices)
        return FITS_NO_DEVICE;
    if (layout->host_bytes > p->host_budget)
        return FITS_NO_HOST;
    const bool leaves_devices_idle = blocks < job->budgets.device_count;
    const bool overlaps_little =
        blocks < 4 * (int64_t)layout->workers && volume_of(layout->size) > SMALL_BLOCK_VOXELS;
    const bool is_large = slot + block > AMPLE_BLOCK_BYTES;
    return leaves_devices_idle || overlaps_little || is_large ? FITS_BUT_IS_LARGE : FITS;
}

/* Cuts by a third or so, into even blocks of whole tiles. False if no axis is free to be cut. */
static bool cut_cheapest_axis(const vxki_fusion_job *job, vxki_fusion_layout *layout)
{
    vxki_fusion_layout best = *layout;
    double least = INFINITY;
    const double present = cost_of(job, layout);
    for (int a = 2; a >= 0; a--) {
        if (layout->size[a] == 1 || job->opts.core_size[a])
            continue;
        vxki_fusion_layout cut = *layout;
        const int64_t count = vxki_ceil_div(3 * layout->count[a], 2);
        const int64_t even = vxki_ceil_div(job->part.size[a], count);
        const int64_t tiled = vxki_ceil_div(even, FUSION_TILE) * FUSION_TILE;
        cut.size[a] = VXKI_MIN(tiled < layout->size[a] ? tiled : even, layout->size[a] - 1);
        count_blocks(job, &cut);
        /* Part of a tile takes the kernel as long as all of it. */
        const double waste = cut.size[a] < FUSION_TILE ? present : 0;
        const double shrinking = log((double)layout->size[a] / (double)cut.size[a]);
        const double price = (cost_of(job, &cut) + waste - present) / shrinking;
        if (price < least) {
            least = price;
            best = cut;
        }
    }
    *layout = best;
    return least < INFINITY;
}

static fit plan_with(const planner *p, vxki_delivery delivery, int queues,
                     vxki_fusion_layout *layout)
{
    const vxki_fusion_job *job = p->job;
    *layout = (vxki_fusion_layout){.delivery = delivery, .queues = queues};
    for (int a = 0; a < 3; a++) {
        const int64_t wanted = job->opts.core_size[a], n = job->part.size[a];
        layout->size[a] = wanted ? VXKI_MIN(wanted, n) : n;
    }
    const double slices = SLAB_SHARE * (double)p->host_budget / slab_bytes(job, 1);
    if (delivery == VXKI_AS_SLABS && !job->opts.core_size[2] && slices < (double)layout->size[2]) {
        const int64_t depth = VXKI_MAX((int64_t)slices / 2, 1);
        layout->size[2] = depth > FUSION_TILE ? depth - depth % FUSION_TILE : depth;
    }
    fit outcome = measure(p, layout);
    while (outcome != FITS && cut_cheapest_axis(job, layout))
        outcome = measure(p, layout);
    return outcome == FITS_BUT_IS_LARGE ? FITS : outcome;
}

/* With the most queues that fit. */
static fit plan_delivery(const planner *p, vxki_delivery delivery, vxki_fusion_layout *layout)
{
    const fit outcome = plan_with(p, delivery, GPU_QUEUES, layout);
    return outcome == FITS ? outcome : plan_with(p, delivery, 1, layout);
}

static vxk_status refuse(const planner *p, fit outcome, const vxki_fusion_layout *least)
{
    if (outcome == FITS_NO_HOST)
        return vxki_fail(VXK_ERR_MEMORY,
                         "vxk_fuse: host_bytes is %" PRIu64
                         ", which holds no block; give at least %" PRIu64 " bytes",
                         p->host_budget, least->host_bytes);
    if (!least->device_bytes)
        return vxki_fail(
            VXK_ERR_MEMORY,
            "vxk_fuse: a block needs a buffer of over 2 GiB; give a smaller core_size, "
            "or a finer spacing");
    return vxki_fail(VXK_ERR_MEMORY,
                     "vxk_fuse: no block fits the device's budget of %" PRIu64
                     " bytes; give device_bytes of at least %" PRIu64 " bytes",
                     p->job->budgets.device_bytes[0], least->device_bytes);
}

vxk_status vxki_plan_fusion_blocks(vxki_fusion_job *job)
{
    vxk_status st = VXK_OK;
    planner p = {.job = job, .host_budget = job->budgets.host_bytes};
    VXKI_NEW(p.demands, job->fusion->count);
    const vxk_sink *sink = &job->sink;
    if (sink->write && !sink->write_box && !job->opts.host_bytes)
        p.host_budget += (uint64_t)fmax(2 * slab_bytes(job, VXKI_MAX(job->opts.core_size[2], 1)) -
                                            SLAB_SHARE * (double)p.host_budget,
                                        0);

    fit outcome = plan_delivery(&p, sink->image ? VXKI_INTO_IMAGE : VXKI_AS_SLABS, &job->layout);
    if (sink->write && sink->write_box) {
        vxki_fusion_layout boxes;
        const fit in_boxes = plan_delivery(&p, VXKI_AS_BOXES, &boxes);
        if (outcome != FITS ||
            (in_boxes == FITS && cost_of(job, &boxes) < cost_of(job, &job->layout))) {
            job->layout = boxes;
            outcome = in_boxes;
        }
    }
    if (outcome != FITS)
        st = refuse(&p, outcome, &job->layout);
done:
    free(p.demands);
    return st;
}

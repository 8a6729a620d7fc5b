/* How a job divides its memory. */
#include "common/runtime/memory.h"
#include "common/runtime/pool.h"
#include "host_memory.h"
#include "job.h"

enum {
    /* What a GPU's back projection takes at once. More would only delay the first slab and the
     * last, which overlap with nothing. */
    MOST_BAND_SLICES = CONE_BRICK_HEIGHT,
    BAND_SLOTS = 2, /* As in bands.c. */
    MOST_BATCH_VIEWS = 64,
    NEIGHBOUR_VIEWS = 2, /* That a batch is read with. */
    /* In floats for each pixel: converted, corrected and repaired; and the ring filter's sorted
     * values, their views and the median's two copies. */
    CLEANING_FLOATS = 3,
    RING_FLOATS = 4,
    CGLS_VOLUMES = 4, /* That it keeps. */
    CGLS_STACKS = 2,
    /* Outside bands, cleaning takes this part of the device's budget, and the method the rest. */
    CLEANING_DIVISOR = 4,
    /* In bands, FDK's batches of views take this part. */
    FILTERING_DIVISOR = 4
};

uint64_t vxki_ct_line_bytes(const vxk_ct_job *job)
{
    const size_t floats = CLEANING_FLOATS + (job->opts.rings ? RING_FLOATS : 0);
    const size_t raw = vxk_type_size((vxk_type)job->projections.given.desc.type);
    return (uint64_t)job->stack.size[0] * (raw + floats * sizeof(float));
}

static uint64_t less(uint64_t bytes, uint64_t taken)
{
    return bytes > taken ? bytes - taken : 0;
}

static uint64_t how_many(uint64_t room, uint64_t each)
{
    return room / VXKI_MAX(each, 1);
}

static vxk_status too_little(const char *what, const char *option, uint64_t needed, uint64_t given,
                             const char *advice)
{
    return vxki_fail(VXK_ERR_MEMORY, "%s needs %s, but %s allows %s%s", what,
                     vxki_bytes_phrase(needed).text, option, vxki_bytes_phrase(given).text, advice);
}

typedef struct band_cost {
    int64_t rows;
    uint64_t host, device, largest;
} band_cost;

static band_cost cost_of_bands(const vxk_ct_job *job, int64_t thickness)
{
    band_cost cost = {0};
    const int64_t slices = job->volume.size[job->band_axis], views = job->stack.size[2];
    for (int64_t first = 0; first < slices; first += thickness) {
        const vxki_extent slab = {first, VXKI_MIN(thickness, slices - first)};
        cost.rows = VXKI_MAX(cost.rows, vxki_ct_rows_of(job, slab).count);
    }
    const uint64_t raw = vxki_rows_bytes(&job->projections, cost.rows);
    const uint64_t slab =
        vxki_bytes_of(job->volume.size, VXK_F32) / (uint64_t)slices * (uint64_t)thickness;
    const uint64_t floats =
        vxki_bytes_of((int64_t[]){job->stack.size[0], cost.rows, views}, VXK_F32);
    cost.host = BAND_SLOTS * (raw + slab);
    cost.device = cost.host - raw + vxki_ct_line_bytes(job) * (uint64_t)(cost.rows * views);
    if (job->band_axis != 2) /* The least that is gathered for a sink which takes z slices. */
        cost.host += vxki_slab_bytes(&job->volume, 1);
    cost.largest = VXKI_MAX(VXKI_MAX(raw, slab), floats);
    return cost;
}

static vxk_status divide_into_bands(vxk_ct_job *job, uint64_t device_bytes)
{
    const uint64_t host_bytes = job->opts.host_bytes;
    const uint64_t buffer_bytes = vxki_device_of(job->ctx)->info.max_buffer_bytes;
    const uint64_t for_bands = device_bytes - device_bytes / FILTERING_DIVISOR;
    /* A source of thick blocks needs room to keep them. */
    const uint64_t for_slots = job->projections.given.band_rows > 1 ? host_bytes / 2 : host_bytes;
    int64_t thickness = VXKI_MIN(MOST_BAND_SLICES, job->volume.size[job->band_axis]);
    band_cost cost = cost_of_bands(job, thickness);
    while (thickness > 1 &&
           (cost.host > for_slots || cost.device > for_bands || cost.largest > buffer_bytes))
        cost = cost_of_bands(job, thickness /= 2);
    if (cost.host > host_bytes)
        return too_little("one slice with its rows", "host_bytes", cost.host, host_bytes, "");
    if (cost.device > for_bands)
        return too_little("one slice with its rows", "device_bytes",
                          cost.device + cost.device / (FILTERING_DIVISOR - 1),
                          job->opts.device_bytes, "");
    job->band_slices = thickness;
    job->band_rows = cost.rows;
    job->solver_bytes = device_bytes - cost.device;
    uint64_t spare = host_bytes - cost.host;
    if (job->band_axis != 2) {
        const uint64_t slice = vxki_slab_bytes(&job->volume, 1);
        const uint64_t room = job->projections.given.band_rows > 1 ? spare / 2 : spare;
        const uint64_t more = VXKI_MIN(room / slice, (uint64_t)job->volume.size[2] - 1);
        job->gathered_slices = 1 + (int64_t)more;
        spare -= more * slice;
    }
    job->projections.cache_bytes = spare;
    return VXK_OK;
}

/* The host memory that does not depend on how much is cleaned at a time. */
static uint64_t held_bytes(const vxk_ct_job *job)
{
    const uint64_t stack =
        job->way == VXKI_ALL_AT_ONCE ? vxki_bytes_of(job->stack.size, VXK_F32) : 0;
    return stack + (job->opts.method == VXK_CT_FDK ? 0 : vxki_bytes_of(job->volume.size, VXK_F32));
}

/* Rings are removed from whole sinograms; otherwise whole views are cleaned. */
static vxk_status divide_into_batches(vxk_ct_job *job, uint64_t device_bytes)
{
    const vxk_ct_opts *o = &job->opts;
    const int64_t *n = job->stack.size, lines = o->rings ? n[2] : n[1];
    const int64_t least = o->rings ? 1 : 1 + NEIGHBOUR_VIEWS;
    const uint64_t on_device = vxki_ct_line_bytes(job) * (uint64_t)lines;
    const uint64_t on_host =
        vxki_bytes_of((int64_t[]){n[0], lines, 1}, (vxk_type)job->projections.given.desc.type);
    const uint64_t held = held_bytes(job), for_cleaning = device_bytes / CLEANING_DIVISOR;
    const char *advice =
        "; rings and iterative methods hold the whole scan, but for FDK, SART and CGLS of "
        "parallel rays on one device";
    if (held + (uint64_t)least * on_host > o->host_bytes)
        return too_little("the reconstruction", "host_bytes", held + (uint64_t)least * on_host,
                          o->host_bytes, held ? advice : "");
    if ((uint64_t)least * on_device > for_cleaning)
        return too_little("cleaning the counts", "device_bytes",
                          CLEANING_DIVISOR * (uint64_t)least * on_device, o->device_bytes, "");

    const uint64_t room = VXKI_MIN(for_cleaning, vxki_device_of(job->ctx)->info.max_buffer_bytes);
    const uint64_t fitting =
        VXKI_MIN(how_many(room, on_device), how_many((o->host_bytes - held) / 4, on_host));
    const int64_t count = VXKI_MAX((int64_t)VXKI_MIN(fitting, MOST_BATCH_VIEWS), least);
    job->band_rows = VXKI_MIN(count, n[1]);
    job->batch_views = VXKI_MAX(count - NEIGHBOUR_VIEWS, 1);
    job->solver_bytes = less(device_bytes, (uint64_t)count * on_device);
    /* FDK keeps a slab on the host, too. */
    const uint64_t spare = o->host_bytes - held - (uint64_t)count * on_host;
    const uint64_t for_slab =
        o->method == VXK_CT_FDK ? vxki_bytes_of(job->volume.size, VXK_F32) : 0;
    job->projections.cache_bytes = less(spare, for_slab);
    if (for_slab > spare)
        job->solver_bytes = VXKI_MIN(job->solver_bytes, spare);
    return VXK_OK;
}

/* Then each slice is a problem of its own, but for total variation. */
static bool slices_are_rows(const vxk_ct_job *job)
{
    const int64_t slices = job->volume.size[job->band_axis];
    return vxki_ct_rows_of_all(job).count == slices &&
           vxki_ct_rows_of(job, (vxki_extent){0, 1}).count == 1 &&
           vxki_ct_rows_of(job, (vxki_extent){slices - 1, 1}).count == 1;
}

/* CGLS takes other steps in a band than in the whole, so it is cut only if it must be, or if the
 * volume is one band of a taller scan. */
static bool goes_by_bands(const vxk_ct_job *job)
{
    const vxk_ct_opts *o = &job->opts;
    if (o->more_count || job->band_axis < 0 || o->method == VXK_CT_TV)
        return false;
    if (o->method != VXK_CT_CGLS)
        return o->method == VXK_CT_FDK || slices_are_rows(job);
    const int64_t slices = job->volume.size[job->band_axis];
    const uint64_t whole = CGLS_VOLUMES * vxki_bytes_of(job->volume.size, VXK_F32) +
                           CGLS_STACKS * vxki_bytes_of(job->stack.size, VXK_F32);
    const bool is_one_band = slices <= MOST_BAND_SLICES && slices < job->stack.size[1];
    return slices_are_rows(job) && !job->solver.start && !job->solver.weights &&
           (whole > o->host_bytes || is_one_band);
}

static vxk_status settle_budgets(vxk_ct_job *job)
{
    vxk_ct_opts *o = &job->opts;
    uint64_t available = 0;
    const vxk_status st = vxki_available_bytes(job->ctx, &available);
    const uint64_t half_of_host = vxki_host_memory_bytes() / 2;
    /* A CPU's memory is the host's, and its driver may not know the container's limit. */
    const bool is_host = vxki_device_of(job->ctx)->info.kind == VXK_DEVICE_CPU;
    const uint64_t usable = is_host ? VXKI_MIN(available, half_of_host) : available;
    o->device_bytes = o->device_bytes ? VXKI_MIN(o->device_bytes, available) : usable / 4 * 3;
    if (!o->host_bytes)
        o->host_bytes = half_of_host;
    return st;
}

vxk_status vxki_ct_divide_memory(vxk_ct_job *job)
{
    vxk_status st;
    const vxk_ct_opts *o = &job->opts;
    VXKI_TRY(settle_budgets(job));
    job->way = o->method == VXK_CT_FDK && !o->rings ? VXKI_BY_VIEWS : VXKI_ALL_AT_ONCE;
    job->band_axis = vxki_ct_axis_along_rows(job);
    if (goes_by_bands(job))
        job->way = VXKI_BY_BANDS;
    /* A survey looks at the whole detector, so that all parts of a volume agree. */
    const bool measures_drift = job->from_counts && !o->drift && !o->keep_drift;
    job->rows = (vxki_extent){0, job->stack.size[1]};
    if (job->way == VXKI_BY_BANDS && !job->finds_axis && !measures_drift)
        job->rows = vxki_ct_rows_of_all(job);

    const int64_t fields[3] = {job->stack.size[0], job->rows.count, 2 * VXKI_CT_FIELDS};
    const uint64_t device_bytes =
        less(o->device_bytes, job->from_counts ? vxki_bytes_of(fields, VXK_F32) : 0);
    st = job->way == VXKI_BY_BANDS ? divide_into_bands(job, device_bytes)
                                   : divide_into_batches(job, device_bytes);
done:
    return st;
}

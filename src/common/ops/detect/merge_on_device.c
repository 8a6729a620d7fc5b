/* Launches the kernels of peaks_merge.cl. */
#include "common/ops/sort/spans.h"
#include "merge.h"

_Static_assert(sizeof(listed_peak) == sizeof(vxk_peak) &&
                   offsetof(listed_peak, value) == offsetof(vxk_peak, value),
               "the device writes the caller's peaks");

typedef struct merge_tables {
    vxk_image *links, *kept, *peaks; /* For each record. */
    vxk_image *heads, *counts;       /* For each bucket. */
    vxk_image *span_counts, *total;
} merge_tables;

/* Up to an eighth more, since few distinct sizes suit the pool. */
static int64_t room_for(size_t count)
{
    int64_t step = 1;
    while (16 * step < (int64_t)count)
        step *= 2;
    return vxki_ceil_div((int64_t)count, step) * step;
}

static int64_t buckets_for(const int64_t size[3])
{
    return vxki_ceil_div(2 * size[0] * size[1] * size[2], 1 << BUCKET_BITS);
}

uint64_t vxki_merge_bytes(size_t count, const int64_t size[3])
{
    const int64_t buckets = buckets_for(size);
    const int64_t words = 2 * buckets + vxki_ceil_div(buckets, BUCKET_SPAN) + 1;
    return (uint64_t)room_for(count) * (sizeof(uint32_t) + sizeof(uint8_t) + sizeof(vxk_peak)) +
           (uint64_t)words * sizeof(uint32_t);
}

static vxk_status create_tables(const merge_plan *plan, merge_tables *t)
{
    vxk_status st;
    const int64_t room = room_for(plan->count);
    VXKI_TRY(vxki_scratch(VXK_U32, room, 1, 1, &t->links));
    VXKI_TRY(vxki_scratch(VXK_U8, room, 1, 1, &t->kept));
    VXKI_TRY(vxki_scratch(VXK_U8, sizeof(vxk_peak), room, 1, &t->peaks));
    VXKI_TRY(vxki_scratch(VXK_U32, plan->buckets, 1, 1, &t->heads));
    VXKI_TRY(vxki_scratch(VXK_U32, plan->buckets, 1, 1, &t->counts));
    VXKI_TRY(
        vxki_scratch(VXK_U32, vxki_ceil_div(plan->buckets, BUCKET_SPAN), 1, 1, &t->span_counts));
    st = vxki_scratch(VXK_U32, 1, 1, 1, &t->total);
done:
    return st;
}

static void release_tables(const merge_tables *t)
{
    vxk_image *const all[] = {t->links,  t->kept,        t->peaks, t->heads,
                              t->counts, t->span_counts, t->total};
    for (size_t i = 0; i < VXKI_COUNT(all); i++)
        vxk_image_release(all[i]);
}

static vxki_kernel kernel_named(const char *name)
{
    return (vxki_kernel){.file = "detect/peaks_merge.cl", .name = name, .defines = "-DVXK_UNFUSED"};
}

static vxk_status launch_over_records(vxk_context *ctx, const char *name, const merge_plan *plan,
                                      const vxki_arg *args, size_t count)
{
    const vxki_form gpu = {.kernel = kernel_named(name),
                           .grid =
                               vxki_grid_1d(vxki_ceil_div(plan->count, SORT_ITEMS), SORT_ITEMS)};
    const vxki_form cpu = {.kernel = gpu.kernel,
                           .grid = vxki_grid_1d(vxki_ceil_div(plan->count, MERGE_CPU_RECORDS), 1)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}

/* Each of `totals` gets the sum of `span` counts. */
static vxk_status accumulate(vxk_context *ctx, vxk_image *counts, vxk_image *totals, int64_t span)
{
    const vxki_kernel kernel = kernel_named("accumulate_spans");
    const vxki_arg args[] = {vxki_buffer_inout(counts), vxki_buffer_out(totals),
                             vxki_i64(vxki_voxels(counts)), vxki_i64(span)};
    return vxki_launch_spans(ctx, &kernel, vxki_voxels(totals), args, VXKI_COUNT(args));
}

static vxk_status merge(vxk_context *ctx, const vxk_image *records, const merge_plan *plan,
                        const merge_tables *t)
{
    vxk_status st;
    VXKI_TRY(vxki_fill_bytes(ctx, t->counts, 0));
    VXKI_TRY(vxki_fill_bytes(ctx, t->heads, 0));
    const vxki_arg chaining[] = {vxki_buffer_inout(t->heads), vxki_buffer_out(t->links),
                                 vxki_buffer_in(records), vxki_struct(plan)};
    VXKI_TRY(launch_over_records(ctx, "chain_records", plan, chaining, VXKI_COUNT(chaining)));

    const vxki_arg choosing[] = {vxki_buffer_out(t->kept), vxki_buffer_inout(t->counts),
                                 vxki_buffer_in(t->heads), vxki_buffer_in(t->links),
                                 vxki_buffer_in(records),  vxki_struct(plan)};
    VXKI_TRY(launch_over_records(ctx, "choose_records", plan, choosing, VXKI_COUNT(choosing)));
    VXKI_TRY(accumulate(ctx, t->counts, t->span_counts, BUCKET_SPAN));
    VXKI_TRY(accumulate(ctx, t->span_counts, t->total, vxki_voxels(t->span_counts)));

    const vxki_arg listing[] = {vxki_buffer_out(t->peaks), vxki_buffer_in(t->kept),
                                vxki_buffer_in(t->counts), vxki_buffer_in(t->span_counts),
                                vxki_buffer_in(t->heads),  vxki_buffer_in(t->links),
                                vxki_buffer_in(records),   vxki_struct(plan)};
    st = launch_over_records(ctx, "list_peaks", plan, listing, VXKI_COUNT(listing));
done:
    return st;
}

vxk_status vxki_merge_on_device(vxk_context *ctx, const vxk_image *table, size_t count, bool faint,
                                const vxk_image_desc *desc, const vxki_box *core, vxk_peaks **peaks)
{
    vxk_status st;
    merge_tables tables = {0};
    vxk_peaks *result = NULL;
    merge_plan plan = {
        .buckets = buckets_for(desc->size), .count = (unsigned)count, .faint = faint};
    const vxk_transform to_world = vxk_geometry_to_transform(&desc->geometry);
    for (int axis = 0; axis < 3; axis++) {
        memcpy(plan.to_world[axis], to_world.m[axis], sizeof plan.to_world[axis]);
        plan.size[axis] = (int)desc->size[axis];
        plan.core_start[axis] = (int)core->start[axis];
        plan.core_size[axis] = (int)core->size[axis];
    }
    VXKI_TRY(create_tables(&plan, &tables));
    VXKI_TRY(merge(ctx, table, &plan, &tables));
    uint32_t total;
    VXKI_TRY(vxki_table_read(ctx, tables.total, &total, sizeof total));
    VXKI_TRY(vxki_peaks_create(total, &result));
    if (total)
        VXKI_TRY(vxki_table_read(ctx, tables.peaks, result->peaks, total * sizeof(vxk_peak)));
    result->count = total;
    *peaks = result;
    result = NULL;
done:
    vxk_peaks_release(result);
    release_tables(&tables);
    return st;
}

/* Finds and fits the peaks of one block, in tables whose size is known beforehand. */
#include "peaks.h"

enum {
    VOXELS_PER_SLOT = 96, /* Noise filtered at the default sigma has a maximum in about 300. */
    FEWEST_SLOTS = 256,   /* More than a search of one voxel can find, so that cutting ends. */
    MOST_SLOTS = 1 << 23  /* 256 MiB of records. */
};

typedef struct search_tables {
    vxk_image *count, *peaks;
} search_tables;

static int64_t slots_for(const int64_t size[3])
{
    return VXKI_MIN(size[0] * size[1] * size[2] / VOXELS_PER_SLOT + FEWEST_SLOTS, MOST_SLOTS);
}

uint64_t vxki_search_bytes(const int64_t size[3])
{
    return sizeof(uint32_t[PEAK_COUNTERS]) + (uint64_t)slots_for(size) * sizeof(peak_record);
}

static int64_t extent(const peak_search *search, int axis)
{
    return search->end[axis] - search->start[axis];
}

static vxk_status launch(vxk_context *ctx, const vxk_image *dog, const peak_search *search,
                         vxk_peak_kind find, const search_tables *tables)
{
    vxk_status st;
    /* A GPU's tiles start one voxel before the box. A CPU's take whole rows. */
    const int64_t across = vxki_ceil_div(extent(search, 0) + 1, PEAK_GROUP_X);
    const int64_t down = vxki_ceil_div(extent(search, 1), PEAK_TILE_Y);
    const int64_t deep = vxki_ceil_div(extent(search, 2), PEAK_TILE_Z);
    vxki_form gpu = {
        .kernel = {.file = "detect/peaks.cl"},
        .grid = {.groups = {across, down, deep}, .group_size = {PEAK_GROUP_X, PEAK_GROUP_Y, 1}},
        .occupancy = {.enforced = PEAK_RESIDENT}};
    vxki_form cpu = {.kernel = {.file = "detect/peaks_cpu.cl"},
                     .grid = {.groups = {1, down, deep}, .group_size = {1, 1, 1}}};

    VXKI_TRY(vxki_fill_bytes(ctx, tables->count, 0));
    vxki_arg records = vxki_buffer_out(tables->peaks);
    for (int kind = VXK_PEAK_BRIGHT; kind <= VXK_PEAK_DARK; kind++) {
        if (find != VXK_PEAK_BOTH && (int)find != kind)
            continue;
        gpu.kernel.name = cpu.kernel.name = kind == VXK_PEAK_DARK ? "find_dark" : "find_bright";
        const vxki_arg args[] = {vxki_buffer_inout(tables->count), records, vxki_in(dog),
                                 vxki_struct(search)};
        VXKI_TRY(vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args)));
        records = vxki_buffer_inout(tables->peaks); /* The second kind adds to the first. */
    }
done:
    return st;
}

static int slowest_axis_to_cut(const peak_search *search)
{
    int axis = 2;
    while (axis > 0 && extent(search, axis) == 1)
        axis--;
    return axis;
}

/* A box with more peaks than the table holds is searched again in parts. */
static vxk_status search_box(vxk_context *ctx, const vxk_image *dog, peak_search search,
                             vxk_peak_kind find, const search_tables *tables, vxki_peak_list *list,
                             bool is_all)
{
    vxk_status st = VXK_OK;
    int64_t parts = 2;
    const int64_t most_peaks = extent(&search, 0) * extent(&search, 1) * extent(&search, 2) *
                               (find == VXK_PEAK_BOTH ? 2 : 1);
    if (most_peaks <= UINT32_MAX) { /* Or else the counter could overflow. */
        uint32_t counters[PEAK_COUNTERS];
        VXKI_TRY(launch(ctx, dog, &search, find, tables));
        VXKI_TRY(vxki_table_read(ctx, tables->count, counters, sizeof counters));
        const uint32_t count = counters[PEAK_RECORDS];
        if (count <= search.capacity)
            return vxki_peak_list_add(list, ctx, tables->peaks, count, counters[PEAK_FAINT_RECORDS],
                                      is_all);
        parts += count / search.capacity;
    }
    const int axis = slowest_axis_to_cut(&search);
    const int end = search.end[axis], step = (int)vxki_ceil_div(extent(&search, axis), parts);
    for (; search.start[axis] < end; search.start[axis] += step) {
        search.end[axis] = VXKI_MIN(search.start[axis] + step, end);
        VXKI_TRY(search_box(ctx, dog, search, find, tables, list, false));
    }
done:
    return st;
}

vxk_status vxki_search_peaks(vxk_context *ctx, const vxk_image *dog, peak_search search,
                             vxk_peak_kind find, vxki_peak_list *list)
{
    vxk_status st;
    search_tables tables = {0};
    const int64_t *size = vxki_size(dog), slots = slots_for(size);
    /* A fit that ends in the box to keep may have started outside it. */
    const int reach = search.fits ? PEAK_MOST_MOVES : 0;
    for (int axis = 0; axis < 3; axis++) {
        const int face = axis < 2 || size[axis] > 1 ? 1 : 0; /* A 2-D image has no faces along z. */
        search.start[axis] = VXKI_MAX(search.keep_start[axis] - reach, face);
        search.end[axis] = VXKI_MIN(search.keep_end[axis] + reach, (int)size[axis] - face);
        if (extent(&search, axis) <= 0)
            return VXK_OK;
    }
    search.capacity = (unsigned)slots;
    VXKI_TRY(vxki_scratch(VXK_U8, sizeof(uint32_t[PEAK_COUNTERS]), 1, 1, &tables.count));
    VXKI_TRY(vxki_scratch(VXK_U8, sizeof(peak_record), slots, 1, &tables.peaks));
    st = search_box(ctx, dog, search, find, &tables, list, list->has_one_search);
done:
    vxk_image_release(tables.count);
    vxk_image_release(tables.peaks);
    return st;
}

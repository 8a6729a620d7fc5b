/* Finds and fits the peaks of one block, in tables whose size is known beforehand. */
#include "peaks.h"

enum {
    VOXELS_PER_SLOT = 96, /* Noise filtered at the default sigma has a maximum in about 300. */
    FEWEST_SLOTS = 256,
    MOST_SLOTS = 1 << 23
};

typedef struct tables {
    vxk_image *count, *peaks;
} tables;

static int64_t slots_for(const int64_t size[3])
{
    return VXKI_MIN(size[0] * size[1] * size[2] / VOXELS_PER_SLOT + FEWEST_SLOTS, MOST_SLOTS);
}

uint64_t vxki_search_bytes(const int64_t size[3])
{
    return sizeof(uint32_t[PEAK_COUNTERS]) + (uint64_t)slots_for(size) * sizeof(peak_record);
}

static int64_t extent(const peak_search *s, int axis)
{
    return s->end[axis] - s->start[axis];
}

static vxk_status launch(vxk_context *ctx, const vxk_image *dog, const peak_search *s,
                         vxk_peak_kind find, const tables *t)
{
    vxk_status st;
    const bool gpu = vxki_gpu_variant(ctx);
    const char *file = gpu ? "detect/peaks.cl" : "detect/peaks_cpu.cl";
    const vxki_grid tiles = {{gpu ? vxki_ceil_div(extent(s, 0) + 1, PEAK_GROUP_X) : 1,
                              vxki_ceil_div(extent(s, 1), PEAK_TILE_Y),
                              vxki_ceil_div(extent(s, 2), PEAK_TILE_Z)},
                             {gpu ? PEAK_GROUP_X : 1, gpu ? PEAK_GROUP_Y : 1, 1}};
    VXKI_TRY(vxki_fill_bytes(ctx, t->count, 0));
    vxki_arg args[] = {vxki_buffer_inout(t->count), vxki_buffer_out(t->peaks), vxki_in(dog),
                       vxki_struct(s)};
    for (int kind = VXK_PEAK_BRIGHT; kind <= VXK_PEAK_DARK; kind++) {
        if (find != VXK_PEAK_BOTH && (int)find != kind)
            continue;
        vxki_kernel kernel = {file, kind == VXK_PEAK_DARK ? "find_dark" : "find_bright", ""};
        vxki_limit_registers(ctx, &kernel, 64);
        VXKI_TRY(vxki_launch(ctx, &kernel, tiles, args, VXKI_COUNT(args)));
        args[1].access = VXK_READ_WRITE;
    }
done:
    return st;
}

/* A box with more peaks than the table holds is searched again in slabs. */
static vxk_status search_box(vxk_context *ctx, const vxk_image *dog, peak_search s,
                             vxk_peak_kind find, const tables *t, vxki_peak_lists *lists)
{
    vxk_status st = VXK_OK;
    int64_t parts = 2;
    const int64_t most_peaks =
        extent(&s, 0) * extent(&s, 1) * extent(&s, 2) * (find == VXK_PEAK_BOTH ? 2 : 1);
    if (most_peaks <= UINT32_MAX) {
        uint32_t counters[PEAK_COUNTERS];
        VXKI_TRY(launch(ctx, dog, &s, find, t));
        VXKI_TRY(vxki_table_read(ctx, t->count, counters, sizeof counters));
        const uint32_t count = counters[PEAK_RECORDS];
        if (count <= s.capacity)
            return vxki_peak_lists_read(lists, ctx, t->peaks, count, counters[PEAK_FAINT_RECORDS]);
        parts += count / s.capacity;
    }
    const int axis = extent(&s, 2) > 1 ? 2 : extent(&s, 1) > 1;
    const int end = s.end[axis], step = (int)vxki_ceil_div(extent(&s, axis), parts);
    for (; s.start[axis] < end; s.start[axis] += step) {
        s.end[axis] = VXKI_MIN(s.start[axis] + step, end);
        VXKI_TRY(search_box(ctx, dog, s, find, t, lists));
    }
done:
    return st;
}

vxk_status vxki_search_peaks(vxk_context *ctx, const vxk_image *dog, peak_search search,
                             vxk_peak_kind find, vxki_peak_lists *lists)
{
    vxk_status st;
    tables t = {0};
    const int64_t *size = vxki_size(dog), slots = slots_for(size);
    const int reach = search.fits ? PEAK_MOST_MOVES : 0;
    for (int a = 0; a < 3; a++) {
        const int face = a < 2 || size[a] > 1;
        search.start[a] = VXKI_MAX(search.keep_start[a] - reach, face);
        search.end[a] = VXKI_MIN(search.keep_end[a] + reach, (int)size[a] - face);
        if (extent(&search, a) <= 0)
            return VXK_OK;
    }
    search.capacity = (unsigned)slots;
    VXKI_TRY(vxki_scratch(VXK_U8, sizeof(uint32_t[PEAK_COUNTERS]), 1, 1, &t.count));
    VXKI_TRY(vxki_scratch(VXK_U8, sizeof(peak_record), slots, 1, &t.peaks));
    st = search_box(ctx, dog, search, find, &t, lists);
done:
    vxk_image_release(t.count);
    vxk_image_release(t.peaks);
    return st;
}

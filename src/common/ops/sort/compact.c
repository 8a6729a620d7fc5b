/* Counts what a mask selects in each span, and then gathers it. */
#include "common/ops/pixels/pairing.h"
#include "spans.h"

static const char CALLER[] = "compaction";

typedef struct compaction {
    vxk_context *ctx;
    vxk_image *src, *mask; /* Dense. */
    vxki_spans spans;
    vxk_image *starts; /* For each span, how many are selected before it. */
    int64_t selected;
    vxk_image *values, *places;
} compaction;

static vxk_status launch(const compaction *c, const char *name, const vxki_arg *args, size_t count)
{
    static const char *const bits[] = {[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
    const vxki_kernel kernel =
        vxki_kernel_with("sort/compact.cl", name, "-DT=vxk_%s -DBITS=%s",
                         vxk_type_name(vxki_type(c->mask)), bits[vxk_type_size(vxki_type(c->src))]);
    return vxki_launch_spans(c->ctx, &kernel, c->spans.groups, args, count);
}

static vxk_status count_selected(compaction *c)
{
    vxk_status st;
    vxk_image *counts = NULL;
    uint32_t *numbers = NULL;
    const size_t bytes = (size_t)c->spans.groups * sizeof *numbers;
    VXKI_NEW(numbers, c->spans.groups);
    VXKI_TRY(vxki_scratch(VXK_U32, c->spans.groups, 1, 1, &counts));
    const vxki_arg args[] = {vxki_buffer_out(counts), vxki_buffer_in(c->mask),
                             vxki_i64(c->spans.count), vxki_i64(c->spans.span)};
    VXKI_TRY(launch(c, "count_selected", args, VXKI_COUNT(args)));
    VXKI_TRY(vxki_table_read(c->ctx, counts, numbers, bytes));
    for (int64_t group = 0; group < c->spans.groups; group++) {
        const uint32_t here = numbers[group];
        numbers[group] = (uint32_t)c->selected;
        c->selected += here;
    }
    st = vxki_table_create(c->ctx, numbers, bytes, &c->starts);
done:
    vxk_image_release(counts);
    free(numbers);
    return st;
}

static vxk_status gather(compaction *c, bool wants_values, bool wants_places)
{
    vxk_status st;
    VXKI_REQUIRE(c->selected <= VXK_MAX_AXIS, VXK_ERR_DATA,
                 "%s: the mask selects %" PRId64 " pixels; the limit is %" PRId64, CALLER,
                 c->selected, VXK_MAX_AXIS);
    const vxk_image_desc values = {.type = (int32_t)vxki_type(c->src), .size = {c->selected, 1, 1}};
    const vxk_image_desc places = {.type = VXK_I32, .size = {3, c->selected, 1}};
    if (wants_values)
        VXKI_TRY(vxk_image_create(NULL, &values, &c->values));
    if (wants_places)
        VXKI_TRY(vxk_image_create(NULL, &places, &c->places));
    const vxki_arg args[] = {vxki_buffer_out(c->values),
                             vxki_buffer_out(c->places),
                             vxki_buffer_in(wants_values ? c->src : NULL),
                             vxki_buffer_in(c->mask),
                             vxki_buffer_in(c->starts),
                             vxki_i64(c->spans.count),
                             vxki_i64(c->spans.span),
                             vxki_i32((int32_t)vxki_size(c->src)[0]),
                             vxki_i32((int32_t)vxki_size(c->src)[1])};
    st = launch(c, "gather_selected", args, VXKI_COUNT(args));
done:
    return st;
}

vxk_status vxk_compact(vxk_context *ctx, const vxk_image *src, const vxk_image *mask,
                       vxk_image **values, vxk_image **places, int64_t *count)
{
    vxk_status st;
    compaction c = {.ctx = ctx};
    VXKI_TRY(vxki_check_image(CALLER, ctx, "src", src));
    VXKI_TRY(vxki_check_image(CALLER, ctx, "mask", mask));
    VXKI_TRY(vxki_check_pairing(CALLER, "the mask", mask, "src", src));
    c.spans = vxki_spans_of(ctx, src, SORT_TILE);
    VXKI_TRY(vxki_dense(ctx, src, &c.src));
    VXKI_TRY(vxki_dense(ctx, mask, &c.mask));
    VXKI_TRY(count_selected(&c));
    if (c.selected && (values || places))
        st = gather(&c, values, places);
done:
    if (values)
        *values = st == VXK_OK ? vxk_image_retain(c.values) : NULL;
    if (places)
        *places = st == VXK_OK ? vxk_image_retain(c.places) : NULL;
    if (count)
        *count = st == VXK_OK ? c.selected : 0;
    vxk_image_release(c.src);
    vxk_image_release(c.mask);
    vxk_image_release(c.starts);
    vxk_image_release(c.values);
    vxk_image_release(c.places);
    return st;
}

/* FDK's ramp filter and redundancy weights, as calls of their own. */
#include "../fdk.h"
#include "common/runtime/pool.h"

/* Enough staged views to fill a GPU. */
static const uint64_t BATCH_BYTES = 256 << 20;

/* Only what staging needs: rows along x. */
static vxki_cone rows_of(const vxk_image *image)
{
    return (vxki_cone){.pixels = {vxki_size(image)[1], vxki_size(image)[0]}};
}

static vxk_status filter_in_batches(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    const vxki_row_filter *filter)
{
    vxk_status st;
    const vxki_cone rows = rows_of(src);
    const int64_t views = vxki_size(src)[2];
    vxki_row_pass pass = {.rows = {0, (int)rows.pixels[0]}};
    uint64_t available;
    VXKI_TRY(vxki_available_bytes(ctx, &available));
    const int64_t batch = vxki_batch_size(ctx, views, 2 * vxki_staged_view_bytes(&rows),
                                          VXKI_MIN(BATCH_BYTES, available / 4));
    VXKI_TRY(vxki_staged_create(ctx, &rows, batch, &pass.src));
    VXKI_TRY(vxki_staged_create(ctx, &rows, batch, &pass.dst));
    for (int64_t first = 0; first < views; first += batch) {
        const int64_t count = VXKI_MIN(batch, views - first);
        pass.unweighed = vxki_first_views(pass.src, count);
        VXKI_TRY(vxki_cone_copy(ctx, pass.unweighed, VXK_READ_WRITE,
                                vxki_boxed_views(&rows, src, first, count)));
        VXKI_TRY(vxki_filter_rows(ctx, filter, &pass));
        VXKI_TRY(vxki_cone_copy(ctx, vxki_boxed_views(&rows, dst, first, count),
                                first || dst == src ? VXK_READ_WRITE : VXK_WRITE,
                                vxki_first_views(pass.dst, count)));
    }
done:
    vxk_image_release(pass.src.image);
    vxk_image_release(pass.dst.image);
    return st;
}

vxk_status vxk_ramp_filter(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxk_ramp_opts *opts)
{
    static const char caller[] = "ramp filter";
    vxk_status st;
    vxk_ramp_opts o;
    vxk_image *floats = NULL;
    vxki_row_filter filter = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE(!o.reserved, VXK_ERR_ARG, "%s: the option reserved is %d; leave it 0", caller,
                 o.reserved);
    VXKI_TRY(vxki_check_ramp(caller, o.window, o.row_ends, &o.cutoff));
    VXKI_TRY(vxki_check_filter_args(caller, ctx, dst, src));
    const vxk_image_desc desc = vxk_image_describe(src);
    VXKI_TRY(vxki_check_lengths(caller, "projections", desc.size, 2));
    const vxki_row_filter_spec spec = {.window = (vxk_ramp_window)o.window,
                                       .cutoff = o.cutoff,
                                       .gain = 1 / desc.geometry.spacing[0],
                                       .extends = o.row_ends == VXK_ROW_ENDS_EXTENDED,
                                       .inputs = desc.size[0],
                                       .outputs = desc.size[0]};
    VXKI_TRY(vxki_floats_apart(ctx, dst == src ? NULL : dst, src, &floats));
    VXKI_TRY(vxki_row_filter_create(ctx, &spec, &filter));
    st = filter_in_batches(ctx, dst, floats, &filter);
done:
    vxki_row_filter_release(&filter);
    vxk_image_release(floats);
    return st;
}

vxk_status vxk_redundancy_weights(vxk_context *ctx, vxk_image *dst, const vxk_scan *scan,
                                  const vxk_redundancy_opts *opts)
{
    static const char caller[] = "redundancy weights";
    vxk_status st;
    vxk_redundancy_opts o;
    vxki_fdk_plan plan = {.caller = caller};
    vxk_image *table = NULL, *bends = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_F32));
    plan.opts.redundancy = o.redundancy;
    plan.stack = vxk_image_describe(dst);
    VXKI_TRY(vxki_detector_init(caller, &plan.cone, scan, &plan.stack, NULL));
    VXKI_REQUIRE(vxki_rows_travelled(&plan.cone) == 0, VXK_ERR_UNSUPPORTED,
                 "%s: the scan is helical, or otherwise moves along the rotation axis, so each "
                 "voxel has weights of its own; FDK applies them",
                 caller);
    VXKI_TRY(vxki_fdk_weigh_orbit(&plan, o.view_shares));
    VXKI_TRY(
        vxki_table_create(ctx, plan.weights, (size_t)scan->count * sizeof *plan.weights, &table));
    VXKI_TRY(vxki_bends_create(ctx, &plan.cone, &bends));
    const cone_box box = vxki_stack_box(&plan.cone, dst, 0, scan->count);
    const vxki_arg args[] = {vxki_buffer_out(dst),          vxki_struct(&box),
                             vxki_buffer_in(table),         vxki_buffer_in(bends),
                             vxki_struct(&plan.redundancy), vxki_f32(plan.is_half_turn ? 2 : 1)};
    st = vxki_launch_stage(ctx, "cone_redundancy_weights", box, args, VXKI_COUNT(args));
done:
    vxk_image_release(table);
    vxk_image_release(bends);
    vxki_fdk_plan_release(&plan);
    return st;
}

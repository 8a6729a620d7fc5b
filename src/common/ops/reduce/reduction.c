#include "reduction.h"

#include "common/ops/pixels/pairing.h"

enum {
    /* So many groups of a GPU fit a compute unit with registers for a whole batch of loads. */
    RESIDENT_GROUPS = 4,
    /* More even out the units' work, but each costs its start and its end. */
    MOST_GROUPS_PER_UNIT = 16,
    VOXELS_WORTH_A_GROUP = 1 << 16,
    GPU_RUN_LENGTH = 2048,
    SOURCE_ARGS = 4,
    MOST_OWN_ARGS = 4
};

/* Left to itself, NVIDIA's OpenCL compiler saves registers by waiting for each load in turn. */
static const vxki_occupancy OCCUPANCY = {.wanted = RESIDENT_GROUPS, .enforced = RESIDENT_GROUPS};

/* A group counts in 32 bits, and its share of the runs may be somewhat above the mean. */
static const int64_t MOST_VOXELS_PER_GROUP = INT64_C(1) << 29;

static void share_out(vxki_reduction *r)
{
    const vxk_image *const images[] = {r->image, r->second, r->opts.mask};
    r->plan = vxki_plan_runs(r->ctx, images, VXKI_COUNT(images), GPU_RUN_LENGTH);
    const int64_t units = vxki_device_of(r->ctx)->info.compute_units,
                  voxels = vxki_voxels(r->image);
    int64_t groups = VXKI_MIN(voxels / VOXELS_WORTH_A_GROUP, MOST_GROUPS_PER_UNIT * units);
    groups = VXKI_MAX(groups, RESIDENT_GROUPS * units);
    groups = VXKI_MAX(groups, vxki_ceil_div(voxels, MOST_VOXELS_PER_GROUP));
    r->groups = (int32_t)VXKI_MIN(groups, vxki_groups_with_runs(r->ctx, &r->plan));
}

static vxk_status check_output(const vxki_reduce_call *call, const vxk_image *output)
{
    if (!output && !call->waits)
        return vxki_fail(VXK_ERR_ARG, "%s: the result is NULL, and the options give no output",
                         call->caller);
    if (!output)
        return VXK_OK;
    const int64_t *size = vxki_size(output);
    if (size[0] == call->result_count && size[1] == 1 && size[2] == 1)
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG,
                     "%s: the output is %" PRId64 " x %" PRId64 " x %" PRId64
                     ", but the result is %" PRId64 " x 1 x 1",
                     call->caller, size[0], size[1], size[2], call->result_count);
}

vxk_status vxki_reduction_plan(const vxki_reduce_call *call, vxki_reduction *r)
{
    vxk_status st;
    const char *caller = call->caller, *role = call->second ? "a" : "the image";
    *r = (vxki_reduction){
        .caller = caller, .ctx = call->ctx, .image = call->image, .second = call->second};
    VXKI_TRY(vxki_opts_load(&r->opts, sizeof r->opts, call->opts));
    VXKI_TRY(vxki_check_image(caller, r->ctx, role, r->image));
    if (r->second)
        VXKI_TRY(vxki_check_pairing(caller, role, r->image, "b", r->second));
    if (r->opts.mask)
        VXKI_TRY(vxki_check_pairing(caller, role, r->image, "the mask", r->opts.mask));
    if (r->opts.mask && r->second)
        VXKI_TRY(vxki_check_pairing(caller, "b", r->second, "the mask", r->opts.mask));
    VXKI_TRY(check_output(call, r->opts.output));
    if (r->second && vxki_same_pixels(r->image, r->second))
        r->second = NULL; /* The template then reads them once. */
    share_out(r);
done:
    return st;
}

vxki_reduction vxki_reduction_of_finite(vxk_context *ctx, const vxk_image *image)
{
    vxki_reduction r = {.ctx = ctx, .image = image, .opts = {.finite_only = 1}};
    share_out(&r);
    /* The host reads their parts. A whole number for each unit lets all finish together. */
    const int32_t units = (int32_t)vxki_device_of(ctx)->info.compute_units;
    const int32_t most = VXKI_MOST_PARTS - (units < VXKI_MOST_PARTS ? VXKI_MOST_PARTS % units : 0);
    r.groups = VXKI_MIN(r.groups, most);
    return r;
}

static const char *type_name(const vxk_image *image)
{
    return image ? vxk_type_name(vxki_type(image)) : "";
}

vxki_kernel vxki_reduction_kernel(const vxki_reduction *r, const char *file, const char *name,
                                  const char *more_defines)
{
    const bool has_reals =
        vxki_is_real(vxki_type(r->image)) || (r->second && vxki_is_real(vxki_type(r->second)));
    return vxki_kernel_with(file, name, "-DT=vxk_%s%s%s%s%s%s %s", type_name(r->image),
                            r->second ? " -DSECOND=vxk_" : "", type_name(r->second),
                            r->opts.mask ? " -DMASK=vxk_" : "", type_name(r->opts.mask),
                            r->opts.finite_only && has_reals ? " -DFINITE_ONLY" : "", more_defines);
}

vxk_status vxki_reduction_launch(const vxki_reduction *r, const vxki_kernel *kernel, int32_t groups,
                                 int32_t layers, const vxki_arg *args, size_t count)
{
    vxki_arg all[SOURCE_ARGS + MOST_OWN_ARGS] = {vxki_in(r->image), vxki_in(r->second),
                                                 vxki_in(r->opts.mask), vxki_struct(&r->plan)};
    memcpy(all + SOURCE_ARGS, args, count * sizeof *args);
    return vxki_launch_runs(r->ctx, kernel, groups, layers, OCCUPANCY, all, SOURCE_ARGS + count);
}

vxk_status vxki_launch_last_step(const vxki_reduction *r, const vxki_kernel *kernel,
                                 const vxki_arg *args, size_t count)
{
    return vxki_launch_runs(r->ctx, kernel, 1, 1, OCCUPANCY, args, count);
}

vxk_status vxki_make_parts(const vxki_reduction *r, const vxki_kernel *kernel,
                           const vxki_arg *extra, size_t part_bytes, vxk_image **parts)
{
    const vxk_status st = vxki_scratch(VXK_U8, r->groups * (int64_t)part_bytes, 1, 1, parts);
    if (st != VXK_OK)
        return st;
    vxki_arg args[2] = {vxki_buffer_out(*parts)};
    size_t count = 1;
    if (extra)
        args[count++] = *extra;
    return vxki_reduction_launch(r, kernel, r->groups, 1, args, count);
}

vxk_status vxki_read_parts(const vxki_reduction *r, const char *file, const char *name,
                           const vxki_arg *extra, size_t part_bytes, void *parts)
{
    vxk_status st;
    vxk_image *table = NULL;
    const vxki_kernel kernel = vxki_reduction_kernel(r, file, name, "");
    VXKI_TRY(vxki_make_parts(r, &kernel, extra, part_bytes, &table));
    st = vxki_table_read(r->ctx, table, parts, (size_t)r->groups * part_bytes);
done:
    vxk_image_release(table);
    return st;
}

static bool shares_storage(const vxk_image *output, const vxk_image *input)
{
    return input && input->storage == output->storage;
}

vxk_status vxki_result_create(const vxki_reduction *r, int64_t count, vxk_image **result)
{
    const vxk_image *output = r->opts.output;
    if (!output || vxki_type(output) != VXK_F64 || !vxki_spans_storage(output) ||
        shares_storage(output, r->image) || shares_storage(output, r->opts.mask))
        return vxki_scratch(VXK_F64, count, 1, 1, result);
    *result = vxk_image_retain(output);
    return VXK_OK;
}

vxk_status vxki_result_deliver(const vxki_reduction *r, const vxk_image *result, double *value)
{
    vxk_status st = VXK_OK;
    if (r->opts.output && r->opts.output != result)
        VXKI_TRY(vxk_copy(r->ctx, r->opts.output, result));
    if (value)
        st = vxki_table_read(r->ctx, result, value, sizeof *value);
done:
    return st;
}

vxk_status vxki_fail_empty(const vxki_reduction *r)
{
    const char *cause = "the mask is empty: every voxel of it is 0 or NaN";
    if (r->opts.finite_only)
        cause = r->opts.mask ? "the mask selects no finite pixel" : "no pixel is finite";
    return vxki_fail(VXK_ERR_DATA, "%s: %s", r->caller, cause);
}

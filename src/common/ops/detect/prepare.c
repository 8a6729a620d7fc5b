/* Launches the kernels of peaks_prepare.cl. */
#include "prepare.h"

enum {
    VALUES = SAMPLE_PLACES * SAMPLE_VALUES
};

static vxki_kernel kernel_for(const char *name, vxk_type type)
{
    const char *real = type == VXK_F64 ? "vxk_f64" : "float";
    const char *wide = vxki_is_real(type) ? real : "long";
    return vxki_kernel_with("detect/peaks_prepare.cl", name, "-DT=vxk_%s -DWIDE=%s -DREAL=%s",
                            vxk_type_name(type), wide, real);
}

/* An argument of the kernels' type REAL. */
static vxki_arg real_arg(vxk_type type, double value)
{
    return type == VXK_F64 ? vxki_f64(value) : vxki_f32((float)value);
}

/* The same for WIDE. */
static vxki_arg wide_arg(vxk_type type, double value)
{
    return vxki_is_real(type) ? real_arg(type, value) : vxki_i64((int64_t)value);
}

vxk_status vxki_sample_start(vxk_context *ctx, const vxk_image *block, const sample_layout *layout,
                             vxk_image **table)
{
    vxk_status st;
    const vxk_type type = vxki_type(block);
    const vxki_kernel kernel = kernel_for("take_sample", type);
    VXKI_TRY(vxki_scratch(VXK_U8, VALUES * (int64_t)wide_arg(type, 0).size, 1, 1, table));
    const vxki_arg args[] = {vxki_buffer_out(*table), vxki_in(block), vxki_struct(layout)};
    const vxki_form gpu = {.kernel = kernel,
                           .grid = vxki_grid_1d(VALUES / SAMPLE_GROUP, SAMPLE_GROUP)};
    const vxki_form cpu = {.kernel = kernel, .grid = vxki_grid_1d(VALUES, 1)};
    st = vxki_launch_either(ctx, &gpu, &cpu, args, VXKI_COUNT(args));
done:
    return st;
}

static bool lies_in_block(int i, const sample_layout *layout, const int64_t size[3])
{
    const int place = i / SAMPLE_VALUES;
    const int at[3] = {SAMPLE_X(place, i % SAMPLE_VALUES, layout->lag, layout->size[0]),
                       SAMPLE_COORDINATE(place, SAMPLE_STEP_Y, layout->size[1]),
                       SAMPLE_COORDINATE(place, SAMPLE_STEP_Z, layout->size[2])};
    for (int axis = 0; axis < 3; axis++)
        if (at[axis] < layout->start[axis] || at[axis] - layout->start[axis] >= size[axis])
            return false;
    return true;
}

vxk_status vxki_sample_finish(vxk_context *ctx, const vxk_image *block, const sample_layout *layout,
                              const vxk_image *table, vxki_sample *sample)
{
    vxk_status st;
    union {
        float f32[VALUES];
        double f64[VALUES];
        int64_t i64[VALUES];
    } read;
    const vxk_type type = vxki_type(block);
    VXKI_TRY(vxki_table_read(ctx, table, &read, table->storage->bytes));
    bool is_whole = true; /* Then the device need not wait while the places are worked out. */
    for (int axis = 0; axis < 3; axis++)
        is_whole &= layout->start[axis] == 0 && layout->size[axis] == vxki_size(block)[axis];
    for (int i = 0; i < VALUES; i++) {
        if (!is_whole && !lies_in_block(i, layout, vxki_size(block)))
            continue;
        double *value = &sample->values[i / SAMPLE_VALUES][i % SAMPLE_VALUES];
        if (type == VXK_F32)
            *value = read.f32[i];
        else if (type == VXK_F64)
            *value = read.f64[i];
        else
            *value = (double)read.i64[i];
    }
done:
    return st;
}

vxk_status vxki_repair_apply(vxk_context *ctx, const vxk_image *src, const vxki_repair *repair,
                             vxk_image **repaired)
{
    vxk_status st;
    const vxk_type type = vxki_type(src);
    const vxki_kernel kernel = kernel_for("repair", type);
    VXKI_TRY(vxki_scratch_like(src, VXK_F32, repaired));
    const vxki_arg args[] = {vxki_out(*repaired),
                             vxki_in(src),
                             wide_arg(type, repair->offset),
                             wide_arg(type, repair->low),
                             wide_arg(type, repair->high),
                             real_arg(type, repair->scale),
                             vxki_struct(&repair->rules)};
    st = vxki_launch_over(ctx, &kernel, *repaired, args, VXKI_COUNT(args));
done:
    return st;
}

vxk_status vxki_mirror_ends(vxk_context *ctx, const vxk_image *src, vxk_image **longer)
{
    vxk_status st;
    const int64_t *size = vxki_size(src);
    const vxki_kernel kernel = kernel_for("mirror_ends", VXK_F32);
    VXKI_TRY(vxki_scratch(VXK_F32, size[0], size[1], size[2] + 2, longer));
    const vxki_arg args[] = {vxki_out(*longer), vxki_in(src)};
    st = vxki_launch_over(ctx, &kernel, *longer, args, VXKI_COUNT(args));
done:
    return st;
}

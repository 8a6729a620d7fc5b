/* A formula over images, in one launch. */
#include "common/ops/pixels/pairing.h"
#include "common/ops/pixels/pixelwise.h"
#include "common/ops/pixels/runs.h"
#include "preamble.h"

enum {
    GPU_RUN_LENGTH = 512,
    MOST_GPU_GROUPS = 1 << 22, /* Their items can be numbered in 32 bits. */
    CPU_GROUPS_PER_UNIT = 8
};

/* The formula's images, in the kernel's order, with copies in place of those that `dst` spoils. */
typedef struct inputs {
    vxk_image *images[VXK_MAX_FORMULA_IMAGES];
    size_t count;
    size_t full_count; /* The rest are scalars. */
} inputs;

static vxk_status check_images(const vxki_parsed_formula *formula, const vxk_image *dst)
{
    vxk_status st = VXK_OK;
    const vxk_operand *placed = NULL;
    for (int s = 0; s < formula->step_count; s++) {
        const vxk_operand *operand = formula->steps[s].operand;
        if (formula->steps[s].kind != VXKI_STEP_IMAGE || vxki_voxels(operand->image) == 1)
            continue;
        if (placed)
            VXKI_TRY(vxki_check_pairing("vxk_evaluate", placed->name, placed->image, operand->name,
                                        operand->image));
        if (!placed || !vxki_is_placed(placed->image))
            placed = operand;
    }
    if (placed)
        st = vxki_check_same_size("vxk_evaluate", "dst", dst, placed->name, placed->image);
done:
    return st;
}

static vxk_status gather(vxk_context *ctx, const vxki_parsed_formula *formula, const vxk_image *dst,
                         bool scalars, inputs *in)
{
    vxk_status st = VXK_OK;
    for (int s = 0; s < formula->step_count && st == VXK_OK; s++) {
        const vxki_step *step = &formula->steps[s];
        if (step->kind == VXKI_STEP_IMAGE && vxki_is_scalar(step, dst) == scalars)
            st = vxki_pixelwise_input(ctx, dst, step->operand->image, &in->images[in->count++]);
    }
    return st;
}

static bool needs_doubles(const vxk_image *dst, const inputs *in)
{
    bool float_suffices = vxki_fits_float(dst);
    for (size_t i = 0; i < in->full_count; i++)
        float_suffices &= vxki_fits_float(in->images[i]);
    return !float_suffices;
}

static run_plan plan_runs(const vxk_context *ctx, const vxk_image *dst, const inputs *in)
{
    const vxk_image *walked[1 + VXK_MAX_FORMULA_IMAGES] = {dst};
    for (size_t i = 0; i < in->full_count; i++)
        walked[1 + i] = in->images[i];
    return vxki_plan_runs(ctx, walked, 1 + in->full_count, GPU_RUN_LENGTH);
}

/* A GPU is fastest with one short run for each warp, and a CPU with many for each item. */
static int64_t most_groups(const vxk_context *ctx)
{
    if (vxki_gpu_variant(ctx))
        return MOST_GPU_GROUPS;
    return CPU_GROUPS_PER_UNIT * (int64_t)vxki_device_of(ctx)->info.compute_units;
}

static vxk_status launch(vxk_context *ctx, vxk_image *dst, const vxki_parsed_formula *formula,
                         const inputs *in, const char *preamble)
{
    const run_plan plan = plan_runs(ctx, dst, in);
    vxki_arg args[2 + VXK_MAX_FORMULA_IMAGES + VXK_MAX_FORMULA_NUMBERS] = {vxki_out(dst),
                                                                           vxki_struct(&plan)};
    size_t count = 2;
    for (size_t i = 0; i < in->count; i++)
        args[count++] = vxki_in(in->images[i]);
    const vxk_type widest = vxki_has_doubles(ctx) ? VXK_F64 : VXK_F32;
    for (int s = 0; s < formula->step_count; s++)
        if (formula->steps[s].kind == VXKI_STEP_NUMBER)
            args[count++] = vxki_pixel(widest, formula->steps[s].number);

    const bool in_double = widest == VXK_F64 && needs_doubles(dst, in);
    vxki_kernel kernel =
        vxki_kernel_with("expression/evaluate.cl", "evaluate", "-DOUT=vxk_%s -DREAL=%s",
                         vxk_type_name(vxki_type(dst)), in_double ? "double" : "float");
    kernel.preamble = preamble;
    const int64_t groups = VXKI_MIN(vxki_groups_with_runs(ctx, &plan), most_groups(ctx));
    return vxki_launch_runs(ctx, &kernel, groups, 1, (vxki_occupancy){0}, args, count);
}

/* Launches, and warns if an integer result may be inexact. */
static vxk_status compute(vxk_context *ctx, vxk_image *dst, const vxki_parsed_formula *formula,
                          const inputs *in)
{
    vxk_status st;
    char *preamble = NULL;
    bool rounded = false;
    VXKI_TRY(vxki_formula_preamble(formula, dst, &preamble));
    for (size_t i = 0; i < in->count && !vxki_is_real(vxki_type(dst)); i++)
        VXKI_TRY(vxki_find_if_rounded(ctx, in->images[i], &rounded));
    VXKI_TRY(launch(ctx, dst, formula, in, preamble));
    VXKI_TRY(vxki_find_if_rounded(ctx, dst, &rounded));
    if (rounded)
        vxki_warn_of_rounding(ctx);
done:
    free(preamble);
    return st;
}

vxk_status vxk_evaluate(vxk_context *ctx, vxk_image *dst, const char *formula,
                        const vxk_operand *operands, size_t count)
{
    vxk_status st;
    inputs in = {0};
    vxki_parsed_formula *parsed = NULL;
    VXKI_TRY(vxki_check_image(__func__, ctx, "dst", dst));
    VXKI_NEW(parsed, 1);
    VXKI_TRY(vxki_formula_parse(formula, operands, count, parsed));
    VXKI_TRY(check_images(parsed, dst));
    VXKI_TRY(gather(ctx, parsed, dst, false, &in));
    in.full_count = in.count;
    VXKI_TRY(gather(ctx, parsed, dst, true, &in));
    st = compute(ctx, dst, parsed, &in);
done:
    for (size_t i = 0; i < in.count; i++)
        vxk_image_release(in.images[i]);
    free(parsed);
    return st;
}

/* Each list is in the order of need. The texts must be those of the launches, to the letter, which
 * tests/runtime/test_ahead.c checks. */
#include "jobs.h"

#include "kernels_cl/conebeam/cone.h"
#include "kernels_cl/detect/peaks.h"
#include "kernels_cl/pixels/run_plan.h"

static void add_file(vxki_ahead *ahead, const char *file)
{
    vxki_ahead_add(ahead, (vxki_kernel){.file = file});
}

static void add_typed(vxki_ahead *ahead, const char *file, vxk_type type)
{
    vxki_ahead_add(ahead, vxki_kernel_with(file, NULL, "-DT=vxk_%s", vxk_type_name(type)));
}

/* Over the finite pixels, without a mask. */
static void add_reduction(vxki_ahead *ahead, const char *file, vxk_type type)
{
    const vxki_form form = {.kernel =
                                vxki_kernel_with(file, NULL, "-DT=vxk_%s%s ", vxk_type_name(type),
                                                 vxki_is_real(type) ? " -DFINITE_ONLY" : ""),
                            .grid = vxki_grid_1d(1, RUN_GPU_ITEMS),
                            .occupancy = {.wanted = 4, .enforced = 4}};
    vxki_ahead_add_form(ahead, &form);
}

vxki_ahead *vxki_detection_ahead(vxk_context *ctx, const vxk_image_desc *desc, const vxki_dog *dog)
{
    vxki_ahead *ahead = vxki_ahead_begin(ctx);
    if (!ahead)
        return NULL;
    const vxk_type type = (vxk_type)desc->type;
    add_reduction(ahead, "reduce/range.cl", type);
    vxki_fused_ahead(ahead, ctx, type, desc->size[2], dog->wide.radius, dog->narrow.radius);
    vxki_ahead_add_form(ahead, &(vxki_form){.kernel.file = "detect/peaks.cl",
                                            .grid = vxki_grid_1d(1, PEAK_GROUP_X * PEAK_GROUP_Y),
                                            .occupancy.enforced = PEAK_RESIDENT});
    return ahead;
}

static void add_survey(vxki_ahead *ahead, const vxk_image *fixed, const vxk_image *moving)
{
    const vxk_image *const images[] = {fixed, moving};
    for (size_t i = 0; i < VXKI_COUNT(images); i++) {
        add_typed(ahead, "metric/bin.cl", vxki_type(images[i]));
        add_reduction(ahead, "reduce/range.cl", vxki_type(images[i]));
    }
}

static void add_linear_search(vxki_ahead *ahead, vxk_context *ctx, const vxk_image *fixed,
                              vxk_metric_kind metric)
{
    /* Binning leaves a blur of under two voxels. */
    vxki_fused_ahead(ahead, ctx, VXK_F32, vxki_size(fixed)[2], (int32_t[]){6, 6, 0}, NULL);
    add_file(ahead, "metric/features.cl");
    add_file(ahead, "metric/samples.cl");
    if (metric == VXK_METRIC_MI)
        add_file(ahead, "metric/mi.cl");
    if (metric == VXK_METRIC_NCC)
        vxki_ahead_add(ahead,
                       (vxki_kernel){.file = "metric/sums.cl", .defines = "-DSUMS=NCC_SUMS"});
    vxki_ahead_add(ahead,
                   (vxki_kernel){.file = "metric/sums.cl", .defines = "-DSUMS=ORIENTATION_SUMS"});
}

vxki_ahead *vxki_registration_ahead(vxk_context *ctx, const vxk_image *fixed,
                                    const vxk_image *moving, vxk_metric_kind metric)
{
    vxki_ahead *ahead = fixed && moving ? vxki_ahead_begin(ctx) : NULL;
    if (!ahead)
        return NULL;
    add_survey(ahead, fixed, moving);
    add_linear_search(ahead, ctx, fixed, metric);
    return ahead;
}

vxki_ahead *vxki_deformable_ahead(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                                  const vxk_deformable_opts *opts)
{
    static const char *const FILES[] = {"deformable/levels.cl", "deformable/descriptors.cl",
                                        "deformable/search.cl", "deformable/nodes.cl",
                                        "deformable/correlation.cl"};
    vxki_ahead *ahead = vxki_ahead_begin(ctx);
    if (!ahead)
        return NULL;
    add_survey(ahead, fixed, moving);
    if (opts->linear != VXK_LINEAR_NONE)
        add_linear_search(ahead, ctx, fixed, VXK_METRIC_ORIENTATION);
    for (size_t i = 0; i < VXKI_COUNT(FILES); i++)
        vxki_ahead_add(ahead, (vxki_kernel){.file = FILES[i], .defines = "-DVXK_UNFUSED"});
    add_reduction(ahead, "reduce/moments.cl", VXK_F32);
    vxki_ahead_add(ahead,
                   (vxki_kernel){.file = "pixels/arithmetic.cl",
                                 .defines = "-DOUT=vxk_f32 -DA=vxk_f32 -DB=vxk_f32 -DREAL=float"});
    vxki_ahead_add(ahead,
                   vxki_kernel_with("field/jacobian.cl", NULL,
                                    "-DOUT=vxk_f32 -DREAL=vxk_f32 -DCOMPONENTS=%d -DOFFSET=int",
                                    vxki_size(fixed)[2] > 1 ? 3 : 2));
    return ahead;
}

static void add_fdk(vxki_ahead *ahead, const vxk_image_desc *views, const vxk_scan *scan)
{
    const bool has_long_rows = views->size[0] >= 1024;
    add_file(ahead, "conebeam/stage.cl");
    add_file(ahead, has_long_rows ? "conebeam/fdk/ramp_fft.cl" : "conebeam/fdk/ramp.cl");
    add_file(ahead, "conebeam/fdk/extend.cl");
    if (vxk_scan_views(scan)->sdd == 0)
        vxki_ahead_add_form(ahead, &(vxki_form){.kernel.file = "conebeam/back_level.cl",
                                                .grid = vxki_grid_1d(1, CONE_GROUP_ITEMS),
                                                .occupancy.enforced = CONE_LEVEL_RESIDENT});
    else if (views->size[1] > CONE_BRICK_HEIGHT / 2)
        add_file(ahead, "conebeam/back_bricks.cl");
}

vxki_ahead *vxki_fdk_ahead(vxk_context *ctx, const vxk_image_desc *views, const vxk_scan *scan)
{
    vxki_ahead *ahead = vxki_ahead_begin(ctx);
    if (!ahead)
        return NULL;
    add_typed(ahead, "conebeam/probe.cl", (vxk_type)views->type);
    add_fdk(ahead, views, scan);
    return ahead;
}

vxki_ahead *vxki_raw_ct_ahead(vxk_context *ctx, const vxk_image_desc *views, const vxk_scan *scan,
                              const vxk_ct_opts *opts)
{
    vxki_ahead *ahead = vxki_ahead_begin(ctx);
    if (!ahead)
        return NULL;
    const vxk_type type = (vxk_type)views->type;
    if (type != VXK_F32)
        vxki_ahead_add(ahead, vxki_kernel_with("pixels/convert.cl", NULL,
                                               "-DOUT=vxk_f32 -DIN=vxk_%s", vxk_type_name(type)));
    add_file(ahead, "rawct/clean.cl");
    add_reduction(ahead, "reduce/range.cl", VXK_F32);
    add_file(ahead, "conebeam/counts.cl");
    add_typed(ahead, "conebeam/probe.cl", VXK_F32);
    add_typed(ahead, "conebeam/probe.cl", type);
    add_file(ahead, "rawct/axis.cl");
    if (opts->rings)
        add_file(ahead, "rawct/rings.cl");
    if (opts->method == VXK_CT_FDK)
        add_fdk(ahead, views, scan);
    return ahead;
}

/* The blurred image would take up to eight times the memory of the level that is wanted from it.
 * So a large one is blurred a band of slices or of rows at a time, with a halo, which gives the
 * same bits. */
#include "gaussian_level.h"

#include "common/ops/filter/separable.h"
#include "lowpass.h"

enum {
    MOST_BANDS = 8, /* A band is then about the size of the level. */
    /* Smaller bands would leave the device idle. */
    LEAST_GPU_BAND_BYTES = 32 << 20,
    LEAST_CPU_BAND_BYTES = 8 << 20
};

typedef struct band_plan {
    int axis;        /* Across which the image is cut. */
    int step[3];     /* Voxels of the input for each voxel of the level. */
    int64_t outputs; /* Of one band along that axis, in voxels of the level. */
    int64_t length;  /* Of one band with its halo, in voxels of the input. */
} band_plan;

static band_plan plan_bands(const vxk_context *ctx, const vxk_image *src, const vxk_image *level,
                            const vxki_separable *blur, const bool halved[3])
{
    const int64_t *size = vxki_size(src);
    /* Rows stay whole. Of the other axes, halos waste less on the longer. */
    band_plan plan = {.axis = size[2] >= size[1] ? 2 : 1};
    for (int axis = 0; axis < 3; axis++)
        plan.step[axis] = halved[axis] ? 2 : 1;

    const int64_t length = size[plan.axis], halos = 2 * (int64_t)blur->radius[plan.axis];
    const uint64_t least = vxki_gpu_variant(ctx) ? LEAST_GPU_BAND_BYTES : LEAST_CPU_BAND_BYTES;
    const int64_t by_memory = (int64_t)(vxki_bytes_of(size, VXK_F32) / least);
    const int64_t by_waste = length / (2 * halos + 1); /* Halos add at most half to the work. */
    const int64_t worthwhile = VXKI_MIN(by_memory, by_waste);
    const int64_t bands = VXKI_MAX(VXKI_MIN(worthwhile, MOST_BANDS), 1);
    plan.outputs = vxki_ceil_div(vxki_size(level)[plan.axis], bands);
    plan.length = VXKI_MIN(plan.outputs * plan.step[plan.axis] + halos, length);
    return plan;
}

static vxk_status crop_along(const vxk_image *image, int axis, int64_t first, int64_t length,
                             vxk_image **view)
{
    vxki_box box = {0};
    memcpy(box.size, vxki_size(image), sizeof box.size);
    box.start[axis] = first;
    box.size[axis] = length;
    return vxk_image_crop(image, box.start, box.size, view);
}

/* Makes the band of `level` that starts at `first_output`. */
static vxk_status make_band(vxk_context *ctx, vxk_image *level, const vxk_image *src,
                            const vxki_separable *blur, const band_plan *plan, int64_t first_output)
{
    vxk_status st;
    vxk_image *input = NULL, *blurred = NULL, *core = NULL, *output = NULL;
    const int axis = plan->axis;
    const int64_t outputs = VXKI_MIN(plan->outputs, vxki_size(level)[axis] - first_output);
    /* At the faces a band reaches further inward, so that the pool has one size to serve. */
    const int64_t core_start = first_output * plan->step[axis];
    const int64_t last_start = vxki_size(src)[axis] - plan->length;
    const int64_t start = VXKI_MIN(VXKI_MAX(core_start - blur->radius[axis], 0), last_start);
    const int64_t lead = core_start - start; /* The halo before the core. */

    VXKI_TRY(crop_along(src, axis, start, plan->length, &input));
    VXKI_TRY(vxki_scratch_like(input, VXK_F32, &blurred));
    VXKI_TRY(vxki_separable_apply(ctx, blurred, input, blur));
    VXKI_TRY(crop_along(blurred, axis, lead, plan->length - lead, &core));
    VXKI_TRY(crop_along(level, axis, first_output, outputs, &output));
    static const vxki_kernel kernel = {.file = "pyramid/decimate.cl", .name = "decimate"};
    const vxki_arg args[] = {vxki_out(output), vxki_in(core), vxki_i32(plan->step[0]),
                             vxki_i32(plan->step[1]), vxki_i32(plan->step[2])};
    st = vxki_launch_over(ctx, &kernel, output, args, VXKI_COUNT(args));
done:
    vxk_image_release(input);
    vxk_image_release(blurred);
    vxk_image_release(core);
    vxk_image_release(output);
    return st;
}

vxk_status vxki_gaussian_level(const char *caller, vxk_context *ctx, const vxk_image *src,
                               double sigma, const bool halved[3], vxk_image **level)
{
    vxk_status st;
    const vxk_image_desc fine = vxk_image_describe(src);
    vxk_image_desc coarse = fine;
    vxk_gaussian_opts opts = {0};
    coarse.type = VXK_F32;
    for (int axis = 0; axis < 3; axis++) {
        if (halved[axis]) {
            opts.sigma[axis] = sigma;
            vxki_halve_axis(&coarse, axis);
        }
    }

    vxki_separable blur;
    VXKI_TRY(vxki_gaussian_filter(caller, &fine, &opts, &blur));
    VXKI_TRY(vxk_image_create(ctx, &coarse, level));
    const band_plan plan = plan_bands(ctx, src, *level, &blur, halved);
    for (int64_t first = 0; first < coarse.size[plan.axis]; first += plan.outputs)
        VXKI_TRY(make_band(ctx, *level, src, &blur, &plan, first));
done:
    vxki_separable_free(&blur);
    return st;
}

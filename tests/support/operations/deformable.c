/* Deformable registration, stage by stage and with one step, since a whole one has hundreds of
 * launches; and the public measures. */
#include "common/ops/deformable/evidence.h"
#include "common/ops/deformable/intensities.h"
#include "common/ops/deformable/stages.h"
#include "support/operations.h"

/* Makes the nodes fold, so that they need repair. */
static vxk_status crumple(vxk_context *ctx, const vxki_level *level, vxk_image *u)
{
    vxk_image *first = NULL;
    vxk_status st = vxk_image_crop(u, (int64_t[]){0, 1, 0}, (int64_t[]){1, 1, 1}, &first);
    if (st == VXK_OK)
        st = vxk_fill(ctx, first, 2 * vxki_node_spacing(level, 0));
    vxk_image_release(first);
    return st;
}

static vxk_status through_stages(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                 vxk_deformable_preset preset)
{
    vxk_status st;
    const bool correlates = preset == VXK_PRESET_DEFAULT;
    const vxki_metric_input input = {.role = "src",
                                     .image = src,
                                     .padding = {-INFINITY, INFINITY, NAN, NAN},
                                     .for_intensities = {0, 1}};
    vxki_pair pair = {
        .ctx = ctx, .linear = vxk_transform_identity(), .recipe = vxki_recipe_for(preset, 1)};
    vxki_level coarse = vxki_level_of(src, 100, 2), fine = vxki_level_of(src, 3, 2);
    vxk_image *u = NULL;
    vxk_field *field = NULL;
    vxk_deformable_result result = {.linear = pair.linear};
    fine.steps = 1;
    VXKI_TRY(vxki_scale_intensities(ctx, &input, false, &pair.fixed));
    pair.moving = pair.fixed;
    pair.linear.m[0][3] = 0.4;
    VXKI_TRY(vxki_node_array(ctx, &coarse.lattice, 3, &u));
    if (correlates)
        VXKI_TRY(vxki_search_shifts(&pair, &coarse, u));
    VXKI_TRY(vxki_regrid(ctx, &coarse, &fine, &u));
    VXKI_TRY(vxki_refine(&pair, &fine, u, &(vxki_pace){0}));
    if (!correlates) {
        VXKI_TRY(crumple(ctx, &fine, u));
        VXKI_TRY(vxki_unfold(ctx, &fine, &u));
    }
    VXKI_TRY(vxki_whole_field(ctx, src, &pair.linear, &fine, u, &field));
    if (!correlates)
        VXKI_TRY(vxki_measure_jacobian(ctx, field, &result));
    st = vxk_copy(ctx, dst, vxk_field_component(field, 0));
done:
    vxk_field_release(field);
    vxk_image_release(u);
    vxk_image_release(pair.fixed);
    return st;
}

static vxk_status by_correlation(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return through_stages(ctx, dst, src, VXK_PRESET_DEFAULT);
}

static vxk_status by_descriptors(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return through_stages(ctx, dst, src, VXK_PRESET_MULTIMODAL);
}

static vxk_similarity_opts derivative_into(vxk_image *dst)
{
    return (vxk_similarity_opts){
        .struct_size = sizeof(vxk_similarity_opts),
        .sigma = {0.3}, /* Along x alone, which Oclgrind takes least over. */
        .fixed_range = {0, 1},
        .moving_range = {0, 100},
        .derivative = dst};
}

static vxk_status correlation(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_similarity_opts o = derivative_into(dst);
    return vxk_local_correlation(ctx, src, src, &o, NULL);
}

static vxk_status distance(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_similarity_opts o = derivative_into(dst);
    return vxk_descriptor_distance(ctx, src, src, &o, NULL);
}

static vxk_status descriptors(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st = VXK_OK;
    const vxk_similarity_opts o = derivative_into(NULL);
    vxk_image *channels[VXK_DESCRIPTOR_CHANNELS] = {dst};
    for (int c = 1; c < VXK_DESCRIPTOR_CHANNELS; c++)
        VXKI_TRY(vxk_image_create_like(NULL, src, VXK_F32, &channels[c]));
    st = vxk_self_similarity(ctx, channels, src, &o);
done:
    for (int c = 1; c < VXK_DESCRIPTOR_CHANNELS; c++)
        vxk_image_release(channels[c]);
    return st;
}

const test_operation test_operations_deformable[] = {
    {.name = "deform by correlation", .run = by_correlation},
    {.name = "deform by descriptors", .run = by_descriptors},
    {.name = "local correlation", .run = correlation},
    {.name = "descriptor distance", .run = distance},
    {.name = "self-similarity", .run = descriptors},
    {0},
};

/* The derivatives of resampling by its field and its transform. */
#include "common/ops/field/grids.h"
#include "retrace.h"

#include "kernels_cl/adjoint/plan.h"

#include <voxkern/adjoint.h>

static const char CALLER[] = "vxk_resample_derivatives";
static const char KERNELS[] = "adjoint/derivatives.cl";

typedef struct job {
    vxk_context *ctx;
    vxki_retrace retrace;
    vxk_image *weights;       /* In the real type. */
    vxki_components by_field; /* The caller's; all NULL if it is not wanted. */
    vxki_components by_voxel; /* By the displacement of each output. */
    vxk_image *parts;         /* The groups' sums for the transform, or NULL. */
} job;

static vxk_status check_outputs(const vxk_field *by_field, const vxk_image *by_transform,
                                const vxk_field *field)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(by_field || by_transform, VXK_ERR_ARG, "%s: both outputs are NULL", CALLER);
    if (by_field) {
        VXKI_REQUIRE(vxk_field_dimension(by_field) == vxk_field_dimension(field), VXK_ERR_ARG,
                     "%s: by_field has %d components, but the field has %d", CALLER,
                     vxk_field_dimension(by_field), vxk_field_dimension(field));
        VXKI_TRY(vxki_check_same_grid(CALLER, "by_field", vxk_field_component(by_field, 0),
                                      "the field", vxk_field_component(field, 0)));
    }
    if (by_transform) {
        const int64_t *size = vxki_size(by_transform);
        VXKI_REQUIRE(size[0] == 4 && size[1] == 3 && size[2] == 1 &&
                         vxki_is_real(vxki_type(by_transform)),
                     VXK_ERR_ARG,
                     "%s: by_transform is %" PRId64 " x %" PRId64 " x %" PRId64
                     " of %s, but must be 4 x 3 x 1 of f32 or f64",
                     CALLER, size[0], size[1], size[2], vxk_type_name(vxki_type(by_transform)));
    }
done:
    return st;
}

/* The linear part, transposed: what takes derivatives back through the map. */
static field_matrix pullback(vxk_type real, const vxk_transform *map)
{
    vxk_transform transposed = {0};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            transposed.m[r][c] = map->m[c][r];
    return vxki_field_matrix(real, &transposed, 1);
}

/* The whole route would not fit a kernel's parameters. */
static derivative_frames frames_of(const job *j)
{
    const vxk_type real = j->retrace.sampler.real;
    const vxk_transform to_world = vxk_geometry_to_transform(&j->weights->geometry);
    derivative_frames frames = {.to_world = vxki_field_matrix(real, &to_world, 1),
                                .in_field = j->retrace.encoded.places[0],
                                .effect = j->retrace.encoded.effects[0]};
    for (int a = 0; a < 3; a++)
        frames.origin.along[a] = vxki_field_number(real, to_world.m[a][3]);
    return frames;
}

/* A row of zeros for each group of vxki_launch_over_nodes(), in whichever form has more. */
static vxk_status create_parts(job *j)
{
    const int64_t *size = vxki_size(j->weights);
    const int64_t on_gpu = vxki_ceil_div(size[0], FIELD_GROUP_X) *
                           vxki_ceil_div(size[1], FIELD_GROUP_Y) *
                           vxki_ceil_div(size[2], FIELD_GROUP_DEPTH);
    const int64_t on_cpu = vxki_ceil_div(size[1], FIELD_CPU_ROWS) * size[2];
    const vxk_status st = vxki_scratch(j->retrace.sampler.real, TRANSFORM_NUMBERS,
                                       VXKI_MAX(on_gpu, on_cpu), 1, &j->parts);
    return st == VXK_OK ? vxki_fill_bytes(j->ctx, j->parts, 0) : st;
}

/* Whether the kernel can write the caller's field itself. */
static bool writes_directly(const job *j)
{
    const vxki_components *dst = &j->by_field;
    if (!j->retrace.route.aligned || vxki_type(dst->along[0]) != j->retrace.sampler.real)
        return false;
    bool overlaps = vxki_components_overlap(dst, j->weights) ||
                    vxki_components_overlap(dst, j->retrace.sampler.image);
    for (int a = 0; a < 3 && dst->along[a]; a++)
        overlaps |= vxki_components_overlap(&j->retrace.route.fields[0], dst->along[a]);
    return !overlaps;
}

static vxk_status create_by_voxel(job *j)
{
    const int dimension = j->by_field.along[2] ? 3 : 2;
    if (!writes_directly(j))
        return vxki_components_create(j->weights, j->retrace.sampler.real, dimension, &j->by_voxel);
    for (int a = 0; a < dimension; a++)
        j->by_voxel.along[a] = vxk_image_retain(j->by_field.along[a]);
    return VXK_OK;
}

static vxk_status differentiate(const job *j)
{
    const vxki_retrace *retrace = &j->retrace;
    const vxk_image *input = retrace->sampler.image;
    const derivative_frames frames = frames_of(j);
    const vxki_kernel kernel = vxki_retrace_kernel(retrace, input, KERNELS, "resample_derivatives");
    const vxki_arg args[] = {VXKI_FIELD_OUT(&j->by_voxel),
                             vxki_inout(j->parts),
                             vxki_in(j->weights),
                             vxki_in(input),
                             VXKI_FIELD_IN(&retrace->route.fields[0]),
                             vxki_struct(&retrace->map),
                             vxki_struct(&retrace->edges),
                             vxki_struct(&frames)};
    return vxki_launch_over_nodes(j->ctx, &kernel, j->weights, args, VXKI_COUNT(args));
}

/* The field was interpolated linearly at each output, so its nodes get the adjoint of that. */
static vxk_status finish_field(const job *j)
{
    vxk_status st = VXK_OK;
    for (int a = 0; a < 3 && st == VXK_OK; a++) {
        vxk_image *dst = j->by_field.along[a];
        const vxk_image *src = j->by_voxel.along[a];
        if (dst != src)
            st = j->retrace.route.aligned ? vxk_copy(j->ctx, dst, src)
                                          : vxk_resample_adjoint(j->ctx, dst, src, NULL, NULL);
    }
    return st;
}

static vxk_status finish_transform(const job *j, vxk_image *dst)
{
    vxk_status st;
    vxk_image *result = NULL;
    const vxki_sampler *sampler = &j->retrace.sampler;
    const field_matrix to_world = pullback(sampler->real, &j->retrace.to_voxels);
    const vxki_kernel kernel =
        vxki_retrace_kernel(&j->retrace, sampler->image, KERNELS, "sum_derivatives");
    const vxki_form gpu = {.kernel = kernel, .grid = vxki_grid_1d(1, DERIVATIVE_ITEMS)};
    const vxki_form cpu = {.kernel = kernel, .grid = vxki_grid_1d(1, 1)};
    VXKI_TRY(vxki_stand_in(dst, sampler->real, &result));
    const vxki_arg args[] = {vxki_out(result), vxki_in(j->parts), vxki_struct(&to_world)};
    VXKI_TRY(vxki_launch_either(j->ctx, &gpu, &cpu, args, VXKI_COUNT(args)));
    if (result != dst)
        st = vxk_copy(j->ctx, dst, result);
done:
    vxk_image_release(result);
    return st;
}

vxk_status vxk_resample_derivatives(vxk_context *ctx, vxk_field *by_field, vxk_image *by_transform,
                                    const vxk_image *weights, const vxk_image *src,
                                    const vxk_field *field, const vxk_transform *transform,
                                    const vxk_resample_opts *opts)
{
    vxk_status st;
    job j = {.ctx = ctx, .by_field = vxki_components_of(by_field)};
    vxki_link link = {.before = vxk_transform_identity(), .field = vxki_components_of(field)};
    const vxk_chain chain = {.links = &link,
                             .count = field != NULL,
                             .last = transform ? *transform : vxk_transform_identity()};
    VXKI_TRY(vxki_check_image(CALLER, ctx, "weights", weights));
    VXKI_TRY(check_outputs(by_field, by_transform, field));
    VXKI_TRY(vxki_retrace_load(CALLER, ctx, weights, src, &chain, opts, &j.retrace));
    VXKI_REQUIRE(j.retrace.sampler.order > 0, VXK_ERR_ARG,
                 "%s: the nearest voxel's value has no slope; interpolate linearly or cubically",
                 CALLER);

    VXKI_TRY(vxki_sampler_load(ctx, weights, src, &j.retrace.sampler));
    VXKI_TRY(vxki_in_type(ctx, weights, j.retrace.sampler.real, &j.weights));
    if (by_field)
        VXKI_TRY(create_by_voxel(&j));
    if (by_transform)
        VXKI_TRY(create_parts(&j));
    VXKI_TRY(differentiate(&j));
    VXKI_TRY(finish_field(&j));
    if (by_transform)
        st = finish_transform(&j, by_transform);
done:
    vxk_image_release(j.parts);
    vxk_image_release(j.weights);
    vxki_components_release(&j.by_voxel);
    vxki_retrace_release(&j.retrace);
    return st;
}

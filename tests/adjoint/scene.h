/* A resampling between oblique grids, of which some outputs fall outside the input. */
#ifndef VOXKERN_TEST_ADJOINT_SCENE_H
#define VOXKERN_TEST_ADJOINT_SCENE_H

#include "reference/resample.h"

typedef enum field_kind {
    NO_FIELD,
    ALIGNED_FIELD, /* On the output's grid. */
    COARSE_FIELD
} field_kind;

typedef struct scene_case {
    vxk_type type;
    bool flat;
    field_kind field;
    vxk_resample_opts opts;
} scene_case;

typedef struct scene {
    vxk_image *input, *weights; /* The weights lie on the output's grid. */
    vxk_image *components[3];
    vxk_field *field;
    vxk_transform transform;
    vxk_resample_opts opts;
} scene;

/* Noise from -size to size, in a crop. Its middle is near the world's point (40, -20, 0). */
static inline vxk_image *scene_noise(vxk_image_desc desc, double size, uint64_t seed)
{
    const int64_t start[3] = {2, 1, 0};
    vxk_image_desc whole = desc;
    whole.geometry = vxk_geometry_centred(&desc, 3);
    whole.geometry.origin[0] += 40;
    whole.geometry.origin[1] -= 20;
    const vxk_geometry placed = whole.geometry;
    whole.size[0] += 3;
    whole.size[1] += 1;
    const size_t count = (size_t)(whole.size[0] * whole.size[1] * whole.size[2]);
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = size * (2 * test_uniform(&seed) - 1);
    vxk_image *all = test_image(NULL, whole, values), *crop, *result;
    assert_ok(vxk_image_crop(all, start, desc.size, &crop));
    assert_ok(vxk_image_view(crop, &placed, &result));
    vxk_image_release(crop);
    vxk_image_release(all);
    free(values);
    return result;
}

static inline scene scene_create(scene_case c)
{
    const int32_t type = (int32_t)c.type;
    vxk_image_desc input = {.type = type, .size = {23, 11, 7}, .geometry = test_oblique_geometry()};
    vxk_image_desc output = {
        .type = type, .size = {37, 13, 9}, .geometry = {.spacing = {0.55, 1.1, 1.3}}};
    vxk_image_desc coarse = {.type = type, .size = {5, 4, 3}, .geometry = {.spacing = {3, 4, 5}}};
    double turn[3] = {0.1, -0.2, 0.15}, shift[3] = {0.7, -0.4, 0.3};
    if (c.flat) {
        input.geometry = (vxk_geometry){.spacing = {0.8, 1.2, 1}};
        input.size[2] = output.size[2] = coarse.size[2] = 1;
        turn[0] = turn[1] = shift[2] = 0;
    }
    scene s = {.input = scene_noise(input, 1, 1),
               .weights = scene_noise(output, 1, 2),
               .transform = vxk_transform_rigid(turn, (double[]){40, -20, 0}, shift),
               .opts = c.opts};
    s.opts.struct_size = sizeof s.opts;
    if (!s.opts.interpolation) /* The reference knows no default. */
        s.opts.interpolation = VXK_INTERPOLATE_LINEAR;
    if (c.field != NO_FIELD) {
        const int dimension = c.flat ? 2 : 3;
        for (int a = 0; a < dimension; a++)
            s.components[a] =
                scene_noise(c.field == COARSE_FIELD ? coarse : output, 1.5, 3 + (uint64_t)a);
        assert_ok(vxk_field_from_components(s.components, dimension, &s.field));
    }
    return s;
}

static inline void scene_release(scene *s)
{
    vxk_field_release(s->field);
    for (int a = 0; a < 3; a++)
        vxk_image_release(s->components[a]);
    vxk_image_release(s->weights);
    vxk_image_release(s->input);
}

static inline double scene_dot(const vxk_image *image, const double *values)
{
    double *pixels = test_values(image), sum = 0;
    for (size_t i = 0; i < test_voxels(image); i++)
        sum += pixels[i] * values[i];
    free(pixels);
    return sum;
}

/* sum(weights * resampled), by the reference. */
static inline double scene_loss(const scene *s)
{
    const vxk_image *const *field = s->field ? (const vxk_image *const *)s->components : NULL;
    double *resampled = ref_resample(s->weights, s->input, field, &s->transform, &s->opts);
    const double loss = scene_dot(s->weights, resampled);
    free(resampled);
    return loss;
}

#endif

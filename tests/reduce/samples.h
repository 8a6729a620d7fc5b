/* Images for the tests of reductions, with the pixels that a reduction should see. */
#ifndef VOXKERN_TEST_REDUCE_SAMPLES_H
#define VOXKERN_TEST_REDUCE_SAMPLES_H

#include "common/base.h"
#include "support/without_doubles.h"

typedef struct sample_shape {
    int64_t whole[3], start[3], size[3];
} sample_shape;

/* Whole images; crops that keep rows joined, or not; rows longer than a run; axes of length 1. */
static const sample_shape SHAPES[] = {
    {.whole = {61, 47, 23}, .size = {61, 47, 23}},
    {.whole = {37, 19, 7}, .start = {3, 2, 1}, .size = {31, 13, 5}},
    {.whole = {37, 19, 7}, .start = {0, 2, 1}, .size = {37, 13, 5}},
    {.whole = {9001, 3, 1}, .start = {1, 0, 0}, .size = {8999, 3, 1}},
    {.whole = {2, 1, 300}, .start = {1, 0, 0}, .size = {1, 1, 300}},
    {.whole = {1, 1, 1}, .size = {1, 1, 1}},
};

/* Noise over the whole range of an integer type. Floats get both signs and 12 decades. */
static inline vxk_image *sample_noise(const sample_shape *shape, vxk_type type, uint64_t seed)
{
    const vxk_image_desc desc = {.type = (int32_t)type,
                                 .size = {shape->whole[0], shape->whole[1], shape->whole[2]}};
    vxk_image *whole = test_noise_as(NULL, desc, seed), *crop;
    if (type == VXK_F32 || type == VXK_F64) {
        double *values = test_values(whole);
        for (size_t i = 0; i < test_voxels(whole); i++)
            values[i] = (values[i] - 0.4) * pow(10, 12 * test_uniform(&seed) - 6);
        vxk_image_release(whole);
        whole = test_image(NULL, desc, values);
        free(values);
    }
    assert_ok(vxk_image_crop(whole, shape->start, shape->size, &crop));
    vxk_image_release(whole);
    return crop;
}

/* A dense mask that selects the first pixel and about half of the rest. A float one leaves pixels
 * out with NaN too, and selects with negative values. NULL if `type` is 0. */
static inline vxk_image *sample_mask(const sample_shape *shape, vxk_type type, uint64_t seed)
{
    if (!type)
        return NULL;
    const int64_t *n = shape->size;
    const size_t count = (size_t)(n[0] * n[1] * n[2]);
    const bool is_real = type == VXK_F32 || type == VXK_F64;
    const double choices[] = {3, is_real ? -0.5 : 1, 0, is_real ? NAN : 0};
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = choices[i ? (int)(4 * test_uniform(&seed)) : 0];
    vxk_image *mask = test_image(
        NULL, (vxk_image_desc){.type = (int32_t)type, .size = {n[0], n[1], n[2]}}, values);
    free(values);
    return mask;
}

/* The image's values as a dense array, with NaN wherever the mask, if any, leaves a pixel out. */
static inline double *selected_values(const vxk_image *image, const vxk_image *mask)
{
    double *values = test_values(image), *chosen = mask ? test_values(mask) : NULL;
    for (size_t i = 0; chosen && i < test_voxels(image); i++)
        if (chosen[i] == 0 || isnan(chosen[i]))
            values[i] = NAN;
    free(chosen);
    return values;
}

static inline vxk_image *row_of(vxk_type type, const double *values, size_t count)
{
    return test_image(NULL, (vxk_image_desc){.type = (int32_t)type, .size = {(int64_t)count, 1, 1}},
                      values);
}

/* What a test runs on. Each entry costs a compilation, so the types are spread over the tests. */
typedef struct sample_types {
    vxk_type image, mask, second;
    bool without_doubles;
} sample_types;

static inline vxk_context *open_for(int backend, sample_types types)
{
    return types.without_doubles ? test_open_without_doubles(backend, (vxk_context_opts){0})
                                 : test_open(backend);
}

#endif

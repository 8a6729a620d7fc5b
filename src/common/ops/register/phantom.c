/* A synthetic organ, as ultrasound and MR would show it. */
#include "common/base.h"
#include "random.h"

#include <math.h>
#include <voxkern/registration.h>

enum {
    WAVES = 12,
    SMALLEST = 32,
    LARGEST = 512
};
static const double WIDTH = 64; /* Millimetres. */

/* Tissue is a sum of plane waves, cut into three classes; they fold like the cortex. */
typedef struct organ {
    double number[WAVES][3], phase[WAVES];
} organ;

static organ draw_organ(uint64_t *seed)
{
    organ o;
    for (int w = 0; w < WAVES; w++) {
        const double length = sqrt(vxki_in_ball(seed, 3, o.number[w]));
        const double wavelength = 16 + 24 * vxki_uniform(seed);
        for (int a = 0; a < 3; a++)
            o.number[w][a] *= 2 * VXKI_PI / wavelength / length;
        o.phase[w] = 2 * VXKI_PI * vxki_uniform(seed);
    }
    return o;
}

/* About normal, with a deviation of 1. */
static double depth_at(const organ *o, const double p[3])
{
    double sum = 0;
    for (int w = 0; w < WAVES; w++)
        sum += sin(o->number[w][0] * p[0] + o->number[w][1] * p[1] + o->number[w][2] * p[2] +
                   o->phase[w]);
    return sum * sqrt(2.0 / WAVES);
}

/* Flat classes under a slow gain, with a little noise. */
static double mr_at(double depth, const double p[3], uint64_t *seed)
{
    const double tissue = 600 + 150 * tanh(8 * (depth + 0.5)) - 230 * tanh(8 * (depth - 0.7));
    return tissue * (1 + 0.1 * p[0] / WIDTH) + 40 * (vxki_uniform(seed) - 0.5);
}

/* Echoes from the boundaries, fading with depth, times speckle; 0 outside the cone. */
static double ultrasound_at(double depth, const double p[3], uint64_t *seed)
{
    const double below_probe = p[2] + 0.7 * WIDTH, aside = hypot(p[0], p[1]);
    if (aside > 0.5 * below_probe || hypot(aside, below_probe) > 1.15 * WIDTH)
        return 0;
    const double echo = 40 + 90 * exp(-25 * (depth + 0.5) * (depth + 0.5)) +
                        140 * exp(-25 * (depth - 0.7) * (depth - 0.7));
    return 1 + echo * exp(-below_probe / (2 * WIDTH)) * sqrt(-log(1 - vxki_uniform(seed)));
}

vxk_status vxk_registration_phantom(int32_t size, uint64_t seed, vxk_image **ultrasound,
                                    vxk_image **mr)
{
    vxk_status st;
    vxk_image *images[2] = {NULL, NULL};
    vxk_mapping maps[2] = {{0}, {0}};
    VXKI_REQUIRE(ultrasound && mr, VXK_ERR_ARG, "vxk_registration_phantom: an output is NULL");
    VXKI_REQUIRE(size >= SMALLEST && size <= LARGEST, VXK_ERR_ARG,
                 "the phantom's size is %d; use %d to %d", size, SMALLEST, LARGEST);
    const double spacing = WIDTH / size, first = (spacing - WIDTH) / 2;
    const vxk_image_desc desc = {
        .type = VXK_F32,
        .size = {size, size, size},
        .geometry = {.origin = {first, first, first}, .spacing = {spacing, spacing, spacing}}};
    for (int i = 0; i < 2; i++) {
        VXKI_TRY(vxk_image_create(NULL, &desc, &images[i]));
        VXKI_TRY(vxk_image_map(images[i], VXK_WRITE, &maps[i]));
    }

    const organ o = draw_organ(&seed);
    float *sweep = maps[0].pixels, *volume = maps[1].pixels;
    for (int z = 0; z < size; z++)
        for (int y = 0; y < size; y++)
            for (int x = 0; x < size; x++) {
                const double p[3] = {first + x * spacing, first + y * spacing, first + z * spacing};
                const double depth = depth_at(&o, p);
                *sweep++ = (float)ultrasound_at(depth, p, &seed);
                *volume++ = (float)mr_at(depth, p, &seed);
            }
    *ultrasound = vxk_image_retain(images[0]);
    *mr = vxk_image_retain(images[1]);
done:
    for (int i = 0; i < 2; i++) {
        vxk_image_unmap(&maps[i]);
        vxk_image_release(images[i]);
    }
    return st;
}

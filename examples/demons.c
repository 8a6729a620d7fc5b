/* Diffeomorphic demons: finds the field that takes a ball to an ellipsoid. No pixel leaves the
 * device inside the loop, and the host never waits there. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <voxkern/voxkern.h>

#define SIDE 48
#define ITERATIONS 40
#define OPTIONS(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})

static const vxk_image_desc GRID = {.type = VXK_F32, .size = {SIDE, SIDE, SIDE}};
static vxk_context *ctx;

static void check(vxk_status status)
{
    if (status != VXK_OK) {
        fprintf(stderr, "%s\n", vxk_last_error());
        exit(1);
    }
}

static vxk_image *ellipsoid(double a, double b, double c)
{
    static float pixels[SIDE][SIDE][SIDE];
    vxk_image *image;
    for (int z = 0; z < SIDE; z++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                const double radius = hypot(hypot((x - 24) / a, (y - 24) / b), (z - 24) / c);
                pixels[z][y][x] = (float)(1 / (1 + exp(10 * (radius - 1))));
            }
    check(vxk_image_create(ctx, &GRID, &image));
    check(vxk_image_set_pixels(image, pixels, sizeof pixels));
    return image;
}

/* Sets `gap` to fixed - moving(p + field(p)). */
static void compare(vxk_image *gap, const vxk_image *fixed, const vxk_image *moving,
                    const vxk_chain *mapping)
{
    check(vxk_resample_chain(ctx, gap, moving, mapping,
                             OPTIONS(vxk_resample_opts, .clamp_to_edge = 1)));
    check(vxk_subtract(ctx, gap, fixed, gap));
}

int main(void)
{
    vxk_field *field, *step, *slope;
    vxk_chain *mapping;
    double before, after;
    vxk_extremum least;
    check(vxk_context_create(NULL, &ctx));
    vxk_image *fixed = ellipsoid(12, 12, 12), *moving = ellipsoid(15, 10, 13), *gap;
    check(vxk_image_create(ctx, &GRID, &gap));
    check(vxk_field_create(ctx, &GRID, 3, &field));
    check(vxk_field_create(ctx, &GRID, 3, &step));
    check(vxk_field_create(ctx, &GRID, 3, &slope));
    check(vxk_field_from_transform(ctx, field, NULL));
    check(vxk_chain_create(&mapping));
    check(vxk_chain_append_field(mapping, field, NULL));
    vxk_image *const g[3] = {vxk_field_component(slope, 0), vxk_field_component(slope, 1),
                             vxk_field_component(slope, 2)};
    check(vxk_gradient(ctx, g, fixed, NULL));
    compare(gap, fixed, moving, mapping);
    check(vxk_norm(ctx, gap, NULL, &before));

    vxk_context_reset_counters(ctx);
    for (int i = 0; i < ITERATIONS; i++) {
        for (int a = 0; a < 3; a++) { /* Thirion's force, which is at most half a voxel. */
            const vxk_operand terms[] = {
                {"d", gap, 0}, {"g", g[a], 0}, {"x", g[0], 0}, {"y", g[1], 0}, {"z", g[2], 0}};
            check(vxk_evaluate(ctx, vxk_field_component(step, a),
                               "d * g / (x*x + y*y + z*z + d*d + 1e-6)", terms, 5));
        }
        check(vxk_field_exponentiate(ctx, step, step, OPTIONS(vxk_exponential_opts, .steps = 2)));
        check(
            vxk_field_compose(ctx, step, field, step, OPTIONS(vxk_field_opts, .clamp_to_edge = 1)));
        check(vxk_field_smooth(ctx, field, step, OPTIONS(vxk_gaussian_opts, .sigma = {1, 1, 1})));
        compare(gap, fixed, moving, mapping);
    }
    vxk_counters counted = {.struct_size = sizeof counted};
    check(vxk_context_counters(ctx, &counted));
    const int transfers = (int)(counted.uploads + counted.downloads);

    check(vxk_norm(ctx, gap, NULL, &after));
    check(vxk_field_jacobian(ctx, gap, field));
    check(vxk_extremes(ctx, gap, NULL, &least, NULL));
    printf("difference %.2f, from %.2f; least Jacobian %.2f; %d transfers in the loop\n", after,
           before, least.value, transfers);
    vxk_chain_release(mapping);
    vxk_field_release(field), vxk_field_release(step), vxk_field_release(slope);
    vxk_image_release(fixed), vxk_image_release(moving), vxk_image_release(gap);
    vxk_context_release(ctx);
    return after < before / 10 && least.value > 0 && transfers == 0 ? 0 : 1;
}

/* The exponential of a velocity field, by scaling and squaring. */
#include "grids.h"
#include "route.h"

static const char CALLER[] = "vxk_field_exponentiate";
/* The midpoint rule then takes 1/32 of the time, and misses a turn of 30 degrees by 2e-5 of the
 * radius. More squarings add more error of interpolation than they remove. */
static const int32_t USUAL_STEPS = 6;

static void scale_linear(vxk_transform *transform, double gain)
{
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            transform->m[r][c] *= gain;
}

/* With u for `src`: u(p) + u(p + u(p)), or if `time` is not 0, time u(p + time u(p) / 2). */
static vxk_status step(vxk_context *ctx, const vxki_components *dst, const vxki_components *src,
                       vxk_type real, double time)
{
    static const vxk_transform nothing;
    vxk_status st;
    vxki_route route;
    const vxki_link link = {.before = vxk_transform_identity(), .field = *src, .clamps = true};
    const vxk_chain twice = {
        .links = (vxki_link[]){link, link}, .count = 2, .last = vxk_transform_identity()};
    VXKI_TRY(vxki_route_load(CALLER, ctx, dst, &twice, real, &route));
    if (time != 0) {
        scale_linear(&route.first_to_second, time / 2);
        scale_linear(&route.effects[0], 0);
        scale_linear(&route.effects[1], time);
    }
    st = vxki_route_flatten(ctx, dst, &route, &nothing);
done:
    vxki_route_release(&route);
    return st;
}

vxk_status vxk_field_exponentiate(vxk_context *ctx, vxk_field *dst, const vxk_field *velocity,
                                  const vxk_exponential_opts *opts)
{
    vxk_status st;
    vxk_exponential_opts o;
    vxki_components scratch[2] = {0};
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(vxki_check_fields(CALLER, ctx, dst, velocity));
    const vxki_components output = vxki_components_of(dst), input = vxki_components_of(velocity);
    const vxk_image *grid = input.along[0];
    VXKI_TRY(vxki_check_same_grid(CALLER, "the output", output.along[0], "the velocity", grid));
    VXKI_REQUIRE(o.steps >= 0 && o.steps <= VXK_MAX_EXPONENTIAL_STEPS, VXK_ERR_ARG,
                 "%s: steps is %d; use 1 to %d", CALLER, o.steps, VXK_MAX_EXPONENTIAL_STEPS);
    VXKI_REQUIRE(isfinite(o.time), VXK_ERR_ARG, "%s: time is %g; use a finite value", CALLER,
                 o.time);

    const int steps = o.steps ? o.steps : USUAL_STEPS;
    const vxk_type real = vxki_field_real(ctx, vxki_type(output.along[0]), vxki_type(grid));
    /* Steps alternate between two fields, and end in the output, which is one of them if it can
     * hold what they compute. */
    const vxki_components *targets[2] = {&output, &scratch[1]};
    if (vxki_type(output.along[0]) != real)
        targets[0] = &scratch[0];
    for (int k = 0; k < 2; k++)
        VXKI_TRY(vxki_components_create(grid, real, vxk_field_dimension(dst), &scratch[k]));

    const vxki_components *from = &input;
    for (int left = steps - 1; left >= 0; left--) {
        const vxki_components *to = left ? targets[left % 2] : &output;
        const double time = ldexp(o.time == 0 ? 1 : o.time, 1 - steps);
        VXKI_TRY(step(ctx, to, from, real, left == steps - 1 ? time : 0));
        from = to;
    }
done:
    vxki_components_release(&scratch[0]);
    vxki_components_release(&scratch[1]);
    return st;
}

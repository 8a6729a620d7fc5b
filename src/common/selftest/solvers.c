/* Known answers for the iterative solvers, from the exact views of a ball. */
#include "trial.h"

static const vxk_scan_view FIRST_VIEW = {.sid = 300, .sdd = 450, .gantry_angle = 5};
static const vxk_ellipsoid BALL = {.density = 1, .centre = {1, 0, -1}, .radii = {8, 8, 8}};
static const vxk_image_desc VOLUME = {.size = {23, 21, 25}, .geometry.origin = {-11, -10, -12}};
static const double UNSETTLED = 2.5; /* The distance from the surface that voxels blur. */

static double ball(const double p[3])
{
    const double away =
        hypot(p[0] - BALL.centre[0], hypot(p[1] - BALL.centre[1], p[2] - BALL.centre[2]));
    if (fabs(away - BALL.radii[0]) < UNSETTLED)
        return NAN;
    return away < BALL.radii[0];
}

static vxk_status reconstruct(vxki_trial *t, int64_t views, bool uses_tv)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *volume, *stack;
    const vxk_image_desc detector = {.size = {51, 35, views}, .geometry.origin = {-25, -17, 0}};
    const vxk_solver_opts tv = {.struct_size = sizeof tv, .iterations = 80, .tv_strength = 2};
    const vxk_sart_opts sart = {.struct_size = sizeof sart, .positive = 1};
    VXKI_TRY(vxk_scan_create_orbit(&FIRST_VIEW, views, 360, NULL, &scan));
    VXKI_TRY(vxki_trial_image(t, detector, VXK_F32, NULL, &stack));
    VXKI_TRY(vxki_trial_image(t, VOLUME, VXK_F32, NULL, &volume));
    VXKI_TRY(vxk_phantom_project(stack, &BALL, 1, scan));
    VXKI_TRY(uses_tv ? vxk_tv(t->ctx, volume, stack, scan, &tv, NULL)
                     : vxk_sart(t->ctx, volume, stack, scan, &sart));
    st = vxki_trial_compare(t, volume, ball);
done:
    vxk_scan_release(scan);
    return st;
}

static vxk_status by_sart(vxki_trial *t)
{
    return reconstruct(t, /*views=*/31, /*uses_tv=*/false);
}

/* So few views leave streaks, unless the variation is kept down. */
static vxk_status by_tv(vxki_trial *t)
{
    return reconstruct(t, /*views=*/5, /*uses_tv=*/true);
}

const vxki_check vxki_solvers_checks[] = {
    {.name = "SART", .run = by_sart, .tolerance = 0.1},
    {.name = "total variation", .run = by_tv, .tolerance = 0.08},
    {0}};

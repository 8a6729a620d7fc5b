/* Known answers for cone-beam CT, from a Gaussian blob, whose line integrals have a closed form. */
#include "trial.h"

enum {
    VIEWS = 60
};
static const vxk_scan_view FIRST_VIEW = {.sid = 300, .sdd = 450};
static const double CENTRE[3] = {3, -2, -4}, SIGMA = 4;

static const vxk_image_desc VOLUME = {.size = {45, 41, 47}, .geometry.origin = {-22, -20, -23}};
static const vxk_image_desc STACK = {.size = {91, 71, VIEWS}, .geometry.origin = {-45, -35, 0}};

static double blob(const double p[3])
{
    const double away = hypot(p[0] - CENTRE[0], hypot(p[1] - CENTRE[1], p[2] - CENTRE[2]));
    return exp(-away * away / (2 * SIGMA * SIGMA));
}

/* At (u, v, view). In the gantry's frame the focal spot is on the z axis, at `sid`. */
static double line_integral(const double p[3])
{
    const double angle = 2 * VXKI_PI * p[2] / VIEWS;
    const double to_centre[3] = {cos(angle) * CENTRE[0] - sin(angle) * CENTRE[2], CENTRE[1],
                                 sin(angle) * CENTRE[0] + cos(angle) * CENTRE[2] - FIRST_VIEW.sid};
    const double ray[3] = {p[0], p[1], -FIRST_VIEW.sdd};
    double along = 0, ray_squared = 0, centre_squared = 0;
    for (int a = 0; a < 3; a++) {
        along += ray[a] * to_centre[a];
        ray_squared += ray[a] * ray[a];
        centre_squared += to_centre[a] * to_centre[a];
    }
    const double miss_squared = centre_squared - along * along / ray_squared;
    return sqrt(2 * VXKI_PI) * SIGMA * exp(-miss_squared / (2 * SIGMA * SIGMA));
}

static vxk_status add_dot_product(const vxk_image *a, const vxk_image *b, double *dot)
{
    vxk_status st;
    double *first = NULL, *second = NULL;
    size_t count;
    VXKI_TRY(vxki_trial_values(a, &first, &count));
    VXKI_TRY(vxki_trial_values(b, &second, &count));
    for (size_t v = 0; v < count; v++)
        *dot += first[v] * second[v];
done:
    free(first);
    free(second);
    return st;
}

static vxk_status project(vxki_trial *t)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *volume, *stack;
    VXKI_TRY(vxk_scan_create_orbit(&FIRST_VIEW, VIEWS, 360, NULL, &scan));
    VXKI_TRY(vxki_trial_image(t, VOLUME, VXK_F32, blob, &volume));
    VXKI_TRY(vxki_trial_image(t, STACK, VXK_F32, NULL, &stack));
    VXKI_TRY(vxk_forward_project(t->ctx, stack, volume, scan, NULL));
    st = vxki_trial_compare(t, stack, line_integral);
done:
    vxk_scan_release(scan);
    return st;
}

/* For any x and y, <A x, y> = <x, A' y>. */
static vxk_status transpose(vxki_trial *t)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *x, *y, *projected, *spread;
    double forward = 0, backward = 0;
    VXKI_TRY(vxk_scan_create_orbit(&FIRST_VIEW, VIEWS, 360, NULL, &scan));
    VXKI_TRY(vxki_trial_image(t, VOLUME, VXK_F32, blob, &x));
    VXKI_TRY(vxki_trial_image(t, STACK, VXK_F32, line_integral, &y));
    VXKI_TRY(vxki_trial_image(t, STACK, VXK_F32, NULL, &projected));
    VXKI_TRY(vxki_trial_image(t, VOLUME, VXK_F32, NULL, &spread));
    VXKI_TRY(vxk_forward_project(t->ctx, projected, x, scan, NULL));
    VXKI_TRY(vxk_forward_project_adjoint(t->ctx, spread, y, scan, NULL));
    VXKI_TRY(add_dot_product(projected, y, &forward));
    VXKI_TRY(add_dot_product(x, spread, &backward));
    vxki_trial_note(t, backward / forward, 1);
done:
    vxk_scan_release(scan);
    return st;
}

static double blob_in_view(const double p[3])
{
    return hypot(p[0], p[2]) < 22 ? blob(p) : NAN;
}

static vxk_status reconstruct(vxki_trial *t)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *volume, *stack;
    VXKI_TRY(vxk_scan_create_orbit(&FIRST_VIEW, VIEWS, 360, NULL, &scan));
    VXKI_TRY(vxki_trial_image(t, STACK, VXK_F32, line_integral, &stack));
    VXKI_TRY(vxki_trial_image(t, VOLUME, VXK_F32, NULL, &volume));
    VXKI_TRY(vxk_fdk(t->ctx, volume, stack, scan, NULL));
    st = vxki_trial_compare(t, volume, blob_in_view);
done:
    vxk_scan_release(scan);
    return st;
}

/* Linear interpolation lowers the blob's top by about 1%, of 10 in a projection and of 1 in the
 * volume. A shift of one voxel would change them by 15%. */
const vxki_check vxki_conebeam_checks[] = {
    {.name = "forward projection", .run = project, .tolerance = 0.2},
    {.name = "its adjoint", .run = transpose, .tolerance = 1e-5},
    {.name = "FDK", .run = reconstruct, .tolerance = 0.02},
    {0}};

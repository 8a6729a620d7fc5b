/* Simulates a cone-beam scan of the Shepp-Logan head, and reconstructs it by SART. */
#include <math.h>
#include <stdio.h>
#include <voxkern/voxkern.h>

enum {
    SIDE = 64,
    VIEWS = 90
};

static int print_residual(void *user, const vxk_sart_state *state)
{
    (void)user;
    if (state->iteration_ends)
        printf("iteration %d: residual %.3f\n", state->iteration + 1, state->residual);
    return 0; /* Non-zero would stop here, and keep the volume so far. */
}

/* The isocentre is the world's origin, and the detector's centre is u = v = 0. */
static vxk_image_desc centred_grid(int64_t slices, double spacing)
{
    const double origin = -spacing * (SIDE - 1) / 2;
    return (vxk_image_desc){
        .type = VXK_F32,
        .size = {SIDE, SIDE, slices},
        .geometry = {.origin = {origin, origin, origin}, .spacing = {spacing, spacing, spacing}}};
}

int main(void)
{
    const vxk_scan_view first = {.sid = 600, .sdd = 1000};
    const vxk_image_desc stack_grid = centred_grid(VIEWS, 5.5), grid = centred_grid(SIDE, 3.2);
    const vxk_sart_opts opts = {
        .struct_size = sizeof opts, .iterations = 4, .positive = 1, .progress = print_residual};
    vxk_ellipsoid head[VXK_SHEPP_LOGAN_COUNT];
    vxk_context *ctx = NULL;
    vxk_scan *scan = NULL;
    vxk_image *projections = NULL, *volume = NULL;
    vxk_mapping map = {0};

    vxk_status st = vxk_context_create(NULL, &ctx);
    if (st == VXK_OK)
        st = vxk_scan_create_orbit(&first, VIEWS, 360, NULL, &scan);
    if (st == VXK_OK)
        st = vxk_shepp_logan(VXK_SHEPP_LOGAN_ORIGINAL, 100, head);
    if (st == VXK_OK)
        st = vxk_image_create(ctx, &stack_grid, &projections);
    if (st == VXK_OK)
        st = vxk_phantom_project(projections, head, VXK_SHEPP_LOGAN_COUNT, scan);
    if (st == VXK_OK)
        st = vxk_image_create(ctx, &grid, &volume);
    if (st == VXK_OK)
        st = vxk_sart(ctx, volume, projections, scan, &opts);
    if (st == VXK_OK)
        st = vxk_image_map(volume, VXK_READ, &map);

    double density = NAN;
    if (st == VXK_OK) {
        density = ((const float *)map.pixels)[SIDE / 2 * (1 + map.row_stride + map.slice_stride)];
        printf("density at the centre: %.3f, where the head has 1.02\n", density);
    } else {
        fprintf(stderr, "%s\n", vxk_last_error());
    }
    vxk_image_unmap(&map);
    vxk_image_release(volume);
    vxk_image_release(projections);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
    return fabs(density - 1.02) < 0.1 ? 0 : 1;
}

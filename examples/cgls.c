/* Reconstructs a simulated cone-beam scan by conjugate gradients on the normal equations (CGLS).
 * Its step lengths are images of one voxel, so nothing comes back to the host until the end. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <voxkern/voxkern.h>

enum {
    SIDE = 48,
    VIEWS = 60,
    ITERATIONS = 12
};

static void check(vxk_status st)
{
    if (st != VXK_OK) {
        fprintf(stderr, "%s\n", vxk_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The isocentre is the world's origin, and the detector's centre is u = v = 0. */
static vxk_image *centred(vxk_context *ctx, int32_t type, int64_t side, int64_t slices, double mm)
{
    const double origin = -mm * (double)(side - 1) / 2;
    const vxk_geometry geometry = {.origin = {origin, origin, origin}, .spacing = {mm, mm, mm}};
    const vxk_image_desc desc = {.type = type, .size = {side, side, slices}, .geometry = geometry};
    vxk_image *image;
    check(vxk_image_create(ctx, &desc, &image));
    check(vxk_fill(ctx, image, 0));
    return image;
}

static void square_norm(vxk_context *ctx, vxk_image *result, const vxk_image *image)
{
    const vxk_reduce_opts on_device = {.struct_size = sizeof on_device, .output = result};
    check(vxk_dot(ctx, image, image, &on_device, NULL));
}

int main(void)
{
    vxk_context *ctx;
    vxk_scan *scan;
    vxk_ellipsoid head[VXK_SHEPP_LOGAN_COUNT];
    check(vxk_context_create(NULL, &ctx));
    check(
        vxk_scan_create_orbit(&(vxk_scan_view){.sid = 600, .sdd = 1000}, VIEWS, 360, NULL, &scan));
    check(vxk_shepp_logan(VXK_SHEPP_LOGAN_ORIGINAL, 100, head));

    /* The volume x; the residual r = b - A x; s = A'r; the direction p; and q = A p. */
    vxk_image *x = centred(ctx, VXK_F32, SIDE, SIDE, 4.3),
              *r = centred(ctx, VXK_F32, SIDE, VIEWS, 7.3);
    vxk_image *s = centred(ctx, VXK_F32, SIDE, SIDE, 4.3),
              *q = centred(ctx, VXK_F32, SIDE, VIEWS, 7.3);
    vxk_image *p = centred(ctx, VXK_F32, SIDE, SIDE, 4.3), *ss = centred(ctx, VXK_F64, 1, 1, 1);
    vxk_image *qq = centred(ctx, VXK_F64, 1, 1, 1), *last_ss = centred(ctx, VXK_F64, 1, 1, 1);
    const vxk_operand all[] = {{"x", x, 0}, {"r", r, 0},   {"s", s, 0},   {"p", p, 0},
                               {"q", q, 0}, {"ss", ss, 0}, {"qq", qq, 0}, {"last_ss", last_ss, 0}};
    const size_t count = sizeof all / sizeof *all;
    double data_norm, residual_norm;
    check(vxk_phantom_project(r, head, VXK_SHEPP_LOGAN_COUNT, scan));
    check(vxk_norm(ctx, r, NULL, &data_norm));

    vxk_context_reset_counters(ctx);
    for (int i = 0; i < ITERATIONS; i++) {
        check(vxk_forward_project_adjoint(ctx, s, r, scan, NULL));
        square_norm(ctx, ss, s);
        /* Each where() covers a 0 / 0: in the first iteration, and once the residual is gone. */
        check(vxk_evaluate(ctx, p, "s + where(last_ss > 0, ss / last_ss, 0) * p", all, count));
        check(vxk_forward_project(ctx, q, p, scan, NULL));
        square_norm(ctx, qq, q);
        check(vxk_evaluate(ctx, x, "x + where(qq > 0, ss / qq, 0) * p", all, count));
        check(vxk_evaluate(ctx, r, "r - where(qq > 0, ss / qq, 0) * q", all, count));
        check(vxk_copy(ctx, last_ss, ss));
    }
    vxk_counters counters = {.struct_size = sizeof counters};
    check(vxk_context_counters(ctx, &counters));
    const int transfers = (int)(counters.uploads + counters.downloads);

    vxk_mapping map;
    check(vxk_norm(ctx, r, NULL, &residual_norm));
    check(vxk_image_map(x, VXK_READ, &map));
    const float density = ((float *)map.pixels)[SIDE / 2 * (1 + map.row_stride + map.slice_stride)];
    vxk_image_unmap(&map);
    printf("residual %.3f, with %d transfers of pixels\n", residual_norm / data_norm, transfers);
    printf("density at the centre: %.3f, where the head has 1.02\n", density);

    for (size_t i = 0; i < count; i++)
        vxk_image_release((vxk_image *)all[i].image);
    vxk_scan_release(scan);
    vxk_context_release(ctx);
    return fabs(density - 1.02) < 0.1 && residual_norm < 0.05 * data_norm && !transfers ? 0 : 1;
}

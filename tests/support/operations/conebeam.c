/* The projectors and reconstructions of cone-beam CT. */
#include "support/operations.h"

typedef vxk_status (*scan_fn)(vxk_context *, vxk_image *, const vxk_image *, const vxk_scan *,
                              const vxk_project_opts *);

/* Both images are centred on the axis, and either may be a stack of views. */
static vxk_status with_scan(vxk_context *ctx, vxk_image *dst, const vxk_image *src, scan_fn run,
                            double sdd)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *from = NULL, *to = NULL;
    const int64_t *size = vxki_size(src);
    vxk_geometry centred = {0};
    for (int a = 0; a < 3; a++)
        centred.origin[a] = 0.5 * (double)(1 - size[a]);
    const vxk_scan_view first = {.sid = 200, .sdd = sdd, .gantry_angle = 3};
    VXKI_TRY(vxk_scan_create_orbit(&first, size[2], 360, NULL, &scan));
    VXKI_TRY(vxk_image_view(src, &centred, &from));
    VXKI_TRY(vxk_image_view(dst, &centred, &to));
    st = run(ctx, to, from, scan, NULL);
done:
    vxk_scan_release(scan);
    vxk_image_release(from);
    vxk_image_release(to);
    return st;
}

static vxk_status run_fdk(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                          const vxk_scan *scan, const vxk_project_opts *unused)
{
    (void)unused;
    return vxk_fdk(ctx, dst, src, scan, NULL);
}

/* Two views are enough, and keep it short. */
static vxk_status run_sart(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxk_scan *scan, const vxk_project_opts *unused)
{
    (void)unused;
    static const double weights[40] = {1, 0, 0, 1};
    vxk_sart_opts o = {.struct_size = sizeof o, .iterations = 1, .view_weights = weights};
    const vxk_status st = vxk_sart(ctx, dst, src, scan, &o);
    o.matched = 1;
    return st == VXK_OK ? vxk_sart(ctx, dst, dst, scan, &o) : st;
}

#define SCAN_OPERATION(name, run, sdd)                                                             \
    static vxk_status name(vxk_context *ctx, vxk_image *dst, const vxk_image *src)                 \
    {                                                                                              \
        return with_scan(ctx, dst, src, run, sdd);                                                 \
    }

SCAN_OPERATION(project, vxk_forward_project, 220)
SCAN_OPERATION(adjoint, vxk_forward_project_adjoint, 220)
SCAN_OPERATION(back_project, vxk_back_project, 220)
SCAN_OPERATION(back_project_parallel, vxk_back_project, 0)
SCAN_OPERATION(fdk, run_fdk, 220)
SCAN_OPERATION(sart, run_sart, 220)

static vxk_status line_integrals(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    const vxk_counts_opts o = {.struct_size = sizeof o, .flat = src};
    return vxk_line_integrals(ctx, dst, src, &o);
}

const test_operation test_operations_conebeam[] = {
    {.name = "project", .run = project},
    {.name = "adjoint", .run = adjoint},
    {.name = "back project", .run = back_project},
    {.name = "parallel back project", .run = back_project_parallel},
    {.name = "fdk", .run = fdk},
    {.name = "sart", .run = sart},
    {.name = "line integrals", .run = line_integrals},
    {0},
};

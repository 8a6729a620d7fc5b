/* The iterative solvers, whole and in slabs. */
#include "support/operations.h"

/* A few views keep it short. */
enum {
    VIEWS = 2
};

typedef vxk_status (*solver_fn)(vxk_context *, vxk_image *, const vxk_image *, const vxk_scan *);

static vxk_status with_scan(vxk_context *ctx, vxk_image *dst, const vxk_image *src, solver_fn run)
{
    vxk_status st;
    vxk_scan *scan = NULL;
    vxk_image *few = NULL, *views = NULL, *volume = NULL;
    const vxk_image_desc desc = {.size = {vxki_size(src)[0], vxki_size(src)[1], vxki_size(src)[2]}};
    const vxk_geometry centred = vxk_geometry_centred(&desc, 3);
    const vxk_scan_view first = {.sid = 200, .sdd = 220, .gantry_angle = 3};
    VXKI_TRY(vxk_scan_create_orbit(&first, VIEWS, 200, NULL, &scan));
    VXKI_TRY(vxk_image_crop(src, (int64_t[]){0, 0, 0},
                            (int64_t[]){desc.size[0], desc.size[1], VIEWS}, &few));
    VXKI_TRY(vxk_image_view(few, &centred, &views));
    VXKI_TRY(vxk_image_view(dst, &centred, &volume));
    st = run(ctx, volume, views, scan);
done:
    vxk_scan_release(scan);
    vxk_image_release(few);
    vxk_image_release(views);
    vxk_image_release(volume);
    return st;
}

static vxk_status run_cgls(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                           const vxk_scan *scan)
{
    const vxk_solver_opts o = {.struct_size = sizeof o, .iterations = 1};
    return vxk_cgls(ctx, dst, src, scan, &o, NULL);
}

static vxk_status run_tv(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxk_scan *scan)
{
    const vxk_solver_opts o = {.struct_size = sizeof o, .iterations = 1};
    return vxk_tv(ctx, dst, src, scan, &o, NULL);
}

/* A context that is given twice takes two slabs. */
static vxk_status run_sart_in_slabs(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                    const vxk_scan *scan)
{
    const vxk_sart_opts o = {.struct_size = sizeof o,
                             .iterations = 1,
                             .subset_size = VIEWS,
                             .more_contexts = &ctx,
                             .more_count = 1};
    return vxk_sart(ctx, dst, src, scan, &o);
}

static vxk_status cgls(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return with_scan(ctx, dst, src, run_cgls);
}

static vxk_status tv(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return with_scan(ctx, dst, src, run_tv);
}

static vxk_status sart_in_slabs(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    return with_scan(ctx, dst, src, run_sart_in_slabs);
}

const test_operation test_operations_solvers[] = {
    {.name = "cgls", .run = cgls},
    {.name = "total variation", .run = tv},
    {.name = "sart in slabs", .run = sart_in_slabs},
    {0},
};

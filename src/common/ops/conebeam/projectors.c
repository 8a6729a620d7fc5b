/* The public projectors. */
#include "checks.h"
#include "common/runtime/pool.h"
#include "passes.h"

#include <voxkern/arithmetic.h>
#include <voxkern/projection.h>

/* Views in one launch of the forward projector, since display drivers end long ones. */
enum {
    FORWARD_BATCH = 32
};

/* A batch of staged views may take this much, however small the volume is. */
static const uint64_t SMALL_BATCH_BYTES = 64 << 20;

typedef enum projector_kind {
    FORWARD,
    ADJOINT,
    VOXEL_DRIVEN
} projector_kind;

typedef struct projector {
    vxki_cone cone;
    vxki_view_tables tables;
    vxk_image *src; /* In floats, apart from dst. */
    int64_t views;
    bool accumulate;
    vxki_boxed columns, staged;
} projector;

/* Hounsfield units put air near -1000, and it fills much of a volume. */
static const double HOUNSFIELD_AIR = -900, HOUNSFIELD_MEAN = -200;

static vxk_status warn_of_values(vxk_context *ctx, const vxk_image *src, bool is_volume)
{
    vxk_statistics s = {.struct_size = sizeof s};
    const vxk_status st = vxk_image_statistics(ctx, src, &s);
    if (st == VXK_OK && s.non_finite)
        vxk_log(VXK_LOG_WARNINGS,
                "NaN or infinity is in %" PRId64
                " of the values of the %s, and spreads along every "
                "ray that meets one",
                s.non_finite, is_volume ? "volume" : "projections");
    else if (st == VXK_OK && is_volume && s.min < HOUNSFIELD_AIR && s.mean < HOUNSFIELD_MEAN)
        vxk_log(VXK_LOG_WARNINGS,
                "the volume is negative, down to %g, as in Hounsfield units; line integrals need "
                "air at 0, so add 1000 and scale it first",
                s.min);
    return st;
}

/* What the three projectors start with. Call end() after a failure too. */
static vxk_status begin(const char *caller, vxk_context *ctx, projector *p, const vxk_image *dst,
                        const vxk_image *src, projector_kind kind, const vxk_scan *scan,
                        const vxk_project_opts *opts)
{
    vxk_status st;
    vxk_project_opts o;
    const bool forward = kind == FORWARD;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE((unsigned)o.edge <= VXK_EDGE_PADDED, VXK_ERR_ARG,
                 "%s: edge is %d, which is not a vxk_volume_edge", caller, o.edge);
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_F32));
    const vxk_image_desc volume = vxk_image_describe(forward ? src : dst);
    const vxk_image_desc stack = vxk_image_describe(forward ? dst : src);
    VXKI_TRY(vxki_cone_init(caller, &p->cone, scan, &volume, &stack, o.views));
    p->views = stack.size[2];
    p->accumulate = o.accumulate;
    VXKI_TRY(vxki_floats_apart(ctx, dst, src, &p->src));
    if (o.check_input) {
        vxki_warn_of_geometry(&p->cone, &stack, VXKI_USE_PROJECTOR);
        VXKI_TRY(warn_of_values(ctx, p->src, forward));
    }
    if (o.edge == VXK_EDGE_PADDED && kind != VOXEL_DRIVEN)
        vxki_cone_pad(&p->cone);
    st = vxki_view_tables_create(ctx, &p->cone, o.views, p->views, NULL, &p->tables);
done:
    return st;
}

static void end(projector *p)
{
    vxki_view_tables_release(&p->tables);
    vxk_image_release(p->src);
    vxk_image_release(p->columns.image);
    vxk_image_release(p->staged.image);
}

/* A batch takes no more memory than the volume, and a quarter of what is free. */
static vxk_status create_staged(vxk_context *ctx, projector *p, uint64_t more_view_bytes)
{
    uint64_t available;
    const vxk_status st = vxki_available_bytes(ctx, &available);
    const int64_t *n = p->cone.size;
    const uint64_t most =
        VXKI_MAX((uint64_t)(n[0] * n[1] * n[2]) * sizeof(float), SMALL_BATCH_BYTES);
    const int64_t batch =
        vxki_batch_size(ctx, p->views, vxki_staged_view_bytes(&p->cone) + more_view_bytes,
                        VXKI_MIN(most, available / 4));
    return st == VXK_OK ? vxki_staged_create(ctx, &p->cone, batch, &p->staged) : st;
}

/* Copies a batch into the layout that back projection reads. */
static vxk_status stage(vxk_context *ctx, const projector *p, int64_t first, vxki_boxed *batch)
{
    const int64_t count = VXKI_MIN(p->staged.box.size[2], p->views - first);
    *batch = vxki_first_views(p->staged, count);
    return vxki_cone_copy(ctx, *batch, VXK_READ_WRITE,
                          vxki_boxed_views(&p->cone, p->src, first, count));
}

vxk_status vxk_forward_project(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                               const vxk_scan *scan, const vxk_project_opts *opts)
{
    vxk_status st;
    projector p = {0};
    VXKI_TRY(begin("projection", ctx, &p, dst, src, FORWARD, scan, opts));
    VXKI_TRY(vxki_columns_create(ctx, &p.cone, &p.columns));
    VXKI_TRY(vxki_cone_copy(ctx, vxki_within_margin(&p.cone, p.columns), VXK_READ_WRITE,
                            vxki_boxed_volume(&p.cone, p.src)));
    for (int64_t first = 0; first < p.views; first += FORWARD_BATCH) {
        const vxki_forward_pass pass = {
            .dst = vxki_boxed_views(&p.cone, dst, first, VXKI_MIN(FORWARD_BATCH, p.views - first)),
            .columns = p.columns,
            .access = first || p.accumulate ? VXK_READ_WRITE : VXK_WRITE,
            .accumulate = p.accumulate};
        VXKI_TRY(vxki_cone_forward(ctx, &pass, &p.tables, first));
    }
done:
    end(&p);
    return st;
}

vxk_status vxk_forward_project_adjoint(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                                       const vxk_scan *scan, const vxk_project_opts *opts)
{
    vxk_status st;
    projector p = {0};
    VXKI_TRY(begin("matched back projection", ctx, &p, dst, src, ADJOINT, scan, opts));
    const vxki_boxed volume = vxki_boxed_volume(&p.cone, dst);
    VXKI_TRY(vxki_columns_create(ctx, &p.cone, &p.columns));
    if (p.accumulate)
        VXKI_TRY(
            vxki_cone_copy(ctx, vxki_within_margin(&p.cone, p.columns), VXK_READ_WRITE, volume));
    VXKI_TRY(create_staged(ctx, &p, vxki_adjoint_view_bytes(ctx, &p.cone, &p.tables, false)));
    for (int64_t first = 0; first < p.views; first += p.staged.box.size[2]) {
        vxki_adjoint_pass pass = {.sums = p.columns};
        VXKI_TRY(stage(ctx, &p, first, &pass.staged));
        VXKI_TRY(vxki_cone_adjoint(ctx, &p.cone, &pass, &p.tables, first));
    }
    st = vxki_cone_copy(ctx, volume, VXK_WRITE, vxki_within_margin(&p.cone, p.columns));
done:
    end(&p);
    return st;
}

vxk_status vxk_back_project(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxk_scan *scan, const vxk_project_opts *opts)
{
    vxk_status st;
    projector p = {0};
    VXKI_TRY(begin("back projection", ctx, &p, dst, src, VOXEL_DRIVEN, scan, opts));
    VXKI_TRY(create_staged(ctx, &p, 0));
    vxki_back_pass pass = {.dst = vxki_boxed_volume(&p.cone, dst)};
    for (int64_t first = 0; first < p.views; first += p.staged.box.size[2]) {
        if (first || p.accumulate)
            pass.prior = pass.dst;
        VXKI_TRY(stage(ctx, &p, first, &pass.staged));
        VXKI_TRY(vxki_cone_back(ctx, &p.cone, &pass, &p.tables, first));
    }
done:
    end(&p);
    return st;
}

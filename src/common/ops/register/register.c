/* The public registration calls: options, and the prepared fixed image. */
#include "common/ops/ahead/jobs.h"
#include "multistart.h"

struct vxk_prepared {
    vxk_context *ctx;
    vxk_image *image; /* Our own copy, which `levels` borrows. */
    vxki_levels levels;
    pthread_mutex_t lock;
};

static vxk_status load_options(vxk_register_opts *o, const vxk_register_opts *opts)
{
    vxk_status st;
    vxk_transform inverse;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    o->search_degrees = o->search_degrees == 0 ? VXKI_SEARCH_DEGREES : o->search_degrees;

#define REQUIRE(condition, ...) VXKI_REQUIRE(condition, VXK_ERR_ARG, "registration: " __VA_ARGS__)
    REQUIRE((unsigned)o->model <= VXK_MODEL_AFFINE, "model is %d, which is not a vxk_model",
            o->model);
    REQUIRE((unsigned)o->metric <= VXK_METRIC_NCC, "metric is %d, which is not a vxk_metric_kind",
            o->metric);
    REQUIRE(isfinite(o->search_distance), "the search distance is %g; use a finite value",
            o->search_distance);
    REQUIRE(o->search_degrees <= 180, "the search angle is %g degrees; use at most 180",
            o->search_degrees);
    REQUIRE(isfinite(o->finest_sigma) && o->finest_sigma >= 0,
            "the finest sigma is %g; use a finite value above 0", o->finest_sigma);
    REQUIRE(!o->start || vxk_transform_invert(o->start, &inverse) == VXK_OK,
            "the start cannot be used: %s", vxk_last_error());
#undef REQUIRE
done:
    return st;
}

static vxk_status open_levels(vxk_context *ctx, vxki_levels *levels, const char *role,
                              const vxk_image *image, const vxk_image *mask,
                              const vxk_register_opts *o)
{
    return vxki_metric_input_open(ctx, role, image, mask, (vxk_padding)o->padding, o->threshold,
                                  &levels->input);
}

static vxk_status register_to(vxk_context *ctx, vxki_levels *fixed, const vxk_image *moving_image,
                              const vxk_register_opts *o, vxk_register_result *result)
{
    vxk_status st;
    vxki_levels moving = {0};
    vxk_register_result found = {0};
    VXKI_TRY(vxki_result_store(result, &found, sizeof found));
    VXKI_TRY(open_levels(ctx, &moving, "the moving image", moving_image, o->moving_mask, o));
    VXKI_TRY(vxki_metric_inputs_check(&fixed->input, &moving.input));
    VXKI_TRY(vxki_register_levels(ctx, fixed, &moving, o, &found));
    st = vxki_result_store(result, &found, sizeof found);
done:
    vxki_levels_free(&moving);
    return st;
}

vxk_status vxk_register(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                        const vxk_register_opts *opts, vxk_register_result *result)
{
    vxk_status st;
    vxk_register_opts o;
    vxki_levels levels = {0};
    vxki_ahead *ahead = NULL;
    VXKI_TRY(vxki_context_check("vxk_register", ctx));
    VXKI_TRY(load_options(&o, opts));
    ahead = vxki_registration_ahead(ctx, fixed, moving, (vxk_metric_kind)o.metric);
    VXKI_TRY(open_levels(ctx, &levels, "the fixed image", fixed, o.fixed_mask, &o));
    st = register_to(ctx, &levels, moving, &o, result);
done:
    vxki_ahead_end(ahead);
    vxki_levels_free(&levels);
    return st;
}

vxk_status vxk_prepared_create(vxk_context *ctx, const vxk_image *fixed,
                               const vxk_register_opts *opts, vxk_prepared **prepared)
{
    vxk_status st;
    vxk_register_opts o;
    vxk_prepared *p = NULL;
    VXKI_REQUIRE(prepared, VXK_ERR_ARG, "vxk_prepared_create: prepared is NULL");
    *prepared = NULL;
    VXKI_TRY(vxki_check_image("vxk_prepared_create", ctx, "fixed", fixed));
    VXKI_TRY(load_options(&o, opts));
    VXKI_NEW(p, 1);
    pthread_mutex_init(&p->lock, NULL);
    p->ctx = vxk_context_retain(ctx);
    VXKI_TRY(vxki_scratch_like(fixed, vxki_type(fixed), &p->image));
    VXKI_TRY(vxk_copy(ctx, p->image, fixed));
    VXKI_TRY(open_levels(ctx, &p->levels, "the fixed image", p->image, o.fixed_mask, &o));

    /* A smaller moving image with voxels no coarser uses the finer of these same levels. */
    const vxki_metric_input *input = &p->levels.input;
    const vxki_body body = vxki_body_of(input);
    const vxki_scales scales = vxki_scales_for(input, input, &body, o.finest_sigma, 0);
    const vxki_features *features;
    for (int level = 0; level < scales.count; level++)
        VXKI_TRY(vxki_levels_get(ctx, &p->levels, (vxk_metric_kind)o.metric, scales.sigma[level],
                                 &features));
    *prepared = p;
    p = NULL;
done:
    vxk_prepared_release(p);
    return st;
}

void vxk_prepared_release(vxk_prepared *prepared)
{
    if (!prepared)
        return;
    vxki_levels_free(&prepared->levels);
    vxk_image_release(prepared->image);
    vxk_context_release(prepared->ctx);
    pthread_mutex_destroy(&prepared->lock);
    free(prepared);
}

vxk_status vxk_register_prepared(vxk_prepared *prepared, const vxk_image *moving,
                                 const vxk_register_opts *opts, vxk_register_result *result)
{
    vxk_status st;
    vxk_register_opts o;
    VXKI_REQUIRE(prepared, VXK_ERR_ARG, "vxk_register_prepared: prepared is NULL");
    VXKI_TRY(vxki_context_check("vxk_register_prepared", prepared->ctx));
    VXKI_TRY(load_options(&o, opts));
    pthread_mutex_lock(&prepared->lock);
    st = register_to(prepared->ctx, &prepared->levels, moving, &o, result);
    pthread_mutex_unlock(&prepared->lock);
done:
    return st;
}

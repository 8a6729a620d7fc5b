/* VkFFT's faults differ by version and by size, and so do those of drivers. So no plan is used
 * until it has given a known spectrum, and one that fails makes way for a slower route. */
#include "plan.h"

#include "trial.h"

enum {
    /* VkFFT counts on these. */
    LEAST_GROUP_ITEMS = 256,
    LEAST_LOCAL_BYTES = 32 << 10
};

static bool same_pass(const vxki_fft_pass *a, const vxki_fft_pass *b)
{
    return !memcmp(a->size, b->size, sizeof a->size) && a->axis == b->axis &&
           a->inverse == b->inverse && a->real == b->real && a->pairs_rows == b->pairs_rows;
}

static void plan_free(vxki_fft_plan *plan)
{
    if (plan) {
        vxki_fft_steps_clear(&plan->steps);
        vxki_chirp_clear(&plan->chirp);
    }
    free(plan);
}

void vxki_fft_plans_trim(vxk_fft *fft, int kept)
{
    vxki_fft_plan **link = &fft->plans;
    for (int i = 0; i < kept && *link; i++)
        link = &(*link)->next;
    while (*link) {
        vxki_fft_plan *plan = *link;
        *link = plan->next;
        plan_free(plan);
    }
}

static vxk_status complex_plan_for(vxk_fft *fft, const vxki_fft_pass *real,
                                   const vxki_fft_plan **plan)
{
    vxki_fft_pass pass = *real;
    pass.real = pass.pairs_rows = false;
    return vxki_fft_plan_for(fft, &pass, plan);
}

static vxk_status run_as_complex(vxk_fft *fft, const vxki_fft_pass *pass, vxk_image *dst,
                                 const vxk_image *src)
{
    vxk_status st;
    const vxki_fft_plan *plan = NULL;
    vxk_image *full = NULL, *half = NULL;
    if (pass->size[0] > 1)
        VXKI_TRY(complex_plan_for(fft, pass, &plan));
    VXKI_TRY(vxki_fft_image(2 * pass->size[0], pass->size, &full));
    if (pass->inverse) {
        const vxk_arg args[] = {vxk_arg_image(full, VXK_WRITE), vxk_arg_image(src, VXK_READ)};
        VXKI_TRY(vxki_fft_launch_over(fft, "fft/real.cl", "mirror_half", pass->size, args,
                                      VXKI_COUNT(args)));
    } else {
        VXKI_TRY(vxki_fft_make_complex(fft, full, src));
    }
    if (plan)
        VXKI_TRY(vxki_fft_plan_run(fft, plan, full, full));
    if (pass->inverse) {
        const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE), vxk_arg_image(full, VXK_READ)};
        st = vxki_fft_launch_over(fft, "fft/real.cl", "real_part", pass->size, args,
                                  VXKI_COUNT(args));
    } else {
        VXKI_TRY(vxk_image_crop(full, (int64_t[3]){0}, vxk_image_describe(dst).size, &half));
        st = vxk_copy(fft->ctx, dst, half);
    }
done:
    vxk_image_release(half);
    vxk_image_release(full);
    return st;
}

vxk_status vxki_fft_plan_run(vxk_fft *fft, const vxki_fft_plan *plan, vxk_image *dst,
                             const vxk_image *src)
{
    if (plan->route == VXKI_ROUTE_VKFFT)
        return vxki_fft_steps_run(&plan->steps, dst, src);
    if (plan->route == VXKI_ROUTE_COMPLEX)
        return run_as_complex(fft, &plan->pass, dst, src);
    return vxki_chirp_run(fft, &plan->chirp, &plan->pass, dst, src);
}

bool vxki_fft_plan_needs_own_input(const vxki_fft_plan *plan)
{
    return plan->route == VXKI_ROUTE_VKFFT && (plan->pass.pairs_rows || plan->steps.count > 1);
}

static vxk_status run_on_trial(vxk_fft *fft, const void *plan, vxk_image *dst, const vxk_image *src)
{
    return vxki_fft_plan_run(fft, plan, dst, src);
}

static vxk_status compile_vkfft(vxk_fft *fft, vxki_fft_plan *plan)
{
    vxk_status st;
    const vxki_fft_pass *pass = &plan->pass;
    VXKI_REQUIRE(pass->size[pass->axis] > 1, VXK_ERR_UNSUPPORTED, "the length is 1");
    VXKI_REQUIRE(fft->device.max_group_items >= LEAST_GROUP_ITEMS &&
                     fft->device.local_bytes >= LEAST_LOCAL_BYTES,
                 VXK_ERR_UNSUPPORTED, "the device's groups are too small for VkFFT");
    VXKI_TRY(vxki_fft_steps_generate(fft, pass, &plan->steps));
    st = vxki_fft_steps_compile(fft, &plan->steps);
done:
    return st;
}

static vxk_status try_vkfft(vxk_fft *fft, vxki_fft_plan *plan)
{
    const vxk_status st = plan->steps.count ? VXK_OK : compile_vkfft(fft, plan);
    return st == VXK_OK ? vxki_fft_trial(fft, &plan->pass, run_on_trial, plan) : st;
}

/* Otherwise the device or its memory failed, and no other route would do better. */
static bool is_fault_of_plan(vxk_status st)
{
    return st == VXK_ERR_UNSUPPORTED || st == VXK_ERR_COMPILE || st == VXK_ERR_ARG ||
           st == VXK_ERR_UNWRITTEN;
}

static vxk_status choose_route(vxk_fft *fft, vxki_fft_plan *plan)
{
    const vxki_fft_pass *pass = &plan->pass;
    vxk_status st = try_vkfft(fft, plan);
    if (!is_fault_of_plan(st))
        return st;
    vxk_log(VXK_LOG_INFO,
            "the %s%s transform along %c of " VXKI_SIZE_FORMAT " takes a slower route: %s",
            pass->inverse ? "inverse " : "", pass->real ? "real" : "complex", "xyz"[pass->axis],
            VXKI_SIZE_OF(pass->size), vxk_last_error());
    vxki_fft_steps_clear(&plan->steps);
    plan->route = pass->real ? VXKI_ROUTE_COMPLEX : VXKI_ROUTE_CHIRP;
    if (!pass->real)
        VXKI_TRY(vxki_chirp_create(fft, pass, &plan->chirp));
    st = vxki_fft_trial(fft, pass, run_on_trial, plan);
done:
    return st;
}

/* The list's last link if there is none. */
static vxki_fft_plan **link_to_plan(vxk_fft *fft, const vxki_fft_pass *pass)
{
    vxki_fft_plan **link = &fft->plans;
    while (*link && !same_pass(&(*link)->pass, pass))
        link = &(*link)->next;
    return link;
}

vxk_status vxki_fft_plan_for(vxk_fft *fft, const vxki_fft_pass *pass, const vxki_fft_plan **plan)
{
    vxk_status st = VXK_OK;
    vxki_fft_plan **link = link_to_plan(fft, pass), *found = *link;
    if (found) {
        *link = found->next;
    } else {
        VXKI_NEW(found, 1);
        found->pass = *pass;
    }
    if (!found->is_tried)
        VXKI_TRY(choose_route(fft, found));
    found->is_tried = true;
    found->next = fft->plans;
    *plan = fft->plans = found;
    return VXK_OK;
done:
    plan_free(found);
    return st;
}

vxk_status vxki_fft_plan_ahead(vxk_fft *fft, const vxki_fft_pass *pass)
{
    vxk_status st = VXK_OK;
    vxki_fft_plan *plan = NULL;
    pthread_mutex_lock(&fft->lock);
    const bool is_known = *link_to_plan(fft, pass);
    pthread_mutex_unlock(&fft->lock);
    if (is_known)
        return VXK_OK;
    VXKI_NEW(plan, 1);
    plan->pass = *pass;
    VXKI_TRY(compile_vkfft(fft, plan));
    pthread_mutex_lock(&fft->lock);
    if (!*link_to_plan(fft, pass)) { /* Another thread may have been first. */
        plan->next = fft->plans;
        fft->plans = plan;
        plan = NULL;
    }
    pthread_mutex_unlock(&fft->lock);
done:
    plan_free(plan);
    return st;
}

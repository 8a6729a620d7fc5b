#include "diagnostics.h"

#include <stdio.h>

enum {
    /* Collecting waits for the device, so it is put off; but each one holds a driver's event. */
    MOST_PENDING_TIMINGS = 1024
};

typedef struct vxki_timing {
    struct vxki_timing *next;
    vxk_context *ctx;
    vxki_event *event;
    size_t row; /* In the totals. */
} vxki_timing;

/* The next two need the runtime's lock. */

static vxk_status collect_timings(vxki_runtime *runtime)
{
    vxk_status st = VXK_OK;
    vxki_timings *timings = &runtime->timings;
    while (timings->pending) {
        vxki_timing *timing = timings->pending;
        double seconds = 0;
        if (timing->ctx->backend->await(timing->ctx->queue, timing->event, &seconds) != VXK_OK)
            st = VXK_ERR_DEVICE;
        timings->totals[timing->row].launches++;
        timings->totals[timing->row].seconds += seconds;
        timings->pending = timing->next;
        runtime->counters.events_pending--;
        free(timing);
    }
    timings->pending_count = 0;
    return st;
}

/* The kernel's row in the totals, which is added if need be. False if memory has run out. */
static bool find_row(vxki_timings *timings, const char *name, size_t *row)
{
    vxk_kernel_time fresh = {0};
    snprintf(fresh.name, sizeof fresh.name, "%s", name);
    for (*row = 0; *row < timings->total_count; ++*row)
        if (!strcmp(timings->totals[*row].name, fresh.name))
            return true;
    vxk_kernel_time *grown = realloc(timings->totals, (*row + 1) * sizeof *grown);
    if (!grown)
        return false;
    grown[timings->total_count++] = fresh;
    timings->totals = grown;
    return true;
}

void vxki_timing_add(vxk_context *ctx, const char *name, vxki_event *event)
{
    vxki_runtime *runtime = ctx->runtime;
    vxki_timings *timings = &runtime->timings;
    vxki_timing *timing = malloc(sizeof *timing);
    size_t row;
    pthread_mutex_lock(&runtime->lock);
    if (timing && find_row(timings, name, &row)) {
        *timing = (vxki_timing){.next = timings->pending, .ctx = ctx, .event = event, .row = row};
        timings->pending = timing;
        runtime->counters.events_pending++;
        if (++timings->pending_count >= MOST_PENDING_TIMINGS)
            collect_timings(runtime);
    } else { /* Out of memory: this launch goes untimed, but its event must be freed. */
        ctx->backend->await(ctx->queue, event, NULL);
        free(timing);
    }
    pthread_mutex_unlock(&runtime->lock);
}

void vxki_timings_clear(vxki_runtime *runtime)
{
    pthread_mutex_lock(&runtime->lock);
    collect_timings(runtime);
    free(runtime->timings.totals);
    runtime->timings = (vxki_timings){0};
    pthread_mutex_unlock(&runtime->lock);
}

vxk_status vxk_context_kernel_times(vxk_context *ctx, vxk_kernel_time *times, size_t capacity,
                                    size_t *count)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check("vxk_context_kernel_times", ctx));
    VXKI_REQUIRE(count && (times || !capacity), VXK_ERR_ARG,
                 "vxk_context_kernel_times: times or count is NULL");
    vxki_runtime *runtime = ctx->runtime;
    VXKI_REQUIRE(runtime->timed, VXK_ERR_ARG,
                 "vxk_context_kernel_times: create the context with time_kernels set");
    pthread_mutex_lock(&runtime->lock);
    st = collect_timings(runtime);
    *count = runtime->timings.total_count;
    for (size_t i = 0; i < VXKI_MIN(capacity, *count); i++)
        times[i] = runtime->timings.totals[i];
    pthread_mutex_unlock(&runtime->lock);
done:
    return st;
}

vxk_status vxk_context_counters(vxk_context *ctx, vxk_counters *counters)
{
    vxk_status st;
    VXKI_REQUIRE(ctx, VXK_ERR_ARG, "vxk_context_counters: ctx is NULL");
    VXKI_TRY(vxki_check_not_forked());
    pthread_mutex_lock(&ctx->runtime->lock);
    st = vxki_result_store(counters, &ctx->runtime->counters, sizeof *counters);
    pthread_mutex_unlock(&ctx->runtime->lock);
done:
    return st;
}

void vxk_context_reset_counters(vxk_context *ctx)
{
    if (!ctx || vxki_forked())
        return;
    vxki_runtime *runtime = ctx->runtime;
    vxki_timings_clear(runtime);
    pthread_mutex_lock(&runtime->lock);
    /* Totals start again. What describes the present state stays. */
    const vxk_counters old = runtime->counters;
    runtime->counters = (vxk_counters){.peak_bytes = old.bytes_in_use,
                                       .bytes_in_use = old.bytes_in_use,
                                       .bytes_pooled = old.bytes_pooled,
                                       .buffers_in_use = old.buffers_in_use,
                                       .kernels_resident = old.kernels_resident,
                                       .events_pending = old.events_pending};
    pthread_mutex_unlock(&runtime->lock);
}

vxk_status vxk_context_inject_failure(vxk_context *ctx, vxk_fault kind, uint64_t nth)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check("vxk_context_inject_failure", ctx));
    VXKI_REQUIRE((unsigned)kind < VXKI_FAULT_KINDS, VXK_ERR_ARG,
                 "vxk_context_inject_failure: kind is %d, which is not a vxk_fault", (int)kind);
    pthread_mutex_lock(&ctx->runtime->lock);
    ctx->runtime->steps_to_fault[kind] = nth;
    pthread_mutex_unlock(&ctx->runtime->lock);
done:
    return st;
}

vxk_status vxki_fault_check(vxk_context *ctx, vxk_fault kind)
{
    static const char *const steps[] = {[VXK_FAULT_ALLOCATION] = "allocation",
                                        [VXK_FAULT_COPY] = "copy",
                                        [VXK_FAULT_LAUNCH] = "launch"};
    uint64_t *left = &ctx->runtime->steps_to_fault[kind];
    pthread_mutex_lock(&ctx->runtime->lock);
    const bool now = *left && --*left == 0; /* Zero from the start means never. */
    pthread_mutex_unlock(&ctx->runtime->lock);
    if (now)
        return vxki_fail(kind == VXK_FAULT_ALLOCATION ? VXK_ERR_MEMORY : VXK_ERR_DEVICE,
                         "injected %s failure", steps[kind]);
    return VXK_OK;
}

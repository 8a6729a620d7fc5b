#include "lifetime.h"

#include "devices.h"
#include "diagnostics.h"
#include "pool.h"
#include "program.h"
#include "queue.h"
#include "without.h"

#include <stdio.h>
#include <strings.h>

static const char *environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* NULL means no disk cache, which only costs time. */
static char *choose_cache_dir(const char *given)
{
    const char *base = given ? given : getenv("VXK_CACHE_DIR"), *suffix = "";
    if (!base && (base = environment("XDG_CACHE_HOME")) != NULL)
        suffix = "/voxkern";
    if (!base && (base = environment("HOME")) != NULL)
        suffix = "/.cache/voxkern";
    char *path;
    return base && *base && asprintf(&path, "%s%s", base, suffix) >= 0 ? path : NULL;
}

static vxk_status load_options(vxk_context_opts *o, const vxk_context_opts *opts)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(o, sizeof *o, opts));
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "the option reserved is %d; leave it 0", o->reserved);
    const char *strict = environment("VXK_STRICT"), *variant = environment("VXK_VARIANT");
    o->strict = o->strict || (strict && strcmp(strict, "0") != 0);
    if (o->variant == VXK_VARIANT_DEFAULT && variant) {
        const bool gpu = !strcasecmp(variant, "gpu");
        VXKI_REQUIRE(gpu || !strcasecmp(variant, "cpu"), VXK_ERR_ARG,
                     "VXK_VARIANT is '%s'; use gpu or cpu", variant);
        o->variant = gpu ? VXK_VARIANT_GPU : VXK_VARIANT_CPU;
    }
    VXKI_REQUIRE((unsigned)o->variant <= VXK_VARIANT_CPU, VXK_ERR_ARG,
                 "variant is %d, which is not a vxk_kernel_variant", o->variant);
done:
    return st;
}

static bool runs_gpu_variant(const vxki_device *device, int32_t wanted)
{
    if (!device->backend->has_cpu_variant)
        return true;
    if (VXKI_MIN(device->max_group_items, device->max_group_size[0]) < VXKI_GPU_GROUP_ITEMS ||
        device->local_bytes < VXKI_GPU_LOCAL_BYTES)
        return false;
    return wanted == VXK_VARIANT_DEFAULT ? device->info.kind != VXK_DEVICE_CPU
                                         : wanted == VXK_VARIANT_GPU;
}

/* Takes over `queue`, even on failure. */
static vxk_status lane_create(vxki_runtime *runtime, vxki_queue *queue, vxk_context **lane)
{
    *lane = calloc(1, sizeof **lane);
    if (!*lane) {
        runtime->device.backend->close(queue);
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a context");
    }
    (*lane)->runtime = runtime;
    (*lane)->backend = runtime->device.backend;
    (*lane)->queue = queue;
    pthread_mutex_init(&(*lane)->staging_lock, NULL);
    return VXK_OK;
}

static void lane_destroy(vxk_context *lane)
{
    vxki_staging_free(lane);
    lane->backend->close(lane->queue);
    pthread_mutex_destroy(&lane->staging_lock);
    free(lane);
}

/* Takes over `queue`, even on failure. */
static vxk_status context_build(const vxki_device *device, vxki_queue *queue,
                                const vxk_context_opts *o, vxk_context **ctx)
{
    vxki_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) {
        device->backend->close(queue);
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a context");
    }
    runtime->device = *device;
    const vxk_status st = lane_create(runtime, queue, ctx);
    if (st != VXK_OK) {
        free(runtime);
        return st;
    }
    runtime->references = 1;
    runtime->queues[0] = *ctx;
    runtime->strict = o->strict;
    runtime->timed = o->time_kernels;
    runtime->gpu_variant = runs_gpu_variant(device, o->variant);
    runtime->cache_dir = choose_cache_dir(o->cache_dir);
    runtime->pool.budget = o->memory_budget ? o->memory_budget : device->info.memory_bytes;
    pthread_mutex_init(&runtime->lock, NULL);
    pthread_mutex_init(&runtime->build_lock, NULL);
    vxk_log(VXK_LOG_INFO, "opened %s through %s, with %s kernels%s", device->info.name,
            vxk_backend_name(device->backend->id), runtime->gpu_variant ? "GPU" : "CPU",
            runtime->strict ? ", strict" : "");
    vxki_warn_of_tight_memory_limit();
    return VXK_OK;
}

vxk_status vxk_context_create(const vxk_context_opts *opts, vxk_context **ctx)
{
    vxk_status st;
    vxk_context_opts o;
    vxki_device device;
    vxki_queue *queue;
    VXKI_REQUIRE(ctx, VXK_ERR_ARG, "vxk_context_create: ctx is NULL");
    *ctx = NULL;
    VXKI_TRY(load_options(&o, opts));
    VXKI_TRY(vxki_device_choose((vxk_backend)o.backend, o.device, &device));
    VXKI_TRY(device.backend->open(&device, NULL, o.time_kernels, &queue));
    st = context_build(&device, queue, &o, ctx);
done:
    return st;
}

vxk_status vxki_context_adopt(vxk_backend id, void *native, const vxk_context_opts *opts,
                              vxk_context **ctx)
{
    vxk_status st;
    vxk_context_opts o;
    const vxki_backend *backend;
    vxki_device device;
    vxki_queue *queue;
    VXKI_REQUIRE(ctx, VXK_ERR_ARG, "the place for the new context is NULL");
    *ctx = NULL;
    VXKI_TRY(load_options(&o, opts));
    VXKI_TRY(vxki_backend_get(id, &backend));
    VXKI_TRY(vxki_claim_drivers());
    VXKI_TRY(backend->adopt(native, o.time_kernels, &device, &queue));
    st = vxki_hide_features(&device);
    if (st != VXK_OK) {
        backend->close(queue);
        goto done;
    }
    st = context_build(&device, queue, &o, ctx);
done:
    return st;
}

vxk_status vxki_context_queue(vxk_context *ctx, int index, vxk_context **lane)
{
    vxk_status st = VXK_OK;
    vxki_runtime *runtime = ctx->runtime;
    vxki_queue *queue;
    pthread_mutex_lock(&runtime->lock);
    if (!runtime->queues[index]) {
        VXKI_TRY(ctx->backend->open(&runtime->device, ctx->queue, runtime->timed, &queue));
        VXKI_TRY(lane_create(runtime, queue, &runtime->queues[index]));
    }
    *lane = runtime->queues[index];
done:
    pthread_mutex_unlock(&runtime->lock);
    return st;
}

vxk_context *vxk_context_retain(vxk_context *ctx)
{
    if (ctx)
        ctx->runtime->references++;
    return ctx;
}

void vxk_context_release(vxk_context *ctx)
{
    if (!ctx || --ctx->runtime->references > 0 || vxki_forked())
        return;
    vxki_runtime *runtime = ctx->runtime;
    for (int i = 0; i < VXKI_MAX_QUEUES; i++)
        if (runtime->queues[i])
            vxki_wait_all(runtime->queues[i]);
    vxki_timings_clear(runtime);
    vxk_context_trim(ctx);
    vxki_builtin_programs_free(runtime);
    for (int i = VXKI_MAX_QUEUES - 1; i >= 0; i--)
        if (runtime->queues[i])
            lane_destroy(runtime->queues[i]);
    pthread_mutex_destroy(&runtime->lock);
    pthread_mutex_destroy(&runtime->build_lock);
    free(runtime->cache_dir);
    free(runtime);
}

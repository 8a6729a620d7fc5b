#include "lifetime.h"

#include "copies/stages.h"
#include "devices.h"
#include "diagnostics.h"
#include "ordering/family.h"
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

/* From malloc. NULL means no disk cache, which only costs time. */
static char *choose_cache_dir(const char *given)
{
    const char *chosen = given ? given : getenv("VXK_CACHE_DIR");
    if (chosen)
        return *chosen ? strdup(chosen) : NULL;
    const char *caches = environment("XDG_CACHE_HOME"), *home = environment("HOME");
    char *path = NULL;
    int length = -1;
    if (caches)
        length = asprintf(&path, "%s/voxkern", caches);
    else if (home)
        length = asprintf(&path, "%s/.cache/voxkern", home);
    return length < 0 ? NULL : path;
}

/* Fills in from the environment what the options leave open. */
static vxk_status load_options(vxk_context_opts *settled, const vxk_context_opts *opts)
{
    vxk_status st;
    VXKI_TRY(vxki_opts_load(settled, sizeof *settled, opts));
    VXKI_REQUIRE(!settled->reserved, VXK_ERR_ARG, "the option reserved is %d; leave it 0",
                 settled->reserved);
    const char *strict = environment("VXK_STRICT"), *variant = environment("VXK_VARIANT");
    settled->strict = settled->strict || (strict && strcmp(strict, "0") != 0);
    if (settled->variant == VXK_VARIANT_DEFAULT && variant) {
        const bool gpu = !strcasecmp(variant, "gpu");
        VXKI_REQUIRE(gpu || !strcasecmp(variant, "cpu"), VXK_ERR_ARG,
                     "VXK_VARIANT is '%s'; use gpu or cpu", variant);
        settled->variant = gpu ? VXK_VARIANT_GPU : VXK_VARIANT_CPU;
    }
    VXKI_REQUIRE((unsigned)settled->variant <= VXK_VARIANT_CPU, VXK_ERR_ARG,
                 "variant is %d, which is not a vxk_kernel_variant", settled->variant);
done:
    return st;
}

static bool runs_gpu_variant(const vxki_device *device, int32_t wanted)
{
    if (!device->backend->has_cpu_variant)
        return true;
    const int32_t widest_group = VXKI_MIN(device->max_group_items, device->max_group_size[0]);
    if (widest_group < VXKI_GPU_GROUP_ITEMS || device->local_bytes < VXKI_GPU_LOCAL_BYTES)
        return false;
    if (wanted == VXK_VARIANT_DEFAULT)
        return device->info.kind != VXK_DEVICE_CPU;
    return wanted == VXK_VARIANT_GPU;
}

/* Takes over `driver_queue`, even on failure. */
static vxk_status queue_create(vxki_runtime *runtime, vxki_queue *driver_queue, vxk_context **queue)
{
    *queue = calloc(1, sizeof **queue);
    if (!*queue) {
        runtime->device.backend->close(driver_queue);
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a context");
    }
    (*queue)->runtime = runtime;
    (*queue)->backend = runtime->device.backend;
    (*queue)->queue = driver_queue;
    pthread_mutex_init(&(*queue)->staging_lock, NULL);
    pthread_mutex_init(&(*queue)->markers.lock, NULL);
    vxki_renew_markers(*queue);
    return VXK_OK;
}

static void queue_destroy(vxk_context *queue)
{
    vxki_staging_free(queue);
    vxki_markers_free(queue);
    if (queue->side_queue)
        queue->backend->close(queue->side_queue);
    queue->backend->close(queue->queue);
    pthread_mutex_destroy(&queue->markers.lock);
    pthread_mutex_destroy(&queue->staging_lock);
    free(queue);
}

static void runtime_free(vxki_runtime *runtime)
{
    for (int i = VXKI_MAX_QUEUES - 1; i >= 0; i--)
        if (runtime->queues[i])
            queue_destroy(runtime->queues[i]);
    pthread_mutex_destroy(&runtime->lock);
    free(runtime->cache_dir);
    free(runtime);
}

/* Takes over `driver_queue`, even on failure. */
static vxk_status context_build(const vxki_device *device, vxki_queue *driver_queue, bool adopted,
                                const vxk_context_opts *settled, vxk_context **ctx)
{
    vxki_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) {
        device->backend->close(driver_queue);
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a context");
    }
    runtime->device = *device;
    vxk_status st = queue_create(runtime, driver_queue, ctx);
    if (st != VXK_OK) {
        free(runtime);
        return st;
    }
    runtime->references = 1;
    runtime->queues[0] = *ctx;
    runtime->strict = settled->strict;
    runtime->timed = settled->time_kernels;
    runtime->gpu_variant = runs_gpu_variant(device, settled->variant);
    runtime->cache_dir = choose_cache_dir(settled->cache_dir);
    runtime->pool.budget =
        settled->memory_budget ? settled->memory_budget : device->info.memory_bytes;
    vxki_stages_init(&runtime->stages);
    pthread_mutex_init(&runtime->lock, NULL);
    runtime->adopted = adopted;
    (*ctx)->is_exposed = adopted;
    st = vxki_family_join(runtime);
    if (st != VXK_OK) {
        runtime_free(runtime);
        *ctx = NULL;
        return st;
    }
    vxk_log(VXK_LOG_INFO, "opened %s through %s, with %s kernels%s", device->info.name,
            vxk_backend_name(device->backend->id), runtime->gpu_variant ? "GPU" : "CPU",
            runtime->strict ? ", strict" : "");
    vxki_warn_of_tight_memory_limit();
    return VXK_OK;
}

vxk_status vxk_context_create(const vxk_context_opts *opts, vxk_context **ctx)
{
    vxk_status st;
    vxk_context_opts settled;
    vxki_device device;
    vxki_queue *driver_queue;
    VXKI_REQUIRE(ctx, VXK_ERR_ARG, "vxk_context_create: ctx is NULL");
    *ctx = NULL;
    VXKI_TRY(load_options(&settled, opts));
    VXKI_TRY(vxki_device_choose((vxk_backend)settled.backend, settled.device, &device));
    VXKI_TRY(device.backend->open(&device, NULL, settled.time_kernels, &driver_queue));
    st = context_build(&device, driver_queue, false, &settled, ctx);
done:
    return st;
}

vxk_status vxki_context_adopt(vxk_backend id, void *native, const vxk_context_opts *opts,
                              vxk_context **ctx)
{
    vxk_status st;
    vxk_context_opts settled;
    const vxki_backend *backend;
    vxki_device device;
    vxki_queue *driver_queue;
    VXKI_REQUIRE(ctx, VXK_ERR_ARG, "the place for the new context is NULL");
    *ctx = NULL;
    VXKI_TRY(load_options(&settled, opts));
    VXKI_TRY(vxki_backend_get(id, &backend));
    VXKI_TRY(vxki_claim_drivers());
    VXKI_TRY(backend->adopt(native, settled.time_kernels, &device, &driver_queue));
    st = vxki_hide_features(&device);
    if (st != VXK_OK) {
        backend->close(driver_queue);
        goto done;
    }
    st = context_build(&device, driver_queue, true, &settled, ctx);
done:
    return st;
}

vxk_status vxki_context_queue(vxk_context *ctx, int index, vxk_context **queue)
{
    vxk_status st = VXK_OK;
    vxki_runtime *runtime = ctx->runtime;
    vxki_queue *driver_queue;
    pthread_mutex_lock(&runtime->lock);
    if (!runtime->queues[index]) {
        VXKI_TRY(ctx->backend->open(&runtime->device, ctx->queue, runtime->timed, &driver_queue));
        VXKI_TRY(queue_create(runtime, driver_queue, &runtime->queues[index]));
    }
    *queue = runtime->queues[index];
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
    /* A forked child leaves it all: the driver's objects are its parent's. */
    if (!ctx || --ctx->runtime->references > 0 || vxki_forked())
        return;
    vxki_runtime *runtime = ctx->runtime;
    for (int i = 0; i < VXKI_MAX_QUEUES; i++)
        if (runtime->queues[i])
            vxki_wait_all(runtime->queues[i]);
    /* Events, buffers and programs each need a queue to be freed, so the queues go last. */
    vxki_timings_clear(runtime);
    const bool was_last = vxki_family_leave(runtime);
    vxk_context_trim(ctx);
    vxki_stages_free(ctx);
    if (was_last) {
        vxki_builtin_programs_free(runtime);
        vxki_family_free(runtime->family);
    }
    runtime_free(runtime);
}

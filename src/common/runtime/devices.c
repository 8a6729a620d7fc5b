#include "devices.h"

#include "fork.h"
#include "without.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>

enum {
    MAX_DEVICES = 64
};

typedef struct listing {
    vxk_backend id;
    const vxki_backend *backend;
    bool listed;
    int count;
    vxki_device devices[MAX_DEVICES];
    char problem[512];
} listing;

#if VXKI_WITH_CUDA
#define CUDA_BACKEND (&vxki_backend_cuda)
#else
#define CUDA_BACKEND NULL
#endif
#if VXKI_WITH_OPENCL
#define OPENCL_BACKEND (&vxki_backend_opencl)
#else
#define OPENCL_BACKEND NULL
#endif

/* In order of preference, which is also the order of the public indices. */
static listing listings[] = {{.id = VXK_BACKEND_CUDA, .backend = CUDA_BACKEND},
                             {.id = VXK_BACKEND_OPENCL, .backend = OPENCL_BACKEND}};
static pthread_mutex_t listing_lock = PTHREAD_MUTEX_INITIALIZER;

void vxki_devices_rank(vxki_device *devices, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && devices[j].info.kind < devices[j - 1].info.kind; j--) {
            const vxki_device better = devices[j];
            devices[j] = devices[j - 1];
            devices[j - 1] = better;
        }
}

/* A driver is loaded only when its listing is first needed. */
static const listing *listed(size_t which)
{
    listing *l = &listings[which];
    pthread_mutex_lock(&listing_lock);
    if (!l->listed) {
        if (l->backend)
            l->count = l->backend->list(l->devices, MAX_DEVICES, l->problem, sizeof l->problem);
        else
            snprintf(l->problem, sizeof l->problem, "this build of voxkern has no such backend");
        vxki_devices_rank(l->devices, l->count);
        l->listed = true;
    }
    pthread_mutex_unlock(&listing_lock);
    return l;
}

static const vxki_device *device_at(long index)
{
    for (size_t b = 0; b < VXKI_COUNT(listings) && index >= 0; b++) {
        const listing *l = listed(b);
        if (index < l->count)
            return &l->devices[index];
        index -= l->count;
    }
    return NULL;
}

const char *vxk_backend_name(vxk_backend backend)
{
    static const char *const names[] = {"default", "auto", "opencl", "cuda"};
    return (size_t)backend < VXKI_COUNT(names) ? names[backend] : "unknown";
}

vxk_status vxki_backend_get(vxk_backend id, const vxki_backend **backend)
{
    for (size_t b = 0; b < VXKI_COUNT(listings); b++)
        if (listings[b].id == id && listings[b].backend) {
            *backend = listings[b].backend;
            return VXK_OK;
        }
    return vxki_fail(VXK_ERR_UNSUPPORTED, "this build of voxkern has no %s backend",
                     vxk_backend_name(id));
}

const char *vxk_backend_problem(vxk_backend backend)
{
    if (vxki_claim_drivers() != VXK_OK)
        return "the process was forked after a device was used";
    for (size_t b = 0; b < VXKI_COUNT(listings); b++)
        if (listings[b].id == backend)
            return listed(b)->count ? NULL : listings[b].problem;
    return vxk_device_count() ? NULL : "no backend has a device";
}

int32_t vxk_device_count(void)
{
    int32_t count = 0;
    if (vxki_claim_drivers() == VXK_OK)
        for (size_t b = 0; b < VXKI_COUNT(listings); b++)
            count += listed(b)->count;
    return count;
}

vxk_status vxk_device_describe(int32_t index, vxk_device_info *info)
{
    const vxk_status st = vxki_claim_drivers();
    if (st != VXK_OK)
        return st;
    const vxki_device *device = device_at(index);
    if (!device)
        return vxki_fail(VXK_ERR_ARG, "there is no device %d; there are %d, counted from 0", index,
                         vxk_device_count());
    vxki_device shown = *device;
    const vxk_status hidden = vxki_hide_features(&shown);
    return hidden == VXK_OK ? vxki_result_store(info, &shown.info, sizeof shown.info) : hidden;
}

static vxk_status backend_from_environment(vxk_backend *backend)
{
    const char *name = getenv("VXK_BACKEND");
    for (vxk_backend id = VXK_BACKEND_AUTO; id <= VXK_BACKEND_CUDA; id++)
        if (!name || !*name || !strcasecmp(name, vxk_backend_name(id))) {
            *backend = id;
            return VXK_OK;
        }
    return vxki_fail(VXK_ERR_ARG, "VXK_BACKEND is '%s'; use auto, opencl or cuda", name);
}

static bool matches(const vxk_device_info *info, const char *selector)
{
    if (!strcasecmp(selector, "gpu"))
        return info->kind <= VXK_DEVICE_INTEGRATED_GPU;
    if (!strcasecmp(selector, "cpu"))
        return info->kind == VXK_DEVICE_CPU;
    return strcasestr(info->name, selector) || !strcasecmp(info->uuid, selector);
}

static const vxki_device *best_match(vxk_backend backend, const char *selector)
{
    /* Longer numbers are model names, such as 4090. */
    const size_t length = strlen(selector);
    if (length && length <= 2 && strspn(selector, "0123456789") == length) {
        const vxki_device *device = device_at(strtol(selector, NULL, 10));
        const bool allowed =
            device && (backend == VXK_BACKEND_AUTO || device->backend->id == backend);
        return allowed ? device : NULL;
    }
    for (size_t b = 0; b < VXKI_COUNT(listings); b++) {
        if (backend != VXK_BACKEND_AUTO && listings[b].id != backend)
            continue;
        const listing *l = listed(b);
        for (int i = 0; i < l->count; i++)
            if (matches(&l->devices[i].info, selector))
                return &l->devices[i];
    }
    return NULL;
}

static vxk_status fail_with_choices(vxk_backend backend, const char *selector)
{
    vxk_set_error("no device matches backend '%s'", vxk_backend_name(backend));
    if (*selector)
        vxk_set_error("%s and device '%s'", vxk_last_error(), selector);
    vxk_set_error("%s. This machine has:", vxk_last_error());
    int index = 0;
    for (size_t b = 0; b < VXKI_COUNT(listings); b++) {
        const listing *l = listed(b);
        const char *name = vxk_backend_name(l->id);
        for (int i = 0; i < l->count; i++)
            vxk_set_error("%s\n  %d: %s, %s", vxk_last_error(), index++, name,
                          l->devices[i].info.name);
        if (!l->count)
            vxk_set_error("%s\n  no %s device: %s", vxk_last_error(), name, l->problem);
    }
    return VXK_ERR_NO_DEVICE;
}

vxk_status vxki_device_choose(vxk_backend backend, const char *selector, vxki_device *device)
{
    vxk_status st;
    VXKI_REQUIRE((unsigned)backend <= VXK_BACKEND_CUDA, VXK_ERR_ARG,
                 "backend is %d, which is not a vxk_backend", (int)backend);
    VXKI_TRY(vxki_claim_drivers());
    if (backend == VXK_BACKEND_DEFAULT)
        VXKI_TRY(backend_from_environment(&backend));
    if (!selector)
        selector = getenv("VXK_DEVICE");
    if (!selector)
        selector = "";
    const vxki_device *match = best_match(backend, selector);
    if (!match)
        return fail_with_choices(backend, selector);
    *device = *match;
    st = vxki_hide_features(device);
done:
    return st;
}

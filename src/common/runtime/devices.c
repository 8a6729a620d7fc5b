#include "devices.h"

#include "fork.h"
#include "without.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>

enum {
    MAX_DEVICES = 64,     /* For each backend. */
    MOST_INDEX_DIGITS = 2 /* Longer numbers are model names, such as 4090. */
};

/* One backend's devices, best first. */
typedef struct listing {
    vxk_backend id;
    const vxki_backend *backend;
    bool listed;
    int count;
    vxki_device devices[MAX_DEVICES];
    char problem[1024]; /* Why it has no usable device; empty if it has one. */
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

/* An insertion sort, as qsort() need not keep the order of equals. */
void vxki_devices_rank(vxki_device *devices, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && devices[j].info.kind < devices[j - 1].info.kind; j--) {
            const vxki_device better = devices[j];
            devices[j] = devices[j - 1];
            devices[j - 1] = better;
        }
}

static bool is_usable(const vxki_device *device)
{
    return !*device->info.problem;
}

static void fill_listing(listing *list)
{
    if (!list->backend) {
        snprintf(list->problem, sizeof list->problem, "this build of voxkern has no such backend");
        return;
    }
    list->count =
        list->backend->list(list->devices, MAX_DEVICES, list->problem, sizeof list->problem);
    vxki_devices_rank(list->devices, list->count);
    if (list->count) {
        const vxk_device_info best = list->devices[0].info;
        snprintf(list->problem, sizeof list->problem, "%s cannot be used: %s", best.name,
                 best.problem);
    }
    for (int i = 0; i < list->count; i++)
        if (is_usable(&list->devices[i]))
            *list->problem = '\0';
}

/* A driver is loaded only when its listing is first needed. */
static const listing *listed(size_t which)
{
    listing *list = &listings[which];
    pthread_mutex_lock(&listing_lock);
    if (!list->listed)
        fill_listing(list);
    list->listed = true;
    pthread_mutex_unlock(&listing_lock);
    return list;
}

/* Counts `index` down over the devices that are `listed_last`, or over the others. */
static const vxki_device *count_down(long *index, bool listed_last)
{
    for (size_t b = 0; b < VXKI_COUNT(listings); b++) {
        const listing *list = listed(b);
        for (int i = 0; i < list->count; i++)
            if (list->devices[i].listed_last == listed_last && (*index)-- == 0)
                return &list->devices[i];
    }
    return NULL;
}

/* By its public index; NULL if there is none. */
static const vxki_device *device_at(long index)
{
    const vxki_device *device = count_down(&index, false);
    return device ? device : count_down(&index, true);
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
            return *listed(b)->problem ? listings[b].problem : NULL;
    for (size_t b = 0; b < VXKI_COUNT(listings); b++)
        if (!*listed(b)->problem)
            return NULL;
    return "no backend has a usable device";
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

/* The best device of each sort that a request matches; either may be NULL. */
typedef struct match {
    const vxki_device *usable;
    const vxki_device *unusable; /* Only one that would have been preferred. */
} match;

static bool is_index(const char *selector)
{
    const size_t length = strlen(selector);
    return length && length <= MOST_INDEX_DIGITS && strspn(selector, "0123456789") == length;
}

static match match_index(vxk_backend backend, long index)
{
    const vxki_device *device = device_at(index);
    if (!device || (backend != VXK_BACKEND_AUTO && device->backend->id != backend))
        return (match){0};
    return is_usable(device) ? (match){.usable = device} : (match){.unusable = device};
}

static match best_match(vxk_backend backend, const char *selector)
{
    if (is_index(selector))
        return match_index(backend, strtol(selector, NULL, 10));
    match best = {0};
    for (size_t b = 0; b < VXKI_COUNT(listings) && !best.usable; b++) {
        if (backend != VXK_BACKEND_AUTO && listings[b].id != backend)
            continue;
        const listing *list = listed(b);
        for (int i = 0; i < list->count && !best.usable; i++) {
            const vxki_device *device = &list->devices[i];
            if (!matches(&device->info, selector))
                continue;
            if (is_usable(device))
                best.usable = device;
            else if (!best.unusable)
                best.unusable = device;
        }
    }
    return best;
}

/* The same card through another backend is no loss, but a CPU for a GPU is many times slower. */
static void report_passing_over(match best)
{
    const vxk_device_info *passed = &best.unusable->info, *taken = &best.usable->info;
    vxk_log(taken->kind > passed->kind ? VXK_LOG_WARNINGS : VXK_LOG_INFO,
            "working on %s, because %s cannot be used through %s: %s", taken->name, passed->name,
            vxk_backend_name((vxk_backend)passed->backend), passed->problem);
}

static vxk_status fail_with_choices(vxk_backend backend, const char *selector,
                                    const vxki_device *unusable)
{
    const char *wanted = vxk_backend_name(backend);
    if (unusable)
        vxk_set_error("%s cannot be used through %s: %s", unusable->info.name,
                      vxk_backend_name(unusable->backend->id), unusable->info.problem);
    else if (*selector)
        vxk_set_error("no device matches backend '%s' and device '%s'", wanted, selector);
    else
        vxk_set_error("no device matches backend '%s'", wanted);

    vxk_set_error("%s. This machine has:", vxk_last_error());
    for (int index = 0; device_at(index); index++) {
        const vxki_device *device = device_at(index);
        vxk_set_error("%s\n  %d: %s, %s", vxk_last_error(), index,
                      vxk_backend_name(device->backend->id), device->info.name);
        if (device == unusable)
            vxk_set_error("%s (unusable)", vxk_last_error());
        else if (!is_usable(device))
            vxk_set_error("%s (unusable: %s)", vxk_last_error(), device->info.problem);
    }
    for (size_t b = 0; b < VXKI_COUNT(listings); b++)
        if (!listed(b)->count)
            vxk_set_error("%s\n  no %s device: %s", vxk_last_error(),
                          vxk_backend_name(listings[b].id), listings[b].problem);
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
    const match best = best_match(backend, selector);
    if (!best.usable)
        return fail_with_choices(backend, selector, best.unusable);
    if (best.unusable)
        report_passing_over(best);
    *device = *best.usable;
    st = vxki_hide_features(device);
done:
    return st;
}

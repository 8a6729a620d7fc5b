#include "without.h"

#include <strings.h>

enum {
    SMALL_GROUP_ITEMS = 64,        /* As on small mobile GPUs. */
    SMALL_LOCAL_BYTES = 16 << 10,  /* OpenCL 1.0's minimum. */
    SMALL_BUFFER_BYTES = 128 << 20 /* OpenCL 1.2's minimum. */
};

static void hide_doubles(vxki_device *device)
{
    device->info.has_f64 = false;
}

/* The device still offers large groups, but no kernel gets them. */
static void hide_large_kernel_groups(vxki_device *device)
{
    device->kernel_group_items = SMALL_GROUP_ITEMS;
}

static void hide_large_groups(vxki_device *device)
{
    hide_large_kernel_groups(device);
    device->max_group_items = VXKI_MIN(device->max_group_items, SMALL_GROUP_ITEMS);
    for (int axis = 0; axis < 3; axis++)
        device->max_group_size[axis] = VXKI_MIN(device->max_group_size[axis], SMALL_GROUP_ITEMS);
}

static void hide_large_local_memory(vxki_device *device)
{
    device->local_bytes = VXKI_MIN(device->local_bytes, SMALL_LOCAL_BYTES);
}

static void hide_large_buffers(vxki_device *device)
{
    device->info.max_buffer_bytes = VXKI_MIN(device->info.max_buffer_bytes, SMALL_BUFFER_BYTES);
}

static const struct feature {
    const char *name;
    void (*hide)(vxki_device *device);
} FEATURES[] = {{.name = "doubles", .hide = hide_doubles},
                {.name = "large-groups", .hide = hide_large_groups},
                {.name = "large-kernel-groups", .hide = hide_large_kernel_groups},
                {.name = "large-local-memory", .hide = hide_large_local_memory},
                {.name = "large-buffers", .hide = hide_large_buffers}};

/* No feature's name is part of another's. */
static void note_hidden(vxk_device_info *info, const char *name)
{
    const size_t used = strlen(info->without);
    if (!strstr(info->without, name))
        snprintf(info->without + used, sizeof info->without - used, "%s%s", used ? "," : "", name);
}

static vxk_status hide_feature(vxki_device *device, const char *word, size_t length)
{
    for (size_t i = 0; i < VXKI_COUNT(FEATURES); i++)
        if (strlen(FEATURES[i].name) == length && !strncasecmp(FEATURES[i].name, word, length)) {
            FEATURES[i].hide(device);
            note_hidden(&device->info, FEATURES[i].name);
            return VXK_OK;
        }
    vxk_set_error("VXK_WITHOUT has '%.*s'; use any of", (int)length, word);
    for (size_t i = 0; i < VXKI_COUNT(FEATURES); i++)
        vxk_set_error("%s%s %s", vxk_last_error(), i ? "," : "", FEATURES[i].name);
    return VXK_ERR_ARG;
}

vxk_status vxki_hide_features(vxki_device *device)
{
    static const char separators[] = ", ";
    vxk_status st = VXK_OK;
    const char *word = getenv("VXK_WITHOUT");
    while (word && *word) {
        const size_t length = strcspn(word, separators);
        if (length)
            VXKI_TRY(hide_feature(device, word, length));
        word += length;
        word += strspn(word, separators);
    }
    /* Only now are the limits that callers see final. */
    device->info.max_group_items = device->max_group_items;
    device->info.local_bytes = (int32_t)VXKI_MIN(device->local_bytes, INT32_MAX);
done:
    return st;
}

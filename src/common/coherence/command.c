#include "command.h"

/* Visits each distinct storage in order of address, so that two commands cannot deadlock. */
static void each_lock(const vxki_use *uses, size_t count, int (*action)(pthread_mutex_t *))
{
    for (uintptr_t last = 0;;) {
        vxki_storage *next = NULL;
        for (size_t i = 0; i < count; i++) {
            vxki_storage *s = uses[i].image->storage;
            if ((uintptr_t)s > last && (!next || (uintptr_t)s < (uintptr_t)next))
                next = s;
        }
        if (!next)
            return;
        action(&next->lock);
        last = (uintptr_t)next;
    }
}

static vxk_status check_overlaps(const char *label, const vxki_use *uses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (((uses[i].access | uses[j].access) & VXK_WRITE) &&
                vxki_images_overlap(uses[i].image, uses[j].image) &&
                !vxki_same_pixels(uses[i].image, uses[j].image))
                return vxki_fail(VXK_ERR_ARG,
                                 "%s: an output overlaps another argument in part; copy one first",
                                 label);
    return VXK_OK;
}

static vxk_status prepare(vxk_context *ctx, vxki_use *uses, size_t which)
{
    vxki_use *use = &uses[which];
    vxki_storage *s = use->image->storage;
    size_t writes = use->access & VXK_WRITE ? 1 : 0;
    for (size_t i = 0; i < which && writes; i++)
        writes += uses[i].image->storage == s && (uses[i].access & VXK_WRITE);
    const vxk_status st = vxki_storage_prepare(s, ctx, &use->image->box, use->access, &use->copy);
    return st == VXK_OK && writes > 1 ? vxki_region_reserve(&s->unwritten, writes) : st;
}

vxk_status vxki_command_begin(const char *label, vxk_context *ctx, vxki_use *uses, size_t count)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check(label, ctx));
    VXKI_TRY(check_overlaps(label, uses, count));
    each_lock(uses, count, pthread_mutex_lock);
    for (size_t i = 0; i < count && st == VXK_OK; i++) /* A refusal must cost no transfer. */
        st = vxki_storage_check(uses[i].image->storage, &uses[i].image->box, uses[i].access);
    for (size_t i = 0; i < count && st == VXK_OK; i++)
        st = prepare(ctx, uses, i);
    if (st != VXK_OK)
        each_lock(uses, count, pthread_mutex_unlock);
done:
    return st;
}

vxk_status vxki_command_end(vxki_use *uses, size_t count, vxk_status st)
{
    for (size_t i = 0; i < count && st == VXK_OK; i++)
        vxki_storage_commit(uses[i].image->storage, uses[i].copy, &uses[i].image->box,
                            uses[i].access);
    each_lock(uses, count, pthread_mutex_unlock);
    return st;
}

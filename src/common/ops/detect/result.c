/* The memory of a detection's result. The system clears fresh pages more slowly than a GPU finds
 * their peaks, so one large result is kept when it is released, for the next frame's. */
#include "common/runtime/memory.h"
#include "merge.h"

static const size_t FEWEST_KEPT = (4 << 20) / sizeof(vxk_peak); /* malloc() reuses less itself. */
static const size_t MOST_KEPT = (64 << 20) / sizeof(vxk_peak);

static _Atomic(vxki_peaks *) spare;

static bool may_be_kept(size_t room)
{
    return room >= FEWEST_KEPT && room <= MOST_KEPT;
}

static void destroy(vxki_peaks *whole)
{
    if (whole)
        free(whole->published.peaks);
    free(whole);
}

/* NULL unless it holds `count` peaks, and would not be mostly empty. */
static vxki_peaks *take_spare(size_t count)
{
    vxki_peaks *whole = may_be_kept(count) ? atomic_exchange(&spare, NULL) : NULL;
    if (!whole || whole->room < count || whole->room > 2 * count) {
        destroy(whole);
        return NULL;
    }
    *whole = (vxki_peaks){.published.peaks = whole->published.peaks, .room = whole->room};
    return whole;
}

vxk_status vxki_peaks_create(size_t count, vxk_peaks **peaks)
{
    vxk_status st = VXK_OK;
    void *memory = NULL;
    vxki_peaks *whole = take_spare(count);
    if (!whole) {
        /* The next frame may have a few more. Pages that are never touched cost nothing. */
        const size_t room = may_be_kept(count) ? count + count / 16 : VXKI_MAX(count, 1);
        VXKI_TRY(vxki_host_alloc(room * sizeof(vxk_peak), &memory));
        VXKI_NEW(whole, 1);
        *whole = (vxki_peaks){.published.peaks = memory, .room = room};
    }
    *peaks = &whole->published;
    return VXK_OK;
done:
    free(memory);
    return st;
}

double vxk_peaks_range_support(const vxk_peaks *peaks)
{
    return peaks ? ((const vxki_peaks *)peaks)->range_support : 0;
}

void vxk_peaks_release(vxk_peaks *peaks)
{
    vxki_peaks *whole = (vxki_peaks *)peaks;
    destroy(whole && may_be_kept(whole->room) ? atomic_exchange(&spare, whole) : whole);
}

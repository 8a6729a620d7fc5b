#include "memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    PAGE = 4096, /* Drivers work in place only on memory that starts on one. */
    HUGE_PAGE = 2 << 20,
    COMPILER_BYTES = 300 << 20 /* PoCL takes about 250 MiB of addresses for its first kernel. */
};

vxk_status vxki_host_alloc(size_t bytes, void **memory)
{
    /* Below two huge pages, their alignment would waste more than half. */
    const bool huge = bytes >= 2 * (size_t)HUGE_PAGE;
    if (posix_memalign(memory, huge ? HUGE_PAGE : PAGE, bytes)) {
        *memory = NULL;
        return vxki_fail_host_memory(bytes);
    }
#ifdef MADV_HUGEPAGE
    if (huge) /* Steps along z would otherwise miss the TLB at every voxel. */
        madvise(*memory, bytes, MADV_HUGEPAGE);
#endif
    return VXK_OK;
}

vxki_phrase vxki_bytes_phrase(uint64_t bytes)
{
    const uint64_t mebibyte = 1 << 20, gibibyte = 1 << 30;
    vxki_phrase phrase;
    if (bytes < mebibyte)
        snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 " bytes", bytes);
    else if (bytes < gibibyte)
        snprintf(phrase.text, sizeof phrase.text, "%.1f MiB", (double)bytes / (double)mebibyte);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.2f GiB", (double)bytes / (double)gibibyte);
    return phrase;
}

bool vxki_memory_is_limited(vxki_phrase *phrase)
{
    struct rlimit addresses, data;
    if (getrlimit(RLIMIT_AS, &addresses) || getrlimit(RLIMIT_DATA, &data))
        return false;
    const rlim_t tightest = VXKI_MIN(addresses.rlim_cur, data.rlim_cur);
    if (tightest == RLIM_INFINITY)
        return false;
    snprintf(phrase->text, sizeof phrase->text,
             "this process's memory is limited to %.24s (ulimit -%c)",
             vxki_bytes_phrase(tightest).text, tightest == addresses.rlim_cur ? 'v' : 'd');
    return true;
}

void vxki_warn_of_tight_memory_limit(void)
{
    vxki_phrase limit;
    if (!vxki_memory_is_limited(&limit))
        return;
    /* What is left under the limit shows only by asking for it. No page is touched. */
    void *room = mmap(NULL, COMPILER_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room != MAP_FAILED)
        munmap(room, COMPILER_BYTES);
    else
        vxk_log(VXK_LOG_WARNINGS,
                "%s, which leaves the driver's compiler less than %d MiB; if it aborts, raise the "
                "limit",
                limit.text, COMPILER_BYTES >> 20);
}

void vxki_blame_memory_limit(void)
{
    vxki_phrase limit;
    if (vxki_memory_is_limited(&limit))
        vxk_set_error("%s, probably because %s", vxk_last_error(), limit.text);
}

void vxki_advise_on_memory(void)
{
    vxk_set_error("%s. Allow more memory, crop the image, or work in smaller blocks: --memory in "
                  "the commands that have it, memory= in Python",
                  vxk_last_error());
}

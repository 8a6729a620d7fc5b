#include "copiers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    MOST_THREADS = 11, /* With the caller, enough to fill PCIe 5 and to fault fresh pages. */
    CACHE_LINE = 64,
    PREFETCH_BYTES = 16 * CACHE_LINE,
    STAGE_CHUNK = 512 << 10,  /* Small, so that many threads fill the first stage. */
    HUGE_PAGE = 2 << 20,      /* The chunk of memory that may be fresh. */
    LEAST_THREADED = 16 << 20 /* Below this, starting threads costs about what they save. */
};

struct vxki_copiers {
    pthread_t threads[MOST_THREADS];
    int thread_count;

    pthread_mutex_t lock; /* Guards what follows. */
    pthread_cond_t has_work, move_ended;
    vxki_host_move *unclaimed; /* The moves that have bytes left to claim, oldest first. */
    bool closing;
};

static char *box_address(const vxki_host_move *move, size_t byte)
{
    const size_t row = byte / move->extent[0];
    return (char *)move->box.host + row / move->extent[1] * move->box.slice_pitch +
           row % move->extent[1] * move->box.row_pitch + byte % move->extent[0];
}

/* Writes past the caches, from which a device reads more slowly than from memory. */
static void copy_uncached(char *to, const char *from, size_t bytes)
{
    size_t done = 0;
#ifdef __SSE2__
    done = VXKI_MIN(bytes, -(uintptr_t)to % CACHE_LINE);
    memcpy(to, from, done);
    for (; bytes - done >= CACHE_LINE; done += CACHE_LINE) {
        __builtin_prefetch(from + VXKI_MIN(done + PREFETCH_BYTES, bytes));
        for (size_t at = done; at < done + CACHE_LINE; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
    }
#endif
    memcpy(to + done, from + done, bytes - done);
}

/* A lock does not order such writes. */
static void end_uncached_copies(void)
{
#ifdef __SSE2__
    _mm_sfence();
#endif
}

/* `start` is counted from the move's first byte. */
static void move_bytes(const vxki_host_move *move, size_t start, size_t count)
{
    for (size_t at = start, end = start + count; at < end;) {
        const size_t byte = move->first + at;
        const size_t length = VXKI_MIN(end - at, move->extent[0] - byte % move->extent[0]);
        char *in_box = box_address(move, byte), *in_dense = move->dense + at;
        if (move->direction == VXKI_DENSE_TO_BOX)
            memmove(in_box, in_dense, length);
        else if (move->direction == VXKI_BOX_TO_STAGE && length >= PREFETCH_BYTES)
            copy_uncached(in_dense, in_box, length);
        else
            memmove(in_dense, in_box, length);
        at += length;
    }
    end_uncached_copies();
}

static size_t next_chunk_bytes(const vxki_host_move *move)
{
    const size_t start = move->claimed, left = move->bytes - start;
    if (move->direction == VXKI_BOX_TO_STAGE)
        return VXKI_MIN(left, STAGE_CHUNK);
    const char *to = move->direction == VXKI_DENSE_TO_BOX ? box_address(move, move->first + start)
                                                          : move->dense + start;
    return VXKI_MIN(left, vxki_bytes_to_boundary(to, HUGE_PAGE));
}

/* Needs the lock, and gives it up meanwhile. */
static void move_next_chunk(vxki_copiers *copiers, vxki_host_move *move)
{
    const size_t start = move->claimed, count = next_chunk_bytes(move);
    move->claimed += count;
    if (move->claimed == move->bytes) {
        vxki_host_move **link = &copiers->unclaimed;
        while (*link != move)
            link = &(*link)->next;
        *link = move->next;
    }
    if (copiers->unclaimed) /* Each wakes the next, which spares the thread that feeds the bus. */
        pthread_cond_signal(&copiers->has_work);

    pthread_mutex_unlock(&copiers->lock);
    move_bytes(move, start, count);
    pthread_mutex_lock(&copiers->lock);
    move->moved += count;
    if (move->moved == move->bytes)
        pthread_cond_broadcast(&copiers->move_ended);
}

static void *take_chunks(void *argument)
{
    vxki_copiers *copiers = argument;
    pthread_mutex_lock(&copiers->lock);
    while (!copiers->closing) {
        if (copiers->unclaimed)
            move_next_chunk(copiers, copiers->unclaimed);
        else
            pthread_cond_wait(&copiers->has_work, &copiers->lock);
    }
    pthread_mutex_unlock(&copiers->lock);
    return NULL;
}

/* The caller keeps one processor. */
static int useful_threads(void)
{
    cpu_set_t allowed;
    /* This fails only where there are more processors than a set holds. */
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        return MOST_THREADS;
    return VXKI_MIN(CPU_COUNT(&allowed) - 1, MOST_THREADS);
}

vxki_copiers *vxki_copiers_create(void)
{
    vxki_copiers *copiers = calloc(1, sizeof *copiers);
    if (!copiers)
        return NULL;
    pthread_mutex_init(&copiers->lock, NULL);
    pthread_cond_init(&copiers->has_work, NULL);
    pthread_cond_init(&copiers->move_ended, NULL);

    /* Threads inherit the mask. A fault, as in a mapped file that was cut short, cannot be put off,
     * and must still reach the program's handler. */
    sigset_t blocked, callers;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &callers);
    const int wanted = useful_threads();
    while (copiers->thread_count < wanted &&
           !pthread_create(&copiers->threads[copiers->thread_count], NULL, take_chunks, copiers))
        pthread_setname_np(copiers->threads[copiers->thread_count++], "voxkern copier");
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return copiers;
}

void vxki_copiers_destroy(vxki_copiers *copiers)
{
    if (!copiers)
        return;
    pthread_mutex_lock(&copiers->lock);
    copiers->closing = true;
    pthread_cond_broadcast(&copiers->has_work);
    pthread_mutex_unlock(&copiers->lock);
    for (int i = 0; i < copiers->thread_count; i++)
        pthread_join(copiers->threads[i], NULL);
    pthread_cond_destroy(&copiers->move_ended);
    pthread_cond_destroy(&copiers->has_work);
    pthread_mutex_destroy(&copiers->lock);
    free(copiers);
}

void vxki_copiers_start(vxki_copiers *copiers, vxki_host_move *move)
{
    pthread_mutex_lock(&copiers->lock);
    move->next = NULL;
    move->claimed = move->moved = 0;
    vxki_host_move **link = &copiers->unclaimed;
    while (*link)
        link = &(*link)->next;
    *link = move;
    pthread_mutex_unlock(&copiers->lock);
    pthread_cond_signal(&copiers->has_work);
}

void vxki_copiers_finish(vxki_copiers *copiers, vxki_host_move *move)
{
    pthread_mutex_lock(&copiers->lock);
    while (move->claimed < move->bytes)
        move_next_chunk(copiers, move);
    while (move->moved < move->bytes)
        pthread_cond_wait(&copiers->move_ended, &copiers->lock);
    pthread_mutex_unlock(&copiers->lock);
}

static bool sides_overlap(const vxki_host_move *move)
{
    const uintptr_t box_start = (uintptr_t)box_address(move, move->first);
    const uintptr_t box_last = (uintptr_t)box_address(move, move->first + move->bytes - 1);
    const uintptr_t dense = (uintptr_t)move->dense;
    return dense <= box_last && box_start < dense + move->bytes;
}

void vxki_move_on_host(vxki_host_move move)
{
    const bool threaded = move.bytes >= LEAST_THREADED && !sides_overlap(&move);
    vxki_copiers *copiers = threaded ? vxki_copiers_create() : NULL;
    if (!copiers) {
        move_bytes(&move, 0, move.bytes);
        return;
    }
    vxki_copiers_start(copiers, &move);
    vxki_copiers_finish(copiers, &move);
    vxki_copiers_destroy(copiers);
}

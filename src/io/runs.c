#include "runs.h"

#include <errno.h>
#include <linux/magic.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "parallel.h"

enum {
    TURN_BYTES = 1 << 20,
    /* A mapping writes at half the speed of a call, so it takes this many threads to gain. */
    FEWEST_MAPPING_WORKERS = 4,
    MOST_MAPPING_WORKERS = 8, /* More only contend for the file's pages. */
    FEWEST_MAPPED_BYTES = 32 << 10
};

typedef struct transfer {
    int fd;
    vxki_runs runs;
    char *data;
    vxk_status (*move)(const struct transfer *, char *data, size_t bytes, int64_t offset);
    char *mapping; /* Of the file, from `mapped_offset`. */
    int64_t mapped_offset;
} transfer;

vxki_runs vxki_runs_of_box(int64_t offset, size_t element, const int64_t full[3],
                           const int64_t start[3], const int64_t size[3])
{
    const int64_t pixel = (int64_t)element, row = full[0] * pixel, slice = full[1] * row;
    vxki_runs runs = {.offset = offset + start[0] * pixel + start[1] * row + start[2] * slice,
                      .bytes = size[0] * pixel,
                      .count = {size[1], size[2]},
                      .step = {row, slice}};
    for (int a = 0; a < 2 && runs.bytes == runs.step[a]; a++) {
        runs.bytes *= runs.count[a];
        runs.count[a] = 1;
    }
    return runs;
}

static int64_t total_bytes(const vxki_runs *runs)
{
    return runs->bytes * runs->count[0] * runs->count[1];
}

static int64_t offset_of_run(const vxki_runs *runs, int64_t run)
{
    return runs->offset + run % runs->count[0] * runs->step[0] +
           run / runs->count[0] * runs->step[1];
}

static vxk_status read_bytes(const transfer *t, char *data, size_t bytes, int64_t offset)
{
    for (size_t at = 0; at < bytes;) {
        const ssize_t moved = pread(t->fd, data + at, bytes - at, offset + (int64_t)at);
        if (moved == 0)
            return vxki_fail(VXK_ERR_FORMAT, "the file is truncated");
        if (moved < 0 && errno != EINTR)
            return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
        at += (size_t)VXKI_MAX(moved, 0);
    }
    return VXK_OK;
}

static vxk_status write_bytes(const transfer *t, char *data, size_t bytes, int64_t offset)
{
    for (size_t at = 0; at < bytes;) {
        const ssize_t moved = pwrite(t->fd, data + at, bytes - at, offset + (int64_t)at);
        if (moved < 0 && errno != EINTR)
            return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
        at += (size_t)VXKI_MAX(moved, 0);
    }
    return VXK_OK;
}

/* The pages are asked for first, since a copy to a full file system would raise SIGBUS. */
static vxk_status write_mapped(const transfer *t, char *data, size_t bytes, int64_t offset)
{
    char *to = t->mapping + (offset - t->mapped_offset);
    const size_t into_page = (uintptr_t)to % (size_t)getpagesize();
    if (madvise(to - into_page, into_page + bytes, MADV_POPULATE_WRITE))
        return write_bytes(t, data, bytes, offset);
    memcpy(to, data, bytes);
    /* The file keeps the pages. Unmapping them all at the end would take one thread long. */
    madvise(to - into_page, into_page + bytes, MADV_DONTNEED);
    return VXK_OK;
}

static vxk_status take_turn(void *user, int64_t turn, int worker)
{
    (void)worker;
    vxk_status st = VXK_OK;
    const transfer *t = user;
    const vxki_runs *runs = &t->runs;
    const int64_t end = VXKI_MIN((turn + 1) * TURN_BYTES, total_bytes(runs));
    for (int64_t at = turn * TURN_BYTES, bytes; st == VXK_OK && at < end; at += bytes) {
        const int64_t into_run = at % runs->bytes;
        bytes = VXKI_MIN(runs->bytes - into_run, end - at);
        st = t->move(t, t->data + at, (size_t)bytes,
                     offset_of_run(runs, at / runs->bytes) + into_run);
    }
    return st;
}

vxk_status vxki_read_runs(int fd, const vxki_runs *runs, void *data)
{
    transfer t = {.fd = fd, .runs = *runs, .data = data, .move = read_bytes};
    const int64_t turns = vxki_ceil_div(total_bytes(runs), TURN_BYTES);
    return vxki_parallel_for(turns, vxki_worker_count(turns, 0), take_turn, &t);
}

/* Maps the file up to `end`, if it is in memory. Linux lets one write at a time into a file, which
 * is slower than such storage; but any number of threads may fill a mapping. */
static char *map_if_in_memory(int fd, int64_t from, int64_t end)
{
    struct statfs system;
    struct stat file;
    if (fstatfs(fd, &system) || system.f_type != TMPFS_MAGIC || fstat(fd, &file) ||
        (file.st_size < end && ftruncate(fd, end)))
        return NULL;
    void *mapping = mmap(NULL, (size_t)(end - from), PROT_READ | PROT_WRITE, MAP_SHARED, fd, from);
    return mapping == MAP_FAILED ? NULL : mapping;
}

vxk_status vxki_write_runs(int fd, const vxki_runs *runs, const void *data)
{
    transfer t = {.fd = fd,
                  .runs = *runs,
                  .data = (char *)data,
                  .mapped_offset = runs->offset - runs->offset % getpagesize()};
    const int64_t end = offset_of_run(runs, runs->count[0] * runs->count[1] - 1) + runs->bytes;
    const int64_t turns = vxki_ceil_div(total_bytes(runs), TURN_BYTES);
    const int workers = vxki_worker_count(turns, 0);
    if (workers >= FEWEST_MAPPING_WORKERS && runs->bytes >= FEWEST_MAPPED_BYTES)
        t.mapping = map_if_in_memory(fd, t.mapped_offset, end);
    t.move = t.mapping ? write_mapped : write_bytes;
    const vxk_status st = vxki_parallel_for(
        turns, t.mapping ? VXKI_MIN(workers, MOST_MAPPING_WORKERS) : 1, take_turn, &t);
    if (t.mapping)
        munmap(t.mapping, (size_t)(end - t.mapped_offset));
    return st;
}

/* write() holds a file's lock while it finds pages and copies into them, which limits a file in
 * memory to about 2 GB/s. Threads that fill a mapping of it do not wait for each other. */
#include "memory_file.h"

#include "parallel.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 1 << 20,
    FEWEST_WORKERS = 4, /* A mapping takes about twice the work of write(). */
    POPULATE_WRITE = 23 /* Linux 5.14's MADV_POPULATE_WRITE, which older headers lack. */
};

typedef struct block {
    char *mapping;
    size_t lead, length; /* Of the mapping, which starts on a page, `lead` before the data. */
    const char *data;
} block;

static vxk_status fill_piece(void *user, int64_t index, int worker)
{
    (void)worker;
    const block *b = user;
    const size_t start = (size_t)index * PIECE_BYTES,
                 end = VXKI_MIN(start + PIECE_BYTES, b->length);
    const size_t first = VXKI_MAX(start, b->lead);
    /* If the storage is full this fails, where a plain store would end the process. */
    if (madvise(b->mapping + start, end - start, POPULATE_WRITE))
        return vxki_fail(VXK_ERR_IO, "the pages of a file cannot be had in advance");
    memcpy(b->mapping + first, b->data + (first - b->lead), end - first);
    return VXK_OK;
}

bool vxki_append_in_parallel(FILE *file, const void *data, size_t bytes)
{
    if (bytes < (size_t)FEWEST_WORKERS * PIECE_BYTES)
        return false;
    const int fd = fileno(file), workers = vxki_worker_count((int64_t)(bytes / PIECE_BYTES), 1);
    struct statfs storage;
    struct stat status;
    if (workers < FEWEST_WORKERS || fstatfs(fd, &storage) || storage.f_type != TMPFS_MAGIC ||
        fflush(file) || ferror(file) || fstat(fd, &status) || ftello(file) != status.st_size ||
        ftruncate(fd, status.st_size + (off_t)bytes))
        return false;

    block b = {.lead = (size_t)(status.st_size % sysconf(_SC_PAGESIZE)), .data = data};
    b.length = b.lead + bytes;
    b.mapping = mmap(NULL, b.length, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                     status.st_size - (off_t)b.lead);
    if (b.mapping == MAP_FAILED)
        return false;
    const vxk_status st =
        vxki_parallel_for(vxki_ceil_div((int64_t)b.length, PIECE_BYTES), workers, fill_piece, &b);
    munmap(b.mapping, b.length);
    return st == VXK_OK && !fseeko(file, 0, SEEK_END);
}

/* Compiled programs on disk. Every failure is a miss: the cache only saves time. */
#ifndef VXKI_DISK_CACHE_H
#define VXKI_DISK_CACHE_H

#include "common/runtime/backend.h"

/* A file's name is its key in hexadecimal, and one of these. More letters follow in a draft's. */
#define VXKI_CACHE_ENTRY_ENDING ".bin"
#define VXKI_CACHE_DRAFT_ENDING ".draft-"

enum {
    VXKI_CACHE_BYTES = 256 << 20 /* Over a thousand kernels; one job uses a few dozen. */
};

typedef struct vxki_digest {
    uint64_t words[2];
} vxki_digest;

/* Folds more bytes into a digest that started as zero. Guards against accidents, not attacks. */
void vxki_digest_add(vxki_digest *digest, const void *data, size_t size);

/* Empty on a miss. */
vxki_bytes vxki_cache_load(const char *folder, vxki_digest key);

/* Also trims the cache to VXKI_CACHE_BYTES. */
void vxki_cache_store(const char *folder, vxki_digest key, vxki_bytes binary);

/* Makes the folder if need be. For a caller to whom a failure matters. */
vxk_status vxki_cache_check_writable(const char *folder);

/* Deletes the entries that have gone unused the longest, until the rest fit `most_bytes`. */
void vxki_cache_trim(const char *path, uint64_t most_bytes);

#endif

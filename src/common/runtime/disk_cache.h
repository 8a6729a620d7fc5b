/* Compiled programs on disk. Every failure is a miss: the cache only saves time. */
#ifndef VXKI_DISK_CACHE_H
#define VXKI_DISK_CACHE_H

#include "backend.h"

typedef struct vxki_digest {
    uint64_t words[2];
} vxki_digest;

/* Folds more bytes into a digest that started as zero. Guards against accidents, not attacks. */
void vxki_digest_add(vxki_digest *digest, const void *data, size_t size);

/* Empty on a miss. */
vxki_bytes vxki_cache_load(const char *folder, vxki_digest key);

void vxki_cache_store(const char *folder, vxki_digest key, vxki_bytes binary);

#endif

/* Eviction from the kernel cache. */
#include "common/runtime/cache/disk_cache.h"
#include "support/machine.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MEBIBYTE = 1 << 20,
    DAY = 24 * 60 * 60
};

static const char *entry_path(int key, const char *ending)
{
    char name[64];
    snprintf(name, sizeof name, "%032x%s", key, ending);
    return test_path(name);
}

static vxki_digest key_of(int key)
{
    return (vxki_digest){{0, (uint64_t)key}};
}

static void make_old(const char *path, int days)
{
    const struct timespec then = {.tv_sec = time(NULL) - (time_t)days * DAY};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

/* The file is sparse, so it takes no room. */
static const char *plant(const char *path, off_t bytes, int days_old)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert(file >= 0 && !ftruncate(file, bytes) && !close(file));
    make_old(path, days_old);
    return path;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static char binary[] = "a compiled kernel";

static void store(const char *folder, int key)
{
    vxki_cache_store(folder, key_of(key), (vxki_bytes){binary, sizeof binary});
}

START_TEST(storing_evicts_what_has_gone_unused_the_longest)
{
    const char *folder = test_path(".");
    store(folder, 1);
    make_old(entry_path(1, ".bin"), 100);
    for (int days = 10; days < 14; days++)
        plant(entry_path(days, ".bin"), (off_t)100 * MEBIBYTE, days);
    free(vxki_cache_load(folder, key_of(1)).data);

    store(folder, 2);
    ck_assert(exists(entry_path(1, ".bin")) && exists(entry_path(2, ".bin")));
    ck_assert(exists(entry_path(10, ".bin")) && exists(entry_path(11, ".bin")));
    ck_assert(!exists(entry_path(12, ".bin")) && !exists(entry_path(13, ".bin")));
}
END_TEST

START_TEST(only_entries_and_abandoned_drafts_are_deleted)
{
    const char *kept[] = {
        plant(test_path("scan.bin"), MEBIBYTE, 9), plant(entry_path(1, ".backup"), MEBIBYTE, 9),
        plant(entry_path(1, ".bin.gz"), MEBIBYTE, 9), plant(entry_path(1, "0.bin"), MEBIBYTE, 9),
        plant(entry_path(1, ".draft-recent"), MEBIBYTE, 0)};
    const char *abandoned = plant(entry_path(1, ".draft-a1B2c3"), MEBIBYTE, 1);
    const char *entry = plant(entry_path(1, ".bin"), 0, 0);
    vxki_cache_trim(test_path("."), 0);
    for (size_t i = 0; i < VXKI_COUNT(kept); i++)
        ck_assert_msg(exists(kept[i]), "%s was deleted", kept[i]);
    ck_assert(!exists(abandoned) && !exists(entry));
}
END_TEST

/* The cache keeps no state in memory, so threads race just as processes do. Returns NULL unless
 * an entry came back wrong. */
static void *store_trim_and_load(void *folder)
{
    bool wrong = false;
    for (int i = 0; i < 200; i++) {
        store(folder, i % 5);
        vxki_cache_trim(folder, 8192);
        const vxki_bytes got = vxki_cache_load(folder, key_of((i + 4) % 5));
        if (got.data && (got.size != sizeof binary || memcmp(got.data, binary, got.size) != 0))
            wrong = true;
        free(got.data);
    }
    return wrong ? folder : NULL;
}

START_TEST(users_that_race_get_a_whole_entry_or_none)
{
    const char *folder = test_path(".");
    pthread_t threads[3];
    for (size_t t = 0; t < VXKI_COUNT(threads); t++)
        ck_assert_int_eq(pthread_create(&threads[t], NULL, store_trim_and_load, (void *)folder), 0);
    for (size_t t = 0; t < VXKI_COUNT(threads); t++) {
        void *failure;
        pthread_join(threads[t], &failure);
        ck_assert_ptr_null(failure);
    }
    int entries = 0;
    for (int key = 0; key < 5; key++)
        entries += exists(entry_path(key, ".bin"));
    ck_assert_int_le(entries, 2);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, storing_evicts_what_has_gone_unused_the_longest);
    tcase_add_test(tc, only_entries_and_abandoned_drafts_are_deleted);
    tcase_add_test(tc, users_that_race_get_a_whole_entry_or_none);
}

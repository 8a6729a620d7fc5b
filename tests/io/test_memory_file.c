/* Large blocks in memory-backed storage, which several threads write. */
#include "io/memory_file.h"
#include "support/harness.h"

#include <sys/mman.h>

enum {
    BLOCK_BYTES = (5 << 20) + 123,
    HEADER_BYTES = 7,
    TOTAL_BYTES = 2 * (HEADER_BYTES + BLOCK_BYTES)
};

START_TEST(blocks_and_small_writes_follow_each_other)
{
    setenv("VXK_IO_THREADS", "4", 1);
    char *data = test_alloc(TOTAL_BYTES, 1), *back = test_alloc(TOTAL_BYTES + 1, 1);
    for (int i = 0; i < TOTAL_BYTES; i++)
        data[i] = (char)(i % 127);
    FILE *file = fdopen(memfd_create("test", 0), "w+b");
    ck_assert(file);
    for (const char *at = data; at < data + TOTAL_BYTES; at += HEADER_BYTES + BLOCK_BYTES) {
        ck_assert(!vxki_append_in_parallel(file, at, HEADER_BYTES));
        ck_assert(fwrite(at, 1, HEADER_BYTES, file) == HEADER_BYTES);
        if (!vxki_append_in_parallel(file, at + HEADER_BYTES, BLOCK_BYTES)) {
            ck_assert_msg(strstr(vxk_last_error(), "in advance"),
                          "only a kernel before 5.14 may decline");
            ck_assert(fwrite(at + HEADER_BYTES, 1, BLOCK_BYTES, file) == BLOCK_BYTES);
        }
    }
    ck_assert(!fseek(file, 0, SEEK_SET));
    ck_assert(fread(back, 1, TOTAL_BYTES + 1, file) == TOTAL_BYTES);
    ck_assert(!memcmp(data, back, TOTAL_BYTES));
    fclose(file);
    free(back);
    free(data);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, blocks_and_small_writes_follow_each_other);
}

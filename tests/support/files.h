/* Files, warnings and locales, for tests of reading and writing. */
#ifndef VOXKERN_TEST_FILES_H
#define VOXKERN_TEST_FILES_H

#include "harness.h"

/* Each makes the file test_path(name), and returns that path. */
const char *test_save(const char *name, const void *data, size_t bytes);
const char *test_save_text(const char *name, const char *text);
const char *test_save_parts(const char *name, const void *head, size_t head_bytes, const void *body,
                            size_t body_bytes);

/* The file with a NUL after it, for the caller to free. `bytes` may be NULL. */
char *test_load(const char *path, size_t *bytes);

/* How many files are in this test's folder, hidden ones too. */
int test_count_files(void);

/* The warnings logged since the previous call, which also starts the collecting. */
const char *test_take_warnings(void);

#define assert_warned(words) ck_assert_ptr_nonnull(strstr(test_take_warnings(), words))
#define assert_no_warning() ck_assert_str_eq(test_take_warnings(), "")

/* Puts the process in a locale whose decimal mark is a comma. */
void test_use_decimal_comma(void);

/* Every element of the two matrices is within `tolerance`. */
#define test_assert_transform(got, want, tolerance)                                                \
    test_compare_transforms(__FILE__, __LINE__, got, want, tolerance)

void test_compare_transforms(const char *file, int line, vxk_transform got, vxk_transform want,
                             double tolerance);

#endif

/* Runs one test program, and gives each test a folder of its own. */
#include "harness.h"

#include <ftw.h>
#include <limits.h>
#include <unistd.h>

enum {
    SKIPPED = 77, /* The exit status that CTest is told means so. */
    TIMEOUT_SECONDS = 600,
    MOST_PATHS = 4096,
    MOST_OPEN_FOLDERS = 16
};

static char root[PATH_MAX];

const char *test_path(const char *name)
{
    static char *folder, *paths[MOST_PATHS]; /* Kept reachable, for the leak checker. */
    static size_t count;
    if (!folder)
        ck_assert(asprintf(&folder, "%s/XXXXXX", root) > 0 && mkdtemp(folder));
    ck_assert(count < MOST_PATHS && asprintf(&paths[count], "%s/%s", folder, name) > 0);
    return paths[count++];
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

int main(int argc, char **argv)
{
    (void)argc;
    const char *temporary = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/voxkern-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(root)) {
        perror(root);
        return EXIT_FAILURE;
    }
    setenv("POCL_SIGFPE_HANDLER", "0", 0); /* PoCL's handler would hide a division by zero. */

    const char *slash = strrchr(argv[0], '/'), *name = slash ? slash + 1 : argv[0];
    TCase *tc = tcase_create(name);
    tcase_set_timeout(tc, TIMEOUT_SECONDS);
    add_tests(tc);
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, tc);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int ran = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(root, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    if (failed)
        return EXIT_FAILURE;
    return ran ? EXIT_SUCCESS : SKIPPED;
}

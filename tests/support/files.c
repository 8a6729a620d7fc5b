#include "files.h"

#include <dirent.h>
#include <locale.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

const char *test_save_parts(const char *name, const void *head, size_t head_bytes, const void *body,
                            size_t body_bytes)
{
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert(file && fwrite(head, 1, head_bytes, file) == head_bytes &&
              fwrite(body, 1, body_bytes, file) == body_bytes && !fclose(file));
    return path;
}

const char *test_save(const char *name, const void *data, size_t bytes)
{
    return test_save_parts(name, data, bytes, "", 0);
}

const char *test_save_text(const char *name, const char *text)
{
    return test_save(name, text, strlen(text));
}

char *test_load(const char *path, size_t *bytes)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && !fseek(file, 0, SEEK_END), "cannot open %s", path);
    const size_t length = (size_t)ftell(file);
    char *data = test_alloc(length + 1, 1);
    rewind(file);
    ck_assert(fread(data, 1, length, file) == length && !fclose(file));
    if (bytes)
        *bytes = length;
    return data;
}

int test_count_files(void)
{
    DIR *folder = opendir(test_path(""));
    ck_assert(folder);
    int count = -2; /* . and .. */
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static char collected[4096];

static void collect(void *user, vxk_log_topic topic, const char *line)
{
    (void)user, (void)topic;
    const size_t used = strlen(collected);
    snprintf(collected + used, sizeof collected - used, "%s\n", line);
}

const char *test_take_warnings(void)
{
    static char taken[sizeof collected];
    vxk_set_log_handler(VXK_LOG_WARNINGS, collect, NULL);
    memcpy(taken, collected, sizeof taken);
    collected[0] = 0;
    return taken;
}

void test_use_decimal_comma(void)
{
    const char *source = test_save_text("comma.def", "LC_NUMERIC\ndecimal_point \",\"\n"
                                                     "thousands_sep \"\"\ngrouping -1\n"
                                                     "END LC_NUMERIC\n");
    const char *args[] = {"localedef", "-c", "--quiet", "-i", source, test_path("comma"), NULL};
    pid_t child;
    ck_assert(!posix_spawnp(&child, args[0], NULL, NULL, (char *const *)args, environ));
    waitpid(child, NULL, 0); /* Its status only tells of the categories left out. */
    setenv("LOCPATH", test_path(""), 1);
    ck_assert_msg(setlocale(LC_NUMERIC, "comma"), "localedef failed; install the package locales");
    unsetenv("LOCPATH");
    ck_assert_str_eq(localeconv()->decimal_point, ",");
}

void test_compare_transforms(const char *file, int line, vxk_transform got, vxk_transform want,
                             double tolerance)
{
    for (int i = 0; i < 12; i++) {
        const double a = got.m[i / 4][i % 4], b = want.m[i / 4][i % 4];
        ck_assert_msg(fabs(a - b) <= tolerance, "%s:%d: element [%d][%d] is %.17g, not %.17g", file,
                      line, i / 4, i % 4, a, b);
    }
}

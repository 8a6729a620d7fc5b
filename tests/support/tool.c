#include "tool.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_ARGS = 64
};

static void read_text(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
}

const tool_run *test_run_tool(const char *const *args)
{
    static tool_run run;
    char self[PATH_MAX] = "", program[PATH_MAX + 16];
    ck_assert(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    snprintf(program, sizeof program, "%s/voxkern", dirname(self));
    char *argv[MOST_ARGS] = {program};
    for (int i = 0; args[i]; i++) {
        ck_assert(i + 2 < MOST_ARGS);
        argv[i + 1] = (char *)args[i];
    }

    const char *out = test_path("stdout"), *err = test_path("stderr");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 1, out, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, 2, err, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status;
    ck_assert_int_eq(posix_spawn(&child, program, &actions, NULL, argv, environ), 0);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    run.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    read_text(out, run.out, sizeof run.out);
    read_text(err, run.err, sizeof run.err);
    return &run;
}

const tool_run *test_expect_tool(const char *file, int line, int status, const char *words,
                                 const char *const *args)
{
    const tool_run *run = test_run_tool(args);
    if (run->status != status || !strstr(status ? run->err : run->out, words))
        ck_abort_msg("%s:%d: expected status %d and '%s', but got %d and:\n%.900s\n%.900s", file,
                     line, status, words, run->status, run->out, run->err);
    return run;
}

bool test_file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

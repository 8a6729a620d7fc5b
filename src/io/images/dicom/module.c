#include "module.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/libraries/library.h"

#define PROGRAM "voxkern-dicom"

static const vxki_dicom_outcome CRASHED = {VXKI_DICOM_DAMAGED, "GDCM gave up on it"};

static bool send_all(const vxki_dicom_module *module, const void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        const ssize_t sent = TEMP_FAILURE_RETRY(
            send(module->socket, (const char *)data + at, bytes - at, MSG_NOSIGNAL));
        if (sent <= 0)
            return false;
        at += (size_t)sent;
    }
    return true;
}

/* The module limits its own processor time, so this cannot wait for ever on a loop. */
static bool receive_all(const vxki_dicom_module *module, void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        const ssize_t got =
            TEMP_FAILURE_RETRY(recv(module->socket, (char *)data + at, bytes - at, MSG_WAITALL));
        if (got <= 0)
            return false;
        at += (size_t)got;
    }
    return true;
}

void vxki_dicom_stop(vxki_dicom_module *module)
{
    if (!module->process)
        return;
    if (module->parent == getpid()) { /* After a fork, the module stays the parent's. */
        shutdown(module->socket, SHUT_RDWR);
        TEMP_FAILURE_RETRY(waitpid(module->process, NULL, 0));
    }
    close(module->socket);
    *module = (vxki_dicom_module){0};
}

/* Returns an errno. The module gets none of the host's signals, handlers or preloaded libraries. */
static int spawn(char *program, int socket, pid_t *process)
{
    static const char KEPT[] = "LD_LIBRARY_PATH=";
    char *arguments[] = {program, NULL}, *environment[] = {NULL, NULL};
    for (char **variable = environ; variable && *variable; variable++)
        if (!strncmp(*variable, KEPT, strlen(KEPT)))
            environment[0] = *variable;

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t settings;
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setsigdefault(&settings, &all);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            POSIX_SPAWN_SETPGROUP);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int error = posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    for (int output = STDOUT_FILENO; output <= STDERR_FILENO && !error; output++)
        error = posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
    if (!error)
        error = posix_spawn(process, program, &files, &settings, arguments, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&settings);
    return error;
}

static vxk_status start(vxki_dicom_module *module)
{
    char program[PATH_MAX];
    int sockets[2];
    pid_t process;
    uint64_t greeting = 0;

    if (module->process && module->parent == getpid())
        return VXK_OK;
    vxki_dicom_stop(module);
    if (!vxki_find_module(PROGRAM, program))
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "DICOM needs the module voxkern-modules/" PROGRAM ", which is not beside "
                         "this library; to build it: apt install g++ libgdcm-dev");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    const int error = spawn(program, sockets[1], &process);
    close(sockets[1]);
    if (error) {
        close(sockets[0]);
        return vxki_fail(VXK_ERR_IO, "%s does not start: %s", program, strerror(error));
    }
    *module = (vxki_dicom_module){.process = process, .parent = getpid(), .socket = sockets[0]};
    const bool answered = receive_all(module, &greeting, sizeof greeting);
    if (answered && greeting == VXKI_DICOM_GREETING)
        return VXK_OK;
    vxki_dicom_stop(module);
    return vxki_fail(VXK_ERR_UNSUPPORTED, "%s, which is needed for DICOM, %s", program,
                     answered ? "is of another release of voxkern"
                              : "does not load; to install its library: apt install libgdcm3.0");
}

static bool ask(const vxki_dicom_module *module, const char *path, const vxki_dicom_pixels *pixels,
                int32_t frame)
{
    const vxki_dicom_request request = {frame, (uint32_t)strlen(path), *pixels};
    return send_all(module, &request, sizeof request) && send_all(module, path, request.path_bytes);
}

/* GDCM may have written over the module's memory, so nothing that sizes a buffer is trusted. */
static bool is_sound(const vxki_dicom_header *header, const vxki_dicom_plane *planes)
{
    const vxki_dicom_pixels *p = &header->pixels;
    const int bits = p->bits_allocated;
    if (header->outcome.verdict != VXKI_DICOM_GOOD)
        return true;
    bool sound = header->planes > 0 && header->width && header->height &&
                 (p->samples == 1 || p->samples == 3) && p->bits_stored &&
                 (p->is_float ? bits == 32 || bits == 64 : bits == 8 || bits == 16 || bits == 32) &&
                 p->low_bit + p->bits_stored <= bits;
    for (int32_t i = 0; i < header->planes && sound; i++)
        sound = planes[i].frame >= 0 && planes[i].frame < p->frames &&
                planes[i].left + header->width <= p->columns &&
                planes[i].top + header->height <= p->rows;
    return sound;
}

#define TERMINATE(text) ((text)[sizeof(text) - 1] = 0)

vxk_status vxki_dicom_describe(vxki_dicom_module *module, const char *path,
                               vxki_dicom_header *header, vxki_dicom_plane **planes)
{
    vxk_status st;
    VXKI_TRY(start(module));
    if (ask(module, path, &(vxki_dicom_pixels){0}, -1) &&
        receive_all(module, header, sizeof *header) && header->planes >= 0 &&
        header->planes <= VXKI_DICOM_MOST_PLANES) {
        VXKI_NEW(*planes, header->planes);
        if (receive_all(module, *planes, (size_t)header->planes * sizeof **planes) &&
            is_sound(header, *planes)) {
            TERMINATE(header->outcome.cause);
            TERMINATE(header->series_uid);
            TERMINATE(header->description);
            for (int32_t i = 0; i < header->planes; i++)
                TERMINATE((*planes)[i].image_type);
            return VXK_OK;
        }
    }
    *header = (vxki_dicom_header){.outcome = CRASHED};
done:
    vxki_dicom_stop(module);
    return st;
}

vxk_status vxki_dicom_decode(vxki_dicom_module *module, const char *path,
                             const vxki_dicom_pixels *pixels, int32_t frame, void *samples)
{
    vxki_dicom_outcome outcome;
    const vxk_status st = start(module);
    if (st != VXK_OK)
        return st;
    if (!ask(module, path, pixels, frame) || !receive_all(module, &outcome, sizeof outcome) ||
        (outcome.verdict == VXKI_DICOM_GOOD &&
         !receive_all(module, samples, (size_t)vxki_dicom_frame_bytes(pixels))))
        outcome = CRASHED;
    if (outcome.verdict != VXKI_DICOM_GOOD)
        vxki_dicom_stop(module);
    TERMINATE(outcome.cause);
    return vxki_dicom_status(&outcome);
}

vxk_status vxki_dicom_status(const vxki_dicom_outcome *outcome)
{
    if (outcome->verdict == VXKI_DICOM_GOOD)
        return VXK_OK;
    if (outcome->verdict == VXKI_DICOM_DAMAGED)
        return vxki_fail(VXK_ERR_FORMAT, "the file is truncated or damaged: %s", outcome->cause);
    return vxki_fail(VXK_ERR_UNSUPPORTED, "%s", outcome->cause);
}

/* Files that appear whole or not at all: each is written beside its target, and renamed at the
 * commit. Where the file system allows, the temporary file has no name until the commit, so that
 * even a killed process leaves nothing behind. */
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "guard.h"
#include "runs.h"

enum {
    LARGE_WRITE_BYTES = 4 << 20 /* Enough for several threads. */
};

struct vxk_output {
    char *path;      /* As the caller wrote it. */
    char *target;    /* With links followed; NULL for a pipe or a device. */
    char *temporary; /* In the target's folder. */
    bool named;      /* Whether `temporary` exists. */
    bool replaces;   /* Whether `target` existed. */
    bool reserved;   /* Whether it may hold room past its end. */
    int error;       /* The errno of the first failure. */
    FILE *file;      /* NULL after the commit. */
    vxki_deflater *deflater;
};

/* Keeps errno if a step failed, and reports the first failure so far. */
static vxk_status record(vxk_output *output, bool succeeded)
{
    if (!succeeded && !output->error)
        output->error = errno ? errno : EIO;
    if (!output->error)
        return VXK_OK;
    return vxki_fail(VXK_ERR_IO, "cannot write %s: %s", output->path, strerror(output->error));
}

static vxk_status check_open(vxk_output *output)
{
    if (!output || !output->file)
        return vxki_fail(VXK_ERR_ARG, "the output is NULL, or already committed");
    return record(output, true);
}

/* Writing through a symbolic link replaces the file that it leads to, and keeps the link. */
static vxk_status find_target(const char *path, char **target)
{
    *target = realpath(path, NULL);
    return *target ? VXK_OK : vxki_format_text(target, "%s", path);
}

vxk_status vxki_check_writable(const char *path)
{
    vxk_status st = VXK_OK;
    char *target = NULL, *folder = NULL;
    struct stat status;

    VXKI_REQUIRE(path && *path, VXK_ERR_ARG, "the path is empty");
    if (!stat(path, &status)) {
        VXKI_REQUIRE(!S_ISDIR(status.st_mode), VXK_ERR_IO, "it is a folder; name a file in it");
        VXKI_REQUIRE(!access(path, W_OK), VXK_ERR_IO, "%s", strerror(errno));
        if (!S_ISREG(status.st_mode))
            goto done;
    } else {
        VXKI_REQUIRE(errno == ENOENT, VXK_ERR_IO, "%s", strerror(errno));
    }
    VXKI_TRY(find_target(path, &target));
    VXKI_TRY(vxki_sibling_path(target, strchr(target, '/') ? "" : ".", &folder));
    VXKI_REQUIRE(!access(folder, W_OK | X_OK), VXK_ERR_IO, "folder %s: %s", folder,
                 strerror(errno));
done:
    free(target);
    free(folder);
    return vxki_name_file(st, "write", path);
}

vxk_status vxk_check_output(const char *path)
{
    const vxk_status st = vxki_check_writable(path);
    return st == VXK_OK ? vxki_guard_claim(path, path) : st;
}

static vxk_status open_temporary(vxk_output *output, bool named, int *fd)
{
    vxk_status st;
    char *folder = NULL;
    uint64_t unique;

    VXKI_TRY(find_target(output->path, &output->target));
    VXKI_TRY(vxki_sibling_path(output->target, ".", &folder));
    VXKI_TRY(record(output, getrandom(&unique, sizeof unique, 0) == sizeof unique));
    VXKI_TRY(vxki_format_text(&output->temporary, "%s/.voxkern-%016" PRIx64, folder, unique));
    /* A file without a name can be given one only through /proc. */
    if (!named && !access("/proc/self/fd", X_OK))
        *fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (*fd < 0) {
        *fd = open(output->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        output->named = *fd >= 0;
    }
done:
    free(folder);
    return st;
}

/* `named` is for libraries that open the temporary file by its name. */
static vxk_status create(const char *path, bool named, vxk_output **output)
{
    vxk_status st;
    vxk_output *out = NULL;
    int fd = -1;
    struct stat earlier;

    VXKI_REQUIRE(output, VXK_ERR_ARG, "the place for the output is NULL");
    *output = NULL;
    VXKI_TRY(vxki_check_writable(path));
    VXKI_TRY(vxki_guard_create(path));
    VXKI_NEW(out, 1);
    VXKI_TRY(vxki_format_text(&out->path, "%s", path));
    const bool exists = !stat(path, &earlier);
    out->replaces = exists && S_ISREG(earlier.st_mode);
    if (exists && !out->replaces) { /* A pipe or a device is written directly. */
        VXKI_REQUIRE(!named, VXK_ERR_IO, "cannot write %s: this format needs a regular file", path);
        fd = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        VXKI_TRY(open_temporary(out, named, &fd));
    }
    VXKI_TRY(record(out, fd >= 0 && (out->file = fdopen(fd, "wb"))));
    if (out->replaces)
        fchmod(fd, earlier.st_mode & 0777); /* Some file systems have no modes. */
    *output = out;
    return VXK_OK;
done:
    if (fd >= 0)
        close(fd);
    vxk_output_release(out);
    return st;
}

vxk_status vxk_output_create(const char *path, vxk_output **output)
{
    return create(path, false, output);
}

vxk_status vxki_output_create_named(const char *path, vxk_output **output, const char **temporary)
{
    const vxk_status st = create(path, true, output);
    if (st == VXK_OK)
        *temporary = (*output)->temporary;
    return st;
}

int vxki_output_fd(const vxk_output *output)
{
    return fileno(output->file);
}

bool vxki_output_is_plain(const vxk_output *output)
{
    return output->target && !output->deflater;
}

vxk_status vxki_output_deflate(vxk_output *output, vxki_codec codec)
{
    return vxki_name_file(vxki_deflater_create(codec, &output->deflater), "write", output->path);
}

vxk_status vxki_output_create_gzip(const char *path, vxk_output **output)
{
    const vxk_status st = vxk_output_create(path, output);
    return st == VXK_OK && vxki_ends_with(path, ".gz") ? vxki_output_deflate(*output, VXKI_GZIP)
                                                       : st;
}

static vxk_status write_large(vxk_output *output, const void *data, size_t bytes)
{
    vxk_status st;
    VXKI_TRY(record(output, !fflush(output->file)));
    const vxki_runs one = {
        .offset = ftello(output->file), .bytes = (int64_t)bytes, .count = {1, 1}};
    st = vxki_name_file(vxki_write_runs(fileno(output->file), &one, data), "write", output->path);
    if (st != VXK_OK)
        output->error = EIO;
    else
        st = record(output, !fseeko(output->file, one.offset + one.bytes, SEEK_SET));
done:
    return st;
}

vxk_status vxk_output_write(vxk_output *output, const void *data, size_t bytes)
{
    const vxk_status st = check_open(output);
    if (st != VXK_OK || !bytes)
        return st;
    if (!data) {
        output->error = EINVAL;
        return vxki_fail(VXK_ERR_ARG, "cannot write %s: the data is NULL", output->path);
    }
    if (output->deflater)
        return record(output, vxki_deflate(output->deflater, output->file, data, bytes, false));
    if (bytes >= LARGE_WRITE_BYTES && vxki_output_is_plain(output))
        return write_large(output, data, bytes);
    return record(output, fwrite(data, 1, bytes, output->file) == bytes);
}

vxk_status vxk_output_printf(vxk_output *output, const char *format, ...)
{
    vxk_status st = check_open(output);
    if (st != VXK_OK)
        return st;
    va_list args;
    va_start(args, format);
    const locale_t theirs = vxki_use_c_locale();
    st = record(output, vfprintf(output->file, format, args) >= 0);
    uselocale(theirs);
    va_end(args);
    return st;
}

vxki_digits vxki_exact(double value)
{
    vxki_digits digits;
    /* The fewest digits that read back as the same number. A -0 is written as 0. */
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", precision, value == 0 ? 0 : value);
        if (strtod(digits.text, NULL) == value)
            break;
    }
    return digits;
}

void vxki_output_numbers(vxk_output *output, const char *separator, const double *values,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        vxk_output_printf(output, "%s%s", separator, vxki_exact(values[i]).text);
}

vxk_status vxki_output_flush(vxk_output *output)
{
    if (output->deflater && !output->error)
        record(output, vxki_deflate(output->deflater, output->file, "", 0, true));
    free(output->deflater);
    output->deflater = NULL;
    return record(output, !fflush(output->file));
}

int64_t vxki_output_tell(const vxk_output *output)
{
    return ftello(output->file);
}

vxk_status vxki_output_patch(vxk_output *output, int64_t offset, const void *data, size_t bytes)
{
    vxki_output_flush(output);
    return record(output, pwrite(fileno(output->file), data, bytes, offset) == (ssize_t)bytes);
}

vxk_status vxki_output_reserve(vxk_output *output, int64_t bytes)
{
    struct rlimit limit;
    output->reserved = true;
    /* Passing this limit would raise SIGXFSZ, which kills the process. */
    if (!getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)bytes > limit.rlim_cur) {
        errno = EFBIG;
        return record(output, false);
    }
    return record(output, !fallocate(fileno(output->file), FALLOC_FL_KEEP_SIZE, 0, bytes) ||
                              errno == EOPNOTSUPP);
}

/* Closes the file, under its temporary name. */
static vxk_status seal(vxk_output *output)
{
    vxk_status st;
    VXKI_TRY(check_open(output));
    VXKI_TRY(vxki_output_flush(output));
    const int fd = fileno(output->file);
    if (output->reserved)
        VXKI_TRY(record(output, !ftruncate(fd, lseek(fd, 0, SEEK_END))));
    /* A power cut must not trade the earlier file for an empty one. */
    if (output->replaces)
        VXKI_TRY(record(output, !fdatasync(fd) || errno == EINVAL));
    if (output->target && !output->named) {
        char self[40];
        snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
        output->named = !linkat(AT_FDCWD, self, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW);
        VXKI_TRY(record(output, output->named));
    }
    st = record(output, !fclose(output->file));
    output->file = NULL;
done:
    return st;
}

static vxk_status publish(vxk_output *output)
{
    if (output->named && rename(output->temporary, output->target))
        return record(output, false);
    output->named = false;
    return VXK_OK;
}

vxk_status vxki_output_commit_pair(vxk_output *first, vxk_output *second)
{
    vxk_status st;
    VXKI_TRY(seal(first));
    if (second) { /* The data goes first, so that a new header never points at old pixels. */
        VXKI_TRY(seal(second));
        VXKI_TRY(publish(second));
    }
    VXKI_TRY(publish(first));
done:
    return st;
}

vxk_status vxk_output_commit(vxk_output *output)
{
    return vxki_output_commit_pair(output, NULL);
}

void vxk_output_release(vxk_output *output)
{
    if (!output)
        return;
    if (output->file)
        fclose(output->file);
    if (output->named)
        unlink(output->temporary);
    free(output->deflater);
    free(output->temporary);
    free(output->target);
    free(output->path);
    free(output);
}

vxk_status vxk_write_file(const char *path, const void *data, size_t bytes)
{
    vxk_status st;
    vxk_output *output = NULL;
    VXKI_TRY(vxk_output_create(path, &output));
    VXKI_TRY(vxk_output_write(output, data, bytes));
    VXKI_TRY(vxk_output_commit(output));
done:
    vxk_output_release(output);
    return st;
}

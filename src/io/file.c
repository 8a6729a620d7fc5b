/* Files opened for reading, plain or compressed, and temporary copies of them. */
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "guard.h"
#include "inflate.h"

/* Deflate spends at least two bits on a run of 258 bytes. */
enum {
    BEST_DEFLATE_RATIO = 1032
};

struct vxki_file {
    FILE *file;
    int64_t capacity;        /* The length, or for compressed data the most that it could be. */
    int64_t offset;          /* Of the next byte. Both count inflated bytes. */
    vxki_inflater *inflater; /* NULL unless compressed; it then reads the descriptor itself. */
};

vxk_status vxki_file_adopt(FILE *file, int64_t length, vxki_file **input)
{
    if (!file)
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    *input = malloc(sizeof **input);
    if (!*input) {
        fclose(file);
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
    }
    **input = (vxki_file){.file = file, .capacity = length, .offset = ftello(file)};
    return VXK_OK;
}

vxk_status vxki_check_readable(const char *path, int64_t *length)
{
    struct stat status;
    if (stat(path, &status))
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return vxki_fail(VXK_ERR_IO, "it is %s, not a file",
                         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    if (!status.st_size)
        return vxki_fail(VXK_ERR_FORMAT, "the file is empty");
    *length = status.st_size;
    return vxki_guard_input(path);
}

static const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

vxk_status vxki_fail_scratch_file(void)
{
    return vxki_fail(VXK_ERR_IO,
                     "it needs a temporary copy, which failed in %s: %s; set TMPDIR to a folder "
                     "with room for it",
                     scratch_folder(), strerror(errno));
}

vxk_status vxki_create_scratch_descriptor(char **path, int *fd)
{
    const vxk_status st = vxki_format_text(path, "%s/voxkern-XXXXXX", scratch_folder());
    if (st != VXK_OK)
        return st;
    *fd = mkostemp(*path, O_CLOEXEC);
    return *fd >= 0 ? VXK_OK : vxki_fail_scratch_file();
}

vxk_status vxki_create_scratch_file(char **path, FILE **file)
{
    int fd;
    *file = NULL;
    const vxk_status st = vxki_create_scratch_descriptor(path, &fd);
    if (st != VXK_OK)
        return st;
    *file = fdopen(fd, "w+b");
    return *file ? VXK_OK : vxki_fail_scratch_file();
}

vxk_status vxki_file_open(const char *path, vxki_file **input)
{
    int64_t length;
    const vxk_status st = vxki_check_readable(path, &length);
    return st == VXK_OK ? vxki_file_adopt(fopen(path, "rbe"), length, input) : st;
}

vxk_status vxki_file_open_gzip(const char *path, vxki_file **input)
{
    vxk_status st;
    vxki_file *in = NULL;
    static const char GZIP_MAGIC[3] = {0x1f, (char)0x8b, 8 /* Deflate, its only method. */};
    char magic[sizeof GZIP_MAGIC];

    VXKI_TRY(vxki_file_open(path, &in));
    const bool gzip =
        fread(magic, sizeof magic, 1, in->file) && !memcmp(magic, GZIP_MAGIC, sizeof magic);
    rewind(in->file);
    if (gzip)
        VXKI_TRY(vxki_file_inflate(in));
    *input = in;
    in = NULL;
done:
    vxki_file_close(in);
    return st;
}

vxk_status vxki_file_inflate(vxki_file *input)
{
    const int64_t packed = VXKI_MAX(input->capacity - input->offset, 0);
    const vxk_status st =
        vxki_inflater_create(fileno(input->file), input->offset, &input->inflater);
    input->capacity = VXKI_MIN(packed, INT64_MAX / BEST_DEFLATE_RATIO) * BEST_DEFLATE_RATIO;
    input->offset = 0;
    return st;
}

void vxki_file_close(vxki_file *input)
{
    if (!input)
        return;
    if (input->file)
        fclose(input->file);
    free(input->inflater);
    free(input);
}

bool vxki_file_compressed(const vxki_file *input)
{
    return input->inflater;
}

int64_t vxki_file_capacity(const vxki_file *input)
{
    return input->capacity;
}

int vxki_file_descriptor(const vxki_file *input)
{
    return fileno(input->file);
}

int64_t vxki_file_tell(const vxki_file *input)
{
    return input->offset;
}

vxk_status vxki_file_require(const vxki_file *input, int64_t offset, int64_t bytes)
{
    if (offset >= 0 && offset <= input->capacity && bytes <= input->capacity - offset)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "the file is truncated, or its header is wrong: it needs %" PRId64
                     " bytes from offset %" PRId64 ", but %s %" PRId64 " in all",
                     bytes, offset, input->inflater ? "can inflate to at most" : "has",
                     input->capacity);
}

vxk_status vxki_file_require_deflated(const vxki_file *input, int64_t bytes)
{
    if (bytes / BEST_DEFLATE_RATIO <= input->capacity)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "the file is truncated, or its header is wrong: %" PRId64
                     " bytes of pixels cannot be packed into its %" PRId64,
                     bytes, input->capacity);
}

static vxk_status fail_truncated(const vxki_file *input)
{
    return vxki_fail(VXK_ERR_FORMAT, "the file is truncated: its data ends after %" PRId64 " bytes",
                     input->offset);
}

vxk_status vxki_file_read_some(vxki_file *input, void *data, size_t bytes, size_t *got)
{
    vxk_status st = VXK_OK;
    if (input->inflater) {
        st = vxki_inflate(input->inflater, data, bytes, got);
    } else {
        *got = fread(data, 1, bytes, input->file);
        if (*got < bytes && ferror(input->file))
            st = vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    }
    input->offset += (int64_t)*got;
    return st;
}

vxk_status vxki_file_read(vxki_file *input, void *data, size_t bytes)
{
    size_t got;
    const vxk_status st = vxki_file_read_some(input, data, bytes, &got);
    return st == VXK_OK && got < bytes ? fail_truncated(input) : st;
}

int vxki_file_byte(vxki_file *input)
{
    const int byte = getc_unlocked(input->file);
    input->offset += byte != EOF;
    return byte;
}

/* Decodes and drops bytes up to `offset`, or to the end of the stream. */
static vxk_status skip_inflated(vxki_file *input, int64_t offset)
{
    enum {
        STEP_BYTES = 256 << 10 /* Few calls, in a buffer that stays in the cache. */
    };
    if (input->offset >= offset)
        return VXK_OK;
    vxk_status st = VXK_OK;
    void *dropped = malloc(STEP_BYTES);
    VXKI_REQUIRE(dropped, VXK_ERR_MEMORY, "out of host memory");
    for (bool ended = false; !ended && input->offset < offset;) {
        size_t got;
        const size_t wanted = (size_t)VXKI_MIN(offset - input->offset, STEP_BYTES);
        VXKI_TRY(vxki_file_read_some(input, dropped, wanted, &got));
        ended = got == 0;
    }
done:
    free(dropped);
    return st;
}

vxk_status vxki_file_seek(vxki_file *input, int64_t offset)
{
    if (offset == input->offset)
        return VXK_OK;
    if (!input->inflater) {
        if (fseeko(input->file, offset, SEEK_SET))
            return vxki_fail(VXK_ERR_FORMAT, "the file has no offset %" PRId64, offset);
        input->offset = offset;
        return VXK_OK;
    }
    /* Deflate runs only forwards, so going back means decoding again from the mark or the start. */
    if (offset < input->offset)
        input->offset = vxki_inflater_go_back(input->inflater, offset);
    const vxk_status st = skip_inflated(input, offset);
    return st == VXK_OK && input->offset < offset ? fail_truncated(input) : st;
}

vxk_status vxki_file_offset_of_last(vxki_file *input, int64_t bytes, int64_t *offset)
{
    const vxk_status st = input->inflater ? skip_inflated(input, INT64_MAX) : VXK_OK;
    const int64_t length = input->inflater ? input->offset : input->capacity;
    *offset = VXKI_MAX(length - bytes, 0);
    return st;
}

void vxki_file_mark(vxki_file *input)
{
    if (input->inflater)
        vxki_inflater_mark(input->inflater, input->offset);
}

vxk_status vxki_file_verify(vxki_file *input, int64_t length)
{
    if (!input->inflater)
        return VXK_OK;
    const vxk_status st = skip_inflated(input, INT64_MAX);
    return st == VXK_OK && input->offset < length ? fail_truncated(input) : st;
}

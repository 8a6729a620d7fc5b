#include "input.h"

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

struct vxki_input {
    FILE *file;
    int64_t capacity;
    int64_t offset;
    vxki_inflater *inflater;
};

vxk_status vxki_input_adopt(FILE *file, int64_t length, vxki_input **input)
{
    if (!file)
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    *input = malloc(sizeof **input);
    if (!*input) {
        fclose(file);
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
    }
    **input = (vxki_input){.file = file, .capacity = length, .offset = ftello(file)};
    return VXK_OK;
}

vxk_status vxki_check_input(const char *path, int64_t *length)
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

vxk_status vxki_create_scratch_file(char **path, FILE **file)
{
    const vxk_status st = vxki_format_text(path, "%s/voxkern-XXXXXX", scratch_folder());
    if (st != VXK_OK)
        return st;
    const int fd = mkostemp(*path, O_CLOEXEC);
    *file = fd < 0 ? NULL : fdopen(fd, "w+b");
    return *file ? VXK_OK : vxki_fail_scratch_file();
}

vxk_status vxki_input_open(const char *path, vxki_input **input)
{
    int64_t length;
    const vxk_status st = vxki_check_input(path, &length);
    return st == VXK_OK ? vxki_input_adopt(fopen(path, "rbe"), length, input) : st;
}

vxk_status vxki_input_open_gzip(const char *path, vxki_input **input)
{
    vxk_status st;
    vxki_input *in = NULL;
    char magic[3];

    VXKI_TRY(vxki_input_open(path, &in));
    const bool gzip = fread(magic, sizeof magic, 1, in->file) && !memcmp(magic, "\x1f\x8b\x08", 3);
    rewind(in->file);
    if (gzip)
        VXKI_TRY(vxki_input_inflate(in));
    *input = in;
    in = NULL;
done:
    vxki_input_close(in);
    return st;
}

vxk_status vxki_input_inflate(vxki_input *input)
{
    const int64_t packed = VXKI_MAX(input->capacity - input->offset, 0);
    const vxk_status st =
        vxki_inflater_create(fileno(input->file), input->offset, &input->inflater);
    input->capacity = VXKI_MIN(packed, INT64_MAX / BEST_DEFLATE_RATIO) * BEST_DEFLATE_RATIO;
    input->offset = 0;
    return st;
}

void vxki_input_close(vxki_input *input)
{
    if (!input)
        return;
    if (input->file)
        fclose(input->file);
    free(input->inflater);
    free(input);
}

bool vxki_input_compressed(const vxki_input *input)
{
    return input->inflater;
}

int64_t vxki_input_capacity(const vxki_input *input)
{
    return input->capacity;
}

int64_t vxki_input_tell(const vxki_input *input)
{
    return input->offset;
}

vxk_status vxki_input_require(const vxki_input *input, int64_t offset, int64_t bytes)
{
    if (offset >= 0 && offset <= input->capacity && bytes <= input->capacity - offset)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "the file is truncated, or its header is wrong: it needs %" PRId64
                     " bytes from offset %" PRId64 ", but %s %" PRId64 " in all",
                     bytes, offset, input->inflater ? "can inflate to at most" : "has",
                     input->capacity);
}

vxk_status vxki_input_require_deflated(const vxki_input *input, int64_t bytes)
{
    if (bytes / BEST_DEFLATE_RATIO <= input->capacity)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "the file is truncated, or its header is wrong: %" PRId64
                     " bytes of pixels cannot be packed into its %" PRId64,
                     bytes, input->capacity);
}

static vxk_status fail_truncated(const vxki_input *input)
{
    return vxki_fail(VXK_ERR_FORMAT, "the file is truncated: its data ends after %" PRId64 " bytes",
                     input->offset);
}

vxk_status vxki_input_read_some(vxki_input *input, void *data, size_t bytes, size_t *got)
{
    vxk_status st = VXK_OK;
    if (input->inflater)
        st = vxki_inflate(input->inflater, data, bytes, got);
    else if ((*got = fread(data, 1, bytes, input->file)) < bytes && ferror(input->file))
        st = vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    input->offset += (int64_t)*got;
    return st;
}

vxk_status vxki_input_read(vxki_input *input, void *data, size_t bytes)
{
    size_t got;
    const vxk_status st = vxki_input_read_some(input, data, bytes, &got);
    return st == VXK_OK && got < bytes ? fail_truncated(input) : st;
}

int vxki_input_byte(vxki_input *input)
{
    const int byte = getc_unlocked(input->file);
    input->offset += byte != EOF;
    return byte;
}

/* Decodes and drops bytes up to `offset`, or to the end of the stream. */
static vxk_status skip_inflated(vxki_input *input, int64_t offset)
{
    enum {
        STEP = 1 << 18
    };
    vxk_status st = VXK_OK;
    void *dropped = input->offset < offset ? malloc(STEP) : NULL;
    for (size_t got = 1; st == VXK_OK && got && input->offset < offset;) {
        VXKI_REQUIRE(dropped, VXK_ERR_MEMORY, "out of host memory");
        const size_t bytes = (size_t)VXKI_MIN(offset - input->offset, STEP);
        st = vxki_input_read_some(input, dropped, bytes, &got);
    }
done:
    free(dropped);
    return st;
}

vxk_status vxki_input_seek(vxki_input *input, int64_t offset)
{
    if (offset == input->offset)
        return VXK_OK;
    if (!input->inflater) {
        if (fseeko(input->file, offset, SEEK_SET))
            return vxki_fail(VXK_ERR_FORMAT, "the file has no offset %" PRId64, offset);
        input->offset = offset;
        return VXK_OK;
    }
    if (offset < input->offset)
        input->offset = vxki_inflater_go_back(input->inflater, offset);
    const vxk_status st = skip_inflated(input, offset);
    return st == VXK_OK && input->offset < offset ? fail_truncated(input) : st;
}

vxk_status vxki_input_offset_of_last(vxki_input *input, int64_t bytes, int64_t *offset)
{
    const vxk_status st = input->inflater ? skip_inflated(input, INT64_MAX) : VXK_OK;
    const int64_t length = input->inflater ? input->offset : input->capacity;
    *offset = VXKI_MAX(length - bytes, 0);
    return st;
}

void vxki_input_mark(vxki_input *input)
{
    if (input->inflater)
        vxki_inflater_mark(input->inflater, input->offset);
}

vxk_status vxki_input_verify(vxki_input *input, int64_t length)
{
    if (!input->inflater)
        return VXK_OK;
    const vxk_status st = skip_inflated(input, INT64_MAX);
    return st == VXK_OK && input->offset < length ? fail_truncated(input) : st;
}

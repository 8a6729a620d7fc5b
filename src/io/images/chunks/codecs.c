#include "codecs.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    CHECKSUM_BYTES = 4
};

/* One step's input and output. A decoder sets `made`, which is at most `room`. */
typedef struct step {
    uint8_t *from;
    size_t bytes;
    uint8_t *to;
    size_t room;
    size_t made;
} step;

#ifdef VXKI_HAVE_ISAL
#include "imports/isal.h"

static vxk_status load_isal(void)
{
    return vxki_import(&vxki_isal_library);
}

static bool decode_deflate(step *s)
{
    struct inflate_state state;
    isal_inflate_init(&state);
    const bool is_gzip = s->bytes >= 2 && !memcmp(s->from, "\x1f\x8b", 2);
    state.crc_flag = is_gzip ? ISAL_GZIP : ISAL_ZLIB;
    state.next_in = s->from;
    state.avail_in = (uint32_t)s->bytes;
    state.next_out = s->to;
    state.avail_out = (uint32_t)s->room;
    const int result = isal_inflate(&state);
    s->made = s->room - state.avail_out;
    return result == ISAL_DECOMP_OK && state.block_state == ISAL_BLOCK_FINISH;
}

static uint32_t crc32c(uint8_t *data, size_t bytes)
{
    return ~crc32_iscsi(data, (int)bytes, UINT32_MAX);
}
#else
static vxk_status load_isal(void)
{
    return vxki_fail_without("libisal", "gzip or a checksum");
}
#define decode_deflate(s) false
#define crc32c(data, bytes) 0
#endif

#ifdef VXKI_HAVE_ZSTD
#include "imports/zstd.h"

static vxk_status load_zstd(void)
{
    return vxki_import(&vxki_zstd_library);
}

static bool decode_zstd(step *s)
{
    s->made = ZSTD_decompress(s->to, s->room, s->from, s->bytes);
    return !ZSTD_isError(s->made);
}
#else
static vxk_status load_zstd(void)
{
    return vxki_fail_without("libzstd", "Zstandard");
}
#define decode_zstd(s) false
#endif

#ifdef VXKI_HAVE_BLOSC
#include "imports/blosc.h"

static vxk_status load_blosc(void)
{
    return vxki_import(&vxki_blosc_library);
}

static bool decode_blosc(step *s)
{
    if (blosc_cbuffer_validate(s->from, s->bytes, &s->made) || s->made > s->room)
        return false;
    return blosc_decompress_ctx(s->from, s->to, s->made, /*numinternalthreads=*/1) == (int)s->made;
}
#else
static vxk_status load_blosc(void)
{
    return vxki_fail_without("libblosc", "Blosc");
}
#define decode_blosc(s) false
#endif

vxk_status vxki_load_codec(vxki_chunk_codec codec)
{
    switch (codec) {
    case VXKI_CODEC_DEFLATE:
    case VXKI_CODEC_CRC32C:
        return load_isal();
    case VXKI_CODEC_ZSTD:
        return load_zstd();
    case VXKI_CODEC_BLOSC:
        return load_blosc();
    default:
        return VXK_OK;
    }
}

vxk_status vxki_add_codec(vxki_codec_list *list, vxki_chunk_codec codec, size_t element_size)
{
    if (list->count == VXKI_MOST_CODECS)
        return vxki_fail(VXK_ERR_UNSUPPORTED, "its chunks pass through more than %d codecs",
                         VXKI_MOST_CODECS);
    list->steps[list->count].codec = codec;
    list->steps[list->count++].element_size = VXKI_MAX(element_size, 1);
    return vxki_load_codec(codec);
}

/* Inlined for each constant size, this loop is vectorised. */
static inline void interleave(uint8_t *restrict to, const uint8_t *restrict from, size_t count,
                              size_t size)
{
    for (size_t i = 0; i < count; i++)
        for (size_t b = 0; b < size; b++)
            to[i * size + b] = from[b * count + i];
}

/* The shuffle stores every element's first byte, then every second one, and so on. */
static bool unshuffle(step *s, size_t size)
{
    if (s->bytes > s->room)
        return false;
    const size_t count = s->bytes / size;
    if (size == 2)
        interleave(s->to, s->from, count, 2);
    else if (size == 4)
        interleave(s->to, s->from, count, 4);
    else if (size == 8)
        interleave(s->to, s->from, count, 8);
    else
        interleave(s->to, s->from, count, size);
    memcpy(s->to + count * size, s->from + count * size, s->bytes % size);
    s->made = s->bytes;
    return true;
}

/* The remainder by 65535, in which only 0 itself gives 0. */
static uint64_t fold(uint64_t sum)
{
    return sum ? (sum - 1) % UINT16_MAX + 1 : 0;
}

/* As HDF5 defines it: over big-endian words, of which the last may lack its low byte. */
static uint32_t fletcher32(const uint8_t *data, size_t bytes)
{
    const size_t block = 1 << 20; /* The sums of this many bytes cannot overflow. */
    uint64_t low = 0, high = 0;
    for (size_t at = 0; at < bytes; low = fold(low), high = fold(high))
        for (const size_t end = VXKI_MIN(at + block, bytes); at < end; at += 2) {
            low += (uint64_t)data[at] << 8 | (at + 1 < end ? data[at + 1] : 0);
            high += low;
        }
    return (uint32_t)(high << 16 | low);
}

/* Checks the sum at the end of the data, and drops it. */
static vxk_status check_sum(vxki_chunk_codec codec, uint8_t *data, size_t *bytes)
{
    if (*bytes < CHECKSUM_BYTES)
        return vxki_fail(VXK_ERR_FORMAT, "it is too short for its checksum");
    *bytes -= CHECKSUM_BYTES;
    const uint32_t sum =
        codec == VXKI_CODEC_CRC32C ? crc32c(data, *bytes) : fletcher32(data, *bytes);
    if (sum != vxki_little_endian(data + *bytes, CHECKSUM_BYTES))
        return vxki_fail(VXK_ERR_FORMAT, "it is damaged: its checksum is wrong");
    return VXK_OK;
}

static vxk_status decode(vxki_chunk_codec codec, size_t element_size, step *s)
{
    static const char *const NAMES[] = {[VXKI_CODEC_DEFLATE] = "gzip",
                                        [VXKI_CODEC_ZSTD] = "Zstandard",
                                        [VXKI_CODEC_BLOSC] = "Blosc",
                                        [VXKI_CODEC_SHUFFLE] = "shuffled"};
    bool decoded;
    if (codec == VXKI_CODEC_DEFLATE)
        decoded = decode_deflate(s);
    else if (codec == VXKI_CODEC_ZSTD)
        decoded = decode_zstd(s);
    else if (codec == VXKI_CODEC_BLOSC)
        decoded = decode_blosc(s);
    else
        decoded = unshuffle(s, element_size);
    return decoded ? VXK_OK
                   : vxki_fail(VXK_ERR_FORMAT,
                               "its %s data is damaged, truncated or too long for a chunk",
                               NAMES[codec]);
}

vxk_status vxki_front_buffer(vxki_chunk_buffers *buffers, size_t bytes, void **data)
{
    if (bytes > buffers->front.capacity || !buffers->front.data) {
        free(buffers->front.data);
        buffers->front.data = malloc(VXKI_MAX(bytes, 1));
        buffers->front.capacity = bytes;
    }
    *data = buffers->front.data;
    return *data ? VXK_OK
                 : vxki_fail(VXK_ERR_MEMORY, "out of host memory for a chunk of %zu bytes", bytes);
}

void vxki_free_chunk_buffers(vxki_chunk_buffers *buffers)
{
    free(buffers->front.data);
    free(buffers->back.data);
}

/* More than any codecs make of a chunk that does not compress. */
static size_t most_encoded_bytes(size_t chunk_bytes)
{
    return chunk_bytes + chunk_bytes / 2 + (64 << 10);
}

vxk_status vxki_stored_chunk_buffer(vxki_chunk_buffers *buffers, uint64_t bytes, size_t chunk_bytes,
                                    void **data)
{
    if (bytes > most_encoded_bytes(chunk_bytes) || bytes > INT32_MAX)
        return vxki_fail(VXK_ERR_FORMAT, "it takes %" PRIu64 " bytes, and a chunk has only %zu",
                         bytes, chunk_bytes);
    return vxki_front_buffer(buffers, (size_t)bytes, data);
}

vxk_status vxki_decode_chunk(const vxki_codec_list *list, vxki_chunk_buffers *buffers, size_t bytes,
                             size_t chunk_bytes, void *target, const void **chunk)
{
    vxk_status st = VXK_OK;
    void *data = buffers->front.data;
    for (int i = list->count - 1; i >= 0; i--) {
        const vxki_chunk_codec codec = list->steps[i].codec;
        if (codec == VXKI_CODEC_CRC32C || codec == VXKI_CODEC_FLETCHER32) {
            VXKI_TRY(check_sum(codec, data, &bytes));
            continue;
        }
        step s = {.from = data, .bytes = bytes};
        s.room = i ? most_encoded_bytes(chunk_bytes) : chunk_bytes;
        *buffers = (vxki_chunk_buffers){.front = buffers->back, .back = buffers->front};
        data = i ? NULL : target;
        if (!data)
            VXKI_TRY(vxki_front_buffer(buffers, s.room, &data));
        s.to = data;
        VXKI_TRY(decode(codec, list->steps[i].element_size, &s));
        bytes = s.made;
    }
    VXKI_REQUIRE(bytes == chunk_bytes, VXK_ERR_FORMAT,
                 "it holds %zu bytes, and its shape and type need %zu", bytes, chunk_bytes);
    *chunk = data;
done:
    return st;
}

vxk_status vxki_read_at(int fd, int64_t offset, void *data, size_t bytes)
{
    for (size_t have = 0; have < bytes;) {
        const ssize_t got = pread(fd, (char *)data + have, bytes - have, offset + (int64_t)have);
        if (got < 0 && errno != EINTR)
            return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
        if (!got)
            return vxki_fail(VXK_ERR_FORMAT, "the file is truncated");
        have += (size_t)VXKI_MAX(got, 0);
    }
    return VXK_OK;
}

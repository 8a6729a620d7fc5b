/* Decompression of gzip or zlib streams, by ISA-L, with one mark to go back to. */
#include "inflate.h"

#ifdef VXKI_HAVE_ISAL
#include "imports/isal.h"
#include <errno.h>
#include <unistd.h>

enum {
    PACKED_BYTES = 128 << 10,   /* For each read of the file. */
    HEADER_BYTES = 4096,        /* Room for a gzip header with a file name in it. */
    MOST_OUTPUT_BYTES = 1 << 30 /* For each call, since ISA-L counts in 32 bits. */
};

/* Plain data, so a copy of it is a point to resume from. */
typedef struct place {
    struct inflate_state state;
    int64_t file_offset; /* Of the first byte that is not yet in `packed`. */
} place;

struct vxki_inflater {
    int fd;
    int64_t start; /* Of the compressed data in the file. */
    place now, mark;
    int64_t marked_offset; /* In inflated bytes; INT64_MAX before the first mark. */
    uint8_t packed[PACKED_BYTES];
};

/* Gives the unread part of `packed` back to the file, so that the place no longer needs it. */
static void drop_buffered(place *at)
{
    at->file_offset -= at->state.avail_in;
    at->state.avail_in = 0;
}

static vxk_status refill(vxki_inflater *inflater)
{
    place *now = &inflater->now;
    drop_buffered(now);
    const ssize_t got =
        pread(inflater->fd, inflater->packed, sizeof inflater->packed, now->file_offset);
    if (got < 0)
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    now->state.next_in = inflater->packed;
    now->state.avail_in = (uint32_t)got;
    now->file_offset += got;
    return VXK_OK;
}

static void restart(vxki_inflater *inflater)
{
    isal_inflate_init(&inflater->now.state);
    inflater->now.state.block_state = ISAL_BLOCK_FINISH;
    inflater->now.file_offset = inflater->start;
}

/* A gzip file may be many members in a row. Anything else after the first is ignored, as gzip
 * ignores it. The refill keeps a header in one piece, which ISA-L 2.30 needs. */
static vxk_status begin_member(vxki_inflater *inflater, bool *found)
{
    struct inflate_state *state = &inflater->now.state;
    const bool first = inflater->now.file_offset - state->avail_in == inflater->start;
    const vxk_status st = state->avail_in < HEADER_BYTES ? refill(inflater) : VXK_OK;
    const bool gzip = state->avail_in >= 2 && !memcmp(state->next_in, "\x1f\x8b", 2);
    *found = gzip || first;
    if (*found) {
        isal_inflate_reset(state);
        state->crc_flag = gzip ? ISAL_GZIP : ISAL_ZLIB;
    }
    return st;
}

vxk_status vxki_inflater_create(int fd, int64_t start, vxki_inflater **inflater)
{
    vxk_status st;
    VXKI_TRY(vxki_import(&vxki_isal_library));
    VXKI_NEW(*inflater, 1);
    (*inflater)->fd = fd;
    (*inflater)->start = start;
    (*inflater)->marked_offset = INT64_MAX;
    restart(*inflater);
done:
    return st;
}

vxk_status vxki_inflate(vxki_inflater *inflater, void *data, size_t bytes, size_t *got)
{
    vxk_status st = VXK_OK;
    struct inflate_state *state = &inflater->now.state;
    for (*got = 0; *got < bytes;) {
        bool more = true;
        if (state->block_state == ISAL_BLOCK_FINISH)
            VXKI_TRY(begin_member(inflater, &more));
        if (!more)
            break;
        if (!state->avail_in)
            VXKI_TRY(refill(inflater));
        const bool starved = !state->avail_in;
        const uint32_t room = (uint32_t)VXKI_MIN(bytes - *got, (size_t)MOST_OUTPUT_BYTES);
        state->next_out = (uint8_t *)data + *got;
        state->avail_out = room;
        const int result = isal_inflate(state);
        *got += room - state->avail_out;
        VXKI_REQUIRE(result == ISAL_DECOMP_OK, VXK_ERR_FORMAT, "the compressed data is damaged%s",
                     result == ISAL_INCORRECT_CHECKSUM ? ": its checksum is wrong" : "");
        const bool advanced = state->avail_out < room || state->block_state == ISAL_BLOCK_FINISH;
        VXKI_REQUIRE(!starved || advanced, VXK_ERR_FORMAT,
                     "the file is truncated: its compressed data stops short");
    }
done:
    return st;
}

void vxki_inflater_mark(vxki_inflater *inflater, int64_t offset)
{
    inflater->mark = inflater->now;
    drop_buffered(&inflater->mark);
    inflater->marked_offset = offset;
}

int64_t vxki_inflater_go_back(vxki_inflater *inflater, int64_t offset)
{
    if (offset < inflater->marked_offset) {
        restart(inflater);
        return 0;
    }
    inflater->now = inflater->mark;
    return inflater->marked_offset;
}

#else

vxk_status vxki_inflater_create(int fd, int64_t start, vxki_inflater **inflater)
{
    (void)fd, (void)start, (void)inflater;
    return vxki_fail_without("libisal", "compressed data");
}

/* With no inflater to pass, nothing reaches the rest. */

vxk_status vxki_inflate(vxki_inflater *inflater, void *data, size_t bytes, size_t *got)
{
    (void)inflater, (void)data, (void)bytes;
    *got = 0;
    return vxki_fail_without("libisal", "compressed data");
}

void vxki_inflater_mark(vxki_inflater *inflater, int64_t offset)
{
    (void)inflater, (void)offset;
}

int64_t vxki_inflater_go_back(vxki_inflater *inflater, int64_t offset)
{
    (void)inflater;
    return offset;
}

#endif

/* Finds an array's chunks in their files and shards. */
#include "array.h"

#ifdef VXKI_HAVE_JANSSON
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECKSUM_BYTES = 4
};

/* A chunk, or a whole file. */
typedef struct extent {
    uint64_t offset, bytes;
} extent;

typedef struct chunk_key {
    char text[VXKI_MOST_DIMENSIONS * 12];
} chunk_key;

static chunk_key key_of(const vxki_zarr_layout *layout, const vxki_piece *piece)
{
    chunk_key key = {"c"};
    char *end = key.text + layout->keys_start_with_c;
    for (int d = 0; d < layout->samples.rank; d++) {
        if (end != key.text)
            *end++ = layout->separator;
        end += sprintf(end, "%" PRId64, piece->wanted.start[d] / layout->file_shape[d]);
    }
    return key;
}

/* Writers leave out chunks that hold only the fill value, and so does a copy that was cut short. */
static vxk_status accept_absence(vxki_zarr_array *array, const char *key)
{
    struct stat status;
    if (!fstatat(array->folder, key, &status, AT_SYMLINK_NOFOLLOW))
        return vxki_fail(VXK_ERR_IO, "it is a link that leads nowhere");
    if (fstat(array->folder, &status) || !status.st_nlink)
        return vxki_fail(VXK_ERR_IO, "the array was deleted or replaced while it was open");
    if (!atomic_exchange(&array->warned_of_absence, true))
        vxk_log(VXK_LOG_WARNINGS,
                "%s lacks the chunk %s and perhaps more, which read as %g; that is right if they "
                "are empty, and wrong if the copy is incomplete",
                array->path, key, array->layout.samples.fill);
    return VXK_OK;
}

static vxk_status verify_index(vxki_zarr_array *array, vxki_piece *piece, int fd, extent index)
{
    vxk_status st = VXK_OK;
    const vxki_zarr_layout *layout = &array->layout;
    int64_t shard = 0;
    for (int d = 0; d < layout->samples.rank; d++)
        shard = shard * vxki_ceil_div(layout->samples.shape[d], layout->file_shape[d]) +
                piece->wanted.start[d] / layout->file_shape[d];
    _Atomic int64_t *verified = &array->verified_shards[shard % VXKI_REMEMBERED_SHARDS];
    if (*verified == shard + 1)
        return VXK_OK;

    void *stored;
    const void *entries;
    VXKI_TRY(vxki_front_buffer(piece->buffers, index.bytes, &stored));
    VXKI_TRY(vxki_read_at(fd, (int64_t)index.offset, stored, index.bytes));
    VXKI_REQUIRE(vxki_decode_chunk(&layout->index_codecs, piece->buffers, index.bytes,
                                   layout->index_bytes, NULL, &entries) == VXK_OK,
                 VXK_ERR_FORMAT, "the shard is truncated or damaged: its index fails its checksum");
    *verified = shard + 1;
done:
    return st;
}

/* Narrows `place` from the shard to the piece's chunk. `stored` says whether there is one. */
static vxk_status find_in_shard(vxki_zarr_array *array, vxki_piece *piece, int fd, extent *place,
                                bool *stored)
{
    vxk_status st;
    const vxki_zarr_layout *layout = &array->layout;
    const uint64_t length = place->bytes;
    extent index = {0, layout->index_bytes + (size_t)layout->index_codecs.count * CHECKSUM_BYTES};
    uint8_t entry[VXKI_SHARD_ENTRY_BYTES];
    int64_t number = 0;

    VXKI_REQUIRE(length >= index.bytes, VXK_ERR_FORMAT,
                 "the shard is truncated: it has %" PRIu64 " bytes, and its index needs %" PRIu64,
                 length, index.bytes);
    index.offset = layout->index_first ? 0 : length - index.bytes;
    if (layout->index_codecs.count)
        VXKI_TRY(verify_index(array, piece, fd, index));
    for (int d = 0; d < layout->samples.rank; d++)
        number = number * (layout->file_shape[d] / layout->samples.chunk[d]) +
                 piece->wanted.start[d] % layout->file_shape[d] / layout->samples.chunk[d];
    VXKI_TRY(vxki_read_at(fd, (int64_t)index.offset + number * VXKI_SHARD_ENTRY_BYTES, entry,
                          sizeof entry));
    *place = (extent){vxki_little_endian(entry, 8), vxki_little_endian(entry + 8, 8)};
    *stored = place->offset != UINT64_MAX || place->bytes != UINT64_MAX;
    VXKI_REQUIRE(!*stored || (place->offset <= length && place->bytes <= length - place->offset),
                 VXK_ERR_FORMAT,
                 "the shard is truncated or damaged: its index points past its end");
done:
    return st;
}

static vxk_status read_chunk(const vxki_zarr_layout *layout, vxki_piece *piece, int fd,
                             extent place)
{
    vxk_status st;
    const vxki_chunked *samples = &layout->samples;
    void *stored;

    if (!layout->codecs.count && place.bytes == samples->chunk_bytes) {
        const int64_t skipped =
            vxki_piece_offset(samples, piece) * (int64_t)vxki_sample_size(samples->type);
        return vxki_piece_read(samples, piece, fd, (int64_t)place.offset + skipped,
                               samples->chunk_stride);
    }
    VXKI_TRY(vxki_stored_chunk_buffer(piece->buffers, place.bytes, samples->chunk_bytes, &stored));
    VXKI_TRY(vxki_read_at(fd, (int64_t)place.offset, stored, place.bytes));
    st = vxki_piece_decode(samples, piece, &layout->codecs, place.bytes);
done:
    return st;
}

static vxk_status fetch(vxki_chunked *samples, vxki_piece *piece)
{
    vxk_status st = VXK_OK;
    vxki_zarr_array *array = (vxki_zarr_array *)samples;
    const chunk_key key = key_of(&array->layout, piece);
    struct stat status;
    bool stored = true;

    const int fd = openat(array->folder, key.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT) {
        st = accept_absence(array, key.text);
        goto done;
    }
    VXKI_REQUIRE(fd >= 0 && !fstat(fd, &status), VXK_ERR_IO, "%s", strerror(errno));
    VXKI_REQUIRE(S_ISREG(status.st_mode), VXK_ERR_FORMAT, "it is not a regular file");
    extent place = {0, (uint64_t)status.st_size};
    if (array->layout.sharded)
        VXKI_TRY(find_in_shard(array, piece, fd, &place, &stored));
    if (stored)
        st = read_chunk(&array->layout, piece, fd, place);
done:
    if (fd >= 0)
        close(fd);
    if (st != VXK_OK)
        vxk_set_error("chunk %s/%s: %s", array->path, key.text, vxk_last_error());
    return st;
}

/* The most chunks that the array's files could hold. Stops once there are `enough`. */
static int64_t count_chunks(const vxki_zarr_array *array, int64_t enough)
{
    const int64_t in_file =
        VXKI_MAX((int64_t)array->layout.index_bytes / VXKI_SHARD_ENTRY_BYTES, 1);
    char *roots[] = {array->path, NULL};
    FTS *walk = enough ? fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL) : NULL;
    int64_t count = 0;
    for (const FTSENT *entry; walk && count < enough && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F && !vxki_is_zarr_metadata(entry->fts_name))
            count += VXKI_MIN(in_file, entry->fts_statp->st_size / VXKI_SHARD_ENTRY_BYTES + 1);
    if (walk)
        fts_close(walk);
    return count;
}

vxk_status vxki_zarr_array_open(const char *path, const vxki_zarr_node *node,
                                vxki_zarr_array *array)
{
    vxk_status st;
    vxki_chunked *samples = &array->layout.samples;
    struct stat status;

    VXKI_TRY(vxki_zarr_parse_layout(node, &array->layout));
    samples->fetch = fetch;
    VXKI_TRY(vxki_format_text(&array->path, "%s", path));
    array->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    VXKI_REQUIRE(array->folder >= 0, VXK_ERR_IO, "%s", strerror(errno));
    /* Early writers nested their chunks without saying so. */
    if (node->version == 2 && !fstatat(array->folder, "0", &status, 0) && S_ISDIR(status.st_mode))
        array->layout.separator = '/';
    st = vxki_check_stored_chunks(samples, count_chunks(array, vxki_fewest_chunks(samples)));
done:
    return st;
}

void vxki_zarr_array_close(vxki_zarr_array *array)
{
    if (array->path && array->folder >= 0)
        close(array->folder);
    free(array->path);
}
#endif

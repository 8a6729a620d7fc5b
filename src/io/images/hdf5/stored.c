/* libhdf5 runs one thread at a time. So it only finds the chunks, and the workers decode them,
 * unless a filter or a type needs the library's own code. */
#include "stored.h"

#ifdef VXKI_HAVE_HDF5
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    FILTER_BLOSC = 32001,
    FILTER_ZSTD = 32015,
    /* An uncompressed chunk above this size is read only in the part that is wanted. */
    SMALL_CHUNK_BYTES = 256 << 10
};

static vxk_status name_piece(vxk_status st, const vxki_hdf5_stored *dataset,
                             const vxki_piece *piece)
{
    if (st == VXK_OK)
        return st;
    char place[sizeof(vxki_shape_text)] = "", *end = place;
    for (int d = 0; d < dataset->samples.rank; d++)
        end += sprintf(end, "%s%" PRId64, d ? ", " : "", piece->wanted.start[d]);
    return vxki_fail(st, "the chunk of %s at [%s]: %s", dataset->name, place, vxk_last_error());
}

vxk_status vxki_hdf5_fetch_by_library(vxki_chunked *samples, vxki_piece *piece)
{
    vxk_status st;
    const vxki_hdf5_stored *dataset = (vxki_hdf5_stored *)samples;
    void *room;

    VXKI_TRY(vxki_piece_room(samples, piece, &room));
    if (dataset->has_gaps) /* The file may ask that the library fill nothing. */
        memset(room, 0,
               (size_t)vxki_product(piece->wanted.count, samples->rank) *
                   vxki_sample_size(samples->type));
    VXKI_TRY(vxki_hdf5_enter());
    hsize_t start[VXKI_MOST_DIMENSIONS] = {0}, count[VXKI_MOST_DIMENSIONS] = {0};
    for (int d = 0; d < samples->rank; d++) {
        start[d] = (hsize_t)piece->wanted.start[d];
        count[d] = (hsize_t)piece->wanted.count[d];
    }
    const hid_t memory = H5Screate_simple(samples->rank, count, NULL);
    const hid_t space = H5Dget_space(dataset->id);
    if (H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
        H5Dread(dataset->id, dataset->memory_type, memory, space, H5P_DEFAULT, room) < 0)
        st = vxki_hdf5_fail();
    vxki_hdf5_close(space);
    vxki_hdf5_close(memory);
    vxki_hdf5_leave();
done:
    return name_piece(st, dataset, piece);
}

/* Puts the chunk in the front buffer as it is stored. `bytes` is 0 if the library finds none. */
static vxk_status load_chunk(const vxki_hdf5_stored *dataset, vxki_piece *piece, hsize_t *bytes,
                             uint32_t *skipped_filters)
{
    const vxki_chunked *samples = &dataset->samples;
    hsize_t corner[VXKI_MOST_DIMENSIONS + 1] = {0};
    void *stored = NULL;
    for (int d = 0; d < samples->rank; d++)
        corner[d] = (hsize_t)(piece->wanted.start[d] - piece->wanted.start[d] % samples->chunk[d]);

    vxk_status st = vxki_hdf5_enter();
    if (st != VXK_OK)
        return st;
    if (H5Dget_chunk_storage_size(dataset->id, corner, bytes) < 0)
        *bytes = 0;
    if (*bytes)
        st = vxki_stored_chunk_buffer(piece->buffers, *bytes, samples->chunk_bytes, &stored);
    if (stored && H5Dread_chunk(dataset->id, H5P_DEFAULT, corner, skipped_filters, stored) < 0)
        st = vxki_hdf5_fail();
    vxki_hdf5_leave();
    return st;
}

static vxk_status fetch_chunk(vxki_chunked *samples, vxki_piece *piece)
{
    vxk_status st;
    const vxki_hdf5_stored *dataset = (vxki_hdf5_stored *)samples;
    vxki_codec_list applied = {0};
    hsize_t bytes = 0;
    uint32_t skipped = 0;

    VXKI_TRY(load_chunk(dataset, piece, &bytes, &skipped));
    if (!bytes) /* It tells a chunk that was never written from a damaged index. */
        return vxki_hdf5_fetch_by_library(samples, piece);
    for (int i = 0; i < dataset->codecs.count; i++)
        if (!(skipped >> i & 1))
            applied.steps[applied.count++] = dataset->codecs.steps[i];
    st = vxki_piece_decode(samples, piece, &applied, (size_t)bytes);
done:
    return name_piece(st, dataset, piece);
}

static vxk_status fetch_run(vxki_chunked *samples, vxki_piece *piece)
{
    const vxki_hdf5_stored *dataset = (vxki_hdf5_stored *)samples;
    int64_t first = 0;
    for (int d = 0; d < samples->rank; d++)
        first += piece->wanted.start[d] * dataset->stride[d];
    const int64_t offset = dataset->offset + first * (int64_t)vxki_sample_size(samples->type);
    return name_piece(vxki_piece_read(samples, piece, dataset->fd, offset, dataset->stride),
                      dataset, piece);
}

/* 0 for one that is not IEEE's. */
static int float_type(hid_t type, size_t size)
{
    static const struct {
        size_t size, fraction_bits;
        int type;
    } FLOATS[] = {{2, 10, VXKI_F16}, {4, 23, VXK_F32}, {8, 52, VXK_F64}};
    size_t sign_at = 0, exponent_at, exponent_bits, fraction_at, fraction_bits = 0;
    H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &fraction_at, &fraction_bits);
    for (size_t i = 0; i < VXKI_COUNT(FLOATS); i++)
        if (size == FLOATS[i].size && fraction_bits == FLOATS[i].fraction_bits &&
            sign_at == 8 * size - 1)
            return FLOATS[i].type;
    return 0;
}

static int integer_type(hid_t type, size_t size)
{
    static const vxki_type_code SIGNED[] = {
        {VXK_I8, 1}, {VXK_I16, 2}, {VXK_I32, 4}, {VXKI_I64, 8}, {0}};
    static const vxki_type_code UNSIGNED[] = {
        {VXK_U8, 1}, {VXK_U16, 2}, {VXK_U32, 4}, {VXKI_U64, 8}, {0}};
    return vxki_type_of_code(H5Tget_sign(type) == H5T_SGN_NONE ? UNSIGNED : SIGNED, (int)size);
}

static vxk_status describe_type(vxki_hdf5_stored *dataset)
{
    const hid_t in_file = H5Dget_type(dataset->id), type = H5Tcopy(in_file);
    const H5T_class_t class = H5Tget_class(type);
    const size_t size = H5Tget_size(type);
    vxki_hdf5_close(in_file);
    dataset->memory_type = type;
    dataset->samples.type = class == H5T_FLOAT ? float_type(type, size) : integer_type(type, size);
    dataset->samples.swapped = size > 1 && (H5Tget_order(type) == H5T_ORDER_BE) != VXKI_BIG_ENDIAN;
    if (!dataset->samples.type)
        return vxki_fail(VXK_ERR_UNSUPPORTED, "%s has numbers of %zu bytes, of an unusual kind",
                         dataset->name, size);
    /* The library widens integers that use only some of their bits. */
    if (class == H5T_INTEGER && H5Tget_precision(type) != 8 * size) {
        H5Tset_offset(type, 0);
        H5Tset_precision(type, 8 * size);
    }
    if (H5Tget_size(type) != size)
        return vxki_fail(VXK_ERR_FORMAT, "the type of %s is damaged", dataset->name);
    return VXK_OK;
}

vxk_status vxki_hdf5_describe(vxki_hdf5_stored *dataset, hid_t properties)
{
    vxk_status st;
    vxki_chunked *samples = &dataset->samples;
    samples->rank = vxki_hdf5_shape(dataset->id, samples->shape);
    VXKI_REQUIRE(samples->rank >= 0, VXK_ERR_UNSUPPORTED, "%s is not an array of real numbers",
                 dataset->name);
    VXKI_REQUIRE(samples->rank >= 1 && samples->rank <= VXKI_MOST_DIMENSIONS, VXK_ERR_UNSUPPORTED,
                 "%s has %d dimensions, and an image has 2 to %d", dataset->name, samples->rank,
                 VXKI_MOST_DIMENSIONS);
    VXKI_TRY(describe_type(dataset));
    H5D_fill_value_t fill;
    if (H5Pfill_value_defined(properties, &fill) >= 0 && fill == H5D_FILL_VALUE_USER_DEFINED)
        H5Pget_fill_value(properties, H5T_NATIVE_DOUBLE, &samples->fill);
done:
    return st;
}

vxk_status vxki_hdf5_invent_chunks(vxki_chunked *samples)
{
    /* A band of rows would read all that lies between them, so only small planes are joined. */
    const int64_t in_plane_bytes = 1 << 20, across_planes_bytes = 64 << 10;
    int64_t bytes = (int64_t)vxki_sample_size(samples->type);
    for (int d = samples->rank - 1; d >= 0; bytes *= samples->chunk[d--]) {
        const int64_t budget = d >= samples->rank - 2 ? in_plane_bytes : across_planes_bytes;
        samples->chunk[d] = VXKI_MAX(VXKI_MIN(budget / bytes, samples->shape[d]), 1);
    }
    return vxki_chunked_complete(samples);
}

static vxk_status fail_without_filter(const vxki_hdf5_stored *dataset, H5Z_filter_t id,
                                      const char *stored_name)
{
    static const struct {
        H5Z_filter_t id;
        const char *name, *package;
    } KNOWN[] = {{307, "bzip2", "hdf5-filter-plugin"},
                 {32000, "lzf", "hdf5-plugin-lzf"},
                 {FILTER_BLOSC, "blosc", "hdf5-filter-plugin-blosc-serial"},
                 {32004, "lz4", "hdf5-filter-plugin"},
                 {32008, "bitshuffle", "hdf5-filter-plugin"},
                 {32013, "zfp", "hdf5-filter-plugin-zfp-serial"}};
    for (size_t i = 0; i < VXKI_COUNT(KNOWN); i++)
        if (id == KNOWN[i].id)
            return vxki_fail(VXK_ERR_UNSUPPORTED,
                             "%s needs the HDF5 filter %s (%d), which is missing; install the "
                             "package %s, or set HDF5_PLUGIN_PATH to a folder that has it",
                             dataset->name, KNOWN[i].name, id, KNOWN[i].package);
    return vxki_fail(VXK_ERR_UNSUPPORTED,
                     "%s needs the HDF5 filter \"%.*s\" (%d), which is missing; set "
                     "HDF5_PLUGIN_PATH to a folder that has it",
                     dataset->name, (int)strcspn(stored_name, ";\n"), stored_name, id);
}

static bool add_own_codec(vxki_hdf5_stored *dataset, H5Z_filter_t id)
{
    static const struct {
        H5Z_filter_t id;
        vxki_chunk_codec codec;
    } OURS[] = {{H5Z_FILTER_DEFLATE, VXKI_CODEC_DEFLATE},
                {H5Z_FILTER_SHUFFLE, VXKI_CODEC_SHUFFLE},
                {H5Z_FILTER_FLETCHER32, VXKI_CODEC_FLETCHER32},
                {FILTER_BLOSC, VXKI_CODEC_BLOSC},
                {FILTER_ZSTD, VXKI_CODEC_ZSTD}};
    for (size_t i = 0; i < VXKI_COUNT(OURS); i++)
        if (id == OURS[i].id)
            return vxki_add_codec(&dataset->codecs, OURS[i].codec,
                                  vxki_sample_size(dataset->samples.type)) == VXK_OK;
    return false;
}

/* `ours` comes in false if something else needs the library. */
static vxk_status examine_filters(vxki_hdf5_stored *dataset, hid_t properties, bool *ours)
{
    const unsigned count = (unsigned)VXKI_MAX(H5Pget_nfilters(properties), 0);
    dataset->samples.compressed = count > 0;
    for (unsigned i = 0; i < count && *ours; i++)
        *ours =
            add_own_codec(dataset, H5Pget_filter2(properties, i, NULL, NULL, NULL, 0, NULL, NULL));
    for (unsigned i = 0; i < count && !*ours; i++) {
        char name[64] = "";
        const H5Z_filter_t id =
            H5Pget_filter2(properties, i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(id) <= 0)
            return fail_without_filter(dataset, id, name);
    }
    return VXK_OK;
}

/* A scan that was broken off leaves a dataset of the full size. */
static vxk_status check_written(vxki_hdf5_stored *dataset, int64_t written, int64_t total)
{
    const vxk_status st = vxki_check_stored_chunks(&dataset->samples, written);
    dataset->has_gaps = written < total;
    if (st == VXK_OK && dataset->has_gaps)
        vxk_log(VXK_LOG_WARNINGS, "%s: %.3g%% of %s was never written, and reads as %g",
                vxki_hdf5_file_of(dataset->id).text, 100 - 100 * (double)written / (double)total,
                dataset->name, dataset->samples.fill);
    return st;
}

static vxk_status prepare_chunks(vxki_hdf5_stored *dataset, hid_t properties, bool ours)
{
    vxk_status st;
    vxki_chunked *samples = &dataset->samples;
    const hid_t space = H5Dget_space(dataset->id);
    hsize_t chunk[VXKI_MOST_DIMENSIONS], written = 0;
    unsigned options = 0;
    int64_t total = 1;

    VXKI_REQUIRE(H5Pget_chunk(properties, VXKI_MOST_DIMENSIONS, chunk) == samples->rank,
                 VXK_ERR_FORMAT, "the chunks of %s have another rank than it has", dataset->name);
    for (int d = 0; d < samples->rank; d++)
        samples->chunk[d] = (int64_t)chunk[d];
    VXKI_TRY(vxki_chunked_complete(samples));
    H5Pget_chunk_opts(properties, &options);
    ours = ours && !(options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    VXKI_TRY(examine_filters(dataset, properties, &ours));
    if (ours && (samples->compressed || samples->chunk_bytes <= SMALL_CHUNK_BYTES))
        samples->fetch = fetch_chunk;

    if (H5Dget_num_chunks(dataset->id, space, &written) < 0) {
        vxki_hdf5_fail();
        VXKI_TRY(vxki_fail(VXK_ERR_FORMAT, "the index of the chunks of %s is damaged: %s",
                           dataset->name, vxk_last_error()));
    }
    for (int d = 0; d < samples->rank; d++)
        total *= vxki_ceil_div(samples->shape[d], samples->chunk[d]);
    st = check_written(dataset, (int64_t)written, total);
done:
    vxki_hdf5_close(space);
    return st;
}

static vxk_status prepare_run(vxki_hdf5_stored *dataset, bool ours)
{
    vxk_status st = VXK_OK;
    vxki_chunked *samples = &dataset->samples;
    const hid_t file = H5Iget_file_id(dataset->id);
    const haddr_t offset = H5Dget_offset(dataset->id);
    const uint64_t bytes =
        (uint64_t)vxki_product(samples->shape, samples->rank) * vxki_sample_size(samples->type);
    void *handle = NULL;
    struct stat status;

    VXKI_REQUIRE(H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) >= 0 && handle &&
                     !fstat(*(int *)handle, &status),
                 VXK_ERR_IO, "libhdf5 does not give the file of %s", dataset->name);
    const uint64_t length = (uint64_t)status.st_size;
    VXKI_REQUIRE(offset <= length && bytes <= length - offset, VXK_ERR_FORMAT,
                 "the file is truncated or damaged: %s needs %" PRIu64 " bytes from byte %" PRIu64
                 ", and it has %" PRIu64,
                 dataset->name, bytes, (uint64_t)offset, length);
    dataset->fd = *(int *)handle; /* The open dataset keeps it open. */
    dataset->offset = (int64_t)offset;
    vxki_dense_strides(samples->shape, samples->rank, dataset->stride);
    if (ours)
        samples->fetch = fetch_run;
done:
    vxki_hdf5_close(file);
    return st;
}

vxk_status vxki_hdf5_prepare(vxki_hdf5_stored *dataset, hid_t properties)
{
    const vxki_chunked *samples = &dataset->samples;
    const H5D_layout_t layout = H5Pget_layout(properties);
    const hid_t type = H5Dget_type(dataset->id);
    const bool is_plain = H5Tequal(type, dataset->memory_type) > 0;
    vxki_hdf5_close(type);

    const vxk_status st = vxki_hdf5_invent_chunks(&dataset->samples);
    if (st != VXK_OK)
        return st;
    dataset->samples.fetch = vxki_hdf5_fetch_by_library;
    if (layout == H5D_CHUNKED)
        return prepare_chunks(dataset, properties, is_plain);
    /* The library would give zeros for whatever those files lack. */
    if (H5Pget_external_count(properties) > 0)
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "%s keeps its values in raw files; bring them in with h5repack",
                         dataset->name);
    const hsize_t stored = H5Dget_storage_size(dataset->id);
    if (!stored)
        return check_written(dataset, 0, 1);
    if (stored / vxki_sample_size(samples->type) !=
        (hsize_t)vxki_product(samples->shape, samples->rank))
        return vxki_fail(VXK_ERR_FORMAT, "%s claims the shape %s, but stores %" PRIu64 " bytes",
                         dataset->name, vxki_name_shape(samples->shape, samples->rank).text,
                         (uint64_t)stored);
    return layout == H5D_CONTIGUOUS ? prepare_run(dataset, is_plain) : VXK_OK;
}
#endif

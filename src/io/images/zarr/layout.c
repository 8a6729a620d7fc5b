#include "layout.h"

#include <math.h>
#include <stdio.h>

static const struct {
    const char *name;
    char letter;
    int type;
} TYPES[] = {{"uint8", 'u', VXK_U8},    {"int8", 'i', VXK_I8},     {"uint16", 'u', VXK_U16},
             {"int16", 'i', VXK_I16},   {"uint32", 'u', VXK_U32},  {"int32", 'i', VXK_I32},
             {"uint64", 'u', VXKI_U64}, {"int64", 'i', VXKI_I64},  {"float16", 'f', VXKI_F16},
             {"float32", 'f', VXK_F32}, {"float64", 'f', VXK_F64}, {"bool", 'b', VXK_U8}};

static size_t row_of_type(int type)
{
    size_t row = 0;
    while (TYPES[row].type != type)
        row++;
    return row;
}

const char *vxki_zarr_type_name(int type)
{
    return TYPES[row_of_type(type)].name;
}

char vxki_zarr_type_letter(int type)
{
    return TYPES[row_of_type(type)].letter;
}

#ifdef VXKI_HAVE_JANSSON

enum {
    MOST_CHUNKS_IN_SHARD = 1 << 22
};

/* Takes Zarr 3's "uint16" or Zarr 2's "<u2". */
static vxk_status parse_type(const char *name, vxki_chunked *samples)
{
    for (size_t i = 0; i < VXKI_COUNT(TYPES); i++) {
        const char code[] = {TYPES[i].letter, (char)('0' + vxki_sample_size(TYPES[i].type)), 0};
        if (!strcmp(name, TYPES[i].name) || (strspn(name, "<>|") == 1 && !strcmp(name + 1, code))) {
            samples->type = TYPES[i].type;
            samples->swapped = name[0] == (VXKI_BIG_ENDIAN ? '<' : '>');
            return VXK_OK;
        }
    }
    return vxki_fail(VXK_ERR_UNSUPPORTED, "its data type \"%.40s\" is not a plain integer or float",
                     name);
}

/* Zarr 3 may give a float's bits in hexadecimal. */
static bool parse_bits(const char *text, vxki_chunked *samples)
{
    const size_t size = vxki_sample_size(samples->type);
    if (strncmp(text, "0x", 2) != 0 || strspn(text + 2, "0123456789abcdefABCDEF") != 2 * size)
        return false;
    uint64_t bits = strtoull(text, NULL, 16);
    if (VXKI_BIG_ENDIAN)
        bits <<= 64 - 8 * size;
    uint64_t aligned[1];
    memcpy(aligned, &bits, sizeof bits);
    vxki_convert_samples(&samples->fill, VXK_F64, aligned, &(vxki_encoding){.type = samples->type},
                         1);
    return true;
}

static vxk_status parse_fill(const json_t *fill, vxki_chunked *samples)
{
    const char *text = json_is_string(fill) ? json_string_value(fill) : "";
    if (!fill || json_is_null(fill) || json_is_boolean(fill))
        samples->fill = json_is_true(fill);
    else if (json_is_number(fill))
        samples->fill = json_number_value(fill);
    else if (!strcmp(text, "NaN") || !strcmp(text, "Infinity") || !strcmp(text, "-Infinity"))
        samples->fill = strtod(text, NULL);
    else if (!parse_bits(text, samples))
        return vxki_fail(VXK_ERR_FORMAT, "its fill_value is not a number");
    return VXK_OK;
}

static vxk_status parse_counts(const json_t *object, const char *key, int rank, int64_t *counts)
{
    if (vxki_json_counts(json_object_get(object, key), (size_t)rank, counts))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT, "its \"%s\" is not a list of %d whole numbers from 0 to 2^53",
                     key, rank);
}

static vxk_status parse_separator(const json_t *object, const char *key, vxki_zarr_layout *layout)
{
    const char *separator = vxki_json_text(object, key);
    if (!strcmp(separator, "/") || !strcmp(separator, "."))
        layout->separator = separator[0];
    else if (*separator)
        return vxki_fail(VXK_ERR_FORMAT, "its %s is \"%.10s\", not \".\" or \"/\"", key, separator);
    return VXK_OK;
}

/* A codec from bytes to bytes, by its name in either version. */
static vxk_status add_codec(const char *name, const json_t *configuration, vxki_codec_list *list)
{
    static const struct {
        const char *name;
        vxki_chunk_codec codec;
    } CODECS[] = {{"gzip", VXKI_CODEC_DEFLATE},    {"zlib", VXKI_CODEC_DEFLATE},
                  {"zstd", VXKI_CODEC_ZSTD},       {"blosc", VXKI_CODEC_BLOSC},
                  {"shuffle", VXKI_CODEC_SHUFFLE}, {"crc32c", VXKI_CODEC_CRC32C}};
    static const char PREFIX[] = "numcodecs.";
    const char *bare = strncmp(name, PREFIX, strlen(PREFIX)) ? name : name + strlen(PREFIX);
    const json_t *size = json_object_get(configuration, "elementsize");
    const double element_size = size ? fmin(fmax(json_number_value(size), 1), INT32_MAX) : 4;
    for (size_t i = 0; i < VXKI_COUNT(CODECS); i++)
        if (!strcmp(bare, CODECS[i].name))
            return vxki_add_codec(list, CODECS[i].codec, (size_t)element_size);
    return vxki_fail(VXK_ERR_UNSUPPORTED,
                     "it needs the codec \"%.40s\" where voxkern has only blosc, zstd, gzip, zlib, "
                     "shuffle and crc32c",
                     name);
}

/* `order` lists the array's dimensions as a chunk stores them, from the slowest. */
static vxk_status lay_out_chunk(vxki_chunked *samples, const int64_t *order)
{
    const vxk_status st = vxki_chunked_complete(samples);
    int64_t stride = 1;
    for (int i = samples->rank - 1; i >= 0 && st == VXK_OK; stride *= samples->chunk[order[i--]])
        samples->chunk_stride[order[i]] = stride;
    return st;
}

static vxk_status parse_version_2(const json_t *metadata, vxki_zarr_layout *layout)
{
    vxk_status st;
    vxki_chunked *samples = &layout->samples;
    const json_t *filters = json_object_get(metadata, "filters");
    const json_t *compressor = json_object_get(metadata, "compressor");
    const char *order_name = vxki_json_text(metadata, "order");
    int64_t order[VXKI_MOST_DIMENSIONS];

    VXKI_TRY(parse_type(vxki_json_text(metadata, "dtype"), samples));
    VXKI_TRY(parse_counts(metadata, "chunks", samples->rank, samples->chunk));
    memcpy(layout->file_shape, samples->chunk, sizeof layout->file_shape);
    layout->separator = '.';
    VXKI_TRY(parse_separator(metadata, "dimension_separator", layout));
    VXKI_REQUIRE(!filters || json_is_null(filters) || json_is_array(filters), VXK_ERR_FORMAT,
                 "its filters are not a list");
    for (size_t i = 0; i < json_array_size(filters); i++) {
        const json_t *filter = json_array_get(filters, i);
        VXKI_TRY(add_codec(vxki_json_text(filter, "id"), filter, &layout->codecs));
    }
    if (compressor && !json_is_null(compressor))
        VXKI_TRY(add_codec(vxki_json_text(compressor, "id"), compressor, &layout->codecs));
    VXKI_REQUIRE(!strcmp(order_name, "C") || !strcmp(order_name, "F"), VXK_ERR_FORMAT,
                 "its order is \"%.10s\", not \"C\" or \"F\"", order_name);
    for (int d = 0; d < samples->rank; d++)
        order[d] = order_name[0] == 'C' ? d : samples->rank - 1 - d;
    st = lay_out_chunk(samples, order);
done:
    return st;
}

/* Zarr 3 names a codec, a grid or an encoding by an object, or by a bare string. */
static const char *name_of(const json_t *item)
{
    return json_is_string(item) ? json_string_value(item) : vxki_json_text(item, "name");
}

static const json_t *configuration_of(const json_t *item)
{
    return json_object_get(item, "configuration");
}

static vxk_status apply_transpose(const json_t *configuration, int rank, int64_t *order)
{
    int64_t chosen[VXKI_MOST_DIMENSIONS], before[VXKI_MOST_DIMENSIONS];
    bool taken[VXKI_MOST_DIMENSIONS] = {false};
    const vxk_status st = parse_counts(configuration, "order", rank, chosen);
    memcpy(before, order, sizeof before);
    for (int i = 0; i < rank && st == VXK_OK; i++) {
        if (chosen[i] >= rank || taken[chosen[i]])
            return vxki_fail(VXK_ERR_FORMAT, "its transpose does not name each dimension once");
        taken[chosen[i]] = true;
        order[i] = before[chosen[i]];
    }
    return st;
}

/* Transposes come first, then the samples become bytes, and then those are encoded. */
static vxk_status parse_codecs(const json_t *codecs, vxki_zarr_layout *layout)
{
    vxk_status st;
    vxki_chunked *samples = &layout->samples;
    int64_t order[VXKI_MOST_DIMENSIONS] = {0, 1, 2, 3, 4, 5, 6, 7};
    size_t i = 0;

    for (; !strcmp(name_of(json_array_get(codecs, i)), "transpose"); i++)
        VXKI_TRY(
            apply_transpose(configuration_of(json_array_get(codecs, i)), samples->rank, order));
    const json_t *bytes = json_array_get(codecs, i++);
    VXKI_REQUIRE(!strcmp(name_of(bytes), "bytes"), VXK_ERR_UNSUPPORTED,
                 "it has the codec \"%.40s\" where voxkern reads only \"bytes\"", name_of(bytes));
    const char *endian = vxki_json_text(configuration_of(bytes), "endian");
    VXKI_REQUIRE(!*endian || !strcmp(endian, "little") || !strcmp(endian, "big"), VXK_ERR_FORMAT,
                 "its byte order is \"%.10s\", not \"little\" or \"big\"", endian);
    samples->swapped = !strcmp(endian, "big") != VXKI_BIG_ENDIAN;
    for (; i < json_array_size(codecs); i++) {
        const json_t *codec = json_array_get(codecs, i);
        VXKI_TRY(add_codec(name_of(codec), configuration_of(codec), &layout->codecs));
    }
    st = lay_out_chunk(samples, order);
done:
    return st;
}

static vxk_status parse_shard_index(const json_t *sharding, vxki_zarr_layout *layout)
{
    const json_t *codecs = json_object_get(sharding, "index_codecs");
    const json_t *first = json_array_get(codecs, 0);
    const bool is_summed = !strcmp(name_of(json_array_get(codecs, 1)), "crc32c");
    if (strcmp(name_of(first), "bytes") != 0 || json_array_size(codecs) != 1u + is_summed ||
        !strcmp(vxki_json_text(configuration_of(first), "endian"), "big"))
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "its index_codecs are not little-endian bytes and at most a crc32c");
    layout->index_first = !strcmp(vxki_json_text(sharding, "index_location"), "start");
    return is_summed ? vxki_add_codec(&layout->index_codecs, VXKI_CODEC_CRC32C, 0) : VXK_OK;
}

static vxk_status parse_sharding(const json_t *sharding, vxki_zarr_layout *layout)
{
    vxk_status st;
    vxki_chunked *samples = &layout->samples;
    int64_t chunks = 1;

    layout->sharded = true;
    VXKI_TRY(parse_counts(sharding, "chunk_shape", samples->rank, samples->chunk));
    VXKI_TRY(parse_codecs(json_object_get(sharding, "codecs"), layout));
    for (int d = 0; d < samples->rank; d++) {
        const int64_t along = layout->file_shape[d] / samples->chunk[d];
        VXKI_REQUIRE(along && along * samples->chunk[d] == layout->file_shape[d] &&
                         along <= MOST_CHUNKS_IN_SHARD / chunks,
                     VXK_ERR_FORMAT, "its shards of %s are not 1 to 2^22 whole chunks of %s",
                     vxki_name_shape(layout->file_shape, samples->rank).text,
                     vxki_name_shape(samples->chunk, samples->rank).text);
        chunks *= along;
    }
    layout->index_bytes = (size_t)chunks * VXKI_SHARD_ENTRY_BYTES;
    st = parse_shard_index(sharding, layout);
done:
    return st;
}

static vxk_status parse_version_3(const json_t *metadata, vxki_zarr_layout *layout)
{
    vxk_status st;
    vxki_chunked *samples = &layout->samples;
    const json_t *grid = json_object_get(metadata, "chunk_grid");
    const json_t *keys = json_object_get(metadata, "chunk_key_encoding");
    const json_t *codecs = json_object_get(metadata, "codecs");

    VXKI_TRY(parse_type(name_of(json_object_get(metadata, "data_type")), samples));
    VXKI_REQUIRE(!json_array_size(json_object_get(metadata, "storage_transformers")),
                 VXK_ERR_UNSUPPORTED, "it needs storage_transformers, and voxkern has none");
    VXKI_REQUIRE(!strcmp(name_of(grid), "regular"), VXK_ERR_UNSUPPORTED,
                 "its chunk_grid is \"%.40s\", not \"regular\"", name_of(grid));
    VXKI_TRY(
        parse_counts(configuration_of(grid), "chunk_shape", samples->rank, layout->file_shape));
    layout->keys_start_with_c = !strcmp(name_of(keys), "default");
    VXKI_REQUIRE(layout->keys_start_with_c || !strcmp(name_of(keys), "v2"), VXK_ERR_UNSUPPORTED,
                 "its chunk_key_encoding is \"%.40s\", not \"default\" or \"v2\"", name_of(keys));
    layout->separator = layout->keys_start_with_c ? '/' : '.';
    VXKI_TRY(parse_separator(configuration_of(keys), "separator", layout));

    const json_t *first = json_array_get(codecs, 0);
    if (json_array_size(codecs) == 1 && !strcmp(name_of(first), "sharding_indexed"))
        return parse_sharding(configuration_of(first), layout);
    memcpy(samples->chunk, layout->file_shape, sizeof samples->chunk);
    st = parse_codecs(codecs, layout);
done:
    return st;
}

vxk_status vxki_zarr_parse_layout(const vxki_zarr_node *node, vxki_zarr_layout *layout)
{
    vxk_status st;
    vxki_chunked *samples = &layout->samples;
    const size_t rank = json_array_size(json_object_get(node->metadata, "shape"));

    VXKI_REQUIRE(rank >= 2 && rank <= VXKI_MOST_DIMENSIONS, VXK_ERR_UNSUPPORTED,
                 "its shape has %zu dimensions, and an image has 2 to %d", rank,
                 VXKI_MOST_DIMENSIONS);
    samples->rank = (int)rank;
    VXKI_TRY(parse_counts(node->metadata, "shape", samples->rank, samples->shape));
    VXKI_TRY(node->version == 2 ? parse_version_2(node->metadata, layout)
                                : parse_version_3(node->metadata, layout));
    VXKI_TRY(parse_fill(json_object_get(node->metadata, "fill_value"), samples));
    samples->swapped = samples->swapped && vxki_sample_size(samples->type) > 1;
    samples->compressed = layout->codecs.count > 0;
done:
    return st;
}
#endif

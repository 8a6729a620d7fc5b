/* MetaImage: lines of "Key = value", of which ElementDataFile is the last. */
#include "format.h"

#include <strings.h>

#include "io/text.h"

enum {
    MOST_AXES = 4,
    LONGEST_LINE = 8192
};

/* The first name of each type is the one that we write. */
static const struct {
    const char *name;
    int type;
} TYPES[] = {{"MET_UCHAR", VXK_U8},   {"MET_CHAR", VXK_I8},         {"MET_USHORT", VXK_U16},
             {"MET_SHORT", VXK_I16},  {"MET_UINT", VXK_U32},        {"MET_INT", VXK_I32},
             {"MET_ULONG", VXK_U32},  {"MET_LONG", VXK_I32},        {"MET_FLOAT", VXK_F32},
             {"MET_DOUBLE", VXK_F64}, {"MET_ULONG_LONG", VXKI_U64}, {"MET_LONG_LONG", VXKI_I64}};

enum {
    AXES,
    SIZE,
    SPACING,
    EXTENT,
    ORIGIN,
    DIRECTION,
    CHANNELS,
    SKIP,
    NUMERIC_KEYS
};

static const char *const KEYS[NUMERIC_KEYS][3] = {
    [AXES] = {"NDims"},
    [SIZE] = {"DimSize"},
    [SPACING] = {"ElementSpacing"},
    [EXTENT] = {"ElementSize"},
    [ORIGIN] = {"Offset", "Origin", "Position"},
    [DIRECTION] = {"TransformMatrix", "Rotation", "Orientation"},
    [CHANNELS] = {"ElementNumberOfChannels"},
    [SKIP] = {"HeaderSize"}};

typedef struct header {
    double values[NUMERIC_KEYS][MOST_AXES * MOST_AXES];
    size_t counts[NUMERIC_KEYS];
    int type;
    bool big_endian, compressed;
    const char *data_file; /* In `line`. */
    char line[LONGEST_LINE];
} header;

/* Only metadata has lines longer than the buffer, so their ends are dropped. */
static vxk_status read_line(vxki_input *input, char *line)
{
    size_t length = 0;
    int byte;
    while ((byte = vxki_input_byte(input)) > 0 && byte != '\n')
        if (length < LONGEST_LINE - 1)
            line[length++] = (char)byte;
    line[length] = 0;
    if (!byte || (byte < 0 && !length))
        return vxki_fail(VXK_ERR_FORMAT, "it is truncated, or is not a MetaImage header: no "
                                         "ElementDataFile line ends it");
    return VXK_OK;
}

static vxk_status parse_flag(const char *key, const char *value, bool *flag)
{
    *flag = *value && strchr("Tt1", *value);
    if (*flag || (*value && strchr("Ff0", *value)))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT, "%s is \"%.40s\"; use True or False", key, value);
}

static vxk_status parse_type(const char *value, int *type)
{
    for (size_t i = 0; i < VXKI_COUNT(TYPES); i++) {
        const size_t length = strlen(TYPES[i].name);
        *type = TYPES[i].type;
        if (!strncasecmp(value, TYPES[i].name, length) &&
            (!value[length] || !strcasecmp(value + length, "_ARRAY")))
            return VXK_OK;
    }
    return vxki_fail(VXK_ERR_FORMAT, "ElementType is \"%.40s\"; use one such as MET_SHORT", value);
}

static vxk_status parse_field(header *h, const char *key, const char *value)
{
    for (int k = 0; k < NUMERIC_KEYS; k++)
        for (int alias = 0; alias < 3 && KEYS[k][alias]; alias++)
            if (!strcasecmp(key, KEYS[k][alias]))
                return vxki_parse_numbers(key, value, VXKI_COUNT(h->values[k]), h->values[k],
                                          &h->counts[k]);
    if (!strcasecmp(key, "ElementType"))
        return parse_type(value, &h->type);
    if (!strcasecmp(key, "BinaryDataByteOrderMSB") || !strcasecmp(key, "ElementByteOrderMSB"))
        return parse_flag(key, value, &h->big_endian);
    if (!strcasecmp(key, "CompressedData"))
        return parse_flag(key, value, &h->compressed);
    if (!strcasecmp(key, "BinaryData") && *value && strchr("Ff0", *value))
        return vxki_fail(VXK_ERR_UNSUPPORTED, "its pixels are text; save it with binary data");
    if (!strcasecmp(key, "ElementDataFile"))
        h->data_file = value;
    return VXK_OK;
}

static vxk_status parse_header(vxki_input *input, header *h)
{
    vxk_status st = VXK_OK;
    while (!h->data_file) {
        VXKI_TRY(read_line(input, h->line));
        char *key;
        const char *value = vxki_split_pair(vxki_skip_bom(h->line), '=', &key);
        if (value)
            VXKI_TRY(parse_field(h, key, value));
    }
done:
    return st;
}

static vxk_status read_layout(vxk_reader *reader, const header *h)
{
    vxk_status st = VXK_OK;
    int64_t axes, size[MOST_AXES] = {1, 1, 1, 1};

    VXKI_REQUIRE(vxki_whole_number(h->values[AXES][0], 1, &axes) && axes <= MOST_AXES,
                 VXK_ERR_FORMAT, "NDims is %g; it must be 1 to %d", h->values[AXES][0], MOST_AXES);
    for (int k = SIZE; k <= DIRECTION; k++) {
        const size_t needed = (size_t)(k == DIRECTION ? axes * axes : axes);
        VXKI_REQUIRE(h->counts[k] == needed || (k != SIZE && !h->counts[k]) ||
                         (k != DIRECTION && h->counts[k] > needed),
                     VXK_ERR_FORMAT, "%s has %zu numbers, and needs %zu", KEYS[k][0], h->counts[k],
                     needed);
    }
    for (int a = 0; a < axes; a++)
        VXKI_REQUIRE(vxki_whole_number(h->values[SIZE][a], 1, &size[a]), VXK_ERR_FORMAT,
                     "DimSize has %g; each must be a whole number from 1", h->values[SIZE][a]);
    memcpy(reader->desc.size, size, sizeof reader->desc.size);
    reader->info.frames = size[3];
    VXKI_REQUIRE(!h->counts[CHANNELS] ||
                     vxki_whole_number(h->values[CHANNELS][0], 1, &reader->info.channels),
                 VXK_ERR_FORMAT, "ElementNumberOfChannels is %g", h->values[CHANNELS][0]);
    VXKI_REQUIRE(h->type, VXK_ERR_FORMAT, "the header has no ElementType");
    reader->encoding.type = h->type;
    if (h->type == VXK_U8 && (reader->info.channels == 3 || reader->info.channels == 4))
        VXKI_TRY(vxki_check_colour(reader));
done:
    return st;
}

static vxk_status read_geometry(vxk_reader *reader, const header *h)
{
    const int axes = (int)h->values[AXES][0], spatial = VXKI_MIN(axes, 3);
    const int spacing_key = h->counts[SPACING] ? SPACING : EXTENT;
    vxk_transform map = vxk_transform_identity();
    for (int a = 0; a < spatial; a++) {
        const double spacing = h->values[spacing_key][a];
        for (int row = 0; row < spatial; row++)
            map.m[row][a] =
                (spacing == 0 ? 1 : spacing) *
                (h->counts[DIRECTION] ? h->values[DIRECTION][a * axes + row] : a == row);
        map.m[a][3] = h->values[ORIGIN][a];
    }
    return vxki_reader_place(reader, &map);
}

static vxk_status open_data_file(vxk_reader *reader, const char *name)
{
    vxk_status st;
    char *path = NULL;
    VXKI_REQUIRE(strncmp(name, "LIST", 4) != 0 && !strchr(name, '%'), VXK_ERR_UNSUPPORTED,
                 "its slices are in separate files (%.80s); join them into one raw file", name);
    VXKI_REQUIRE(strncmp(name, "LOCAL", strlen(name)), VXK_ERR_FORMAT,
                 "the file is truncated: it ends within ElementDataFile");
    vxki_input_close(reader->raw.input);
    reader->raw.input = NULL;
    VXKI_TRY(vxki_sibling_path(reader->path, name, &path));
    if ((st = vxki_input_open(path, &reader->raw.input)) != VXK_OK)
        vxk_set_error("its data file %s: %s", path, vxk_last_error());
done:
    free(path);
    return st;
}

static vxk_status locate_pixels(vxk_reader *reader, const header *h)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    int64_t skip, bytes;

    VXKI_REQUIRE(vxki_whole_number(h->values[SKIP][0], h->compressed ? 0 : -1, &skip),
                 VXK_ERR_FORMAT, "HeaderSize is %g, which is no offset", h->values[SKIP][0]);
    if (strcasecmp(h->data_file, "LOCAL") != 0)
        VXKI_TRY(open_data_file(reader, h->data_file));
    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    if (skip < 0) /* The pixels end the file. */
        skip = vxki_input_capacity(raw->input) - bytes;
    raw->offset = VXKI_MAX(skip, vxki_input_tell(raw->input));
    raw->swapped = h->big_endian != VXKI_BIG_ENDIAN;
    if (h->compressed) {
        VXKI_TRY(vxki_input_seek(raw->input, raw->offset));
        VXKI_TRY(vxki_input_inflate(raw->input));
        raw->offset = 0;
    }
    VXKI_TRY(vxki_raw_check(reader));
done:
    return st;
}

static vxk_status open_metaimage(vxk_reader *reader)
{
    vxk_status st;
    header h = {0};
    VXKI_TRY(vxki_input_open(reader->path, &reader->raw.input));
    VXKI_TRY(parse_header(reader->raw.input, &h));
    VXKI_TRY(read_layout(reader, &h));
    VXKI_TRY(locate_pixels(reader, &h));
    VXKI_TRY(read_geometry(reader, &h));
done:
    return st;
}

/* ITK needs the compressed size, which is known last, so the header leaves room for it. */
enum {
    SIZE_DIGITS = 15
};

typedef struct size_field {
    int64_t offset;
    int64_t data_start;
} size_field;

static void write_geometry(vxk_output *output, const vxk_image_desc *desc, size_t axes)
{
    const vxk_geometry *g = &desc->geometry;
    vxk_output_printf(output, "TransformMatrix =");
    for (size_t i = 0; i < axes * axes; i++)
        vxki_output_numbers(output, " ", &g->direction[i % axes][i / axes], 1);
    vxk_output_printf(output, "\nOffset =");
    vxki_output_numbers(output, " ", g->origin, axes);
    vxk_output_printf(output, "\nElementSpacing =");
    vxki_output_numbers(output, " ", g->spacing, axes);
    vxk_output_printf(output, "\nDimSize =");
    for (size_t a = 0; a < axes; a++)
        vxk_output_printf(output, " %" PRId64, desc->size[a]);
}

static vxk_status begin_metaimage(vxk_writer *writer)
{
    vxk_status st;
    char *data_path = NULL;
    size_field *field = NULL;
    const bool compress = writer->opts.compress;
    const size_t axes = vxki_is_plane(&writer->desc) ? 2 : 3;
    size_t type = 0;
    while (TYPES[type].type != writer->desc.type)
        type++;

    VXKI_TRY(vxk_output_create(writer->path, &writer->output));
    if (vxki_ends_with(writer->path, ".mhd"))
        VXKI_TRY(vxki_writer_detach(writer, compress ? ".zraw" : ".raw", &data_path));
    vxk_output *output = writer->output, *data = data_path ? writer->data_output : output;
    vxk_output_printf(output,
                      "ObjectType = Image\nNDims = %zu\nBinaryData = True\n"
                      "BinaryDataByteOrderMSB = %s\nCompressedData = %s\n",
                      axes, VXKI_BIG_ENDIAN ? "True" : "False", compress ? "True" : "False");
    if (compress) {
        VXKI_NEW(field, 1);
        writer->state = field;
        vxk_output_printf(output, "CompressedDataSize = %*s\n", SIZE_DIGITS, "");
        field->offset = vxki_output_tell(output) - SIZE_DIGITS - 1;
    }
    write_geometry(output, &writer->desc, axes);
    VXKI_TRY(vxk_output_printf(output, "\nElementType = %s\nElementDataFile = %s\n",
                               TYPES[type].name, data_path ? vxki_base_name(data_path) : "LOCAL"));
    if (compress) {
        field->data_start = vxki_output_tell(data);
        VXKI_TRY(vxki_output_deflate(data, VXKI_ZLIB));
    }
done:
    free(data_path);
    return st;
}

static vxk_status finish_metaimage(vxk_writer *writer)
{
    const size_field *field = writer->state;
    vxk_output *data = writer->data_output ? writer->data_output : writer->output;
    const vxk_status st = vxki_output_flush(data);
    if (st != VXK_OK || !field)
        return st;
    char digits[32];
    snprintf(digits, sizeof digits, "%*" PRId64, SIZE_DIGITS,
             vxki_output_tell(data) - field->data_start);
    return vxki_output_patch(writer->output, field->offset, digits, SIZE_DIGITS);
}

const vxki_format vxki_metaimage = {.name = "MetaImage",
                                    .suffixes = ".mha .mhd",
                                    .open = open_metaimage,
                                    .read = vxki_raw_read,
                                    .begin = begin_metaimage,
                                    .append = vxki_raw_append,
                                    .finish = finish_metaimage};

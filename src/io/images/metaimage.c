/* MetaImage: lines of "Key = value", of which ElementDataFile is the last. */
#include "format.h"

#include <strings.h>
#include <unistd.h>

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
    VALUE_SLOPE,
    VALUE_OFFSET,
    NUMERIC_KEYS
};

/* Where a header has several names of one key, the first here counts, as in ITK. */
static const char *const KEYS[NUMERIC_KEYS][3] = {
    [AXES] = {"NDims"},
    [SIZE] = {"DimSize"},
    [SPACING] = {"ElementSpacing"},
    [EXTENT] = {"ElementSize"},
    [ORIGIN] = {"Origin", "Offset", "Position"},
    [DIRECTION] = {"TransformMatrix", "Rotation", "Orientation"},
    [CHANNELS] = {"ElementNumberOfChannels"},
    [SKIP] = {"HeaderSize"},
    [VALUE_SLOPE] = {"ElementToIntensityFunctionSlope"},
    [VALUE_OFFSET] = {"ElementToIntensityFunctionOffset"}};

typedef struct header {
    double values[NUMERIC_KEYS][MOST_AXES * MOST_AXES];
    size_t counts[NUMERIC_KEYS];
    int aliases[NUMERIC_KEYS];     /* Which of its names each key came under. */
    bool other_case[NUMERIC_KEYS]; /* ITK knows each name in one case only. */
    int type;
    bool big_endian, compressed;
    char unit[32], anatomical_orientation[8];
    const char *data_file; /* In `line`. */
    char line[LONGEST_LINE];
} header;

/* Only metadata has lines longer than the buffer, so their ends are dropped. */
static vxk_status read_line(vxki_file *input, char *line)
{
    size_t length = 0;
    int byte;
    while ((byte = vxki_file_byte(input)) > 0 && byte != '\n' && byte != '\r')
        if (length < LONGEST_LINE - 1)
            line[length++] = (char)byte;
    line[length] = 0;
    if (!byte || (byte < 0 && !length))
        return vxki_fail(VXK_ERR_FORMAT, "it is truncated, or is not a MetaImage header: no "
                                         "ElementDataFile line ends it");
    const int64_t after = vxki_file_tell(input);
    if (byte == '\r' && vxki_file_byte(input) != '\n')
        return vxki_file_seek(input, after);
    return VXK_OK;
}

/* As in MetaIO, only the first letter counts. */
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

static bool find_numeric_key(const char *name, int *key, int *alias)
{
    for (*key = 0; *key < NUMERIC_KEYS; ++*key)
        for (*alias = 0; *alias < 3 && KEYS[*key][*alias]; ++*alias)
            if (!strcasecmp(name, KEYS[*key][*alias]))
                return true;
    return false;
}

static vxk_status parse_key(header *h, const char *key, const char *value)
{
    int k, alias;
    if (find_numeric_key(key, &k, &alias)) {
        if (h->counts[k] && alias > h->aliases[k])
            return VXK_OK;
        h->aliases[k] = alias;
        h->other_case[k] = strcmp(key, KEYS[k][alias]) != 0;
        return vxki_parse_numbers(key, value, VXKI_COUNT(h->values[k]), h->values[k],
                                  &h->counts[k]);
    }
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
    if (!strcasecmp(key, "DistanceUnits"))
        snprintf(h->unit, sizeof h->unit, "%s", value);
    if (!strcasecmp(key, "AnatomicalOrientation"))
        snprintf(h->anatomical_orientation, sizeof h->anatomical_orientation, "%s", value);
    return VXK_OK;
}

/* MetaIO takes a colon for the equals sign. */
static const char *split_line(char *line, char **key)
{
    const char *separator = strpbrk(line, "=:");
    return separator ? vxki_split_pair(vxki_skip_bom(line), *separator, key) : NULL;
}

/* People add lines at the end of a detached header, where no reader looks. */
static void warn_of_late_keys(const vxk_reader *reader)
{
    enum {
        MOST_LINES = 100
    };
    char line[LONGEST_LINE], *key;
    for (int i = 0; i < MOST_LINES && read_line(reader->raw.input, line) == VXK_OK; i++) {
        int k, alias;
        if (split_line(line, &key) &&
            (find_numeric_key(key, &k, &alias) || strcasestr(key, "ByteOrderMSB")))
            vxk_log(VXK_LOG_WARNINGS,
                    "%s: %s is ignored, because ElementDataFile ends the header; move it up",
                    reader->path, key);
    }
}

static vxk_status parse_header(vxki_file *input, header *h)
{
    vxk_status st = VXK_OK;
    while (!h->data_file) {
        VXKI_TRY(read_line(input, h->line));
        char *key;
        const char *value = split_line(h->line, &key);
        if (value)
            VXKI_TRY(parse_key(h, key, value));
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
        const bool is_left_out = k != SIZE && !h->counts[k];
        /* Numbers to spare do no harm, except in a matrix, whose rows they would shift. */
        const bool has_spares = k != DIRECTION && h->counts[k] > needed;
        VXKI_REQUIRE(h->counts[k] == needed || is_left_out || has_spares, VXK_ERR_FORMAT,
                     "%s has %zu numbers, and needs %zu", KEYS[k][0], h->counts[k], needed);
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
    reader->colour =
        h->type == VXK_U8 && (reader->info.channels == 3 || reader->info.channels == 4);
done:
    return st;
}

/* `given` says which keys count. */
static vxk_transform index_to_world(const header *h, const bool given[NUMERIC_KEYS], double unit)
{
    const int axes = (int)h->values[AXES][0], spatial = VXKI_MIN(axes, 3);
    const int spacing_key = given[SPACING] ? SPACING : EXTENT;
    vxk_transform map = vxk_transform_identity();
    for (int a = 0; a < spatial; a++) {
        double spacing = h->values[spacing_key][a];
        if (!given[spacing_key] || spacing == 0)
            spacing = 1;
        for (int row = 0; row < spatial; row++) {
            const double cosine =
                given[DIRECTION] ? h->values[DIRECTION][a * axes + row] : a == row;
            map.m[row][a] = cosine * spacing * unit;
        }
        map.m[a][3] = given[ORIGIN] ? h->values[ORIGIN][a] * unit : 0;
    }
    return map;
}

static vxk_status read_geometry(vxk_reader *reader, const header *h)
{
    const double unit = vxki_header_unit(reader->path, h->unit);
    bool given[NUMERIC_KEYS], seen_by_itk[NUMERIC_KEYS];
    for (int k = 0; k < NUMERIC_KEYS; k++) {
        given[k] = h->counts[k];
        seen_by_itk[k] = given[k] && !h->other_case[k];
    }
    reader->itk = (vxki_itk_view){.cause = unit != 1 ? "ignores the unit in DistanceUnits"
                                                     : "ignores keys in the wrong case",
                                  .map = index_to_world(h, seen_by_itk, 1)};
    if (h->values[AXES][0] == MOST_AXES) {
        reader->time_step = h->values[given[SPACING] ? SPACING : EXTENT][3];
        reader->time_origin = h->values[ORIGIN][3];
    }
    const vxk_transform map = index_to_world(h, given, unit);
    return vxki_reader_place(reader, &map);
}

/* ITK uses none of these either, and the programs that write them count on that. */
static void warn_of_unused_keys(const vxk_reader *reader, const header *h)
{
    const double slope = h->counts[VALUE_SLOPE] ? h->values[VALUE_SLOPE][0] : 1;
    if (slope != 1 || h->values[VALUE_OFFSET][0] != 0)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its ElementToIntensityFunction, a slope of %g and an offset of %g, is not "
                "applied; values are read as stored",
                reader->path, slope, h->values[VALUE_OFFSET][0]);
    /* The letters name the sides that the axes come from, so RAI is what we assume. */
    const char *letters = h->anatomical_orientation;
    if (!h->counts[DIRECTION] && !strchr(letters, '?') &&
        strncasecmp(letters, "RAI", strlen(letters)) != 0)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its AnatomicalOrientation, %s, is not used; give a TransformMatrix",
                reader->path, letters);
    for (int a = 0; a < 3 && h->counts[SPACING]; a++)
        if (reader->desc.size[a] > 1 && h->values[SPACING][a] == 0)
            vxk_log(VXK_LOG_WARNINGS, "%s: its ElementSpacing along %c is 0, and taken for 1",
                    reader->path, "xyz"[a]);
}

/* As in MetaIO, a data file may have been gzipped since the header named it. */
static vxk_status find_data_file(const char *header_path, const char *name, char **path)
{
    vxk_status st;
    char *packed = NULL;
    VXKI_TRY(vxki_sibling_path(header_path, name, path));
    VXKI_TRY(vxki_format_text(&packed, "%s.gz", *path));
    if (access(*path, F_OK) && !access(packed, F_OK)) {
        free(*path);
        *path = packed;
        packed = NULL;
    }
done:
    free(packed);
    return st;
}

static vxk_status open_data_file(vxk_reader *reader, const char *name)
{
    vxk_status st;
    char *path = NULL;
    VXKI_REQUIRE(strncmp(name, "LIST", 4) != 0 && !strchr(name, '%'), VXK_ERR_UNSUPPORTED,
                 "its slices are in separate files (%.80s); join them into one raw file", name);
    VXKI_REQUIRE(strncmp(name, "LOCAL", strlen(name)), VXK_ERR_FORMAT,
                 "the file is truncated: it ends within ElementDataFile");
    warn_of_late_keys(reader);
    vxki_file_close(reader->raw.input);
    reader->raw.input = NULL;
    VXKI_TRY(find_data_file(reader->path, name, &path));
    /* Pixels may start with the same bytes as gzip, so only the name can tell. */
    st = vxki_ends_with(path, ".gz") ? vxki_file_open_gzip(path, &reader->raw.input)
                                     : vxki_file_open(path, &reader->raw.input);
    if (st != VXK_OK)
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
    const int64_t header_end = vxki_file_tell(raw->input);
    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    if (skip < 0) /* The pixels end the file. */
        VXKI_TRY(vxki_file_offset_of_last(raw->input, bytes, &skip));
    raw->offset = VXKI_MAX(skip, header_end);
    raw->swapped = h->big_endian != VXKI_BIG_ENDIAN;
    if (h->compressed && !vxki_file_compressed(raw->input)) {
        VXKI_TRY(vxki_file_seek(raw->input, raw->offset));
        VXKI_TRY(vxki_file_inflate(raw->input));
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
    VXKI_TRY(vxki_file_open(reader->path, &reader->raw.input));
    VXKI_TRY(parse_header(reader->raw.input, &h));
    VXKI_TRY(read_layout(reader, &h));
    VXKI_TRY(locate_pixels(reader, &h));
    VXKI_TRY(read_geometry(reader, &h));
    warn_of_unused_keys(reader, &h);
done:
    return st;
}

/* ITK needs the compressed size, which is known last, so the header leaves room for it. */
enum {
    SIZE_DIGITS = 15
};

typedef struct size_slot {
    int64_t offset;
    int64_t data_start;
} size_slot;

/* As for ITK, time is a fourth axis, at right angles to the others. */
static void write_geometry(vxk_output *output, const vxk_writer *writer, size_t axes)
{
    const vxk_geometry *g = &writer->desc.geometry;
    const size_t spatial = VXKI_MIN(axes, 3), temporal = axes - spatial;
    const double time_step = writer->time_step > 0 ? writer->time_step : 1;
    vxk_output_printf(output, "TransformMatrix =");
    for (size_t axis = 0; axis < axes; axis++) /* The file lists each axis in turn. */
        for (size_t row = 0; row < axes; row++) {
            const double cosine = row < 3 && axis < 3 ? g->direction[row][axis] : row == axis;
            vxki_output_numbers(output, " ", &cosine, 1);
        }
    vxk_output_printf(output, "\nOffset =");
    vxki_output_numbers(output, " ", g->origin, spatial);
    vxki_output_numbers(output, " ", &writer->time_origin, temporal);
    vxk_output_printf(output, "\nElementSpacing =");
    vxki_output_numbers(output, " ", g->spacing, spatial);
    vxki_output_numbers(output, " ", &time_step, temporal);
    vxk_output_printf(output, "\nDimSize =");
    for (size_t a = 0; a < axes; a++)
        vxk_output_printf(output, " %" PRId64, a < 3 ? writer->desc.size[a] : writer->frames);
    if (writer->channels > 1)
        vxk_output_printf(output, "\nElementNumberOfChannels = %" PRId64, writer->channels);
}

static const char *type_name(int type)
{
    size_t row = 0;
    while (TYPES[row].type != type) /* Every vxk_type is there. */
        row++;
    return TYPES[row].name;
}

static vxk_status begin_metaimage(vxk_writer *writer)
{
    vxk_status st;
    char *data_path = NULL;
    size_slot *slot = NULL;
    const bool compress = writer->opts.compress;
    const size_t axes = (size_t)vxki_file_axes(writer);

    VXKI_TRY(vxk_output_create(writer->path, &writer->output));
    if (vxki_ends_with(writer->path, ".mhd"))
        VXKI_TRY(vxki_writer_detach(writer, compress ? ".zraw" : ".raw", &data_path));
    vxk_output *output = writer->output, *data = data_path ? writer->data_output : output;
    vxk_output_printf(output,
                      "ObjectType = Image\nNDims = %zu\nBinaryData = True\n"
                      "BinaryDataByteOrderMSB = %s\nCompressedData = %s\n",
                      axes, VXKI_BIG_ENDIAN ? "True" : "False", compress ? "True" : "False");
    if (compress) {
        VXKI_NEW(slot, 1);
        writer->state = slot;
        vxk_output_printf(output, "CompressedDataSize = %*s\n", SIZE_DIGITS, "");
        slot->offset = vxki_output_tell(output) - SIZE_DIGITS - 1;
    }
    write_geometry(output, writer, axes);
    VXKI_TRY(vxk_output_printf(output, "\nElementType = %s\nElementDataFile = %s\n",
                               type_name(writer->desc.type),
                               data_path ? vxki_base_name(data_path) : "LOCAL"));
    if (compress) {
        slot->data_start = vxki_output_tell(data);
        VXKI_TRY(vxki_output_deflate(data, VXKI_ZLIB));
    }
done:
    free(data_path);
    return st;
}

static vxk_status finish_metaimage(vxk_writer *writer)
{
    const size_slot *slot = writer->state;
    vxk_output *data = writer->data_output ? writer->data_output : writer->output;
    const vxk_status st = vxki_output_flush(data);
    if (st != VXK_OK || !slot)
        return st;
    char digits[32];
    snprintf(digits, sizeof digits, "%*" PRId64, SIZE_DIGITS,
             vxki_output_tell(data) - slot->data_start);
    return vxki_output_patch(writer->output, slot->offset, digits, SIZE_DIGITS);
}

const vxki_format vxki_metaimage = {.name = "MetaImage",
                                    .suffixes = ".mha .mhd",
                                    .series = VXKI_CHANNELS_INTERLEAVED,
                                    .open = open_metaimage,
                                    .read = vxki_raw_read,
                                    .begin = begin_metaimage,
                                    .append = vxki_raw_append,
                                    .finish = finish_metaimage};

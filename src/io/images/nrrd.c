/* NRRD. Teem parses the header. Raw and gzip pixels are then streamed like any others; the rarer
 * encodings, and data in many files, are loaded whole by Teem at the first read. */
#include "format.h"

#define SUFFIXES ".nrrd .nhdr"

#ifdef VXKI_HAVE_TEEM
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <strings.h>
#include <sys/stat.h>
#include <teem/nrrd.h>

#include "io/text.h"

/* Teem keeps its error messages in one global list. */
static pthread_mutex_t teem_lock = PTHREAD_MUTEX_INITIALIZER;

static const vxki_type_code TYPES[] = {{VXK_U8, nrrdTypeUChar},
                                       {VXK_I8, nrrdTypeChar},
                                       {VXK_U16, nrrdTypeUShort},
                                       {VXK_I16, nrrdTypeShort},
                                       {VXK_U32, nrrdTypeUInt},
                                       {VXK_I32, nrrdTypeInt},
                                       {VXKI_U64, nrrdTypeULLong},
                                       {VXKI_I64, nrrdTypeLLong},
                                       {VXK_F32, nrrdTypeFloat},
                                       {VXK_F64, nrrdTypeDouble},
                                       {0, 0}};

typedef struct source {
    Nrrd *nrrd;
    NrrdIoState *io;
} source;

static void close_nrrd(void *state)
{
    source *s = state;
    if (s->io && s->io->dataFile)
        fclose(s->io->dataFile);
    if (s->io)
        nrrdIoStateNix(s->io);
    if (s->nrrd)
        nrrdNuke(s->nrrd);
}

/* Teem's message is a trace of "[nrrd] function: words", with the cause last. */
static vxk_status teem_failure(void)
{
    char *trace = biffGetDone(NRRD);
    const char *cause = "Teem gave no reason";
    for (char *rest = trace, *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, ": "))
            cause = strstr(line, ": ") + 2;
    vxk_set_error("it is truncated or invalid: %s", cause);
    free(trace);
    return VXK_ERR_FORMAT;
}

/* People type detached headers, and Teem takes no stray space or missing last line end. */
static vxk_status tidy_header(const char *path, char **tidy)
{
    vxk_status st;
    char *text = NULL;
    VXKI_TRY(vxki_read_text(path, &text));
    VXKI_NEW(*tidy, strlen(text) + 2);
    for (char *rest = text, *to = *tidy, *line; (line = vxki_next_line(&rest));)
        if (*line)
            to = stpcpy(stpcpy(to, line), "\n");
done:
    free(text);
    return st;
}

/* Teem hands a data file's name to printf, and copies fields into buffers of fixed size. */
static vxk_status check_line(const char *line)
{
    enum {
        LONGEST_FIELD = 500
    };
    const char *percent = strchr(line, '%'), *colon = strchr(line, ':');
    if (*line == '#' || !strncmp(line, "content: ", 9) || (colon && colon[1] == '='))
        return VXK_OK;
    if (strlen(line) > LONGEST_FIELD)
        return vxki_fail(VXK_ERR_FORMAT, "a field of its header is longer than %d bytes",
                         LONGEST_FIELD);
    if (!percent || strncasecmp(line, "data", 4) != 0)
        return VXK_OK;
    const char *conversion = percent + 1 + strspn(percent + 1, "0123456789");
    if (!strchr(percent + 1, '%') && conversion - percent <= 3)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT, "its data file's name may have one pattern, such as %%03d");
}

static vxk_status check_header(FILE *file)
{
    vxk_status st = VXK_OK;
    char *text = NULL;
    size_t capacity = 0;
    /* Teem would take other formats, and even plain text, for images. */
    char magic[4];
    VXKI_REQUIRE(fread(magic, sizeof magic, 1, file) && !memcmp(magic, "NRRD", 4), VXK_ERR_FORMAT,
                 "it does not start with NRRD");
    rewind(file);
    while (getline(&text, &capacity, file) > 0 && text[strspn(text, "\r\n")])
        VXKI_TRY(check_line(text));
    rewind(file);
done:
    free(text);
    return st;
}

static vxk_status parse(source *s, FILE *file)
{
    pthread_mutex_lock(&teem_lock);
    const int verbosity = nrrdStateVerboseIO;
    nrrdStateVerboseIO = 0;
    const vxk_status st = nrrdRead(s->nrrd, file, s->io) ? teem_failure() : VXK_OK;
    nrrdStateVerboseIO = verbosity;
    pthread_mutex_unlock(&teem_lock);
    return st;
}

/* Reads the header, and then either the pixels or, if they are in one file, opens that. */
static vxk_status load(source *s, const char *path, bool with_pixels)
{
    vxk_status st;
    char *header = NULL;
    FILE *file = NULL;

    close_nrrd(s);
    *s = (source){nrrdNew(), nrrdIoStateNew()};
    VXKI_REQUIRE(s->nrrd && s->io, VXK_ERR_MEMORY, "out of host memory");
    s->io->skipData = s->io->keepNrrdDataFileOpen = !with_pixels;
    VXKI_TRY(vxki_sibling_path(path, ".", &s->io->path));
    if (vxki_ends_with(path, ".nhdr"))
        VXKI_TRY(tidy_header(path, &header));
    file = header ? fmemopen(header, strlen(header), "r") : fopen(path, "rbe");
    VXKI_REQUIRE(file, VXK_ERR_IO, "%s", strerror(errno));
    VXKI_TRY(check_header(file));
    st = parse(s, file);
    if (s->io->dataFile == file)
        file = NULL;
done:
    if (file)
        fclose(file);
    free(header);
    return st;
}

static bool is_spatial(const Nrrd *nrrd, unsigned axis)
{
    const int kind = nrrd->axis[axis].kind;
    if (nrrd->spaceDim && nrrdSpatialAxesGet(nrrd, (unsigned[NRRD_DIM_MAX]){0}))
        return kind != nrrdKindTime && isfinite(nrrd->axis[axis].spaceDirection[0]);
    return kind == nrrdKindUnknown || kind == nrrdKindDomain || kind == nrrdKindSpace;
}

static bool is_colour(const Nrrd *nrrd)
{
    const NrrdAxisInfo *first = &nrrd->axis[0];
    return (first->kind >= nrrdKind3Color && first->kind <= nrrdKindRGBAColor) ||
           (first->kind == nrrdKindVector && nrrd->type == nrrdTypeUChar &&
            (first->size == 3 || first->size == 4));
}

/* Axes before the spatial ones are channels, and those after are frames. */
static vxk_status read_layout(vxk_reader *reader, const Nrrd *nrrd, unsigned spatial[3],
                              unsigned *count)
{
    reader->encoding.type = vxki_type_of_code(TYPES, nrrd->type);
    if (!reader->encoding.type)
        return vxki_fail(VXK_ERR_UNSUPPORTED, "its type is block; save it with numeric pixels");
    reader->desc.size[0] = reader->desc.size[1] = reader->desc.size[2] = 1;
    for (unsigned axis = 0; axis < nrrd->dim; axis++) {
        const int64_t length = (int64_t)VXKI_MIN(nrrd->axis[axis].size, (size_t)INT64_MAX);
        int64_t *others = *count ? &reader->info.frames : &reader->info.channels;
        if (*count < 3 && is_spatial(nrrd, axis)) {
            if (reader->info.frames > 1)
                return vxki_fail(VXK_ERR_UNSUPPORTED, "another axis lies between its spatial axes; "
                                                      "move that last with `unu permute`");
            reader->desc.size[*count] = length;
            spatial[(*count)++] = axis;
        } else if (__builtin_mul_overflow(*others, length, others)) {
            return vxki_fail(VXK_ERR_FORMAT, "its sizes overflow");
        }
    }
    return is_colour(nrrd) ? vxki_check_colour(reader) : VXK_OK;
}

/* An axis without a space direction has at most a spacing, or a range. */
static void place_plain_axis(vxk_transform *map, unsigned a, const NrrdAxisInfo *axis)
{
    const bool cells = axis->center != nrrdCenterNode;
    double spacing = axis->spacing;
    if (!isfinite(spacing))
        spacing = (axis->max - axis->min) / (double)(axis->size - !cells);
    if (!isfinite(spacing) || spacing == 0)
        spacing = 1;
    map->m[a][a] = spacing * vxki_millimetres_or_one(axis->units);
    if (isfinite(axis->min))
        map->m[a][3] =
            (axis->min + (cells ? spacing / 2 : 0)) * vxki_millimetres_or_one(axis->units);
}

/* A plane in 3-D space has no third axis, so it gets its unit normal. */
static void add_normal(vxk_transform *map)
{
    double normal[3];
    for (int row = 0; row < 3; row++) {
        const double *next = map->m[(row + 1) % 3], *last = map->m[(row + 2) % 3];
        normal[row] = next[0] * last[1] - last[0] * next[1];
    }
    for (int row = 0; row < 3; row++)
        map->m[row][2] = normal[row] / hypot(hypot(normal[0], normal[1]), normal[2]);
}

static vxk_status read_geometry(vxk_reader *reader, const Nrrd *nrrd, const unsigned spatial[3],
                                unsigned count)
{
    const int space = nrrd->space;
    const bool ras =
        space == nrrdSpaceRightAnteriorSuperior || space == nrrdSpaceRightAnteriorSuperiorTime;
    const bool las =
        space == nrrdSpaceLeftAnteriorSuperior || space == nrrdSpaceLeftAnteriorSuperiorTime;
    const double to_lps[3] = {ras ? -1 : 1, ras || las ? -1 : 1, 1};
    vxk_transform map = vxk_transform_identity();

    for (unsigned a = 0; a < count; a++)
        place_plain_axis(&map, a, &nrrd->axis[spatial[a]]);
    for (unsigned row = 0; row < VXKI_MIN(nrrd->spaceDim, 3); row++) {
        const double scale = to_lps[row] * vxki_millimetres_or_one(nrrd->spaceUnits[row]);
        for (unsigned a = 0; a < count; a++) {
            const double component = nrrd->axis[spatial[a]].spaceDirection[row];
            map.m[row][a] = isfinite(component) ? component * scale : map.m[row][a] * to_lps[row];
        }
        if (isfinite(nrrd->spaceOrigin[row]))
            map.m[row][3] = nrrd->spaceOrigin[row] * scale;
    }
    if (count == 2 && nrrd->spaceDim >= 3)
        add_normal(&map);
    return vxki_reader_place(reader, &map);
}

/* Teem fills the whole array with zeros before it finds that many files are too short for it. */
static vxk_status check_data_files(const vxk_reader *reader, const NrrdIoState *io)
{
    vxk_status st;
    char *name = NULL, *path = NULL;
    int64_t bytes, length;
    const bool listed = !io->dataFNFormat;
    const int64_t files =
        listed ? io->dataFNArr->len : ((int64_t)io->dataFNMax - io->dataFNMin) / io->dataFNStep + 1;

    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    VXKI_REQUIRE(files > 0, VXK_ERR_FORMAT, "it names no data file");
    /* Teem has found a %d in the pattern, and check_line() that there is no other conversion. */
    VXKI_TRY(listed ? vxki_format_text(&name, "%s", io->dataFN[0])
                    : vxki_format_text(&name, io->dataFNFormat, io->dataFNMin));
    VXKI_TRY(vxki_sibling_path(reader->path, name, &path));
    VXKI_TRY(vxki_check_input(path, &length));
    VXKI_REQUIRE(bytes / files / (io->encoding == nrrdEncodingRaw ? 1 : 1 << 16) <= length,
                 VXK_ERR_FORMAT,
                 "its data file %s is truncated: %" PRId64 " bytes cannot hold %" PRId64, path,
                 length, bytes / files);
done:
    free(name);
    free(path);
    return st;
}

/* Streams the pixels if we can, and otherwise checks what can be checked without decoding. */
static vxk_status locate_pixels(vxk_reader *reader, source *s)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    const NrrdEncoding *encoding = s->io->encoding;
    FILE *file = s->io->dataFile;
    struct stat status;
    int64_t bytes;

    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    reader->info.compressed = encoding->isCompression;
    if (!file)
        return check_data_files(reader, s->io);
    VXKI_REQUIRE(!fstat(fileno(file), &status) && S_ISREG(status.st_mode), VXK_ERR_IO,
                 "its data is not in a regular file");
    raw->swapped = encoding->endianMatters && s->io->endian != airEndianUnknown &&
                   s->io->endian != airMyEndian();
    VXKI_REQUIRE(s->io->byteSkip >= 0 || !encoding->isCompression, VXK_ERR_UNSUPPORTED,
                 "it has a negative byte skip into compressed data; save it again with `unu save`");
    if (encoding != nrrdEncodingRaw && encoding != nrrdEncodingGzip) {
        VXKI_REQUIRE(
            encoding->isCompression || nrrdElementNumber(s->nrrd) <= (size_t)status.st_size,
            VXK_ERR_FORMAT, "the file is truncated: %" PRId64 " bytes cannot hold %zu values",
            (int64_t)status.st_size, nrrdElementNumber(s->nrrd));
        goto done;
    }
    s->io->dataFile = NULL;
    VXKI_TRY(vxki_input_adopt(file, status.st_size, &raw->input));
    raw->offset = vxki_input_tell(raw->input);
    if (encoding == nrrdEncodingGzip) {
        VXKI_TRY(vxki_input_inflate(raw->input));
        raw->offset = s->io->byteSkip;
    }
    VXKI_TRY(vxki_raw_check(reader));
done:
    return st;
}

static vxk_status open_nrrd(vxk_reader *reader)
{
    vxk_status st;
    source *s;
    unsigned spatial[3], count = 0;
    int64_t length;

    VXKI_TRY(vxki_check_input(reader->path, &length));
    VXKI_NEW(s, 1);
    reader->state = s;
    VXKI_TRY(load(s, reader->path, false));
    VXKI_TRY(read_layout(reader, s->nrrd, spatial, &count));
    VXKI_TRY(locate_pixels(reader, s));
    VXKI_TRY(read_geometry(reader, s->nrrd, spatial, count));
done:
    return st;
}

/* Unlike nrrdLoad(), this touches no more memory than the file has values for. */
static vxk_status decode_one_file(source *s, size_t bytes)
{
    if (s->nrrd->data)
        return vxki_fail(VXK_ERR_FORMAT, "an earlier read of it failed");
    s->nrrd->data = malloc(bytes);
    if (!s->nrrd->data)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for %zu bytes", bytes);
    s->io->skipData = 0;
    pthread_mutex_lock(&teem_lock);
    const int failed = s->io->encoding->read(s->io->dataFile, s->nrrd->data,
                                             nrrdElementNumber(s->nrrd), s->nrrd, s->io);
    const vxk_status st = failed ? teem_failure() : VXK_OK;
    pthread_mutex_unlock(&teem_lock);
    return st;
}

static vxk_status read_nrrd(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st;
    source *s = reader->state;
    if (!reader->raw.input) {
        int64_t bytes;
        VXKI_TRY(vxki_stored_bytes(reader, &bytes));
        VXKI_TRY(s->io->dataFile ? decode_one_file(s, (size_t)bytes) : load(s, reader->path, true));
        const size_t loaded = nrrdElementNumber(s->nrrd) * nrrdElementSize(s->nrrd);
        VXKI_TRY(vxki_input_adopt(fmemopen(s->nrrd->data, loaded, "r"), (int64_t)loaded,
                                  &reader->raw.input));
    }
    VXKI_TRY(vxki_raw_read(reader, first, count, pixels));
done:
    return st;
}

static void write_vector(vxk_output *output, const vxk_transform *map, int column, int axes)
{
    for (int row = 0; row < axes; row++)
        vxki_output_numbers(output, row ? "," : " (", &map->m[row][column], 1);
    vxk_output_printf(output, ")");
}

/* Teem writes only whole arrays, so the few lines of the header are ours. */
static void write_header(vxk_output *output, const vxk_image_desc *desc, bool compress)
{
    const int axes = vxki_is_plane(desc) ? 2 : 3;
    const vxk_transform map = vxk_geometry_to_transform(&desc->geometry);
    vxk_output_printf(output, "NRRD0004\ntype: %s\ndimension: %d\n%s\nsizes:",
                      airEnumStr(nrrdType, vxki_code_of_type(TYPES, desc->type)), axes,
                      axes == 3 ? "space: left-posterior-superior" : "space dimension: 2");
    for (int a = 0; a < axes; a++)
        vxk_output_printf(output, " %" PRId64, desc->size[a]);
    vxk_output_printf(output, "\nspace directions:");
    for (int a = 0; a < axes; a++)
        write_vector(output, &map, a, axes);
    vxk_output_printf(output, "\nspace origin:");
    write_vector(output, &map, 3, axes);
    vxk_output_printf(output, "\nkinds: domain domain%s\nendian: %s\nencoding: %s\n",
                      axes == 3 ? " domain" : "", VXKI_BIG_ENDIAN ? "big" : "little",
                      compress ? "gzip" : "raw");
}

static vxk_status begin_nrrd(vxk_writer *writer)
{
    vxk_status st;
    char *data_path = NULL;
    const bool compress = writer->opts.compress;

    VXKI_TRY(vxk_output_create(writer->path, &writer->output));
    write_header(writer->output, &writer->desc, compress);
    if (vxki_ends_with(writer->path, ".nhdr")) {
        VXKI_TRY(vxki_writer_detach(writer, compress ? ".raw.gz" : ".raw", &data_path));
        vxk_output_printf(writer->output, "data file: %s", vxki_base_name(data_path));
    }
    VXKI_TRY(vxk_output_printf(writer->output, "\n"));
    if (compress)
        VXKI_TRY(vxki_output_deflate(data_path ? writer->data_output : writer->output, VXKI_GZIP));
done:
    free(data_path);
    return st;
}

const vxki_format vxki_nrrd = {.name = "NRRD",
                               .suffixes = SUFFIXES,
                               .open = open_nrrd,
                               .read = read_nrrd,
                               .close = close_nrrd,
                               .begin = begin_nrrd,
                               .append = vxki_raw_append};
#else
const vxki_format vxki_nrrd = {.name = "NRRD", .suffixes = SUFFIXES, .missing = "Teem (libteem)"};
#endif

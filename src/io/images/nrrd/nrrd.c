/* NRRD. Teem parses the header. Raw and gzip pixels are then streamed like any others; the rarer
 * encodings, and data in many files, are loaded whole by Teem at the first read. */
#include "io/images/format.h"

#define SUFFIXES ".nrrd .nhdr"

#ifdef VXKI_HAVE_TEEM
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/guard.h"
#include "io/text.h"
#include "nrrd_geometry.h"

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

typedef struct read_state {
    Nrrd *nrrd;
    NrrdIoState *io;
} read_state;

static void close_nrrd(void *state)
{
    read_state *s = state;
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
    const bool is_key_value_pair = colon && colon[1] == '=';
    if (*line == '#' || !strncmp(line, "content: ", 9) || is_key_value_pair)
        return VXK_OK;
    if (!strncmp(line, "NRRD", 4) && strpbrk(line, " \t"))
        return vxki_fail(VXK_ERR_FORMAT,
                         "its first line has a space, which NRRD forbids; trim its header's lines");
    if (strlen(line) > LONGEST_FIELD)
        return vxki_fail(VXK_ERR_FORMAT, "a field of its header is longer than %d bytes",
                         LONGEST_FIELD);
    if (!percent || strncasecmp(line, "data", 4) != 0)
        return VXK_OK;
    const char *conversion = percent + 1 + strspn(percent + 1, "0123456789");
    const bool has_short_width = conversion - percent <= 3; /* Up to two digits. */
    if (!strchr(percent + 1, '%') && has_short_width)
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

static vxk_status parse(read_state *s, FILE *file)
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
static vxk_status load(read_state *s, const char *path, bool with_pixels)
{
    vxk_status st;
    char *header = NULL;
    FILE *file = NULL;

    close_nrrd(s);
    *s = (read_state){.nrrd = nrrdNew(), .io = nrrdIoStateNew()};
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

static unsigned count_spacings(const Nrrd *nrrd)
{
    unsigned count = 0;
    for (unsigned axis = 0; axis < nrrd->dim; axis++)
        if (isfinite(nrrd->axis[axis].spacing))
            count++;
    return count;
}

/* By its space direction if any axis has one, else by its spacing or its kind. */
static bool is_spatial(const Nrrd *nrrd, unsigned axis)
{
    const int kind = nrrd->axis[axis].kind;
    if (nrrd->spaceDim && nrrdSpatialAxesGet(nrrd, (unsigned[NRRD_DIM_MAX]){0}))
        return kind != nrrdKindTime && isfinite(nrrd->axis[axis].spaceDirection[0]);
    if (kind == nrrdKindUnknown && count_spacings(nrrd) == 3)
        return isfinite(nrrd->axis[axis].spacing);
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
    reader->colour = is_colour(nrrd) && reader->info.channels >= 3;
    return VXK_OK;
}

static int64_t count_data_files(const NrrdIoState *io)
{
    if (!io->dataFNFormat)
        return io->dataFNArr->len;
    return ((int64_t)io->dataFNMax - io->dataFNMin) / io->dataFNStep + 1;
}

static vxk_status data_file_path(const char *header_path, const NrrdIoState *io, int64_t index,
                                 char **path)
{
    if (!io->dataFNFormat)
        return vxki_sibling_path(header_path, io->dataFN[index], path);
    /* Teem has found a %d in the pattern, and check_line() that there is no other conversion. */
    char *name = NULL;
    vxk_status st =
        vxki_format_text(&name, io->dataFNFormat, (int)(io->dataFNMin + index * io->dataFNStep));
    if (st == VXK_OK)
        st = vxki_sibling_path(header_path, name, path);
    free(name);
    return st;
}

/* Teem opens the data files by itself. A missing one ends the list, as it will end the read. */
static vxk_status guard_data_files(const char *header_path, const NrrdIoState *io)
{
    vxk_status st = VXK_OK;
    bool exists = true;
    for (int64_t i = 0; i < count_data_files(io) && exists && st == VXK_OK; i++) {
        char *path = NULL;
        st = data_file_path(header_path, io, i, &path);
        exists = st == VXK_OK && !access(path, F_OK);
        if (exists)
            st = vxki_guard_input(path);
        free(path);
    }
    return st;
}

/* Teem fills the whole array with zeros before it finds that many files are too short for it. */
static vxk_status check_data_files(const vxk_reader *reader, const NrrdIoState *io)
{
    vxk_status st;
    char *path = NULL;
    int64_t bytes, length;
    const int64_t files = count_data_files(io);

    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    VXKI_REQUIRE(files > 0, VXK_ERR_FORMAT, "it names no data file");
    VXKI_TRY(data_file_path(reader->path, io, 0, &path));
    VXKI_TRY(vxki_check_readable(path, &length));
    /* A generous bound, which has only to stop absurd sizes. */
    const int64_t best_compression = io->encoding == nrrdEncodingRaw ? 1 : 1 << 16;
    VXKI_REQUIRE(bytes / files / best_compression <= length, VXK_ERR_FORMAT,
                 "its data file %s is truncated: %" PRId64 " bytes cannot hold %" PRId64, path,
                 length, bytes / files);
done:
    free(path);
    return st;
}

/* Streams the pixels if we can, and otherwise checks what can be checked without decoding. */
static vxk_status locate_pixels(vxk_reader *reader, read_state *s)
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
    VXKI_REQUIRE(s->io->byteSkip >= 0 || encoding != nrrdEncodingBzip2, VXK_ERR_UNSUPPORTED,
                 "it has a negative byte skip into bzip2 data; save it again with `unu save`");
    if (encoding != nrrdEncodingRaw && encoding != nrrdEncodingGzip) {
        VXKI_REQUIRE(
            encoding->isCompression || nrrdElementNumber(s->nrrd) <= (size_t)status.st_size,
            VXK_ERR_FORMAT, "the file is truncated: %" PRId64 " bytes cannot hold %zu values",
            (int64_t)status.st_size, nrrdElementNumber(s->nrrd));
        goto done;
    }
    s->io->dataFile = NULL;
    VXKI_TRY(vxki_file_adopt(file, status.st_size, &raw->input));
    raw->offset = vxki_file_tell(raw->input);
    if (encoding == nrrdEncodingGzip) {
        VXKI_TRY(vxki_file_inflate(raw->input));
        raw->offset = s->io->byteSkip;
        /* A skip of -1 says that the pixels end the data, and each step below leaves a byte. */
        if (s->io->byteSkip < 0)
            VXKI_TRY(
                vxki_file_offset_of_last(raw->input, bytes - s->io->byteSkip - 1, &raw->offset));
    }
    VXKI_TRY(vxki_raw_check(reader));
done:
    return st;
}

static bool has_turned_frame(const Nrrd *nrrd)
{
    for (unsigned i = 0; i < nrrd->spaceDim; i++)
        for (unsigned j = 0; j < nrrd->spaceDim; j++)
            if (fabs(nrrd->measurementFrame[i][j] - (i == j)) > 1e-6) /* NaN where it has none. */
                return true;
    return false;
}

static bool has_components_in_space(const Nrrd *nrrd)
{
    for (unsigned axis = 0; axis < nrrd->dim; axis++) {
        const int kind = nrrd->axis[axis].kind;
        const bool of_any_size = kind == nrrdKindVector || kind == nrrdKindCovariantVector;
        if ((of_any_size && nrrd->axis[axis].size == nrrd->spaceDim) || kind >= nrrdKind3Vector)
            return true;
    }
    return false;
}

static void warn_of_unused_fields(const char *path, const Nrrd *nrrd)
{
    if (isfinite(nrrd->oldMin) && isfinite(nrrd->oldMax) && nrrdTypeIsIntegral[nrrd->type])
        vxk_log(VXK_LOG_WARNINGS,
                "%s was quantised from %g to %g (old min and old max), and is read as stored; "
                "`unu unquantize` restores those values",
                path, nrrd->oldMin, nrrd->oldMax);
    if (has_turned_frame(nrrd) && has_components_in_space(nrrd))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its measurement frame is not applied; components are read as stored", path);
}

static vxk_status open_nrrd(vxk_reader *reader)
{
    vxk_status st;
    read_state *s;
    unsigned spatial[3], count = 0;
    int64_t length;

    VXKI_TRY(vxki_check_readable(reader->path, &length));
    VXKI_NEW(s, 1);
    reader->state = s;
    VXKI_TRY(load(s, reader->path, /*with_pixels=*/false));
    VXKI_TRY(read_layout(reader, s->nrrd, spatial, &count));
    VXKI_TRY(guard_data_files(reader->path, s->io));
    VXKI_TRY(locate_pixels(reader, s));
    VXKI_TRY(vxki_nrrd_place(reader, s->nrrd, spatial, count));
    if (count && spatial[count - 1] + 2 == s->nrrd->dim) /* One axis has all the frames. */
        vxki_nrrd_read_time(reader, s->nrrd);
    warn_of_unused_fields(reader->path, s->nrrd);
done:
    return st;
}

/* Unlike nrrdLoad(), this touches no more memory than the file has values for. */
static vxk_status decode_one_file(read_state *s, size_t bytes)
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
    read_state *s = reader->state;
    if (!reader->raw.input) {
        int64_t bytes;
        VXKI_TRY(vxki_stored_bytes(reader, &bytes));
        VXKI_TRY(s->io->dataFile ? decode_one_file(s, (size_t)bytes) : load(s, reader->path, true));
        const size_t loaded = nrrdElementNumber(s->nrrd) * nrrdElementSize(s->nrrd);
        VXKI_TRY(vxki_file_adopt(fmemopen(s->nrrd->data, loaded, "r"), (int64_t)loaded,
                                 &reader->raw.input));
    }
    VXKI_TRY(vxki_raw_read(reader, first, count, pixels));
done:
    return st;
}

/* Column 4 is the origin. As for ITK, time is a fourth axis of space. */
static void write_vector(vxk_output *output, const vxk_writer *writer, int column, int axes)
{
    const vxk_transform map = vxk_geometry_to_transform(&writer->desc.geometry);
    double m[4][5] = {
        [3] = {0, 0, 0, writer->time_step > 0 ? writer->time_step : 1, writer->time_origin}};
    for (int row = 0; row < 3; row++) {
        memcpy(m[row], map.m[row], 3 * sizeof(double));
        m[row][4] = map.m[row][3];
    }
    for (int row = 0; row < axes; row++)
        vxki_output_numbers(output, row ? "," : " (", &m[row][column], 1);
    vxk_output_printf(output, ")");
}

/* Teem writes only whole arrays, so the few lines of the header are ours. */
static void write_header(vxk_output *output, const vxk_writer *writer)
{
    const int axes = vxki_file_axes(writer);
    const bool vectors = writer->channels > 1;
    vxk_output_printf(output, "NRRD0004\ntype: %s\ndimension: %d\n",
                      airEnumStr(nrrdType, vxki_code_of_type(TYPES, writer->desc.type)),
                      axes + vectors);
    if (axes == 3)
        vxk_output_printf(output, "space: left-posterior-superior\nsizes:");
    else
        vxk_output_printf(output, "space dimension: %d\nsizes:", axes);
    if (vectors)
        vxk_output_printf(output, " %" PRId64, writer->channels);
    for (int a = 0; a < axes; a++)
        vxk_output_printf(output, " %" PRId64, a < 3 ? writer->desc.size[a] : writer->frames);
    vxk_output_printf(output, "\nspace directions:%s", vectors ? " none" : "");
    for (int a = 0; a < axes; a++)
        write_vector(output, writer, a, axes);
    vxk_output_printf(output, "\nspace origin:");
    write_vector(output, writer, 4, axes);
    vxk_output_printf(output, "\nkinds:%s", vectors ? " vector" : "");
    for (int a = 0; a < axes; a++)
        vxk_output_printf(output, " domain");
    vxk_output_printf(output, "\nendian: %s\nencoding: %s\n", VXKI_BIG_ENDIAN ? "big" : "little",
                      writer->opts.compress ? "gzip" : "raw");
}

static vxk_status begin_nrrd(vxk_writer *writer)
{
    vxk_status st;
    char *data_path = NULL;
    const bool compress = writer->opts.compress;

    VXKI_TRY(vxk_output_create(writer->path, &writer->output));
    write_header(writer->output, writer);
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
                               .library = &vxki_teem_library,
                               .series = VXKI_CHANNELS_INTERLEAVED,
                               .open = open_nrrd,
                               .read = read_nrrd,
                               .close = close_nrrd,
                               .begin = begin_nrrd,
                               .append = vxki_raw_append};
#else
const vxki_format vxki_nrrd = {.name = "NRRD", .suffixes = SUFFIXES, .missing = "Teem (libteem)"};
#endif

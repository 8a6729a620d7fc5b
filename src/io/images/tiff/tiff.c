/* TIFF: opening through libtiff, and writing. */
#include "io/images/placement.h"
#include "ome.h"

#define SUFFIXES ".tif .tiff .btf .tf8"

#ifdef VXKI_HAVE_TIFF
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

const vxki_type_code vxki_tiff_types[] = {{VXK_U8, VXKI_TIFF_CODE(SAMPLEFORMAT_UINT, 8)},
                                          {VXK_U16, VXKI_TIFF_CODE(SAMPLEFORMAT_UINT, 16)},
                                          {VXK_U32, VXKI_TIFF_CODE(SAMPLEFORMAT_UINT, 32)},
                                          {VXKI_U64, VXKI_TIFF_CODE(SAMPLEFORMAT_UINT, 64)},
                                          {VXK_I8, VXKI_TIFF_CODE(SAMPLEFORMAT_INT, 8)},
                                          {VXK_I16, VXKI_TIFF_CODE(SAMPLEFORMAT_INT, 16)},
                                          {VXK_I32, VXKI_TIFF_CODE(SAMPLEFORMAT_INT, 32)},
                                          {VXKI_I64, VXKI_TIFF_CODE(SAMPLEFORMAT_INT, 64)},
                                          {VXKI_F16, VXKI_TIFF_CODE(SAMPLEFORMAT_IEEEFP, 16)},
                                          {VXK_F32, VXKI_TIFF_CODE(SAMPLEFORMAT_IEEEFP, 32)},
                                          {VXK_F64, VXKI_TIFF_CODE(SAMPLEFORMAT_IEEEFP, 64)},
                                          {0, 0}};

/* Other warnings are mostly of private tags. */
static int note_lost_tag(TIFF *tiff, void *user, const char *module, const char *format,
                         va_list args)
{
    (void)tiff, (void)module, (void)args;
    vxki_tiff_file *file = user;
    file->lost_tag = file->lost_tag || strstr(format, "IO error");
    return 1;
}

static int keep_message(TIFF *tiff, void *user, const char *module, const char *format,
                        va_list args)
{
    (void)tiff, (void)module;
    vxki_tiff_file *file = user;
    if (!file->error[0])
        vsnprintf(file->error, sizeof file->error, format, args);
    return 1;
}

void vxki_tiff_attach(vxki_tiff_file *file, int fd, const char *mode)
{
    TIFFOpenOptions *options = fd >= 0 ? TIFFOpenOptionsAlloc() : NULL;
    if (options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, keep_message, file);
        TIFFOpenOptionsSetWarningHandlerExtR(options, note_lost_tag, file);
        file->tiff = TIFFFdOpenExt(fd, "TIFF", mode, options);
        TIFFOpenOptionsFree(options);
    } else {
        snprintf(file->error, sizeof file->error, "%s", strerror(errno));
    }
    if (fd >= 0 && !file->tiff)
        close(fd);
}

enum {
    STRIP_BYTES = 1 << 18
};

typedef struct write_state {
    vxki_tiff_file file;
    double resolution[2];
    int resolution_unit;
    bool is_ome, is_big;
    const char *unit; /* Of the resolution. */
    vxki_ome_files files;
    vxk_output **others; /* Of a set. The first file's is the writer's own. */
    char *description;   /* Of the file that is being written. */
} write_state;

static void discard_tiff(void *state)
{
    write_state *s = state;
    if (s->file.tiff)
        TIFFClose(s->file.tiff);
    for (int64_t i = 1; s->others && i < s->files.count; i++)
        vxk_output_release(s->others[i]);
    free(s->others);
    vxki_ome_clear_files(&s->files);
    free(s->description);
}

static vxk_status check(const vxk_writer *writer, bool succeeded)
{
    const write_state *s = writer->state;
    if (succeeded)
        return VXK_OK;
    return vxki_writer_fail(writer, VXK_ERR_IO, "%s (%s)", strerror(errno), s->file.error);
}

/* ImageJ's description carries the axes, the unit, the z spacing and the origin. */
static vxk_status describe_for_imagej(write_state *s, const vxk_writer *writer)
{
    const vxk_geometry *g = &writer->desc.geometry;
    char geometry[300] = "", axes[200] = "", interval[60] = "";
    if (!vxki_uncalibrated(g))
        snprintf(geometry, sizeof geometry,
                 "unit=%s\nspacing=%s\nxorigin=%s\nyorigin=%s\nzorigin=%s\n", s->unit,
                 vxki_exact(g->spacing[2] / vxki_unit_millimetres(s->unit)).text,
                 vxki_exact(-g->origin[0] / g->spacing[0]).text,
                 vxki_exact(-g->origin[1] / g->spacing[1]).text,
                 vxki_exact(-g->origin[2] / g->spacing[2]).text);
    /* ImageJ's own order has the channels fastest, and it knows one other. */
    const bool needs_order = writer->channels > 1 && writer->desc.size[2] > 1;
    if (writer->frames > 1 || writer->channels > 1)
        snprintf(axes, sizeof axes, "channels=%" PRId64 "\nframes=%" PRId64 "\nhyperstack=true\n%s",
                 writer->channels, writer->frames, needs_order ? "order=zct\n" : "");
    if (writer->frames > 1 && writer->time_step > 0)
        snprintf(interval, sizeof interval, "finterval=%s\n", vxki_exact(writer->time_step).text);
    return vxki_format_text(&s->description,
                            "ImageJ=1.11a\nimages=%" PRId64 "\nslices=%" PRId64 "\n%s%s%s",
                            s->files.pages, writer->desc.size[2], axes, interval, geometry);
}

static const char *fitting_unit(double millimetres)
{
    if (millimetres >= 1e-2)
        return "mm";
    return millimetres >= 1e-5 ? "micron" : "nm";
}

static void choose_resolution(write_state *s, const vxk_writer *writer)
{
    const vxk_geometry *g = &writer->desc.geometry;
    /* ITK takes its spacing from the resolution, and only in a unit that TIFF itself has. */
    const bool in_centimetres =
        (s->is_ome || writer->opts.placement == VXK_PLACEMENT_ITK) && !vxki_uncalibrated(g);
    s->unit = in_centimetres ? "cm" : fitting_unit(g->spacing[0]);
    s->resolution_unit = in_centimetres ? RESUNIT_CENTIMETER : RESUNIT_NONE;
    for (int a = 0; a < 2; a++)
        s->resolution[a] = vxki_unit_millimetres(s->unit) / g->spacing[a];
}

/* What the file's readers will find of the geometry. ITK finds no origin and no z spacing. */
static int held_geometry(const vxk_writer *writer)
{
    if (writer->opts.placement != VXK_PLACEMENT_ITK)
        return VXKI_HOLDS_SPACING | VXKI_HOLDS_ORIGIN;
    return writer->desc.geometry.spacing[2] == 1 ? VXKI_HOLDS_SPACING : 0;
}

static size_t row_bytes(const vxk_image_desc *desc)
{
    return (size_t)desc->size[0] * vxk_type_size((vxk_type)desc->type);
}

static bool set_tags(const vxk_writer *writer, bool first_page)
{
    const write_state *s = writer->state;
    TIFF *tiff = s->file.tiff;
    const vxk_image_desc *d = &writer->desc;
    const int code = vxki_code_of_type(vxki_tiff_types, d->type);
    const size_t most_rows = writer->opts.compress ? STRIP_BYTES / row_bytes(d) + 1 : SIZE_MAX;
    const uint32_t strip_rows = (uint32_t)VXKI_MIN(most_rows, (size_t)d->size[1]);
    return TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)d->size[0]) &&
           TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)d->size[1]) &&
           TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, code & UINT16_MAX) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, code >> 16) &&
           TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) &&
           TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) &&
           TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, strip_rows) &&
           TIFFSetField(tiff, TIFFTAG_XRESOLUTION, s->resolution[0]) &&
           TIFFSetField(tiff, TIFFTAG_YRESOLUTION, s->resolution[1]) &&
           TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, s->resolution_unit) &&
           (!first_page || TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, s->description)) &&
           (!writer->opts.compress ||
            (TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) &&
             TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, 2)));
}

/* ImageJ reads an uncompressed stack as one array from its first pixel, so no directory may come
 * between the pages. They all go first, and each learns later where its one strip is. */
static bool write_directories(const vxk_writer *writer)
{
    const write_state *s = writer->state;
    TIFF *tiff = s->file.tiff;
    bool ok = true;
    for (int64_t page = 0; page < s->files.pages && ok; page++)
        ok = set_tags(writer, page == 0) && TIFFDeferStrileArrayWriting(tiff) &&
             TIFFWriteCheck(tiff, 0, "voxkern") && TIFFWriteDirectory(tiff);
    return ok && TIFFSetDirectory(tiff, 0);
}

static vxk_status begin_file(const vxk_writer *writer, int64_t number)
{
    write_state *s = writer->state;
    if (s->file.tiff)
        TIFFClose(s->file.tiff);
    s->file.tiff = NULL;
    free(s->description);
    s->description = NULL;
    const vxk_status st = s->is_ome ? vxki_describe_ome(writer, &s->files, number, &s->description)
                                    : describe_for_imagej(s, writer);
    if (st != VXK_OK)
        return st;
    const vxk_output *output = number ? s->others[number] : writer->output;
    vxki_tiff_attach(&s->file, fcntl(vxki_output_fd(output), F_DUPFD_CLOEXEC, 0),
                     s->is_big ? "w8c" : "wc");
    return check(writer, s->file.tiff && (writer->opts.compress || write_directories(writer)));
}

static vxk_status begin_tiff(vxk_writer *writer)
{
    vxk_status st;
    write_state *s;

    VXKI_NEW(s, 1);
    writer->state = s;
    s->is_ome = vxki_match_suffix(writer->path, ".ome.tif .ome.tiff .ome.btf .ome.tf8");
    VXKI_TRY(vxki_ome_plan_files(writer, s->is_ome, &s->files));
    /* The margins cover directories, and data that grows under compression. */
    const double page_bytes = (double)row_bytes(&writer->desc) * (double)writer->desc.size[1] + 400;
    s->is_big = 1.02 * page_bytes * (double)s->files.pages > UINT32_MAX ||
                vxki_match_suffix(writer->path, ".btf .tf8");
    VXKI_TRY(vxki_resolve_placement(&writer->opts.placement));
    choose_resolution(s, writer);
    VXKI_NEW(s->others, s->files.count);
    for (int64_t i = 0; i < s->files.count; i++)
        VXKI_TRY(vxk_output_create(s->files.paths[i], i ? &s->others[i] : &writer->output));
    VXKI_TRY(begin_file(writer, 0));
    vxki_warn_lost_geometry(writer, held_geometry(writer));
done:
    return st;
}

static int64_t rows_in_file(const vxk_writer *writer)
{
    return ((const write_state *)writer->state)->files.pages * writer->desc.size[1];
}

static bool put_plain_rows(const vxk_writer *writer, const void *rows, int64_t count,
                           bool ends_page)
{
    TIFF *tiff = ((write_state *)writer->state)->file.tiff;
    const tmsize_t bytes = (tmsize_t)row_bytes(&writer->desc) * count;
    return TIFFWriteRawStrip(tiff, 0, (void *)rows, bytes) == bytes &&
           (!ends_page || (TIFFForceStrileArrayWriting(tiff) &&
                           (TIFFLastDirectory(tiff) || TIFFReadDirectory(tiff))));
}

static bool put_packed_rows(const vxk_writer *writer, const void *rows, int64_t count,
                            bool ends_page)
{
    TIFF *tiff = ((write_state *)writer->state)->file.tiff;
    const int64_t first = writer->rows_written % writer->desc.size[1];
    bool ok = first > 0 || set_tags(writer, writer->rows_written % rows_in_file(writer) == 0);
    /* With the host's byte order and no predictor, libtiff does not write to the row. */
    for (int64_t y = 0; y < count && ok; y++)
        ok = TIFFWriteScanline(tiff, (char *)rows + (size_t)y * row_bytes(&writer->desc),
                               (uint32_t)(first + y), 0) == 1;
    return ok && (!ends_page || TIFFWriteDirectory(tiff));
}

static vxk_status append_tiff(vxk_writer *writer, const void *rows, int64_t count)
{
    const bool ends_page = (writer->rows_written + count) % writer->desc.size[1] == 0;
    if (writer->rows_written && writer->rows_written % rows_in_file(writer) == 0) {
        const vxk_status st = begin_file(writer, writer->rows_written / rows_in_file(writer));
        if (st != VXK_OK)
            return st;
    }
    return check(writer, (writer->opts.compress ? put_packed_rows
                                                : put_plain_rows)(writer, rows, count, ends_page));
}

/* The first file, which describes the set, is left to the writer, and so appears last. */
static vxk_status finish_tiff(vxk_writer *writer)
{
    const write_state *s = writer->state;
    vxk_status st = VXK_OK;
    for (int64_t i = 1; i < s->files.count && st == VXK_OK; i++)
        st = vxk_output_commit(s->others[i]);
    return st;
}

const vxki_format vxki_tiff = {.name = "TIFF",
                               .suffixes = SUFFIXES,
                               .library = &vxki_tiff_library,
                               .series = VXKI_CHANNELS_IN_FRAMES,
                               .open = vxki_tiff_open,
                               .list = vxki_tiff_list,
                               .read = vxki_tiff_read,
                               .locate_slice = vxki_tiff_locate_slice,
                               .close = vxki_tiff_close,
                               .begin = begin_tiff,
                               .append = append_tiff,
                               .finish = finish_tiff,
                               .discard = discard_tiff};
#else
const vxki_format vxki_tiff = {.name = "TIFF", .suffixes = SUFFIXES, .missing = "libtiff 4.5"};
#endif

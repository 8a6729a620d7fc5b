/* PNG. libpng reports a failure by longjmp, so each function that calls it sets a jump point first,
 * and keeps what must be freed in its caller's struct. */
#include "format.h"
#include "io/guard.h"

#ifdef VXKI_HAVE_PNG
#include "imports/png.h"
#include <math.h>

static void on_error(png_structp png, png_const_charp message)
{
    vxk_set_error("%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message; /* They concern colour profiles and other chunks that we ignore. */
}

typedef struct decoder {
    png_structp png;
    png_infop info;
    int passes;
    int stored_bits; /* Of a sample, or of a colour in the palette. */
    uint8_t *rows;
    bool animated, transparent;
    bool told_of_transparency;
} decoder;

static void close_png(void *state)
{
    decoder *d = state;
    png_destroy_read_struct(&d->png, &d->info, NULL);
    free(d->rows);
    d->rows = NULL;
}

static void read_bytes(png_structp png, png_bytep data, size_t bytes)
{
    if (vxki_file_read(png_get_io_ptr(png), data, bytes) != VXK_OK)
        png_longjmp(png, 1);
}

static bool is_colour(const decoder *d)
{
    png_colorp palette;
    int count;
    if (png_get_color_type(d->png, d->info) != PNG_COLOR_TYPE_PALETTE ||
        !png_get_PLTE(d->png, d->info, &palette, &count))
        return png_get_color_type(d->png, d->info) & PNG_COLOR_MASK_COLOR;
    for (int i = 0; i < count; i++)
        if (palette[i].red != palette[i].green || palette[i].red != palette[i].blue)
            return true;
    return false;
}

/* libpng does not know the chunk that starts an animation. */
static int note_unknown_chunk(png_structp png, png_unknown_chunkp chunk)
{
    decoder *d = png_get_user_chunk_ptr(png);
    d->animated = d->animated || !memcmp(chunk->name, "acTL", 4);
    const bool ancillary = chunk->name[0] & 0x20; /* Its first letter is in lower case. */
    return ancillary; /* Non-zero drops it, and libpng refuses the others. */
}

/* The standard's unit is the metre, but ITK, its chief writer, puts millimetres under that name. */
static void read_scale(vxk_reader *reader, const decoder *d)
{
    const double least_likely_millimetres = 0.01;
    double *spacing = reader->desc.geometry.spacing;
    int unit;
    if (!png_get_sCAL(d->png, d->info, &unit, &spacing[0], &spacing[1]))
        return;
    if (unit != PNG_SCALE_METER || spacing[0] < least_likely_millimetres)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its pixel size (sCAL) of %g is taken for millimetres, as ITK writes it, and "
                "not for %s",
                reader->path, spacing[0], unit == PNG_SCALE_METER ? "metres" : "radians");
}

static void warn_of_resolution(const char *path, const decoder *d)
{
    png_uint_32 x, y;
    int unit;
    if (png_get_valid(d->png, d->info, PNG_INFO_sCAL) ||
        !png_get_pHYs(d->png, d->info, &x, &y, &unit))
        return;
    const double metres_per_inch = 0.0254, dots_per_inch = round(x * metres_per_inch);
    const bool calibrated = unit == PNG_RESOLUTION_METER && !vxki_is_stock_dpi(dots_per_inch);
    if (calibrated)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its resolution (pHYs) of %.0f dpi is not used, so its spacing is 1", path,
                dots_per_inch);
    else if (x != y)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its resolution (pHYs) says that its pixels are not square, but they are read "
                "with a spacing of 1",
                path);
}

static void warn_of_values(const char *path, const decoder *d)
{
    png_color_8p significant;
    if (png_get_sBIT(d->png, d->info, &significant)) {
        const bool has_colours = png_get_color_type(d->png, d->info) & PNG_COLOR_MASK_COLOR;
        const int bits = has_colours ? significant->red : significant->gray;
        const int depth = d->stored_bits;
        if (bits < depth)
            vxk_log(VXK_LOG_WARNINGS,
                    "%s: only %d of its %d bits are significant (sBIT); values are read as stored, "
                    "%d times the original ones",
                    path, bits, depth, 1 << (depth - bits));
    }
    if (png_get_valid(d->png, d->info, PNG_INFO_pCAL))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its calibration of values (pCAL) is not applied; they are read as stored",
                path);
    if (d->animated) {
        vxk_log(VXK_LOG_WARNINGS, "%s is animated, and only its first frame is read", path);
        vxki_guard_images_left_unread();
    }
}

static vxk_status decode_header(vxk_reader *reader, decoder *d)
{
    if (setjmp(png_jmpbuf(d->png)))
        return VXK_ERR_FORMAT;
    png_set_read_fn(d->png, reader->raw.input, read_bytes);
    png_set_user_limits(d->png, VXK_MAX_AXIS, VXK_MAX_AXIS);
    png_set_read_user_chunk_fn(d->png, d, note_unknown_chunk);
    png_read_info(d->png, d->info);
    const int64_t width = png_get_image_width(d->png, d->info);
    const int64_t height = png_get_image_height(d->png, d->info);
    const int depth = png_get_bit_depth(d->png, d->info);
    if (vxki_file_require_deflated(reader->raw.input, width * height * depth / 8) != VXK_OK)
        return VXK_ERR_FORMAT;
    memcpy(reader->desc.size, (int64_t[]){width, height, 1}, sizeof reader->desc.size);
    reader->encoding.type = depth == 16 ? VXK_U16 : VXK_U8;
    reader->info.channels = is_colour(d) ? 3 : 1;
    reader->info.compressed = 1;
    d->stored_bits = depth;
    if (png_get_color_type(d->png, d->info) == PNG_COLOR_TYPE_PALETTE) {
        png_set_palette_to_rgb(d->png);
        d->stored_bits = 8;
    }
    png_set_packing(d->png);
    if (!VXKI_BIG_ENDIAN)
        png_set_swap(d->png);
    d->passes = png_set_interlace_handling(d->png);
    png_read_update_info(d->png, d->info);
    return VXK_OK;
}

static vxk_status start_decoder(vxk_reader *reader, decoder *d)
{
    vxk_status st;
    close_png(d);
    d->png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    d->info = png_create_info_struct(d->png);
    VXKI_REQUIRE(d->info, VXK_ERR_MEMORY, "out of host memory");
    VXKI_TRY(vxki_file_seek(reader->raw.input, 0));
    VXKI_TRY(decode_header(reader, d));
done:
    return st;
}

static vxk_status open_png(vxk_reader *reader)
{
    vxk_status st;
    decoder *d;
    VXKI_TRY(vxki_file_open(reader->path, &reader->raw.input));
    VXKI_NEW(d, 1);
    reader->state = d;
    VXKI_TRY(start_decoder(reader, d));
    reader->colour = reader->info.channels > 1;
    read_scale(reader, d);
    warn_of_resolution(reader->path, d);
    warn_of_values(reader->path, d);
done:
    return st;
}

/* Whether a decoded row has a pixel that its alpha, or the file's transparent value, hides. */
static bool has_transparency(const decoder *d, const uint8_t *row, size_t width)
{
    const size_t channels = png_get_channels(d->png, d->info);
    const bool wide = png_get_bit_depth(d->png, d->info) == 16;
    const bool has_alpha = png_get_color_type(d->png, d->info) & PNG_COLOR_MASK_ALPHA;
    png_color_16p key = NULL;
    if (!has_alpha && !png_get_tRNS(d->png, d->info, NULL, NULL, &key))
        return false;
    for (size_t x = 0; x < width; x++) {
        unsigned pixel[4] = {0};
        for (size_t c = 0, at = x * channels; c < channels; c++, at++)
            pixel[c] = wide ? ((const uint16_t *)row)[at] : row[at];
        bool hidden;
        if (has_alpha)
            hidden = pixel[channels - 1] != (wide ? UINT16_MAX : UINT8_MAX);
        else if (channels == 1)
            hidden = pixel[0] == key->gray;
        else
            hidden = pixel[0] == key->red && pixel[1] == key->green && pixel[2] == key->blue;
        if (hidden)
            return true;
    }
    return false;
}

static void decode_rows(vxk_reader *reader, decoder *d, void *pixels)
{
    const int64_t width = reader->desc.size[0], height = reader->desc.size[1];
    /* An interlaced picture keeps all its rows between passes; others reuse one. */
    const size_t row_step = d->passes > 1 ? png_get_rowbytes(d->png, d->info) : 0;
    for (int pass = 1; pass <= d->passes; pass++)
        for (int64_t y = 0; y < height; y++) {
            uint8_t *row = d->rows + (size_t)y * row_step;
            png_read_row(d->png, row, NULL);
            if (pass < d->passes)
                continue;
            d->transparent = d->transparent || has_transparency(d, row, (size_t)width);
            vxki_keep_channel(row, vxki_sample_size(reader->encoding.type),
                              (size_t)reader->opts.channel, png_get_channels(d->png, d->info),
                              (size_t)width);
            vxki_deliver(reader, pixels, y * width, row, width);
        }
    png_read_end(d->png, NULL);
}

static vxk_status guarded_decode_rows(vxk_reader *reader, decoder *d, void *pixels)
{
    if (setjmp(png_jmpbuf(d->png)))
        return VXK_ERR_FORMAT;
    decode_rows(reader, d, pixels);
    return VXK_OK;
}

static vxk_status read_png(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    (void)first, (void)count;
    vxk_status st;
    decoder *d = reader->state;
    const vxk_image_desc opened = reader->desc;
    const int type = reader->encoding.type;
    const int64_t channels = reader->info.channels;

    /* libpng cannot rewind, so each read parses the header again. */
    st = start_decoder(reader, d);
    const bool same = !memcmp(opened.size, reader->desc.size, sizeof opened.size) &&
                      type == reader->encoding.type && channels == reader->info.channels;
    reader->desc = opened;
    reader->encoding.type = type;
    reader->info.channels = channels;
    VXKI_TRY(st);
    VXKI_REQUIRE(same, VXK_ERR_IO, "the file has changed since it was opened");
    VXKI_NEW(d->rows,
             png_get_rowbytes(d->png, d->info) * (size_t)(d->passes > 1 ? opened.size[1] : 1));
    VXKI_TRY(guarded_decode_rows(reader, d, pixels));
    if (d->transparent && !d->told_of_transparency)
        vxk_log(VXK_LOG_WARNINGS,
                "%s has transparent pixels; its alpha is dropped, so they count like any others",
                reader->path);
    d->told_of_transparency = d->transparent;
done:
    return st;
}

typedef struct encoder {
    png_structp png;
    png_infop info;
    const char *path;
} encoder;

static void discard_png(void *state)
{
    encoder *e = state;
    if (e->png) /* Otherwise libpng may not be loaded. */
        png_destroy_write_struct(&e->png, &e->info);
}

static void write_bytes(png_structp png, png_bytep data, size_t bytes)
{
    vxk_output_write(png_get_io_ptr(png), data, bytes); /* A failure comes back at the commit. */
}

static void skip_flush(png_structp png)
{
    (void)png;
}

static vxk_status start_encoder(encoder *e, vxk_output *output, const int64_t size[2], int depth,
                                int colour_type)
{
    e->png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    e->info = png_create_info_struct(e->png);
    if (!e->info)
        return vxki_fail(VXK_ERR_MEMORY, "cannot write %s: out of host memory", e->path);
    if (setjmp(png_jmpbuf(e->png)))
        return vxki_name_file(VXK_ERR_IO, "write", e->path);
    png_set_write_fn(e->png, output, write_bytes, skip_flush);
    png_set_user_limits(e->png, VXK_MAX_AXIS, VXK_MAX_AXIS);
    png_set_compression_level(e->png, 3); /* The last of zlib's fast levels. */
    png_set_IHDR(e->png, e->info, (png_uint_32)size[0], (png_uint_32)size[1], depth, colour_type,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(e->png, e->info);
    if (!VXKI_BIG_ENDIAN)
        png_set_swap(e->png);
    return VXK_OK;
}

static vxk_status encode_rows(encoder *e, const uint8_t *rows, int64_t count, bool last)
{
    if (setjmp(png_jmpbuf(e->png)))
        return vxki_name_file(VXK_ERR_IO, "write", e->path);
    for (int64_t y = 0; y < count; y++)
        png_write_row(e->png, rows + (size_t)y * png_get_rowbytes(e->png, e->info));
    if (last)
        png_write_end(e->png, NULL);
    return VXK_OK;
}

static vxk_status begin_png(vxk_writer *writer)
{
    vxk_status st;
    encoder *e;
    VXKI_NEW(e, 1);
    writer->state = e;
    e->path = writer->path;
    VXKI_TRY(vxk_output_create(writer->path, &writer->output));
    VXKI_TRY(start_encoder(e, writer->output, writer->desc.size,
                           writer->desc.type == VXK_U8 ? 8 : 16, PNG_COLOR_TYPE_GRAY));
    vxki_warn_lost_geometry(writer, 0);
done:
    return st;
}

static vxk_status append_png(vxk_writer *writer, const void *rows, int64_t count)
{
    return encode_rows(writer->state, rows, count,
                       writer->rows_written + count == writer->desc.size[1]);
}

vxk_status vxk_write_rgb_png(const char *path, const uint8_t *rgb, int64_t width, int64_t height)
{
    vxk_status st;
    vxk_output *output = NULL;
    encoder e = {.path = path};

    VXKI_REQUIRE(rgb, VXK_ERR_ARG, "vxk_write_rgb_png: the array is NULL");
    VXKI_REQUIRE(VXKI_MIN(width, height) >= 1 && VXKI_MAX(width, height) <= VXK_MAX_AXIS,
                 VXK_ERR_ARG,
                 "vxk_write_rgb_png: the size is %" PRId64 " x %" PRId64 "; each must be 1 to 2^29",
                 width, height);
    VXKI_TRY(vxki_name_file(vxki_import(&vxki_png_library), "write", path));
    VXKI_TRY(vxk_output_create(path, &output));
    VXKI_TRY(start_encoder(&e, output, (int64_t[]){width, height}, 8, PNG_COLOR_TYPE_RGB));
    VXKI_TRY(encode_rows(&e, rgb, height, true));
    VXKI_TRY(vxk_output_commit(output));
done:
    discard_png(&e);
    vxk_output_release(output);
    return st;
}

const vxki_format vxki_png = {.name = "PNG",
                              .suffixes = ".png",
                              .flat = true,
                              .library = &vxki_png_library,
                              .open = open_png,
                              .read = read_png,
                              .close = close_png,
                              .begin = begin_png,
                              .append = append_png,
                              .discard = discard_png};
#else
vxk_status vxk_write_rgb_png(const char *path, const uint8_t *rgb, int64_t width, int64_t height)
{
    (void)rgb, (void)width, (void)height;
    return vxki_name_file(vxki_fail_without("libpng", "PNG"), "write", path);
}

const vxki_format vxki_png = {.name = "PNG", .suffixes = ".png", .missing = "libpng"};
#endif

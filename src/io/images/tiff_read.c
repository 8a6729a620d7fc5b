/* Reads TIFF pages as slices. */
#include "tiff_parts.h"

#ifdef VXKI_HAVE_TIFF
#include <fcntl.h>
#include <math.h>

/* What must be the same in every page. */
typedef struct page_shape {
    uint32_t width, height;
    uint16_t bits, format, samples, planar;
} page_shape;

typedef struct source {
    vxki_tiff_file file;
    page_shape shape;
    uint64_t *directories; /* The file offset of each page. */
    int64_t pages;
    vxki_stack stack;
    int64_t *page_of_plane; /* NULL where pages are in the stack's order. */
    bool one_directory;     /* ImageJ's large stacks: all planes follow the first. */
} source;

void vxki_tiff_close(void *state)
{
    source *s = state;
    if (s->file.tiff)
        TIFFClose(s->file.tiff);
    free(s->directories);
    free(s->page_of_plane);
}

static vxk_status fail_damaged(const source *s)
{
    return vxki_fail(VXK_ERR_FORMAT, "it is truncated, damaged or not TIFF: %s",
                     s->file.error[0] ? s->file.error : "a directory or a strip cannot be read");
}

static uint16_t short_tag(TIFF *tiff, uint32_t tag, uint16_t absent)
{
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag, uint32_t absent)
{
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

static bool is_compressed(TIFF *tiff)
{
    return short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE;
}

static page_shape shape_of(TIFF *tiff)
{
    const uint16_t format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    return (page_shape){long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0),
                        long_tag(tiff, TIFFTAG_IMAGELENGTH, 0),
                        short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1),
                        format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format,
                        short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
                        short_tag(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG)};
}

static bool has_first_shape(const source *s)
{
    const page_shape shape = shape_of(s->file.tiff);
    return !memcmp(&shape, &s->shape, sizeof shape);
}

/* Checks that the present page's strips or tiles lie in the file, and can fill the page. */
static vxk_status check_extent(const vxk_reader *reader, TIFF *tiff)
{
    vxk_status st = VXK_OK;
    const page_shape shape = shape_of(tiff);
    const uint32_t blocks = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    double stored = 0;
    for (uint32_t i = 0; i < blocks; i++) {
        const uint64_t bytes = VXKI_MIN(TIFFGetStrileByteCount(tiff, i), (uint64_t)INT64_MAX);
        VXKI_REQUIRE(bytes, VXK_ERR_FORMAT, "the file is truncated, or a strip or a tile is empty");
        VXKI_TRY(vxki_input_require(reader->raw.input, (int64_t)TIFFGetStrileOffset(tiff, i),
                                    (int64_t)bytes));
        stored += (double)bytes;
    }
    /* No codec's ratio reaches this on real pages; blank ones under Zstandard come closest. */
    const double best_ratio = is_compressed(tiff) ? 0x1p16 : 1;
    const double claimed = (double)shape.width * shape.height * shape.samples * shape.bits / 8;
    const bool subsampled = short_tag(tiff, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR;
    stored = fmin(stored, (double)vxki_input_capacity(reader->raw.input));
    VXKI_REQUIRE(
        claimed <= stored * best_ratio || subsampled, VXK_ERR_FORMAT,
        "the file is truncated, or its header is wrong: a page of %.0f bytes has only %.0f",
        claimed, stored);
done:
    return st;
}

/* libtiff takes a directory that is cut short of its link for the last one. */
static vxk_status check_last_directory(const vxk_reader *reader, const source *s)
{
    vxk_status st;
    TIFF *tiff = s->file.tiff;
    const bool big = TIFFIsBigTIFF(tiff);
    const int64_t offset = (int64_t)TIFFCurrentDirOffset(tiff);
    uint16_t entries; /* Of BigTIFF's wider count, the low part. */

    VXKI_REQUIRE(!s->file.lost_tag, VXK_ERR_FORMAT,
                 "the file is truncated: a tag's value is missing");
    VXKI_TRY(vxki_input_seek(reader->raw.input, offset + (big && TIFFIsBigEndian(tiff) ? 6 : 0)));
    VXKI_TRY(vxki_input_read(reader->raw.input, &entries, sizeof entries));
    vxki_swap_bytes(&entries, sizeof entries, TIFFIsByteSwapped(tiff) ? 1 : 0);
    VXKI_TRY(
        vxki_input_require(reader->raw.input, offset, big ? 16 + 20 * entries : 6 + 12 * entries));
done:
    return st;
}

static vxk_status add_page(source *s)
{
    if (!(s->pages & (s->pages - 1))) { /* Full at each power of two. */
        uint64_t *grown = reallocarray(s->directories, 2 * (size_t)s->pages + 1, sizeof *grown);
        if (!grown)
            return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
        s->directories = grown;
    }
    s->directories[s->pages++] = TIFFCurrentDirOffset(s->file.tiff);
    return VXK_OK;
}

/* Lists the pages, without thumbnails. `alike` counts those before the first of another shape. */
static vxk_status list_pages(const vxk_reader *reader, source *s, int64_t *alike)
{
    vxk_status st;
    TIFF *tiff = s->file.tiff;
    for (;;) {
        if (!s->pages || !(long_tag(tiff, TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE)) {
            VXKI_TRY(check_extent(reader, tiff));
            *alike += *alike == s->pages && has_first_shape(s);
            VXKI_TRY(add_page(s));
        }
        if (TIFFLastDirectory(tiff))
            break;
        s->file.error[0] = 0;
        if (!TIFFReadDirectory(tiff))
            return fail_damaged(s);
    }
    VXKI_TRY(check_last_directory(reader, s));
    st = TIFFSetSubDirectory(tiff, s->directories[0]) ? VXK_OK : fail_damaged(s);
done:
    return st;
}

static bool is_packed(const page_shape *shape)
{
    return shape->format == SAMPLEFORMAT_UINT && shape->bits < 16 && shape->bits != 8;
}

/* Whether the present page's pixels lie in the file as one plain array. */
static bool is_bare(const source *s)
{
    TIFF *tiff = s->file.tiff;
    if (is_compressed(tiff) || TIFFIsTiled(tiff) || is_packed(&s->shape) || s->shape.samples > 1 ||
        short_tag(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return false;
    const uint64_t first = TIFFGetStrileOffset(tiff, 0), strip_bytes = TIFFStripSize64(tiff);
    for (uint32_t i = 1, strips = TIFFNumberOfStrips(tiff); i < strips; i++)
        if (TIFFGetStrileOffset(tiff, i) != first + i * strip_bytes)
            return false;
    return true;
}

static bool has_grey_ramp(TIFF *tiff, const page_shape *shape)
{
    uint16_t *red, *green, *blue;
    if (shape->bits > 16 || !TIFFGetField(tiff, TIFFTAG_COLORMAP, &red, &green, &blue))
        return true;
    for (int i = 1; i < 1 << shape->bits; i++)
        if (red[i] != green[i] || red[i] != blue[i] || red[i] < red[i - 1])
            return false;
    return true;
}

static vxk_status read_type(vxk_reader *reader, const source *s, bool described)
{
    vxk_status st = VXK_OK;
    TIFF *tiff = s->file.tiff;
    const page_shape *shape = &s->shape;
    const int bits = !is_packed(shape) ? shape->bits : shape->bits < 8 ? 8 : 16;
    const int photometric = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    const uint16_t codec = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);

    reader->encoding.type = vxki_type_of_code(vxki_tiff_types, VXKI_TIFF_CODE(shape->format, bits));
    VXKI_REQUIRE(
        reader->encoding.type, VXK_ERR_UNSUPPORTED,
        "its pixels have %d bits and sample format %d; save it with integer or real pixels "
        "of 8, 16, 32 or 64 bits",
        shape->bits, shape->format);
    VXKI_REQUIRE(TIFFIsCODECConfigured(codec), VXK_ERR_UNSUPPORTED,
                 "this libtiff lacks its compression, number %d; save it with Deflate or LZW",
                 codec);
    VXKI_REQUIRE(long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1) == 1, VXK_ERR_UNSUPPORTED,
                 "it is a volume in one page; save it with a page for each slice");
    VXKI_REQUIRE(photometric <= PHOTOMETRIC_MASK, VXK_ERR_UNSUPPORTED,
                 "it is a colour image, and not RGB; save it as greyscale");
    reader->info.compressed = is_compressed(tiff);
    /* A microscopy program's palette is for display. */
    if (photometric == PHOTOMETRIC_RGB ||
        (photometric == PHOTOMETRIC_PALETTE && !described && !has_grey_ramp(tiff, shape)))
        VXKI_TRY(vxki_check_colour(reader));
done:
    return st;
}

static void read_resolution(TIFF *tiff, double resolution[2])
{
    for (uint32_t a = 0; a < 2; a++) {
        float value = 0;
        TIFFGetField(tiff, a ? TIFFTAG_YRESOLUTION : TIFFTAG_XRESOLUTION, &value);
        resolution[a] = isfinite(value) && value > 0 ? value : 0;
    }
}

static void plain_spacing(TIFF *tiff, const double resolution[2], double spacing[3])
{
    const int unit = short_tag(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    /* Programs write these dots per inch when they know nothing. */
    const bool stock = resolution[0] == 1 || resolution[0] == 72 || resolution[0] == 96;
    const double length = unit == RESUNIT_CENTIMETER       ? 10
                          : unit == RESUNIT_INCH && !stock ? 25.4
                                                           : 0;
    for (int a = 0; a < 2; a++)
        spacing[a] = resolution[a] > 0 ? length / resolution[a] : 0;
}

static vxk_status read_imagej(vxk_reader *reader, source *s, const char *description,
                              const double resolution[2])
{
    vxk_status st;
    int64_t planes;
    snprintf(reader->info.format, sizeof reader->info.format, "ImageJ TIFF");
    VXKI_TRY(vxki_parse_imagej(reader->path, description, resolution, s->pages, &s->stack));
    VXKI_TRY(vxki_stack_planes(&s->stack, &planes));
    s->one_directory = planes > 1 && s->pages == 1 && is_bare(s);
    VXKI_REQUIRE(planes <= s->pages || s->one_directory, VXK_ERR_FORMAT,
                 "the file is truncated: it describes %" PRId64 " images, and has %" PRId64, planes,
                 s->pages);
done:
    return st;
}

static vxk_status read_stack(vxk_reader *reader, source *s, int64_t alike)
{
    vxk_status st;
    const char *description = "";
    double resolution[2];
    TIFFGetField(s->file.tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    read_resolution(s->file.tiff, resolution);
    const bool imagej = !strncmp(description, "ImageJ=", 7);
    const bool ome = !imagej && strstr(description, "OME") && strstr(description, "DimensionOrder");

    VXKI_TRY(read_type(reader, s, imagej || ome));
    s->stack = (vxki_stack){{1, s->pages, 1}, {VXKI_CHANNEL, VXKI_SLICE, VXKI_FRAME}, {0}, {0}};
    if (ome)
        VXKI_TRY(vxki_parse_ome(reader->path, description, s->pages, s->shape.samples, &s->stack,
                                &s->page_of_plane));
    if (s->page_of_plane) {
        snprintf(reader->info.format, sizeof reader->info.format, "OME-TIFF");
        goto done;
    }
    VXKI_REQUIRE(alike == s->pages, VXK_ERR_UNSUPPORTED,
                 "page %" PRId64 " differs from the first in size or type, so they are no stack; "
                 "split them with `tiffsplit`",
                 alike + 1);
    VXKI_REQUIRE(
        imagej || !strstr(description, "\"truncated\": true"), VXK_ERR_UNSUPPORTED,
        "tifffile saved it with truncate=True, which only tifffile reads; save it without");
    if (imagej)
        VXKI_TRY(read_imagej(reader, s, description, resolution));
    else
        plain_spacing(s->file.tiff, resolution, s->stack.spacing);
done:
    return st;
}

vxk_status vxki_tiff_open(vxk_reader *reader)
{
    vxk_status st;
    source *s;
    int64_t alike = 0, bytes;

    VXKI_TRY(vxki_input_open(reader->path, &reader->raw.input));
    VXKI_NEW(s, 1);
    reader->state = s;
    /* "m": no mapping, which would count the whole file against the process. */
    vxki_tiff_attach(&s->file, open(reader->path, O_RDONLY | O_CLOEXEC), "rm");
    if (!s->file.tiff)
        return fail_damaged(s);
    s->shape = shape_of(s->file.tiff);
    VXKI_TRY(list_pages(reader, s, &alike));
    VXKI_TRY(read_stack(reader, s, alike));

    int64_t *length = s->stack.length;
    /* A series of single planes in time is a movie, and movies lie along z. */
    if (length[VXKI_SLICE] == 1 && length[VXKI_CHANNEL] == 1) {
        length[VXKI_SLICE] = length[VXKI_FRAME];
        length[VXKI_FRAME] = 1;
    }
    memcpy(reader->desc.size, (int64_t[]){s->shape.width, s->shape.height, length[VXKI_SLICE]},
           sizeof reader->desc.size);
    reader->info.frames = length[VXKI_FRAME];
    reader->info.channels = length[VXKI_CHANNEL] * s->shape.samples;
    memcpy(reader->desc.geometry.spacing, s->stack.spacing, sizeof s->stack.spacing);
    memcpy(reader->desc.geometry.origin, s->stack.origin, sizeof s->stack.origin);
    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    if (s->one_directory)
        VXKI_TRY(vxki_input_require(reader->raw.input,
                                    (int64_t)TIFFGetStrileOffset(s->file.tiff, 0), bytes));
    else if (!reader->info.compressed && !is_packed(&s->shape) && !s->page_of_plane)
        VXKI_TRY(vxki_input_require(reader->raw.input, 0, bytes)); /* Pages may share strips. */
done:
    return st;
}

/* Widens `count` samples of 1 to 15 bits to bytes or to 16-bit words. */
static void unpack(void *samples, const uint8_t *packed, unsigned bits, size_t count)
{
    uint32_t window = 0;
    unsigned held = 0;
    for (size_t i = 0; i < count; i++) {
        for (; held < bits; held += 8)
            window = window << 8 | *packed++;
        held -= bits;
        const uint32_t value = window >> held & ((1U << bits) - 1);
        if (bits < 8)
            ((uint8_t *)samples)[i] = (uint8_t)value;
        else
            ((uint16_t *)samples)[i] = (uint16_t)value;
    }
}

/* A strip or a tile, and the room to decode it in. */
typedef struct block {
    uint32_t width, height;
    uint16_t sample;    /* The one wanted. */
    size_t interleaved; /* Samples per pixel within the block. */
    size_t row_bytes;
    uint8_t *bytes; /* NULL if strips can go straight to the caller's array. */
    uint16_t *unpacked;
} block;

static vxk_status read_block(vxk_reader *reader, const block *b, uint32_t x, uint32_t y,
                             char *slice)
{
    source *s = reader->state;
    TIFF *tiff = s->file.tiff;
    const uint16_t plane = b->interleaved > 1 ? 0 : b->sample;
    const size_t rows = VXKI_MIN(b->height, s->shape.height - y);
    const size_t columns = VXKI_MIN(b->width, s->shape.width - x);
    const tmsize_t bytes = (tmsize_t)(rows * b->row_bytes);
    void *to = b->bytes ? (void *)b->bytes : slice + y * b->row_bytes;
    const tmsize_t got =
        TIFFIsTiled(tiff)
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), to, bytes)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), to, bytes);
    if (got != bytes)
        return fail_damaged(s);
    for (size_t row = 0; row < rows && b->bytes; row++) {
        void *samples = b->bytes + row * b->row_bytes;
        if (b->unpacked) {
            unpack(b->unpacked, samples, s->shape.bits, columns * b->interleaved);
            samples = b->unpacked;
        }
        vxki_keep_channel(samples, vxki_sample_size(reader->encoding.type), b->sample,
                          b->interleaved, columns);
        vxki_deliver(reader, slice, (int64_t)((y + row) * s->shape.width + x), samples,
                     (int64_t)columns);
    }
    return VXK_OK;
}

/* Reads the array of the present page, or the `later`th one after it. */
static vxk_status read_bare_plane(vxk_reader *reader, const source *s, int64_t later, char *slice)
{
    const int64_t voxels = reader->desc.size[0] * reader->desc.size[1];
    const int64_t first =
        (int64_t)VXKI_MIN(TIFFGetStrileOffset(s->file.tiff, 0), (uint64_t)1 << 62);
    reader->raw.planar = true;
    reader->raw.swapped = TIFFIsByteSwapped(s->file.tiff);
    return vxki_raw_read_run(reader, first + later * voxels * (s->shape.bits / 8), voxels, slice);
}

static vxk_status read_page(vxk_reader *reader, source *s, int64_t page, char *slice)
{
    vxk_status st = VXK_OK;
    TIFF *tiff = s->file.tiff;
    const page_shape *shape = &s->shape;
    block b = {.sample = (uint16_t)(reader->opts.channel % shape->samples),
               .interleaved = shape->planar == PLANARCONFIG_CONTIG ? shape->samples : 1};

    s->file.error[0] = 0;
    if (!TIFFSetSubDirectory(tiff, s->directories[page]))
        return fail_damaged(s);
    VXKI_REQUIRE(has_first_shape(s), VXK_ERR_FORMAT,
                 "page %" PRId64 " differs from the first in size or type", page + 1);
    if (is_bare(s))
        return read_bare_plane(reader, s, 0, slice);
    const bool tiled = TIFFIsTiled(tiff);
    b.width = tiled ? long_tag(tiff, TIFFTAG_TILEWIDTH, 0) : shape->width;
    b.height = long_tag(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, shape->height);
    b.height = VXKI_MIN(b.height, shape->height);
    VXKI_REQUIRE(b.width && b.height && b.width <= VXKI_MAX(2 * shape->width, 1U << 14),
                 VXK_ERR_FORMAT, "its tiles are %u x %u", b.width, b.height);
    b.row_bytes = (b.width * b.interleaved * shape->bits + 7) / 8;
    if (is_packed(shape))
        VXKI_NEW(b.unpacked, b.width * b.interleaved);
    if (tiled || b.unpacked || b.interleaved > 1 || reader->encoding.type != reader->desc.type)
        VXKI_NEW(b.bytes, b.height * b.row_bytes);
    for (uint32_t y = 0; y < shape->height; y += b.height)
        for (uint32_t x = 0; x < shape->width; x += b.width)
            VXKI_TRY(read_block(reader, &b, x, y, slice));
done:
    free(b.bytes);
    free(b.unpacked);
    return st;
}

vxk_status vxki_tiff_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st = VXK_OK;
    source *s = reader->state;
    const size_t slice_bytes =
        (size_t)s->shape.width * s->shape.height * vxk_type_size((vxk_type)reader->desc.type);
    for (int64_t z = 0; z < count; z++) {
        const int64_t position[3] = {[VXKI_CHANNEL] = reader->opts.channel / s->shape.samples,
                                     [VXKI_SLICE] = first + z,
                                     [VXKI_FRAME] = reader->opts.frame};
        const int64_t plane = vxki_stack_page(&s->stack, position);
        const int64_t page = s->page_of_plane ? s->page_of_plane[plane] : plane;
        char *slice = (char *)pixels + (size_t)z * slice_bytes;
        VXKI_REQUIRE(page >= 0, VXK_ERR_UNSUPPORTED,
                     "slice %" PRId64
                     " of this frame and channel is missing, or in another file of "
                     "the set; choose another, or join the files with `bfconvert`",
                     first + z);
        VXKI_TRY(s->one_directory ? read_bare_plane(reader, s, page, slice)
                                  : read_page(reader, s, page, slice));
    }
done:
    return st;
}
#endif

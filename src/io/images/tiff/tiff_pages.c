/* Finds a TIFF's pages, and checks that they lie in the file. */
#include "io/guard.h"
#include "tiff_parts.h"

#ifdef VXKI_HAVE_TIFF
#include <fcntl.h>
#include <math.h>

vxk_status vxki_tiff_fail_damaged(const vxki_tiff_state *s)
{
    return vxki_fail(VXK_ERR_FORMAT, "it is truncated, damaged or not TIFF: %s",
                     s->file.error[0] ? s->file.error : "a directory or a strip cannot be read");
}

vxk_status vxki_tiff_open_file(vxk_reader *reader, vxki_tiff_state *s, const char *path)
{
    if (s->file.tiff)
        TIFFClose(s->file.tiff);
    s->file = (vxki_tiff_file){0};
    vxki_file_close(reader->raw.input);
    reader->raw.input = NULL;
    const vxk_status st = vxki_file_open(path, &reader->raw.input);
    if (st != VXK_OK)
        return st;
    /* "m": no mapping, which would count the whole file against the process. */
    vxki_tiff_attach(&s->file, open(path, O_RDONLY | O_CLOEXEC), "rm");
    return s->file.tiff ? VXK_OK : vxki_tiff_fail_damaged(s);
}

vxk_status vxki_tiff_turn_to(vxk_reader *reader, vxki_tiff_state *s, vxki_tiff_plane plane)
{
    if (!s->file.tiff || s->open_file != plane.file) {
        s->open_file = plane.file;
        const vxk_status st = vxki_tiff_open_file(reader, s, s->paths[plane.file]);
        if (st != VXK_OK)
            return st;
    }
    s->file.error[0] = 0;
    return TIFFSetSubDirectory(s->file.tiff, plane.directory) ? VXK_OK : vxki_tiff_fail_damaged(s);
}

uint16_t vxki_tiff_short(TIFF *tiff, uint32_t tag, uint16_t absent)
{
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

uint32_t vxki_tiff_long(TIFF *tiff, uint32_t tag, uint32_t absent)
{
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

bool vxki_tiff_is_compressed(TIFF *tiff)
{
    return vxki_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE;
}

vxki_page_shape vxki_tiff_shape(TIFF *tiff)
{
    const uint16_t format = vxki_tiff_short(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    return (vxki_page_shape){vxki_tiff_long(tiff, TIFFTAG_IMAGEWIDTH, 0),
                             vxki_tiff_long(tiff, TIFFTAG_IMAGELENGTH, 0),
                             vxki_tiff_short(tiff, TIFFTAG_BITSPERSAMPLE, 1),
                             format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format,
                             vxki_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
                             vxki_tiff_short(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG),
                             vxki_tiff_short(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
                             vxki_tiff_short(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)};
}

bool vxki_tiff_has_first_shape(const vxki_tiff_state *s)
{
    vxki_page_shape shape = vxki_tiff_shape(s->file.tiff);
    /* A palette that is only for display may be on some pages and not on others. */
    if (!s->palette.channels && shape.samples == 1 &&
        (shape.photometric == PHOTOMETRIC_PALETTE || s->shape.photometric == PHOTOMETRIC_PALETTE))
        shape.photometric = s->shape.photometric;
    return !memcmp(&shape, &s->shape, sizeof shape);
}

/* Checks that the present page's strips or tiles lie in the file, and can fill the page. */
static vxk_status check_extent(const vxk_reader *reader, TIFF *tiff)
{
    vxk_status st = VXK_OK;
    const vxki_page_shape shape = vxki_tiff_shape(tiff);
    const uint32_t segments =
        TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    double stored = 0;
    for (uint32_t i = 0; i < segments; i++) {
        const uint64_t bytes = VXKI_MIN(TIFFGetStrileByteCount(tiff, i), (uint64_t)INT64_MAX);
        VXKI_REQUIRE(bytes, VXK_ERR_FORMAT, "the file is truncated, or a strip or a tile is empty");
        VXKI_TRY(vxki_file_require(reader->raw.input, (int64_t)TIFFGetStrileOffset(tiff, i),
                                   (int64_t)bytes));
        stored += (double)bytes;
    }
    /* No codec's ratio reaches this on real pages; blank ones under Zstandard come closest. */
    const double best_ratio = vxki_tiff_is_compressed(tiff) ? 0x1p16 : 1;
    const double claimed = (double)shape.width * shape.height * shape.samples * shape.bits / 8;
    const bool subsampled = shape.photometric == PHOTOMETRIC_YCBCR;
    stored = fmin(stored, (double)vxki_file_capacity(reader->raw.input));
    VXKI_REQUIRE(
        claimed <= stored * best_ratio || subsampled, VXK_ERR_FORMAT,
        "the file is truncated, or its header is wrong: a page of %.0f bytes has only %.0f",
        claimed, stored);
done:
    return st;
}

/* libtiff takes a directory that is cut short of its link for the last one. */
static vxk_status check_last_directory(const vxk_reader *reader, const vxki_tiff_state *s)
{
    vxk_status st;
    TIFF *tiff = s->file.tiff;
    const bool big = TIFFIsBigTIFF(tiff);
    const int64_t offset = (int64_t)TIFFCurrentDirOffset(tiff);
    uint16_t entries; /* Of BigTIFF's wider count, the low part. */

    VXKI_REQUIRE(!s->file.lost_tag, VXK_ERR_FORMAT,
                 "the file is truncated: a tag's value is missing");
    VXKI_TRY(vxki_file_seek(reader->raw.input, offset + (big && TIFFIsBigEndian(tiff) ? 6 : 0)));
    VXKI_TRY(vxki_file_read(reader->raw.input, &entries, sizeof entries));
    vxki_swap_bytes(&entries, sizeof entries, TIFFIsByteSwapped(tiff) ? 1 : 0);
    VXKI_TRY(
        vxki_file_require(reader->raw.input, offset, big ? 16 + 20 * entries : 6 + 12 * entries));
done:
    return st;
}

static vxk_status add_page(vxki_tiff_state *s)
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

/* Lists the pages that have none of the `skipped` bits in their subfile type. */
static vxk_status list_pages(const vxk_reader *reader, vxki_tiff_state *s, uint32_t skipped,
                             int64_t *alike, bool *has_mask)
{
    vxk_status st;
    TIFF *tiff = s->file.tiff;
    for (;;) {
        const uint32_t kind = vxki_tiff_long(tiff, TIFFTAG_SUBFILETYPE, 0);
        *has_mask = *has_mask || (kind & skipped & FILETYPE_MASK);
        if (!(kind & skipped)) {
            if (!s->pages)
                s->shape = vxki_tiff_shape(tiff);
            VXKI_TRY(check_extent(reader, tiff));
            *alike += *alike == s->pages && vxki_tiff_has_first_shape(s);
            VXKI_TRY(add_page(s));
        }
        if (TIFFLastDirectory(tiff))
            break;
        s->file.error[0] = 0;
        if (!TIFFReadDirectory(tiff))
            return vxki_tiff_fail_damaged(s);
    }
    VXKI_TRY(check_last_directory(reader, s));
done:
    return st;
}

vxk_status vxki_tiff_list_pages(const vxk_reader *reader, vxki_tiff_state *s, bool all,
                                int64_t *alike)
{
    vxk_status st;
    TIFF *tiff = s->file.tiff;
    const uint32_t skipped = all ? 0 : FILETYPE_REDUCEDIMAGE | FILETYPE_MASK;
    bool has_mask = false;

    VXKI_TRY(list_pages(reader, s, skipped, alike, &has_mask));
    if (!s->pages) {
        if (!TIFFSetDirectory(tiff, 0))
            return vxki_tiff_fail_damaged(s);
        VXKI_TRY(list_pages(reader, s, 0, alike, &has_mask));
        vxk_log(VXK_LOG_WARNINGS,
                "%s: all its pages are marked as thumbnails or masks; a full image in a "
                "sub-directory (SubIFD) is not read",
                reader->path);
        vxki_guard_images_left_unread();
    } else if (has_mask) {
        vxk_log(VXK_LOG_WARNINGS, "%s: its transparency mask is not applied", reader->path);
    }
    st = TIFFSetSubDirectory(tiff, s->directories[0]) ? VXK_OK : vxki_tiff_fail_damaged(s);
done:
    return st;
}

bool vxki_tiff_is_packed(const vxki_page_shape *shape)
{
    return shape->format == SAMPLEFORMAT_UINT && shape->bits < 16 && shape->bits != 8;
}

bool vxki_tiff_is_bare(const vxki_tiff_state *s)
{
    TIFF *tiff = s->file.tiff;
    if (vxki_tiff_is_compressed(tiff) || TIFFIsTiled(tiff) || vxki_tiff_is_packed(&s->shape) ||
        s->shape.samples > 1 || s->palette.channels ||
        vxki_tiff_short(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return false;
    const uint64_t first = TIFFGetStrileOffset(tiff, 0), strip_bytes = TIFFStripSize64(tiff);
    for (uint32_t i = 1, strips = TIFFNumberOfStrips(tiff); i < strips; i++)
        if (TIFFGetStrileOffset(tiff, i) != first + i * strip_bytes)
            return false;
    return true;
}

int64_t vxki_tiff_page_channels(const vxki_tiff_state *s)
{
    return s->palette.channels ? s->palette.channels : s->shape.samples;
}
#endif

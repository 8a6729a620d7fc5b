/* What a TIFF's standard tags say of its values and its geometry. */
#include "tiff_parts.h"

#ifdef VXKI_HAVE_TIFF
#include <math.h>

/* Writers widen colours of 8 bits by 256 or by 257, or leave them as they are. */
static void read_palette(vxk_reader *reader, vxki_tiff_state *s)
{
    uint16_t *maps[3];
    if (s->shape.format != SAMPLEFORMAT_UINT || s->shape.bits > 16 ||
        !TIFFGetField(s->file.tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]))
        return;
    const int entries = 1 << s->shape.bits;
    bool narrow = true, widened = true, grey = true;
    for (int i = 0; i < entries; i++)
        for (int c = 0; c < 3; c++) {
            narrow = narrow && maps[c][i] <= UINT8_MAX;
            widened = widened && (maps[c][i] % 256 == 0 || maps[c][i] % 257 == 0);
            grey = grey && maps[c][i] == maps[0][i];
        }
    const int shift = widened && !narrow ? 8 : 0;
    bool identity = grey;
    for (int i = 0; i < entries; i++)
        identity = identity && maps[0][i] >> shift == i;
    if (identity)
        return;
    s->palette = (vxki_palette){.channels = grey ? 1 : 3, .shift = shift};
    reader->encoding.type = narrow || widened ? VXK_U8 : VXK_U16;
}

vxk_status vxki_tiff_read_type(vxk_reader *reader, vxki_tiff_state *s, bool for_display)
{
    vxk_status st = VXK_OK;
    TIFF *tiff = s->file.tiff;
    const vxki_page_shape *shape = &s->shape;
    const int unpacked_bits = shape->bits < 8 ? 8 : 16;
    const int bits = vxki_tiff_is_packed(shape) ? unpacked_bits : shape->bits;
    const int photometric = shape->photometric;
    const uint16_t codec = vxki_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);

    reader->encoding.type = vxki_type_of_code(vxki_tiff_types, VXKI_TIFF_CODE(shape->format, bits));
    VXKI_REQUIRE(reader->encoding.type, VXK_ERR_UNSUPPORTED,
                 "its pixels are %s of %d bits; save it with integer or real pixels "
                 "of 8, 16, 32 or 64 bits",
                 shape->format > SAMPLEFORMAT_VOID ? "complex numbers" : "numbers", shape->bits);
    VXKI_REQUIRE(TIFFIsCODECConfigured(codec), VXK_ERR_UNSUPPORTED,
                 "this libtiff lacks its compression, number %d; save it with Deflate or LZW",
                 codec);
    VXKI_REQUIRE(vxki_tiff_long(tiff, TIFFTAG_IMAGEDEPTH, 1) == 1, VXK_ERR_UNSUPPORTED,
                 "it is a volume in one page; save it with a page for each slice");
    VXKI_REQUIRE(photometric <= PHOTOMETRIC_MASK, VXK_ERR_UNSUPPORTED,
                 "it is a colour image, and not RGB; save it as greyscale");
    reader->info.compressed = vxki_tiff_is_compressed(tiff);
    if (photometric == PHOTOMETRIC_PALETTE && !for_display)
        read_palette(reader, s);
    reader->colour =
        (photometric == PHOTOMETRIC_RGB && shape->samples >= 3) || s->palette.channels == 3;
    /* Pillow inverts such values, and ITK, ImageJ and tifffile do not. */
    if (photometric == PHOTOMETRIC_MINISWHITE && !for_display)
        vxk_log(VXK_LOG_WARNINGS,
                "%s is marked min-is-white; its values are read as stored, not inverted, so the "
                "largest are the darkest",
                reader->path);
done:
    return st;
}

static double rational_tag(TIFF *tiff, uint32_t tag)
{
    float value = 0;
    TIFFGetField(tiff, tag, &value);
    return isfinite(value) && value > 0 ? value : 0;
}

static double resolution_unit(TIFF *tiff)
{
    switch (vxki_tiff_short(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH)) {
    case RESUNIT_INCH:
        return 25.4;
    case RESUNIT_CENTIMETER:
        return 10;
    default:
        return 0;
    }
}

vxki_resolution vxki_tiff_resolution(TIFF *tiff)
{
    vxki_resolution resolution = {
        {rational_tag(tiff, TIFFTAG_XRESOLUTION), rational_tag(tiff, TIFFTAG_YRESOLUTION)},
        resolution_unit(tiff)};
    const bool in_inches =
        vxki_tiff_short(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH) == RESUNIT_INCH;
    if (resolution.pixels_per_unit[0] == 0 ||
        (in_inches && vxki_is_stock_dpi(resolution.pixels_per_unit[0])))
        resolution.unit = 0;
    return resolution;
}

/* Turns a map of the upright picture into one of the stored rows and columns. */
static void orient(vxk_transform *map, int orientation, const int64_t size[3], bool may_transpose)
{
    /* From 5 on, the orientations repeat with rows and columns exchanged. */
    const bool transposed = may_transpose && orientation >= ORIENTATION_LEFTTOP;
    const int corner = (orientation - 1) % 4 + 1;
    const bool reversed[2] = {corner == ORIENTATION_TOPRIGHT || corner == ORIENTATION_BOTRIGHT,
                              corner == ORIENTATION_BOTRIGHT || corner == ORIENTATION_BOTLEFT};
    const double spacing[2] = {map->m[0][0], map->m[1][1]};
    map->m[0][0] = map->m[1][1] = 0;
    for (int a = 0; a < 2; a++) {
        const int row = transposed ? 1 - a : a;
        map->m[row][a] = reversed[row] ? -spacing[a] : spacing[a];
        if (reversed[row])
            map->m[row][3] += spacing[a] * (double)(size[a] - 1);
    }
}

/* ITK reads the resolution, stock or not, and mirrors a page but never transposes it. */
static vxki_itk_view itk_view(const vxk_reader *reader, const vxki_tiff_state *s)
{
    TIFF *tiff = s->file.tiff;
    const vxki_resolution resolution = vxki_tiff_resolution(tiff);
    const double *pixels = resolution.pixels_per_unit, unit = resolution_unit(tiff);
    vxki_itk_view itk = {.cause = "takes a TIFF's spacing from its resolution alone, even 72 dpi, "
                                  "and has no origin or z spacing for it",
                         .map = vxk_transform_identity(),
                         .customary = true};
    for (int a = 0; a < 2 && unit > 0 && pixels[0] > 0 && pixels[1] > 0; a++)
        itk.map.m[a][a] = unit / pixels[a];
    orient(&itk.map, s->shape.orientation, reader->desc.size, false);
    if (s->shape.orientation >= ORIENTATION_LEFTTOP)
        itk.cause = "does not transpose a page as its orientation asks";
    return itk;
}

vxk_status vxki_tiff_place(vxk_reader *reader, const vxki_tiff_state *s)
{
    vxk_geometry upright = {.direction = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int a = 0; a < 3; a++) {
        upright.spacing[a] = s->stack.spacing[a] > 0 ? s->stack.spacing[a] : 1;
        upright.origin[a] = s->stack.origin[a];
    }
    reader->itk = itk_view(reader, s);
    reader->desc.geometry = upright;
    if (s->shape.orientation == ORIENTATION_TOPLEFT)
        return VXK_OK;
    vxk_log(VXK_LOG_WARNINGS,
            "%s has orientation %d, so it is stored flipped or turned; its pixels keep that order, "
            "and its direction in the world says so",
            reader->path, s->shape.orientation);
    vxk_transform map = vxk_geometry_to_transform(&upright);
    orient(&map, s->shape.orientation, reader->desc.size, true);
    return vxki_reader_place(reader, &map);
}

/* Whether the present page has a tag that is not among the baseline's. */
static bool has_private_tag(TIFF *tiff, uint32_t tag)
{
    for (int i = 0; i < TIFFGetTagListCount(tiff); i++)
        if (TIFFGetTagListEntry(tiff, i) == tag)
            return true;
    return false;
}

/* Whose metadata the file has, and what it may hold; or NULL. */
static const char *foreign_metadata(TIFF *tiff, const char *description)
{
    static const struct {
        uint32_t tag;
        const char *holds;
    } PRIVATE[] = {{33445, "Molecular Dynamics' scale of values"},
                   {33550, "GeoTIFF's pixel size"},
                   {33629, "MetaMorph's planes and spacing"},
                   {34118, "Zeiss SEM's pixel size"},
                   {34264, "GeoTIFF's pixel size"},
                   {34361, "FluoView's axes and spacing"},
                   {34412, "Zeiss LSM's axes and spacing"},
                   {34682, "FEI's pixel size"},
                   {37706, "TVIPS's pixel size"},
                   {42113, "GDAL's value for no data"},
                   {51123, "Micro-Manager's axes and spacing"}};
    for (size_t i = 0; i < VXKI_COUNT(PRIVATE); i++)
        if (has_private_tag(tiff, PRIVATE[i].tag))
            return PRIVATE[i].holds;
    const char *software = "";
    TIFFGetField(tiff, TIFFTAG_SOFTWARE, &software);
    if (!strncmp(software, "SI.", 3) || !strncmp(description, "state.", 6) ||
        strstr(description, "scanimage."))
        return "ScanImage's axes and spacing";
    if (!strncmp(description, "<MetaData>", 10))
        return "MetaMorph's spacing";
    return NULL;
}

void vxki_tiff_warn_of_unused_tags(const char *path, TIFF *tiff, const char *description)
{
    const char *foreign = foreign_metadata(tiff, description);
    if (foreign)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: voxkern does not read %s, and takes its pages as they are; `bfconvert` or "
                "Fiji can save it as OME-TIFF",
                path, foreign);
    const vxki_resolution resolution = vxki_tiff_resolution(tiff);
    const double *pixels = resolution.pixels_per_unit;
    if (resolution.unit == 0 && pixels[0] > 0 && pixels[1] > 0 && pixels[0] != pixels[1])
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its resolution says that its pixels are not square, but not how large, so "
                "they are read with a spacing of 1",
                path);
    if (rational_tag(tiff, TIFFTAG_XPOSITION) > 0 || rational_tag(tiff, TIFFTAG_YPOSITION) > 0)
        vxk_log(VXK_LOG_WARNINGS, "%s: its position on the page is not used, so its origin is 0",
                path);
}
#endif

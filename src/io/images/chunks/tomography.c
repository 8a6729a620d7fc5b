/* Checks requests for flats, darks, angles and bands, and passes them to the format. */
#include "tomography.h"

static vxk_status count_exposures(vxk_reader *reader, vxk_exposure kind, int64_t *count)
{
    const vxki_volume *volume = NULL;
    const vxk_status st = reader->format->tomography->exposures(reader, kind, &volume);
    *count = volume ? volume->size[VXKI_ROLE_Z] : 0;
    return st;
}

static vxk_tomography_info outline(vxk_reader *reader)
{
    const vxki_tomography_hooks *hooks = reader->format->tomography;
    vxk_tomography_info info = {.band_rows = reader->desc.size[1]};
    if (hooks && hooks->describe)
        hooks->describe(reader, &info);
    return info;
}

vxk_status vxk_reader_tomography(vxk_reader *reader, vxk_tomography_info *info)
{
    if (!reader)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_tomography: the reader is NULL");
    vxk_status st;
    const locale_t theirs = vxki_use_c_locale();
    vxk_tomography_info found = outline(reader);
    if (reader->format->tomography) {
        const vxki_volume *views;
        VXKI_TRY(reader->format->tomography->exposures(reader, VXK_EXPOSURE_PROJECTION, &views));
        const int y = views->dimension[VXKI_ROLE_Y];
        const bool whole_chunks = views->array->compressed && y >= 0;
        found.band_rows = whole_chunks ? VXKI_MIN(views->array->chunk[y], found.band_rows) : 1;
        VXKI_TRY(count_exposures(reader, VXK_EXPOSURE_FLAT, &found.flats));
        VXKI_TRY(count_exposures(reader, VXK_EXPOSURE_DARK, &found.darks));
    }
    st = vxki_result_store(info, &found, sizeof found);
done:
    uselocale(theirs);
    return vxki_name_file(st, "read", reader->path);
}

vxk_status vxk_reader_read_angles(vxk_reader *reader, double *degrees, size_t count)
{
    if (!reader || !degrees)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_read_angles: the reader or the array is NULL");
    vxk_status st;
    const locale_t theirs = vxki_use_c_locale();
    VXKI_REQUIRE(outline(reader).has_angles, VXK_ERR_FORMAT, "it records no angles");
    VXKI_REQUIRE(count == (size_t)reader->desc.size[2], VXK_ERR_ARG,
                 "the array is for %zu angles, but there are %" PRId64 " projections", count,
                 reader->desc.size[2]);
    st = reader->format->tomography->read_angles(reader, degrees);
done:
    uselocale(theirs);
    return vxki_name_file(st, "read", reader->path);
}

/* Checks a range, in which a count of 0 means all the rest. */
static vxk_status complete_range(const char *noun, int64_t first, int64_t *count, int64_t total)
{
    if (first < 0 || first >= total || *count < 0 || *count > total - first)
        return vxki_fail(VXK_ERR_ARG,
                         "a band of %" PRId64 " %s from %" PRId64 " is outside the file's %" PRId64,
                         *count, noun, first, total);
    *count = *count ? *count : total - first;
    return VXK_OK;
}

static vxk_status read_band(vxk_reader *reader, vxk_band *band, void *pixels, size_t bytes)
{
    static const char *const NOUNS[] = {"projections", "flats", "darks"};
    vxk_status st;
    const vxki_volume *volume = NULL;

    band->type = band->type ? band->type : VXK_F32;
    const size_t size = vxk_type_size((vxk_type)band->type);
    VXKI_REQUIRE(size, VXK_ERR_ARG, "the band's type is %d; use 0 or a vxk_type", band->type);
    VXKI_REQUIRE(!band->reserved, VXK_ERR_ARG, "the band's reserved field is %d; set it to 0",
                 band->reserved);
    VXKI_REQUIRE(band->exposure >= VXK_EXPOSURE_PROJECTION && band->exposure <= VXK_EXPOSURE_DARK,
                 VXK_ERR_ARG, "the band's exposure is %d; use a vxk_exposure", band->exposure);
    VXKI_REQUIRE(reader->format->tomography, VXK_ERR_UNSUPPORTED,
                 "%s is read by slabs; only HDF5 and Zarr are read by bands", reader->format->name);
    VXKI_TRY(reader->format->tomography->exposures(reader, (vxk_exposure)band->exposure, &volume));
    const char *noun = NOUNS[band->exposure];
    VXKI_REQUIRE(volume, VXK_ERR_ARG, "it has no %s", noun);
    VXKI_TRY(complete_range("rows", band->first_row, &band->rows, volume->size[VXKI_ROLE_Y]));
    VXKI_TRY(complete_range(noun, band->first, &band->count, volume->size[VXKI_ROLE_Z]));
    const size_t needed = (size_t)(volume->size[VXKI_ROLE_X] * band->rows * band->count) * size;
    VXKI_REQUIRE(bytes == needed, VXK_ERR_ARG, "the array has %zu bytes, but the band has %zu",
                 bytes, needed);

    reader->changed = 0;
    VXKI_TRY(vxki_volume_read_band(volume, reader, band, pixels));
    if (reader->changed)
        vxk_log(VXK_LOG_WARNINGS, "%s: %zu values were rounded or clamped to fit %s", reader->path,
                reader->changed, vxk_type_name((vxk_type)band->type));
done:
    return st;
}

vxk_status vxk_reader_read_band(vxk_reader *reader, const vxk_band *band, void *pixels,
                                size_t bytes)
{
    if (!reader || !pixels)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_read_band: the reader or the array is NULL");
    vxk_band ours;
    const locale_t theirs = vxki_use_c_locale();
    vxk_status st = vxki_opts_load(&ours, sizeof ours, band);
    if (st == VXK_OK)
        st = read_band(reader, &ours, pixels, bytes);
    uselocale(theirs);
    return vxki_name_file(st, "read", reader->path);
}

/* Any image file as the frames of a CT scan, and lists of angles. */
#include "images/format.h"
#include "runs.h"
#include "text.h"

#include <voxkern/io/raw_ct.h>

static vxk_status read_exposure(vxk_reader *reader, vxk_band band, void *pixels, size_t bytes)
{
    band.struct_size = sizeof band;
    band.type = band.exposure == VXK_EXPOSURE_PROJECTION ? reader->desc.type : VXK_F32;
    return vxk_reader_read_band(reader, &band, pixels, bytes);
}

#define DEFINE_BAND_READER(name, kind)                                                             \
    static vxk_status name(void *reader, int64_t first_row, int64_t rows, int64_t first,           \
                           int64_t count, void *pixels, size_t bytes)                              \
    {                                                                                              \
        const vxk_band band = {.exposure = (kind),                                                 \
                               .first_row = first_row,                                             \
                               .rows = rows,                                                       \
                               .first = first,                                                     \
                               .count = count};                                                    \
        return read_exposure(reader, band, pixels, bytes);                                         \
    }
DEFINE_BAND_READER(read_projections, VXK_EXPOSURE_PROJECTION)
DEFINE_BAND_READER(read_flats, VXK_EXPOSURE_FLAT)
DEFINE_BAND_READER(read_darks, VXK_EXPOSURE_DARK)

/* Whether the pixels lie in the file as one array, in which any row can be sought. */
static bool has_plain_rows(const vxk_reader *reader)
{
    const vxki_raw *raw = &reader->raw;
    const bool is_one_array = reader->format->read == vxki_raw_read || reader->format == &vxki_nrrd;
    return is_one_array && raw->input && !reader->info.compressed && raw->axes[0] == 0 &&
           raw->axes[1] == 1 && reader->info.frames == 1 && reader->info.channels == 1 &&
           !reader->series.of_slices;
}

/* Whether they also need no conversion. */
static bool has_ready_rows(const vxk_reader *reader)
{
    return has_plain_rows(reader) && !reader->raw.swapped && reader->encoding.slope == 0 &&
           reader->encoding.type == reader->desc.type;
}

static vxk_status read_ready_rows(vxk_reader *reader, const int64_t start[3], const int64_t size[3],
                                  void *pixels)
{
    const size_t sample = vxki_sample_size(reader->encoding.type);
    const vxki_runs runs =
        vxki_runs_of_box(reader->raw.offset, sample, reader->desc.size, start, size);
    return vxki_name_file(vxki_read_runs(vxki_file_descriptor(reader->raw.input), &runs, pixels),
                          "read", reader->path);
}

static vxk_status read_plain_rows(vxk_reader *reader, int64_t first_row, int64_t rows,
                                  int64_t slice, void *pixels)
{
    const int64_t *size = reader->desc.size;
    const int64_t sample = (int64_t)vxki_sample_size(reader->encoding.type);
    const int64_t offset = reader->raw.offset + (slice * size[1] + first_row) * size[0] * sample;
    return vxki_name_file(vxki_raw_read_run(reader, offset, rows * size[0], pixels), "read",
                          reader->path);
}

static vxk_status read_rows_of_slices(void *user, int64_t first_row, int64_t rows, int64_t first,
                                      int64_t count, void *pixels, size_t bytes)
{
    vxk_status st = VXK_OK;
    vxk_reader *reader = user;
    char *slice = NULL;
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const size_t row_bytes = (size_t)desc.size[0] * vxk_type_size((vxk_type)desc.type);
    const size_t band_bytes = row_bytes * (size_t)rows;
    const size_t slice_bytes = row_bytes * (size_t)desc.size[1];
    VXKI_REQUIRE(first_row >= 0 && rows > 0 && rows <= desc.size[1] - first_row && first >= 0 &&
                     count > 0 && count <= desc.size[2] - first &&
                     bytes == band_bytes * (size_t)count,
                 VXK_ERR_ARG, "%s has no such rows and slices, or the array is not of their size",
                 reader->path);
    if (has_ready_rows(reader))
        return read_ready_rows(reader, (int64_t[]){0, first_row, first},
                               (int64_t[]){desc.size[0], rows, count}, pixels);
    if (rows == desc.size[1])
        return vxk_reader_read(reader, first, count, pixels, bytes);
    if (!has_plain_rows(reader))
        VXKI_NEW(slice, slice_bytes);
    for (int64_t i = 0; i < count; i++) {
        char *band = (char *)pixels + (size_t)i * band_bytes;
        if (slice) {
            VXKI_TRY(vxk_reader_read(reader, first + i, 1, slice, slice_bytes));
            memcpy(band, slice + (size_t)first_row * row_bytes, band_bytes);
        } else {
            VXKI_TRY(read_plain_rows(reader, first_row, rows, first + i, band));
        }
    }
done:
    free(slice);
    return st;
}

vxk_status vxk_reader_frames(vxk_reader *reader, int32_t exposure, vxk_frames *frames)
{
    static const vxk_read_rows_fn band_readers[] = {read_projections, read_flats, read_darks};
    vxk_status st;
    vxk_tomography_info info = {.struct_size = sizeof info};
    VXKI_TRY(vxk_reader_tomography(reader, &info));
    VXKI_REQUIRE(exposure >= VXK_EXPOSURE_PROJECTION && exposure <= VXK_EXPOSURE_DARK, VXK_ERR_ARG,
                 "the exposure is %d; use a vxk_exposure", exposure);
    vxk_frames ours = {.read = reader->format->tomography ? band_readers[exposure]
                                                          : read_rows_of_slices,
                       .user = reader,
                       .desc = vxk_reader_describe(reader),
                       .band_rows = has_plain_rows(reader) ? 1 : info.band_rows};
    if (exposure != VXK_EXPOSURE_PROJECTION) {
        const bool is_flat = exposure == VXK_EXPOSURE_FLAT;
        ours.desc.type = VXK_F32;
        ours.desc.size[2] = is_flat ? info.flats : info.darks;
        VXKI_REQUIRE(ours.desc.size[2], VXK_ERR_ARG, "%s has no %s", reader->path,
                     is_flat ? "flats" : "darks");
    }
    st = vxki_result_store(frames, &ours, sizeof ours);
done:
    return st;
}

vxk_status vxk_reader_ct_job(vxk_context *ctx, vxk_reader *reader, const vxk_ct_opts *opts,
                             vxk_ct_job **job)
{
    vxk_status st;
    vxk_ct_opts o;
    vxk_tomography_info info = {.struct_size = sizeof info};
    vxk_frames projections = {.struct_size = sizeof projections};
    vxk_frames flats = projections, darks = projections;
    double *angles = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    o.struct_size = sizeof o;
    VXKI_TRY(vxk_reader_tomography(reader, &info));
    VXKI_TRY(vxk_reader_frames(reader, VXK_EXPOSURE_PROJECTION, &projections));
    if (info.flats && !o.flats && o.flat_value == 0) {
        VXKI_TRY(vxk_reader_frames(reader, VXK_EXPOSURE_FLAT, &flats));
        o.flats = &flats;
        o.views_before_flat = info.views_before_flat;
    }
    if (info.darks && !o.darks && o.dark_value == 0) {
        VXKI_TRY(vxk_reader_frames(reader, VXK_EXPOSURE_DARK, &darks));
        o.darks = &darks;
    }
    if (info.has_angles && !o.scan && !o.angles && o.angle_step == 0 && o.arc == 0) {
        o.angle_count = projections.desc.size[2];
        VXKI_NEW(angles, o.angle_count);
        VXKI_TRY(vxk_reader_read_angles(reader, angles, (size_t)o.angle_count));
        o.angles = angles;
    }
    st = vxk_ct_job_create(ctx, &projections, &o, job);
done:
    free(angles);
    return st;
}

/* As a spreadsheet saves one column: perhaps in quotes, and with separators after it. A comma
 * within a word stays, and is refused, since it may be a decimal mark. */
static char *bare_cell(char *word)
{
    size_t length = strlen(word);
    while (length > 1 && strchr(",;", word[length - 1]))
        length--;
    const bool is_quoted = length > 2 && word[0] == '"' && word[length - 1] == '"';
    word[length - is_quoted] = '\0';
    return word + is_quoted;
}

static vxk_status parse_angles(char *text, double *degrees, size_t count)
{
    vxk_status st = VXK_OK;
    size_t found = 0, number = 0;
    for (char *line; (line = vxki_next_line(&text));) {
        char *rest;
        number++;
        line[strcspn(line, "#")] = '\0';
        for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
            double angle;
            word = bare_cell(word);
            VXKI_REQUIRE(
                vxki_parse_number(word, &angle), VXK_ERR_FORMAT,
                "line %zu has \"%.40s\", which is no angle; give plain numbers, one a line", number,
                word);
            if (found < count)
                degrees[found] = angle;
            found++;
        }
    }
    VXKI_REQUIRE(found == count, VXK_ERR_FORMAT,
                 "it has %zu angles, but there are %zu views; give one for each", found, count);
done:
    return st;
}

vxk_status vxk_read_angles(const char *path, double *degrees, size_t count)
{
    if (!path || !degrees)
        return vxki_fail(VXK_ERR_ARG, "vxk_read_angles: the path or the array is NULL");
    char *text = NULL;
    const locale_t theirs = vxki_use_c_locale();
    vxk_status st = vxki_read_text(path, &text);
    if (st == VXK_OK)
        st = parse_angles(text, degrees, count);
    free(text);
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

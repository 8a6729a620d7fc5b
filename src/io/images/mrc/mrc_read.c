/* Reads MRC, with what IMOD and SerialEM have added to it. */
#include "io/images/placement.h"
#include "mrc_header.h"

#include <math.h>

typedef vxki_mrc_header header;

enum {
    MODE_BYTES = 0,
    MODE_RGB = 16,
    MODE_4_BITS = 101
};
enum {
    IMOD_STAMP = 1146047817,
    IMOD_SIGNED_BYTES = 1,
    IMOD_STANDARD_ORIGIN = 4, /* Before IMOD 4.7, the origin had the other sign. */
    IMOD_4_BITS = 16
};
enum {
    FIRST_VOLUME_STACK = 401,
    LAST_VOLUME_STACK = 630
};
enum {
    ROWS_RUN_DOWN = -2 /* As the axis of the rows: the top one comes first. */
};

typedef struct read_state {
    bool four_bits; /* Two pixels to a byte, the first in the low half. Rows start on bytes. */
    bool rows_run_down;
} read_state;

/* Old files have no machine stamp, and some have a wrong one. The mode and the axis numbers are
 * small in only one byte order; where they are all 0, the sizes are smaller in the right one. */
static bool is_swapped(const header *h)
{
    const uint32_t small = (uint32_t)(h->mode | h->axes[0]);
    if (small)
        return small > UINT16_MAX;
    double as_is = 1, swapped = 1;
    for (int a = 0; a < 3; a++) {
        as_is *= (uint32_t)h->size[a];
        swapped *= __builtin_bswap32((uint32_t)h->size[a]);
    }
    return swapped < as_is;
}

static bool is_mrc2014(const header *h)
{
    return h->version / 10 >= 2014 && h->version / 10 < 2100; /* The year, and then one digit. */
}

static bool has_imod_flag(const header *h, int flag)
{
    return h->imod_stamp == IMOD_STAMP && (h->imod_flags & flag);
}

/* Such a header counts bytes, not pixels. Before IMOD had a flag, SerialEM said so in a label. */
static bool hides_4_bits_in_bytes(const header *h)
{
    static const char LABEL[] = "4 bits packed";
    const bool labelled =
        h->label_count == 1 && memmem(h->labels[0], sizeof h->labels[0], LABEL, strlen(LABEL));
    return h->mode == MODE_BYTES && (has_imod_flag(h, IMOD_4_BITS) || labelled);
}

/* MRC2014's bytes are signed. Older programs and ITK write unsigned ones, as their range shows. */
static int byte_type(const char *path, const header *h)
{
    if (h->imod_stamp == IMOD_STAMP)
        return has_imod_flag(h, IMOD_SIGNED_BYTES) ? VXK_I8 : VXK_U8;
    if (h->least >= 0 && h->most >= h->least && h->most > INT8_MAX)
        return VXK_U8;
    const bool has_range = h->most > h->least || (h->most == h->least && h->most != 0);
    if (!has_range && !is_mrc2014(h))
        vxk_log(VXK_LOG_WARNINGS,
                "%s does not say whether its bytes are signed or unsigned; they are read as "
                "signed, so values past 127 would wrap",
                path);
    return VXK_I8;
}

static vxk_status read_type(vxk_reader *reader, const header *h, const read_state *s)
{
    int *type = &reader->encoding.type;
    reader->colour = h->mode == MODE_RGB;
    if (reader->colour)
        reader->info.channels = 3;
    if (reader->colour || s->four_bits)
        *type = VXK_U8;
    else if (h->mode == MODE_BYTES)
        *type = byte_type(reader->path, h);
    else
        *type = vxki_type_of_code(vxki_mrc_types, h->mode);
    if (*type)
        return VXK_OK;
    return vxki_fail(
        VXK_ERR_FORMAT,
        "its mode is %d%s; voxkern reads MRC files of modes 0, 1, 2, 6, 12, 16 and 101", h->mode,
        h->mode == 3 || h->mode == 4 ? ", a Fourier transform" : "");
}

static vxk_status read_axes(vxk_reader *reader, const header *h)
{
    const bool unset = !h->axes[0] && !h->axes[1] && !h->axes[2];
    unsigned seen = 0;
    for (int a = 0; a < 3; a++) {
        int axis = unset ? a + 1 : h->axes[a];
        if (a == 1 && axis == ROWS_RUN_DOWN)
            axis = 2;
        if (axis < 1 || axis > 3 || seen >> axis & 1)
            return vxki_fail(VXK_ERR_FORMAT,
                             "its axis order is %d, %d, %d; use 1, 2 and 3 once each", h->axes[0],
                             h->axes[1], h->axes[2]);
        seen |= 1U << axis;
        reader->raw.axes[a] = axis - 1;
        reader->desc.size[axis - 1] = h->size[a];
    }
    if (h->space_group >= FIRST_VOLUME_STACK && h->space_group <= LAST_VOLUME_STACK &&
        h->intervals[2] > 0 && h->size[2] % h->intervals[2] == 0) {
        reader->desc.size[reader->raw.axes[2]] = h->intervals[2];
        reader->info.frames = h->size[2] / h->intervals[2];
    }
    return VXK_OK;
}

/* The spacing in angstroms that the cell gives an axis, or 0. */
static double cell_spacing(const header *h, int axis)
{
    return h->cell[axis] > 0 && h->intervals[axis] > 0 ? (double)h->cell[axis] / h->intervals[axis]
                                                       : 0;
}

static bool has_origin(const header *h)
{
    return !memcmp(h->map, "MAP", 3) &&
           (h->origin[0] != 0 || h->origin[1] != 0 || h->origin[2] != 0);
}

/* As in Chimera, the origin field wins over the start indices where it is set. */
static void set_origin(const vxk_reader *reader, const header *h, vxk_transform *map)
{
    double start[3], origin[3];
    for (int a = 0; a < 3; a++)
        start[reader->raw.axes[a]] = h->start[a];
    vxk_transform_point(map, start, origin);
    for (int a = 0; a < 3; a++)
        map->m[a][3] = origin[a];
    if (!has_origin(h))
        return;
    const vxk_transform by_start = *map;
    const bool old_sign =
        h->imod_stamp == IMOD_STAMP && !has_imod_flag(h, IMOD_STANDARD_ORIGIN) && !is_mrc2014(h);
    for (int a = 0; a < 3; a++)
        map->m[a][3] = (old_sign ? 0 - h->origin[a] : h->origin[a]) * VXKI_MILLIMETRES_PER_ANGSTROM;
    const bool has_start = h->start[0] || h->start[1] || h->start[2];
    if (has_start && vxki_voxels_apart(map, &by_start, reader->desc.size) > 0.5)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its origin and its start indices disagree; the origin is used", reader->path);
}

/* ITK reads the array as it lies, with the cell's spacings in order and the origin field. */
static vxki_itk_view itk_view(const vxk_reader *reader, const header *h)
{
    vxki_itk_view itk = {.cause = "takes MRC's angstroms for millimetres, and ignores its axis "
                                  "order, start indices and cell angles",
                         .customary = true};
    const read_state *s = reader->state;
    if (h->mode == MODE_4_BITS || s->rows_run_down)
        return (vxki_itk_view){.cause = "does not read this kind of MRC", .refused = true};
    for (int a = 0; a < 3; a++) {
        itk.map.m[a][reader->raw.axes[a]] = cell_spacing(h, a) > 0 ? cell_spacing(h, a) : 1;
        itk.map.m[a][3] = h->origin[a];
    }
    return itk;
}

static vxk_status read_geometry(vxk_reader *reader, const header *h)
{
    vxk_transform map;
    if (!vxki_mrc_cell_directions(h->angles, &map))
        vxk_log(VXK_LOG_WARNINGS, "%s: no cell has its angles, so they are taken for right angles",
                reader->path);
    double spacing = 1;
    for (int a = 0; a < 3; a++) {
        /* An axis with no length, as z in an image stack, takes that of the one before. */
        if (cell_spacing(h, a) > 0)
            spacing = cell_spacing(h, a) * VXKI_MILLIMETRES_PER_ANGSTROM;
        for (int row = 0; row < 3; row++)
            map.m[row][a] *= spacing;
    }
    set_origin(reader, h, &map);
    reader->itk = itk_view(reader, h);
    return vxki_reader_place(reader, &map);
}

static void warn_of_unused_fields(const char *path, const header *h)
{
    /* Before the year 2000, the three words from `map` on were an origin. */
    const float zeros[3] = {0};
    const char *old_origin = (const char *)h + offsetof(header, map);
    if (memcmp(h->map, "MAP", 3) != 0 && memcmp(old_origin, (const char *)zeros, sizeof zeros) != 0)
        vxk_log(VXK_LOG_WARNINGS, "%s has an old header, whose origin is not used", path);
    if (h->skew_flag == 1 && h->imod_stamp != IMOD_STAMP && !is_mrc2014(h))
        vxk_log(VXK_LOG_WARNINGS, "%s: its skew transformation is not applied", path);
}

static int64_t packed_row_bytes(const vxk_reader *reader)
{
    return (reader->desc.size[0] + 1) / 2;
}

static vxk_status check_4_bits(vxk_reader *reader)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    int64_t pixels;
    VXKI_REQUIRE(raw->axes[0] == 0 && raw->axes[1] == 1, VXK_ERR_UNSUPPORTED,
                 "it has 4-bit pixels and permuted axes; save it with bytes");
    VXKI_TRY(vxki_stored_bytes(reader, &pixels));
    const int64_t bytes = pixels / reader->desc.size[0] * packed_row_bytes(reader);
    VXKI_TRY(vxki_file_require(raw->input, raw->offset, bytes));
    raw->end = raw->offset + bytes;
done:
    return st;
}

vxk_status vxki_mrc_open(vxk_reader *reader)
{
    vxk_status st;
    header h;
    read_state *s;

    VXKI_TRY(vxki_file_open_gzip(reader->path, &reader->raw.input));
    VXKI_TRY(vxki_file_read(reader->raw.input, &h, sizeof h));
    reader->raw.swapped = is_swapped(&h);
    if (reader->raw.swapped) {
        vxki_swap_bytes(&h, 4, offsetof(header, map) / 4);
        vxki_swap_bytes(&h.label_count, 4, 1);
    }
    VXKI_NEW(s, 1);
    reader->state = s;
    s->four_bits = h.mode == MODE_4_BITS || hides_4_bits_in_bytes(&h);
    s->rows_run_down = h.axes[1] == ROWS_RUN_DOWN;
    VXKI_TRY(read_type(reader, &h, s));
    VXKI_TRY(read_axes(reader, &h));
    if (hides_4_bits_in_bytes(&h))
        reader->desc.size[0] *= 2;
    VXKI_REQUIRE(h.extended_bytes >= 0, VXK_ERR_FORMAT, "its extended header has %d bytes",
                 h.extended_bytes);
    reader->raw.offset = (int64_t)sizeof h + h.extended_bytes;
    VXKI_TRY(s->four_bits ? check_4_bits(reader) : vxki_raw_check(reader));
    VXKI_TRY(read_geometry(reader, &h));
    warn_of_unused_fields(reader->path, &h);
done:
    return st;
}

static vxk_status read_4_bits(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st;
    const vxki_raw *raw = &reader->raw;
    const int64_t *size = reader->desc.size, row_bytes = packed_row_bytes(reader);
    const int64_t first_row = (reader->opts.frame * size[2] + first) * size[1];
    uint8_t *packed = NULL, *row = NULL;

    VXKI_NEW(packed, row_bytes);
    VXKI_NEW(row, 2 * row_bytes);
    VXKI_TRY(vxki_file_seek(raw->input, raw->offset + first_row * row_bytes));
    vxki_file_mark(raw->input);
    for (int64_t y = 0; y < count * size[1]; y++) {
        VXKI_TRY(vxki_file_read(raw->input, packed, (size_t)row_bytes));
        for (int64_t i = 0; i < row_bytes; i++) {
            row[2 * i] = packed[i] & 15;
            row[2 * i + 1] = packed[i] >> 4;
        }
        vxki_deliver(reader, pixels, y * size[0], row, size[0]);
    }
    if (first + count == size[2])
        VXKI_TRY(vxki_file_verify(raw->input, raw->end));
done:
    free(packed);
    free(row);
    return st;
}

static void reverse_rows(const vxk_image_desc *desc, int64_t slices, char *pixels)
{
    const int64_t height = desc->size[1];
    const int64_t row_bytes = desc->size[0] * (int64_t)vxk_type_size((vxk_type)desc->type);
    for (int64_t z = 0; z < slices; z++)
        for (int64_t y = 0; y < height / 2; y++) {
            char *low = pixels + (z * height + y) * row_bytes;
            char *high = pixels + (z * height + height - 1 - y) * row_bytes;
            for (int64_t i = 0; i < row_bytes; i++) {
                const char kept = low[i];
                low[i] = high[i];
                high[i] = kept;
            }
        }
}

vxk_status vxki_mrc_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    const read_state *s = reader->state;
    const vxk_status st = s->four_bits ? read_4_bits(reader, first, count, pixels)
                                       : vxki_raw_read(reader, first, count, pixels);
    if (st == VXK_OK && s->rows_run_down)
        reverse_rows(&reader->desc, count, pixels);
    return st;
}

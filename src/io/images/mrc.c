/* MRC2014, and the CCP4 and older MRC files that share its header. Lengths are in angstroms. */
#include "format.h"

#include <math.h>

#define MILLIMETRES_PER_ANGSTROM 1e-7
#define RADIANS_PER_DEGREE (VXKI_PI / 180)

typedef struct header {
    int32_t size[3]; /* Columns, rows and sections. */
    int32_t mode;
    int32_t start[3];     /* The first column, row and section, in the cell's grid. */
    int32_t intervals[3]; /* The cell's grid along x, y, z. */
    float cell[3];
    float angles[3];
    int32_t axes[3]; /* 1, 2 or 3: what columns, rows and sections run along. */
    float least, most, mean;
    int32_t space_group;
    int32_t extended_bytes;
    int32_t unused_1[3];
    int32_t version;
    int32_t unused_2[10];
    int32_t imod_stamp, imod_flags;
    int32_t unused_3[9];
    float origin[3];
    char map[4];
    uint8_t machine[4];
    float deviation;
    int32_t label_count;
    char labels[10][80];
} header;
_Static_assert(sizeof(header) == 1024, "an MRC header has 1024 bytes");

enum {
    IMOD_STAMP = 1146047817,
    IMOD_SIGNED_BYTES = 1,
    MODE_RGB = 16
};
enum {
    IMAGE_STACK = 0,
    ONE_VOLUME = 1,
    FIRST_VOLUME_STACK = 401,
    LAST_VOLUME_STACK = 630
};

static const vxki_type_code TYPES[] = {{VXK_I8, 0},  {VXK_I16, 1},   {VXK_F32, 2},
                                       {VXK_U16, 6}, {VXKI_F16, 12}, {VXK_U8, MODE_RGB},
                                       {0, 0}};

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

static vxk_status read_axes(vxk_reader *reader, const header *h)
{
    const bool unset = !h->axes[0] && !h->axes[1] && !h->axes[2];
    unsigned seen = 0;
    for (int a = 0; a < 3; a++) {
        const int axis = unset ? a + 1 : h->axes[a];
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

static vxk_status read_type(vxk_reader *reader, const header *h)
{
    reader->encoding.type = vxki_type_of_code(TYPES, h->mode);
    if (!reader->encoding.type)
        return vxki_fail(VXK_ERR_FORMAT,
                         "its mode is %d; voxkern reads MRC files of modes 0, 1, 2, 6 and 12",
                         h->mode);
    if (h->mode == 0 && h->imod_stamp == IMOD_STAMP && !(h->imod_flags & IMOD_SIGNED_BYTES))
        reader->encoding.type = VXK_U8;
    if (h->mode != MODE_RGB)
        return VXK_OK;
    reader->info.channels = 3;
    return vxki_check_colour(reader);
}

/* The crystallographers' convention: a along x, and b in the xy plane. */
static vxk_transform cell_directions(const float angles[3])
{
    double cosine[3];
    for (int a = 0; a < 3; a++)
        cosine[a] = angles[a] > 0 && angles[a] != 90 ? cos(angles[a] * RADIANS_PER_DEGREE) : 0;
    const double sin_gamma = sqrt(1 - cosine[2] * cosine[2]);
    const double c_y = (cosine[0] - cosine[1] * cosine[2]) / sin_gamma;
    const double c_z = sqrt(1 - cosine[1] * cosine[1] - c_y * c_y);
    if (!(c_z > 0)) /* No cell has such angles. */
        return vxk_transform_identity();
    return (vxk_transform){{{1, cosine[2], cosine[1], 0}, {0, sin_gamma, c_y, 0}, {0, 0, c_z, 0}}};
}

static vxk_status read_geometry(vxk_reader *reader, const header *h)
{
    vxk_transform map = cell_directions(h->angles);
    double spacing = 1, start[3], origin[3];
    for (int a = 0; a < 3; a++) {
        /* An axis with no length, as z in an image stack, takes that of the one before. */
        if (h->cell[a] > 0 && h->intervals[a] > 0)
            spacing = (double)h->cell[a] / h->intervals[a] * MILLIMETRES_PER_ANGSTROM;
        for (int row = 0; row < 3; row++)
            map.m[row][a] *= spacing;
        start[reader->raw.axes[a]] = h->start[a];
    }
    vxk_transform_point(&map, start, origin);
    /* As in Chimera, the origin field wins where it is set. */
    const bool has_origin =
        !memcmp(h->map, "MAP", 3) && (h->origin[0] != 0 || h->origin[1] != 0 || h->origin[2] != 0);
    for (int a = 0; a < 3; a++)
        map.m[a][3] = has_origin ? h->origin[a] * MILLIMETRES_PER_ANGSTROM : origin[a];
    return vxki_reader_place(reader, &map);
}

static vxk_status open_mrc(vxk_reader *reader)
{
    vxk_status st;
    header h;

    VXKI_TRY(vxki_input_open_gzip(reader->path, &reader->raw.input));
    VXKI_TRY(vxki_input_read(reader->raw.input, &h, sizeof h));
    reader->raw.swapped = is_swapped(&h);
    if (reader->raw.swapped)
        vxki_swap_bytes(&h, 4, offsetof(header, map) / 4);
    VXKI_TRY(read_type(reader, &h));
    VXKI_TRY(read_axes(reader, &h));
    VXKI_REQUIRE(h.extended_bytes >= 0, VXK_ERR_FORMAT, "its extended header has %d bytes",
                 h.extended_bytes);
    reader->raw.offset = (int64_t)sizeof h + h.extended_bytes;
    VXKI_TRY(vxki_raw_check(reader));
    VXKI_TRY(read_geometry(reader, &h));
done:
    return st;
}

typedef struct draft {
    header header;
    vxki_statistics seen;
} draft;

/* Sets the cell's angles, and says whether they give back the image's direction. */
static bool set_angles(header *h, const double direction[3][3])
{
    for (int a = 0; a < 3; a++) {
        double cosine = 0;
        for (int row = 0; row < 3; row++)
            cosine += direction[row][(a + 1) % 3] * direction[row][(a + 2) % 3];
        h->angles[a] = (float)(acos(cosine) / RADIANS_PER_DEGREE);
    }
    const vxk_transform cell = cell_directions(h->angles);
    for (int i = 0; i < 9; i++)
        if (!(fabs(cell.m[i / 3][i % 3] - direction[i / 3][i % 3]) <= 1e-6)) {
            h->angles[0] = h->angles[1] = h->angles[2] = 90;
            return false;
        }
    return true;
}

static void fill_header(header *h, const vxk_writer *writer)
{
    const vxk_image_desc *d = &writer->desc;
    const bool stack = d->size[2] == 1 || vxki_match_suffix(writer->path, ".mrcs .mrcs.gz");
    const uint8_t order = VXKI_BIG_ENDIAN ? 0x11 : 0x44;
    /* These statistics, being impossible, mean "not computed". */
    *h = (header){.mode = vxki_code_of_type(TYPES, d->type),
                  .axes = {1, 2, 3},
                  .most = -1,
                  .mean = -2,
                  .deviation = -1,
                  .space_group = stack ? IMAGE_STACK : ONE_VOLUME,
                  .version = 20141,
                  .map = {'M', 'A', 'P', ' '},
                  .machine = {order, order}};
    for (int a = 0; a < 3; a++) {
        h->size[a] = (int32_t)d->size[a];
        h->intervals[a] = stack && a == 2 ? 1 : h->size[a];
        if (!vxki_uncalibrated(&d->geometry))
            h->cell[a] =
                (float)(d->geometry.spacing[a] * h->intervals[a] / MILLIMETRES_PER_ANGSTROM);
        h->origin[a] = (float)(d->geometry.origin[a] / MILLIMETRES_PER_ANGSTROM);
    }
    if (!set_angles(h, d->geometry.direction))
        vxki_warn_lost_geometry(writer, VXKI_HOLDS_SPACING | VXKI_HOLDS_ORIGIN);
}

static vxk_status begin_mrc(vxk_writer *writer)
{
    vxk_status st;
    draft *d;
    const vxk_type type = (vxk_type)writer->desc.type;

    /* Programs disagree on the sign of bytes, so unsigned ones are widened. */
    if (type == VXK_U8) {
        writer->desc.type = VXK_U16;
    } else if (!vxki_code_of_type(TYPES, (int)type) && type != VXK_I8) {
        writer->desc.type = VXK_F32;
        vxk_log(VXK_LOG_WARNINGS, "%s: MRC has no %s, so values are rounded to f32", writer->path,
                vxk_type_name(type));
    }
    VXKI_NEW(d, 1);
    writer->state = d;
    fill_header(&d->header, writer);
    VXKI_TRY(vxki_output_create_gzip(writer->path, &writer->output));
    VXKI_TRY(vxk_output_write(writer->output, &d->header, sizeof d->header));
done:
    return st;
}

static vxk_status append_mrc(vxk_writer *writer, const void *rows, int64_t count)
{
    draft *d = writer->state;
    /* A compressed header cannot be rewritten, so it goes without statistics. */
    if (!vxki_ends_with(writer->path, ".gz"))
        vxki_statistics_add(&d->seen, rows, writer->desc.type,
                            (size_t)(count * writer->desc.size[0]));
    return vxki_raw_append(writer, rows, count);
}

static vxk_status finish_mrc(vxk_writer *writer)
{
    draft *d = writer->state;
    if (d->seen.count == 0)
        return VXK_OK;
    d->header.least = (float)d->seen.least;
    d->header.most = (float)d->seen.most;
    d->header.mean = (float)d->seen.mean;
    d->header.deviation = (float)sqrt(fmax(d->seen.squared_deviations, 0) / d->seen.count);
    return vxki_output_patch(writer->output, 0, &d->header, sizeof d->header);
}

const vxki_format vxki_mrc = {.name = "MRC",
                              .suffixes =
                                  ".mrc .mrcs .map .ccp4 .rec .st .ali .mrc.gz .mrcs.gz .map.gz",
                              .open = open_mrc,
                              .read = vxki_raw_read,
                              .begin = begin_mrc,
                              .append = append_mrc,
                              .finish = finish_mrc};

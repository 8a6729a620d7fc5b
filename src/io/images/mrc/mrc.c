/* MRC: its types and its cell, and writing. */
#include "io/images/placement.h"
#include "mrc_header.h"

#include <math.h>

#define RADIANS_PER_DEGREE (VXKI_PI / 180)

typedef vxki_mrc_header header;

enum {
    IMAGE_STACK = 0,
    ONE_VOLUME = 1,
    MRC2014 = 20141, /* The year of the standard, and its revision. */
    BIG_ENDIAN_STAMP = 0x11,
    LITTLE_ENDIAN_STAMP = 0x44
};

const vxki_type_code vxki_mrc_types[] = {{VXK_I8, 0},  {VXK_I16, 1},   {VXK_F32, 2},
                                         {VXK_U16, 6}, {VXKI_F16, 12}, {0, 0}};

/* The crystallographers' convention: a along x, and b in the xy plane. */
bool vxki_mrc_cell_directions(const float angles[3], vxk_transform *directions)
{
    double cosine[3];
    for (int a = 0; a < 3; a++) {
        const bool is_oblique = angles[a] > 0 && angles[a] != 90; /* Many writers leave 0. */
        cosine[a] = is_oblique ? cos(angles[a] * RADIANS_PER_DEGREE) : 0;
    }
    const double sin_gamma = sqrt(1 - cosine[2] * cosine[2]);
    const double c_y = (cosine[0] - cosine[1] * cosine[2]) / sin_gamma;
    const double c_z = sqrt(1 - cosine[1] * cosine[1] - c_y * c_y);
    const vxk_transform cell = {
        {{1, cosine[2], cosine[1], 0}, {0, sin_gamma, c_y, 0}, {0, 0, c_z, 0}}};
    const bool possible = c_z > 0;
    *directions = possible ? cell : vxk_transform_identity();
    return possible;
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
    vxk_transform cell;
    vxki_mrc_cell_directions(h->angles, &cell);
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
    const uint8_t order = VXKI_BIG_ENDIAN ? BIG_ENDIAN_STAMP : LITTLE_ENDIAN_STAMP;
    /* ITK takes the header's lengths for millimetres. */
    const double unit =
        writer->opts.placement == VXK_PLACEMENT_ITK ? 1 : VXKI_MILLIMETRES_PER_ANGSTROM;
    /* These statistics, being impossible, mean "not computed". */
    *h = (header){.mode = vxki_code_of_type(vxki_mrc_types, d->type),
                  .axes = {1, 2, 3},
                  .most = -1,
                  .mean = -2,
                  .deviation = -1,
                  .space_group = stack ? IMAGE_STACK : ONE_VOLUME,
                  .version = MRC2014,
                  .map = {'M', 'A', 'P', ' '},
                  .machine = {order, order}};
    for (int a = 0; a < 3; a++) {
        h->size[a] = (int32_t)d->size[a];
        h->intervals[a] = stack && a == 2 ? 1 : h->size[a];
        if (!vxki_uncalibrated(&d->geometry))
            h->cell[a] = (float)(d->geometry.spacing[a] * h->intervals[a] / unit);
        h->origin[a] = (float)(d->geometry.origin[a] / unit);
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
    } else if (!vxki_code_of_type(vxki_mrc_types, (int)type) &&
               type != VXK_I8) { /* Its mode is 0. */
        writer->desc.type = VXK_F32;
        vxk_log(VXK_LOG_WARNINGS, "%s: MRC has no %s, so values are rounded to f32", writer->path,
                vxk_type_name(type));
    }
    VXKI_TRY(vxki_resolve_placement(&writer->opts.placement));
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
                              .open = vxki_mrc_open,
                              .read = vxki_mrc_read,
                              .begin = begin_mrc,
                              .append = append_mrc,
                              .finish = finish_mrc};

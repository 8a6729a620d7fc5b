/* NIfTI-1, NIfTI-2 and Analyze 7.5. nifti_clib supplies the headers and the quaternions. Its file
 * functions are not used: they print their errors, and cannot write a file whole or not at all. */
#include "io/images/format.h"

#define SUFFIXES ".nii .nii.gz .hdr .img .hdr.gz .img.gz"

#ifdef VXKI_HAVE_NIFTI
#include <math.h>
#include <unistd.h>

#include "io/text.h"
#include "nifti_geometry.h"

static const vxki_type_code TYPES[] = {{VXK_U8, DT_UINT8},
                                       {VXK_I8, DT_INT8},
                                       {VXK_U16, DT_UINT16},
                                       {VXK_I16, DT_INT16},
                                       {VXK_U32, DT_UINT32},
                                       {VXK_I32, DT_INT32},
                                       {VXKI_U64, DT_UINT64},
                                       {VXKI_I64, DT_INT64},
                                       {VXK_F32, DT_FLOAT32},
                                       {VXK_F64, DT_FLOAT64},
                                       {0, 0}};

/* Copies the fields that we use between headers of either version. */
#define COPY_FIELD(to, from, field) (to)->field = (__typeof__((to)->field))(from)->field
#define COPY_FIELDS(to, from)                                                                      \
    do {                                                                                           \
        for (int i = 0; i < 8; i++) {                                                              \
            COPY_FIELD(to, from, dim[i]);                                                          \
            COPY_FIELD(to, from, pixdim[i]);                                                       \
        }                                                                                          \
        for (int i = 0; i < 4; i++) {                                                              \
            COPY_FIELD(to, from, srow_x[i]);                                                       \
            COPY_FIELD(to, from, srow_y[i]);                                                       \
            COPY_FIELD(to, from, srow_z[i]);                                                       \
        }                                                                                          \
        COPY_FIELD(to, from, datatype);                                                            \
        COPY_FIELD(to, from, intent_code);                                                         \
        COPY_FIELD(to, from, bitpix);                                                              \
        COPY_FIELD(to, from, scl_slope);                                                           \
        COPY_FIELD(to, from, scl_inter);                                                           \
        COPY_FIELD(to, from, xyzt_units);                                                          \
        COPY_FIELD(to, from, toffset);                                                             \
        COPY_FIELD(to, from, qform_code);                                                          \
        COPY_FIELD(to, from, sform_code);                                                          \
        COPY_FIELD(to, from, quatern_b);                                                           \
        COPY_FIELD(to, from, quatern_c);                                                           \
        COPY_FIELD(to, from, quatern_d);                                                           \
        COPY_FIELD(to, from, qoffset_x);                                                           \
        COPY_FIELD(to, from, qoffset_y);                                                           \
        COPY_FIELD(to, from, qoffset_z);                                                           \
    } while (0)

/* Both versions put four bytes between the header and the pixels, to flag extensions. */
enum {
    EXTENSION_FLAG_BYTES = 4
};

/* The other file of a pair. Either of the two may be compressed. */
static vxk_status find_partner(const char *path, const char *suffix, char **partner)
{
    vxk_status st;
    char *packed = NULL;
    const size_t drop = vxki_match_suffix(path, SUFFIXES);
    char packed_suffix[8];
    snprintf(packed_suffix, sizeof packed_suffix, "%s.gz", suffix);

    VXKI_TRY(vxki_swap_suffix(path, drop, suffix, partner));
    VXKI_TRY(vxki_swap_suffix(path, drop, packed_suffix, &packed));
    const bool has_plain = !access(*partner, F_OK), has_packed = !access(packed, F_OK);
    if (has_packed && (vxki_ends_with(path, ".gz") || !has_plain)) {
        free(*partner);
        *partner = packed;
        packed = NULL;
    }
done:
    free(packed);
    return st;
}

/* NIfTI gave these bytes other meanings. */
static void load_analyze_fields(const char *bytes, bool swapped, vxki_nifti_header *h)
{
    enum {
        VOX_UNITS_OFFSET = 56,
        ORIENT_OFFSET = 252,
        ORIGINATOR_OFFSET = 253
    };
    memcpy(h->analyze_unit, bytes + VOX_UNITS_OFFSET, sizeof h->analyze_unit - 1);
    h->analyze_orient = (uint8_t)bytes[ORIENT_OFFSET];
    memcpy(h->spm_origin, bytes + ORIGINATOR_OFFSET, sizeof h->spm_origin);
    if (swapped)
        vxki_swap_bytes(h->spm_origin, sizeof *h->spm_origin, 3);
}

/* NIfTI-1 and Analyze are held as NIfTI-2, so that the rest knows only one header. */
static vxk_status widen_header(nifti_1_header *narrow, bool swapped, vxki_nifti_header *h)
{
    h->version = !memcmp(narrow->magic, "n+1", 4) || !memcmp(narrow->magic, "ni1", 4);
    if (!h->version)
        load_analyze_fields((const char *)narrow, swapped, h);
    if (swapped)
        nifti_swap_as_nifti1(narrow);
    COPY_FIELDS(&h->fields, narrow);
    h->fields.sizeof_hdr = sizeof *narrow;
    if (!h->version)
        h->fields.qform_code = h->fields.sform_code = h->fields.xyzt_units = 0;
    int64_t offset;
    if (!vxki_whole_number(narrow->vox_offset, 0, &offset))
        return vxki_fail(VXK_ERR_FORMAT, "its header puts the pixels at byte %g (vox_offset)",
                         narrow->vox_offset);
    h->fields.vox_offset = offset;
    return VXK_OK;
}

static vxk_status load_header(vxki_raw *raw, vxki_nifti_header *h)
{
    vxk_status st;
    nifti_1_header narrow;
    uint32_t size;

    VXKI_TRY(vxki_file_read(raw->input, &size, sizeof size));
    /* A header starts with its own size, which tells both the version and the byte order. */
    raw->swapped = size != sizeof narrow && size != sizeof h->fields;
    size = raw->swapped ? __builtin_bswap32(size) : size;
    VXKI_REQUIRE(size == sizeof narrow || size == sizeof h->fields, VXK_ERR_FORMAT,
                 "it does not start with a NIfTI or Analyze header");
    char *bytes = size == sizeof narrow ? (char *)&narrow : (char *)&h->fields;
    memset(bytes, 0, sizeof size);
    VXKI_TRY(vxki_file_read(raw->input, bytes + sizeof size, size - sizeof size));
    if (size == sizeof narrow)
        return widen_header(&narrow, raw->swapped, h);
    if (raw->swapped)
        nifti_swap_as_nifti2(&h->fields);
    h->version = 2;
    h->fields.sizeof_hdr = sizeof h->fields;
done:
    return st;
}

static vxk_status read_layout(vxk_reader *reader, const nifti_2_header *f)
{
    const bool colour = f->datatype == DT_RGB24 || f->datatype == DT_RGBA32;
    if (colour)
        reader->info.channels = f->datatype == DT_RGB24 ? 3 : 4;
    reader->encoding.type = colour ? VXK_U8 : vxki_type_of_code(TYPES, f->datatype);
    if (!reader->encoding.type)
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "its datatype is %d (%s); save it with integer or real pixels",
                         f->datatype, nifti_datatype_string(f->datatype));
    if (f->dim[0] < 1 || f->dim[0] > 7)
        return vxki_fail(VXK_ERR_FORMAT, "its header counts %" PRId64 " axes; there must be 1 to 7",
                         f->dim[0]);
    for (int a = 1; a <= 7; a++) {
        /* Analyze writers leave 0 in axes that they do not use. */
        const bool is_unused = a > f->dim[0] || (a > 2 && f->dim[a] == 0);
        const int64_t length = is_unused ? 1 : f->dim[a];
        if (a <= 3)
            reader->desc.size[a - 1] = length;
        else if (length < 0 ||
                 __builtin_mul_overflow(reader->info.frames, length, &reader->info.frames))
            return vxki_fail(VXK_ERR_FORMAT, "its header gives axis %d a length of %" PRId64, a,
                             length);
    }
    const double intercept = isfinite(f->scl_inter) ? f->scl_inter : 0;
    /* The standard exempts colours from scaling. */
    if (!colour && isfinite(f->scl_slope) && (f->scl_slope != 1 || intercept != 0)) {
        reader->encoding.slope = f->scl_slope;
        reader->encoding.intercept = intercept;
    }
    reader->colour = colour;
    return VXK_OK;
}

/* 0 for a fourth axis that is not time, such as a spectrum's. */
static double seconds_in_time_unit(const nifti_2_header *f)
{
    switch (XYZT_TO_TIME(f->xyzt_units)) {
    case NIFTI_UNITS_UNKNOWN:
        return f->pixdim[4] == 1 ? 0 : 1; /* Writers that know no time step leave a bare 1. */
    case NIFTI_UNITS_SEC:
        return 1;
    case NIFTI_UNITS_MSEC:
        return 1e-3;
    case NIFTI_UNITS_USEC:
        return 1e-6;
    default:
        return 0;
    }
}

/* The fourth axis is time, and those after it are components. Call it once the sizes are checked.
 */
static void read_series_axes(vxk_reader *reader, const vxki_nifti_header *h)
{
    const nifti_2_header *f = &h->fields;
    const int64_t volumes = reader->info.frames;
    const int64_t times = f->dim[0] >= 4 && f->dim[4] > 0 ? f->dim[4] : 1;
    /* Some programs put the components of displacements on the fourth. */
    const bool is_all_components = reader->info.ras_vectors && times == volumes;
    reader->components = is_all_components ? volumes : volumes / times;
    if (h->version && reader->components < volumes) {
        reader->time_step = f->pixdim[4] * seconds_in_time_unit(f);
        reader->time_origin = f->toffset * seconds_in_time_unit(f);
    }
    const bool is_plain = !f->intent_code || f->intent_code == NIFTI_INTENT_VECTOR;
    if (h->version && reader->series.whole && reader->components > 1 && !is_plain &&
        !reader->info.ras_vectors && f->intent_code < NIFTI_INTENT_FSL_FNIRT_DISPLACEMENT_FIELD)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: its components are read as plain channels, without the meaning of intent %d",
                reader->path, f->intent_code);
}

/* Makes the pair's file with this suffix the reader's input. */
static vxk_status open_part(vxk_reader *reader, const char *suffix)
{
    vxk_status st;
    char *path = NULL;
    vxki_file_close(reader->raw.input);
    reader->raw.input = NULL;
    VXKI_TRY(find_partner(reader->path, suffix, &path));
    /* Pixels may start with the same bytes as gzip, so only the name can tell. */
    st = vxki_ends_with(path, ".img") ? vxki_file_open(path, &reader->raw.input)
                                      : vxki_file_open_gzip(path, &reader->raw.input);
    if (st != VXK_OK && strcmp(path, reader->path) != 0)
        vxk_set_error("its other half, %s: %s", path, vxk_last_error());
done:
    free(path);
    return st;
}

/* SPM keeps an Analyze image's true place in a MATLAB file beside it. */
static vxk_status warn_of_spm_matrix(const char *path)
{
    char *matrix = NULL;
    const vxk_status st =
        vxki_swap_suffix(path, vxki_match_suffix(path, SUFFIXES), ".mat", &matrix);
    if (st == VXK_OK && !access(matrix, F_OK))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: SPM's matrix in %s is not read; save the image as NIfTI from SPM to keep it",
                path, matrix);
    free(matrix);
    return st;
}

static vxk_status open_nifti(vxk_reader *reader)
{
    static const char *const NAMES[] = {"Analyze", "NIfTI-1", "NIfTI-2"};
    vxk_status st;
    vxki_nifti_header h = {0};
    const bool single = vxki_match_suffix(reader->path, ".nii .nii.gz");

    VXKI_TRY(single ? vxki_file_open_gzip(reader->path, &reader->raw.input)
                    : open_part(reader, ".hdr"));
    VXKI_TRY(load_header(&reader->raw, &h));
    snprintf(reader->info.format, sizeof reader->info.format, "%s", NAMES[h.version]);
    VXKI_TRY(read_layout(reader, &h.fields));
    reader->info.ras_vectors = h.version && h.fields.intent_code == NIFTI_INTENT_DISPVECT;
    reader->raw.offset = h.fields.vox_offset;
    if (!single)
        VXKI_TRY(open_part(reader, ".img"));
    else if (reader->raw.offset < h.fields.sizeof_hdr)
        reader->raw.offset = h.fields.sizeof_hdr + EXTENSION_FLAG_BYTES;
    VXKI_TRY(vxki_raw_check(reader));
    read_series_axes(reader, &h);
    VXKI_TRY(vxki_nifti_place(reader, &h));
    if (!h.version)
        VXKI_TRY(warn_of_spm_matrix(reader->path));
done:
    return st;
}

static void set_forms(nifti_2_header *f, const vxk_geometry *geometry)
{
    const vxk_transform lps = vxk_geometry_to_transform(geometry), ras = vxki_flip_output(&lps);
    nifti_dmat44 matrix = {.m[3][3] = 1};
    memcpy(matrix.m, ras.m, sizeof ras.m);
    for (int c = 0; c < 4; c++) {
        f->srow_x[c] = ras.m[0][c];
        f->srow_y[c] = ras.m[1][c];
        f->srow_z[c] = ras.m[2][c];
    }
    /* The header is packed, so its members cannot be written through pointers. */
    double quaternion[3], offset[3], voxel_size[3], handedness;
    nifti_dmat44_to_quatern(matrix, &quaternion[0], &quaternion[1], &quaternion[2], &offset[0],
                            &offset[1], &offset[2], &voxel_size[0], &voxel_size[1], &voxel_size[2],
                            &handedness);
    f->quatern_b = quaternion[0];
    f->quatern_c = quaternion[1];
    f->quatern_d = quaternion[2];
    f->qoffset_x = offset[0];
    f->qoffset_y = offset[1];
    f->qoffset_z = offset[2];
    f->pixdim[0] = handedness;
    for (int a = 0; a < 3; a++)
        f->pixdim[a + 1] = voxel_size[a];
    f->sform_code = f->qform_code = NIFTI_XFORM_SCANNER_ANAT;
    /* A qform has no shear, and none is better than one that contradicts the sform. */
    const double least_shear = 1e-3; /* What a quaternion of floats may be off by anyway. */
    const vxk_transform rigid = vxki_nifti_qform(f);
    for (int row = 0; row < 3; row++)
        for (int a = 0; a < 3; a++)
            if (fabs(rigid.m[row][a] - ras.m[row][a]) > least_shear * voxel_size[a])
                f->qform_code = NIFTI_XFORM_UNKNOWN;
}

/* As ITK does: time on the fourth axis, and channels as vectors on the fifth. */
static void set_series_axes(nifti_2_header *f, const vxk_writer *writer)
{
    f->dim[0] = writer->channels > 1 ? 5 : vxki_file_axes(writer);
    f->dim[4] = writer->frames;
    f->dim[5] = writer->channels;
    if (writer->channels > 1)
        f->intent_code = NIFTI_INTENT_VECTOR;
    if (writer->frames > 1 && writer->time_step > 0) {
        f->xyzt_units |= NIFTI_UNITS_SEC;
        f->pixdim[4] = writer->time_step;
        f->toffset = writer->time_origin;
    }
}

static vxk_status write_header(vxk_writer *writer, int version, bool single)
{
    const vxk_image_desc *d = &writer->desc;
    nifti_2_header wide = {.sizeof_hdr = sizeof wide,
                           .datatype = (int16_t)vxki_code_of_type(TYPES, d->type),
                           .bitpix = (int16_t)(8 * vxk_type_size((vxk_type)d->type)),
                           .dim = {3, d->size[0], d->size[1], d->size[2], 1, 1, 1, 1},
                           .pixdim = {1, 1, 1, 1, 1, 1, 1, 1},
                           .vox_offset = single ? sizeof wide + EXTENSION_FLAG_BYTES : 0,
                           .scl_slope = 1,
                           .xyzt_units = NIFTI_UNITS_MM};
    set_forms(&wide, &d->geometry);
    set_series_axes(&wide, writer);
    if (version == 2) {
        memcpy(wide.magic, single ? "n+2\0\r\n\032\n" : "ni2\0\r\n\032\n", sizeof wide.magic);
        vxk_output_write(writer->output, &wide, sizeof wide);
    } else {
        nifti_1_header narrow = {.sizeof_hdr = sizeof narrow,
                                 .regular = 'r',
                                 .vox_offset = single ? sizeof narrow + EXTENSION_FLAG_BYTES : 0};
        COPY_FIELDS(&narrow, &wide);
        memcpy(narrow.magic, single ? "n+1" : "ni1", sizeof narrow.magic);
        vxk_output_write(writer->output, &narrow, sizeof narrow);
    }
    return vxk_output_write(writer->output, "\0\0\0", EXTENSION_FLAG_BYTES);
}

static vxk_status create_part(const char *path, const char *suffix, vxk_output **output)
{
    char *part = NULL;
    vxk_status st = vxki_swap_suffix(path, vxki_match_suffix(path, SUFFIXES), suffix, &part);
    if (st == VXK_OK)
        st = vxki_output_create_gzip(part, output);
    free(part);
    return st;
}

static vxk_status begin_nifti(vxk_writer *writer)
{
    vxk_status st;
    const int64_t *size = writer->desc.size;
    const int64_t longest_in_space = VXKI_MAX(VXKI_MAX(size[0], size[1]), size[2]);
    const int64_t longest = VXKI_MAX(longest_in_space, VXKI_MAX(writer->frames, writer->channels));
    const bool single = vxki_match_suffix(writer->path, ".nii .nii.gz");
    const bool packed = vxki_ends_with(writer->path, ".gz");

    if (longest > INT16_MAX && writer->opts.version == 1)
        return vxki_writer_fail(writer, VXK_ERR_ARG,
                                "an axis of %" PRId64 " is past NIfTI-1's 32767; use version 2",
                                longest);
    if (single) {
        VXKI_TRY(vxki_output_create_gzip(writer->path, &writer->output));
    } else {
        VXKI_TRY(create_part(writer->path, packed ? ".hdr.gz" : ".hdr", &writer->output));
        VXKI_TRY(create_part(writer->path, packed ? ".img.gz" : ".img", &writer->data_output));
    }
    VXKI_TRY(write_header(writer, longest > INT16_MAX ? 2 : writer->opts.version, single));
done:
    return st;
}

const vxki_format vxki_nifti = {.name = "NIfTI",
                                .suffixes = SUFFIXES,
                                .library = &vxki_nifti_library,
                                .series = VXKI_CHANNELS_LAST,
                                .open = open_nifti,
                                .read = vxki_raw_read,
                                .begin = begin_nifti,
                                .append = vxki_raw_append};
#else
const vxki_format vxki_nifti = {
    .name = "NIfTI", .suffixes = SUFFIXES, .missing = "nifti_clib (libnifti2)"};
#endif

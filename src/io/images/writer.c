/* vxk_writer: checks a request, converts slabs to the stored type, and hands rows to the format. */
#include "format.h"

#include <math.h>

#include "boxes.h"
#include "common/series/desc.h"
#include "data_files.h"
#include "series/reorder.h"

enum {
    CHUNK_BYTES = 256 << 10 /* Of converted rows, which then stay in the cache until written. */
};

vxk_status vxki_writer_detach(vxk_writer *writer, const char *suffix, char **data_path)
{
    /* Readers of these headers trim the name, and take these for a list or a pattern. */
    const char *name = vxki_base_name(writer->path);
    if (strpbrk(name, "\r\n%") || strchr(" \t", name[0]) || !strncmp(name, "LIST", 4))
        return vxki_writer_fail(writer, VXK_ERR_ARG,
                                "a header cannot refer to a data file whose name has a line break "
                                "or %%, or starts with a space or LIST; rename it, or use a format "
                                "of one file");
    const vxk_status st = vxki_claim_data_file(writer->path, suffix, data_path);
    return st == VXK_OK ? vxk_output_create(*data_path, &writer->data_output) : st;
}

bool vxki_is_plane(const vxk_image_desc *desc)
{
    const vxk_geometry *g = &desc->geometry;
    for (int a = 0; a < 3; a++)
        if (g->direction[a][2] != (a == 2) || g->direction[2][a] != (a == 2))
            return false;
    return desc->size[2] == 1 && g->origin[2] == 0 && g->spacing[2] == 1;
}

int vxki_file_axes(const vxk_writer *writer)
{
    if (writer->frames > 1)
        return 4;
    /* ITK takes three components for displacements only in 3-D. Colours are integers. */
    const bool may_be_field = writer->channels == 3 && writer->desc.type >= VXK_F32;
    return vxki_is_plane(&writer->desc) && !may_be_field ? 2 : 3;
}

bool vxki_uncalibrated(const vxk_geometry *geometry)
{
    for (int a = 0; a < 3; a++)
        if (geometry->spacing[a] != 1 || geometry->origin[a] != 0)
            return false;
    return true;
}

void vxki_warn_lost_geometry(const vxk_writer *writer, int held)
{
    /* Indexed by a set of VXKI_HOLDS_ bits. */
    static const char *const PARTS[] = {"",
                                        "spacing",
                                        "origin",
                                        "spacing and origin",
                                        "direction",
                                        "spacing and direction",
                                        "origin and direction",
                                        "spacing, origin and direction"};
    const double negligible = 1e-6; /* Above what a header of floats rounds. */
    const vxk_geometry *g = &writer->desc.geometry;
    int needed = 0;
    for (int a = 0; a < 3; a++) {
        if (fabs(g->spacing[a] - 1) > negligible)
            needed |= VXKI_HOLDS_SPACING;
        if (fabs(g->origin[a]) > negligible * g->spacing[a])
            needed |= VXKI_HOLDS_ORIGIN;
        for (int b = 0; b < 3; b++)
            if (fabs(g->direction[a][b] - (a == b)) > negligible)
                needed |= VXKI_HOLDS_DIRECTION;
    }
    if (needed & ~held)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: %s cannot hold this image's %s; use .nii, .nrrd or .mha to keep its place in "
                "the world",
                writer->path, writer->format->name, PARTS[needed & ~held]);
}

static vxk_status find_output_format(const char *path, const vxki_format **format)
{
    if (!path)
        return vxki_fail(VXK_ERR_ARG, "the path to write is NULL");
    vxk_status st = vxki_find_format(path, format);
    if (st == VXK_OK && !(*format)->begin)
        st = vxki_fail(VXK_ERR_UNSUPPORTED,
                       "voxkern reads %s images but does not write them; use .ome.zarr or .nii",
                       (*format)->name);
    if (st == VXK_OK && (*format)->library)
        st = vxki_import((*format)->library);
    if (st == VXK_OK && vxki_ends_with(path, ".gz"))
        st = vxki_check_deflate();
    if (st != VXK_OK)
        return vxki_name_file(st, "write", path);
    return (*format)->claim_folder ? (*format)->claim_folder(path) : vxki_claim_image_files(path);
}

vxk_status vxk_check_image_output(const char *path)
{
    const vxki_format *format;
    return find_output_format(path, &format);
}

static int64_t volume_count(const vxk_writer *writer)
{
    return writer->frames * writer->channels;
}

static vxk_status load_series(vxk_writer *writer, const vxk_series_desc *desc)
{
    vxk_status st;
    vxk_series_desc series;

    VXKI_TRY(vxki_load_series_desc(&series, desc));
    VXKI_TRY(vxki_complete_desc(&series.image));
    writer->desc = series.image;
    writer->frames = series.frames;
    writer->channels = series.channels;
    writer->time_step = series.time_step;
    writer->time_origin = series.time_origin;
    const int64_t *size = series.image.size;
    const int64_t bytes =
        size[0] * size[1] * size[2] * (int64_t)vxk_type_size((vxk_type)series.image.type);
    VXKI_REQUIRE(volume_count(writer) <= VXK_MAX_BYTES / bytes, VXK_ERR_ARG,
                 "%" PRId64 " volumes of %" PRId64 " bytes are past the limit of 2^46 bytes",
                 volume_count(writer), bytes);
    VXKI_REQUIRE(volume_count(writer) == 1 || writer->format->series, VXK_ERR_UNSUPPORTED,
                 "voxkern writes one volume in %s, and the series has %" PRId64
                 " frames of %" PRId64 " channels; use .nii, .nrrd or .mha",
                 writer->format->name, series.frames, series.channels);
done:
    return st;
}

static vxk_status load_request(vxk_writer *writer, const vxk_series_desc *desc,
                               const vxk_write_opts *opts)
{
    vxk_status st;
    const vxk_write_opts *o = &writer->opts;

    VXKI_TRY(vxki_opts_load(&writer->opts, sizeof writer->opts, opts));
    VXKI_REQUIRE(!o->type || vxk_type_size((vxk_type)o->type), VXK_ERR_ARG,
                 "the type option is %d; use 0 or a vxk_type", o->type);
    const int oldest = writer->format == &vxki_zarr ? 2 : 1;
    VXKI_REQUIRE(!o->version || o->version == oldest || o->version == oldest + 1, VXK_ERR_ARG,
                 "the format version is %d; use %d or %d", o->version, oldest, oldest + 1);
    VXKI_TRY(load_series(writer, desc));
    VXKI_REQUIRE(!writer->format->flat || writer->desc.size[2] == 1, VXK_ERR_ARG,
                 "%s holds one slice, and the image has %" PRId64 "; use .tif or .nii",
                 writer->format->name, writer->desc.size[2]);
    writer->given_type = (vxk_type)writer->desc.type;
    if (o->type)
        writer->desc.type = o->type;
done:
    return vxki_name_file(st, "write", writer->path);
}

/* A format may store a type near the one given, but not in place of one that was asked for. */
static vxk_status begin(vxk_writer *writer)
{
    const vxk_status st = writer->format->begin(writer);
    if (st == VXK_OK && writer->opts.type && writer->opts.type != writer->desc.type)
        return vxki_writer_fail(writer, VXK_ERR_ARG, "%s has no type %s; the nearest is %s",
                                writer->format->name, vxk_type_name((vxk_type)writer->opts.type),
                                vxk_type_name((vxk_type)writer->desc.type));
    return st;
}

vxk_status vxki_writer_create(const char *path, const vxk_series_desc *desc,
                              const vxk_write_opts *opts, bool in_file_order, vxk_writer **writer)
{
    vxk_status st;
    vxk_writer *made = NULL;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(desc && writer, VXK_ERR_ARG,
                 "vxk_writer_create: the description or the place for the writer is NULL");
    *writer = NULL;
    VXKI_NEW(made, 1);
    VXKI_TRY(find_output_format(path, &made->format));
    VXKI_TRY(vxki_format_text(&made->path, "%s", path));
    VXKI_TRY(load_request(made, desc, opts));
    /* A flat format waits for the pixels, which decide its depth. */
    if (!made->format->flat)
        VXKI_TRY(begin(made));
    if (!in_file_order || made->format->series == VXKI_CHANNELS_INTERLEAVED)
        VXKI_TRY(vxki_reorder_create(made, /*by_slice=*/in_file_order));
    *writer = made;
    made = NULL;
done:
    vxk_writer_release(made);
    uselocale(theirs);
    return st;
}

vxk_status vxk_writer_create_series(const char *path, const vxk_series_desc *desc,
                                    const vxk_write_opts *opts, vxk_writer **writer)
{
    return vxki_writer_create(path, desc, opts, /*in_file_order=*/false, writer);
}

vxk_status vxk_writer_create(const char *path, const vxk_image_desc *desc,
                             const vxk_write_opts *opts, vxk_writer **writer)
{
    if (!desc)
        return vxk_writer_create_series(path, NULL, opts, writer);
    const vxk_series_desc single = {.struct_size = sizeof single, .image = *desc};
    return vxk_writer_create_series(path, &single, opts, writer);
}

/* The depth of a PNG or PGM: 8 bits, unless the values need 16. */
static vxk_type picture_type(const vxk_writer *writer, const char *pixels, size_t row_bytes)
{
    if (writer->desc.type == VXK_U8 || writer->desc.type == VXK_U16)
        return (vxk_type)writer->desc.type;
    vxki_statistics seen = {0};
    for (int64_t y = 0; y < writer->desc.size[1]; y++)
        vxki_statistics_add(&seen, pixels + (size_t)y * row_bytes, (int)writer->given_type,
                            (size_t)writer->desc.size[0]);
    /* Cubic resampling of 8-bit pixels overshoots, and should still give an 8-bit picture. */
    const double most_overshoot = 1.25;
    const bool is_interpolated = writer->given_type == VXK_F32 && seen.most != floor(seen.most);
    const double most_in_8_bits = is_interpolated ? most_overshoot * UINT8_MAX : UINT8_MAX;
    return seen.most > most_in_8_bits ? VXK_U16 : VXK_U8;
}

vxk_status vxki_append_to_format(vxk_writer *writer, const void *rows, int64_t count)
{
    const vxk_status st = writer->format->append(writer, rows, count);
    if (st == VXK_OK)
        writer->rows_written += count;
    return st;
}

static vxk_status append_rows(vxk_writer *writer, const char *rows, size_t count)
{
    return writer->reorder ? vxki_reorder_rows(writer, rows, (int64_t)count)
                           : vxki_append_to_format(writer, rows, (int64_t)count);
}

/* Packs a slice's rows in the stored type, a chunk at a time. */
static vxk_status append_converted(vxk_writer *writer, const char *pixels, size_t row_bytes)
{
    vxk_status st = VXK_OK;
    char *chunk = NULL;
    const vxk_type type = (vxk_type)writer->desc.type;
    const vxki_encoding given = {.type = (int)writer->given_type};
    const size_t width = (size_t)writer->desc.size[0], height = (size_t)writer->desc.size[1];
    const size_t stored_row_bytes = width * vxk_type_size(type);
    const size_t chunk_rows = VXKI_MIN(CHUNK_BYTES / stored_row_bytes + 1, height);

    VXKI_NEW(chunk, chunk_rows * stored_row_bytes);
    for (size_t y = 0; y < height; y += chunk_rows) {
        const size_t rows = VXKI_MIN(chunk_rows, height - y);
        for (size_t row = 0; row < rows; row++)
            writer->changed += vxki_convert_samples(chunk + row * stored_row_bytes, type,
                                                    pixels + (y + row) * row_bytes, &given, width);
        VXKI_TRY(append_rows(writer, chunk, rows));
    }
done:
    free(chunk);
    return st;
}

/* Writes one slice, whose rows are `row_bytes` apart. */
static vxk_status write_slice(vxk_writer *writer, const char *pixels, size_t row_bytes)
{
    if (writer->format->flat) {
        writer->desc.type = (int32_t)picture_type(writer, pixels, row_bytes);
        const vxk_status st = begin(writer);
        if (st != VXK_OK)
            return st;
    }
    const vxk_type type = (vxk_type)writer->desc.type;
    const bool is_dense = row_bytes == (size_t)writer->desc.size[0] * vxk_type_size(type);
    if (type == writer->given_type && is_dense)
        return append_rows(writer, pixels, (size_t)writer->desc.size[1]);
    return append_converted(writer, pixels, row_bytes);
}

vxk_status vxki_write_mapped(vxk_writer *writer, const vxk_mapping *map, int64_t first,
                             int64_t count)
{
    vxk_status st = VXK_OK;
    const locale_t theirs = vxki_use_c_locale();
    const size_t size = vxk_type_size(writer->given_type);
    for (int64_t z = first; z < first + count && st == VXK_OK; z++)
        st = write_slice(writer, (const char *)map->pixels + (size_t)(z * map->slice_stride) * size,
                         (size_t)map->row_stride * size);
    writer->slices_taken += count;
    writer->ended = st != VXK_OK;
    uselocale(theirs);
    return st;
}

static vxk_status check_going(const vxk_writer *writer)
{
    if (!writer)
        return vxki_fail(VXK_ERR_ARG, "the writer is NULL");
    if (writer->ended)
        return vxki_writer_fail(writer, VXK_ERR_ARG, "the writer has failed or been committed");
    return VXK_OK;
}

static vxk_status check_written(const vxk_writer *writer, int64_t needed, int64_t written)
{
    if (written != needed)
        return vxki_writer_fail(writer, VXK_ERR_ARG,
                                "this step needs %" PRId64 " slices written, and %" PRId64
                                " are; write every slab, in order of z",
                                needed, written);
    return VXK_OK;
}

/* Checks that the writer can go on, and that its volume has had exactly `slices`. */
static vxk_status check_progress(const vxk_writer *writer, int64_t slices)
{
    const vxk_status st = check_going(writer);
    if (st != VXK_OK)
        return st;
    if (writer->boxes)
        return vxki_writer_fail(writer, VXK_ERR_ARG, "after a box, the rest must be boxes too");
    const int64_t depth = writer->desc.size[2];
    const bool is_full = writer->slices_taken == volume_count(writer) * depth;
    return check_written(writer, slices, is_full ? depth : writer->slices_taken % depth);
}

vxk_status vxk_writer_write(vxk_writer *writer, int64_t first, int64_t count, const void *pixels,
                            size_t bytes)
{
    vxk_status st;
    VXKI_REQUIRE(pixels, VXK_ERR_ARG, "vxk_writer_write: the array is NULL");
    VXKI_TRY(check_progress(writer, first));
    const int64_t *size = writer->desc.size;
    VXKI_TRY(vxki_name_file(vxki_check_slab(&writer->desc, writer->given_type, first, count, bytes),
                            "write", writer->path));
    const vxk_mapping slab = {
        .pixels = (void *)pixels, .row_stride = size[0], .slice_stride = size[0] * size[1]};
    VXKI_TRY(vxki_write_mapped(writer, &slab, 0, count));
done:
    return st;
}

vxk_status vxk_writer_write_box(vxk_writer *writer, const int64_t start[3], const int64_t size[3],
                                const void *pixels, size_t bytes)
{
    vxk_status st;
    VXKI_REQUIRE(start && size && pixels, VXK_ERR_ARG,
                 "vxk_writer_write_box: the start, the size or the array is NULL");
    VXKI_TRY(check_going(writer));
    VXKI_TRY(vxki_check_box(writer, start, size, bytes));
    const bool is_next_slab = !writer->boxes && start[2] == writer->slices_taken &&
                              size[0] == writer->desc.size[0] && size[1] == writer->desc.size[1];
    if (is_next_slab)
        return vxk_writer_write(writer, start[2], size[2], pixels, bytes);
    st = vxki_boxes_write(writer, start, size, pixels);
    writer->ended = st != VXK_OK;
done:
    return st;
}

static vxk_status check_fits(const vxk_writer *writer, const vxk_image *image)
{
    const vxk_image_desc given = vxk_image_describe(image);
    const int64_t *size = writer->desc.size;
    if (given.type == (int32_t)writer->given_type && !memcmp(given.size, size, sizeof given.size))
        return VXK_OK;
    return vxki_writer_fail(
        writer, VXK_ERR_ARG,
        "the image is %" PRId64 " x %" PRId64 " x %" PRId64 " of %s, but the writer takes %" PRId64
        " x %" PRId64 " x %" PRId64 " of %s",
        given.size[0], given.size[1], given.size[2], vxk_type_name((vxk_type)given.type), size[0],
        size[1], size[2], vxk_type_name(writer->given_type));
}

vxk_status vxk_writer_write_image(vxk_writer *writer, const vxk_image *image)
{
    vxk_status st;
    vxk_mapping mapping = {0};

    VXKI_TRY(check_progress(writer, 0));
    VXKI_TRY(check_fits(writer, image));
    VXKI_TRY(vxki_name_file(vxk_image_map(image, VXK_READ, &mapping), "write", writer->path));
    VXKI_TRY(vxki_write_mapped(writer, &mapping, 0, writer->desc.size[2]));
done:
    vxk_image_unmap(&mapping);
    return st;
}

vxk_status vxk_writer_commit(vxk_writer *writer)
{
    vxk_status st;
    const locale_t theirs = vxki_use_c_locale();
    VXKI_TRY(check_going(writer));
    if (writer->boxes)
        VXKI_TRY(vxki_boxes_finish(writer));
    VXKI_TRY(
        check_written(writer, volume_count(writer) * writer->desc.size[2], writer->slices_taken));
    writer->ended = true;
    VXKI_TRY(vxki_reorder_finish(writer));
    if (writer->format->finish)
        VXKI_TRY(writer->format->finish(writer));
    if (writer->output)
        VXKI_TRY(vxki_output_commit_pair(writer->output, writer->data_output));
    if (writer->changed)
        vxk_log(VXK_LOG_WARNINGS, "%s: %zu values were rounded or clamped to fit %s", writer->path,
                writer->changed, vxk_type_name((vxk_type)writer->desc.type));
done:
    uselocale(theirs);
    return st;
}

void vxk_writer_release(vxk_writer *writer)
{
    if (!writer)
        return;
    if (writer->state && writer->format->discard)
        writer->format->discard(writer->state);
    free(writer->state);
    vxki_reorder_release(writer->reorder);
    vxki_boxes_release(writer->boxes);
    vxk_output_release(writer->output);
    vxk_output_release(writer->data_output);
    free(writer->path);
    free(writer);
}

vxk_status vxk_write_image(const char *path, const vxk_image *image, const vxk_write_opts *opts)
{
    vxk_status st;
    vxk_writer *writer = NULL;
    vxk_mapping mapping = {0};
    const vxk_image_desc desc = vxk_image_describe(image);

    VXKI_TRY(vxki_name_file(vxk_image_map(image, VXK_READ, &mapping), "write", path));
    VXKI_TRY(vxk_writer_create(path, &desc, opts, &writer));
    VXKI_TRY(vxki_write_mapped(writer, &mapping, 0, desc.size[2]));
    VXKI_TRY(vxk_writer_commit(writer));
done:
    vxk_writer_release(writer);
    vxk_image_unmap(&mapping);
    return st;
}

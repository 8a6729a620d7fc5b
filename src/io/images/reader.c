/* vxk_reader: has the format parse the header, chooses the volume, and checks each request. */
#include "format.h"
#include "io/guard.h"
#include "placement.h"
#include "series/volumes.h"

#include <stdio.h>

vxk_status vxki_reader_place(vxk_reader *reader, const vxk_transform *index_to_world)
{
    if (vxk_geometry_from_transform(index_to_world, &reader->desc.geometry) == VXK_OK)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT, "the header's spacing, direction or origin is singular or not "
                                     "finite, so the voxels have no place in the world");
}

vxk_status vxki_stored_bytes(const vxk_reader *reader, int64_t *bytes)
{
    const int64_t *size = reader->desc.size;
    const int64_t factors[] = {size[0], size[1], size[2], reader->info.frames,
                               reader->info.channels};
    *bytes = (int64_t)vxki_sample_size(reader->encoding.type);
    for (size_t i = 0; i < VXKI_COUNT(factors); i++)
        if (factors[i] < 1 || factors[i] > VXK_MAX_AXIS ||
            __builtin_mul_overflow(*bytes, factors[i], bytes) || *bytes > VXK_MAX_BYTES)
            return vxki_fail(VXK_ERR_FORMAT,
                             "the header claims %" PRId64 " x %" PRId64 " x %" PRId64
                             " voxels in %" PRId64 " frames and %" PRId64
                             " channels; each must be 1 to 2^29, and the whole at most 2^46 bytes",
                             size[0], size[1], size[2], factors[3], factors[4]);
    return VXK_OK;
}

void vxki_deliver(vxk_reader *reader, void *pixels, int64_t index, const void *samples,
                  int64_t count)
{
    const vxk_type type = (vxk_type)reader->desc.type;
    reader->changed += vxki_convert_samples((char *)pixels + (size_t)index * vxk_type_size(type),
                                            type, samples, &reader->encoding, (size_t)count);
}

void vxki_warn_of_changed_values(const vxk_reader *reader)
{
    if (reader->changed)
        vxk_log(VXK_LOG_WARNINGS, "%s: %zu values were rounded or clamped to fit %s", reader->path,
                reader->changed, vxk_type_name((vxk_type)reader->desc.type));
}

/* A header with the wrong type or size often shows only in what it leaves over. */
static void warn_of_unused_bytes(const vxk_reader *reader)
{
    enum {
        HARMLESS_BYTES = 16 /* Such as line ends that an editor added. */
    };
    const vxki_raw *raw = &reader->raw;
    if (!raw->end || vxki_file_compressed(raw->input))
        return;
    const int64_t unused = vxki_file_capacity(raw->input) - raw->end;
    const int64_t slice_bytes = reader->desc.size[0] * reader->desc.size[1] *
                                (int64_t)vxki_sample_size(reader->encoding.type);
    if (unused > HARMLESS_BYTES && unused >= slice_bytes) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s has %" PRId64 " bytes after its pixels, which are not read; it may hold more "
                "images, or its header may have the wrong size or type",
                reader->path, unused);
        vxki_guard_images_left_unread();
    }
}

/* Everything that can be refused is refused here, before the caller allocates pixels. */
static vxk_status read_header(vxk_reader *reader)
{
    vxk_status st;
    const vxk_read_opts *o = &reader->opts;
    int64_t bytes;

    VXKI_REQUIRE(!o->type || vxk_type_size((vxk_type)o->type), VXK_ERR_ARG,
                 "the type option is %d; use 0 or a vxk_type", o->type);
    VXKI_TRY(vxki_resolve_placement(&reader->opts.placement));
    VXKI_REQUIRE(!o->reserved, VXK_ERR_ARG, "the reserved option is %d; set it to 0", o->reserved);
    VXKI_TRY(vxki_find_format_to_read(reader->path, &reader->format));
    VXKI_REQUIRE(!o->dataset || reader->format->has_datasets, VXK_ERR_ARG,
                 "the dataset \"%s\" was asked for, but %s has no datasets; HDF5 and Zarr do",
                 o->dataset, reader->format->name);
    VXKI_REQUIRE(!o->series || reader->format->list, VXK_ERR_ARG,
                 "the series \"%s\" was asked for, but %s has no series to choose from", o->series,
                 reader->format->name);
    if (reader->format->library)
        VXKI_TRY(vxki_import(reader->format->library));
    reader->info = (vxk_file_info){.frames = 1, .channels = 1, .levels = 1};
    snprintf(reader->info.format, sizeof reader->info.format, "%s", reader->format->name);
    reader->components = 1;
    reader->raw = (vxki_raw){.axes = {0, 1, 2}};
    const int64_t frame = o->frame;
    if (o->slices_as_frames) /* The format knows of no such frame. */
        reader->opts.frame = 0;
    VXKI_TRY(reader->format->open(reader));
    reader->opts.frame = frame;
    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    if (reader->raw.input && vxki_file_compressed(reader->raw.input))
        reader->info.compressed = 1;
    reader->desc.type = o->type ? o->type : (int32_t)vxki_natural_type(&reader->encoding);
    VXKI_REQUIRE(vxki_complete_desc(&reader->desc) == VXK_OK, VXK_ERR_FORMAT, "%s",
                 vxk_last_error());
    warn_of_unused_bytes(reader);
    VXKI_REQUIRE(o->level >= 0 && o->level < reader->info.levels, VXK_ERR_ARG,
                 "there is no level %" PRId64 "; the file has levels 0 to %" PRId64, o->level,
                 reader->info.levels - 1);
    VXKI_TRY(vxki_choose_volumes(reader));
    VXKI_TRY(vxki_settle_placement(reader));
done:
    return st;
}

static vxk_status open_reader(const char *path, const vxk_read_opts *opts, bool as_series,
                              vxk_reader **reader)
{
    vxk_status st;
    vxk_reader *opened = NULL;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(path && reader, VXK_ERR_ARG, "the path or the place for the result is NULL");
    *reader = NULL;
    VXKI_NEW(opened, 1);
    opened->series.whole = as_series;
    VXKI_TRY(vxki_opts_load(&opened->opts, sizeof opened->opts, opts));
    VXKI_TRY(vxki_format_text(&opened->path, "%s", path));
    VXKI_TRY(read_header(opened));
    *reader = opened;
    opened = NULL;
done:
    vxk_reader_release(opened);
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

vxk_status vxk_list_series(const char *path, vxk_series_visitor visit, void *user)
{
    vxk_status st;
    const vxki_format *format;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(path && visit, VXK_ERR_ARG, "the path or the function to call is NULL");
    VXKI_TRY(vxki_find_format_to_read(path, &format));
    if (format->list && format->library)
        VXKI_TRY(vxki_import(format->library));
    if (format->list)
        VXKI_TRY(format->list(path, visit, user));
done:
    uselocale(theirs);
    return vxki_name_file(st, "read", path);
}

vxk_status vxk_reader_open(const char *path, const vxk_read_opts *opts, vxk_reader **reader)
{
    return open_reader(path, opts, /*as_series=*/false, reader);
}

vxk_status vxk_reader_open_series(const char *path, const vxk_read_opts *opts, vxk_reader **reader)
{
    return open_reader(path, opts, /*as_series=*/true, reader);
}

vxk_image_desc vxk_reader_describe(const vxk_reader *reader)
{
    if (!reader)
        return (vxk_image_desc){0};
    vxk_image_desc desc = reader->desc;
    if (reader->series.of_slices) {
        desc.size[2] = 1;
        desc.geometry.spacing[2] = 1;
    }
    return desc;
}

vxk_status vxk_reader_info(const vxk_reader *reader, vxk_file_info *info)
{
    if (!reader)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_info: the reader is NULL");
    vxk_file_info ours = reader->info;
    if (reader->opts.slices_as_frames && reader->series.of_slices)
        ours.frames = reader->desc.size[2];
    return vxki_result_store(info, &ours, sizeof ours);
}

vxk_status vxk_reader_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels,
                           size_t bytes)
{
    if (!reader || !pixels)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_read: the reader or the array is NULL");
    vxk_status st;
    const locale_t theirs = vxki_use_c_locale();
    const vxk_image_desc desc = vxk_reader_describe(reader);
    VXKI_TRY(vxki_check_slab(&desc, (vxk_type)desc.type, first, count, bytes));
    reader->changed = 0;
    VXKI_TRY(reader->format->read(reader, reader->series.slice + first, count, pixels));
    const bool is_ras_x_or_y = reader->info.ras_vectors && vxki_is_ras_x_or_y(reader);
    if (is_ras_x_or_y && first == 0) /* Once for the volume, not for each slab. */
        vxk_log(VXK_LOG_WARNINGS,
                "%s is a displacement field in RAS, so as an LPS component this one goes the wrong "
                "way; read it whole with `resample --field`, or read_field in Python",
                reader->path);
    vxki_warn_of_changed_values(reader);
done:
    uselocale(theirs);
    return vxki_name_file(st, "read", reader->path);
}

void vxk_reader_release(vxk_reader *reader)
{
    if (!reader)
        return;
    if (reader->state && reader->format->close)
        reader->format->close(reader->state);
    free(reader->state);
    vxki_file_close(reader->raw.input);
    vxki_file_close(reader->raw.original);
    free(reader->path);
    free(reader);
}

vxk_status vxk_read_image(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                          vxk_image **image)
{
    vxk_status st;
    vxk_reader *reader = NULL;

    VXKI_REQUIRE(image, VXK_ERR_ARG, "vxk_read_image: the place for the image is NULL");
    *image = NULL;
    VXKI_TRY(vxk_reader_open(path, opts, &reader));
    st = vxk_reader_read_image(ctx, reader, image);
done:
    vxk_reader_release(reader);
    return st;
}

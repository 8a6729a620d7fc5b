/* vxk_reader: has the format parse the header, chooses the volume, and checks each request. */
#include "format.h"
#include "io/guard.h"
#include "placement.h"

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

static vxk_status check_choice(const char *noun, int64_t wanted, int64_t count)
{
    if (wanted < 0 || wanted >= count)
        return vxki_fail(VXK_ERR_ARG, "there is no %s %" PRId64 "; the file has %ss 0 to %" PRId64,
                         noun, wanted, noun, count - 1);
    return VXK_OK;
}

static void warn_only_first(const char *path, const char *noun, int64_t count)
{
    vxk_log(VXK_LOG_WARNINGS,
            "%s has %" PRId64 " %ss, and only the first is read; "
            "`voxkern convert --%s N` extracts another",
            path, count, noun, noun);
}

/* Checks the frame and the channel, and warns of others that the caller may not know of. */
static vxk_status choose_volume(vxk_reader *reader)
{
    vxk_status st;
    const vxk_read_opts *o = &reader->opts;
    const vxk_file_info *info = &reader->info;
    bool unseen_channels = info->channels > 1 && !o->channel && !o->channel_chosen;

    VXKI_TRY(check_choice("level", o->level, info->levels));
    VXKI_TRY(check_choice("frame", o->frame, info->frames));
    VXKI_TRY(check_choice("channel", o->channel, info->channels));
    if (unseen_channels && reader->colour)
        VXKI_TRY(vxki_require_grey(reader, &unseen_channels));
    if (info->frames > 1 && !o->frame && !o->frame_chosen)
        warn_only_first(reader->path, "frame", info->frames);
    if (unseen_channels)
        warn_only_first(reader->path, "channel", info->channels);
done:
    return st;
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
    reader->raw = (vxki_raw){.axes = {0, 1, 2}};
    VXKI_TRY(reader->format->open(reader));
    VXKI_TRY(vxki_stored_bytes(reader, &bytes));
    if (reader->raw.input && vxki_file_compressed(reader->raw.input))
        reader->info.compressed = 1;
    reader->desc.type = o->type ? o->type : (int32_t)vxki_natural_type(&reader->encoding);
    VXKI_REQUIRE(vxki_complete_desc(&reader->desc) == VXK_OK, VXK_ERR_FORMAT, "%s",
                 vxk_last_error());
    warn_of_unused_bytes(reader);
    VXKI_TRY(choose_volume(reader));
    VXKI_TRY(vxki_settle_placement(reader));
done:
    return st;
}

vxk_status vxk_reader_open(const char *path, const vxk_read_opts *opts, vxk_reader **reader)
{
    vxk_status st;
    vxk_reader *opened = NULL;
    const locale_t theirs = vxki_use_c_locale();

    VXKI_REQUIRE(path && reader, VXK_ERR_ARG, "the path or the place for the result is NULL");
    *reader = NULL;
    VXKI_NEW(opened, 1);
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

vxk_image_desc vxk_reader_describe(const vxk_reader *reader)
{
    return reader ? reader->desc : (vxk_image_desc){0};
}

vxk_status vxk_reader_info(const vxk_reader *reader, vxk_file_info *info)
{
    if (!reader)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_info: the reader is NULL");
    return vxki_result_store(info, &reader->info, sizeof reader->info);
}

vxk_status vxk_reader_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels,
                           size_t bytes)
{
    if (!reader || !pixels)
        return vxki_fail(VXK_ERR_ARG, "vxk_reader_read: the reader or the array is NULL");
    vxk_status st;
    const locale_t theirs = vxki_use_c_locale();
    VXKI_TRY(vxki_check_slab(&reader->desc, (vxk_type)reader->desc.type, first, count, bytes));
    reader->changed = 0;
    VXKI_TRY(reader->format->read(reader, first, count, pixels));
    const bool is_ras_x_or_y = reader->info.ras_vectors && reader->opts.frame < 2;
    if (is_ras_x_or_y && first == 0) /* Once for the volume, not for each slab. */
        vxk_log(VXK_LOG_WARNINGS,
                "%s is a displacement field in RAS, so as an LPS component this one goes the wrong "
                "way; read it whole with `resample --field`, or read_field in Python",
                reader->path);
    if (reader->changed)
        vxk_log(VXK_LOG_WARNINGS, "%s: %zu values were rounded or clamped to fit %s", reader->path,
                reader->changed, vxk_type_name((vxk_type)reader->desc.type));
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
    free(reader->path);
    free(reader);
}

vxk_status vxk_read_image(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                          vxk_image **image)
{
    vxk_status st;
    vxk_reader *reader = NULL;
    vxk_image *made = NULL;
    vxk_mapping mapping = {0};

    VXKI_REQUIRE(image, VXK_ERR_ARG, "vxk_read_image: the place for the image is NULL");
    *image = NULL;
    VXKI_TRY(vxk_reader_open(path, opts, &reader));
    const vxk_image_desc *desc = &reader->desc;
    const size_t bytes = (size_t)(desc->size[0] * desc->size[1] * desc->size[2]) *
                         vxk_type_size((vxk_type)desc->type);
    VXKI_TRY(vxki_name_file(vxk_image_create(ctx, desc, &made), "read", path));
    VXKI_TRY(vxki_name_file(vxk_image_map(made, VXK_WRITE, &mapping), "read", path));
    VXKI_TRY(vxk_reader_read(reader, 0, desc->size[2], mapping.pixels, bytes));
    *image = vxk_image_retain(made);
done:
    vxk_image_unmap(&mapping);
    vxk_image_release(made);
    vxk_reader_release(reader);
    return st;
}

/* Displacement fields in files, which are vector images of LPS components. */
#include "convention.h"

#include "io/images/series/series_read.h"

/* The components may also be the frames of a 4-D file, but no file has both. */
static vxk_status create_field(vxk_context *ctx, vxk_reader *reader, vxk_field **field)
{
    vxk_status st;
    const int64_t count = reader->info.frames * reader->info.channels;

    VXKI_REQUIRE(count == 3 || (count == 2 && reader->desc.size[2] == 1), VXK_ERR_DATA,
                 "it has %" PRId64
                 " value%s for each voxel; a displacement field has 3, or 2 in 2-D",
                 count, count == 1 ? "" : "s");
    VXKI_TRY(vxki_check_field_convention(reader));
    if (!reader->opts.type && reader->desc.type != VXK_F64)
        reader->desc.type = VXK_F32;
    st = vxk_field_create(ctx, &reader->desc, (int32_t)count, field);
done:
    return vxki_name_file(st, "read", reader->path);
}

vxk_status vxk_read_field(vxk_context *ctx, const char *path, const vxk_read_opts *opts,
                          vxk_field **field)
{
    vxk_status st;
    vxk_read_opts o;
    vxk_reader *reader = NULL;
    vxk_field *made = NULL;
    vxk_series *components = NULL;

    VXKI_REQUIRE(field, VXK_ERR_ARG, "vxk_read_field: the place for the field is NULL");
    *field = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE(!o.frame && !o.channel, VXK_ERR_ARG,
                 "vxk_read_field: a field is read whole, so leave frame and channel 0");
    o.struct_size = sizeof o;
    o.frame_chosen = o.channel_chosen = 0;
    o.slices_as_frames = 0;
    VXKI_TRY(vxk_reader_open_series(path, &o, &reader));
    VXKI_TRY(create_field(ctx, reader, &made));
    VXKI_TRY(vxk_series_from_field(made, &components));
    VXKI_TRY(vxki_read_volumes(reader, components));
    *field = vxk_field_retain(made);
done:
    vxk_series_release(components);
    vxk_field_release(made);
    vxk_reader_release(reader);
    return st;
}

static vxk_status check_field_format(const char *path)
{
    const vxki_format *format = NULL;
    if (!path)
        return vxki_fail(VXK_ERR_ARG, "the path to write is NULL");
    const vxk_status st = vxki_find_format(path, &format);
    if (st == VXK_OK && format != &vxki_nifti && format != &vxki_nrrd && format != &vxki_metaimage)
        return vxki_fail(VXK_ERR_UNSUPPORTED,
                         "%s holds no displacement field that ITK reads; use .nii, .nii.gz, .nrrd "
                         "or .mha",
                         format->name);
    return st;
}

vxk_status vxk_check_field_output(const char *path)
{
    const vxk_status st = vxki_name_file(check_field_format(path), "write", path);
    return st == VXK_OK ? vxk_check_image_output(path) : st;
}

/* A field of two components moves points within planes of constant z, and ITK takes it only in a
 * 2-D file. Only NIfTI's holds a height or a tilt; elsewhere a third of zeros makes it 3-D. */
static vxk_status view_for_file(const char *path, const vxk_field *field, vxk_series **series)
{
    vxk_status st;
    vxk_image *images[] = {vxk_field_component(field, 0), vxk_field_component(field, 1), NULL};
    const vxk_image_desc grid = vxk_image_describe(images[0]);
    const vxk_series_desc desc = {.struct_size = sizeof desc, .channels = 3};
    vxk_mapping map = {0};
    const bool is_nifti = vxki_match_suffix(path, vxki_nifti.suffixes);
    if (vxk_field_dimension(field) != 2 || vxki_is_plane(&grid) || is_nifti)
        return vxk_series_from_field(field, series);

    VXKI_TRY(vxk_image_create(NULL, &grid, &images[2]));
    VXKI_TRY(vxk_image_map(images[2], VXK_WRITE, &map));
    memset(map.pixels, 0,
           (size_t)(grid.size[0] * grid.size[1]) * vxk_type_size((vxk_type)grid.type));
    st = vxk_series_from_images(&desc, images, series);
done:
    vxk_image_unmap(&map);
    vxk_image_release(images[2]);
    return st;
}

static vxk_status check_field_type(const vxk_write_opts *opts)
{
    vxk_write_opts o;
    const vxk_status st = vxki_opts_load(&o, sizeof o, opts);
    if (st == VXK_OK && o.type && o.type != VXK_F32 && o.type != VXK_F64)
        return vxki_fail(VXK_ERR_ARG, "the type is %s, but a field holds f32 or f64",
                         vxk_type_name((vxk_type)o.type));
    return st;
}

vxk_status vxk_write_field(const char *path, const vxk_field *field, const vxk_write_opts *opts)
{
    vxk_status st;
    vxk_series *components = NULL;

    VXKI_TRY(vxki_name_file(check_field_format(path), "write", path));
    VXKI_TRY(vxki_name_file(check_field_type(opts), "write", path));
    VXKI_TRY(vxki_name_file(view_for_file(path, field, &components), "write", path));
    st = vxk_write_series(path, components, opts);
done:
    vxk_series_release(components);
    return st;
}

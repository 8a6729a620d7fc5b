/* Reads a displacement field as three images of LPS components. */
#include "convention.h"

static void negate(vxk_type type, void *pixels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (type == VXK_F64)
            ((double *)pixels)[i] *= -1;
        else
            ((float *)pixels)[i] *= -1;
    }
}

/* `whole` is open on the field's file. */
static vxk_status read_component(const vxk_reader *whole, int axis, vxk_image *component)
{
    vxk_status st;
    vxk_reader *reader = NULL;
    vxk_mapping map = {0};
    const vxk_image_desc desc = vxk_image_describe(component);
    const size_t count = (size_t)(desc.size[0] * desc.size[1] * desc.size[2]);
    vxk_read_opts opts = whole->opts;
    opts.type = desc.type;
    /* NIfTI keeps the components as whole volumes, and NRRD and MetaImage as channels. */
    if (whole->info.frames > 1)
        opts.frame = axis;
    else
        opts.channel = axis;

    VXKI_TRY(vxk_reader_open(whole->path, &opts, &reader));
    reader->info.ras_vectors = 0; /* They are turned below, so they call for no warning. */
    VXKI_TRY(vxki_name_file(vxk_image_map(component, VXK_WRITE, &map), "read", reader->path));
    VXKI_TRY(vxk_reader_read(reader, 0, desc.size[2], map.pixels,
                             count * vxk_type_size((vxk_type)desc.type)));
    if (whole->info.ras_vectors && axis < 2)
        negate((vxk_type)desc.type, map.pixels, count);
done:
    vxk_image_unmap(&map);
    vxk_reader_release(reader);
    return st;
}

static vxk_status create_field(vxk_context *ctx, const vxk_reader *reader, vxk_field **field)
{
    vxk_status st;
    vxk_image_desc desc = reader->desc;
    const int64_t count = reader->info.frames * reader->info.channels;

    VXKI_REQUIRE(count == 3 || (count == 2 && desc.size[2] == 1), VXK_ERR_DATA,
                 "it has %" PRId64
                 " value%s for each voxel; a displacement field has 3, or 2 in 2-D",
                 count, count == 1 ? "" : "s");
    VXKI_TRY(vxki_check_field_convention(reader));
    if (!reader->opts.type && desc.type != VXK_F64)
        desc.type = VXK_F32;
    st = vxk_field_create(ctx, &desc, (int32_t)count, field);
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

    VXKI_REQUIRE(field, VXK_ERR_ARG, "vxk_read_field: the place for the field is NULL");
    *field = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE(!o.frame && !o.channel, VXK_ERR_ARG,
                 "vxk_read_field: a field is read whole, so leave frame and channel 0");
    o.struct_size = sizeof o;
    o.frame_chosen = o.channel_chosen = 1;
    VXKI_TRY(vxk_reader_open(path, &o, &reader));
    VXKI_TRY(create_field(ctx, reader, &made));

    for (int axis = 0; axis < vxk_field_dimension(made); axis++)
        VXKI_TRY(read_component(reader, axis, vxk_field_component(made, axis)));
    *field = vxk_field_retain(made);
done:
    vxk_field_release(made);
    vxk_reader_release(reader);
    return st;
}

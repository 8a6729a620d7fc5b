#include "ends.h"

#include "common/coherence/transfer.h"

vxk_status vxki_crop_slices(const vxk_image *image, int64_t first, int64_t count, vxk_image **slab)
{
    const int64_t start[3] = {0, 0, first};
    const int64_t size[3] = {vxki_size(image)[0], vxki_size(image)[1], count};
    return vxk_image_crop(image, start, size, slab);
}

vxk_status vxki_source_load(const char *caller, const vxk_source *theirs, vxk_source *source)
{
    vxk_status st;
    vxk_image *empty = NULL;
    VXKI_TRY(vxki_opts_load(source, sizeof *source, theirs));
    VXKI_REQUIRE(!source->image != !source->read, VXK_ERR_ARG,
                 "%s: src needs an image or a read function, and not both", caller);
    /* An image takes no memory until it is used, and making one checks the description. */
    if (source->read)
        VXKI_TRY(vxk_image_create(NULL, &source->desc, &empty));
    source->desc = vxk_image_describe(empty ? empty : source->image);
done:
    vxk_image_release(empty);
    return st;
}

vxk_status vxki_source_read(const vxk_source *source, int64_t first, int64_t count, void *pixels)
{
    const size_t bytes = vxki_slab_bytes(&source->desc, count);
    if (!source->image)
        return source->read(source->user, first, count, pixels, bytes);
    vxk_image *slab = NULL;
    vxk_status st = vxki_crop_slices(source->image, first, count, &slab);
    if (st == VXK_OK)
        st = vxk_image_get_pixels(slab, pixels, bytes);
    vxk_image_release(slab);
    return st;
}

vxk_status vxki_sink_write(vxk_context *ctx, const vxk_sink *sink, int64_t first,
                           const vxk_image *slab)
{
    vxk_status st;
    vxk_mapping map = {0};
    vxk_image *place = NULL;
    const int64_t count = vxki_size(slab)[2];
    if (sink->image) {
        VXKI_TRY(vxki_crop_slices(sink->image, first, count, &place));
        VXKI_TRY(vxk_image_map(place, VXK_WRITE, &map));
        st = vxki_download(ctx, &map, slab);
    } else {
        VXKI_TRY(vxk_image_map(slab, VXK_READ, &map));
        st = sink->write(sink->user, first, count, map.pixels,
                         vxki_bytes_of(vxki_size(slab), vxki_type(slab)));
    }
done:
    vxk_image_unmap(&map);
    vxk_image_release(place);
    return st;
}

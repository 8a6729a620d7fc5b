/* Tells a colour image from a grey one that is stored as red, green and blue. */
#include "format.h"

enum {
    COLOURS = 3,
    ALPHA = 3 /* The channel after them. */
};

static vxk_status read_slice(vxk_reader *reader, int64_t channel, int64_t z, char *slice)
{
    reader->opts.channel = channel;
    return reader->format->read(reader, z, 1, slice);
}

static bool is_constant(const char *slice, size_t bytes, size_t pixel_size)
{
    return !memcmp(slice, slice + pixel_size, bytes - pixel_size);
}

/* Compares the channels slice by slice, so a true colour image is refused at its first. */
static vxk_status compare_channels(vxk_reader *reader, bool *holds_more)
{
    vxk_status st = VXK_OK;
    const size_t pixel_size = vxk_type_size((vxk_type)reader->desc.type);
    const size_t bytes = (size_t)(reader->desc.size[0] * reader->desc.size[1]) * pixel_size;
    char *red = NULL, *other = NULL;

    VXKI_NEW(red, bytes);
    VXKI_NEW(other, bytes);
    *holds_more = reader->info.channels > ALPHA + 1;
    for (int64_t z = 0; z < reader->desc.size[2]; z++) {
        VXKI_TRY(read_slice(reader, 0, z, red));
        for (int64_t channel = 1; channel < COLOURS; channel++) {
            VXKI_TRY(read_slice(reader, channel, z, other));
            VXKI_REQUIRE(!memcmp(red, other, bytes), VXK_ERR_UNSUPPORTED,
                         "it is a colour image, and voxkern works on one value per pixel; save it "
                         "as greyscale, or extract a channel with `voxkern convert IN OUT "
                         "--channel N`");
        }
        if (reader->info.channels > ALPHA && !*holds_more) {
            VXKI_TRY(read_slice(reader, ALPHA, z, other));
            *holds_more = !is_constant(other, bytes, pixel_size);
        }
    }
done:
    free(red);
    free(other);
    return st;
}

vxk_status vxki_require_grey(vxk_reader *reader, bool *holds_more)
{
    /* The type that was asked for could round different colours to one. */
    const int32_t wanted_type = reader->desc.type;
    reader->desc.type = (int32_t)vxki_natural_type(&reader->encoding);
    const vxk_status st = compare_channels(reader, holds_more);
    reader->desc.type = wanted_type;
    reader->opts.channel = 0;
    return st;
}

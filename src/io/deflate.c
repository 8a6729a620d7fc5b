/* Compression to gzip or zlib streams, by ISA-L. */
#include "deflate.h"

#include <errno.h>

#ifdef VXKI_HAVE_ISAL
#include "imports/isal.h"

enum {
    LEVEL = 2,                  /* Of ISA-L's 0 to 3. The size of `tables` goes with it. */
    PACKED_BYTES = 128 << 10,   /* For each write to the file. */
    MOST_INPUT_BYTES = 16 << 20 /* For each call, since ISA-L counts in 32 bits. */
};

struct vxki_deflater {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
    uint8_t packed[PACKED_BYTES];
};

vxk_status vxki_check_deflate(void)
{
    return vxki_import(&vxki_isal_library);
}

vxk_status vxki_deflater_create(vxki_codec codec, vxki_deflater **deflater)
{
    vxk_status st;
    VXKI_TRY(vxki_check_deflate());
    VXKI_NEW(*deflater, 1);
    struct isal_zstream *stream = &(*deflater)->stream;
    isal_deflate_init(stream);
    stream->gzip_flag = codec == VXKI_GZIP ? IGZIP_GZIP : IGZIP_ZLIB;
    stream->level = LEVEL;
    stream->level_buf = (*deflater)->tables;
    stream->level_buf_size = sizeof(*deflater)->tables;
done:
    return st;
}

bool vxki_deflate(vxki_deflater *deflater, FILE *file, const void *data, size_t bytes, bool last)
{
    struct isal_zstream *stream = &deflater->stream;
    stream->next_in = (uint8_t *)data;
    /* After the last input, ISA-L still has to drain its buffers and add the checksum. */
    while (bytes || stream->avail_in || (last && stream->internal_state.state != ZSTATE_END)) {
        if (!stream->avail_in) {
            stream->avail_in = (uint32_t)VXKI_MIN(bytes, (size_t)MOST_INPUT_BYTES);
            bytes -= stream->avail_in;
        }
        stream->end_of_stream = last && !bytes;
        stream->next_out = deflater->packed;
        stream->avail_out = sizeof deflater->packed;
        if (isal_deflate(stream) != COMP_OK) {
            errno = EINVAL;
            return false;
        }
        const size_t made = sizeof deflater->packed - stream->avail_out;
        if (fwrite(deflater->packed, 1, made, file) != made)
            return false;
    }
    return true;
}

#else

vxk_status vxki_check_deflate(void)
{
    return vxki_fail_without("libisal", "compressed data");
}

vxk_status vxki_deflater_create(vxki_codec codec, vxki_deflater **deflater)
{
    (void)codec, (void)deflater;
    return vxki_check_deflate();
}

bool vxki_deflate(vxki_deflater *deflater, FILE *file, const void *data, size_t bytes, bool last)
{
    (void)deflater, (void)file, (void)data, (void)bytes, (void)last;
    errno = ENOTSUP;
    return false;
}

#endif

/* Takes the place of libjbig in the wheel. Debian's libtiff links that library, which is under the
 * GPL, for a fax codec of 1-bit pictures. voxkern reads no such pixels and writes no such files, so
 * only a file that lies about its codec gets here, and is refused. */
#include <stddef.h>

enum {
    REFUSED = 1 /* Anything but 0 is a failure. */
};

int jbg_dec_in(void *decoder, void *data, size_t bytes, size_t *used)
{
    (void)decoder, (void)data, (void)bytes, (void)used;
    return REFUSED;
}

const char *jbg_strerror(int code)
{
    (void)code;
    return "this wheel has no JBIG codec";
}

/* libtiff calls some of the others around jbg_dec_in(), and needs all of them to load. */
#define DOES_NOTHING(name)                                                                         \
    long name(void)                                                                                \
    {                                                                                              \
        return 0;                                                                                  \
    }

DOES_NOTHING(jbg_newlen)
DOES_NOTHING(jbg_dec_init)
DOES_NOTHING(jbg_dec_getimage)
DOES_NOTHING(jbg_dec_getsize)
DOES_NOTHING(jbg_dec_free)
DOES_NOTHING(jbg_enc_init)
DOES_NOTHING(jbg_enc_out)
DOES_NOTHING(jbg_enc_free)

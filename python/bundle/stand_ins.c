/* Takes the place, in the wheel, of two libraries that Debian's builds link and voxkern never
 * needs. Each entry point fails in the way that its callers must expect of the real one. */
#include <stddef.h>

static const char REASON[] = "the voxkern wheel leaves this library out";

/* For what is called only to set up or clean up, or after a call below has failed. */
#define RETURNS_ZERO(name)                                                                         \
    long name(void)                                                                                \
    {                                                                                              \
        return 0;                                                                                  \
    }

#define RETURNS_ERROR(name)                                                                        \
    int name(void)                                                                                 \
    {                                                                                              \
        return 1;                                                                                  \
    }

/* libjbig is under the GPL. libtiff has it for a fax codec of 1-bit pictures, which voxkern does
 * not read, so only a file that lies about its codec gets here. */
RETURNS_ERROR(jbg_dec_in)
RETURNS_ZERO(jbg_newlen)
RETURNS_ZERO(jbg_dec_init)
RETURNS_ZERO(jbg_dec_getimage)
RETURNS_ZERO(jbg_dec_getsize)
RETURNS_ZERO(jbg_dec_free)
RETURNS_ZERO(jbg_enc_init)
RETURNS_ZERO(jbg_enc_out)
RETURNS_ZERO(jbg_enc_free)

const char *jbg_strerror(void)
{
    return REASON;
}

/* HDF5 and netCDF have libcurl for opening URLs, which voxkern does not do. It would bring two
 * dozen libraries of TLS, Kerberos and LDAP, which a wheel could not keep up to date. */
RETURNS_ZERO(curl_easy_init)
RETURNS_ERROR(curl_easy_setopt)
RETURNS_ERROR(curl_easy_perform)
RETURNS_ERROR(curl_easy_getinfo)
RETURNS_ZERO(curl_easy_cleanup)
RETURNS_ZERO(curl_global_init)
RETURNS_ZERO(curl_global_cleanup)
RETURNS_ZERO(curl_slist_append)
RETURNS_ZERO(curl_slist_free_all)

const char *curl_easy_strerror(void)
{
    return REASON;
}

/* The first version of curl_version_info_data, with an empty list of protocols. */
const void *curl_version_info(void)
{
    static const char *const no_protocols[] = {NULL};
    static const struct {
        int age;
        const char *version;
        unsigned version_number;
        const char *host;
        int features;
        const char *ssl_version;
        long ssl_version_number;
        const char *zlib_version;
        const char *const *protocols;
    } info = {.version = REASON, .host = "", .protocols = no_protocols};
    return &info;
}

/* The version, and each thread's latest error message. */
#include "common/base.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MESSAGE_BYTES = 8192 /* Room for the start of a build log. */
};

static _Thread_local char message[MESSAGE_BYTES];

const char *vxk_version(void)
{
    return VXKI_VERSION;
}

const char *vxk_last_error(void)
{
    return message;
}

void vxk_set_error(const char *format, ...)
{
    char text[MESSAGE_BYTES]; /* The old message may be an argument. */
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    memcpy(message, text, strlen(text) + 1);
}

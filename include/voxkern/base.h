/** @file
 *  Status codes, error messages, logging and the conventions that every header shares.
 *
 *  - Arrays have x fastest. World space is LPS millimetres, as in ITK.
 *  - An options struct starts with `struct_size`. Zero in any other field means its default, and a
 *    NULL options pointer means all defaults. Options are read only during the call.
 *  - Every `_release` function accepts NULL, and objects may be released in any order.
 *  - The library never exits or aborts, and prints only what VXK_LOG asks for. */
#ifndef VOXKERN_BASE_H
#define VOXKERN_BASE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define VXK_API __attribute__((visibility("default")))
#define VXK_PRINTF(string, first) __attribute__((format(printf, string, first)))
#else
#define VXK_API
#define VXK_PRINTF(string, first)
#endif

#ifdef __cplusplus
#define VXK_BEGIN_DECLS extern "C" {
#define VXK_END_DECLS }
#else
#define VXK_BEGIN_DECLS
#define VXK_END_DECLS
#endif

VXK_BEGIN_DECLS

/** The outcome of a call. After any value but VXK_OK, vxk_last_error() says why. */
typedef enum vxk_status {
    VXK_OK = 0,
    VXK_ERR_ARG = 1,         /**< An argument or option is invalid. */
    VXK_ERR_DATA = 2,        /**< The pixels cannot be used: NaN, flat, empty mask, no overlap. */
    VXK_ERR_NO_DEVICE = 3,   /**< No device matches the request. */
    VXK_ERR_MEMORY = 4,      /**< Out of host or device memory, or over the budget. */
    VXK_ERR_DEVICE = 5,      /**< The driver reported a failure. */
    VXK_ERR_COMPILE = 6,     /**< A kernel did not compile; the message holds the build log. */
    VXK_ERR_BUSY = 7,        /**< The access conflicts with a map that is still open. */
    VXK_ERR_UNWRITTEN = 8,   /**< The call would read pixels that were never written. */
    VXK_ERR_UNSUPPORTED = 9, /**< The device or this build lacks a feature. */
    VXK_ERR_IO = 10,         /**< A file cannot be opened, read or written. */
    VXK_ERR_FORMAT = 11,     /**< A file's contents are invalid or truncated. */
    VXK_ERR_CANCELLED = 12,  /**< The progress callback asked to stop. */
    VXK_ERR_FORKED = 13      /**< Called in a child forked after a device was first used. */
} vxk_status;

/** The library's version, as "major.minor.patch". */
VXK_API const char *vxk_version(void);

/** The message of this thread's latest failure. It lasts until this thread's next failure. */
VXK_API const char *vxk_last_error(void);

/** Sets this thread's message, for callbacks that return a failure to the library.
 *  vxk_last_error() may be one of the arguments. */
VXK_API void vxk_set_error(const char *format, ...) VXK_PRINTF(1, 2);

/** Reports the `fraction` done, from 0 to 1, on the thread that made the call.
 *  Return non-zero to cancel; the call then returns VXK_ERR_CANCELLED. */
typedef int (*vxk_progress_fn)(void *user, double fraction);

/** What a log line is about. The names in brackets are those of VXK_LOG. */
typedef enum vxk_log_topic {
    VXK_LOG_WARNINGS = 1,  /**< [warnings] A call succeeded, but lost or guessed something. */
    VXK_LOG_INFO = 2,      /**< [info] Devices opened, programs built, plans and stages. */
    VXK_LOG_TRANSFERS = 4, /**< [transfers] Each copy between the host and a device. */
    VXK_LOG_KERNELS = 8    /**< [kernels] Each launch. */
} vxk_log_topic;

/** Receives one line, without its newline. It may run on any thread, one call at a time, and
 *  must not call the library. */
typedef void (*vxk_log_fn)(void *user, vxk_log_topic topic, const char *line);

/** Sends the `topics` (a bitwise or) of the whole process to `handler`; NULL removes it. Other
 *  topics go to standard error if the environment variable VXK_LOG names them, or is "all". */
VXK_API void vxk_set_log_handler(uint32_t topics, vxk_log_fn handler, void *user);

/** Writes one line to the log. */
VXK_API void vxk_log(vxk_log_topic topic, const char *format, ...) VXK_PRINTF(2, 3);

VXK_END_DECLS
#endif

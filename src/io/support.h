/* What all of the I/O library shares: paths, messages, the locale and axis conventions. */
#ifndef VXKI_IO_SUPPORT_H
#define VXKI_IO_SUPPORT_H

#include "common/base.h"
#include "libraries/library.h"
#include <locale.h>
#include <voxkern/io.h>

/* Any reader may run in a turn of vxki_parallel_for(), which holds its lines back for the caller.
 */
void vxki_log_in_order(vxk_log_topic topic, const char *format, ...) VXK_PRINTF(2, 3);
#define vxk_log(...) vxki_log_in_order(__VA_ARGS__)

/* Whether `path` ends with `suffix`, in either case. */
bool vxki_ends_with(const char *path, const char *suffix);

/* The length of whichever of `suffixes` (".a .b") `path` ends with, or 0. */
size_t vxki_match_suffix(const char *path, const char *suffixes);

/* The part of `path` after its last slash. */
const char *vxki_base_name(const char *path);

/* `path` with `suffix` for its last `drop` characters, in upper case if those were. */
vxk_status vxki_swap_suffix(const char *path, size_t drop, const char *suffix, char **result);

/* Where `name` is, when the file at `path` refers to it. */
vxk_status vxki_sibling_path(const char *path, const char *name, char **result);

/* Like asprintf. */
vxk_status vxki_format_text(char **result, const char *format, ...) VXK_PRINTF(2, 3);

/* Puts "cannot <verb> <path>: " before the message of a failure, and returns `st`. Public
 * functions do this once, so the code under them need not name the file. */
static inline vxk_status vxki_name_file(vxk_status st, const char *verb, const char *path)
{
    if (st != VXK_OK)
        vxk_set_error("cannot %s %s: %s", verb, path ? path : "a file", vxk_last_error());
    return st;
}

#define vxki_fail_without(library, purpose)                                                        \
    vxki_fail(VXK_ERR_UNSUPPORTED,                                                                 \
              "this build has no %s, which %s needs; apt install %s, and rebuild voxkern",         \
              library, purpose, vxki_development_package(library))

/* Puts this thread in the C locale, and returns the one to give back to uselocale(). */
locale_t vxki_use_c_locale(void);

/* Between RAS and LPS, either way: the output of a map, or both its input and output. */
vxk_transform vxki_flip_output(const vxk_transform *transform);
vxk_transform vxki_flip_both(const vxk_transform *transform);

double vxki_column_length(const vxk_transform *map, int column);

/* Millimetres in the length unit of this name, or 0 if it is none that we know. */
double vxki_unit_millimetres(const char *unit);

/* The same, but 1 for NULL or an unknown name. */
double vxki_millimetres_or_one(const char *unit);

#endif

/* Small text files, and the numbers in them. The thread must be in the C locale. */
#ifndef VXKI_IO_TEXT_H
#define VXKI_IO_TEXT_H

#include "support.h"

/* The whole file, with a NUL after it. */
vxk_status vxki_read_bytes(const char *path, char **bytes, size_t *count);

/* The whole file as a string, without a byte order mark, and with "\n" for every line end. */
vxk_status vxki_read_text(const char *path, char **text);

/* `text` after any UTF-8 byte order mark. */
char *vxki_skip_bom(char *text);

/* Cuts the next line off `*rest` and trims it. NULL at the end. */
char *vxki_next_line(char **rest);

/* Removes the white space around `text`, in place. */
char *vxki_trim(char *text);

/* Cuts "key <separator> value" in two, and trims both. Returns the value, or NULL if none. */
char *vxki_split_pair(char *line, char separator, char **key);

/* Whether all of `text` is one finite number. */
bool vxki_parse_number(const char *text, double *value);

/* Up to `capacity` finite numbers between white space. `what` names them in an error. */
vxk_status vxki_parse_numbers(const char *what, const char *text, size_t capacity, double *values,
                              size_t *count);

/* Whether `value` is a whole number from `least` to 2^53, which then is in `whole`. */
bool vxki_whole_number(double value, int64_t least, int64_t *whole);

#endif

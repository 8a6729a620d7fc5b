/* File names as text with numbers in it. Case is ignored throughout. */
#ifndef VXKI_IO_FOLDER_NAMES_H
#define VXKI_IO_FOLDER_NAMES_H

#include "io/support.h"

#define VXKI_DIGITS "0123456789"

/* As strcmp(), but "2" comes before "10". */
int vxki_compare_naturally(const char *a, const char *b);

/* The same, with every number equal to every other. */
int vxki_compare_patterns(const char *a, const char *b);

#endif

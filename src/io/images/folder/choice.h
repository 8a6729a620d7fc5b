/* The choice among the series of a file or a folder. */
#ifndef VXKI_IO_FOLDER_CHOICE_H
#define VXKI_IO_FOLDER_CHOICE_H

#include "io/support.h"

/* Finds the series with the name `wanted`, or else the only one with that description or part of
 * one. NULL wants the only series. A failure lists them. */
vxk_status vxki_choose_series(const vxk_series_entry *entries, size_t count, const char *wanted,
                              size_t *chosen);

#endif

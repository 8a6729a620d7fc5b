/* The choice among the series and the volumes of a file or a folder. */
#ifndef VXKI_IO_FOLDER_CHOICE_H
#define VXKI_IO_FOLDER_CHOICE_H

#include "io/images/format.h"

/* Finds the series with the name `wanted`, or else the only one with that description or part of
 * one. NULL wants the only series. A failure lists them. */
vxk_status vxki_choose_series(const vxk_series_entry *entries, size_t count, const char *wanted,
                              size_t *chosen);

/* Checks each volume that the reader is opened for. An acquisition that was stopped early still has
 * whole ones. */
vxk_status vxki_check_wanted_volumes(const vxk_reader *reader,
                                     vxk_status (*check)(const vxk_reader *reader, int64_t frame,
                                                         int64_t channel));

#endif

/* Puts the rows of a series of several channels in the order of its file. */
#ifndef VXKI_IO_SERIES_REORDER_H
#define VXKI_IO_SERIES_REORDER_H

#include "io/images/format.h"

/* Makes the writer's `reorder`, if its format needs one for rows that come frame by frame, and
 * channel by channel in a frame. With `by_slice`, which only an interleaving format allows, the
 * channels take turns after each slice instead. */
vxk_status vxki_reorder_create(vxk_writer *writer, bool by_slice);

/* Takes the next rows, as a format's `append` does, and passes on those whose turn has come. */
vxk_status vxki_reorder_rows(vxk_writer *writer, const char *rows, int64_t count);

/* Passes on what has waited for the end. */
vxk_status vxki_reorder_finish(vxk_writer *writer);

void vxki_reorder_release(vxki_reorder *reorder);

#endif

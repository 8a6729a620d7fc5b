/* Which of a file's volumes a reader delivers. */
#ifndef VXKI_IO_SERIES_VOLUMES_H
#define VXKI_IO_SERIES_VOLUMES_H

#include "io/images/format.h"

/* Checks the options' frame and channel, fills in the reader's `series`, and selects its first
 * volume. The reader of a single volume warns of others that the caller may not know of. */
vxk_status vxki_choose_volumes(vxk_reader *reader);

/* Whether the selected volume is the x or y of RAS vectors, which LPS negates. */
bool vxki_is_ras_x_or_y(const vxk_reader *reader);

#endif

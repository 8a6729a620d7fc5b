/* A scan as plain text: projection matrices, or ASTRA's vectors. */
#ifndef VXKI_IO_SCAN_TEXT_H
#define VXKI_IO_SCAN_TEXT_H

#include <voxkern/scan.h>

/* Changes `text`. The thread must be in the C locale. */
vxk_status vxki_parse_scan_text(char *text, vxk_scan **scan);

#endif

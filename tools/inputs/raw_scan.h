/* What `voxkern info` says of a raw tomography file. */
#ifndef VOXKERN_TOOL_RAW_SCAN_H
#define VOXKERN_TOOL_RAW_SCAN_H

#include "../command.h"

/* NULL for any other file. Whatever cannot be read is left out, with a warning. */
json_t *tool_describe_raw_scan(vxk_reader *reader);

/* Prints such a description as text. */
void tool_print_raw_scan(const json_t *scan);

#endif

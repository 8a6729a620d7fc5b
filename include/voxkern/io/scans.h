/** @file
 *  Scan geometry in RTK's XML format, RTKThreeDCircularGeometry. */
#ifndef VOXKERN_IO_SCANS_H
#define VOXKERN_IO_SCANS_H

#include "../scan.h"

VXK_BEGIN_DECLS

/** Reads versions 2 and 3. As in RTK, a parameter keeps its value until it is given again. A
 *  Matrix may be absent; one that contradicts its view's parameters is VXK_ERR_FORMAT. Collimation
 *  and unknown elements are dropped with a warning. */
VXK_API vxk_status vxk_read_scan(const char *path, vxk_scan **scan);

/** Writes version 3, with numbers that read back exactly. */
VXK_API vxk_status vxk_write_scan(const char *path, const vxk_scan *scan);

VXK_END_DECLS
#endif

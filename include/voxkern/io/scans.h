/** @file
 *  Scan geometry in RTK's XML format, RTKThreeDCircularGeometry, or as plain text. */
#ifndef VOXKERN_IO_SCANS_H
#define VOXKERN_IO_SCANS_H

#include "../scan.h"

VXK_BEGIN_DECLS

/** Reads versions 2 and 3 of the XML. As in RTK, a parameter keeps its value until it is given
 * again. A Matrix may be absent; one that contradicts its view's parameters is VXK_ERR_FORMAT.
 * Collimation and unknown elements are dropped with a warning.
 *
 *  A file that neither starts with '<' nor is named .xml is a table, with spaces or commas between
 * its numbers, and comment lines after '#'. Lines of 4 numbers are the rows of matrices to (u w, v
 * w, w). Lines of 12 are a view each, and need a comment line of one word: `matrices`, or ASTRA's
 * `cone_vec` or `parallel3d_vec`. See vxk_scan_from_matrices() and vxk_scan_from_vectors(). */
VXK_API vxk_status vxk_read_scan(const char *path, vxk_scan **scan);

/** Writes version 3 of the XML, which has no pixel pitch, with numbers that read back exactly. */
VXK_API vxk_status vxk_write_scan(const char *path, const vxk_scan *scan);

VXK_END_DECLS
#endif

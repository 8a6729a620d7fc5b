/* The picture that `detect --png` draws. */
#ifndef VOXKERN_TOOL_OVERVIEW_H
#define VOXKERN_TOOL_OVERVIEW_H

#include "command.h"

/* Projects the file `image_path` along z, by its maxima or else its minima, and rings each peak.
 * @param radius Of a ring, in voxels. */
vxk_status tool_write_overview(const char *png_path, const char *image_path, vxk_read_opts read,
                               const vxk_peaks *peaks, bool minima, double radius);

#endif

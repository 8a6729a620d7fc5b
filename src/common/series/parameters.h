/* A frame's transform as shifts, angles and distances. */
#ifndef VXKI_SERIES_PARAMETERS_H
#define VXKI_SERIES_PARAMETERS_H

#include <voxkern/motion.h>

/* Sets the shift, rotation, displacement and step of `motion` from its transform. */
vxk_status vxki_describe_motion(const vxk_image_desc *reference, const vxk_transform *previous,
                                vxk_frame_motion *motion);

#endif

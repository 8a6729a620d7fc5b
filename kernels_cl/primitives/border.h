/* Short names for the borders of dialect/interpolation.h. */
#ifndef VXK_BORDER_H
#define VXK_BORDER_H

#define BORDER_MIRROR VXK_BORDER_MIRROR
#define BORDER_REFLECT VXK_BORDER_REFLECT
#define BORDER_NEAREST VXK_BORDER_NEAREST
#define BORDER_WRAP VXK_BORDER_WRAP
#define BORDER_CONSTANT VXK_BORDER_CONSTANT

#define border_period vxk_border_period
#define border_index vxk_border_index

#endif

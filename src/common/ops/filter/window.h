/* What the box and the median filter share. */
#ifndef VXKI_WINDOW_H
#define VXKI_WINDOW_H

#include "separable.h"

/* Loads and checks the options for an image of `size`. No size of the window is then 0. */
vxk_status vxki_window_load(const char *caller, const vxk_window_opts *opts, const int64_t size[3],
                            vxk_window_opts *window);

#endif

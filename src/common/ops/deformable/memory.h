#ifndef VXKI_DEFORMABLE_MEMORY_H
#define VXKI_DEFORMABLE_MEMORY_H

#include "schedule.h"

/* Fails, with what would be needed, unless the registration fits the device and its budget. */
vxk_status vxki_check_deformable_fits(vxk_context *ctx, const vxk_image *fixed,
                                      const vxk_image *moving, const vxk_deformable_opts *opts,
                                      const vxki_recipe *recipe, const vxki_schedule *schedule);

#endif

/* The programs that each job needs with its usual options. A job calls its function before its
 * first launch, and vxki_ahead_end() before it returns. To find the list for a new job, run it with
 * VXK_VARIANT=gpu, VXK_LOG=info and no cache. */
#ifndef VXKI_AHEAD_JOBS_H
#define VXKI_AHEAD_JOBS_H

#include "ahead.h"
#include "common/ops/filter/dog.h"

#include <voxkern/deformable.h>
#include <voxkern/raw_ct.h>

vxki_ahead *vxki_detection_ahead(vxk_context *ctx, const vxk_image_desc *desc, const vxki_dog *dog);

vxki_ahead *vxki_registration_ahead(vxk_context *ctx, const vxk_image *fixed,
                                    const vxk_image *moving, vxk_metric_kind metric);

vxki_ahead *vxki_deformable_ahead(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                                  const vxk_deformable_opts *opts);

vxki_ahead *vxki_fdk_ahead(vxk_context *ctx, const vxk_image_desc *views, const vxk_scan *scan);

vxki_ahead *vxki_raw_ct_ahead(vxk_context *ctx, const vxk_image_desc *views, const vxk_scan *scan,
                              const vxk_ct_opts *opts);

#endif

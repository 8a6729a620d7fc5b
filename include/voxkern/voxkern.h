/** @file
 *  All of voxkern but the file formats (io.h) and native interop (opencl.h, cuda.h,
 *  dlpack.h). */
#ifndef VOXKERN_VOXKERN_H
#define VOXKERN_VOXKERN_H

#include "adjoint.h"
#include "arithmetic.h"
#include "base.h"
#include "blocks.h"
#include "chain.h"
#include "context.h"
#include "deformable.h"
#include "detect.h"
#include "diagnostics.h"
#include "expression.h"
#include "field.h"
#include "filter.h"
#include "fusion.h"
#include "image.h"
#include "kernel.h"
#include "metric.h"
#include "motion.h"
#include "phantom.h"
#include "pixels.h"
#include "preprocess.h"
#include "projection.h"
#include "pyramid.h"
#include "raw_ct.h"
#include "reconstruction.h"
#include "reduce.h"
#include "registration.h"
#include "resample.h"
#include "scan.h"
#include "selftest.h"
#include "series.h"
#include "similarity.h"
#include "solvers.h"
#include "sort.h"
#include "transform.h"
#include "views.h"
#include "warp.h"

#endif

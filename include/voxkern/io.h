/** @file
 *  Images, fields, transforms and points in files. Link voxkern_io. Nothing here needs a device.
 *
 *  - A path's extension, in either case, chooses the format. Every error names the file.
 *  - A written file appears whole or not at all: a failed or killed write keeps the earlier file.
 *  - Numbers are read and written alike in every locale.
 *  - Whatever is lost or guessed is reported to the log under VXK_LOG_WARNINGS.
 *  - A format whose library was left out of the build is VXK_ERR_UNSUPPORTED, naming the library.
 *  - Any thread may call these functions; one thread at a time may use a handle. */
#ifndef VOXKERN_IO_H
#define VOXKERN_IO_H

#include "io/fields.h"
#include "io/fusion.h"
#include "io/images.h"
#include "io/movies.h"
#include "io/output.h"
#include "io/points.h"
#include "io/raw_ct.h"
#include "io/scans.h"
#include "io/series.h"
#include "io/tomography.h"
#include "io/transforms.h"
#include "io/views.h"

#endif

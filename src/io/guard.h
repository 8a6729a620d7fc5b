/* The guard that keeps a job's outputs from replacing its inputs. */
#ifndef VXKI_IO_GUARD_H
#define VXKI_IO_GUARD_H

#include "support.h"

/* Makes known a file that a reader is about to open, and fails if an output of the same job would
 * replace it. Does nothing outside a guarded job. A file may be made known more than once.
 *
 * Every file needs this call: headers, data files, each slice of a list, transforms and tables.
 * One call in vxki_check_readable() covers all that goes through vxki_file_open(),
 * vxki_file_open_gzip() or vxki_read_text(). A file that is opened in any other way, as by
 * fopen(), Teem or HDF5, needs a call of its own first. */
vxk_status vxki_guard_input(const char *path);

/* For a reader that finds images which it cannot deliver, such as a second series. The file is then
 * never written in place. */
void vxki_guard_images_left_unread(void);

/* Claims `path` for the output that the user calls `owner`: the same path, or the other file of a
 * pair. Fails, naming `owner`, if an input or another output of the job is there. */
vxk_status vxki_guard_claim(const char *path, const char *owner);

/* Claims `path` unless that is done, and fails if the job has written it before. */
vxk_status vxki_guard_create(const char *path);

/* The output `owner` may replace each file that this thread makes known from now on, until a call
 * with NULL. */
void vxki_guard_offer_inputs_to(const char *owner);

#endif

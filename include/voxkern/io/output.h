/** @file
 *  Files of any kind that appear whole or not at all, and a guard for a job's inputs. */
#ifndef VOXKERN_IO_OUTPUT_H
#define VOXKERN_IO_OUTPUT_H

#include "../base.h"

VXK_BEGIN_DECLS

/** A file that is being written. */
typedef struct vxk_output vxk_output;

/** Checks, before long work, that `path` is no folder, that its folder exists, and that both may
 *  be written. Creates nothing. */
VXK_API vxk_status vxk_check_output(const char *path);

/** Starts a temporary file that the commit will move to `path`. A file that it replaces keeps its
 *  permissions, and a symbolic link to it stays a link. A pipe or a device is written directly. */
VXK_API vxk_status vxk_output_create(const char *path, vxk_output **output);

/** Appends bytes. A failure also fails the commit, so checking that one call is enough. */
VXK_API vxk_status vxk_output_write(vxk_output *output, const void *data, size_t bytes);

/** Appends text, formatted in the C locale. Fails as vxk_output_write() does. */
VXK_API vxk_status vxk_output_printf(vxk_output *output, const char *format, ...) VXK_PRINTF(2, 3);

/** Puts the file in place. Release the output afterwards. */
VXK_API vxk_status vxk_output_commit(vxk_output *output);

/** Frees the output. Without a commit, this abandons the file and leaves nothing behind. */
VXK_API void vxk_output_release(vxk_output *output);

/** Creates, writes and commits in one call. */
VXK_API vxk_status vxk_write_file(const char *path, const void *data, size_t bytes);

/** Writes a colour picture as PNG.
 *  @param rgb Dense rows from the top, with one byte each of red, green and blue per pixel. */
VXK_API vxk_status vxk_write_rgb_png(const char *path, const uint8_t *rgb, int64_t width,
                                     int64_t height);

/** Starts a guarded job. Until vxk_guard_end(), this library notes each file that any thread reads,
 *  checks for output or writes through it, data files included. A call fails with VXK_ERR_ARG as
 *  soon as it shows that an output would replace an input or another output, whatever the links and
 *  spellings in their paths. So check the outputs first, and then open the inputs.
 *  @param names The paths that the user gave, inputs and outputs alike; other words do no harm.
 *               They cover files that are read by other means, and let the first check fail.
 *  @return VXK_ERR_BUSY if a job is open: a process has one at a time. */
VXK_API vxk_status vxk_guard_begin(const char *const *names, size_t count);

/** Says that `output` is a new version of `input`, which it may therefore replace if both are
 *  called alike. A symbolic link of another name stays refused. Call it before checking `output`.
 *  @return VXK_ERR_ARG if one volume would replace several frames or channels. */
VXK_API vxk_status vxk_guard_allow_in_place(const char *input, const char *output);

/** Ends the guarded job, if there is one. */
VXK_API void vxk_guard_end(void);

VXK_END_DECLS
#endif

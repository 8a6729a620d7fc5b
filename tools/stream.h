/* What the commands that work in blocks share: their flags, devices and input file. */
#ifndef VOXKERN_TOOL_STREAM_H
#define VOXKERN_TOOL_STREAM_H

#include "inputs/volumes.h"

typedef struct tool_stream {
    vxk_context *ctx, *more[VXK_MAX_BLOCK_DEVICES - 1];
    tool_volumes in;
    vxk_source source;
    vxk_block_opts blocks;
    vxk_block_plan plan;
    int32_t border, units;
    double fill;
} tool_stream;

/* The callbacks of a vxk_source on a vxk_reader, and of a vxk_sink on a vxk_writer. */
vxk_status tool_read_slab(void *reader, int64_t first, int64_t count, void *pixels, size_t bytes);
vxk_status tool_write_slab(void *writer, int64_t first, int64_t count, const void *pixels,
                           size_t bytes);

/* Of the values of --also-device, which may be NULL. Prints a usage error if they are too many. */
bool tool_count_more_devices(char **names, size_t *count);

/* Opens a context for each. Release them either way. */
vxk_status tool_open_more_devices(char **names, vxk_context **contexts);

/* For POPT_ARG_INCLUDE_TABLE. */
extern struct poptOption tool_stream_options[];

/* Takes in the flags, or prints a usage error. `label` names the progress bar. A `sigma` in
 * micrometres becomes millimetres. */
bool tool_stream_parse(tool_stream *stream, const char *label, double sigma[3]);

/* Finish it either way. */
vxk_status tool_stream_open(tool_stream *stream, const char *path);

void tool_stream_print_plan(const tool_stream *stream);

/* As tool_volumes_finish(), and closes the devices. */
vxk_status tool_stream_finish(tool_stream *stream, vxk_status st);

typedef vxk_status (*tool_filter_fn)(tool_stream *stream, const vxk_sink *sink, const void *opts);

/* All the rest of a command that has parsed `stream`: filters each chosen volume of IN into OUT, in
 * floats unless it `keeps_type`. Returns the exit status. */
int tool_stream_filter(tool_stream *stream, const char *const operands[2], tool_filter_fn filter,
                       const void *opts, bool keeps_type);

#endif

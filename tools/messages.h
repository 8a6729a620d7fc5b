/* The library's errors and warnings, as the command prints them. */
#ifndef VOXKERN_TOOL_MESSAGES_H
#define VOXKERN_TOOL_MESSAGES_H

#include "command.h"

/* Prints the message on standard error, in the command's words rather than those of C. */
void tool_print_error(const char *message);

/* A vxk_log_fn that does the same, and leaves out a line that it has printed before. */
void tool_print_warning(void *user, vxk_log_topic topic, const char *line);

#endif

/* Runs a command as a guarded job. */
#ifndef VOXKERN_TOOL_GUARD_H
#define VOXKERN_TOOL_GUARD_H

#include "command.h"

/* Call it once the flags are parsed, and vxk_guard_end() afterwards either way. */
vxk_status tool_guard_begin(const command *c, const char *const *operands);

#endif

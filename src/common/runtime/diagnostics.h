/* Counters, kernel times and injected failures. */
#ifndef VXKI_DIAGNOSTICS_H
#define VXKI_DIAGNOSTICS_H

#include "context.h"

/* Fails if vxk_context_inject_failure() chose this step. */
vxk_status vxki_fault_check(vxk_context *ctx, vxk_fault kind);

/* Takes over a launch's event, to add its time to the kernel's total later. */
void vxki_timing_add(vxk_context *ctx, const char *name, vxki_event *event);

void vxki_timings_clear(vxki_runtime *runtime);

#endif

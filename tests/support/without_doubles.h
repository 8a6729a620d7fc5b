/* A context on which VXK_WITHOUT hides the device's doubles. */
#ifndef VOXKERN_TEST_WITHOUT_DOUBLES_H
#define VOXKERN_TEST_WITHOUT_DOUBLES_H

#include "machine.h"

/* The variable is put back, since not every run gives each test a process of its own. */
static inline vxk_context *test_open_without_doubles(int backend, vxk_context_opts opts)
{
    const char *given = getenv("VXK_WITHOUT");
    char before[200], hidden[sizeof before + 16];
    snprintf(before, sizeof before, "%s", given ? given : "");
    snprintf(hidden, sizeof hidden, "doubles,%s", before);
    setenv("VXK_WITHOUT", hidden, 1);
    vxk_context *ctx = test_open_with(backend, opts);
    setenv("VXK_WITHOUT", before, 1);
    ck_assert(!test_device(ctx).has_f64);
    return ctx;
}

#endif

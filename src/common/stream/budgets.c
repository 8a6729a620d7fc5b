#include "budgets.h"

#include "common/runtime/pool.h"

#include <inttypes.h>

static const uint64_t LEAST_HOST_BYTES = 64 << 20, MOST_HOST_BYTES = 1 << 30;
static const double DEFAULT_SHARE = 0.75;

static vxk_status check_numbers(const char *caller, const vxk_block_opts *o)
{
    vxk_status st = VXK_OK;
    VXKI_REQUIRE(o->memory_share >= 0 && o->memory_share <= 1, VXK_ERR_ARG,
                 "%s: memory_share is %g; use a value above 0 and at most 1", caller,
                 o->memory_share);
    for (int a = 0; a < 3; a++)
        VXKI_REQUIRE(o->core_size[a] >= 0, VXK_ERR_ARG,
                     "%s: core_size along %c is %" PRId64 "; use 1 or more, or 0 for the default",
                     caller, (char)('x' + a), o->core_size[a]);
done:
    return st;
}

vxk_status vxki_budgets_load(const char *caller, vxk_context *ctx, const vxk_block_opts *opts,
                             vxki_budgets *budgets)
{
    vxk_status st;
    const double share = opts->memory_share == 0 ? DEFAULT_SHARE : opts->memory_share;
    *budgets = (vxki_budgets){0};
    VXKI_REQUIRE(opts->more_count < VXK_MAX_BLOCK_DEVICES, VXK_ERR_ARG,
                 "%s: more_count is %zu; use at most %d", caller, opts->more_count,
                 VXK_MAX_BLOCK_DEVICES - 1);
    VXKI_REQUIRE(opts->more_contexts || !opts->more_count, VXK_ERR_ARG,
                 "%s: more_count is %zu, but more_contexts is NULL", caller, opts->more_count);
    for (size_t d = 0; d <= opts->more_count; d++) {
        vxk_context *device = d ? opts->more_contexts[d - 1] : ctx;
        VXKI_TRY(vxki_context_check(caller, device));
        for (size_t earlier = 0; earlier < d; earlier++)
            VXKI_REQUIRE(budgets->devices[earlier]->runtime != device->runtime, VXK_ERR_ARG,
                         "%s: more_contexts[%zu] is already in use; give each context once", caller,
                         d - 1);
        budgets->devices[budgets->device_count++] = device;
    }
    VXKI_TRY(check_numbers(caller, opts));
    for (int d = 0; d < budgets->device_count; d++) {
        uint64_t available;
        VXKI_TRY(vxki_available_bytes(budgets->devices[d], &available));
        budgets->device_bytes[d] = opts->device_bytes ? VXKI_MIN(opts->device_bytes, available)
                                                      : (uint64_t)(share * (double)available);
    }
    const uint64_t half_as_much_again = budgets->device_bytes[0] / 2 * 3;
    const uint64_t usual =
        VXKI_MIN(VXKI_MAX(half_as_much_again, LEAST_HOST_BYTES), MOST_HOST_BYTES);
    budgets->host_bytes = opts->host_bytes ? opts->host_bytes : usual;
done:
    return st;
}

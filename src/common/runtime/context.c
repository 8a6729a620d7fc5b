#include "context.h"

vxk_status vxki_context_check(const char *caller, const vxk_context *ctx)
{
    if (!ctx)
        return vxki_fail(VXK_ERR_ARG, "%s: ctx is NULL", caller);
    if (ctx->runtime->lost)
        return vxki_fail(VXK_ERR_DEVICE, "%s: earlier work failed on %s, so this context is lost",
                         caller, ctx->runtime->device.info.name);
    return vxki_check_not_forked();
}

vxk_status vxk_context_describe(const vxk_context *ctx, vxk_device_info *info)
{
    if (!ctx)
        return vxki_fail(VXK_ERR_ARG, "vxk_context_describe: ctx is NULL");
    return vxki_result_store(info, &ctx->runtime->device.info, sizeof *info);
}

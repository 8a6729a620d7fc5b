/* Pixel-wise arithmetic. */
#include "kernels_cl/pixels/arithmetic.h"
#include "pixelwise.h"

#include <voxkern/arithmetic.h>

typedef struct formula {
    enum arithmetic_formula kind;
    double p, q; /* Its constants, as arithmetic.h defines them. */
} formula;

static vxk_status launch(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b,
                         formula f)
{
    const bool float_suffices =
        vxki_type(dst) == VXK_F32 && vxki_fits_float(a) && vxki_fits_float(b);
    const vxk_type real = float_suffices || !vxki_has_doubles(ctx) ? VXK_F32 : VXK_F64;
    const vxki_kernel kernel = vxki_kernel_with(
        "pixels/arithmetic.cl", "arithmetic", "-DOUT=vxk_%s -DA=vxk_%s -DB=vxk_%s -DREAL=%s",
        vxk_type_name(vxki_type(dst)), vxk_type_name(vxki_type(a)), vxk_type_name(vxki_type(b)),
        real == VXK_F64 ? "double" : "float");
    const vxki_arg args[] = {
        vxki_out(dst),         vxki_in(a),           vxki_in(b), vxki_i32((int32_t)f.kind),
        vxki_pixel(real, f.p), vxki_pixel(real, f.q)};
    return vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
}

/* Launches, and warns if an integer result may be inexact. */
static vxk_status compute(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b,
                          formula f)
{
    vxk_status st;
    bool rounded = false;
    if (vxki_is_real(vxki_type(dst)))
        return launch(ctx, dst, a, b, f);
    VXKI_TRY(vxki_find_if_rounded(ctx, a, &rounded));
    if (b != a)
        VXKI_TRY(vxki_find_if_rounded(ctx, b, &rounded));
    VXKI_TRY(launch(ctx, dst, a, b, f));
    VXKI_TRY(vxki_find_if_rounded(ctx, dst, &rounded));
    if (rounded)
        vxki_warn_of_rounding(ctx);
done:
    return st;
}

static vxk_status check_input(const char *caller, const vxk_context *ctx, const vxk_image *dst,
                              const char *role, const vxk_image *input)
{
    const vxk_status st = vxki_check_image(caller, ctx, role, input);
    return st == VXK_OK ? vxki_check_same_size(caller, "dst", dst, role, input) : st;
}

static vxk_status binary(const char *caller, vxk_context *ctx, vxk_image *dst, const vxk_image *a,
                         const vxk_image *b, formula f)
{
    vxk_status st;
    vxk_image *first = NULL, *second = NULL;
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(check_input(caller, ctx, dst, "a", a));
    VXKI_TRY(check_input(caller, ctx, dst, "b", b));
    VXKI_TRY(vxki_pixelwise_input(ctx, dst, a, &first));
    VXKI_TRY(vxki_pixelwise_input(ctx, dst, b, &second));
    st = compute(ctx, dst, first, second, f);
done:
    vxk_image_release(first);
    vxk_image_release(second);
    return st;
}

static vxk_status unary(const char *caller, vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                        formula f)
{
    vxk_status st;
    vxk_image *input = NULL;
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(check_input(caller, ctx, dst, "src", src));
    VXKI_TRY(vxki_pixelwise_input(ctx, dst, src, &input));
    st = compute(ctx, dst, input, input, f);
done:
    vxk_image_release(input);
    return st;
}

vxk_status vxk_add(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b)
{
    return binary(__func__, ctx, dst, a, b, (formula){.kind = ARITHMETIC_ADD_SCALED, .p = 1});
}

vxk_status vxk_subtract(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b)
{
    return binary(__func__, ctx, dst, a, b, (formula){.kind = ARITHMETIC_ADD_SCALED, .p = -1});
}

vxk_status vxk_add_scaled(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b,
                          double gain)
{
    if (!isfinite(gain))
        return vxki_fail(VXK_ERR_ARG, "vxk_add_scaled: gain is %g; use a finite value", gain);
    return binary(__func__, ctx, dst, a, b, (formula){.kind = ARITHMETIC_ADD_SCALED, .p = gain});
}

vxk_status vxk_multiply(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b)
{
    return binary(__func__, ctx, dst, a, b, (formula){.kind = ARITHMETIC_MULTIPLY});
}

vxk_status vxk_divide(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b)
{
    return binary(__func__, ctx, dst, a, b, (formula){.kind = ARITHMETIC_DIVIDE});
}

vxk_status vxk_minimum(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b)
{
    return binary(__func__, ctx, dst, a, b, (formula){.kind = ARITHMETIC_MINIMUM});
}

vxk_status vxk_maximum(vxk_context *ctx, vxk_image *dst, const vxk_image *a, const vxk_image *b)
{
    return binary(__func__, ctx, dst, a, b, (formula){.kind = ARITHMETIC_MAXIMUM});
}

vxk_status vxk_scale(vxk_context *ctx, vxk_image *dst, const vxk_image *src, double gain,
                     double offset)
{
    if (!isfinite(gain) || !isfinite(offset))
        return vxki_fail(VXK_ERR_ARG, "vxk_scale: gain is %g and offset is %g; use finite values",
                         gain, offset);
    return unary(__func__, ctx, dst, src,
                 (formula){.kind = ARITHMETIC_SCALE, .p = gain, .q = offset});
}

vxk_status vxk_clamp(vxk_context *ctx, vxk_image *dst, const vxk_image *src, double low,
                     double high)
{
    if (!(low <= high))
        return vxki_fail(VXK_ERR_ARG, "vxk_clamp: low is %g and high is %g; use low <= high", low,
                         high);
    return unary(__func__, ctx, dst, src, (formula){.kind = ARITHMETIC_CLAMP, .p = low, .q = high});
}

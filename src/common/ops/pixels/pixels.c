/* Fill, copy and conversion. */
#include "common/ops/op.h"

double vxki_as_integer_pixel(vxk_type type, double value)
{
    const bool is_signed = type == VXK_I8 || type == VXK_I16 || type == VXK_I32;
    const double value_count = ldexp(1, 8 * (int)vxk_type_size(type));
    const double least = is_signed ? -value_count / 2 : 0, greatest = least + value_count - 1;
    return isnan(value) ? 0 : fmin(fmax(rint(value), least), greatest);
}

/* The pixel's bits, in the low end of the result. */
static uint64_t pixel_bits(vxk_type type, double value)
{
    if (type == VXK_F64) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        return bits;
    }
    if (type == VXK_F32) {
        const float narrow = (float)value;
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        return bits;
    }
    return (uint64_t)(int64_t)vxki_as_integer_pixel(type, value);
}

vxki_arg vxki_pixel(vxk_type type, double value)
{
    return VXKI_SCALAR_ARG(u64, vxk_type_size(type), pixel_bits(type, value));
}

vxk_status vxk_fill(vxk_context *ctx, vxk_image *dst, double value)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check("vxk_fill", ctx));
    VXKI_REQUIRE(dst, VXK_ERR_ARG, "vxk_fill: dst is NULL");
    const uint64_t bits = pixel_bits(vxki_type(dst), value);
    /* The driver's own fill needs no kernel to be compiled. */
    if (bits == 0 && vxki_spans_storage(dst))
        return vxki_fill_bytes(ctx, dst, 0);

    static const vxki_kernel kernel = {.file = "pixels/fill.cl", .name = "fill"};
    const vxki_arg args[] = {vxki_out(dst), vxki_u64(bits),
                             vxki_i32((int32_t)vxk_type_size(vxki_type(dst)))};
    st = vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
done:
    return st;
}

vxk_status vxk_copy(vxk_context *ctx, vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *apart = NULL;
    VXKI_TRY(vxki_check_image("copy", ctx, "dst", dst));
    VXKI_TRY(vxki_check_image("copy", ctx, "src", src));
    VXKI_TRY(vxki_check_same_size("copy", "dst", dst, "src", src));
    VXKI_TRY(vxki_apart_from(ctx, dst, src, &apart));
    if (vxki_type(dst) == vxki_type(src)) {
        st = vxki_copy_on_device(ctx, dst, apart);
    } else {
        const vxki_kernel kernel =
            vxki_kernel_with("pixels/convert.cl", "convert", "-DOUT=vxk_%s -DIN=vxk_%s",
                             vxk_type_name(vxki_type(dst)), vxk_type_name(vxki_type(src)));
        const vxki_arg args[] = {vxki_out(dst), vxki_in(apart)};
        st = vxki_launch_over(ctx, &kernel, dst, args, VXKI_COUNT(args));
    }
done:
    vxk_image_release(apart);
    return st;
}

#include "transform.h"

/* A new reference to `src` if the kernel can read it while it writes `dst`, and else a copy. */
static vxk_status readable(vxk_fft *fft, const vxk_image *dst, const vxk_image *src,
                           vxk_image **input)
{
    const bool are_packed = vxk_image_is_packed(dst) && vxk_image_is_packed(src);
    const bool overlap_in_part = vxk_images_overlap(dst, src) && !are_packed;
    if (overlap_in_part || vxk_image_describe(src).type != VXK_F32)
        return vxki_fft_copy(fft, src, input);
    *input = vxk_image_retain(src);
    return VXK_OK;
}

static vxk_status multiply(vxk_fft *fft, vxk_image *dst, const vxk_image *a, const vxk_image *b,
                           const vxk_multiply_spectra_opts *opts)
{
    vxk_status st;
    vxk_image *first = NULL, *second = NULL;
    VXKI_TRY(readable(fft, dst, a, &first));
    VXKI_TRY(readable(fft, dst, b, &second));
    vxk_image_desc grid = vxk_image_describe(dst);
    grid.size[0] /= 2;
    const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE), vxk_arg_image(first, VXK_READ),
                            vxk_arg_image(second, VXK_READ), vxk_arg_i32(opts->b_is_real ? 1 : 2),
                            vxk_arg_f32(opts->conjugate ? -1 : 1)};
    st = vxki_fft_launch_over(fft, "fft/multiply.cl", "multiply_spectra", grid.size, args,
                              VXKI_COUNT(args));
done:
    vxk_image_release(first);
    vxk_image_release(second);
    return st;
}

vxk_status vxk_multiply_spectra(vxk_fft *fft, vxk_image *dst, const vxk_image *a,
                                const vxk_image *b, const vxk_multiply_spectra_opts *opts)
{
    vxk_status st;
    vxk_multiply_spectra_opts settled;
    VXKI_REQUIRE(fft && dst && a && b, VXK_ERR_ARG, "%s: fft, dst, a or b is NULL", __func__);
    VXKI_TRY(vxki_opts_load(&settled, sizeof settled, opts));
    VXKI_TRY(vxki_fft_check_complex(__func__, "a", a));
    if (!settled.b_is_real)
        VXKI_TRY(vxki_fft_check_complex(__func__, "b", b));
    vxk_image_desc first = vxk_image_describe(a), second = vxk_image_describe(b);
    VXKI_TRY(vxki_fft_check_output(__func__, dst, first.size, a));
    first.size[0] /= 2;
    second.size[0] /= settled.b_is_real ? 1 : 2;
    for (int axis = 0; axis < 3; axis++)
        VXKI_REQUIRE(second.size[axis] == first.size[axis] || second.size[axis] == 1, VXK_ERR_ARG,
                     "%s: a is " VXKI_SIZE_FORMAT " complex numbers, but b is " VXKI_SIZE_FORMAT
                     "; along each axis, b must be as long or have the length 1",
                     __func__, VXKI_SIZE_OF(first.size), VXKI_SIZE_OF(second.size));
    vxki_fft_enter(fft);
    st = vxki_fft_leave(fft, multiply(fft, dst, a, b, &settled));
done:
    return st;
}

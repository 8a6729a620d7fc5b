#include "chirp.h"

typedef enum table {
    CHIRP,
    FILTER, /* The chirp's conjugate, about 0 in a padded row. */
    TWIDDLES
} table;

/* The flags of weigh_lines. */
enum {
    CONJUGATE_INPUT = 1,
    CONJUGATE_OUTPUT = 2
};

static double complex entry_of(table which, int64_t j, int64_t n, int64_t padded)
{
    if (which == TWIDDLES)
        return vxki_half_turns(-2 * j, padded);
    if (which == CHIRP)
        return vxki_half_turns(-j * j, n);
    const int64_t distance = VXKI_MIN(j, padded - j);
    return distance < n ? vxki_half_turns(distance * distance, n) / (double)padded : 0;
}

static vxk_status make_table(table which, int64_t n, int64_t padded, vxk_image **image)
{
    vxk_status st;
    vxk_mapping mapping = {0};
    const int64_t count = which == CHIRP ? n : padded;
    VXKI_TRY(vxki_fft_image(2 * count, (int64_t[]){0, 1, 1}, image));
    VXKI_TRY(vxk_image_map(*image, VXK_WRITE, &mapping));
    for (int64_t j = 0; j < count; j++)
        vxki_store_complex(mapping.pixels, j, entry_of(which, j, n, padded));
done:
    vxk_image_unmap(&mapping);
    return st;
}

static vxk_status launch_over_complex(vxk_fft *fft, const char *name, const vxk_image *dst,
                                      const vxk_arg *args, size_t count)
{
    vxk_image_desc grid = vxk_image_describe(dst);
    grid.size[0] /= 2;
    return vxki_fft_launch_over(fft, "fft/chirp.cl", name, grid.size, args, count);
}

/* The transform of the padded lines. It trades the two images, and leaves the result in the first.
 */
static vxk_status transform(vxk_fft *fft, const vxki_chirp *chirp, int axis, vxk_image *pair[2])
{
    vxk_status st = VXK_OK;
    for (int32_t span = 1; span < chirp->padded; span *= 2) {
        vxk_image *src = pair[0], *dst = pair[1];
        const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE), vxk_arg_buffer(src, VXK_READ),
                                vxk_arg_buffer(chirp->twiddles, VXK_READ), vxk_arg_i32(axis),
                                vxk_arg_i32(span)};
        VXKI_TRY(launch_over_complex(fft, "join_halves", dst, args, VXKI_COUNT(args)));
        pair[0] = dst;
        pair[1] = src;
    }
done:
    return st;
}

static vxk_status weigh(vxk_fft *fft, int axis, vxk_image *dst, const vxk_image *src,
                        const vxk_image *weights, int flags, double scale)
{
    const vxk_arg args[] = {vxk_arg_image(dst, dst == src ? VXK_READ_WRITE : VXK_WRITE),
                            vxk_arg_image(src, VXK_READ),
                            vxk_arg_buffer(weights, VXK_READ),
                            vxk_arg_i32(axis),
                            vxk_arg_i32(flags & CONJUGATE_INPUT),
                            vxk_arg_i32(flags & CONJUGATE_OUTPUT),
                            vxk_arg_f32((float)scale)};
    return launch_over_complex(fft, "weigh_lines", dst, args, VXKI_COUNT(args));
}

vxk_status vxki_chirp_create(vxk_fft *fft, const vxki_fft_pass *pass, vxki_chirp *chirp)
{
    vxk_status st;
    vxk_image *pair[2] = {0};
    const int64_t n = pass->size[pass->axis];
    chirp->padded = 1;
    while (chirp->padded < 2 * n - 1)
        chirp->padded *= 2;
    VXKI_TRY(make_table(CHIRP, n, chirp->padded, &chirp->chirp));
    VXKI_TRY(make_table(TWIDDLES, n, chirp->padded, &chirp->twiddles));
    VXKI_TRY(make_table(FILTER, n, chirp->padded, &pair[0]));
    VXKI_TRY(vxk_image_create_like(NULL, pair[0], VXK_F32, &pair[1]));
    VXKI_TRY(transform(fft, chirp, 0, pair));
    chirp->filter = vxk_image_retain(pair[0]);
done:
    vxk_image_release(pair[0]);
    vxk_image_release(pair[1]);
    return st;
}

/* An inverse is the forward transform between two conjugations: that of the pass, and that which
 * ends the convolution. */
vxk_status vxki_chirp_run(vxk_fft *fft, const vxki_chirp *chirp, const vxki_fft_pass *pass,
                          vxk_image *dst, const vxk_image *src)
{
    vxk_status st;
    vxk_image *pair[2] = {0};
    const int axis = pass->axis;
    int64_t size[3] = {VXKI_SIZE_OF(pass->size)};
    size[axis] = chirp->padded;
    VXKI_TRY(vxki_fft_image(2 * size[0], size, &pair[0]));
    VXKI_TRY(vxki_fft_image(2 * size[0], size, &pair[1]));
    VXKI_TRY(weigh(fft, axis, pair[0], src, chirp->chirp, pass->inverse ? CONJUGATE_INPUT : 0, 1));
    VXKI_TRY(transform(fft, chirp, axis, pair));
    VXKI_TRY(weigh(fft, axis, pair[0], pair[0], chirp->filter, CONJUGATE_OUTPUT, 1));
    VXKI_TRY(transform(fft, chirp, axis, pair));
    if (pass->inverse)
        st = weigh(fft, axis, dst, pair[0], chirp->chirp, CONJUGATE_INPUT | CONJUGATE_OUTPUT,
                   1 / (double)pass->size[axis]);
    else
        st = weigh(fft, axis, dst, pair[0], chirp->chirp, CONJUGATE_INPUT, 1);
done:
    vxk_image_release(pair[0]);
    vxk_image_release(pair[1]);
    return st;
}

void vxki_chirp_clear(vxki_chirp *chirp)
{
    vxk_image_release(chirp->chirp);
    vxk_image_release(chirp->filter);
    vxk_image_release(chirp->twiddles);
    *chirp = (vxki_chirp){0};
}

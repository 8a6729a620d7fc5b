/* How much detail a view has, cell by cell. Over a cell, the mean of (I - G1 * I)^2 is its variance
 * plus (its mean - G1 * I)^2, so coarse cells lose none of the fine detail that this measures. */
#include "survey.h"

#include <float.h>
#include <voxkern/filter.h>

typedef struct smoother {
    vxk_context *ctx;
    const vxki_coarse_view *coarse;
    const vxk_block_opts *blocks;
    float *scratch, *presence;
} smoother;

static vxk_status blur(const smoother *s, float *to, float *from, const double sigma[3])
{
    vxk_status st;
    vxk_image *dst = NULL, *src = NULL;
    const vxk_gaussian_opts opts = {.struct_size = sizeof opts,
                                    .border = VXK_BORDER_CONSTANT,
                                    .sigma = {sigma[0], sigma[1], sigma[2]}};
    VXKI_TRY(vxk_image_wrap(&s->coarse->desc, from, VXK_READ, NULL, NULL, &src));
    VXKI_TRY(vxk_image_wrap(&s->coarse->desc, to, VXK_WRITE, NULL, NULL, &dst));
    const vxk_source source = vxki_image_source(src);
    const vxk_sink sink = {.struct_size = sizeof sink, .image = dst};
    VXKI_TRY(vxk_gaussian_blocks(s->ctx, &sink, &source, &opts, s->blocks, NULL));
    st = vxk_image_write_back(dst);
done:
    vxk_image_release(dst);
    vxk_image_release(src);
    return st;
}

/* The Gaussian mean of the cells that have data, in place. It is 0 far from any. */
static vxk_status smooth(const smoother *s, float *values, const double sigma[3])
{
    vxk_status st;
    const int64_t cells = vxki_coarse_cells(s->coarse);
    for (int64_t i = 0; i < cells; i++)
        s->scratch[i] = isfinite(values[i]) ? 1 : 0;
    VXKI_TRY(blur(s, s->presence, s->scratch, sigma));
    for (int64_t i = 0; i < cells; i++)
        s->scratch[i] = isfinite(values[i]) ? values[i] : 0;
    VXKI_TRY(blur(s, values, s->scratch, sigma));
    for (int64_t i = 0; i < cells; i++)
        values[i] = s->presence[i] > 0 ? fminf(values[i] / s->presence[i], FLT_MAX) : 0;
done:
    return st;
}

vxk_status vxki_measure_content(vxk_context *ctx, vxki_coarse_view *coarse, const double sigma[3],
                                const vxk_block_opts *blocks)
{
    vxk_status st;
    const int64_t cells = vxki_coarse_cells(coarse);
    smoother s = {.ctx = ctx, .coarse = coarse, .blocks = blocks};
    float *background = NULL;
    VXKI_NEW(s.scratch, cells);
    VXKI_NEW(s.presence, cells);
    VXKI_NEW(background, cells);
    /* From one of the means, so that the rounding of a constant does not pass for detail. */
    float base = NAN;
    for (int64_t i = 0; i < cells; i++) {
        base = isfinite(base) ? base : coarse->means[i];
        background[i] = coarse->means[i] - base;
    }
    VXKI_TRY(smooth(&s, background, sigma));
    for (int64_t i = 0; i < cells; i++) {
        const float excess = coarse->means[i] - base - background[i];
        coarse->variances[i] += excess * excess;
    }
    st = smooth(&s, coarse->variances, (double[]){2 * sigma[0], 2 * sigma[1], 2 * sigma[2]});
done:
    free(s.scratch);
    free(s.presence);
    free(background);
    return st;
}

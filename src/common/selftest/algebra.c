/* Known answers for formulas and reductions. */
#include "trial.h"

static double voxel_count(void)
{
    const int64_t *n = VXKI_TRIAL_VOLUME.size;
    return (double)(n[0] * n[1] * n[2]);
}

/* Each whole number below the count of voxels, once, falling from the first voxel to the last. */
static double countdown(const double p[3])
{
    const int64_t *n = VXKI_TRIAL_VOLUME.size;
    return voxel_count() - 1 - (p[0] + (double)n[0] * (p[1] + (double)n[1] * p[2]));
}

static double bent_wave(const double p[3])
{
    const double a = vxki_wave(p);
    return fmax(a, 0) * 3 + sqrt(fabs(a) + 1) / exp(a);
}

static vxk_status evaluate(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image;
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, vxki_wave, &image));
    const vxk_operand operands[] = {{.name = "a", .image = image}, {.name = "k", .number = 3}};
    VXKI_TRY(vxk_evaluate(t->ctx, image, "where(a > 0, a * k, 0) + sqrt(abs(a) + 1) / exp(a)",
                          operands, VXKI_COUNT(operands)));
    st = vxki_trial_compare(t, image, bent_wave);
done:
    return st;
}

static vxk_status add_up(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image;
    double norm;
    const double n = voxel_count();
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, countdown, &image));
    VXKI_TRY(vxk_norm(t->ctx, image, NULL, &norm));
    vxki_trial_note(t, norm / sqrt((n - 1) * n * (2 * n - 1) / 6), 1);
done:
    return st;
}

static vxk_status rank(vxki_trial *t)
{
    enum {
        BINS = 4,
        BIN_WIDTH = 100
    };
    vxk_status st;
    vxk_image *image;
    vxk_extremum least;
    int64_t counts[BINS];
    double percentile;
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, countdown, &image));
    VXKI_TRY(vxk_extremes(t->ctx, image, NULL, &least, NULL));
    for (int a = 0; a < 3; a++)
        vxki_trial_note(t, (double)least.voxel[a], (double)VXKI_TRIAL_VOLUME.size[a] - 1);
    VXKI_TRY(vxk_histogram(t->ctx, image, 0, BINS * BIN_WIDTH, BINS, NULL, counts));
    for (int bin = 0; bin < BINS; bin++) /* The last includes its upper edge. */
        vxki_trial_note(t, (double)counts[bin], BIN_WIDTH + (bin == BINS - 1));
    VXKI_TRY(vxk_percentile(t->ctx, image, 37, NULL, &percentile));
    vxki_trial_note(t, percentile, (voxel_count() - 1) * 0.37);
done:
    return st;
}

const vxki_check vxki_algebra_checks[] = {
    {.name = "formula", .run = evaluate, .tolerance = 1e-5},
    {.name = "norm", .run = add_up, .tolerance = 1e-12},
    {.name = "extremes, histogram and percentile", .run = rank, .tolerance = 1e-9},
    {0}};

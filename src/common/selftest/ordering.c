/* Known answers for sorting, compaction and the median. */
#include "trial.h"

/* Enough pixels that a small device's groups take several tiles each. */
static const vxk_image_desc SHUFFLED = {.size = {499, 503, 1}};

static double numbered(const double p[3])
{
    return p[0] + (double)SHUFFLED.size[0] * p[1];
}

/* Each number once, since the factor shares none with their count. */
static double shuffled(const double p[3])
{
    return fmod(numbered(p) * 7919, (double)(SHUFFLED.size[0] * SHUFFLED.size[1]));
}

static vxk_status sort(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image;
    VXKI_TRY(vxki_trial_image(t, SHUFFLED, VXK_F32, shuffled, &image));
    VXKI_TRY(vxk_sort(t->ctx, image, NULL, image, NULL));
    st = vxki_trial_compare(t, image, numbered);
done:
    return st;
}

static double every_third(const double p[3])
{
    return fmod(numbered(p), 3) == 1 ? numbered(p) : 0;
}

static double thirds_gathered(const double p[3])
{
    return 3 * p[0] + 1;
}

static vxk_status compact(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image, *values = NULL;
    int64_t count;
    VXKI_TRY(vxki_trial_image(t, SHUFFLED, VXK_F32, every_third, &image));
    VXKI_TRY(vxk_compact(t->ctx, image, image, &values, NULL, &count));
    const int64_t expected = (SHUFFLED.size[0] * SHUFFLED.size[1] + 1) / 3;
    vxki_trial_note(t, (double)count, (double)expected);
    if (values)
        st = vxki_trial_compare(t, values, thirds_gathered);
done:
    vxk_image_release(values);
    return st;
}

static double slope(const double p[3])
{
    return 7 * p[0] - 3 * p[1] + p[2];
}

/* A window that lies wholly on a slope has its middle voxel as its median. */
static double slope_inside(const double p[3])
{
    return vxki_trial_is_inside(p, 1) ? slope(p) : NAN;
}

static vxk_status median(vxki_trial *t)
{
    vxk_status st;
    vxk_image *image;
    const vxk_window_opts opts = {.struct_size = sizeof opts, .size = {3, 3, 3}};
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, slope, &image));
    VXKI_TRY(vxk_median_filter(t->ctx, image, image, &opts));
    st = vxki_trial_compare(t, image, slope_inside);
done:
    return st;
}

const vxki_check vxki_sort_checks[] = {{.name = "sort", .run = sort, .tolerance = 0},
                                       {.name = "compact", .run = compact, .tolerance = 0},
                                       {.name = "median", .run = median, .tolerance = 0},
                                       {0}};

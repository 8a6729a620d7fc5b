/* Known answers for the steps from raw counts, and the search for the axis. */
#include "trial.h"

enum {
    VIEWS = 45
};

static const vxk_image_desc STACK = {.size = {67, 3, VIEWS}};
static const double AXIS = 30.3, BEAM = 1000;

/* A blob that circles the axis in half a turn. */
static double blob(const double p[3])
{
    const double distance = p[0] - AXIS - 9 * cos(VXKI_PI * p[2] / VIEWS + 1);
    return exp(-distance * distance / 50);
}

static double slope(const double p[3])
{
    return 0.01 * p[0] + 0.002 * p[2];
}

static double flawed_counts(const double p[3])
{
    const bool is_zinger = p[0] == 40 && p[2] == 7, is_dead = p[0] == 20;
    return is_dead ? 0 : (is_zinger ? 9 : 1) * BEAM * exp(-slope(p));
}

static vxk_status counts(vxki_trial *t)
{
    vxk_status st;
    vxk_image *stack;
    const vxk_flat_field_opts opts = {.struct_size = sizeof opts, .flat_value = BEAM};
    VXKI_TRY(vxki_trial_image(t, STACK, VXK_F32, flawed_counts, &stack));
    VXKI_TRY(vxk_flat_field(t->ctx, stack, stack, &opts));
    VXKI_TRY(vxk_repair_pixels(t->ctx, stack, stack, NULL, NULL));
    st = vxki_trial_compare(t, stack, slope);
done:
    return st;
}

static double shuffled_views(const double p[3])
{
    return fmod(7 * p[2], VIEWS);
}

static double striped_views(const double p[3])
{
    return shuffled_views(p) + (p[0] == 20 ? 5 : 0);
}

static vxk_status rings(vxki_trial *t)
{
    vxk_status st;
    vxk_image *stack;
    VXKI_TRY(vxki_trial_image(t, STACK, VXK_F32, striped_views, &stack));
    VXKI_TRY(vxk_remove_rings(t->ctx, stack, stack, NULL));
    st = vxki_trial_compare(t, stack, shuffled_views);
done:
    return st;
}

static vxk_status axis(vxki_trial *t)
{
    vxk_status st;
    vxk_image *stack;
    vxk_axis found;
    double degrees[VIEWS];
    for (int i = 0; i < VIEWS; i++)
        degrees[i] = 180.0 * i / VIEWS;
    VXKI_TRY(vxki_trial_image(t, STACK, VXK_F32, blob, &stack));
    VXKI_TRY(vxk_find_axis(t->ctx, stack, degrees, NULL, &found));
    vxki_trial_note(t, found.column, AXIS);
done:
    return st;
}

const vxki_check vxki_rawct_checks[] = {{.name = "counts", .run = counts, .tolerance = 1e-5},
                                        {.name = "rings", .run = rings, .tolerance = 0},
                                        {.name = "axis", .run = axis, .tolerance = 0.02},
                                        {0}};

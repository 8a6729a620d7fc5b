/* Known answers for the fusion: views of one slope give that slope, however they are weighted. */
#include "trial.h"

static const double ANGLE = 0.6;

static double slope(const double p[3])
{
    return 0.03 * p[0] - 0.02 * p[1] + 0.05 * p[2];
}

static vxk_transform turn(double angle)
{
    const int64_t *size = VXKI_TRIAL_VOLUME.size;
    const double middle[3] = {(double)size[0] / 2, (double)size[1] / 2, (double)size[2] / 2};
    return vxk_transform_rigid((double[]){0, angle, 0}, middle, (double[3]){0});
}

static double turned_slope(const double p[3])
{
    const vxk_transform back = turn(-ANGLE);
    double fused[3];
    vxk_transform_point(&back, p, fused);
    return slope(fused);
}

/* Near its faces a view repeats its edge, which is no slope. */
static double slope_away_from_faces(const double p[3])
{
    const double face_depth = 3;
    const vxk_transform turned = turn(ANGLE);
    double second[3];
    vxk_transform_point(&turned, p, second);
    const bool is_at_face =
        vxki_trial_is_inside(second, -face_depth) && !vxki_trial_is_inside(second, face_depth);
    return vxki_trial_is_inside(p, face_depth) && !is_at_face ? slope(p) : NAN;
}

static vxk_status fuse_at(vxki_trial *t, double spacing)
{
    vxk_status st;
    vxk_image *first, *second, *fused;
    vxk_fusion *fusion = NULL;
    const vxk_transform turned = turn(ANGLE);
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, slope, &first));
    VXKI_TRY(vxki_trial_image(t, VXKI_TRIAL_VOLUME, VXK_F32, turned_slope, &second));
    const vxk_fusion_view views[] = {
        {.struct_size = sizeof *views, .image = first},
        {.struct_size = sizeof *views, .image = second, .transform = &turned}};
    const vxk_fusion_opts opts = {.struct_size = sizeof opts,
                                  .grid = &VXKI_TRIAL_VOLUME,
                                  .spacing = {spacing, spacing, spacing},
                                  .blend_width = 6};
    VXKI_TRY(vxk_fusion_create(views, VXKI_COUNT(views), &opts, &fusion));
    VXKI_TRY(vxki_trial_image(t, vxk_fusion_describe(fusion), VXK_F32, NULL, &fused));
    const vxk_sink sink = {.struct_size = sizeof sink, .image = fused};
    VXKI_TRY(vxk_fuse(t->ctx, &sink, fusion, NULL, NULL, NULL));
    st = vxki_trial_compare(t, fused, slope_away_from_faces);
done:
    vxk_fusion_release(fusion);
    return st;
}

static vxk_status views(vxki_trial *t)
{
    return fuse_at(t, 1);
}

static vxk_status binned_views(vxki_trial *t)
{
    return fuse_at(t, 2);
}

const vxki_check vxki_fusion_checks[] = {
    {.name = "views", .run = views, .tolerance = 1e-5},
    {.name = "binned views", .run = binned_views, .tolerance = 1e-5},
    {0}};

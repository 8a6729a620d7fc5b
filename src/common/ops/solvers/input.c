#include "input.h"

/* Of the detector's width: an axis further from its middle was put there on purpose. */
static const double DISPLACED_SHARE = 0.05;

vxk_status vxki_check_solver_images(const char *caller, const vxk_context *ctx,
                                    const vxk_image *dst, const vxk_image *src,
                                    const vxk_image *start, const vxk_scan *scan, vxki_cone *cone)
{
    vxk_status st;
    VXKI_TRY(vxki_check_image(caller, ctx, "dst", dst));
    VXKI_TRY(vxki_check_image(caller, ctx, "src", src));
    VXKI_TRY(vxki_check_type(caller, "dst", dst, VXK_F32));
    if (start) {
        VXKI_TRY(vxki_check_image(caller, ctx, "start", start));
        VXKI_TRY(vxki_check_same_size(caller, "start", start, "dst", dst));
    }
    const vxk_image_desc volume = vxk_image_describe(dst), stack = vxk_image_describe(src);
    st = vxki_cone_init(caller, cone, scan, &volume, &stack, NULL);
done:
    return st;
}

/* A start with no geometry of its own, such as a bare array, is meant for the volume's grid. */
static void warn_of_start(const vxk_image *start, const vxk_image *volume)
{
    const vxk_transform own = vxk_geometry_to_transform(&start->geometry);
    const vxk_transform wanted = vxk_geometry_to_transform(&volume->geometry);
    const vxk_transform none = vxk_transform_identity();
    const double *spacing = volume->geometry.spacing;
    bool is_placed = false, differs = false;
    for (int r = 0; r < 3; r++) {
        double shift = 0; /* At most, of any voxel. */
        for (int c = 0; c < 4; c++) {
            is_placed = is_placed || own.m[r][c] != none.m[r][c];
            const double steps = c < 3 ? (double)(vxki_size(volume)[c] - 1) : 1;
            shift += fabs(own.m[r][c] - wanted.m[r][c]) * steps;
        }
        differs = differs || shift > fmin(spacing[0], fmin(spacing[1], spacing[2])) / 2;
    }
    if (is_placed && differs)
        vxk_log(VXK_LOG_WARNINGS, "the start volume lies on another grid than the output, but is "
                                  "taken voxel by voxel; resample it first");
}

void vxki_judge_solver_input(const vxki_cone *cone, const vxk_image *dst, const vxk_image *src,
                             const vxk_image *start, const vxki_probe *probe)
{
    if (start)
        warn_of_start(start, dst);
    const vxk_image_desc stack = vxk_image_describe(src);
    const bool displaced = fabs(vxki_axis_place(cone) - 0.5) > DISPLACED_SHARE;
    if (!vxki_warn_of_geometry(cone, &stack, VXKI_USE_SART) &&
        !vxki_warn_of_integrals(cone, probe, displaced))
        vxki_warn_of_small_volume(cone, probe);
}

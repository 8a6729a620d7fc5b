/* Registers a generated ultrasound sweep to its MR, whose header is off by a known shift. */
#include <math.h>
#include <stdio.h>
#include <voxkern/voxkern.h>

int main(void)
{
    const double shift[3] = {8, -5, 3};
    vxk_context *ctx = NULL;
    vxk_image *ultrasound = NULL, *mr = NULL, *moved = NULL;
    vxk_register_result result = {.struct_size = sizeof result};

    /* VXK_BACKEND and VXK_DEVICE choose the device. */
    vxk_status st = vxk_context_create(NULL, &ctx);
    if (st == VXK_OK)
        st = vxk_registration_phantom(64, 1, &ultrasound, &mr);
    if (st == VXK_OK) {
        /* A view shares the pixels, and has a geometry of its own. */
        vxk_geometry geometry = vxk_image_describe(mr).geometry;
        for (int a = 0; a < 3; a++)
            geometry.origin[a] += shift[a];
        st = vxk_image_view(mr, &geometry, &moved);
    }
    if (st == VXK_OK)
        st = vxk_register(ctx, ultrasound, moved, NULL, &result);

    double error = INFINITY;
    if (st == VXK_OK) {
        double point[3] = {0, 0, 0};
        vxk_transform_point(&result.transform, point, point);
        error = hypot(point[0] - shift[0], hypot(point[1] - shift[1], point[2] - shift[2]));
        printf("found a shift of (%.2f, %.2f, %.2f) mm, %.2f mm from the truth; %s\n", point[0],
               point[1], point[2], error,
               result.verdict == VXK_VERDICT_TRUSTED ? "trusted" : "doubtful");
    } else {
        fprintf(stderr, "%s\n", vxk_last_error());
    }

    vxk_image_release(moved);
    vxk_image_release(mr);
    vxk_image_release(ultrasound);
    vxk_context_release(ctx);
    return error < 1 ? 0 : 1;
}

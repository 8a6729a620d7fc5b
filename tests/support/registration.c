#include "registration.h"

phantom_pair phantom_pair_open(int backend)
{
    phantom_pair p = {.ctx = test_open(backend)};
    assert_ok(vxk_registration_phantom(PHANTOM_SIZE, 1, &p.ultrasound, &p.mr));
    return p;
}

void phantom_pair_close(phantom_pair *p)
{
    vxk_image_release(p->ultrasound);
    vxk_image_release(p->mr);
    vxk_context_release(p->ctx);
}

vxk_image *test_moved(const vxk_image *image, const vxk_transform *motion)
{
    vxk_image *view;
    vxk_geometry geometry = vxk_image_describe(image).geometry;
    const vxk_transform to_world = vxk_geometry_to_transform(&geometry);
    const vxk_transform both = vxk_transform_compose(motion, &to_world);
    assert_ok(vxk_geometry_from_transform(&both, &geometry));
    assert_ok(vxk_image_view(image, &geometry, &view));
    return view;
}

double test_transform_distance(const vxk_transform *a, const vxk_transform *b, double reach)
{
    double worst = 0;
    for (int corner = 0; corner < 8; corner++) {
        double p[3], q[3];
        for (int i = 0; i < 3; i++)
            p[i] = corner >> i & 1 ? reach : -reach;
        vxk_transform_point(a, p, q);
        vxk_transform_point(b, p, p);
        worst = fmax(worst, hypot(p[0] - q[0], hypot(p[1] - q[1], p[2] - q[2])));
    }
    return worst;
}

vxk_register_result test_register(vxk_context *ctx, const vxk_image *fixed, const vxk_image *moving,
                                  vxk_register_opts o)
{
    vxk_register_result result = {.struct_size = sizeof result};
    o.struct_size = sizeof o;
    assert_ok(vxk_register(ctx, fixed, moving, &o, &result));
    return result;
}

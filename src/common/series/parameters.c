#include "parameters.h"

#include "common/base.h"

#include <math.h>

enum {
    POLAR_STEPS = 12 /* Newton's method doubles the digits with each, once it is near. */
};

/* The rotation nearest to the linear part, by averaging that with its inverse transpose. */
static vxk_status nearest_rotation(const vxk_transform *transform, vxk_transform *rotation)
{
    vxk_status st = VXK_OK;
    *rotation = *transform;
    for (int step = 0; step < POLAR_STEPS; step++) {
        vxk_transform inverse;
        VXKI_TRY(vxk_transform_invert(rotation, &inverse));
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++)
                rotation->m[r][c] = (rotation->m[r][c] + inverse.m[c][r]) / 2;
    }
done:
    return st;
}

/* The matrix of the products of a quaternion's (w, x, y, z) is linear in the rotation. Its row with
 * the largest diagonal is a multiple of the quaternion that is well defined even at a half turn. */
static void rotation_vector(const vxk_transform *rotation, double degrees[3])
{
    const double(*m)[4] = rotation->m;
    const double trace = m[0][0] + m[1][1] + m[2][2];
    double products[4][4] = {{1 + trace}};
    int largest = 0;
    for (int a = 0; a < 3; a++) {
        const int next = (a + 1) % 3, last = (a + 2) % 3;
        products[0][a + 1] = products[a + 1][0] = m[last][next] - m[next][last];
        for (int b = 0; b < 3; b++)
            products[a + 1][b + 1] = m[a][b] + m[b][a] + (a == b ? 1 - trace : 0);
        if (products[a + 1][a + 1] > products[largest][largest])
            largest = a + 1;
    }
    const double *q = products[largest];
    const double sine = hypot(q[1], hypot(q[2], q[3]));
    const double angle = copysign(2 * atan2(sine, fabs(q[0])) * 180 / VXKI_PI, q[0]);
    for (int a = 0; a < 3; a++)
        degrees[a] = sine > 0 ? angle * q[a + 1] / sine : 0;
}

static void middle_index(const vxk_image_desc *grid, double middle[3])
{
    for (int a = 0; a < 3; a++)
        middle[a] = (double)(grid->size[a] - 1) / 2;
}

/* Over the voxels of `grid`. The indices along an axis of n have a variance of (n^2 - 1) / 12. */
static double rms_distance(const vxk_image_desc *grid, const vxk_transform *a,
                           const vxk_transform *b)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    const vxk_transform p = vxk_transform_compose(a, &to_world);
    const vxk_transform q = vxk_transform_compose(b, &to_world);
    double middle[3], square = 0;
    middle_index(grid, middle);
    for (int r = 0; r < 3; r++) {
        double at_middle = p.m[r][3] - q.m[r][3];
        for (int axis = 0; axis < 3; axis++) {
            const double slope = p.m[r][axis] - q.m[r][axis], n = (double)grid->size[axis];
            at_middle += slope * middle[axis];
            square += slope * slope * (n * n - 1) / 12;
        }
        square += at_middle * at_middle;
    }
    return sqrt(square);
}

vxk_status vxki_describe_motion(const vxk_image_desc *reference, const vxk_transform *previous,
                                vxk_frame_motion *motion)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&reference->geometry);
    const vxk_transform identity = vxk_transform_identity();
    double middle[3], moved[3];
    middle_index(reference, middle);
    vxk_transform_point(&to_world, middle, middle);
    vxk_transform_point(&motion->transform, middle, moved);
    for (int a = 0; a < 3; a++)
        motion->shift[a] = moved[a] - middle[a];
    motion->displacement = rms_distance(reference, &motion->transform, &identity);
    motion->step = rms_distance(reference, &motion->transform, previous);

    vxk_transform rotation;
    const vxk_status st = nearest_rotation(&motion->transform, &rotation);
    if (st == VXK_OK)
        rotation_vector(&rotation, motion->rotation);
    return st;
}

#include "motion.h"

#include "common/linear.h"

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

vxki_body vxki_body_of(const vxki_metric_input *input)
{
    vxki_body body = {.rank = vxki_metric_input_rank(input)};
    memcpy(body.centre, input->centre, sizeof body.centre);
    for (int a = 0; a < 3; a++) {
        double *axis = body.axes[a];
        for (int r = 0; r < 3; r++)
            axis[r] = input->image->geometry.direction[r][a];
        for (int b = 0; b < a; b++) {
            const double along = dot(axis, body.axes[b]);
            for (int r = 0; r < 3; r++)
                axis[r] -= along * body.axes[b][r];
        }
        const double length = sqrt(dot(axis, axis));
        for (int r = 0; r < 3; r++)
            axis[r] /= length;
        body.variance[a] = a < body.rank ? input->variance[a] : 0;
    }
    for (int a = 0; a < 3; a++)
        body.lever[a] = sqrt(body.variance[(a + 1) % 3] + body.variance[(a + 2) % 3]);
    return body;
}

double vxki_body_size(const vxki_body *body)
{
    const double *v = body->variance;
    return sqrt(12 * (body->rank == 2 ? sqrt(v[0] * v[1]) : cbrt(v[0] * v[1] * v[2])));
}

double vxki_body_radius(const vxki_body *body)
{
    return sqrt(body->variance[0] + body->variance[1] + body->variance[2]);
}

double vxki_pose_distance(const vxki_body *body, const vxk_transform *a, const vxk_transform *b)
{
    double square = 0;
    for (int r = 0; r < 3; r++) {
        double row[4];
        for (int c = 0; c < 4; c++)
            row[c] = a->m[r][c] - b->m[r][c];
        const double at_centre = dot(row, body->centre) + row[3];
        square += at_centre * at_centre;
        for (int axis = 0; axis < 3; axis++)
            square +=
                body->variance[axis] * dot(row, body->axes[axis]) * dot(row, body->axes[axis]);
    }
    return sqrt(square);
}

int vxki_param_count(const vxki_body *body, vxk_model model)
{
    const int rigid = body->rank == 2 ? 3 : 6;
    return model == VXK_MODEL_AFFINE ? body->rank * (body->rank + 1)
                                     : rigid + (model == VXK_MODEL_SIMILARITY);
}

static void to_world(const vxki_body *body, const double local[3], double world[3])
{
#pragma GCC unroll 3
    for (int r = 0; r < 3; r++)
        world[r] =
            local[0] * body->axes[0][r] + local[1] * body->axes[1][r] + local[2] * body->axes[2][r];
}

vxk_transform vxki_pose_turned(const vxki_body *body, const vxk_transform *pose,
                               const double turn[3], const double shift[3])
{
    double rotation[3], translation[3];
    to_world(body, turn, rotation);
    to_world(body, shift, translation);
    const vxk_transform motion = vxki_rigid(rotation, body->centre, translation);
    return vxki_compose(pose, &motion);
}

/* `pose`, after adding `strain` (along the body's axes) times each point's offset from the centre.
 */
static vxk_transform pose_strained(const vxki_body *body, const vxk_transform *pose,
                                   double strain[3][3])
{
    vxk_transform motion = vxk_transform_identity();
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            for (int r = 0; r < 3; r++) {
                const double gain = strain[a][b] * body->axes[a][r];
                for (int c = 0; c < 3; c++)
                    motion.m[r][c] += gain * body->axes[b][c];
                motion.m[r][3] -= gain * dot(body->axes[b], body->centre);
            }
    return vxki_compose(pose, &motion);
}

vxk_transform vxki_pose_moved(const vxki_body *body, vxk_model model, const vxk_transform *pose,
                              const double *params)
{
    const double *v = body->variance;
    double shift[3] = {0}, turn[3] = {0}, strain[3][3] = {{0}};
    for (int a = 0; a < body->rank; a++)
        shift[a] = *params++;
    if (model != VXK_MODEL_AFFINE)
        for (int a = body->rank == 2 ? 2 : 0; a < 3; a++)
            turn[a] = *params++ / body->lever[a];
    const vxk_transform rigid = vxki_pose_turned(body, pose, turn, shift);
    if (model == VXK_MODEL_RIGID)
        return rigid;

    for (int a = 0; a < body->rank; a++)
        for (int b = 0; b < body->rank; b++)
            strain[a][b] = model == VXK_MODEL_AFFINE ? params[a * body->rank + b] / sqrt(v[b])
                           : a == b                  ? expm1(*params / vxki_body_radius(body))
                                                     : 0;
    return pose_strained(body, &rigid, strain);
}

size_t vxki_pose_symmetries(const vxki_body *body, const vxk_transform *pose,
                            vxk_transform poses[VXKI_MOST_SYMMETRIES])
{
    static const int orders[6][3] = {{0, 1, 2}, {1, 0, 2}, /* Only these two keep to a plane. */
                                     {0, 2, 1}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const int order_count = body->rank == 2 ? 2 : 6, flip_count = 1 << body->rank;
    size_t count = 0;
    for (int symmetry = 1; symmetry < order_count * flip_count; symmetry++) {
        const int *order = orders[symmetry / flip_count], flips = symmetry % flip_count;
        double strain[3][3] = {{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}};
        for (int a = 0; a < 3; a++)
            strain[a][order[a]] += flips >> a & 1 ? -1 : 1;
        poses[count++] = pose_strained(body, pose, strain);
    }
    return count;
}

bool vxki_poses_differ_by_mirror(const vxk_transform *a, const vxk_transform *b)
{
    return vxki_determinant(a) * vxki_determinant(b) < 0;
}

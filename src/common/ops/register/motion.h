/* Small motions of an image's data, in parameters that each move it by 1 mm (RMS) a unit. That
 * makes steps, tolerances and distances alike for every parameter and every size of image. */
#ifndef VXKI_MOTION_H
#define VXKI_MOTION_H

#include "common/ops/metric/input.h"

#include <voxkern/registration.h>

enum {
    VXKI_MOST_PARAMS = 12,
    VXKI_MOST_SYMMETRIES = 47 /* Of a cube, mirrors included, less the identity. */
};

/* Where the data is. The axes are orthonormal; in 2-D the last is the plane's normal. */
typedef struct vxki_body {
    int rank;
    double centre[3], axes[3][3], variance[3];
    double lever[3]; /* The RMS distance of the data from each axis. */
} vxki_body;

vxki_body vxki_body_of(const vxki_metric_input *input);

/* The side of a cube (or square) with the same spread. */
double vxki_body_size(const vxki_body *body);

/* The RMS distance of its points from its centre. */
double vxki_body_radius(const vxki_body *body);

/* The RMS distance between where two poses put it. */
double vxki_pose_distance(const vxki_body *body, const vxk_transform *a, const vxk_transform *b);

int vxki_param_count(const vxki_body *body, vxk_model model);

/* `pose`, after the body has first been moved by `params`. */
vxk_transform vxki_pose_moved(const vxki_body *body, vxk_model model, const vxk_transform *pose,
                              const double *params);

/* The same for a turn (radians) and a shift (mm), given along the body's axes. */
vxk_transform vxki_pose_turned(const vxki_body *body, const vxk_transform *pose,
                               const double turn[3], const double shift[3]);

/* `pose`, after each way to exchange and flip the body's axes. Returns how many there are. */
size_t vxki_pose_symmetries(const vxki_body *body, const vxk_transform *pose,
                            vxk_transform poses[VXKI_MOST_SYMMETRIES]);

bool vxki_poses_differ_by_mirror(const vxk_transform *a, const vxk_transform *b);

#endif

/* A made-up scan of balls, from their exact chords. */
#ifndef VOXKERN_TEST_RAWCT_SCENE_H
#define VOXKERN_TEST_RAWCT_SCENE_H

#include "support/harness.h"

static const vxk_ellipsoid BALLS[] = {
    {.density = 0.02, .centre = {1, 0, -1}, .radii = {22, 60, 22}},
    {.density = 0.04, .centre = {9, 1, 5}, .radii = {6, 40, 6}},
    {.density = -0.01, .centre = {-8, -2, 10}, .radii = {5, 5, 5}},
    {.density = 0.06, .centre = {2, 0, -13}, .radii = {4, 30, 4}}};

enum {
    BALL_COUNT = sizeof BALLS / sizeof *BALLS
};

typedef struct scene {
    int64_t size[3];
    double arc, axis;
    vxk_scan_view first;
} scene;

static inline double scene_angle(const scene *s, int64_t view)
{
    return s->first.gantry_angle + s->arc * (double)view / (double)s->size[2];
}

/* The line integrals, with pixels of 1 mm. */
static inline vxk_image *scene_views(const scene *s)
{
    vxk_scan *scan = NULL;
    const vxk_image_desc desc = {.type = VXK_F32,
                                 .size = {s->size[0], s->size[1], s->size[2]},
                                 .geometry.origin = {-s->axis, (double)(1 - s->size[1]) / 2}};
    vxk_image *views = test_image(NULL, desc, NULL);
    assert_ok(vxk_scan_create_orbit(&s->first, s->size[2], s->arc, NULL, &scan));
    assert_ok(vxk_phantom_project(views, BALLS, BALL_COUNT, scan));
    vxk_scan_release(scan);
    return views;
}

#endif

/* Sets of views for the fusion's tests. */
#ifndef VOXKERN_TEST_FUSION_SCENE_H
#define VOXKERN_TEST_FUSION_SCENE_H

#include "support/harness.h"

enum {
    MOST_VIEWS = 20
};

typedef struct scene {
    size_t count;
    vxk_fusion_view views[MOST_VIEWS];
    vxk_image *images[MOST_VIEWS];
    vxk_transform transforms[MOST_VIEWS];
} scene;

/* Takes over the image. */
static inline vxk_fusion_view *add_view(scene *s, vxk_image *image, vxk_transform transform)
{
    const size_t v = s->count++;
    s->images[v] = image;
    s->transforms[v] = transform;
    s->views[v] = (vxk_fusion_view){
        .struct_size = sizeof s->views[v], .image = image, .transform = &s->transforms[v]};
    return &s->views[v];
}

/* For a view whose origin should lie at (x, y, z). */
static inline vxk_transform placed_at(double x, double y, double z)
{
    return (vxk_transform){{{1, 0, 0, -x}, {0, 1, 0, -y}, {0, 0, 1, -z}}};
}

/* Noise in views that are turned about y, with one at 90 degrees, and a little about the rest. */
static inline void add_turned_views(scene *s, vxk_type type, size_t count)
{
    const vxk_image_desc desc = {
        .type = (int32_t)type, .size = {53, 47, 23}, .geometry.spacing = {0.5, 0.5, 1.25}};
    for (size_t v = 0; v < count; v++) {
        const double k = (double)v, rotation[3] = {0.031 * k, 0.7854 * k, -0.017 * k};
        const double centre[3] = {13, 12, 14}, shift[3] = {0.37 * k, -0.61 * k, 0.29 * k};
        add_view(s, test_noise_as(NULL, desc, v + 1), vxk_transform_rigid(rotation, centre, shift));
    }
}

static inline void release_scene(scene *s)
{
    for (size_t v = 0; v < s->count; v++)
        vxk_image_release(s->images[v]);
    s->count = 0;
}

static inline vxk_fusion *create_fusion(const scene *s, vxk_fusion_opts opts)
{
    vxk_fusion *fusion = NULL;
    opts.struct_size = sizeof opts;
    assert_ok(vxk_fusion_create(s->views, s->count, &opts, &fusion));
    return fusion;
}

static inline vxk_image *fuse_to_image(vxk_context *ctx, vxk_fusion *fusion,
                                       const vxk_block_opts *blocks)
{
    vxk_image *fused = test_image(NULL, vxk_fusion_describe(fusion), NULL);
    const vxk_sink sink = {.struct_size = sizeof sink, .image = fused};
    assert_ok(vxk_fuse(ctx, &sink, fusion, NULL, blocks, NULL));
    return fused;
}

static inline vxk_image *fuse_scene(vxk_context *ctx, const scene *s, vxk_fusion_opts opts)
{
    vxk_fusion *fusion = create_fusion(s, opts);
    vxk_image *fused = fuse_to_image(ctx, fusion, NULL);
    vxk_fusion_release(fusion);
    return fused;
}

/* The warnings since watch_warnings(), joined. */
static char warnings[2048];

static inline void note_warning(void *user, vxk_log_topic topic, const char *line)
{
    (void)user, (void)topic;
    snprintf(warnings + strlen(warnings), sizeof warnings - strlen(warnings), "%s\n", line);
}

static inline void watch_warnings(void)
{
    warnings[0] = 0;
    vxk_set_log_handler(VXK_LOG_WARNINGS, note_warning, NULL);
}

#endif

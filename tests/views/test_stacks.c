/* View alignment from pixels, against the transforms that made them. */
#include "clouds.h"

enum {
    STEP = 3, /* Pixels between slices. */
    SLICES = SIZE / STEP,
    VOXELS = SIZE * SIZE * SLICES
};
static const double PIXEL = 4e-4, COUNTS = 500;

static cloud beads, seen;
static double light[SLICES][SIZE][SIZE];
static uint64_t state;

/* The tests may share a process. */
static void start_afresh(void)
{
    state = 7;
    beads.count = 0;
}

static void add_spot(const double at[3], double sigma, double counts)
{
    double profiles[3][SIZE];
    for (int a = 0; a < 3; a++)
        for (int i = 0; i < SIZE; i++) {
            const double sigmas =
                a == 2 ? (STEP * i - at[a]) / hypot(sigma, 3.5) : (i - at[a]) / sigma;
            profiles[a][i] = fabs(sigmas) < 4 ? exp(-sigmas * sigmas / 2) : 0;
        }
    for (int z = 0; z < SLICES; z++)
        for (int y = 0; y < SIZE; y++)
            for (int x = 0; x < SIZE && profiles[2][z] * profiles[1][y] > 0; x++)
                light[z][y][x] += counts * profiles[2][z] * profiles[1][y] * profiles[0][x];
}

/* A lumpy specimen that outshines the beads 40 times, and the camera's hot pixels, some in twos. */
static void add_distractions(void)
{
    uint64_t camera = 1;
    for (int lump = 0; lump < 60; lump++) {
        double at[3];
        for (int a = 0; a < 3; a++)
            at[a] = SIZE * (0.35 + 0.3 * test_uniform(&state));
        add_spot(at, 3, 10 * COUNTS);
    }
    for (int hot = 0; hot < 40; hot++) {
        const int x = (int)((SIZE - 1) * test_uniform(&camera)),
                  y = (int)(SIZE * test_uniform(&camera));
        for (int z = 0; z < SLICES; z++) {
            light[z][y][x] += 4 * COUNTS;
            light[z][y][x + 1] += hot % 2 * 3 * COUNTS;
        }
    }
}

static vxk_image *render(const vxk_transform *pose, double sigma, bool distracts)
{
    double *values = (double *)light;
    memset(light, 0, sizeof light);
    see_beads(&seen, &beads, pose, 0, &state);
    for (size_t i = 0; i < seen.count; i++)
        add_spot(seen.points[i], sigma, COUNTS);
    if (distracts)
        add_distractions();
    for (size_t i = 0; i < VOXELS; i++) { /* Noise with Poisson's variance. */
        const double noise = sqrt(6) * (test_uniform(&state) - test_uniform(&state));
        values[i] = round(100 + values[i] + sqrt(100 + values[i]) * noise);
    }
    const vxk_image_desc desc = {.type = distracts ? VXK_F32 : VXK_U16,
                                 .size = {SIZE, SIZE, SLICES},
                                 .geometry.spacing = {PIXEL, PIXEL, STEP * PIXEL}};
    return test_image(NULL, desc, values);
}

/* Returns the second view, with its transform in pixels. */
static vxk_aligned_view align(vxk_context *ctx, vxk_image *const images[2],
                              const vxk_align_views_opts *opts)
{
    vxk_source sources[2];
    vxk_bead_view views[2];
    vxk_view_alignment *alignment;
    vxk_aligned_view view = {.struct_size = sizeof view};
    for (int v = 0; v < 2; v++) {
        sources[v] = (vxk_source){.struct_size = sizeof *sources, .image = images[v]};
        views[v] = (vxk_bead_view){.struct_size = sizeof *views, .source = &sources[v]};
    }
    assert_ok(vxk_align_views(ctx, views, 2, opts, &alignment));
    assert_ok(vxk_view_alignment_view(alignment, 1, &view));
    vxk_view_alignment_release(alignment);
    for (int r = 0; r < 3; r++)
        view.transform.m[r][3] /= PIXEL;
    return view;
}

START_TEST(beads_are_found_beside_a_specimen_and_in_blocks)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform identity = vxk_transform_identity(), pose = pose_at(75, 1.02);
    scatter_beads(&beads, 200, SIZE, SIZE, &state);
    vxk_image *images[2] = {render(&identity, 1.3, true), render(&pose, 1.3, true)};
    const vxk_aligned_view whole = align(ctx, images, NULL);
    ck_assert_uint_eq(whole.doubts, 0);
    ck_assert_double_lt(pose_error(&whole.transform, &pose, &beads), 0.2); /* The manual's claim. */
    ck_assert(whole.beads > (int)seen.count / 2 && whole.beads < (int)seen.count);

    const vxk_block_opts blocks = {.struct_size = sizeof blocks,
                                   .core_size = {SIZE, SIZE / 2, SLICES}};
    const vxk_align_views_opts opts = {.struct_size = sizeof opts, .blocks = &blocks};
    test_assert_transform(align(ctx, images, &opts).transform, whole.transform, 0);
    vxk_image_release(images[0]);
    vxk_image_release(images[1]);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(wide_beads_get_a_wider_filter)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform identity = vxk_transform_identity(), pose = pose_at(120, 1);
    scatter_beads(&beads, 100, SIZE, SIZE, &state);
    vxk_image *images[2] = {render(&identity, 2.6, false), render(&pose, 2.6, false)};
    vxk_align_views_opts opts = {.struct_size = sizeof opts, .model = VXK_VIEW_MODEL_RIGID};
    const vxk_aligned_view chosen = align(ctx, images, &opts);
    memcpy(opts.sigma, (double[]){1.5, 1.5, 1.25}, sizeof opts.sigma); /* The first try's. */
    ck_assert(chosen.doubts == 0 && chosen.uncertainty != align(ctx, images, &opts).uncertainty);
    ck_assert_double_lt(pose_error(&chosen.transform, &pose, &beads), 0.5);
    vxk_image_release(images[0]);
    vxk_image_release(images[1]);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(stacks_without_beads_are_not_placed)
{
    vxk_context *ctx = test_open(_i);
    const vxk_transform identity = vxk_transform_identity();
    /* The hot pixels are the same in both. */
    vxk_image *images[2] = {render(&identity, 1.3, true), render(&identity, 1.3, true)};
    const vxk_align_views_opts opts = {.struct_size = sizeof opts, .sigma = {1.5, 1.5, 1.25}};
    test_take_warnings();
    const vxk_aligned_view view = align(ctx, images, &opts);
    ck_assert(!view.placed && view.beads < 20);
    assert_warned("view 1 is not placed");
    vxk_image_release(images[0]);
    vxk_image_release(images[1]);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    tcase_add_checked_fixture(tc, start_afresh, NULL);
    test_on_backends(tc, beads_are_found_beside_a_specimen_and_in_blocks);
    test_on_devices(tc, wide_beads_get_a_wider_filter);
    test_on_devices(tc, stacks_without_beads_are_not_placed);
}

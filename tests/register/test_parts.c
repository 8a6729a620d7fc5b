/* The terms of registration's objective, each against what theory says of it. */
#include "common/ops/register/stage.h"
#include "support/registration.h"

static const double ORIGIN[3] = {0, 0, 0};
static const vxki_stage_settings PLAIN = {.name = "test", .samples = 30000, .exponent = 2};

typedef struct fixture {
    vxk_register_opts opts;
    vxki_levels levels[2];
    vxki_pair pair;
    vxki_stage stage;
} fixture;

/* Takes over the images. `f` is zero but for its options. */
static void begin(fixture *f, int backend, vxk_image *images[2], vxki_stage_settings settings,
                  double sigma)
{
    f->pair = (vxki_pair){.ctx = test_open(backend),
                          .opts = &f->opts,
                          .smaller = &f->levels[0],
                          .larger = &f->levels[1],
                          .start = vxk_transform_identity()};
    for (int i = 0; i < 2; i++)
        assert_ok(vxki_metric_input_open(f->pair.ctx, "it", images[i], NULL, VXK_PADDING_NONE, 0,
                                         &f->levels[i].input));
    f->pair.body = vxki_body_of(&f->levels[0].input);
    f->stage = (vxki_stage){.pair = &f->pair, .settings = settings, .sigma = sigma};
    assert_ok(vxki_stage_begin(&f->stage));
    vxk_image_release(images[0]); /* The feature maps are made. */
    vxk_image_release(images[1]);
}

static void end(fixture *f)
{
    vxki_stage_free(&f->stage);
    vxki_levels_free(&f->levels[0]);
    vxki_levels_free(&f->levels[1]);
    vxk_context_release(f->pair.ctx);
}

static double above_chance(const fixture *f, vxk_transform pose)
{
    vxki_candidate candidate = {.pose = pose};
    assert_ok(vxki_objective_score(&f->stage.objective, &candidate, 1));
    return vxki_above_chance(&f->stage, &candidate);
}

static vxk_image *thick_noise(uint64_t seed)
{
    const vxk_image_desc desc = {.type = VXK_F32,
                                 .size = {96, 96, 24},
                                 .geometry = {.origin = {-47.5, -47.5, -46}, .spacing = {1, 1, 4}}};
    return test_noise_as(NULL, desc, seed);
}

/* Uncorrected, gradients that lie in the slices would score 0.1 above chance while the slices are
 * parallel, and 0.05 below it at right angles. */
START_TEST(unrelated_thick_slices_score_at_chance_at_any_angle)
{
    fixture f = {0};
    begin(&f, _i, (vxk_image *[]){thick_noise(1), thick_noise(2)}, PLAIN, 1);
    for (int step = 0; step < 3; step++) {
        const double turn[3] = {step * M_PI / 4, 0, 0};
        /* Four standard errors of 30,000 samples, some of which share voxels. */
        ck_assert_double_eq_tol(above_chance(&f, vxk_transform_rigid(turn, ORIGIN, ORIGIN)), 0,
                                0.012);
    }
    end(&f);
}
END_TEST

static vxk_image *ramp(void)
{
    enum {
        SIDE = 40
    };
    static double values[SIDE * SIDE * SIDE];
    for (int v = 0; v < SIDE * SIDE * SIDE; v++)
        values[v] = pow(v % SIDE + 0.5, 2); /* Its slope grows evenly from 0. */
    return test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {SIDE, SIDE, SIDE}}, values);
}

/* With slopes s uniform in (0, 1) and the softness at s = 1/2, a perfect match keeps the mean of
 * s^2 / (s^2 + 1/4) of its lead, which is 1 - atan(2) / 2. */
START_TEST(faint_gradients_count_for_less)
{
    fixture f = {0};
    vxki_stage_settings settings = PLAIN;
    settings.softness = 0.5;
    settings.within_overlap = true;
    begin(&f, _i, (vxk_image *[]){ramp(), ramp()}, settings, 0.5);
    f.stage.objective.forward.anisotropy = (vxki_anisotropy){0}; /* A ramp is nothing but that. */
    ck_assert_double_eq_tol(above_chance(&f, vxk_transform_identity()), 2.0 / 3 * (1 - atan(2) / 2),
                            0.015); /* The blur flattens the slopes at the faces. */
    end(&f);
}
END_TEST

START_TEST(strain_costs_what_a_normal_prior_says)
{
    fixture f = {.opts.model = VXK_MODEL_AFFINE};
    vxk_image *images[2], *unused;
    assert_ok(vxk_registration_phantom(32, 1, &unused, &images[0]));
    vxk_image_release(unused);
    const vxk_transform grown = {{{1.2, 0, 0, 0}, {0, 1.2, 0, 0}, {0, 0, 1.2, 0}}};
    images[1] = test_moved(images[0], &grown);
    begin(&f, _i, images, PLAIN, 2.5);
    const double charged = above_chance(&f, grown);
    f.stage.objective.unstrained = NULL;
    const double strain = (1.2 - 1 / 1.2) / 2;
    ck_assert_double_eq_tol(charged / above_chance(&f, grown), exp(-pow(strain / 0.3, 2) / 2),
                            1e-9);
    end(&f);
}
END_TEST

/* From voxel centres, a shift of a third of a voxel is found about a fifth of a voxel off. */
START_TEST(noise_does_not_pull_a_shift_onto_or_off_the_grid)
{
    enum {
        SIDE = 200
    };
    static double values[SIDE * SIDE];
    vxk_context *ctx = test_open(_i);
    vxk_image *images[2];
    uint64_t seed = 4;
    for (int third = 0; third < 2; third++) {
        for (int i = 0; i < 2; i++) {
            for (int v = 0; v < SIDE * SIDE; v++) {
                const double x = v % SIDE - i * third / 3.0, y = floor((double)v / SIDE);
                const double wave =
                    sin(0.11 * x + 3 * sin(0.05 * y)) + sin(0.13 * y + 2 * sin(0.07 * x));
                values[v] = 10 + tanh(4 * wave) + 0.4 * test_uniform(&seed);
            }
            images[i] = test_image(NULL, (vxk_image_desc){.type = VXK_F32, .size = {SIDE, SIDE, 1}},
                                   values);
        }
        const vxk_register_opts o = {.search_distance = -1, .search_degrees = -1};
        double centre[3] = {SIDE / 2.0, SIDE / 2.0, 0};
        const vxk_register_result result = test_register(ctx, images[0], images[1], o);
        vxk_transform_point(&result.transform, centre, centre);
        ck_assert_double_lt(hypot(centre[0] - SIDE / 2.0 - third / 3.0, centre[1] - SIDE / 2.0),
                            0.08);
        vxk_image_release(images[0]);
        vxk_image_release(images[1]);
    }
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_on_backends(tc, unrelated_thick_slices_score_at_chance_at_any_angle);
    test_on_backends(tc, faint_gradients_count_for_less);
    test_on_devices(tc, strain_costs_what_a_normal_prior_says);
    test_on_backends(tc, noise_does_not_pull_a_shift_onto_or_off_the_grid);
}

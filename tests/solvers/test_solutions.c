/* CGLS and total variation, against the normal equations in double and against exact phantoms. */
#include "reference/conebeam.h"

enum {
    NX = 6,
    NY = 4,
    NZ = 5,
    VOXELS = NX * NY * NZ,
    VIEWS = 9
};

typedef struct problem {
    vxk_context *ctx;
    vxk_scan *scan;
    vxk_image *stack, *weights, *start, *volume;
    /* The weighted sum of squares is f H f - 2 b f + c. */
    double h[VOXELS][VOXELS], b[VOXELS], c, weight_sum;
} problem;

static double dot(const double *x, const double *y)
{
    double sum = 0;
    for (int i = 0; i < VOXELS; i++)
        sum += x[i] * y[i];
    return sum;
}

static void form_normal_equations(problem *p, const double *measured, const double *weights)
{
    const vxk_image_desc volume = vxk_image_describe(p->volume);
    const vxk_image_desc stack = vxk_image_describe(p->stack);
    double *columns[VOXELS];
    for (int j = 0; j < VOXELS; j++) {
        double unit[VOXELS] = {0};
        unit[j] = 1;
        vxk_image *voxel = test_image(NULL, volume, unit);
        columns[j] = ref_forward_project(voxel, &stack, p->scan, VXK_EDGE_PADDED);
        vxk_image_release(voxel);
    }
    for (size_t i = 0; i < test_voxels(p->stack); i++) {
        if (weights[i] == 0)
            continue;
        p->c += weights[i] * measured[i] * measured[i];
        p->weight_sum += weights[i];
        for (int j = 0; j < VOXELS; j++) {
            p->b[j] += columns[j][i] * weights[i] * measured[i];
            for (int k = 0; columns[j][i] != 0 && k < VOXELS; k++)
                p->h[j][k] += columns[j][i] * weights[i] * columns[k][i];
        }
    }
    for (int j = 0; j < VOXELS; j++)
        free(columns[j]);
}

/* Noisy views of an ellipsoid, of which every seventh pixel is NaN and has no weight. */
static problem *make_problem(int backend)
{
    problem *p = test_alloc(1, sizeof *p);
    const vxk_ellipsoid object = {.density = 1, .centre = {1, 0, -1}, .radii = {4, 4, 5}};
    const vxk_image_desc stack = test_centred(13, 9, VIEWS, 2.5);
    vxk_image_desc volume = test_centred(NX, NY, NZ, 2);
    volume.geometry.spacing[1] = 2.5;
    volume.geometry.spacing[2] = 3;
    volume.geometry = vxk_geometry_centred(&volume, 3);
    p->ctx = test_open(backend);
    p->scan = test_orbit((vxk_scan_view){.sid = 90, .sdd = 150, .gantry_angle = 7}, VIEWS, 360);
    vxk_image *exact = test_projected(stack, &object, 1, p->scan);
    double *measured = test_values(exact), *weights = test_values(exact);
    uint64_t seed = 1;
    for (size_t i = 0; i < test_voxels(exact); i++) {
        measured[i] = i % 7 ? measured[i] + test_uniform(&seed) - 0.5 : NAN;
        weights[i] = i % 7 ? 0.5 + 2 * test_uniform(&seed) : 0;
    }
    p->stack = test_image(p->ctx, stack, measured);
    p->weights = test_image(p->ctx, stack, weights);
    p->start = test_noise_as(p->ctx, volume, 2);
    p->volume = test_image(p->ctx, volume, NULL);
    form_normal_equations(p, measured, weights);
    free(measured);
    free(weights);
    vxk_image_release(exact);
    return p;
}

static void release(problem *p)
{
    vxk_image *const images[] = {p->stack, p->weights, p->start, p->volume};
    for (int i = 0; i < 4; i++)
        vxk_image_release(images[i]);
    vxk_scan_release(p->scan);
    vxk_context_release(p->ctx);
    free(p);
}

typedef vxk_status (*solver)(vxk_context *, vxk_image *, const vxk_image *, const vxk_scan *,
                             const vxk_solver_opts *, vxk_solver_state *);

static vxk_status solve(const problem *p, solver run, vxk_solver_opts o, vxk_solver_state *state)
{
    o.struct_size = sizeof o;
    o.weights = o.weights ? o.weights : p->weights;
    *state = (vxk_solver_state){.struct_size = sizeof *state};
    return run(p->ctx, p->volume, p->stack, p->scan, &o, state);
}

static void expect_residual(const problem *p, const double *f, double residual)
{
    double squares = p->c - 2 * dot(p->b, f);
    for (int j = 0; j < VOXELS; j++)
        squares += f[j] * dot(p->h[j], f);
    ck_assert_double_eq_tol(residual / sqrt(squares / p->weight_sum), 1, 1e-3);
}

START_TEST(cgls_takes_the_steps_of_conjugate_gradients)
{
    problem *p = make_problem(_i);
    double *f = test_values(p->start), descent[VOXELS], direction[VOXELS], bent[VOXELS], change = 0;
    for (int j = 0; j < VOXELS; j++)
        descent[j] = direction[j] = p->b[j] - dot(p->h[j], f);
    for (int iteration = 0; iteration < 5; iteration++) {
        for (int j = 0; j < VOXELS; j++)
            bent[j] = dot(p->h[j], direction);
        const double before = dot(descent, descent), length = before / dot(direction, bent);
        for (int j = 0; j < VOXELS; j++) {
            f[j] += length * direction[j];
            descent[j] -= length * bent[j];
        }
        change = length * sqrt(dot(direction, direction) / dot(f, f));
        const double inertia = dot(descent, descent) / before;
        for (int j = 0; j < VOXELS; j++)
            direction[j] = descent[j] + inertia * direction[j];
    }
    vxk_solver_state state;
    assert_ok(solve(p, vxk_cgls, (vxk_solver_opts){.iterations = 5, .start = p->start}, &state));
    test_assert_close(p->volume, f, 1e-4); /* The projectors' rounding, over five steps. */
    expect_residual(p, f, state.residual);
    ck_assert_double_eq_tol(state.change / change, 1, 1e-3);
    ck_assert(state.iterations == 5 && state.fraction == 1 && state.tv_weight == 0);
    free(f);
    release(p);
}
END_TEST

/* The minimiser, by Condat and Vu's method: gradient steps on the squares. */
static void minimise(const problem *p, double lambda, double least, double f[VOXELS])
{
    static const int size[3] = {NX, NY, NZ}, stride[3] = {1, NX, NX * NY};
    const vxk_geometry geometry = vxk_image_describe(p->volume).geometry;
    double largest = 0, dual[VOXELS][3] = {{0}}, push[VOXELS] = {0}, ahead[VOXELS];
    for (int j = 0; j < VOXELS; j++)
        f[j] = 1;
    for (int j = 0; j < VOXELS; j++)
        largest = fmax(largest, dot(p->h[j], f));
    for (int iteration = 0; iteration < 4000; iteration++) {
        for (int j = 0; j < VOXELS; j++)
            push[j] += dot(p->h[j], f) - p->b[j];
        for (int j = 0; j < VOXELS; j++) {
            const double moved = fmax(f[j] - push[j] / largest, least);
            ahead[j] = 2 * moved - f[j];
            f[j] = moved;
            push[j] = 0;
        }
        for (int j = 0; j < VOXELS && lambda > 0; j++) {
            int next[3];
            for (int a = 0; a < 3; a++) {
                next[a] = j / stride[a] % size[a] + 1 < size[a] ? j + stride[a] : j;
                dual[j][a] += largest / 8 * (ahead[next[a]] - ahead[j]) / geometry.spacing[a];
            }
            const double shrink =
                fmax(hypot(dual[j][0], hypot(dual[j][1], dual[j][2])) / lambda, 1);
            for (int a = 0; a < 3; a++) {
                dual[j][a] /= shrink;
                push[next[a]] += dual[j][a] / geometry.spacing[a];
                push[j] -= dual[j][a] / geometry.spacing[a];
            }
        }
    }
}

static int expect_no_rise(void *last, const vxk_solver_state *state)
{
    ck_assert_double_le(state->residual, *(double *)last * (1 + 1e-6));
    *(double *)last = state->residual;
    return 0;
}

START_TEST(each_finds_its_minimum)
{
    static const struct {
        solver run;
        int32_t positivity;
        double lambda, least;
    } cases[] = {{vxk_cgls, VXK_POSITIVITY_DEFAULT, 0, -INFINITY},
                 {vxk_cgls, VXK_POSITIVITY_ON, 0, 0},
                 {vxk_tv, VXK_POSITIVITY_DEFAULT, 6, 0},
                 {vxk_tv, VXK_POSITIVITY_OFF, 6, -INFINITY}};
    problem *p = make_problem(_i);
    for (int i = 0; i < 4; i++) {
        const bool is_tv = cases[i].run == vxk_tv;
        double want[VOXELS], last = INFINITY;
        vxk_solver_state state;
        minimise(p, cases[i].lambda, cases[i].least, want);
        const vxk_solver_opts o = {.iterations = is_tv ? 600 : 80,
                                   .positivity = cases[i].positivity,
                                   .tv_weight = cases[i].lambda / 2,
                                   .tv_strength = is_tv ? 2 : 0,
                                   .progress = is_tv ? NULL : expect_no_rise,
                                   .progress_user = &last};
        assert_ok(solve(p, cases[i].run, o, &state));
        test_assert_close(p->volume, want, 2e-3); /* What the iterations leave, in values of 1. */
        expect_residual(p, want, state.residual);
        ck_assert(state.tv_weight == cases[i].lambda);
    }
    release(p);
}
END_TEST

/* The relative error on a fan beam, with lengths, densities and weights each in some unit. */
static double phantom_error(vxk_context *ctx, solver run, double noise, double length,
                            double density, double weight)
{
    const vxk_ellipsoid parts[] = {
        {.density = density, .radii = {17 * length, 99 * length, 20 * length}},
        {.density = density,
         .centre = {5 * length},
         .radii = {6 * length, 99 * length, 8 * length}}};
    vxk_scan *scan = test_orbit((vxk_scan_view){.sid = 200 * length, .sdd = 300 * length}, 15, 360);
    const vxk_image_desc grid = test_centred(48, 1, 48, length);
    const vxk_image_desc stack = test_centred(60, 1, 15, 1.5 * length);
    vxk_image *truth = test_drawn(grid, parts, 2), *exact = test_projected(stack, parts, 2, scan);
    double *measured = test_values(exact), *want = test_values(truth);
    uint64_t seed = 3;
    for (size_t i = 0; i < test_voxels(exact); i++)
        measured[i] += noise * length * density * (test_uniform(&seed) - 0.5);
    vxk_image *views = test_image(ctx, stack, measured);
    assert_ok(vxk_fill(ctx, exact, weight));
    const vxk_solver_opts o = {.struct_size = sizeof o, .weights = weight != 1 ? exact : NULL};
    assert_ok(run(ctx, truth, views, scan, &o, NULL));
    double *got = test_values(truth), error = 0, norm = 0;
    for (size_t i = 0; i < test_voxels(truth); i++) {
        error += (got[i] - want[i]) * (got[i] - want[i]);
        norm += want[i] * want[i];
    }
    free(got);
    free(want);
    free(measured);
    vxk_image_release(views);
    vxk_image_release(exact);
    vxk_image_release(truth);
    vxk_scan_release(scan);
    return sqrt(error / norm);
}

START_TEST(the_default_weight_follows_noise_and_units)
{
    vxk_context *ctx = test_open(_i);
    for (int noise = 0; noise <= 8; noise += 8) {
        const double error = phantom_error(ctx, vxk_tv, noise, 1, 1, 1);
        ck_assert_double_lt(error, 0.18); /* The phantom's own jagged edge is about 0.1. */
        ck_assert_double_lt(error, 0.7 * phantom_error(ctx, vxk_cgls, noise, 1, 1, 1));
        ck_assert_double_eq_tol(phantom_error(ctx, vxk_tv, noise, 1e-4, 30, 1e5), error, 1e-3);
    }
    vxk_context_release(ctx);
}
END_TEST

static int stop_after_three(void *user, const vxk_solver_state *state)
{
    (void)user;
    return state->iterations == 3;
}

static void count_unmet_rules(void *count, vxk_log_topic topic, const char *line)
{
    (void)topic;
    *(int *)count += strstr(line, "stopping rule") != NULL;
}

START_TEST(they_stop_when_told)
{
    problem *p = make_problem(0);
    const solver run = _i ? vxk_tv : vxk_cgls;
    vxk_solver_state third, state;
    int warnings = 0;
    vxk_set_log_handler(VXK_LOG_WARNINGS, count_unmet_rules, &warnings);
    assert_ok(solve(p, run, (vxk_solver_opts){.iterations = 3}, &third));
    double *want = test_values(p->volume);
    assert_ok(vxk_fill(p->ctx, p->volume, 0));
    assert_fails(solve(p, run, (vxk_solver_opts){.progress = stop_after_three}, &state),
                 VXK_ERR_CANCELLED, "cancelled");
    test_assert_close(p->volume, want, 0);
    ck_assert(state.iterations == 3 && state.fraction < 1);

    assert_ok(solve(p, run, (vxk_solver_opts){.target_residual = third.residual}, &state));
    ck_assert(state.iterations == 3 && state.fraction == 1);
    assert_ok(solve(p, run, (vxk_solver_opts){.tolerance = 0.02}, &state));
    ck_assert(state.change <= 0.02 && warnings == 0);
    const vxk_solver_opts too_few = {.iterations = state.iterations - 1, .tolerance = 0.02};
    assert_ok(solve(p, run, too_few, &state));
    ck_assert(state.change > 0.02 && warnings == 1);

    assert_ok(vxk_fill(p->ctx, p->stack, 0));
    assert_ok(solve(p, run, (vxk_solver_opts){.iterations = 2}, &state));
    test_assert_close(p->volume, (double[VOXELS]){0}, 0);
    vxk_set_log_handler(0, NULL, NULL);
    free(want);
    release(p);
}
END_TEST

START_TEST(bad_input_is_named)
{
    problem *p = make_problem(0);
    const solver run = _i ? vxk_tv : vxk_cgls;
    vxk_solver_state state;
    assert_fails(solve(p, run, (vxk_solver_opts){.iterations = -1}, &state), VXK_ERR_ARG, "-1");
    assert_fails(solve(p, run, (vxk_solver_opts){.positivity = 3}, &state), VXK_ERR_ARG, "3");
    assert_fails(solve(p, run, (vxk_solver_opts){.reserved = 1}, &state), VXK_ERR_ARG, "reserved");
    assert_fails(solve(p, run, (vxk_solver_opts){.tolerance = NAN}, &state), VXK_ERR_ARG, "nan");
    assert_fails(solve(p, run, (vxk_solver_opts){.weights = p->start}, &state), VXK_ERR_ARG,
                 "weights");
    assert_fails(solve(p, vxk_cgls, (vxk_solver_opts){.tv_weight = 1}, &state), VXK_ERR_ARG,
                 "total variation");
    assert_ok(vxk_fill(p->ctx, p->start, INFINITY));
    assert_fails(solve(p, run, (vxk_solver_opts){.start = p->start}, &state), VXK_ERR_DATA,
                 "start");

    static const struct {
        double weight;
        const char *words;
    } cases[] = {{1, "the projections"}, {0, "every pixel"}, {-2, "-2"}, {NAN, "the weights"}};
    for (int i = 0; i < 4; i++) {
        assert_ok(vxk_fill(p->ctx, p->weights, cases[i].weight));
        assert_fails(solve(p, run, (vxk_solver_opts){0}, &state), VXK_ERR_DATA, cases[i].words);
    }
    release(p);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, cgls_takes_the_steps_of_conjugate_gradients);
    test_on_backends(tc, each_finds_its_minimum);
    test_on_devices(tc, the_default_weight_follows_noise_and_units);
    tcase_add_loop_test(tc, they_stop_when_told, 0, 2);
    tcase_add_loop_test(tc, bad_input_is_named, 0, 2);
}

/* The gradient that the registration follows, against finite differences of its objective, which
 * is written out here in double precision; and the repair of folds. */
#include "common/ops/deformable/objective.h"
#include "common/ops/deformable/stages.h"
#include "support/harness.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `p` is a name that it declares.
#define FOR_EACH_VOXEL(p, n)                                                                       \
    for (int p[3] = {0, 0, 0}; (p)[2] < (n)[2]; (p)[0] = ((p)[0] + 1) % (n)[0],                    \
             (p)[1] = ((p)[1] + !(p)[0]) % (n)[1], (p)[2] += !(p)[0] && !(p)[1])
// NOLINTEND(bugprone-macro-parentheses)

enum {
    PROBES = 24,
    CHANNELS = 12
};

typedef struct problem {
    vxki_objective objective;
    lattice l;
    double *u, *fixed, *moving; /* The images hold pixels, or the words of descriptors. */
    double *warped;
} problem;

static size_t node_index(const lattice *l, const int p[3], int component)
{
    const int row = 1 + p[1] + l->nodes[1] * (p[2] + l->nodes[2] * component);
    return (size_t)row * (size_t)l->pitch + (size_t)p[0];
}

static int voxel_index(const int n[3], const int p[3])
{
    return p[0] + n[0] * (p[1] + n[1] * p[2]);
}

/* Sets the place of one of the eight corners around `position`, and gives its weight. */
static double corner_of(const double position[3], const int n[3], int corner, int p[3])
{
    double weight = 1;
    for (int a = 0; a < 3; a++) {
        const double held = fmin(fmax(position[a], 0), n[a] - 1), share = held - floor(held);
        p[a] = (int)fmin(floor(held) + (corner >> a & 1), n[a] - 1);
        weight *= corner >> a & 1 ? share : 1 - share;
    }
    return weight;
}

/* A pixel, or one channel of a descriptor; NaN without data. */
static double value_at(const problem *s, const double *data, volume_shape shape, const int p[3],
                       int channel)
{
    if (s->objective.factors)
        return data[voxel_index(shape.n, p)];
    const int plane = shape.pitch * shape.n[1] * shape.n[2];
    const double *words = data + voxel_index((int[]){shape.pitch, shape.n[1], 0}, p);
    if (words[0] == 0 && words[plane] == 0 && words[plane + plane] == 0)
        return NAN;
    const int word = channel / 4 * plane;
    return ((uint32_t)(int32_t)words[word] >> 8 * (channel % 4) & 255) / 255.0;
}

static double warped_at(const problem *s, const int voxel[3], int channel)
{
    const lookup_plan *plan = &s->objective.lookup;
    double in_nodes[3], shift[3] = {0, 0, 0}, position[3], value = 0;
    int p[3];
    for (int a = 0; a < 3; a++)
        in_nodes[a] = (double)voxel[a] / s->l.stride[a];
    for (int corner = 0; corner < 8; corner++) {
        const double weight = corner_of(in_nodes, s->l.nodes, corner, p);
        for (int a = 0; a < 3; a++)
            shift[a] += weight * s->u[node_index(&s->l, p, a)];
    }
    for (int a = 0; a < 3; a++) {
        position[a] = plan->of_voxel.m[a][3];
        for (int b = 0; b < 3; b++)
            position[a] +=
                plan->of_voxel.m[a][b] * (double)voxel[b] + plan->of_shift[a][b] * shift[b];
        if (position[a] < -0.5 || position[a] > plan->moving.n[a] - 0.5)
            return NAN;
    }
    for (int corner = 0; corner < 8; corner++) {
        const double weight = corner_of(position, plan->moving.n, corner, p);
        value += weight * value_at(s, s->moving, plan->moving, p, channel);
    }
    return value;
}

static double correlation_at(const problem *s, const int node[3])
{
    const vxki_level *level = s->objective.level;
    double total = 0, f = 0, j = 0, ff = 0, jj = 0, fj = 0;
    FOR_EACH_VOXEL (tap, ((int[]){5, 5, 5})) {
        int p[3];
        double w = 1;
        for (int a = 0; a < 3; a++) {
            const double sigma = fmax(level->side / level->grid.spacing[a], 0.6);
            p[a] = node[a] * s->l.stride[a] + tap[a] - 2;
            w *= p[a] < 0 || p[a] >= s->l.voxels[a] ? 0 : exp(-pow((tap[a] - 2) / sigma, 2) / 2);
        }
        if (w == 0)
            continue;
        const double a = s->fixed[voxel_index(s->l.voxels, p)];
        const double b = s->warped[voxel_index(s->l.voxels, p)];
        if (!isnan(a + b)) {
            total += w, f += w * a, j += w * b;
            ff += w * a * a, jj += w * b * b, fj += w * a * b;
        }
    }
    if (total == 0)
        return 0;
    f /= total, j /= total;
    return (fj / total - f * j) / sqrt((ff / total - f * f + 1e-4) * (jj / total - j * j + 1e-4));
}

/* Of the node's one-sided slopes: forward along the axes whose bits are set in `sides`. */
static double determinant_at(const problem *s, const int node[3], int sides, double *squares)
{
    vxk_transform jacobian = vxk_transform_identity();
    *squares = 0;
    for (int b = 0; b < 3; b++) {
        int p[3] = {node[0], node[1], node[2]};
        const int step = sides >> b & 1 ? 1 : -1;
        p[b] += step;
        for (int a = 0; a < 3 && p[b] >= 0 && p[b] < s->l.nodes[b]; a++) {
            const double rise = s->u[node_index(&s->l, p, a)] - s->u[node_index(&s->l, node, a)];
            const double slope = step * rise / vxki_node_spacing(s->objective.level, b);
            jacobian.m[a][b] += slope;
            *squares += slope * slope;
        }
    }
    double(*m)[4] = jacobian.m;
    return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
           m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
           m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

static double objective_of(const problem *s)
{
    const vxki_recipe *recipe = &s->objective.pair->recipe;
    double sum = 0;
    FOR_EACH_VOXEL (p, s->l.voxels) {
        s->warped[voxel_index(s->l.voxels, p)] = warped_at(s, p, 0);
        for (int c = 0; c < CHANNELS && recipe->uses_descriptors; c++) {
            const double error =
                warped_at(s, p, c) - value_at(s, s->fixed, s->objective.fixed.shape, p, c);
            if (!isnan(error))
                sum += 4 * error * error / CHANNELS / (double)vxki_product(s->l.stride);
        }
    }
    FOR_EACH_VOXEL (node, s->l.nodes) {
        sum -= recipe->uses_descriptors ? 0 : correlation_at(s, node);
        for (int sides = 0; sides < 8; sides += 7) {
            double squares;
            sum += 5 * pow(fmin(determinant_at(s, node, sides, &squares) - 0.3, 0), 2);
            sum +=
                (recipe->variation * sqrt(squares + 0.05 * 0.05) + recipe->diffusion * squares) / 2;
        }
        for (int a = 0; a < 3; a++)
            sum += recipe->drift * pow(s->u[node_index(&s->l, node, a)], 2);
    }
    return sum;
}

static vxk_image *noise_with_a_hole(vxk_context *ctx, vxk_image_desc desc, uint64_t seed)
{
    const size_t count = (size_t)(desc.size[0] * desc.size[1] * desc.size[2]);
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = i == count / 3 ? NAN : test_uniform(&seed) - 0.5;
    vxk_image *image = test_image(ctx, desc, values);
    free(values);
    return image;
}

/* Sets `s->u` to noise of `height` node spacings, and gives the same on the device. */
static vxk_image *rough_displacements(vxk_context *ctx, problem *s, const vxki_level *level,
                                      double height)
{
    vxk_image *blank;
    uint64_t seed = 9;
    s->l = level->lattice;
    assert_ok(vxki_node_array(ctx, &s->l, 3, &blank));
    s->u = test_values(blank);
    FOR_EACH_VOXEL (p, s->l.nodes)
        for (int a = 0; a < (s->l.nodes[2] > 1 ? 3 : 2); a++)
            s->u[node_index(&s->l, p, a)] =
                (float)(height * vxki_node_spacing(level, a) * (test_uniform(&seed) - 0.5));
    vxk_image *u = test_image(ctx, vxk_image_describe(blank), s->u);
    vxk_image_release(blank);
    return u;
}

static void check_gradient(vxk_context *ctx, vxk_deformable_preset preset, vxk_image_desc desc)
{
    const bool flat = desc.size[2] == 1;
    vxki_pair pair = {.ctx = ctx,
                      .fixed = noise_with_a_hole(ctx, desc, 1),
                      .moving = noise_with_a_hole(ctx, desc, 2),
                      .linear = vxk_transform_rigid((double[]){flat ? 0 : 0.05, 0, 0.03},
                                                    (double[]){8, 4, 0}, (double[]){0.3, -0.2, 0}),
                      .recipe = vxki_recipe_for(preset, 1)};
    const vxki_level level = vxki_level_of(pair.fixed, 1, pair.recipe.node_stride);
    problem s = {0};
    vxk_image *u = rough_displacements(ctx, &s, &level, 0.8), *gradient;
    assert_ok(vxki_node_array(ctx, &s.l, 3, &gradient));
    assert_ok(vxki_objective_open(&pair, &level, &s.objective));
    assert_ok(vxki_objective_gradient(&s.objective, u, gradient));
    s.fixed = test_values(pair.recipe.uses_descriptors ? s.objective.fixed.pixels : pair.fixed);
    s.moving = test_values(s.objective.moving.pixels);
    s.warped = test_alloc(test_voxels(pair.fixed), sizeof *s.warped);

    double *got = test_values(gradient);
    uint64_t seed = 3;
    for (int probe = 0; probe < PROBES; probe++) {
        int node[3];
        for (int a = 0; a < 3; a++) /* The two far corners come first. */
            node[a] =
                probe < 2 ? probe * (s.l.nodes[a] - 1) : (int)(test_uniform(&seed) * s.l.nodes[a]);
        const size_t at = node_index(&s.l, node, probe % (flat ? 2 : 3));
        const double held = s.u[at], step = 1e-6;
        s.u[at] = held + step;
        const double above = objective_of(&s);
        s.u[at] = held - step;
        const double slope = (above - objective_of(&s)) / (2 * step);
        s.u[at] = held;
        /* Positions in float are good to 2e-6 voxel, and some windows hold few voxels. */
        ck_assert_msg(fabs(got[at] - slope) < 1e-4 * (1 + fabs(slope)),
                      "preset %d, node %d %d %d of %d: %g, not %g", preset, node[0], node[1],
                      node[2], s.l.nodes[0], got[at], slope);
    }
    free(got), free(s.u), free(s.fixed), free(s.moving), free(s.warped);
    vxki_objective_close(&s.objective);
    vxk_image_release(u), vxk_image_release(gradient);
    vxk_image_release(pair.fixed), vxk_image_release(pair.moving);
}

/* Rows that are longer than a vector of nodes; thick voxels along x, and along z; and a plane. */
static const vxk_image_desc GRIDS[] = {
    {.type = VXK_F32, .size = {36, 6, 5}, .geometry.spacing = {1, 1, 1}},
    {.type = VXK_F32, .size = {15, 8, 5}, .geometry.spacing = {2.5, 1.2, 4.5}},
    {.type = VXK_F32, .size = {27, 14, 1}, .geometry.spacing = {1, 2.2, 1}}};

START_TEST(gradient_matches_finite_differences)
{
    vxk_context *ctx = test_open(_i);
    for (int preset = 0; preset <= VXK_PRESET_ULTRASOUND; preset++)
        for (size_t g = 0; g < VXKI_COUNT(GRIDS); g++)
            check_gradient(ctx, (vxk_deformable_preset)preset, GRIDS[g]);
    vxk_context_release(ctx);
}
END_TEST

static double least_determinant(const problem *s)
{
    double least = INFINITY, squares;
    FOR_EACH_VOXEL (node, s->l.nodes)
        for (int sides = 0; sides < 8; sides++)
            least = fmin(least, determinant_at(s, node, sides, &squares));
    return least;
}

START_TEST(folds_are_repaired_and_sound_fields_left_alone)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *image = test_noise(ctx, 40, 18, 12, 1);
    const vxki_level level = vxki_level_of(image, 1, 2);
    for (int folded = 0; folded < 2; folded++) {
        problem s = {.objective.level = &level};
        vxk_image *u = rough_displacements(ctx, &s, &level, folded ? 4 : 0.2);
        ck_assert(folded == (least_determinant(&s) < 0));
        assert_ok(vxki_unfold(ctx, &level, &u));
        if (!folded)
            test_assert_close(u, s.u, 0);
        free(s.u);
        s.u = test_values(u);
        ck_assert_double_gt(least_determinant(&s), 0.0499);
        free(s.u);
        vxk_image_release(u);
    }
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, gradient_matches_finite_differences);
    test_on_backends(tc, folds_are_repaired_and_sound_fields_left_alone);
}

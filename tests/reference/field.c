#include "field.h"

size_t ref_node_count(const vxk_image_desc *grid)
{
    return (size_t)(grid->size[0] * grid->size[1] * grid->size[2]);
}

ref_field ref_field_of(const vxk_field *field)
{
    ref_field copy = {.grid = vxk_image_describe(vxk_field_component(field, 0))};
    for (int c = 0; c < 3; c++)
        copy.components[c] = c < vxk_field_dimension(field)
                                 ? test_values(vxk_field_component(field, c))
                                 : test_alloc(ref_node_count(&copy.grid), sizeof(double));
    return copy;
}

void ref_field_free(ref_field *field)
{
    for (int c = 0; c < 3; c++)
        free(field->components[c]);
}

void ref_field_move(const ref_field *field, bool clamps, double point[3])
{
    const int64_t *n = field->grid.size;
    vxk_transform to_index = vxk_geometry_to_transform(&field->grid.geometry);
    if (vxk_transform_invert(&to_index, &to_index) != VXK_OK)
        ck_abort_msg("%s", vxk_last_error());
    double q[3];
    vxk_transform_point(&to_index, point, q);
    for (int a = 0; a < 3; a++) {
        if (!clamps && (q[a] < -0.5 || q[a] >= (double)n[a] - 0.5))
            return;
        q[a] = fmin(fmax(q[a], 0), (double)n[a] - 1);
    }
    /* A sum of tent functions. */
    for (int64_t z = (int64_t)q[2]; z <= (int64_t)ceil(q[2]); z++)
        for (int64_t y = (int64_t)q[1]; y <= (int64_t)ceil(q[1]); y++)
            for (int64_t x = (int64_t)q[0]; x <= (int64_t)ceil(q[0]); x++) {
                const double weight = (1 - fabs(q[0] - (double)x)) * (1 - fabs(q[1] - (double)y)) *
                                      (1 - fabs(q[2] - (double)z));
                for (int c = 0; c < 3; c++)
                    point[c] += weight * field->components[c][x + n[0] * (y + n[1] * z)];
            }
}

void ref_node_point(const vxk_image_desc *grid, size_t i, double point[3])
{
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    for (int a = 0; a < 3; a++) {
        point[a] = (double)(i % (size_t)grid->size[a]);
        i /= (size_t)grid->size[a];
    }
    vxk_transform_point(&to_world, point, point);
}

void ref_by_transform(const void *transform, double point[3])
{
    vxk_transform_point(transform, point, point);
}

static ref_field sampled(vxk_image_desc grid, ref_mapping mapping, const void *user)
{
    ref_field field = {.grid = grid};
    for (int c = 0; c < 3; c++)
        field.components[c] = test_alloc(ref_node_count(&grid), sizeof(double));
    for (size_t i = 0; i < ref_node_count(&grid); i++) {
        double start[3], end[3];
        ref_node_point(&grid, i, start);
        memcpy(end, start, sizeof end);
        mapping(user, end);
        for (int c = 0; c < 3; c++)
            field.components[c][i] = end[c] - start[c];
    }
    return field;
}

vxk_field *ref_sampled_field(vxk_image_desc grid, int dimension, ref_mapping mapping,
                             const void *user)
{
    ref_field values = sampled(grid, mapping, user);
    vxk_image *components[3];
    vxk_field *field;
    for (int c = 0; c < 3; c++)
        components[c] = test_image(NULL, grid, values.components[c]);
    assert_ok(vxk_field_from_components(components, dimension, &field));
    for (int c = 0; c < 3; c++)
        vxk_image_release(components[c]);
    ref_field_free(&values);
    return field;
}

typedef struct waves {
    double amplitude, numbers[3][3], phases[3];
} waves;

static void by_waves(const void *user, double point[3])
{
    const waves *w = user;
    const double x = point[0], y = point[1], z = point[2];
    for (int c = 0; c < 3; c++)
        point[c] += w->amplitude * sin(w->numbers[c][0] * x + w->numbers[c][1] * y +
                                       w->numbers[c][2] * z + w->phases[c]);
}

vxk_field *ref_wavy_field(vxk_image_desc grid, int dimension, double amplitude, uint64_t seed)
{
    waves w = {.amplitude = amplitude};
    for (int c = 0; c < 3; c++) {
        w.phases[c] = 6 * test_uniform(&seed);
        for (int a = 0; a < 3; a++)
            w.numbers[c][a] = 0.4 * (test_uniform(&seed) - 0.5);
    }
    return ref_sampled_field(grid, dimension, by_waves, &w);
}

void ref_assert_field(const vxk_field *field, ref_mapping mapping, const void *user,
                      double tolerance)
{
    ref_field want = sampled(vxk_image_describe(vxk_field_component(field, 0)), mapping, user);
    for (int c = 0; c < vxk_field_dimension(field); c++)
        test_assert_close(vxk_field_component(field, c), want.components[c], tolerance);
    ref_field_free(&want);
}

vxk_image_desc ref_field_grid(vxk_type type, int64_t nx, int64_t ny, int64_t nz, double turn)
{
    const double tilt = nz > 1 ? turn : 0, zero[3] = {0};
    const vxk_transform t = vxk_transform_rigid((double[]){tilt / 2, -tilt / 3, turn}, zero, zero);
    vxk_image_desc grid = {.type = (int32_t)type, .size = {nx, ny, nz}};
    grid.geometry = (vxk_geometry){.spacing = {0.9 + turn, 1.3, 2.1 - turn}};
    for (int r = 0; r < 3; r++)
        memcpy(grid.geometry.direction[r], t.m[r], sizeof grid.geometry.direction[r]);
    grid.geometry = vxk_geometry_centred(&grid, 3);
    grid.geometry.origin[0] += turn;
    return grid;
}

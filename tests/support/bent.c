#include "bent.h"

enum {
    WAVES = 24
};

double test_texture(uint64_t seed, const double p[3])
{
    double sum = 0;
    for (int wave = 0; wave < WAVES; wave++) {
        const double turn = 2 * M_PI * test_uniform(&seed), rise = 2 * test_uniform(&seed) - 1;
        const double along =
            sqrt(1 - rise * rise) * (p[0] * cos(turn) + p[1] * sin(turn)) + rise * p[2];
        const double length = 6 + 14 * test_uniform(&seed);
        sum += sin(2 * M_PI * (along / length + test_uniform(&seed)));
    }
    return sum / sqrt(4 * WAVES);
}

vxk_image_desc test_centred_grid(vxk_image_desc grid)
{
    grid.geometry = vxk_geometry_centred(&grid, 3);
    return grid;
}

static void place_of(const vxk_image_desc *grid, size_t voxel, double p[3])
{
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    for (int a = 0; a < 3; voxel /= (size_t)grid->size[a], a++)
        p[a] = (double)(voxel % (size_t)grid->size[a]);
    vxk_transform_point(&to_world, p, p);
}

vxk_image *test_textured(vxk_image_desc grid, uint64_t seed, test_mapping mapping,
                         double (*shade)(double value, const double p[3]))
{
    const size_t count = (size_t)(grid.size[0] * grid.size[1] * grid.size[2]);
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        double p[3], q[3];
        place_of(&grid, i, p);
        if (mapping)
            mapping(p, q);
        const double value = test_texture(seed, mapping ? q : p);
        values[i] = shade ? shade(value, p) : value;
    }
    vxk_image *image = test_image(NULL, grid, values);
    free(values);
    return image;
}

void test_bump(const double p[3], double q[3])
{
    const double height = exp(-(p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) / (2 * 14 * 14));
    q[0] = p[0] + 3 * height;
    q[1] = p[1] - 2.5 * height;
    q[2] = p[2] * (1 + 0.2 * height);
}

double test_field_error(const vxk_field *field, test_mapping mapping, double radius)
{
    const vxk_image *first = vxk_field_component(field, 0);
    const vxk_image_desc grid = vxk_image_describe(first);
    double *moves[3] = {NULL, NULL, NULL}, sum = 0, count = 0;
    for (int a = 0; a < vxk_field_dimension(field); a++)
        moves[a] = test_values(vxk_field_component(field, a));
    for (size_t i = 0; i < test_voxels(first); i++) {
        double p[3], q[3];
        place_of(&grid, i, p);
        mapping(p, q);
        for (int a = 0; a < 3; a++)
            q[a] -= p[a] + (moves[a] ? moves[a][i] : 0);
        if (hypot(p[0], hypot(p[1], p[2])) <= radius) {
            sum += hypot(q[0], hypot(q[1], q[2]));
            count++;
        }
    }
    for (int a = 0; a < 3; a++)
        free(moves[a]);
    return sum / count;
}

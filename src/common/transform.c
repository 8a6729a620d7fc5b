/* Linear transforms on the host. */
#include "base.h"
#include "linear.h"

#include <math.h>
#include <voxkern/transform.h>

/* A determinant below this share of what its columns could span is rounding, and not a volume. */
static const double FLATTEST = 1e-12;

vxk_transform vxk_transform_identity(void)
{
    return (vxk_transform){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
}

vxk_transform vxk_transform_rigid(const double rotation[3], const double centre[3],
                                  const double translation[3])
{
    return vxki_rigid(rotation, centre, translation);
}

vxk_transform vxk_transform_compose(const vxk_transform *outer, const vxk_transform *inner)
{
    return vxki_compose(outer, inner);
}

static double column_length(const vxk_transform *t, int c)
{
    return sqrt(t->m[0][c] * t->m[0][c] + t->m[1][c] * t->m[1][c] + t->m[2][c] * t->m[2][c]);
}

vxk_status vxk_transform_invert(const vxk_transform *transform, vxk_transform *inverse)
{
    if (!transform || !inverse)
        return vxki_fail(VXK_ERR_ARG, "vxk_transform_invert: an argument is NULL");
    const double(*m)[4] = transform->m;
    vxk_transform t;
    for (int r = 0; r < 3; r++) {
        if (!isfinite(m[r][0] + m[r][1] + m[r][2] + m[r][3]))
            return vxki_fail(VXK_ERR_ARG, "the matrix is not finite in row %d", r + 1);
        /* The cofactors, transposed. Cyclic indices give each its sign. */
        for (int c = 0; c < 3; c++) {
            const int r1 = (r + 1) % 3, r2 = (r + 2) % 3, c1 = (c + 1) % 3, c2 = (c + 2) % 3;
            t.m[c][r] = m[r1][c1] * m[r2][c2] - m[r1][c2] * m[r2][c1];
        }
    }
    const double determinant = m[0][0] * t.m[0][0] + m[0][1] * t.m[1][0] + m[0][2] * t.m[2][0];
    /* Measured against the columns, so that the unit of length does not matter. */
    const double volume =
        column_length(transform, 0) * column_length(transform, 1) * column_length(transform, 2);
    if (!(fabs(determinant) > FLATTEST * volume))
        return vxki_fail(VXK_ERR_ARG, "the matrix is singular: its determinant is %g", determinant);
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++)
            t.m[r][c] /= determinant;
        t.m[r][3] = -(t.m[r][0] * m[0][3] + t.m[r][1] * m[1][3] + t.m[r][2] * m[2][3]);
    }
    *inverse = t;
    return VXK_OK;
}

void vxk_transform_point(const vxk_transform *transform, const double point[3], double mapped[3])
{
    vxki_map_point(transform, point, mapped);
}

vxk_transform vxk_geometry_to_transform(const vxk_geometry *geometry)
{
    vxk_transform t;
    bool has_direction = false;
    for (int i = 0; i < 9; i++)
        has_direction = has_direction || geometry->direction[i / 3][i % 3] != 0;
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++) { /* Zeros mean the identity, and a spacing of 1. */
            const double direction = has_direction ? geometry->direction[r][c] : r == c;
            const double spacing = geometry->spacing[c] == 0 ? 1 : geometry->spacing[c];
            t.m[r][c] = direction * spacing;
        }
        t.m[r][3] = geometry->origin[r];
    }
    return t;
}

vxk_status vxk_geometry_from_transform(const vxk_transform *index_to_world, vxk_geometry *geometry)
{
    vxk_status st;
    vxk_transform inverse;
    VXKI_REQUIRE(index_to_world && geometry, VXK_ERR_ARG,
                 "vxk_geometry_from_transform: an argument is NULL");
    VXKI_TRY(vxk_transform_invert(index_to_world, &inverse));
    for (int c = 0; c < 3; c++) {
        geometry->origin[c] = index_to_world->m[c][3];
        geometry->spacing[c] = column_length(index_to_world, c);
        for (int r = 0; r < 3; r++)
            geometry->direction[r][c] = index_to_world->m[r][c] / geometry->spacing[c];
    }
done:
    return st;
}

vxk_geometry vxk_geometry_centred(const vxk_image_desc *grid, int32_t axes)
{
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    const int centred_axes = VXKI_MIN(axes, 3);
    vxk_geometry centred = grid->geometry;
    for (int r = 0; r < centred_axes; r++) {
        centred.origin[r] = 0;
        for (int a = 0; a < centred_axes; a++) {
            const int64_t last = VXKI_MAX(grid->size[a], 1) - 1; /* A size of 0 in z means 1. */
            centred.origin[r] -= to_world.m[r][a] * (double)last / 2;
        }
    }
    return centred;
}

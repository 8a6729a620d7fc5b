/* Puts maps and edges into the form that the kernels take. */
#include "map.h"

/* In voxels: Xmipp's tolerance at the outermost centres. */
static const double CENTRE_MARGIN = 1e-6;

bool vxki_transforms_equal(const vxk_transform *a, const vxk_transform *b)
{
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            if (a->m[r][c] != b->m[r][c])
                return false;
    return true;
}

/* For a kernel that works in `real`. */
static spline_coordinate coordinate(vxk_type real, double voxels)
{
    if (real == VXK_F64)
        return (spline_coordinate){.real = voxels};
    return (spline_coordinate){.fixed = (int64_t)floor(voxels * VXKI_FIXED_VOXEL)};
}

/* The 32 bits that follow those of a fixed-point coordinate. */
static uint32_t further_bits(double voxels)
{
    const double fixed = voxels * VXKI_FIXED_VOXEL;
    return (uint32_t)fmin((fixed - floor(fixed)) * 0x1p32, UINT32_MAX);
}

/* An offset that fixed point can hold, and that gives the same result. Past `far`, neither the
 * output's own `reach` nor a field brings any position back into the input. */
static double bounded_offset(double offset, double reach, double input_length, bool wrap)
{
    const double far = reach + input_length + 2.0 * SPLINE_FARTHEST;
    if (fabs(offset) <= far)
        return offset;
    return wrap ? fmod(offset, input_length) : copysign(far, offset);
}

vxk_status vxki_map_encode(const vxki_sampling *how, vxk_type real, const vxk_image *dst,
                           const vxk_image *src, const vxk_transform *exact, spline_map *map)
{
    static const char axis_names[] = "xyz";
    for (int a = 0; a < 3; a++) {
        const double offset = exact->m[a][3];
        double row[4], reach = 0;
        for (int c = 0; c < 3; c++) {
            /* No step is taken along an axis of one voxel, so its entry may be of any size. */
            row[c] = vxki_size(dst)[c] > 1 ? exact->m[a][c] : 0;
            reach += fabs(row[c]) * (double)(vxki_size(dst)[c] - 1);
        }
        if (!(reach <= (double)VXK_MAX_REACH) || !isfinite(offset))
            return vxki_fail(VXK_ERR_ARG,
                             "%s: the output spans %g input voxels along %c, from %g; the limit is "
                             "%" PRId64 ", so check the scale of the transform",
                             how->caller, reach, axis_names[a], offset, VXK_MAX_REACH);
        row[3] = bounded_offset(offset, reach, (double)vxki_size(src)[a], how->wrap);
        for (int c = 0; c < 4; c++) {
            map->m[a][c] = coordinate(real, row[c]);
            map->rest[a][c] = further_bits(row[c]);
        }
    }
    return VXK_OK;
}

vxk_transform vxki_kernel_map(const vxki_index_map *map, int order, const int64_t stride[3])
{
    vxk_transform result = map->to_input;
    for (int a = 0; a < 3; a++) {
        for (int c = 0; c < 3; c++)
            result.m[a][c] *= (double)stride[c];
        if (order == 0)
            result.m[a][3] += map->slack[a];
    }
    return result;
}

spline_edges vxki_edges(const vxki_sampler *sampler, vxki_bounds bounds, const vxki_index_map *maps,
                        int64_t count)
{
    spline_edges edges = {.border = (int)sampler->border};
    for (int a = 0; a < 3; a++) {
        double slack = 0;
        for (int64_t k = 0; k < count; k++)
            slack = fmax(slack, maps[k].slack[a]);
        /* With order 0 the positions have moved up, and only the upper centre must follow. */
        const bool moved = sampler->order == 0;
        double before, after;
        if (bounds == VXKI_BOUNDS_CENTRES || sampler->clamps) {
            before = fmax(CENTRE_MARGIN, slack);
            after = before + (moved ? slack : 0);
        } else {
            before = 0.5 + (moved ? 0 : slack);
            after = 1 - before;
        }
        edges.before[a] = coordinate(sampler->real, before);
        edges.after[a] = coordinate(sampler->real, after);
    }
    return edges;
}

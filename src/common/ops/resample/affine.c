/* Resampling in index space, with Xmipp's conventions. */
#include "map.h"

static const char CALLER[] = "vxk_affine";
/* A matrix that was inverted numerically may miss 0 ... 0 1 by a little. */
static const double LAST_ROW_TOLERANCE = 1e-9;

/* What `matrix` does within a slice. */
static vxk_transform without_z(vxk_transform matrix)
{
    for (int a = 0; a < 2; a++)
        matrix.m[2][a] = matrix.m[a][2] = 0;
    matrix.m[2][2] = 1;
    matrix.m[2][3] = 0;
    return matrix;
}

/* The index that Xmipp counts from. */
static double central_index(int64_t size)
{
    const int64_t index = size / 2;
    return (double)index;
}

/* From output indices to input indices. */
static vxk_status index_map(const vxk_image *dst, const vxk_image *src, vxk_transform matrix,
                            bool inverse, bool stack, vxki_index_map *result)
{
    vxk_transform map;
    if (stack)
        matrix = without_z(matrix);
    /* Even where the inverse is not needed, this refuses a singular matrix. */
    const vxk_status st = vxk_transform_invert(&matrix, &map);
    if (st != VXK_OK)
        return st;
    if (inverse)
        map = matrix;

    double offset_error[3] = {0};
    for (int a = 0; a < 3; a++) {
        double offset = central_index(vxki_size(src)[a]);
        for (int c = 0; c < 3; c++) {
            offset -= map.m[a][c] * central_index(vxki_size(dst)[c]);
            /* Inverting the matrix mixes the errors of its translation. */
            const double gain = inverse ? a == c : fabs(map.m[a][c]);
            offset_error[a] += gain * vxki_storage_error(matrix.m[c][3]);
        }
        map.m[a][3] += offset;
    }
    const bool repeats_one_slice = stack && vxki_size(src)[2] == 1;
    if (repeats_one_slice)
        map.m[2][2] = map.m[2][3] = 0;
    *result = vxki_with_slack(&map, vxki_size(dst), offset_error);
    return VXK_OK;
}

static vxk_status check_stack(const vxk_image *dst, const vxk_image *src, int64_t count)
{
    const int64_t outputs = vxki_size(dst)[2], inputs = vxki_size(src)[2];
    if (count == outputs && (inputs == outputs || inputs == 1))
        return VXK_OK;
    return vxki_fail(VXK_ERR_ARG,
                     "%s: there are %" PRId64 " matrices, %" PRId64 " output slices and %" PRId64
                     " input slices; they must be as many, or the input a single slice",
                     CALLER, count, outputs, inputs);
}

static vxk_status affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                         const vxk_transform *matrices, int64_t count, bool stack,
                         const vxk_affine_opts *opts)
{
    vxk_status st;
    vxk_affine_opts o;
    vxki_sampler sampler;
    vxki_index_map *maps = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    const vxki_sampling how = {.caller = CALLER,
                               .interpolation = o.interpolation,
                               .prefiltered = o.prefiltered,
                               .usual_interpolation = VXK_INTERPOLATE_CUBIC,
                               .usual_kind = VXK_SPLINE_REFLECT,
                               .stack = stack,
                               .wrap = o.wrap};
    VXKI_TRY(vxki_sampler_plan(ctx, dst, src, &how, &sampler));
    VXKI_REQUIRE(matrices, VXK_ERR_ARG, "%s: the matrix is NULL", CALLER);
    if (stack)
        VXKI_TRY(check_stack(dst, src, count));

    VXKI_NEW(maps, count);
    for (int64_t k = 0; k < count; k++) {
        st = index_map(dst, src, matrices[k], o.inverse, stack, &maps[k]);
        if (stack)
            VXKI_REQUIRE(st == VXK_OK, st, "%s: slice %" PRId64 ": %s", CALLER, k,
                         vxk_last_error());
        else
            VXKI_REQUIRE(st == VXK_OK, st, "%s: %s", CALLER, vxk_last_error());
    }
    const vxki_map_job job = {.how = how,
                              .maps = maps,
                              .bounds = o.wrap ? VXKI_BOUNDS_FACES : VXKI_BOUNDS_CENTRES,
                              .fill = o.fill,
                              .check_rounding = o.check_rounding};
    st = vxki_map_apply(ctx, dst, src, sampler, &job);
done:
    free(maps);
    return st;
}

vxk_status vxk_affine(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                      const vxk_transform *matrix, const vxk_affine_opts *opts)
{
    return affine(ctx, dst, src, matrix, 1, false, opts);
}

vxk_status vxk_affine_stack(vxk_context *ctx, vxk_image *dst, const vxk_image *src,
                            const vxk_transform *matrices, int64_t count,
                            const vxk_affine_opts *opts)
{
    return affine(ctx, dst, src, matrices, count, true, opts);
}

vxk_status vxk_transform_from_matrix(const double *rows, int32_t side, vxk_transform *transform)
{
    if (!rows || !transform)
        return vxki_fail(VXK_ERR_ARG, "vxk_transform_from_matrix: an argument is NULL");
    if (side != 3 && side != 4)
        return vxki_fail(VXK_ERR_ARG, "vxk_transform_from_matrix: side is %d; use 3 or 4", side);
    const int last = side - 1;
    for (int c = 0; c < side; c++)
        if (!(fabs(rows[last * side + c] - (c == last)) <= LAST_ROW_TOLERANCE))
            return vxki_fail(VXK_ERR_ARG,
                             "the matrix has %g in column %d of its last row, which must be %s; "
                             "give it row by row, with the translation in the last column",
                             rows[last * side + c], c + 1, side == 3 ? "0 0 1" : "0 0 0 1");
    *transform = vxk_transform_identity();
    for (int r = 0; r < last; r++)
        for (int c = 0; c < side; c++)
            transform->m[r][c == last ? 3 : c] = rows[r * side + c];
    return VXK_OK;
}

vxk_geometry vxk_affine_geometry(const vxk_image_desc *input, const int64_t size[3])
{
    const vxk_transform to_world = vxk_geometry_to_transform(&input->geometry);
    vxk_geometry geometry = input->geometry;
    double first_voxel[3]; /* Of the output, in the input's indices. */
    for (int a = 0; a < 3; a++)
        first_voxel[a] = central_index(input->size[a]) - central_index(size[a]);
    vxk_transform_point(&to_world, first_voxel, geometry.origin);
    return geometry;
}

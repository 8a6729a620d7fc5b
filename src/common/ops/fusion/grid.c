/* The default grid: around all views, at their finest spacing. */
#include "fusion.h"

#include "common/linear.h"

#include <stdio.h>

/* Axes this near to parallel count as such: about 8 degrees, far more than a stage is off. */
static const double PARALLEL_COSINE = 0.99;
/* A spacing this near to one of the first view's is that, stretched by an affine fit. */
static const double SAME_SPACING = 0.05;
/* In voxels. A centre on a face, to within a header's rounding, is left out. */
static const double ON_A_FACE = 1e-3;
/* A thin sheet along the diagonal of its box fills about a hundredth of that. */
static const double MOST_EMPTINESS = 256;
/* Planes 16 voxels apart, in a view with a quarter of the magnification, give this. */
static const double MOST_UPSAMPLING = 1024;

static bool is_stepped(const vxki_fused_view *view, int axis)
{
    const int64_t *size = view->levels[0].size;
    return size[axis] > 1 || size[0] * size[1] * size[2] == 1;
}

double vxki_finest_step(const vxki_fused_view *view)
{
    double finest = INFINITY;
    for (int a = 0; a < 3; a++)
        if (is_stepped(view, a))
            finest = fmin(finest, vxki_column_length(&view->to_world, a));
    return finest;
}

void vxki_bound_faces(const vxki_fused_view *view, const vxk_transform *to_other, double low[3],
                      double high[3])
{
    for (int r = 0; r < 3; r++) {
        low[r] = high[r] = to_other->m[r][3];
        for (int a = 0; a < 3; a++) {
            const double near = -0.5 * to_other->m[r][a];
            const double far = ((double)view->levels[0].size[a] - 0.5) * to_other->m[r][a];
            low[r] += fmin(near, far);
            high[r] += fmax(near, far);
        }
    }
}

/* The view's step along the grid's `axis`; NaN if it has no axis parallel to that. */
static double parallel_step(const vxki_fused_view *view, const vxk_geometry *grid, int axis)
{
    for (int a = 0; a < 3; a++) {
        const double length = vxki_column_length(&view->to_world, a);
        double along = 0;
        for (int r = 0; r < 3; r++)
            along += view->to_world.m[r][a] * grid->direction[r][axis];
        if (fabs(along) >= PARALLEL_COSINE * length)
            return length;
    }
    return NAN;
}

static double snapped(double spacing, const vxk_geometry *first, int axis)
{
    for (int turn = 0; turn < 3; turn++) {
        const double own = first->spacing[(axis + turn) % 3];
        if (fabs(spacing / own - 1) <= SAME_SPACING)
            return own;
    }
    return spacing;
}

static void choose_spacing(const vxk_fusion *fusion, vxk_geometry *grid)
{
    double finest = INFINITY;
    for (size_t v = 0; v < fusion->count; v++)
        finest = fmin(finest, vxki_finest_step(&fusion->views[v]));
    const vxk_geometry *first = &fusion->first_geometry;
    for (int a = 0; a < 3; a++) {
        double spacing = INFINITY;
        for (size_t v = 0; v < fusion->count; v++) {
            const double step = parallel_step(&fusion->views[v], grid, a);
            spacing = fmin(spacing, isnan(step) ? finest : step);
        }
        grid->spacing[a] = snapped(spacing, first, a);
    }
}

static double voxels_of(const vxki_fused_view *view)
{
    const int64_t *size = view->levels[0].size;
    return (double)size[0] * (double)size[1] * (double)size[2];
}

static double distance_between_middles(const vxki_fused_view *a, const vxki_fused_view *b)
{
    double low[2][3], high[2][3], squares = 0;
    vxki_bound_faces(a, &a->to_world, low[0], high[0]);
    vxki_bound_faces(b, &b->to_world, low[1], high[1]);
    for (int r = 0; r < 3; r++)
        squares += pow((low[0][r] + high[0][r] - low[1][r] - high[1][r]) / 2, 2);
    return sqrt(squares);
}

static vxk_status blame_distance(const vxk_fusion *fusion, const char *grid)
{
    const vxki_fused_view *first = fusion->views, *farthest = first;
    for (const vxki_fused_view *view = first; view < first + fusion->count; view++)
        if (distance_between_middles(view, first) > distance_between_middles(farthest, first))
            farthest = view;
    return vxki_fail(VXK_ERR_ARG,
                     "a grid around the views would have %s voxels, nearly all empty: %s lies %.4g "
                     "mm from %s. Check their transforms and units, or give a grid",
                     grid, farthest->name, distance_between_middles(farthest, first), first->name);
}

static vxk_status blame_scale(const vxk_fusion *fusion, const char *grid)
{
    const vxki_fused_view *finest = fusion->views, *coarsest = finest;
    for (const vxki_fused_view *view = finest; view < fusion->views + fusion->count; view++) {
        if (vxki_finest_step(view) < vxki_finest_step(finest))
            finest = view;
        if (fabs(vxki_determinant(&view->to_world)) > fabs(vxki_determinant(&coarsest->to_world)))
            coarsest = view;
    }
    const vxk_transform *t = &coarsest->to_world;
    return vxki_fail(VXK_ERR_ARG,
                     "a grid around the views would have %s voxels, far more than they have: once "
                     "transformed, %s has a spacing of %.4g mm, and %s of %.4g x %.4g x %.4g. "
                     "Check their transforms and units, or give a spacing or a grid",
                     grid, finest->name, vxki_finest_step(finest), coarsest->name,
                     vxki_column_length(t, 0), vxki_column_length(t, 1), vxki_column_length(t, 2));
}

/* A wrong transform or unit would otherwise fill a disk, hours later. */
static vxk_status check_plausible(const vxk_fusion *fusion, const vxk_transform *from_world,
                                  const double size[3])
{
    double voxels = 0, covered = 0;
    for (size_t v = 0; v < fusion->count; v++) {
        const vxki_fused_view *view = &fusion->views[v];
        const vxk_transform to_grid = vxki_compose(from_world, &view->to_world);
        voxels += voxels_of(view);
        covered += voxels_of(view) * fabs(vxki_determinant(&to_grid));
    }
    char grid[96];
    snprintf(grid, sizeof grid, "%.9g x %.9g x %.9g", size[0], size[1], size[2]);
    const double *wanted = fusion->opts.spacing;
    const bool has_spacing = wanted[0] != 0 || wanted[1] != 0 || wanted[2] != 0;
    const double total = size[0] * size[1] * size[2];
    const bool is_past_limits =
        fmax(fmax(size[0], size[1]), size[2]) > (double)VXK_MAX_AXIS || total > VXK_MAX_BYTES;
    if (!(total <= MOST_EMPTINESS * covered))
        return blame_distance(fusion, grid);
    if (is_past_limits || (!has_spacing && covered > MOST_UPSAMPLING * voxels))
        return blame_scale(fusion, grid);
    return VXK_OK;
}

vxk_status vxki_grid_around_views(const vxk_fusion *fusion, vxk_image_desc *grid)
{
    vxk_status st;
    const vxki_fused_view *first = fusion->views;
    *grid = (vxk_image_desc){.geometry = fusion->first_geometry};
    choose_spacing(fusion, &grid->geometry);
    /* The first view's voxels are the grid's wherever they can be, and so are not blurred. */
    for (int r = 0; r < 3; r++)
        grid->geometry.origin[r] = first->to_world.m[r][3];
    const vxk_transform to_world = vxk_geometry_to_transform(&grid->geometry);
    vxk_transform from_world;
    VXKI_TRY(vxk_transform_invert(&to_world, &from_world));

    double start[3] = {0}, end[3] = {0}, size[3];
    for (size_t v = 0; v < fusion->count; v++) {
        const vxk_transform to_grid = vxki_compose(&from_world, &fusion->views[v].to_world);
        double low[3], high[3];
        vxki_bound_faces(&fusion->views[v], &to_grid, low, high);
        for (int a = 0; a < 3; a++) {
            start[a] = fmin(start[a], ceil(low[a] + ON_A_FACE));
            end[a] = fmax(end[a], floor(high[a] - ON_A_FACE));
        }
    }
    for (int a = 0; a < 3; a++)
        size[a] = end[a] - start[a] + 1;
    VXKI_TRY(check_plausible(fusion, &from_world, size));
    for (int a = 0; a < 3; a++)
        grid->size[a] = (int64_t)size[a];
    vxki_map_point(&to_world, start, grid->geometry.origin);
done:
    return st;
}

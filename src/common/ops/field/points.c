/* Points through fields and chains, on the host: they are few, and want doubles. */
#include "chain.h"

/* In voxels. A point this near the face of a field is on it, as in resampling. */
static const double EDGE_SLACK = 1e-7;

typedef struct mapped_field {
    vxk_mapping components[3];
    const int64_t *size;
    bool in_double, clamps;
    vxk_transform to_index;
} mapped_field;

static double node_value(const mapped_field *f, int component, const int64_t node[3])
{
    const vxk_mapping *map = &f->components[component];
    const int64_t at = node[0] + node[1] * map->row_stride + node[2] * map->slice_stride;
    return f->in_double ? ((const double *)map->pixels)[at] : ((const float *)map->pixels)[at];
}

/* False, leaving the point alone, if it lies outside. */
static bool move_point(const mapped_field *f, double point[3])
{
    double index[3];
    vxk_transform_point(&f->to_index, point, index);
    for (int a = 0; a < 3; a++) {
        const double from_start = index[a] + 0.5 + EDGE_SLACK;
        if (!f->clamps && !(from_start >= 0 && from_start < (double)f->size[a]))
            return false;
        index[a] = fmin(fmax(index[a], 0), (double)(f->size[a] - 1));
    }
    for (int corner = 0; corner < 8; corner++) {
        int64_t node[3];
        double weight = 1;
        for (int a = 0; a < 3; a++) {
            const int upper = corner >> a & 1;
            const double fraction = index[a] - floor(index[a]);
            node[a] = VXKI_MIN((int64_t)index[a] + upper, f->size[a] - 1);
            weight *= upper ? fraction : 1 - fraction;
        }
        for (int c = 0; c < 3 && f->components[c].pixels; c++)
            point[c] += weight * node_value(f, c, node);
    }
    return true;
}

static vxk_status map_field(const vxki_link *link, mapped_field *f)
{
    const vxk_image *grid = link->field.along[0];
    f->size = vxki_size(grid);
    f->in_double = vxki_type(grid) == VXK_F64;
    f->clamps = link->clamps;
    vxk_status st = vxki_world_to_index(grid, NULL, &f->to_index);
    for (int c = 0; c < 3 && link->field.along[c] && st == VXK_OK; c++)
        st = vxk_image_map(link->field.along[c], VXK_READ, &f->components[c]);
    return st;
}

static bool is_finite(const double point[3])
{
    return isfinite(point[0]) && isfinite(point[1]) && isfinite(point[2]);
}

static void move_points(const vxk_chain *chain, const mapped_field *fields, const double *points,
                        int64_t count, double *mapped)
{
    int64_t outside = 0, lost = 0;
    for (int64_t i = 0; i < count; i++) {
        double point[3];
        memcpy(point, points + 3 * i, sizeof point);
        const bool was_finite = is_finite(point);
        bool inside = true;
        for (size_t k = 0; k < chain->count; k++) {
            vxk_transform_point(&chain->links[k].before, point, point);
            inside &= move_point(&fields[k], point);
        }
        vxk_transform_point(&chain->last, point, mapped + 3 * i);
        outside += !inside && is_finite(point);
        lost += was_finite && !is_finite(point);
    }
    if (outside)
        vxk_log(VXK_LOG_WARNINGS,
                "%" PRId64 " of %" PRId64 " points lie outside a field, which does not move them",
                outside, count);
    if (lost)
        vxk_log(VXK_LOG_WARNINGS,
                "%" PRId64 " of %" PRId64 " points meet a displacement that is not finite", lost,
                count);
}

static vxk_status map_points(const char *caller, const vxk_chain *chain, const double *points,
                             int64_t count, double *mapped)
{
    vxk_status st = VXK_OK;
    mapped_field *fields = NULL;
    VXKI_REQUIRE(chain, VXK_ERR_ARG, "%s: the chain is NULL", caller);
    VXKI_REQUIRE(count >= 0, VXK_ERR_ARG, "%s: count is %" PRId64, caller, count);
    VXKI_REQUIRE(!count || (points && mapped), VXK_ERR_ARG, "%s: points or mapped is NULL", caller);
    VXKI_NEW(fields, chain->count);
    for (size_t k = 0; k < chain->count; k++)
        VXKI_TRY(map_field(&chain->links[k], &fields[k]));
    move_points(chain, fields, points, count, mapped);
done:
    for (size_t k = 0; fields && k < chain->count; k++)
        for (int c = 0; c < 3; c++)
            vxk_image_unmap(&fields[k].components[c]);
    free(fields);
    return st;
}

vxk_status vxk_chain_map_points(const vxk_chain *chain, const double *points, int64_t count,
                                double *mapped)
{
    return map_points("vxk_chain_map_points", chain, points, count, mapped);
}

vxk_status vxk_field_map_points(const vxk_field *field, const double *points, int64_t count,
                                double *mapped)
{
    static const char caller[] = "vxk_field_map_points";
    vxki_link link;
    const vxk_chain chain = {.links = &link, .count = 1, .last = vxk_transform_identity()};
    const vxk_status st = vxki_link_of(caller, field, NULL, &link);
    return st == VXK_OK ? map_points(caller, &chain, points, count, mapped) : st;
}

#include "route.h"

static const int64_t EVERY_NODE[3] = {1, 1, 1};

static bool is_aligned(const vxk_image *grid, const vxk_image *field, const vxki_index_map *place)
{
    const vxk_transform identity = vxk_transform_identity();
    return vxki_sizes_match(grid, field) && vxki_transforms_equal(&place->to_input, &identity);
}

/* Whether the whole grid lies past one face of the field. */
static bool misses(const vxk_image *grid, const vxk_image *field, const vxki_index_map *place)
{
    for (int a = 0; a < 3; a++) {
        double low = place->to_input.m[a][3] + place->slack[a], high = low;
        for (int c = 0; c < 3; c++) {
            const double across = place->to_input.m[a][c] * (double)(vxki_size(grid)[c] - 1);
            low += fmin(across, 0);
            high += fmax(across, 0);
        }
        if (high < -0.5 || low >= (double)vxki_size(field)[a] - 0.5)
            return true;
    }
    return false;
}

/* Whether each node would be read and written by one item alone. */
static bool works_in_place(const vxki_components *outputs, const vxki_components *field)
{
    for (int a = 0; a < 3; a++)
        if (field->along[a] &&
            !(outputs->along[a] && vxki_same_pixels(outputs->along[a], field->along[a])))
            return false;
    return outputs->along[1]; /* Only the kernel that writes a field allows it. */
}

/* Adds a field that the output's world points reach through `path`. */
static vxk_status extend(vxk_context *ctx, const vxki_components *outputs, const vxki_link *link,
                         const vxk_transform *path, vxki_route *route)
{
    static const vxki_components none;
    vxk_status st;
    const int k = route->count++;
    const vxk_image *grid = outputs->along[0], *field = vxki_components_grid(&link->field);
    VXKI_TRY(vxki_world_map(grid, field, path, &route->places[k]));
    route->clamps[k] = link->clamps;
    route->effects[k] = vxk_transform_identity();
    for (int a = 0; a < 3; a++)
        route->effects[k].m[a][a] = link->field.along[a] != NULL;
    if (k == 0) {
        route->aligned = is_aligned(grid, field, &route->places[0]);
        if (!link->clamps && misses(grid, field, &route->places[0]))
            vxk_log(VXK_LOG_WARNINGS, "the output lies wholly outside the field, which therefore "
                                      "moves nothing; check the grids, and the order of any chain");
    } else {
        vxk_transform to_voxels;
        VXKI_TRY(vxki_world_to_index(field, NULL, &to_voxels));
        route->effects[0] = vxk_transform_compose(&link->before, &route->effects[0]);
        route->first_to_second = vxk_transform_compose(&to_voxels, &route->effects[0]);
    }
    const bool in_place = k == 0 && route->aligned && works_in_place(outputs, &link->field);
    st = vxki_components_load(ctx, in_place ? &none : outputs, &link->field, route->real,
                              &route->fields[k]);
done:
    return st;
}

/* Replaces two fields by their sum on `grid`, which makes room for another. */
static vxk_status shorten(vxk_context *ctx, const vxk_image *grid, bool holds_sum,
                          vxki_route *route)
{
    static const vxk_transform nothing;
    vxk_status st = VXK_OK;
    vxki_components sum = {0};
    if (holds_sum)
        for (int a = 0; a < 3; a++)
            sum.along[a] = vxk_image_retain(route->fields[0].along[a]);
    else
        VXKI_TRY(vxki_components_create(grid, route->real, 3, &sum));
    VXKI_TRY(vxki_route_flatten(ctx, &sum, route, &nothing));
    vxki_route_release(route);
    route->count = 1;
    route->fields[0] = sum;
    route->places[0] = (vxki_index_map){.to_input = vxk_transform_identity()};
    route->aligned = true;
    route->effects[0] = vxk_transform_identity();
    return VXK_OK;
done:
    vxki_components_release(&sum);
    return st;
}

vxk_status vxki_route_load(const char *caller, vxk_context *ctx, const vxki_components *outputs,
                           const vxk_chain *chain, vxk_type real, vxki_route *route)
{
    vxk_status st = VXK_OK;
    vxk_transform path = vxk_transform_identity();
    *route = (vxki_route){.caller = caller, .real = real};
    for (size_t k = 0; k < chain->count; k++) {
        if (route->count == 2)
            VXKI_TRY(shorten(ctx, outputs->along[0], k > 2, route));
        path = vxk_transform_compose(&chain->links[k].before, &path);
        VXKI_TRY(extend(ctx, outputs, &chain->links[k], &path, route));
    }
    for (int k = 0; k < route->count; k++)
        route->effects[k] = vxk_transform_compose(&chain->last, &route->effects[k]);
done:
    return st;
}

void vxki_route_release(vxki_route *route)
{
    vxki_components_release(&route->fields[0]);
    vxki_components_release(&route->fields[1]);
}

vxk_status vxki_route_encode(const vxki_route *route, const vxk_image *dst, const int64_t stride[3],
                             const vxk_transform *to_units, field_route *encoded)
{
    vxk_status st = VXK_OK;
    const vxki_sampling how = {.caller = route->caller};
    const vxki_sampler linear = {.order = 1, .real = route->real};
    *encoded = (field_route){0};
    encoded->first_to_second = vxki_field_matrix(route->real, &route->first_to_second, 1);
    for (int k = 0; k < route->count; k++) {
        field_place *place = &encoded->places[k];
        const vxk_transform map = vxki_kernel_map(&route->places[k], linear.order, stride);
        VXKI_TRY(vxki_map_encode(&how, route->real, dst, vxki_components_grid(&route->fields[k]),
                                 &map, &place->map));
        const spline_edges edges = vxki_edges(&linear, VXKI_BOUNDS_FACES, &route->places[k], 1);
        memcpy(place->before, edges.before, sizeof place->before);
        place->clamps = route->clamps[k];
        const vxk_transform effect = vxk_transform_compose(to_units, &route->effects[k]);
        encoded->effects[k] = vxki_field_matrix(route->real, &effect, 1);
    }
done:
    return st;
}

int vxki_route_components(const vxki_route *route)
{
    int components = 2;
    for (int k = 0; k < route->count; k++)
        components = VXKI_MAX(components, vxki_components_read(&route->fields[k]));
    return components;
}

bool vxki_route_is_huge(const vxki_route *route)
{
    return vxki_components_are_huge(&route->fields[0]) ||
           vxki_components_are_huge(&route->fields[1]);
}

vxk_status vxki_route_flatten(vxk_context *ctx, const vxki_components *dst, const vxki_route *route,
                              const vxk_transform *linear)
{
    const vxk_image *grid = dst->along[0];
    const vxk_transform identity = vxk_transform_identity();
    field_route encoded;
    const vxk_status st = vxki_route_encode(route, grid, EVERY_NODE, &identity, &encoded);
    if (st != VXK_OK)
        return st;
    const field_matrix slope = vxki_field_matrix(route->real, linear, 1);
    field_vector at_origin;
    for (int a = 0; a < 3; a++)
        at_origin.along[a] = vxki_field_number(route->real, linear->m[a][3]);

    const bool huge = vxki_components_are_huge(dst) || vxki_route_is_huge(route);
    const vxki_kernel plain =
        vxki_field_kernel("field/flatten.cl", "field_flatten", vxki_type(grid), route->real,
                          vxki_route_components(route), huge);
    const vxki_kernel kernel =
        vxki_kernel_with(plain.file, plain.name, "%s -DFIELDS=%d -DALIGNED=%d", plain.defines,
                         route->count, route->aligned);
    const vxki_arg args[] = {VXKI_FIELD_OUT(dst),
                             VXKI_FIELD_IN(&route->fields[0]),
                             VXKI_FIELD_IN(&route->fields[1]),
                             vxki_struct(&encoded),
                             vxki_struct(&slope),
                             vxki_struct(&at_origin)};
    return vxki_launch_over_nodes(ctx, &kernel, grid, args, VXKI_COUNT(args));
}

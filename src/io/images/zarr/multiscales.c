#include "multiscales.h"

#ifdef VXKI_HAVE_JANSSON

const json_t *vxki_ome_pyramids(const vxki_zarr_node *group)
{
    /* Since 0.5, all that is OME's lies under one key. */
    const json_t *ome = json_object_get(group->attributes, "ome");
    const json_t *pyramids = json_object_get(ome, "multiscales");
    if (!pyramids)
        pyramids = json_object_get(group->attributes, "multiscales");
    return !group->is_array && json_array_size(pyramids) ? pyramids : NULL;
}

const char *vxki_ome_version(const vxki_zarr_node *group, const json_t *pyramid)
{
    const char *version = vxki_json_text(json_object_get(group->attributes, "ome"), "version");
    return *version ? version : vxki_json_text(pyramid, "version");
}

size_t vxki_ome_level_count(const json_t *pyramid)
{
    return json_array_size(json_object_get(pyramid, "datasets"));
}

static const json_t *level_of(const json_t *pyramid, size_t level)
{
    return json_array_get(json_object_get(pyramid, "datasets"), level);
}

const char *vxki_ome_level_path(const json_t *pyramid, size_t level)
{
    return vxki_json_text(level_of(pyramid, level), "path");
}

/* An axis is an object, or in 0.3 just its name. */
static vxki_role role_of_axis(const json_t *axis)
{
    const char *type = vxki_json_text(axis, "type");
    const vxki_role named = vxki_role_of_name(json_is_string(axis) ? json_string_value(axis)
                                                                   : vxki_json_text(axis, "name"));
    if (!strcmp(type, "time"))
        return VXKI_ROLE_FRAME;
    if (!strcmp(type, "channel"))
        return VXKI_ROLE_CHANNEL;
    if (!strcmp(type, "space"))
        return named <= VXKI_ROLE_Z ? named : VXKI_ROLE_UNNAMED;
    return named == VXKI_ROLE_UNNAMED ? VXKI_ROLE_NOT_SPACE : named;
}

/* Follows the ruler with the scales and translations of a level or of the whole pyramid. */
static vxk_status apply_transformations(const json_t *owner, int rank, vxki_ruler *ruler)
{
    const json_t *list = json_object_get(owner, "coordinateTransformations");
    if (list && !json_is_null(list) && !json_is_array(list))
        return vxki_fail(VXK_ERR_FORMAT, "its coordinateTransformations are not a list");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *type = vxki_json_text(item, "type");
        const bool is_scale = !strcmp(type, "scale");
        double values[VXKI_MOST_DIMENSIONS];
        if (!strcmp(type, "identity"))
            continue;
        if (!is_scale && strcmp(type, "translation") != 0)
            return vxki_fail(VXK_ERR_UNSUPPORTED,
                             "it is placed by a transformation of type \"%.40s\"; voxkern applies "
                             "only scales and translations",
                             type);
        if (!vxki_json_numbers(json_object_get(item, type), (size_t)rank, values))
            return vxki_fail(VXK_ERR_FORMAT,
                             "its %s is not a list of one number for each of the %d axes", type,
                             rank);
        for (int d = 0; d < rank; d++) {
            ruler->step[d] *= is_scale ? values[d] : 1;
            ruler->first[d] = is_scale ? ruler->first[d] * values[d] : ruler->first[d] + values[d];
        }
    }
    return VXK_OK;
}

/* In the units of the axes. */
static vxk_status measure_level(const json_t *pyramid, size_t level, int rank, vxki_ruler *ruler)
{
    *ruler = (vxki_ruler){.step = {1, 1, 1, 1, 1, 1, 1, 1}};
    const vxk_status st = apply_transformations(level_of(pyramid, level), rank, ruler);
    return st == VXK_OK ? apply_transformations(pyramid, rank, ruler) : st;
}

static const char *unit_of(const json_t *axes, int dimension)
{
    if (dimension < 0)
        return NULL;
    return json_string_value(json_object_get(json_array_get(axes, (size_t)dimension), "unit"));
}

static vxk_status convert_lengths(const json_t *pyramid, const vxki_volume *volume,
                                  const char *path, vxki_ruler *ruler)
{
    vxk_status st;
    const char *units[3];
    double millimetres[3];
    vxki_ruler finest;
    bool unit_is_missing = false;

    VXKI_TRY(measure_level(pyramid, 0, volume->array->rank, &finest));
    for (int a = 0; a < 3; a++)
        units[a] = unit_of(json_object_get(pyramid, "axes"), volume->dimension[a]);
    vxki_header_units(path, units, millimetres);
    for (int a = 0; a < 3; a++) {
        const int d = volume->dimension[a];
        if (d < 0)
            continue;
        VXKI_REQUIRE(ruler->step[d] != 0 || volume->size[a] == 1, VXK_ERR_FORMAT,
                     "its scale along %c is 0", "xyz"[a]);
        const bool is_calibrated = finest.step[d] != 1 || units[VXKI_ROLE_X];
        unit_is_missing |= !units[a] && is_calibrated && volume->size[a] > 1;
        ruler->step[d] *= millimetres[a];
        ruler->first[d] *= millimetres[a];
    }
    if (unit_is_missing)
        vxk_log(VXK_LOG_WARNINGS, "%s has an axis without a unit, which is taken for millimetres",
                path);
done:
    return st;
}

static void find_time_step(const json_t *axes, int dimension, const vxki_ruler *ruler,
                           vxk_reader *reader)
{
    const char *unit = unit_of(axes, dimension);
    if (!unit || !(ruler->step[dimension] > 0))
        return;
    reader->time_step = ruler->step[dimension] * vxki_header_seconds(unit);
    reader->time_origin = ruler->first[dimension] * vxki_header_seconds(unit);
}

vxk_status vxki_ome_interpret(const json_t *pyramid, size_t level, vxki_chunked *array,
                              vxki_volume *volume, vxk_reader *reader)
{
    vxk_status st;
    const json_t *axes = json_object_get(pyramid, "axes");
    vxki_role roles[VXKI_MOST_DIMENSIONS];
    vxki_ruler ruler;

    VXKI_REQUIRE(!json_object_get(pyramid, "coordinateSystems"), VXK_ERR_UNSUPPORTED,
                 "it has the coordinateSystems of OME-Zarr 0.6; voxkern reads up to 0.5");
    VXKI_REQUIRE(!axes || json_array_size(axes) == (size_t)array->rank, VXK_ERR_FORMAT,
                 "it names %zu axes, but its array has %d dimensions", json_array_size(axes),
                 array->rank);
    for (int d = 0; d < array->rank; d++)
        roles[d] = axes ? role_of_axis(json_array_get(axes, (size_t)d)) : VXKI_ROLE_UNNAMED;
    VXKI_TRY(vxki_volume_init(volume, array, roles));
    VXKI_TRY(measure_level(pyramid, level, array->rank, &ruler));
    VXKI_TRY(convert_lengths(pyramid, volume, reader->path, &ruler));
    find_time_step(axes, volume->dimension[VXKI_ROLE_FRAME], &ruler, reader);
    st = vxki_volume_place(volume, &ruler, reader);
done:
    return st;
}
#endif

#include "description.h"

#include "layout.h"

#ifdef VXKI_HAVE_JANSSON

static const char *const AXIS_NAMES[] = {"x", "y", "z", "c", "t"};

typedef struct length_unit {
    const char *name; /* NULL for an image that was never calibrated. */
    double per_mm;
} length_unit;

static length_unit choose_unit(const vxk_geometry *geometry)
{
    if (vxki_uncalibrated(geometry))
        return (length_unit){NULL, 1};
    if (geometry->spacing[0] < 1e-5)
        return (length_unit){"nanometer", 1e6};
    if (geometry->spacing[0] < 1e-1)
        return (length_unit){"micrometer", 1e3};
    return (length_unit){"millimeter", 1};
}

/* Frees the list if `item` cannot join it, and gives NULL, which then fails json_pack(). */
static json_t *append(json_t *list, json_t *item)
{
    if (!json_array_append_new(list, item))
        return list;
    if (list)
        json_delete(list);
    return NULL;
}

static json_t *describe_axes(const vxk_writer *writer, const vxki_zarr_plan *plan)
{
    static const char *const TYPES[] = {"space", "space", "space", "channel", "time"};
    const char *length = choose_unit(&writer->desc.geometry).name;
    const char *units[] = {length, length, length, NULL, writer->time_step > 0 ? "second" : NULL};
    json_t *axes = json_array();
    for (int d = 0; d < plan->rank; d++) {
        const vxki_role role = plan->axes[d];
        axes = append(axes, json_pack("{ss ss ss*}", "name", AXIS_NAMES[role], "type", TYPES[role],
                                      "unit", units[role]));
    }
    return axes;
}

static json_t *describe_level(const vxk_writer *writer, const vxki_zarr_plan *plan, int number)
{
    const vxk_geometry *g = &writer->desc.geometry;
    const double per_mm = choose_unit(g).per_mm, *scale = plan->levels[number].scale;
    double step[VXKI_ROLE_COUNT] = {[VXKI_ROLE_CHANNEL] = 1, [VXKI_ROLE_FRAME] = 1};
    double first[VXKI_ROLE_COUNT] = {0};
    char path[16];

    for (int a = 0; a < 3; a++) {
        step[a] = g->spacing[a] * scale[a] * per_mm;
        /* A coarse voxel's centre is that of the voxels that it averages. */
        first[a] = (g->origin[a] + g->spacing[a] * (scale[a] - 1) / 2) * per_mm;
    }
    if (writer->time_step > 0) {
        step[VXKI_ROLE_FRAME] = writer->time_step;
        first[VXKI_ROLE_FRAME] = writer->time_origin;
    }
    json_t *steps = json_array(), *firsts = json_array();
    for (int d = 0; d < plan->rank; d++) {
        steps = append(steps, json_pack("f", step[plan->axes[d]]));
        firsts = append(firsts, json_pack("f", first[plan->axes[d]]));
    }
    snprintf(path, sizeof path, "%d", number);
    return json_pack("{ss s[{ss so} {ss so}]}", "path", path, "coordinateTransformations", "type",
                     "scale", "scale", steps, "type", "translation", "translation", firsts);
}

/* A list with an entry for each axis, from those in space. */
static json_t *list_counts(const vxki_zarr_plan *plan, const int64_t space[3], int64_t channels,
                           int64_t frames)
{
    const json_int_t counts[] = {space[0], space[1], space[2], channels, frames};
    json_t *list = json_array();
    for (int d = 0; d < plan->rank; d++)
        list = append(list, json_pack("I", counts[plan->axes[d]]));
    return list;
}

static json_t *describe_array(const vxk_writer *writer, const vxki_zarr_plan *plan, int number)
{
    const vxki_level *level = &plan->levels[number];
    const int type = writer->desc.type, size = (int)vxki_sample_size(type);
    json_t *shape = list_counts(plan, level->size, writer->channels, writer->frames);
    json_t *chunk = list_counts(plan, level->chunk, 1, 1);
    /* clang-format off */
    if (plan->version == 2) {
        const char *order = size == 1 ? "|" : VXKI_BIG_ENDIAN ? ">" : "<";
        const char code[] = {order[0], vxki_zarr_type_letter(type), (char)('0' + size), 0};
        return json_pack("{si so so ss si ss sn ss s{ss ss si si si}}",
            "zarr_format", 2, "shape", shape, "chunks", chunk, "dtype", code, "fill_value", 0,
            "order", "C", "filters", "dimension_separator", "/",
            "compressor", "id", "blosc", "cname", plan->compressor, "clevel", plan->effort,
                "shuffle", 1, "blocksize", 0);
    }
    json_t *names = json_array();
    for (int d = 0; d < plan->rank; d++)
        names = append(names, json_pack("s", AXIS_NAMES[plan->axes[d]]));
    return json_pack(
        "{si ss so ss si so s{ss s{so}} s{ss s{ss}} s[{ss s{ss}} {ss s{ss si ss si si}}]}",
        "zarr_format", 3, "node_type", "array", "shape", shape,
        "data_type", vxki_zarr_type_name(type), "fill_value", 0, "dimension_names", names,
        "chunk_grid", "name", "regular", "configuration", "chunk_shape", chunk,
        "chunk_key_encoding", "name", "default", "configuration", "separator", "/",
        "codecs",
            "name", "bytes", "configuration", "endian", VXKI_BIG_ENDIAN ? "big" : "little",
            "name", "blosc", "configuration", "cname", plan->compressor, "clevel", plan->effort,
                "shuffle", "shuffle", "typesize", size, "blocksize", 0);
    /* clang-format on */
}

/* Frees `json`. */
static vxk_status put(const vxki_zarr_destination *destination, const char *name, json_t *json)
{
    /* More digits would show the rounding of a change of unit. */
    const size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(15);
    char *text = json ? json_dumps(json, flags) : NULL;
    if (json)
        json_delete(json);
    if (!text)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for its metadata");
    const vxk_status st = vxki_zarr_destination_put(destination, name, text, strlen(text));
    free(text);
    return st;
}

vxk_status vxki_zarr_write_metadata(const vxk_writer *writer, const vxki_zarr_plan *plan,
                                    const vxki_zarr_destination *destination)
{
    vxk_status st;
    const bool is_old = plan->version == 2;

    for (int level = 0; level < plan->level_count; level++) {
        char name[32];
        snprintf(name, sizeof name, "%d/%s", level, is_old ? ".zarray" : "zarr.json");
        VXKI_TRY(put(destination, name, describe_array(writer, plan, level)));
    }
    json_t *levels = json_array();
    for (int level = 0; level < plan->level_count; level++)
        levels = append(levels, describe_level(writer, plan, level));
    json_t *pyramids = json_pack("[{ss* ss so so}]", "version", is_old ? "0.4" : NULL, "type",
                                 "mean", "axes", describe_axes(writer, plan), "datasets", levels);
    if (!is_old)
        return put(destination, "zarr.json",
                   json_pack("{si ss s{s{ss so}}}", "zarr_format", 3, "node_type", "group",
                             "attributes", "ome", "version", "0.5", "multiscales", pyramids));
    VXKI_TRY(put(destination, ".zattrs", json_pack("{so}", "multiscales", pyramids)));
    VXKI_TRY(put(destination, ".zgroup", json_pack("{si}", "zarr_format", 2)));
done:
    return st;
}
#endif

/* `voxkern info`: prints what an image's header says. */
#include "../inputs/choices.h"
#include "../inputs/raw_scan.h"

#include <inttypes.h>
#include <stdio.h>

static int as_json;

static struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "Print JSON", NULL},
    POPT_TABLEEND,
};

static void print_json(const vxk_image_desc *desc, const vxk_file_info *info, double time_step,
                       const char *letters, json_t *series, json_t *scan)
{
    const vxk_geometry *g = &desc->geometry;
    const vxk_transform matrix = vxk_geometry_to_transform(g);
    json_t *size = json_pack("[III]", (json_int_t)desc->size[0], (json_int_t)desc->size[1],
                             (json_int_t)desc->size[2]);
    json_t *direction = json_array();
    for (int row = 0; row < 3; row++)
        json_array_append_new(direction, tool_json_numbers(g->direction[row], 3));

    json_t *all = json_object();
    json_object_set_new(all, "format", json_string(info->format));
    json_object_set_new(all, "compressed", json_boolean(info->compressed));
    json_object_set_new(all, "type", json_string(vxk_type_name((vxk_type)desc->type)));
    json_object_set_new(all, "size", size);
    json_object_set_new(all, "frames", json_integer(info->frames));
    if (time_step > 0)
        json_object_set_new(all, "time_step", json_real(time_step));
    json_object_set_new(all, "channels", json_integer(info->channels));
    json_object_set_new(all, "levels", json_integer(info->levels));
    json_object_set_new(all, "spacing", tool_json_numbers(g->spacing, 3));
    json_object_set_new(all, "origin", tool_json_numbers(g->origin, 3));
    json_object_set_new(all, "direction", direction);
    json_object_set_new(all, "orientation", json_string(letters));
    json_object_set_new(all, "index_to_world", tool_json_transform(&matrix));
    if (series)
        json_object_set(all, "series", series);
    if (scan)
        json_object_set(all, "scan", scan);
    tool_print_json(all);
}

typedef struct length_unit {
    const char *name;
    double per_mm;
} length_unit;

/* One unit for all of an image's lengths, which keep more digits than tool_length() gives. */
static length_unit unit_for(double spacing_mm)
{
    if (spacing_mm < 1e-5)
        return (length_unit){"nm", 1e6};
    if (spacing_mm < 1e-2)
        return (length_unit){"um", 1e3};
    return (length_unit){"mm", 1};
}

static void print_text(const vxk_image_desc *desc, const vxk_file_info *info, double time_step,
                       const char *letters)
{
    const vxk_geometry *g = &desc->geometry;
    printf("format       %s%s\n", info->format, info->compressed ? ", compressed" : "");
    printf("type         %s\n", vxk_type_name((vxk_type)desc->type));
    printf("size         %" PRId64 " x %" PRId64 " x %" PRId64 "\n", desc->size[0], desc->size[1],
           desc->size[2]);
    if (info->frames > 1)
        printf("frames       %" PRId64 "\n", info->frames);
    if (time_step > 0)
        printf("time step    %g s\n", time_step);
    if (info->channels > 1)
        printf("channels     %" PRId64 "\n", info->channels);
    if (info->levels > 1)
        printf("levels       %" PRId64 "\n", info->levels);
    const length_unit u = unit_for(g->spacing[0]);
    printf("spacing      %g x %g x %g %s\n", g->spacing[0] * u.per_mm, g->spacing[1] * u.per_mm,
           g->spacing[2] * u.per_mm, u.name);
    printf("origin       %g, %g, %g %s (LPS)\n", g->origin[0] * u.per_mm, g->origin[1] * u.per_mm,
           g->origin[2] * u.per_mm, u.name);
    printf("orientation  %s\n", letters);
    for (int row = 0; row < 3; row++)
        printf("%-12s %9.6f %9.6f %9.6f\n", row ? "" : "direction", g->direction[row][0],
               g->direction[row][1], g->direction[row][2]);
}

/* A file's name need not be UTF-8. */
static json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    return string ? string : json_string("?");
}

static void add_series(void *all, const vxk_series_entry *entry)
{
    json_array_append_new(all, json_pack("{so so s[II] sI}", "name", json_text(entry->name),
                                         "description", json_text(entry->description), "size",
                                         (json_int_t)entry->size[0], (json_int_t)entry->size[1],
                                         "planes", (json_int_t)entry->planes));
}

static void print_series(const json_t *all)
{
    size_t i;
    json_t *entry;
    printf("%-12s %13s %7s  %s\n", "series", "size", "planes", "description");
    json_array_foreach (all, i, entry) {
        const char *name, *description;
        json_int_t width, height, planes;
        json_unpack(entry, "{ss ss s[II] sI}", "name", &name, "description", &description, "size",
                    &width, &height, "planes", &planes);
        printf("%-12s %5lld x %5lld %7lld  %s\n", name, width, height, planes, description);
    }
}

/* What can be chosen, if there is a choice and none is made. Else NULL. */
static vxk_status list_choices(const char *path, const vxk_read_opts *opts, json_t **series)
{
    *series = NULL;
    if (opts->series)
        return VXK_OK;
    json_t *all = json_array();
    const vxk_status st = vxk_list_series(path, add_series, all);
    if (st == VXK_OK && json_array_size(all) > 1)
        *series = all;
    else
        json_decref(all);
    return st;
}

static int run(const char *const *operands)
{
    vxk_status st;
    vxk_reader *reader = NULL;
    vxk_read_opts opts = tool_read_options(operands[0]);
    opts.frame_chosen = opts.channel_chosen = 1;
    vxk_file_info info = {.struct_size = sizeof info};
    vxk_series_desc timing = {.struct_size = sizeof timing};
    char letters[4];
    json_t *series = NULL, *scan = NULL;

    TRY(list_choices(operands[0], &opts, &series));
    st = vxk_reader_open(operands[0], &opts, &reader);
    if (st == VXK_ERR_ARG && series) { /* None of them is the default. */
        if (as_json)
            tool_print_json(json_pack("{sO}", "series", series));
        else
            print_series(series);
        st = VXK_OK;
        goto done;
    }
    TRY(st);
    TRY(vxk_reader_info(reader, &info));
    TRY(vxk_reader_describe_series(reader, &timing));
    const vxk_image_desc desc = vxk_reader_describe(reader);
    vxk_name_orientation(&desc.geometry, letters);
    scan = tool_describe_raw_scan(reader);
    if (as_json)
        print_json(&desc, &info, timing.time_step, letters, series, scan);
    else
        print_text(&desc, &info, timing.time_step, letters);
    if (scan && !as_json)
        tool_print_raw_scan(scan);
    if (series && !as_json)
        print_series(series);
done:
    json_decref(scan);
    json_decref(series);
    vxk_reader_release(reader);
    return tool_exit_status(st);
}

const command command_info = {
    .summary = "Show an image's format, type, size and geometry",
    .operands = "IN",
    .details = "Reads only the header. Positions are LPS, as in ITK, and the JSON's lengths are\n"
               "always millimetres. The orientation names the side that each axis runs towards.\n"
               "Where IN holds several series, it lists the names that --series takes.\n"
               "Of a raw tomography file, it also gives the flats, darks and angles.\n\n"
               "Example: voxkern info t1.nii.gz --json",
    .images = "IN",
    .operand_count = 1,
    .options = options,
    .run = run,
};

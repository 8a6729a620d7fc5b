/* voxkern devices: what the machine has, and why anything is missing or unusable. */
#include "command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int as_json;

static struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON instead of a table", NULL}, POPT_TABLEEND};

static const char *kind_name(int32_t kind)
{
    static const char *const names[] = {"discrete_gpu", "integrated_gpu", "cpu", "other"};
    return names[kind - VXK_DEVICE_DISCRETE_GPU];
}

static json_t *words_json(const char *list)
{
    json_t *words = json_array();
    while (*list) {
        const size_t length = strcspn(list, ",");
        json_array_append_new(words, json_stringn(list, length));
        list += length + strspn(list + length, ",");
    }
    return words;
}

static json_t *device_json(int32_t index, const vxk_device_info *device)
{
    json_t *object = json_object();
    json_object_set_new(object, "index", json_integer(index));
    json_object_set_new(object, "backend",
                        json_string(vxk_backend_name((vxk_backend)device->backend)));
    json_object_set_new(object, "name", json_string(device->name));
    json_object_set_new(object, "kind", json_string(kind_name(device->kind)));
    json_object_set_new(object, "driver", json_string(device->driver));
    json_object_set_new(object, "uuid", json_string(device->uuid));
    json_object_set_new(object, "compute_units", json_integer(device->compute_units));
    json_object_set_new(object, "memory_bytes", json_integer((json_int_t)device->memory_bytes));
    json_object_set_new(object, "max_buffer_bytes",
                        json_integer((json_int_t)device->max_buffer_bytes));
    json_object_set_new(object, "has_f64", json_boolean(device->has_f64));
    json_object_set_new(object, "without", words_json(device->without));
    json_object_set_new(object, "problem",
                        *device->problem ? json_string(device->problem) : json_null());
    return object;
}

static void print_row(int32_t index, const vxk_device_info *device)
{
    if (index == 0)
        puts("index  backend  kind            units      memory  name (driver)");
    printf("%5d  %-7s  %-14s  %5d  %6.1f GiB  %s (%s)\n", index,
           vxk_backend_name((vxk_backend)device->backend), kind_name(device->kind),
           device->compute_units, (double)device->memory_bytes / (1 << 30), device->name,
           device->driver);
    if (*device->problem)
        printf("       unusable: %s\n", device->problem);
    if (*device->without)
        printf("       without: %s\n", device->without);
}

static int run(const char *const *operands)
{
    (void)operands;
    json_t *devices = json_array();
    bool has_rows[VXK_BACKEND_CUDA + 1] = {false};
    for (int32_t i = 0; i < vxk_device_count(); i++) {
        vxk_device_info info = {.struct_size = sizeof info};
        const vxk_status st = vxk_device_describe(i, &info);
        if (st != VXK_OK) {
            json_decref(devices);
            return tool_exit_status(st);
        }
        json_array_append_new(devices, device_json(i, &info));
        has_rows[info.backend] = true;
        if (!as_json)
            print_row(i, &info);
    }
    json_t *problems = json_object();
    for (vxk_backend backend = VXK_BACKEND_OPENCL; backend <= VXK_BACKEND_CUDA; backend++) {
        const char *problem = vxk_backend_problem(backend), *name = vxk_backend_name(backend);
        if (problem)
            json_object_set_new(problems, name, json_string(problem));
        if (problem && !as_json && !has_rows[backend]) /* Rows give their own reasons. */
            printf("no %s device: %s\n", name, problem);
    }
    json_t *report = json_pack("{so so}", "devices", devices, "unavailable", problems);
    if (as_json)
        tool_print_json(report);
    else
        json_decref(report);
    return EXIT_SUCCESS;
}

const command command_devices = {
    .summary = "List the devices, best first",
    .details =
        "Other commands take the first usable device that VXK_BACKEND and VXK_DEVICE allow.\n\n"
        "Example:\n  VXK_BACKEND=opencl VXK_DEVICE=gpu voxkern bench",
    .options = options,
    .run = run,
};

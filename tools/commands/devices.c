#include "command.h"

#include <stdio.h>
#include <stdlib.h>

static int as_json;

static struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON instead of a table", NULL}, POPT_TABLEEND};

static const char *kind_name(int32_t kind)
{
    static const char *const names[] = {"discrete_gpu", "integrated_gpu", "cpu", "other"};
    return names[kind - VXK_DEVICE_DISCRETE_GPU];
}

static json_t *device_json(int32_t index, const vxk_device_info *d)
{
    return json_pack("{si ss ss ss ss ss si sI sI sb}", "index", index, "backend",
                     vxk_backend_name((vxk_backend)d->backend), "name", d->name, "kind",
                     kind_name(d->kind), "driver", d->driver, "uuid", d->uuid, "compute_units",
                     d->compute_units, "memory_bytes", (json_int_t)d->memory_bytes,
                     "max_buffer_bytes", (json_int_t)d->max_buffer_bytes, "has_f64", d->has_f64);
}

static void print_row(int32_t index, const vxk_device_info *d)
{
    if (index == 0)
        puts("index  backend  kind            units      memory  name (driver)");
    printf("%5d  %-7s  %-14s  %5d  %6.1f GiB  %s (%s)\n", index,
           vxk_backend_name((vxk_backend)d->backend), kind_name(d->kind), d->compute_units,
           (double)d->memory_bytes / (1 << 30), d->name, d->driver);
}

static int run(const char *const *operands)
{
    (void)operands;
    json_t *devices = json_array(), *problems = json_object();
    vxk_device_info info = {.struct_size = sizeof info};
    for (int32_t i = 0; i < vxk_device_count() && vxk_device_describe(i, &info) == VXK_OK; i++) {
        json_array_append_new(devices, device_json(i, &info));
        if (!as_json)
            print_row(i, &info);
    }
    for (vxk_backend backend = VXK_BACKEND_OPENCL; backend <= VXK_BACKEND_CUDA; backend++) {
        const char *problem = vxk_backend_problem(backend), *name = vxk_backend_name(backend);
        if (problem)
            json_object_set_new(problems, name, json_string(problem));
        if (problem && !as_json)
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
    .details = "Other commands take the first device that VXK_BACKEND and VXK_DEVICE allow.\n\n"
               "Example:\n  VXK_BACKEND=opencl VXK_DEVICE=gpu voxkern bench",
    .options = options,
    .run = run,
};

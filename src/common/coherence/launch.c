#include "launch.h"

#include "command.h"
#include "common/runtime/queue.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    OCCUPANCY_OPTIONS_BYTES = 80 /* Room for what vxki_occupancy_options() appends. */
};

/* A launch's parameters, and the values that they point to. */
typedef struct binding {
    vxki_param params[VXKI_MAX_PARAMS];
    void *handles[VXKI_MAX_PARAMS];
    vxk_layout layouts[VXKI_MAX_PARAMS];
    size_t count;
} binding;

vxki_kernel vxki_kernel_with(const char *file, const char *name, const char *defines_format, ...)
{
    vxki_kernel kernel = {.file = file, .name = name};
    va_list args;
    va_start(args, defines_format);
    vsnprintf(kernel.defines, sizeof kernel.defines, defines_format, args);
    va_end(args);
    return kernel;
}

static vxki_grid cpu_grid_over(const int64_t size[3])
{
    return (vxki_grid){.groups = {1, vxki_ceil_div(size[1], VXK_CPU_ROWS), size[2]},
                       .group_size = {1, 1, 1}};
}

static vxki_grid gpu_grid_over(const int64_t size[3])
{
    return (vxki_grid){.groups = {vxki_ceil_div(size[0], VXK_GPU_LANES * VXK_GPU_STEPS),
                                  vxki_ceil_div(size[1], VXK_GPU_ROWS), size[2]},
                       .group_size = {VXK_GPU_LANES, VXK_GPU_ROWS, 1}};
}

static bool grid_fits(const vxki_grid *grid, const int64_t max_groups[3])
{
    return grid->groups[0] <= max_groups[0] && grid->groups[1] <= max_groups[1] &&
           grid->groups[2] <= max_groups[2];
}

static vxk_status fail_grid(const vxki_grid *grid, const int64_t max_groups[3])
{
    return vxki_fail(VXK_ERR_ARG,
                     "a grid of %" PRId64 " x %" PRId64 " x %" PRId64
                     " groups is past the device's limit of %" PRId64 " x %" PRId64 " x %" PRId64,
                     grid->groups[0], grid->groups[1], grid->groups[2], max_groups[0],
                     max_groups[1], max_groups[2]);
}

vxk_status vxki_grid_fit(vxki_grid *grid, const int64_t max_groups[3], int *long_axis)
{
    /* Trading x with itself comes first, and leaves the grid as it is. */
    for (*long_axis = 0; *long_axis < 3; ++*long_axis) {
        vxki_grid traded = *grid;
        traded.groups[0] = grid->groups[*long_axis];
        traded.groups[*long_axis] = grid->groups[0];
        if (grid_fits(&traded, max_groups)) {
            *grid = traded;
            return VXK_OK;
        }
    }
    return fail_grid(grid, max_groups);
}

static vxk_status blame_hidden_features(const vxki_device *device, vxk_status st)
{
    if (*device->info.without)
        vxk_set_error("%s (VXK_WITHOUT=%s)", vxk_last_error(), device->info.without);
    return st;
}

/* Some drivers end the process when the things that check_args() and check_groups() look at are
 * wrong. */

static vxk_status check_args(const vxki_device *device, const vxki_entry_point *entry,
                             const vxki_arg *args, size_t count)
{
    size_t param_count = count, local_count = 0;
    uint64_t local_bytes = entry->info.local_bytes;
    for (size_t i = 0; i < count; i++) {
        if (args[i].kind == VXKI_ARG_IMAGE)
            param_count++; /* For its layout. */
        if (args[i].kind == VXKI_ARG_LOCAL) {
            local_count++;
            local_bytes += args[i].size;
        }
    }
    if (param_count > VXKI_MAX_PARAMS)
        return vxki_fail(VXK_ERR_ARG, "kernel %s is given %zu arguments; the limit is %d",
                         entry->name, param_count, VXKI_MAX_PARAMS);
    /* Local memory is a parameter in OpenCL and none in CUDA, so with it the count is unsure. */
    const bool count_is_known = entry->info.param_count >= 0 && !local_count;
    if (count_is_known && (size_t)entry->info.param_count != param_count)
        return vxki_fail(VXK_ERR_ARG, "kernel %s takes %d arguments, but is given %zu", entry->name,
                         entry->info.param_count, param_count);
    if (local_bytes > device->local_bytes) {
        vxk_set_error("kernel %s needs %" PRIu64 " bytes of local memory, but %s has %" PRIu64,
                      entry->name, local_bytes, device->info.name, device->local_bytes);
        return blame_hidden_features(device, VXK_ERR_UNSUPPORTED);
    }
    return VXK_OK;
}

static int64_t group_items(const vxki_grid *grid)
{
    return (int64_t)grid->group_size[0] * grid->group_size[1] * grid->group_size[2];
}

static bool group_fits(const vxki_device *device, const vxki_entry_point *entry,
                       const vxki_grid *grid)
{
    for (int axis = 0; axis < 3; axis++)
        if (grid->group_size[axis] > device->max_group_size[axis])
            return false;
    return group_items(grid) <= entry->info.max_group_items;
}

static vxk_status check_groups(const vxki_device *device, const vxki_entry_point *entry,
                               bool builtin, const vxki_grid *grid)
{
    const int32_t *size = grid->group_size, *most = device->max_group_size;
    const int32_t *only = entry->info.group_size;
    if (only[0] && memcmp(only, size, sizeof grid->group_size) != 0)
        return vxki_fail(VXK_ERR_ARG, "kernel %s requires groups of %d x %d x %d, not %d x %d x %d",
                         entry->name, only[0], only[1], only[2], size[0], size[1], size[2]);
    if (group_fits(device, entry, grid))
        return VXK_OK;
    vxk_set_error("kernel %s cannot run in groups of %d x %d x %d on %s; the limits are "
                  "%d x %d x %d, and %d in all",
                  entry->name, size[0], size[1], size[2], device->info.name, most[0], most[1],
                  most[2], entry->info.max_group_items);
    /* The caller chose the groups of a kernel of their own, but not those of ours. */
    return blame_hidden_features(device, builtin ? VXK_ERR_UNSUPPORTED : VXK_ERR_ARG);
}

static vxk_layout layout_on_device(const vxk_context *ctx, const vxk_image *image,
                                   const void *handle)
{
    if (!image)
        return (vxk_layout){0};
    vxk_layout layout = vxki_layout(image);
    const uintptr_t address = ctx->backend->handles_are_addresses ? (uintptr_t)handle : 0;
    const uintptr_t starts =
        (uintptr_t)(layout.offset | layout.row) * vxk_type_size(vxki_type(image));
    layout.rows_aligned = (starts | address) % VXKI_VECTOR_BYTES == 0;
    return layout;
}

/* `uses` has one element for each argument with an image, in their order. */
static void bind(const vxk_context *ctx, binding *bound, const vxki_arg *args, size_t count,
                 const vxki_use *uses)
{
    bound->count = 0;
    for (size_t i = 0; i < count; i++) {
        const vxki_arg *arg = &args[i];
        if (arg->kind == VXKI_ARG_SCALAR || arg->kind == VXKI_ARG_BYTES) {
            const void *value = arg->kind == VXKI_ARG_BYTES ? arg->bytes : &arg->scalar;
            bound->params[bound->count++] = (vxki_param){.value = value, .size = arg->size};
            continue;
        }
        if (arg->kind == VXKI_ARG_LOCAL) {
            bound->params[bound->count++] = (vxki_param){.value = NULL, .size = arg->size};
            continue;
        }
        bound->handles[i] = arg->image ? vxki_use_handle(uses++) : NULL;
        bound->params[bound->count++] =
            (vxki_param){.value = &bound->handles[i], .size = sizeof(void *), .is_buffer = true};
        if (arg->kind == VXKI_ARG_IMAGE) {
            bound->layouts[i] = layout_on_device(ctx, arg->image, bound->handles[i]);
            bound->params[bound->count++] =
                (vxki_param){.value = &bound->layouts[i], .size = sizeof(vxk_layout)};
        }
    }
}

static vxk_status submit(vxk_context *ctx, const vxki_entry_point *entry, const vxki_grid *grid,
                         const binding *bound)
{
    vxk_status st;
    vxki_event *event = NULL;
    VXKI_TRY(vxki_fault_check(ctx, VXK_FAULT_LAUNCH));
    st = ctx->backend->launch(ctx->queue, entry->function, grid, bound->params, bound->count,
                              ctx->runtime->timed ? &event : NULL);
    VXKI_REQUIRE(st == VXK_OK, st, "kernel %s: %s", entry->name, vxk_last_error());
    if (event)
        vxki_timing_add(ctx, entry->name, event);
    VXKI_TALLY(ctx, launches, 1);
    vxk_log(VXK_LOG_KERNELS, "launch %s in %" PRId64 " x %" PRId64 " x %" PRId64 " groups",
            entry->name, grid->groups[0], grid->groups[1], grid->groups[2]);
done:
    return st;
}

vxk_status vxki_launch_program(vxk_context *ctx, vxki_program *program, const char *name,
                               vxki_grid grid, const vxki_arg *args, size_t count)
{
    vxk_status st;
    VXKI_TRY(vxki_context_check(name, ctx));
    const vxki_device *device = vxki_device_of(ctx);
    int long_axis = 0;
    VXKI_TRY(vxki_grid_fit(&grid, device->max_groups, &long_axis));

    const vxki_entry_point *entry;
    VXKI_TRY(vxki_program_entry(ctx, program, name, long_axis, &entry));
    VXKI_TRY(check_args(device, entry, args, count));
    VXKI_TRY(check_groups(device, entry, vxki_program_is_builtin(program), &grid));

    vxki_use uses[VXKI_MAX_PARAMS];
    size_t use_count = 0;
    for (size_t i = 0; i < count; i++)
        if (args[i].image)
            uses[use_count++] = (vxki_use){.image = args[i].image, .access = args[i].access};
    VXKI_TRY(vxki_command_begin(name, ctx, uses, use_count));
    binding bound;
    bind(ctx, &bound, args, count, uses);
    st = vxki_command_end(uses, use_count, submit(ctx, entry, &grid, &bound));
    if (!use_count) /* No image has taken a ticket, and releasing the kernel waits for the last. */
        vxki_ticket(ctx);
done:
    return st;
}

vxk_status vxki_program_of(vxk_context *ctx, const vxki_form *form, bool gpu_variant,
                           vxki_program **program)
{
    const vxk_status st = vxki_context_check(form->kernel.name, ctx);
    if (st != VXK_OK)
        return st;
    char options[sizeof form->kernel.defines + OCCUPANCY_OPTIONS_BYTES];
    memcpy(options, form->kernel.defines, sizeof form->kernel.defines);
    if (gpu_variant)
        vxki_occupancy_options(vxki_device_of(ctx), form->occupancy, (int)group_items(&form->grid),
                               options, sizeof options);
    return vxki_program_builtin(ctx, form->kernel.file, form->kernel.preamble, options, gpu_variant,
                                program);
}

static vxk_status launch_form(vxk_context *ctx, const vxki_form *form, bool gpu_variant,
                              const vxki_arg *args, size_t count)
{
    vxki_program *program;
    const vxk_status st = vxki_program_of(ctx, form, gpu_variant, &program);
    if (st != VXK_OK)
        return st;
    return vxki_launch_program(ctx, program, form->kernel.name, form->grid, args, count);
}

/* False too if the kernel cannot be built or its grid is too large, which its launch will say. */
static bool is_past_limits(vxk_context *ctx, vxki_program *program, const char *name,
                           vxki_grid grid)
{
    const vxki_device *device = vxki_device_of(ctx);
    int long_axis;
    const vxki_entry_point *entry;
    if (vxki_grid_fit(&grid, device->max_groups, &long_axis) != VXK_OK ||
        vxki_program_entry(ctx, program, name, long_axis, &entry) != VXK_OK)
        return false;
    if (group_fits(device, entry, &grid) && entry->info.local_bytes <= device->local_bytes)
        return false;
    vxk_log(VXK_LOG_KERNELS, "the GPU form of %s is past the driver's limits; falling back", name);
    return true;
}

bool vxki_takes_gpu_form(vxk_context *ctx, const vxki_form *gpu)
{
    if (!vxki_gpu_variant(ctx))
        return false;
    vxki_program *program;
    if (!ctx->backend->has_cpu_variant || vxki_program_of(ctx, gpu, true, &program) != VXK_OK)
        return true; /* If anything is wrong, the launch will say what. */
    return !is_past_limits(ctx, program, gpu->kernel.name, gpu->grid);
}

vxk_status vxki_launch_programs_over(vxk_context *ctx, vxki_program *gpu, vxki_program *cpu,
                                     const char *name, const int64_t size[3], const vxki_arg *args,
                                     size_t count)
{
    const vxk_status st = vxki_context_check(name, ctx);
    if (st != VXK_OK)
        return st;
    const vxki_grid grid = gpu_grid_over(size);
    if (gpu && !(cpu && is_past_limits(ctx, gpu, name, grid)))
        return vxki_launch_program(ctx, gpu, name, grid, args, count);
    return vxki_launch_program(ctx, cpu, name, cpu_grid_over(size), args, count);
}

vxk_status vxki_launch_gpu(vxk_context *ctx, const vxki_form *gpu, const vxki_arg *args,
                           size_t count)
{
    return launch_form(ctx, gpu, true, args, count);
}

vxk_status vxki_launch_cpu(vxk_context *ctx, const vxki_form *cpu, const vxki_arg *args,
                           size_t count)
{
    return launch_form(ctx, cpu, false, args, count);
}

vxk_status vxki_launch_either(vxk_context *ctx, const vxki_form *gpu, const vxki_form *cpu,
                              const vxki_arg *args, size_t count)
{
    if (vxki_takes_gpu_form(ctx, gpu))
        return vxki_launch_gpu(ctx, gpu, args, count);
    return vxki_launch_cpu(ctx, cpu, args, count);
}

vxk_status vxki_launch_over_size(vxk_context *ctx, const vxki_kernel *kernel, const int64_t size[3],
                                 const vxki_arg *args, size_t count)
{
    const vxki_form gpu = {.kernel = *kernel, .grid = gpu_grid_over(size)};
    const vxki_form cpu = {.kernel = *kernel, .grid = cpu_grid_over(size)};
    return vxki_launch_either(ctx, &gpu, &cpu, args, count);
}

vxk_status vxki_launch_over(vxk_context *ctx, const vxki_kernel *kernel, const vxk_image *image,
                            const vxki_arg *args, size_t count)
{
    return vxki_launch_over_size(ctx, kernel, vxki_size(image), args, count);
}

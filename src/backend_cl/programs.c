/* Compiling and launching OpenCL kernels. A vxki_module is a cl_program. */
#include "cl.h"

#include <pthread.h>

struct vxki_function {
    cl_kernel kernel;
    pthread_mutex_t lock; /* From the first argument set, through the enqueue. */
    size_t last_shape[4]; /* The group's size, and whether the grid was large. */
};

static vxk_status fail_with_log(vxki_queue *q, cl_program program, const char *label,
                                const char *text, cl_int code)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, q->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, q->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    char *named = log ? vxki_cl_name_places(log, text) : NULL;
    vxk_set_error("%s does not compile%s:\n%s", label,
                  code == CL_INVALID_BUILD_OPTIONS ? " with these options" : "",
                  named ? named : "");
    free(named);
    free(log);
    return VXK_ERR_COMPILE;
}

/* Takes over `program`. */
static vxk_status build(vxki_queue *q, cl_program program, const char *label, const char *text,
                        const char *options, vxki_module **module)
{
    const cl_int code = clBuildProgram(program, 1, &q->device, options, NULL, NULL);
    if (code == CL_SUCCESS) {
        *module = (vxki_module *)program;
        return VXK_OK;
    }
    const vxk_status st = code == CL_BUILD_PROGRAM_FAILURE || code == CL_INVALID_BUILD_OPTIONS
                              ? fail_with_log(q, program, label, text, code)
                              : vxki_cl_check(code, "clBuildProgram");
    clReleaseProgram(program);
    return st;
}

/* Empty for a program of a caller's context that spans several devices. */
static vxki_bytes binary_of(cl_program program)
{
    vxki_bytes binary = {0};
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size_t), &binary.size, NULL) ||
        !binary.size)
        return (vxki_bytes){0};
    binary.data = malloc(binary.size);
    if (!binary.data ||
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(void *), &binary.data, NULL))
        binary.size = 0;
    return binary;
}

vxk_status vxki_cl_compile(vxki_queue *q, const char *label, const char *text, const char *options,
                           vxki_module **module, vxki_bytes *binary)
{
    vxk_status st;
    cl_int code;
    cl_program program = clCreateProgramWithSource(q->context, 1, &text, NULL, &code);
    VXKI_TRY(vxki_cl_check(code, "clCreateProgramWithSource"));
    VXKI_TRY(build(q, program, label, text, options, module));
    if (binary)
        *binary = binary_of(program);
done:
    return st;
}

vxk_status vxki_cl_load(vxki_queue *q, vxki_bytes binary, const char *options, vxki_module **module)
{
    cl_int code;
    const unsigned char *data = binary.data;
    cl_program program =
        clCreateProgramWithBinary(q->context, 1, &q->device, &binary.size, &data, NULL, &code);
    const vxk_status st = vxki_cl_check(code, "clCreateProgramWithBinary");
    return st == VXK_OK ? build(q, program, "a cached program", "", options, module) : st;
}

void vxki_cl_unload(vxki_queue *q, vxki_module *module)
{
    (void)q;
    clReleaseProgram((cl_program)module);
}

vxk_status vxki_cl_kernel_create(vxki_module *module, const char *name, cl_kernel *kernel)
{
    cl_int code;
    *kernel = clCreateKernel((cl_program)module, name, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return vxki_fail(VXK_ERR_ARG, "the program has no kernel named %s", name);
    return vxki_cl_check(code, "clCreateKernel");
}

vxk_status vxki_cl_find(vxki_queue *q, vxki_module *module, const char *name,
                        vxki_function **function, vxki_function_info *info)
{
    vxk_status st;
    cl_kernel kernel;
    VXKI_TRY(vxki_cl_kernel_create(module, name, &kernel));

    cl_uint params = 0;
    size_t items = 1, required[3] = {0};
    cl_ulong local = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof params, &params, NULL);
    clGetKernelWorkGroupInfo(kernel, q->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof items, &items,
                             NULL);
    clGetKernelWorkGroupInfo(kernel, q->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                             required, NULL);
    clGetKernelWorkGroupInfo(kernel, q->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local,
                             NULL);
    if (q->understates_groups)
        items = VXKI_MAX(items, required[0] * required[1] * required[2]);
    *info = (vxki_function_info){
        .param_count = (int32_t)params,
        .max_group_items = (int32_t)items,
        .local_bytes = local,
        .group_size = {(int32_t)required[0], (int32_t)required[1], (int32_t)required[2]}};

    VXKI_NEW(*function, 1);
    (*function)->kernel = kernel;
    pthread_mutex_init(&(*function)->lock, NULL);
    return VXK_OK;
done:
    if (kernel)
        clReleaseKernel(kernel);
    return st;
}

void vxki_cl_forget(vxki_function *function)
{
    clReleaseKernel(function->kernel);
    pthread_mutex_destroy(&function->lock);
    free(function);
}

/* Needs the function's lock. */
static bool takes_new_shape(vxki_function *function, const size_t global[3], const size_t local[3])
{
    /* PoCL compiles apart for grids whose indices fit 16 bits. */
    const bool large = VXKI_MAX(VXKI_MAX(global[0], global[1]), global[2]) >= UINT16_MAX;
    const size_t shape[4] = {local[0], local[1], local[2], large};
    if (!memcmp(shape, function->last_shape, sizeof shape))
        return false;
    memcpy(function->last_shape, shape, sizeof shape);
    return true;
}

vxk_status vxki_cl_launch(vxki_queue *q, vxki_function *function, const vxki_grid *grid,
                          const vxki_param *params, size_t count, vxki_event **event)
{
    vxk_status st;
    bool may_compile = false;
    size_t global[3], local[3];
    for (int a = 0; a < 3; a++) {
        local[a] = (size_t)grid->group_size[a];
        global[a] = (size_t)grid->groups[a] * local[a];
    }
    pthread_mutex_lock(&function->lock);
    for (cl_uint i = 0; i < count; i++) {
        const cl_int code = clSetKernelArg(function->kernel, i, params[i].size, params[i].value);
        VXKI_REQUIRE(code != CL_INVALID_ARG_SIZE, VXK_ERR_ARG,
                     "argument %u is given %zu bytes, which is not its size", i + 1,
                     params[i].size);
        VXKI_TRY(vxki_cl_check(code, "clSetKernelArg"));
    }
    VXKI_TRY(vxki_cl_check(clEnqueueNDRangeKernel(q->queue, function->kernel, 3, NULL, global,
                                                  local, 0, NULL, (cl_event *)event),
                           "clEnqueueNDRangeKernel"));
    clFlush(q->queue); /* Or the driver may hold the work back until someone waits. */
    may_compile = q->compiles_at_launch && takes_new_shape(function, global, local);
done:
    pthread_mutex_unlock(&function->lock);
    if (may_compile) /* A process that exits while the driver's threads are compiling crashes. */
        clFinish(q->queue);
    return st;
}

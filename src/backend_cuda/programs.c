/* Loading and launching CUDA kernels. A vxki_module is a CUmodule. */
#include "driver.h"

struct vxki_function {
    CUfunction kernel;
    size_t known_sizes; /* cuLaunchKernel checks nothing, so we do. */
    size_t sizes[VXKI_MAX_PARAMS + 1];
};

vxk_status vxki_cuda_load(vxki_queue *q, vxki_bytes binary, const char *options,
                          vxki_module **module)
{
    (void)options;
    CUmodule loaded;
    vxki_cuda_enter(q);
    const vxk_status st = VXKI_CUDA(ModuleLoadData, &loaded, binary.data);
    vxki_cuda_leave();
    if (st == VXK_OK)
        *module = (vxki_module *)loaded;
    return st;
}

vxk_status vxki_cuda_compile(vxki_queue *q, const char *label, const char *text,
                             const char *options, vxki_module **module, vxki_bytes *binary)
{
    vxk_status st;
    vxki_bytes code = {0};
    VXKI_TRY(vxki_nvrtc_compile(label, text, options, q->compiler, &code));
    VXKI_TRY(vxki_cuda_load(q, code, options, module));
    if (binary) {
        *binary = code;
        code.data = NULL;
    }
done:
    free(code.data);
    return st;
}

vxk_status vxki_cuda_inspect(vxki_queue *q, const char *label, const char *text,
                             const char *options, const char *name, vxki_signature *signature)
{
    return vxki_nvrtc_inspect(label, text, options, name, q->compiler, signature);
}

void vxki_cuda_unload(vxki_queue *q, vxki_module *module)
{
    vxki_cuda_enter(q);
    vxki_cu.ModuleUnload((CUmodule)module);
    vxki_cuda_leave();
}

/* Also notes the sizes of the parameters in `function`, if the driver tells them. */
static vxki_function_info describe(vxki_function *function)
{
    int items = 0, local = 0;
    vxki_cu.FuncGetAttribute(&items, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->kernel);
    vxki_cu.FuncGetAttribute(&local, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->kernel);
    vxki_function_info info = {
        .param_count = -1, .max_group_items = items, .local_bytes = (uint64_t)local};
    if (!vxki_cu.FuncGetParamInfo)
        return info;

    /* There is no query for the count, but one past the last parameter fails. */
    size_t count = 0, offset;
    while (count < VXKI_COUNT(function->sizes) &&
           !vxki_cu.FuncGetParamInfo(function->kernel, count, &offset, &function->sizes[count]))
        count++;
    function->known_sizes = count;
    info.param_count = (int32_t)count;
    return info;
}

vxk_status vxki_cuda_find(vxki_queue *q, vxki_module *module, const char *name,
                          vxki_function **function, vxki_function_info *info)
{
    vxk_status st;
    CUfunction kernel;
    vxki_cuda_enter(q);
    const CUresult code = vxki_cu.ModuleGetFunction(&kernel, (CUmodule)module, name);
    VXKI_REQUIRE(code != CUDA_ERROR_NOT_FOUND, VXK_ERR_ARG,
                 "the program has no kernel named %s; in CUDA, declare it extern \"C\"", name);
    VXKI_TRY(vxki_cuda_check(code, "cuModuleGetFunction"));
    VXKI_NEW(*function, 1);
    (*function)->kernel = kernel;
    *info = describe(*function);
done:
    vxki_cuda_leave();
    return st;
}

void vxki_cuda_forget(vxki_function *function)
{
    free(function);
}

vxk_status vxki_cuda_launch(vxki_queue *q, vxki_function *function, const vxki_grid *grid,
                            const vxki_param *params, size_t count, vxki_event **event)
{
    void *values[VXKI_MAX_PARAMS];
    size_t used = 0, shared_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!params[i].value) { /* Local memory, which CUDA takes beside the parameters. */
            shared_bytes += params[i].size;
            continue;
        }
        if (used < function->known_sizes && params[i].size != function->sizes[used])
            return vxki_fail(VXK_ERR_ARG, "argument %zu is given %zu bytes, but its size is %zu",
                             i + 1, params[i].size, function->sizes[used]);
        values[used++] = (void *)params[i].value;
    }
    const int64_t *groups = grid->groups;
    const int32_t *size = grid->group_size;
    vxki_cuda_enter(q);
    vxk_status st = vxki_cuda_event_create(q, true, event);
    if (st == VXK_OK)
        st = VXKI_CUDA(LaunchKernel, function->kernel, (unsigned)groups[0], (unsigned)groups[1],
                       (unsigned)groups[2], (unsigned)size[0], (unsigned)size[1], (unsigned)size[2],
                       (unsigned)shared_bytes, q->stream, values, NULL);
    st = vxki_cuda_event_end(q, event, st);
    vxki_cuda_leave();
    return st;
}

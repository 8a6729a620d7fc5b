/* What an OpenCL kernel takes. Some drivers accept any size for a struct, and crash on a number
 * that is given for a pointer. */
#include "cl.h"

#include "kernels_cl/dialect/layout.h"

#include <stdio.h>

enum {
    NAME_BYTES = 256
};

typedef char type_name[NAME_BYTES];

static const struct {
    const char *name, *dialect_name;
    vxki_number_kind number;
    uint32_t size;
} known_types[] = {
    {.name = "uchar", .dialect_name = "vxk_u8", .number = VXKI_UNSIGNED, .size = 1},
    {.name = "char", .dialect_name = "vxk_i8", .number = VXKI_SIGNED, .size = 1},
    {.name = "ushort", .dialect_name = "vxk_u16", .number = VXKI_UNSIGNED, .size = 2},
    {.name = "short", .dialect_name = "vxk_i16", .number = VXKI_SIGNED, .size = 2},
    {.name = "uint", .dialect_name = "vxk_u32", .number = VXKI_UNSIGNED, .size = 4},
    {.name = "int", .dialect_name = "vxk_i32", .number = VXKI_SIGNED, .size = 4},
    {.name = "ulong", .dialect_name = "", .number = VXKI_UNSIGNED, .size = 8},
    {.name = "long", .dialect_name = "", .number = VXKI_SIGNED, .size = 8},
    {.name = "float", .dialect_name = "vxk_f32", .number = VXKI_REAL, .size = 4},
    {.name = "double", .dialect_name = "vxk_f64", .number = VXKI_REAL, .size = 8},
    {.name = "float2", .dialect_name = "", .number = VXKI_NOT_A_NUMBER, .size = 8},
    {.name = "vxk_layout",
     .dialect_name = "",
     .number = VXKI_NOT_A_NUMBER,
     .size = sizeof(vxk_layout)},
};

static vxki_param_kind kind_of(cl_kernel_arg_address_qualifier space,
                               cl_kernel_arg_type_qualifier qualifiers, const char *type)
{
    if (!strchr(type, '*')) {
        const bool is_texture = space != CL_KERNEL_ARG_ADDRESS_PRIVATE;
        return is_texture || !strcmp(type, "sampler_t") ? VXKI_PARAM_OPAQUE : VXKI_PARAM_VALUE;
    }
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL)
        return VXKI_PARAM_LOCAL;
    const bool read_only =
        space == CL_KERNEL_ARG_ADDRESS_CONSTANT || (qualifiers & CL_KERNEL_ARG_TYPE_CONST);
    return read_only ? VXKI_PARAM_CONST_POINTER : VXKI_PARAM_POINTER;
}

/* Leaves in `type` the name of a value's or a pointee's type if it is not known, or else "". */
static vxk_status describe_param(cl_kernel kernel, cl_uint index, vxki_param_type *param,
                                 type_name type)
{
    cl_kernel_arg_address_qualifier space;
    cl_kernel_arg_type_qualifier qualifiers;
    if (clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                           NULL) ||
        clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers,
                           &qualifiers, NULL) ||
        clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, NAME_BYTES, type, NULL))
        return vxki_fail(VXK_ERR_DEVICE, "the driver does not describe parameter %u", index + 1);
    param->kind = kind_of(space, qualifiers, type);
    type[strcspn(type, "*")] = '\0';
    const bool type_matters = param->kind != VXKI_PARAM_LOCAL && param->kind != VXKI_PARAM_OPAQUE;
    if (!type_matters || !strcmp(type, "void"))
        *type = '\0';
    for (size_t i = 0; i < VXKI_COUNT(known_types) && *type; i++)
        if (!strcmp(type, known_types[i].name) || !strcmp(type, known_types[i].dialect_name)) {
            param->number = known_types[i].number;
            param->size = known_types[i].size;
            *type = '\0';
        }
    return VXK_OK;
}

static bool is_first_of_type(type_name *types, uint32_t index)
{
    for (uint32_t i = 0; i < index; i++)
        if (!strcmp(types[i], types[index]))
            return false;
    return true;
}

/* The probe that serves parameter `index`: one for each distinct type. Kernels with the same types
 * then have the same probes, which a driver finds in its cache. */
static uint32_t probe_of(type_name *types, uint32_t count, uint32_t index)
{
    uint32_t earlier = 0;
    for (uint32_t i = 0; i < count; i++)
        earlier += *types[i] && strcmp(types[i], types[index]) < 0 && is_first_of_type(types, i);
    return earlier;
}

/* Typedefs, structs and vectors are put to the compiler. For each there is an empty kernel, whose
 * required group size spells the type's size and its kind of number. Without a parameter, NVIDIA's
 * compiler fails on such a kernel. */
static char *text_with_probes(const char *before, const char *text, type_name *types,
                              const vxki_signature *signature)
{
    char *probed = NULL;
    size_t size;
    FILE *out = open_memstream(&probed, &size);
    if (!out)
        return NULL;
    fprintf(out, "%s%s\n\n", before, text);
    for (uint32_t i = 0; i < signature->count; i++) {
        if (!*types[i] || !is_first_of_type(types, i))
            continue;
        fprintf(out, "__kernel __attribute__((reqd_work_group_size(sizeof(%s), 1", types[i]);
        for (size_t k = 0; k < VXKI_COUNT(known_types); k++)
            if (known_types[k].number && strcmp(known_types[k].name, "double") != 0)
                fprintf(out, " + %d * __builtin_types_compatible_p(%s, %s)", known_types[k].number,
                        types[i], known_types[k].name);
        fprintf(out,
                "\n#if VXK_HAS_F64\n + %d * __builtin_types_compatible_p(%s, double)\n#endif\n",
                VXKI_REAL, types[i]);
        fprintf(out, ", 1))) void vxk_probe_%u(__global int *unused) {}\n",
                probe_of(types, signature->count, i));
    }
    fclose(out);
    return probed;
}

static void read_probe(vxki_queue *q, vxki_module *module, uint32_t index, vxki_param_type *param)
{
    char name[32];
    cl_kernel kernel;
    size_t spelled[3] = {0};
    snprintf(name, sizeof name, "vxk_probe_%u", index);
    if (vxki_cl_kernel_create(module, name, &kernel) != VXK_OK)
        return;
    if (!clGetKernelWorkGroupInfo(kernel, q->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                  sizeof spelled, spelled, NULL) &&
        spelled[1]) {
        param->size = (uint32_t)spelled[0];
        param->number = (uint32_t)spelled[1] - 1; /* A group size cannot be 0. */
    }
    clReleaseKernel(kernel);
}

static bool run_probes(vxki_queue *q, const char *before, const char *text, const char *options,
                       type_name *types, vxki_signature *signature)
{
    char *probed = text_with_probes(before, text, types, signature);
    vxki_module *module;
    const bool compiled =
        probed && vxki_cl_compile(q, "a probe", probed, options, &module, NULL) == VXK_OK;
    if (compiled) {
        for (uint32_t i = 0; i < signature->count; i++)
            if (*types[i])
                read_probe(q, module, probe_of(types, signature->count, i), &signature->params[i]);
        vxki_cl_unload(q, module);
    }
    free(probed);
    return compiled;
}

/* The dialect can leave out its kernels' code, unless they say __local themselves. A compiler that
 * rejects the probes either way leaves those sizes at 0, for the driver to check. */
static void probe_types(vxki_queue *q, const char *text, const char *options, type_name *types,
                        vxki_signature *signature)
{
    bool needed = false;
    for (uint32_t i = 0; i < signature->count; i++)
        needed = needed || *types[i];
    if (needed && !run_probes(q, "#define VXK_TYPES_ONLY\n", text, options, types, signature))
        run_probes(q, "", text, options, types, signature);
}

vxk_status vxki_cl_inspect(vxki_queue *q, const char *label, const char *text, const char *options,
                           const char *name, vxki_signature *signature)
{
    vxk_status st;
    vxki_module *module = NULL;
    cl_kernel kernel = NULL;
    type_name types[VXKI_MAX_PARAMS];
    VXKI_TRY(vxki_cl_compile(q, label, text, options, &module, NULL));
    VXKI_TRY(vxki_cl_kernel_create(module, name, &kernel));
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof signature->count, &signature->count, NULL);
    if (signature->count > VXKI_MAX_PARAMS)
        goto done;
    for (cl_uint i = 0; i < signature->count; i++)
        VXKI_TRY(describe_param(kernel, i, &signature->params[i], types[i]));
    probe_types(q, text, options, types, signature);
done:
    if (kernel)
        clReleaseKernel(kernel);
    if (module)
        vxki_cl_unload(q, module);
    return st;
}

#include "program.h"

#include "disk_cache.h"
#include "sources.h"

#include <stdio.h>

struct vxki_program {
    vxki_program *next;
    char *label, *text, *options;
    bool portable;
    vxki_module *modules[3]; /* By long axis. */
    vxki_entry_point *entries;
};

vxk_status vxki_program_create(const char *label, const char *text, const char *options,
                               bool portable, vxki_program **program)
{
    vxk_status st = VXK_OK;
    vxki_program *p = NULL;
    VXKI_NEW(p, 1);
    *p = (vxki_program){.label = strdup(label),
                        .text = strdup(text),
                        .options = strdup(options),
                        .portable = portable};
    VXKI_REQUIRE(p->label && p->text && p->options, VXK_ERR_MEMORY,
                 "out of host memory for a kernel's source");
    *program = p;
    p = NULL;
done:
    vxki_program_free(NULL, p);
    return st;
}

void vxki_program_free(vxk_context *ctx, vxki_program *program)
{
    if (!program)
        return;
    while (program->entries) {
        vxki_entry_point *entry = program->entries;
        program->entries = entry->next;
        ctx->backend->forget(entry->function);
        VXKI_TALLY(ctx, kernels_resident, -1);
        free(entry);
    }
    for (int axis = 0; axis < 3; axis++)
        if (program->modules[axis])
            ctx->backend->unload(ctx->queue, program->modules[axis]);
    free(program->label);
    free(program->text);
    free(program->options);
    free(program);
}

bool vxki_program_is_portable(const vxki_program *program)
{
    return program->portable;
}

vxk_status vxki_program_builtin(vxk_context *ctx, const char *file, const char *defines,
                                vxki_program **program)
{
    vxk_status st = VXK_OK;
    vxki_runtime *runtime = ctx->runtime;
    char *text = NULL;
    pthread_mutex_lock(&runtime->build_lock);
    for (*program = runtime->builtin_programs; *program; *program = (*program)->next)
        if (!strcmp((*program)->label, file) && !strcmp((*program)->options, defines))
            goto done;
    VXKI_TRY(vxki_source_expand(file, &text));
    VXKI_TRY(vxki_program_create(file, text, defines, true, program));
    (*program)->next = runtime->builtin_programs;
    runtime->builtin_programs = *program;
done:
    pthread_mutex_unlock(&runtime->build_lock);
    free(text);
    return st;
}

void vxki_builtin_programs_free(vxki_runtime *runtime)
{
    while (runtime->builtin_programs) {
        vxki_program *program = runtime->builtin_programs;
        runtime->builtin_programs = program->next;
        vxki_program_free(runtime->lanes[0], program);
    }
}

static vxki_digest cache_key(const vxk_device_info *device, const char *source, const char *options)
{
    const char *const parts[] = {vxk_version(), device->name, device->driver, options, source};
    vxki_digest key = {0};
    for (size_t i = 0; i < VXKI_COUNT(parts); i++)
        vxki_digest_add(&key, parts[i], strlen(parts[i]));
    return key;
}

static vxk_status load_or_compile(vxk_context *ctx, const char *label, const char *source,
                                  const char *options, vxki_module **module)
{
    const char *folder = ctx->runtime->cache_dir;
    const vxki_digest key = cache_key(&vxki_device_of(ctx)->info, source, options);
    vxki_bytes binary = vxki_cache_load(folder, key);
    const bool loaded =
        binary.data && ctx->backend->load(ctx->queue, binary, options, module) == VXK_OK;
    free(binary.data);
    if (loaded) {
        VXKI_TALLY(ctx, programs_loaded, 1);
        return VXK_OK;
    }

    vxk_log(VXK_LOG_INFO, "compiling %s %s", label, options);
    binary = (vxki_bytes){0};
    const vxk_status st =
        ctx->backend->compile(ctx->queue, label, source, options, module, folder ? &binary : NULL);
    if (st == VXK_OK) {
        vxki_cache_store(folder, key, binary);
        VXKI_TALLY(ctx, programs_built, 1);
    }
    free(binary.data);
    return st;
}

static vxk_status build(vxk_context *ctx, vxki_program *program, int long_axis)
{
    vxki_module **module = &program->modules[long_axis];
    if (!program->portable)
        return load_or_compile(ctx, program->label, program->text, program->options, module);

    vxk_status st;
    char *source = NULL, *options = NULL;
    if (asprintf(&options, "%s -DVXK_GPU=%d -DVXK_LONG_AXIS=%d -DVXK_HAS_F64=%d", program->options,
                 vxki_gpu_variant(ctx), long_axis, vxki_device_of(ctx)->info.has_f64) < 0)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a kernel's options");
    VXKI_TRY(vxki_source_with_dialect(ctx->backend, program->text, &source));
    st = load_or_compile(ctx, program->label, source, options, module);
done:
    free(source);
    free(options);
    return st;
}

vxk_status vxki_program_entry(vxk_context *ctx, vxki_program *program, const char *name,
                              int long_axis, const vxki_entry_point **entry)
{
    vxk_status st = VXK_OK;
    vxki_entry_point *fresh = NULL;
    pthread_mutex_lock(&ctx->runtime->build_lock);
    for (*entry = program->entries; *entry; *entry = (*entry)->next)
        if ((*entry)->long_axis == long_axis && !strcmp((*entry)->name, name))
            goto done;

    if (!program->modules[long_axis])
        VXKI_TRY(build(ctx, program, long_axis));
    fresh = malloc(sizeof *fresh + strlen(name) + 1);
    VXKI_REQUIRE(fresh, VXK_ERR_MEMORY, "out of host memory for a kernel");
    VXKI_TRY(ctx->backend->find(ctx->queue, program->modules[long_axis], name, &fresh->function,
                                &fresh->info));
    memcpy(fresh->name, name, strlen(name) + 1);
    fresh->long_axis = long_axis;
    fresh->next = program->entries;
    *entry = program->entries = fresh;
    fresh = NULL;
    VXKI_TALLY(ctx, kernels_resident, 1);
done:
    pthread_mutex_unlock(&ctx->runtime->build_lock);
    free(fresh);
    return st;
}

/* Making and launching users' kernels. */
#include "arguments.h"
#include "common/runtime/queue.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    USUAL_GROUP_ITEMS = 256,
    FEW_GROUP_ITEMS = 32
};

struct vxk_kernel {
    vxk_context *ctx;
    vxki_program *program;
    const vxki_entry_point *entry;
    vxk_language language;
    vxki_signature signature;
};

static bool is_identifier(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

static vxk_status settle_language(const vxk_context *ctx, const char *source, vxk_kernel_opts *o)
{
    const vxk_language native =
        ctx->backend->id == VXK_BACKEND_CUDA ? VXK_LANGUAGE_CUDA : VXK_LANGUAGE_OPENCL;
    if ((unsigned)o->language > VXK_LANGUAGE_CUDA)
        return vxki_fail(VXK_ERR_ARG, "language is %d, which is not a vxk_language", o->language);
    if (o->language == VXK_LANGUAGE_AUTO)
        o->language = (int32_t)vxki_language_of(source);
    if (o->language == VXK_LANGUAGE_AUTO)
        o->language = (int32_t)native;
    if (o->language == VXK_LANGUAGE_PORTABLE || o->language == (int32_t)native)
        return VXK_OK;
    const bool cuda = o->language == VXK_LANGUAGE_CUDA;
    return vxki_fail(VXK_ERR_UNSUPPORTED, "%s is written in %s, so it needs the %s backend, not %s",
                     o->file_name, cuda ? "CUDA" : "OpenCL C", cuda ? "cuda" : "opencl",
                     vxk_backend_name(ctx->backend->id));
}

/* The digest of the includes goes in the options, so that the drivers' own caches see it too. */
static vxk_status program_create(const vxk_context *ctx, const char *source,
                                 const vxk_kernel_opts *o, vxki_program **program)
{
    vxk_status st;
    vxki_user_text text;
    char *options = NULL;
    VXKI_TRY(vxki_user_text_create(source, o, &text));
    struct timespec now;
    if (text.untracked && timespec_get(&now, TIME_UTC))
        vxki_digest_add(&text.includes, &now, sizeof now);
    if (asprintf(&options, "%s%s -DVXK_INCLUDES=0x%" PRIx64,
                 ctx->backend->id == VXK_BACKEND_OPENCL ? "-cl-kernel-arg-info " : "",
                 o->build_options, text.includes.words[1]) < 0)
        options = NULL;
    VXKI_REQUIRE(options, VXK_ERR_MEMORY, "out of host memory for a kernel's options");
    const vxki_program_desc desc = {.label = o->file_name,
                                    .text = text.text,
                                    .options = options,
                                    .portable = o->language == VXK_LANGUAGE_PORTABLE,
                                    .gpu_variant = vxki_gpu_variant(ctx)};
    VXKI_TRY(vxki_program_create(&desc, program));
    if (text.untracked)
        vxki_program_skip_disk_cache(*program);
done:
    free(text.text);
    free(options);
    return st;
}

static void kernel_free(vxk_kernel *kernel)
{
    if (kernel) {
        vxki_program_free(kernel->ctx, kernel->program);
        vxk_context_release(kernel->ctx);
    }
    free(kernel);
}

static vxk_status kernel_create(vxk_context *ctx, const char *source, const char *file,
                                const char *name, const vxk_kernel_opts *opts, vxk_kernel **kernel)
{
    vxk_status st;
    vxk_kernel_opts o;
    vxk_kernel *k = NULL;
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    o.preamble = o.preamble ? o.preamble : "";
    o.build_options = o.build_options ? o.build_options : "";
    o.file_name = o.file_name ? o.file_name : file;
    VXKI_REQUIRE(is_identifier(name), VXK_ERR_ARG,
                 "'%s' is not a kernel's name; those have letters, digits and _", name);
    VXKI_REQUIRE(strlen(source) + strlen(o.preamble) <= VXK_MAX_SOURCE_BYTES, VXK_ERR_ARG,
                 "the source is longer than the limit of %d bytes", VXK_MAX_SOURCE_BYTES);
    VXKI_TRY(settle_language(ctx, source, &o));

    VXKI_NEW(k, 1);
    k->ctx = vxk_context_retain(ctx);
    k->language = (vxk_language)o.language;
    VXKI_TRY(program_create(ctx, source, &o, &k->program));
    VXKI_TRY(vxki_program_signature(ctx, k->program, name, &k->signature));
    VXKI_REQUIRE(k->signature.count <= VXKI_MAX_PARAMS, VXK_ERR_UNSUPPORTED,
                 "kernel %s takes %u arguments; the limit is %d", name, k->signature.count,
                 VXKI_MAX_PARAMS);
    VXKI_TRY(vxki_program_entry(ctx, k->program, name, 0, &k->entry));
    *kernel = k;
    k = NULL;
done:
    kernel_free(k);
    return st;
}

static vxk_status check_creation(const char *caller, const vxk_context *ctx, const char *input,
                                 const char *name, vxk_kernel **kernel)
{
    if (kernel)
        *kernel = NULL;
    if (!input || !name || !kernel)
        return vxki_fail(VXK_ERR_ARG, "%s: the source, name or kernel is NULL", caller);
    return vxki_context_check(caller, ctx);
}

vxk_status vxk_kernel_create(vxk_context *ctx, const char *source, const char *name,
                             const vxk_kernel_opts *opts, vxk_kernel **kernel)
{
    const vxk_status st = check_creation(__func__, ctx, source, name, kernel);
    return st == VXK_OK ? kernel_create(ctx, source, "source", name, opts, kernel) : st;
}

vxk_status vxk_kernel_load(vxk_context *ctx, const char *path, const char *name,
                           const vxk_kernel_opts *opts, vxk_kernel **kernel)
{
    vxk_status st;
    char *source = NULL;
    VXKI_TRY(check_creation(__func__, ctx, path, name, kernel));
    VXKI_TRY(vxki_read_source(path, &source));
    st = kernel_create(ctx, source, path, name, opts, kernel);
done:
    free(source);
    return st;
}

vxk_status vxk_kernel_file_language(const char *path, vxk_language *language)
{
    vxk_status st;
    char *source = NULL;
    VXKI_REQUIRE(path && language, VXK_ERR_ARG, "%s: path or language is NULL", __func__);
    VXKI_TRY(vxki_read_source(path, &source));
    *language = vxki_language_of(source);
done:
    free(source);
    return st;
}

void vxk_kernel_release(vxk_kernel *kernel)
{
    if (!kernel || vxki_forked())
        return;
    vxki_wait(kernel->ctx, kernel->ctx->submitted);
    kernel_free(kernel);
}

static int32_t largest_divisor(int64_t number, int32_t most)
{
    int32_t divisor = (int32_t)VXKI_MIN(number, most);
    while (number % divisor)
        divisor--;
    return divisor;
}

/* Divides the grid, taking as much as it can along x, where neighbours in memory lie. */
static void choose_group_size(const vxk_kernel *kernel, const int64_t items[3], int32_t size[3])
{
    const int32_t *most = vxki_device_of(kernel->ctx)->max_group_size;
    const int32_t allowed = VXKI_MAX(kernel->entry->info.max_group_items, 1);
    int32_t room = VXKI_MIN(allowed, USUAL_GROUP_ITEMS);
    for (int a = 0; a < 3; a++) {
        size[a] = largest_divisor(items[a], VXKI_MIN(room, most[a]));
        if (a == 0 && size[a] < FEW_GROUP_ITEMS) /* A prime width may still fit a large group. */
            size[a] = largest_divisor(items[a], VXKI_MIN(allowed, most[a]));
        room = VXKI_MAX(room / size[a], 1);
    }
}

static vxk_status plan_grid(const vxk_kernel *kernel, const int64_t wanted[3],
                            const vxk_launch_opts *o, vxki_grid *grid)
{
    const int32_t *size = o->group_size;
    const bool given = size[0] || size[1] || size[2];
    int64_t items[3];
    for (int a = 0; a < 3; a++) {
        items[a] = a > 0 && wanted[a] == 0 ? 1 : wanted[a];
        if (items[a] < 1 || items[a] > INT32_MAX)
            return vxki_fail(VXK_ERR_ARG, "the grid has %" PRId64 " items along %c; use 1 to %d",
                             wanted[a], "xyz"[a], INT32_MAX);
        if (given && size[a] < (a == 0))
            return vxki_fail(VXK_ERR_ARG, "group_size is %d along %c; use 1 or more", size[a],
                             "xyz"[a]);
        grid->group_size[a] = given ? VXKI_MAX(size[a], 1) : kernel->entry->info.group_size[a];
    }
    if (!grid->group_size[0])
        choose_group_size(kernel, items, grid->group_size);
    for (int a = 0; a < 3; a++)
        grid->groups[a] = vxki_ceil_div(items[a], grid->group_size[a]);
    return VXK_OK;
}

static vxk_status launch(vxk_kernel *kernel, vxki_grid grid, const vxk_arg *args, size_t count)
{
    vxki_arg converted[VXKI_MAX_PARAMS];
    const char *name = kernel->entry->name;
    const vxk_status st =
        vxki_arguments_convert(name, &kernel->signature, kernel->language, args, count, converted);
    if (st != VXK_OK)
        return st;
    return vxki_launch_program(kernel->ctx, kernel->program, name, grid, converted, count);
}

vxk_status vxk_kernel_launch(vxk_kernel *kernel, const int64_t items[3], const vxk_arg *args,
                             size_t count, const vxk_launch_opts *opts)
{
    vxk_status st;
    vxk_launch_opts o;
    vxki_grid grid;
    VXKI_REQUIRE(kernel && items, VXK_ERR_ARG, "vxk_kernel_launch: kernel or items is NULL");
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_TRY(plan_grid(kernel, items, &o, &grid));
    st = launch(kernel, grid, args, count);
done:
    return st;
}

vxk_status vxk_kernel_launch_over(vxk_kernel *kernel, const vxk_image *image, const vxk_arg *args,
                                  size_t count)
{
    if (!kernel || !image)
        return vxki_fail(VXK_ERR_ARG, "vxk_kernel_launch_over: kernel or image is NULL");
    if (kernel->language != VXK_LANGUAGE_PORTABLE)
        return vxki_fail(VXK_ERR_ARG,
                         "kernel %s is not in the portable dialect; use vxk_kernel_launch()",
                         kernel->entry->name);
    return launch(kernel, vxki_grid_over(kernel->ctx, vxki_size(image)), args, count);
}

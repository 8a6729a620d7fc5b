/* Making and launching users' kernels. */
#include "arguments.h"
#include "common/runtime/queue.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    USUAL_GROUP_ITEMS = 256, /* Fills any GPU, and leaves room for several groups at once. */
    FEW_GROUP_ITEMS = 32     /* A narrower group leaves lanes of a warp idle. */
};

struct vxk_kernel {
    vxk_context *ctx;
    vxki_program *program; /* In the context's variant. */
    /* The CPU variant, compiled only if the driver denies a GPU's groups to the other; or NULL. */
    vxki_program *fallback;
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

/* Where neither the options nor the text tell, it is the backend's own language. */
static vxk_status settle_language(const vxk_context *ctx, const char *text,
                                  vxk_kernel_opts *settled)
{
    const vxk_language native =
        ctx->backend->id == VXK_BACKEND_CUDA ? VXK_LANGUAGE_CUDA : VXK_LANGUAGE_OPENCL;
    if ((unsigned)settled->language > VXK_LANGUAGE_CUDA)
        return vxki_fail(VXK_ERR_ARG, "language is %d, which is not a vxk_language",
                         settled->language);
    if (settled->language == VXK_LANGUAGE_AUTO)
        settled->language = (int32_t)vxki_language_of(text);
    if (settled->language == VXK_LANGUAGE_AUTO)
        settled->language = (int32_t)native;
    if (settled->language == VXK_LANGUAGE_PORTABLE || settled->language == (int32_t)native)
        return VXK_OK;
    const bool cuda = settled->language == VXK_LANGUAGE_CUDA;
    return vxki_fail(VXK_ERR_UNSUPPORTED, "%s is written in %s, so it needs the %s backend, not %s",
                     settled->file_name, cuda ? "CUDA" : "OpenCL C", cuda ? "cuda" : "opencl",
                     vxk_backend_name(ctx->backend->id));
}

/* The digest of the includes goes in the options, so that the drivers' own caches see it too. */
static vxk_status program_create(vxk_context *ctx, const char *text, const vxk_kernel_opts *settled,
                                 bool gpu_variant, vxki_program **program)
{
    vxk_status st;
    vxki_user_text prepared;
    char *options = NULL;
    VXKI_TRY(vxki_user_text_create(text, settled, &prepared));
    /* If the includes cannot all be found, the time stands in, and no cache ever matches. */
    struct timespec now;
    if (prepared.untracked && timespec_get(&now, TIME_UTC))
        vxki_digest_add(&prepared.includes, &now, sizeof now);
    if (asprintf(&options, "%s%s -DVXK_INCLUDES=0x%" PRIx64,
                 ctx->backend->id == VXK_BACKEND_OPENCL ? "-cl-kernel-arg-info " : "",
                 settled->build_options, prepared.includes.words[1]) < 0)
        options = NULL;
    VXKI_REQUIRE(options, VXK_ERR_MEMORY, "out of host memory for a kernel's options");
    const vxki_program_desc desc = {.label = settled->file_name,
                                    .text = prepared.text,
                                    .options = options,
                                    .portable = settled->language == VXK_LANGUAGE_PORTABLE,
                                    .gpu_variant = gpu_variant};
    VXKI_TRY(vxki_program_share(ctx, &desc, program));
    if (prepared.untracked)
        vxki_program_skip_disk_cache(*program);
done:
    free(prepared.text);
    free(options);
    return st;
}

static void kernel_free(vxk_kernel *kernel)
{
    if (kernel) {
        vxki_program_free(kernel->ctx, kernel->program);
        vxki_program_free(kernel->ctx, kernel->fallback);
        vxk_context_release(kernel->ctx);
    }
    free(kernel);
}

static vxk_status kernel_create(vxk_context *ctx, const char *text, const char *file,
                                const char *name, const vxk_kernel_opts *opts, vxk_kernel **kernel)
{
    vxk_status st;
    vxk_kernel_opts settled;
    vxk_kernel *made = NULL;
    VXKI_TRY(vxki_opts_load(&settled, sizeof settled, opts));
    settled.preamble = settled.preamble ? settled.preamble : "";
    settled.build_options = settled.build_options ? settled.build_options : "";
    settled.file_name = settled.file_name ? settled.file_name : file;
    VXKI_REQUIRE(is_identifier(name), VXK_ERR_ARG,
                 "'%s' is not a kernel's name; those have letters, digits and _", name);
    VXKI_REQUIRE(strlen(text) + strlen(settled.preamble) <= VXK_MAX_SOURCE_BYTES, VXK_ERR_ARG,
                 "the source is longer than the limit of %d bytes", VXK_MAX_SOURCE_BYTES);
    VXKI_TRY(settle_language(ctx, text, &settled));

    VXKI_NEW(made, 1);
    made->ctx = vxk_context_retain(ctx);
    made->language = (vxk_language)settled.language;
    VXKI_TRY(program_create(ctx, text, &settled, vxki_gpu_variant(ctx), &made->program));
    if (made->language == VXK_LANGUAGE_PORTABLE && vxki_gpu_variant(ctx) &&
        ctx->backend->has_cpu_variant)
        VXKI_TRY(program_create(ctx, text, &settled, false, &made->fallback));
    VXKI_TRY(vxki_program_signature(ctx, made->program, name, &made->signature));
    VXKI_REQUIRE(made->signature.count <= VXKI_MAX_PARAMS, VXK_ERR_UNSUPPORTED,
                 "kernel %s takes %u arguments; the limit is %d", name, made->signature.count,
                 VXKI_MAX_PARAMS);
    VXKI_TRY(vxki_program_entry(ctx, made->program, name, 0, &made->entry));
    *kernel = made;
    made = NULL;
done:
    kernel_free(made);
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
    char *text = NULL;
    VXKI_TRY(check_creation(__func__, ctx, path, name, kernel));
    VXKI_TRY(vxki_read_kernel_text(path, &text));
    st = kernel_create(ctx, text, path, name, opts, kernel);
done:
    free(text);
    return st;
}

vxk_status vxk_kernel_file_language(const char *path, vxk_language *language)
{
    vxk_status st;
    char *text = NULL;
    VXKI_REQUIRE(path && language, VXK_ERR_ARG, "%s: path or language is NULL", __func__);
    VXKI_TRY(vxki_read_kernel_text(path, &text));
    *language = vxki_language_of(text);
done:
    free(text);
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

/* The group size is the caller's, or else the one that the kernel requires, or else ours. */
static vxk_status plan_grid(const vxk_kernel *kernel, const int64_t wanted[3],
                            const vxk_launch_opts *settled, vxki_grid *grid)
{
    const int32_t *size = settled->group_size;
    const bool given = size[0] || size[1] || size[2];
    int64_t items[3];
    for (int a = 0; a < 3; a++) {
        const bool may_be_left_out = a > 0; /* Along y and z, 0 means 1. */
        items[a] = may_be_left_out && wanted[a] == 0 ? 1 : wanted[a];
        if (items[a] < 1 || items[a] > INT32_MAX)
            return vxki_fail(VXK_ERR_ARG, "the grid has %" PRId64 " items along %c; use 1 to %d",
                             wanted[a], "xyz"[a], INT32_MAX);
        if (given && size[a] < (may_be_left_out ? 0 : 1))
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

static vxk_status convert_arguments(const vxk_kernel *kernel, const vxk_arg *args, size_t count,
                                    vxki_arg converted[VXKI_MAX_PARAMS])
{
    return vxki_arguments_convert(kernel->entry->name, &kernel->signature, kernel->language, args,
                                  count, converted);
}

vxk_status vxk_kernel_launch(vxk_kernel *kernel, const int64_t items[3], const vxk_arg *args,
                             size_t count, const vxk_launch_opts *opts)
{
    vxk_status st;
    vxk_launch_opts settled;
    vxki_grid grid;
    VXKI_REQUIRE(kernel && items, VXK_ERR_ARG, "vxk_kernel_launch: kernel or items is NULL");
    VXKI_TRY(vxki_opts_load(&settled, sizeof settled, opts));
    VXKI_TRY(plan_grid(kernel, items, &settled, &grid));
    vxki_arg converted[VXKI_MAX_PARAMS];
    VXKI_TRY(convert_arguments(kernel, args, count, converted));
    st = vxki_launch_program(kernel->ctx, kernel->program, kernel->entry->name, grid, converted,
                             count);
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
    vxki_arg converted[VXKI_MAX_PARAMS];
    const vxk_status st = convert_arguments(kernel, args, count, converted);
    if (st != VXK_OK)
        return st;
    const bool on_gpu = vxki_gpu_variant(kernel->ctx);
    vxki_program *gpu = on_gpu ? kernel->program : NULL;
    vxki_program *cpu = on_gpu ? kernel->fallback : kernel->program;
    return vxki_launch_programs_over(kernel->ctx, gpu, cpu, kernel->entry->name, vxki_size(image),
                                     converted, count);
}

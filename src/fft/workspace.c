#include "workspace.h"

#include "common/runtime/embedded.h"

#include <stdatomic.h>

enum {
    FLAT_ROW = 1 << 20 /* In floats. One row could not hold every size. */
};

/* Written by the build. */
extern const vxki_embedded_file vxki_fft_files[];

typedef struct vxki_fft_helper {
    struct vxki_fft_helper *next;
    const char *name;
    vxk_kernel *kernel;
} vxki_fft_helper;

const char *vxki_fft_text(const char *file)
{
    const vxki_embedded_file *entry = vxki_fft_files;
    while (entry->name && strcmp(entry->name, file) != 0)
        entry++;
    return entry->text;
}

vxk_status vxki_fft_compile(vxk_context *ctx, const char *file, const char *name,
                            vxk_kernel **kernel)
{
    char plan[32];
    snprintf(plan, sizeof plan, "%.*s/plan.h", (int)strcspn(file, "/"), file);
    const vxk_kernel_opts opts = {
        .struct_size = sizeof opts, .preamble = vxki_fft_text(plan), .file_name = file};
    return vxk_kernel_create(ctx, vxki_fft_text(file), name, &opts, kernel);
}

vxk_status vxki_fft_kernel(vxk_fft *fft, const char *file, const char *name, vxk_kernel **kernel)
{
    for (const vxki_fft_helper *known = fft->helpers; known; known = known->next)
        if (!strcmp(known->name, name)) {
            *kernel = known->kernel;
            return VXK_OK;
        }
    vxk_status st;
    vxki_fft_helper *helper = NULL;
    VXKI_NEW(helper, 1);
    VXKI_TRY(vxki_fft_compile(fft->ctx, file, name, kernel));
    *helper = (vxki_fft_helper){.next = fft->helpers, .name = name, .kernel = *kernel};
    while (!atomic_compare_exchange_weak(&fft->helpers, &helper->next, helper))
        continue;
    helper = NULL;
done:
    free(helper);
    return st;
}

vxk_status vxki_fft_launch_over(vxk_fft *fft, const char *file, const char *name,
                                const int64_t size[3], const vxk_arg *args, size_t count)
{
    vxk_status st;
    vxk_kernel *kernel;
    vxk_image *grid = NULL; /* Never touched, so it takes no memory. */
    VXKI_TRY(vxki_fft_kernel(fft, file, name, &kernel));
    VXKI_TRY(vxki_fft_image(size[0], size, &grid));
    st = vxk_kernel_launch_over(kernel, grid, args, count);
done:
    vxk_image_release(grid);
    return st;
}

void vxki_fft_helpers_free(vxk_fft *fft)
{
    while (fft->helpers) {
        vxki_fft_helper *helper = fft->helpers;
        fft->helpers = helper->next;
        vxk_kernel_release(helper->kernel);
        free(helper);
    }
}

vxk_status vxki_fft_image(int64_t width, const int64_t size[3], vxk_image **image)
{
    const vxk_image_desc desc = {.type = VXK_F32, .size = {width, size[1], size[2]}};
    return vxk_image_create(NULL, &desc, image);
}

vxk_status vxki_fft_flat_image(size_t bytes, vxk_image **image)
{
    const int64_t floats = vxki_ceil_div((int64_t)bytes, sizeof(float));
    const int64_t rows = floats > VXK_MAX_AXIS ? vxki_ceil_div(floats, FLAT_ROW) : 1;
    return vxki_fft_image(rows > 1 ? FLAT_ROW : floats, (int64_t[]){0, rows, 1}, image);
}

vxk_status vxki_fft_copy(vxk_fft *fft, const vxk_image *src, vxk_image **copy)
{
    const vxk_status st = vxk_image_create_like(NULL, src, VXK_F32, copy);
    return st == VXK_OK ? vxk_copy(fft->ctx, *copy, src) : st;
}

vxk_status vxki_fft_packed(vxk_fft *fft, const vxk_image *src, vxk_image **packed)
{
    if (!vxk_image_is_packed(src) || vxk_image_describe(src).type != VXK_F32)
        return vxki_fft_copy(fft, src, packed);
    *packed = vxk_image_retain(src);
    return VXK_OK;
}

vxk_status vxki_fft_make_complex(vxk_fft *fft, vxk_image *dst, const vxk_image *src)
{
    const vxk_arg args[] = {vxk_arg_image(dst, VXK_WRITE), vxk_arg_image(src, VXK_READ)};
    return vxki_fft_launch_over(fft, "fft/real.cl", "make_complex", vxk_image_describe(src).size,
                                args, VXKI_COUNT(args));
}

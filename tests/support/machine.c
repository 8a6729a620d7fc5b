#include "machine.h"

static bool variable_has(const char *name, const char *word)
{
    const char *value = getenv(name);
    return value && strstr(value, word);
}

bool test_is_forked(void)
{
    return !variable_has("CK_FORK", "no");
}

bool test_has_cuda(void)
{
    return variable_has("VXK_TEST_BACKENDS", "cuda");
}

bool test_has_pocl(void)
{
    const char *device = getenv("VXK_DEVICE");
    /* The system's own CPU driver is PoCL, which scripts/install-deps installs. */
    const bool another_driver =
        getenv("OCL_ICD_VENDORS") && !variable_has("OCL_ICD_VENDORS", "pocl");
    return VXKI_WITH_OPENCL && test_is_forked() && !test_has_cuda() && !another_driver &&
           (!device || !strcmp(device, "cpu"));
}

bool test_can(bool condition, const char *what)
{
    if (!condition)
        printf("skipped: %s\n", what);
    fflush(stdout);
    return condition;
}

bool test_wants_single_threads(void)
{
    return test_can(!getenv("TSAN_OPTIONS"), "tests with one thread");
}

vxk_device_info test_device(const vxk_context *ctx)
{
    vxk_device_info info = {.struct_size = sizeof info};
    assert_ok(vxk_context_describe(ctx, &info));
    return info;
}

vxk_context *test_open_strict(int backend)
{
    return test_open_with(backend, (vxk_context_opts){.strict = 1});
}

vxk_image *test_crop(const vxk_image *image, const int64_t start[3], const int64_t size[3])
{
    vxk_image *view;
    assert_ok(vxk_image_crop(image, start, size, &view));
    return view;
}

const char *test_write_text(const char *name, const char *text)
{
    const char *path = test_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file && fputs(text, file) >= 0 && !fclose(file), "cannot write %s", path);
    return path;
}

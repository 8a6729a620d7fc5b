#include "harness.h"

#include "kernels_cl/primitives/splitmix.h"

static const char *backend_list(void)
{
    const char *list = getenv("VXK_TEST_BACKENDS");
    return list && *list ? list : "opencl,opencl:gpu";
}

int test_backend_count(void)
{
    int count = 1;
    for (const char *c = backend_list(); *c; c++)
        count += *c == ',';
    return count;
}

void test_on_devices(TCase *tc, const TTest *test)
{
    const char *entry = backend_list();
    for (int i = 0; *entry; i++) {
        const size_t length = strcspn(entry, ",");
        const bool forces_variant = memchr(entry, ':', length);
        if (i == 0 || !forces_variant)
            tcase_add_loop_test(tc, test, i, i + 1);
        entry += length + (entry[length] == ',');
    }
}

vxk_context *test_open_with(int backend, vxk_context_opts opts)
{
    const char *entry = backend_list();
    for (int i = 0; i < backend; i++)
        entry += strcspn(entry, ",") + 1;
    char name[16] = "", variant[16] = "";
    sscanf(entry, "%15[a-z]:%15[a-z]", name, variant);
    const bool cuda = !strcmp(name, "cuda"), gpu_variant = !strcmp(variant, "gpu");
    ck_assert_msg(cuda || !strcmp(name, "opencl"), "VXK_TEST_BACKENDS has '%s'; use opencl or cuda",
                  name);
    ck_assert_msg(!*variant || gpu_variant || !strcmp(variant, "cpu"),
                  "VXK_TEST_BACKENDS has ':%s'; use :gpu or :cpu", variant);

    opts.struct_size = sizeof opts;
    opts.backend = cuda ? VXK_BACKEND_CUDA : VXK_BACKEND_OPENCL;
    if (*variant && opts.variant == VXK_VARIANT_DEFAULT)
        opts.variant = gpu_variant ? VXK_VARIANT_GPU : VXK_VARIANT_CPU;
    vxk_context *ctx;
    assert_ok(vxk_context_create(&opts, &ctx));

    /* CUDA takes a while to start each time that its last context has gone. */
    static vxk_context *keeps_cuda_started;
    if (opts.backend == VXK_BACKEND_CUDA && !keeps_cuda_started)
        assert_ok(vxk_context_create(&opts, &keeps_cuda_started));
    return ctx;
}

vxk_context *test_open(int backend)
{
    return test_open_with(backend, (vxk_context_opts){0});
}

bool test_can_use_doubles(const vxk_context *ctx, const char *what)
{
    vxk_device_info device = {.struct_size = sizeof device};
    assert_ok(vxk_context_describe(ctx, &device));
    if (!device.has_f64) {
        printf("skipped: %s, for lack of doubles\n", what);
        fflush(stdout);
    }
    return device.has_f64;
}

void test_expect(const char *file, int line, const char *call, vxk_status got, vxk_status want,
                 const char *words)
{
    if (got != want || !strstr(vxk_last_error(), words))
        ck_abort_msg("%s:%d: %.200s gave status %d (%.1500s); expected %d with '%s'", file, line,
                     call, got, got == VXK_OK ? "ok" : vxk_last_error(), want, words);
}

double test_uniform(uint64_t *state)
{
    return splitmix_uniform(state);
}

void *test_alloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

size_t test_voxels(const vxk_image *image)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    return (size_t)(desc.size[0] * desc.size[1] * desc.size[2]);
}

vxk_geometry test_oblique_geometry(void)
{
    /* The rotation of the quaternion (5, 1, 2, 3), whose entries are exact fractions. */
    return (vxk_geometry){.origin = {-31.5, 12.25, 140},
                          .spacing = {0.7, 1.1, 1.9},
                          .direction = {{13. / 39, -26. / 39, 26. / 39},
                                        {34. / 39, 19. / 39, 2. / 39},
                                        {-14. / 39, 22. / 39, 29. / 39}}};
}

#define EACH_TYPE(X)                                                                               \
    X(VXK_U8, uint8_t)                                                                             \
    X(VXK_I8, int8_t)                                                                              \
    X(VXK_U16, uint16_t)                                                                           \
    X(VXK_I16, int16_t)                                                                            \
    X(VXK_U32, uint32_t)                                                                           \
    X(VXK_I32, int32_t)                                                                            \
    X(VXK_F32, float)                                                                              \
    X(VXK_F64, double)

static void put_pixel(void *pixels, int32_t type, size_t i, double value)
{
#define X(id, c_type)                                                                              \
    if (type == (id))                                                                              \
        ((c_type *)pixels)[i] = (c_type)value;
    EACH_TYPE(X)
#undef X
}

static double get_pixel(const void *pixels, int32_t type, size_t i)
{
#define X(id, c_type)                                                                              \
    if (type == (id))                                                                              \
        return (double)((const c_type *)pixels)[i];
    EACH_TYPE(X)
#undef X
    return NAN;
}

vxk_image *test_image(vxk_context *ctx, vxk_image_desc desc, const double *values)
{
    vxk_image *image;
    vxk_mapping map;
    assert_ok(vxk_image_create(ctx, &desc, &image));
    if (values) {
        assert_ok(vxk_image_map(image, VXK_WRITE, &map));
        for (size_t i = 0, count = test_voxels(image); i < count; i++)
            put_pixel(map.pixels, desc.type, i, values[i]);
        vxk_image_unmap(&map);
    }
    return image;
}

vxk_image *test_noise_as(vxk_context *ctx, vxk_image_desc desc, uint64_t seed)
{
    const int64_t slices = desc.size[2] ? desc.size[2] : 1;
    const size_t count = (size_t)(desc.size[0] * desc.size[1] * slices);
    const bool real = desc.type == VXK_F32 || desc.type == VXK_F64;
    const bool is_signed = desc.type == VXK_I8 || desc.type == VXK_I16 || desc.type == VXK_I32;
    const double span = ldexp(1, 8 * (int)vxk_type_size((vxk_type)desc.type));
    const double lowest = is_signed ? -span / 2 : 0;
    const double largest_float_below_1 = 1 - 0x1p-24; /* Anything closer could round up to 1. */
    double *values = test_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const double u = test_uniform(&seed);
        values[i] = real ? u * largest_float_below_1 : lowest + floor(u * span);
    }
    vxk_image *image = test_image(ctx, desc, values);
    free(values);
    return image;
}

vxk_image *test_noise(vxk_context *ctx, int64_t nx, int64_t ny, int64_t nz, uint64_t seed)
{
    return test_noise_as(ctx, (vxk_image_desc){.type = VXK_F32, .size = {nx, ny, nz}}, seed);
}

double *test_values(const vxk_image *image)
{
    const int32_t type = vxk_image_describe(image).type;
    const size_t count = test_voxels(image), pixel = vxk_type_size((vxk_type)type);
    void *pixels = test_alloc(count, pixel);
    double *values = test_alloc(count, sizeof *values);
    assert_ok(vxk_image_get_pixels(image, pixels, count * pixel));
    for (size_t i = 0; i < count; i++)
        values[i] = get_pixel(pixels, type, i);
    free(pixels);
    return values;
}

void test_compare(const char *file, int line, const vxk_image *image, const double *want,
                  double tolerance)
{
    const vxk_image_desc desc = vxk_image_describe(image);
    const size_t nx = (size_t)desc.size[0], ny = (size_t)desc.size[1];
    double *got = test_values(image);
    for (size_t i = 0, count = test_voxels(image); i < count; i++) {
        const bool same = got[i] == want[i] || (isnan(got[i]) && isnan(want[i]));
        if (!same && !(fabs(got[i] - want[i]) <= tolerance))
            ck_abort_msg(
                "%s:%d: voxel (%zu, %zu, %zu) of %zu x %zu x %zu is %.17g, not %.17g within %g",
                file, line, i % nx, i / nx % ny, i / nx / ny, nx, ny, count / nx / ny, got[i],
                want[i], tolerance);
    }
    free(got);
}

vxk_counters test_counters(vxk_context *ctx)
{
    vxk_counters counters = {.struct_size = sizeof counters};
    assert_ok(vxk_context_counters(ctx, &counters));
    return counters;
}

/* Users' kernels, their arguments and their cache. Native sources are written once, with a
 * preamble for each language. */
#include "common/coherence/launch.h"
#include "support/machine.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#if VXKI_WITH_OPENCL
#include "backend_cl/cl.h"
#endif

static const char OPENCL_WORDS[] = "#define KERNEL __kernel\n#define GLOBAL __global\n"
                                   "#define ID(n, c) get_global_id(n)\n"
                                   "#define LOCAL_PARAMETER , __local float *shared\n"
                                   "#define LOCAL_ARRAY\n"
                                   "#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)";
static const char CUDA_WORDS[] = "#define KERNEL extern \"C\" __global__\n#define GLOBAL\n"
                                 "#define ID(n, c) (blockIdx.c * blockDim.c + threadIdx.c)\n"
                                 "#define LOCAL_PARAMETER\n"
                                 "#define LOCAL_ARRAY extern __shared__ float shared[]\n"
                                 "#define BARRIER __syncthreads()";

/* `ramp` has no guard, so a single item too many would overrun. */
static const char NATIVE[] =
    "KERNEL void ramp(GLOBAL const float *in, GLOBAL float *out, int nx, int ny, float gain) {\n"
    "    size_t i = ((size_t)ID(2, z) * ny + ID(1, y)) * nx + ID(0, x);\n"
    "    out[i] = gain * in[i] + ID(1, y) + 2 * ID(2, z);\n"
    "}\n"
    "KERNEL void swap_pairs(GLOBAL float *pixels LOCAL_PARAMETER) {\n"
    "    LOCAL_ARRAY;\n"
    "    shared[ID(0, x) % 2] = pixels[ID(0, x)];\n"
    "    BARRIER;\n"
    "    pixels[ID(0, x)] = shared[1 - ID(0, x) % 2];\n"
    "}";

static const char PORTABLE[] =
    "typedef struct { int i; float f; long l; } record;\n"
    "typedef float real;\n"
    "VXK_KERNEL void echo(VXK_GLOBAL real *out, vxk_layout l, record r, int i, uint u, long wide,\n"
    "                     ulong wider, real f, VXK_GLOBAL const void *optional) {\n"
    "    const float fields[] = {(float)r.i, r.f, (float)(r.l >> 32), (float)i, (float)(u >> 16),\n"
    "        (float)(wide >> 32), (float)(wider >> 48), f, optional ? 1.f : 0.f, "
    "(float)FROM_OPTIONS};\n"
    "    VXK_FOR_ROWS(y, z, l)\n"
    "        VXK_FOR_X(x, l.nx)\n"
    "            out[vxk_row(l, y, z) + x] = fields[x] + y + z;\n"
    "}\n";

typedef struct record {
    int32_t i;
    float f;
    int64_t l;
} record;

static bool is_cuda(const vxk_context *ctx)
{
    return test_device(ctx).backend == VXK_BACKEND_CUDA;
}

static vxk_kernel_opts native_opts(const vxk_context *ctx)
{
    return (vxk_kernel_opts){.struct_size = sizeof(vxk_kernel_opts),
                             .preamble = is_cuda(ctx) ? CUDA_WORDS : OPENCL_WORDS};
}

static vxk_kernel *native_kernel(vxk_context *ctx, const char *name)
{
    vxk_kernel *kernel;
    const vxk_kernel_opts opts = native_opts(ctx);
    assert_ok(vxk_kernel_create(ctx, NATIVE, name, &opts, &kernel));
    return kernel;
}

static void check_ramp(vxk_context *ctx, vxk_kernel *kernel, const int64_t size[3])
{
    vxk_image *in = test_noise(ctx, size[0], size[1], size[2], 1), *out;
    assert_ok(vxk_image_create_like(ctx, in, VXK_F32, &out));
    const vxk_arg args[] = {vxk_arg_buffer(in, VXK_READ), vxk_arg_buffer(out, VXK_WRITE),
                            vxk_arg_i32((int32_t)size[0]), vxk_arg_i32((int32_t)size[1]),
                            vxk_arg_f32(2)};
    assert_ok(vxk_kernel_launch(kernel, size, args, VXKI_COUNT(args), NULL));
    double *want = test_values(in);
    for (int64_t i = 0; i < size[0] * size[1] * size[2]; i++) {
        const int64_t y = i / size[0] % size[1], z = i / size[0] / size[1];
        want[i] = 2 * (float)want[i] + (float)y + (float)(2 * z); /* Rounds as the kernel does. */
    }
    test_assert_close(out, want, 0);
    free(want);
    vxk_image_release(in);
    vxk_image_release(out);
}

START_TEST(a_native_kernel_gets_one_item_per_voxel)
{
    vxk_context *ctx = test_open_strict(_i);
    vxk_kernel *kernel = native_kernel(ctx, "ramp");
    check_ramp(ctx, kernel, (int64_t[]){37, 19, 5});
    ck_assert_uint_eq(test_counters(ctx).uploads, 1);
    ck_assert_uint_eq(test_counters(ctx).downloads, 1);
    /* Primes, which leave more than 65535 groups of one. */
    check_ramp(ctx, kernel, (int64_t[]){1, 1, 70001});
    check_ramp(ctx, kernel, (int64_t[]){1, 70001, 1});
    vxk_context_release(ctx);
    vxk_kernel_release(kernel);
}
END_TEST

START_TEST(local_memory_is_given_and_limited)
{
    vxk_context *ctx = test_open(_i);
    vxk_kernel *kernel = native_kernel(ctx, "swap_pairs");
    const vxk_image_desc desc = {.type = VXK_F32, .size = {4, 1}};
    vxk_image *image = test_image(ctx, desc, (double[]){1, 2, 3, 4});
    vxk_launch_opts pairs = {.struct_size = sizeof pairs, .group_size = {2}};
    vxk_arg args[] = {vxk_arg_buffer(image, VXK_READ_WRITE), vxk_arg_local(8)};
    if (vxki_device_of(ctx)->max_group_items > 1) {
        assert_ok(vxk_kernel_launch(kernel, desc.size, args, 2, &pairs));
        test_assert_close(image, ((double[]){2, 1, 4, 3}), 0);
    }
    pairs.group_size[0] = 1 << 20;
    assert_fails(vxk_kernel_launch(kernel, desc.size, args, 2, &pairs), VXK_ERR_ARG, "groups of");
    args[1] = vxk_arg_local(1 << 30);
    assert_fails(vxk_kernel_launch(kernel, desc.size, args, 2, NULL), VXK_ERR_UNSUPPORTED,
                 "local memory");
    vxk_image_release(image);
    vxk_kernel_release(kernel);
    vxk_context_release(ctx);
}
END_TEST

static void check_wrong_arguments(vxk_kernel *kernel, vxk_image *out, const vxk_arg right[8])
{
    const char bytes[24] = {0};
    vxk_image *shorts = test_noise_as(NULL, (vxk_image_desc){.type = VXK_I16, .size = {9, 1}}, 1);
    const struct {
        int index;
        vxk_arg arg;
        const char *words;
    } cases[] = {
        {0, vxk_arg_image(shorts, VXK_WRITE), "given a pointer to i16, but takes a pointer to f32"},
        {0, vxk_arg_image(out, (vxk_access)0), "access is 0"},
        {0, vxk_arg_buffer(out, VXK_WRITE), "takes 9 arguments, but is given 8"},
        {1, vxk_arg_bytes(bytes, 12), "given a value of 12 bytes, but takes a value of 16 bytes"},
        {1, vxk_arg_bytes(bytes, 24), "argument 3"},
        {1, vxk_arg_bytes(NULL, 16), "NULL"},
        {2, vxk_arg_i64(1), "argument 4: it is given i64, but takes i32"},
        {2, vxk_arg_f32(1), "given f32, but takes i32"},
        {2, (vxk_arg){0}, "not made by"},
        {4, vxk_arg_buffer(shorts, VXK_READ), "given a pointer to i16, but takes i64"},
        {6, vxk_arg_i32(1), "given i32, but takes f32"},
        {7, vxk_arg_i64(12345), "given i64, but takes a pointer"},
        {7, vxk_arg_bytes(bytes, 8), "takes a pointer"},
        {7, vxk_arg_buffer(shorts, VXK_WRITE), "const pointer"},
        {7, vxk_arg_buffer(out, VXK_READ), "crop"},
        {7, vxk_arg_local(8), "argument"}};
    for (size_t i = 0; i < VXKI_COUNT(cases); i++) {
        vxk_arg args[8];
        memcpy(args, right, sizeof args);
        args[cases[i].index] = cases[i].arg;
        assert_fails(vxk_kernel_launch_over(kernel, out, args, 8), VXK_ERR_ARG, cases[i].words);
    }
    assert_fails(vxk_kernel_launch_over(kernel, out, NULL, 0), VXK_ERR_ARG, "is given 0");
    assert_fails(vxk_kernel_launch(kernel, (int64_t[]){0, 1, 1}, right, 8, NULL), VXK_ERR_ARG,
                 "0 items along x");
    vxk_image_release(shorts);
}

START_TEST(a_portable_kernel_echoes_its_arguments_and_refuses_wrong_ones)
{
    vxk_context *ctx = test_open(_i);
    vxk_kernel *kernel;
    const vxk_kernel_opts opts = {.struct_size = sizeof opts, .build_options = "-DFROM_OPTIONS=9"};
    assert_ok(vxk_kernel_create(ctx, PORTABLE, "echo", &opts, &kernel));
    vxk_image *whole = test_noise(ctx, 12, 3, 3, 1);
    vxk_image *out = test_crop(whole, (int64_t[]){1, 1, 1}, (int64_t[]){10, 2, 2});
    const record r = {-1, 2.5f, INT64_C(3) << 32};
    const vxk_arg args[] = {vxk_arg_image(out, VXK_WRITE),
                            vxk_arg_bytes(&r, sizeof r),
                            vxk_arg_i32(-4),
                            vxk_arg_u32(0xFFFF0000u),
                            vxk_arg_i64(-(INT64_C(6) << 32)),
                            vxk_arg_u64(UINT64_MAX),
                            vxk_arg_f32(0.25f),
                            vxk_arg_buffer(NULL, VXK_READ)};
    static const double fields[] = {-1, 2.5, 3, -4, 65535, -6, 65535, 0.25, 0, 9};
    double *want = test_values(whole);
    for (int z = 0; z < 2; z++)
        for (int y = 0; y < 2; y++)
            for (int x = 0; x < 10; x++)
                want[((z + 1) * 3 + y + 1) * 12 + x + 1] = fields[x] + y + z;
    check_wrong_arguments(kernel, out, args);
    ck_assert_uint_eq(test_counters(ctx).launches, 0);
    assert_ok(vxk_kernel_launch_over(kernel, out, args, VXKI_COUNT(args)));
    vxk_kernel_release(kernel);
    test_assert_close(whole, want, 0);
    ck_assert_uint_eq(test_counters(ctx).kernels_resident, 0);
    free(want);
    vxk_image_release(whole);
    vxk_image_release(out);
    vxk_context_release(ctx);
}
END_TEST

START_TEST(errors_name_the_file_and_line)
{
    vxk_context *ctx = test_open(_i);
    vxk_kernel *kernel;
    vxk_kernel_opts opts = native_opts(ctx);
    const char *text = "\xEF\xBB\xBF// Windows\r\nKERNEL void k(GLOBAL int *p)\r\n"
                       "{ *p = \\\r\n 1;\r\n *p = typo; }";
    assert_fails(vxk_kernel_load(ctx, test_write_text("my kernel.txt", text), "k", &opts, &kernel),
                 VXK_ERR_COMPILE, "my kernel.txt:5");
    ck_assert(strstr(vxk_last_error(), "typo") && !kernel);
    /* Intel's log cuts a name at a quote, so only the line is sure to follow one. */
    assert_fails(
        vxk_kernel_load(ctx, test_write_text("my \"kernel\".txt", text), "k", &opts, &kernel),
        VXK_ERR_COMPILE, ":5:");
    ck_assert(strstr(vxk_last_error(), "typo") && strstr(vxk_last_error(), "my \"kernel\".txt"));
    assert_fails(vxk_kernel_create(ctx, NATIVE, "absent", &opts, &kernel), VXK_ERR_ARG,
                 "no kernel named absent");
    assert_fails(vxk_kernel_create(ctx, NATIVE, "a b", &opts, &kernel), VXK_ERR_ARG, "'a b'");
    assert_fails(vxk_kernel_load(ctx, test_path("none.cl"), "k", &opts, &kernel), VXK_ERR_IO,
                 "none.cl");
    assert_fails(vxk_kernel_load(ctx, test_path("."), "k", &opts, &kernel), VXK_ERR_IO, "read");
    assert_fails(vxk_kernel_load(ctx, "/proc/self/cmdline", "k", &opts, &kernel), VXK_ERR_FORMAT,
                 "UTF-8");
    const char *foreign = is_cuda(ctx) ? "__kernel void k() {}" : "__global__ void k() {}";
    assert_fails(vxk_kernel_create(ctx, foreign, "k", NULL, &kernel), VXK_ERR_UNSUPPORTED,
                 "backend");
    opts.preamble = "\n#error stop";
    assert_fails(vxk_kernel_create(ctx, "", "k", &opts, &kernel), VXK_ERR_COMPILE, "preamble:2");
    vxk_context_release(ctx);
}
END_TEST

#if VXKI_WITH_OPENCL
START_TEST(a_log_that_ignores_line_markers_is_corrected)
{
    char *log = vxki_cl_name_places("<kernel>:1:2: a\n<kernel>:4:7: b\n<kernel>:6:1: c\nx.h:3: d",
                                    "1\n#line 1 \"my \\\"k\\\".cl\"\n1\n2\n#line 40\n40\n");
    ck_assert_str_eq(log, "source:1:2: a\nmy \"k\".cl:2:7: b\nmy \"k\".cl:40:1: c\nx.h:3: d");
    free(log);
}
END_TEST
#endif

/* The cache */

static vxk_context *open_with_cache(const char *folder)
{
    return test_open_with(0, (vxk_context_opts){.cache_dir = folder});
}

/* Returns whether the program came from the cache. */
static bool run_ramp_with_cache(const char *folder)
{
    vxk_context *ctx = open_with_cache(folder);
    vxk_kernel *kernel = native_kernel(ctx, "ramp");
    check_ramp(ctx, kernel, (int64_t[]){37, 19, 5});
    const vxk_counters counters = test_counters(ctx);
    ck_assert_uint_eq(counters.programs_built + counters.programs_loaded, 1);
    vxk_kernel_release(kernel);
    vxk_context_release(ctx);
    return counters.programs_loaded;
}

static void damage(const char *path, int how)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    if (how < 2) {
        ck_assert_int_eq(truncate(path, how * status.st_size / 2), 0);
        return;
    }
    const long place = how == 2 ? 3 : status.st_size / 2;
    FILE *file = fopen(path, "r+b");
    ck_assert(file && !fseek(file, place, SEEK_SET));
    const int byte = fgetc(file);
    ck_assert(!fseek(file, place, SEEK_SET) && fputc(byte ^ 4, file) != EOF && !fclose(file));
}

START_TEST(damaged_or_unwritable_caches_only_cost_a_build)
{
    const char *folder = test_path("deep/cache");
    vxk_context *anchor = test_open(0); /* Spares CUDA a fresh start for each context. */
    ck_assert(!run_ramp_with_cache(folder));
    for (int how = 0; how < 4; how++) {
        glob_t files;
        ck_assert(run_ramp_with_cache(folder));
        ck_assert_int_eq(glob(test_path("deep/cache/*"), 0, NULL, &files), 0);
        ck_assert_uint_eq(files.gl_pathc, 2); /* The binary, and the kernel's signature. */
        for (size_t i = 0; i < files.gl_pathc; i++)
            damage(files.gl_pathv[i], how);
        globfree(&files);
        ck_assert(!run_ramp_with_cache(folder));
    }
    ck_assert(!run_ramp_with_cache(test_write_text("a file", "")));
    ck_assert(!run_ramp_with_cache(""));
    vxk_context_release(anchor);
}
END_TEST

START_TEST(eight_cold_processes_share_a_cache)
{
    const char *folder = test_path("cache");
    for (int i = 0; i < 8; i++)
        if (check_fork() == 0) {
            run_ramp_with_cache(folder);
            _exit(0);
        }
    for (int i = 0, status; i < 8; i++)
        ck_assert(wait(&status) > 0 && status == 0);
    ck_assert(run_ramp_with_cache(folder));
}
END_TEST

/* The folder's name changes with each run, so PoCL's own cache never helps: keep the builds few. */
START_TEST(editing_an_included_file_rebuilds)
{
    static const struct {
        const char *text;
        double value;
        uint64_t built;
    } edits[] = {
        {"#define VALUE 1\n", 1, 1}, {"#define VALUE 1\n", 1, 0}, {"#define VALUE 2", 2, 1}};
    ck_assert(!mkdir(test_path("my kernels"), 0700) && !mkdir(test_path("other"), 0700));
    const char *path = test_write_text("my kernels/main.cl",
                                       " # include \"near.h\" // beside this file\n"
                                       "VXK_KERNEL void put(VXK_GLOBAL float *p) { *p = VALUE; }");
    vxk_context *ctx = open_with_cache(test_path("cache"));
    const char *mark = is_cuda(ctx) ? "" : "\xEF\xBB\xBF"; /* NVRTC refuses one; see nvrtc_user. */
    char near[128];
    snprintf(
        near, sizeof near,
        "%s#ifndef NEAR\r\n#define NEAR\r\n#include \"near.h\"\r\n#include <far.h>\r\n#endif\r\n",
        mark);
    test_write_text("my kernels/near.h", near);
    char options[512];
    snprintf(options, sizeof options, "-I %s", test_path("other"));
    const vxk_kernel_opts opts = {.struct_size = sizeof opts, .build_options = options};
    const vxk_image_desc desc = {.type = VXK_F32, .size = {1, 1}};
    vxk_image *image = test_image(ctx, desc, NULL);
    for (size_t i = 0; i < VXKI_COUNT(edits); i++) {
        vxk_kernel *kernel;
        const vxk_arg arg = vxk_arg_buffer(image, VXK_WRITE);
        test_write_text("other/far.h", edits[i].text);
        vxk_context_reset_counters(ctx);
        assert_ok(vxk_kernel_load(ctx, path, "put", &opts, &kernel));
        assert_ok(vxk_kernel_launch(kernel, desc.size, &arg, 1, NULL));
        test_assert_close(image, &edits[i].value, 0);
        ck_assert_uint_eq(test_counters(ctx).programs_built, edits[i].built);
        vxk_kernel_release(kernel);
    }
    vxk_image_release(image);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, a_native_kernel_gets_one_item_per_voxel);
    tcase_add_test(tc, local_memory_is_given_and_limited);
    test_on_backends(tc, a_portable_kernel_echoes_its_arguments_and_refuses_wrong_ones);
    if (!test_can(!getenv("POCL_MAX_WORK_GROUP_SIZE"), "builds, which do not depend on that limit"))
        return;
    tcase_add_test(tc, errors_name_the_file_and_line);
#if VXKI_WITH_OPENCL
    tcase_add_test(tc, a_log_that_ignores_line_markers_is_corrected);
#endif
    tcase_add_test(tc, damaged_or_unwritable_caches_only_cost_a_build);
    tcase_add_test(tc, editing_an_included_file_rebuilds);
    if (test_can(test_is_forked(), "several processes at once"))
        tcase_add_test(tc, eight_cold_processes_share_a_cache);
}

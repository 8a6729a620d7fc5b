/* Launches every kernel of the GPU variant on a small image, for Oclgrind or compute-sanitizer to
 * watch. They report races and overruns; this checks that no kernel escapes them. */
#include "common/runtime/embedded.h"
#include "fft/every_kernel.h"
#include "movie/every_kernel.h"
#include "support/operations.h"
#include "support/without_doubles.h"

#include <fnmatch.h>

static char launched[1 << 14] = " ";

static void note_launch(void *user, vxk_log_topic topic, const char *line)
{
    (void)user, (void)topic;
    char name[64], word[80];
    if (sscanf(line, "launch %63s", name) != 1)
        return;
    snprintf(word, sizeof word, " %s ", name);
    const size_t used = strlen(launched);
    if (!strstr(launched, word))
        snprintf(launched + used, sizeof launched - used, "%s ", name);
}

static int count_missed(const vxki_embedded_file *file)
{
    int missed = 0;
    for (const char *at = file->text; (at = strstr(at, "\nVXK_KERNEL")) != NULL; at++) {
        char name[64] = "", word[80];
        sscanf(strstr(at, "void "), "void %63[A-Za-z0-9_]", name);
        snprintf(word, sizeof word, " %s ", name);
        if (!strstr(launched, word))
            missed += printf("%s of %s is never launched\n", name, file->name) > 0;
    }
    return missed;
}

static void run_at_size(const test_operation *op, vxk_context *ctx, const int64_t size[3])
{
    vxk_image *src = test_noise(ctx, size[0], size[1], size[2], 1), *dst;
    assert_ok(vxk_image_create_like(ctx, src, VXK_F32, &dst));
    ck_assert_msg(op->run(ctx, dst, src) == VXK_OK, "%s: %s", op->name, vxk_last_error());
    double *values = test_values(dst);
    for (size_t v = 0; v < test_voxels(dst); v++)
        if (!isfinite(values[v]))
            ck_abort_msg("%s gives %g", op->name, values[v]);
    free(values);
    vxk_image_release(dst);
    vxk_image_release(src);
}

/* Statistics have a kernel of their own there. */
static void run_without_doubles(void)
{
    vxk_context *ctx = test_open_without_doubles(0, (vxk_context_opts){.variant = VXK_VARIANT_GPU});
    vxk_image *image = test_noise(ctx, 19, 9, 9, 1);
    assert_ok(
        vxk_image_statistics(ctx, image, &(vxk_statistics){.struct_size = sizeof(vxk_statistics)}));
    vxk_image_release(image);
    vxk_context_release(ctx);
}

/* A macro declares these kernels, so count_missed() cannot see them. */
static void run_every_separable_walk(vxk_context *ctx)
{
    static const struct {
        double sigma;
        const char *kernel;
    } walks[] = {{1.8, " isotropic_widest "},
                 {1.4, " isotropic_less_1 "},
                 {1.1, " isotropic_less_2 "},
                 {0.9, " isotropic_less_3 "},
                 {1.5, " separable_fused "}};
    vxk_image *src = test_noise(ctx, 19, 7, 7, 1), *dst = test_noise(ctx, 19, 7, 7, 2);
    for (size_t i = 0; i < VXKI_COUNT(walks); i++) {
        const double sigma = walks[i].sigma;
        const vxk_dog_opts opts = {.struct_size = sizeof opts, .sigma = {sigma, sigma, sigma}};
        assert_ok(vxk_dog(ctx, dst, src, &opts));
        ck_assert_msg(strstr(launched, walks[i].kernel), "%sis never launched", walks[i].kernel);
    }
    vxk_image_release(dst);
    vxk_image_release(src);
}

START_TEST(every_gpu_kernel_is_launched)
{
    static const int64_t usual[3] = {19, 9, 9};
    static const struct {
        const char *name;
        int64_t size[3];
    } special[] = {/* These reach one kernel at the usual size, and another at the second. */
                   {"prefilter", {19, 9, 9}},
                   {"prefilter", {131, 33, 2}},
                   {"back project", {19, 9, 9}},
                   {"back project", {7, 19, 3}},
                   {"linear affine", {19, 9, 9}},
                   {"linear affine", {19, 13, 1}},
                   {"integer pyramid", {19, 13, 2}},
                   {"integer pyramid", {19, 3, 2}},
                   /* These start a group for every few rows, and Oclgrind takes long over each. */
                   {"orientation", {19, 7, 5}},
                   {"mutual information", {19, 7, 5}},
                   {"overlap", {19, 7, 5}},
                   {"cubic resample adjoint", {9, 5, 3}},
                   {"local correlation", {19, 4, 2}},
                   {"descriptor distance", {19, 4, 2}},
                   {"self-similarity", {19, 4, 2}}};
    vxk_context *ctx = test_open_with(0, (vxk_context_opts){.variant = VXK_VARIANT_GPU});
    vxk_set_log_handler(VXK_LOG_KERNELS, note_launch, NULL);
    for (int i = 0; i < test_operation_count; i++) {
        bool listed = false;
        for (size_t k = 0; k < VXKI_COUNT(special); k++)
            if (!strcmp(special[k].name, test_operations[i].name)) {
                run_at_size(&test_operations[i], ctx, special[k].size);
                listed = true;
            }
        if (!listed)
            run_at_size(&test_operations[i], ctx, usual);
    }
    run_every_separable_walk(ctx);
    vxk_context_release(ctx);
    run_without_doubles();
    run_every_fourier_kernel();
    run_every_movie_kernel();
    int missed = 0;
    for (const vxki_embedded_file *file = vxki_embedded_files; file->name; file++)
        if (!fnmatch("*.cl", file->name, 0) && fnmatch("*_cpu.cl", file->name, 0))
            missed += count_missed(file);
    fflush(stdout);
    ck_assert_msg(!missed, "add cases for these kernels to tests/support/operations/");
}
END_TEST

void add_tests(TCase *tc)
{
    if (test_can(getenv("OCLGRIND_DATA_RACES") || test_has_cuda(),
                 "races, which scripts/sanitize and scripts/gpu-check look for"))
        tcase_add_test(tc, every_gpu_kernel_is_launched);
}

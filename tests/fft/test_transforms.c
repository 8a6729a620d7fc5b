/* What holds whichever kernels do the work: layout, batches, views, failures and refusals. */
#include "compare.h"
#include "fft/plan.h"
#include "fft/trial.h"

static vxk_context *ctx;
static vxk_fft *fft;

static void begin(vxk_context *opened)
{
    ctx = opened;
    assert_ok(vxk_fft_create(ctx, &fft));
}

static void end(void)
{
    vxk_fft_release(fft);
    ck_assert_uint_eq(test_counters(ctx).bytes_in_use, 0);
    vxk_context_release(ctx);
}

START_TEST(any_size_and_any_axes)
{
    static const int64_t sizes[][3] = {{1, 1, 1}, {2, 1, 3}, {1, 6, 1}, {9, 4, 1}, {263, 1, 1}};
    begin(open_for_any_size(_i));
    for (size_t i = 0; i < VXKI_COUNT(sizes); i++)
        compare_transforms(fft, sizes[i], XYZ);
    for (uint32_t axes = 1; axes <= XYZ; axes++)
        compare_transforms(fft, (int64_t[]){6, 5, 3}, axes);
    end();
}
END_TEST

/* The images are crops of one storage, `shift` floats apart. */
static void check_overlapping(transform_fn transform, int64_t src_width, int64_t dst_width,
                              int64_t shift)
{
    vxk_image *whole = centred_noise(VXKI_MAX(src_width, dst_width) + shift, 5, 3, 1);
    vxk_image *src = test_crop(whole, (int64_t[3]){0}, (int64_t[]){src_width, 5, 3});
    vxk_image *dst = test_crop(whole, (int64_t[3]){shift}, (int64_t[]){dst_width, 5, 3});
    double *want = expected_of(transform, src, (int64_t[]){6, 5, 3}, XYZ);
    assert_ok(transform(fft, dst, src, NULL));
    assert_like(dst, want, "a transform between overlapping images");
    free(want);
    vxk_image_release(whole);
    vxk_image_release(src);
    vxk_image_release(dst);
}

START_TEST(crops_overlaps_and_other_types)
{
    begin(open_for_any_size(_i));
    for (int64_t shift = 0; shift < 2; shift++) {
        check_overlapping(vxk_fftn, 12, 12, shift);
        check_overlapping(vxk_ifftn, 6, 12, shift); /* From a real image. */
        check_overlapping(vxk_rfftn, 6, 8, shift);
        check_overlapping(vxk_irfftn, 8, 6, shift);
    }
    const vxk_image_desc desc = {.type = VXK_I16, .size = {6, 5, 3}};
    vxk_image *src = test_noise_as(ctx, desc, 2), *dst = floats(8, 5, 3);
    double *want = expected_of(vxk_rfftn, src, desc.size, XYZ);
    assert_ok(vxk_rfftn(fft, dst, src, NULL));
    assert_like(dst, want, "the transform of integers");
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    end();
}
END_TEST

/* The last row of the first slice must not share a transform with the first of the second. */
START_TEST(a_nan_stays_in_its_item_of_the_batch)
{
    begin(open_for_any_size(_i));
    double values[3][5][6] = {0};
    values[0][4][1] = NAN;
    vxk_image *src =
        test_image(ctx, (vxk_image_desc){.type = VXK_F32, .size = {6, 5, 3}}, &values[0][0][0]);
    vxk_image *dst = floats(8, 5, 3);
    for (uint32_t axes = VXK_FFT_X; axes <= XY; axes += VXK_FFT_Y) {
        assert_ok(vxk_rfftn(fft, dst, src, &(vxk_fft_opts){sizeof(vxk_fft_opts), axes}));
        double *got = test_values(dst);
        for (size_t row = 0; row < 15; row++)
            ck_assert((isnan(got[row * 8]) != 0) == (axes == XY ? row < 5 : row == 4));
        free(got);
    }
    for (const vxki_fft_plan *plan = fft->plans; plan; plan = plan->next)
        ck_assert(!plan->pass.pairs_rows); /* Which only VkFFT's route would show above. */
    vxk_image_release(src);
    vxk_image_release(dst);
    end();
}
END_TEST

static void check_product(const int64_t b_size[3], bool conjugate, bool real)
{
    vxk_image *whole = centred_noise(15, 5, 3, 1);
    vxk_image *a = test_crop(whole, (int64_t[3]){1}, (int64_t[]){14, 5, 3});
    vxk_image *dst = test_crop(whole, (int64_t[3]){0}, (int64_t[]){14, 5, 3});
    vxk_image *b = centred_noise((real ? 1 : 2) * b_size[0], b_size[1], b_size[2], 2);
    double complex *want = (double complex *)test_values(a);
    double *factors = test_values(b);
    for (int i = 0; i < 7 * 5 * 3; i++) {
        const int64_t row = i / 35 % b_size[2] * b_size[1] + i / 7 % b_size[1];
        const int64_t j = row * b_size[0] + i % b_size[0];
        const double complex factor = real ? factors[j] : factors[2 * j] + I * factors[2 * j + 1];
        want[i] *= conjugate ? conj(factor) : factor;
    }
    const vxk_multiply_spectra_opts opts = {
        .struct_size = sizeof opts, .conjugate = conjugate, .b_is_real = real};
    assert_ok(vxk_multiply_spectra(fft, dst, a, b, &opts));
    test_assert_close(dst, (double *)want, 3e-7); /* Three roundings of values below 2. */
    free(want);
    free(factors);
    vxk_image_release(whole);
    vxk_image_release(a);
    vxk_image_release(b);
    vxk_image_release(dst);
}

START_TEST(products_repeat_the_second_factor)
{
    begin(open_for_any_size(_i));
    for (int axes = 0; axes < 16; axes++)
        check_product((int64_t[]){axes & 1 ? 7 : 1, axes & 2 ? 5 : 1, axes & 4 ? 3 : 1}, axes % 3,
                      axes & 8);
    end();
}
END_TEST

static vxk_status run_with_one_fault(vxk_fft *own, const void *plan, vxk_image *dst,
                                     const vxk_image *src)
{
    vxk_mapping mapping;
    assert_ok(vxki_fft_plan_run(own, plan, dst, src));
    assert_ok(vxk_image_map(dst, VXK_READ_WRITE, &mapping));
    ((float *)mapping.pixels)[test_voxels(dst) - 1] += 0.01F;
    vxk_image_unmap(&mapping);
    return VXK_OK;
}

START_TEST(the_trial_notices_one_wrong_number)
{
    begin(open_for_any_size(0));
    for (int kind = 0; kind < 4; kind++) {
        const bool real = kind & 1;
        const vxki_fft_pass pass = {
            .size = {6, 5, 3}, .axis = real ? 0 : 2, .real = real, .inverse = kind & 2};
        const vxki_fft_plan *plan;
        assert_ok(vxki_fft_plan_for(fft, &pass, &plan));
        assert_fails(vxki_fft_trial(fft, &pass, run_with_one_fault, plan), VXK_ERR_UNSUPPORTED,
                     "wrongly");
    }
    end();
}
END_TEST

START_TEST(failures_lose_nothing)
{
    begin(open_for_any_size(0));
    vxk_image *src = centred_noise(4, 2, 1, 1), *dst = floats(6, 2, 1);
    double *want = expected_of(vxk_rfftn, src, (int64_t[]){4, 2, 1}, XYZ);
    for (vxk_fault kind = VXK_FAULT_ALLOCATION; kind <= VXK_FAULT_LAUNCH; kind++) {
        vxk_status st = VXK_ERR_DEVICE;
        for (uint64_t nth = 1; st != VXK_OK; nth += test_has_pocl() ? 1 : 5) {
            vxki_fft_plans_trim(fft, 0);
            assert_ok(vxk_context_inject_failure(ctx, kind, nth));
            st = vxk_rfftn(fft, dst, src, NULL);
            ck_assert_msg(st == VXK_OK ? nth > 1 : strstr(vxk_last_error(), "injected") != NULL,
                          "%s", vxk_last_error());
        }
        assert_ok(vxk_context_inject_failure(ctx, kind, 0));
        assert_like(dst, want, "the transform after the failures");
    }
    free(want);
    vxk_image_release(src);
    vxk_image_release(dst);
    end();
}
END_TEST

static void *transform_own_size(void *length)
{
    for (int round = 0; round < 3; round++)
        compare_transform(fft, vxk_rfftn, (int64_t[]){*(int *)length, 2, 1}, XY);
    return NULL;
}

START_TEST(threads_share_the_plans)
{
    begin(open_for_any_size(0));
    int lengths[] = {4, 6, 4};
    pthread_t threads[VXKI_COUNT(lengths)];
    for (size_t i = 0; i < VXKI_COUNT(lengths); i++)
        ck_assert(!pthread_create(&threads[i], NULL, transform_own_size, &lengths[i]));
    for (size_t i = 0; i < VXKI_COUNT(lengths); i++)
        pthread_join(threads[i], NULL);
    end();
}
END_TEST

START_TEST(the_budget_holds)
{
    begin(test_open_with(0, (vxk_context_opts){.memory_budget = 1 << 20, .strict = 1}));
    fft->device.local_bytes = 0; /* Passes VkFFT over, and its compiling. */
    vxk_image *image = centred_noise(1024, 300, 1, 1);
    assert_fails(vxk_fftn(fft, image, image, NULL), VXK_ERR_MEMORY, "trial of a new plan");
    ck_assert_uint_le(test_counters(ctx).peak_bytes, 1 << 20);
    vxk_image_release(image);
    end();
}
END_TEST

START_TEST(bad_input_is_named)
{
    begin(test_open(0));
    vxk_image *odd = floats(7, 4, 1), *even = floats(8, 4, 1), *wide = floats(12, 4, 1);
    vxk_image *endless = floats(2 * VXK_FFT_MAX_LENGTH + 2, 1, 1);
    vxk_image *bytes = test_image(NULL, (vxk_image_desc){.type = VXK_U8, .size = {8, 4, 1}}, NULL);
    vxk_fft_opts opts = {.struct_size = sizeof opts, .axes = VXK_FFT_Y};
    assert_fails(vxk_rfftn(fft, wide, odd, NULL), VXK_ERR_ARG,
                 "is 12 x 4 x 1 floats, but an input of 7 x 4 x 1 gives 8 x 4 x 1");
    assert_fails(vxk_irfftn(fft, wide, even, NULL), VXK_ERR_ARG, "gives 6 x 4 x 1");
    assert_fails(vxk_fftn(fft, odd, odd, NULL), VXK_ERR_ARG, "7 wide");
    assert_fails(vxk_rfftn(fft, bytes, odd, NULL), VXK_ERR_ARG, "is u8, but must be f32");
    assert_fails(vxk_rfftn(fft, even, odd, &opts), VXK_ERR_ARG, "must include x");
    opts.axes = 8;
    assert_fails(vxk_fftn(fft, even, even, &opts), VXK_ERR_ARG, "axes is 8");
    assert_fails(vxk_fftn(fft, endless, endless, NULL), VXK_ERR_ARG, "the limit is");
    assert_fails(vxk_fftn(NULL, even, even, NULL), VXK_ERR_ARG, "NULL");
    assert_fails(vxk_multiply_spectra(fft, wide, wide, even, NULL), VXK_ERR_ARG,
                 "a is 6 x 4 x 1 complex numbers, but b is 4 x 4 x 1");
    ck_assert_uint_eq(test_counters(ctx).allocations, 0);
    vxk_image *const all[] = {odd, even, wide, endless, bytes};
    for (size_t i = 0; i < VXKI_COUNT(all); i++)
        vxk_image_release(all[i]);
    end();
}
END_TEST

START_TEST(fast_lengths)
{
    static const int64_t cases[][2] = {{0, 0},       {1, 1},       {11, 12},      {49, 49},
                                       {3838, 3840}, {4097, 4116}, {INT64_MAX, 0}};
    for (size_t i = 0; i < VXKI_COUNT(cases); i++)
        ck_assert_int_eq(vxk_fft_fast_length(cases[i][0]), cases[i][1]);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, any_size_and_any_axes);
    test_on_devices(tc, crops_overlaps_and_other_types);
    test_on_devices(tc, a_nan_stays_in_its_item_of_the_batch);
    test_on_devices(tc, products_repeat_the_second_factor);
    tcase_add_test(tc, the_trial_notices_one_wrong_number);
    tcase_add_test(tc, failures_lose_nothing);
    tcase_add_test(tc, threads_share_the_plans);
    tcase_add_test(tc, the_budget_holds);
    tcase_add_test(tc, bad_input_is_named);
    tcase_add_test(tc, fast_lengths);
}

/* Whole alignments, against a scene and a motion that are formulas. */
#include "scene.h"

enum {
    MARGIN = 24, /* Past the drift, and past the reach of the edges' reflection. */
    HOT_X = 3,
    HOT_Y = 5
};

static const double PIXEL = 1.5, DOSE = 6;

static double wave_weight(const double wave[3], const uint8_t used[FRAMES])
{
    const double at_200_kv = 0.8 * (0.245 * pow(hypot(wave[0], wave[1]) / PIXEL, -1.665) + 2.81);
    double sum = 0, squares = 0;
    for (int t = 0; t < FRAMES; t++) {
        const double weight = used[t] * exp(-DOSE * (t + 1) / (2 * at_200_kv));
        sum += weight;
        squares += weight * weight;
    }
    return sum / sqrt(squares);
}

/* Each frame, moved by just the motion that is reported. A cubic spline is good to 0.1% of these
 * waves, whose sum over the frames has a deviation of 8. */
static void check_sum(const scene *s, const vxk_movie_result *r)
{
    double *sum = test_values(r->sum);
    for (int y = MARGIN; y < HEIGHT - MARGIN; y += 3)
        for (int x = MARGIN; x < WIDTH - MARGIN; x += 3) {
            double want = 0;
            for (int t = 0; t < FRAMES; t++)
                want += r->frames_used[t] * frame_at(s, t, x - shift_at(&r->motion, t, 0, x, y),
                                                     y - shift_at(&r->motion, t, 1, x, y));
            ck_assert_double_eq_tol(sum[y * WIDTH + x], want, 0.02);
        }
    free(sum);
}

/* Against the scene itself, so the error of the motion and the ringing of the edges count too. */
static void check_filtered(const scene *s, const vxk_movie_result *r, bool weighted,
                           double tolerance)
{
    const vxk_image *image = weighted ? r->weighted_sum : r->sum;
    const vxk_image_desc desc = vxk_image_describe(image);
    const double steps[2] = {(double)WIDTH / (double)desc.size[0],
                             (double)HEIGHT / (double)desc.size[1]};
    double *sum = test_values(image), frames = 0, squares = 0, count = 0;
    for (int t = 0; t < FRAMES; t++)
        frames += r->frames_used[t];
    for (int a = 0; a < 2; a++)
        ck_assert_double_eq_tol(desc.geometry.spacing[a], PIXEL * steps[a] * 1e-7, 1e-15);
    for (int y = MARGIN; y < desc.size[1] - MARGIN; y += 2)
        for (int x = MARGIN; x < desc.size[0] - MARGIN; x += 2, count++) {
            double want = LEVEL * (weighted ? sqrt(frames) : frames);
            for (int i = 0; i < WAVES; i++)
                want += wave_at(s->waves[i], x * steps[0], y * steps[1]) *
                        (weighted ? wave_weight(s->waves[i], r->frames_used) : frames);
            squares += pow(sum[y * desc.size[0] + x] - want, 2);
        }
    ck_assert_double_lt(sqrt(squares / count), tolerance);
    free(sum);
}

/* The gain divides and is stored a quarter turn back, the dark is upside down, one pixel is hot,
 * and one frame is lost. */
START_TEST(a_raw_movie_becomes_its_sums)
{
    static double gain[WIDTH][HEIGHT], dark[HEIGHT][WIDTH];
    scene s;
    uint64_t state = 1;
    make_scene(&s, 1, 1);
    double *values = film(&s);
    for (int i = 0; i < PIXELS; i++) {
        const int x = i % WIDTH, y = i / WIDTH;
        const double factor = gain[x][HEIGHT - 1 - y] = 0.8 + 0.4 * test_uniform(&state);
        const double offset = dark[HEIGHT - 1 - y][x] = 2 * test_uniform(&state);
        for (int t = 0; t < FRAMES; t++) {
            double *value = &values[t * PIXELS + i];
            *value = t == 2 ? NAN : x == HOT_X && y == HOT_Y ? 500 : *value * factor + offset;
        }
    }
    vxk_context *ctx = test_open_strict(_i);
    vxk_image *gains = frames_image(gain[0], HEIGHT, WIDTH, 1);
    vxk_image *darks = frames_image(dark[0], WIDTH, HEIGHT, 1);
    vxk_movie_opts opts = {.gain = gains,
                           .dark = darks,
                           .patches = {3, 3},
                           .pixel_size = PIXEL,
                           .dose = DOSE,
                           .kilovolts = 200};
    vxk_movie_job *job = create_job(ctx, opts);
    test_take_warnings();
    vxk_movie_result r = align(job, values);
    assert_warned("as one that divides, with the orientation turn-90");
    ck_assert_pstr_eq(r.doubt, NULL);
    ck_assert(r.has_local && r.patches_agreeing == 9 && !r.frames_used[2]);
    ck_assert_int_eq(r.dark_orientation, VXK_ORIENTATION_FLIP_Y);
    ck_assert(r.hot_pixel_count == 1 && r.hot_pixels[0] == HOT_X && r.hot_pixels[1] == HOT_Y);
    ck_assert_double_lt(motion_error(&r, &s), 0.1); /* Without the local motion, it is 0.4. */
    check_sum(&s, &r);
    check_filtered(&s, &r, true, 0.1); /* Of a deviation of 2.4. */

    /* Binned, and frame by frame from the host. */
    job->opts.binning = 2;
    job->fft->device.max_buffer_bytes = 1;
    r = align(job, values);
    ck_assert(vxk_image_describe(r.sum).size[0] == 84 && vxk_image_describe(r.sum).size[1] == 66);
    check_filtered(&s, &r, false, 0.3); /* Of 7. */
    check_filtered(&s, &r, true, 0.1);

    job->opts.gain_orientation = VXK_ORIENTATION_TURN_270;
    ck_assert_ptr_nonnull(strstr(align(job, values).doubt, "with the orientation turn-90"));
    vxk_movie_job_release(job);
    vxk_image_release(gains);
    vxk_image_release(darks);
    vxk_context_release(ctx);
    free(values);
}
END_TEST

/* Uniform, with this deviation. A `period` of PIXELS repeats it in every frame. */
static void add_noise(double *values, int count, int period, double deviation, uint64_t seed)
{
    uint64_t state = seed;
    for (int i = 0; i < count; i++) {
        state = i % period ? state : seed;
        values[i] += deviation * sqrt(12) * (test_uniform(&state) - 0.5);
    }
}

static void assert_doubted(vxk_movie_job *job, const double *values, const char *words)
{
    const char *doubt = align(job, values).doubt;
    ck_assert_msg(doubt && strstr(doubt, words), "the doubt is: %s", doubt ? doubt : "none");
}

START_TEST(the_verdict_follows_the_truth)
{
    const int all = FRAMES * PIXELS;
    scene s;
    vxk_context *ctx = test_open(_i);
    vxk_movie_job *job = create_job(ctx, (vxk_movie_opts){.pixel_size = 1});
    double *values = test_alloc((size_t)all, sizeof *values);
    add_noise(values, all, all, 1, 1);
    assert_doubted(job, values, "no better than noise");
    add_noise(values, all, PIXELS, 1, 2);
    assert_doubted(job, values, "fixed pattern");
    free(values);

    /* A pattern that is three times as strong as the specimen. */
    make_scene(&s, 1, 0);
    values = film(&s);
    add_noise(values, all, all, 1, 3);
    add_noise(values, all, PIXELS, 3, 4);
    const vxk_movie_result r = align(job, values);
    ck_assert_pstr_eq(r.doubt, NULL);
    ck_assert_double_lt(motion_error(&r, &s), 0.2);

    for (int i = 5 * PIXELS; i < 6 * PIXELS; i++)
        values[i] = LEVEL;
    add_noise(values + 5 * PIXELS, PIXELS, PIXELS, 3, 4);
    add_noise(values + 5 * PIXELS, PIXELS, PIXELS, 1, 5);
    assert_doubted(job, values, "is frame 5");
    free(values);

    make_scene(&s, 0, 0);
    values = film(&s);
    add_noise(values, all, all, 1, 6);
    assert_doubted(job, values, "fixed pattern");
    job->opts.no_fixed_pattern = 1;
    ck_assert_pstr_eq(align(job, values).doubt, NULL);
    free(values);
    vxk_movie_job_release(job);
    vxk_context_release(ctx);
}
END_TEST

/* Squares like a chessboard's shear apart, which no polynomial follows. */
START_TEST(patches_that_disagree_leave_the_global_motion)
{
    scene s;
    make_scene(&s, 1, 0);
    double *values = test_alloc((size_t)FRAMES * PIXELS, sizeof *values);
    for (int i = 0; i < FRAMES * PIXELS; i++) {
        const int x = i % WIDTH, y = i / WIDTH % HEIGHT, t = i / PIXELS;
        const bool is_black = (4 * x / WIDTH + 4 * y / HEIGHT) % 2;
        values[i] = frame_at(&s, t, x + (is_black ? 0.6 : -0.6) * t, y);
    }
    vxk_context *ctx = test_open(_i);
    vxk_movie_job *job = create_job(
        ctx, (vxk_movie_opts){.pixel_size = 1, .patches = {4, 4}, .no_fixed_pattern = 1});
    test_take_warnings();
    const vxk_movie_result r = align(job, values);
    assert_warned("only the global motion");
    ck_assert(!r.has_local);
    for (int i = 0; i < 36; i++)
        ck_assert(r.motion.local[i / 18][i / 3 % 6][i % 3] == 0);
    vxk_movie_job_release(job);
    vxk_context_release(ctx);
    free(values);
}
END_TEST

START_TEST(a_job_outlives_a_failure)
{
    scene s;
    make_scene(&s, 1, 0);
    double *values = film(&s);
    vxk_context *ctx = test_open(_i);
    vxk_movie_job *job =
        create_job(ctx, (vxk_movie_opts){.pixel_size = 1, .dose = 1, .binning = 2});
    vxk_movie_result result = {.struct_size = sizeof result};
    vxk_image *movie = frames_image(values, WIDTH, HEIGHT, FRAMES);
    align(job, values);
    vxk_context_reset_counters(ctx);
    const double error = align(job, values).error;
    const vxk_counters whole = test_counters(ctx);
    for (uint64_t nth = 1; nth <= whole.launches; nth += 1 + whole.launches / 12) {
        assert_ok(vxk_context_inject_failure(ctx, VXK_FAULT_LAUNCH, nth));
        ck_assert_int_eq(vxk_movie_job_run(job, movie, &result), VXK_ERR_DEVICE);
    }
    vxk_image_release(movie);
    ck_assert(align(job, values).error == error);
    ck_assert_uint_eq(test_counters(ctx).bytes_in_use, whole.bytes_in_use);
    vxk_movie_job_release(job);
    vxk_context_release(ctx);
    free(values);
}
END_TEST

static void assert_refused(vxk_context *ctx, vxk_movie_opts opts, int64_t side, int64_t frames,
                           vxk_status status, const char *words)
{
    vxk_movie_result result = {.struct_size = sizeof result};
    double *blank = test_alloc((size_t)(side * side * frames), sizeof *blank);
    vxk_image *movie = frames_image(blank, side, side, frames);
    vxk_movie_job *job = create_job(ctx, opts);
    assert_fails(vxk_movie_job_run(job, movie, &result), status, words);
    vxk_movie_job_release(job);
    vxk_image_release(movie);
    free(blank);
}

START_TEST(bad_input_is_named)
{
    vxk_context *ctx = test_open(_i);
    vxk_image *gain = test_noise(NULL, 64, 70, 1, 1);
    vxk_movie_job *job;
    assert_refused(ctx, (vxk_movie_opts){0}, 64, 1, VXK_ERR_ARG, "a single frame");
    assert_refused(ctx, (vxk_movie_opts){0}, 63, 2, VXK_ERR_ARG, "from 64 to");
    assert_refused(ctx, (vxk_movie_opts){.gain = gain}, 64, 2, VXK_ERR_ARG,
                   "the gain is 64 x 70, but the frames are 64 x 64");
    assert_refused(ctx, (vxk_movie_opts){.dose = 1}, 64, 2, VXK_ERR_ARG, "give pixel_size");
    assert_refused(ctx, (vxk_movie_opts){.patches = {9, 1}}, 64, 2, VXK_ERR_ARG, "use fewer");
    assert_refused(ctx, (vxk_movie_opts){0}, 64, 3, VXK_ERR_DATA, "3 frames are blank");
    const vxk_movie_opts opts = {.struct_size = sizeof opts, .binning = NAN};
    assert_fails(vxk_movie_job_create(ctx, &opts, &job), VXK_ERR_ARG, "binning is");
    vxk_image_release(gain);
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_backends(tc, a_raw_movie_becomes_its_sums);
    test_on_devices(tc, the_verdict_follows_the_truth);
    test_on_devices(tc, patches_that_disagree_leave_the_global_motion);
    test_on_devices(tc, a_job_outlives_a_failure);
    test_on_devices(tc, bad_input_is_named);
}

/* Angles that do not match the views are named, and true ones pass. */
#include "common/base.h"
#include "scene.h"
#include "support/files.h"

enum {
    VIEWS = 180
};

/* The views are taken at `truth`, and said to be at `given`. Both are shares of the arc. */
typedef struct trial {
    scene scene;
    double truth[VIEWS], given[VIEWS], noise, pitch;
} trial;

static const scene HALF = {.size = {80, 2, VIEWS}, .arc = 180, .axis = 41.3};
static const scene WHOLE = {.size = {80, 2, VIEWS}, .arc = 360, .axis = 37.6};
static const scene NARROW = {.size = {34, 2, VIEWS}, .arc = 180, .axis = 16.2};
static const scene FAN = {
    .size = {96, 2, VIEWS}, .arc = 360, .axis = 50.4, .first = {.sid = 100, .sdd = 150}};

static trial even(const scene *s, double truth_factor, double given_factor)
{
    trial t = {.scene = *s, .noise = 0.002, .pitch = 1};
    for (int i = 0; i < VIEWS; i++) {
        t.truth[i] = truth_factor * i / VIEWS;
        t.given[i] = given_factor * i / VIEWS;
    }
    return t;
}

static vxk_image *views_of(const trial *t)
{
    vxk_scan *scan = NULL;
    vxk_scan_view views[VIEWS];
    for (int i = 0; i < VIEWS; i++) {
        views[i] = t->scene.first;
        views[i].gantry_angle = t->truth[i] * t->scene.arc;
    }
    const vxk_image_desc desc = {
        .type = VXK_F32,
        .size = {t->scene.size[0], t->scene.size[1], VIEWS},
        .geometry = {.origin = {-t->scene.axis * t->pitch, -0.5}, .spacing = {t->pitch, 1, 1}}};
    vxk_image *exact = test_image(NULL, desc, NULL);
    assert_ok(vxk_scan_create(views, VIEWS, NULL, &scan));
    assert_ok(vxk_phantom_project(exact, BALLS, BALL_COUNT, scan));
    double *values = test_values(exact);
    uint64_t seed = 1;
    for (size_t i = 0; i < test_voxels(exact); i++)
        values[i] += t->noise * sqrt(12) * (test_uniform(&seed) - 0.5);
    vxk_image *noisy = test_image(NULL, desc, values);
    free(values);
    vxk_scan_release(scan);
    vxk_image_release(exact);
    return noisy;
}

static vxk_ct_info survey(vxk_context *ctx, const trial *t, double axis)
{
    double degrees[VIEWS];
    for (int i = 0; i < VIEWS; i++)
        degrees[i] = t->given[i] * t->scene.arc;
    vxk_image *views = views_of(t);
    const vxk_frames frames = {.struct_size = sizeof frames, .image = views};
    const vxk_ct_opts o = {.struct_size = sizeof o,
                           .angles = degrees,
                           .angle_count = VIEWS,
                           .source_to_axis = t->scene.first.sid,
                           .source_to_detector = t->scene.first.sdd,
                           .axis = axis,
                           .axis_given = axis > 0};
    vxk_ct_job *job = NULL;
    vxk_ct_info info = {.struct_size = sizeof info};
    test_take_warnings();
    assert_ok(vxk_ct_job_create(ctx, &frames, &o, &job));
    assert_ok(vxk_ct_job_info(job, &info));
    vxk_ct_job_release(job);
    vxk_image_release(views);
    return info;
}

/* Whether the axis is sought or given. */
static void expect(vxk_context *ctx, int line, trial t, vxk_angle_fault fault, const char *words)
{
    for (int is_given = 0; is_given < 2; is_given++) {
        const vxk_ct_info info = survey(ctx, &t, is_given ? t.scene.axis : 0);
        const char *said = test_take_warnings();
        ck_assert_msg(info.angle_fault == (int32_t)fault && !info.doubtful == !fault &&
                          (fault ? strstr(said, words) != NULL : !*said),
                      "line %d, axis given %d: fault %d, and '%s'", line, is_given,
                      info.angle_fault, said);
    }
}

#define assert_fault(t, fault, words) expect(ctx, __LINE__, t, fault, words)
#define assert_plausible(t) expect(ctx, __LINE__, t, VXK_ANGLES_PLAUSIBLE, "")

static double interlaced(int view)
{
    const int passes = 4, each = VIEWS / passes, place = view % each * passes + view / each;
    return (double)place / VIEWS;
}

static double golden(int view)
{
    return fmod(view * (sqrt(5) - 1) / 2, 1);
}

START_TEST(true_angles_pass)
{
    vxk_context *ctx = test_open(_i);
    const scene *scenes[] = {&HALF, &WHOLE, &NARROW, &FAN};
    for (size_t k = 0; k < VXKI_COUNT(scenes); k++) {
        trial t = even(scenes[k], 1, 1);
        assert_plausible(t);
        assert_plausible(even(scenes[k], -2.1, -2.1));
        t.noise = 0.05;
        assert_plausible(t);
        t.noise = 0.002;
        for (int order = 0; order < 2; order++) {
            for (int i = 0; i < VIEWS; i++)
                t.truth[i] = t.given[i] = order ? golden(i) : interlaced(i);
            assert_plausible(t);
        }
    }
    vxk_context_release(ctx);
}
END_TEST

START_TEST(views_out_of_order_are_named)
{
    vxk_context *ctx = test_open(_i);
    const scene *scenes[] = {&HALF, &NARROW, &FAN};
    for (size_t k = 0; k < VXKI_COUNT(scenes); k++) {
        const trial good = even(scenes[k], 1, 1);
        trial t = good;
        for (int i = 0; i < VIEWS; i++)
            t.given[i] = golden(i);
        assert_fault(t, VXK_ANGLES_DISORDERED, "do not follow each other");
        t = good;
        t.truth[40] = good.truth[100];
        t.truth[100] = good.truth[40];
        assert_fault(t, VXK_ANGLES_JUMP, "views 39 and 40 (from 0) differ much more");
        t = good;
        for (int i = 70; i < VIEWS; i++)
            t.truth[i] = good.truth[i - 1];
        t.noise = 0;
        assert_fault(t, VXK_ANGLES_STALL, "views 69 and 70 (from 0) differ much less");
    }
    const scene fine = {.size = {300, 2, VIEWS}, .arc = 180, .axis = 152.2};
    trial t = even(&fine, 1, 1); /* One view is missing. */
    t.pitch = 0.2;
    for (int i = 70; i < VIEWS; i++)
        t.truth[i] += 1.0 / VIEWS;
    assert_fault(t, VXK_ANGLES_JUMP, "views 69 and 70");
    t = even(&HALF, 1, 1);
    for (int i = 0; i < VIEWS; i++)
        t.truth[i] = interlaced(i);
    assert_fault(t, VXK_ANGLES_JUMP, "2 more pairs");
    vxk_context_release(ctx);
}
END_TEST

START_TEST(a_wrong_arc_direction_or_axis_is_named)
{
    vxk_context *ctx = test_open(_i);
    assert_fault(even(&WHOLE, 1, 1.1), VXK_ANGLES_WRONG_ARC, "about 360 degrees, and not 396");
    assert_fault(even(&FAN, 0.9, 1), VXK_ANGLES_WRONG_ARC, "about 32");
    assert_fault(even(&HALF, 1.1, 1), VXK_ANGLES_WRONG_ARC, "about 198 degrees");
    assert_fault(even(&HALF, 2, 1), VXK_ANGLES_WRONG_ARC, "about 360 degrees");
    assert_fault(even(&HALF, 0.9, 1), VXK_ANGLES_WRONG_ARC, "seems to be about 1");
    assert_fault(even(&HALF, 0.5, 1), VXK_ANGLES_WRONG_ARC, "do not match the views");
    assert_fault(even(&NARROW, 1.1, 1), VXK_ANGLES_WRONG_ARC, "about 19");
    assert_fault(even(&FAN, 1, -1), VXK_ANGLES_REVERSED, "the other way");
    const trial t = even(&HALF, 1, 1);
    ck_assert(!survey(ctx, &t, HALF.axis - 5).doubtful);
    assert_warned("opposite rays match at column 41.");
    vxk_context_release(ctx);
}
END_TEST

void add_tests(TCase *tc)
{
    test_compile_kernels_once();
    test_on_devices(tc, true_angles_pass);
    test_on_devices(tc, views_out_of_order_are_named);
    test_on_devices(tc, a_wrong_arc_direction_or_axis_is_named);
}

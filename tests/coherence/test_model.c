/* Random scripts of views, grafts, rebinding and partial writes on two contexts, against plain
 * arrays. The model also knows where each storage's pixels are, so it predicts every transfer that
 * is needed. The library's trace must be that one exactly, and so is the same on every backend. */
#include "support/deferring.h"
#include "support/machine.h"

enum {
    NX = 7,
    NY = 5,
    NZ = 3,
    VOXELS = NX * NY * NZ,
    BYTES = VOXELS * sizeof(float),
    VIEWS = 6,
    HOST = 2, /* The places 0 and 1 are the contexts. */
    TRACE_BYTES = 512
};

typedef struct model_storage {
    int views;
    float pixels[VOXELS];
    bool written[VOXELS];
    unsigned current; /* A bit for each place that holds the latest pixels. */
    struct loan *loan;
} model_storage;

/* An array of ours that the library has. */
typedef struct loan {
    float *array;
    const model_storage *expected; /* What it must hold when it comes back; or NULL. */
    int *outstanding;
} loan;

typedef struct view {
    vxk_image *image;
    model_storage *storage;
    int64_t start[3], size[3];
} view;

typedef struct script {
    vxk_context *ctx[2];
    uint64_t seed;
    view views[VIEWS];
    int loans;
    long transfers;
    char want[TRACE_BYTES], got[TRACE_BYTES]; /* The trace of the present step. */
} script;

static int pick(script *s, int64_t count)
{
    return (int)(test_uniform(&s->seed) * (double)count);
}

static int64_t voxels_of(const view *v)
{
    return v->size[0] * v->size[1] * v->size[2];
}

/* The storage's index of the view's voxel `i`. */
static int64_t at(const view *v, int64_t i)
{
    const int64_t x = i % v->size[0], y = i / v->size[0] % v->size[1];
    const int64_t z = i / v->size[0] / v->size[1];
    return ((v->start[2] + z) * NY + v->start[1] + y) * NX + v->start[0] + x;
}

static bool is_written(const view *v)
{
    for (int64_t i = 0; i < voxels_of(v); i++)
        if (!v->storage->written[at(v, i)])
            return false;
    return true;
}

static void put(const view *v, int64_t i, float value)
{
    v->storage->pixels[at(v, i)] = value;
    v->storage->written[at(v, i)] = true;
}

/* The trace */

static void append(char trace[TRACE_BYTES], const char *line)
{
    const size_t used = strlen(trace);
    snprintf(trace + used, TRACE_BYTES - used, "%s; ", line);
}

static void record(void *user, vxk_log_topic topic, const char *line)
{
    (void)topic;
    append(((script *)user)->got, line);
}

static void expect_transfer(script *s, const char *direction)
{
    char line[32];
    snprintf(line, sizeof line, "%s %d bytes", direction, BYTES);
    append(s->want, line);
    s->transfers++;
}

static void bring_to(script *s, model_storage *storage, int place)
{
    if (!storage->current || (storage->current & 1u << place))
        return;
    if (!(storage->current & 1u << HOST))
        expect_transfer(s, "download");
    if (place != HOST)
        expect_transfer(s, "upload");
    storage->current |= 1u << HOST | 1u << place;
}

static void expect_write(script *s, const view *v, int place)
{
    if (voxels_of(v) < VOXELS)
        bring_to(s, v->storage, place);
    v->storage->current = 1u << place;
}

/* Making and dropping views */

static void take_back(void *user)
{
    loan *l = user;
    for (int i = 0; l->expected && i < VOXELS; i++)
        if (l->expected->written[i] && l->array[i] != l->expected->pixels[i])
            ck_abort_msg("a wrapped array came back with %g at %d, not %g", l->array[i], i,
                         l->expected->pixels[i]);
    --*l->outstanding;
    free(l->array);
    free(l);
}

/* Sets the model as for a new array, which holds noise if `access` reads. */
static loan *lend(script *s, model_storage *storage, vxk_access access)
{
    loan *l = test_alloc(1, sizeof *l);
    *l = (loan){test_alloc(VOXELS, sizeof(float)), storage, &s->loans};
    s->loans++;
    for (int i = 0; i < VOXELS; i++) {
        storage->pixels[i] = l->array[i] = (float)pick(s, 1000);
        storage->written[i] = access & VXK_READ;
    }
    storage->current = access & VXK_READ ? 1u << HOST : 0;
    return storage->loan = l;
}

static void expect_drop(script *s, const view *v)
{
    if (v->storage && v->storage->views == 1 && v->storage->loan)
        bring_to(s, v->storage, HOST);
}

static void forget(model_storage *storage)
{
    if (storage && --storage->views == 0)
        free(storage);
}

static void replace_view(script *s, view *slot, view fresh)
{
    if (fresh.storage)
        fresh.storage->views++;
    expect_drop(s, slot);
    vxk_image_release(slot->image);
    forget(slot->storage);
    *slot = fresh;
}

static view random_crop(script *s, const view *from, const int64_t *size)
{
    view v = {.storage = from->storage};
    int64_t start[3];
    for (int a = 0; a < 3; a++) {
        v.size[a] = size ? size[a] : 1 + pick(s, from->size[a]);
        start[a] = pick(s, from->size[a] - v.size[a] + 1);
        v.start[a] = from->start[a] + start[a];
    }
    v.image = test_crop(from->image, start, v.size);
    return v;
}

/* The steps. Each gets two views, which may be the same, and a context. */

static void step_create(script *s, view *v, view *other, int place)
{
    (void)other;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {NX, NY, NZ}};
    view fresh = {.storage = test_alloc(1, sizeof(model_storage)), .size = {NX, NY, NZ}};
    const int kind = pick(s, 4);
    if (kind < 2) {
        assert_ok(vxk_image_create(kind ? s->ctx[place] : NULL, &desc, &fresh.image));
    } else {
        const vxk_access access = kind == 2 ? VXK_READ_WRITE : VXK_WRITE;
        loan *l = lend(s, fresh.storage, access);
        assert_ok(vxk_image_wrap(&desc, l->array, access, take_back, l, &fresh.image));
    }
    replace_view(s, v, fresh);
}

static void step_move_origin(script *s, view *v, view *other, int place)
{
    view fresh = *other;
    const vxk_geometry geometry = {.origin = {pick(s, 9), place, 1}, .spacing = {2, 3, 4}};
    assert_ok(vxk_image_view(other->image, &geometry, &fresh.image));
    replace_view(s, v, fresh);
}

static void step_crop(script *s, view *v, view *other, int place)
{
    (void)place;
    replace_view(s, v, random_crop(s, other, NULL));
}

static void step_graft(script *s, view *v, view *other, int place)
{
    (void)place;
    view grafted = *other;
    grafted.image = v->image;
    grafted.storage->views++;
    expect_drop(s, v);
    assert_ok(vxk_image_graft(v->image, other->image));
    forget(v->storage);
    *v = grafted;
}

static void step_rebind(script *s, view *v, view *other, int place)
{
    (void)other;
    if (voxels_of(v) < VOXELS)
        return;
    if (v->storage->loan)
        v->storage->loan->expected = NULL;
    const vxk_access access = place || pick(s, 2) ? VXK_READ_WRITE : VXK_WRITE;
    loan *l = lend(s, v->storage, access);
    assert_ok(vxk_image_replace_memory(v->image, l->array, access, take_back, l));
}

static void step_host_write(script *s, view *v, view *other, int place)
{
    (void)other, (void)place;
    float values[VOXELS];
    for (int64_t i = 0; i < voxels_of(v); i++)
        put(v, i, values[i] = (float)pick(s, 1000));
    expect_write(s, v, HOST);
    assert_ok(vxk_image_set_pixels(v->image, values, (size_t)voxels_of(v) * sizeof *values));
}

/* Reads all, and changes one pixel half of the time. */
static void step_host_read(script *s, view *v, view *other, int edits)
{
    (void)other;
    vxk_mapping map;
    const vxk_access access = edits ? VXK_READ_WRITE : VXK_READ;
    if (!is_written(v)) {
        assert_fails(vxk_image_map(v->image, access, &map), VXK_ERR_UNWRITTEN, "never written");
        return;
    }
    bring_to(s, v->storage, HOST);
    assert_ok(vxk_image_map(v->image, access, &map));
    float *pixels = map.pixels;
    for (int64_t i = 0; i < voxels_of(v); i++)
        if (pixels[at(v, i) - at(v, 0)] != v->storage->pixels[at(v, i)])
            ck_abort_msg("stale pixel: %g, not %g", pixels[at(v, i) - at(v, 0)],
                         v->storage->pixels[at(v, i)]);
    if (edits) {
        put(v, 0, pixels[0] = (float)pick(s, 1000));
        expect_write(s, v, HOST);
    }
    vxk_image_unmap(&map);
}

static void step_fill(script *s, view *v, view *other, int place)
{
    (void)other;
    const float value = (float)(pick(s, 3) * pick(s, 500));
    for (int64_t i = 0; i < voxels_of(v); i++)
        put(v, i, value);
    expect_write(s, v, place);
    assert_ok(vxk_fill(s->ctx[place], v->image, value));
}

/* A copy or a kernel, between boxes that may overlap. */
static void step_transform(script *s, view *v, view *other, int place)
{
    int64_t size[3];
    for (int a = 0; a < 3; a++)
        size[a] = v->size[a] < other->size[a] ? v->size[a] : other->size[a];
    const view dst = random_crop(s, v, size), src = random_crop(s, other, size);
    const float offset = (float)pick(s, 2);
    vxk_context *ctx = s->ctx[place];
    if (is_written(&src)) {
        const model_storage before = *src.storage;
        for (int64_t i = 0; i < voxels_of(&dst); i++)
            put(&dst, i, before.pixels[at(&src, i)] + offset);
        if (dst.storage == src.storage)
            bring_to(s, src.storage, place);
        expect_write(s, &dst, place);
        bring_to(s, src.storage, place);
        assert_ok(offset > 0 ? vxk_scale(ctx, dst.image, src.image, 1, offset)
                             : vxk_copy(ctx, dst.image, src.image));
    } else {
        assert_fails(vxk_copy(ctx, dst.image, src.image), VXK_ERR_UNWRITTEN, "never written");
    }
    vxk_image_release(dst.image);
    vxk_image_release(src.image);
}

static void step_prefetch_or_evict(script *s, view *v, view *other, int place)
{
    if (v == other) {
        bring_to(s, v->storage, HOST);
        v->storage->current &= 1u << HOST;
        assert_ok(vxk_image_evict(v->image));
    } else if (is_written(v)) {
        bring_to(s, v->storage, place);
        assert_ok(vxk_image_prefetch(s->ctx[place], v->image));
    }
}

static void (*const steps[])(script *, view *, view *, int) = {
    step_create,     step_move_origin, step_crop,      step_graft,     step_rebind,
    step_host_write, step_host_read,   step_host_read, step_host_read, step_fill,
    step_fill,       step_transform,   step_transform, step_transform, step_prefetch_or_evict};

/* Takes over the contexts. A CPU that works in the host's memory makes fewer transfers than the
 * model, so its script is not `traced`. */
static void run_script(vxk_context *first, vxk_context *second, long count, bool traced)
{
    script s = {.ctx = {first, second}, .seed = (uint64_t)count};
    count /= test_is_forked() ? 1 : 100;
    vxk_set_log_handler(VXK_LOG_TRANSFERS, record, &s);
    for (int i = 0; i < VIEWS; i++)
        step_create(&s, &s.views[i], NULL, i % 2);
    for (long n = 0; n < count; n++) {
        const int step = pick(&s, sizeof steps / sizeof *steps);
        view *v = &s.views[pick(&s, VIEWS)], *other = &s.views[pick(&s, VIEWS)];
        s.want[0] = s.got[0] = '\0';
        steps[step](&s, v, other, pick(&s, 2));
        if (traced ? strcmp(s.got, s.want) != 0 : strlen(s.got) > strlen(s.want))
            ck_abort_msg("step %ld, of kind %d, made '%s', but needs '%s'", n, step, s.got, s.want);
    }
    for (int i = 0; i < VIEWS; i++)
        replace_view(&s, &s.views[i], (view){0});
    vxk_set_log_handler(0, NULL, NULL);

    ck_assert_int_gt(s.transfers, count / 10);
    ck_assert_int_eq(s.loans, 0);
    for (int i = 0; i < 2; i++) {
        const vxk_counters left = test_counters(s.ctx[i]);
        ck_assert_uint_eq(left.buffers_in_use + left.bytes_in_use + left.events_pending, 0);
        vxk_context_release(s.ctx[i]);
    }
}

START_TEST(two_strict_devices_match_the_model)
{
    const bool two_devices = test_has_pocl();
    if (two_devices)
        setenv("POCL_DEVICES", "pthread pthread", 1);
    vxk_context *first = test_open_strict(0);
    char second[16];
    snprintf(second, sizeof second, "%d", two_devices ? vxk_device_count() - 1 : 0);
    run_script(
        first,
        test_open_with(0, (vxk_context_opts){.strict = 1, .device = two_devices ? second : NULL}),
        100000, true);
}
END_TEST

/* Without poison, nothing waits but what must. */
START_TEST(ordinary_contexts_match_the_model)
{
    unsetenv("VXK_STRICT");
    vxk_context *first = test_open(0);
    vxk_context *second = _i ? test_open_strict(0) : test_open(0);
    run_script(first, second, 15000 + _i, test_device(first).kind != VXK_DEVICE_CPU);
}
END_TEST

/* Each pair of kinds of memory, on queues that show any wait that is missing. */
START_TEST(deferring_contexts_match_the_model)
{
    const test_memory first = (test_memory)(_i / TEST_MEMORY_KINDS);
    const test_memory second = (test_memory)(_i % TEST_MEMORY_KINDS);
    const bool traced = first != TEST_MEMORY_OF_THE_DEVICE && second != TEST_MEMORY_OF_THE_DEVICE;
    run_script(test_open_deferring(0, first), test_open_deferring(0, second), 5000 + _i, traced);
}
END_TEST

START_TEST(cuda_and_opencl_together_match_the_model)
{
    vxk_context *ctx[2];
    for (int i = 0; i < 2; i++) {
        const vxk_context_opts opts = {.struct_size = sizeof opts,
                                       .backend = i ? VXK_BACKEND_OPENCL : VXK_BACKEND_CUDA,
                                       .device = i && _i ? "cpu" : "gpu"};
        assert_ok(vxk_context_create(&opts, &ctx[i]));
    }
    run_script(ctx[0], ctx[1], 10000, !_i);
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_test(tc, two_strict_devices_match_the_model);
    tcase_add_loop_test(tc, deferring_contexts_match_the_model, 0,
                        TEST_MEMORY_KINDS * TEST_MEMORY_KINDS);
    if (test_can(test_is_forked(), "contexts that are not strict, which need their own process"))
        tcase_add_loop_test(tc, ordinary_contexts_match_the_model, 0, 2);
    if (test_can(VXKI_WITH_OPENCL && test_has_cuda() && test_is_forked(), "CUDA beside OpenCL"))
        tcase_add_loop_test(tc, cuda_and_opencl_together_match_the_model, 0, 2);
}

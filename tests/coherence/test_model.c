/* Random scripts of views, grafts, rebinding and partial writes on two contexts, against plain
 * arrays. The model also knows where each storage's pixels are, so it predicts every transfer that
 * is needed. The library's trace must be that one exactly, and so is the same on every backend. */
#include "common/coherence/image.h"
#include "common/runtime/lifetime.h"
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
    bool shares_copies; /* The contexts are then one place. */
    uint64_t seed;
    view views[VIEWS];
    int loans;
    long transfers;
    char want[TRACE_BYTES], got[TRACE_BYTES]; /* The trace of the present step. */
} script;

static int pick(script *play, int64_t count)
{
    return (int)(test_uniform(&play->seed) * (double)count);
}

static int64_t voxels_of(const view *v)
{
    return v->size[0] * v->size[1] * v->size[2];
}

/* The storage's index of the view's voxel `i`. */
static int64_t index_of(const view *v, int64_t i)
{
    const int64_t x = i % v->size[0], y = i / v->size[0] % v->size[1];
    const int64_t z = i / v->size[0] / v->size[1];
    return ((v->start[2] + z) * NY + v->start[1] + y) * NX + v->start[0] + x;
}

static bool is_written(const view *v)
{
    for (int64_t i = 0; i < voxels_of(v); i++)
        if (!v->storage->written[index_of(v, i)])
            return false;
    return true;
}

static void put(const view *v, int64_t i, float value)
{
    v->storage->pixels[index_of(v, i)] = value;
    v->storage->written[index_of(v, i)] = true;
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

static void expect_transfer(script *play, const char *direction)
{
    char line[32];
    snprintf(line, sizeof line, "%s %d bytes", direction, BYTES);
    append(play->want, line);
    play->transfers++;
}

static unsigned bit_of(const script *play, int place)
{
    return play->shares_copies && place != HOST ? 1u : 1u << place;
}

static void bring_to(script *play, model_storage *storage, int place)
{
    if (!storage->current || (storage->current & bit_of(play, place)))
        return;
    if (!(storage->current & 1u << HOST))
        expect_transfer(play, "download");
    if (place != HOST)
        expect_transfer(play, "upload");
    storage->current |= 1u << HOST | bit_of(play, place);
}

static void expect_write(script *play, const view *v, int place)
{
    if (voxels_of(v) < VOXELS)
        bring_to(play, v->storage, place);
    v->storage->current = bit_of(play, place);
}

/* Making and dropping views */

static void check_array(const loan *lent)
{
    for (int i = 0; lent->expected && i < VOXELS; i++)
        if (lent->expected->written[i] && lent->array[i] != lent->expected->pixels[i])
            ck_abort_msg("a wrapped array came back with %g at %d, not %g", lent->array[i], i,
                         lent->expected->pixels[i]);
}

static void take_back(void *user)
{
    loan *lent = user;
    check_array(lent);
    --*lent->outstanding;
    free(lent->array);
    free(lent);
}

/* Sets the model as for a new array, which holds noise if `access` reads. */
static loan *lend(script *play, model_storage *storage, vxk_access access)
{
    loan *lent = test_alloc(1, sizeof *lent);
    *lent = (loan){test_alloc(VOXELS, sizeof(float)), storage, &play->loans};
    play->loans++;
    for (int i = 0; i < VOXELS; i++) {
        storage->pixels[i] = lent->array[i] = (float)pick(play, 1000);
        storage->written[i] = access & VXK_READ;
    }
    storage->current = access & VXK_READ ? 1u << HOST : 0;
    return storage->loan = lent;
}

static void expect_drop(script *play, const view *v)
{
    if (v->storage && v->storage->views == 1 && v->storage->loan)
        bring_to(play, v->storage, HOST);
}

static void forget(model_storage *storage)
{
    if (storage && --storage->views == 0)
        free(storage);
}

static void end_somehow(script *play, vxk_fence *fence)
{
    int32_t reached = 0;
    if (pick(play, 2))
        assert_ok(vxk_fence_poll(fence, &reached));
    if (pick(play, 2) && !reached) /* The script must not depend on the device's pace. */
        assert_ok(vxk_fence_wait(fence));
    vxk_fence_release(fence);
}

static void release_somehow(script *play, vxk_image *image)
{
    vxk_fence *fence;
    if (pick(play, 2)) {
        vxk_image_release(image);
        return;
    }
    assert_ok(vxk_image_release_async(image, &fence));
    end_somehow(play, fence);
}

static void replace_view(script *play, view *slot, view fresh)
{
    if (fresh.storage)
        fresh.storage->views++;
    expect_drop(play, slot);
    release_somehow(play, slot->image);
    forget(slot->storage);
    *slot = fresh;
}

static view random_crop(script *play, const view *from, const int64_t *size)
{
    view v = {.storage = from->storage};
    int64_t start[3];
    for (int a = 0; a < 3; a++) {
        v.size[a] = size ? size[a] : 1 + pick(play, from->size[a]);
        start[a] = pick(play, from->size[a] - v.size[a] + 1);
        v.start[a] = from->start[a] + start[a];
    }
    v.image = test_crop(from->image, start, v.size);
    return v;
}

/* The steps. Each gets two views, which may be the same, and a context. */

static void step_create(script *play, view *v, view *other, int place)
{
    (void)other;
    const vxk_image_desc desc = {.type = VXK_F32, .size = {NX, NY, NZ}};
    view fresh = {.storage = test_alloc(1, sizeof(model_storage)), .size = {NX, NY, NZ}};
    enum {
        PAGEABLE,
        PINNED,
        WRAPPED,
        WRAPPED_EMPTY,
        KINDS
    };
    const int kind = pick(play, KINDS);
    if (kind == PAGEABLE || kind == PINNED) {
        assert_ok(vxk_image_create(kind == PINNED ? play->ctx[place] : NULL, &desc, &fresh.image));
    } else {
        const vxk_access access = kind == WRAPPED ? VXK_READ_WRITE : VXK_WRITE;
        loan *lent = lend(play, fresh.storage, access);
        assert_ok(vxk_image_wrap(&desc, lent->array, access, take_back, lent, &fresh.image));
    }
    replace_view(play, v, fresh);
}

static void step_move_origin(script *play, view *v, view *other, int place)
{
    view fresh = *other;
    const vxk_geometry geometry = {.origin = {pick(play, 9), place, 1}, .spacing = {2, 3, 4}};
    assert_ok(vxk_image_view(other->image, &geometry, &fresh.image));
    replace_view(play, v, fresh);
}

static void step_crop(script *play, view *v, view *other, int place)
{
    (void)place;
    replace_view(play, v, random_crop(play, other, NULL));
}

static void step_graft(script *play, view *v, view *other, int place)
{
    (void)place;
    view grafted = *other;
    grafted.image = v->image;
    grafted.storage->views++;
    expect_drop(play, v);
    assert_ok(vxk_image_graft(v->image, other->image));
    forget(v->storage);
    *v = grafted;
}

static void step_rebind(script *play, view *v, view *other, int place)
{
    (void)other;
    if (voxels_of(v) < VOXELS)
        return;
    if (v->storage->loan)
        v->storage->loan->expected = NULL;
    const vxk_access access = place || pick(play, 2) ? VXK_READ_WRITE : VXK_WRITE;
    loan *lent = lend(play, v->storage, access);
    assert_ok(vxk_image_replace_memory(v->image, lent->array, access, take_back, lent));
}

static void step_host_write(script *play, view *v, view *other, int place)
{
    (void)other, (void)place;
    float values[VOXELS];
    for (int64_t i = 0; i < voxels_of(v); i++)
        put(v, i, values[i] = (float)pick(play, 1000));
    expect_write(play, v, HOST);
    assert_ok(vxk_image_set_pixels(v->image, values, (size_t)voxels_of(v) * sizeof *values));
}

/* Reads all, and changes one pixel half of the time. */
static void step_host_read(script *play, view *v, view *other, int edits)
{
    (void)other;
    vxk_mapping map;
    const vxk_access access = edits ? VXK_READ_WRITE : VXK_READ;
    if (!is_written(v)) {
        assert_fails(vxk_image_map(v->image, access, &map), VXK_ERR_UNWRITTEN, "never written");
        return;
    }
    bring_to(play, v->storage, HOST);
    assert_ok(vxk_image_map(v->image, access, &map));
    float *pixels = map.pixels;
    for (int64_t i = 0; i < voxels_of(v); i++)
        if (pixels[index_of(v, i) - index_of(v, 0)] != v->storage->pixels[index_of(v, i)])
            ck_abort_msg("stale pixel: %g, not %g", pixels[index_of(v, i) - index_of(v, 0)],
                         v->storage->pixels[index_of(v, i)]);
    if (edits) {
        put(v, 0, pixels[0] = (float)pick(play, 1000));
        expect_write(play, v, HOST);
    }
    vxk_image_unmap(&map);
}

static void step_fill(script *play, view *v, view *other, int place)
{
    (void)other;
    const float value = (float)(pick(play, 3) * pick(play, 500));
    for (int64_t i = 0; i < voxels_of(v); i++)
        put(v, i, value);
    expect_write(play, v, place);
    assert_ok(vxk_fill(play->ctx[place], v->image, value));
}

/* A copy or a kernel, between boxes that may overlap. */
static void step_transform(script *play, view *v, view *other, int place)
{
    int64_t size[3];
    for (int a = 0; a < 3; a++)
        size[a] = v->size[a] < other->size[a] ? v->size[a] : other->size[a];
    const view dst = random_crop(play, v, size), src = random_crop(play, other, size);
    const float offset = (float)pick(play, 2);
    vxk_context *ctx = play->ctx[place];
    if (is_written(&src)) {
        const model_storage before = *src.storage;
        for (int64_t i = 0; i < voxels_of(&dst); i++)
            put(&dst, i, before.pixels[index_of(&src, i)] + offset);
        if (dst.storage == src.storage)
            bring_to(play, src.storage, place);
        expect_write(play, &dst, place);
        bring_to(play, src.storage, place);
        assert_ok(offset > 0 ? vxk_scale(ctx, dst.image, src.image, 1, offset)
                             : vxk_copy(ctx, dst.image, src.image));
    } else {
        assert_fails(vxk_copy(ctx, dst.image, src.image), VXK_ERR_UNWRITTEN, "never written");
    }
    vxk_image_release(dst.image);
    vxk_image_release(src.image);
}

static void step_prefetch_or_evict(script *play, view *v, view *other, int place)
{
    if (v == other) {
        bring_to(play, v->storage, HOST);
        v->storage->current &= 1u << HOST;
        assert_ok(vxk_image_evict(v->image));
    } else if (is_written(v)) {
        bring_to(play, v->storage, place);
        assert_ok(vxk_image_prefetch(play->ctx[place], v->image));
    }
}

static void step_discard(script *play, view *v, view *other, int place)
{
    (void)play, (void)other;
    if (voxels_of(v) < VOXELS || place)
        return;
    memset(v->storage->written, 0, sizeof v->storage->written);
    v->storage->current = 0;
    assert_ok(vxk_image_discard(v->image));
}

static void step_write_back(script *play, view *v, view *other, int place)
{
    (void)other, (void)place;
    if (v->storage->loan)
        bring_to(play, v->storage, HOST);
    assert_ok(vxk_image_write_back(v->image));
    if (v->storage->loan)
        check_array(v->storage->loan);
}

static void step_fence(script *play, view *v, view *other, int place)
{
    (void)v, (void)other;
    vxk_fence *fence;
    assert_ok(vxk_fence_create(play->ctx[place], &fence));
    end_somehow(play, fence);
}

/* The other context reads the pixels while this one has them acquired. */
static void step_acquire(script *play, view *v, view *other, int place)
{
    (void)other;
    vxki_loan acquired;
    if (!is_written(v))
        return;
    bring_to(play, v->storage, place);
    bring_to(play, v->storage, !place);
    assert_ok(vxki_lease_open("test", play->ctx[place], v->image, VXK_READ, &acquired));
    assert_ok(vxk_image_prefetch(play->ctx[!place], v->image));
    vxki_lease_close(acquired.lease);
}

static void (*const steps[])(script *, view *, view *, int) = {
    step_create,     step_move_origin, step_crop,      step_graft,     step_rebind,
    step_host_write, step_host_read,   step_host_read, step_host_read, step_fill,
    step_fill,       step_transform,   step_transform, step_transform, step_prefetch_or_evict,
    step_discard,    step_write_back,  step_fence,     step_acquire};

/* Takes over the contexts. A CPU that works in the host's memory makes fewer transfers than the
 * model, so its script is not `traced`. */
static void run_script(vxk_context *first, vxk_context *second, long count, bool traced)
{
    script play = {
        .ctx = {first, second}, .shares_copies = second->runtime->adopted, .seed = (uint64_t)count};
    if (!test_is_forked()) /* A simulator or a sanitizer is watching, and is slow. */
        count = VXKI_MAX(count / 100, 200);
    vxk_set_log_handler(VXK_LOG_TRANSFERS, record, &play);
    for (int i = 0; i < VIEWS; i++)
        step_create(&play, &play.views[i], NULL, i % 2);
    for (long n = 0; n < count; n++) {
        const int step = pick(&play, sizeof steps / sizeof *steps);
        view *v = &play.views[pick(&play, VIEWS)], *other = &play.views[pick(&play, VIEWS)];
        play.want[0] = play.got[0] = '\0';
        steps[step](&play, v, other, pick(&play, 2));
        const bool as_predicted =
            traced ? !strcmp(play.got, play.want) : strlen(play.got) <= strlen(play.want);
        if (!as_predicted)
            ck_abort_msg("step %ld, of kind %d, made '%s', but needs '%s'", n, step, play.got,
                         play.want);
    }
    for (int i = 0; i < VIEWS; i++)
        replace_view(&play, &play.views[i], (view){0});
    vxk_set_log_handler(0, NULL, NULL);

    ck_assert_int_gt(play.transfers, count / 10);
    ck_assert_int_eq(play.loans, 0);
    for (int i = 1; i >= 0; i--) {
        const vxk_counters left = test_counters(play.ctx[i]);
        ck_assert_uint_eq(left.buffers_in_use + left.bytes_in_use + left.events_pending, 0);
        vxk_context_release(play.ctx[i]);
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

START_TEST(deferring_queues_of_one_driver_context_match_the_model)
{
    const test_memory memory = (test_memory)_i;
    vxk_context *first = test_open_deferring(0, memory);
    run_script(first, test_open_deferring_relative(first, memory), 10000 + _i,
               memory != TEST_MEMORY_OF_THE_DEVICE);
}
END_TEST

/* Stages so small that ordinary memory always goes through them. */
START_TEST(transfers_in_stages_match_the_model)
{
    vxk_context *first = test_open_deferring(0, TEST_MEMORY_APART);
    vxk_context *second = _i ? test_open_deferring_relative(first, TEST_MEMORY_APART)
                             : test_open_deferring(0, TEST_MEMORY_STRICT);
    first->runtime->stages.stage_bytes = second->runtime->stages.stage_bytes = 64;
    run_script(first, second, 4000 + _i, true);
}
END_TEST

START_TEST(real_queues_of_one_driver_context_match_the_model)
{
    vxk_context *first = test_open_strict(0), *further, *second;
    const vxk_context_opts opts = {.struct_size = sizeof opts, .strict = 1};
    assert_ok(vxki_context_queue(first, 1, &further));
    assert_ok(vxki_context_adopt(first->backend->id,
                                 further->backend->handles(further->queue).queue, &opts, &second));
    run_script(first, second, 20000, true);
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
    tcase_add_loop_test(tc, deferring_queues_of_one_driver_context_match_the_model, 0,
                        TEST_MEMORY_KINDS);
    tcase_add_loop_test(tc, transfers_in_stages_match_the_model, 0, 2);
    tcase_add_test(tc, real_queues_of_one_driver_context_match_the_model);
    if (test_can(test_is_forked(), "contexts that are not strict, which need their own process"))
        tcase_add_loop_test(tc, ordinary_contexts_match_the_model, 0, 2);
    if (test_can(VXKI_WITH_OPENCL && test_has_cuda() && test_is_forked(), "CUDA beside OpenCL"))
        tcase_add_loop_test(tc, cuda_and_opencl_together_match_the_model, 0, 2);
}

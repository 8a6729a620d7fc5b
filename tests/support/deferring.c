/* The real vtable, with its queueing calls replaced. The queues stay the driver's own, so every
 * other call passes straight through. */
#include "deferring.h"

#include "common/runtime/lifetime.h"

typedef enum command_kind {
    COPY,
    FILL,
    LAUNCH,
    MARK,
    FOLLOW
} command_kind;

/* What the library gets for a vxki_event. */
typedef struct promise {
    struct backlog *backlog;
    bool kept;         /* Its command has run. */
    vxki_event *timer; /* The driver's event, for a launch. */
} promise;

typedef struct command {
    struct command *next;
    command_kind kind;
    promise *promise;  /* Or NULL. */
    promise *followed; /* The marker that a FOLLOW waits for; NULL once that has run. */

    vxki_span dst, src; /* A fill uses `dst.handle` and `extent[0]`. */
    size_t extent[3];
    uint8_t byte;

    vxki_function *function;
    vxki_grid grid;
    vxki_param params[VXKI_MAX_PARAMS]; /* With values of their own, as a driver takes them. */
    size_t param_count;
} command;

typedef struct backlog {
    struct backlog *next;
    vxki_queue *queue;
    const vxki_backend *real;
    command *oldest, *newest;
    size_t markers; /* All that it was ever given. */
} backlog;

static backlog *backlogs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards every backlog. */

static void backlog_add(const vxki_backend *real, vxki_queue *queue)
{
    backlog *added = test_alloc(1, sizeof *added);
    pthread_mutex_lock(&lock);
    *added = (backlog){.next = backlogs, .queue = queue, .real = real};
    backlogs = added;
    pthread_mutex_unlock(&lock);
}

static backlog *backlog_of(const vxki_queue *queue)
{
    pthread_mutex_lock(&lock);
    backlog *found = backlogs;
    while (found && found->queue != queue)
        found = found->next;
    pthread_mutex_unlock(&lock);
    if (!found)
        abort();
    return found;
}

/* Running what was held back */

static void run_held(backlog *b, const promise *until);

static void keep(promise *kept)
{
    kept->kept = true;
    for (backlog *b = backlogs; b; b = b->next)
        for (command *c = b->oldest; c; c = c->next)
            if (c->followed == kept)
                c->followed = NULL;
}

static vxk_status submit(const backlog *b, command *c)
{
    if (c->followed)
        run_held(c->followed->backlog, c->followed);
    if (c->kind == MARK || c->kind == FOLLOW)
        return b->real->finish(b->queue);
    if (c->kind == COPY)
        return b->real->copy(b->queue, c->dst, c->src, c->extent, true, NULL);
    if (c->kind == FILL)
        return b->real->fill(b->queue, c->dst.handle, c->byte, c->extent[0]);
    return b->real->launch(b->queue, c->function, &c->grid, c->params, c->param_count,
                           c->promise ? &c->promise->timer : NULL);
}

/* Needs the lock. Stops after the command of `until`, or at the end if that is NULL. */
static void run_held(backlog *b, const promise *until)
{
    while (b->oldest && !(until && until->kept)) {
        command *c = b->oldest;
        b->oldest = c->next;
        assert_ok(submit(b, c));
        if (c->promise)
            keep(c->promise);
        for (size_t i = 0; i < c->param_count; i++)
            free((void *)c->params[i].value);
        free(c);
    }
    assert_ok(b->real->finish(b->queue));
}

static const vxki_backend *catch_up(const vxki_queue *queue)
{
    backlog *b = backlog_of(queue);
    pthread_mutex_lock(&lock);
    run_held(b, NULL);
    pthread_mutex_unlock(&lock);
    return b->real;
}

static void catch_up_everywhere(void)
{
    pthread_mutex_lock(&lock);
    for (backlog *b = backlogs; b; b = b->next)
        run_held(b, NULL);
    pthread_mutex_unlock(&lock);
}

/* Calls that queue */

static vxk_status hold(vxki_queue *queue, const command *wanted, vxki_event **event)
{
    backlog *b = backlog_of(queue);
    command *c = test_alloc(1, sizeof *c);
    *c = *wanted;
    if (event) {
        c->promise = test_alloc(1, sizeof *c->promise);
        c->promise->backlog = b;
        *event = (vxki_event *)c->promise;
    }
    pthread_mutex_lock(&lock);
    b->markers += c->kind == MARK;
    if (c->followed && c->followed->kept)
        c->followed = NULL;
    if (b->oldest)
        b->newest->next = c;
    else
        b->oldest = c;
    b->newest = c;
    pthread_mutex_unlock(&lock);
    return VXK_OK;
}

static vxk_status copy(vxki_queue *queue, vxki_span dst, vxki_span src, const size_t extent[3],
                       bool wait, vxki_event **event)
{
    const command c = {
        .kind = COPY, .dst = dst, .src = src, .extent = {extent[0], extent[1], extent[2]}};
    hold(queue, &c, event);
    if (wait)
        catch_up(queue);
    return VXK_OK;
}

static vxk_status fill(vxki_queue *queue, void *handle, uint8_t byte, size_t bytes)
{
    const command c = {.kind = FILL, .dst.handle = handle, .extent = {bytes}, .byte = byte};
    return hold(queue, &c, NULL);
}

static vxk_status launch(vxki_queue *queue, vxki_function *function, const vxki_grid *grid,
                         const vxki_param *params, size_t count, vxki_event **event)
{
    command c = {.kind = LAUNCH, .function = function, .grid = *grid, .param_count = count};
    for (size_t i = 0; i < count; i++) {
        c.params[i] = params[i];
        if (params[i].value)
            c.params[i].value =
                memcpy(test_alloc(1, params[i].size), params[i].value, params[i].size);
    }
    return hold(queue, &c, event);
}

static vxk_status mark(vxki_queue *queue, vxki_event **event)
{
    return hold(queue, &(command){.kind = MARK}, event);
}

static vxk_status follow(vxki_queue *queue, vxki_event *event)
{
    return hold(queue, &(command){.kind = FOLLOW, .followed = (promise *)event}, NULL);
}

/* Calls that wait */

static vxk_status reach(vxki_queue *queue, vxki_event *event, bool *reached)
{
    (void)queue;
    promise *p = (promise *)event;
    pthread_mutex_lock(&lock);
    if (reached)
        *reached = p->kept;
    else if (!p->kept)
        run_held(p->backlog, p);
    pthread_mutex_unlock(&lock);
    return VXK_OK;
}

static vxk_status finish(vxki_queue *queue)
{
    catch_up(queue);
    return VXK_OK;
}

static vxk_status finish_device(vxki_queue *queue)
{
    catch_up_everywhere();
    return backlog_of(queue)->real->finish_device(queue);
}

static vxk_status await(vxki_queue *queue, vxki_event *event, double *seconds)
{
    promise *p = (promise *)event;
    vxki_event *timer;
    pthread_mutex_lock(&lock);
    if (!p->kept)
        run_held(p->backlog, p);
    timer = p->timer;
    pthread_mutex_unlock(&lock);
    free(p);
    return timer ? backlog_of(queue)->real->await(queue, timer, seconds) : VXK_OK;
}

/* The other queue is the driver's own, and can only be ordered against what the driver has. */
static vxk_status order(vxki_queue *queue, void *first, void *second)
{
    return catch_up(queue)->order(queue, first, second);
}

/* Lifetimes */

static bool span_is_in(vxki_span span, const vxki_memory *memory)
{
    if (span.handle)
        return span.handle == memory->handle;
    return span.host && memory->host &&
           (uintptr_t)span.host - (uintptr_t)memory->host < memory->bytes;
}

static bool uses(const command *c, const vxki_memory *memory)
{
    for (size_t i = 0; i < c->param_count; i++)
        if (c->params[i].is_buffer && memory->handle &&
            *(void *const *)c->params[i].value == memory->handle)
            return true;
    return span_is_in(c->dst, memory) || span_is_in(c->src, memory);
}

static void free_memory(vxki_queue *queue, const vxki_memory *memory)
{
    bool in_use = false;
    pthread_mutex_lock(&lock);
    for (const backlog *b = backlogs; b; b = b->next)
        for (const command *c = b->oldest; c; c = c->next)
            in_use = in_use || uses(c, memory);
    pthread_mutex_unlock(&lock);
    if (in_use)
        ck_abort_msg("%zu bytes were freed under a command that had not run", memory->bytes);
    backlog_of(queue)->real->free(queue, memory);
}

static vxk_status open_further(const vxki_device *device, vxki_queue *sibling, bool timed,
                               vxki_queue **queue)
{
    const vxki_backend *real = backlog_of(sibling)->real;
    const vxk_status st = real->open(device, sibling, timed, queue);
    if (st == VXK_OK)
        backlog_add(real, *queue);
    return st;
}

static void close_queue(vxki_queue *queue)
{
    const vxki_backend *real = catch_up(queue);
    pthread_mutex_lock(&lock);
    backlog **link = &backlogs;
    while ((*link)->queue != queue)
        link = &(*link)->next;
    backlog *closed = *link;
    *link = closed->next;
    pthread_mutex_unlock(&lock);
    free(closed);
    real->close(queue);
}

/* One real vtable, since `forget` has no queue to tell them apart by. */
static const vxki_backend *real_backend;
static vxki_backend deferring_backend;

/* A driver keeps a kernel alive for the launches that it has queued. */
static void forget(vxki_function *function)
{
    catch_up_everywhere();
    real_backend->forget(function);
}

static void wrap_backend(const vxki_backend *real)
{
    real_backend = real;
    deferring_backend = *real;
    deferring_backend.open = open_further;
    deferring_backend.close = close_queue;
    deferring_backend.order = order;
    deferring_backend.finish = finish;
    deferring_backend.finish_device = real->finish_device ? finish_device : NULL;
    deferring_backend.free = free_memory;
    deferring_backend.copy = copy;
    deferring_backend.fill = fill;
    deferring_backend.forget = forget;
    deferring_backend.launch = launch;
    deferring_backend.mark = mark;
    deferring_backend.reach = reach;
    deferring_backend.follow = follow;
    deferring_backend.await = await;
}

static vxk_context *defer(vxk_context *ctx, test_memory memory)
{
    ck_assert_msg(!backlogs || ctx->backend == real_backend, "defer one backend at a time");
    if (!backlogs)
        wrap_backend(ctx->backend);
    backlog_add(real_backend, ctx->queue);
    ctx->backend = ctx->runtime->device.backend = &deferring_backend;
    ctx->runtime->strict = memory == TEST_MEMORY_STRICT; /* Whatever VXK_STRICT says. */
    if (memory == TEST_MEMORY_APART)
        ctx->runtime->device.shares_host_memory = false;
    return ctx;
}

vxk_context *test_open_deferring(int backend, test_memory memory)
{
    return defer(test_open(backend), memory);
}

vxk_context *test_open_deferring_relative(vxk_context *of, test_memory memory)
{
    vxk_context *further, *ctx;
    assert_ok(vxki_context_queue(of, VXKI_MAX_QUEUES - 1, &further));
    assert_ok(vxki_context_adopt(real_backend->id, real_backend->handles(further->queue).queue,
                                 NULL, &ctx));
    return defer(ctx, memory);
}

size_t test_held_commands(const vxk_context *ctx)
{
    const backlog *b = backlog_of(ctx->queue);
    size_t count = 0;
    pthread_mutex_lock(&lock);
    for (const command *c = b->oldest; c; c = c->next)
        count += c->kind != MARK && c->kind != FOLLOW;
    pthread_mutex_unlock(&lock);
    return count;
}

size_t test_markers_placed(const vxk_context *ctx)
{
    return backlog_of(ctx->queue)->markers;
}

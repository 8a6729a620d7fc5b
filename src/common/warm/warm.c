/* Shares the rehearsals out among threads. */
#include "common/ops/ahead/ahead.h"
#include "common/runtime/cache/disk_cache.h"
#include "common/runtime/log.h"
#include "rehearsals.h"

static const uint32_t USUAL_TYPES = 1 << VXK_U8 | 1 << VXK_U16 | 1 << VXK_I16 | 1 << VXK_F32;
static const uint32_t ALL_TYPES = (2 << VXK_F64) - (1 << VXK_U8);

typedef struct task {
    const vxki_rehearsal *rehearsal;
    vxk_type type;
    int variant;
} task;

typedef struct warming {
    vxk_context *ctx;
    const vxk_warm_opts *opts;
    pthread_t caller; /* Alone reports the progress. */
    task *tasks;
    int count;
    atomic_int ended;
    _Atomic vxk_status status; /* The first failure, whose thread then writes the message. */
    char message[VXKI_LOG_LINE_BYTES];
} warming;

const char *vxk_warm_job(int32_t index)
{
    for (const vxki_rehearsal *r = vxki_rehearsals; r->job; r++)
        if ((r == vxki_rehearsals || strcmp(r->job, r[-1].job) != 0) && index-- == 0)
            return r->job;
    return NULL;
}

static bool is_word(const char *text, const char *name)
{
    return strcspn(text, ",") == strlen(name) && !strncmp(text, name, strlen(name));
}

static const char *next_word(const char *text)
{
    const char *comma = strchr(text, ',');
    return comma ? comma + 1 : NULL;
}

static vxk_status check_jobs(const char *jobs)
{
    for (const char *word = jobs && *jobs ? jobs : NULL; word; word = next_word(word)) {
        int32_t index = 0;
        while (vxk_warm_job(index) && !is_word(word, vxk_warm_job(index)))
            index++;
        if (vxk_warm_job(index))
            continue;
        vxk_set_error("there is no job '%.*s' to warm; the jobs are", (int)strcspn(word, ","),
                      word);
        for (index = 0; vxk_warm_job(index); index++)
            vxk_set_error("%s%s %s", vxk_last_error(), index ? "," : "", vxk_warm_job(index));
        return VXK_ERR_ARG;
    }
    return VXK_OK;
}

static bool is_chosen(const char *jobs, const char *name)
{
    const char *word = jobs;
    while (word && !is_word(word, name))
        word = next_word(word);
    return !jobs || word;
}

/* Returns their number. `tasks` may be NULL. */
static int list_tasks(const vxk_warm_opts *o, task *tasks)
{
    int count = 0;
    for (const vxki_rehearsal *r = vxki_rehearsals; r->job; r++) {
        const uint32_t types = r->by_type ? o->types : 1 << VXK_F32;
        for (vxk_type type = VXK_U8; type <= VXK_F64; type++) {
            if (!(types >> type & 1) || !is_chosen(o->jobs, r->job))
                continue;
            for (int variant = 0; tasks && variant < r->variants; variant++)
                tasks[count + variant] = (task){.rehearsal = r, .type = type, .variant = variant};
            count += r->variants;
        }
    }
    return count;
}

static void note_failure(warming *w, vxk_status st)
{
    vxk_status none = VXK_OK;
    if (st != VXK_OK && atomic_compare_exchange_strong(&w->status, &none, st))
        snprintf(w->message, sizeof w->message, "%s", vxk_last_error());
}

static void run_task(void *user, size_t index)
{
    warming *w = user;
    const task *t = &w->tasks[index];
    if (w->status != VXK_OK)
        return;
    vxki_trial trial = {.ctx = w->ctx};
    vxki_held_warnings about_made_up_data = {0};
    vxki_hold_warnings(&about_made_up_data);
    vxk_status st = t->rehearsal->run(&trial, t->type, t->variant);
    vxki_hold_warnings(NULL);
    if (st != VXK_OK)
        vxk_set_error("warming %s for %s: %s", t->rehearsal->job, vxk_type_name(t->type),
                      vxk_last_error());
    note_failure(w, st);
    for (int i = 0; i < trial.image_count; i++)
        vxk_image_release(trial.images[i]);
    const double ended = ++w->ended;
    if (w->status == VXK_OK && pthread_equal(pthread_self(), w->caller))
        note_failure(
            w, vxki_progress(w->opts->progress, w->opts->progress_user, ended / (w->count + 1)));
}

static vxk_status run_all(warming *w)
{
    w->ctx->runtime->warmers++;
    vxki_share_tasks(w->ctx, (size_t)w->count, run_task, w);
    w->ctx->runtime->warmers--;
    return w->status == VXK_OK ? VXK_OK : vxki_fail(w->status, "%s", w->message);
}

vxk_status vxk_warm(vxk_context *ctx, const vxk_warm_opts *opts)
{
    vxk_status st;
    vxk_warm_opts o;
    warming w = {.ctx = ctx, .opts = &o, .caller = pthread_self()};
    VXKI_TRY(vxki_context_check("vxk_warm", ctx));
    VXKI_TRY(vxki_opts_load(&o, sizeof o, opts));
    VXKI_REQUIRE(!(o.types & ~ALL_TYPES), VXK_ERR_ARG,
                 "vxk_warm: types is 0x%x; set only bits 1 << type, of a vxk_type", o.types);
    o.types = o.types ? o.types : USUAL_TYPES;
    VXKI_TRY(check_jobs(o.jobs));
    if (ctx->runtime->cache_dir)
        VXKI_TRY(vxki_cache_check_writable(ctx->runtime->cache_dir));
    else
        vxk_log(VXK_LOG_WARNINGS, "the kernel cache is off, so warming helps this process alone; "
                                  "set VXK_CACHE_DIR to a folder");
    w.count = list_tasks(&o, NULL);
    VXKI_NEW(w.tasks, w.count + 1); /* There may be none. */
    list_tasks(&o, w.tasks);
    VXKI_TRY(run_all(&w));
    VXKI_TRY(vxk_context_finish(ctx));
    st = vxki_progress(o.progress, o.progress_user, 1);
done:
    free(w.tasks);
    return st;
}

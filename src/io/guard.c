#include "guard.h"

#include <pthread.h>
#include <stdatomic.h>

#include "place.h"

typedef enum role {
    NAMED, /* By the user, as an input or an output. */
    INPUT,
    OFFERED, /* An input that its owner may replace. */
    OUTPUT,
    ROLE_COUNT
} role;

typedef struct known_file {
    struct known_file *next;
    vxki_place place;
    char *path;
    char *owner;  /* The output that writes or may replace it, as the user calls that. Or NULL. */
    bool created; /* For an output: whether writing has begun. */
} known_file;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool job_is_open;
static known_file *lists[ROLE_COUNT];
static _Thread_local const char *offered_to;

static vxk_status add(role list, const vxki_place *place, const char *path, const char *owner)
{
    vxk_status st;
    known_file *file;
    VXKI_NEW(file, 1);
    file->place = *place;
    VXKI_TRY(vxki_format_text(&file->path, "%s", path));
    if (owner)
        VXKI_TRY(vxki_format_text(&file->owner, "%s", owner));
    file->next = lists[list];
    lists[list] = file;
    return VXK_OK;
done:
    if (file)
        free(file->path);
    free(file);
    return st;
}

/* The first file at `place`, from `file` on. */
static known_file *find(known_file *file, const vxki_place *place)
{
    while (file && !vxki_same_place(&file->place, place))
        file = file->next;
    return file;
}

static bool is_offered(const vxki_place *place, const char *owner)
{
    for (known_file *f = find(lists[OFFERED], place); f; f = find(f->next, place))
        if (!strcmp(f->owner, owner))
            return true;
    return false;
}

static vxk_status note_input(const vxki_place *place, const char *path)
{
    if (offered_to) {
        const vxk_status st = add(OFFERED, place, path, offered_to);
        if (st != VXK_OK)
            return st;
    }
    const known_file *output = find(lists[OUTPUT], place);
    const bool is_our_result = output && output->place.file != place->file;
    if (output && !is_our_result && !is_offered(place, output->owner))
        return vxki_fail(VXK_ERR_ARG, "the output %s would replace it; give that another name",
                         output->owner);
    return add(INPUT, place, path, NULL);
}

vxk_status vxki_guard_input(const char *path)
{
    vxki_place place;
    if (!job_is_open || !vxki_find_place(path, &place) || !place.file)
        return VXK_OK;
    pthread_mutex_lock(&lock);
    const vxk_status st = note_input(&place, path);
    pthread_mutex_unlock(&lock);
    return st;
}

/* A name that the user gave for `place`, other than the one that made it an output. */
static const known_file *other_name(const vxki_place *place, const char *owner)
{
    bool met_own_name = false;
    for (known_file *f = find(lists[NAMED], place); f; f = find(f->next, place)) {
        if (met_own_name || strcmp(f->path, owner) != 0)
            return f;
        met_own_name = true;
    }
    return NULL;
}

static vxk_status refuse(const char *owner, const known_file *lost, const char *what)
{
    return vxki_fail(VXK_ERR_ARG,
                     "cannot write %s: it would replace %s, which is %s; choose another name",
                     owner, lost->path, what);
}

static vxk_status claim(const vxki_place *place, const char *path, const char *owner)
{
    const known_file *output = find(lists[OUTPUT], place);
    if (output && !strcmp(output->owner, owner))
        return VXK_OK;
    if (output)
        return refuse(owner, output, "another output");
    if (!is_offered(place, owner)) {
        const known_file *input = find(lists[INPUT], place), *named = other_name(place, owner);
        if (input)
            return refuse(owner, input, "an input");
        if (named)
            return refuse(owner, named, "also given as an input or as another output");
    }
    return add(OUTPUT, place, path, owner);
}

vxk_status vxki_guard_claim(const char *path, const char *owner)
{
    vxki_place place;
    if (!job_is_open || !vxki_find_place(path, &place))
        return VXK_OK;
    pthread_mutex_lock(&lock);
    const vxk_status st = claim(&place, path, owner);
    pthread_mutex_unlock(&lock);
    return st;
}

static vxk_status create(const vxki_place *place, const char *path)
{
    known_file *output = find(lists[OUTPUT], place);
    if (!output || strcmp(output->path, path) != 0) {
        const vxk_status st = claim(place, path, path);
        if (st != VXK_OK)
            return st;
        output = find(lists[OUTPUT], place);
    }
    if (output->created)
        return refuse(path, output, "another output");
    output->created = true;
    return VXK_OK;
}

vxk_status vxki_guard_create(const char *path)
{
    vxki_place place;
    if (!job_is_open || !vxki_find_place(path, &place))
        return VXK_OK;
    pthread_mutex_lock(&lock);
    const vxk_status st = create(&place, path);
    pthread_mutex_unlock(&lock);
    return st;
}

void vxki_guard_offer_inputs_to(const char *owner)
{
    offered_to = owner;
}

static void forget_files(void)
{
    for (int list = 0; list < ROLE_COUNT; list++)
        while (lists[list]) {
            known_file *file = lists[list];
            lists[list] = file->next;
            free(file->path);
            free(file->owner);
            free(file);
        }
}

static vxk_status note_names(const char *const *names, size_t count)
{
    vxk_status st = VXK_OK;
    for (size_t i = 0; i < count; i++) {
        vxki_place place;
        VXKI_REQUIRE(names && names[i], VXK_ERR_ARG, "vxk_guard_begin: name %zu is NULL", i);
        if (vxki_find_place(names[i], &place))
            VXKI_TRY(add(NAMED, &place, names[i], NULL));
    }
    return VXK_OK;
done:
    forget_files();
    return st;
}

vxk_status vxk_guard_begin(const char *const *names, size_t count)
{
    vxk_status st;
    pthread_mutex_lock(&lock);
    VXKI_REQUIRE(!job_is_open, VXK_ERR_BUSY, "vxk_guard_begin: a job is open; end it first");
    VXKI_TRY(note_names(names, count));
    job_is_open = true;
done:
    pthread_mutex_unlock(&lock);
    return st;
}

void vxk_guard_end(void)
{
    pthread_mutex_lock(&lock);
    forget_files();
    job_is_open = false;
    pthread_mutex_unlock(&lock);
}

#include "program.h"

#include "cache/disk_cache.h"
#include "embedded.h"
#include "ordering/family.h"

#include <stdio.h>

enum {
    /* A driver with a costly binary also has its own cache, from which a program takes about 20 ms
     * more to load. Over this many runs, that adds up to what the binary costs. */
    USES_WORTH_A_BINARY = 10
};

struct vxki_program {
    vxki_program *next;
    char *label, *text, *options;
    size_t preamble_length; /* Of a built-in program, whose text starts with it. */
    bool builtin, portable, gpu_variant, skips_disk_cache;
    const vxk_context *sharer; /* Of one that vxki_program_share() made. */
    int references;            /* To such a one, under `shared_lock`. */
    atomic_bool is_asked_for;  /* Its build has been started, or queued. */

    pthread_mutex_t build_lock; /* Held over a compile. Guards the modules and new entries. */
    vxki_module *modules[3];    /* By long axis. */
    vxki_entry_point *_Atomic entries; /* Grows only at its head, so it is read without a lock. */
};

static vxki_program *shared_programs;
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;

vxk_status vxki_program_create(const vxki_program_desc *desc, vxki_program **program)
{
    vxk_status st = VXK_OK;
    vxki_program *p = NULL;
    VXKI_NEW(p, 1);
    *p = (vxki_program){.label = strdup(desc->label),
                        .text = strdup(desc->text),
                        .options = strdup(desc->options),
                        .portable = desc->portable,
                        .gpu_variant = desc->gpu_variant};
    pthread_mutex_init(&p->build_lock, NULL);
    VXKI_REQUIRE(p->label && p->text && p->options, VXK_ERR_MEMORY,
                 "out of host memory for a kernel's source");
    *program = p;
    p = NULL;
done:
    vxki_program_free(NULL, p);
    return st;
}

static bool is_made_from(const vxki_program *program, const vxki_program_desc *desc)
{
    return program->portable == desc->portable && program->gpu_variant == desc->gpu_variant &&
           !strcmp(program->label, desc->label) && !strcmp(program->options, desc->options) &&
           !strcmp(program->text, desc->text);
}

vxk_status vxki_program_share(vxk_context *ctx, const vxki_program_desc *desc,
                              vxki_program **program)
{
    vxk_status st = VXK_OK;
    pthread_mutex_lock(&shared_lock);
    vxki_program *found = shared_programs;
    while (found && !(found->sharer == ctx && is_made_from(found, desc)))
        found = found->next;
    if (!found) {
        VXKI_TRY(vxki_program_create(desc, &found));
        found->sharer = ctx;
        found->next = shared_programs;
        shared_programs = found;
    }
    found->references++;
    *program = found;
done:
    pthread_mutex_unlock(&shared_lock);
    return st;
}

/* True if others still hold it. */
static bool drop_reference(vxki_program *program)
{
    pthread_mutex_lock(&shared_lock);
    const bool is_held = --program->references > 0;
    if (!is_held) {
        vxki_program **link = &shared_programs;
        while (*link != program)
            link = &(*link)->next;
        *link = program->next;
    }
    pthread_mutex_unlock(&shared_lock);
    return is_held;
}

void vxki_program_free(vxk_context *ctx, vxki_program *program)
{
    if (!program || (program->sharer && drop_reference(program)))
        return;
    while (program->entries) {
        vxki_entry_point *entry = program->entries;
        program->entries = entry->next;
        ctx->backend->forget(entry->function);
        VXKI_TALLY(ctx, kernels_resident, -1);
        free(entry);
    }
    for (int axis = 0; axis < 3; axis++)
        if (program->modules[axis])
            ctx->backend->unload(ctx->queue, program->modules[axis]);
    pthread_mutex_destroy(&program->build_lock);
    free(program->label);
    free(program->text);
    free(program->options);
    free(program);
}

void vxki_program_skip_disk_cache(vxki_program *program)
{
    program->skips_disk_cache = true;
}

static bool has_preamble(const vxki_program *program, const char *preamble)
{
    return !strncmp(program->text, preamble, program->preamble_length) &&
           !preamble[program->preamble_length];
}

/* Needs the programs' lock. What is found moves to the front, so that a loop's kernels are found at
 * once however many others there are. */
static vxki_program *find_builtin(vxki_family *family, const char *file, const char *preamble,
                                  const char *defines, bool gpu_variant)
{
    for (vxki_program **link = &family->builtin_programs; *link; link = &(*link)->next) {
        vxki_program *program = *link;
        if (program->gpu_variant != gpu_variant || strcmp(program->label, file) != 0 ||
            strcmp(program->options, defines) != 0 || !has_preamble(program, preamble))
            continue;
        *link = program->next;
        program->next = family->builtin_programs;
        return family->builtin_programs = program;
    }
    return NULL;
}

vxk_status vxki_program_builtin(vxk_context *ctx, const char *file, const char *preamble,
                                const char *defines, bool gpu_variant, vxki_program **program)
{
    vxk_status st = VXK_OK;
    vxki_family *family = ctx->runtime->family;
    char *body = NULL, *text = NULL;
    if (!preamble)
        preamble = "";
    pthread_mutex_lock(&family->programs_lock);
    if ((*program = find_builtin(family, file, preamble, defines, gpu_variant)))
        goto done;
    VXKI_TRY(vxki_text_expand(file, &body));
    VXKI_NEW(text, strlen(preamble) + strlen(body) + 1);
    stpcpy(stpcpy(text, preamble), body);
    const vxki_program_desc desc = {.label = file,
                                    .text = text,
                                    .options = defines,
                                    .portable = true,
                                    .gpu_variant = gpu_variant};
    VXKI_TRY(vxki_program_create(&desc, program));
    (*program)->builtin = true;
    (*program)->preamble_length = strlen(preamble);
    (*program)->next = family->builtin_programs;
    family->builtin_programs = *program;
done:
    pthread_mutex_unlock(&family->programs_lock);
    free(body);
    free(text);
    return st;
}

bool vxki_program_is_builtin(const vxki_program *program)
{
    return program->builtin;
}

void vxki_builtin_programs_free(vxki_runtime *runtime)
{
    vxki_family *family = runtime->family;
    while (family->builtin_programs) {
        vxki_program *program = family->builtin_programs;
        family->builtin_programs = program->next;
        vxki_program_free(runtime->queues[0], program);
    }
}

/* All that the compiler is given, and the place of the result in the disk cache. */
typedef struct build_recipe {
    char *text, *options;
    const char *folder;
    vxki_digest key;
} build_recipe;

static void recipe_free(build_recipe *recipe)
{
    free(recipe->text);
    free(recipe->options);
}

/* The program's text after what its language needs first. Every language gets vxk_layout. */
static vxk_status complete_text(const vxk_context *ctx, const vxki_program *program, int long_axis,
                                char **text)
{
    if (program->portable)
        return vxki_text_with_dialect(ctx->backend, program->text, text);
    const char *traded = long_axis ? ctx->backend->traded_prelude : NULL;
    return vxki_text_after(traded ? traded : "dialect/layout.h", program->text, text);
}

static vxk_status recipe_create(const vxk_context *ctx, const vxki_program *program, int long_axis,
                                build_recipe *recipe)
{
    const vxk_device_info *device = &vxki_device_of(ctx)->info;
    char *options;
    /* Both compilers take -w. Without it, PoCL prints a count of warnings on standard error. */
    if (asprintf(&options, "%s -w -DVXK_GPU=%d -DVXK_LONG_AXIS=%d -DVXK_HAS_F64=%d%s",
                 program->options, program->gpu_variant, long_axis, device->has_f64,
                 vxki_device_of(ctx)->fetches_lines ? " -DVXK_FETCHES_LINES" : "") < 0)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for a kernel's options");
    *recipe = (build_recipe){.options = options,
                             .folder = program->skips_disk_cache ? NULL : ctx->runtime->cache_dir};
    const vxk_status st = complete_text(ctx, program, long_axis, &recipe->text);
    /* Whatever can change the binary. The driver's string has the version of its compiler. */
    const char *const parts[] = {vxk_version(), device->name, device->driver, options,
                                 recipe->text};
    for (size_t i = 0; i < VXKI_COUNT(parts) && st == VXK_OK; i++)
        vxki_digest_add(&recipe->key, parts[i], strlen(parts[i]));
    return st;
}

/* Where the cache counts the runs that have used a program whose binary it does not hold yet. */
static vxki_digest key_of_uses(vxki_digest key)
{
    static const char suffix[] = "count of uses"; /* No kernel can have this name. */
    vxki_digest_add(&key, suffix, sizeof suffix);
    return key;
}

static uint8_t load_uses(const build_recipe *recipe)
{
    const vxki_bytes stored = vxki_cache_load(recipe->folder, key_of_uses(recipe->key));
    const uint8_t uses = stored.size == 1 ? *(uint8_t *)stored.data : 0;
    free(stored.data);
    return uses;
}

static vxk_status build_from_text(vxk_context *ctx, const vxki_program *program,
                                  const build_recipe *recipe, vxki_module **module)
{
    vxk_status st;
    vxki_bytes binary = {0};
    const bool counts_uses = vxki_device_of(ctx)->has_costly_binaries && !ctx->runtime->warmers;
    const uint8_t earlier_uses = counts_uses ? load_uses(recipe) : 0;
    uint8_t uses = (uint8_t)(earlier_uses + 1);
    const bool keeps_binary = recipe->folder && (!counts_uses || uses >= USES_WORTH_A_BINARY);
    if (!earlier_uses)
        vxk_log(VXK_LOG_INFO, "compiling %s %s", program->label, recipe->options);
    VXKI_TRY(ctx->backend->compile(ctx->queue, program->label, recipe->text, recipe->options,
                                   module, keeps_binary ? &binary : NULL));
    if (keeps_binary)
        vxki_cache_store(recipe->folder, recipe->key, binary);
    else
        vxki_cache_store(recipe->folder, key_of_uses(recipe->key), (vxki_bytes){&uses, 1});
    if (earlier_uses)
        VXKI_TALLY(ctx, programs_loaded, 1);
    else
        VXKI_TALLY(ctx, programs_built, 1);
done:
    free(binary.data);
    return st;
}

/* Needs the program's lock. */
static vxk_status build(vxk_context *ctx, vxki_program *program, int long_axis)
{
    vxk_status st;
    build_recipe recipe = {0};
    vxki_bytes cached = {0};
    vxki_module **module = &program->modules[long_axis];
    program->is_asked_for = true;
    VXKI_TRY(recipe_create(ctx, program, long_axis, &recipe));
    cached = vxki_cache_load(recipe.folder, recipe.key);
    /* A binary that the driver turns down is compiled afresh, and replaced. */
    if (cached.data && ctx->backend->load(ctx->queue, cached, recipe.options, module) == VXK_OK) {
        VXKI_TALLY(ctx, programs_loaded, 1);
        goto done;
    }
    st = build_from_text(ctx, program, &recipe, module);
done:
    free(cached.data);
    recipe_free(&recipe);
    return st;
}

bool vxki_program_ask_first(vxki_program *program)
{
    return !atomic_exchange(&program->is_asked_for, true);
}

void vxki_program_try_build(vxk_context *ctx, vxki_program *program)
{
    if (pthread_mutex_trylock(&program->build_lock))
        return;
    if (!program->modules[0])
        build(ctx, program, 0);
    pthread_mutex_unlock(&program->build_lock);
}

vxk_status vxki_program_signature(vxk_context *ctx, const vxki_program *program, const char *name,
                                  vxki_signature *signature)
{
    vxk_status st;
    build_recipe recipe = {0};
    vxki_bytes cached = {0};
    VXKI_TRY(recipe_create(ctx, program, 0, &recipe));
    vxki_digest_add(&recipe.key, name, strlen(name));
    cached = vxki_cache_load(recipe.folder, recipe.key);
    if (cached.data && cached.size == sizeof *signature) {
        memcpy(signature, cached.data, sizeof *signature);
        goto done;
    }
    *signature = (vxki_signature){0};
    VXKI_TRY(ctx->backend->inspect(ctx->queue, program->label, recipe.text, recipe.options, name,
                                   signature));
    vxki_cache_store(recipe.folder, recipe.key,
                     (vxki_bytes){.data = signature, .size = sizeof *signature});
done:
    free(cached.data);
    recipe_free(&recipe);
    return st;
}

static const vxki_entry_point *find_entry(const vxki_program *program, const char *name,
                                          int long_axis)
{
    for (const vxki_entry_point *entry = program->entries; entry; entry = entry->next)
        if (entry->long_axis == long_axis && !strcmp(entry->name, name))
            return entry;
    return NULL;
}

vxk_status vxki_program_entry(vxk_context *ctx, vxki_program *program, const char *name,
                              int long_axis, const vxki_entry_point **entry)
{
    *entry = find_entry(program, name, long_axis);
    if (*entry)
        return VXK_OK;

    vxk_status st = VXK_OK;
    vxki_entry_point *fresh = NULL;
    pthread_mutex_lock(&program->build_lock);
    *entry = find_entry(program, name, long_axis); /* Another thread may have been first. */
    if (*entry)
        goto done;
    if (!program->modules[long_axis])
        VXKI_TRY(build(ctx, program, long_axis));
    fresh = malloc(sizeof *fresh + strlen(name) + 1);
    VXKI_REQUIRE(fresh, VXK_ERR_MEMORY, "out of host memory for a kernel");
    VXKI_TRY(ctx->backend->find(ctx->queue, program->modules[long_axis], name, &fresh->function,
                                &fresh->info));
    const int32_t cap = vxki_device_of(ctx)->kernel_group_items;
    if (cap)
        fresh->info.max_group_items = VXKI_MIN(fresh->info.max_group_items, cap);
    memcpy(fresh->name, name, strlen(name) + 1);
    fresh->long_axis = long_axis;
    fresh->next = program->entries;
    program->entries = fresh;
    *entry = fresh;
    fresh = NULL;
    VXKI_TALLY(ctx, kernels_resident, 1);
done:
    pthread_mutex_unlock(&program->build_lock);
    free(fresh);
    return st;
}

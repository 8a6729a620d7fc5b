/* Reads image files of any format as the slices, channels and frames of one. */
#include <stdatomic.h>

#include "folder_parts.h"
#include "io/images/placement.h"
#include "io/parallel.h"

typedef struct slices_state {
    vxki_listing listing;
    vxki_numbering numbering;
    vxk_image_desc desc; /* Those of the first file. */
    vxk_file_info info;
    bool holds_volumes;
    vxk_reader *volume; /* The file that was read last, if files hold volumes. */
    const vxki_slot *volume_slot;
} slices_state;

static void close_slices(void *state)
{
    slices_state *s = state;
    vxk_reader_release(s->volume);
    free(s->numbering.slots);
    free(s->numbering.places);
    vxki_listing_clear(&s->listing);
}

/* Shortens "cannot read PATH: cause" to "NAME: cause". The caller names the folder. */
static vxk_status blame(const char *path, const char *name, vxk_status st)
{
    const char *mention = st == VXK_OK ? NULL : strstr(vxk_last_error(), path);
    if (mention)
        vxk_set_error("%s%s", name, mention + strlen(path));
    return st;
}

vxk_status vxki_open_listed(const char *path, const char *name, const vxk_read_opts *opts,
                            vxk_reader **file)
{
    vxk_read_opts own = *opts;
    own.struct_size = sizeof own;
    own.frame_chosen = own.channel_chosen = 1;
    return blame(path, name, vxk_reader_open(path, &own, file));
}

/* What a file has to say has been said when the folder was opened, and once for all its files. */
static vxk_status open_quietly(const vxki_slot *slot, const vxk_read_opts *opts, int *warnings,
                               vxk_reader **file)
{
    int *outer = vxki_count_log_lines(warnings);
    const vxk_status st = vxki_open_listed(slot->path, slot->name, opts, file);
    vxki_count_log_lines(outer);
    return st;
}

static vxk_status check_alike(const slices_state *s, const vxki_slot *slot, const vxk_reader *file)
{
    const char *first = vxki_listed_name(&s->listing, 0);
    const int64_t *size = file->desc.size, *wanted = s->desc.size;
    if (memcmp(size, wanted, sizeof s->desc.size) != 0)
        return vxki_fail(VXK_ERR_FORMAT,
                         "the size of %s is %" PRId64 " x %" PRId64 " x %" PRId64
                         ", but that of %s is %" PRId64 " x %" PRId64 " x %" PRId64,
                         slot->name, size[0], size[1], size[2], first, wanted[0], wanted[1],
                         wanted[2]);
    if (file->info.frames != s->info.frames || file->info.channels != s->info.channels)
        return vxki_fail(VXK_ERR_FORMAT,
                         "%s has %" PRId64 " frames of %" PRId64 " channels, but %s has %" PRId64
                         " of %" PRId64,
                         slot->name, file->info.frames, file->info.channels, first, s->info.frames,
                         s->info.channels);
    const vxk_type type = vxki_natural_type(&file->encoding);
    if (type != (vxk_type)s->desc.type)
        return vxki_fail(VXK_ERR_FORMAT, "the type of %s is %s, but that of %s is %s", slot->name,
                         vxk_type_name(type), first, vxk_type_name((vxk_type)s->desc.type));
    return VXK_OK;
}

/* What one file's header said. */
typedef struct finding {
    vxk_transform map;
    int warnings;
} finding;

typedef struct inspection {
    const vxk_reader *reader;
    finding *findings;
} inspection;

static vxk_status inspect_file(void *user, int64_t index, int worker)
{
    (void)worker;
    vxk_status st;
    const inspection *job = user;
    const slices_state *s = job->reader->state;
    const vxki_slot *slot = &s->numbering.slots[index];
    const vxk_read_opts opts = {.placement = job->reader->opts.placement};
    vxk_reader *file = NULL;

    VXKI_TRY(open_quietly(slot, &opts, &job->findings[index].warnings, &file));
    VXKI_TRY(check_alike(s, slot, file));
    job->findings[index].map = vxk_geometry_to_transform(&file->desc.geometry);
done:
    vxk_reader_release(file);
    return st;
}

/* Lets the first file speak for all, with the next that has more to say. */
static void repeat_warnings(const vxk_reader *reader, const finding *findings)
{
    const slices_state *s = reader->state;
    const vxk_read_opts opts = {.placement = reader->opts.placement};
    int most = 0;
    for (size_t i = 0; i < s->listing.count; i++) {
        vxk_reader *file = NULL;
        if (findings[i].warnings > most)
            vxki_open_listed(s->numbering.slots[i].path, s->numbering.slots[i].name, &opts, &file);
        vxk_reader_release(file);
        most = VXKI_MAX(most, findings[i].warnings);
    }
}

/* Slices whose origins move through the stack give its third axis. */
static bool follow_origins(const vxki_numbering *n, const finding *findings, vxk_transform *map)
{
    const vxk_transform *last = &findings[n->length[VXKI_BY_SLICE] - 1].map;
    vxk_transform moved = *map;
    vxk_geometry geometry;
    for (int a = 0; a < 3; a++)
        moved.m[a][2] = (last->m[a][3] - map->m[a][3]) / (double)VXKI_MAX(n->steps.count - 1, 1);
    if (vxk_geometry_from_transform(&moved, &geometry) != VXK_OK)
        return false;
    *map = moved;
    return true;
}

static vxk_status place_stack(vxk_reader *reader, const finding *findings)
{
    const slices_state *s = reader->state;
    const vxki_numbering *n = &s->numbering;
    vxk_transform map = findings->map;
    const bool origins_move = follow_origins(n, findings, &map);
    const double *spacing = s->desc.geometry.spacing;
    if (n->steps.count > 1 && !origins_move && spacing[2] == 1 && spacing[0] != 1)
        vxk_log(VXK_LOG_WARNINGS, "%s: its files give no step between slices, which counts as 1 mm",
                reader->path);
    for (size_t i = 0; i < s->listing.count; i++) {
        const double number = n->places[(int64_t)i % n->length[VXKI_BY_SLICE]];
        vxk_transform expected = map;
        for (int a = 0; a < 3 && origins_move; a++)
            expected.m[a][3] += map.m[a][2] * (number - n->steps.first) / n->steps.step;
        if (vxki_voxels_apart(&expected, &findings[i].map, s->desc.size) > 0.1) {
            vxk_log(VXK_LOG_WARNINGS,
                    "%s: the spacing or position of %s does not fit that of %s, and is ignored",
                    reader->path, n->slots[i].name, n->slots->name);
            break;
        }
    }
    return vxki_reader_place(reader, &map);
}

static vxk_status inspect_files(vxk_reader *reader)
{
    vxk_status st;
    const slices_state *s = reader->state;
    const int64_t count = (int64_t)s->listing.count;
    inspection job = {.reader = reader};

    VXKI_NEW(job.findings, count);
    VXKI_TRY(vxki_parallel_for(count, vxki_worker_count(count, 0), inspect_file, &job));
    repeat_warnings(reader, job.findings);
    VXKI_TRY(place_stack(reader, job.findings));
done:
    free(job.findings);
    return st;
}

/* The slots of the chosen volume, and the options that find it in their files. */
static const vxki_slot *find_volume(const vxk_reader *reader, vxk_read_opts *opts)
{
    const slices_state *s = reader->state;
    const int64_t *length = s->numbering.length;
    const int64_t frame = reader->opts.frame, channel = reader->opts.channel;
    *opts = (vxk_read_opts){.type = reader->desc.type,
                            .frame = frame % s->info.frames,
                            .channel = channel % s->info.channels};
    const int64_t volume =
        frame / s->info.frames * length[VXKI_BY_CHANNEL] + channel / s->info.channels;
    return &s->numbering.slots[volume * length[VXKI_BY_SLICE]];
}

static size_t slice_bytes(const vxk_reader *file)
{
    return (size_t)(file->desc.size[0] * file->desc.size[1]) *
           vxk_type_size((vxk_type)file->desc.type);
}

typedef struct slab {
    const vxk_reader *reader;
    int64_t first;
    char *pixels;
    atomic_size_t changed;
} slab;

static vxk_status read_file(slab *job, const vxki_slot *slot, const vxk_read_opts *opts, void *to)
{
    vxk_status st;
    vxk_reader *file = NULL;
    int warnings = 0, *outer = vxki_count_log_lines(&warnings);

    VXKI_TRY(vxki_open_listed(slot->path, slot->name, opts, &file));
    VXKI_TRY(check_alike(job->reader->state, slot, file)); /* It may have been replaced. */
    VXKI_TRY(blame(slot->path, slot->name, vxk_reader_read(file, 0, 1, to, slice_bytes(file))));
    job->changed += file->changed;
done:
    vxki_count_log_lines(outer);
    vxk_reader_release(file);
    return st;
}

static vxk_status read_slice(void *user, int64_t index, int worker)
{
    (void)worker;
    vxk_status st;
    slab *job = user;
    const vxk_reader *reader = job->reader;
    const vxki_numbering *n = &((const slices_state *)reader->state)->numbering;
    const size_t count = (size_t)(reader->desc.size[0] * reader->desc.size[1]);
    char *to = job->pixels + (size_t)index * slice_bytes(reader);
    double *pair = NULL;
    vxk_read_opts opts;
    vxki_blend blend;

    VXKI_REQUIRE(
        vxki_find_blend(&n->steps, n->places, n->length[VXKI_BY_SLICE], job->first + index, &blend),
        VXK_ERR_FORMAT, "slice %" PRId64 " is missing", job->first + index);
    const vxki_slot *slot = find_volume(reader, &opts) + blend.index;
    if (blend.weight == 0)
        return read_file(job, slot, &opts, to);
    opts.type = VXK_F64;
    VXKI_NEW(pair, 2 * count);
    VXKI_TRY(read_file(job, slot, &opts, pair));
    VXKI_TRY(read_file(job, slot + 1, &opts, pair + count));
    vxki_blend_values(pair, pair + count, blend.weight, count);
    job->changed += vxki_convert_samples(to, (vxk_type)reader->desc.type, pair,
                                         &(vxki_encoding){.type = VXK_F64}, count);
done:
    free(pair);
    return st;
}

/* The file stays open, so that a compressed one is decoded once for all its slabs. */
static vxk_status read_from_volume(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st;
    slices_state *s = reader->state;
    vxk_read_opts opts;
    const vxki_slot *slot = find_volume(reader, &opts);
    int warnings = 0;
    if (slot != s->volume_slot || s->volume->opts.frame != opts.frame ||
        s->volume->opts.channel != opts.channel || s->volume->desc.type != opts.type) {
        vxk_reader_release(s->volume);
        s->volume = NULL;
        s->volume_slot = NULL;
        VXKI_TRY(open_quietly(slot, &opts, &warnings, &s->volume));
        VXKI_TRY(check_alike(s, slot, s->volume));
        s->volume_slot = slot;
    }
    st = blame(
        slot->path, slot->name,
        vxk_reader_read(s->volume, first, count, pixels, (size_t)count * slice_bytes(reader)));
done:
    return st;
}

static vxk_status read_slices(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    const slices_state *s = reader->state;
    if (s->holds_volumes)
        return read_from_volume(reader, first, count, pixels);
    slab job = {.reader = reader, .first = first, .pixels = pixels};
    const vxk_status st = vxki_parallel_for(
        count, vxki_worker_count(count, 2 * slice_bytes(reader)), read_slice, &job);
    reader->changed += job.changed;
    return st;
}

static const vxki_format SLICES = {.name = "folder", .read = read_slices, .close = close_slices};

vxk_status vxki_open_slices(vxk_reader *reader, vxki_listing *listing)
{
    vxk_status st;
    slices_state *s;
    vxk_reader *first = NULL;
    int warnings = 0;

    reader->format = &SLICES;
    VXKI_NEW(s, 1);
    reader->state = s;
    s->listing = *listing;
    *listing = (vxki_listing){0};
    const vxki_slot slot = {.path = s->listing.paths[0], .name = vxki_listed_name(&s->listing, 0)};
    VXKI_TRY(open_quietly(&slot, &(vxk_read_opts){0}, &warnings, &first));
    s->desc = first->desc;
    s->info = first->info;
    s->holds_volumes = s->desc.size[2] > 1;
    const vxki_numbering *n = &s->numbering;
    VXKI_TRY(vxki_number_files(reader, &s->listing, s->holds_volumes, &s->numbering));

    memcpy(reader->desc.size, s->desc.size, sizeof reader->desc.size);
    reader->desc.size[2] *= n->steps.count;
    reader->info.frames = s->info.frames * n->length[VXKI_BY_FRAME];
    reader->info.channels = s->info.channels * n->length[VXKI_BY_CHANNEL];
    reader->info.compressed = s->info.compressed;
    snprintf(reader->info.format, sizeof reader->info.format, "%.20s files", s->info.format);
    reader->colour = first->colour && n->length[VXKI_BY_CHANNEL] == 1;
    const bool interpolates = n->steps.evenness != VXKI_EVEN;
    reader->encoding.type = interpolates && s->desc.type != VXK_F64 ? VXK_F32 : s->desc.type;
    VXKI_TRY(inspect_files(reader));
done:
    vxk_reader_release(first);
    return st;
}

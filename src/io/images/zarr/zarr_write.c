/* Writes OME-Zarr as the rows arrive. Each level gathers one layer of chunks; a full layer is
 * compressed, and averaged into the next level's. */
#include "zarr_write.h"

#if defined(VXKI_HAVE_JANSSON) && defined(VXKI_HAVE_BLOSC)
#include "description.h"
#include "imports/blosc.h"
#include "io/parallel.h"

enum {
    ROWS_IN_TURN = 64 /* Of the averaging. */
};

typedef struct layer {
    char *slices;
    int64_t first; /* The z of the first. */
    int64_t rows;  /* How many it holds, over all its slices. */
} layer;

typedef struct zarr_writer {
    vxki_zarr_plan plan;
    vxki_zarr_destination destination;
    vxk_type type;
    layer layers[VXKI_MOST_LEVELS];
    int64_t channel, frame;
    vxki_chunk_buffers plain[VXKI_MOST_WORKERS], packed[VXKI_MOST_WORKERS];
} zarr_writer;

/* The turns for one full layer: each of its chunks, and then runs of the next level's rows. */
typedef struct flush {
    zarr_writer *z;
    int level;
    int64_t depth, across, chunks, coarse_rows;
} flush;

static size_t row_bytes(const zarr_writer *z, int level)
{
    return (size_t)z->plan.levels[level].size[0] * vxk_type_size(z->type);
}

static size_t chunk_bytes(const zarr_writer *z, int level)
{
    return (size_t)vxki_product(z->plan.levels[level].chunk, 3) * vxk_type_size(z->type);
}

/* Copies the chunk at `cell` from its layer, with zeros past the image's edge. */
static void gather_chunk(const flush *f, const int64_t cell[2], char *chunk)
{
    const vxki_level *level = &f->z->plan.levels[f->level];
    const size_t size = vxk_type_size(f->z->type);
    const int64_t x = cell[0] * level->chunk[0], y = cell[1] * level->chunk[1];
    const int64_t width = VXKI_MIN(level->chunk[0], level->size[0] - x);
    const int64_t height = VXKI_MIN(level->chunk[1], level->size[1] - y);
    if (width * height * f->depth < vxki_product(level->chunk, 3))
        memset(chunk, 0, chunk_bytes(f->z, f->level));
    for (int64_t z = 0; z < f->depth; z++)
        for (int64_t row = 0; row < height; row++) {
            const int64_t from = (z * level->size[1] + y + row) * level->size[0] + x;
            const int64_t to = (z * level->chunk[1] + row) * level->chunk[0];
            memcpy(chunk + (size_t)to * size, f->z->layers[f->level].slices + (size_t)from * size,
                   (size_t)width * size);
        }
}

/* Empty chunks are written too, so that a missing one always means an incomplete copy. */
static vxk_status write_chunk(const flush *f, int64_t index, int worker)
{
    vxk_status st;
    zarr_writer *z = f->z;
    const vxki_zarr_plan *plan = &z->plan;
    const int64_t cell[VXKI_ROLE_COUNT] = {
        index % f->across, index / f->across,
        z->layers[f->level].first / plan->levels[f->level].chunk[2], z->channel, z->frame};
    const size_t bytes = chunk_bytes(z, f->level), room = bytes + BLOSC_MAX_OVERHEAD;
    void *plain, *packed;
    char name[128];

    VXKI_TRY(vxki_front_buffer(&z->plain[worker], bytes, &plain));
    VXKI_TRY(vxki_front_buffer(&z->packed[worker], room, &packed));
    gather_chunk(f, cell, plain);
    const int made = blosc_compress_ctx(plan->effort, BLOSC_SHUFFLE, vxk_type_size(z->type), bytes,
                                        plain, packed, room, plan->compressor, /*blocksize=*/0,
                                        /*numinternalthreads=*/1);
    VXKI_REQUIRE(made > 0, VXK_ERR_IO, "libblosc failed to compress with %s", plan->compressor);
    char *end = name + sprintf(name, plan->version == 2 ? "%d" : "%d/c", f->level);
    for (int d = 0; d < plan->rank; d++)
        end += sprintf(end, "/%" PRId64, cell[plan->axes[d]]);
    st = vxki_zarr_destination_put(&z->destination, name, packed, (size_t)made);
done:
    return st;
}

static vxk_status take_turn(void *user, int64_t index, int worker)
{
    const flush *f = user;
    if (index < f->chunks)
        return write_chunk(f, index, worker);
    const vxki_level *fine = &f->z->plan.levels[f->level], *coarse = fine + 1;
    const layer *from = &f->z->layers[f->level], *to = from + 1;
    const int64_t first = (index - f->chunks) * ROWS_IN_TURN;
    for (int64_t row = first; row < VXKI_MIN(first + ROWS_IN_TURN, f->coarse_rows); row++)
        vxki_halve_row(fine, coarse, f->z->type, from->slices, f->depth, row % coarse->size[1],
                       row / coarse->size[1],
                       to->slices + (size_t)(to->rows + row) * row_bytes(f->z, f->level + 1));
    return VXK_OK;
}

/* How many rows the layer of this level has when it is full. */
static int64_t full_rows(const zarr_writer *z, int level)
{
    const vxki_level *l = &z->plan.levels[level];
    return VXKI_MIN(l->chunk[2], l->size[2] - z->layers[level].first) * l->size[1];
}

static vxk_status flush_layer(zarr_writer *z, int number)
{
    const vxki_level *level = &z->plan.levels[number];
    layer *full = &z->layers[number];
    flush f = {.z = z,
               .level = number,
               .depth = full->rows / level->size[1],
               .across = vxki_ceil_div(level->size[0], level->chunk[0])};
    f.chunks = f.across * vxki_ceil_div(level->size[1], level->chunk[1]);
    const bool has_coarser = number + 1 < z->plan.level_count;
    if (has_coarser)
        f.coarse_rows = vxki_ceil_div(f.depth, 1 + level[1].halved[2]) * level[1].size[1];
    const int64_t turns = f.chunks + vxki_ceil_div(f.coarse_rows, ROWS_IN_TURN);
    const vxk_status st = vxki_parallel_for(
        turns, vxki_worker_count(turns, 2 * chunk_bytes(z, number)), take_turn, &f);
    full->first = (full->first + f.depth) % level->size[2];
    full->rows = 0;
    if (has_coarser)
        full[1].rows += f.coarse_rows;
    return st;
}

vxk_status vxki_zarr_append(vxk_writer *writer, const void *rows, int64_t count)
{
    vxk_status st = VXK_OK;
    zarr_writer *z = writer->state;
    layer *finest = &z->layers[0];
    const int64_t volume = writer->rows_written / (writer->desc.size[1] * writer->desc.size[2]);

    z->channel = volume % writer->channels;
    z->frame = volume / writer->channels;
    memcpy(finest->slices + (size_t)finest->rows * row_bytes(z, 0), rows,
           (size_t)count * row_bytes(z, 0));
    finest->rows += count;
    for (int level = 0; level < z->plan.level_count && st == VXK_OK; level++)
        if (z->layers[level].rows == full_rows(z, level))
            st = flush_layer(z, level);
    return vxki_name_file(st, "write", writer->path);
}

static void make_plan(const vxk_writer *writer, vxki_zarr_plan *plan)
{
    const bool present[VXKI_ROLE_COUNT] = {true, true, !vxki_is_plane(&writer->desc),
                                           writer->channels > 1, writer->frames > 1};
    for (int role = VXKI_ROLE_FRAME; role >= VXKI_ROLE_X; role--)
        if (present[role])
            plan->axes[plan->rank++] = (vxki_role)role;
    plan->version = writer->opts.version ? writer->opts.version : 3;
    plan->compressor = writer->opts.compress ? "zstd" : "lz4";
    plan->effort = writer->opts.compress ? 3 : 5; /* Of 9. Beyond these, little is saved. */
    plan->level_count = vxki_plan_levels(&writer->desc, plan->levels);
}

vxk_status vxki_zarr_begin(vxk_writer *writer)
{
    vxk_status st;
    zarr_writer *z = NULL;

    VXKI_TRY(vxki_load_codec(VXKI_CODEC_BLOSC));
    VXKI_NEW(z, 1);
    writer->state = z;
    z->type = (vxk_type)writer->desc.type;
    make_plan(writer, &z->plan);
    for (int number = 0; number < z->plan.level_count; number++) {
        const vxki_level *level = &z->plan.levels[number];
        VXKI_NEW(z->layers[number].slices,
                 (size_t)(level->chunk[2] * level->size[1]) * row_bytes(z, number));
    }
    vxki_warn_lost_geometry(writer, VXKI_HOLDS_SPACING | VXKI_HOLDS_ORIGIN);
    return vxki_zarr_destination_create(writer->path, &z->destination);
done:
    return vxki_name_file(st, "write", writer->path);
}

/* The metadata comes last, so that what a killed process leaves is not taken for an image. */
vxk_status vxki_zarr_finish(vxk_writer *writer)
{
    zarr_writer *z = writer->state;
    const vxk_status st = vxki_zarr_write_metadata(writer, &z->plan, &z->destination);
    return st == VXK_OK ? vxki_zarr_destination_commit(&z->destination)
                        : vxki_name_file(st, "write", writer->path);
}

void vxki_zarr_discard(void *state)
{
    zarr_writer *z = state;
    vxki_zarr_destination_release(&z->destination);
    for (int level = 0; level < VXKI_MOST_LEVELS; level++)
        free(z->layers[level].slices);
    for (int w = 0; w < VXKI_MOST_WORKERS; w++) {
        vxki_free_chunk_buffers(&z->plain[w]);
        vxki_free_chunk_buffers(&z->packed[w]);
    }
}

#else

vxk_status vxki_zarr_begin(vxk_writer *writer)
{
    return vxki_name_file(vxki_fail_without("libblosc", "OME-Zarr"), "write", writer->path);
}

/* Nothing reaches the rest. */

vxk_status vxki_zarr_append(vxk_writer *writer, const void *rows, int64_t count)
{
    (void)rows, (void)count;
    return vxki_zarr_begin(writer);
}

vxk_status vxki_zarr_finish(vxk_writer *writer)
{
    return vxki_zarr_begin(writer);
}

void vxki_zarr_discard(void *state)
{
    (void)state;
}
#endif

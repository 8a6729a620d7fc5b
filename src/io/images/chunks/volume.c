#include "volume.h"

#include <strings.h>

#include "io/parallel.h"

enum {
    MOST_WINDOW_BYTES = 256 << 20,
    READ_AHEAD_BYTES = 32 << 20
};

vxki_role vxki_role_of_name(const char *name)
{
    static const char *const NAMES[VXKI_ROLE_COUNT][6] = {
        [VXKI_ROLE_X] = {"x"},
        [VXKI_ROLE_Y] = {"y"},
        [VXKI_ROLE_Z] = {"z", "theta", "theta_white", "theta_dark", "rotation_angle"},
        [VXKI_ROLE_CHANNEL] = {"c", "c^", "channel", "channels"},
        [VXKI_ROLE_FRAME] = {"t", "time"}};
    for (int role = 0; role < VXKI_ROLE_COUNT && name; role++)
        for (const char *const *known = NAMES[role]; *known; known++)
            if (!strcasecmp(name, *known))
                return (vxki_role)role;
    return VXKI_ROLE_UNNAMED;
}

static bool take_role(vxki_volume *volume, vxki_role role, int dimension)
{
    if (volume->dimension[role] >= 0)
        return false;
    volume->dimension[role] = dimension;
    return true;
}

vxk_status vxki_volume_init(vxki_volume *volume, vxki_chunked *array, const vxki_role *roles)
{
    *volume = (vxki_volume){.array = array, .dimension = {-1, -1, -1, -1, -1}};
    bool placed[VXKI_MOST_DIMENSIONS] = {false};
    int left = array->rank;
    for (int d = 0; d < array->rank; d++)
        left -= placed[d] = roles[d] < VXKI_ROLE_COUNT && take_role(volume, roles[d], d);

    for (int d = array->rank - 1; d >= 0; d--) {
        if (placed[d])
            continue;
        if (roles[d] != VXKI_ROLE_NOT_SPACE)
            for (int role = VXKI_ROLE_X; role <= VXKI_ROLE_Z && !placed[d]; role++)
                placed[d] = take_role(volume, (vxki_role)role, d);
        const bool is_last = --left == 0;
        placed[d] = placed[d] || (is_last && take_role(volume, VXKI_ROLE_FRAME, d)) ||
                    take_role(volume, VXKI_ROLE_CHANNEL, d) ||
                    take_role(volume, VXKI_ROLE_FRAME, d);
        if (!placed[d] && array->shape[d] > 1)
            return vxki_fail(
                VXK_ERR_UNSUPPORTED,
                "the array of %s has more dimensions than x, y, z, channels and frames",
                vxki_name_shape(array->shape, array->rank).text);
    }
    if (volume->dimension[VXKI_ROLE_X] < 0)
        return vxki_fail(VXK_ERR_UNSUPPORTED, "the array of %s has no x axis, so it is no image",
                         vxki_name_shape(array->shape, array->rank).text);
    for (int role = 0; role < VXKI_ROLE_COUNT; role++)
        volume->size[role] =
            volume->dimension[role] < 0 ? 1 : array->shape[volume->dimension[role]];
    return VXK_OK;
}

void vxki_volume_free(vxki_volume *volume)
{
    free(volume->window.pixels);
}

static int64_t slice_pixels(const vxki_volume *volume)
{
    return volume->size[VXKI_ROLE_X] * volume->size[VXKI_ROLE_Y];
}

static int64_t slice_bytes(const vxki_volume *volume)
{
    return slice_pixels(volume) * (int64_t)vxk_type_size(vxki_chunked_natural_type(volume->array));
}

/* A layer is the slices that lie in the same chunks. */
static int64_t layer_depth(const vxki_volume *volume)
{
    const int z = volume->dimension[VXKI_ROLE_Z];
    return z < 0 ? 1 : VXKI_MIN(volume->array->chunk[z], volume->array->shape[z]);
}

static int64_t array_depth(const vxki_volume *volume)
{
    const int z = volume->dimension[VXKI_ROLE_Z];
    return z < 0 ? 1 : volume->array->shape[z];
}

static int64_t most_window_depth(const vxki_volume *volume)
{
    return VXKI_MAX(MOST_WINDOW_BYTES / slice_bytes(volume), 1);
}

void vxki_volume_describe(const vxki_volume *volume, vxk_reader *reader)
{
    memcpy(reader->desc.size, volume->size, sizeof reader->desc.size);
    reader->info.frames = volume->size[VXKI_ROLE_FRAME];
    reader->info.channels = volume->size[VXKI_ROLE_CHANNEL];
    reader->info.compressed = volume->array->compressed;
    reader->info.scattered = layer_depth(volume) > most_window_depth(volume);
    reader->encoding.type = (int)vxki_chunked_natural_type(volume->array);
}

/* Reads a box whose z is an index of the array. */
static vxk_status read_run(const vxki_volume *volume, vxk_reader *reader, const int64_t start[3],
                           const int64_t size[3], vxk_type type, void *pixels)
{
    const struct {
        int64_t start, count, stride;
    } along[VXKI_ROLE_COUNT] = {[VXKI_ROLE_X] = {start[0], size[0], 1},
                                [VXKI_ROLE_Y] = {start[1], size[1], size[0]},
                                [VXKI_ROLE_Z] = {start[2], size[2], size[0] * size[1]},
                                [VXKI_ROLE_CHANNEL] = {reader->opts.channel, 1, 0},
                                [VXKI_ROLE_FRAME] = {reader->opts.frame, 1, 0}};
    vxki_selection selection = {.count = {1, 1, 1, 1, 1, 1, 1, 1}};
    vxki_destination to = {
        .pixels = pixels, .type = type, .row_dimension = volume->dimension[VXKI_ROLE_X]};
    for (int role = 0; role < VXKI_ROLE_COUNT; role++) {
        const int d = volume->dimension[role];
        if (d < 0)
            continue;
        selection.start[d] = along[role].start;
        selection.count[d] = along[role].count;
        to.stride[d] = along[role].stride;
    }
    return vxki_chunked_read(volume->array, &selection, &to, &reader->changed);
}

static vxk_status read_slices(const vxki_volume *volume, vxk_reader *reader, int64_t first,
                              int64_t end, int type, void *pixels)
{
    const int64_t size[3] = {volume->size[VXKI_ROLE_X], volume->size[VXKI_ROLE_Y], end - first};
    return read_run(volume, reader, (int64_t[]){0, 0, first}, size, (vxk_type)type, pixels);
}

static bool window_holds(const vxki_volume *volume, const vxk_reader *reader, int64_t z)
{
    return z >= volume->window.first && z < volume->window.end &&
           volume->window.frame == reader->opts.frame &&
           volume->window.channel == reader->opts.channel;
}

static vxk_status fill_window(vxki_volume *volume, vxk_reader *reader, int64_t first, int64_t end)
{
    const size_t bytes = (size_t)((end - first) * slice_bytes(volume));
    volume->window.end = 0;
    if (bytes > volume->window.capacity) {
        free(volume->window.pixels);
        volume->window.pixels = malloc(bytes);
        volume->window.capacity = volume->window.pixels ? bytes : 0;
    }
    if (!volume->window.pixels)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory for %zu bytes of slices", bytes);
    const vxk_status st =
        read_slices(volume, reader, first, end, reader->encoding.type, volume->window.pixels);
    volume->window.first = first;
    volume->window.end = st == VXK_OK ? end : 0;
    volume->window.frame = reader->opts.frame;
    volume->window.channel = reader->opts.channel;
    return st;
}

/* How many slices to decode at once from the layer of `z`. A caller who takes the slices in order
 * gets enough layers to occupy every thread. */
static int64_t depth_to_decode(const vxki_volume *volume, int64_t z)
{
    const int64_t depth = layer_depth(volume), bytes = depth * slice_bytes(volume);
    if (!z || z != volume->next || !volume->array->compressed)
        return depth;
    const int64_t chunks = vxki_ceil_div(bytes, (int64_t)volume->array->chunk_bytes);
    const int64_t layers =
        vxki_ceil_div(vxki_worker_count(INT64_MAX, 2 * volume->array->chunk_bytes), chunks);
    return depth * VXKI_MAX(VXKI_MIN(layers, READ_AHEAD_BYTES / bytes), 1);
}

/* Whole layers go straight to the caller. A part of one goes through the window, so that the next
 * slab need not decode the same chunks again. `first` and `end` are indices of the array. */
static vxk_status read_consecutive(vxki_volume *volume, vxk_reader *reader, int64_t first,
                                   int64_t end, char *pixels)
{
    vxk_status st = VXK_OK;
    const int64_t layer = layer_depth(volume), most = most_window_depth(volume);
    const size_t pixel_size = vxk_type_size((vxk_type)reader->desc.type);

    for (int64_t z = first; z < end; z = volume->next) {
        char *to = pixels + (size_t)((z - first) * slice_pixels(volume)) * pixel_size;
        if (window_holds(volume, reader, z)) {
            volume->next = VXKI_MIN(end, volume->window.end);
            vxki_deliver(reader, to, 0,
                         (char *)volume->window.pixels +
                             (z - volume->window.first) * slice_bytes(volume),
                         (volume->next - z) * slice_pixels(volume));
            continue;
        }
        const int64_t layer_start = z - z % layer;
        const int64_t window_start = layer > most ? z : layer_start;
        const int64_t window_end = VXKI_MIN(
            VXKI_MIN(layer_start + depth_to_decode(volume, z), array_depth(volume)), z + most);
        if (end < window_end) {
            VXKI_TRY(fill_window(volume, reader, window_start, window_end));
            volume->next = z;
            continue;
        }
        const bool takes_all = end == array_depth(volume) || layer > most;
        volume->next = takes_all ? end : VXKI_MAX(end - end % layer, window_end);
        VXKI_TRY(read_slices(volume, reader, z, volume->next, reader->desc.type, to));
    }
done:
    return st;
}

/* Finds the array's index of slice `first`, and how many of `count` slices follow it there. */
static int64_t consecutive(const vxki_volume *volume, int64_t first, int64_t count, int64_t *index)
{
    *index = volume->slices ? volume->slices[first] : first;
    int64_t run = volume->slices ? 1 : count;
    while (run < count && volume->slices[first + run] == *index + run)
        run++;
    return run;
}

vxk_status vxki_volume_read(vxki_volume *volume, vxk_reader *reader, int64_t first, int64_t count,
                            void *pixels)
{
    vxk_status st = VXK_OK;
    const size_t bytes = (size_t)slice_pixels(volume) * vxk_type_size((vxk_type)reader->desc.type);
    for (int64_t at = 0, run, index; at < count && st == VXK_OK; at += run) {
        run = consecutive(volume, first + at, count - at, &index);
        st = read_consecutive(volume, reader, index, index + run,
                              (char *)pixels + (size_t)at * bytes);
    }
    return st;
}

vxk_status vxki_volume_read_box(const vxki_volume *volume, vxk_reader *reader,
                                const int64_t start[3], const int64_t size[3], vxk_type type,
                                void *pixels)
{
    vxk_status st = VXK_OK;
    int64_t run_start[3] = {start[0], start[1]}, run_size[3] = {size[0], size[1]};
    const size_t bytes = (size_t)(size[0] * size[1]) * vxk_type_size(type);
    for (int64_t at = 0; at < size[2] && st == VXK_OK; at += run_size[2]) {
        run_size[2] = consecutive(volume, start[2] + at, size[2] - at, &run_start[2]);
        st = read_run(volume, reader, run_start, run_size, type,
                      (char *)pixels + (size_t)at * bytes);
    }
    return st;
}

vxk_status vxki_volume_read_band(const vxki_volume *volume, vxk_reader *reader,
                                 const vxk_band *band, void *pixels)
{
    return vxki_volume_read_box(volume, reader, (int64_t[]){0, band->first_row, band->first},
                                (int64_t[]){volume->size[VXKI_ROLE_X], band->rows, band->count},
                                (vxk_type)band->type, pixels);
}

/* Decodes TIFF pages into slices. */
#include "io/parallel.h"
#include "ome.h"

#ifdef VXKI_HAVE_TIFF
/* Widens `count` samples of 1 to 15 bits to bytes or to 16-bit words. */
static void unpack(void *samples, const uint8_t *packed, unsigned bits, size_t count)
{
    uint32_t window = 0;
    unsigned held = 0;
    for (size_t i = 0; i < count; i++) {
        for (; held < bits; held += 8)
            window = window << 8 | *packed++;
        held -= bits;
        const uint32_t value = window >> held & ((1U << bits) - 1);
        if (bits < 8)
            ((uint8_t *)samples)[i] = (uint8_t)value;
        else
            ((uint16_t *)samples)[i] = (uint16_t)value;
    }
}

/* A strip or a tile, and the room to decode it in. */
typedef struct segment {
    uint32_t width, height;
    uint16_t sample;    /* The one wanted. */
    size_t interleaved; /* Samples per pixel within the segment. */
    size_t row_bytes;
    uint8_t *bytes; /* NULL if strips can go straight to the caller's array. */
    uint16_t *unpacked;
    const uint16_t *colour_map; /* The wanted colour's, or NULL. */
    uint16_t *looked_up;
} segment;

/* Replaces a row of indices with the palette's values, in bytes or in words. */
static void look_up(const vxk_reader *reader, const segment *part, const void *indices,
                    size_t count)
{
    const vxki_tiff_state *s = reader->state;
    for (size_t i = 0; i < count; i++) {
        const size_t index =
            s->shape.bits > 8 ? ((const uint16_t *)indices)[i] : ((const uint8_t *)indices)[i];
        const uint16_t value = (uint16_t)(part->colour_map[index] >> s->palette.shift);
        if (reader->encoding.type == VXK_U8)
            ((uint8_t *)part->looked_up)[i] = (uint8_t)value;
        else
            part->looked_up[i] = value;
    }
}

static vxk_status read_segment(vxk_reader *reader, const segment *part, uint32_t x, uint32_t y,
                               char *slice)
{
    vxki_tiff_state *s = reader->state;
    TIFF *tiff = s->file.tiff;
    const uint16_t plane = part->interleaved > 1 ? 0 : part->sample;
    const size_t rows = VXKI_MIN(part->height, s->shape.height - y);
    const size_t columns = VXKI_MIN(part->width, s->shape.width - x);
    const tmsize_t bytes = (tmsize_t)(rows * part->row_bytes);
    void *to = part->bytes ? (void *)part->bytes : slice + y * part->row_bytes;
    const tmsize_t got =
        TIFFIsTiled(tiff)
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), to, bytes)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), to, bytes);
    if (got != bytes)
        return vxki_tiff_fail_damaged(s);
    for (size_t row = 0; row < rows && part->bytes; row++) {
        void *samples = part->bytes + row * part->row_bytes;
        if (part->unpacked) {
            unpack(part->unpacked, samples, s->shape.bits, columns * part->interleaved);
            samples = part->unpacked;
        }
        vxki_keep_channel(samples, (s->shape.bits + 7U) / 8, part->sample, part->interleaved,
                          columns);
        if (part->colour_map) {
            look_up(reader, part, samples, columns);
            samples = part->looked_up;
        }
        vxki_deliver(reader, slice, (int64_t)((y + row) * s->shape.width + x), samples,
                     (int64_t)columns);
    }
    return VXK_OK;
}

/* Where the plane starts that comes `later` than the present page's. */
static int64_t bare_offset(vxk_reader *reader, const vxki_tiff_state *s, int64_t later)
{
    /* Capped, so that a damaged offset cannot overflow the sum below. */
    const int64_t first =
        (int64_t)VXKI_MIN(TIFFGetStrileOffset(s->file.tiff, 0), (uint64_t)1 << 62);
    reader->raw.planar = true;
    reader->raw.swapped = TIFFIsByteSwapped(s->file.tiff);
    return first + later * s->shape.width * s->shape.height * (s->shape.bits / 8);
}

/* Reads the array of the present page, or the `later`th one after it. */
static vxk_status read_bare_plane(vxk_reader *reader, const vxki_tiff_state *s, int64_t later,
                                  char *slice)
{
    const int64_t voxels = (int64_t)s->shape.width * s->shape.height;
    return vxki_raw_read_run(reader, bare_offset(reader, s, later), voxels, slice);
}

/* One of `count` equal shares of a page's rows of strips or tiles. */
typedef struct band {
    int64_t index, count;
} band;

static vxk_status read_page(vxk_reader *reader, vxki_tiff_state *s, int64_t page, int64_t channel,
                            band rows, char *slice)
{
    vxk_status st;
    const vxki_page_shape *shape = &s->shape;
    segment part = {.sample = s->palette.channels ? 0 : (uint16_t)channel,
                    .interleaved = shape->planar == PLANARCONFIG_CONTIG ? shape->samples : 1};

    VXKI_TRY(vxki_tiff_turn_to(
        reader, s, s->planes ? s->planes[page] : (vxki_tiff_plane){0, s->directories[page]}));
    TIFF *tiff = s->file.tiff;
    VXKI_REQUIRE(vxki_tiff_has_first_shape(s), VXK_ERR_FORMAT,
                 "page %" PRId64 " differs from the first in size or type", page + 1);
    if (vxki_tiff_is_bare(s)) {
        st = rows.index ? VXK_OK : read_bare_plane(reader, s, 0, slice);
        goto done;
    }
    const bool tiled = TIFFIsTiled(tiff);
    part.width = tiled ? vxki_tiff_long(tiff, TIFFTAG_TILEWIDTH, 0) : shape->width;
    part.height =
        vxki_tiff_long(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, shape->height);
    part.height = VXKI_MIN(part.height, shape->height);
    /* A tile may overhang a small page, but a damaged width must not decide an allocation. */
    const uint32_t widest_tile = VXKI_MAX(2 * shape->width, 1U << 14);
    VXKI_REQUIRE(part.width && part.height && part.width <= widest_tile, VXK_ERR_FORMAT,
                 "its tiles are %u x %u", part.width, part.height);
    part.row_bytes = (part.width * part.interleaved * shape->bits + 7) / 8;
    if (vxki_tiff_is_packed(shape))
        VXKI_NEW(part.unpacked, part.width * part.interleaved);
    if (s->palette.channels) {
        uint16_t *maps[3];
        VXKI_REQUIRE(TIFFGetField(tiff, TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]),
                     VXK_ERR_FORMAT, "page %" PRId64 " has no palette", page + 1);
        part.colour_map = maps[channel];
        VXKI_NEW(part.looked_up, part.width);
    }
    const bool converted =
        reader->encoding.type != reader->desc.type || reader->encoding.slope != 0;
    if (tiled || part.unpacked || part.colour_map || part.interleaved > 1 || converted)
        VXKI_NEW(part.bytes, part.height * part.row_bytes);
    const int64_t down = vxki_ceil_div(shape->height, part.height);
    for (int64_t i = down * rows.index / rows.count; i < down * (rows.index + 1) / rows.count; i++)
        for (uint32_t x = 0; x < shape->width; x += part.width)
            VXKI_TRY(read_segment(reader, &part, x, (uint32_t)i * part.height, slice));
done:
    if (st != VXK_OK && s->open_file)
        vxk_set_error("%s, of its set: %s", vxki_base_name(s->paths[s->open_file]),
                      vxk_last_error());
    free(part.bytes);
    free(part.unpacked);
    free(part.looked_up);
    return st;
}

/* Reads one of a page's channels. */
static vxk_status read_plane(vxk_reader *reader, int64_t page, int64_t channel, band rows,
                             char *plane)
{
    vxki_tiff_state *s = reader->state;
    return s->one_directory ? read_bare_plane(reader, s, page, plane)
                            : read_page(reader, s, page, channel, rows, plane);
}

vxk_status vxki_tiff_locate_slice(vxk_reader *reader, int64_t z, int64_t *offset)
{
    vxki_tiff_state *s = reader->state;
    const int64_t position[3] = {
        [VXKI_CHANNEL] = reader->opts.channel, [VXKI_SLICE] = z, [VXKI_FRAME] = reader->opts.frame};
    *offset = -1;
    if (s->array.pages || s->path_count > 1 || vxki_tiff_page_channels(s) > 1)
        return VXK_OK;
    const int64_t page = vxki_stack_page(&s->stack, position);
    if (s->one_directory) {
        *offset = bare_offset(reader, s, page);
        return VXK_OK;
    }
    const vxki_tiff_plane plane =
        s->planes ? s->planes[page] : (vxki_tiff_plane){0, s->directories[page]};
    /* Whatever is wrong with a page, reading it will say. */
    if (!plane.directory)
        return VXK_OK;
    const vxk_status st = vxki_tiff_turn_to(reader, s, plane);
    if (st == VXK_OK && vxki_tiff_has_first_shape(s) && vxki_tiff_is_bare(s))
        *offset = bare_offset(reader, s, 0);
    return st;
}

typedef struct slab {
    vxk_reader *readers[VXKI_MOST_WORKERS]; /* The caller's, and then the lanes'. */
    int64_t first, count;
    int64_t bands; /* In a page: more than 1 if there are fewer pages than workers. */
    char *pixels;
} slab;

static vxk_status read_band_of_stack(void *user, int64_t index, int worker)
{
    const slab *job = user;
    vxk_reader *reader = job->readers[worker];
    const vxki_tiff_state *s = reader->state;
    const int64_t page_channels = vxki_tiff_page_channels(s), z = index / job->bands;
    const size_t slice_bytes =
        (size_t)s->shape.width * s->shape.height * vxk_type_size((vxk_type)reader->desc.type);
    const int64_t position[3] = {[VXKI_CHANNEL] = reader->opts.channel / page_channels,
                                 [VXKI_SLICE] = job->first + z,
                                 [VXKI_FRAME] = reader->opts.frame};
    const int64_t page = vxki_stack_page(&s->stack, position);
    if (s->planes && !s->planes[page].directory)
        return vxki_ome_check_volume(s, position[VXKI_FRAME], position[VXKI_CHANNEL]);
    return read_plane(reader, page, reader->opts.channel % page_channels,
                      (band){index % job->bands, job->bands},
                      job->pixels + (size_t)z * slice_bytes);
}

/* The part of an array that a read asks for, in each role. */
typedef struct selection {
    int64_t first[VXKI_ROLES], count[VXKI_ROLES];
} selection;

/* Whether a box, from `position` to `extent` past it, has anything selected. */
static bool meets(const selection *wanted, const int64_t position[VXKI_ROLES],
                  const int64_t extent[VXKI_ROLES])
{
    for (int role = 0; role < VXKI_ROLES; role++)
        if (position[role] + extent[role] < wanted->first[role] ||
            position[role] >= wanted->first[role] + wanted->count[role])
            return false;
    return true;
}

static void locate_plane(const vxki_array *array, int64_t page, int64_t sample,
                         int64_t position[VXKI_ROLES])
{
    memset(position, 0, VXKI_ROLES * sizeof *position);
    position[array->samples.role] = sample * array->samples.step;
    for (int a = 0; a < array->page_rank; a++) {
        const vxki_array_axis *axis = &array->page_axes[a];
        position[axis->role] += page % axis->length * axis->step;
        page /= axis->length;
    }
}

static size_t slab_index(const selection *wanted, const int64_t position[VXKI_ROLES])
{
    const int64_t z = position[VXKI_ROLE_Z] - wanted->first[VXKI_ROLE_Z];
    return (size_t)((z * wanted->count[VXKI_ROLE_Y] + position[VXKI_ROLE_Y]) *
                        wanted->count[VXKI_ROLE_X] +
                    position[VXKI_ROLE_X]);
}

/* Copies the selected pixels of a plane whose rows and columns are not a slice's. */
static void scatter_plane(const vxki_array *array, const selection *wanted,
                          const int64_t corner[VXKI_ROLES], const char *plane, size_t pixel_size,
                          char *pixels)
{
    static const int64_t ONE_PIXEL[VXKI_ROLES] = {0};
    for (int64_t row = 0; row < array->rows.length; row++)
        for (int64_t column = 0; column < array->columns.length; column++, plane += pixel_size) {
            int64_t position[VXKI_ROLES];
            memcpy(position, corner, sizeof position);
            position[array->rows.role] += row * array->rows.step;
            position[array->columns.role] += column * array->columns.step;
            if (meets(wanted, position, ONE_PIXEL))
                memcpy(pixels + slab_index(wanted, position) * pixel_size, plane, pixel_size);
        }
}

static vxk_status read_page_of_array(void *user, int64_t page, int worker)
{
    vxk_status st = VXK_OK;
    const slab *job = user;
    vxk_reader *reader = job->readers[worker];
    const vxki_tiff_state *s = reader->state;
    const vxki_array *array = &s->array;
    const int64_t *size = reader->desc.size, colours = VXKI_MAX(s->palette.channels, 1);
    const selection wanted = {
        {0, 0, job->first, reader->opts.channel / colours, reader->opts.frame},
        {size[0], size[1], job->count, 1, 1}};
    const size_t pixel_size = vxk_type_size((vxk_type)reader->desc.type);
    const bool planes_are_slices = array->columns.role == VXKI_ROLE_X &&
                                   array->columns.length == size[0] &&
                                   array->rows.role == VXKI_ROLE_Y && array->rows.length == size[1];
    int64_t extent[VXKI_ROLES] = {0}, corner[VXKI_ROLES];
    char *plane = NULL;

    extent[array->rows.role] += (array->rows.length - 1) * array->rows.step;
    extent[array->columns.role] += (array->columns.length - 1) * array->columns.step;
    for (int64_t sample = 0; sample < array->samples.length; sample++) {
        locate_plane(array, page, sample, corner);
        if (!meets(&wanted, corner, extent))
            continue;
        if (!planes_are_slices && !plane)
            VXKI_NEW(plane, (size_t)(array->rows.length * array->columns.length) * pixel_size);
        const int64_t channel = s->palette.channels ? reader->opts.channel % colours : sample;
        char *to = plane ? plane : job->pixels + slab_index(&wanted, corner) * pixel_size;
        VXKI_TRY(read_plane(reader, page, channel, (band){0, 1}, to));
        if (plane)
            scatter_plane(array, &wanted, corner, plane, pixel_size, job->pixels);
    }
done:
    free(plane);
    return st;
}

static int count_workers(const vxk_reader *reader, int64_t count)
{
    const vxki_tiff_state *s = reader->state;
    /* Less than this is done before a thread has started and opened the file. */
    const int64_t least_bytes = reader->info.compressed ? 128 << 10 : 2 << 20;
    const int64_t slice_bytes = reader->desc.size[0] * reader->desc.size[1] *
                                (int64_t)vxk_type_size((vxk_type)reader->desc.type);
    const int64_t page_bytes =
        (int64_t)s->shape.width * s->shape.height * s->shape.samples * s->shape.bits / 8;
    return vxki_worker_count(count * slice_bytes / least_bytes,
                             reader->info.compressed ? (size_t)page_bytes : 0);
}

/* Brings a lane up to date with the reader. It keeps its own files. */
static vxk_status prepare_lane(const vxk_reader *reader, vxki_tiff_lane *lane)
{
    const vxki_tiff_lane own = *lane;
    lane->reader = *reader;
    lane->reader.state = &lane->state;
    lane->reader.raw.input = own.reader.raw.input;
    lane->reader.changed = 0;
    lane->state = *(const vxki_tiff_state *)reader->state;
    lane->state.file = own.state.file;
    lane->state.open_file = own.state.open_file;
    if (!lane->state.one_directory || lane->state.file.tiff)
        return VXK_OK;
    return vxki_tiff_turn_to(&lane->reader, &lane->state,
                             (vxki_tiff_plane){0, lane->state.directories[0]});
}

vxk_status vxki_tiff_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st;
    vxki_tiff_state *s = reader->state;
    const int workers = count_workers(reader, count);
    slab job = {.readers = {reader}, .first = first, .count = count, .pixels = pixels};

    job.bands = reader->info.compressed ? vxki_ceil_div(workers, count) : 1;
    if (workers > 1 && !s->lanes)
        VXKI_NEW(s->lanes, VXKI_MOST_WORKERS);
    for (int w = 1; w < workers; w++) {
        VXKI_TRY(prepare_lane(reader, &s->lanes[w]));
        job.readers[w] = &s->lanes[w].reader;
    }
    st = s->array.pages ? vxki_parallel_for(s->array.pages, workers, read_page_of_array, &job)
                        : vxki_parallel_for(count * job.bands, workers, read_band_of_stack, &job);
    for (int w = 1; w < workers; w++)
        reader->changed += job.readers[w]->changed;
done:
    return st;
}
#endif

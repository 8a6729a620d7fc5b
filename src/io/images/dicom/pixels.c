/* Turns stored frames into slices: their bits, padding and scaling. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "dicom_parts.h"

static const double AIR = -1024; /* In Hounsfield units, where scanners clip. */

typedef struct range {
    double least, most;
} range;

static range stored_range(const vxki_dicom_pixels *p)
{
    const double values = ldexp(1, p->bits_stored);
    return p->is_signed ? (range){-values / 2, values / 2 - 1} : (range){0, values - 1};
}

static bool is_scaled(const vxki_dicom_plane *plane)
{
    return plane->slope != 1 || plane->intercept != 0;
}

static vxk_type stored_type(const vxki_dicom_pixels *p)
{
    if (p->is_float)
        return p->bits_allocated == 32 ? VXK_F32 : VXK_F64;
    if (p->bits_allocated == 8)
        return p->is_signed ? VXK_I8 : VXK_U8;
    if (p->bits_allocated == 16)
        return p->is_signed ? VXK_I16 : VXK_U16;
    return p->is_signed ? VXK_I32 : VXK_U32;
}

/* Whether every value that the slice could hold is a whole number that fits 16 signed bits. */
static bool fits_i16(const vxki_dicom_slice *slice)
{
    const vxki_dicom_pixels *p = &slice->file->header.pixels;
    const vxki_dicom_plane *plane = slice->plane;
    const range stored = stored_range(p);
    return !p->is_float && plane->slope == 1 && plane->intercept == rint(plane->intercept) &&
           stored.least + plane->intercept >= INT16_MIN &&
           stored.most + plane->intercept <= INT16_MAX;
}

vxk_type vxki_dicom_type(const vxki_dicom_state *s)
{
    const vxk_type first = stored_type(&s->slices->file->header.pixels);
    bool as_stored = !s->interpolates, as_i16 = !s->interpolates;
    for (const vxki_dicom_slice *slice = s->slices; slice < s->slices + s->slice_count; slice++) {
        as_stored = as_stored && !is_scaled(slice->plane) &&
                    stored_type(&slice->file->header.pixels) == first;
        as_i16 = as_i16 && fits_i16(slice);
    }
    if (as_stored || first == VXK_F64)
        return first;
    return as_i16 ? VXK_I16 : VXK_F32;
}

/* How the samples of one slice become values. */
typedef struct decoding {
    const vxki_dicom_pixels *pixels;
    const vxki_dicom_plane *plane;
    uint32_t mask, sign_bit;
    range padding; /* Empty without any. */
    double filler;
} decoding;

static decoding decoding_of(const vxk_reader *reader, const vxki_dicom_slice *slice)
{
    const vxki_dicom_header *header = &slice->file->header;
    const vxki_dicom_pixels *p = &header->pixels;
    decoding d = {.pixels = p, .plane = slice->plane, .padding = {1, 0}};
    if (p->is_float)
        return d;
    d.mask = UINT32_MAX >> (32 - p->bits_stored);
    d.sign_bit = p->is_signed ? 1U << (p->bits_stored - 1) : 0;
    if (header->has_padding && !reader->opts.keep_padding) {
        d.padding = (range){header->padding[0], header->padding[1]};
        /* A CT that cannot be negative is not in Hounsfield units. */
        const double least = stored_range(p).least * d.plane->slope + d.plane->intercept;
        d.filler = header->is_ct ? fmin(fmax(AIR, rint(least)), 0) : 0;
    }
    return d;
}

static vxk_status read_plain_frame(const vxki_dicom_file *file, int32_t frame, char *samples)
{
    vxk_status st = VXK_OK;
    const vxki_dicom_pixels *p = &file->header.pixels;
    const int64_t bytes = vxki_dicom_frame_bytes(p);
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return vxki_fail(VXK_ERR_IO, "%s", strerror(errno));
    for (int64_t at = 0; at < bytes;) {
        const ssize_t got =
            pread(fd, samples + at, (size_t)(bytes - at), p->offset + frame * bytes + at);
        VXKI_REQUIRE(got >= 0, VXK_ERR_IO, "%s", strerror(errno));
        VXKI_REQUIRE(got > 0, VXK_ERR_FORMAT, "the file is truncated: it ends within its pixels");
        at += got;
    }
    const size_t size = p->bits_allocated / 8U;
    if ((p->storage == VXKI_DICOM_BIG_ENDIAN) != VXKI_BIG_ENDIAN)
        vxki_swap_bytes(samples, size, (size_t)bytes / size);
done:
    close(fd);
    return st;
}

static vxk_status read_frame(const vxki_dicom_state *s, vxki_dicom_worker *w,
                             const vxki_dicom_slice *slice, void *samples)
{
    const vxki_dicom_file *file = slice->file;
    const vxki_dicom_pixels *p = &file->header.pixels;
    const int32_t frame = slice->plane->frame;
    return vxki_dicom_blame(s, file,
                            p->storage <= VXKI_DICOM_BIG_ENDIAN
                                ? read_plain_frame(file, frame, samples)
                                : vxki_dicom_decode(&w->module, file->path, p, frame, samples));
}

/* Puts the slice's frame in the worker's buffer, unless it is there. */
static vxk_status hold_frame(const vxki_dicom_state *s, vxki_dicom_worker *w,
                             const vxki_dicom_slice *slice)
{
    if (w->frame_file == slice->file && w->frame_number == slice->plane->frame)
        return VXK_OK;
    w->frame_file = NULL;
    void *room = realloc(w->frame, (size_t)vxki_dicom_frame_bytes(&slice->file->header.pixels));
    if (!room)
        return vxki_fail(VXK_ERR_MEMORY, "out of host memory");
    w->frame = room;
    const vxk_status st = read_frame(s, w, slice, w->frame);
    if (st == VXK_OK) {
        w->frame_file = slice->file;
        w->frame_number = slice->plane->frame;
    }
    return st;
}

#define LOAD_INTEGERS(type)                                                                        \
    for (size_t i = 0; i < count; i++) {                                                           \
        const uint32_t bits = (uint32_t)((const type *)frame)[at + i * stride] >> low_bit & mask;  \
        values[i] = (double)((int64_t)(bits ^ sign_bit) - sign_bit);                               \
    }

/* The stored values of one colour of one row of a slice. */
static void load_row(const decoding *d, const void *frame, size_t y, size_t colour, size_t count,
                     double *values)
{
    const vxki_dicom_pixels *p = d->pixels;
    const size_t pixel = (d->plane->top + y) * p->columns + d->plane->left;
    const size_t stride = p->planar ? 1 : p->samples;
    const size_t at = pixel * stride + colour * (p->planar ? (size_t)p->columns * p->rows : 1);
    const uint32_t low_bit = p->low_bit, mask = d->mask, sign_bit = d->sign_bit;
    if (p->is_float) {
        for (size_t i = 0; i < count; i++)
            values[i] = p->bits_allocated == 32 ? ((const float *)frame)[at + i * stride]
                                                : ((const double *)frame)[at + i * stride];
    } else if (p->bits_allocated == 8) {
        LOAD_INTEGERS(uint8_t)
    } else if (p->bits_allocated == 16) {
        LOAD_INTEGERS(uint16_t)
    } else {
        LOAD_INTEGERS(uint32_t)
    }
}

/* The true values of a row. `values` has room for two rows. */
static void decode_row(const decoding *d, const void *frame, size_t y, size_t colour, size_t count,
                       double *values)
{
    /* What blue's and red's differences add to the luminance, for red, green and blue. */
    static const double FROM_YBR[3][2] = {{0, 1.402}, {-0.344136, -0.714136}, {1.772, 0}};
    const bool is_ybr = d->pixels->is_ybr && d->pixels->samples == 3;
    load_row(d, frame, y, is_ybr ? 0 : colour, count, values);
    for (size_t difference = 0; difference < 2 && is_ybr; difference++) {
        load_row(d, frame, y, difference + 1, count, values + count);
        for (size_t i = 0; i < count; i++)
            values[i] += FROM_YBR[colour][difference] * (values[count + i] - 128);
    }
    for (size_t i = 0; i < count && is_ybr; i++)
        values[i] = rint(fmin(fmax(values[i], 0), UINT8_MAX));

    const double slope = d->plane->slope, intercept = d->plane->intercept, filler = d->filler;
    const range padding = d->padding;
    for (size_t i = 0; i < count; i++) {
        const bool is_padding = values[i] >= padding.least && values[i] <= padding.most;
        values[i] = is_padding ? filler : values[i] * slope + intercept;
    }
}

/* The usual CT or MR slice, which is read straight into the caller's array and mended there. */
static bool is_whole_frame_of_words(const vxk_reader *reader, const vxki_dicom_slice *slice)
{
    const vxki_dicom_header *header = &slice->file->header;
    const vxki_dicom_pixels *p = &header->pixels;
    return reader->desc.type == reader->encoding.type && p->bits_allocated == 16 &&
           vxk_type_size((vxk_type)reader->desc.type) == 2 && p->samples == 1 && !p->low_bit &&
           header->width == p->columns && header->height == p->rows;
}

/* Sums wrap, which is right because every result fits. */
static void mend_words(const decoding *d, uint16_t *words, size_t count)
{
    enum {
        RUN = 32 /* A loop of fixed length becomes vector instructions even at -O2. */
    };
    const range stored = stored_range(d->pixels);
    const double least_padding = fmax(d->padding.least, stored.least);
    const double most_padding = fmin(d->padding.most, stored.most);
    const bool has_padding = least_padding <= most_padding;
    /* With its sign bit flipped, a sample counts from the least stored value. */
    const uint16_t mask = (uint16_t)d->mask, sign_bit = (uint16_t)d->sign_bit;
    const uint16_t offset = (uint16_t)(int32_t)(stored.least + d->plane->intercept);
    const uint16_t first_padding = has_padding ? (uint16_t)(least_padding - stored.least) : 0;
    const uint16_t paddings =
        has_padding ? (uint16_t)fmin(most_padding - least_padding + 1, UINT16_MAX) : 0;
    const uint16_t filler = (uint16_t)(int32_t)d->filler;
    for (size_t at = 0; at < count; at += RUN) {
        uint16_t last_run[RUN], *run = words + at;
        const size_t length = VXKI_MIN(count - at, RUN);
        if (length < RUN)
            run = memcpy(memset(last_run, 0, sizeof last_run), run, length * sizeof *run);
        for (int i = 0; i < RUN; i++) {
            const uint16_t counted = (run[i] & mask) ^ sign_bit;
            const bool is_padding = (uint16_t)(counted - first_padding) < paddings;
            run[i] = is_padding ? filler : (uint16_t)(counted + offset);
        }
        if (length < RUN)
            memcpy(words + at, run, length * sizeof *run);
    }
}

typedef struct slab {
    const vxk_reader *reader;
    int64_t first_slice, slice_count; /* The volume's part of the series. */
    int64_t first_z;
    char *pixels;
} slab;

static vxk_status read_slice(void *user, int64_t index, int worker)
{
    vxk_status st;
    const slab *job = user;
    const vxk_reader *reader = job->reader;
    vxki_dicom_state *s = reader->state;
    vxki_dicom_worker *w = &s->workers[worker];
    const vxk_type type = (vxk_type)reader->desc.type;
    const size_t width = (size_t)reader->desc.size[0], height = (size_t)reader->desc.size[1];
    char *to = job->pixels + (size_t)index * width * height * vxk_type_size(type);
    void *next_frame = NULL;
    vxki_blend blend;

    VXKI_REQUIRE(vxki_find_blend(&s->steps, s->places + job->first_slice, job->slice_count,
                                 job->first_z + index, &blend),
                 VXK_ERR_FORMAT, "slice %" PRId64 " is missing", job->first_z + index);
    const vxki_dicom_slice *slice = &s->slices[job->first_slice + blend.index];
    const vxki_dicom_slice *next = blend.weight > 0 ? slice + 1 : slice;
    const decoding d = decoding_of(reader, slice), next_d = decoding_of(reader, next);
    if (next == slice && is_whole_frame_of_words(reader, slice)) {
        VXKI_TRY(read_frame(s, w, slice, to));
        mend_words(&d, (uint16_t *)to, width * height);
        return VXK_OK;
    }

    VXKI_TRY(hold_frame(s, w, slice));
    if (next != slice) {
        next_frame = malloc((size_t)vxki_dicom_frame_bytes(next_d.pixels));
        VXKI_REQUIRE(next_frame, VXK_ERR_MEMORY, "out of host memory");
        VXKI_TRY(read_frame(s, w, next, next_frame));
    }
    if (!w->rows)
        VXKI_NEW(w->rows, 3 * width);
    const size_t colour = (size_t)reader->opts.channel % d.pixels->samples;
    for (size_t y = 0; y < height; y++, to += width * vxk_type_size(type)) {
        decode_row(&d, w->frame, y, colour, width, w->rows);
        if (next_frame) {
            decode_row(&next_d, next_frame, y, colour, width, w->rows + width);
            vxki_blend_values(w->rows, w->rows + width, blend.weight, width);
        }
        w->changed +=
            vxki_convert_samples(to, type, w->rows, &(vxki_encoding){.type = VXK_F64}, width);
    }
done:
    free(next_frame);
    return st;
}

static int count_workers(const vxki_dicom_slice *example, int64_t slices)
{
    /* Less than this is done before a thread, or a module of its own, has started. */
    const int64_t least_bytes = 1 << 20;
    const vxki_dicom_header *header = &example->file->header;
    const int64_t bytes = vxki_dicom_frame_bytes(&header->pixels);
    const bool is_mosaic = header->width < header->pixels.columns;
    /* Each would decode the same frame, or inflate the same file. */
    if (is_mosaic || (header->pixels.storage == VXKI_DICOM_DEFLATED && header->planes > 1))
        return 1;
    const size_t copies = 8; /* Ours, and those of GDCM's codecs. */
    return vxki_worker_count(VXKI_MIN(slices, slices * bytes / least_bytes),
                             copies * (size_t)bytes);
}

vxk_status vxki_dicom_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    vxk_status st;
    vxki_dicom_state *s = reader->state;
    slab job = {.reader = reader, .first_z = first, .pixels = pixels};
    VXKI_TRY(vxki_dicom_find_volume(reader, reader->opts.frame, reader->opts.channel,
                                    &job.first_slice, &job.slice_count));
    st = vxki_parallel_for(count, count_workers(&s->slices[job.first_slice], count), read_slice,
                           &job);
    for (int w = 0; w < VXKI_MOST_WORKERS; w++) {
        reader->changed += s->workers[w].changed;
        s->workers[w].changed = 0;
    }
done:
    return st;
}

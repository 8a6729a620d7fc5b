/* The header is three lists: dimensions, attributes and variables. Numbers are big-endian words. */
#include "netcdf_length.h"

#include "io/file.h"

enum {
    MOST_DIMENSIONS = 1024
};

/* After a failure every word is 0, so all loops end. */
typedef struct walk {
    vxki_file *input;
    vxk_status status;
    uint32_t lengths[MOST_DIMENSIONS]; /* 0 for the dimension that records run along. */
    uint32_t dimensions;
} walk;

static uint32_t next_word(walk *w)
{
    uint8_t b[4];
    if (w->status != VXK_OK || (w->status = vxki_file_read(w->input, b, sizeof b)) != VXK_OK)
        return 0;
    return (uint32_t)b[0] << 24 | (uint32_t)b[1] << 16 | (uint32_t)b[2] << 8 | b[3];
}

static uint32_t next_below(walk *w, uint32_t limit)
{
    const uint32_t word = next_word(w);
    if (word >= limit && w->status == VXK_OK)
        w->status = vxki_fail(VXK_ERR_FORMAT, "its netCDF header is damaged");
    return word < limit ? word : 0;
}

static int64_t next_type_size(walk *w)
{
    static const int SIZES[] = {0, 1, 1, 2, 4, 4, 8};
    return SIZES[next_below(w, VXKI_COUNT(SIZES))];
}

/* Passes a count, and that many values padded to whole words. */
static void skip_values(walk *w, int64_t size)
{
    const int64_t bytes = (next_word(w) * size + 3) / 4 * 4, at = vxki_file_tell(w->input);
    if (w->status == VXK_OK)
        w->status = vxki_file_require(w->input, at, bytes);
    if (w->status == VXK_OK)
        w->status = vxki_file_seek(w->input, at + bytes);
}

static uint32_t next_list_length(walk *w, uint32_t limit)
{
    next_word(w); /* The kind of list. */
    return next_below(w, limit);
}

static void skip_attributes(walk *w)
{
    for (uint32_t left = next_list_length(w, UINT32_MAX); left && w->status == VXK_OK; left--) {
        skip_values(w, 1);
        skip_values(w, next_type_size(w));
    }
}

/* The offset at which the values of all variables have ended. */
static double walk_variables(walk *w, double records, bool wide_offsets)
{
    double fixed_end = 0, first_record_end = 0, record_bytes = 0;
    for (uint32_t left = next_list_length(w, UINT32_MAX); left && w->status == VXK_OK; left--) {
        double bytes = 1;
        bool in_records = false;
        skip_values(w, 1);
        for (uint32_t rank = next_below(w, MOST_DIMENSIONS); rank; rank--) {
            const uint32_t length = w->lengths[next_below(w, w->dimensions)];
            in_records = in_records || !length;
            bytes = VXKI_MIN(bytes * VXKI_MAX(length, 1), 0x1p64);
        }
        skip_attributes(w);
        bytes *= (double)next_type_size(w);
        next_word(w); /* The same size, if it fits in a word. */
        const double high = wide_offsets ? 0x1p32 * next_word(w) : 0;
        const double end = high + next_word(w) + bytes;
        double *furthest = in_records ? &first_record_end : &fixed_end;
        *furthest = VXKI_MAX(*furthest, end);
        record_bytes += in_records ? bytes : 0;
    }
    return VXKI_MAX(fixed_end, first_record_end + (records - 1) * record_bytes);
}

vxk_status vxki_check_netcdf_length(const char *path)
{
    vxk_status st;
    walk w = {0};

    VXKI_TRY(vxki_file_open(path, &w.input));
    const uint32_t version = next_word(&w) & 0xff, records = next_word(&w);
    VXKI_TRY(w.status);
    VXKI_REQUIRE(version == 1 || version == 2, VXK_ERR_FORMAT,
                 "it is netCDF of version %u, and MINC uses 1 or 2", version);
    w.dimensions = next_list_length(&w, MOST_DIMENSIONS);
    for (uint32_t d = 0; d < w.dimensions; d++) {
        skip_values(&w, 1);
        w.lengths[d] = next_word(&w);
    }
    skip_attributes(&w);
    const double needed = walk_variables(&w, records, version == 2);
    const double length = (double)vxki_file_capacity(w.input);
    VXKI_TRY(w.status);
    VXKI_REQUIRE(needed <= length, VXK_ERR_FORMAT,
                 "the file is truncated: it needs %.0f bytes, and has %.0f", needed, length);
done:
    vxki_file_close(w.input);
    return st;
}

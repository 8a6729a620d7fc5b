/* Conversion of stored samples: byte order, channels, scaling and type. */
#include "samples.h"

#include <math.h>

/* Values pass through a run of doubles that stays in the first cache. */
enum {
    RUN_LENGTH = 1024
};

int vxki_type_of_code(const vxki_type_code *table, int code)
{
    while (table->type && table->code != code)
        table++;
    return table->type;
}

int vxki_code_of_type(const vxki_type_code *table, int type)
{
    while (table->type && table->type != type)
        table++;
    return table->code;
}

size_t vxki_sample_size(int type)
{
    if (type == VXKI_U64 || type == VXKI_I64)
        return 8;
    return type == VXKI_F16 ? 2 : vxk_type_size((vxk_type)type);
}

vxk_type vxki_natural_type(const vxki_encoding *encoding)
{
    if (vxki_sample_size(encoding->type) == 8)
        return VXK_F64;
    if (encoding->slope != 0 || encoding->type == VXKI_F16)
        return VXK_F32;
    return (vxk_type)encoding->type;
}

#define SWAP_ALL(bits)                                                                             \
    for (size_t i = 0; i < count; i++) {                                                           \
        uint##bits##_t word;                                                                       \
        memcpy(&word, (char *)samples + i * sizeof word, sizeof word);                             \
        word = __builtin_bswap##bits(word);                                                        \
        memcpy((char *)samples + i * sizeof word, &word, sizeof word);                             \
    }

void vxki_swap_bytes(void *samples, size_t size, size_t count)
{
    if (size == 2) {
        SWAP_ALL(16)
    } else if (size == 4) {
        SWAP_ALL(32)
    } else if (size == 8) {
        SWAP_ALL(64)
    }
}

void vxki_keep_channel(void *samples, size_t size, size_t channel, size_t channels, size_t count)
{
    char *bytes = samples;
    for (size_t i = 0; i < count && channels > 1; i++)
        for (size_t b = 0; b < size; b++)
            bytes[i * size + b] = bytes[(i * channels + channel) * size + b];
}

void vxki_copy_strided(void *dst, size_t dst_stride, const void *src, size_t src_stride,
                       size_t size, size_t count)
{
    char *to = dst;
    const char *from = src;
    for (size_t i = 0; i < count; i++, to += dst_stride * size, from += src_stride * size)
        if (size == 4) /* Constant sizes compile to one move. */
            memcpy(to, from, 4);
        else if (size == 2)
            memcpy(to, from, 2);
        else
            memcpy(to, from, size);
}

/* IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction. */
static double half_value(uint16_t half)
{
    enum {
        NOT_FINITE = 31,
        LEADING_ONE = 1 << 10
    };
    const double last_place = 0x1p-25; /* 2^-(bias of 15 + 10 bits) */
    const int exponent = half >> 10 & NOT_FINITE, fraction = half & (LEADING_ONE - 1);
    const double sign = half >> 15 ? -1 : 1;
    if (exponent == NOT_FINITE)
        return fraction ? NAN : sign * INFINITY;
    /* Subnormals have no leading one, and the scale of exponent 1. */
    const int significand = exponent ? LEADING_ONE + fraction : 2 * fraction;
    return sign * last_place * significand * (1 << exponent);
}

#define LOAD(name, c_type, convert)                                                                \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            values[i] = convert(((const c_type *)src)[i]);                                         \
        break

static void load(double *values, const void *src, int type, size_t count)
{
    switch (type) {
        LOAD(VXK_U8, uint8_t, (double));
        LOAD(VXK_I8, int8_t, (double));
        LOAD(VXK_U16, uint16_t, (double));
        LOAD(VXK_I16, int16_t, (double));
        LOAD(VXK_U32, uint32_t, (double));
        LOAD(VXK_I32, int32_t, (double));
        LOAD(VXKI_U64, uint64_t, (double));
        LOAD(VXKI_I64, int64_t, (double));
        LOAD(VXKI_F16, uint16_t, half_value);
        LOAD(VXK_F32, float, (double));
    default:
        memcpy(values, src, count * sizeof *values);
    }
}

static double nearest_within(double value, double least, double most)
{
    return isnan(value) ? 0 : rint(VXKI_MIN(VXKI_MAX(value, least), most));
}

#define STORE(name, c_type, least, most)                                                           \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            const double nearest = nearest_within(values[i], least, most);                         \
            changed += nearest != values[i];                                                       \
            ((c_type *)dst)[i] = (c_type)nearest;                                                  \
        }                                                                                          \
        break

/* Returns how many values were rounded or clamped to fit an integer type. */
static size_t store(void *dst, vxk_type type, const double *values, size_t count)
{
    size_t changed = 0;
    switch (type) {
        STORE(VXK_U8, uint8_t, 0, UINT8_MAX);
        STORE(VXK_I8, int8_t, INT8_MIN, INT8_MAX);
        STORE(VXK_U16, uint16_t, 0, UINT16_MAX);
        STORE(VXK_I16, int16_t, INT16_MIN, INT16_MAX);
        STORE(VXK_U32, uint32_t, 0, UINT32_MAX);
        STORE(VXK_I32, int32_t, INT32_MIN, INT32_MAX);
    case VXK_F32:
        for (size_t i = 0; i < count; i++)
            ((float *)dst)[i] = (float)values[i];
        break;
    default:
        memcpy(dst, values, count * sizeof *values);
    }
    return changed;
}

size_t vxki_convert_samples(void *dst, vxk_type type, const void *src, const vxki_encoding *from,
                            size_t count)
{
    const size_t src_size = vxki_sample_size(from->type), dst_size = vxk_type_size(type);
    if (from->type == (int)type && from->slope == 0) {
        memcpy(dst, src, count * dst_size);
        return 0;
    }
    size_t changed = 0;
    double values[RUN_LENGTH];
    for (size_t at = 0; at < count; at += RUN_LENGTH) {
        const size_t n = VXKI_MIN(count - at, RUN_LENGTH);
        load(values, (const char *)src + at * src_size, from->type, n);
        if (from->slope != 0)
            for (size_t i = 0; i < n; i++)
                values[i] = values[i] * from->slope + from->intercept;
        changed += store((char *)dst + at * dst_size, type, values, n);
    }
    return changed;
}

static void add_run(vxki_statistics *s, const double *values, size_t count)
{
    double n = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            continue;
        if (s->count + n == 0)
            s->least = s->most = s->mean = values[i];
        s->least = VXKI_MIN(s->least, values[i]);
        s->most = VXKI_MAX(s->most, values[i]);
        /* Sums about the mean so far lose nothing to a large offset. */
        const double deviation = values[i] - s->mean;
        sum += deviation;
        squares += deviation * deviation;
        n++;
    }
    if (n == 0)
        return;
    s->count += n;
    s->mean += sum / s->count;
    s->squared_deviations += squares - sum * sum / s->count;
}

void vxki_statistics_add(vxki_statistics *statistics, const void *samples, int type, size_t count)
{
    double values[RUN_LENGTH];
    for (size_t at = 0; at < count; at += RUN_LENGTH) {
        const size_t n = VXKI_MIN(count - at, RUN_LENGTH);
        load(values, (const char *)samples + at * vxki_sample_size(type), type, n);
        add_run(statistics, values, n);
    }
}

/* Pixel values as files store them, and conversion between types. */
#ifndef VXKI_IO_SAMPLES_H
#define VXKI_IO_SAMPLES_H

#include "io/support.h"

/* A stored type is a vxk_type, or one of these. */
enum {
    VXKI_U64 = 101,
    VXKI_I64,
    VXKI_F16
};

#define VXKI_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* The true value is stored * slope + intercept. */
typedef struct vxki_encoding {
    int type;
    double slope; /* 0 for values that are not scaled. */
    double intercept;
} vxki_encoding;

/* A row of a table between a format's type codes and stored types; a zero type ends the table. */
typedef struct vxki_type_code {
    int type;
    int code;
} vxki_type_code;

/* Each gives 0 for what the table lacks. */
int vxki_type_of_code(const vxki_type_code *table, int code);
int vxki_code_of_type(const vxki_type_code *table, int type);

size_t vxki_sample_size(int type);

/* The vxk_type that holds such values best. */
vxk_type vxki_natural_type(const vxki_encoding *encoding);

void vxki_swap_bytes(void *samples, size_t size, size_t count);

/* Moves one channel of `count` interleaved pixels to the front, in place. */
void vxki_keep_channel(void *samples, size_t size, size_t channel, size_t channels, size_t count);

/* Copies `count` elements of `size` bytes. The strides count elements. */
void vxki_copy_strided(void *dst, size_t dst_stride, const void *src, size_t src_stride,
                       size_t size, size_t count);

/* Converts aligned samples in the host's byte order. Integers are rounded and clamped, and NaN
 * becomes 0. Returns how many values that changed. */
size_t vxki_convert_samples(void *dst, vxk_type type, const void *src, const vxki_encoding *from,
                            size_t count);

/* Running statistics of the finite values seen. Start from zero. */
typedef struct vxki_statistics {
    double count, least, most, mean, squared_deviations;
} vxki_statistics;

void vxki_statistics_add(vxki_statistics *statistics, const void *samples, int type, size_t count);

#endif

/* Lays out image files byte by byte, and checks how they are read. All inline, because only the
 * tests of files link the I/O library. */
#ifndef VOXKERN_TEST_LAYOUT_H
#define VOXKERN_TEST_LAYOUT_H

#include <voxkern/io.h>

#include "files.h"

typedef struct bytes {
    uint8_t data[8192];
    bool big_endian;
} bytes;

static inline void put(bytes *b, size_t offset, size_t size, int64_t value)
{
    for (size_t i = 0; i < size; i++)
        b->data[offset + (b->big_endian ? size - 1 - i : i)] = (uint8_t)((uint64_t)value >> 8 * i);
}

static inline void put_floats(bytes *b, size_t offset, size_t count, const float *values)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        put(b, offset + 4 * i, 4, bits);
    }
}

#define FLOATS(...) sizeof((float[]){__VA_ARGS__}) / sizeof(float), ((float[]){__VA_ARGS__})
#define VALUES(...) ((double[]){__VA_ARGS__})
#define MATRIX(...) ((vxk_transform){{__VA_ARGS__}})

/* Checks the pixels, and returns the map from indices to the world. */
static inline vxk_transform expect_with(const char *path, vxk_read_opts opts, const double *want)
{
    vxk_image *image = NULL;
    opts.struct_size = sizeof opts;
    assert_ok(vxk_read_image(NULL, path, &opts, &image));
    test_assert_close(image, want, 0);
    const vxk_image_desc desc = vxk_image_describe(image);
    vxk_image_release(image);
    return vxk_geometry_to_transform(&desc.geometry);
}

static inline vxk_transform expect(const char *path, const double *want)
{
    return expect_with(path, (vxk_read_opts){0}, want);
}

/* Opening takes no memory for pixels, so a refusal here comes before any allocation. */
static inline vxk_status try_open(const char *path, int64_t frame)
{
    vxk_reader *reader = NULL;
    const vxk_status st =
        vxk_reader_open(path, &(vxk_read_opts){sizeof(vxk_read_opts), .frame = frame}, &reader);
    vxk_reader_release(reader);
    return st;
}

static inline uint32_t crc32_of(const uint8_t *data, size_t count)
{
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * count; bit++)
        crc = crc >> 1 ^ ((crc ^ (uint32_t)data[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
    return ~crc;
}

/* A gzip member of one stored block. */
static inline size_t put_member(uint8_t *to, const uint8_t *data, size_t count)
{
    bytes b = {.data = {0x1f, 0x8b, 8, [10] = 1}};
    put(&b, 11, 2, (int64_t)count);
    put(&b, 13, 2, ~(int64_t)count);
    memcpy(b.data + 15, data, count);
    put(&b, 15 + count, 4, crc32_of(data, count));
    put(&b, 19 + count, 4, (int64_t)count);
    memcpy(to, b.data, count + 23);
    return count + 23;
}

static inline vxk_file_info file_info(const char *path)
{
    vxk_reader *reader = NULL;
    vxk_file_info info = {.struct_size = sizeof info};
    const vxk_read_opts opts = {sizeof opts, .frame_chosen = 1, .channel_chosen = 1};
    assert_ok(vxk_reader_open(path, &opts, &reader));
    assert_ok(vxk_reader_info(reader, &info));
    vxk_reader_release(reader);
    return info;
}

#endif

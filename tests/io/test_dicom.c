/* DICOM's threads, processes and guard. Its dialects are tested in Python, against pydicom. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <voxkern/io.h>

#include "support/files.h"

enum {
    SIDE = 128,
    AREA = SIDE * SIDE,
    SLICES = 130, /* Enough for several modules, both for headers and for pixels. */
    RUN = 128     /* The longest that RLE copies. */
};

static uint16_t stored(int z, int i)
{
    return (uint16_t)((z * 131 + i * 7) % 4096);
}

static void put(FILE *file, uint32_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        fputc((int)(value >> 8 * i & 0xff), file);
}

static void put_head(FILE *file, uint32_t tag, const char *vr, size_t length)
{
    put(file, tag >> 16, 2);
    put(file, tag, 2);
    fputs(vr, file);
    if (vr[0] == 'O')
        put(file, 0, 2);
    put(file, (uint32_t)length, vr[0] == 'O' || !vr[0] ? 4 : 2);
}

static void put_text(FILE *file, uint32_t tag, const char *vr, const char *text)
{
    put_head(file, tag, vr, (strlen(text) + 1) / 2 * 2);
    fputs(text, file);
    if (strlen(text) % 2)
        fputc(vr[0] == 'U' ? 0 : ' ', file);
}

static void put_word(FILE *file, uint32_t tag, uint32_t value)
{
    put_head(file, tag, "US", 2);
    put(file, value, 2);
}

/* The high bytes and then the low ones, each in runs that are copied as they are. */
static void put_rle(FILE *file, int z)
{
    const uint32_t header = 64, segment = AREA / RUN * (RUN + 1);
    put_head(file, 0x7fe00010, "OB", UINT32_MAX);
    put_head(file, 0xfffee000, "", 0);
    put_head(file, 0xfffee000, "", header + 2 * segment);
    const uint32_t table[16] = {2, header, header + segment};
    for (int i = 0; i < 16; i++)
        put(file, table[i], 4);
    for (int shift = 8; shift >= 0; shift -= 8)
        for (int i = 0; i < AREA; i++) {
            if (i % RUN == 0)
                put(file, RUN - 1, 1);
            put(file, (uint32_t)stored(z, i) >> shift, 1);
        }
    put_head(file, 0xfffee0dd, "", 0);
}

static void save_slice(int z, bool rle)
{
    char text[64];
    snprintf(text, sizeof text, "ct/%d.img", SLICES - z);
    FILE *file = fopen(test_path(text), "wb");
    fprintf(file, "%128sDICM", "");
    put_text(file, 0x00020010, "UI", rle ? "1.2.840.10008.1.2.5" : "1.2.840.10008.1.2.1");
    put_text(file, 0x00080016, "UI", "1.2.840.10008.5.1.4.1.1.2");
    snprintf(text, sizeof text, "5\\%d\\%d", z, 2 * z);
    put_text(file, 0x00200032, "DS", text);
    put_text(file, 0x00200037, "DS", "1\\0\\0\\0\\1\\0");
    put_word(file, 0x00280010, SIDE);
    put_word(file, 0x00280011, SIDE);
    put_text(file, 0x00280030, "DS", "0.5\\0.25");
    put_word(file, 0x00280100, 16);
    put_word(file, 0x00280101, 12);
    put_text(file, 0x00281052, "DS", "-1000");
    if (rle)
        put_rle(file, z);
    else
        put_head(file, 0x7fe00010, "OW", 2 * AREA);
    for (int i = 0; i < AREA && !rle; i++)
        put(file, stored(z, i), 2);
    ck_assert_int_eq(fclose(file), 0);
}

static vxk_reader *open_series(int slices, bool rle)
{
    vxk_reader *reader = NULL;
    ck_assert_int_eq(mkdir(test_path("ct"), 0700), 0);
    for (int z = 0; z < slices; z++)
        save_slice(z, rle);
    ck_assert_int_eq(chdir(test_path("")), 0);
    assert_ok(vxk_reader_open("ct", NULL, &reader));
    ck_assert_int_eq(chdir("/"), 0); /* An open reader does not depend on it. */
    return reader;
}

static bool reads_right(vxk_reader *reader, int first, int count)
{
    const size_t bytes = (size_t)count * AREA * sizeof(int16_t);
    int16_t *pixels = malloc(bytes);
    bool right = vxk_reader_read(reader, first, count, pixels, bytes) == VXK_OK;
    for (int i = 0; i < count * AREA && right; i++)
        right = pixels[i] == stored(first + i / AREA, i % AREA) - 1000;
    free(pixels);
    return right;
}

START_TEST(a_series_is_read_by_slabs_on_several_threads)
{
    setenv("VXK_IO_THREADS", "3", 1);
    test_use_decimal_comma();
    vxk_reader *reader = open_series(SLICES, _i);
    const vxk_image_desc desc = vxk_reader_describe(reader);
    const vxk_transform tilted = {{{0.25, 0, 0, 5}, {0, 0.5, 1, 0}, {0, 0, 2, 0}}};
    test_assert_transform(vxk_geometry_to_transform(&desc.geometry), tilted, 1e-12);
    ck_assert(reads_right(reader, 0, SLICES));
    ck_assert(reads_right(reader, 70, 3));
    vxk_reader_release(reader);
    ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD); /* No module is left. */
}
END_TEST

START_TEST(a_reader_serves_both_sides_of_a_fork)
{
    int status;
    vxk_reader *reader = open_series(3, /*rle=*/true);
    const pid_t child = fork();
    const bool right = reads_right(reader, child ? 0 : 1, 2);
    if (!child) {
        vxk_reader_release(reader);
        _exit(!right);
    }
    ck_assert(right && waitpid(child, &status, 0) == child && status == 0);
    ck_assert(reads_right(reader, 2, 1));
    vxk_reader_release(reader);
}
END_TEST

START_TEST(a_file_that_shrinks_after_opening_is_named)
{
    vxk_reader *reader = open_series(3, _i);
    ck_assert_int_eq(truncate(test_path("ct/129.img"), 1000), 0);
    ck_assert(!reads_right(reader, 0, 3));
    ck_assert_ptr_nonnull(strstr(vxk_last_error(), "129.img: the file is truncated"));
    ck_assert(reads_right(reader, 2, 1));
    vxk_reader_release(reader);
}
END_TEST

START_TEST(no_output_replaces_a_slice)
{
    assert_ok(vxk_guard_begin(NULL, 0));
    vxk_reader_release(open_series(3, /*rle=*/false));
    assert_fails(vxk_check_image_output(test_path("ct/129.img")), VXK_ERR_ARG, "an input");
    assert_ok(vxk_check_image_output(test_path("ct/result.nii")));
    vxk_guard_end();
}
END_TEST

void add_tests(TCase *tc)
{
    tcase_add_loop_test(tc, a_series_is_read_by_slabs_on_several_threads, 0, 2);
    tcase_add_test(tc, a_reader_serves_both_sides_of_a_fork);
    tcase_add_loop_test(tc, a_file_that_shrinks_after_opening_is_named, 0, 2);
    tcase_add_test(tc, no_output_replaces_a_slice);
}

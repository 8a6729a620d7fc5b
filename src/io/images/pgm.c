/* Netpbm grey maps, binary (P5) and plain (P2). Values are not rescaled by the maximum. */
#include "format.h"

#include <ctype.h>

/* Skips white space and comments. Negative at the end of the file. */
static int first_byte_of_word(vxki_file *input)
{
    for (bool in_comment = false;;) {
        const int byte = vxki_file_byte(input);
        if (byte == '#')
            in_comment = true;
        else if (byte == '\n' || byte == '\r')
            in_comment = false;
        else if (byte < 0 || (!in_comment && !isspace(byte)))
            return byte;
    }
}

/* Reads a number and the one byte that ends it, after any white space and comments. */
static vxk_status read_number(vxki_file *input, const char *what, int64_t least, int64_t most,
                              int64_t *number)
{
    int byte = first_byte_of_word(input);
    if (byte < 0)
        return vxki_fail(VXK_ERR_FORMAT, "the file is truncated: it ends before %s", what);
    for (*number = 0; byte >= 0 && isdigit(byte) && *number <= most; byte = vxki_file_byte(input))
        *number = *number * 10 + (byte - '0');
    if (byte == '#')
        while (byte >= 0 && byte != '\n')
            byte = vxki_file_byte(input);
    if (*number < least || *number > most || (byte >= 0 && !isspace(byte)))
        return vxki_fail(VXK_ERR_FORMAT, "%s is not a whole number from %" PRId64 " to %" PRId64,
                         what, least, most);
    return VXK_OK;
}

/* A header with Windows line ends has one more byte than the format allows. */
static vxk_status skip_line_feed(vxk_reader *reader)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    char ending[2];
    VXKI_TRY(vxki_file_seek(raw->input, raw->offset - 1));
    VXKI_TRY(vxki_file_read(raw->input, ending, sizeof ending));
    if (!memcmp(ending, "\r\n", 2) && raw->end < vxki_file_capacity(raw->input))
        raw->offset++;
done:
    return st;
}

static vxk_status open_pgm(vxk_reader *reader)
{
    vxk_status st;
    vxki_raw *raw = &reader->raw;
    int64_t *size = reader->desc.size, most;
    char magic[2];
    bool *plain;

    VXKI_TRY(vxki_file_open(reader->path, &raw->input));
    VXKI_TRY(vxki_file_read(raw->input, magic, sizeof magic));
    VXKI_REQUIRE(magic[0] == 'P' && magic[1] && strchr("2356", magic[1]), VXK_ERR_FORMAT,
                 "it does not start with P5 or P2, as a PGM does");
    VXKI_NEW(plain, 1);
    reader->state = plain;
    *plain = magic[1] == '2' || magic[1] == '3';
    const bool is_colour = magic[1] == '3' || magic[1] == '6';
    if (is_colour) {
        reader->info.channels = 3;
        reader->colour = true;
    }
    VXKI_TRY(read_number(raw->input, "the width", 1, VXK_MAX_AXIS, &size[0]));
    VXKI_TRY(read_number(raw->input, "the height", 1, VXK_MAX_AXIS, &size[1]));
    VXKI_TRY(read_number(raw->input, "the maximum value", 1, UINT16_MAX, &most));
    size[2] = 1;
    reader->encoding.type = most > UINT8_MAX ? VXK_U16 : VXK_U8;
    raw->offset = vxki_file_tell(raw->input);
    raw->swapped = !VXKI_BIG_ENDIAN; /* The format is big-endian. */
    if (*plain)                      /* Each value takes a digit and a space. */
        return vxki_file_require(raw->input, raw->offset,
                                 2 * size[0] * size[1] * reader->info.channels - 1);
    VXKI_TRY(vxki_raw_check(reader));
    VXKI_TRY(skip_line_feed(reader));
done:
    return st;
}

static vxk_status read_pgm(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    const bool *plain = reader->state;
    if (!*plain)
        return vxki_raw_read(reader, first, count, pixels);
    vxk_status st;
    const bool wide = reader->encoding.type == VXK_U16;
    VXKI_TRY(vxki_file_seek(reader->raw.input, reader->raw.offset));
    for (int64_t i = 0; i < reader->desc.size[0] * reader->desc.size[1]; i++)
        for (int64_t channel = 0; channel < reader->info.channels; channel++) {
            int64_t value;
            VXKI_TRY(read_number(reader->raw.input, "a pixel", 0, wide ? UINT16_MAX : UINT8_MAX,
                                 &value));
            const uint16_t word = (uint16_t)value;
            const uint8_t byte = (uint8_t)value;
            if (channel == reader->opts.channel)
                vxki_deliver(reader, pixels, i, wide ? (const void *)&word : &byte, 1);
        }
done:
    return st;
}

static vxk_status begin_pgm(vxk_writer *writer)
{
    const vxk_image_desc *d = &writer->desc;
    const vxk_status st = vxk_output_create(writer->path, &writer->output);
    if (st != VXK_OK)
        return st;
    vxki_warn_lost_geometry(writer, 0);
    return vxk_output_printf(writer->output, "P5\n%" PRId64 " %" PRId64 "\n%d\n", d->size[0],
                             d->size[1], d->type == VXK_U8 ? UINT8_MAX : UINT16_MAX);
}

static vxk_status append_pgm(vxk_writer *writer, const void *rows, int64_t count)
{
    if (writer->desc.type == VXK_U8 || VXKI_BIG_ENDIAN)
        return vxki_raw_append(writer, rows, count);
    vxk_status st = VXK_OK;
    uint16_t swapped[4096];
    const size_t total = (size_t)(count * writer->desc.size[0]);
    for (size_t at = 0; at < total && st == VXK_OK; at += VXKI_COUNT(swapped)) {
        const size_t n = VXKI_MIN(total - at, VXKI_COUNT(swapped));
        memcpy(swapped, (const uint16_t *)rows + at, n * sizeof *swapped);
        vxki_swap_bytes(swapped, sizeof *swapped, n);
        st = vxk_output_write(writer->output, swapped, n * sizeof *swapped);
    }
    return st;
}

const vxki_format vxki_pgm = {.name = "PGM",
                              .suffixes = ".pgm .pnm .ppm",
                              .flat = true,
                              .open = open_pgm,
                              .read = read_pgm,
                              .begin = begin_pgm,
                              .append = append_pgm};

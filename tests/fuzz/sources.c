#include "sources.h"

#include "io/images/dicom/dicom.h"
#include "io/images/dicom/dicom_parts.h"
#include "io/images/folder/folder_parts.h"
#include "io/images/folder/names.h"
#include "io/text.h"

enum {
    MOST_FILES = 64,
    MOST_SLICES = 1 << 12
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static size_t read_lines(const char *path, char **text, char *lines[MOST_FILES])
{
    size_t count = 0;
    if (vxki_read_text(path, text) != VXK_OK)
        return 0;
    for (char *rest = *text; count < MOST_FILES && (lines[count] = vxki_next_line(&rest));)
        count++;
    return count;
}

/* Every slice of an accepted grid has its sources. */
static void check_grid(const vxki_steps *steps, const double *places, int64_t count)
{
    vxki_blend blend;
    for (int64_t z = 0; z < VXKI_MIN(steps->count, MOST_SLICES); z++)
        require(vxki_find_blend(steps, places, count, z, &blend) && blend.weight >= 0 &&
                blend.weight <= 1 && blend.index + (blend.weight > 0) < count);
}

static void parse_header(const char *line, vxki_dicom_file *file, vxki_dicom_plane *plane)
{
    double n[10] = {0};
    size_t count;
    if (vxki_parse_numbers("", line, VXKI_COUNT(n), n, &count) != VXK_OK)
        memset(n, 0, sizeof n);
    *plane = (vxki_dicom_plane){.is_placed = count > 1,
                                .position = {n[2], n[1], n[0]},
                                .axes = {{1, 0, 0}, {0, n[9] == 0, n[9] != 0}},
                                .spacing = {1, 1},
                                .echo_time = n[3],
                                .time_index = n[4],
                                .acquisition = n[5]};
    *file = (vxki_dicom_file){.name = line, .planes = plane};
    file->header = (vxki_dicom_header){.planes = 1,
                                       .pixels.samples = 1,
                                       .width = 2,
                                       .height = 2,
                                       .instance_number = n[6],
                                       .instance = n[7] != 0,
                                       .series_number = n[8]};
}

static void stack_headers(char **lines, size_t count, bool resample)
{
    vxki_dicom_state s = {.listing.count = count};
    vxk_reader reader = {.path = "",
                         .opts.resample_slices = resample,
                         .info = {.frames = 1, .channels = 1},
                         .state = &s};
    vxki_dicom_file files[MOST_FILES];
    vxki_dicom_plane planes[MOST_FILES];
    for (size_t i = 0; i < count; i++)
        parse_header(lines[i], &files[i], &planes[i]);
    s.files = files;
    require(vxki_dicom_find_series(&s) == VXK_OK);
    s.slices = s.all_series->slices;
    s.slice_count = s.all_series->count;
    const bool stacked = vxki_dicom_stack(&reader, &s) == VXK_OK;
    for (int64_t frame = 0, first, slices; stacked && frame < reader.info.frames; frame++)
        if (vxki_dicom_find_volume(&reader, frame, reader.info.channels - 1, &first, &slices) ==
            VXK_OK)
            check_grid(&s.steps, s.places + first, slices);
    free(s.all_slices);
    free(s.all_series);
    free(s.places);
}

void fuzz_dicom_headers(const char *path)
{
    char *text = NULL, *lines[MOST_FILES];
    const size_t count = read_lines(path, &text, lines);
    for (int resample = 0; resample < 2 && count; resample++)
        stack_headers(lines, count, resample);
    vxki_is_dicom(path);
    free(text);
}

static int compare_names(const void *a, const void *b)
{
    return vxki_compare_naturally(*(char *const *)a, *(char *const *)b);
}

void fuzz_file_names(const char *path)
{
    char *text = NULL, *names[MOST_FILES];
    const vxki_listing listing = {.paths = names, .count = read_lines(path, &text, names)};
    qsort(names, listing.count, sizeof *names, compare_names);
    for (int variant = 0; variant < 3 && listing.count > 1; variant++) {
        const vxk_reader reader = {.path = "", .opts.resample_slices = variant == 1};
        vxki_numbering n = {0};
        if (vxki_number_files(&reader, &listing, /*hold_volumes=*/variant == 2, &n) == VXK_OK) {
            require(n.length[0] * n.length[1] * n.length[2] == (int64_t)listing.count);
            check_grid(&n.steps, n.places, n.length[VXKI_BY_SLICE]);
        }
        free(n.slots);
        free(n.places);
    }
    free(text);
}

static void put(FILE *file, size_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        fputc((int)(value >> 8 * i & 0xff), file);
}

/* The first bytes of the description serve as every page's pixels too. */
void fuzz_save_tiff(const char *path, const char *description)
{
    enum {
        PAGES = 12,
        START = 8,
        TEXT = 2,
        LONG = 4
    };
    const size_t length = strlen(description) + 1;
    const size_t tags[][4] = {{256, LONG, 1, 2},          {257, LONG, 1, 2},     {258, LONG, 1, 8},
                              {270, TEXT, length, START}, {273, LONG, 1, START}, {279, LONG, 1, 4}};
    FILE *file = fopen(path, "wb");
    require(file && fwrite("II*", 1, 4, file) == 4);
    put(file, START + length, 4);
    fwrite(description, 1, length, file);
    for (int page = 1; page <= PAGES; page++) {
        put(file, VXKI_COUNT(tags), 2);
        for (size_t t = 0; t < VXKI_COUNT(tags); t++)
            for (int part = 0; part < 4; part++)
                put(file, tags[t][part], part < 2 ? 2 : 4);
        put(file, page < PAGES ? (size_t)ftell(file) + 4 : 0, 4);
    }
    require(!fclose(file));
}

/* libFuzzer targets for the parsers that are ours. The program's name chooses the target. Each
 * input is saved under the target's file names, and read as a caller would read it. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formula.h"
#include "io/images/minc/netcdf_length.h"
#include "io/images/tiff/tiff_parts.h"
#include "io/text.h"
#include "sources.h"

enum {
    MOST_IMAGE_BYTES = 1 << 22
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* Every refusal names the file. */
static bool accepted(vxk_status st, const char *path)
{
    require(st == VXK_OK || strstr(vxk_last_error(), path));
    return st == VXK_OK;
}

static void read_image_with(const char *path, vxk_read_opts opts)
{
    vxk_reader *reader = NULL;
    opts.struct_size = sizeof opts;
    if (!accepted(vxk_reader_open(path, &opts, &reader), path))
        return;
    const vxk_image_desc d = vxk_reader_describe(reader);
    const size_t slice = (size_t)(d.size[0] * d.size[1]) * vxk_type_size((vxk_type)d.type);
    const size_t bytes = slice * (size_t)d.size[2];
    char *whole = bytes <= MOST_IMAGE_BYTES ? malloc(bytes) : NULL;
    char *last = whole ? malloc(slice) : NULL;
    if (last && accepted(vxk_reader_read(reader, 0, d.size[2], whole, bytes), path)) {
        require(vxk_reader_read(reader, d.size[2] - 1, 1, last, slice) == VXK_OK);
        require(!memcmp(last, whole + bytes - slice, slice));
    }
    free(last);
    free(whole);
    vxk_reader_release(reader);
}

/* The last volume, which takes every step from the first. */
static void read_series(const char *path)
{
    vxk_reader *reader = NULL;
    vxk_image *image = NULL;
    vxk_series_desc d = {.struct_size = sizeof d};
    if (!accepted(vxk_reader_open_series(path, NULL, &reader), path))
        return;
    require(vxk_reader_describe_series(reader, &d) == VXK_OK && d.time_step >= 0);
    require(vxk_reader_select(reader, d.frames - 1, d.channels - 1) == VXK_OK);
    if (d.image.size[0] * d.image.size[1] * d.image.size[2] <= MOST_IMAGE_BYTES / 8)
        accepted(vxk_reader_read_image(NULL, reader, &image), path);
    vxk_image_release(image);
    vxk_reader_release(reader);
}

static void read_image(const char *path)
{
    read_series(path);
    read_image_with(path, (vxk_read_opts){.channel_chosen = 1});
    read_image_with(path, (vxk_read_opts){.type = VXK_I16, .frame = 1});
    read_image_with(path, (vxk_read_opts){.type = VXK_F32, .channel = 1});
}

static void read_transform(const char *path)
{
    const vxk_image_desc grid = {.size = {4, 5, 6}};
    vxk_transform_file_opts opts = {.struct_size = sizeof opts, .fixed = &grid, .moving = &grid};
    vxk_transform transform;
    for (opts.item = 0; opts.item <= 2; opts.item += 2)
        accepted(vxk_read_transform(path, &opts, &transform), path);
}

/* Whatever is read can be written, and then reads back the same. */
static void read_points(const char *path)
{
    vxk_points *points = NULL, *again = NULL;
    if (accepted(vxk_read_points(path, NULL, &points), path)) {
        unlink(path);
        require(vxk_write_points(path, points, NULL) == VXK_OK);
        require(vxk_read_points(path, NULL, &again) == VXK_OK && again->count == points->count);
        for (size_t i = 0; i < 3 * points->count; i++)
            require(again->positions[i] == points->positions[i]);
    }
    vxk_points_release(again);
    vxk_points_release(points);
}

/* Mutating a description inside a TIFF would rarely keep the file valid. */
static void read_tiff(const char *path)
{
    read_image(path);
    char *text = NULL;
    size_t length;
    vxki_stack stack = {0};
    if (vxki_read_bytes(path, &text, &length) != VXK_OK)
        return;
    if (text[0] == '{')
        vxki_parse_tifffile(
            path, text, &(vxki_array){.columns.length = 4, .rows.length = 3, .samples.length = 1});
    else
        vxki_parse_imagej(path, text, &(vxki_resolution){{2, 3}, 10}, 12, &stack);
    free(text);
}

static void read_ome(const char *path)
{
    char *text = NULL;
    if (vxki_read_text(path, &text) == VXK_OK) {
        fuzz_save_tiff("ome.tif", text);
        read_image("ome.tif");
        read_image_with("ome.tif", (vxk_read_opts){.series = "1"});
    }
    free(text);
}

static void read_shifts(const char *path)
{
    double shifts[2 * 2];
    accepted(vxk_read_shifts(path, shifts, 2), path);
}

static void read_scan(const char *path)
{
    vxk_scan *scan = NULL;
    accepted(vxk_read_scan(path, &scan), path);
    vxk_scan_release(scan);
}

/* Whatever is read can be built on. */
static void read_bigstitcher(const char *path)
{
    const vxk_view_file views[2] = {{.path = "a.tif", .desc.size = {40, 30, 20}},
                                    {.path = "b.zarr", .desc.size = {40, 30, 20}}};
    const vxk_view_files_opts opts = {.struct_size = sizeof opts, .project = path};
    vxk_transform transforms[2];
    int32_t placed[2];
    double spacings[6];
    if (!accepted(vxk_read_view_transforms(path, views, 2, NULL, transforms, placed), path))
        return;
    require(vxk_read_view_spacings(path, views, 2, NULL, spacings) == VXK_OK);
    transforms[1].m[0][3] += 1;
    placed[0] = 1;
    placed[1] = path[0] == 'i';
    vxk_write_view_transforms("output.xml", views, 2, &opts, transforms, placed);
    unlink("output.xml");
}

static void check_netcdf(const char *path)
{
    vxki_check_netcdf_length(path);
}

/* The input is a group's metadata, its array's and a chunk, with a tilde after each of the first
 * two. */
static void read_zarr(const char *path)
{
    static const char *const NAMES[2][3] = {
        {"a.zarr/zarr.json", "a.zarr/0/zarr.json", "a.zarr/0/0.0"},
        {"a.zarr/.zattrs", "a.zarr/0/.zarray", "a.zarr/0/0.0"}};
    char *all = NULL;
    size_t length;
    if (vxki_read_bytes(path, &all, &length) != VXK_OK)
        return;
    const char *const *names = NAMES[strstr(all, "dtype") != NULL];
    mkdir("a.zarr", 0777);
    mkdir("a.zarr/0", 0777);
    for (size_t part = 0, at = 0; part < 3 && at < length; part++) {
        const size_t size = part < 2 ? strcspn(all + at, "~") : length - at;
        FILE *file = fopen(names[part], "wb");
        require(file && fwrite(all + at, 1, size, file) == size && !fclose(file));
        at += size + 1;
    }
    read_image("a.zarr");
    for (int part = 0; part < 3; part++)
        unlink(names[part]);
    free(all);
}

typedef struct target {
    const char *name;
    void (*read)(const char *path);
    const char *files[2];
} target;

static const target TARGETS[] = {
    {"nifti", read_image, {"input.nii", "input.nii.gz"}},
    {"metaimage", read_image, {"input.mha"}},
    {"mrc", read_image, {"input.mrc"}},
    {"pgm", read_image, {"input.pgm"}},
    {"tiff", read_tiff, {"input.tif"}},
    {"ome", read_ome, {"input.txt"}},
    {"dicom", fuzz_dicom_headers, {"input.txt"}},
    {"folder", fuzz_file_names, {"input.txt"}},
    {"zarr", read_zarr, {"input.txt"}},
    {"netcdf", check_netcdf, {"input.mnc"}},
    {"itk", read_transform, {"input.mat"}},
    {"matrix", read_transform, {"input.4x4", "input.fsl"}},
    {"tag", read_points, {"input.tag"}},
    {"table", read_points, {"input.csv", "input.fcsv"}},
    {"markups", read_points, {"input.json"}},
    {"scan", read_scan, {"input.xml"}},
    {"shifts", read_shifts, {"input.txt"}},
    {"bigstitcher", read_bigstitcher, {"input.xml", "unplaced.xml"}},
    {"formula", fuzz_formula, {"input.txt"}},
};

static const target *chosen;

/* Binary seeds come from our own writers, so that none need be kept in the repository. */
static void write_seeds(const char *folder, const char *file)
{
    const vxk_transform transform = vxk_transform_identity();
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    if (vxki_ends_with(file, ".txt") || chosen->read == read_bigstitcher)
        return;
    if (chosen->read == read_transform)
        vxk_write_transform(path, &transform, NULL);
    if (chosen->read == read_transform || chosen->read == read_points || chosen->read == read_scan)
        return;
    const vxk_image_desc desc = {.type = VXK_I16,
                                 .size = {3, 2, vxki_ends_with(file, ".pgm") ? 1 : 2}};
    int16_t pixels[12] = {1, 2, 3, 500, 600, 700, 7, 8, 9};
    vxk_image *image = NULL;
    require(vxk_image_wrap(&desc, pixels, VXK_READ, NULL, NULL, &image) == VXK_OK);
    for (int32_t kind = 0; kind < 2; kind++) {
        const vxk_write_opts opts = {sizeof opts, .compress = kind, .version = kind + 1};
        snprintf(path, sizeof path, "%s/%d-%s", folder, kind, file);
        require(vxk_write_image(path, image, &opts) == VXK_OK);
    }
    vxk_image_release(image);
}

/* The first argument is the corpus folder. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    for (size_t i = 0; i < VXKI_COUNT(TARGETS); i++)
        if (!strcmp(vxki_base_name(**argv), TARGETS[i].name))
            chosen = &TARGETS[i];
    if (!chosen) {
        for (size_t i = 0; i < VXKI_COUNT(TARGETS); i++)
            puts(TARGETS[i].name);
        exit(EXIT_SUCCESS);
    }
    for (int i = 0; i < 2 && *argc > 1 && chosen->files[i]; i++)
        if (vxki_ends_with((*argv)[1], chosen->name))
            write_seeds((*argv)[1], chosen->files[i]);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int i = 0; i < 2 && chosen->files[i]; i++) {
        FILE *file = fopen(chosen->files[i], "wb");
        require(file && fwrite(data, 1, size, file) == size && !fclose(file));
        chosen->read(chosen->files[i]);
        unlink(chosen->files[i]);
    }
    return 0;
}

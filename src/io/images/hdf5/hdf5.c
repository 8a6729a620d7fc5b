/* The HDF5 format: finds the image that a file is about, and reads it. */
#include "io/images/chunks/tomography.h"

#define SUFFIXES ".h5 .hdf5 .hdf .he5 .nxs .nx .nexus .ims"

#ifdef VXKI_HAVE_HDF5
#include "imaris.h"
#include "io/images/chunks/image_list.h"
#include "itk_image.h"
#include "raw_scan.h"

typedef struct hdf5_reader {
    hid_t file;
    vxki_hdf5_image image;
    vxki_raw_scan scan;
    bool is_imaris;
} hdf5_reader;

static bool is_table_or_image(hid_t file, const vxki_hdf5_entry *entry)
{
    (void)file;
    int64_t shortest = INT64_MAX;
    for (int d = 0; d < entry->rank; d++)
        shortest = VXKI_MIN(shortest, entry->shape[d]);
    return entry->rank > 1 && shortest > 0;
}

/* Matrices, and lists of points, often lie beside an image. */
static bool is_clearly_image(hid_t file, const vxki_hdf5_entry *entry)
{
    const int64_t widest_table = 4;
    int extended = 0, wide = 0;
    for (int d = 0; d < entry->rank; d++) {
        extended += entry->shape[d] > 1;
        wide += entry->shape[d] > widest_table;
    }
    return is_table_or_image(file, entry) && (extended > 2 || wide > 1);
}

static vxk_status find_only_image(const vxk_reader *reader, const vxki_hdf5_contents *contents,
                                  char **path)
{
    vxk_status st;
    const hdf5_reader *h = reader->state;
    const vxki_hdf5_entry *only;
    const char *problem = NULL;

    for (size_t i = 0; i < contents->count && !problem; i++)
        problem = contents->entries[i].problem;
    VXKI_TRY(vxki_hdf5_find_only(h->file, contents, is_clearly_image, "", &only));
    if (!only && !problem)
        VXKI_TRY(vxki_hdf5_find_only(h->file, contents, is_table_or_image, "", &only));
    VXKI_REQUIRE(only || !problem, VXK_ERR_IO, "%s", problem);
    VXKI_REQUIRE(only, VXK_ERR_FORMAT, "it holds no array of real numbers in 2 or more dimensions");
    if (problem)
        vxk_log(VXK_LOG_WARNINGS, "%s: %s is read, but may not be its only image: %s", reader->path,
                only->path, problem);
    st = vxki_format_text(path, "%s", only->path);
done:
    return st;
}

/* Finds the scan, or else the only image, in a group. */
static vxk_status search(vxk_reader *reader, const char *group, char **path)
{
    vxk_status st;
    hdf5_reader *h = reader->state;
    vxki_hdf5_contents contents = {0};

    VXKI_TRY(vxki_find_exchange(h->file, vxki_hdf5_join(group, "exchange/data").text, &h->scan));
    if (!h->scan.convention)
        VXKI_TRY(vxki_find_scan_at(h->file, vxki_hdf5_join(group, "data").text, &h->scan));
    if (h->scan.convention)
        return VXK_OK;
    VXKI_TRY(vxki_hdf5_list_contents(h->file, group, &contents));
    VXKI_TRY(vxki_find_nxtomo(h->file, reader->path, &contents, &h->scan));
    if (!h->scan.convention)
        st = find_only_image(reader, &contents, path);
done:
    vxki_hdf5_free_contents(&contents);
    return st;
}

static vxk_status fail_absent(const vxk_reader *reader)
{
    const hdf5_reader *h = reader->state;
    vxki_hdf5_contents contents;
    vxki_image_list list = {0};
    if (vxki_hdf5_list_contents(h->file, "/", &contents) == VXK_OK)
        for (const vxki_hdf5_entry *e = contents.entries;
             e && e < contents.entries + contents.count; e++)
            if (is_clearly_image(h->file, e))
                vxki_list_image(&list, e->path, e->shape, e->rank);
    vxki_hdf5_free_contents(&contents);
    return vxki_fail(VXK_ERR_ARG, "it has no dataset \"%s\"%s%s", reader->opts.dataset,
                     list.count ? "; its images include:" : "", list.text);
}

/* Sets the scan, or `path`, from the option `dataset`. */
static vxk_status choose(vxk_reader *reader, char **path)
{
    vxk_status st;
    const hdf5_reader *h = reader->state;
    const char *dataset = reader->opts.dataset;
    const vxki_hdf5_path chosen = vxki_hdf5_join("/", dataset ? dataset : "");
    hid_t object = -1;

    VXKI_TRY(vxki_hdf5_find(h->file, chosen.text, &object));
    if (object < 0)
        return fail_absent(reader);
    st = H5Iget_type(object) == H5I_GROUP ? search(reader, chosen.text, path)
                                          : vxki_format_text(path, "%s", chosen.text);
done:
    vxki_hdf5_close(object);
    return st;
}

/* BigDataViewer keeps unsigned values in a signed type, and its geometry in another file. */
static void warn_of_big_data_viewer(const vxk_reader *reader, const char *path)
{
    const hdf5_reader *h = reader->state;
    if (!strcmp(vxki_base_name(path), "cells") && vxki_hdf5_has(h->file, "/s00/resolutions"))
        vxk_log(VXK_LOG_WARNINGS,
                "%s is BigDataViewer's: the geometry in its XML is not applied, and values above "
                "32767 may read as negative",
                reader->path);
}

static vxk_status open_image(vxk_reader *reader, const char *path)
{
    vxk_status st;
    hdf5_reader *h = reader->state;
    vxki_ruler ruler = {0};

    VXKI_TRY(vxki_hdf5_image_open(h->file, path, &h->image));
    VXKI_REQUIRE(h->image.dataset, VXK_ERR_FORMAT, "it has no %s", path);
    if (vxki_hdf5_is_itk_image(h->file, path)) {
        VXKI_TRY(vxki_hdf5_interpret_itk(h->file, &h->image, reader));
    } else {
        if (h->scan.convention)
            VXKI_TRY(vxki_raw_scan_prepare(h->file, reader->path, &h->scan, &h->image, &ruler));
        else
            vxki_hdf5_measure(h->file, reader->path, &h->image, &ruler);
        VXKI_TRY(vxki_volume_place(&h->image.volume, &ruler, reader));
    }
    vxki_volume_describe(&h->image.volume, reader);
    warn_of_big_data_viewer(reader, path);
done:
    return st;
}

static vxk_status open_entered(vxk_reader *reader)
{
    vxk_status st;
    hdf5_reader *h = NULL;
    char *path = NULL;

    VXKI_NEW(h, 1);
    reader->state = h;
    VXKI_TRY(vxki_hdf5_open_file(reader->path, &h->file));
    h->is_imaris = !reader->opts.dataset && vxki_hdf5_is_imaris(h->file);
    if (h->is_imaris)
        return vxki_imaris_open(h->file, &h->image, reader);
    VXKI_TRY(choose(reader, &path));
    if (path)
        VXKI_TRY(vxki_find_exchange(h->file, path, &h->scan));
    if (path && vxki_hdf5_has_sibling(h->file, path, "image_key"))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: %s is read whole, with any flats and darks; name its group to tell them apart",
                reader->path, path);
    st = open_image(reader, path ? path : h->scan.data);
done:
    free(path);
    return st;
}

static vxk_status hdf5_open(vxk_reader *reader)
{
    vxk_status st = vxki_hdf5_enter();
    if (st != VXK_OK)
        return st;
    st = open_entered(reader);
    vxki_hdf5_leave();
    return st;
}

static vxk_status hdf5_exposures(vxk_reader *reader, vxk_exposure kind, const vxki_volume **volume)
{
    hdf5_reader *h = reader->state;
    vxk_status st = vxki_hdf5_enter();
    if (st != VXK_OK)
        return st;
    *volume = &h->image.volume;
    if (kind != VXK_EXPOSURE_PROJECTION)
        st = vxki_raw_scan_references(h->file, &h->scan, &h->image, kind, volume);
    else if (h->is_imaris)
        st = vxki_imaris_select(h->file, &h->image, reader);
    vxki_hdf5_leave();
    return st;
}

static vxk_status hdf5_read(vxk_reader *reader, int64_t first, int64_t count, void *pixels)
{
    hdf5_reader *h = reader->state;
    const vxki_volume *chosen;
    const vxk_status st = hdf5_exposures(reader, VXK_EXPOSURE_PROJECTION, &chosen);
    return st == VXK_OK ? vxki_volume_read(&h->image.volume, reader, first, count, pixels) : st;
}

static void hdf5_describe_scan(vxk_reader *reader, vxk_tomography_info *info)
{
    const vxki_raw_scan *scan = &((hdf5_reader *)reader->state)->scan;
    snprintf(info->convention, sizeof info->convention, "%s",
             scan->convention ? scan->convention : "");
    info->has_angles = scan->angles != NULL;
    info->views_before_flat = scan->views_before_flat;
}

static vxk_status hdf5_read_angles(vxk_reader *reader, double *degrees)
{
    const hdf5_reader *h = reader->state;
    vxk_status st = vxki_hdf5_enter();
    if (st != VXK_OK)
        return st;
    st = vxki_raw_scan_angles(h->file, reader->path, &h->scan, reader->desc.size[2], degrees);
    vxki_hdf5_leave();
    return st;
}

static void hdf5_close(void *state)
{
    hdf5_reader *h = state;
    if (vxki_hdf5_enter() != VXK_OK)
        return;
    vxki_raw_scan_close(&h->scan);
    vxki_hdf5_image_close(&h->image);
    vxki_hdf5_close(h->file);
    vxki_hdf5_leave();
}

static const vxki_tomography_hooks TOMOGRAPHY = {
    .exposures = hdf5_exposures, .describe = hdf5_describe_scan, .read_angles = hdf5_read_angles};

const vxki_format vxki_hdf5 = {.name = "HDF5",
                               .suffixes = SUFFIXES,
                               .has_datasets = true,
                               .open = hdf5_open,
                               .read = hdf5_read,
                               .close = hdf5_close,
                               .tomography = &TOMOGRAPHY};
#else
const vxki_format vxki_hdf5 = {.name = "HDF5", .suffixes = SUFFIXES, .missing = "libhdf5"};
#endif

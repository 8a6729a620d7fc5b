/* Virtual datasets are followed here, because libhdf5 gives the fill value for any source that it
 * cannot open, even for want of descriptors, and decodes on one thread. */
#include "dataset.h"

#ifdef VXKI_HAVE_HDF5
#include <math.h>
#include <unistd.h>

#include "hyperslab.h"

enum {
    MOST_NESTING = 4,
    MOST_IDLE_SOURCES = 16
};

struct vxki_hdf5_mapping {
    char *file, *path;
    vxki_hyperslab here, there; /* In the virtual dataset, and in the source. */
    vxki_hdf5_dataset *source;  /* NULL while it is closed. */
    int users;
};

static vxk_status open_nested(hid_t place, const char *path, int nesting,
                              vxki_hdf5_dataset **result);

static vxk_status open_source(vxki_hdf5_dataset *dataset, vxki_hdf5_mapping *m)
{
    vxk_status st;
    hid_t file = -1;
    if (m->source)
        return VXK_OK;
    VXKI_TRY(vxki_hdf5_open_file(m->file, &file));
    VXKI_TRY(open_nested(file, m->path, dataset->nesting + 1, &m->source));
    VXKI_REQUIRE(m->source, VXK_ERR_FORMAT, "it has no %s", m->path);
    dataset->open_sources++;
done:
    vxki_hdf5_close(file);
    if (st != VXK_OK)
        vxk_set_error("%s is virtual, and needs the file %s: %s", dataset->stored.name, m->file,
                      vxk_last_error());
    return st;
}

/* A scan may have a file for each of thousands of frames. */
static void close_if_idle(vxki_hdf5_dataset *dataset, vxki_hdf5_mapping *m)
{
    if (m->users || !m->source || dataset->open_sources <= MOST_IDLE_SOURCES)
        return;
    vxki_hdf5_dataset_release(m->source);
    m->source = NULL;
    dataset->open_sources--;
}

/* Keeps a mapping's source open until a release, even if this fails. */
static vxk_status acquire_source(vxki_hdf5_dataset *dataset, vxki_hdf5_mapping *m)
{
    vxki_hdf5_enter(); /* It is loaded, so this cannot fail. */
    m->users++;
    vxk_status st = open_source(dataset, m);
    if (st == VXK_OK && !vxki_hyperslab_fits(&m->there, &m->source->stored.samples))
        st = vxki_fail(VXK_ERR_FORMAT, "%s has changed since it was opened", m->file);
    vxki_hdf5_leave();
    return st;
}

static void release_source(vxki_hdf5_dataset *dataset, vxki_hdf5_mapping *m)
{
    vxki_hdf5_enter();
    m->users--;
    close_if_idle(dataset, m);
    vxki_hdf5_leave();
}

static vxk_status read_share(vxki_hdf5_dataset *dataset, vxki_hdf5_mapping *m,
                             const vxki_share *share, void *room)
{
    vxk_status st;
    const vxk_type type = (vxk_type)dataset->stored.samples.type;
    const int64_t in_box = vxki_product(share->box.count, m->there.rank);
    const bool is_direct =
        share->count == in_box && share->count == vxki_product(share->wanted->count, m->here.rank);
    vxki_destination to = {.pixels = room, .type = type, .row_dimension = m->there.rank - 1};
    char *box = NULL;
    size_t changed = 0;

    VXKI_TRY(acquire_source(dataset, m));
    if (!is_direct) {
        VXKI_NEW(box, (size_t)in_box * vxk_type_size(type));
        to.pixels = box;
    }
    vxki_dense_strides(share->box.count, m->there.rank, to.stride);
    st = vxki_chunked_read(&m->source->stored.samples, &share->box, &to, &changed);
    VXKI_REQUIRE(st == VXK_OK, st, "its source %s: %s", m->file, vxk_last_error());
    VXKI_REQUIRE(!changed, VXK_ERR_FORMAT, "its source %s has values that do not fit its type, %s",
                 m->file, vxk_type_name(type));
    if (!is_direct)
        vxki_spread_share(share, box, room, vxk_type_size(type));
done:
    release_source(dataset, m);
    free(box);
    return st;
}

static vxk_status fetch_virtual(vxki_chunked *samples, vxki_piece *piece)
{
    vxki_hdf5_dataset *dataset = (vxki_hdf5_dataset *)samples;
    const int64_t total = vxki_product(piece->wanted.count, samples->rank);
    bool filled = false;
    void *room;
    vxk_status st = vxki_piece_room(samples, piece, &room);
    for (size_t i = 0; i < dataset->mapping_count && st == VXK_OK; i++) {
        vxki_hdf5_mapping *m = &dataset->mappings[i];
        if (!m->here.rank)
            continue;
        const vxki_share share = vxki_find_share(&m->here, &m->there, &piece->wanted);
        if (!share.count)
            continue;
        if (!filled && share.count < total)
            vxki_fill_pixels(room, (vxk_type)samples->type, samples->fill, (size_t)total);
        filled = true;
        st = read_share(dataset, m, &share, room);
    }
    if (!filled)
        piece->samples = NULL;
    return st;
}

/* Sources lie beside the virtual file, unless they are named in full and are still there. */
static vxk_status locate(const char *own_file, const char *name, char **file)
{
    if (!strcmp(name, "."))
        return vxki_format_text(file, "%s", own_file);
    char real[PATH_MAX];
    const char *const homes[] = {own_file, realpath(own_file, real) ? real : own_file};
    const char *const names[] = {name, name[0] == '/' ? vxki_base_name(name) : name};
    for (int i = 0; i < 4; i++) {
        const vxk_status st = vxki_sibling_path(homes[i % 2], names[i / 2], file);
        if (st != VXK_OK || !access(*file, F_OK))
            return st;
        free(*file);
    }
    return vxki_sibling_path(own_file, name, file);
}

/* In a source's name "%%" is a percent sign. Returns false if "%b" makes it a pattern. */
static bool unescape(char *name)
{
    char *to = name;
    for (const char *from = name; *from; *to++ = *from++)
        if (from[0] == '%' && *++from != '%')
            return false;
    *to = '\0';
    return true;
}

/* Returns false for a selection that is irregular or has no limit. */
static bool convert_selection(hid_t selection, const vxki_chunked *array, vxki_hyperslab *slab)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(selection) == H5S_SEL_ALL) {
        *slab = (vxki_hyperslab){.rank = array->rank};
        for (int d = 0; d < array->rank; d++)
            slab->stride[d] = slab->block[d] = slab->length[d] = array->shape[d];
        return true;
    }
    const int rank = H5Sget_simple_extent_ndims(selection);
    if (rank < 1 || rank > VXKI_MOST_DIMENSIONS ||
        H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0)
        return false;
    for (int d = 0; d < rank; d++) {
        const hsize_t most = VXK_MAX_AXIS;
        const bool is_solid = count[d] == 1 || stride[d] == block[d];
        if (start[d] > most || !count[d] || !block[d] || count[d] > most / block[d] ||
            (!is_solid && (stride[d] > most || stride[d] < block[d])))
            return false;
        slab->start[d] = (int64_t)start[d];
        slab->length[d] = (int64_t)(count[d] * block[d]);
        slab->block[d] = is_solid ? slab->length[d] : (int64_t)block[d];
        slab->stride[d] = is_solid ? slab->length[d] : (int64_t)stride[d];
    }
    slab->rank = rank;
    return true;
}

static vxk_status check_fit(const vxki_hdf5_dataset *dataset, const vxki_hdf5_mapping *m)
{
    const vxki_chunked *source = &m->source->stored.samples;
    if (vxki_hyperslab_fits(&m->here, &dataset->stored.samples) &&
        vxki_hyperslab_fits(&m->there, source) &&
        vxki_product(m->here.length, m->here.rank) == vxki_product(m->there.length, m->there.rank))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "%s is virtual, and the part that it takes from %s in %s does not fit that "
                     "dataset's shape, %s",
                     dataset->stored.name, m->path, m->file,
                     vxki_name_shape(source->shape, source->rank).text);
}

/* Leaves the source closed if its name is a pattern. */
static vxk_status find_source(vxki_hdf5_dataset *dataset, hid_t properties, size_t index)
{
    vxk_status st;
    vxki_hdf5_mapping *m = &dataset->mappings[index];
    vxki_hdf5_path file = {""}, path = {""};

    H5Pget_virtual_filename(properties, index, file.text, sizeof file.text - 1);
    H5Pget_virtual_dsetname(properties, index, path.text, sizeof path.text - 1);
    if (!unescape(file.text) || !unescape(path.text))
        return VXK_OK;
    VXKI_TRY(locate(vxki_hdf5_file_of(dataset->stored.id).text, file.text, &m->file));
    VXKI_TRY(vxki_format_text(&m->path, "%s", path.text));
    st = open_source(dataset, m);
done:
    return st;
}

/* Returns false if only the library can follow the mapping. One that selects nothing keeps rank 0.
 */
static bool convert_mapping(const vxki_hdf5_dataset *dataset, hid_t properties, size_t index)
{
    vxki_hdf5_mapping *m = &dataset->mappings[index];
    const hid_t here = H5Pget_virtual_vspace(properties, index);
    const hid_t there = H5Pget_virtual_srcspace(properties, index);
    const bool converted =
        m->source && (H5Sget_select_type(here) == H5S_SEL_NONE ||
                      (convert_selection(here, &dataset->stored.samples, &m->here) &&
                       convert_selection(there, &m->source->stored.samples, &m->there)));
    vxki_hdf5_close(there);
    vxki_hdf5_close(here);
    return converted;
}

/* Pieces then usually coincide with the sources' chunks. */
static vxk_status adopt_chunks(vxki_chunked *samples, const vxki_chunked *source)
{
    samples->compressed = true;
    for (int d = 0, from = source->rank - samples->rank; d < samples->rank; d++, from++)
        samples->chunk[d] = from < 0 ? 1 : VXKI_MIN(source->chunk[from], samples->shape[d]);
    return vxki_chunked_complete(samples);
}

static vxk_status check_coverage(const vxki_hdf5_dataset *dataset, double mapped)
{
    const vxki_chunked *samples = &dataset->stored.samples;
    const double total = (double)vxki_product(samples->shape, samples->rank);
    const vxk_status st = vxki_check_stored_chunks(
        samples,
        (int64_t)ceil(fmin(mapped, total) / (double)vxki_product(samples->chunk, samples->rank)));
    if (st == VXK_OK && mapped < total)
        vxk_log(VXK_LOG_WARNINGS, "%s: %.3g%% of the virtual %s has no source, and reads as %g",
                vxki_hdf5_file_of(dataset->stored.id).text, 100 - 100 * mapped / total,
                dataset->stored.name, samples->fill);
    return st;
}

static vxk_status prepare_virtual(vxki_hdf5_dataset *dataset, hid_t properties)
{
    vxk_status st = VXK_OK;
    vxki_chunked *samples = &dataset->stored.samples;
    size_t count = 0;
    double mapped = 0;
    bool regular = true;

    VXKI_REQUIRE(dataset->nesting < MOST_NESTING, VXK_ERR_FORMAT,
                 "virtual datasets form a circle, or lie more than %d deep", MOST_NESTING);
    H5Pget_virtual_count(properties, &count);
    VXKI_REQUIRE(count, VXK_ERR_FORMAT, "%s is virtual, and has no source", dataset->stored.name);
    VXKI_NEW(dataset->mappings, count);
    dataset->mapping_count = count;
    for (size_t i = 0; i < count; i++) {
        vxki_hdf5_mapping *m = &dataset->mappings[i];
        VXKI_TRY(find_source(dataset, properties, i));
        if (!i) /* Only now, since one that grows is empty if its source is missing. */
            VXKI_TRY(vxki_hdf5_invent_chunks(samples));
        if (m->source && m->source->stored.samples.compressed && !samples->compressed)
            VXKI_TRY(adopt_chunks(samples, &m->source->stored.samples));
        regular = regular && convert_mapping(dataset, properties, i);
        if (regular && m->here.rank) {
            VXKI_TRY(check_fit(dataset, m));
            mapped += (double)vxki_product(m->here.length, m->here.rank);
        }
        close_if_idle(dataset, m);
    }
    if (!regular) {
        vxk_log(VXK_LOG_WARNINGS,
                "%s: the virtual %s grows with its sources or takes irregular parts of them, so it "
                "may end early or read as %g where one is missing or short",
                vxki_hdf5_file_of(dataset->stored.id).text, dataset->stored.name, samples->fill);
        samples->fetch = vxki_hdf5_fetch_by_library;
        return VXK_OK;
    }
    samples->type = (int)vxki_chunked_natural_type(samples);
    samples->swapped = false;
    samples->fetch = fetch_virtual;
    VXKI_TRY(vxki_chunked_complete(samples));
    st = check_coverage(dataset, mapped);
done:
    return st;
}

static vxk_status open_nested(hid_t place, const char *path, int nesting,
                              vxki_hdf5_dataset **result)
{
    vxk_status st;
    vxki_hdf5_dataset *dataset = NULL;
    hid_t properties = -1;

    *result = NULL;
    VXKI_NEW(dataset, 1);
    vxki_hdf5_stored *stored = &dataset->stored;
    dataset->nesting = nesting;
    VXKI_TRY(vxki_hdf5_find(place, path, &stored->id));
    if (stored->id < 0)
        goto done;
    VXKI_TRY(vxki_format_text(&stored->name, "%s", path));
    properties = H5Dget_create_plist(stored->id);
    VXKI_TRY(vxki_hdf5_describe(stored, properties));
    VXKI_TRY(H5Pget_layout(properties) == H5D_VIRTUAL ? prepare_virtual(dataset, properties)
                                                      : vxki_hdf5_prepare(stored, properties));
    *result = dataset;
    dataset = NULL;
done:
    vxki_hdf5_close(properties);
    vxki_hdf5_dataset_release(dataset);
    return st;
}

vxk_status vxki_hdf5_dataset_open(hid_t place, const char *path, vxki_hdf5_dataset **dataset)
{
    return open_nested(place, path, 0, dataset);
}

void vxki_hdf5_dataset_release(vxki_hdf5_dataset *dataset)
{
    if (!dataset)
        return;
    for (size_t i = 0; i < dataset->mapping_count; i++) {
        vxki_hdf5_mapping *m = &dataset->mappings[i];
        vxki_hdf5_dataset_release(m->source);
        free(m->file);
        free(m->path);
    }
    free(dataset->mappings);
    vxki_hdf5_close(dataset->stored.memory_type);
    vxki_hdf5_close(dataset->stored.id);
    free(dataset->stored.name);
    free(dataset);
}
#endif

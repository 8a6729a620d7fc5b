/* Virtual datasets are followed here, because libhdf5 gives the fill value for any source that it
 * cannot open, even for want of descriptors, and decodes on one thread. */
#include "dataset.h"

#ifdef VXKI_HAVE_HDF5
#include <math.h>
#include <unistd.h>

enum {
    MOST_NESTING = 4,
    MOST_IDLE_SOURCES = 16
};

struct vxki_hdf5_mapping {
    char *file, *path;
    hid_t here, there;         /* The selections in the virtual dataset and in the source. */
    vxki_selection bounds;     /* Of `here`. */
    vxki_hdf5_dataset *source; /* NULL while it is closed. */
    int users;
};

static vxk_status open_nested(hid_t place, const char *path, int nesting,
                              vxki_hdf5_dataset **result);

static bool find_bounds(hid_t selection, int rank, vxki_selection *bounds)
{
    hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    if (H5Sget_simple_extent_ndims(selection) != rank ||
        H5Sget_select_bounds(selection, first, last) < 0)
        return false;
    for (int d = 0; d < rank; d++) {
        if (last[d] >= VXK_MAX_AXIS || first[d] > last[d])
            return false;
        bounds->start[d] = (int64_t)first[d];
        bounds->count[d] = (int64_t)(last[d] - first[d] + 1);
    }
    return true;
}

static bool lies_within(const vxki_selection *bounds, const vxki_chunked *samples)
{
    for (int d = 0; d < samples->rank; d++)
        if (bounds->start[d] + bounds->count[d] > samples->shape[d])
            return false;
    return true;
}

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

/* What a piece takes from one source. */
typedef struct share {
    hid_t in_source, in_piece;
    vxki_selection box; /* Bounds `in_source`. */
    size_t count;
    bool fills_box;
} share;

static vxk_status find_share(const vxki_chunked *samples, const vxki_piece *piece,
                             const vxki_hdf5_mapping *m, share *s)
{
    vxk_status st = VXK_OK;
    const hid_t wanted = vxki_hdf5_space(samples->shape, samples->rank);
    const hid_t memory = vxki_hdf5_space(piece->wanted.count, samples->rank);
    const vxki_chunked *source = &m->source->stored.samples;

    if (!vxki_hdf5_select(wanted, &piece->wanted, samples->rank) ||
        (s->in_source = H5Sselect_project_intersection(m->here, m->there, wanted)) < 0 ||
        (s->in_piece = H5Sselect_project_intersection(wanted, memory, m->here)) < 0)
        VXKI_TRY(vxki_hdf5_fail());
    s->count = (size_t)H5Sget_select_npoints(s->in_piece);
    if (!s->count)
        goto done;
    VXKI_REQUIRE(H5Sget_select_npoints(s->in_source) == (hssize_t)s->count &&
                     find_bounds(s->in_source, source->rank, &s->box) &&
                     lies_within(&s->box, source),
                 VXK_ERR_FORMAT, "it has changed since it was opened");
    s->fills_box = (size_t)vxki_product(s->box.count, source->rank) == s->count;
done:
    vxki_hdf5_close(memory);
    vxki_hdf5_close(wanted);
    return st;
}

typedef struct dense_run {
    void *data;
    size_t bytes;
} dense_run;

static herr_t give_run(const void **data, size_t *bytes, void *user)
{
    const dense_run *run = user;
    *data = run->data;
    *bytes = run->bytes;
    return 0;
}

/* Moves a share from the dense box that bounds it to its places in the piece. */
static vxk_status spread_share(const vxki_chunked *samples, const share *s, int source_rank,
                               void *box, void *room)
{
    vxk_status st = VXK_OK;
    const size_t size = vxki_sample_size(samples->type);
    const hid_t element = H5Tcreate(H5T_OPAQUE, size);
    const hid_t extent = vxki_hdf5_space(s->box.count, source_rank);
    dense_run run = {box, s->count * size};
    char *gathered = NULL;

    if (!s->fills_box) {
        hssize_t corner[VXKI_MOST_DIMENSIONS] = {0};
        for (int d = 0; d < source_rank; d++)
            corner[d] = s->box.start[d];
        VXKI_NEW(gathered, run.bytes);
        run.data = gathered;
        if (H5Sselect_adjust(s->in_source, corner) < 0 ||
            H5Sselect_copy(extent, s->in_source) < 0 ||
            H5Dgather(extent, box, element, run.bytes, gathered, NULL, NULL) < 0)
            VXKI_TRY(vxki_hdf5_fail());
    }
    if (H5Dscatter(give_run, &run, element, s->in_piece, room) < 0)
        st = vxki_hdf5_fail();
done:
    free(gathered);
    vxki_hdf5_close(extent);
    vxki_hdf5_close(element);
    return st;
}

/* Lets other threads into the library while the source is decoded. `filled` says whether `room` has
 * a value everywhere. */
static vxk_status read_share(const vxki_chunked *samples, const vxki_piece *piece,
                             const vxki_hdf5_mapping *m, const share *s, void *room, bool *filled)
{
    vxk_status st;
    vxki_chunked *source = &m->source->stored.samples;
    const size_t total = (size_t)vxki_product(piece->wanted.count, samples->rank);
    const bool is_direct = s->fills_box && s->count == total;
    vxki_destination to = {
        .pixels = room, .type = (vxk_type)samples->type, .row_dimension = source->rank - 1};
    char *box = NULL;
    size_t changed = 0;

    if (!is_direct) {
        VXKI_NEW(box, (size_t)vxki_product(s->box.count, source->rank) * vxk_type_size(to.type));
        to.pixels = box;
    }
    vxki_dense_strides(s->box.count, source->rank, to.stride);
    vxki_hdf5_leave();
    if (!*filled && s->count < total)
        vxki_fill_pixels(room, to.type, samples->fill, total);
    *filled = true;
    st = vxki_chunked_read(source, &s->box, &to, &changed);
    vxki_hdf5_enter(); /* It is loaded, so this cannot fail. */
    VXKI_TRY(st);
    VXKI_REQUIRE(!changed, VXK_ERR_FORMAT, "its values do not fit the virtual dataset's type, %s",
                 vxk_type_name(to.type));
    if (!is_direct)
        st = spread_share(samples, s, source->rank, box, room);
done:
    free(box);
    return st;
}

static vxk_status read_mapping(vxki_hdf5_dataset *dataset, vxki_hdf5_mapping *m,
                               const vxki_piece *piece, void *room, bool *filled)
{
    share s = {0};
    vxk_status st = vxki_hdf5_enter();
    if (st != VXK_OK)
        return st;
    m->users++;
    VXKI_TRY(open_source(dataset, m));
    st = find_share(&dataset->stored.samples, piece, m, &s);
    if (st == VXK_OK && s.count)
        st = read_share(&dataset->stored.samples, piece, m, &s, room, filled);
    if (st != VXK_OK)
        vxk_set_error("its source %s: %s", m->file, vxk_last_error());
done:
    m->users--;
    close_if_idle(dataset, m);
    vxki_hdf5_close(s.in_source);
    vxki_hdf5_close(s.in_piece);
    vxki_hdf5_leave();
    return st;
}

static bool overlap(const vxki_selection *a, const vxki_selection *b, int rank)
{
    for (int d = 0; d < rank; d++)
        if (a->start[d] >= b->start[d] + b->count[d] || b->start[d] >= a->start[d] + a->count[d])
            return false;
    return true;
}

static vxk_status fetch_virtual(vxki_chunked *samples, vxki_piece *piece)
{
    vxki_hdf5_dataset *dataset = (vxki_hdf5_dataset *)samples;
    bool filled = false;
    void *room;
    vxk_status st = vxki_piece_room(samples, piece, &room);
    for (size_t i = 0; i < dataset->mapping_count && st == VXK_OK; i++)
        if (overlap(&dataset->mappings[i].bounds, &piece->wanted, samples->rank))
            st = read_mapping(dataset, &dataset->mappings[i], piece, room, &filled);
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

static bool is_unlimited(hid_t selection)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
        H5Sis_regular_hyperslab(selection) <= 0 ||
        H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0)
        return false;
    for (int d = 0; d < H5Sget_simple_extent_ndims(selection); d++)
        if (count[d] == H5S_UNLIMITED || block[d] == H5S_UNLIMITED)
            return true;
    return false;
}

static vxk_status load_mapping(vxki_hdf5_dataset *dataset, hid_t properties, size_t index,
                               bool *grows)
{
    vxk_status st;
    vxki_hdf5_mapping *m = &dataset->mappings[index];
    vxki_hdf5_path file = {""}, path = {""};

    H5Pget_virtual_filename(properties, index, file.text, sizeof file.text - 1);
    H5Pget_virtual_dsetname(properties, index, path.text, sizeof path.text - 1);
    m->here = H5Pget_virtual_vspace(properties, index);
    *grows |= is_unlimited(m->here);
    if (!unescape(file.text) || !unescape(path.text) || !H5Sget_select_npoints(m->here))
        return VXK_OK;
    VXKI_TRY(locate(vxki_hdf5_file_of(dataset->stored.id).text, file.text, &m->file));
    VXKI_TRY(vxki_format_text(&m->path, "%s", path.text));
    st = open_source(dataset, m);
done:
    return st;
}

/* Gives both selections their true extents, which the file does not keep. */
static vxk_status fit_mapping(const vxki_hdf5_dataset *dataset, hid_t properties, size_t index)
{
    vxki_hdf5_mapping *m = &dataset->mappings[index];
    const vxki_chunked *samples = &dataset->stored.samples, *source = &m->source->stored.samples;
    const hid_t listed = H5Pget_virtual_srcspace(properties, index);
    const hid_t extent = vxki_hdf5_space(samples->shape, samples->rank);
    vxki_selection used;

    m->there = vxki_hdf5_space(source->shape, source->rank);
    const bool takes_all = H5Sget_select_type(listed) == H5S_SEL_ALL;
    const bool fits =
        (takes_all || (find_bounds(listed, source->rank, &used) && lies_within(&used, source) &&
                       H5Sselect_copy(m->there, listed) >= 0)) &&
        find_bounds(m->here, samples->rank, &m->bounds) && lies_within(&m->bounds, samples) &&
        H5Sextent_copy(m->here, extent) >= 0 &&
        H5Sget_select_npoints(m->here) == H5Sget_select_npoints(m->there);
    vxki_hdf5_close(extent);
    vxki_hdf5_close(listed);
    if (fits)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "%s is virtual, and the part that it takes from %s in %s does not fit that "
                     "dataset's shape, %s",
                     dataset->stored.name, m->path, m->file,
                     vxki_name_shape(source->shape, source->rank).text);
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
    bool grows = false;

    VXKI_REQUIRE(dataset->nesting < MOST_NESTING, VXK_ERR_FORMAT,
                 "virtual datasets form a circle, or lie more than %d deep", MOST_NESTING);
    H5Pget_virtual_count(properties, &count);
    VXKI_NEW(dataset->mappings, count);
    dataset->mapping_count = count;
    for (size_t i = 0; i < count; i++) {
        vxki_hdf5_mapping *m = &dataset->mappings[i];
        VXKI_TRY(load_mapping(dataset, properties, i, &grows));
        if (m->source && m->source->stored.samples.compressed && !samples->compressed)
            VXKI_TRY(adopt_chunks(samples, &m->source->stored.samples));
        if (m->source && !grows) {
            VXKI_TRY(fit_mapping(dataset, properties, i));
            mapped += (double)H5Sget_select_npoints(m->here);
        }
        close_if_idle(dataset, m);
    }
    if (grows) {
        vxk_log(
            VXK_LOG_WARNINGS,
            "%s: the virtual %s grows with its sources, so it may end early or read as %g where "
            "one is missing or short",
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
        vxki_hdf5_close(m->here);
        vxki_hdf5_close(m->there);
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

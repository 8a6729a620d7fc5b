/* Reads the headers of DICOM files, and sorts their planes into series. */
#include <math.h>

#include "dicom_parts.h"

vxk_status vxki_dicom_blame(const vxki_dicom_state *s, const vxki_dicom_file *file, vxk_status st)
{
    if (st != VXK_OK && s->listing.count > 1)
        vxk_set_error("%s: %s", file->name, vxk_last_error());
    return st;
}

vxki_slice_name vxki_dicom_name(const vxki_dicom_slice *slice)
{
    vxki_slice_name name;
    const vxki_dicom_file *file = slice->file;
    if (file->header.pixels.frames > 1)
        snprintf(name.text, sizeof name.text, "%.255s (frame %d)", file->name,
                 slice->plane->frame + 1);
    else
        snprintf(name.text, sizeof name.text, "%s", file->name);
    return name;
}

static vxk_status read_header(void *user, int64_t index, int worker)
{
    vxk_status st;
    vxki_dicom_state *s = user;
    vxki_dicom_file *file = &s->files[index];
    const vxki_dicom_header *header = &file->header;

    VXKI_TRY(
        vxki_dicom_describe(&s->workers[worker].module, file->path, &file->header, &file->planes));
    /* A file whose series is unknown may be the first or last slice of any. */
    const bool is_stray = header->outcome.verdict == VXKI_DICOM_NO_IMAGE && s->listing.count > 1;
    if (!header->planes && !is_stray)
        st = vxki_dicom_blame(s, file, vxki_dicom_status(&header->outcome));
done:
    return st;
}

vxk_status vxki_dicom_read_headers(vxki_dicom_state *s)
{
    enum {
        FILES_WORTH_A_MODULE = 64 /* Their headers take as long to read as it takes to start. */
    };
    vxk_status st;
    const int64_t count = (int64_t)s->listing.count;

    VXKI_NEW(s->files, count);
    for (size_t i = 0; i < s->listing.count; i++) {
        int64_t length;
        vxki_dicom_file *file = &s->files[i];
        file->path = s->listing.paths[i];
        file->name = vxki_listed_name(&s->listing, i);
        VXKI_TRY(vxki_dicom_blame(s, file, vxki_check_readable(file->path, &length)));
    }
    st = vxki_parallel_for(count, vxki_worker_count(count / FILES_WORTH_A_MODULE, 0), read_header,
                           s);
done:
    return st;
}

static int compare_identities(const vxki_dicom_slice *a, const vxki_dicom_slice *b)
{
    VXKI_ORDER_BY(a, b, file->header.series_number);
    return strcmp(a->file->header.series_uid, b->file->header.series_uid);
}

static int compare_by_series(const void *first, const void *second)
{
    const vxki_dicom_slice *a = first, *b = second;
    const int order = compare_identities(a, b);
    if (order)
        return order;
    VXKI_ORDER_BY(a, b, series);
    VXKI_ORDER_BY(a, b, file->header.instance_number);
    VXKI_ORDER_BY(a, b, file);
    VXKI_ORDER_BY(a, b, plane);
    return 0;
}

static bool is_good(const vxki_dicom_slice *slice)
{
    return slice->file->header.outcome.verdict == VXKI_DICOM_GOOD;
}

/* Whether two slices could be of one volume. */
static bool are_parallel(const vxki_dicom_slice *a, const vxki_dicom_slice *b)
{
    const vxki_dicom_header *first = &a->file->header, *second = &b->file->header;
    const vxki_dicom_plane *p = a->plane, *q = b->plane;
    /* A tenth of a pixel, at the far edge of 512. Headers round to less. */
    const double rounding = 2e-4;
    bool alike = first->width == second->width && first->height == second->height &&
                 first->pixels.samples == second->pixels.samples && p->stack == q->stack;
    for (int axis = 0; axis < 2; axis++) {
        alike = alike && fabs(p->spacing[axis] - q->spacing[axis]) <= rounding * p->spacing[axis];
        for (int i = 0; i < 3; i++)
            alike = alike && fabs(p->axes[axis][i] - q->axes[axis][i]) <= rounding;
    }
    return alike;
}

/* Numbers the sets of parallel slices in a run that shares a UID. Bad files join the first set. */
static vxk_status split_by_orientation(vxki_dicom_slice *slices, int64_t count)
{
    enum {
        MOST_SETS = 4096
    };
    const vxki_dicom_slice *examples[MOST_SETS];
    int64_t sets = 0;
    for (vxki_dicom_slice *slice = slices; slice < slices + count; slice++) {
        if (!is_good(slice))
            continue;
        while (slice->series < sets && !are_parallel(examples[slice->series], slice))
            slice->series++;
        if (slice->series == MOST_SETS)
            return vxki_fail(VXK_ERR_UNSUPPORTED, "a series has over %d orientations", MOST_SETS);
        if (slice->series == sets)
            examples[sets++] = slice;
    }
    qsort(slices, (size_t)count, sizeof *slices, compare_by_series);
    return VXK_OK;
}

/* By Series Number. Those that share one are "4.1", "4.2" and so on. */
static void name_series(vxki_dicom_series *all, size_t count)
{
    size_t part = 0;
    for (size_t i = 0; i < count; i++) {
        const double number = all[i].number;
        part = i > 0 && all[i - 1].number == number ? part + 1 : 1;
        if (part > 1 || (i + 1 < count && all[i + 1].number == number))
            snprintf(all[i].name, sizeof all[i].name, "%.12g.%zu", number, part);
        else
            snprintf(all[i].name, sizeof all[i].name, "%.12g", number);
    }
}

vxk_status vxki_dicom_find_series(vxki_dicom_state *s)
{
    vxk_status st = VXK_OK;
    int64_t count = 0;
    for (size_t i = 0; i < s->listing.count; i++)
        count += s->files[i].header.planes;
    VXKI_REQUIRE(count, VXK_ERR_UNSUPPORTED, "none of its DICOM files holds an image");
    VXKI_NEW(s->all_slices, count);
    vxki_dicom_slice *slices = s->all_slices, *next = slices;
    for (const vxki_dicom_file *file = s->files; file < s->files + s->listing.count; file++)
        for (int32_t i = 0; i < file->header.planes; i++)
            *next++ = (vxki_dicom_slice){.file = file, .plane = &file->planes[i]};
    qsort(slices, (size_t)count, sizeof *slices, compare_by_series);

    size_t series_count = 0;
    for (int64_t start = 0, end = 0; start < count; start = end) {
        while (end < count && !compare_identities(&slices[start], &slices[end]))
            end++;
        VXKI_TRY(split_by_orientation(slices + start, end - start));
        series_count += (size_t)slices[end - 1].series + 1;
    }
    VXKI_NEW(s->all_series, series_count);
    for (int64_t i = 0; i < count; i++) {
        if (!i || slices[i].series != slices[i - 1].series ||
            compare_identities(&slices[i], &slices[i - 1]))
            s->all_series[s->series_count++] = (vxki_dicom_series){
                .slices = &slices[i], .number = slices[i].file->header.series_number};
        s->all_series[s->series_count - 1].count++;
    }
    name_series(s->all_series, s->series_count);
done:
    return st;
}

vxk_series_entry vxki_dicom_entry(const vxki_dicom_series *series)
{
    const vxki_dicom_header *header = &series->slices->file->header;
    return (vxk_series_entry){.name = series->name,
                              .description = header->description,
                              .size = {header->width, header->height},
                              .planes = series->count};
}

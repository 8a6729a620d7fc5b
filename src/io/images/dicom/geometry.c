/* Places a series from the positions of its slices. A tilted gantry shows as a line of positions
 * that is not along the normal, and so as shear. */
#include <math.h>

#include "dicom_parts.h"

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void find_normal(const vxki_dicom_plane *plane, double normal[3])
{
    const double *x = plane->axes[0], *y = plane->axes[1];
    for (int a = 0; a < 3; a++)
        normal[a] = x[(a + 1) % 3] * y[(a + 2) % 3] - x[(a + 2) % 3] * y[(a + 1) % 3];
    const double length = sqrt(dot(normal, normal));
    for (int a = 0; a < 3 && length > 0; a++)
        normal[a] /= length;
}

static double pixel_size(const vxki_dicom_plane *plane)
{
    return fmin(plane->spacing[0], plane->spacing[1]);
}

static bool are_all_placed(const vxki_dicom_state *s)
{
    for (int64_t i = 0; i < s->slice_count; i++)
        if (!s->slices[i].plane->is_placed)
            return false;
    return true;
}

static int compare_along(const void *first, const void *second)
{
    const vxki_dicom_slice *a = first, *b = second;
    VXKI_ORDER_BY(a, b, along);
    VXKI_ORDER_BY(a, b, file);
    VXKI_ORDER_BY(a, b, plane);
    return 0;
}

/* Stands in for a position. The slices are in the order of their numbers, and a copy of a file
 * shares the place of its original. */
static double rank_of(const vxki_dicom_slice *slices, int64_t index)
{
    const vxki_dicom_slice *slice = &slices[index];
    return index ? slice[-1].along + !vxki_dicom_is_copy(slice - 1, slice) : 0;
}

int64_t vxki_dicom_find_places(vxki_dicom_state *s)
{
    vxki_dicom_slice *slices = s->slices;
    const bool placed = are_all_placed(s);
    const double same_place = placed ? 0.02 * pixel_size(slices->plane) : 0;
    double normal[3];
    find_normal(slices->plane, normal);
    for (int64_t i = 0; i < s->slice_count; i++)
        slices[i].along = placed ? dot(slices[i].plane->position, normal) : rank_of(slices, i);
    qsort(slices, (size_t)s->slice_count, sizeof *slices, compare_along);
    for (int64_t i = 1; i < s->slice_count; i++) {
        const bool moved = slices[i].along - slices[i - 1].along > same_place;
        slices[i].place = slices[i - 1].place + moved;
        if (!moved)
            slices[i].along = slices[i - 1].along;
    }
    return slices[s->slice_count - 1].place + 1;
}

static const vxki_dicom_slice *slice_at(const vxki_dicom_state *s, int64_t place)
{
    const vxki_dicom_slice *slice = s->slices;
    while (slice->place != place)
        slice++;
    return slice;
}

static vxk_status check_evenness(const vxk_reader *reader, const vxki_dicom_state *s,
                                 int64_t places)
{
    const vxki_steps *steps = &s->steps;
    if (steps->evenness == VXKI_EVEN)
        return VXK_OK;
    if (reader->opts.resample_slices)
        return vxki_check_resampled_count(steps, places);
    const vxki_dicom_slice *before = slice_at(s, steps->oddest);
    const vxki_dicom_slice *after = slice_at(s, steps->oddest + 1);
    if (steps->evenness == VXKI_GAPS)
        return vxki_fail(VXK_ERR_FORMAT,
                         "%" PRId64 " of its %" PRId64
                         " slices are missing: there is a gap of %.4g "
                         "mm between %s and %s, where the spacing is %.4g mm; " VXKI_RESAMPLE_ADVICE
                         " interpolates them",
                         steps->count - places, steps->count, after->along - before->along,
                         vxki_dicom_name(before).text, vxki_dicom_name(after).text, steps->step);
    return vxki_fail(
        VXK_ERR_FORMAT,
        "the spacing of its slices is uneven, from %.4g to %.4g mm (%.4g mm between %s "
        "and %s); " VXKI_RESAMPLE_ADVICE " interpolates them onto steps of %.4g mm",
        steps->least, steps->most, after->along - before->along, vxki_dicom_name(before).text,
        vxki_dicom_name(after).text, steps->step);
}

/* Checks that each slice lies on the line from the first, which gains `slant` for each millimetre
 * along the normal. */
static vxk_status check_line(const vxk_reader *reader, const vxki_dicom_state *s,
                             const double slant[3])
{
    const vxki_dicom_slice *first = s->slices, *worst = first;
    double farthest = 0;
    for (const vxki_dicom_slice *slice = first; slice < first + s->slice_count; slice++) {
        double off[3];
        for (int a = 0; a < 3; a++)
            off[a] = slice->plane->position[a] - first->plane->position[a] -
                     slant[a] * (slice->along - first->along);
        if (!(sqrt(dot(off, off)) <= farthest)) {
            farthest = sqrt(dot(off, off));
            worst = slice;
        }
    }
    const double pixels = farthest / pixel_size(first->plane);
    if (!(pixels <= 0.5))
        return vxki_fail(
            VXK_ERR_FORMAT,
            "its slices are no stack: %s lies %.4g mm to the side of the line from the "
            "first to the last",
            vxki_dicom_name(worst).text, farthest);
    if (pixels > 0.1)
        vxk_log(VXK_LOG_WARNINGS, "%s: %s lies %.2g pixels to the side of where it is stacked",
                reader->path, vxki_dicom_name(worst).text, pixels);
    return VXK_OK;
}

/* The normal itself, where the last slice is off it by no more than positions are rounded. */
static bool find_slant(const vxki_dicom_state *s, const double normal[3], double slant[3])
{
    const vxki_dicom_slice *first = s->slices, *last = first + s->slice_count - 1;
    const double extent = last->along - first->along;
    double aside[3];
    for (int a = 0; a < 3; a++)
        aside[a] = last->plane->position[a] - first->plane->position[a] - extent * normal[a];
    const bool is_tilted = extent > 0 && sqrt(dot(aside, aside)) > 0.05 * pixel_size(first->plane);
    for (int a = 0; a < 3; a++)
        slant[a] = normal[a] + (is_tilted ? aside[a] / extent : 0);
    return is_tilted;
}

static double nominal_step(const vxki_dicom_plane *plane)
{
    return plane->spacing[2] > 0 ? plane->spacing[2] : 1;
}

static vxk_status place_without_positions(vxk_reader *reader, const vxki_dicom_state *s)
{
    const vxki_dicom_plane *plane = s->slices->plane;
    const vxk_transform map = {
        {{plane->spacing[0]}, {0, plane->spacing[1]}, {0, 0, nominal_step(plane)}}};
    if (s->slice_count > 1)
        vxk_log(VXK_LOG_WARNINGS,
                "%s gives no positions, so its images are stacked by their numbers, %.4g mm apart",
                reader->path, nominal_step(plane));
    return vxki_reader_place(reader, &map);
}

static vxk_status place_by_positions(vxk_reader *reader, const vxki_dicom_state *s)
{
    vxk_status st;
    const vxki_dicom_plane *plane = s->slices->plane;
    const double step = s->steps.count > 1 ? s->steps.step : nominal_step(plane);
    double normal[3], slant[3];
    vxk_transform map;

    find_normal(plane, normal);
    const bool is_tilted = find_slant(s, normal, slant);
    VXKI_TRY(check_line(reader, s, slant));
    for (int a = 0; a < 3; a++) {
        map.m[a][0] = plane->axes[0][a] * plane->spacing[0];
        map.m[a][1] = plane->axes[1][a] * plane->spacing[1];
        map.m[a][2] = slant[a] * step;
        map.m[a][3] = plane->position[a];
    }
    VXKI_TRY(vxki_reader_place(reader, &map));
    if (is_tilted) {
        reader->itk = (vxki_itk_view){
            .cause = "stacks tilted slices along their normal", .map = map, .customary = true};
        for (int a = 0; a < 3; a++)
            reader->itk.map.m[a][2] = normal[a] * vxki_column_length(&map, 2);
    }
done:
    return st;
}

vxk_status vxki_dicom_place(vxk_reader *reader, vxki_dicom_state *s, int64_t places)
{
    vxk_status st;
    double *along = NULL;

    VXKI_NEW(along, places);
    for (int64_t i = 0; i < s->slice_count; i++)
        along[s->slices[i].place] = s->slices[i].along;
    VXKI_TRY(vxki_fit_steps(along, places, &s->steps));
    reader->desc.size[0] = s->slices->file->header.width;
    reader->desc.size[1] = s->slices->file->header.height;
    reader->desc.size[2] = s->steps.count;
    VXKI_TRY(are_all_placed(s) ? place_by_positions(reader, s)
                               : place_without_positions(reader, s));
    VXKI_TRY(check_evenness(reader, s, places));
done:
    free(along);
    return st;
}

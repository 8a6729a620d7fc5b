/* Sorts the slices of a series into channels (echoes, and kinds of image) and frames (time). */
#include "dicom_parts.h"
#include "io/images/folder/choice.h"

static int compare_contrasts(const vxki_dicom_slice *a, const vxki_dicom_slice *b)
{
    VXKI_ORDER_BY(a, b, plane->component);
    /* Reversed, so that ORIGINAL comes before DERIVED. */
    const int by_origin = b->plane->image_type[0] - a->plane->image_type[0];
    if (by_origin)
        return by_origin;
    VXKI_ORDER_BY(a, b, plane->echo_time);
    VXKI_ORDER_BY(a, b, plane->echo_number);
    return strcmp(a->plane->image_type, b->plane->image_type);
}

/* By what all slices of one frame may share. */
static int compare_moments(const void *first, const void *second)
{
    const vxki_dicom_slice *a = first, *b = second;
    VXKI_ORDER_BY(a, b, plane->time_index);
    VXKI_ORDER_BY(a, b, plane->acquisition);
    return 0;
}

static int compare_by_place_and_time(const void *first, const void *second)
{
    const vxki_dicom_slice *a = first, *b = second;
    VXKI_ORDER_BY(a, b, place);
    const int order = compare_moments(a, b);
    if (order)
        return order;
    VXKI_ORDER_BY(a, b, plane->trigger_time);
    VXKI_ORDER_BY(a, b, file->header.instance_number);
    VXKI_ORDER_BY(a, b, file->header.instance);
    VXKI_ORDER_BY(a, b, plane->frame);
    VXKI_ORDER_BY(a, b, file);
    return 0;
}

static int compare_by_contrast(const void *a, const void *b)
{
    const int order = compare_contrasts(a, b);
    return order ? order : compare_by_place_and_time(a, b);
}

static int compare_by_volume(const void *first, const void *second)
{
    const vxki_dicom_slice *a = first, *b = second;
    VXKI_ORDER_BY(a, b, channel);
    VXKI_ORDER_BY(a, b, frame);
    return compare_by_place_and_time(a, b);
}

static void sort(vxki_dicom_slice *slices, int64_t count,
                 int (*compare)(const void *, const void *))
{
    qsort(slices, (size_t)count, sizeof *slices, compare);
}

bool vxki_dicom_is_copy(const vxki_dicom_slice *a, const vxki_dicom_slice *b)
{
    const vxki_dicom_header *first = &a->file->header, *second = &b->file->header;
    return a->file != b->file && first->instance && first->instance == second->instance &&
           first->instance_number == second->instance_number &&
           a->plane->frame == b->plane->frame && a->place == b->place && !compare_contrasts(a, b) &&
           !compare_moments(a, b);
}

/* A file that was sent or saved twice would pass for a second frame. */
static void drop_copies(const vxk_reader *reader, vxki_dicom_state *s)
{
    int64_t kept = 1;
    for (int64_t i = 1; i < s->slice_count; i++) {
        if (!vxki_dicom_is_copy(&s->slices[kept - 1], &s->slices[i]))
            s->slices[kept++] = s->slices[i];
        else if (kept == i)
            vxk_log(VXK_LOG_WARNINGS, "%s: %s is a duplicate of %s; such copies are ignored",
                    reader->path, s->slices[i].file->name, s->slices[kept - 1].file->name);
    }
    s->slice_count = kept;
}

/* How often the places of a channel are repeated. */
typedef struct repeats {
    int64_t places, repeated_places;
    int64_t least, most;                  /* Slices at one place. */
    const vxki_dicom_slice *rare, *dense; /* The last at such places. */
    bool moments_differ;                  /* Between the slices of each place. */
} repeats;

/* Also gives each slice its rank at its place, as its frame. */
static repeats count_repeats(vxki_dicom_slice *slices, int64_t count)
{
    repeats r = {.least = INT64_MAX, .rare = slices, .dense = slices, .moments_differ = true};
    for (vxki_dicom_slice *slice = slices; slice < slices + count; slice++) {
        const bool repeated = slice > slices && slice[-1].place == slice->place;
        slice->frame = repeated ? slice[-1].frame + 1 : 0;
        r.places += !repeated;
        r.repeated_places += slice->frame == 1;
        r.moments_differ = r.moments_differ && !(repeated && !compare_moments(slice - 1, slice));
        if (slice + 1 < slices + count && slice[1].place == slice->place)
            continue;
        if (slice->frame + 1 < r.least) {
            r.least = slice->frame + 1;
            r.rare = slice;
        }
        if (slice->frame + 1 > r.most) {
            r.most = slice->frame + 1;
            r.dense = slice;
        }
    }
    return r;
}

/* Makes each moment a frame. Returns their number, and the first slice after a jump in theirs. */
static int64_t number_moments(vxki_dicom_slice *slices, int64_t count, vxki_dicom_slice *after_jump)
{
    double usual_step = 0;
    sort(slices, count, compare_moments);
    slices->frame = 0;
    for (vxki_dicom_slice *slice = slices + 1; slice < slices + count; slice++) {
        slice->frame = slice[-1].frame + (compare_moments(slice - 1, slice) != 0);
        double step = slice->plane->time_index - slice[-1].plane->time_index;
        if (step == 0)
            step = slice->plane->acquisition - slice[-1].plane->acquisition;
        if (step != 0 && usual_step != 0 && step != usual_step && !after_jump->file)
            *after_jump = step > usual_step ? *slice : slice[-1];
        if (step != 0)
            usual_step = step;
    }
    return slices[count - 1].frame + 1;
}

/* The slices are one channel's, by place and time. */
static vxk_status number_frames(const vxk_reader *reader, vxki_dicom_slice *slices, int64_t count)
{
    repeats r = count_repeats(slices, count);
    if (2 * r.repeated_places <= r.places) { /* No series in time, but perhaps an overlap. */
        for (int64_t i = 0; i < count; i++)
            slices[i].frame = 0;
        return VXK_OK;
    }
    vxki_dicom_slice after_jump = {0};
    if (r.moments_differ && number_moments(slices, count, &after_jump) == r.most) {
        if (after_jump.file)
            vxk_log(VXK_LOG_WARNINGS,
                    "%s: there is a gap in the numbers of its frames before %s, so some may be "
                    "missing",
                    reader->path, vxki_dicom_name(&after_jump).text);
        return VXK_OK;
    }
    sort(slices, count, compare_by_place_and_time);
    r = count_repeats(slices, count);
    if (r.least == r.most)
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "slices are missing or duplicated, and nothing says in which frames: %" PRId64
                     " lie at the place of %s, but %" PRId64 " at that of %s",
                     r.most, vxki_dicom_name(r.dense).text, r.least, vxki_dicom_name(r.rare).text);
}

static vxk_status number_volumes(vxk_reader *reader, vxki_dicom_state *s, int64_t places)
{
    vxk_status st = VXK_OK;
    vxki_dicom_slice *slices = s->slices;
    int64_t channels = 0;
    /* Where no place is repeated, there is one volume, whatever else differs between slices. */
    const bool is_one_volume = s->slice_count == places;
    for (int64_t start = 0, end = 0; start < s->slice_count && !is_one_volume; start = end) {
        while (end < s->slice_count && !compare_contrasts(&slices[start], &slices[end]))
            slices[end++].channel = channels;
        channels++;
        VXKI_TRY(number_frames(reader, slices + start, end - start));
    }
    for (int64_t i = 0; i < s->slice_count; i++)
        reader->info.frames = VXKI_MAX(reader->info.frames, slices[i].frame + 1);
    reader->colour = slices->file->header.pixels.samples > 1 && channels <= 1;
    reader->info.channels = VXKI_MAX(channels, 1) * slices->file->header.pixels.samples;
done:
    return st;
}

static vxk_status drop_overlaps(const vxk_reader *reader, vxki_dicom_state *s)
{
    int64_t kept = 1;
    for (int64_t i = 1; i < s->slice_count; i++) {
        const vxki_dicom_slice *before = &s->slices[kept - 1], *slice = &s->slices[i];
        if (slice->channel != before->channel || slice->frame != before->frame ||
            slice->place != before->place)
            s->slices[kept++] = *slice;
        else if (!reader->opts.resample_slices)
            return vxki_fail(VXK_ERR_FORMAT,
                             "it has duplicate slices: %s and %s lie at the same "
                             "place; " VXKI_RESAMPLE_ADVICE " keeps the earlier of each pair",
                             vxki_dicom_name(before).text, vxki_dicom_name(slice).text);
    }
    s->slice_count = kept;
    return VXK_OK;
}

static int64_t slices_before(const vxki_dicom_state *s, int64_t frame, int64_t channel)
{
    int64_t before = 0;
    for (int64_t end = s->slice_count; before < end;) {
        const int64_t middle = (before + end) / 2;
        const vxki_dicom_slice *slice = &s->slices[middle];
        if (slice->channel < channel || (slice->channel == channel && slice->frame < frame))
            before = middle + 1;
        else
            end = middle;
    }
    return before;
}

vxk_status vxki_dicom_find_volume(const vxk_reader *reader, int64_t frame, int64_t channel,
                                  int64_t *first, int64_t *count)
{
    const vxki_dicom_state *s = reader->state;
    const int64_t contrast = channel / s->slices->file->header.pixels.samples;
    *first = slices_before(s, frame, contrast);
    *count = slices_before(s, frame + 1, contrast) - *first;
    vxki_blend end;
    const bool spans_grid =
        vxki_find_blend(&s->steps, s->places + *first, *count, 0, &end) &&
        vxki_find_blend(&s->steps, s->places + *first, *count, s->steps.count - 1, &end);
    if (spans_grid && (reader->opts.resample_slices || *count == s->steps.count))
        return VXK_OK;
    return vxki_fail(VXK_ERR_FORMAT,
                     "slices are missing from frame %" PRId64 " of channel %" PRId64
                     ", which has %" PRId64 " of %" PRId64 "%s%s%s",
                     frame, channel, *count, s->steps.count, *count ? ", beginning with " : "",
                     *count ? vxki_dicom_name(&s->slices[*first]).text : "",
                     spans_grid ? "; " VXKI_RESAMPLE_ADVICE " interpolates them"
                                : "; choose another volume");
}

static vxk_status check_volume(const vxk_reader *reader, int64_t frame, int64_t channel)
{
    int64_t first, count;
    return vxki_dicom_find_volume(reader, frame, channel, &first, &count);
}

vxk_status vxki_dicom_stack(vxk_reader *reader, vxki_dicom_state *s)
{
    vxk_status st;
    const int64_t places = vxki_dicom_find_places(s);
    VXKI_TRY(vxki_dicom_place(reader, s, places));
    sort(s->slices, s->slice_count, compare_by_contrast);
    drop_copies(reader, s);
    VXKI_TRY(number_volumes(reader, s, places));
    sort(s->slices, s->slice_count, compare_by_volume);
    VXKI_TRY(drop_overlaps(reader, s));

    VXKI_NEW(s->places, s->slice_count);
    for (int64_t i = 0; i < s->slice_count; i++)
        s->places[i] = s->slices[i].along;
    const vxki_dicom_header *header = &s->slices->file->header;
    const int64_t volumes = reader->info.frames * reader->info.channels / header->pixels.samples;
    s->interpolates = reader->opts.resample_slices &&
                      (s->steps.evenness != VXKI_EVEN || s->slice_count / volumes < places);
    VXKI_TRY(vxki_check_wanted_volumes(reader, check_volume));
    /* Only echo-planar series, with a volume in each file, take a frame in one repetition. */
    const double quickest_volume = 0.1;
    if (reader->info.frames > 1 && header->planes > 1 && header->planes == places &&
        header->repetition_seconds >= quickest_volume)
        reader->time_step = header->repetition_seconds;
done:
    return st;
}

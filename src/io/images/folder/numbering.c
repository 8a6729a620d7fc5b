/* Finds what the numbers in the names of files count: slices, channels or frames. */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "folder_parts.h"
#include "names.h"

enum {
    MOST_FIELDS = 16,
    NO_AXIS = -1
};

/* A number that differs between the names. */
typedef struct field {
    int run;      /* Which run of digits it is. */
    bool decimal; /* The next run is its fraction. */
} field;

/* NULL if the name has too few. */
static const char *find_run(const char *name, int run)
{
    name += strcspn(name, VXKI_DIGITS);
    for (; run > 0 && *name; run--) {
        name += strspn(name, VXKI_DIGITS);
        name += strcspn(name, VXKI_DIGITS);
    }
    return *name ? name : NULL;
}

static double value_of(const char *name, field f)
{
    char text[64];
    const char *digits = find_run(name, f.run);
    size_t length = strspn(digits, VXKI_DIGITS);
    if (f.decimal)
        length += 1 + strspn(digits + length + 1, VXKI_DIGITS);
    snprintf(text, sizeof text, "%.*s", (int)length, digits);
    return strtod(text, NULL);
}

static bool varies(const vxki_slot *slots, int64_t count, int run)
{
    const field f = {.run = run};
    for (int64_t i = 1; i < count; i++)
        if (value_of(slots[i].name, f) != value_of(slots->name, f))
            return true;
    return false;
}

static bool share_pattern(const vxki_slot *slots, int64_t count)
{
    for (int64_t i = 1; i < count; i++)
        if (vxki_compare_patterns(slots->name, slots[i].name))
            return false;
    return true;
}

static int find_fields(const vxki_slot *slots, int64_t count, field fields[MOST_FIELDS])
{
    int found = 0;
    const char *digits;
    for (int run = 0; found < MOST_FIELDS && (digits = find_run(slots->name, run)); run++) {
        if (!varies(slots, count, run))
            continue;
        const char *after = digits + strspn(digits, VXKI_DIGITS);
        const bool decimal =
            after[0] == '.' && isdigit((unsigned char)after[1]) && varies(slots, count, run + 1);
        fields[found++] = (field){run, decimal};
        run += decimal;
    }
    return found;
}

/* The axis that the word before a number names, as in "_t012" or "ch-1". */
static int labelled_axis(const char *name, field f)
{
    static const char *const LABELS[3][6] = {[VXKI_BY_SLICE] = {"z", "slice", "plane"},
                                             [VXKI_BY_CHANNEL] = {"c", "ch", "channel", "w"},
                                             [VXKI_BY_FRAME] = {"t", "tp", "tm", "time", "frame"}};
    const char *end = find_run(name, f.run);
    end -= end > name && strchr("_- =", end[-1]);
    const char *start = end;
    while (start > name && isalpha((unsigned char)start[-1]))
        start--;
    const size_t length = (size_t)(end - start);
    for (int axis = 0; axis < 3; axis++)
        for (const char *const *label = LABELS[axis]; *label; label++)
            if (strlen(*label) == length && !strncasecmp(start, *label, length))
                return axis;
    return NO_AXIS;
}

/* Gives each field an axis of its own. One without a label takes the first that is free. */
static bool assign_axes(const char *name, const field *fields, int count, bool hold_volumes,
                        int axes[MOST_FIELDS])
{
    bool taken[3] = {[VXKI_BY_SLICE] = hold_volumes};
    int unlabelled = NO_AXIS;
    for (int i = 0; i < count; i++) {
        axes[i] = labelled_axis(name, fields[i]);
        if (axes[i] == NO_AXIS ? unlabelled != NO_AXIS : taken[axes[i]])
            return false;
        if (axes[i] == NO_AXIS)
            unlabelled = i;
        else
            taken[axes[i]] = true;
    }
    if (unlabelled == NO_AXIS)
        return true;
    axes[unlabelled] = taken[VXKI_BY_SLICE] ? VXKI_BY_FRAME : VXKI_BY_SLICE;
    return !taken[axes[unlabelled]];
}

/* Whether a field alone counts the files, while any others, such as times, only ride along. */
static bool counts_files(const vxki_slot *slots, int64_t count, field f)
{
    for (int64_t i = 1; i < count; i++)
        if (value_of(slots[i].name, f) <= value_of(slots[i - 1].name, f))
            return false;
    return true;
}

static double span_of(const vxki_slot *slots, int64_t count, field f)
{
    return value_of(slots[count - 1].name, f) - value_of(slots->name, f);
}

static void take_numbers(vxki_slot *slots, int64_t count, field f, int axis)
{
    for (int64_t i = 0; i < count; i++)
        slots[i].number[axis] = value_of(slots[i].name, f);
}

/* False if the names do not say where the files go. */
static bool read_numbers(vxki_slot *slots, int64_t count, bool hold_volumes)
{
    const int main_axis = hold_volumes ? VXKI_BY_FRAME : VXKI_BY_SLICE;
    field fields[MOST_FIELDS];
    int axes[MOST_FIELDS];
    const int found = share_pattern(slots, count) ? find_fields(slots, count, fields) : 0;
    const field *counter = found == 1 ? fields : NULL;
    for (const field *f = fields; f < fields + found; f++)
        if (counts_files(slots, count, *f) &&
            (!counter || span_of(slots, count, *f) < span_of(slots, count, *counter)))
            counter = f;
    if (counter) {
        const bool of_channels = labelled_axis(slots->name, *counter) == VXKI_BY_CHANNEL;
        take_numbers(slots, count, *counter,
                     hold_volumes && of_channels ? VXKI_BY_CHANNEL : main_axis);
        return true;
    }
    if (found && assign_axes(slots->name, fields, found, hold_volumes, axes)) {
        for (int i = 0; i < found; i++)
            take_numbers(slots, count, fields[i], axes[i]);
        return true;
    }
    for (int64_t i = 0; i < count; i++)
        slots[i].number[main_axis] = (double)i;
    return false;
}

static int compare_slots(const void *first, const void *second)
{
    const vxki_slot *a = first, *b = second;
    for (int axis = VXKI_BY_FRAME; axis >= VXKI_BY_SLICE; axis--)
        if (a->number[axis] != b->number[axis])
            return a->number[axis] < b->number[axis] ? -1 : 1;
    return 0;
}

/* Checks that the sorted slots fill a box, whose lengths show in where a slower number changes. */
static vxk_status find_lengths(vxki_numbering *n, int64_t count)
{
    const vxki_slot *slots = n->slots;
    int64_t volume = 1, frame = 1;
    for (int64_t i = 1; i < count; i++) {
        if (!compare_slots(&slots[i - 1], &slots[i]))
            return vxki_fail(VXK_ERR_FORMAT, "%s and %s have the same number; remove the duplicate",
                             slots[i - 1].name, slots[i].name);
        const bool in_first_frame = slots[i].number[VXKI_BY_FRAME] == slots->number[VXKI_BY_FRAME];
        frame += in_first_frame;
        volume +=
            in_first_frame && slots[i].number[VXKI_BY_CHANNEL] == slots->number[VXKI_BY_CHANNEL];
    }
    for (int64_t i = 0; i <= count; i++) {
        const bool fits =
            i == count
                ? count % frame == 0 && frame % volume == 0
                : !compare_slots(
                      &slots[i],
                      &(vxki_slot){
                          .number = {slots[i % volume].number[VXKI_BY_SLICE],
                                     slots[i % frame / volume * volume].number[VXKI_BY_CHANNEL],
                                     slots[i / frame * frame].number[VXKI_BY_FRAME]}});
        if (!fits)
            return vxki_fail(VXK_ERR_FORMAT,
                             "its frames and channels do not all have the same files: one is "
                             "missing or extra, as shows after %s",
                             slots[i - 1].name);
    }
    memcpy(n->length, (int64_t[]){volume, frame / volume, count / frame}, sizeof n->length);
    return VXK_OK;
}

/* Fits steps to the numbers of every `stride`th slot. */
static vxk_status fit_axis(const vxki_numbering *n, int axis, int64_t stride, vxki_steps *steps)
{
    for (int64_t i = 0; i < n->length[axis]; i++)
        n->places[i] = n->slots[i * stride].number[axis];
    return vxki_fit_steps(n->places, n->length[axis], steps);
}

static vxk_status warn_of_missing_frames(const vxk_reader *reader, const vxki_numbering *n)
{
    vxki_steps steps;
    const int64_t stride = n->length[VXKI_BY_SLICE] * n->length[VXKI_BY_CHANNEL];
    const vxk_status st = fit_axis(n, VXKI_BY_FRAME, stride, &steps);
    if (st == VXK_OK && steps.evenness != VXKI_EVEN)
        vxk_log(VXK_LOG_WARNINGS,
                "%s: there is a gap in the numbers between %s and %s, so frames may be missing",
                reader->path, n->slots[steps.oddest * stride].name,
                n->slots[(steps.oddest + 1) * stride].name);
    return st;
}

static vxk_status fit_slices(const vxk_reader *reader, vxki_numbering *n)
{
    const int64_t count = n->length[VXKI_BY_SLICE];
    const vxk_status st = fit_axis(n, VXKI_BY_SLICE, 1, &n->steps);
    if (st != VXK_OK || n->steps.evenness == VXKI_EVEN)
        return st;
    if (reader->opts.resample_slices)
        return vxki_check_resampled_count(&n->steps, count);
    const vxki_slot *before = &n->slots[n->steps.oddest], *after = before + 1;
    const bool is_count =
        n->steps.evenness == VXKI_GAPS && vxki_check_resampled_count(&n->steps, count) == VXK_OK;
    if (is_count)
        return vxki_fail(
            VXK_ERR_FORMAT,
            "there is a gap in the numbers between %s and %s: %.10g is missing (%" PRId64
            " of %" PRId64 " slices in all); " VXKI_RESAMPLE_ADVICE " interpolates them",
            before->name, after->name, before->number[VXKI_BY_SLICE] + n->steps.step,
            n->steps.count - count, n->steps.count);
    /* Times and angles make uneven numbers, and say nothing of what is missing. */
    vxk_log(VXK_LOG_WARNINGS,
            "%s: the numbers of its files are uneven, as in the gap between %s and %s; the slices "
            "are stacked evenly",
            reader->path, before->name, after->name);
    for (int64_t i = 0; i < count; i++)
        n->places[i] = (double)i;
    return vxki_fit_steps(n->places, count, &n->steps);
}

vxk_status vxki_number_files(const vxk_reader *reader, const vxki_listing *listing,
                             bool hold_volumes, vxki_numbering *n)
{
    vxk_status st;
    const int64_t count = (int64_t)listing->count;
    VXKI_REQUIRE(listing->count > 1, VXK_ERR_ARG, "a stack needs two files or more");
    VXKI_NEW(n->slots, count);
    VXKI_NEW(n->places, count);
    for (size_t i = 0; i < listing->count; i++)
        n->slots[i] = (vxki_slot){.path = listing->paths[i], .name = vxki_listed_name(listing, i)};
    if (!read_numbers(n->slots, count, hold_volumes))
        vxk_log(VXK_LOG_WARNINGS,
                "%s: no one number counts its files, so they are stacked in the order of their "
                "names, from %s to %s",
                reader->path, n->slots->name, n->slots[count - 1].name);
    qsort(n->slots, (size_t)count, sizeof *n->slots, compare_slots);
    VXKI_TRY(find_lengths(n, count));
    VXKI_TRY(warn_of_missing_frames(reader, n));
    VXKI_TRY(fit_slices(reader, n));
done:
    return st;
}

/* Opens DICOM files: reads their headers, chooses a series, and says what is not applied. */
#include "dicom.h"

#include <fcntl.h>
#include <unistd.h>

#include "dicom_parts.h"
#include "io/guard.h"
#include "io/images/folder/choice.h"

/* Old files have no preamble, and begin with an early element of group 2 or 8. */
static bool begins_with_element(const unsigned char *head)
{
    const bool has_vr = head[4] >= 'A' && head[4] <= 'Z' && head[5] >= 'A' && head[5] <= 'Z';
    const size_t length = has_vr ? head[6] + 256U * head[7] : head[4];
    const size_t longest = 96;
    if ((head[0] != 2 && head[0] != 8) || head[1] || head[2] > 0x18 || head[3] || length > longest)
        return false;
    const unsigned char *next = head + 8 + length; /* Raw pixels would rarely go on so. */
    return (has_vr || !(head[5] | head[6] | head[7])) && next[0] == head[0] && !next[1] &&
           next[2] > head[2] && !next[3];
}

bool vxki_is_dicom(const char *path)
{
    unsigned char head[132];
    if (vxki_match_suffix(path, vxki_dicom.suffixes))
        return true;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    const bool has_head = pread(fd, head, sizeof head, 0) == sizeof head;
    close(fd);
    return has_head && (!memcmp(head + 128, "DICM", 4) || begins_with_element(head));
}

static void close_dicom(void *state)
{
    vxki_dicom_state *s = state;
    for (int w = 0; w < VXKI_MOST_WORKERS; w++) {
        vxki_dicom_stop(&s->workers[w].module);
        free(s->workers[w].frame);
        free(s->workers[w].rows);
    }
    for (size_t i = 0; s->files && i < s->listing.count; i++)
        free(s->files[i].planes);
    free(s->files);
    free(s->all_slices);
    free(s->all_series);
    free(s->places);
    vxki_listing_clear(&s->listing);
}

static vxk_status survey(vxki_dicom_state *s, vxki_listing *listing)
{
    s->listing = *listing;
    *listing = (vxki_listing){0};
    const vxk_status st = vxki_dicom_read_headers(s);
    return st == VXK_OK ? vxki_dicom_find_series(s) : st;
}

/* The name of the only series with this UID, or else `wanted` itself. */
static const char *name_for_uid(const vxki_dicom_state *s, const char *wanted)
{
    const char *name = wanted;
    for (size_t i = 0; wanted && i < s->series_count; i++)
        if (*wanted && !strcmp(s->all_series[i].slices->file->header.series_uid, wanted)) {
            if (name != wanted)
                return wanted;
            name = s->all_series[i].name;
        }
    return name;
}

static vxk_status choose_series(const vxk_reader *reader, vxki_dicom_state *s)
{
    vxk_status st;
    vxk_series_entry *entries = NULL;
    size_t chosen;

    VXKI_NEW(entries, s->series_count);
    for (size_t i = 0; i < s->series_count; i++)
        entries[i] = vxki_dicom_entry(&s->all_series[i]);
    VXKI_TRY(vxki_choose_series(entries, s->series_count, name_for_uid(s, reader->opts.series),
                                &chosen));
    s->slices = s->all_series[chosen].slices;
    s->slice_count = s->all_series[chosen].count;
    /* A damaged file has no orientation, so it has not been sorted in with its fellows. */
    const char *uid = s->slices->file->header.series_uid;
    for (size_t i = 0; i < s->listing.count; i++) {
        const vxki_dicom_header *header = &s->files[i].header;
        if (header->planes && !strcmp(header->series_uid, uid))
            VXKI_TRY(vxki_dicom_blame(s, &s->files[i], vxki_dicom_status(&header->outcome)));
    }
done:
    free(entries);
    return st;
}

static void tell_remarks(const vxk_reader *reader, const vxki_dicom_state *s)
{
    static const struct {
        int remark;
        const char *text;
    } REMARKS[] = {
        {VXKI_DICOM_NO_PIXEL_SIZE, "gives no Pixel Spacing, so its pixels count as 1 mm"},
        {VXKI_DICOM_MIN_IS_WHITE, "is MONOCHROME1, whose least value is white; it is not inverted"},
        {VXKI_DICOM_PALETTE, "has a palette, which is not applied; the values are its indices"},
        {VXKI_DICOM_MODALITY_TABLE, "has a Modality LUT, which is not applied"},
        {VXKI_DICOM_NO_MOSAIC_NORMAL, "is a mosaic that has lost the direction of its slices, so "
                                      "the volume may be mirrored and misplaced"},
    };
    int remarks = 0;
    for (int64_t i = 0; i < s->slice_count; i++)
        remarks |= s->slices[i].file->header.remarks;
    for (size_t i = 0; i < VXKI_COUNT(REMARKS); i++)
        if (remarks & REMARKS[i].remark)
            vxk_log(VXK_LOG_WARNINGS, "%s %s", reader->path, REMARKS[i].text);
}

vxk_status vxki_dicom_open_files(vxk_reader *reader, vxki_listing *listing)
{
    vxk_status st;
    vxki_dicom_state *s;

    reader->format = &vxki_dicom;
    VXKI_NEW(s, 1);
    reader->state = s;
    VXKI_TRY(survey(s, listing));
    VXKI_TRY(choose_series(reader, s));
    VXKI_TRY(vxki_dicom_stack(reader, s));
    tell_remarks(reader, s);
    const vxki_dicom_header *header = &s->slices->file->header;
    snprintf(reader->info.format, sizeof reader->info.format, "DICOM%s",
             header->width < header->pixels.columns ? " mosaic" : "");
    reader->info.compressed = header->pixels.storage > VXKI_DICOM_BIG_ENDIAN;
    reader->encoding.type = (int)vxki_dicom_type(s);
    for (int w = 0; w < VXKI_MOST_WORKERS && !reader->info.compressed; w++)
        vxki_dicom_stop(&s->workers[w].module);
    vxki_guard_images_left_unread(); /* No output can stand in for a DICOM file. */
done:
    return st;
}

vxk_status vxki_dicom_list_files(vxki_listing *listing, vxk_series_visitor visit, void *user)
{
    vxki_dicom_state s = {0};
    const vxk_status st = survey(&s, listing);
    for (size_t i = 0; st == VXK_OK && i < s.series_count; i++) {
        const vxk_series_entry entry = vxki_dicom_entry(&s.all_series[i]);
        visit(user, &entry);
    }
    close_dicom(&s);
    return st;
}

static vxk_status open_file(vxk_reader *reader)
{
    vxk_status st;
    vxki_listing listing = {0};
    int64_t length;
    VXKI_TRY(vxki_check_readable(reader->path, &length));
    VXKI_TRY(vxki_list_files(reader->path, /*deep=*/false, &listing));
    VXKI_TRY(vxki_dicom_open_files(reader, &listing));
    const vxki_dicom_state *s = reader->state;
    if (s->slice_count == 1 && s->slices->plane->is_placed)
        vxk_log(VXK_LOG_WARNINGS, "%s is one slice; name its folder to read the whole series",
                reader->path);
done:
    vxki_listing_clear(&listing);
    return st;
}

static vxk_status list_file(const char *path, vxk_series_visitor visit, void *user)
{
    vxk_status st;
    vxki_listing listing = {0};
    int64_t length;
    VXKI_TRY(vxki_check_readable(path, &length));
    VXKI_TRY(vxki_list_files(path, /*deep=*/false, &listing));
    VXKI_TRY(vxki_dicom_list_files(&listing, visit, user));
done:
    vxki_listing_clear(&listing);
    return st;
}

const vxki_format vxki_dicom = {.name = "DICOM",
                                .suffixes = ".dcm .dicom .ima",
                                .open = open_file,
                                .list = list_file,
                                .read = vxki_dicom_read,
                                .close = close_dicom};

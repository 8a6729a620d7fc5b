/* A folder or a pattern: finds what its files are, and hands them to their reader. */
#include "folder_parts.h"

#include "choice.h"
#include "io/images/dicom/dicom.h"
#include "io/images/tiff/ome.h"
#include "io/parallel.h"
#include "names.h"

typedef enum kind {
    STRAY,
    IMAGE,
    DICOM,
    DICOM_INDEX,
    KIND_COUNT
} kind;

/* Also a format that this build lacks, so that its absence is named. */
static const vxki_format *format_of(const char *path)
{
    const vxki_format *format = NULL;
    vxki_find_format(path, &format);
    return format && vxki_match_suffix(path, format->suffixes) ? format : NULL;
}

static kind kind_of(const char *path)
{
    if (vxki_match_suffix(vxki_base_name(path), "DICOMDIR"))
        return DICOM_INDEX;
    /* Scanners use .img for DICOM. Otherwise its header stands for it. */
    if (format_of(path) && !vxki_match_suffix(path, ".img .img.gz"))
        return IMAGE;
    return vxki_is_dicom(path) ? DICOM : STRAY;
}

/* A file that is cut too short to be known as DICOM still has a name like its neighbour's. */
static bool is_lost_dicom(const vxki_listing *listing, const kind *kinds, size_t i)
{
    const char *path = listing->paths[i];
    if (kinds[i] != STRAY || !strpbrk(vxki_base_name(path), VXKI_DIGITS))
        return false;
    return (i > 0 && kinds[i - 1] == DICOM &&
            !vxki_compare_patterns(listing->paths[i - 1], path)) ||
           (i + 1 < listing->count && kinds[i + 1] == DICOM &&
            !vxki_compare_patterns(listing->paths[i + 1], path));
}

/* Keeps the DICOM files or the other images, whichever the folder is of, and counts each kind. */
static vxk_status sift(vxki_listing *listing, size_t counts[KIND_COUNT], kind *kept)
{
    vxk_status st = VXK_OK;
    kind *kinds = NULL;
    bool *wanted = NULL;

    VXKI_NEW(kinds, listing->count);
    VXKI_NEW(wanted, listing->count);
    memset(counts, 0, KIND_COUNT * sizeof *counts);
    for (size_t i = 0; i < listing->count; i++) {
        kinds[i] = kind_of(listing->paths[i]);
        counts[kinds[i]]++;
    }
    /* A viewer may leave a few pictures for each DICOM file. */
    if (*kept != DICOM)
        *kept = counts[DICOM] && 4 * counts[DICOM] >= counts[IMAGE] ? DICOM : IMAGE;
    for (size_t i = 0; i < listing->count; i++)
        wanted[i] = kinds[i] == *kept || (*kept == DICOM && is_lost_dicom(listing, kinds, i));
    vxki_listing_keep(listing, wanted);
done:
    free(kinds);
    free(wanted);
    return st;
}

/* Only DICOM is looked for in subfolders, where discs and archives keep it. */
static vxk_status survey(const char *path, vxki_listing *listing, kind *found)
{
    vxk_status st;
    size_t counts[KIND_COUNT];
    *found = IMAGE;
    VXKI_TRY(vxki_list_files(path, /*deep=*/false, listing));
    VXKI_TRY(sift(listing, counts, found));
    if (!listing->count || counts[DICOM_INDEX]) {
        vxki_listing_clear(listing);
        *found = DICOM;
        VXKI_TRY(vxki_list_files(path, /*deep=*/true, listing));
        VXKI_TRY(sift(listing, counts, found));
    }
    VXKI_REQUIRE(listing->count, VXK_ERR_UNSUPPORTED, "%s",
                 counts[IMAGE] ? "its images are in subfolders; name one of those"
                               : "it holds no DICOM, and no images of a format that voxkern reads");
done:
    return st;
}

/* Files whose names differ only in their numbers. */
typedef struct groups {
    vxk_series_entry *entries; /* Their names are patterns, and ours. */
    size_t *examples;          /* The first file of each. */
    size_t count;
} groups;

static void clear_groups(groups *g)
{
    for (size_t i = 0; i < g->count; i++)
        free((char *)g->entries[i].name);
    free(g->entries);
    free(g->examples);
}

static int compare_by_pattern(const void *first, const void *second)
{
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    const int order = vxki_compare_patterns(a, b);
    return order ? order : vxki_compare_naturally(a, b);
}

/* As in "flat_*.tif". */
static vxk_status write_pattern(const char *name, const char **pattern)
{
    char *text;
    const vxk_status st = vxki_format_text(&text, "%s", name);
    if (st != VXK_OK)
        return st;
    for (char *c = text; *(c += strcspn(c, VXKI_DIGITS)); c++) {
        const char *after = c + strspn(c, VXKI_DIGITS);
        memmove(c + 1, after, strlen(after) + 1);
        *c = '*';
    }
    *pattern = text;
    return VXK_OK;
}

/* Sorts the listing by pattern. A file like no other is in no group. */
static vxk_status find_groups(vxki_listing *listing, groups *g)
{
    vxk_status st = VXK_OK;
    char **paths = listing->paths;
    qsort(paths, listing->count, sizeof *paths, compare_by_pattern);
    VXKI_NEW(g->entries, listing->count / 2);
    VXKI_NEW(g->examples, listing->count / 2);
    for (size_t start = 0, end = 0; start < listing->count; start = end) {
        while (end < listing->count && !vxki_compare_patterns(paths[start], paths[end]))
            end++;
        if (end - start < 2)
            continue;
        vxk_series_entry *entry = &g->entries[g->count];
        VXKI_TRY(write_pattern(vxki_listed_name(listing, start), &entry->name));
        entry->description = vxki_listed_name(listing, start);
        entry->planes = (int64_t)(end - start);
        g->examples[g->count++] = start;
    }
done:
    return st;
}

/* From the first file of each. A group that cannot be read keeps a size of 0. */
static void measure_groups(const vxki_listing *listing, const groups *g)
{
    int warnings = 0, *outer = vxki_count_log_lines(&warnings);
    for (size_t i = 0; i < g->count; i++) {
        vxk_reader *file = NULL;
        if (vxki_open_listed(listing->paths[g->examples[i]], "", &(vxk_read_opts){0}, &file) ==
            VXK_OK) {
            memcpy(g->entries[i].size, file->desc.size, sizeof g->entries[i].size);
            g->entries[i].planes *= file->desc.size[2] * file->info.frames * file->info.channels;
        }
        vxk_reader_release(file);
    }
    vxki_count_log_lines(outer);
}

/* Where the names share nothing, the files of the commonest format belong together. */
static void want_commonest_format(const vxki_listing *listing, bool *wanted)
{
    const vxki_format *leader = NULL;
    size_t lead = 0;
    for (size_t i = 0; i < listing->count; i++) { /* A majority outlasts all others in pairs. */
        const vxki_format *format = format_of(listing->paths[i]);
        leader = lead ? leader : format;
        lead = format == leader ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < listing->count; i++)
        wanted[i] = format_of(listing->paths[i]) == leader;
}

static void warn_of_left_out(const vxk_reader *reader, const vxki_listing *listing,
                             const bool *wanted)
{
    size_t count = 0, example = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (!wanted[i] && !count++)
            example = i;
    if (count)
        vxk_log(VXK_LOG_WARNINGS, "%s: %s%s not named like the rest, and left out", reader->path,
                vxki_listed_name(listing, example), count > 1 ? " and other images are" : " is");
}

/* Narrows the listing to the files of one stack, and uses up the option `series` for that. */
static vxk_status choose_group(vxk_reader *reader, vxki_listing *listing)
{
    vxk_status st;
    groups g = {0};
    bool *wanted = NULL;
    size_t chosen;

    VXKI_TRY(find_groups(listing, &g));
    VXKI_NEW(wanted, listing->count);
    if (g.count) {
        if (g.count > 1 || reader->opts.series)
            measure_groups(listing, &g);
        VXKI_TRY(vxki_choose_series(g.entries, g.count, reader->opts.series, &chosen));
        for (size_t i = 0; i < listing->count; i++)
            wanted[i] =
                !vxki_compare_patterns(listing->paths[i], listing->paths[g.examples[chosen]]);
    } else {
        VXKI_REQUIRE(!reader->opts.series, VXK_ERR_ARG,
                     "the series \"%s\" was asked for, but it has no series to choose from",
                     reader->opts.series);
        want_commonest_format(listing, wanted);
    }
    if (!reader->opts.series)
        warn_of_left_out(reader, listing, wanted);
    reader->opts.series = NULL;
    vxki_listing_keep(listing, wanted);
done:
    free(wanted);
    clear_groups(&g);
    return st;
}

/* Goes on as if the first listed file had been named. */
static vxk_status open_first_file(vxk_reader *reader, vxki_listing *listing)
{
    vxk_status st;
    const vxki_format *format;
    char *path;
    VXKI_TRY(vxki_format_text(&path, "%s", listing->paths[0]));
    free(reader->path);
    reader->path = path;
    VXKI_TRY(vxki_find_format(path, &format));
    VXKI_REQUIRE(!reader->opts.series || format->list, VXK_ERR_ARG,
                 "the series \"%s\" was asked for, but it has no series to choose from",
                 reader->opts.series);
    if (format->library)
        VXKI_TRY(vxki_import(format->library));
    reader->format = format;
    snprintf(reader->info.format, sizeof reader->info.format, "%s", format->name);
    st = format->open(reader);
done:
    if (st != VXK_OK)
        vxk_set_error("%s: %s", vxki_listed_name(listing, 0), vxk_last_error());
    return st;
}

/* Narrows the listing to one file, if that leads to all the others as a set of OME-TIFF. */
static vxk_status collapse_set(vxki_listing *listing, size_t *set_size)
{
    vxk_status st = VXK_OK;
    bool *wanted = NULL;
    size_t tiffs = 0, first = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (format_of(listing->paths[i]) == &vxki_tiff && !tiffs++)
            first = i;
    *set_size = tiffs ? vxki_ome_set_size(listing->paths[first]) : 0;
    if (*set_size < 2 || *set_size < tiffs)
        return VXK_OK;
    VXKI_NEW(wanted, listing->count);
    wanted[first] = true;
    vxki_listing_keep(listing, wanted);
done:
    free(wanted);
    return st;
}

static vxk_status open_images(vxk_reader *reader, vxki_listing *listing)
{
    vxk_status st;
    size_t set_size;
    VXKI_TRY(collapse_set(listing, &set_size));
    if (listing->count > 1) {
        VXKI_TRY(choose_group(reader, listing));
        VXKI_TRY(collapse_set(listing, &set_size));
    }
    VXKI_REQUIRE(listing->count == 1 || set_size < 2, VXK_ERR_ARG,
                 "%s is of a set of %zu OME-TIFF files, which the others are not all in; name one "
                 "file of the set that you want",
                 vxki_listed_name(listing, 0), set_size);
    st = listing->count > 1 ? vxki_open_slices(reader, listing) : open_first_file(reader, listing);
done:
    return st;
}

static vxk_status open_folder(vxk_reader *reader)
{
    vxki_listing listing;
    kind found;
    vxk_status st = survey(reader->path, &listing, &found);
    if (st == VXK_OK)
        st = (found == DICOM ? vxki_dicom_open_files : open_images)(reader, &listing);
    vxki_listing_clear(&listing);
    return st;
}

static vxk_status list_images(vxki_listing *listing, vxk_series_visitor visit, void *user)
{
    size_t set_size;
    vxk_status st = collapse_set(listing, &set_size);
    if (st != VXK_OK)
        return st;
    if (listing->count == 1)
        return vxk_list_series(listing->paths[0], visit, user);
    groups g = {0};
    st = find_groups(listing, &g);
    measure_groups(listing, &g);
    for (size_t i = 0; st == VXK_OK && i < g.count; i++)
        visit(user, &g.entries[i]);
    clear_groups(&g);
    return st;
}

static vxk_status list_folder(const char *path, vxk_series_visitor visit, void *user)
{
    vxki_listing listing;
    kind found;
    vxk_status st = survey(path, &listing, &found);
    if (st == VXK_OK)
        st = (found == DICOM ? vxki_dicom_list_files : list_images)(&listing, visit, user);
    vxki_listing_clear(&listing);
    return st;
}

const vxki_format vxki_folder = {
    .name = "a folder", .suffixes = "", .open = open_folder, .list = list_folder};
